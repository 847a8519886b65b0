"""Parameter values at which the fixed point that is reached changes branch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.dynamics.branch import Branch, bits_of, finer, working_precision
from se_symbolic.dynamics.fixed_points import BY_SEARCH
from se_symbolic.dynamics.search import attractors, separation, spaced
from se_symbolic.dynamics.solving import NoSolution, Solver, Vector
from se_symbolic.dynamics.step_map import Attractor, Point, StepMap
from se_symbolic.errors import ComputationError, InputError
from se_symbolic.numerics.precision import Accuracy, Estimate, agreed
from se_symbolic.results import Numerical

Refinement = Callable[[Accuracy | None], mpmath.mpf]  # solves for the threshold, to an accuracy
_GRID, _ZOOM, _ROUNDS = 25, 4, 4


@dataclass(frozen=True, repr=False)
class Threshold(Numerical):
    """The lowest in the range. `kind` is fold, stability, flip or basin."""

    name: str
    estimate: Estimate
    kind: str
    digits: int
    others: tuple["Threshold", ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def value(self) -> mpmath.mpf:
        return self.estimate.value

    @property
    def doubts(self) -> tuple[str, ...] | None:
        return self.estimate.doubts


@dataclass(frozen=True)
class Change:
    """Two close parameter values with different attractors."""

    values: tuple[float, float]
    attractors: tuple[Attractor, Attractor]


def changes(step_map: StepMap, name: sp.Symbol, low: float, high: float) -> list[Change]:
    grids = [spaced(low, high, _GRID)]
    for turn in range(_ROUNDS + 1):
        values = np.concatenate(grids)
        found = dict(zip(values, attractors(step_map, {name: values}, len(values)), strict=True))
        failed = [
            (value, attractor)
            for value, attractor in found.items()
            if attractor.outcome == "failed"
        ]
        if inner := [(value, attractor) for value, attractor in failed if low < value < high]:
            value, attractor = inner[0]
            refused = step_map.refusals({name: np.array([value])}, 1)[0]
            raise (InputError if refused else ComputationError)(
                f"At {name} = {value:.6g}: {attractor.reason} Narrow the range."
            )
        pairs = [Change((a, b), (found[a], found[b])) for grid in grids for a, b in pairwise(grid)]
        suspects = [
            change for change in pairs if _suspect(*change.attractors, final=turn == _ROUNDS)
        ]
        grids = [np.linspace(*change.values, _ZOOM + 1) for change in suspects]
        if not grids:
            break
    return suspects


def _suspect(a: Attractor, b: Attractor, final: bool) -> bool:
    if "failed" in (a.outcome, b.outcome):
        return not final
    gap = separation(a, b)
    if a.branch == b.branch:
        if not (a.point and b.point and gap > 0.2):
            return False
        # On a line, a jump may hide a narrow window of three points, which a closer look shows.
        # In the plane a jump is all that there is to see, unless the point is only nearing an edge.
        first, second = (np.array([*p.at[:-1], np.sqrt(p.at[-1])]) for p in (a.point, b.point))
        return (
            not final
            or len(first) > 1
            and bool(np.abs(first - second).max() > np.abs(first).max() / 100)
        )
    marginal = all(attractor.point and attractor.point.slope > 0.98 for attractor in (a, b))
    return (gap > 0.02 or marginal) and "fixed point" in (a.outcome, b.outcome)


def thresholds(
    step_map: StepMap, name: sp.Symbol, low: float, high: float, digits: int
) -> list[Threshold]:
    found: list[Threshold] = []
    unsolved = []
    for change in changes(step_map, name, low, high):
        a, b = change.values
        slack = max(b - a, (high - low) * 2e-3 if len(step_map.coordinates) > 1 else 0) * 3
        if any(a - slack <= known.value <= b + slack for known in found):
            continue
        for kind, equation in _explanations(step_map, name, change):
            try:
                with working_precision(None):
                    if not max(a - slack, low) <= equation(None) <= min(b + slack, high):
                        continue
                found.append(
                    Threshold(
                        name.name, _to_digits(step_map, equation, digits, b - a), kind, digits
                    )
                )
                break
            except NoSolution:
                continue
        else:
            unsolved += [(a, b, slack)] * bool(low < a and b < high)
    for a, b, slack in unsolved:
        if not any(a - slack <= known.value <= b + slack for known in found):
            raise ComputationError(
                f"The fixed point reached changes between {name} = {a:.6g} and {b:.6g}, but "
                "not by a fold, a change of stability or a crossing of the start. Try a sweep."
            )
    return found


def threshold(
    step_map: StepMap, name: sp.Symbol, low: float, high: float, digits: int
) -> Threshold:
    found = thresholds(step_map, name, low, high, digits)
    if not found:
        raise ComputationError(
            f"There is no threshold for {name} from {low:g} to {high:g}: the fixed point that is "
            "reached stays on one branch, or none is. Try another range, or a sweep."
        )
    return replace(found[0], others=tuple(found[1:]), notes=step_map.system.conventions)


def _to_digits(step_map: StepMap, equation: Refinement, digits: int, scale: float) -> Estimate:
    def run(accuracy: Accuracy) -> dict[str, Estimate]:
        with working_precision(accuracy):
            value, noise = equation(accuracy), mpmath.ldexp(scale, 12 - accuracy.bits)
            return {
                "the threshold": Estimate(value, mpmath.mpf(0))
                if abs(value) > noise
                else Estimate(mpmath.mpf(0), noise)
            }

    result = agreed(run, digits, step_map.step.evaluator.most_extra // 4, BY_SEARCH)[
        "the threshold"
    ]
    assert result is not None
    return result


def _explanations(
    step_map: StepMap, name: sp.Symbol, change: Change
) -> Iterator[tuple[str, Refinement]]:
    """The kinds of threshold that the change may be, likeliest first."""
    sides = [
        (value, attractor.point)
        for value, attractor in zip(change.values, change.attractors, strict=True)
        if attractor.point
    ]
    scale = max(map(abs, change.values))
    for value, point in sorted(sides, key=lambda side: (not side[1].edge, all(side[1].at))):
        symmetric = point.edge or not all(point.at)
        if abs(abs(point.slope) - 1) < (0.02 if symmetric else 0.25):
            if point.slope > 0 and not symmetric:
                crossing = separation(*change.attractors) < 0.02
                yield (
                    "stability" if crossing else "fold",
                    _meeting(step_map, name, point, value, scale, crossing),
                )
            yield (
                "flip" if point.slope < 0 else "stability",
                _marginal(step_map, name, point, value, scale),
            )
    if all(attractor.outcome in ("fixed point", "diverged") for attractor in change.attractors):
        yield "basin", _basin(step_map, name, sum(change.values) / 2, scale)


def _marginal(
    step_map: StepMap, name: sp.Symbol, point: Point, value: float, scale: float
) -> Refinement:
    """Where the multiplier of a branch that goes on is 1."""
    branch, solver = Branch(step_map, point), Solver([value], [scale])

    def equation(accuracy: Accuracy | None) -> mpmath.mpf:
        exact = Accuracy(bits_of(accuracy) + 4, accuracy.variant if accuracy else 0)

        def residual(unknowns: Vector) -> Vector:
            parameters = {name: unknowns[0]}
            at = branch.solved(parameters, exact, 2 * exact.bits)
            return [branch.multiplier(at, parameters, exact).value - 1]

        return solver.solve(residual, [bits_of(accuracy) - 8])[0]

    return equation


def _meeting(
    step_map: StepMap, name: sp.Symbol, point: Point, value: float, scale: float, crossing: bool
) -> Refinement:
    """Where two fixed points meet: there the Jacobian has an eigenvalue 1.

    At a fold the parameter is stationary along the branch, so half its digits do for the state.
    Where two branches cross instead, the step does not move with the parameter either.
    """
    branch = Branch(step_map, point)
    solver = Solver([*branch.solver.x, value], [*branch.solver.scales, scale])

    def equation(accuracy: Accuracy | None) -> mpmath.mpf:
        bits = bits_of(accuracy)
        half, exact = (bits // 2 if accuracy else 13), finer(accuracy, bits // 2 if crossing else 0)

        def residual(unknowns: Vector) -> Vector:
            at, parameters = branch.coordinates(unknowns[:-1]), {name: unknowns[-1]}
            singular = mpmath.det(
                branch.jacobian(at, parameters, finer(exact, 2), half) - mpmath.eye(len(at))
            )
            found = branch.residual(at, parameters, exact)
            if crossing:
                h = mpmath.ldexp(scale, -half)
                above, below = (
                    branch.residual(at, {name: unknowns[-1] + step}, exact)[-1] for step in (h, -h)
                )
                found[-1] = (above - below) / h
            return [*found, singular]

        return solver.solve(residual, [bits // 2 - 2] * len(branch.solver.x) + [bits - 8])[-1]

    return equation


def _basin(step_map: StepMap, name: sp.Symbol, value: float, scale: float) -> Refinement:
    """Where the orbit from the start ends on an unstable point, and so stops moving.

    On a line it lands there after a few steps. In the plane it only tends there, and the orbit is
    lengthened until the answer no longer changes.
    """
    solver, length = Solver([value], [scale]), [0]

    def moves(parameter: mpmath.mpf, steps: int, accuracy: Accuracy | None) -> Vector:
        orbit = [step_map.image(None, {name: parameter}, accuracy)]
        while len(orbit) <= steps and 0 < orbit[-1][-1] < 1e100:
            orbit.append(step_map.image(orbit[-1], {name: parameter}, accuracy))
        return [(b[-1] - a[-1]) / (b[-1] + a[-1]) for a, b in pairwise(orbit)] or [mpmath.nan]

    def equation(accuracy: Accuracy | None) -> mpmath.mpf:
        if not length[0]:
            sizes = [abs(move) for move in moves(solver.x[0], 40, None)]
            length[0] = next(
                (i + 1 for i, (a, b) in enumerate(pairwise(sizes)) if a < min(b, 0.05)), 1
            )
        bits = bits_of(accuracy) - 8
        for _ in range(200):
            before, solver.inverse = solver.x[0], None
            solver.solve(lambda p: moves(p[0], length[0], finer(accuracy, 8))[-1:], [bits])
            if (
                len(step_map.coordinates) == 1
                or abs(solver.x[0] - before) <= mpmath.ldexp(scale, -bits)
                and length[0] > 2
            ):
                return solver.x[0]
            length[0] += 1
        raise NoSolution("The orbit does not settle on an unstable point.")

    return equation
