"""Shorter ways to write the same polynomial or product."""

from functools import lru_cache
from itertools import combinations

import sympy as sp

from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.products import added, has_minus_sign, times

_MOST_TERMS = 60  # a longer polynomial reads no better for being grouped


def length(expr: sp.Expr) -> int:
    """About the room that it takes in print."""
    if isinstance(expr, Binder) or not expr.args:
        return int(expr != -1)
    return sum(map(length, expr.args))


@lru_cache(maxsize=5_000)
def regrouped(polynomial: sp.Expr) -> sp.Expr:
    """a**2 - 2*a*m + m**2 + s**2 as (a - m)**2 + s**2."""
    if not 3 < len(sp.Add.make_args(polynomial)) <= _MOST_TERMS:
        return polynomial
    options = [polynomial]
    for name in sorted(polynomial.free_symbols, key=str):
        found = coefficients(polynomial, name) or [polynomial]
        options.append(sp.Add(*[_times(name**k, c) for k, c in enumerate(found)]))
    return min(options, key=length)


def _times(power: sp.Expr, coefficient: sp.Expr) -> sp.Expr:
    return times(power, min(coefficient, factor(coefficient), key=length))


def _multiplied_out(first: sp.Expr, second: sp.Expr) -> sp.Expr:
    return added([times(a, b) for a in first.args for b in second.args])


def plainest(product: sp.Expr) -> sp.Expr:
    """-(a - m) as m - a, and sqrt(1 - r)*sqrt(1 + r) as sqrt(1 - r**2)."""
    parts = list(sp.Mul.make_args(product))
    binomials = [
        part for part in parts if (base := part.as_base_exp()[0]).is_Add and len(base.args) == 2
    ]
    for a, b in combinations(binomials, 2):
        (first, power), (second, other) = a.as_base_exp(), b.as_base_exp()
        if power == other and len((both := _multiplied_out(first, second)).args) == 2:
            return plainest(sp.Mul(both**power, *[part for part in parts if part not in (a, b)]))
    if product.is_Mul and has_minus_sign(product):
        for part in parts:
            if part.is_Add and any(has_minus_sign(term) for term in part.args):
                return sp.Mul(-1, -part, *[other for other in parts if other != part])
    return product
