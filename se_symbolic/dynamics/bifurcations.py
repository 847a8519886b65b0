"""The equations that define each kind of threshold. Each gives its solution to any accuracy."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.dynamics.branch import Branch, finer, working_precision
from se_symbolic.dynamics.newton import Newton, NoSolution, determinant
from se_symbolic.dynamics.step_map import HIGH, ROUGH, Parameters, Point, StepMap, Vector
from se_symbolic.numerics.precision import Accuracy

Equation = Callable[[Accuracy], mpmath.mpf]
_LONGEST_ORBIT = 200
_SLIGHT = 1e-4  # a stretch; where it is more, samples show that the trajectory leaves early
_BESIDE = 5e-3  # a distance whose square is about the narrowest gap between samples
_FLOAT_BITS = 48  # that a rough residual mostly has


def marginal(
    step_map: StepMap,
    name: sp.Symbol,
    point: Point,
    value: float,
    scale: float,
    eigenvalue: int | None = None,
) -> Equation:
    """Where the multiplier of a branch that goes on is 1, or its Jacobian has that eigenvalue. The
    latter stays smooth where a complex pair turns real just before, as with strong momentum."""
    branch, newton = Branch(step_map, point), Newton([value], [scale])

    def equation(accuracy: Accuracy) -> mpmath.mpf:
        exact = finer(accuracy, 4)

        def residual(unknowns: Vector) -> Vector:
            parameters = {name: unknowns[0]}
            at = branch.solved(parameters, exact, 2 * exact.bits)
            if eigenvalue is None:
                return [abs(branch.leading(at, parameters, exact)) - 1]
            shift = eigenvalue * mpmath.eye(len(at))
            return [determinant(branch.jacobian(at, parameters, exact) - shift)]

        return newton.solve(residual, [accuracy.bits - 10])[0]

    return equation


def meeting(
    step_map: StepMap,
    name: sp.Symbol,
    point: Point,
    value: float,
    scale: float,
    crossing: bool = False,
) -> Equation:
    """Where two fixed points meet: there the Jacobian has an eigenvalue 1.

    At a fold the parameter is stationary along the branch, so half its digits do for the state.
    Where two branches cross instead, the slopes lose a rank even with the parameter's column. That
    stands in for the equation which the others then imply.
    """
    branch = Branch(step_map, point)
    newton = Newton([*branch.newton.x, value], [*branch.newton.scales, scale])

    pivot: list[int] = []

    def residual(accuracy: Accuracy, unknowns: Vector) -> Vector:
        parameters = {name: unknowns[-1]}
        at = branch.coordinates(unknowns[:-1], parameters)
        image, jacobian = branch.linearised(at, parameters, accuracy, in_parameters=crossing)
        slopes, size = branch.residual_slopes(at, at, jacobian), len(branch.free)
        found, square = branch.move(at, image), slopes[:, :size]
        if crossing:
            pivot[:] = pivot or _pivot(square)
            swapped = square.copy()
            swapped[:, pivot[1]] = slopes[:, size]
            found[pivot[0]] = determinant(swapped)
        return [*found, determinant(square)]

    def equation(accuracy: Accuracy) -> mpmath.mpf:
        if accuracy.bits > ROUGH.bits and not accuracy.variant:
            newton.prepare(partial(residual, ROUGH), _FLOAT_BITS)
        bits = accuracy.bits - 10
        needed = [bits // 2] * len(branch.free) + [bits]
        return newton.solve(partial(residual, accuracy), needed)[-1]

    return equation


def _pivot(square: mpmath.matrix) -> list[int]:
    """The row and the column that a nearly singular matrix can best do without."""
    left, _, right = np.linalg.svd(np.array(square.tolist(), float))
    return [int(np.abs(vector).argmax()) for vector in (left[:, -1], right[-1])]


def starts_beside(step_map: StepMap, point: Point, parameters: Parameters) -> bool:
    """Whether the first state all but lies on one of the point's edges or symmetries."""
    first = step_map.image(None, parameters, ROUGH)
    first = [0 if i in dict(point.resting) else x for i, x in enumerate(first)]
    places = zip(first, point.at, point.edges, strict=True)
    near = [1 / x if edge == HIGH else abs(x) for x, at, edge in places if x and (edge or not at)]
    return any(0 < distance < _BESIDE for distance in near)


def is_repelled(step_map: StepMap, point: Point, parameters: Parameters) -> bool:
    """Whether the start lies close to a marginal point at 0 or on an edge of a line, and a step
    stretches its distance by more than it does a shorter one."""
    if not (point.on_edge or point.at == (0,)):
        return False
    way = -1 if point.edges == (HIGH,) else 1  # there the distance is the reciprocal
    (first,) = step_map.image(None, parameters, ROUGH)
    if not 0 < abs(first) < mpmath.inf:
        return False
    # The two stretches may differ by as little as the square of the distance.
    for accuracy in (ROUGH, Accuracy(2 * ROUGH.bits + 2 * abs(mpmath.mag(first)))):
        with working_precision(accuracy):
            own, nearer = (
                (step_map.image([x], parameters, accuracy)[0] / x) ** way
                for x in (first, mpmath.ldexp(first, -way))
            )
            if abs(own - nearer) > mpmath.ldexp(1, 10 - accuracy.bits):
                return bool(own > nearer and abs(own - 1) < _SLIGHT)
    return False


def basin(step_map: StepMap, name: sp.Symbol, value: float, scale: float) -> Equation:
    """Where the orbit from the start ends on an unstable point, and so stops moving.

    On a line it lands there after a few steps. With more variables it only tends there, and the
    orbit is lengthened until the answer no longer changes.
    """
    newton, length = Newton([value], [scale]), [0]

    def moves(parameter: mpmath.mpf, steps: int, accuracy: Accuracy) -> list[Vector]:
        orbit = [step_map.image(None, {name: parameter}, accuracy)]
        while len(orbit) <= steps and 1e-100 < max(map(abs, orbit[-1])) < 1e100:
            orbit.append(step_map.image(orbit[-1], {name: parameter}, accuracy))
        return [
            [
                (y - x) / (abs(x) + abs(y) + signed) if x != y else x - y
                for x, y, signed in zip(a, b, step_map.is_signed.tolist(), strict=True)
            ]
            for a, b in pairwise(orbit)
        ] or [[mpmath.nan] * step_map.size]

    found = moves(newton.x[0], 40, ROUGH)
    sizes = [max(map(abs, move)) for move in found]
    length[0] = next((i + 1 for i, (a, b) in enumerate(pairwise(sizes)) if a < min(b, 0.05)), 1)
    if step_map.size > 1:  # in the first steps a variable may only repeat another's start
        length[0] = max(length[0], step_map.size + 1)
    leaving = found[min(length[0] + 3, len(found) - 1)]
    along = max(range(step_map.size), key=lambda i: abs(leaving[i]))

    def equation(accuracy: Accuracy) -> mpmath.mpf:
        bits = accuracy.bits - 10
        for _ in range(_LONGEST_ORBIT):
            before, newton.inverse = newton.x[0], None
            newton.solve(lambda p: [moves(p[0], length[0], finer(accuracy, 8))[-1][along]], [bits])
            is_still = abs(newton.x[0] - before) <= mpmath.ldexp(scale, -bits) and length[0] > 2
            if step_map.size == 1 or is_still:
                return newton.x[0]
            length[0] += 1
        raise NoSolution("The orbit does not settle on an unstable point.")

    return equation
