"""The quadrature of `quadrature.py` in float64, for many states at once.

Panels of all the states lie side by side in flat arrays, with `owner` saying whose each is. What
it cannot integrate comes back as nan, for the balls to take over.
"""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic.expressions.balls import precision
from se_symbolic.expressions.expectation import Expect
from se_symbolic.numerics.calls import inputs_of
from se_symbolic.numerics.features import FeatureKind
from se_symbolic.numerics.float_panels import REACH, break_points, panels
from se_symbolic.numerics.floats import FLOATS, SMALLEST_NORMAL, Floats
from se_symbolic.numerics.integrals import Integral, integral_of
from se_symbolic.numerics.proof.panels import legendre

Arrays = dict[sp.Expr, np.ndarray]  # rows of middles and of radii, with a column for each state
# From the owners of some panels and their nodes, the middles and radii of each component there.
Integrand = Callable[[np.ndarray, np.ndarray], np.ndarray]
_ORDER, _TOLERANCE = 16, 1e-14
_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2
_CACHED = 2**15  # nodes at a time, so that the temporaries stay in the processor's cache
_ROUNDS, _BATCH, _MOST_PANELS = 60, 200, 600
# Once glibc has freed a block this large it keeps smaller ones. Else every array of a batch goes
# back to the system, and page faults take a third of the time.
np.empty(2**21)


def integrate(k: Floats, nodes: tuple[Expect, ...], known: Mapping[sp.Expr, Any]) -> list[Any]:
    """Each integral is taken once for each distinct value of its own inputs."""
    parts = [part for name in inputs_of(nodes) for part in k.parts(known[name])]
    shape = np.broadcast_shapes(*{np.shape(part) for part in parts})
    table = np.zeros((*shape, len(parts) + 1))
    for i, part in enumerate(parts):
        table[..., i] = part
    rows = table.view(f"V{table.shape[-1] * table.itemsize}").ravel()  # as bytes, they sort fast
    distinct, where = np.unique(rows, return_inverse=True) if len(rows) > 1 else (rows, [0])
    found = _kept(k, nodes, distinct.tobytes())[..., where].reshape(2, len(nodes), *shape)
    return [k.number(middle, radius) for middle, radius in zip(*found, strict=True)]


@lru_cache(maxsize=64)
def _kept(k: Floats, nodes: tuple[Expect, ...], table: bytes) -> np.ndarray:
    """A search over a parameter meets the same states again and again."""
    names = inputs_of(nodes)
    columns = np.frombuffer(table).reshape(-1, 2 * len(names) + 1).T
    inputs = {name: columns[2 * i : 2 * i + 2] for i, name in enumerate(names)}
    found = _batched(k, integral_of(nodes), inputs, columns.shape[1])
    # A term that is 0/0 where it is negligible takes with it the others, which may not be.
    lost = np.isnan(found[0]).any(axis=0)
    if lost.any() and (split := _in_terms(nodes)):
        inputs = {name: v[:, lost] for name, v in inputs.items()}
        for i, terms in enumerate(split):
            found[:, i, lost] = sum(_batched(k, term, inputs, lost.sum())[:, 0] for term in terms)
    return found


@lru_cache(maxsize=500)
def _in_terms(nodes: tuple[Expect, ...]) -> list[list[Integral]]:
    """For each node, an integral for each of its terms. Empty if that changes nothing."""
    if (whole := integral_of(nodes)).is_double or whole.is_sum:
        return []
    terms = [_terms(node.integrand, whole.variable) for node in nodes]
    if sum(map(len, terms)) == 1:
        return []
    binding = next(binding for binding in nodes[0].bindings if binding[0] == whole.variable)
    return [[Integral([term], [binding]) for term in found] for found in terms]


def _terms(expr: sp.Expr, variable: sp.Symbol) -> list[sp.Expr]:
    """With each quotient apart from the others."""
    factors = sp.Mul.make_args(expr)
    for factor in factors:
        divisors = [power.base for power in factor.atoms(sp.Pow) if power.exp.is_negative]
        if factor.is_Add and any(divisor.has(variable) for divisor in divisors):
            rest = sp.Mul(*[other for other in factors if other is not factor])
            return [rest * term for arg in factor.args for term in _terms(arg, variable)]
    return [expr]


def _batched(k: Floats, integral: Integral, inputs: Arrays, count: int) -> np.ndarray:
    """The middles and the radii, of each component, for each state."""
    size = 1 if integral.grid else 8 if integral.is_double else _BATCH
    rule = _on_grid if integral.grid else _summed if integral.is_sum else _integrated
    parts = [
        rule(
            k,
            integral,
            {name: v[:, i : i + size] for name, v in inputs.items()},
            min(size, count - i),
        )
        for i in range(0, count, size)
    ]
    return np.concatenate(parts, axis=2)


def _on_grid(k: Floats, integral: Integral, inputs: Arrays, count: int) -> np.ndarray:
    """For one state."""
    assert integral.grid
    found = integral.grid.in_floats(k, {name: k.number(*v[:, 0]) for name, v in inputs.items()})
    if found is not None:
        return found[:, :, None]
    if integral.is_too_deep:
        return np.full((2, integral.count, count), np.nan)
    return _integrated(k, integral, inputs, count)


def _summed(k: Floats, integral: Integral, inputs: Arrays, count: int) -> np.ndarray:
    integrand = _integrand(k, integral, inputs, count)

    def terms(counts: np.ndarray) -> np.ndarray:
        return integrand(np.arange(count), np.tile(counts, (count, 1)))

    return integral.series.in_floats(terms, inputs, _TOLERANCE)


@cache
def _rule(order: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes, and the weights of the integral and of the two highest Legendre coefficients."""
    pairs = sorted(legendre(order, 64), key=lambda pair: float(pair[0]))
    with precision(64):
        rows = [[float(w * x.legendre_p(n)) for n in (0, order - 1, order - 2)] for x, w in pairs]
    return np.array([float(x) for x, _ in pairs]), np.array(rows)


def _integrated(k: Floats, integral: Integral, inputs: Arrays, count: int) -> np.ndarray:
    if any(search.kind is FeatureKind.BREAK for search in integral.finder.searched):
        return np.full((2, integral.count, count), np.nan)
    middles = {name: v[0] for name, v in inputs.items()}
    breaks, centres, widths = break_points(integral.finder, middles, count)
    owner, low, high = panels(breaks, centres, widths, integral.half)
    (nodes, rows), integrand = _rule(_ORDER), _integrand(k, integral, inputs, count)
    found = np.zeros((3, integral.count, count))  # the integral, its error, and that of the size
    has_holes = np.zeros(count, bool)
    for turn in range(_ROUNDS):
        half = (high - low) / 2
        w = low[:, None] + half[:, None] * (1 + nodes)
        table = integrand(owner, w)
        if integral.gaussian:
            table *= np.exp(-0.5 * w * w - _LOG_ROOT_TWO_PI)
        values, radii = table
        lost = ~np.isfinite(values)
        is_holed = lost.any(axis=2)
        if any_holes := is_holed.any():
            table[:, lost] = 0
        size, sums = np.abs(values) @ rows[:, 0] * half, values @ rows * half[:, None]
        noise = 0.0 if k is FLOATS else np.fmax(radii, 0) @ rows[:, 0] * half
        tail = np.maximum(np.abs(sums[..., 1]), np.abs(sums[..., 2]))
        is_last = np.maximum(-low, high) == REACH
        error = np.where(is_holed | is_last, size, 8 * tail * (tail / (size + SMALLEST_NORMAL)))
        if not integral.gaussian:  # halving the last panel says nothing of what lies past it
            error = np.where(is_last, np.maximum(error, size / (high - low)), error)
        negligible = _TOLERANCE * (found[2] + _by_owner(size, owner, count))
        done = (error <= negligible[:, owner] + noise).all(axis=0)
        failed = np.bincount(owner, minlength=count) > _MOST_PANELS
        if any_holes:
            holed = np.bincount(owner, is_holed.any(axis=0), count) > 0
            if turn == 0 and integral.always_real:
                # What bends within a hole may rise there, whatever it does beside it.
                bent = ((low <= centres[:, owner]) & (centres[:, owner] <= high)).any(axis=0)
                has_holes = holed & (np.bincount(owner, bent & is_holed.any(axis=0), count) == 0)
                has_holes &= _are_harmless(values, lost, owner, low, negligible)
            failed |= holed & ~has_holes
        failed = failed[owner] | ~done & (turn == _ROUNDS - 1)
        done |= failed
        totals = np.concatenate([np.where(failed, np.nan, sums[..., 0]), error + noise, size])
        found += _by_owner(totals[:, done], owner[done], count).reshape(found.shape)
        if done.all():
            break
        owner, low, high = _halved(owner[~done], low[~done], high[~done])
    found[1] += _TOLERANCE * found[2] + 1e-280  # the last stands for whatever underflowed
    return found[:2] * (1 + integral.half)


def _are_harmless(
    values: np.ndarray, lost: np.ndarray, owner: np.ndarray, low: np.ndarray, negligible: np.ndarray
) -> np.ndarray:
    """For each state, whether its integrands have died away beside every stretch of 0/0."""
    order, count = np.lexsort((low, owner)), negligible.shape[1]
    values, lost = (part[:, order].reshape(len(part), -1) for part in (values, lost))
    owner = np.repeat(owner[order], _ORDER)
    component, i = np.nonzero((lost[:, 1:] != lost[:, :-1]) & (owner[1:] == owner[:-1]))
    beside = np.abs(values[component, i] + values[component, i + 1])  # one of them is 0
    is_large = beside > negligible[component, owner[i]]
    has_values = np.logical_or.reduceat(~lost, np.searchsorted(owner, np.arange(count)), axis=1)
    return has_values.all(axis=0) & (np.bincount(owner[i], is_large, count) == 0)


def _integrand(k: Floats, integral: Integral, inputs: Arrays, count: int) -> Integrand:
    def of_inner(owner: np.ndarray, w: np.ndarray) -> np.ndarray:
        assert integral.inner
        at_nodes = {name: np.repeat(v[:, owner], w.shape[1], axis=1) for name, v in inputs.items()}
        at_nodes[integral.variable] = np.array([w.ravel(), np.zeros(w.size)])
        return _batched(k, integral.inner, at_nodes, w.size).reshape(2, -1, *w.shape)

    def of_program(owner: np.ndarray, w: np.ndarray) -> np.ndarray:
        values, size = np.empty((2, integral.count, *w.shape)), max(1, _CACHED // w.shape[1])
        for rows in (slice(start, start + size) for start in range(0, len(w), size)):
            spread = [x[owner[rows], None] if k.parts(x)[0].ndim else x for x in constants]
            for i, value in enumerate(integral.program.at(k, spread)(k.number(w[rows]))):
                values[0, i, rows], values[1, i, rows] = k.parts(value)
        return values

    given = {name: k.number(*(v if count > 1 else v[:, 0])) for name, v in inputs.items()}
    constants = integral.program.constants(k, given)
    return of_inner if integral.inner else of_program


def _by_owner(values: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    return np.array([np.bincount(owner, component, count) for component in values])


def _halved(owner: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, ...]:
    """Far out, where the weight falls fast, the cut lies nearer to the inner end."""
    inner = np.where(low > 0, low, high)
    is_far = (np.abs(inner) >= 6) & (high - low > np.abs(inner))
    middle = np.where(is_far, 1.4 * inner, (low + high) / 2)
    return tuple(map(np.concatenate, ([owner, owner], [low, middle], [middle, high])))
