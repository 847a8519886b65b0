"""The rough fate of the trajectory, for many parameters at once."""

import numpy as np

from se_symbolic.analysis.dynamics.line import Line
from se_symbolic.analysis.dynamics.plane import Plane
from se_symbolic.analysis.dynamics.step_map import Fate, Parameters, StepMap, one


def portrait(step_map: StepMap, parameters: Parameters, count: int) -> Line | Plane:
    return (Line if len(step_map.coordinates) == 1 else Plane)(step_map, parameters, count)


def fates(step_map: StepMap, parameters: Parameters, count: int) -> list[Fate]:
    """Parameters that the model rules out fail, with the reason."""
    reasons = step_map.refusals(parameters, count)
    allowed = np.flatnonzero([not reason for reason in reasons])
    found = iter(
        portrait(step_map, one(parameters, allowed), len(allowed)).fates() if allowed.size else ()
    )
    return [Fate("failed", reason=reason) if reason else next(found) for reason in reasons]


def separation(a: Fate, b: Fate) -> float:
    """How far apart two fixed points are: about their relative difference."""
    if not (a.point and b.point):
        return 0.0 if a.branch == b.branch else np.inf
    if a.point.edge != b.point.edge:
        return np.inf
    (*first, s), (*second, r) = a.point.at, b.point.at
    along = sum(
        abs(x - y) / (abs(x) + abs(y) + 1e-3 * (s + r)) for x, y in zip(first, second, strict=True)
    )
    return along + (0.0 if a.point.edge else abs(np.log(s / r)))


def spaced(low: float, high: float, count: int) -> np.ndarray:
    """Evenly, or evenly in the logarithm over a positive range of more than two decades."""
    return np.geomspace(low, high, count) if 0 < 100 * low < high else np.linspace(low, high, count)
