"""The curves that a bifurcation diagram and a phase diagram draw."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from se_symbolic.dynamics.boundaries import Pair, bisected, parameters_at
from se_symbolic.dynamics.branch import Branch, working_precision
from se_symbolic.dynamics.continuation import Curve, Station
from se_symbolic.dynamics.potentials import least
from se_symbolic.dynamics.resolving import off_zero
from se_symbolic.dynamics.search import search, separation, with_all_points
from se_symbolic.dynamics.step_map import ROUGH, Attractor, Point
from se_symbolic.dynamics.survey import Survey
from se_symbolic.dynamics.sweeps import Sweep
from se_symbolic.dynamics.thresholds import Threshold
from se_symbolic.errors import ComputationError

_STEP = 0.08
_NEARER = 100.0  # times, to an edge: even a square root falls by more than half


def branches(result: Threshold, shown: str) -> list[np.ndarray]:
    """For each branch, rows of the parameter, the column that is shown and the margin."""
    survey, step_map = result.survey, result.survey.map
    name, column = survey.axis.name, step_map.columns[step_map.system.column_names.index(shown)]
    beside = [
        float(each.value) * side for each in (result, *result.others) for side in (0.99, 1.01)
    ]
    inner = survey.values[survey.values > survey.low + 1e-3 * (survey.high - survey.low)]
    limits = (survey.low or inner[0], survey.high or inner[-2])
    seeds = np.clip([*beside, *np.linspace(*limits, 7)[1:-1]], *limits)
    found, curves = search(step_map, {name: seeds}, len(seeds)), list[list[Station]]()
    with working_precision():
        for k, value in enumerate(seeds.tolist()):
            for point in found.points(k):
                if not any(_passes(curve, point, value) for curve in curves):
                    curves.append(_traced(survey, point, value, limits))

        def shown_at(at: Sequence[Any], value: float) -> Any:
            given = step_map.inputs(at, {name: value})
            return step_map.values(step_map.formulas, given, [column], ROUGH)[0]

        def row(s: Station) -> list[float]:
            here = shown_at(s.point.at, s.value)
            if s.point.on_edge:  # it is only near the edge, and a limit of 0 must be drawn as 0
                at = [x * _NEARER**side for x, side in zip(s.point.at, s.point.edges, strict=True)]
                here = 0 if abs(shown_at(at, s.value)) < abs(here) / 2 else here
            return [s.value, float(here), s.margin]

        return [np.array([row(s) for s in curve]) for curve in curves if curve]


def _traced(
    survey: Survey, point: Point, value: float, limits: tuple[float, float]
) -> list[Station]:
    """Both ways from a point, round every fold, until it leaves the range or closes."""
    path: list[Station] = []
    with suppress(ComputationError):
        if not Branch(survey.map, point).holds({survey.axis.name: value}):
            return []
        point = off_zero(survey.map, point, {survey.axis.name: value})
        curve = Curve(survey.map, survey.axis, point)
        path.append(start := curve.at(point, value, 1))
    for way in (-1, 1) if path else ():
        path.reverse()
        with suppress(ComputationError):
            heading = start.heading(way)
            for count, station in enumerate(curve.follow(heading, limits, _STEP)):
                path.append(station)
                if (
                    count > 8
                    and np.linalg.norm((station.z - start.z) / curve.weights(start.z)) < _STEP / 2
                ):
                    return [*path, start]
    return path


def _passes(curve: list[Station], point: Point, value: float) -> bool:
    for a, b in zip(curve, curve[1:], strict=False):
        if (a.value - value) * (b.value - value) <= 0:
            ends = [Attractor("fixed point", each) for each in (a.point, b.point, point)]
            if (
                max(separation(ends[2], end) for end in ends[:2])
                <= min(separation(*ends[:2]), 10) + 1e-2
            ):
                return True
    return False


def boundary_curve(result: Sweep) -> np.ndarray:
    """Segments of the boundary of a phase diagram, through its crossings of the grid's lines."""
    return _segments(result, result.boundary, result.crossings)


def limit_curve(result: Sweep) -> np.ndarray:
    """The same for the border of the impossible region: the information-theoretic threshold."""
    step_map = result.step_map
    names = [[result.phases.get(place) for place in pair] for pair in result.neighbours]
    chosen = [
        (pair, phases)
        for pair, phases in zip(result.neighbours, names, strict=True)
        if phases.count("impossible") == 1 and None not in phases
    ]
    jumps = dict(zip(result.boundary, result.crossings, strict=True))

    def is_past(places: np.ndarray) -> Iterator[int]:
        parameters = parameters_at(step_map, places)
        every = with_all_points(step_map, parameters, len(chosen))
        with working_precision():
            best = least(step_map, [(found.point, points) for found, points in every], parameters)
        for (found, _), point, (pair, phases), at in zip(every, best, chosen, places, strict=True):
            impossible = phases.index("impossible")
            if point != found.point:  # it is hard here
                yield 1 - impossible
            elif pair in jumps:  # it is easy past the jump; the pair rises along one axis
                yield int((at > jumps[pair]).any())
            else:
                yield impossible

    pairs = [pair for pair, _ in chosen]
    return _segments(result, pairs, bisected(step_map, pairs, is_past))


def _segments(result: Sweep, pairs: list[Pair], places: np.ndarray) -> np.ndarray:
    """Of a curve that passes between each pair of neighbours, at these places."""
    grids, in_cell = [sorted(axis) for axis in result.axes.values()], defaultdict(list)
    for (before, after), crossing in zip(pairs, places, strict=True):
        i, j = (grid.index(value) for grid, value in zip(grids, before, strict=True))
        for cell in ((i, j), (i - 1, j) if before[0] == after[0] else (i, j - 1)):
            in_cell[cell].append(crossing)
    segments = [pair for points in in_cell.values() for pair in _joined(points)]
    return np.array(segments).reshape(-1, 2, 2)


def _joined(crossings: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Within one cell: two boundaries pass each other, and three meet."""
    if len(crossings) == 3:
        return [(crossing, np.mean(crossings, axis=0)) for crossing in crossings]
    if len(crossings) < 4:
        return list(combinations(crossings, 2))
    (a, b, c, d), size = crossings, np.ptp(crossings, axis=0)
    return min(
        ([(a, b), (c, d)], [(a, c), (b, d)], [(a, d), (b, c)]),
        key=lambda pairs: sum(float(np.linalg.norm((p - q) / size)) for p, q in pairs),
    )
