"""From a rough fixed point to its row and multiplier at high precision."""

from collections.abc import Mapping
from contextlib import AbstractContextManager

import mpmath

from se_symbolic.dynamics.solving import Solver, Vector
from se_symbolic.dynamics.step_map import HIGH, Parameters, Point, StepMap
from se_symbolic.numerics.precision import Accuracy, Estimate, estimate, limit_of

FLOAT_BITS = 36  # that a search in float64 can rely on
Estimates = Mapping[str, Estimate | None]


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

    def units(self, at: Vector, parameters: Parameters) -> Vector:
        """The distances over which the map bends. For the overlap, the deviation of P given Z."""
        scale = self.map.scale(_floats(parameters), 1)[0] if at[1:] else 0
        return [*[mpmath.sqrt(at[-1] * scale)] * len(at[1:]), at[-1]]

    def image(self, at: Vector, parameters: Parameters, accuracy: Accuracy | None) -> Vector:
        """Accurate relative to the units, which near the edge are far below the overlap."""
        more = max(0, mpmath.mag(at[0]) - mpmath.mag(self.units(at, parameters)[0])) if at[0] else 0
        return self.map.image(at, parameters, finer(accuracy, more + 2))

    def residual(self, at: Vector, parameters: Parameters, accuracy: Accuracy | None) -> Vector:
        image = self.image(at, parameters, accuracy)
        growth = [] if self.point.edge else [(image[-1] - at[-1]) / (image[-1] + at[-1])]
        return [image[i] - at[i] for i in self.signed] + growth

    def solved(self, parameters: Parameters, accuracy: Accuracy | None, depth: int = 0) -> Vector:
        """On an edge, at a distance of 2**-depth from it."""

        def residual(unknowns: Vector) -> Vector:
            return self.residual(self.coordinates(unknowns, depth), parameters, accuracy)

        # Beside a twin that it is about to meet, the point needs shorter moves and more bits.
        near = (
            0
            if self.point.edge
            else min(40, max(0, -mpmath.mag(abs(1 - self.point.slope) + 1e-20) - 6))
        )
        accuracy = finer(accuracy, 2 * near)
        self.solver.reach = 2.0**-near
        if accuracy and self.solver.inverse is None and not self.point.edge and not near:
            self.solved(parameters, None)  # float64 gives a cheap Jacobian
        if self.point.edge and self.signed:
            unit = self.units(self.coordinates(self.solver.x, depth), parameters)[0]
            self.solver.scales, self.solver.reach = [unit], abs(self.point.at[0]) / unit
        # The last move is made, and leaves an error that is smaller by that of the Jacobian.
        return self.coordinates(
            self.solver.solve(residual, [bits_of(accuracy) - near - 8] * len(self.solver.x)), depth
        )

    def jacobian(
        self, at: Vector, parameters: Parameters, accuracy: Accuracy | None, bits: int
    ) -> mpmath.matrix:
        """By central differences with a step of 2**-bits units, and in those units."""
        units, jacobian = self.units(at, parameters), mpmath.matrix(len(at))
        for j, unit in enumerate(units):
            h = mpmath.ldexp(unit, -bits)
            above, below = (
                self.image(
                    [x + sign * h * (i == j) for i, x in enumerate(at)], parameters, accuracy
                )
                for sign in (1, -1)
            )
            for i, row_unit in enumerate(units):
                jacobian[i, j] = (above[i] - below[i]) / (2 * h) * unit / row_unit
        return jacobian

    def multiplier(self, at: Vector, parameters: Parameters, accuracy: Accuracy) -> Estimate:
        if self.point.edge and (len(at) == 1 or self.has_no_jacobian(at, parameters)):
            at = self.on_ray(at, parameters, accuracy) if at[1:] else at
            image = self.map.image(at, parameters, accuracy)[-1]
            ratio = at[-1] / image if self.point.edge == HIGH else image / at[-1]
            return Estimate(ratio, mpmath.ldexp(ratio, -accuracy.bits))
        return self.spectral_radius(at, parameters, accuracy)

    def spectral_radius(self, at: Vector, parameters: Parameters, accuracy: Accuracy) -> Estimate:
        half = accuracy.bits // 2
        jacobian = self.jacobian(at, parameters, finer(accuracy, half), half)
        radius = max(map(abs, mpmath.eig(jacobian, right=False) if len(at) > 1 else jacobian))
        noise = mpmath.ldexp(1, 4 - accuracy.bits)
        return (
            Estimate(radius, noise) if radius > 16 * noise else Estimate(mpmath.mpf(0), 16 * noise)
        )

    def has_no_jacobian(self, at: Vector, parameters: Parameters) -> bool:
        """Whether the Jacobian's limit depends on the direction from which the edge is met, as it
        does for a threshold in proportion to tau. The multiplier is then the factor by which the
        variance shrinks along the direction that the step keeps."""
        aside = [at[0] + self.units(at, parameters)[0], at[1]]
        a, b = (
            self.spectral_radius(point, parameters, Accuracy(30)).value for point in (at, aside)
        )
        return bool(self.signed) and abs(a - b) > 1e-4 * max(a, b, 1)

    def on_ray(self, at: Vector, parameters: Parameters, accuracy: Accuracy) -> Vector:
        """The point beside it whose moves in the overlap shrink as the deviation does."""

        def residual(unknowns: Vector) -> Vector:
            first = self.image([unknowns[0], at[1]], parameters, accuracy)
            second = self.image(first, parameters, accuracy)
            return [second[0] - first[0] - mpmath.sqrt(first[1] / at[1]) * (first[0] - unknowns[0])]

        return [
            *Solver(at[:1], self.units(at, parameters)[:1]).solve(residual, [accuracy.bits - 8]),
            at[1],
        ]

    def row(self, parameters: Parameters, accuracy: Accuracy) -> Estimates:
        """Its columns and multiplier. On an edge they are limits, and None where infinite."""
        if not self.point.edge:
            return self._row(parameters, accuracy, 0)
        # They may converge as slowly as the square root of the distance from the edge.
        far, close = (self._row(parameters, accuracy, 2 * accuracy.bits + more) for more in (0, 40))
        return {name: limit_of(far[name], close[name]) for name in close}

    def _row(self, parameters: Parameters, accuracy: Accuracy, depth: int) -> dict[str, Estimate]:
        at, names = self.solved(parameters, accuracy, depth), self.map.columns
        known = self.map.precisely(at, parameters, names, accuracy)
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
