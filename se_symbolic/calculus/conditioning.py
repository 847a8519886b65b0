"""Several variables: keep the fewest directions numerical, and close the rest given those."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import sympy as sp

from se_symbolic.calculus.closing import close
from se_symbolic.calculus.gaussian import LEVEL, Gaussian
from se_symbolic.calculus.integrability import has_a_mean, keeps_its_sign, may_average, may_iterate
from se_symbolic.calculus.moments import Moments
from se_symbolic.calculus.steps import Context, Mean
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.algebra import affine, monomials, separated
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.bivariate import Phi2, owens_t
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.facts import Undecided
from se_symbolic.expressions.growth import linear_forms, with_forms
from se_symbolic.expressions.normal_form import polished, root, tidy
from se_symbolic.expressions.products import added, times
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.symbols import symbols_of, unused_normals

Symbols = Sequence[sp.Symbol]


def conditioned(expr: sp.Expr, law: Gaussian, normals: Symbols, context: Context) -> sp.Expr:
    """An integrand with the same mean, in as few of the standard normals as can be."""
    factors = sorted(sp.Mul.make_args(expr), key=lambda part: part.func is not sp.Heaviside)
    # A root or an inner mean is dear, so it goes to the outer variable, which has the fewest nodes.
    curved = [*sorted(expr.atoms(Binder), key=sp.default_sort_key)]
    curved += [part for part in factors if monomials(part, law.variables) is None]
    forms = linear_forms(sp.Tuple(*curved), law.variables)
    for size in range(1, len(normals) + 1) if forms else [0]:
        for directions in combinations(forms, size):
            if (integrand := _given(factors, directions, law, normals, context)) is not None:
                context.note("conditioning", law, partial(_sides, expr, integrand))
                return integrand
    raise ComputationError(f"E[{expr}] needs more than three dimensions. Use fewer variables.")


def _sides(before: sp.Expr, after: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    return Mean(before), Mean(after)


def _given(
    factors: Sequence[sp.Expr],
    directions: Sequence[sp.Expr],
    law: Gaussian,
    normals: Symbols,
    context: Context,
) -> sp.Expr | None:
    """The mean of the product given the directions, if it closes."""
    facts, joint = context.facts, law
    for direction, normal in zip(directions, normals, strict=False):
        if facts.vanishes(law.variance(direction)):
            return None
        law = law.given(direction, root(law.variance(direction), facts) * normal)

    def settled(form: sp.Expr) -> sp.Expr:
        return _collected(law.mean(form), normals, context) if law.variance(form) == 0 else form

    product = times(*[with_forms(part, law.variables, settled) for part in factors])
    outer, inner = separated(product, law.variables)
    free, fixed = law.free_part(facts)
    inner, average = substitute(inner, fixed), partial(_closed_mean, free, normals, context)
    if (closed := average(inner)) is None:
        return None
    stated = sp.Mul(*factors)
    is_iterated = len(directions) > 1 and not keeps_its_sign(stated, facts)
    is_plain = context.exists or keeps_its_sign(inner, facts) and not is_iterated
    if not (is_plain or has_a_mean(stated, joint, facts)) and not (
        may_average(outer * inner, normals, free.variables, average, facts)
        and (not is_iterated or may_iterate(outer * closed, normals, facts))
    ):
        raise ComputationError(
            f"The mean of {stated} diverges, or cannot be shown to exist: one factor changes its "
            "sign, and another may have a pole, or a tail that outgrows the density. Check the "
            "function, or give each parameter a value."
        )
    return outer * polished(closed, facts)


def _closed_mean(
    law: Gaussian, normals: Symbols, context: Context, expr: sp.Expr
) -> sp.Expr | None:
    """For all values of the normals at once. None if it would be an integral at every node."""
    if not expr.has(*law.variables):
        return expr
    try:
        closed, left, wild = close(expr, law, context.quietly())
    except Undecided as question:
        if question.expr.free_symbols.isdisjoint(normals):
            raise
        return None
    return None if left or wild != 0 or closed.has(Phi2, owens_t) else closed


def _collected(form: sp.Expr, normals: Symbols, context: Context) -> sp.Expr:
    line = affine(form, normals)
    if line is None:
        return form
    slopes, constant = line
    parts = [polished(slope, context.facts) * w for slope, w in zip(slopes, normals, strict=True)]
    return sp.Add(tidy(constant, context.facts), *parts)


def in_one_variable(expr: sp.Expr, law: Gaussian, context: Context) -> sp.Expr:
    """Where all variables but one enter as a polynomial, as X does in (f(R) - X)**2, the mean
    given that one. Otherwise the expression as it is."""
    present = [variable for variable in law.variables if variable in symbols_of(expr)]
    curved = [variable for variable in present if monomials(expr, [variable]) is None]
    if len(curved) != 1 or len(present) == 1 or context.facts.vanishes(law.variance(curved[0])):
        return expr
    others = [v for v in present if v not in curved]
    polynomial = monomials(expr, others)
    if polynomial is None or not _may_regress(expr, curved[0], law.marginal(present), context):
        return expr
    moments = Moments(law.given(curved[0] - LEVEL).marginal(others), (), context.quietly())
    given = added(
        [times(c, replaced(moments(k), {LEVEL: curved[0]})) for k, c in polynomial.items()]
    )
    context.note("regression", law.marginal(present), lambda: (Mean(expr), Mean(given)))
    return given


def _may_regress(expr: sp.Expr, variable: sp.Symbol, law: Gaussian, context: Context) -> bool:
    facts = context.facts
    if context.exists or keeps_its_sign(expr, facts) or has_a_mean(expr, law, facts):
        return True
    normal = next(unused_normals(expr.free_symbols | law.symbols))
    excess = root(law.variance(variable), facts) * normal
    free, fixed = law.given(variable, excess).free_part(facts)
    average = partial(_closed_mean, free, [normal], context)
    return may_average(substitute(expr, fixed), [normal], free.variables, average, facts)
