"""A law on a grid in float64, for its quantiles. No digit of a result rests on it."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.expectation import ARGUMENT as X
from se_symbolic.expressions.functions import in_exponentials

_DISTANCES = np.logspace(-40, 40, 4_001)  # from each place where the mass may gather
_ROUNDS, _POINTS = 3, 20_000  # each round adds that many quantiles of the one before
_EVERY_COUNT = 20_000


def grid(low: sp.Expr | None, high: sp.Expr | None, places: Iterable[sp.Expr]) -> np.ndarray:
    """Points inside the range, at every scale around its ends and the places."""
    first, last = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    centres = [c for c in (0, first, last, *map(float, places)) if np.isfinite(c)]
    points = np.unique([c + side * _DISTANCES for c in centres for side in (1, -1)])
    return points[(points > first) & (points < last)]


def on_arrays(expr: sp.Expr) -> Callable[[np.ndarray], np.ndarray]:
    function = sp.lambdify(X, expr, ["scipy", "numpy"])
    return np.errstate(all="ignore")(lambda points: function(points) + np.zeros(len(points)))


def _log_size(expr: sp.Expr) -> Callable[[np.ndarray], np.ndarray]:
    """Factor by factor, as x**999*exp(-x) overflows."""
    terms = []
    for part in sp.Mul.make_args(in_exponentials(expr)):
        base, power = part.as_base_exp()
        if part.has(X):
            terms.append(power * sp.log(sp.Abs(base, evaluate=base.is_number)))
    return on_arrays(sp.Add(*terms))


@lru_cache(maxsize=20)
def tabulated(
    density: sp.Expr, low: sp.Expr | None, high: sp.Expr | None, places: tuple[sp.Expr, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Points, and the share of the mass below each."""
    log_size, points = _log_size(density), grid(low, high, places)
    for turn in range(_ROUNDS + 1):
        logs = log_size((points[1:] + points[:-1]) / 2) + np.log(np.diff(points))
        logs[~np.isfinite(logs)] = -np.inf
        if not np.isfinite(logs).any():
            raise InputError(f"The mass of the density {density} cannot be located. Rescale x.")
        totals = np.append(0, np.cumsum(np.exp(logs - logs.max())))
        shares = totals / totals[-1]
        if turn < _ROUNDS:
            levels = (np.arange(_POINTS) + (turn + 1) / (_ROUNDS + 1)) / _POINTS
            points = np.union1d(points, np.interp(levels, shares, points))
    return points, shares


def _counts() -> np.ndarray:
    """Each of the first, and then ever fewer."""
    return np.union1d(np.arange(_EVERY_COUNT), np.geomspace(_EVERY_COUNT, 1e15, _POINTS).round())


def faulty_counts(shape: sp.Expr) -> list[int]:
    """The first at which float64 finds the masses negative, and the first with no value."""
    counts = _counts()
    masses = on_arrays(shape)(counts)
    lost = ~np.isfinite(masses) & (counts < _EVERY_COUNT)
    return [int(count) for flags in (masses < 0, lost) for count in counts[flags][:1]]


@lru_cache(maxsize=20)
def counted_shares(shape: sp.Expr) -> tuple[np.ndarray, np.ndarray]:
    """Counts, and the share of the mass up to each."""
    counts = _counts()
    masses = np.exp(_log_size(shape)(counts)) * np.gradient(counts)
    is_lost = ~np.isfinite(masses)
    masses[is_lost] = 0
    if not masses[:-1][is_lost[1:]].sum() < np.finfo(float).eps * masses.sum():
        raise InputError(f"simulate cannot draw from the mass function {shape}: it overflows.")
    totals = np.cumsum(masses)
    return counts, totals / totals[-1]
