"""Adaptive Gauss-Legendre quadrature of several integrands at once, in a ball arithmetic.

The radius of each result holds the rounding errors, the estimated error of the rule, and
whatever was left out as negligible.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, repeat
from math import hypot, inf, sqrt
from typing import Any

from se_symbolic.numerics import legendre
from se_symbolic.numerics.arithmetic import Arithmetic, Number, Size
from se_symbolic.numerics.break_points import BreakPoints, OutOfReach
from se_symbolic.numerics.features import FeatureKind
from se_symbolic.numerics.mesh import SAMPLE_BITS, Mesh, Panel, Undefined
from se_symbolic.numerics.singularities import Approach, approach

_MOST_NODES = 120_000


@lru_cache(maxsize=200)
def _rule(k: Arithmetic, order: int, point: int) -> tuple[list[Number], Any]:
    with k.precision(point):
        return k.rule(order, point)


@lru_cache(maxsize=600)
def _nodes(
    k: Arithmetic, low: int, high: int, point: int, order: int, prec: int, gaussian: bool
) -> tuple[list[Number], list[Number], Any]:
    """A panel's nodes, the weight exp(-w**2/2) times half its length at each, and the rule."""
    standard, matrix = _rule(k, order, (prec + 80) // 64 * 64)
    middle, half = k.exact(low + high, -point - 1), k.exact(high - low, -point - 1)
    nodes, scale = [middle + half * node for node in standard], -k.half
    weights = [half * (scale * w * w).exp() for w in nodes] if gaussian else [half] * order
    return nodes, weights, matrix


def _order(wanted: float, variant: int) -> int:
    """One of few orders, so that rules are reused. Two variants share no node."""
    step = max(4, 1 << int(wanted).bit_length() >> (4 if wanted < 128 else 3))
    return max(4, -(-int(wanted - 2 * variant) // step) * step) + 2 * variant


class Quadrature:
    """The integral of f over a mesh, each component to 2**-bits of the integral of its size."""

    def __init__(self, mesh: Mesh, panels: list[Panel], variant: int) -> None:
        self.mesh, self.k, self.variant, self.nodes = mesh, mesh.k, variant, 0
        self.panels = panels
        tops = [max(bounds) for bounds in zip(*[panel.bounds for panel in panels], strict=True)]
        self.tolerances = [top - mesh.bits for top in tops]
        self.sums = [self.k.zero] * len(tops)

    def total(self) -> list[Number]:
        mesh = self.mesh
        cuts = {}
        for place, (ball, kinds) in mesh.breaks.items():
            if place >= 0 or not mesh.half:
                self.allow_for_position(place, ball)
                for side in (1, -1) if kinds != {FeatureKind.BREAK} else ():
                    cuts[place, side] = approach(mesh, place, side, self.tolerances)
        todo = list(self.panels)
        while todo:
            panel = todo.pop()
            ends = [(panel.low, 1), (panel.high, -1)]
            singular = [
                end for end in ends if end in cuts and FeatureKind.BRANCH in mesh.breaks[end[0]][1]
            ]
            wanted = max(
                (
                    b - tol
                    for b, tol in zip(panel.bounds, self.tolerances, strict=True)
                    if b != -inf
                ),
                default=-inf,
            )
            if wanted < -4 or not mesh.divisible(panel.low, panel.high):
                self.widen([bound + 2 for bound in panel.bounds])
            elif len(singular) == 1:
                self.toward(*singular[0], panel.high - panel.low, cuts[singular[0]])
            elif singular or not self.integrate(panel, max(1, int(wanted) + 1)):
                todo += [mesh.sampled(*half) for half in mesh.halves(panel.low, panel.high)]
        return self.sums

    def widen(self, errors: Sequence[Size]) -> None:
        self.sums = [self.k.widened(s, error) for s, error in zip(self.sums, errors, strict=True)]

    def integrate(self, panel: Panel, wanted: int) -> bool:
        """Add the panel's integral, unless it needs halving."""
        k, mesh = self.k, self.mesh
        spread = min(max(panel.spreads), mesh.bits + 40)
        order = _order(
            hypot(wanted / mesh.rate(panel), 0.32 * sqrt(spread * wanted)) + 2, self.variant
        )
        for _ in range(2):
            self.nodes += order
            if self.nodes > _MOST_NODES:
                raise OutOfReach(
                    "The integrand oscillates or bends more than quadrature can resolve."
                )
            nodes, weights, matrix = _nodes(
                k, panel.low, panel.high, mesh.point, order, k.context.prec, mesh.gaussian
            )
            projections = k.project(matrix, list(map(mesh.f, nodes, weights, repeat(wanted + 1))))
            if not all(column[0].is_finite() for column in projections):
                raise Undefined("is not a finite real number everywhere")
            errors = [
                self.rule_error(*each, order)
                for each in zip(projections, panel.bounds, panel.spreads, strict=True)
            ]
            allowed = [
                max(t, k.error(c[0]) + 3) for t, c in zip(self.tolerances, projections, strict=True)
            ]
            lacking = max((e - a for e, a in zip(errors, allowed, strict=True) if e > a), default=0)
            if not lacking:
                self.sums = [s + c[0] for s, c in zip(self.sums, projections, strict=True)]
                self.widen(errors)
                return True
            if lacking > wanted / 3 + 6:
                break
            order = _order(
                order * (1 + (lacking + 4) / max(wanted - lacking, 10)) + 2, self.variant
            )
        return False

    def rule_error(self, column: Sequence[Number], bound: Size, spread: Size, order: int) -> Size:
        """The last Legendre coefficients, carried on at their rate to degree 2*order."""
        sizes = [self.k.middle(c) for c in column]
        last, earlier, noise = max(sizes[1:3]), max(sizes[3:]), self.k.error(column[0])
        if last <= noise + 2:
            return noise
        degrees = legendre.watched_degrees(order)
        by_rate = last + int(
            min(0, max(last - earlier, -10_000)) * (order + 1) / (degrees[0] - degrees[2])
        )
        by_square = 2 * last - max(*sizes, min(bound - 4, sizes[0] + 8))
        # Down a steep Gaussian flank the decay speeds up, and squaring understates it.
        by_square -= (
            int(min(spread, sizes[0] - last) // 3) if spread > 24 and sizes[0] > last else 0
        )
        return max(by_rate, by_square + 4) if earlier != -inf else last

    def allow_for_position(self, place: int, ball: Number) -> None:
        """A break is known only to within its radius, and may hide a second one."""
        radius = self.k.error(ball)
        if radius != -inf:
            sizes = [
                self.k.size(v)
                for v in self.mesh.f(self.k.widened(ball, radius + 1), self.k.one, SAMPLE_BITS)
            ]
            self.widen(
                [s + self.mesh.weight(place) + radius + 2 if s != inf else -inf for s in sizes]
            )

    def toward(self, place: int, side: int, length: int, cut: Approach) -> None:
        """A panel that ends at a cusp, in the logarithm of the distance from it."""
        k, mesh = self.k, self.mesh
        centre, span = mesh.breaks[place][0], mesh.number(side * length)

        def f(u: Number, weight: Number, bits: int) -> Sequence[Number]:
            offset = span * (-u).exp()
            w = centre + offset
            weight *= abs(offset) * ((-k.half * w * w).exp() if mesh.gaussian else k.one)
            return mesh.f(w, weight, bits)

        inner = Mesh(k, f, BreakPoints(), mesh.bits, gaussian=False, half=True)
        end = max(1, int(0.69 * (length.bit_length() - mesh.point - cut.nearest)))
        edges = [0, *[1 << n for n in range(end.bit_length()) if 1 << n < end], end]
        panels = [inner.sampled(a * inner.one, b * inner.one) for a, b in pairwise(edges)]
        quadrature = Quadrature(inner, panels, self.variant)
        quadrature.tolerances = self.tolerances
        self.sums = [a + b for a, b in zip(self.sums, quadrature.total(), strict=True)]
        self.widen([size + 2 for size in cut.left])
