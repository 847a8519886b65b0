"""One step as a map on the coordinates of a chart, with its Jacobian."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.dynamics.charts import Ranges, chart_of, shared
from se_symbolic.errors import ComputationError, Error, InputError, suggestion
from se_symbolic.expressions.algebra import affine, factor
from se_symbolic.expressions.products import NOT_REAL
from se_symbolic.expressions.symbols import ordered, symbols_of, t
from se_symbolic.models.model import Model
from se_symbolic.models.potential import POTENTIAL
from se_symbolic.numerics.doubts import doubt
from se_symbolic.numerics.floats import FLOATS
from se_symbolic.numerics.formulas import Known
from se_symbolic.numerics.inlining import with_products_inlined
from se_symbolic.numerics.partials import Partials, guards_in, needed
from se_symbolic.numerics.precision import Accuracy, is_signed
from se_symbolic.numerics.program import program
from se_symbolic.numerics.step import Step
from se_symbolic.numerics.vectorised import Vectorised, holds, quick_function
from se_symbolic.syntax.tokens import spelled_name
from se_symbolic.systems.domain import always_computed
from se_symbolic.systems.system import Chart, Role

Parameters = Mapping[sp.Symbol, Any]  # arrays of one length, or single numbers
Vector = list[mpmath.mpf]
LOW, HIGH = -1, 1  # the ends of a coordinate: 0, or minus infinity if it is signed; and infinity
ROUGH = Accuracy(36)  # what a search asks for
SIZE = Accuracy(16)  # enough to tell how near to 0 a value is
STEEPEST_RAY = 10  # the overlap over the deviation, as both tend to 0
_NEAR_A_BREAK = 1e-7  # relative; a search places a point better than this
_REMARKS = ("multiplier", "stable", "on_edge", "reached", "outcome", "reason", "bounds")


@dataclass(frozen=True)
class Point:
    """A fixed point, roughly. A coordinate on an edge is only near it."""

    at: tuple[Any, ...]  # floats, or `mpf`s where those would underflow
    edges: tuple[int, ...]  # LOW, HIGH or 0
    slope: float = np.nan  # the eigenvalue of largest size, or its size if it is complex
    # By index, the scale of each coordinate that comes to rest at 0, as a velocity does.
    resting: tuple[tuple[int, float], ...] = ()

    @property
    def on_edge(self) -> bool:
        return any(self.edges)


@dataclass(frozen=True)
class Attractor:
    """Where the trajectory from the start goes."""

    outcome: str  # fixed point, cycle, irregular, diverged, continuum, undecided or failed
    point: Point | None = None
    period: int | None = None
    branch: tuple[Any, ...] = ()  # differs between parameters that may lie across a threshold
    reason: str = ""
    is_creeping: bool = False  # undecided as it moves so slowly, and not by a swing
    is_leaving: bool = False  # it creeps away from a point nearby


class StepMap:
    """`varied` holds the ends of the range of each parameter that stays an input. With the `chart`
    of another map, it takes that one's points."""

    def __init__(
        self, model: Model, varied: Ranges | None = None, chart: Chart | None = None
    ) -> None:
        self.model = model.without_input()  # with its parameters, which the step has lost
        self._ranges = varied = varied or {}
        self.varied = list(varied)
        self.step = step = Step(model.varying(varied), self.varied)
        if t in step.inputs:
            raise InputError("Fixed points need a model that does not use the step t. Remove t.")
        self.system, self.k = step.system, step.k
        for name in set(self.system.column_names) & set(_REMARKS):
            raise InputError(f"{name} is also a column of the fixed points. Rename your own.")
        self.chart = self.system.chart or (shared(chart, step) if chart else chart_of(step, varied))
        self.coordinates, self.size = self.chart.coordinates, len(self.chart.coordinates)
        self.columns = [q.symbol for q in self.system.columns]
        self.is_signed = np.array([i in self.chart.signed for i in range(self.size)], bool)
        self._position = [expr.xreplace(step.following) for expr in self.chart.position]
        self.images = [sp.Dummy("the next state") for _ in self.coordinates]
        tail = dict(zip(self.images, self._position, strict=True))
        self._tail = tail
        self.drift = sp.Dummy("the change of state")
        drift = {self.drift: self._drift()} if self.size == 1 else {}
        self._lines = self._on_chart(step.derived)
        self.formulas = Vectorised(self._lines | drift | tail)

    def __reduce__(self) -> tuple:
        return _compiled, (self._problem,)

    @cached_property
    def _problem(self) -> bytes:
        return pickle.dumps((self.model, self._ranges))

    def _on_chart(self, formulas: Mapping[sp.Symbol, sp.Expr]) -> dict[sp.Symbol, sp.Expr]:
        return with_products_inlined({**self.chart.state, **formulas}, self.step.roots)

    def _drift(self) -> sp.Expr:
        """tanh of half the step in `straightened` coordinates: finite where the image is not."""
        (here,), (image,) = self.coordinates, self._position
        if self.is_signed[0]:
            unit = self.chart.scale * sp.Rational(LINEAR_CORE)
            return sp.tanh((sp.asinh(image / unit) - sp.asinh(here / unit)) / 2, evaluate=False)
        top, bottom = sp.fraction(image)
        if self.system.chart:
            return (top - here * bottom) / (top + here * bottom)
        return (top - here * bottom) / (abs(top) + here * abs(bottom))  # even outside the domain

    @cached_property
    def opening(self) -> Vectorised:
        """The first step. From a start on the chart it shares its integrals with the others."""
        start, chart = self.system.start, self.chart
        at = {
            u: place.xreplace(start)
            for u, place in zip(self.coordinates, chart.position, strict=True)
        }
        gaps = [state.xreplace(at) - start[name] for name, state in chart.state.items()]
        if any(gap.has(*NOT_REAL) or factor(gap) != 0 for gap in gaps):
            return Vectorised(start | self.step.formulas | self._tail)
        return Vectorised(at | needed(self.formulas.definitions, self.images))

    @cached_property
    def toward_high(self) -> Vectorised:
        """With the reciprocal of each image, which stays finite at an upper edge."""
        reciprocals = {n: 1 / place for n, place in zip(self.images, self._position, strict=True)}
        return Vectorised(self._lines | reciprocals)

    @cached_property
    def partials(self) -> Partials | None:
        """Of the images, in the coordinates and the parameters. None if there is no formula."""
        with suppress(Error):
            formulas = needed(self.formulas.definitions, self.images)
            return Partials(formulas, [*self.coordinates, *self.varied], self.step.facts)
        return None

    @cached_property
    def _moving(self) -> list[tuple[sp.Expr, tuple[sp.Symbol, ...]]]:
        """The formulas of the images that may break, each with its symbols that follow the state.
        What only keeps digits has equal cases."""
        moving, found = set(self.coordinates), []
        hidden = {q.symbol for q in self.system.having(Role.HIDDEN)}
        for name, expr in needed(self.formulas.definitions, self.images).items():
            if own := tuple(ordered(moving & symbols_of(expr))):
                moving.add(name)
                found += [] if name in hidden or self.is_rising else [(expr, own)]
        return found

    @cached_property
    def guards(self) -> dict[sp.Symbol, sp.Expr]:
        """Where one is 0 the map may kink or jump."""
        found = [guard for pair in self._moving for guard in guards_in(*pair)]
        return {sp.Dummy("a condition"): guard for guard in dict.fromkeys(found)}

    @cached_property
    def _radicands(self) -> dict[sp.Symbol, sp.Expr]:
        """Where one touches 0 the map may kink too, as sqrt(E(tanh(s*W)**2)) does."""
        found = [
            node.base
            for expr, own in ([] if self.system.chart else self._moving)
            for node in always_computed(expr)
            if node.is_Pow and not node.exp.is_Integer and node.base.has(*own)
            if not (set(own) <= set(self.coordinates) and affine(node.base, own))
        ]
        return {sp.Dummy("what is under a root"): base for base in dict.fromkeys(found)}

    @property
    def may_break(self) -> bool:
        return bool(self.guards or self._radicands)

    @cached_property
    def own_columns(self) -> list[sp.Symbol]:
        """Those of the user's lines, but for the state."""
        names = {line.name for line in self.model.lines}
        return [name for name in self.columns if name.name in names and name not in self.step.state]

    @cached_property
    def columns_may_break(self) -> bool:
        formulas = needed(self.formulas.definitions, self.own_columns).values()
        return any(guards_in(expr, tuple(ordered(symbols_of(expr)))) for expr in formulas)

    @cached_property
    def guarded(self) -> Vectorised:
        tests = self.guards | self._radicands
        return Vectorised(needed({**self.formulas.definitions, **tests}, tests))

    def is_near_a_break(self, at: np.ndarray, parameters: Parameters) -> np.ndarray:
        return self.breaks_near(at, parameters) > 0

    def breaks_near(self, at: np.ndarray, parameters: Parameters) -> np.ndarray:
        """How many, for each column of coordinates."""
        if not self.may_break:
            return np.zeros(at.shape[1], int)
        moves = np.hstack([np.zeros((self.size, 1)), np.eye(self.size), -np.eye(self.size)])
        steps = _NEAR_A_BREAK * moves[..., None] * np.where(at, np.abs(at), 1)[:, None]
        inputs = self.inputs(at[:, None] + steps, parameters)
        found = self.guarded.plain(inputs, [*self.guards, *self._radicands])
        lesser = np.minimum(*np.split(np.abs(found[:, 1:]), 2, axis=1))  # of two neighbours
        is_break = (2 * np.abs(found[:, :1]) < lesser).any(axis=1)  # it touches 0, or crosses it
        is_break[: len(self.guards)] |= np.ptp(np.sign(found[: len(self.guards), 1:]), axis=1) > 0
        return is_break.sum(axis=0)

    def gradients(self, count: int) -> list[list[sp.Expr]]:
        """Of each image, in so many variables: 0, 1, or the name of one of the `slopes`."""
        assert self.partials
        zeros = [sp.S.Zero] * count
        return [self.partials.gradients.get(name, zeros)[:count] for name in self.images]

    @cached_property
    def slopes(self) -> Vectorised:
        assert self.partials
        return Vectorised(self.partials.formulas)

    @property
    def has_potential(self) -> bool:
        return self.step.model.potential is not None

    @property
    def is_rising(self) -> bool:
        """Whether the image rises with the state: a Bayes-optimal step gains from better input."""
        return self.has_potential and self.step.model.named_potential is None and self.size == 1

    @property
    def is_capped(self) -> bool:
        """Whether no step leads above the scale: a Bayes-optimal error is at most the power."""
        return self.is_rising and not (self.chart.bounded or self.chart.signed)

    @property
    def has_infinite_potential(self) -> bool:
        return bool(self.step.model.potential and self.step.model.potential.is_infinite)

    @cached_property
    def potential(self) -> Vectorised:
        """Apart from the step, so that no search pays for it."""
        formulas = self.step.derived | self.step.derived_after(self.step.model.potential_lines())
        return Vectorised(needed(self._on_chart(formulas), [POTENTIAL]))

    def is_origin(self, at: Sequence[Any], scale: float = 1) -> bool:
        """Whether a point on the joint chart's edge is the state 0: its overlap fades too."""
        return self.chart.is_joint and bool(at[0] ** 2 < STEEPEST_RAY**2 * at[1] * scale)

    def depths(self, bits: int = 0) -> tuple[int, int]:
        """Bits from an edge, past the search, that show a limit to so many bits. It may converge
        as slowly as the square root of the distance. Beside a bound of the user's own they all
        cancel, and a double integral cannot afford as many."""
        if self.chart.bounded and not self.system.chart and self.formulas.formulas.dimensions > 1:
            return (far := max(bits + 8, 48)), far + 16
        return (far := max(2 * bits + 24, 110)), far + 40

    def ends_in_a_point(self, i: int, side: int) -> bool:
        """Whether that end of a coordinate is an edge of the domain, and not infinity."""
        return not self.is_signed[i] and (side == LOW or i in self.chart.bounded)

    def inputs(self, at: Iterable[Any], parameters: Parameters) -> dict[sp.Expr, Any]:
        return {**parameters, **dict(zip(self.coordinates, at, strict=True))}

    def scale(self, parameters: Parameters, count: int) -> np.ndarray:
        if self.chart.scale.is_Rational:
            return np.full(count, float(self.chart.scale))
        return np.broadcast_to(quick_function(self.chart.scale)(parameters), count)

    def refusals(self, parameters: Parameters, count: int) -> list[str]:
        """For each set of parameters, why the formulas may not be used there; else empty."""
        reasons = [""] * count
        for condition, message in self.step.requirements[::-1]:
            if condition != sp.true and condition.free_symbols <= parameters.keys():
                for index in np.flatnonzero(~np.broadcast_to(holds(condition, parameters), count)):
                    reasons[index] = message
        return reasons

    def first(self, parameters: Parameters, count: int) -> np.ndarray:
        """The coordinates after one step. A degenerate start is taken as a limit."""
        found = self.opening({sp.Dummy(): np.zeros(count), **parameters}, self.images, 1e-9)
        for index in np.flatnonzero(np.isnan(found).any(axis=0)):
            point = {name: self.k.from_float(values[index]) for name, values in parameters.items()}
            names = list(self.step.following.values())
            try:
                row = self.step.row(partial(self.step.start, point), names, Accuracy(40))
            except ComputationError:
                if count == 1:
                    raise
                continue
            state = {n: np.inf if row[n] is None else self.k.to_float(row[n]) for n in names}
            with np.errstate(all="ignore"):
                image = program(tuple(self._position))(
                    FLOATS, {n: np.float64(v) for n, v in (state | one(parameters, index)).items()}
                )
            found[:, index] = np.nan_to_num(image, posinf=np.inf)
        return found

    def precisely(
        self,
        at: Sequence[Any],
        parameters: Parameters,
        outputs: Sequence[sp.Symbol],
        accuracy: Accuracy,
        floor: float = -np.inf,
    ) -> Known:
        """Balls, from `mpf`s."""
        return self.balls(self.formulas, self.inputs(at, parameters), outputs, accuracy, floor)

    def balls(
        self,
        formulas: Vectorised,
        given: Parameters,
        outputs: Sequence[sp.Symbol],
        accuracy: Accuracy,
        floor: float = -np.inf,
    ) -> Known:
        doubt(*self.step.doubts)
        exact = {name: self.k.from_mpf(mpmath.mpmathify(value)) for name, value in given.items()}
        return formulas.evaluator.settled(exact.copy, outputs, accuracy, floor=floor)

    def values(
        self,
        formulas: Vectorised,
        given: Parameters,
        outputs: Sequence[sp.Symbol],
        accuracy: Accuracy,
        floor: float = -np.inf,
    ) -> Vector:
        """Rough integrals are cheaper in float64, which hands over where it loses its digits.
        A value that stays below 2**floor may come out as 0."""
        if accuracy.bits <= ROUGH.bits + 4 and formulas.formulas.dimensions:
            floats = {name: float(value) for name, value in given.items()}
            found, errors = formulas.bounded(floats, outputs)
            # The zeros of a double integral are too dear to chase, unless they are the question.
            slack = 2.0**-40 if formulas.formulas.dimensions > 1 and accuracy != SIZE else 0
            if (errors < 2.0 ** (6 - accuracy.bits) * np.abs(found) + slack).all():
                return list(map(mpmath.mpf, found))
        known = self.balls(formulas, given, outputs, accuracy, floor)
        return [self.k.to_mpf(known[name]) * is_signed(known[name]) for name in outputs]

    def image(
        self,
        at: Sequence[Any] | None,
        parameters: Parameters,
        accuracy: Accuracy,
        floor: float = -np.inf,
    ) -> Vector:
        """The next coordinates. With none given, those after the start."""
        if at is None:
            return self.values(self.opening, parameters, self.images, accuracy)
        return self.values(self.formulas, self.inputs(at, parameters), self.images, accuracy, floor)

    def jacobian(
        self, at: Vector, parameters: Parameters, accuracy: Accuracy, units: Vector
    ) -> mpmath.matrix:
        """A column for each coordinate, and then for each parameter that has a unit too."""
        return self.with_jacobian([], at, parameters, accuracy, units)[1]

    def with_jacobian(
        self,
        outputs: Sequence[sp.Symbol],
        at: Vector,
        parameters: Parameters,
        accuracy: Accuracy,
        units: Vector,
    ) -> tuple[Vector, mpmath.matrix]:
        """Images are among the values on which it rests, so they cost no integral of their own."""
        given = self.inputs(at, parameters)
        if self.partials:
            rows = self.gradients(len(units))
            names = [*outputs, *[e for row in rows for e in row if e.is_Symbol and e not in given]]
            # An entry this small, even in the most lopsided units, moves no eigenvalue.
            floor = mpmath.mag(min(units) / max(units)) - 2 * accuracy.bits - 32
            floor += min([0, *[mpmath.mag(x) for x in at if x and outputs]])
            with suppress(ComputationError):  # as where the formula is 0/0
                values = self.values(self.slopes, given, names, accuracy, floor)
                found = given | dict(zip(names, values, strict=True))
                entries = [[found[e] if e.is_Symbol else int(e) for e in row] for row in rows]
                return values[: len(outputs)], mpmath.matrix(entries)
        values = self.values(self.formulas, given, outputs, accuracy) if outputs else []
        return values, self._differences(at, parameters, accuracy, units)

    def on_box(
        self, box: Sequence[Any], parameters: Parameters, accuracy: Accuracy
    ) -> tuple[Known, list[list[Any]]]:
        """From balls, the values of a step and the rows of its Jacobian, on all sides of a kink."""
        assert self.partials
        given = self.inputs(box, parameters)
        known = self.slopes.evaluator.settled(given.copy, list(self.partials.formulas), accuracy)
        return known, [self.partials.gradient(name, known) for name in self.images]

    def contracts_around(self, at: Vector, parameters: Parameters) -> bool:
        """Whether one matrix of radius below 1 bounds the sizes of the Jacobians on all sides."""
        if not self.partials:
            return False
        k, given = self.k, {name: self.k.from_mpf(mpmath.mpf(x)) for name, x in parameters.items()}
        with suppress(ComputationError), k.precision(ROUGH.bits + 16):
            box = [k.widened(k.from_mpf(x), mpmath.mag(x or 1) - 20) for x in map(mpmath.mpf, at)]
            _, rows = self.on_box(box, given, Accuracy(ROUGH.bits, once=True))
            sizes = [[float(abs(k.one * x).upper()) for x in row[: self.size]] for row in rows]
            return bool(np.abs(np.linalg.eigvals(sizes)).max() < 1)
        return False

    def _differences(
        self, at: Vector, parameters: Parameters, accuracy: Accuracy, units: Vector
    ) -> mpmath.matrix:
        given = self.inputs(at, parameters)
        half, jacobian = accuracy.bits // 2, mpmath.matrix(self.size, len(units))
        finer = Accuracy(accuracy.bits + half + _spread(at, units), accuracy.variant)
        for j, (name, unit) in enumerate(
            zip([*self.coordinates, *self.varied], units, strict=False)
        ):
            h = mpmath.ldexp(unit, -half)
            above, below = (
                mpmath.matrix(
                    self.values(
                        self.formulas, given | {name: given[name] + step}, self.images, finer
                    )
                )
                for step in (h, -h)
            )
            jacobian[:, j] = (above - below) / (2 * h)
        return jacobian


@lru_cache(maxsize=4)
def _compiled(problem: bytes) -> StepMap:
    """Once in each worker."""
    return StepMap(*pickle.loads(problem))


LINEAR_CORE = 2.0**-20  # a signed coordinate is searched evenly within this much of its scale


def _spread(at: Vector, units: Vector) -> int:
    """The bits by which a coordinate exceeds the distance over which the map bends in it."""
    return max(
        [0, *[mpmath.mag(x) - mpmath.mag(unit) for x, unit in zip(at, units, strict=False) if x]]
    )


def one(parameters: Parameters, index: Any) -> dict[sp.Symbol, Any]:
    """One set of parameters, or a selection of them."""
    return {name: values[index] for name, values in parameters.items()}


def varied_parameter(model: Model, name: Any) -> sp.Symbol:
    names = {parameter.name: parameter for parameter in model.parameters}
    key = spelled_name(str(name).strip())
    if key not in names:
        hint = suggestion(key, names) if names else "Give the model a parameter."
        raise InputError(f"vary: {key} is not a parameter of the problem. {hint}")
    return names[key]
