"""Several variables: keep the fewest directions numerical, and close the rest given those."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import sympy as sp

from se_symbolic.calculus.closing import close
from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.moments import Moments
from se_symbolic.calculus.steps import Context, Mean
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.algebra import affine, monomials
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.bivariate import Phi2, owens_t
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.facts import Undecided
from se_symbolic.expressions.growth import linear_forms, with_forms
from se_symbolic.expressions.normal_form import polished, root, tidy

Symbols = Sequence[sp.Symbol]
_SIMPLE_ZEROS = (sp.Abs, sp.tanh, sp.sinh, sp.sin, sp.atan, sp.erf)  # at 0


def conditioned(expr: sp.Expr, law: Gaussian, normals: Symbols, context: Context) -> sp.Expr:
    """An integrand with the same mean, in as few of the standard normals as can be."""
    _check_integrable(expr, law, context)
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


def _check_integrable(expr: sp.Expr, law: Gaussian, context: Context) -> None:
    """An inner mean may cancel what the outer one could not hold, as in cos(x*y)*exp(x**2)."""
    if _has_bare_pole(expr, law.variables) and not law.free_part(context.facts)[1]:
        raise ComputationError("The mean diverges: it is not integrable at a pole.")
    for term in sp.Add.make_args(expr):
        factors = sp.Mul.make_args(term)
        exponent = sp.Add(*[part.args[0] for part in factors if part.func is sp.exp])
        powers = monomials(exponent, law.variables, 2) or {}
        may_cancel = any(len(context.facts.possible(part) - {0}) > 1 for part in factors)
        is_quadratic = any(sum(k) == 2 for k in powers)
        if is_quadratic and may_cancel and law.tilted(exponent, context.facts) is None:
            raise ComputationError(
                "The mean cannot be shown to exist: an exponential outgrows the density, and "
                "another factor changes its sign."
            )


def _has_bare_pole(product: sp.Expr, variables: Symbols) -> bool:
    """One on a line where the other factors do not vanish, as in y*cos(x)/x."""
    for part in sp.Mul.make_args(product):
        base, power = part.as_base_exp()
        while base.func in _SIMPLE_ZEROS:
            base = base.args[0]
        own = [variable for variable in variables if base.has(variable)]
        line = affine(base, own) if own and power.is_Rational and power <= -1 else None
        if line and (slope := line[0][0]).is_nonzero and not product.has(Binder, sp.Piecewise):
            there = (product / part).xreplace({own[0]: sp.expand(own[0] - base / slope)})
            if not there.has(sp.nan, sp.zoo) and sp.expand(there) != 0:
                return True
    return False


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
    facts = context.facts
    for direction, normal in zip(directions, normals, strict=False):
        if facts.vanishes(law.variance(direction)):
            return None
        law = law.given(direction, root(law.variance(direction), facts) * normal)

    def settled(form: sp.Expr) -> sp.Expr:
        return _collected(law.mean(form), normals, context) if law.variance(form) == 0 else form

    product = sp.Mul(*[with_forms(part, law.variables, settled) for part in factors])
    outer, inner = product.as_independent(*law.variables, as_Add=False)
    try:
        free, fixed = law.free_part(facts)
        closed, left, wild = (
            close(substitute(inner, fixed), free, context.quietly())
            if free.variables
            else (substitute(inner, fixed), {}, 0)
        )
    except Undecided as question:
        if question.expr.free_symbols.isdisjoint(normals):
            raise
        return None
    if left or wild != 0 or closed.has(Phi2, owens_t):  # each would be an integral at every node
        return None
    return outer * polished(closed, facts)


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
    present = [variable for variable in law.variables if variable in expr.free_symbols]
    curved = [variable for variable in present if monomials(expr, [variable]) is None]
    if len(curved) != 1 or len(present) == 1 or context.facts.vanishes(law.variance(curved[0])):
        return expr
    level, others = sp.Dummy(real=True), [v for v in present if v not in curved]
    polynomial = monomials(expr, others)
    if polynomial is None:
        return expr
    _check_integrable(expr, law, context)
    moments = Moments(law.given(curved[0] - level).marginal(others), (), context.quietly())
    terms = [c * moments(powers) for powers, c in polynomial.items()]
    given = sp.Add(*terms).xreplace({level: curved[0]})
    context.note("regression", law.marginal(present), lambda: (Mean(expr), Mean(given)))
    return given
