"""Values of `Root` nodes, in balls and in float64."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.binders import NoDerivative
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.implicit import Root
from se_symbolic.numerics.arithmetic import Arithmetic, Number
from se_symbolic.numerics.break_points import root_between, sign_changes
from se_symbolic.numerics.floats import Floats
from se_symbolic.numerics.mesh import NoRoot
from se_symbolic.numerics.precision import is_signed
from se_symbolic.numerics.program import Program, Values
from se_symbolic.syntax.text import text

Scalar = Callable[[Number], Number]
# Places along the range, in quarters of an octave from its middle: dense there, and sparse far out.
_SCAN = sorted(
    {side * n for side in (1, -1) for n in (*range(20), *range(20, 64, 4), 80, 128, 256)}
)
_SCAN_BITS, _FARTHEST = 64, 4 * 4_096
_CLOSER = 12  # bits by which h must fall toward a root, or else it jumps there
_FLOAT_RADIUS = 2.0**-44


class RootFinder:
    def __init__(self, node: Root) -> None:
        (self.u,), (h, *ends), self.node = node.variables, node.parts[:3], node
        self.finite = [not end.is_infinite for end in ends]
        self.h = Program([h], self.u)
        self.ends = Program([0 if end.is_infinite else end for end in ends])

    @cached_property
    def slope(self) -> Program | None:
        with suppress(NoDerivative):
            return Program([derivative(self.node.parts[0], self.u)], self.u)
        return None

    def in_balls(self, k: Arithmetic, values: Values) -> Number:
        if not all(value.is_finite() for value in values.values()):
            return k.nan
        bound, ends = self.h.bind(k, values), self.ends(k, values)

        def h(u: Number) -> Number:
            return bound(u)[0]

        if all(self.finite) and ends[1] - ends[0] <= 0:
            raise NoRoot(f"The range of {text(self.node)} is empty here.")
        bracket = (self._gallop if self.node.direction else self._scan)(k, h, ends, values)
        if len(bracket) == 1:
            return bracket[0]
        a, b = bracket
        found = root_between(k, h, a, h(a), b, h(b), k.context.prec)
        is_narrow = k.error(found) < k.size(b - a) - 2 * _CLOSER
        is_small = k.size(h(found.mid())) < max(k.size(h(a)), k.size(h(b))) - _CLOSER
        if is_narrow and not (is_small or self.node.direction):
            raise NoRoot(f"{text(self.node)} has no root: its sign changes at a jump or a pole.")
        return found

    def _place(self, k: Arithmetic, ends: tuple[Number, ...], index: int) -> Number:
        """It rises with the index, and nears a finite end geometrically."""
        (low, high), (octaves, quarters) = ends, divmod(index, 4)
        distance = k.exact(4 + quarters, octaves - 2)
        if all(self.finite):
            return (low + (high - low) * distance / (k.one + distance)).mid()
        if any(self.finite):
            return (low + distance if self.finite[0] else high - k.one / distance).mid()
        return (distance - k.one / distance).mid()

    def _gallop(
        self, k: Arithmetic, h: Scalar, ends: tuple[Number, ...], values: Values
    ) -> list[Number]:
        """For an h that only rises or falls: from the middle toward the root, then by halves."""

        def side(index: int) -> int:
            value = h(self._place(k, ends, index))
            return self.node.direction * (int(value < 0) - int(value > 0))

        near = 0
        if not (way := side(near)):
            near, way = -1, side(-1)
        far, last = near + 4 * way, 4 * k.context.prec if self.finite[way > 0] else _FARTHEST
        while way and side(far) != -way and abs(far) <= last:
            near, far = far if side(far) == way else near, 2 * far + 4 * way
        if not way or abs(far) > last:
            return self._at_an_end(k, h, ends, way)
        while abs(far - near) > 4 and (found := side(middle := (near + far) // 2)):
            near, far = (middle, far) if found == way else (near, middle)
        return [self._place(k, ends, index) for index in (near, far)]

    def _at_an_end(
        self, k: Arithmetic, h: Scalar, ends: tuple[Number, ...], way: int
    ) -> list[Number]:
        if not way:
            return [k.nan]  # h has no sign at this precision
        if self.finite[way > 0]:
            end, value = ends[way > 0], h(ends[way > 0])
            if self.node.is_clamped or value.is_finite() and not is_signed(value):
                return [k.widened(end, max(k.size(end), 0) - k.context.prec)]
            if is_signed(value) and (value > 0) == (self.node.direction * way > 0):
                return [end, end + k.exact(-way, max(k.size(end), 0) - k.context.prec // 2)]
        raise NoRoot(f"{text(self.node)} has no root: it keeps one sign. Change its range.")

    def _scan(
        self, k: Arithmetic, h: Scalar, ends: tuple[Number, ...], values: Values
    ) -> list[Number]:
        """At points across the range, and at each extreme between them."""
        points = [self._place(k, ends, index) for index in _SCAN]
        points += [end for end, finite in zip(ends, self.finite, strict=True) if finite]
        with k.precision(_SCAN_BITS):
            rough = _tolerant(k, self.h.bind(k, values))
            points.sort(key=k.to_mpf)
            if self.slope:
                turns = sign_changes(k, _tolerant(k, self.slope.bind(k, values)), points, 24)
                points = sorted([*points, *[turn.mid() for turn in turns]], key=k.to_mpf)
            signs = [(point, rough(point)) for point in points]
        signed = [(point, value > 0) for point, value in signs if is_signed(value)]
        found = [[a, b] for (a, before), (b, after) in pairwise(signed) if before != after]
        for point, value in signs:  # a zero that is no crossing: at an end, or where it touches
            inside = any(point - a > 0 and b - point > 0 for a, b in found)
            if value.is_zero() and not inside:
                found.append([point])
        if len(found) != 1:
            places = " and ".join(f"{k.to_float(bracket[0]):.3g}" for bracket in found[:2])
            what = f"several roots, near {places}" if found else "no root that a scan finds"
            raise NoRoot(f"{text(self.node)} has {what}. Change its range.")
        return found[0]

    def in_floats(self, k: Floats, values: Values) -> Any:
        """By halving the floats themselves, for an h that only rises or falls. Else nan."""
        shape = np.broadcast_shapes(*[np.shape(k.parts(value)[0]) for value in values.values()])
        if not self.node.direction:
            return k.number(np.full(shape, np.nan))
        bound = self.h.bind(k, values)

        def rise(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            middle, radius = k.parts(bound(k.number(u))[0])
            return self.node.direction * middle, radius

        low, high = (
            np.broadcast_to(_ordinal(k.parts(end)[0] if finite else side * np.inf), shape)
            for end, finite, side in zip(self.ends(k, values), self.finite, (-1, 1), strict=True)
        )
        for _ in range(64):
            middle = low // 2 + high // 2
            u, (value, _) = _float(middle), rise(_float(middle))
            below = np.where(np.isnan(value), (u < 0) == (np.abs(u) > 1), value < 0)
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        found = _float(high)
        radius = _FLOAT_RADIUS * np.abs(found) + 1e-300
        (left, left_error), (right, right_error) = rise(found - radius), rise(found + radius)
        sure = (left < -left_error) & (right > right_error)
        return k.number(
            np.where((left <= 0) & (right >= 0), found, np.nan), np.where(sure, radius, np.inf)
        )


def _tolerant(k: Arithmetic, function: Callable[[Number], tuple]) -> Scalar:
    """Far out in a range, a mean may be out of reach."""

    def value(u: Number) -> Number:
        try:
            return function(u)[0]
        except NoRoot:
            raise
        except ComputationError:
            return k.nan

    return value


def _ordinal(u: Any) -> np.ndarray:
    """The place of a float among all floats."""
    return np.sign(u).astype(np.int64) * np.abs(np.asarray(u, float)).view(np.int64)


def _float(ordinal: np.ndarray) -> np.ndarray:
    return np.sign(ordinal) * np.asarray(np.abs(ordinal)).view(float)
