"""Several variables: keep the fewest directions numerical, and close the rest given those."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import sympy as sp

from se_symbolic.calculus.closing import close
from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.steps import Context, Mean
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.algebra import affine, monomials
from se_symbolic.expressions.facts import Undecided
from se_symbolic.expressions.functions import Phi2, owens_t
from se_symbolic.expressions.normal_form import polished, root, tidy
from se_symbolic.expressions.symbols import BOUND, NORMALS


def conditioned(expr: sp.Expr, law: Gaussian, context: Context) -> sp.Expr:
    """An integrand with the same mean, in as few of the standard normals W, W2, W3 as can be."""
    factors = sorted(sp.Mul.make_args(expr), key=lambda part: part.func is not sp.Heaviside)
    curved = [part for part in factors if monomials(part, law.variables) is None]
    forms = list(dict.fromkeys(form for part in curved for form in _forms(part, law.variables)))
    subsets = (s for size in range(1, len(NORMALS) + 1) for s in combinations(forms, size))
    integrand = next(
        (h for s in subsets if (h := _given(factors, s, law, context)) is not None), None
    )
    if integrand is None:
        raise ComputationError(f"E[{expr}] needs more than three dimensions. Use fewer variables.")
    context.note("conditioning", law, lambda: (Mean(expr), Mean(integrand)))
    return integrand


def _forms(expr: sp.Basic, variables: Sequence[sp.Symbol]) -> Iterator[sp.Expr]:
    """The largest linear parts: the expression depends on the variables only through them."""
    if expr.free_symbols.isdisjoint(variables):
        return
    if isinstance(expr, sp.Expr) and affine(expr, variables):
        yield expr
        return
    for part in _grouped_args(expr, variables):
        yield from _forms(part, variables)


def _grouped_args(expr: sp.Basic, variables: Sequence[sp.Symbol]) -> Sequence[sp.Basic]:
    if not expr.is_Add:
        return expr.args
    linear = [term for term in expr.args if affine(term, variables)]
    return [sp.Add(*linear), *[term for term in expr.args if term not in linear]]


def _given(
    factors: Sequence[sp.Expr], directions: Sequence[sp.Expr], law: Gaussian, context: Context
) -> sp.Expr | None:
    """The mean of the product given the directions, if it closes."""
    facts = context.facts
    for direction, normal in zip(directions, NORMALS, strict=False):
        if facts.vanishes(law.variance(direction)):
            return None
        law = law.given(direction, root(law.variance(direction), facts) * normal)

    def settled(expr: sp.Basic) -> sp.Basic:
        if expr.free_symbols.isdisjoint(law.variables):
            return expr
        if isinstance(expr, sp.Expr) and affine(expr, law.variables):
            return _linear_in_normals(law.mean(expr), context) if law.variance(expr) == 0 else expr
        return expr.func(*map(settled, _grouped_args(expr, law.variables)))

    outer, inner = sp.Mul(*map(settled, factors)).as_independent(*law.variables, as_Add=False)
    try:
        free, fixed = law.free_part(facts)
        closed, left, wild = (
            close(inner.xreplace(fixed), free, context.quietly())
            if free.variables
            else (inner, {}, 0)
        )
    except Undecided as question:
        if question.expr.free_symbols.isdisjoint(BOUND):
            raise
        return None
    if left or wild != 0 or closed.has(Phi2, owens_t):  # each would be an integral at every node
        return None
    return outer * polished(closed, facts)


def _linear_in_normals(form: sp.Expr, context: Context) -> sp.Expr:
    line = affine(form, NORMALS)
    if line is None:
        return form
    slopes, constant = line
    parts = [
        polished(slope, context.facts) * normal
        for slope, normal in zip(slopes, NORMALS, strict=True)
    ]
    return sp.Add(tidy(constant, context.facts), *parts)
