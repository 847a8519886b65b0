"""The rough attractor of the trajectory, for many parameters at once."""

import mpmath
import numpy as np

from se_symbolic.dynamics.line import LineSearch
from se_symbolic.dynamics.space import SpaceSearch, distinct
from se_symbolic.dynamics.step_map import Attractor, Parameters, Point, StepMap, one
from se_symbolic.errors import InputError


def search(step_map: StepMap, parameters: Parameters, count: int) -> LineSearch | SpaceSearch:
    if not step_map.size:
        raise InputError("The equations have no state, so no fixed point. Use evolve or solve.")
    return (LineSearch if step_map.size == 1 else SpaceSearch)(step_map, parameters, count)


def attractors(step_map: StepMap, parameters: Parameters, count: int) -> list[Attractor]:
    return [attractor for attractor, _ in with_all_points(step_map, parameters, count, False)]


def with_all_points(
    step_map: StepMap, parameters: Parameters, count: int, listed: bool = True
) -> list[tuple[Attractor, list[Point]]]:
    """Each with its fixed points, if they are `listed`. Parameters that the model rules out fail,
    with the reason."""
    reasons = step_map.refusals(parameters, count)
    allowed = np.flatnonzero([not reason for reason in reasons])
    results = [(Attractor("failed", reason=reason), list[Point]()) for reason in reasons]
    if allowed.size:
        found = search(step_map, one(parameters, allowed), len(allowed))
        for k, attractor in enumerate(found.attractors()):
            is_listed = listed and attractor.outcome != "failed"
            results[allowed[k]] = attractor, all_points(found, k, attractor) if is_listed else []
    return results


def all_points(found: LineSearch | SpaceSearch, k: int, attractor: Attractor) -> list[Point]:
    reached = attractor.point if attractor.outcome == "fixed point" else None
    if isinstance(found, LineSearch):  # a step that lands on an edge may have no value beside it
        points = found.points(k)
        if reached and reached not in points:
            return [reached, *[point for point in points if point.edges != reached.edges]]
        return points
    return distinct([*filter(None, [reached]), *found.points(k)])


def separation(a: Attractor, b: Attractor) -> float:
    """How far apart two fixed points are: about their relative difference."""
    if not (a.point and b.point):
        return 0.0 if a.branch == b.branch else np.inf
    if a.point.edges != b.point.edges:
        return np.inf
    pairs = [
        (x, y) for x, y, edge in zip(a.point.at, b.point.at, a.point.edges, strict=True) if not edge
    ]
    floor = 1e-3 * sum(abs(x) + abs(y) for x, y in pairs) + 1e-9
    return float(
        sum(
            abs(mpmath.log(x / y))
            if min(x, y) > 0 or max(x, y) < 0
            else abs(x - y) / (abs(x) + abs(y) + floor)
            for x, y in pairs
        )
    )
