"""Formulas over arrays in float64. Where that loses digits, the balls take over."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from math import inf, isfinite, log2
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic.errors import ComputationError
from se_symbolic.numerics.evaluator import Evaluator
from se_symbolic.numerics.float_quadrature import integrate
from se_symbolic.numerics.floats import CAREFUL, FLOATS, Floats
from se_symbolic.numerics.formulas import Formulas
from se_symbolic.numerics.precision import Accuracy, is_signed

Arrays = Mapping[sp.Expr, Any]
VALUE = sp.Dummy("the value")
_UNDERFLOW = -1080  # float64 takes a value below 2 to this power for 0


class Vectorised:
    """Named formulas. Inputs broadcast, and the outputs are stacked along a first axis."""

    def __init__(self, formulas: Mapping[sp.Symbol, sp.Expr]) -> None:
        self.definitions, self.formulas = formulas, Formulas(formulas)

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.definitions)

    def _in_floats(
        self, k: Floats, inputs: Arrays, radii: Arrays, outputs: Sequence[sp.Symbol]
    ) -> np.ndarray:
        known = {name: k.number(value, radii.get(name, 0.0)) for name, value in inputs.items()}
        found = np.empty((2, len(outputs), *np.broadcast_shapes(*map(np.shape, inputs.values()))))
        with np.errstate(all="ignore"):
            for _ in self.formulas.evaluate(k, known, partial(integrate, k)) if found.size else ():
                if all(name in known for name in outputs):
                    break
        for i, name in enumerate(outputs if found.size else ()):
            found[0, i], found[1, i] = k.parts(known[name])
        return found

    def plain(self, inputs: Arrays, outputs: Sequence[sp.Symbol]) -> np.ndarray:
        """With no regard to accuracy."""
        return self._in_floats(FLOATS, inputs, {}, outputs)[0]

    def bounded(
        self, inputs: Arrays, outputs: Sequence[sp.Symbol], radii: Arrays | None = None
    ) -> np.ndarray:
        """The values, and bounds of their errors."""
        return self._in_floats(CAREFUL, inputs, radii or {}, outputs)

    def __call__(
        self,
        inputs: Arrays,
        outputs: Sequence[sp.Symbol],
        relative: float,
        absolute: Any = 1e-300,
        zero: float = inf,
    ) -> np.ndarray:
        """To within the larger of two tolerances, and nan where there is no value. What cannot be
        told from 0 is 0, if it is shown to lie below `zero`."""
        values, errors = self.bounded(inputs, outputs)
        doubtful = ~((errors <= relative * np.abs(values) + absolute) & np.isfinite(values)).all(
            axis=0
        )
        return self.redone(values, doubtful, inputs, outputs, 4 - int(np.log2(relative)), zero)

    def redone(
        self,
        values: np.ndarray,
        where: np.ndarray,
        inputs: Arrays,
        outputs: Sequence[sp.Symbol],
        bits: int,
        zero: float = inf,
        floor: float = _UNDERFLOW,
    ) -> np.ndarray:
        """What cancels is chased no further than 2**floor."""
        if np.count_nonzero(where):
            chosen = {n: np.broadcast_to(array, where.shape)[where] for n, array in inputs.items()}
            values[:, where] = self.in_balls(chosen, outputs, bits, zero, floor)
        return values

    def in_balls(
        self,
        inputs: Arrays,
        outputs: Sequence[sp.Symbol],
        bits: int,
        zero: float = inf,
        floor: float = _UNDERFLOW,
    ) -> np.ndarray:
        """For flat arrays of one length."""
        points = np.array(list(inputs.values()), float).T.tolist() if inputs else [[]]
        found = [
            self._at(dict(zip(inputs, point, strict=True)), outputs, bits, zero, floor)
            for point in points
        ]
        return np.reshape(found, (-1, len(outputs))).T

    def _at(
        self, point: Arrays, outputs: Sequence[sp.Symbol], bits: int, zero: float, floor: float
    ) -> list[float]:
        k = self.evaluator.k
        if not all(map(isfinite, point.values())):
            return [np.nan] * len(outputs)
        exact = {name: k.from_float(value) for name, value in point.items()}
        try:
            known = self.evaluator.settled(exact.copy, outputs, Accuracy(bits), floor=floor)
        except ComputationError:
            return [np.nan] * len(outputs)
        balls = [known[name] for name in outputs]
        return [k.to_float(x) if is_signed(x) or k.size(x) < log2(zero) else np.nan for x in balls]


@lru_cache(maxsize=200)
def quick_function(expr: sp.Expr) -> Callable[[Arrays], np.ndarray]:
    """As a practitioner's code would compute it, but for a few entries that come out as 0/0."""
    formula = Vectorised({VALUE: expr})

    def function(inputs: Arrays) -> np.ndarray:
        values = formula.plain(inputs, [VALUE])
        lost = np.isnan(values[0])
        return (formula.redone(values, lost, inputs, [VALUE], 53) if lost.sum() <= 500 else values)[
            0
        ]

    return function


def holds(condition: sp.Basic, inputs: Arrays) -> np.ndarray:
    flag = sp.Piecewise((1, condition), (0, True), evaluate=False)
    return Vectorised({VALUE: flag}).plain(inputs, [VALUE])[0] == 1
