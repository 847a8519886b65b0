"""From a rough fixed point to its place and multiplier at high precision."""

from contextlib import AbstractContextManager, suppress
from itertools import product
from typing import Any

import mpmath
import numpy as np

from se_symbolic.dynamics.newton import Newton
from se_symbolic.dynamics.rays import askew, factor_beside, ray_from_zero
from se_symbolic.dynamics.step_map import HIGH, LOW, ROUGH, SIZE, Parameters, Point, StepMap, Vector
from se_symbolic.errors import ComputationError
from se_symbolic.numerics.doubts import PROOF_ONLY, running
from se_symbolic.numerics.precision import Accuracy

SHALLOW = 10
PLUNGE = 8  # what falls faster than this power of the distance from an edge needs no digits
_GONE = -1_000  # bits further down, where no constant is taken to stop such a fall
_FLOAT_JACOBIAN = 128  # up to this many bits, a few more turns cost less than a finer Jacobian
BESIDE, TIE = 12, 1e-6  # bits past a point's error, and what that may move a rough eigenvalue
_ERROR = 8  # bits of the accuracy that a solved point may lack


def working_precision(accuracy: Accuracy = ROUGH) -> AbstractContextManager[None]:
    return mpmath.workprec(3 * accuracy.bits + 100)


def finer(accuracy: Accuracy, more: int) -> Accuracy:
    return Accuracy(accuracy.bits + more, accuracy.variant)


class Branch:
    """A fixed point that is followed through accuracies, and through small changes of parameters.

    Its unknowns are the signed coordinates that no symmetry holds at 0, and the logarithms of the
    positive ones that are not on an edge.
    """

    def __init__(self, step_map: StepMap, point: Point) -> None:
        self.map, self.point, self.is_signed = step_map, point, step_map.is_signed.tolist()
        self.resting = dict(point.resting)
        self.free = [
            i for i, x in enumerate(point.at) if x and not point.edges[i] or i in self.resting
        ]
        start = self.unknowns(point.at)
        self.newton = Newton(start, self.scales(start))

    def scales(self, unknowns: Vector) -> list[Any]:
        return [
            abs(x) + self.resting.get(i, 0) if self.is_signed[i] else 1
            for i, x in zip(self.free, unknowns, strict=True)
        ]

    def unknowns(self, at: Any) -> Vector:
        return [mpmath.mpf(at[i]) if self.is_signed[i] else mpmath.log(at[i]) for i in self.free]

    def coordinates(self, unknowns: Vector, parameters: Parameters, depth: int = 0) -> Vector:
        """On an edge, 2**-depth nearer to it than any constant or parameter is to 0."""
        small = min([0, *[mpmath.mag(value) for value in parameters.values() if value]])
        depth -= self.map.step.smallest + small
        at = [
            mpmath.ldexp(edge, depth) if signed else mpmath.ldexp(1, edge * depth)
            for edge, signed in zip(self.point.edges, self.is_signed, strict=True)
        ]
        for i, x in zip(self.free, unknowns, strict=False):
            at[i] = x if self.is_signed[i] else mpmath.exp(x)
        return at

    def units(self, at: Vector, parameters: Parameters) -> Vector:
        """The distances over which the map bends. For the overlap, the deviation of P given Z."""
        if self.map.chart.is_joint:
            scale = self.map.scale({name: float(x) for name, x in parameters.items()}, 1)[0]
            return [mpmath.sqrt(at[1] * scale), at[1]]
        return [abs(x) + self.resting.get(i, 0) or mpmath.mpf(1) for i, x in enumerate(at)]

    def _for_image(self, at: Vector, parameters: Parameters, accuracy: Accuracy) -> Accuracy:
        """Relative to the units, which near the edge are far below the overlap."""
        more = mpmath.mag(at[0]) - mpmath.mag(self.units(at, parameters)[0]) if any(at[:1]) else 0
        return finer(accuracy, max(0, more) + 2)

    def image(self, at: Vector, parameters: Parameters, accuracy: Accuracy) -> Vector:
        return self.map.image(at, parameters, self._for_image(at, parameters, accuracy))

    def residual(self, at: Vector, parameters: Parameters, accuracy: Accuracy) -> Vector:
        return self.move(at, self.image(at, parameters, accuracy) if self.free else at)

    def move(self, at: Vector, image: Vector) -> Vector:
        """In the unknowns."""
        if any(image[i] <= 0 and not self.is_signed[i] for i in self.free):
            raise ComputationError("The step leaves its domain, or cannot be told from its edge.")
        return [b - a for a, b in zip(self.unknowns(at), self.unknowns(image), strict=True)]

    def jacobian(
        self, at: Vector, parameters: Parameters, accuracy: Accuracy, in_parameters: bool = False
    ) -> mpmath.matrix:
        return self.map.jacobian(
            at, parameters, accuracy, self._all_units(at, parameters, in_parameters)
        )

    def linearised(
        self, at: Vector, parameters: Parameters, accuracy: Accuracy, in_parameters: bool = False
    ) -> tuple[Vector, mpmath.matrix]:
        """The image and the Jacobian."""
        units, exact = (
            self._all_units(at, parameters, in_parameters),
            self._for_image(at, parameters, accuracy),
        )
        return self.map.with_jacobian(self.map.images, at, parameters, exact, units)

    def _all_units(self, at: Vector, parameters: Parameters, in_parameters: bool) -> Vector:
        more = [abs(parameters[name]) or 1 for name in self.map.varied] if in_parameters else []
        return [*self.units(at, parameters), *more]

    def residual_slopes(self, at: Vector, image: Vector, jacobian: mpmath.matrix) -> mpmath.matrix:
        """In the unknowns, and then in whatever parameters the Jacobian has columns for."""
        columns = [*self.free, *range(len(at), jacobian.cols)]
        factors = [at[j] if j < len(at) and not self.is_signed[j] else 1 for j in columns]
        return mpmath.matrix(
            [
                [
                    jacobian[i, j] * factor / (1 if self.is_signed[i] else image[i]) - (i == j)
                    for j, factor in zip(columns, factors, strict=True)
                ]
                for i in self.free
            ]
        )

    def solved(self, parameters: Parameters, accuracy: Accuracy, depth: int = 0) -> Vector:
        def residual(unknowns: Vector) -> Vector:
            return self.residual(self.coordinates(unknowns, parameters, depth), parameters, exact)

        def jacobian(unknowns: Vector) -> mpmath.matrix:
            at = self.coordinates(unknowns, parameters, depth)
            bits = ROUGH.bits if accuracy.bits <= _FLOAT_JACOBIAN else accuracy.bits // 2
            half = Accuracy(bits + near, accuracy.variant)
            image = self.image(at, parameters, exact)
            return self.residual_slopes(at, image, self.jacobian(at, parameters, half))

        # Beside a twin that it is about to meet, the point needs shorter moves and more bits.
        margin = 1 if self.point.on_edge else abs(1 - self.point.slope) + 1e-20
        near = min(40, max(0, -mpmath.mag(margin) - 6)) if margin < 1 else 0
        exact = finer(accuracy, 2 * near)
        self.newton.reach = 2.0**-near * max([1, *[abs(x) / 8 for x in self.newton.x]])
        if self.point.on_edge and self.map.chart.is_joint and self.free:
            unit = self.units(self.coordinates(self.newton.x, parameters, depth), parameters)[0]
            self.newton.scales, self.newton.reach = [unit], abs(self.point.at[0]) / unit
        found = self.newton.solve(residual, [exact.bits - near - 8] * len(self.free), jacobian)
        return self.without_noise(self.coordinates(found, parameters, depth), accuracy)

    def errors(self, at: Vector, accuracy: Accuracy) -> dict[int, mpmath.mpf]:
        """Of the solved coordinates."""
        return {
            i: mpmath.ldexp(scale if self.is_signed[i] else at[i], _ERROR - accuracy.bits)
            for i, scale in zip(self.free, self.newton.scales, strict=True)
        }

    def without_noise(self, at: Vector, accuracy: Accuracy) -> Vector:
        """With 0 for what shows only its error, as it comes to rest or fades toward an edge."""
        errors = {} if self.map.system.chart else self.errors(at, accuracy)
        return [x if abs(x) >= errors.get(i, 0) else mpmath.mpf(0) for i, x in enumerate(at)]

    def leading(
        self, at: Vector, parameters: Parameters, accuracy: Accuracy, jacobian: Any = None
    ) -> Any:
        """The eigenvalue of largest size. On an edge, the factor by which the distance shrinks."""
        if self.point.on_edge and (len(at) == 1 or self.has_no_jacobian(at, parameters)):
            if at[1:] and not self.map.chart.is_joint:
                return factor_beside(self.map, at, self.point.edges, parameters, accuracy)
            at = self.on_ray(at, parameters, accuracy) if at[1:] else at
            return self.factor(at, parameters, accuracy)
        if self.map.may_break and not self.point.on_edge:
            floats = {name: float(value) for name, value in parameters.items()}
            if kinks := self.map.breaks_near(np.array(at, float)[:, None], floats)[0]:
                return self._on_kink(at, parameters, accuracy, kinks)
        return self._eigenvalue(at, parameters, jacobian or self.jacobian(at, parameters, accuracy))

    def _on_kink(self, at: Vector, parameters: Parameters, accuracy: Accuracy, kinks: int) -> Any:
        """From the Jacobians beside it. On a line, an orbit ends up on a side that it does not
        leave, or else takes the two in turn."""
        sides = []
        for (i, unit), way in product(enumerate(self.units(at, parameters)), (-1, 1)):
            beside = list(at)
            beside[i] += mpmath.ldexp(way * unit, BESIDE - accuracy.bits)
            jacobian = self.jacobian(beside, parameters, accuracy)
            sides.append(self._eigenvalue(beside, parameters, jacobian))
        if len(at) == 1:
            return max(sides) if max(sides) >= 0 else -mpmath.sqrt(sides[0] * sides[1])
        if min(map(abs, sides)) < 1 - TIE < 1 + TIE < max(map(abs, sides)):
            raise ComputationError(
                "A fixed point lies on a kink of the step, and is stable on only one side of it, "
                "so it has no multiplier. Use evolve."
            )
        largest = max(sides, key=abs)
        if kinks > 1 and abs(largest) < 1 and not self.map.contracts_around(at, parameters):
            raise ComputationError(
                "Several kinks meet at a fixed point, and it may be unstable in a direction "
                "between them. Use evolve."
            )
        return largest

    def factor(self, at: Vector, parameters: Parameters, accuracy: Accuracy) -> mpmath.mpf:
        return self.shrinking(at[-1], self.map.image(at, parameters, accuracy)[-1])

    def shrinking(self, here: mpmath.mpf, image: mpmath.mpf) -> mpmath.mpf:
        if self.point.edges[-1] == HIGH or self.is_signed[-1]:
            return here / image if image else mpmath.inf
        return image / here

    def _eigenvalue(self, at: Vector, parameters: Parameters, jacobian: mpmath.matrix) -> Any:
        if len(at) == 1:
            return jacobian[0, 0]
        units, size = self.units(at, parameters), len(at)
        if self.map.chart.is_joint:  # in which its entries stay finite on the edge
            rows = [
                [jacobian[i, j] * units[j] / units[i] for j in range(size)] for i in range(size)
            ]
        else:  # near an upper bound, in the distance from it
            image = (
                self.map.image(at, parameters, Accuracy(mpmath.mp.prec // 3))
                if HIGH in self.point.edges
                else at
            )
            into, out = (
                [
                    -x * x if edge == HIGH else 1
                    for x, edge in zip(place, self.point.edges, strict=True)
                ]
                for place in (at, image)
            )
            rows = [[jacobian[i, j] * into[j] / out[i] for j in range(size)] for i in range(size)]
        largest = max(values := mpmath.eig(mpmath.matrix(rows), right=False), key=abs)
        # Where two blocks feed each other, eigenvalues come in pairs of either sign.
        if any(abs(value - abs(largest)) <= TIE * abs(largest) for value in values):
            return abs(largest)
        return largest.real if abs(largest.imag) < 1e-7 * abs(largest) else largest

    def has_no_jacobian(self, at: Vector, parameters: Parameters) -> bool:
        """Whether the Jacobian's limit depends on the direction from which the edge is met, as it
        does for a threshold in proportion to tau. The multiplier is then the factor by which the
        variance shrinks along the direction that the step keeps."""
        if self.map.chart.is_joint:
            others = [[at[0] + self.units(at, parameters)[0], at[1]]]
        elif LOW in self.point.edges:  # a step shows how its variables scale with each other
            others = [aside := askew(at, self.point.edges)]
            image = self.image(aside, parameters, Accuracy(44))
            others += [image] * all(
                x > 0 for x, e in zip(image, self.point.edges, strict=True) if e
            )
        else:
            return False
        a, *sizes = (
            abs(self._eigenvalue(point, parameters, self.jacobian(point, parameters, Accuracy(44))))
            for point in (at, *others)
        )
        return any(abs(a - b) > 1e-4 * max(a, b, 1) for b in sizes)

    def on_ray(self, at: Vector, parameters: Parameters, accuracy: Accuracy) -> Vector:
        """The point beside it whose moves in the overlap shrink as the deviation does."""
        if not self.free:
            return ray_from_zero(self.map, at[1], parameters, accuracy)

        def residual(unknowns: Vector) -> Vector:
            first = self.image([unknowns[0], at[1]], parameters, accuracy)
            second = self.image(first, parameters, accuracy)
            return [second[0] - first[0] - mpmath.sqrt(first[1] / at[1]) * (first[0] - unknowns[0])]

        newton = Newton(at[:1], self.units(at, parameters)[:1])
        return [*newton.solve(residual, [accuracy.bits - 8]), at[1]]

    def plunges(self, parameters: Parameters) -> list[mpmath.mpf]:
        """Logarithms of two images near the edge, if the step leaps toward it as exp(-1/v) does.

        Nearer still, such an integral lies too far out in the Gaussian's tail to be cheap.
        """

        def logs(depth: int) -> tuple[mpmath.mpf, mpmath.mpf]:
            at = self.coordinates([], parameters, depth)
            (image,) = self.map.image(
                at, parameters, SIZE, floor=_GONE - PLUNGE * abs(mpmath.mag(at[0]))
            )
            return mpmath.log(at[0]), mpmath.log(image) if image >= 0 else mpmath.nan

        for depth in () if self.is_signed[0] else (SHALLOW, 2 * SHALLOW):
            here, there = logs(depth)
            if there / here > PLUNGE:
                return [there, logs(depth + 4)[1]]
        return []

    def floor(self, parameters: Parameters) -> Vector:
        """The image of the edge 0 itself, if that lies off it by less than any depth would show."""
        if self.point.edges != (LOW,) or self.is_signed[0]:
            return []
        with suppress(ComputationError), running(PROOF_ONLY):
            (image,) = self.map.image([0], parameters, Accuracy(64, once=True))
            if 0 < image < mpmath.ldexp(1, -self.map.depths()[0]):
                return [image]
        return []

    def holds(self, parameters: Parameters, has_multiplier: bool = False) -> bool:
        """Whether the step still tends to its edges far beyond the range that was searched.
        With one variable, a finite multiplier in its row shows as much."""
        if not self.point.on_edge:
            return True
        with working_precision(accuracy := Accuracy(44)):
            if self.floor(parameters):
                return False
            if self.map.size == 1 and (logs := self.plunges(parameters)):
                return bool(not logs[1] / logs[0] < 1.5)
            if has_multiplier:
                return True
            at = [self.solved(parameters, accuracy, depth) for depth in self.map.depths()]
            sizes = accuracy if self.free else SIZE  # float64 would round the other variables
            far, close = (self.map.image(point, parameters, sizes) for point in at)
            return all(
                b / a > 16 if a and (edge == HIGH or signed) else 0 <= 16 * b <= a
                for a, b, edge, signed in zip(
                    far, close, self.point.edges, self.is_signed, strict=True
                )
                if edge
            )
