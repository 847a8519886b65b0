"""The parameter value at which a column of the fixed point reached, or its multiplier, is least."""

from dataclasses import dataclass

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.dynamics.branch import Branch, working_precision
from se_symbolic.dynamics.fixed_points import BY_SEARCH, FixedPoint, finished
from se_symbolic.dynamics.float_rows import float_rows
from se_symbolic.dynamics.search import attractors, separation, spaced
from se_symbolic.dynamics.solving import NoSolution, Solver, Vector
from se_symbolic.dynamics.step_map import Attractor, Point, StepMap, one
from se_symbolic.errors import ComputationError, InputError, suggestion
from se_symbolic.numerics.evaluator import value_of
from se_symbolic.numerics.precision import Accuracy, Estimate, agreed, doubts_of
from se_symbolic.results import Numerical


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


def tuning(
    step_map: StepMap, name: sp.Symbol, ends: tuple[sp.Expr, sp.Expr], column: str, digits: int
) -> Tuning:
    names = [*step_map.system.column_names, "multiplier"]
    if column not in names:
        raise InputError(f"minimize: there is no column {column}. {suggestion(column, names)}")
    low, high = map(float, ends)
    values = spaced(low, high, 33)
    for turn in range(4):
        found, scores = _scores(step_map, name, values, names.index(column))
        best = int(scores.argmin())
        if not np.isfinite(scores[best]):
            raise ComputationError(
                f"No fixed point with a finite {column} is reached in this range of {name}."
            )
        ties = values[np.abs(scores - scores[best]) <= 1e-12 * abs(scores[best])]
        if len(ties) > 2 and turn == 0:
            hint = (
                "Minimize the multiplier instead."
                if column != "multiplier"
                else "Vary something else."
            )
            raise ComputationError(
                f"{column} is {scores[best]:.6g} for every {name} "
                f"from about {ties[0]:.4g} to {ties[-1]:.4g}. {hint}"
            )
        around = slice(max(best - 1, 0), best + 2)
        value, near, values = (
            values[best],
            found[around],
            np.linspace(values[around][0], values[around][-1], 9),
        )
    point = found[best].point
    assert point is not None
    at_end = value in (low, high)
    if not at_end and any(separation(found[best], other) > 0.05 for other in near):
        raise ComputationError(
            f"The least {column} lies at a threshold, near {name} = {value:.4g}. "
            "Find it with threshold."
        )
    if at_end:
        estimate = value_of(ends[int(value == high)], 2 * digits + 10)
    else:
        estimate = _stationary(step_map, name, point, value, high - low, column, digits)
    reached = finished(step_map, point, {name: estimate.value}, digits)
    return Tuning(name.name, estimate, column, reached, at_end, digits, step_map.system.conventions)


def _scores(
    step_map: StepMap, name: sp.Symbol, values: np.ndarray, row: int
) -> tuple[list[Attractor], np.ndarray]:
    found, scores = attractors(step_map, {name: values}, len(values)), np.full(len(values), np.inf)
    points = {
        i: attractor.point
        for i, attractor in enumerate(found)
        if attractor.point and attractor.outcome == "fixed point"
    }
    if points:
        table, _ = float_rows(
            step_map, list(points.values()), one({name: values}, list(points)), 1e-9
        )
        scores[list(points)] = table[row]
    for i in np.flatnonzero(np.isnan(scores)).tolist():
        exact = list(finished(step_map, points[i], {name: values[i]}, 10).estimates.values())[row]
        scores[i] = float(exact.value) if exact else np.inf
    return found, scores


def _stationary(
    step_map: StepMap,
    name: sp.Symbol,
    point: Point,
    value: float,
    span: float,
    column: str,
    digits: int,
) -> Estimate:
    """Where the derivative vanishes; or the multiplier itself, which has a corner there."""
    branch, solver = Branch(step_map, point), Solver([value], [min(abs(value) or span, span)])
    corner = column == "multiplier" and not point.edge and abs(point.slope) < 2e-3

    def run(accuracy: Accuracy) -> dict[str, Estimate]:
        half = accuracy.bits // 2
        exact = Accuracy(accuracy.bits + half, accuracy.variant)

        def score(parameter: mpmath.mpf) -> mpmath.mpf:
            parameters = {name: parameter}
            at = branch.solved(parameters, exact, 2 * exact.bits)
            if column == "multiplier":
                return branch.multiplier(at, parameters, exact).value
            wanted = step_map.columns[step_map.system.column_names.index(column)]
            return step_map.k.to_mpf(step_map.precisely(at, parameters, [wanted], exact)[wanted])

        def residual(unknowns: Vector) -> Vector:
            h = mpmath.ldexp(solver.scales[0], -half)
            above, below = score(unknowns[0] + h), score(unknowns[0] - h)
            return [(above**2 - below**2 if corner else above - below) / h]

        with working_precision(exact):
            (found,) = solver.solve(residual, [accuracy.bits - 8])
            noise = mpmath.ldexp(span, 4 - accuracy.bits)
            return {
                name.name: Estimate(found, mpmath.mpf(0))
                if abs(found) > noise
                else Estimate(mpmath.mpf(0), noise)
            }

    try:
        # Two digits more, because the other columns are not stationary there.
        result = agreed(run, digits + 2, step_map.step.evaluator.most_extra // 4, BY_SEARCH)[
            name.name
        ]
    except NoSolution:
        result = None
    if result is None or abs(result.value - value) > span / 100:
        raise ComputationError(
            f"The least {column} lies at a corner, near {name} = {value:.4g}, "
            "so no more digits follow."
        )
    return result
