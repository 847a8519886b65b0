"""The fixed points of a model, and the one that its trajectory reaches."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import mpmath
import numpy as np

from se_symbolic.dynamics.branch import Branch, finer, working_precision
from se_symbolic.dynamics.certificates import enclosed_row
from se_symbolic.dynamics.clearing import searched
from se_symbolic.dynamics.line import TOUCHING, LineSearch
from se_symbolic.dynamics.potentials import NO_POTENTIAL, least, potential_at, rough_potentials
from se_symbolic.dynamics.resolving import resolved
from se_symbolic.dynamics.rows import Estimates, row_of
from se_symbolic.dynamics.search import all_points, search
from se_symbolic.dynamics.step_map import Attractor, Parameters, Point, StepMap
from se_symbolic.errors import ComputationError, InputError, suggestion
from se_symbolic.models.model import Model
from se_symbolic.models.potential import POTENTIAL
from se_symbolic.numerics.doubts import PROOF_ONLY, running
from se_symbolic.numerics.precision import (
    Accuracy,
    Estimate,
    agreed,
    certified,
    doubts_of,
    limit_of,
)
from se_symbolic.numerics.step import LARGEST
from se_symbolic.results import Look, Numerical, Progress, reporting
from se_symbolic.threads import exclusive

BY_SEARCH = "the point comes from a search and Newton's method, with no enclosure"
_ON_EDGE = "a point on an edge is a limit, from two points near it"
_FROM_STARTS = "The one reached, and those found from a grid of starts. There may be others."
_VERDICT_DIGITS = 30  # to which a multiplier is compared with 1, however few are printed
_APART_DIGITS = 5  # to which two points are compared, likewise
_BEYOND = "The trajectory nears an edge that is no fixed point, or leaves its domain. Use evolve."


@dataclass(frozen=True)
class FixedPoint:
    """`point["v"]` and `point["multiplier"]` are `mpmath.mpf`, or None where infinite, or where
    it is `unknown`."""

    estimates: Estimates
    on_edge: bool
    unknown: tuple[str, ...] = ()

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
        found = self.estimates.get("multiplier")
        return found is not None and found.value < 1 and not self.is_marginal

    @property
    def is_marginal(self) -> bool:
        """Whether its multiplier cannot be told from 1."""
        found = self.estimates.get("multiplier")
        return found is not None and abs(mpmath.fsub(1, found.value, prec=30)) <= 16 * found.error


@dataclass(frozen=True, repr=False)
class FixedPoints(Numerical):
    """`reached` is None unless `outcome` is "fixed point": see `attractor` for a cycle's period."""

    fixed_points: tuple[FixedPoint, ...]
    reached: FixedPoint | None
    attractor: Attractor
    continuum: bool
    line: LineSearch | None = field(compare=False)
    digits: int
    notes: tuple[str, ...]
    step_map: StepMap
    optimal: FixedPoint | None = None  # of least potential, if the model has one
    look: Look = Look()

    @cached_property
    @exclusive
    def searched(self) -> str:
        """Where none is missing. The proof is dearer than the points, so it waits until asked."""
        if not self.line:
            return _FROM_STARTS
        return searched(self.line)

    @property
    def outcome(self) -> str:
        return self.attractor.outcome

    @property
    def doubts(self) -> tuple[str, ...] | None:
        found = [each for point in self.fixed_points for each in point.estimates.values()]
        return doubts_of(found) if found else None


def to_digits(
    step_map: StepMap,
    solution: Callable[[Accuracy], Mapping[str, mpmath.mpf]],
    digits: int,
    scales: Mapping[str, float],
) -> dict[str, Estimate]:
    """A value that stays far below its scale, however many bits are spent, is 0 with a bound."""

    def run(accuracy: Accuracy) -> dict[str, Estimate]:
        with working_precision(accuracy):
            found = solution(accuracy)
            noise = {name: mpmath.ldexp(scales.get(name, 0), 14 - accuracy.bits) for name in found}
            zero = mpmath.mpf(0)
            return {
                n: Estimate(x, zero) if abs(x) > noise[n] else Estimate(zero, noise[n])
                for n, x in found.items()
            }

    # At few digits the noise would swallow a value that is merely small.
    found = agreed(run, max(digits, 10), step_map.formulas.evaluator.most_extra // 4, BY_SEARCH)
    return {name: each for name, each in found.items() if each}


def finished(
    step_map: StepMap,
    rough: Point,
    parameters: Parameters,
    digits: int,
    with_potential: bool = False,
) -> FixedPoint:
    if not (found := _if_there(step_map, rough, parameters, digits, with_potential)):
        raise ComputationError(_BEYOND)
    return found


def _if_there(
    step_map: StepMap, rough: Point, parameters: Parameters, digits: int, with_potential: bool
) -> FixedPoint | None:
    """The dearest test of an edge is spared by its row, which lies as deep."""
    branch = Branch(step_map, rough)
    if rough.on_edge and step_map.size == 1 and branch.holds(parameters, has_multiplier=True):
        with suppress(ComputationError):
            found = _finished(step_map, rough, parameters, digits, with_potential)
            if found.multiplier is not None or branch.holds(parameters):
                return found
    point = resolved(step_map, rough, parameters)
    return _finished(step_map, point, parameters, digits, with_potential) if point else None


def _finished(
    step_map: StepMap, point: Point, parameters: Parameters, digits: int, with_potential: bool
) -> FixedPoint:
    branch, is_finite = (
        Branch(step_map, point),
        with_potential and not step_map.has_infinite_potential,
    )
    if is_finite and point.on_edge:
        with working_precision():
            floats = {name: np.array([float(x)]) for name, x in parameters.items()}
            (rough,) = rough_potentials(step_map, [point], floats)
        if np.isnan(rough):
            raise ComputationError(NO_POTENTIAL)
        is_finite = np.isfinite(rough)

    def run(accuracy: Accuracy) -> Estimates:
        with working_precision(accuracy):
            row = dict(row_of(branch, parameters, accuracy))
            if is_finite and point.on_edge:
                close, far = (potential_at(branch, parameters, finer(accuracy, n)) for n in (12, 0))
                row[POTENTIAL.name] = limit_of(far, close)
            elif is_finite:
                row[POTENTIAL.name] = potential_at(branch, parameters, accuracy)
            return row

    most_extra = step_map.formulas.evaluator.most_extra // 4
    may_be_enclosed = not (point.on_edge or point.resting or parameters)
    row = enclosed_row(branch, digits, is_finite) if may_be_enclosed else None
    if point.on_edge and step_map.size == 1:  # nothing is solved, and a limit checks itself
        row = agreed(run, digits, most_extra)
        row = certified(row, doubts_of(row.values()) or [_ON_EDGE])
    row = row or agreed(run, digits, most_extra, _ON_EDGE if point.on_edge else BY_SEARCH)
    return point_of(step_map, point, row, with_potential)


def point_of(
    step_map: StepMap, point: Point, row: Estimates, with_potential: bool = False
) -> FixedPoint:
    names = column_names(step_map, with_potential) if point.at else row
    unknown = tuple(name.name for name in step_map.own_columns if name.name not in row)
    return FixedPoint({name: row.get(name) for name in names}, point.on_edge, unknown)


def column_names(step_map: StepMap, with_potential: bool) -> list[str]:
    """Of a fixed point."""
    more = [POTENTIAL.name] if with_potential else []
    return list(dict.fromkeys([*step_map.system.column_names, *more, "multiplier"]))


def fixed_points(
    model: Model, digits: int, only_points: bool = False, progress: Progress | None = None
) -> FixedPoints:
    """Unless `only_points`, a potential is added."""
    step_map = StepMap(model)
    found = (
        LineSearch(step_map, {}, 1, is_thorough=True)
        if step_map.size == 1
        else search(step_map, {}, 1)
    )
    (attractor,) = found.attractors()
    if attractor.outcome == "failed":
        step_map.step.row(lambda: step_map.step.start({}), step_map.columns, Accuracy(30))
        raise ComputationError(attractor.reason)
    if isinstance(found, LineSearch) and found.touches[0]:
        raise ComputationError(TOUCHING)
    if attractor.outcome == "diverged" and attractor.point:
        _check_divergence(step_map, attractor.point)
    reached = attractor.point if attractor.outcome == "fixed point" else None
    line, rough = found if isinstance(found, LineSearch) else None, all_points(found, 0, attractor)

    def finish(with_potential: bool) -> tuple[dict[Point, FixedPoint], FixedPoint | None]:
        points: dict[Point, FixedPoint] = {}
        # Edges come last, or the precision that they need would be spent on the others too.
        for point in reporting(sorted(rough, key=lambda point: point.on_edge), progress):
            try:
                if exact := _if_there(step_map, point, {}, digits, with_potential):
                    exact = _judged(step_map, point, exact, digits, with_potential)
                    twins = [p for p in points.values() if _is_same(step_map, p, exact, digits)]
                    points[point] = twins[0] if twins else exact
                elif point == reached:
                    raise ComputationError(_BEYOND)
            except ComputationError:
                if point == reached or line:
                    raise
        return points, _optimal(step_map, points, reached) if with_potential else None

    notes, with_potential = list(model.notes), not only_points and step_map.has_potential
    try:
        points, optimal = finish(with_potential)
    except ComputationError as error:
        if not with_potential:
            raise
        points, optimal = finish(with_potential=False)
        notes.append(f"The potential is left out. {error}")
    # A built-in model lists them by its variance, and a custom one by its first variable.
    state = step_map.system.state
    order = [state[-1], *state] if step_map.system.chart else state
    ordered = sorted(
        {id(p): p for p in points.values()}.values(),
        key=lambda point: [point[q.name] or 0 for q in order],
    )
    return FixedPoints(
        tuple(ordered),
        points[reached] if reached else None,
        attractor,
        attractor.outcome == "continuum" or bool(line and line.continua(0)),
        line,
        digits,
        (*step_map.system.conventions, *notes),
        step_map,
        optimal=optimal,
    )


def _judged(
    step_map: StepMap, rough: Point, exact: FixedPoint, digits: int, with_potential: bool
) -> FixedPoint:
    """With the digits that its stability needs. An edge that attracts from the end of the scan
    and repels in the limit, or the reverse, has another point in between."""
    if exact.is_marginal and digits < _VERDICT_DIGITS:
        with suppress(ComputationError):
            exact = _if_there(step_map, rough, {}, _VERDICT_DIGITS, with_potential) or exact
    is_told = step_map.size == 1 and exact.on_edge and not exact.is_marginal
    if is_told and rough.slope not in (0, 1) and (rough.slope < 1) != exact.stable:
        raise ComputationError("A fixed point lies too near an edge to be found. Use evolve.")
    return exact


def _is_same(step_map: StepMap, a: FixedPoint, b: FixedPoint, digits: int) -> bool:
    """Two starts of a search in the plane may end apart, and still lead to one point."""
    digits = max(digits, _APART_DIGITS)
    pairs = [(a[q.name], b[q.name]) for q in step_map.system.state]
    return (
        step_map.size > 1
        and a.on_edge == b.on_edge
        and all(x == y or x and y and abs(x - y) * 10**digits <= abs(x) for x, y in pairs)
    )


def _optimal(
    step_map: StepMap, points: Mapping[Point, FixedPoint], reached: Point | None
) -> FixedPoint | None:
    """By the finished potentials, where those are finite and can be told apart."""
    with working_precision():
        (best,) = least(step_map, [(reached, list(points))], {})
        if isinstance(best, ComputationError):
            raise best
        for point, finished in points.items():
            own, other = (
                p.estimates[POTENTIAL.name] if p else None
                for p in (finished, best and points[best])
            )
            if own and other and own.value + own.error < other.value - other.error:
                best = point
    return points[best] if best else None


def _check_divergence(step_map: StepMap, end: Point) -> None:
    """A step that leads outward at the end of the scan may still lead back from further out."""
    far = image = mpmath.mpf(end.edges[0] * LARGEST)
    with suppress(ComputationError), running(PROOF_ONLY):
        (image,) = step_map.image([far], {}, Accuracy(64, once=True))
    if 0 < abs(image) < 0.999999 * abs(far):
        raise ComputationError(
            f"The trajectory leaves the range that is searched, near {float(end.at[0]):.0e}, but "
            "does not diverge. Start nearer to its scale, or use evolve."
        )
