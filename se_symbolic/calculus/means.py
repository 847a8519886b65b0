"""Gaussian expectations and Stein slopes, in closed form as far as that goes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import sympy as sp

from se_symbolic.calculus.closing import close
from se_symbolic.calculus.conditioning import conditioned
from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.integrability import is_plainly_integrable
from se_symbolic.calculus.remainder import integral, reduced
from se_symbolic.calculus.steps import Context, Mean
from se_symbolic.calculus.terms import expanded, is_tame
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.algebra import gathered
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.cases import TooManyCases, by_cases
from se_symbolic.expressions.derivatives import derivative, distributional
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import is_regular, parity
from se_symbolic.expressions.normal_form import polished, tidy
from se_symbolic.expressions.poles import has_pole_on_a_line
from se_symbolic.expressions.products import times
from se_symbolic.expressions.symbols import symbols_of, unused_normals

_MOST_DIMENSIONS = 3  # of an integral that is written down


def mean(expr: sp.Expr, law: Gaussian, context: Context) -> sp.Expr:
    """E[expr]. What does not close is left as `Expect` nodes."""
    if context.termwise:
        return _termwise(lambda term, alone: mean(term, law, alone), expr, law, context)
    law, fixed = law.marginal(list(symbols_of(expr))).free_part(context.facts)
    expr = substitute(expr, fixed) if fixed else expr
    if expr.has(sp.zoo, sp.nan, sp.I):
        raise ComputationError("The function is not defined where its input has zero variance.")
    if not law.variables:
        return expr
    closed, terms, wild = close(expr, law, context)
    if len(law.variables) == 1:
        return tidy(
            closed + reduced(terms, law, context) + integral(wild, law, context), context.facts
        )
    normals = list(islice(unused_normals(expr.free_symbols | law.symbols), _MOST_DIMENSIONS))
    left = sp.Add(*[times(c, conditioned(k, law, normals, context)) for k, c in terms.items()])
    if wild != 0:
        closed += _iterated(conditioned(wild, law, normals, context), normals, context.facts)
    # Multiplying out would only add integrals.
    summands = [term.as_independent(*normals, as_Add=False) for term in sp.Add.make_args(left)]
    for product, coefficient in gathered((product, c) for c, product in summands).items():
        present = [normal for normal in normals if product.has(normal)]
        if len(present) < 2:
            closed += coefficient * _in_one_normal(product, (present or normals)[0], context)
        else:
            closed += coefficient * _iterated(product, normals, context.facts)
    return tidy(closed, context.facts)


def _iterated(h: sp.Expr, normals: Sequence[sp.Symbol], facts: Facts) -> sp.Expr:
    """The integral, or 0 if it has a mean and is odd in all the standard normals or in one."""
    is_odd = any(parity(h, some, facts) == -1 for some in (normals, *[[w] for w in normals]))
    if is_odd and is_plainly_integrable(h, normals, facts):
        return sp.S.Zero
    return Expect.gaussian(h, *normals)


def _termwise(
    operation: Callable[[sp.Expr, Context], sp.Expr], expr: sp.Expr, law: Gaussian, context: Context
) -> sp.Expr:
    """A sum in which each term asks only about the order of its own break points."""

    def alone(term: sp.Expr, rules: bool, facts: Facts) -> sp.Expr:
        return polished(
            operation(term, replace(context, facts=facts, termwise=False, rules=rules)), facts
        )

    total, tame = sp.S.Zero, is_tame(expr, law.variables, context.facts)
    for term, coefficient in (expanded(expr, law.variables) if tame else {expr: 1}).items():
        try:
            total += coefficient * by_cases(partial(alone, term, True), context.facts)
        except TooManyCases:  # an integral then says more than the cases would
            total += coefficient * by_cases(partial(alone, term, False), context.facts)
    return total


def _in_one_normal(product: sp.Expr, normal: sp.Symbol, context: Context) -> sp.Expr:
    """By the rules again, unless they would make several integrals of one."""
    law = Gaussian.of(normal)
    several = len(mean(product, law, context.quietly()).atoms(Expect)) > 1
    return integral(product, law, context) if several else mean(product, law, context)


def slope(expr: sp.Expr, variable: sp.Symbol, law: Gaussian, context: Context) -> sp.Expr:
    """The mean of the derivative as a distribution: its smooth part, and each jump."""
    if context.termwise:
        return _termwise(lambda term, alone: slope(term, variable, law, alone), expr, law, context)
    centred = not any(m != 0 for m in law.means)
    if (
        centred
        and parity(expr, law.variables, context.facts) == 1
        and is_tame(expr, law.variables, context.facts)
    ):
        context.note("parity", law, lambda: (Mean(sp.Derivative(expr, variable)), 0))
        return sp.S.Zero
    if not context.jumps:
        return mean(derivative(expr, variable), law, context)
    found = None
    if context.rules and is_regular(expr, law.variables, context.facts):
        found = distributional(expr, variable, law.variables, context.facts)
    if found is None or not is_regular(found.smooth, law.variables, context.facts):
        return _by_regression(expr, variable, law, context)
    jumps = sp.Add(
        *[on_jumps(height, [form], law, context) for form, height in found.jumps.items()]
    )
    context.note(
        "derivative with its jumps",
        law,
        lambda: (
            Mean(sp.Derivative(expr, variable)),
            Mean(found.smooth) + tidy(jumps, context.facts),
        ),
    )
    smooth = mean(found.smooth, law, context)
    return smooth if jumps == 0 else tidy(smooth + jumps, context.facts)


def on_jumps(height: sp.Expr, forms: Sequence[sp.Expr], law: Gaussian, context: Context) -> sp.Expr:
    """E[height * DiracDelta(each form)]."""
    density = sp.S.One
    for form in forms:
        if context.facts.vanishes(law.variance(form)):
            if context.facts.sign(law.mean(form)):
                return sp.S.Zero
            raise ComputationError(
                "The slope is infinite: the input sits on a jump, with no variance, or a jump is "
                "squared."
            )
        density, law = times(density, law.density(form, context.facts)), law.given(form)
    return times(density, mean(height, law, context.quietly()))


def _by_regression(expr: sp.Expr, variable: sp.Symbol, law: Gaussian, context: Context) -> sp.Expr:
    """Stein's lemma from right to left. It needs no derivative, so cusps and staircases pass."""
    if variable not in expr.free_symbols:
        return sp.S.Zero
    law = law.marginal(list(expr.free_symbols))
    if law.free_part(context.facts)[1]:
        raise ComputationError(f"The slope of {expr} needs a covariance that is not singular.")
    if has_pole_on_a_line(expr, law.variables, context.facts):  # the score could cancel it
        raise ComputationError(
            f"The slope of {expr} diverges, or cannot be shown to exist at a pole."
        )
    score = law.score(variable)
    context.note(
        "Stein's lemma", law, lambda: (Mean(sp.Derivative(expr, variable)), Mean(score * expr))
    )
    return mean(score * expr, law, context)
