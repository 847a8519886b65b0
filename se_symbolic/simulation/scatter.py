"""The scatter that the prediction itself implies for an average of n entries.

A sample's own scatter cannot show the events that it did not draw. The predicted law can.
"""

from dataclasses import dataclass

import numpy as np

from se_symbolic.expressions.complex import Field

_DRAWS = 2**14
_WIDTHS = np.array([0.05, 1.0, 4.0])  # for narrow features at 0, the bulk, and the far tails
_EDGE = 1e-15  # levels of a law stay this far inside (0, 1)


@dataclass(frozen=True)
class Summand:
    """The mean and the standard deviation of what one entry adds to an average."""

    mean: float
    deviation: float

    def scatter(self, entries: int, predicted: float, scale: float) -> float:
        """Of the average. Draws that miss the predicted mean have missed what carries it."""
        found = abs(self.mean - predicted) < scale / 2
        return self.deviation / np.sqrt(entries) if found else np.inf


class Draws:
    """Weighted draws that reach rare events, and after them a plain twin of each."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)  # they belong to the prediction, not to a run
        self.weights = np.full(_DRAWS, 1 / _DRAWS)

    def _weighted(self) -> np.ndarray:
        points = self.rng.choice(_WIDTHS, _DRAWS) * self.rng.standard_normal(_DRAWS)
        drawn = np.mean([np.exp(-((points / width) ** 2) / 2) / width for width in _WIDTHS], axis=0)
        self.weights *= np.exp(-(points**2) / 2) / drawn
        return points

    def normal(self, field: Field = Field.REAL) -> np.ndarray:
        if field is Field.COMPLEX:
            return (self.normal() + 1j * self.normal()) / np.sqrt(2)
        return np.concatenate([self._weighted(), self.rng.standard_normal(_DRAWS)])

    def levels(self, strata: int) -> np.ndarray:
        """Uniform on (0, 1). A twin is in the same stratum, as it is from one trial to the next."""
        from scipy.special import ndtr  # slow to import

        levels = np.clip(ndtr(self._weighted()), _EDGE, 1 - _EDGE)
        twins = (np.floor(levels * strata) + self.rng.random(_DRAWS)) / strata
        return np.concatenate([levels, twins])

    def summand(self, values: np.ndarray) -> Summand:
        """The variance is half the mean squared difference of twins. By symmetry that is its mean
        over the pairs whose weighted draw lies further out, and those hold the rare events."""
        first, twin = np.where(np.isnan(values), 0, values).reshape(2, _DRAWS)
        mean = self.weights @ first
        steps = np.where(np.abs(first - mean) > np.abs(twin - mean), first - twin, 0)
        unit = np.abs(steps).max() or 1.0  # squares of these may leave float64
        return Summand(float(mean), float(unit * np.sqrt(self.weights @ (steps / unit) ** 2)))
