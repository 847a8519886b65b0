"""The potential at fixed points, and the point at which it is least."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from se_symbolic.dynamics.branch import Branch
from se_symbolic.dynamics.step_map import HIGH, LOW, ROUGH, Parameters, Point, StepMap, one
from se_symbolic.errors import ComputationError
from se_symbolic.models.potential import POTENTIAL
from se_symbolic.numerics.precision import Accuracy, Estimate, estimate

_DEPTHS = (50, 70)  # bits from an edge, between which a finite potential has settled
_SETTLED = 1e-4  # it changes by less there, and one that grows as a logarithm by far more
NO_POTENTIAL = "The potential has no value at one of the fixed points."
ABSOLUTE_ERROR, EDGE_ERROR = 1e-10, 1e-9  # of a rough potential inside the domain, and on an edge
_TIED = 1e-9  # rough potentials that are nearer than this are taken as equal


def potential_at(branch: Branch, parameters: Parameters, accuracy: Accuracy) -> Estimate:
    """An edge is met as slowly as the square root of the distance."""
    step_map = branch.map
    at = branch.solved(parameters, accuracy, 2 * accuracy.bits)
    known = step_map.balls(
        step_map.potential, step_map.inputs(at, parameters), [POTENTIAL], accuracy
    )
    return estimate(step_map.k, known[POTENTIAL])


def rough_potentials(
    step_map: StepMap, points: Sequence[Point], parameters: Parameters
) -> np.ndarray:
    """Each point has its own entry of the parameters. It is infinite, with its sign, on an edge
    toward which it grows, and nan where it has no value."""
    found = np.full((2, len(points)), np.nan)  # far from the edge, and close to it
    places = np.full((step_map.size, *found.shape), np.nan)
    recovered = HIGH if step_map.chart.bounded else LOW
    for i, point in enumerate(points):
        if not point.on_edge:
            places[:, 1, i] = point.at
        elif step_map.has_infinite_potential and point.edges == (recovered,):
            found[1, i] = -np.inf if point.slope < 1 else np.inf  # it falls toward a stable point
        else:
            branch, values = Branch(step_map, point), one(parameters, i)
            with suppress(ComputationError):
                places[..., i] = np.transpose([branch.solved(values, ROUGH, d) for d in _DEPTHS])
    if (wanted := ~np.isnan(places[0])).any():
        given = step_map.inputs(places[:, wanted], one(parameters, np.nonzero(wanted)[1]))
        (values,) = step_map.potential(given, [POTENTIAL], relative=1e-10, absolute=1e-11)
        found[wanted] = np.where(np.isfinite(values), values, np.nan)
    far, close = found
    grows = wanted[0] & ~(np.abs(close - far) < _SETTLED * (1 + np.abs(far)))
    close[grows] = np.sign(close - far)[grows] * np.inf
    return close


def least(
    step_map: StepMap,
    found: Sequence[tuple[Point | None, Sequence[Point]]],
    parameters: Parameters,
) -> list[Point | ComputationError | None]:
    """For each set of parameters, given the point reached and all of them. Of several that tie, as
    mirror images do, it is the one reached. It is the failure where one has no potential."""
    rivals = [_rivals(step_map, *pair) for pair in found]
    pairs = [(i, point) for i, points in enumerate(rivals) if points[1:] for point in points]
    owners = np.array([i for i, _ in pairs], int)
    values = rough_potentials(step_map, [point for _, point in pairs], one(parameters, owners))
    known = dict(zip(pairs, values.tolist(), strict=True))

    def best(i: int, reached: Point | None) -> Point | ComputationError | None:
        own = {point: known.get((i, point), 0.0) for point in rivals[i]}
        if np.isnan(list(own.values())).any():
            return ComputationError(NO_POTENTIAL)
        if reached and reached in own and own[reached] <= min(own.values()) + _TIED:
            return reached
        return min(own, key=own.__getitem__, default=None)

    return [best(i, reached) for i, (reached, _) in enumerate(found)]


def _rivals(step_map: StepMap, reached: Point | None, points: Sequence[Point]) -> list[Point]:
    """A model's own potential has its minima at the stable points."""
    is_own = step_map.model.named_potential is None
    return [point for point in points if not is_own or point.slope < 1 or point == reached]
