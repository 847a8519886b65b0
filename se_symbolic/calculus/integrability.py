"""Whether variables may be averaged out one at a time.

Fubini's theorem asks that the integrand's size have a mean. Otherwise an inner mean of 0 hides a
factor that has none, as in y*tan(x), and no later quadrature can refuse it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, islice, product
from math import inf

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.calculus.bounds import with_bounds
from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.terms import Terms, expanded, is_tame
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.algebra import monomials, separated
from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.counting import once
from se_symbolic.expressions.expectation import (
    COUNTS,
    FINITE_MEANS,
    LENGTH,
    NORMAL,
    Expect,
    is_closed,
)
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.growth import degree_of_growth, grows_slowly
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.expressions.poles import has_only_mild_poles, has_pole_on_a_line
from se_symbolic.expressions.products import NOT_REAL

Symbols = Sequence[sp.Symbol]
Average = Callable[[sp.Expr], sp.Expr | None]  # over the inner variables, if that closes
_MOST_BOUNDS = 64  # that are tried for one term of a ratio
_DIGITS = 3  # of an integral that is taken only to see that it converges


def keeps_its_sign(expr: sp.Expr, facts: Facts) -> bool:
    return not any({-1, 1} <= facts.possible(part) for part in sp.Mul.make_args(expr))


def has_a_mean(expr: sp.Expr, law: Gaussian, facts: Facts) -> bool:
    """Whether its form shows that. An exponential of a quadratic is weighed against the law."""
    if is_plainly_integrable(expr, law.variables, facts):
        return True
    parts = sp.Mul.make_args(expr)
    bells = [p for p in parts if p.func is sp.exp and monomials(p.exp, law.variables, 2)]
    rest = sp.Mul(*[part for part in parts if part not in bells])
    if not bells or not is_plainly_integrable(rest, law.variables, facts):
        return False
    return law.tilted(sp.Add(*[bell.exp for bell in bells]), facts) is not None


def is_plainly_integrable(expr: sp.Expr, variables: Symbols, facts: Facts) -> bool:
    """Under every Gaussian law that is not singular."""
    if is_tame(expr, variables, facts):
        return True
    # By Jensen's inequality a factor that is an inner mean is no worse than its integrand.
    for part in sp.Mul.make_args(expr):
        if isinstance(part, Expect) and set(part.parts[1]) == {NORMAL} and part.has(*variables):
            node = part.avoiding({*expr.free_symbols, *variables})
            every = [*variables, *node.variables]
            return is_plainly_integrable(expr / part * node.integrand, every, facts)
    expr, variables = with_bounds(expr, variables, facts)
    return _has_light_tails(expr, variables, facts) and has_only_mild_poles(expr, variables, facts)


def _has_light_tails(expr: sp.Expr, variables: Symbols, facts: Facts) -> bool:
    """As `grows_slowly`, and also for a ratio of likelihoods, such as a posterior mean."""
    if grows_slowly(expr, variables, facts):
        return True
    if expr.is_Add:
        return all(_has_light_tails(term, variables, facts) for term in expr.args)
    return all(
        any(_is_light(bound, variables, facts) for bound in bounds)
        for bounds in _bounds_of_terms(expr, variables, facts)[1]
    )


def degree_of_size(expr: sp.Expr, name: sp.Symbol, variables: Symbols, facts: Facts) -> float:
    """As `degree_of_growth`, and also for a ratio of likelihoods."""
    if (degree := degree_of_growth(expr, [name])) < inf:
        return degree
    if expr.is_Add:
        return max(degree_of_size(term, name, variables, facts) for term in expr.args)
    slow, terms = _bounds_of_terms(expr, variables, facts)
    return degree_of_growth(slow, [name]) + max(
        min(degree_of_growth(bound, [name]) for bound in bounds) for bounds in terms
    )


def _bounds_of_terms(
    expr: sp.Expr, variables: Symbols, facts: Facts
) -> tuple[sp.Expr, Iterator[Iterator[sp.Expr]]]:
    """Its factors that plainly grow slowly, and some bounds for each term of the others."""
    slow, top, choices = sp.S.One, sp.S.One, []
    for part in _without_mirrored_tails(expr):
        base, power = part.args if part.is_Pow else (part, sp.S.One)
        terms = sp.Add.make_args(base)
        if power.is_negative and all(facts.possible(term) == {1} for term in terms):
            lower = [
                *map(_below, terms),
                *(terms if base.is_Add else ()),
            ]  # a sum exceeds each term
            choices.append([term**power for term in dict.fromkeys(lower)])
        elif not grows_slowly(part, variables, facts) or part.has(sp.exp, phi) or base.func is Phi:
            top *= part
        else:
            slow *= part
    bounds = [sp.Mul(*chosen) for chosen in islice(product(*choices), _MOST_BOUNDS)]
    return slow, (map(partial(_merged, term), bounds) for term in expanded(top, variables))


def _without_mirrored_tails(expr: sp.Expr) -> list[sp.Expr]:
    """Its factors. Of the divisors Phi(u) and Phi(-u) one exceeds 1/2, so the higher power
    accounts for both once `_below` has made it even."""
    parts = list(sp.Mul.make_args(expr))
    tails = [p for p in parts if p.is_Pow and p.base.func is Phi and p.exp.is_Integer and p.exp < 0]
    for pair in combinations(tails, 2):
        if sp.expand(pair[0].base.args[0] + pair[1].base.args[0]) == 0 and set(pair) <= set(parts):
            parts.remove(max(pair, key=lambda tail: tail.exp))
    return parts


def _below(term: sp.Expr) -> sp.Expr:
    """A lower bound, by Phi(u) > phi(u)/(2 + |u|)."""
    tails = [part for part in sp.Mul.make_args(term) if part.func is Phi]
    return term * sp.Mul(*[phi(*p.args) / (2 + sp.Abs(*p.args)) / p for p in tails])


def _merged(term: sp.Expr, bound: sp.Expr) -> sp.Expr:
    """Their product with its exponentials as one, so that they cancel."""
    parts = sp.Mul.make_args((term * bound).replace(phi, phi.definition))
    bell = sp.exp(sp.expand(sp.Add(*[part.exp for part in parts if part.func is sp.exp])))
    return sp.Mul(bell, *[part for part in parts if part.func is not sp.exp], evaluate=False)


def _is_light(term: sp.Expr, variables: Symbols, facts: Facts) -> bool:
    parts = sp.Mul.make_args(term)
    return all(grows_slowly(p, [v for v in variables if p.has(v)], facts) for p in parts)


def may_average(
    expr: sp.Expr, normals: Symbols, inner: Symbols, average: Average, facts: Facts
) -> bool:
    """Whether the mean over the inner variables hides no divergence. Given the standard normals,
    their law must not be singular."""
    if keeps_its_sign(separated(expr, inner)[1], facts):  # by Tonelli's theorem
        return True
    variables = [*normals, *inner]
    doubtful = {
        term: c
        for term, c in expanded(expr, inner).items()
        if not is_plainly_integrable(c * term, variables, facts)
    }
    if doubtful.keys() <= {1}:
        return True
    has_parameters = not expr.free_symbols <= set(variables)
    if has_parameters and _stay_in_sight(doubtful, variables, average, facts):
        facts.conditions.append(FINITE_MEANS)
        return True

    def converges(term: sp.Expr, c: sp.Expr) -> bool:
        square = sp.S.One if is_tame(term, variables, facts) else average(term**2)
        return square is not None and has_a_value(
            Expect.settled(c * sp.sqrt(square), *normals), facts
        )

    return all(converges(term, c) for term, c in doubtful.items() if term != 1)


def _stay_in_sight(terms: Terms, variables: Symbols, average: Average, facts: Facts) -> bool:
    """Whether each wild factor stays in the integral that is left, beside nothing that
    plainly cancels its poles or its growth. That is no proof: a zero may still meet a pole."""
    partners = defaultdict[sp.Expr, sp.Expr](int)
    for term, c in terms.items():
        # The mean of a wave has zeros without end, or falls as a Gaussian does.
        if term.has(sp.sin, sp.cos) or has_pole_on_a_line(c * term, variables, facts):
            return False
        for summand in sp.Add.make_args(c):
            parts = sp.Mul.make_args(summand)
            tame = [part for part in parts if is_tame(part, variables, facts)]
            partners[sp.Mul(*[part for part in parts if part not in tame])] += sp.Mul(term, *tame)
    means = (average(partner) for wild, partner in partners.items() if wild != 1)
    return all(mean is not None and tidy(mean, facts) != 0 for mean in means)


def may_iterate(expr: sp.Expr, normals: Symbols, facts: Facts) -> bool:
    """Whether quadrature may take the normals in turn. (x**2 - y**2)/(x**2 + y**2)**2 has a mean
    in either order, and none in the plane."""
    if keeps_its_sign(expr, facts) or is_plainly_integrable(expr, normals, facts):
        return True
    if expr.free_symbols <= set(normals):
        return has_a_value(Expect.settled(sp.Abs(expr), *normals), facts)
    facts.conditions.append(FINITE_MEANS)
    return True


def has_a_value(mean: sp.Expr, facts: Facts) -> bool:
    """By quadrature, unless it is closed. The values of the parameters become conditions."""
    if is_closed(mean):
        return not mean.has(*NOT_REAL)
    if not mean.free_symbols <= facts.values.keys() or atoms(mean, AppliedUndef):
        return False
    for name in sorted(mean.free_symbols, key=str):
        facts.sign(name - facts.values[name])
    try:
        for node in substitute(mean, facts.values).atoms(Expect):
            # The shift spares a search for the digits of a 0.
            weights = [phi(name) for name, law in node.bindings if law == LENGTH]
            weights += [once(name) for name, law in node.bindings if law == COUNTS]
            Expect.of(node.integrand + sp.pi * sp.Mul(*weights), node.bindings, node).evalf(_DIGITS)
    except ComputationError:
        return False
    return True
