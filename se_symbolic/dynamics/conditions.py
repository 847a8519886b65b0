"""`solve`: parameters at which conditions hold, at the fixed point reached or with no state."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.dynamics.branch import Branch, finer, working_precision
from se_symbolic.dynamics.fixed_points import FixedPoint, point_of, to_digits
from se_symbolic.dynamics.newton import Newton
from se_symbolic.dynamics.resolving import resolved
from se_symbolic.dynamics.rows import row_of, without_a_limit
from se_symbolic.dynamics.search import attractors, separation
from se_symbolic.dynamics.step_map import (
    ROUGH,
    Attractor,
    Parameters,
    Point,
    StepMap,
    Vector,
    varied_parameter,
)
from se_symbolic.errors import ComputationError, InputError, suggestion
from se_symbolic.expressions.symbols import symbol
from se_symbolic.models.model import Model
from se_symbolic.models.problems import with_changes
from se_symbolic.numerics.precision import Accuracy, Estimate, doubts_of
from se_symbolic.results import Numerical
from se_symbolic.syntax.reader import Reader

_MULTIPLIER = symbol("multiplier")
_EQUALS = re.compile(r"(?<![<>!=])==?(?!=)")
_RESTARTS = 4  # on another branch
_ROUGH_BITS = 22  # of the unknowns, while the branch is still in doubt
_SAME = 1e-2  # the separation below which two rough points are one
_CLOSE = Accuracy(60)  # at which the two sides of a solution are compared
_IDLE = 2.0**-34  # the share by which two sides differ that are equal but for rounding
_VANISHED = 1e-5  # the share of its first size at which a variable is taken for 0
_OTHER_GUESSES = (2, 0.5, 4)  # factors, for a guess from which the search cannot even set out


@dataclass(frozen=True, repr=False)
class Solution(Numerical):
    """`found["alpha"]` and `values` are `mpmath.mpf`. `reached` is the row there."""

    estimates: Mapping[str, Estimate]
    reached: FixedPoint
    digits: int
    notes: tuple[str, ...]

    @property
    def values(self) -> dict[str, mpmath.mpf]:
        return {name: found.value for name, found in self.estimates.items()}

    def __getitem__(self, name: str) -> mpmath.mpf:
        if name not in self.estimates:
            raise InputError(f"{name} was not solved for. {suggestion(name, self.estimates)}")
        return self.estimates[name].value

    @property
    def doubts(self) -> tuple[str, ...] | None:
        return doubts_of([*self.estimates.values(), *self.reached.estimates.values()])


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _sides(condition: Any) -> tuple[Any, Any]:
    if isinstance(condition, sp.Eq):
        return condition.args
    text = condition if isinstance(condition, str) else ""
    splits = [(text[: sign.start()], text[sign.end() :]) for sign in _EQUALS.finditer(text)]
    splits = [(left, right) for left, right in splits if left.count("(") == left.count(")")]
    if len(splits) != 1 or not all(side.strip() for side in splits[0]):
        raise InputError(f'so_that: write "LEFT = RIGHT", with one equals sign, not {condition!r}.')
    return splits[0]


def _guesses(vary: Any) -> dict[Any, Any]:
    if isinstance(vary, Mapping):
        return dict(vary)
    pairs = [str(text).partition("=") for text in _listed(vary)]
    if not all(guess.strip() for _, _, guess in pairs):
        raise InputError("vary: write NAME=GUESS, with a value near the solution.")
    if len({name.strip() for name, _, _ in pairs}) < len(pairs):
        raise InputError("vary: a parameter is given twice.")
    return {name: guess for name, _, guess in pairs}


def _are_same(a: Point, b: Point) -> bool:
    return not a.at or separation(Attractor("fixed point", a), Attractor("fixed point", b)) < _SAME


def _at_rest(point: Point, branch: Branch) -> Point:
    """A variable that the conditions make 0 keeps the scale that it had on its branch."""
    resting = {
        i: float(scale)
        for i, scale in zip(branch.free, branch.newton.scales, strict=True)
        if branch.is_signed[i] and not point.on_edge and abs(point.at[i]) < _VANISHED * scale
    }
    at = tuple(0.0 if i in resting else x for i, x in enumerate(point.at))
    return replace(point, at=at, resting=tuple((dict(point.resting) | resting).items()))


class _Problem:
    """Each side of a condition is one more line of the model. `multiplier` is an input of those."""

    def __init__(self, model: Model, vary: Any, so_that: Any) -> None:
        guesses, sides = _guesses(vary), [s for c in _listed(so_that) for s in _sides(c)]
        if 2 * len(guesses) != len(sides) or not sides:
            raise InputError(
                f"There are {len(guesses)} unknowns in vary and {len(sides) // 2} conditions in "
                "so_that. Give as many of each."
            )
        names = [
            f"{side}_of_condition_{i + 1}"
            for i in range(len(guesses))
            for side in ("left", "right")
        ]
        lines = [
            f"{name} = {side}"
            if isinstance(side, str)
            else sp.Eq(sp.Symbol(name), side, evaluate=False)
            for name, side in zip(names, sides, strict=True)
        ]
        family = {"model": model.family.name, "equations": lines}
        stated = with_changes(model, family)
        self.guess = {
            varied_parameter(stated, name): float(Reader().number(g, "vary"))
            for name, g in guesses.items()
        }
        ranges = {name: (-guess, guess) for name, guess in self.guess.items()}  # of either sign
        self.map = StepMap(
            model, {name: ranges[name] for name in ranges if name in model.parameters}
        )
        self.uses_multiplier = _MULTIPLIER in stated.parameters
        if self.uses_multiplier and not self.map.size:
            raise InputError("so_that: there is no multiplier, since the equations have no state.")
        ranges |= {_MULTIPLIER: (0.0, 1.0)} if self.uses_multiplier else {}
        # A root in a side would give it a chart of its own, in which a point means another state.
        self.stated = StepMap(stated, ranges, self.map.chart)
        self.sides = self.stated.columns[-len(sides) :]
        self.scales = {name.name: abs(guess) or 1.0 for name, guess in self.guess.items()}
        self.newton = Newton(list(self.guess.values()), list(self.scales.values()), turns=80)

    def parameters(self, values: Vector) -> dict[sp.Symbol, Any]:
        return dict(zip(self.guess, values, strict=True))

    def _in_floats(self, values: Vector) -> dict[sp.Symbol, np.ndarray]:
        return {name: np.array([float(x)]) for name, x in self.parameters(values).items()}

    def reached(self, values: Vector) -> Point:
        if not self.map.size:
            self.check(values)
            return Point((), ())
        (found,) = attractors(self.map, self._in_floats(values), 1)
        if (
            found.outcome != "fixed point"
            or not found.point
            or not (point := resolved(self.map, found.point, self.parameters(values)))
        ):
            raise ComputationError(
                f"No fixed point is reached at {self.place(values)}: "
                f"{found.reason or f'the outcome is {found.outcome}.'} Change the guess."
            )
        return point

    def check(self, values: Vector) -> None:
        if reason := self.stated.refusals(self._in_floats(values), 1)[0]:
            raise ComputationError(f"At {self.place(values)}: {reason}")

    def check_solution(self, branch: Branch) -> None:
        """Each condition must have a value there, and fail beside it."""
        _, parameters = self._inputs(branch, self.newton.x, ROUGH)
        if set(self.sides) & set(without_a_limit(Branch(self.stated, branch.point), parameters)):
            raise ComputationError("A side of a condition has no limit at the point reached.")
        for left, right in self._values(branch, self._aside(), ROUGH):
            size = 1 if branch.point.on_edge and not left * right else abs(left) + abs(right)
            if abs(left - right) <= _IDLE * size:
                raise ComputationError(
                    f"A condition holds not only at {self.place(self.newton.x)}, but all around "
                    "it. If it begins to hold where the point changes branch, use threshold."
                )

    def _aside(self, share: float = 2.0**-10) -> Vector:
        pairs = zip(self.newton.x, self.newton.scales, strict=True)
        return [x + mpmath.mpf(scale) * share * (i + 1) for i, (x, scale) in enumerate(pairs)]

    def place(self, values: Vector) -> str:
        return ", ".join(f"{name} = {float(x):.6g}" for name, x in self.parameters(values).items())

    def _inputs(
        self, branch: Branch, values: Vector, accuracy: Accuracy
    ) -> tuple[Vector, Parameters]:
        parameters = self.parameters(values)
        at = branch.solved(parameters, accuracy, 2 * accuracy.bits)
        if self.uses_multiplier:
            parameters[_MULTIPLIER] = abs(branch.leading(at, parameters, accuracy))
        return at, parameters

    def _values(self, branch: Branch, values: Vector, accuracy: Accuracy) -> list[tuple[Any, Any]]:
        """The two sides of each condition."""
        given = self.stated.inputs(*self._inputs(branch, values, accuracy))
        found = self.stated.values(self.stated.formulas, given, self.sides, accuracy)
        return list(zip(found[::2], found[1::2], strict=True))

    def residual(self, branch: Branch, values: Vector, accuracy: Accuracy) -> Vector:
        self.check(values)
        return [left - right for left, right in self._values(branch, values, accuracy)]

    def roughly(self) -> Branch:
        """The branch that is reached at the solution, which need not be the one at the guess."""
        guess, failures = self.newton.x, []
        for factor in (1, *_OTHER_GUESSES) if self.map.size else (1,):
            start = [factor * x or mpmath.mpf(factor - 1) / 10 for x in guess]
            for residual in (self.residual, self._cautiously):
                self.newton.x, self.newton.inverse = start, None
                try:
                    return self._from_guess(residual)
                except ComputationError as error:
                    failures.append(error)
                if self.newton.x == start:
                    break
            else:
                break
        raise failures[0]

    def _cautiously(self, branch: Branch, values: Vector, accuracy: Accuracy) -> Vector:
        """It refuses a move that changes the point by half, which may have left its branch."""
        before = branch.newton.x
        try:
            found = self.residual(branch, values, accuracy)
            moves = zip(branch.newton.x, before, branch.scales(before), strict=True)
            if any(2 * abs(x - y) > unit for x, y, unit in moves):
                raise ComputationError("The fixed point moves too fast.")
        except ComputationError:
            branch.newton.x, branch.newton.inverse = before, None
            raise
        return found

    def vanishing(self, branch: Branch) -> dict[str, float]:
        """The columns that the conditions make 0, which have no digits, and their sizes nearby."""
        with working_precision():
            places = self.newton.x, self._aside()
            here, aside = (row_of(branch, self.parameters(at), ROUGH) for at in places)
        return {
            name: float(abs(nearby.value))
            for name, nearby in aside.items()
            if nearby and (found := here.get(name)) and abs(found.value) < 1e-3 * abs(nearby.value)
        }

    def breaking(self, branch: Branch) -> set[str]:
        """The user's columns that jump at the solution, or have a pole there."""
        if not (names := [name.name for name in self.map.own_columns]):
            return set()

        def gaps(share: float) -> dict[str, mpmath.mpf]:
            rows = [
                row_of(branch, self.parameters(self._aside(s)), _CLOSE) for s in (share, -share)
            ]
            pairs = {name: [row.get(name) for row in rows] for name in names}
            return {
                name: max(0, abs(a.value - b.value) - abs(a.value) * share)
                for name, (a, b) in pairs.items()
                if a and b
            }

        with working_precision(_CLOSE):
            residual = partial(self.residual, branch, accuracy=_CLOSE)
            self.newton.solve(residual, [_CLOSE.bits - 8] * len(self.guess))
            far, near = gaps(2.0**-28), gaps(2.0**-42)
        return {name for name, gap in near.items() if 8 * gap > far.get(name, mpmath.inf)}

    def _is_reached(self, branch: Branch, values: Vector) -> bool:
        at = branch.solved(self.parameters(values), ROUGH, 2 * ROUGH.bits)
        return _are_same(replace(branch.point, at=tuple(at)), self.reached(values))

    def _from_guess(self, residual: Callable[..., Vector]) -> Branch:
        guess, branch = self.newton.x, Branch(self.map, self.reached(self.newton.x))
        for _ in range(_RESTARTS):
            try:
                found = self.newton.solve(
                    partial(residual, branch, accuracy=ROUGH), [_ROUGH_BITS] * len(self.guess)
                )
            except ComputationError as error:
                failure, found = str(error), self.newton.x
            else:
                failure = ""
            try:
                at = branch.solved(self.parameters(found), ROUGH, 2 * ROUGH.bits)
            except ComputationError as error:
                failure = str(error)
                break
            followed = replace(branch.point, at=tuple(at))
            if self.uses_multiplier and not failure:
                slope = branch.leading(at, self.parameters(found), ROUGH)
                # At a flip or an oscillation no orbit settles, so it is tried on the stable side.
                if abs(abs(slope) - 1) < 1e-5 and abs(slope - 1) > 1e-3:
                    before = [x + (g - x) / 20 for x, g in zip(found, guess, strict=True)]
                    if self._is_reached(Branch(self.map, followed), before):
                        return branch
            followed, point = (_at_rest(p, branch) for p in (followed, self.reached(found)))
            is_same = _are_same(followed, point)
            if is_same and not failure:
                return Branch(self.map, point)
            if is_same:
                break
            branch, self.newton.inverse = Branch(self.map, point), None
            failure = "The conditions hold only at a fixed point that is not the one reached."
        raise ComputationError(
            f"No solution was found from {self.place(list(self.guess.values()))}; "
            f"the search stopped at {self.place(self.newton.x)}. {failure} Try another guess."
        )


def solve(model: Model, vary: Any, so_that: Any, digits: int) -> Solution:
    problem = _Problem(model, vary, so_that)
    with working_precision():
        branch = problem.roughly()
        problem.check_solution(branch)
    newton, sharpest = problem.newton, dict[str, Estimate | None]()
    scales = {
        name: abs(float(x)) or scale
        for (name, scale), x in zip(problem.scales.items(), newton.x, strict=True)
    }
    newton.scales = [
        max(a, 1e-6 * b) for a, b in zip(scales.values(), problem.scales.values(), strict=True)
    ]
    floors, breaking = dict(zip(scales, newton.scales, strict=True)), problem.breaking(branch)

    def run(accuracy: Accuracy) -> dict[str, mpmath.mpf]:
        exact = finer(accuracy, 4)
        values = newton.solve(
            lambda x: problem.residual(branch, x, exact), [accuracy.bits - 8] * len(scales)
        )
        row = row_of(branch, problem.parameters(values), exact)
        row = {name: each for name, each in row.items() if name not in breaking}
        sharpest.update(row)
        found = {f"{name} reached": each.value for name, each in row.items() if each}
        return dict(zip(scales, values, strict=True)) | found

    floors |= {f"{name} reached": size for name, size in problem.vanishing(branch).items()}
    found = to_digits(problem.map, run, digits, floors)
    row = {name: each and found[f"{name} reached"] for name, each in sharpest.items()}
    reached = point_of(problem.map, branch.point, row)
    return Solution(
        {name: found[name] for name in scales},
        reached,
        digits,
        (*problem.map.system.conventions, *model.notes),
    )
