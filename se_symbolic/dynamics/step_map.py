"""One step as a map on the coordinates of a model's chart."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.errors import ComputationError, InputError, suggestion
from se_symbolic.expressions.symbols import t
from se_symbolic.models.model import Model
from se_symbolic.numerics.floats import FLOATS
from se_symbolic.numerics.formulas import Known
from se_symbolic.numerics.precision import Accuracy, is_signed
from se_symbolic.numerics.program import program
from se_symbolic.numerics.step import Step
from se_symbolic.numerics.vectorised import Vectorised, holds, quick_function
from se_symbolic.syntax.tokens import spelled_name

Parameters = Mapping[sp.Symbol, Any]  # arrays of one length, or single numbers
LOW, HIGH = -1, 1  # the edges of the last coordinate: 0 and infinity


@dataclass(frozen=True)
class Point:
    """A fixed point, roughly. On an edge, the last coordinate is only near it."""

    at: tuple[float, ...]
    edge: int = 0
    slope: float = np.nan  # the eigenvalue of largest size, or its size if it is complex


@dataclass(frozen=True)
class Attractor:
    """Where the trajectory from the start goes."""

    outcome: str  # fixed point, cycle, irregular, diverged, continuum or failed
    point: Point | None = None
    period: int | None = None
    branch: tuple[
        Any, ...
    ] = ()  # differs between parameters that may have a threshold between them
    reason: str = ""


class StepMap:
    def __init__(self, model: Model, varied: Sequence[sp.Symbol] = ()) -> None:
        self.step = step = Step(model, varied)
        if t in step.evaluator.formulas.inputs:
            raise InputError("Fixed points need a model that does not use the step t. Remove t.")
        if step.system.chart is None:
            raise ComputationError("Fixed points of a custom model cannot be found. Use evolve.")
        self.system, self.chart, self.k = step.system, step.system.chart, step.k
        self.coordinates, self.columns = (
            self.chart.coordinates,
            [q.symbol for q in step.system.columns],
        )
        self._position = [expr.xreplace(step.following) for expr in self.chart.position]
        self.images = [sp.Dummy("the next state") for _ in self.coordinates]
        # Bounded, and finite where the image overflows: its sign is the direction of motion.
        self.drift = sp.Dummy("the change of state")
        top, bottom = sp.fraction(self._position[-1])
        here = self.coordinates[-1] * bottom
        tail = {
            self.drift: (top - here) / (top + here),
            **dict(zip(self.images, self._position, strict=True)),
        }
        entry = dict(self.chart.state)
        self.formulas = Vectorised(entry | step.formulas | tail)
        self._opening = self.system.start | step.formulas | tail

    @cached_property
    def opening(self) -> Vectorised:
        """The first step, from the start, which need not lie on the chart."""
        return Vectorised(
            {name: expr for name, expr in self._opening.items() if name != self.drift}
        )

    def inputs(self, at: Iterable[Any], parameters: Parameters) -> dict[sp.Expr, Any]:
        return {**parameters, **dict(zip(self.coordinates, at, strict=True))}

    def scale(self, parameters: Parameters, count: int) -> np.ndarray:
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
        at: Sequence[Any] | None,
        parameters: Parameters,
        outputs: Sequence[sp.Symbol],
        accuracy: Accuracy,
    ) -> Known:
        """Balls, from `mpf`s. With no coordinates, the step is the one from the start."""
        given = parameters if at is None else self.inputs(at, parameters)
        evaluator = (self.opening if at is None else self.formulas).evaluator
        return evaluator.settled(
            lambda: {n: self.k.from_mpf(mpmath.mpf(v)) for n, v in given.items()}, outputs, accuracy
        )

    def image(
        self, at: Sequence[Any] | None, parameters: Parameters, accuracy: Accuracy | None
    ) -> list[mpmath.mpf]:
        """The next coordinates. With no accuracy, to about that of float64."""
        if accuracy is None:
            given = parameters if at is None else self.inputs(at, parameters)
            floats = {name: float(value) for name, value in given.items()}
            formulas = self.opening if at is None else self.formulas
            return list(map(mpmath.mpf, formulas(floats, self.images, 1e-11)))
        known = self.precisely(at, parameters, self.images, accuracy)
        return [self.k.to_mpf(known[name]) * is_signed(known[name]) for name in self.images]


def one(parameters: Parameters, index: Any) -> dict[sp.Symbol, Any]:
    """One set of parameters, or a selection of them."""
    return {name: values[index] for name, values in parameters.items()}


def varied_parameter(model: Model, name: Any) -> sp.Symbol:
    names = {parameter.name: parameter for parameter in model.parameters}
    key = spelled_name(str(name).strip())
    if key not in names:
        hint = suggestion(key, names) if names else "Give f or g a parameter."
        raise InputError(f"vary: {key} is not a parameter of the problem. {hint}")
    return names[key]
