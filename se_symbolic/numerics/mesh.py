"""Panels that cover the line: cut at the breaks, graded toward the bends, and sampled.

Edges are integers in units of 2**-point. Panels are halves of halves wherever no break
intervenes, so the same ones recur from step to step and their nodes can be kept.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from math import hypot, inf, isqrt, log2, sqrt

from mpmath import libmp

from se_symbolic.errors import ComputationError
from se_symbolic.numerics.arithmetic import Arithmetic, Number, Size
from se_symbolic.numerics.break_points import BreakPoints
from se_symbolic.numerics.failures import Divergent, NoRoot, OutOfReach, Undefined
from se_symbolic.numerics.features import FeatureKind

# Of a point, a weight to multiply the values by, and the bits that are wanted of them.
Integrand = Callable[[Number, Number, int], Sequence[Number]]
SAMPLE_BITS = 12
_HALF_LOG2_E = (1 << 511) // int(libmp.ln2_fixed(256))  # times 2**256
_FARTHEST = 2_000  # log2; a break point past it is past any weight that can be written down
_MOST_PANELS = 6_000
_STEEPEST = 8  # the degree of an exponent whose value stays sharp far out
_OUTGROWS = "diverges, or falls only past the farthest probe: it outgrows the density"
LEVEL_BITS = 40  # to which two values must agree to show that they do not fall
_LOG_4 = 1.39  # exp(-w**2/2) is 2**-bits at w**2 = bits*log(4)
_RIGHT, _LEFT = 1, 2  # flags of the ways in which a panel rises


def falls(first: Number, before: Number, after: Number) -> bool:
    """Of distance times value at distances in one ratio, along a tail or toward a pole. If it falls
    however slowly, or its rise slows as that of a logarithm does, the integral may converge."""
    least = abs(before) * (1 - 2.0**-LEVEL_BITS)
    return bool(abs(after) < least or abs(after * first) < abs(before) * least)


@dataclass
class Panel:
    low: int
    high: int
    bounds: list[Size] = field(default_factory=list)  # of each component's integral
    spreads: list[Size] = field(default_factory=list)  # how far each varies across it; inf: unknown
    rising: int = 0  # flags of the ways in which some component grows
    unweighted: Size = -inf  # the largest sample, without the Gaussian


def largest_bounds(panels: Sequence[Panel]) -> list[Size]:
    """For each component."""
    return [max(bounds) for bounds in zip(*[panel.bounds for panel in panels], strict=True)]


class Mesh:
    """`gaussian` says that the weight is exp(-w**2/2), and `half` that only w > 0 is covered."""

    def __init__(
        self, k: Arithmetic, f: Integrand, marks: BreakPoints, bits: int, gaussian: bool, half: bool
    ) -> None:
        self.k, self.f, self.bits, self.gaussian, self.half = k, f, bits, gaussian, half
        near = [(c, kind) for c, kind in marks.breaks if k.size(c) < _FARTHEST]
        # Panels end at 0 anyway, and nothing could be evaluated between that and such a break.
        near = [(k.widened(k.zero, k.size(c)) if c.contains(0) else c, kind) for c, kind in near]
        bends = [(c, w) for c, w in marks.bends if k.size(c) < _FARTHEST and k.size(w) < _FARTHEST]
        sizes = [k.middle(c) for c, _ in near if c > 0 or c < 0] + [k.middle(w) for _, w in bends]
        self.point = (k.context.prec + int(min(-min([0, *sizes]), 5_000)) + 72) // 64 * 64
        self.one = 1 << self.point
        widths = {
            k.fixed(c, self.point): max(1, k.fixed(w, self.point))
            for c, w in sorted(bends, key=lambda b: -k.middle(b[1]))
        }
        self.bends = [(c, w) for c, w in widths.items() if w < 4 * self.one + abs(c)]
        self.breaks = self._merged(near)
        self.edges = sorted(self.breaks)
        self.reach = isqrt(int(_LOG_4 * (bits + 8))) + 1  # where the Gaussian falls below 2**-bits

    def _merged(
        self, breaks: list[tuple[Number, FeatureKind]]
    ) -> dict[int, tuple[Number, set[FeatureKind]]]:
        """Breaks that the precision cannot tell apart become one."""
        k, merged, last = self.k, {}, None
        for place, ball, kind in sorted(
            ((k.fixed(c, self.point), c, kind) for c, kind in breaks), key=lambda b: b[0]
        ):
            if last is not None:
                gap = ball - merged[last][0]
                if k.middle(gap) <= max(k.error(gap), k.size(ball) - k.context.prec) + 12:
                    merged[last] = (
                        ball if gap.is_zero() else merged[last][0].union(ball),
                        merged[last][1] | {kind},
                    )
                    continue
            merged[last := place] = (ball, {kind})
        return merged

    def number(self, place: int) -> Number:
        zeros = (place & -place).bit_length() - 1 if place else 0  # short numbers are quicker
        return self.k.exact(place >> zeros, zeros - self.point)

    def weight(self, place: int) -> int:
        """log2 of exp(-w**2/2)."""
        return -(place * place * _HALF_LOG2_E >> 2 * self.point + 256) if self.gaussian else 0

    def sizes(self, place: int) -> list[Size]:
        sizes = [
            self.k.size(value) for value in self.f(self.number(place), self.k.one, SAMPLE_BITS)
        ]
        if inf in sizes:
            where = libmp.to_str(libmp.from_man_exp(place, -self.point), 3)
            if self.gaussian and abs(place) > self.one << self.k.context.prec // 3:
                raise Undefined(f"is undefined or loses all its digits as far out as W = {where}")
            at = f" at W = {where}" if self.gaussian else ""
            raise Undefined(f"is not a finite real number{at}")
        return sizes

    def unbounded(self, places: Sequence[int]) -> ComputationError:
        """For a tail that does not die away. It diverges only if sharp values show that it falls
        no faster than 1/w, as a wide ball may be large where the integrand has cancelled."""
        k = self.k

        def moments(place: int) -> Sequence[Number]:
            distance = max(abs(place).bit_length() - self.point, 0)
            with k.precision(k.context.prec + _STEEPEST * distance):
                w = self.number(place)
                weight = (-w * w / 2).exp() if self.gaussian else k.one
                return [abs(w * value) for value in self.f(w, weight, k.context.prec)]

        for place in places:
            with suppress(Undefined, NoRoot):
                trails = zip(*[moments(place >> back) for back in (4, 2, 0)], strict=True)
                if any(2 * c > a > 0 and not falls(a, b, c) for a, b, c in trails):
                    return Divergent(_OUTGROWS)
        return OutOfReach("The integrand's tail cancels or falls too slowly to be bounded.")

    def unresolved(self, low: int, high: int) -> list[tuple[int, int]]:
        """The bends that are too near and too narrow for this panel."""
        span = 5 * (high - low)
        return [(c, w) for c, w in self.bends if span > 8 * max(low - c, c - high, w)]

    def rate(self, panel: Panel) -> float:
        """The bits that each node gains, if the bends are poles a width from the axis."""
        span, rate = panel.high - panel.low, 3.3
        for c, w in self.bends:
            if max(abs(c - panel.low), w) < 3 * span:
                reach = hypot((c - panel.low) / span, w / span) + hypot(
                    (c - panel.high) / span, w / span
                )
                rate = min(rate, reach)
        return max(2.0, 2 * log2(rate + sqrt(max(0.0, rate * rate - 1))))

    def halves(self, low: int, high: int) -> list[tuple[int, int]]:
        near, far = sorted((abs(low), abs(high)))
        if near >= self.one and far > 4 * near:  # far out, step by doubling
            cut = (1 << near.bit_length()) * (1 if low > 0 else -1)
        else:
            shift = max(0, (high - low).bit_length() - 3)
            cut = ((low + high >> 1) + (1 << shift >> 1)) >> shift << shift
        return [(low, cut), (cut, high)]

    def divisible(self, low: int, high: int) -> bool:
        return high - low > max(16, max(abs(low), abs(high)) >> self.k.context.prec - 12)

    def cut(self, low: int, high: int) -> list[tuple[int, int]]:
        """A range cut at the breaks, and graded where the weight is sure to matter."""
        inside = self.edges[bisect_left(self.edges, low + 1) : bisect_left(self.edges, high)]
        todo, done = list(pairwise([low, *inside, high])), []
        while todo:
            a, b = todo.pop()
            matters = min(abs(a), abs(b)) < self.reach * self.one
            if matters and self.unresolved(a, b) and self.divisible(a, b):
                todo += self.halves(a, b)
            else:
                done.append((a, b))
        return done

    def first_cuts(self) -> list[tuple[int, int]]:
        edges = [0, 2 * self.one]
        while edges[-1] < self.reach * self.one:
            edges.append(2 * edges[-1])
        cuts = []
        for side in (1,) if self.half else (1, -1):
            farthest = max([0, *[side * c for c in self.edges], *[side * c for c, _ in self.bends]])
            beyond = [1 << farthest.bit_length() + 1] if farthest >= edges[-1] else []
            for a, b in pairwise([*edges, *beyond]):
                cuts += self.cut(*sorted((side * a, side * b)))
        return sorted(cuts)

    def sampled(self, low: int, high: int) -> Panel:
        """Bound each integral from three samples: a parabola through their logarithms."""
        span, panel = high - low, Panel(low, high)
        places = [low + span * n // 64 for n in (7, 32, 57)]
        unresolved = self.unresolved(low, high)
        extra = [
            min(max(c + w // 3, low + (span >> 20)), high - (span >> 20)) for c, w in unresolved
        ]
        samples = [self.sizes(place) for place in places + extra]
        weights = [self.weight(place) for place in places]
        length, nearest = span.bit_length() - self.point, self.weight(min(abs(low), abs(high)))
        for sizes in zip(*samples, strict=True):
            largest = max(sizes)
            panel.unweighted = max(panel.unweighted, largest)
            if largest == -inf:
                bound, spread = largest, 0.0
            elif unresolved or -inf in sizes or span > 3 * min(abs(low), abs(high)) > 3 * self.one:
                bound = largest + nearest + 4
                spread = nearest - weights[1] if not unresolved and span <= 2 * self.one else inf
            else:
                a, b, c = (int(size) + weight for size, weight in zip(sizes, weights, strict=True))
                bound, spread = _parabola(a, b, c)
            if largest != -inf and sizes[0] != -inf and sizes[2] != -inf:
                trend = sizes[2] + weights[2] - sizes[0] - weights[0]
                panel.rising |= _RIGHT if trend > 6 else _LEFT if trend < -6 else 0
            panel.bounds.append(bound + length)
            panel.spreads.append(spread)
        return panel

    def panels(self) -> list[Panel]:
        """Extend the tails until they die away, and halve what is too steep to integrate."""
        panels = [self.sampled(*cut) for cut in self.first_cuts()]
        limit = max(-panels[0].low, panels[-1].high) << 100
        while len(panels) < _MOST_PANELS:
            tops = largest_bounds(panels)
            ends = [(panels[-1], panels[-1].high, _RIGHT)]
            if not self.half:
                ends.append((panels[0], panels[0].low, _LEFT))
            growing = [e for p, e, way in ends if p.rising & way or self.matters(p, tops)]
            if far := [edge for edge in growing if abs(edge) > limit]:
                raise self.unbounded([edge >> back for edge in far for back in (0, 60, 90)])
            for edge in growing:
                more = [self.sampled(*cut) for cut in sorted(self.cut(*sorted((edge, 2 * edge))))]
                panels = panels + more if edge > 0 else more + panels
            if growing:
                continue
            steep = [self.too_steep(panel, tops) for panel in panels]
            if not any(steep):
                return panels
            panels = [
                part
                for panel, split in zip(panels, steep, strict=True)
                for part in (
                    [self.sampled(*half) for half in self.halves(panel.low, panel.high)]
                    if split
                    else [panel]
                )
            ]
        raise OutOfReach("The integrand has more features than quadrature can resolve.")

    def matters(self, panel: Panel, tops: Sequence[Size]) -> bool:
        return any(b > top - self.bits - 4 for b, top in zip(panel.bounds, tops, strict=True))

    def too_steep(self, panel: Panel, tops: Sequence[Size]) -> bool:
        for bound, spread, top in zip(panel.bounds, panel.spreads, tops, strict=True):
            if spread > self.bits + 40 and bound > top - self.bits - 4:
                return self.divisible(panel.low, panel.high)
        return False


def _parabola(a: int, b: int, c: int) -> tuple[Size, Size]:
    """The top and the range on a panel, from values at 7/64, 1/2 and 57/64 of the way."""
    slope, bend = (c - a) * 16 // 25, (a + c - 2 * b) * 512 // 625
    ends = [b - slope + bend, b + slope + bend]
    peak = b + slope * slope // (-4 * bend) if abs(slope) < -2 * bend else b
    top = max(a, b, c, peak, *ends)
    return top + 1, top - min(a, b, c, *ends)
