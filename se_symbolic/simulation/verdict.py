"""Whether measurements bear out a prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import mpmath
import numpy as np

_FALSE_ALARM = 1e-3  # the chance that a right prediction is said to differ
_WIDEST = 0.15  # the largest relative standard error that can still confirm one


@dataclass(frozen=True)
class Statistic:
    """The mean over trials and its standard error, beside the prediction."""

    predicted: mpmath.mpf | None
    mean: float
    stderr: float

    @staticmethod
    def of(predicted: mpmath.mpf | None, samples: Sequence[float]) -> "Statistic":
        if len(samples) < 2:
            return Statistic(predicted, np.nan, np.nan)
        with np.errstate(all="ignore"):
            spread = np.std(samples, ddof=1) / np.sqrt(len(samples))
            return Statistic(predicted, float(np.mean(samples)), float(spread))


def verdict(judged: Sequence[tuple[Statistic, float]], n: int, trials: int, failed: int) -> str:
    """Each statistic comes with the scale against which its errors count.

    At finite n the mean has a bias of order 1/n. It is of the second order in the trials' own
    scatter, which an unstable recursion amplifies, so the allowance grows with that.
    """
    if trials - failed < 2 or 2 * failed > trials:
        return "differs"
    from scipy.special import stdtrit  # slow to import

    critical = -stdtrit(trials - failed - 1, _FALSE_ALARM / (2 * max(1, len(judged))))
    doubtful = failed > 0 or not judged
    for found, scale in judged:
        gap, stderr = abs(found.mean - float(found.predicted or 0)) / scale, found.stderr / scale
        if not np.isfinite(gap + stderr):
            return "differs"
        excess = gap - min(2 * stderr**2 * trials, 1) - 10 / n
        if excess > critical * stderr:
            return "differs"
        doubtful |= stderr > _WIDEST or excess > max(4 * stderr, 0.02)
    return "inconclusive" if doubtful else "agrees"
