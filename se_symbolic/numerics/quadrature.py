"""Adaptive quadrature with an estimated error, for what `proof/` cannot enclose.

The radius of each result holds the rounding errors, the estimated error of the rule, and
whatever was left out as negligible. `MpmathQuadrature` takes each panel with `mpmath.quad`.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise, repeat
from math import hypot, inf, sqrt
from typing import Any

import mpmath
from flint import arb_mat
from mpmath.calculus.quadrature import GaussLegendre

from se_symbolic.expressions.balls import to_mpf
from se_symbolic.numerics.arithmetic import Arithmetic, Number, Size
from se_symbolic.numerics.break_points import BreakPoints
from se_symbolic.numerics.failures import OutOfReach, Undefined
from se_symbolic.numerics.features import FeatureKind
from se_symbolic.numerics.mesh import SAMPLE_BITS, Mesh, Panel, largest_bounds
from se_symbolic.numerics.proof.panels import legendre
from se_symbolic.numerics.singularities import Approach, approach

_LOG_2 = 0.69


def _watched_degrees(order: int) -> tuple[int, ...]:
    """The last two Legendre coefficients, and two earlier ones to show how fast they fall."""
    earlier = order - 1 - 2 * max(1, order // 8)
    return order - 1, order - 2, earlier, earlier - 1


@lru_cache(maxsize=200)
def _rule(k: Arithmetic, order: int, point: int) -> tuple[list[Number], Any]:
    """Nodes, and the matrix from values to the integral and the watched coefficients."""
    pairs = legendre(order, point)
    with k.precision(point):
        rows = [
            [(weight * x.legendre_p(degree)).mid() for x, weight in pairs]
            for degree in (0, *_watched_degrees(order))
        ]
    return [x.mid() for x, _ in pairs], arb_mat(rows)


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

    most_nodes = 120_000

    def __init__(self, mesh: Mesh, panels: list[Panel], variant: int) -> None:
        self.mesh, self.k, self.variant, self.nodes = mesh, mesh.k, variant, 0
        self.panels = panels
        tops = largest_bounds(panels)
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

    def spend(self, nodes: int) -> None:
        self.nodes += nodes
        if self.nodes > self.most_nodes:
            raise OutOfReach("The integrand oscillates or bends more than quadrature can resolve.")

    def integrate(self, panel: Panel, wanted: int) -> bool:
        """Add the panel's integral, unless it needs halving."""
        k, mesh = self.k, self.mesh
        spread = min(max(panel.spreads), mesh.bits + 40)
        order = _order(
            hypot(wanted / mesh.rate(panel), 0.32 * sqrt(spread * wanted)) + 2, self.variant
        )
        for _ in range(2):
            self.spend(order)
            nodes, weights, matrix = _nodes(
                k, panel.low, panel.high, mesh.point, order, k.context.prec, mesh.gaussian
            )
            values = arb_mat(list(map(mesh.f, nodes, weights, repeat(wanted + 1))))
            projections = (matrix * values).transpose().tolist()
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
        degrees = _watched_degrees(order)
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
        end = max(1, int(_LOG_2 * (length.bit_length() - mesh.point - cut.nearest)))
        edges = [0, *[1 << n for n in range(end.bit_length()) if 1 << n < end], end]
        panels = [inner.sampled(a * inner.one, b * inner.one) for a, b in pairwise(edges)]
        quadrature = type(self)(inner, panels, self.variant)
        quadrature.tolerances = self.tolerances
        self.sums = [a + b for a, b in zip(self.sums, quadrature.total(), strict=True)]
        self.widen([size + 2 for size in cut.left])


class _Gauss(GaussLegendre):
    """With Arb's nodes, as mpmath is slow to find them. Those of its default rule come so near
    the ends that a removable singularity there leaves only noise."""

    def calc_nodes(self, degree: int, prec: int, verbose: bool = False) -> list[tuple[Any, Any]]:
        return [(to_mpf(x), to_mpf(weight)) for x, weight in legendre(3 << degree, prec + 32)]


_gauss = cache(_Gauss)  # one rule, which keeps its nodes


class MpmathQuadrature(Quadrature):
    most_nodes = 600_000

    def integrate(self, panel: Panel, wanted: int) -> bool:
        """Each component is scaled to about 1, since `mpmath.quad` controls the absolute error."""
        k, mesh = self.k, self.mesh
        middle, half = (
            k.exact(n, -mesh.point - 1) for n in (panel.high + panel.low, panel.high - panel.low)
        )

        @cache
        def at(x: mpmath.mpf) -> Sequence[Number]:
            w = middle + half * k.from_mpf(x)
            weight = half * (-k.half * w * w).exp() if mesh.gaussian else half
            self.spend(1)
            values = mesh.f(w, weight, wanted + 1)
            if not all(value.is_finite() for value in values):
                raise Undefined("is not a finite real number everywhere")
            return values

        bits = (wanted + 39) // 32 * 32  # mpmath keeps its nodes by precision

        def component(i: int, unit: Size) -> tuple[Number, Size, Size]:
            # It would chase rounding errors to its highest degree, so they are scaled out of sight.
            noise = [k.error(at(mpmath.mpf(x))[i]) + 1 for x in (-0.9, 0.2, 0.9)]
            unit = max(unit, max(noise) + bits)

            def scaled(x: mpmath.mpf) -> mpmath.mpf:
                noise.append(k.error(at(x)[i]) + 1)
                return mpmath.ldexp(k.to_mpf(at(x)[i]), -unit)

            with mpmath.workprec(bits):
                value, error = mpmath.quad(scaled, [-1, 1], method=_gauss, error=True)
            error = max(mpmath.mag(error) if error else -inf, 1 - bits, mpmath.mag(value) - bits)
            return k.from_mpf(mpmath.ldexp(value, unit)), error + unit, max(noise)

        found = [component(i, 0 if b == -inf else int(b)) for i, b in enumerate(panel.bounds)]
        errors = [
            -inf if v.is_zero() and b == -inf else e
            for (v, e, _), b in zip(found, panel.bounds, strict=True)
        ]
        noises = [noise for *_, noise in found]
        if any(e > max(t, n + 3) for e, t, n in zip(errors, self.tolerances, noises, strict=True)):
            return False
        self.sums = [s + value for s, (value, *_) in zip(self.sums, found, strict=True)]
        self.widen([max(pair) + 1 for pair in zip(errors, noises, strict=True)])
        return True
