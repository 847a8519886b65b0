"""Derivatives and series of a mean in a parameter of its integrand."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import lcm

import sympy as sp

from se_symbolic.expressions.algebra import affine, factor, monomials
from se_symbolic.expressions.binders import NoDerivative
from se_symbolic.expressions.cases import by_cases
from se_symbolic.expressions.derivatives import (
    derivative,
    distributional,
    leading_variable,
    restricted,
    unfolded,
)
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import phi
from se_symbolic.expressions.growth import grows_slowly, is_regular, linear_forms, with_forms
from se_symbolic.expressions.switches import is_smooth

Averaging = Callable[[sp.Expr], sp.Expr]  # takes an integrand to its mean


def derivative_terms(
    integrand: sp.Expr,
    normals: Mapping[sp.Symbol, bool],
    x: sp.Symbol,
    facts: Facts,
    mean: Averaging,
) -> sp.Expr:
    """`normals` says of each variable whether it is normal, or integrated against length."""
    variables = tuple(normals)

    def with_jumps(known: Facts) -> sp.Expr:
        found = distributional(unfolded(integrand), x, variables, known)
        if found is None:
            raise NoDerivative(
                f"The mean of {integrand} has no derivative in {x} that we can find."
            )
        total = mean(found.smooth)
        for form, height in found.jumps.items():
            variable = leading_variable(form, variables)
            weight = phi(variable) if normals[variable] else 1
            total += mean(restricted(weight * height, form, variables))
        return total

    try:
        return by_cases(with_jumps, facts.copy())
    except NoDerivative:
        if len(variables) > 1 or not all(normals.values()):
            raise
        return by_cases(
            lambda known: mean(_by_score(integrand, variables[0], x, known)), facts.copy()
        )


def _by_score(integrand: sp.Expr, w: sp.Symbol, x: sp.Symbol, facts: Facts) -> sp.Expr:
    """For a function of u = a + b*w whose breaks stay where they are in u: the density of u moves
    instead. It needs no break point, so staircases and cusps pass."""
    u = sp.Dummy(real=True)
    for form in linear_forms(integrand, [w]):
        (b,), a = affine(form, [w]) or ((sp.S.Zero,), form)
        held = with_forms(integrand, [w], partial(_in_terms_of, w, (u - a) / b))
        found = distributional(unfolded(held), x, [u], facts) if held.has(x) else None
        if not held.has(x) or found and not found.jumps:
            score = (derivative(a, x, facts) * w + derivative(b, x, facts) * (w**2 - 1)) / b
            return derivative(held, x, facts).xreplace({u: form}) + score * integrand
    raise NoDerivative(f"The breaks of {integrand} move with {x}, and have no formula.")


def _in_terms_of(w: sp.Symbol, value: sp.Expr, form: sp.Expr) -> sp.Expr:
    return factor(form.xreplace({w: value}))


def taylor_terms(
    integrand: sp.Expr, variables: Sequence[sp.Symbol], x: sp.Symbol, n: int, mean: Averaging
) -> sp.Expr | None:
    """The series at x = 0 from above, in powers of a root of x. None unless the integrand is
    plainly regular there: otherwise the terms' means need not be the mean's terms."""
    roots = [p.exp.q for p in integrand.atoms(sp.Pow) if p.base == x and p.exp.is_Rational]
    degree, s, real = lcm(1, *roots), sp.Dummy(positive=True), sp.Dummy(real=True)
    inside = integrand.xreplace({x: s**degree}).xreplace({s: real})
    every = (real, *variables)
    if not (is_regular(inside, every, Facts()) and grows_slowly(inside, variables, Facts())):
        return None
    term, total = (inside if is_smooth(inside) else mean(inside)), sp.S.Zero
    for k in range(int(sp.ceiling(n * degree))):
        value = term.xreplace({real: sp.S.Zero})
        if value.has(sp.nan, sp.zoo, sp.Derivative) or _splits(term, real):
            return None
        total += _averaged(value, variables, mean) * x ** sp.Rational(k, degree) / sp.factorial(k)
        term = term.diff(real)
    return total + sp.Order(x**n, x)


def _splits(term: sp.Expr, x: sp.Symbol) -> bool:
    """Whether its formula may be another on each side of x = 0."""
    return any(node.has(x) for node in term.atoms(sp.Piecewise, sp.Abs, sp.sign, sp.Heaviside))


def _averaged(value: sp.Expr, variables: Sequence[sp.Symbol], mean: Averaging) -> sp.Expr:
    polynomial = monomials(value, variables)
    if polynomial is None:
        return mean(value)
    return sp.Add(
        *[
            c * sp.prod([sp.factorial2(k - 1) for k in powers])
            for powers, c in polynomial.items()
            if not any(k % 2 for k in powers)
        ]
    )
