"""The fixed points of a model, and the one that its trajectory reaches."""

from dataclasses import dataclass

import mpmath
import numpy as np

from se_symbolic.dynamics.branch import Branch, Estimates, working_precision
from se_symbolic.dynamics.line import LineSearch
from se_symbolic.dynamics.plane import distinct
from se_symbolic.dynamics.search import search
from se_symbolic.dynamics.step_map import Attractor, Parameters, Point, StepMap
from se_symbolic.errors import ComputationError, InputError, suggestion
from se_symbolic.models.model import Model
from se_symbolic.numerics.precision import Accuracy, agreed, doubts_of
from se_symbolic.results import Numerical

BY_SEARCH = "the point comes from a search and Newton's method, with no enclosure"
_FROM_STARTS = "The one reached, and those found from a grid of starts. There may be others."
_BEYOND = "A fixed point lies nearer to an edge than the search goes. Rescale, or use evolve."


@dataclass(frozen=True)
class FixedPoint:
    """`point["v"]` and `point["multiplier"]` are `mpmath.mpf`, or None where infinite."""

    estimates: Estimates
    on_edge: bool

    def __getitem__(self, name: str) -> mpmath.mpf | None:
        if name not in self.estimates:
            raise InputError(f"There is no column {name}. {suggestion(name, self.estimates)}")
        found = self.estimates[name]
        return found and found.value

    @property
    def multiplier(self) -> mpmath.mpf | None:
        return self["multiplier"]

    @property
    def stable(self) -> bool:
        found = self.estimates["multiplier"]
        return found is not None and bool(mpmath.fsub(1, found.value, prec=30) > 16 * found.error)


@dataclass(frozen=True, repr=False)
class FixedPoints(Numerical):
    """`reached` is None unless `outcome` is "fixed point": see `attractor` for a cycle's period."""

    fixed_points: tuple[FixedPoint, ...]
    reached: FixedPoint | None
    attractor: Attractor
    continuum: bool
    searched: str
    digits: int
    notes: tuple[str, ...]
    step_map: StepMap

    @property
    def outcome(self) -> str:
        return self.attractor.outcome

    @property
    def doubts(self) -> tuple[str, ...] | None:
        return doubts_of(e for p in self.fixed_points for e in p.estimates.values()) or (BY_SEARCH,)


def finished(step_map: StepMap, point: Point, parameters: Parameters, digits: int) -> FixedPoint:
    branch = Branch(step_map, point)
    if not branch.holds(parameters):
        raise ComputationError(_BEYOND)

    def run(accuracy: Accuracy) -> Estimates:
        with working_precision(accuracy):
            return branch.row(parameters, accuracy)

    found = FixedPoint(
        agreed(run, digits, step_map.step.evaluator.most_extra // 4, BY_SEARCH), bool(point.edge)
    )
    if point.edge and abs(point.slope) < 1 - 1e-6 and not found.stable:
        raise ComputationError(_BEYOND)
    return found


def fixed_points(model: Model, digits: int) -> FixedPoints:
    step_map = StepMap(model)
    found = search(step_map, {}, 1)
    (attractor,) = found.attractors()
    if attractor.outcome == "failed":
        step_map.step.row(lambda: step_map.step.start({}), step_map.columns, Accuracy(30))
        raise ComputationError(attractor.reason)
    reached = attractor.point if attractor.outcome == "fixed point" else None
    continuum = isinstance(found, LineSearch) and found.has_continuum(0)
    rough = (
        found.points(0)
        if isinstance(found, LineSearch)
        else distinct([*filter(None, [reached]), *found.points(0)])
    )
    points = {point: finished(step_map, point, {}, digits) for point in rough}
    last = step_map.system.state[-1]
    ordered = sorted(
        points.values(), key=lambda point: [point[q.name] for q in (last, *step_map.system.state)]
    )
    notes = (*step_map.system.conventions, *model.notes)
    searched = _searched(step_map, found) if isinstance(found, LineSearch) else _FROM_STARTS
    return FixedPoints(
        tuple(ordered),
        points[reached] if reached else None,
        attractor,
        continuum,
        searched,
        digits,
        notes,
        step_map,
    )


def _searched(step_map: StepMap, line: LineSearch) -> str:
    chart, name = step_map.chart, step_map.system.state[0].name
    low, high = np.exp(line.grid[0, [0, -1]])
    gaps = " The step could not be evaluated on part of that range." * bool(
        np.isnan(line.drifts).any()
    )
    if chart.line:
        return f"All on {chart.line}, up to {low:.0e} times rho from its ends, and the ends.{gaps}"
    return f"All with {name} from {low:.0e} to {high:.0e}, and 0.{gaps}"
