"""An integrand as a sum of products, and each product sorted into the factors that rules know."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.algebra import affine, factor, gathered, monomials, separated
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Defined, Phi, phi, sigmoid, softplus
from se_symbolic.expressions.growth import grows_slowly, is_regular
from se_symbolic.expressions.pieces import Cell
from se_symbolic.expressions.products import added, times
from se_symbolic.expressions.rebuilding import applied
from se_symbolic.expressions.switches import is_smooth
from se_symbolic.expressions.symbols import symbols_of

Terms = dict[sp.Expr, sp.Expr]  # a product of factors that vary -> its coefficient
Gates = tuple[sp.Expr, ...]  # linear forms that must all be positive
_MOST_TERMS = 3_000
_HIGHEST_POWER = 40  # of a sum that is multiplied out


def is_tame(expr: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> bool:
    """Whether its expectation plainly exists, so that it may be taken apart."""
    return is_regular(expr, variables, facts) and grows_slowly(expr, variables, facts)


def total(terms: Terms) -> sp.Expr:
    return added([times(coefficient, product) for product, coefficient in terms.items()])


def expanded(expr: sp.Expr, variables: Sequence[sp.Symbol]) -> Terms:
    """Multiply out the sums that vary, and nothing else."""
    return dict(_expanded(expr, tuple(variables)))


@lru_cache(maxsize=10_000, typed=True)
def _expanded(expr: sp.Expr, variables: tuple[sp.Symbol, ...]) -> Terms:
    """Kept, as each case of a formula expands the same integrand."""
    if expr == 0:
        return {}
    constant, varying = separated(expr, variables)
    if varying.is_Add:
        parts = [pair for arg in varying.args for pair in expanded(arg, variables).items()]
        return gathered((product, times(constant, c)) for product, c in parts)
    terms, sums = {sp.S.One: constant}, []
    for part in sp.Mul.make_args(varying):
        base, power = part.args if part.is_Pow else (part, sp.S.One)
        if base.is_Add and power.is_Integer and 0 < power <= _HIGHEST_POWER:
            sums += [expanded(base, variables)] * int(power)
        else:
            sums.append({part: sp.S.One})
    for other in sums:
        if len(terms) * len(other) > _MOST_TERMS:
            return {varying: constant}
        terms = gathered(
            (times(a, b), times(c, d)) for a, c in terms.items() for b, d in other.items()
        )
    split = [(separated(product, variables), c) for product, c in terms.items()]
    return gathered((product, times(scale, c)) for (scale, product), c in split)


def in_family_words(expr: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> sp.Expr:
    """The factors of a smooth expression as exp and Phi, where they can be."""
    if symbols_of(expr).isdisjoint(variables) or expr.is_Symbol:
        return expr
    if expr.is_Add or expr.is_Mul:
        args = tuple([in_family_words(arg, variables, facts) for arg in expr.args])
        return expr if args == expr.args else applied(expr.func, *args)
    u = expr.args[0]
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return in_family_words(u, variables, facts) ** expr.exp
    if expr.is_Pow and symbols_of(u).isdisjoint(variables) and facts.possible(u) == {1}:
        return sp.exp(expr.exp * sp.log(u), evaluate=False)
    if expr.func in (sp.sinh, sp.cosh):
        return (sp.exp(u) + (1 if expr.func is sp.cosh else -1) * sp.exp(-u)) / 2
    if expr.func in (sp.erf, sp.erfc):
        return 2 * Phi(sp.sqrt(2) * u) - 1 if expr.func is sp.erf else 2 * Phi(-sp.sqrt(2) * u)
    if isinstance(expr, Defined) and expr.func not in (sigmoid, softplus) and is_smooth(expr):
        return (
            expr.unfold() if expr.func is phi else in_family_words(expr.unfold(), variables, facts)
        )
    return expr


class Product(NamedTuple):
    """x**powers * exp(exponent) * Phi(each probit) * each wave * base**power."""

    powers: tuple[int, ...]
    exponent: sp.Expr
    probits: tuple[sp.Expr, ...]
    waves: tuple[sp.Expr, ...]
    real_powers: tuple[tuple[sp.Expr, sp.Expr], ...]


def sorted_factors(product: sp.Expr, variables: Sequence[sp.Symbol]) -> Product | None:
    """None if some factor is of no family that has a rule."""
    powers, exponent = dict.fromkeys(variables, 0), sp.S.Zero
    probits, waves, real_powers = [], [], []
    for part in sp.Mul.make_args(product):
        base, power = part.args if part.is_Pow else (part, sp.S.One)
        whole = bool(power.is_Integer and power > 0)
        if part == 1:
            continue
        if whole and base in powers:
            powers[base] += int(power)
        elif base.func is sp.exp and monomials(base.args[0] * power, variables, 2) is not None:
            exponent += base.args[0] * power
        elif whole and base.func is Phi and affine(base.args[0], variables):
            probits += [base.args[0]] * int(power)
        elif whole and base.func in (sp.sin, sp.cos) and affine(base.args[0], variables):
            waves += [base] * int(power)
        elif affine(base, variables) and symbols_of(power).isdisjoint(variables):
            real_powers.append((base, power))
        else:
            return None
    return Product(
        tuple(powers.values()), exponent, tuple(probits), tuple(waves), tuple(real_powers)
    )


def as_gates(parts: Iterable[tuple[Cell, sp.Expr]], facts: Facts) -> dict[Gates, sp.Expr]:
    """A sum of coefficients on cells as a sum over intersections of half-spaces.

    Each half-space faces away from 0 where it can, so that the formula has tails and no
    differences from 1. What is common to all the cells ends up under no gate at all.
    """
    parts = list(parts)
    if len(parts) == 1 and all(len(strip.sides) == 1 for strip in parts[0][0]):
        return {tuple(strip.sides[0] for strip in parts[0][0]): parts[0][1]}

    def above(form: sp.Expr, point: sp.Expr | None, missing: int) -> list[tuple[Gates, int]]:
        if point is None:
            return [((), missing)]
        signs = facts.possible(point)
        faces_left = (
            1 not in signs and -1 in signs or len(signs) == 3 and point.could_extract_minus_sign()
        )
        return [((), 1), ((point - form,), -1)] if faces_left else [((form - point,), 1)]

    sums = defaultdict(list)
    for cell, coefficient in parts:
        options: list[tuple[Gates, int]] = [((), 1)]
        for strip in sorted(cell, key=lambda strip: strip.form.sort_key()):
            below = [(gates, -sign) for gates, sign in above(strip.form, strip.high, 0)]
            inside = above(strip.form, strip.low, 1) + below
            options = [(g + h, a * b) for g, a in options for h, b in inside if b]
        for gates, sign in options:
            sums[gates].append(times(sp.S(sign), coefficient))
    return {gates: c for gates, found in sums.items() if (c := factor(added(found))) != 0}
