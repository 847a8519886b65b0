"""What a search took for 0 or an edge, looked at in high precision."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from se_symbolic.dynamics.branch import Branch, working_precision
from se_symbolic.dynamics.step_map import ROUGH, Parameters, Point, StepMap
from se_symbolic.errors import ComputationError
from se_symbolic.numerics.precision import Accuracy

_SMALL, _NUDGE = 1e-5, 1e-4  # a coordinate that may be at rest, and a move past a search's error


def _off_zero(step_map: StepMap, point: Point, parameters: Parameters) -> Point:
    """With the images of its zeros. One that a nudge of the others outweighs is at rest instead."""
    at, resting = list(point.at), dict(point.resting)
    image = nudged = step_map.image(at, parameters, Accuracy(44))
    moves = [
        0 if edge else _NUDGE * (x or resting.get(i, 0)) / np.sqrt(i + 1)
        for i, (x, edge) in enumerate(zip(at, point.edges, strict=True))
    ]
    if any(moves) and not step_map.system.chart:
        nudged = step_map.image(np.add(at, moves).tolist(), parameters, Accuracy(44))
    for i in _small(step_map, point):
        if (change := abs(nudged[i] - image[i])) > abs(image[i]):
            at[i], resting[i] = 0.0, float(change / _NUDGE)
        else:
            at[i] = at[i] or image[i]
    return replace(point, at=tuple(at), resting=tuple(resting.items()))


def _small(step_map: StepMap, point: Point) -> list[int]:
    is_own = step_map.size > 1 and not step_map.system.chart
    return [
        i
        for i, x in enumerate(point.at)
        if not x or is_own and step_map.is_signed[i] and abs(x) < _SMALL
    ]


def off_zero(step_map: StepMap, point: Point, parameters: Parameters) -> Point:
    """A 0 may only be small, or at rest, and not held there by a symmetry."""
    for _ in _small(step_map, point):  # one small variable may feed the next
        point = _off_zero(step_map, point, parameters)
    return point


def resolved(step_map: StepMap, point: Point, parameters: Parameters) -> Point | None:
    """A point on an edge may only be near it. None if no point is there."""
    with working_precision():
        point = off_zero(step_map, point, parameters)
        if Branch(step_map, point).holds(parameters):
            return point
        with suppress(ComputationError):
            edge = Branch(step_map, point)
            at = edge.floor(parameters) or edge.solved(
                parameters, Accuracy(44), step_map.depths()[0]
            )
            for _ in range(3):
                at = step_map.image(at, parameters, Accuracy(44))
            if all(x > 0 or signed for x, signed in zip(at, step_map.is_signed, strict=True)):
                point = replace(point, at=tuple(at), edges=(0,) * len(at), slope=0.0)
                branch = Branch(step_map, point)
                at = branch.solved(parameters, Accuracy(44))
                slope = branch.leading(at, parameters, ROUGH)
                return replace(
                    point, at=tuple(at), slope=float(abs(slope) if slope.imag else slope)
                )
    return None
