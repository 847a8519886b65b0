"""From a rough fixed point to its row and multiplier at high precision."""

from collections.abc import Mapping
from contextlib import AbstractContextManager

import mpmath

from se_symbolic.analysis.dynamics.solving import Solver, Vector
from se_symbolic.analysis.dynamics.step_map import HIGH, Parameters, Point, StepMap
from se_symbolic.numerics.precision import Accuracy, Estimate, estimate, limit_of

FLOAT_BITS = 36  # that a search in float64 can rely on
Row = Mapping[str, Estimate | None]


def working_precision(accuracy: Accuracy | None) -> AbstractContextManager[None]:
    return mpmath.workprec(3 * bits_of(accuracy) + 100)


def bits_of(accuracy: Accuracy | None) -> int:
    return accuracy.bits if accuracy else FLOAT_BITS


def finer(accuracy: Accuracy | None, more: int) -> Accuracy | None:
    return accuracy and Accuracy(accuracy.bits + more, accuracy.variant)


class Branch:
    """A fixed point that is followed through accuracies, and through small changes of parameters.

    Its unknowns are the signed coordinates that are not 0, and the logarithm of the last one,
    unless that is on an edge.
    """

    def __init__(self, step_map: StepMap, point: Point) -> None:
        self.map, self.point = step_map, point
        self.signed = [i for i, x in enumerate(point.at[:-1]) if x]
        start = [point.at[i] for i in self.signed] + [mpmath.log(point.at[-1])] * (not point.edge)
        self.solver = Solver(
            start, [abs(point.at[i]) for i in self.signed] + [1.0] * (not point.edge)
        )

    def coordinates(self, unknowns: Vector, depth: int = 0) -> Vector:
        at = [mpmath.mpf(0)] * len(self.point.at)
        for i, x in zip(self.signed, unknowns, strict=False):
            at[i] = x
        depth -= self.map.step.smallest
        at[-1] = (
            mpmath.ldexp(1, self.point.edge * depth)
            if self.point.edge
            else mpmath.exp(unknowns[-1])
        )
        return at

    def residual(self, at: Vector, parameters: Parameters, accuracy: Accuracy | None) -> Vector:
        image = self.map.image(at, parameters, finer(accuracy, 2))
        growth = [] if self.point.edge else [(image[-1] - at[-1]) / (image[-1] + at[-1])]
        return [image[i] - at[i] for i in self.signed] + growth

    def solved(self, parameters: Parameters, accuracy: Accuracy | None, depth: int = 0) -> Vector:
        def residual(unknowns: Vector) -> Vector:
            return self.residual(self.coordinates(unknowns, depth), parameters, accuracy)

        if accuracy and self.solver.inverse is None and not self.point.edge:
            self.solved(parameters, None)  # float64 gives a cheap Jacobian
        # The last move is made, and leaves an error that is smaller by that of the Jacobian.
        return self.coordinates(
            self.solver.solve(residual, [bits_of(accuracy) - 8] * len(self.solver.x)), depth
        )

    def jacobian(
        self, at: Vector, parameters: Parameters, accuracy: Accuracy | None, bits: int
    ) -> mpmath.matrix:
        """By central differences with a relative step of 2**-bits, scaled to be without units."""
        scales = [
            mpmath.hypot(x, mpmath.sqrt(at[-1] * self.map.scale(_floats(parameters), 1)[0]))
            for x in at[:-1]
        ] + [at[-1]]
        jacobian = mpmath.matrix(len(at))
        for j, scale in enumerate(scales):
            h = mpmath.ldexp(scale, -bits)
            above, below = (
                self.map.image(
                    [x + sign * h * (i == j) for i, x in enumerate(at)], parameters, accuracy
                )
                for sign in (1, -1)
            )
            for i, row_scale in enumerate(scales):
                jacobian[i, j] = (above[i] - below[i]) / (2 * h) * scale / row_scale
        return jacobian

    def multiplier(self, at: Vector, parameters: Parameters, accuracy: Accuracy) -> Estimate:
        if self.point.edge and len(at) == 1:  # the slope at an edge is the limit of a ratio
            (image,) = self.map.image(at, parameters, accuracy)
            ratio = at[0] / image if self.point.edge == HIGH else image / at[0]
            return Estimate(ratio, mpmath.ldexp(ratio, -accuracy.bits))
        half = accuracy.bits // 2
        jacobian = self.jacobian(at, parameters, finer(accuracy, half), half)
        radius = max(map(abs, mpmath.eig(jacobian, right=False) if len(at) > 1 else jacobian))
        noise = mpmath.ldexp(1, 4 - accuracy.bits)
        return Estimate(radius if radius > 16 * noise else mpmath.mpf(0), noise)

    def row(self, parameters: Parameters, accuracy: Accuracy, columns: bool = True) -> Row:
        """Its columns and multiplier. On an edge they are limits, and None where infinite."""
        if not self.point.edge:
            return self._row(parameters, accuracy, 0, columns)
        # They may converge as slowly as the square root of the distance from the edge.
        far, close = (
            self._row(parameters, accuracy, 2 * accuracy.bits + more, columns) for more in (0, 40)
        )
        return {name: limit_of(far[name], close[name]) for name in close}

    def _row(
        self, parameters: Parameters, accuracy: Accuracy, depth: int, columns: bool
    ) -> dict[str, Estimate]:
        at, names = self.solved(parameters, accuracy, depth), self.map.columns * columns
        known = (
            self.map.precisely(at, parameters, [*names, *self.map.images], accuracy)
            if names
            else {}
        )
        row = {name.name: estimate(self.map.k, known[name]) for name in names}
        return row | {"multiplier": self.multiplier(at, parameters, accuracy)}

    def holds(self, parameters: Parameters) -> bool:
        """Whether the step still tends to an edge far beyond the range that was searched."""
        if not self.point.edge:
            return True
        with working_precision(accuracy := Accuracy(24)):
            at = [self.solved(parameters, accuracy, depth) for depth in (110, 150)]
            far, close = (self.map.image(point, parameters, accuracy)[-1] for point in at)
            return bool(close > 16 * far if self.point.edge == HIGH else 16 * close <= far)


def _floats(parameters: Parameters) -> Parameters:
    return {name: float(value) for name, value in parameters.items()}
