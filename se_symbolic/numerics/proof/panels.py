"""Stretches of the line, with what quadrature needs of them that no integrand changes.

Panels are halves of halves wherever no break intervenes, so the same ones recur from step to step.
An end may be a ball: then all that is computed holds for the true end within it.
"""

from functools import cache, lru_cache
from math import inf

from flint import acb, arb, ctx

from se_symbolic.expressions import balls
from se_symbolic.expressions.balls import HALF, Ball, Size, size
from se_symbolic.numerics.proof.boxes import Box

Rule = tuple[list[Ball], list[Ball]]  # nodes and weights
_OFF_CENTRE = arb(0.2360679774997898)  # where no symmetry or round number puts a zero or a peak


class Panel:
    def __init__(self, low: Ball, high: Ball, is_round: bool = False) -> None:
        self.is_round = is_round  # then it recurs
        self.low, self.high, self.hull = low, high, low.union(high)
        self.centre, self.half = (low + high) * HALF, (high - low) * HALF
        self.length = size(self.half) + 1
        self.depth = size(self.hull) - self.length  # the bits that tell its ends apart
        self.is_sharp = self.half.rel_accuracy_bits() > 4 and self.half > 0
        self.sample = (self.centre + self.half * _OFF_CENTRE).mid()
        self.density = _density(self.hull.abs_lower())
        self._ellipses: dict[int, tuple[Box, Size]] = {}

    def is_divisible(self) -> bool:
        return self.is_sharp and self.depth < ctx.prec - 10

    def ellipse(self, rate: int) -> tuple[Box, Size]:
        """A box round the ellipse with rho = 2**(rate/2), and a bound of exp(-w**2/2) in it."""
        if rate not in self._ellipses:
            with balls.precision(64 + 2 * int(max(size(self.hull), self.depth, 0))):
                a, b = ((self.half * axis).abs_upper() for axis in _axes(rate))
                c, norm = abs(self.centre), a * a + b * b
                # The largest y**2 - x**2 is at the near vertex, or else on the flank.
                top = -(c - a) * (c - a) if c * a > norm else b * b * (1 - c * c / norm)
                box = acb(self.centre + arb(0, a), arb(0, b))
                self._ellipses[rate] = box, balls.size_of_exp(top * HALF)
        return self._ellipses[rate]


def _density(w: Ball) -> Size:
    if w < 1e6:
        return balls.size_of_exp(-HALF * w * w)
    with balls.precision(64 + 2 * int(min(size(w), 50_000))):
        return balls.size_of_exp(-HALF * w * w)


def density_at(panel: Panel) -> Size:
    """Of the mass that a sample stands for: far out, only that within 1/w of it."""
    reach = min(panel.length - 1, -max(0, size(panel.sample)))
    return _density(abs(panel.sample)) + reach if reach != -inf else reach


@cache
def _axes(rate: int) -> tuple[Ball, Ball]:
    rho = arb((1, rate)).sqrt()
    return (rho + 1 / rho) * HALF, (rho - 1 / rho) * HALF


def panel(low: Ball, high: Ball) -> Panel:
    if low.is_exact() and high.is_exact() and max(low.bits(), high.bits()) < 24:
        return _round(low.man_exp(), high.man_exp())
    return Panel(low, high)


@lru_cache(maxsize=4_000)
def _round(low: tuple[int, int], high: tuple[int, int]) -> Panel:
    with balls.precision(128):
        return Panel(arb(low), arb(high), is_round=True)


@lru_cache(maxsize=4_000)
def halves(whole: Panel) -> tuple[Panel, Panel]:
    """Cut at the roundest number near the centre."""
    step = arb((1, int(whole.length) - 3))
    cut = ((whole.centre / step + HALF).mid().floor() * step).mid()
    return panel(whole.low, cut), panel(cut, whole.high)


def order_for(wanted: float) -> int:
    """One of few orders, so that rules are reused."""
    step = max(2, 1 << int(wanted).bit_length() >> 3)
    return max(2, -(-int(wanted) // step) * step)


@lru_cache(maxsize=300)
def legendre(order: int, bits: int) -> list[tuple[Ball, Ball]]:
    with balls.precision(bits):
        half = [arb.legendre_p_root(order, i, weight=True) for i in range(order // 2)]
        return half + [(-x, weight) for x, weight in half]


@lru_cache(maxsize=600)
def rule(panel: Panel, order: int, bits: int, gaussian: bool) -> Rule:
    """Gauss-Legendre on the panel, with exp(-w**2/2) in the weights."""
    with balls.precision(bits):
        centre, half = (panel.low + panel.high) * HALF, (panel.high - panel.low) * HALF
        nodes = [centre + half * x for x, _ in legendre(order, bits)]
        weights, scale = [half * weight for _, weight in legendre(order, bits)], -HALF
        if gaussian:
            weights = [
                weight * (scale * w * w).exp() for w, weight in zip(nodes, weights, strict=True)
            ]
        return nodes, weights
