"""The quadrature of `quadrature.py` in float64, for many states at once.

Panels of all the states lie side by side in flat arrays, with `owner` saying whose each is. What
it cannot integrate comes back as nan, for the balls to take over.
"""

from functools import cache, lru_cache

import numpy as np
import sympy as sp

from se_symbolic.expressions.expectation import Expect
from se_symbolic.numerics.floats import Floats
from se_symbolic.numerics.integrals import Integral, integral_of
from se_symbolic.numerics.watches import Kind

Arrays = dict[sp.Expr, np.ndarray]
_EDGES = np.array([0, 2, 4, 6.25, 9, 37])
_ROUNDS, _BATCH, _MOST_PANELS = 60, 400, 600


def integrate(k: Floats, nodes: tuple[Expect, ...], known: Arrays) -> list[np.ndarray]:
    """Each integral is taken once for each distinct value of its own inputs."""
    names = sorted({name for node in nodes for name in node.free_symbols}, key=str)
    arrays = np.broadcast_arrays(*[np.asarray(known[name], float) for name in names], 0.0)
    table = np.stack([array.ravel() for array in arrays], axis=1)
    distinct, where = (
        np.unique(table, axis=0, return_inverse=True) if len(table) > 1 else (table, [0])
    )
    values = _kept(k, nodes, tuple(names), distinct.tobytes())
    return [component[where].reshape(arrays[0].shape) for component in values]


@lru_cache(maxsize=64)
def _kept(
    k: Floats, nodes: tuple[Expect, ...], names: tuple[sp.Symbol, ...], table: bytes
) -> np.ndarray:
    columns = np.frombuffer(table).reshape(-1, len(names) + 1).T
    return _batched(
        k, integral_of(nodes), dict(zip(names, columns, strict=False)), columns.shape[1]
    )


def _batched(k: Floats, integral: Integral, inputs: Arrays, count: int) -> np.ndarray:
    size = 8 if integral.inner else _BATCH
    parts = [
        _integrated(
            k, integral, {name: v[i : i + size] for name, v in inputs.items()}, min(size, count - i)
        )
        for i in range(0, count, size)
    ]
    return np.concatenate(parts, axis=1)


@cache
def _rule(order: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    legendre = np.polynomial.legendre.legvander(nodes, order - 1)
    return nodes, weights[:, None] * legendre[:, [0, -1, -2]]


def _integrated(k: Floats, integral: Integral, inputs: Arrays, count: int) -> np.ndarray:
    if any(search.kind is Kind.BREAK for search in integral.surveyor.searched):
        return np.full((integral.count, count), np.nan)
    owner, low, high = _panels(k, integral, inputs, count)
    nodes, rows = _rule(14 if k.rough else 12)
    totals, sizes = np.zeros((2, integral.count, count))
    for turn in range(_ROUNDS):
        half = (high - low)[:, None] / 2
        w = low[:, None] + half * (1 + nodes)
        values = _values(k, integral, inputs, owner, w)
        values *= half * np.exp(-w * w / 2) / np.sqrt(2 * np.pi) if integral.gaussian else half
        lost = ~np.isfinite(values)
        values[lost] = 0
        size, sums = np.abs(values) @ rows[:, 0], values @ rows
        tail = np.abs(sums[..., 1:]).max(axis=2)
        # 0/0 far in a tail is harmless where all that is finite beside it is negligible.
        error = np.where(lost.any(axis=2), size, np.nan_to_num(8 * tail * (tail / size)))
        error = np.where(np.maximum(-low, high) == _EDGES[-1], size, error)
        whole = sizes + _by_owner(size, owner, count)
        done = (error <= 2e-15 * whole[:, owner]).all(axis=0)
        failed = (np.bincount(owner, minlength=count) > _MOST_PANELS)[owner] | (
            turn == _ROUNDS - 1
        ) & ~done
        failed |= lost.any(axis=(0, 2)) & (not integral.always_real)
        done |= failed
        totals += _by_owner(np.where(failed, np.nan, sums[..., 0]) * done, owner, count)
        sizes += _by_owner(size * done, owner, count)
        if done.all():
            break
        owner, low, high = _halved(owner[~done], low[~done], high[~done])
    totals[sizes < 1e-280] += 1e-280 * k.rough  # it may have underflowed
    return totals * (1 + integral.half)


def _values(
    k: Floats, integral: Integral, inputs: Arrays, owner: np.ndarray, w: np.ndarray
) -> np.ndarray:
    if integral.inner:
        at_nodes = {name: np.repeat(v[owner], w.shape[1]) for name, v in inputs.items()}
        found = _batched(k, integral.inner, {**at_nodes, integral.variable: w.ravel()}, w.size)
        return found.reshape(-1, *w.shape)
    function = integral.program.bind(k, {name: v[owner, None] for name, v in inputs.items()})
    return np.stack(np.broadcast_arrays(*function(w), w)[:-1])


def _by_owner(values: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    return np.array([np.bincount(owner, component, count) for component in values])


def _halved(owner: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, ...]:
    middle = (low + high) / 2
    middle = np.where(high > 2 * low, np.where(low >= 6, 1.4 * low, middle), middle)
    middle = np.where(low < 2 * high, np.where(high <= -6, 1.4 * high, middle), middle)
    return np.tile(owner, 2), np.concatenate([low, middle]), np.concatenate([middle, high])


def _panels(k: Floats, integral: Integral, inputs: Arrays, count: int) -> tuple[np.ndarray, ...]:
    """Cut at the breaks, and graded toward the bends."""
    breaks, bends = _landmarks(k, integral, inputs, count)
    base = _EDGES if integral.half else np.concatenate([-_EDGES[:0:-1], _EDGES])
    inside = np.clip(np.nan_to_num(breaks), base[0], base[-1]).reshape(-1, count)
    edges = np.sort(np.concatenate([np.repeat(base[:, None], count, axis=1), inside]), axis=0)
    kept = edges[1:] > edges[:-1]
    todo, done = (np.nonzero(kept)[1], edges[:-1][kept], edges[1:][kept]), []
    centres, widths = np.array(bends).reshape(-1, 2, count).transpose(1, 0, 2)
    while len(todo[0]):
        owner, low, high = todo
        c = centres[:, owner]
        room = np.maximum(np.maximum(low - c, c - high), widths[:, owner])
        long = (high - low > 1.6 * room).any(axis=0) & (high - low > 1e-13 * np.abs(high) + 1e-60)
        done.append([part[~long] for part in todo])
        todo = _halved(owner[long], low[long], high[long])
    return tuple(map(np.concatenate, zip(*done, strict=True)))


def _landmarks(k: Floats, integral: Integral, inputs: Arrays, count: int) -> tuple[list, list]:
    """As `Surveyor.solved`, with nan where a state has no such landmark."""
    found = [np.broadcast_to(c, count) for c in integral.surveyor.coefficients(k, inputs)]
    breaks, bends = [], []
    for i, kind in enumerate(integral.surveyor.kinds):
        c, b, a = found[3 * i : 3 * i + 3]
        roots = [-c / b]
        if a.any():
            square = b * b - 4 * a * c
            q = -(b + np.copysign(np.sqrt(square), b)) / 2
            roots = [q / a, c / q]
            if kind is not Kind.BREAK:
                width = (
                    np.sqrt(1.5 / np.abs(a))
                    if kind is Kind.BEND
                    else np.sqrt(-square) / np.abs(2 * a)
                )
                bends.append((-b / (2 * a), width))
        if kind is Kind.BEND:
            bends += [(root, 1.5 / np.abs(b + 2 * a * root)) for root in roots]
        else:
            breaks += roots
    return breaks, bends
