"""The proximal map of a penalty h: the u that minimises h + (u - x)**2/2.

On a stretch where h + u**2/2 is convex, u solves x = u + h'(u). Stretches that meet in upward
kinks make a convex block, on which the map is continuous and a kink is a flat piece. The map jumps
from one block to a later one at the x where their minima tie.
"""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

import mpmath
import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import Prox, Root
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.expressions.pieces import ordered_pieces, rough_nodes
from se_symbolic.expressions.ranges import signs
from se_symbolic.expressions.switches import If

x, u = Prox.INPUT, sp.Dummy("u", real=True)
_SCAN = [2 ** (k / 8) for k in range(-240, 241)]  # distances at which a curvature is sampled


class _Unsolved(Exception):
    """No formula says where the penalty is convex."""


@dataclass(frozen=True)
class Stretch:
    """The penalty from low to high, which are the same for a single point."""

    h: sp.Expr
    low: sp.Expr
    high: sp.Expr

    def limit(self, expr: sp.Expr, end: sp.Expr) -> sp.Expr:
        value = expr.xreplace({u: end})
        if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
            value = sp.limit(expr, u, end, "+" if end == self.low else "-")
        if value.has(sp.nan, sp.zoo, sp.Limit, sp.I):
            raise _Unsolved
        return value

    def input_at(self, end: sp.Expr) -> sp.Expr:
        """The x that is mapped to one of its ends."""
        if end.is_infinite:
            return end
        value = self.limit(u + derivative(self.h, u), end)
        if value.has(sp.oo, -sp.oo):  # it is convex, so it can be infinite one way only
            return -sp.oo if end == self.low else sp.oo
        return value

    def facts(self, facts: Facts) -> Facts:
        for side in (u - self.low, self.high - u):
            facts = facts if side.has(sp.oo) else facts.given(side, frozenset({1}))
        return facts


Block = list[Stretch]


def solved(node: Prox, facts: Facts) -> sp.Expr:
    """A formula if the map is piecewise linear, and else the node with its solution inside."""
    h, (at,) = node.parts[0].xreplace({node.variables[0]: u}), node.outside
    try:
        blocks = _blocks(h, facts)
    except _Unsolved:
        return node
    maps = [_block_map(block, facts) for block in blocks]
    values = [value for _, value in maps]
    if all(coefficients(stretch.h, u, 2) is not None for block in blocks for stretch in block):
        best, _ = reduce(
            lambda a, b: (If(a[1] - b[1], b[0], a[0]), If(a[1] - b[1], b[1], a[1])), maps
        )
        return _as_cases(best, facts).xreplace({x: at})
    solution = maps[-1][0]
    for i in reversed(range(len(maps) - 1)):  # the gap between two minima rises with x
        ties = [Root(values[i] - later, x, -sp.oo, sp.oo, 1) for later in values[i + 1 :]]
        solution = If(x - sp.Min(*ties, evaluate=False), solution, maps[i][0])
    return Prox(node.parts[0], node.variables[0], at, solution)


def _as_cases(expr: sp.Expr, facts: Facts) -> sp.Expr:
    *first, last = ordered_pieces(expr, x, facts)
    cases = [(factor(piece.expr), sp.Lt(x, piece.cell[0].high, evaluate=False)) for piece in first]
    return sp.Piecewise(*cases, (factor(last.expr), True)) if first else factor(last.expr)


def _blocks(h: sp.Expr, facts: Facts) -> list[Block]:
    """In order: the convex blocks, and the points that may beat their ends."""
    whole = []
    for piece in ordered_pieces(h, u, facts, join=False):
        if any(rough_nodes(piece.expr)):
            raise _Unsolved
        whole.append(Stretch(piece.expr, *_ends(piece.cell[0].low, piece.cell[0].high)))
    blocks: list[Block] = []
    for stretch, following in zip(whole, [*whole[1:], None], strict=True):
        for part in _convex_parts(stretch, facts) if not stretch.h.has(sp.oo) else ():
            if blocks and _continues(blocks[-1][-1], part, facts):
                blocks[-1].append(part)
            else:
                blocks.append([part])
        if following and (point := _point(h, stretch, following, facts)):
            blocks.append([point])
    if not blocks:
        raise InputError(f"The penalty {h.xreplace({u: sp.Symbol('u')})} has no minimum.")
    return blocks


def _ends(low: sp.Expr | None, high: sp.Expr | None) -> tuple[sp.Expr, sp.Expr]:
    return -sp.oo if low is None else low, sp.oo if high is None else high


def _continues(left: Stretch, right: Stretch, facts: Facts) -> bool:
    """Whether they meet with no jump, in a kink that is not downward."""
    if left.low == left.high or left.high != right.low:
        return False
    point = left.high
    step = left.limit(left.h, point) - right.limit(right.h, point)
    turn = right.input_at(point) - left.input_at(point)
    if (step + turn).has(sp.oo, -sp.oo, sp.nan) or facts.sign(tidy(step, facts)):
        return False
    return not facts.positive(tidy(-turn, facts))


def _point(h: sp.Expr, left: Stretch, right: Stretch, facts: Facts) -> Stretch | None:
    """The break between two stretches, unless a convex one reaches it with as low a value."""
    point = left.high
    ends = {side: side.limit(side.h, point) for side in (left, right) if not side.h.has(sp.oo)}
    values = [
        v for v in (h.xreplace({u: point}), *ends.values()) if not v.has(sp.oo, sp.zoo, sp.nan)
    ]
    if not values:
        return None
    least = reduce(lambda a, b: b if facts.positive(tidy(a - b, facts)) else a, values)
    for side, value in ends.items():
        reached = any(point in (part.low, part.high) for part in _convex_parts(side, facts))
        if reached and not value.has(sp.oo) and not facts.positive(tidy(value - least, facts)):
            return None
    return Stretch(least, point, point)


def _convex_parts(stretch: Stretch, facts: Facts) -> list[Stretch]:
    inside, bend = stretch.facts(facts), derivative(derivative(stretch.h, u), u)
    if -1 not in signs(bend, inside):
        return [stretch]
    curvature = tidy(1 + bend, inside)
    if not curvature.has(u):
        convex = [stretch] if facts.positive(curvature) else []
    else:
        convex = _where_positive(curvature, stretch, facts)
    for end in (stretch.low, stretch.high):
        if end.is_infinite and not any(end in (part.low, part.high) for part in convex):
            raise InputError("prox has no minimum: its penalty falls as fast as u**2/2 rises.")
    return convex


def _where_positive(curvature: sp.Expr, stretch: Stretch, facts: Facts) -> list[Stretch]:
    sides = [side for side in (u - stretch.low, stretch.high - u) if not side.has(sp.oo)]
    flag = reduce(lambda inner, side: If(side, inner, 0), sides, If(curvature, 1, 0))
    found = ordered_pieces(flag, u, facts)
    if all(piece.expr.is_Integer for piece in found):
        ends = [_ends(piece.cell[0].low, piece.cell[0].high) for piece in found if piece.expr == 1]
    else:
        ends = _scanned(curvature, stretch)
    return [replace(stretch, low=low, high=high) for low, high in ends]


def _scanned(curvature: sp.Expr, stretch: Stretch) -> list[tuple[sp.Expr, sp.Expr]]:
    """The ranges where a curvature in numbers is positive, with a root for each inner end."""
    if sp.Tuple(curvature, stretch.low, stretch.high).free_symbols != {u}:
        raise _Unsolved
    low, high = float(stretch.low), float(stretch.high)
    centres = [centre for centre in (low, high, 0.0) if mpmath.isfinite(centre)]
    points = {centre + side * step for centre in centres for side in (1, -1) for step in _SCAN}
    value = sp.lambdify(u, curvature, "mpmath")
    found = [
        (point, value(mpmath.mpf(point)) > 0) for point in sorted(points) if low < point < high
    ]
    edges = [stretch.low] if found[0][1] else []
    for (a, before), (b, after) in pairwise(found):
        if before != after:
            edges.append(Root(curvature, u, sp.Rational(a), sp.Rational(b)))
    edges += [stretch.high] if found[-1][1] else []
    return list(zip(edges[::2], edges[1::2], strict=True))


def _block_map(block: Block, facts: Facts) -> tuple[sp.Expr, sp.Expr]:
    """The minimiser within a block, and the least h + u**2/2 - x*u there, as functions of x."""
    cases: list[tuple[sp.Expr, sp.Expr, sp.Expr]] = []  # each holds up to an input
    for stretch in block:
        places = [(stretch.low, stretch.input_at(stretch.low))]
        if stretch.low != stretch.high:
            places.append((_inverse(stretch, facts), stretch.input_at(stretch.high)))
        if stretch is block[-1]:
            places.append((stretch.high, sp.oo))
        for place, until in places:
            if until != -sp.oo and not (cases and cases[-1][2] == sp.oo):
                h = stretch.limit(stretch.h, place) if not place.has(x) else stretch.h
                cases.append((place, h.xreplace({u: place}) + place**2 / 2 - x * place, until))
    place, value, _ = cases.pop()
    for earlier, earlier_value, until in reversed(cases):
        place, value = If(x - until, place, earlier), If(x - until, value, earlier_value)
    return place, value


def _inverse(stretch: Stretch, facts: Facts) -> sp.Expr:
    """The u at which u + h'(u) is x: a formula if that is linear or quadratic in u or its root."""
    equation, s = u + derivative(stretch.h, u) - x, sp.Dummy(positive=True)
    inside = stretch.facts(facts)
    options = [(u, u, 1)]
    if len(side := inside.possible(u)) == 1:
        options.append((s, min(side) * s**2, min(side)))
    for unknown, value, direction in options:
        top, bottom = sp.fraction(factor(equation.xreplace({u: value})))
        poly, below = coefficients(top, unknown, 2), inside.possible(bottom)
        if poly and len(poly) == 2:
            return value.xreplace({unknown: factor(-poly[0] / poly[1])})
        if poly and len(poly) == 3 and len(below) == 1 and 0 not in facts.possible(poly[2]):
            c, b, a = poly  # of its two roots, the one at which the equation rises
            found = (-b + min(below) * direction * sp.sqrt(sp.expand(b**2 - 4 * a * c))) / (2 * a)
            return value.xreplace({unknown: found})
    return Root(equation, u, stretch.low, stretch.high, 1, True)
