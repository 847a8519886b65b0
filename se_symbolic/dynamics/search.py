"""The rough attractor of the trajectory, for many parameters at once."""

import numpy as np

from se_symbolic.dynamics.line import LineSearch
from se_symbolic.dynamics.plane import PlaneSearch
from se_symbolic.dynamics.step_map import Attractor, Parameters, StepMap, one


def search(step_map: StepMap, parameters: Parameters, count: int) -> LineSearch | PlaneSearch:
    return (LineSearch if len(step_map.coordinates) == 1 else PlaneSearch)(
        step_map, parameters, count
    )


def attractors(step_map: StepMap, parameters: Parameters, count: int) -> list[Attractor]:
    """Parameters that the model rules out fail, with the reason."""
    reasons = step_map.refusals(parameters, count)
    allowed = np.flatnonzero([not reason for reason in reasons])
    found = iter(
        search(step_map, one(parameters, allowed), len(allowed)).attractors()
        if allowed.size
        else ()
    )
    return [Attractor("failed", reason=reason) if reason else next(found) for reason in reasons]


def separation(a: Attractor, b: Attractor) -> float:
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
