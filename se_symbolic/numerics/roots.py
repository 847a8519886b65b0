"""Values of `Root` nodes, in balls and in float64."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.binders import NoDerivative
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.implicit import Root
from se_symbolic.numerics.arithmetic import Arithmetic, Number
from se_symbolic.numerics.break_points import root_between, sign_changes
from se_symbolic.numerics.doubts import doubt
from se_symbolic.numerics.failures import NoRoot
from se_symbolic.numerics.floats import Floats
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
        if self.node.direction:
            bracket = self._gallop(k, h, ends)
        else:
            bracket = self._scan(k, h, ends, values)
            doubt("only a scan shows that a root is the only one")
        if len(bracket) == 1:
            doubt("a root is taken to lie at an end of its range")
            return bracket[0]
        a, b = bracket
        found = root_between(k, h, a, h(a), b, h(b), k.context.prec)
        return _bracketed(k, h, found, a, b) if self.node.direction else found

    def _place(self, k: Arithmetic, ends: Sequence[Number], index: int) -> Number:
        """It rises with the index, and nears a finite end geometrically."""
        (low, high), (octaves, quarters) = ends, divmod(index, 4)
        distance = k.exact(4 + quarters, octaves - 2)
        if all(self.finite):
            return (low + (high - low) * distance / (k.one + distance)).mid()
        if any(self.finite):
            return (low + distance if self.finite[0] else high - k.one / distance).mid()
        return (distance - k.one / distance).mid()

    def _gallop(self, k: Arithmetic, h: Scalar, ends: Sequence[Number]) -> list[Number]:
        """For an h that only rises or falls: from the middle toward the root, then by halves."""

        def side(index: int) -> int:
            value = h(self._place(k, ends, index))
            return self.node.direction * (int(value < 0) - int(value > 0))

        near = 0
        if not (way := side(near)):
            near, way = -1, side(-1)
        is_resolved = not self.finite[way > 0] or ends[way > 0].is_zero()  # however near it is
        far, last = near + 4 * way, _FARTHEST if is_resolved else 4 * k.context.prec
        while way and side(far) != -way and abs(far) <= last:
            near, far = far if side(far) == way else near, 2 * far + 4 * way
        if not way or abs(far) > last:
            return self._at_an_end(k, h, ends, way)
        while abs(far - near) > 4 and (found := side(middle := (near + far) // 2)):
            near, far = (middle, far) if found == way else (near, middle)
        return [self._place(k, ends, index) for index in (near, far)]

    def _at_an_end(
        self, k: Arithmetic, h: Scalar, ends: Sequence[Number], way: int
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
        self, k: Arithmetic, h: Scalar, ends: Sequence[Number], values: Values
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
        changes = [[a, b] for (a, before), (b, after) in pairwise(signed) if before != after]
        found = [bracket for bracket in changes if _is_crossing(k, h, *bracket)]
        # A zero that is no crossing counts where it touches, and at an end if there is no other.
        zeros = [p for p, v in signs if v.is_zero() and not any(a < p < b for a, b in changes)]
        at_ends = [p for p in zeros if any(p is end for end in ends)]
        found += [[p] for p in zeros if not any(p == end for end in at_ends)]
        found = found or [[p] for p in at_ends]
        if changes and not found:
            raise NoRoot(f"{text(self.node)} has no root: its sign changes at a jump or a pole.")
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


def _is_crossing(k: Arithmetic, h: Scalar, a: Number, b: Number) -> bool:
    """Whether h falls toward its change of sign, as it does not at a jump or a pole."""
    found = root_between(k, h, a, h(a), b, h(b), _SCAN_BITS)
    is_narrow = k.error(found) < k.size(b - a) - 2 * _CLOSER
    return not is_narrow or k.size(h(found.mid())) < max(k.size(h(a)), k.size(h(b))) - _CLOSER


def _bracketed(k: Arithmetic, h: Scalar, near: Number, a: Number, b: Number) -> Number:
    """A ball about the root of a monotone h, at whose ends it has different signs."""
    radius = max(k.error(near), k.size(near) - k.context.prec) + 1
    while -inf < radius < k.size(b - a) - 2:
        ends = [near.mid() + k.exact(side, int(radius)) for side in (-1, 1)]
        if h(ends[0]) * h(ends[1]) < 0:
            return ends[0].union(ends[1])
        radius += 4
    if not (near.is_exact() and h(near).is_zero()):
        doubt("a root could not be bracketed")
    return near


def _tolerant(k: Arithmetic, function: Callable[[Number], Sequence[Number]]) -> Scalar:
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
