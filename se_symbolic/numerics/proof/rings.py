"""Where the trapezoid rule may run for a fixed integrand h, and what it errs by.

It integrates h(x)*exp(-rate*x**2/2) in t, where x = a*sinh(t), on the nodes t = (k + 1/2)*step.
Let h be analytic on the rectangle |Re t| <= T, |Im t| <= angle, with T a multiple of the step. By
the residue theorem the error up to T is at most the integral of the integrand's size around it,
weighted by 1/(exp(2*pi*angle/step) - 1) above and below, and by exp(-2*pi*|Im t|/step) on the ends.

The rectangle is cut into rings of width log(2)/2, each within a few boxes on each side of 0.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from math import ceil, floor, inf, log, pi
from typing import NamedTuple

from flint import acb, arb

from se_symbolic.expressions.balls import HALF, Ball, Size, precision, size, size_of_exp
from se_symbolic.numerics.proof import boxes
from se_symbolic.numerics.proof.pieces import Branch, Piece
from se_symbolic.numerics.proof.quadrature import moved, widened

MOST_RINGS = 40
_BOX_BITS = 64
# The Gaussian falls only below pi/4. The second keeps the boxes within the diagonals too, past
# which erf and its kin grow without bound.
_ANGLES = (0.75, 0.55, 0.275, 0.1375)
_HALVINGS = 2  # of a ring with no bound, as a box is larger than what it holds
_CENTRAL = 4  # rings whose height is set by a, and not by the angle
_NARROWEST = 10  # log2 of the deviation over a; panels reach a narrower feature with fewer nodes
_USUAL_LOSS, _MOST_LOSS = 16, 80  # bits by which the size around the rectangle exceeds the mass
_OFF_CENTRE = 0.618  # where in a ring no round number puts a zero
_EDGES = 2  # bits in the number of edges: above and below, on each side of 0


@dataclass(frozen=True, eq=False)
class Shape:
    """Integrands without inputs. Even ones have one side."""

    piece: Piece
    sides: Sequence[int]

    @cached_property
    def coarse(self) -> Branch:
        with precision(_BOX_BITS):
            return Branch(self.piece, {})


class Layout(NamedTuple):
    level: int  # a = 2**level
    order: int  # nodes in a ring
    rings: int
    errors: list[Ball]  # around 0


def ring_width() -> Ball:
    return arb.const_log2() * HALF


class _Ring:
    def __init__(self, shape: Shape, level: int, angle: float, index: int) -> None:
        branch, a = shape.coarse, arb((1, level))
        low, high = ring_width() * index, ring_width() * (index + 1)
        sin, cos = arb(angle).sin_cos()
        near, self.far, speed = a * low.sinh(), a * high.sinh(), a * high.cosh()
        # As |dx/dt| <= a*cosh(Re t), these bound the lengths of its top and of half its end.
        self.length, self.height = size(self.far - near), size(speed * angle)
        self.fall = a * a * ((2 * low).cosh() * (cos * cos - sin * sin) - 1) / 4  # <= Re x**2/2
        self.sizes = _largest(
            _sizes(branch, a * side, angle, low, high, _HALVINGS) for side in shape.sides
        )
        self.sample = (near + (self.far - near) * _OFF_CENTRE).mid()
        self.sampled = _largest(
            [size(x.abs_lower()) if x.is_finite() else -inf for x in branch.at(self.sample * side)]
            for side in shape.sides
        )


def _sizes(branch: Branch, a: Ball, angle: float, low: Ball, high: Ball, cuts: int) -> list[Size]:
    """Bounds at a*sinh(t), for Re t from low to high.

    Each box holds a stretch of the real line, from which its logarithms take their branch.
    """
    (sin, cos), (far, speed) = arb(angle).sin_cos(), high.sinh_cosh()
    box = acb((low.sinh() * cos).union(far) * a, arb(0, (speed * sin * a).abs_upper()))
    sizes = list(map(boxes.size, branch.on_box(box)))
    if inf not in sizes or not cuts:
        return sizes
    halves = pairwise((low, (low + high) * HALF, high))
    return _largest(_sizes(branch, a, angle, *half, cuts - 1) for half in halves)


_ring = lru_cache(maxsize=2_000)(_Ring)


class _Blocked(Exception):
    """By a singularity or by growth, in the ring of this index."""


def layout(shape: Shape, rates: Ball, bits: int) -> Layout | None:
    """For all these rates, to 2**-bits of the mass that samples show."""
    widest = int(3 - size(rates)) // 2
    level, angles = widest, list(_ANGLES)
    while angles and level >= widest - _NARROWEST:
        try:
            with precision(_BOX_BITS):
                return _within(shape, level, angles[0], rates, bits)
        except _Blocked as blocked:
            if blocked.args[0] < _CENTRAL:
                level -= 1
            else:
                del angles[0]
    return None


def _within(shape: Shape, level: int, angle: float, rates: Ball, bits: int) -> Layout | None:
    masses = [-inf] * len(shape.piece.outputs)
    around: list[list[Size]] = []
    for index in range(MOST_RINGS):
        ring = _ring(shape, level, angle, index)
        if inf in ring.sizes:
            raise _Blocked(index)
        on_top = moved(ring.sizes, size_of_exp(-rates * ring.fall) + _EDGES)
        around.append(moved(on_top, ring.length))
        density = size_of_exp(-rates.upper() * ring.sample * ring.sample * HALF)
        masses = _largest([masses, moved(ring.sampled, density + ring.length - 2)])
        if _excess(around[-1], masses) > _MOST_LOSS:
            raise _Blocked(index)
        density = size_of_exp(-rates * ring.far * ring.far * HALF)
        # Up an end, Gaussian times weight is log-convex, so largest at the foot or at the top.
        foot = moved(ring.sizes, density + ring.height + _EDGES)
        if _excess(foot, masses) < -bits:
            tails = _tails(shape, ring.far, rates)
            if _excess(tails, masses) < -bits:
                break
        if density < -4 * (bits + _MOST_LOSS):
            return None
    else:
        return None
    loss = _excess(_largest(around), masses)
    per_node = 4 * pi * angle / log(2) ** 2  # bits gained by one more node in each ring
    order = ceil((bits + max(_USUAL_LOSS, loss + 6)) / per_node)
    gain = floor(order * per_node - 0.01) - 1
    parts = [moved(sizes, -gain) for sizes in (*around, moved(on_top, ring.height))]
    errors = [widened(arb(0), sizes) for sizes in zip(*parts, foot, tails, strict=True)]
    return Layout(level, order, index + 1, errors)


def _tails(shape: Shape, edge: Ball, rates: Ball) -> list[Size]:
    branch, spread = shape.coarse, rates.lower().rsqrt()
    return moved(_largest(branch.beyond(edge * side, spread) for side in shape.sides), 1)


def _largest(rows: Iterable[Iterable[Size]]) -> list[Size]:
    return list(map(max, zip(*rows, strict=True)))


def _excess(sizes: Sequence[Size], masses: Sequence[Size]) -> Size:
    pairs = zip(sizes, masses, strict=True)
    return max(s if abs(s) == inf else inf if mass == -inf else s - mass for s, mass in pairs)
