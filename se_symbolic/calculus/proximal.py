"""The proximal map of a penalty h: the u that minimises h + (u - x)**2/2.

On a stretch where h + u**2/2 is convex, u solves x = u + h'(u). Stretches that meet in upward
kinks make a convex block, on which the map is continuous and a kink is a flat piece. The map jumps
from one block to a later one at the x where their minima tie.
"""

from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

import mpmath
import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.guards import solve
from se_symbolic.expressions.implicit import Prox, Root
from se_symbolic.expressions.normal_form import root, tidy
from se_symbolic.expressions.pieces import ordered_pieces, pieces, rough_nodes
from se_symbolic.expressions.ranges import signs
from se_symbolic.expressions.switches import If, with_ifs

x, u = Prox.INPUT, sp.Dummy("u", real=True)
_SCAN = [2 ** (k / 8) for k in range(-240, 241)]  # distances at which a curvature is sampled


class _Unsolved(Exception):
    """No formula says where the penalty is convex."""


class Stretch(NamedTuple):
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
        return factor(value)

    def facts(self, facts: Facts) -> Facts:
        return facts.within(u, self.low, self.high)


Block = list[Stretch]


class Case(NamedTuple):
    """Up to an input: the minimiser, and the least h + u**2/2 - x*u, as functions of x."""

    place: sp.Expr
    value: sp.Expr
    until: sp.Expr


def solved(node: Prox, facts: Facts) -> sp.Expr:
    """A formula if the map is piecewise linear, and else the node with its solution inside."""
    h, (at,) = node.parts[0].xreplace({node.variables[0]: u}), node.outside
    try:
        blocks = _blocks(h, facts)
        maps = [_block_map(block, facts) for block in blocks]
    except _Unsolved:
        return node
    if all(coefficients(stretch.h, u, 2) is not None for block in blocks for stretch in block):
        return _as_piecewise(reduce(partial(_lower, facts=facts), maps)).xreplace({x: at})
    places, values = zip(*map(_as_ifs, maps), strict=True)
    solution = places[-1]
    for i in reversed(range(len(maps) - 1)):  # the gap between two minima rises with x
        ties = [Root(values[i] - later, x, -sp.oo, sp.oo, 1) for later in values[i + 1 :]]
        solution = If(x - sp.Min(*ties, evaluate=False), solution, places[i])
    return Prox(node.parts[0], node.variables[0], at, solution)


def _lower(left: list[Case], right: list[Case], facts: Facts) -> list[Case]:
    """The better of two piecewise linear maps. The gap between their values rises with x, so its
    sign at their break points shows where they tie."""
    i = j = 0
    while True:
        a, b = left[i], right[j]
        first = b.until == sp.oo or a.until != sp.oo and not facts.positive(a.until - b.until)
        gap, until = sp.expand(a.value - b.value), a.until if first else b.until
        if until == sp.oo or facts.positive(tidy(gap.xreplace({x: until}), facts)):
            break
        i, j = (i + 1, j) if first else (i, j + 1)
    constant, slope, bend = [*map(factor, coefficients(gap, x) or []), 0, 0, 0][:3]
    if facts.sign(bend):
        tie = (root(factor(slope**2 - 4 * bend * constant), facts) - slope) / (2 * bend)
    elif facts.sign(slope):
        tie = -constant / slope
    else:
        return right if facts.positive(constant) else left
    return [*left[:i], a._replace(until=factor(tie)), *right[j:]]


def _as_piecewise(cases: list[Case]) -> sp.Expr:
    cases = [case._replace(place=factor(case.place)) for case in cases]
    pairs = [
        (case.place, sp.Lt(x, factor(case.until), evaluate=False))
        for case, following in pairwise(cases)
        if case.place != following.place
    ]
    return sp.Piecewise(*pairs, (cases[-1].place, True))


def _as_ifs(cases: list[Case]) -> tuple[sp.Expr, sp.Expr]:
    place, value, _ = cases[-1]
    for case in reversed(cases[:-1]):
        place, value = If(x - case.until, place, case.place), If(x - case.until, value, case.value)
    return place, value


def _blocks(h: sp.Expr, facts: Facts) -> list[Block]:
    """In order: the convex blocks, and the points that may beat their ends."""
    whole = [part for piece in _stretches(h, facts) for part in _where_real(piece, facts)]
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
        raise _no_minimum(h, "is nowhere finite")
    return blocks


def _no_minimum(h: sp.Expr, cause: str) -> InputError:
    names = ", ".join(sorted(name.name for name in h.free_symbols - {u}))
    when = f" for some values of {names}. Rule those out with assume" if names else ""
    return InputError(f"prox has no minimum: its penalty {cause}{when}.")


def _stretches(
    h: sp.Expr, facts: Facts, low: sp.Expr = -sp.oo, high: sp.Expr = sp.oo
) -> list[Stretch]:
    """Its smooth pieces from low to high."""
    outside = sp.Dummy(real=True)
    for side in (u - low, high - u):
        h = h if side.has(sp.oo) else If(side, h, outside)
    found = [p for p in ordered_pieces(h, u, facts, join=False) if p.expr != outside]
    if any(any(rough_nodes(piece.expr)) for piece in found):
        raise _Unsolved
    return [Stretch(p.expr, *_ends(p.cell[0].low, p.cell[0].high)) for p in found]


def _where_real(stretch: Stretch, facts: Facts) -> list[Stretch]:
    """Cut at each pole. Where a penalty has no real value it is oo, as the barrier -log(u) is."""
    h, inside = stretch.h, stretch.facts(facts)
    if h.has(sp.tan, sp.gamma):
        raise _Unsolved
    for node in sp.preorder_traversal(stretch.h):  # so the innermost is asked first
        if not node.args or not node.args[0].has(u):
            continue
        argument = node.args[0]
        if isinstance(node, sp.asin | sp.acos | sp.atanh):
            h = If(1 - argument**2, h, sp.oo)
        elif isinstance(node, sp.log) or node.is_Pow and not node.exp.is_integer:
            h = If(argument, h, sp.oo) if -1 in signs(argument, inside) else h
        elif node.is_Pow and not node.exp.is_positive and 0 in signs(argument, inside):
            h = If(argument, h, If(-argument, h, sp.oo))
    return [stretch] if h == stretch.h else _stretches(h, facts, stretch.low, stretch.high)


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
    if any(value.has(-sp.oo) for value in ends.values()):
        raise _no_minimum(h, f"falls without bound at {point}")
    (there,) = pieces(with_ifs(h, (u,)).xreplace({u: point}), [u], facts)
    values = [v for v in (there.expr, *ends.values()) if not v.has(sp.oo, sp.zoo, sp.nan, sp.I)]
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
            raise _no_minimum(stretch.h, "falls as fast as u**2/2 rises")
    return convex


def _where_positive(curvature: sp.Expr, stretch: Stretch, facts: Facts) -> list[Stretch]:
    try:
        flag = If(_in_one_power(curvature, stretch, facts), 1, 0)
        found = [s for s in _stretches(flag, facts, stretch.low, stretch.high) if s.h == 1]
        ends = [(part.low, part.high) for part in found]
    except _Unsolved:
        ends = _scanned(curvature, stretch)
    return [stretch._replace(low=low, high=high) for low, high in ends]


def _in_one_power(curvature: sp.Expr, stretch: Stretch, facts: Facts) -> sp.Expr:
    """Something of its sign. If its top is linear or quadratic in one power of |u|, as for a
    bridge or a Cauchy penalty, that is a product of factors |u|**k - c."""
    s, inside = sp.Dummy(positive=True), stretch.facts(facts)
    side = -1 if inside.possible(u) == {-1} else 1
    top, bottom = sp.fraction(sp.together(curvature.xreplace({u: side * s})))
    terms = [term.as_independent(s, as_Add=False) for term in sp.Add.make_args(sp.expand(top))]
    powers = [sp.S.Zero if part == 1 else sp.log(part).expand() / sp.log(s) for _, part in terms]
    if not all(power.is_Rational for power in powers) or len(set(powers)) < 2:
        return curvature
    step, level = sp.gcd_list([power - min(powers) for power in powers]), sp.Dummy(real=True)
    degrees = [(power - min(powers)) / step for power in powers]
    is_even = step % 2 == min(powers) % 2 == 0
    if not (is_even or inside.possible(u) == {side}):
        return curvature
    poly = sp.Add(*[c * level**degree for (c, _), degree in zip(terms, degrees, strict=True)])
    found = solve(poly, [level], facts)
    if found is None:
        return curvature
    flag = If(bottom.xreplace({s: side * u}), 1, -1) if -1 in facts.possible(bottom) else 1
    for form in found:
        flag *= If(form.xreplace({level: (side * u) ** step}), 1, -1)
    return flag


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
            if curvature.has(sp.sin, sp.cos) and mpmath.isinf(high - low):
                raise _Unsolved  # it may have convex ranges without end
            edges.append(Root(curvature, u, sp.Rational(a), sp.Rational(b)))
    edges += [stretch.high] if found[-1][1] else []
    return list(zip(edges[::2], edges[1::2], strict=True))


def _block_map(block: Block, facts: Facts) -> list[Case]:
    cases: list[Case] = []
    for stretch in block:
        places = [(stretch.low, stretch.input_at(stretch.low))]
        if stretch.low != stretch.high:
            places.append((_inverse(stretch, facts), stretch.input_at(stretch.high)))
        if stretch is block[-1]:
            places.append((stretch.high, sp.oo))
        for place, until in places:
            last = cases[-1].until if cases else -sp.oo
            if last not in (until, sp.oo):
                h = stretch.limit(stretch.h, place) if not place.has(x) else stretch.h
                cases.append(Case(place, h.xreplace({u: place}) + place**2 / 2 - x * place, until))
    return cases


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
