"""The parameter value at which a column of the fixed point reached, or its multiplier, is least."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from math import isclose
from typing import NamedTuple

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.dynamics.branch import Branch, finer, working_precision
from se_symbolic.dynamics.continuation import Stalled, Station
from se_symbolic.dynamics.fixed_points import FixedPoint, finished, to_digits
from se_symbolic.dynamics.newton import Newton
from se_symbolic.dynamics.search import separation
from se_symbolic.dynamics.step_map import ROUGH, Attractor, Point, StepMap, Vector
from se_symbolic.dynamics.survey import EVEN, Sample, Survey
from se_symbolic.errors import ComputationError, InputError, suggestion
from se_symbolic.numerics.evaluator import value_of
from se_symbolic.numerics.precision import Accuracy, Estimate, doubts_of
from se_symbolic.results import Numerical, Progress, reporting

_SCORE = Accuracy(52)  # a minimum is flat, so its place has half the bits of its value
_FINISHING = 15  # finding the minimum and its digits costs about as much as so many samples
_DENSE = 97  # samples, where they are cheap and a kink may hide a dip
_TIE, _MARGINAL = 1e-12, 1e-4
_NUDGE = 1e-5  # of the way between two stations: the step of a difference
_SHARES = [1 - _NUDGE, *[0.5**k for k in range(1, 12)]]  # of that way, where the score may rise
_SAMPLED = "The search starts from {} values. A narrower dip between two of them may be missed."


@dataclass(frozen=True, repr=False)
class Tuning(Numerical):
    """`at_end` says that the least value lies at an end of the range."""

    name: str
    estimate: Estimate
    minimized: str
    reached: FixedPoint
    at_end: bool
    digits: int
    notes: tuple[str, ...]

    @property
    def value(self) -> mpmath.mpf:
        return self.estimate.value

    @property
    def doubts(self) -> tuple[str, ...] | None:
        return doubts_of([self.estimate, *self.reached.estimates.values()])


class _Candidate(NamedTuple):
    score: mpmath.mpf
    value: float
    point: Point
    place: str  # inside, end or threshold
    beside: Point | None = None  # on its branch, with a scale even if its own state is 0


class _Objective:
    def __init__(self, survey: Survey, column: str) -> None:
        self.survey, self.map, self.name, self.column = survey, survey.map, survey.axis.name, column
        self.accuracy = ROUGH if self.map.formulas.formulas.dimensions > 1 else _SCORE

    def along(self, branch: Branch, value: mpmath.mpf, accuracy: Accuracy) -> mpmath.mpf:
        parameters = {self.name: value}
        at = branch.solved(parameters, accuracy, 2 * accuracy.bits)
        if self.column == "multiplier":
            return abs(branch.leading(at, parameters, accuracy))
        wanted = self.map.columns[self.map.system.column_names.index(self.column)]
        return self.map.values(
            self.map.formulas, self.map.inputs(at, parameters), [wanted], accuracy
        )[0]

    def at(self, point: Point | None, value: float) -> mpmath.mpf:
        """One that fails could be the least, unless it only lies too near a threshold."""
        try:
            if point and point.on_edge:
                found = finished(self.map, point, {self.name: value}, 12).estimates[self.column]
                return found.value if found else mpmath.inf
            if point:
                return self.along(Branch(self.map, point), mpmath.mpf(value), self.accuracy)
        except ComputationError as error:
            if point and abs(abs(point.slope) - 1) > _MARGINAL:
                raise ComputationError(f"At {self.name} = {value:.6g}: {error}") from None
        return mpmath.inf

    def least_near(self, sample: Sample, score: mpmath.mpf, limits: list[float]) -> _Candidate:
        """On the branch of a sample, between its neighbours or until it loses its stability."""
        assert sample.attractor.point
        path = [_Candidate(score, sample.value, sample.attractor.point, "inside")]
        for limit in limits:
            if limit == sample.value:
                path[0] = path[0]._replace(place="end")
            else:
                path += self._toward(sample, limit)
        path.sort(key=lambda candidate: candidate.value)
        i = min(range(len(path)), key=lambda i: path[i].score)
        inner = [
            self._minimum(path[i], path[j].value) for j in (i - 1, i + 1) if 0 <= j < len(path)
        ]
        return min([path[i], *filter(None, inner)], key=lambda candidate: candidate.score)

    def _toward(self, sample: Sample, limit: float) -> list[_Candidate]:
        if not (sample.curve and sample.station):
            return []
        way, stations, place = np.sign(limit - sample.value), [], "threshold"
        start: Station = sample.station.heading(way)
        with suppress(Stalled):
            for station in sample.curve.follow(start, (sample.value, limit), longest=0.5):
                if way * station.tangent[-1] < 0:
                    break
                if start.margin > 0 >= station.margin:  # a multiplier rises to 1 on the way there
                    stations += [station] if self.column == "multiplier" else []
                    break
                stations.append(station)
            else:
                place = "inside"
        found = [
            _Candidate(self.at(s.point, s.value), s.value, s.point, "inside")
            for s in stations or [start]
        ]
        return [*found[:-1], found[-1]._replace(place=place)]

    def _minimum(self, start: _Candidate, limit: float) -> _Candidate | None:
        """On the way to a value whose score is no lower, if the score falls at first."""
        branch, axis = Branch(self.map, start.point), self.survey.axis
        first, last = axis.place(start.value), axis.place(limit)

        def value_at(share: mpmath.mpf) -> mpmath.mpf:
            return axis.value(first + (last - first) * mpmath.mpf(share))

        @cache
        def rise(share: mpmath.mpf) -> mpmath.mpf:
            here, there = (
                self.along(branch, value_at(s), self.accuracy) for s in (share, share + _NUDGE)
            )
            return there - here

        with suppress(ComputationError):
            ends = (end for end in _SHARES if rise(end) > 0)
            if rise(0) < 0 and (end := next(ends, None)):
                share = mpmath.findroot(
                    lambda share: rise(share) / (rise(end) - rise(0)),
                    (0, end),
                    solver="pegasus",
                    tol=2.0**-self.accuracy.bits / _NUDGE * 8,  # above the noise of a difference
                    maxsteps=60,
                    verify=False,
                )
                value = value_at(share + _NUDGE / 2)
                score = self.along(branch, value, self.accuracy)
                at = branch.solved({self.name: value}, self.accuracy, 2 * self.accuracy.bits)
                slope = branch.leading(at, {self.name: value}, self.accuracy)
                size = float(abs(slope) if slope.imag else slope.real)
                there = replace(start.point, at=tuple(at), slope=size)
                return _Candidate(score, float(value), there, "inside", start.point)
        return None


def tuning(
    step_map: StepMap,
    name: sp.Symbol,
    ends: tuple[sp.Expr, sp.Expr],
    column: str,
    digits: int,
    progress: Progress | None,
) -> Tuning:
    names = [*step_map.system.column_names, "multiplier"]
    column = (
        column
        if column in names
        else next((n for n in names if n.lower() == column.lower()), column)
    )
    if column not in names:
        raise InputError(f"minimize: there is no column {column}. {suggestion(column, names)}")
    has_kinks = step_map.may_break or step_map.columns_may_break
    is_dense = has_kinks and step_map.size == 1 and not step_map.formulas.formulas.dimensions
    survey = Survey(step_map, name, float(ends[0]), float(ends[1]), _DENSE if is_dense else EVEN)
    objective = _Objective(survey, column)
    with working_precision(_SCORE):
        samples = survey.samples()
        best = _least(objective, samples, progress)
        (there,) = survey.at([best.value])
    gap = separation(there.attractor, Attractor("fixed point", best.point))
    # On one edge two points differ in what fades toward it, by their depths alone.
    is_elsewhere = gap == np.inf if best.point.on_edge else gap > 0.05
    if best.place == "threshold" or is_elsewhere and there.curve:
        others = [s.value for s in samples if not isclose(s.value, best.value, rel_tol=_NUDGE)]
        low = max([survey.low, *[value for value in others if value < best.value]])
        high = min([survey.high, *[value for value in others if value > best.value]])
        raise ComputationError(
            f"The least {column} lies at a threshold or a corner, between {name} = {low:.4g} and "
            f"{high:.4g}. Find it with threshold, or a sweep."
        )
    if best.place == "end":
        end = min(ends, key=lambda end: abs(float(end) - best.value))
        estimate = value_of(end, 2 * digits + 10)
        point = survey.at([float(end)])[0].attractor.point
        if not point:
            raise ComputationError(
                f"{column} falls toward {name} = {float(end):g}, where no fixed point is reached."
            )
        reached = finished(step_map, point, {name: estimate.value}, digits)
    else:
        estimate, reached = _optimum(objective, best, digits)
    if progress:
        progress(len(samples) + _FINISHING, len(samples) + _FINISHING)
    return Tuning(
        name.name,
        estimate,
        column,
        reached,
        best.place == "end",
        digits,
        (_SAMPLED.format(len(samples)), *step_map.system.conventions),
    )


def _optimum(objective: _Objective, best: _Candidate, digits: int) -> tuple[Estimate, FixedPoint]:
    """With its row. A column that changes fast there needs more of its digits. One that vanishes
    shows only their error, so it is 0, and its logarithm unknown."""

    def row(optimum: Estimate, aside: int, digits: int) -> FixedPoint:
        move = optimum.error + abs(optimum.value) / mpmath.mpf(10) ** aside if aside else 0
        value = mpmath.fadd(optimum.value, move, exact=True)
        return finished(objective.map, best.point, {objective.name: value}, digits)

    def changes(beside: FixedPoint, least: mpmath.mpf) -> dict[str, mpmath.mpf]:
        pairs = {name: (reached[name], beside[name]) for name in reached.estimates}
        return {
            name: abs(b - a)
            for name, (a, b) in pairs.items()
            if a and b is not None and abs(b - a) > least * abs(a)
        }

    optimum = _stationary(objective, best, digits)
    reached = row(optimum, 0, digits)
    if not changes(row(optimum, 4, 6), mpmath.mpf(0.01)):
        return optimum, reached
    optimum = _stationary(objective, best, finest := 2 * digits + 10)
    reached = row(optimum, 0, digits)
    estimates, unknown = dict(reached.estimates), list(reached.unknown)
    faint = 10.0 ** -(digits // 2)
    for name, gap in changes(row(optimum, finest, digits), mpmath.mpf(10) ** -digits).items():
        if (here := estimates[name]) and (bound := abs(here.value) + 2 * gap) < faint:
            estimates[name] = replace(here, value=mpmath.mpf(0), error=bound)
        else:
            estimates[name], unknown = None, [*unknown, name]
    return optimum, replace(reached, estimates=estimates, unknown=tuple(unknown))


def _least(objective: _Objective, samples: list[Sample], progress: Progress | None) -> _Candidate:
    """Of the minima near every sample that is lower than its neighbours."""
    name, column = objective.name, objective.column
    scores = [
        objective.at(s.attractor.point if s.attractor.outcome == "fixed point" else None, s.value)
        for s in reporting(samples, progress, more=_FINISHING)
    ]
    if (least := min(scores)) == mpmath.inf:
        raise ComputationError(
            f"No fixed point with a finite {column} is reached in this range of {name}."
        )
    ties = [
        s.value
        for s, score in zip(samples, scores, strict=True)
        if abs(score - least) <= _TIE * abs(least)
    ]
    if (
        ties[1:]
        and ties[-1] - ties[0] > 1e-2 * (objective.survey.high - objective.survey.low)
        and (ties[2:] or not least)
    ):
        hint = (
            "Minimize the multiplier instead." if column != "multiplier" else "Vary something else."
        )
        raise ComputationError(
            f"{column} is {float(least):.6g} for every {name} "
            f"from about {ties[0]:.4g} to {ties[-1]:.4g}. {hint}"
        )
    candidates = []
    for i, (sample, score) in enumerate(zip(samples, scores, strict=True)):
        around = [max(i - 1, 0), min(i + 1, len(samples) - 1)]
        is_dip = all(score <= scores[j] for j in around) and any(
            scores[j] - score > _TIE * abs(score) for j in around
        )
        if score < mpmath.inf and (is_dip or i == scores.index(least)):
            candidates.append(
                objective.least_near(sample, score, [samples[j].value for j in around])
            )
    best = min(candidates, key=lambda candidate: candidate.score)
    # A score that levels off toward an end is least there.
    for i in (0, -1):
        if scores[i] - best.score <= _TIE * abs(best.score):
            return _Candidate(
                scores[i], samples[i].value, samples[i].attractor.point or best.point, "end"
            )
    return best


def _stationary(objective: _Objective, best: _Candidate, digits: int) -> Estimate:
    """Where the derivative vanishes; or the multiplier itself, which has a corner there."""
    name, survey = objective.name.name, objective.survey
    span = survey.high - survey.low
    scale = min(span, abs(best.value) + 1e-3 * span * (survey.low < 0 < survey.high))
    branch, newton = Branch(objective.map, best.beside or best.point), Newton([best.value], [scale])
    corner = objective.column == "multiplier" and not best.point.on_edge and best.score < 1e-4

    def run(accuracy: Accuracy) -> dict[str, mpmath.mpf]:
        half = accuracy.bits // 2
        exact, h = finer(accuracy, half + 8), mpmath.ldexp(scale, -half)

        def residual(unknowns: Vector) -> Vector:
            above, below = (objective.along(branch, unknowns[0] + step, exact) for step in (h, -h))
            return [(above**2 - below**2 if corner else above - below) / h]

        with working_precision(exact):
            return {name: newton.solve(residual, [accuracy.bits - 8])[0]}

    def narrowed(accuracy: Accuracy) -> dict[str, mpmath.mpf]:
        exact = finer(accuracy, accuracy.bits + 16)  # two eigenvalues that meet lose half
        with working_precision(exact):
            score = partial(objective.along, branch, accuracy=exact)
            return {name: _corner(score, best.value, scale / 100, accuracy.bits)}

    # Two digits more, because the other columns are not stationary there. Beside a corner they
    # may change as a square root.
    ways = [(run, digits + 2), (narrowed, 2 * digits + 4)]
    for way, needed in ways[: 1 if objective.map.formulas.formulas.dimensions > 1 else 2]:
        with suppress(ComputationError):
            found = to_digits(objective.map, way, needed, {name: scale})[name]
            if abs(found.value - best.value) < scale / 100:
                return found
    raise ComputationError(
        f"The least {objective.column} lies near {name} = {best.value:.4g}, at a corner or where "
        "it is flatter than a parabola, and no more digits follow."
    )


def _corner(
    score: Callable[[mpmath.mpf], mpmath.mpf], near: float, reach: float, bits: int
) -> mpmath.mpf:
    """By golden sections. The score must rise plainly to both sides of it."""
    least, far = mpmath.mpf(near), mpmath.mpf(near) + reach
    other, lowest = least - reach, score(least)
    while abs(far - other) > mpmath.ldexp(reach, -bits):
        far, other = sorted([far, other], key=lambda end: -abs(end - least))
        if (found := score(tried := least + (far - least) / mpmath.phi**2)) < lowest:
            other, least, lowest = least, tried, found
        else:
            far = tried
    aside, noise = mpmath.ldexp(reach, 8 - bits), mpmath.ldexp(abs(lowest), -bits - 8)
    if min(score(least - aside), score(least + aside)) <= lowest + noise:
        raise ComputationError("The score does not rise on both sides.")
    return least
