"""A function of z as constant and monotone branches, with their ranges and inverses."""

from dataclasses import dataclass
from functools import cached_property, cmp_to_key
from itertools import pairwise

import sympy as sp

from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import Root
from se_symbolic.expressions.pieces import ordered_pieces
from se_symbolic.expressions.poles import poles
from se_symbolic.expressions.ranges import signs
from se_symbolic.expressions.records import record
from se_symbolic.expressions.switches import is_smooth
from se_symbolic.expressions.symbols import private, y, z
from se_symbolic.laws.channel_form import NoScore

_ABOVE, _POINT = sp.Dummy(positive=True), private("u")


@dataclass(frozen=True)
class Branch:
    """`expr` from low to high, which may be infinite. It rises (1), falls (-1) or is level (0)."""

    expr: sp.Expr
    low: sp.Expr
    high: sp.Expr
    direction: int

    @cached_property
    def values(self) -> tuple[sp.Expr, sp.Expr]:
        """The least and the greatest."""
        first, last = _end(self.expr, self.low, "+"), _end(self.expr, self.high, "-")
        least, most = (first, last) if self.direction >= 0 else (last, first)
        return -sp.oo if least.is_infinite else least, most

    @cached_property
    def inverse(self) -> sp.Expr:
        """In y."""
        terms = coefficients(self.expr, z, 2)
        if terms and len(terms) == 3:
            c, b, a = terms
            return (self.direction * sp.sqrt(factor(b**2 + 4 * a * (y - c))) - b) / (2 * a)
        found = _undone(self.expr, y)
        equation = self.expr.xreplace({z: _POINT}) - y
        solved = Root(equation, _POINT, self.low, self.high, self.direction)
        return solved if found is None else found

    def where(self, value: sp.Expr) -> sp.Expr:
        """The z at which it has a value of its range."""
        ends = (self.low, self.high)[:: self.direction]
        known = dict(zip(self.values, ends, strict=True))
        return known[value] if value in known else self.inverse.xreplace({y: value})


def _end(expr: sp.Expr, at: sp.Expr, side: str) -> sp.Expr:
    value = expr.xreplace({z: at}) if expr.has(z) and not at.is_infinite else sp.nan
    if value.has(sp.nan, sp.zoo):
        value = sp.limit(expr, z, at, side) if expr.has(z) else expr
    if value.has(sp.Limit, sp.AccumBounds, sp.nan, sp.zoo, sp.I):
        raise NoScore(f"the range of {expr} cannot be found")
    return sp.oo if value.has(sp.oo, -sp.oo) else value  # the caller knows the sign of infinity


def _undone(expr: sp.Expr, value: sp.Expr) -> sp.Expr | None:
    """The z at which a composition of one-to-one functions has the value."""
    if expr == z:
        return value
    if expr.is_Add or expr.is_Mul:
        fixed, rest = expr.as_independent(z, as_Add=expr.is_Add)
        left = value - fixed if expr.is_Add else value / fixed
        return None if rest == expr else _undone(rest, left)
    if expr.is_Pow and expr.exp.is_odd:
        return _undone(expr.base, sp.sign(value) * sp.Abs(value) ** (1 / expr.exp))
    inverse = record(expr).inverse
    inner = inverse(value) if inverse else None
    return None if inner is None else _undone(expr.args[0], inner)


def compare(a: sp.Expr, b: sp.Expr, facts: Facts) -> int:
    if a.is_infinite or b.is_infinite:
        return 0 if a == b else 1 if a == sp.oo or b == -sp.oo else -1
    return facts.sign(a - b)


def in_order(values: list[sp.Expr], facts: Facts) -> list[sp.Expr]:
    """Each once."""
    found = sorted(dict.fromkeys(values), key=cmp_to_key(lambda a, b: compare(a, b, facts)))
    return found[:1] + [b for a, b in pairwise(found) if compare(a, b, facts)]


def smooth_pieces(function: sp.Expr, facts: Facts) -> list[tuple[sp.Expr, sp.Expr, sp.Expr]]:
    """Each formula, and where it starts and ends."""
    found = []
    for piece in ordered_pieces(function, z, facts):
        if not is_smooth(piece.expr):
            raise NoScore("its breaks are infinitely many, or have no formula")
        low, high = piece.cell[0].low, piece.cell[0].high
        found.append((piece.expr, -sp.oo if low is None else low, sp.oo if high is None else high))
    return found


def branches_of(expr: sp.Expr, low: sp.Expr, high: sp.Expr, facts: Facts) -> list[Branch]:
    """Of a smooth piece, cut where a polynomial factor of its slope or its divisor vanishes."""
    if not expr.has(z):
        return [Branch(expr, low, high, 0)]
    slope, cuts, unknown = factor(expr.diff(z)), [low, high], sp.S.One
    for part in sp.Mul.make_args(slope):
        zeros = _zeros(part.base if part.is_Pow and part.exp.is_Integer else part, facts)
        if zeros is None:
            unknown *= part
        cuts += zeros or []
    # Across a pole the slope may keep its sign, though the function takes its values again.
    inside = facts.within(z, low, high)
    for pole in poles(expr, [z], inside):
        if (zeros := _zeros(pole, facts)) is not None:
            cuts += zeros
        elif 0 in signs(pole.xreplace(facts.values), inside):
            raise NoScore(f"it cannot be shown where {expr} has its poles")
    cuts = [c for c in cuts if compare(c, low, facts) >= 0 and compare(c, high, facts) <= 0]
    found: list[Branch] = []
    for a, b in pairwise(in_order(cuts, facts)):
        direction = facts.sign((slope / unknown).xreplace({z: _within(a, b, sp.S.One)}))
        direction *= _sign_between(unknown, a, b, expr, facts)
        is_joined = found and found[-1].direction == direction and _has_a_value(expr, a)
        found.append(Branch(expr, found.pop().low if is_joined else a, b, direction))
    return found


def _has_a_value(expr: sp.Expr, at: sp.Expr) -> bool:
    value = expr.subs(z, at)
    return bool(value.is_finite) and not value.has(sp.AccumBounds)  # as atan(1/0) is


def _zeros(expr: sp.Expr, facts: Facts) -> list[sp.Expr] | None:
    """The real ones. None unless it is a polynomial of degree 2 at most."""
    match coefficients(expr, z, 2):
        case None:
            return None
        case [c, b]:
            return [-c / b]
        case [c, b, a] if facts.sign(square := b**2 - 4 * a * c) >= 0:
            return [(side * sp.sqrt(square) - b) / (2 * a) for side in (1, -1)]
    return []


def _within(low: sp.Expr, high: sp.Expr, positive: sp.Expr) -> sp.Expr:
    """A point of a range, which sweeps it as `positive` does the positive numbers."""
    if low.is_infinite:
        return positive - 1 / positive if high.is_infinite else high - positive
    return low + positive if high.is_infinite else low + (high - low) * positive / (1 + positive)


def _sign_between(part: sp.Expr, low: sp.Expr, high: sp.Expr, expr: sp.Expr, facts: Facts) -> int:
    plain = part.replace(
        lambda e: e.is_Pow and e.base.func is sp.tanh and e.exp == 2,
        lambda e: 1 - sp.sech(e.base.args[0]) ** 2,
    )
    for form in (part, sp.expand(plain), part.xreplace({z: _within(low, high, _ABOVE)})):
        found = signs(form.xreplace(facts.values), facts)
        if len(found - {0}) == 1:
            return min(found - {0})
    raise NoScore(f"it cannot be shown where {expr} rises and where it falls")
