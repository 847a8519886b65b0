"""A branch of fixed points, followed through a parameter by pseudo-arclength continuation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.dynamics.branch import SHALLOW, Branch
from se_symbolic.dynamics.float_rows import rough_multipliers
from se_symbolic.dynamics.newton import Newton
from se_symbolic.dynamics.step_map import ROUGH, Point, StepMap, Vector
from se_symbolic.errors import ComputationError
from se_symbolic.numerics.precision import Accuracy

_DEPTH = 44  # bits from an edge, at which a branch on it is followed
_LONGEST, _CORNER, _SHORTEST = 1.5, 1e-5, 1e-8  # steps; below the second a branch may turn sharply
_MOST_STEPS = 400
_PLACED = 15  # bits of a step's length, to which its end is placed
_DEEP = 1.5  # the weight of a positive coordinate that lies a factor e**4 from its scale
_SLOPES = Accuracy(26)
_ALIGNED = 0.95  # the cosine between a step and the tangents at its ends
_GAINED = 0.9  # of the lesser rate, below which the rate has dipped on the way
_NOISE = 1e-9  # of a multiplier in float64
_CLOSE, _AHEAD = 1 / 64, 2 / 3  # of a step: where a margin's trend is taken, and how far it counts
_PARTS, _CHEAP_PARTS = 8, 512  # of a step, at which it is tried: more where that takes no integral


@cache
def _hermite(parts: int) -> np.ndarray:
    """The weights of two ends and their tangents, at places along a cubic."""
    t = np.array([0, _CLOSE, *np.linspace(0, 1, parts + 1)[1:-1], 1 - _CLOSE, 1])[:, None]
    return np.hstack(
        [1 - 3 * t**2 + 2 * t**3, 3 * t**2 - 2 * t**3, t * (1 - t) ** 2, t**2 * (t - 1)]
    )


class Stalled(ComputationError):
    """The branch could not be followed further."""


class Axis(NamedTuple):
    """A parameter p as q = asinh(p/unit): logarithmic far from 0, so no range is too wide."""

    name: sp.Symbol
    unit: float

    def place(self, value: Any) -> float:
        return float(np.arcsinh(float(value) / self.unit))

    def value(self, place: Any) -> mpmath.mpf:
        return self.unit * mpmath.sinh(place)


class Station(NamedTuple):
    """A point of the curve: the unknowns of its `Branch`, and then q."""

    z: np.ndarray
    tangent: np.ndarray
    point: Point
    value: float  # of the parameter
    leading: complex
    determinant: float = 1.0  # in the unknowns; it changes sign at a fold, and where branches cross

    @property
    def margin(self) -> float:
        """The test function: positive while it is stable."""
        return 1 - min(abs(self.leading), 3)

    def heading(self, way: int) -> "Station":
        """With its tangent as it is for 1, and reversed for -1."""
        return self._replace(tangent=way * self.tangent)


class Curve:
    """Use it within `working_precision`."""

    def __init__(self, step_map: StepMap, axis: Axis, point: Point) -> None:
        self.map, self.axis, self.branch = step_map, axis, Branch(step_map, point)
        self.depth = SHALLOW if step_map.size == 1 and abs(point.slope) < 1e-12 else _DEPTH

    def weights(self, z: np.ndarray) -> np.ndarray:
        """How far each entry moves in a step of length 1."""
        scale = self.map.scale({self.axis.name: float(self.axis.value(z[-1]))}, 1)[0]
        signed = self.map.is_signed[self.branch.free]
        return np.append(
            np.where(signed, np.abs(z[:-1]) + scale / 4, 1 + np.abs(z[:-1] - np.log(scale)) / 8), 1
        )

    def _place(self, z: Any) -> tuple[Vector, dict[sp.Symbol, mpmath.mpf]]:
        parameters = {self.axis.name: self.axis.value(z[-1])}
        return self.branch.coordinates(
            list(map(mpmath.mpf, z[:-1])), parameters, self.depth
        ), parameters

    def _slopes(self, z: Any, at: Vector, image: Vector, jacobian: mpmath.matrix) -> mpmath.matrix:
        """Of the residual in z."""
        slopes = self.branch.residual_slopes(at, image, jacobian)
        slopes[:, slopes.cols - 1] *= self.axis.unit * mpmath.cosh(z[-1])
        return slopes

    def station(self, z: Any, heading: np.ndarray, multiplier: float | None = None) -> Station:
        """At a fixed point, with the tangent that points along the heading."""
        at, parameters = self._place(z)
        z, jacobian, determinant = np.array(z, float), None, 1.0
        tangent = weights = self.weights(z)
        if self.branch.free:
            jacobian = self.branch.jacobian(at, parameters, _SLOPES, in_parameters=True)
            scaled = np.array(self._slopes(z, at, at, jacobian).tolist(), float) * weights
            if not np.isfinite(scaled).all():
                raise Stalled("Its slope is not finite.")
            scaled /= np.abs(scaled).max(axis=1, keepdims=True) + 1e-300
            tangent = np.linalg.svd(scaled)[2][-1] * weights
            determinant = np.linalg.det(scaled[:, :-1])
        if multiplier is None:
            multiplier = self.branch.leading(at, parameters, ROUGH, jacobian)
        leading = complex(multiplier)
        at = self.branch.without_noise(at, ROUGH)
        point = replace(
            self.branch.point, at=tuple(at), slope=abs(leading) if leading.imag else leading.real
        )
        way = np.sign(tangent / weights @ (heading / weights)) or 1
        value = float(parameters[self.axis.name])
        return Station(z, way * tangent, point, value, leading, determinant)

    def at(self, point: Point, value: float, way: int, multiplier: float | None = None) -> Station:
        """At a point that a search found, heading toward larger or smaller values."""
        z = [*self.branch.unknowns(point.at), self.axis.place(value)]
        if self.map.size > 1 and self.branch.free:  # the search in the plane is rough
            try:
                at = Branch(self.map, point).solved(self._place(z)[1], ROUGH, self.depth)
                z = [*self.branch.unknowns(at), z[-1]]
            except ComputationError:  # as at a step size near 0, where the equations are singular
                if point.on_edge:
                    raise
        return self.station(z, way * np.eye(len(z))[-1], multiplier)

    def corrected(self, guess: np.ndarray, normal: np.ndarray, length: float) -> Vector:
        """The fixed point in the plane through the guess that is normal to a direction. After a
        short step it is placed more finely, as the branch bends within that."""
        weights = self.weights(guess)
        row = (normal / weights**2).tolist()
        if self.branch.point.on_edge:  # which does not fold
            self.branch.newton.x, self.branch.newton.inverse = (
                list(map(mpmath.mpf, guess[:-1])),
                None,
            )
            return [
                *self.branch.unknowns(self.branch.solved(self._place(guess)[1], ROUGH, self.depth)),
                guess[-1],
            ]

        @lru_cache(maxsize=1)
        def linearised(*z: mpmath.mpf) -> tuple[Vector, mpmath.matrix]:
            off_plane = mpmath.fdot(row, [a - b for a, b in zip(z, guess.tolist(), strict=True)])
            if not self.branch.free:
                return [off_plane], mpmath.matrix([row])
            at, parameters = self._place(z)
            image, jacobian = self.branch.linearised(at, parameters, ROUGH, in_parameters=True)
            move = self.branch.move(at, image)
            rows = self._slopes(z, at, image, jacobian).tolist()
            return [*move, off_plane], mpmath.matrix([*rows, row])

        newton = Newton(guess.tolist(), weights.tolist())
        bits = [min(_PLACED - mpmath.mag(length), ROUGH.bits - 8)] * len(guess)
        return newton.solve(
            lambda z: linearised(*z)[0], bits, lambda z: linearised(*z)[1], is_close=True
        )

    def joins(self, a: Station, b: Station) -> bool:
        """Whether one smooth arc plainly leads from a to b, with no bifurcation hidden on it."""
        weights = self.weights((a.z + b.z) / 2)
        chord = (b.z - a.z) / weights
        length = np.linalg.norm(chord)
        ends = [s.tangent / weights / np.linalg.norm(s.tangent / weights) for s in (a, b)]
        margins = abs(a.margin) + abs(b.margin)
        return bool(
            all(chord @ end >= _ALIGNED * length for end in ends)
            and abs(a.margin - b.margin) <= 0.03 + 0.6 * margins
            and length <= self._longest(a, margins)
            and self._hides_nothing(a, b, [end * weights * length for end in ends])
        )

    def _hides_nothing(self, a: Station, b: Station, tangents: list[np.ndarray]) -> bool:
        """Two folds, or a crossing of two branches, may lie between ends that look alike. So the
        margin is tried along the cubic through both, and must not head for 0 from either. And the
        parameter must gain what its rates at the ends foretell."""
        if a.point.on_edge:
            return True
        rates, gain = [tangent[-1] for tangent in tangents], b.z[-1] - a.z[-1]
        if rates[0] * rates[1] > 0 and abs(gain) < _GAINED * min(map(abs, rates)):
            return False
        is_cheap = self.map.partials and not self.map.formulas.formulas.dimensions
        weights = _hermite(_CHEAP_PARTS if is_cheap else _PARTS)
        margins = self._margins(weights @ np.array([a.z, b.z, *tangents]))
        inner = margins[2:-2][np.isfinite(margins[2:-2])]
        if a.margin * b.margin <= 0:
            return bool(np.count_nonzero(np.diff(np.sign([a.margin, *inner, b.margin]))) < 3)
        side, least = np.sign(a.margin), min(abs(a.margin), abs(b.margin))
        ends, beside = margins[[0, -1]], margins[[1, -2]]
        ahead = ends + (beside - ends) * _AHEAD / _CLOSE
        return not ((side * inner < least / 2 - _NOISE).any() or (side * ahead < -_NOISE).any())

    def _margins(self, z: np.ndarray) -> np.ndarray:
        """At each row, and nan where its sign is in doubt."""
        if not self.map.partials:
            return 1 - np.array(
                [abs(self.branch.leading(*self._place(x), ROUGH)) for x in z], float
            )
        at = np.zeros((self.map.size, len(z)))
        for i, x in zip(self.branch.free, z.T, strict=False):
            at[i] = x if self.map.is_signed[i] else np.exp(x)
        parameters = {self.axis.name: self.axis.unit * np.sinh(z[:, -1])}
        return 1 - rough_multipliers(self.map, at, parameters)

    def _longest(self, start: Station, margins: float) -> float:
        """Near an eigenvalue 1 the branch may fold twice within the square root of the margin.
        But one that runs into an edge has a margin that only fades, as a power of the distance."""
        if not self.branch.free or start.point.on_edge or start.leading.real <= 0:
            return 4 * _LONGEST
        weights = self.weights(start.z)[:-1][~self.map.is_signed[self.branch.free]]
        return 0.05 + 3 * np.sqrt(margins) + max([0, *(weights - _DEEP)])

    def follow(
        self, start: Station, limits: tuple[float, float], longest: float = _LONGEST
    ) -> Iterator[Station]:
        """The stations after the start, until the parameter reaches one of the limits."""
        low, high = sorted(map(self.axis.place, limits))
        here, length = start, longest / 2
        for _ in range(_MOST_STEPS):
            length = min(length, 0.9 * self._longest(here, abs(here.margin)))
            step = length * here.tangent / np.linalg.norm(here.tangent / self.weights(here.z))
            guess, normal = here.z + step, here.tangent
            if is_last := not low < guess[-1] < high:
                end = high if guess[-1] >= high else low
                share = (end - here.z[-1]) / step[-1]
                guess, normal = here.z + share * step, np.eye(len(step))[-1]
                length = max(share * length, min(length, _CORNER))
            try:
                there = self.station(self.corrected(guess, normal, length), here.tangent)
            except ComputationError:
                there = None
            if (
                there
                and (is_last or low < there.z[-1] < high)
                and self._accepts(here, there, length)
            ):
                before, here = here, there
                yield here
                if is_last:
                    return
                if (
                    max(abs(here.margin), abs(before.margin)) < 1e-6 or np.abs(here.z).max() > 1e12
                ):  # it runs into an edge
                    break
                length = min(2 * length, longest)
            elif (length := length / 3) < _SHORTEST:
                break
        raise Stalled(f"The branch could not be followed past {self.axis.name} = {here.value:.6g}.")

    def _accepts(self, here: Station, there: Station, length: float) -> bool:
        is_near = np.linalg.norm((there.z - here.z) / self.weights(here.z)) < 20 * length
        return self.joins(here, there) or length < _CORNER and bool(is_near)
