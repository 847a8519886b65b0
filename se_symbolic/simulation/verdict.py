"""Whether measurements bear out a prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import mpmath
import numpy as np

_FALSE_ALARM = 1e-3  # the chance that a right prediction is said to differ
_WIDEST = 0.15  # the largest relative standard error that can still confirm one
# Past this relative scatter of one trial, an average rests on four entries or so. What is computed
# from it is then no longer near its prediction, however many trials there are.
_UNRESOLVED = 0.5
# A gap past both this relative size and this many standard errors confirms nothing.
_SUSPICIOUS_GAP, _SUSPICIOUS_ERRORS = 0.02, 4
_BIAS = 10  # over n: the allowance for fitting a few coefficients on n entries
_DRIFT = 3  # over n, for each earlier average: a recursion that does not contract sums their biases


class Agreement(StrEnum):
    """The verdict of a simulation. Each equals its word, and shows as that."""

    AGREES = "agrees"
    INCONCLUSIVE = "inconclusive"
    DIFFERS = "differs"

    __repr__ = str.__repr__


@dataclass(frozen=True)
class Statistic:
    """The mean over trials and its standard error, beside the prediction."""

    predicted: mpmath.mpf | None
    mean: float
    stderr: float

    @staticmethod
    def of(predicted: mpmath.mpf | None, samples: Sequence[float]) -> "Statistic":
        """Of the samples that did not overflow."""
        finite = _finite(samples)
        if len(finite) < 2:
            return Statistic(predicted, np.nan, np.nan)
        with np.errstate(all="ignore"):
            spread = np.std(finite, ddof=1) / np.sqrt(len(finite))
            return Statistic(predicted, float(np.mean(finite)), float(spread))


@dataclass(frozen=True)
class MeasuredNumber:
    """One predicted number, and what the trials measured for it."""

    label: str
    predicted: float
    samples: Sequence[float]
    scale: float  # what errors are set against
    scatter: float = 0.0  # of one trial, as the prediction implies it


def _finite(samples: Sequence[float]) -> np.ndarray:
    return np.array(samples, float)[np.isfinite(samples)]


def verdict(
    comparisons: Sequence[MeasuredNumber], n: int, trials: int
) -> tuple[Agreement, str | None]:
    """The verdict, and the label of the comparison that n is too small to resolve, if one is.

    They come in the order of their computation, and none is judged after one that is unresolved.
    At finite n a mean has a bias of order 1/n. It is of the second order in the scatter so far,
    which an unstable recursion amplifies, so the allowance grows with that.
    """
    from scipy.special import stdtrit  # slow to import

    doubtful, widest = not comparisons, 0.0
    for earlier, found in enumerate(comparisons):
        implied = found.scatter / found.scale if np.isfinite(found.scatter) else np.inf
        if implied > _UNRESOLVED:
            return Agreement.INCONCLUSIVE, found.label
        with np.errstate(all="ignore"):
            samples, predicted = _finite(found.samples) / found.scale, found.predicted / found.scale
            count = len(samples)
            if count < 2 or 2 * count < trials or not np.isfinite(samples @ samples):
                return Agreement.DIFFERS, None
        measured = samples.std(ddof=1)
        # Skewed trials that fall short of the prediction fall short of its scatter too.
        shortfall = abs(predicted) / (np.sqrt(np.mean(samples**2)) or np.inf)
        scatter = max(implied, measured, measured * shortfall)
        widest, stderr = max(widest, scatter), scatter / np.sqrt(count)
        # A prediction far below the noise of a trial is measured as that noise: the bias is then
        # as large as the scatter, and no larger.
        bias = min(2 * scatter * widest, max(1, scatter)) + _BIAS / n
        excess = abs(samples.mean() - predicted) - bias
        critical = -stdtrit(count - 1, _FALSE_ALARM / (2 * len(comparisons)))
        if excess > critical * stderr + _DRIFT * earlier / n:
            return Agreement.DIFFERS, None
        if scatter > _UNRESOLVED:
            return Agreement.INCONCLUSIVE, found.label
        suspicious = excess > max(_SUSPICIOUS_ERRORS * measured / np.sqrt(count), _SUSPICIOUS_GAP)
        doubtful |= count < trials or stderr > _WIDEST or suspicious
    return Agreement.INCONCLUSIVE if doubtful else Agreement.AGREES, None
