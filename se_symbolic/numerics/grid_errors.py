"""The estimated errors of a rule on a lattice, and the axes that lessen them.

They come from the rules of twice and four times the step, and from the outermost nodes. Terms are
floats by integrand, third variable, trial rule in v, and w.
"""

import numpy as np

from se_symbolic.expressions.expectation import COUNTS, Law
from se_symbolic.numerics.lattice import Axis

FLOAT_BITS = 47  # that a plan in float64 reaches
_FINER = 1.5  # the factor by which a step shrinks in one round


def trimmed(axis: Axis, parts: np.ndarray, sizes: np.ndarray) -> Axis:
    """Without the ends that add nothing."""
    places = axis.indices()[(parts > sizes[:, None] * 2.0 ** -(FLOAT_BITS + 8)).any(axis=0)]
    return Axis(axis.step, min(places[0], 0) * axis.step, max(places[-1], 0) * axis.step)


def refined(axis: Axis, excess: np.ndarray, growth: float) -> Axis:
    """A range that cuts the integrand off spoils the rule at any step, so it is mended first."""
    of_step, *of_ends = excess
    low, high = np.where(np.array(of_ends) > 1, growth, 1) * (axis.low, axis.high)
    return Axis(axis.step / (_FINER if of_step > max(1, *of_ends) else 1), low, high, axis.finest)


def trial_rules(index: np.ndarray, rounding: float = 2.0**-50) -> np.ndarray:
    """Factors of the weights in v: as they are, for twice and four times the step, without each
    end, and as rounding might leave them."""
    place, end = np.arange(len(index)), 1 + len(index) // 32
    rounded = 1 + rounding * np.cos(place**2)
    coarser = [n * (index % n == 0) for n in (1, 2, 4)]
    return np.stack([*coarser, place >= end, place < len(index) - end, rounded], axis=1)


def errors_by_axis(terms: np.ndarray, third: Law | None) -> np.ndarray:
    """By axis; then of the step, the lower end and the upper end; then by integrand."""
    own = terms[:, :, 0]
    found = np.zeros((3, 3, len(terms)))
    for i, other in ((0, 2), (1, 1)) if third else ((1, 1),):
        sums, sizes = own.sum(axis=other), np.abs(own).sum(axis=other)
        coarser = [np.abs(n * sums[:, ::n].sum(axis=1) - sums.sum(axis=1)) for n in (2, 4)]
        found[i] = _extrapolated(*coarser), _tail(sizes[:, ::-1]), _tail(sizes)
    if third == COUNTS:
        found[0, :2] = 0
    if terms.shape[2] > 2:
        changes = np.abs((terms[:, :, 1:5] - terms[:, :, :1]).sum(axis=(1, 3))).T
        found[2] = _extrapolated(*changes[:2]), *changes[2:]
    return found


def _extrapolated(twice: np.ndarray, four_times: np.ndarray) -> np.ndarray:
    return twice * np.fmin(twice / four_times, 1)


def _tail(sizes: np.ndarray) -> np.ndarray:
    """What lies past the last node, if the terms go on falling as they do there."""
    last, before = sizes[:, -2:].sum(axis=1), sizes[:, -4:-2].sum(axis=1)
    return last / (1 - np.fmin(last / before, 0.99))


def next_to(marked: np.ndarray) -> np.ndarray:
    wider = np.pad(marked, ((0, 0), (1, 1), (1, 1)))
    return wider[:, 2:, 1:-1] | wider[:, :-2, 1:-1] | wider[:, 1:-1, 2:] | wider[:, 1:-1, :-2]
