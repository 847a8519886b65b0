"""Solving `h > 0`: the sign of h as a product of signs of linear forms."""

from collections.abc import Sequence

import sympy as sp

from se_symbolic.expressions.algebra import affine, coefficients, factor, factors
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import phi
from se_symbolic.expressions.normal_form import root
from se_symbolic.expressions.records import record

# h has the sign of the product of these, almost everywhere. Each is linear or constant.
Solution = list[sp.Expr] | None


def solve(h: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> Solution:
    """None where the zeros of h have no formula, or are infinitely many."""
    if affine(h, variables) is not None:
        return [h]
    number, found = factors(h)
    product = [number]
    for base, power in found:
        part = _irreducible(base, variables, facts)
        if part is None and power % 2:
            return None
        product += (part or []) * (2 - power % 2)
    return product


def _irreducible(h: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> Solution:
    if affine(h, variables) is not None:
        return [h]
    if h.is_positive:
        return []
    present = [variable for variable in variables if variable in h.free_symbols]
    if len(present) == 1 and (poly := coefficients(h, present[0], 2)):
        return _quadratic(poly, present[0], facts)
    constant, varying = h.as_independent(*variables, as_Add=True)
    if constant == 0 and varying.is_Add and len(varying.args) == 2:  # a*exp(u) + b*exp(v)
        first, second = varying.args
        scale = second.as_independent(*variables, as_Add=False)
        if scale[1].is_positive and not (ratio := sp.powsimp(first / scale[1])).is_Add:
            constant, varying = scale[0], ratio
    scale, call = factor(varying).as_independent(*variables, as_Add=False)
    if call.is_Add or call.is_Mul:
        return None
    if not facts.sign(scale):
        return [constant]
    part = _above(call, factor(-constant / scale), variables, facts)
    return None if part is None else [scale, *part]


def _quadratic(poly: list[sp.Expr], variable: sp.Symbol, facts: Facts) -> Solution:
    c, b, a = poly
    if not facts.sign(a):
        return [b * variable + c]
    discriminant = b**2 - 4 * a * c
    if not facts.positive(discriminant):
        return [a]
    return [a, *[variable + (b + s * root(discriminant, facts)) / (2 * a) for s in (1, -1)]]


def _above(call: sp.Expr, level: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> Solution:
    """The sign of call - level."""
    u = call.args[0]
    if call.func is phi:
        return _above(sp.exp(-(u**2) / 2), level * sp.sqrt(2 * sp.pi), variables, facts)
    if call.func is sp.cosh:
        if not facts.positive(level - 1):
            return []
        edge = sp.log(level + sp.sqrt(level**2 - 1))
        return _both(u - edge, u + edge, variables, facts)
    if call.is_Pow and call.exp.free_symbols.isdisjoint(variables):
        return _power_above(u, call.exp, level, variables, facts)
    if not (inverse := record(call).inverse):
        return None
    low, high = record(call).range
    if low is not None and not facts.positive(level - low):
        return []
    if high is not None and not facts.positive(high - level):
        return [sp.S.NegativeOne]
    edge = inverse(level)
    return None if edge is None else solve(u - edge, variables, facts)


def _power_above(
    u: sp.Expr, power: sp.Expr, level: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts
) -> Solution:
    if power.is_Integer and power % 2:
        sign = facts.sign(level)
        return solve(u - sign * (sign * level) ** (1 / power), variables, facts)
    if not facts.positive(level):  # an even power, or one that is real only where u > 0
        return []
    if not facts.sign(power):
        return [1 - level]
    edge = level ** (1 / power)
    return _both(u - edge, u + edge if power.is_Integer else power, variables, facts)


def _both(
    first: sp.Expr, second: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts
) -> Solution:
    a, b = solve(first, variables, facts), solve(second, variables, facts)
    return None if a is None or b is None else a + b
