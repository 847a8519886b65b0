"""`expect` and `stein`: formulas, and their values where every parameter has one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import mpmath
import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.calculus.slopes import pointwise
from se_symbolic.calculus.steps import Context
from se_symbolic.errors import Error, InputError
from se_symbolic.expressions.algebra import dot, factors
from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.complex import Field, is_complex, square
from se_symbolic.expressions.expectation import FINITE_MEANS, POINT, is_closed
from se_symbolic.expressions.facts import Facts, relation
from se_symbolic.expressions.implicit import Slope
from se_symbolic.laws.complex_means import complex_mean
from se_symbolic.laws.means import mean_over, taken
from se_symbolic.models.gaussian_problem import GaussianProblem
from se_symbolic.numerics.failures import Divergent
from se_symbolic.numerics.precision import Estimate, doubts_of
from se_symbolic.results import Numerical
from se_symbolic.shortening.formulas import shortest
from se_symbolic.shortening.trees import evaluated
from se_symbolic.systems.derivation import Derived, derived
from se_symbolic.systems.parameters import holds_at
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Variable

Formula = Callable[[GaussianProblem, Context], sp.Expr]
_WITH_EQUALITY = {sp.Gt: sp.Ge, sp.Lt: sp.Le, sp.Ne: lambda *sides: sp.true}


@dataclass(frozen=True, repr=False)
class Expectation(Numerical):
    """`expr` holds under `conditions`. `value` is None if a parameter has no value."""

    problem: GaussianProblem
    derived: Derived
    estimate: Estimate | None
    digits: int
    claims: Any = None  # the `Check` of claims about it

    @property
    def facts(self) -> Facts:
        """What its formula takes for granted."""
        facts = self.problem.facts()
        for condition in self.derived.conditions:
            facts.assume(condition)
        return facts

    @property
    def shown(self) -> sp.Expr:
        """Its formula, shortened, with no helper."""
        return shortest(self.derived.expr, self.facts)

    @property
    def expr(self) -> sp.Expr:
        return evaluated(self.shown).xreplace(self.problem.originals)

    @property
    def closed(self) -> bool:
        return is_closed(self.derived.expr)

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        own = self.problem.originals
        return tuple(
            c.func(*[side.xreplace(own) for side in c.args], evaluate=False)
            if c.is_Relational
            else c.xreplace(own)
            for c in self.derived.conditions
        )

    @property
    def value(self) -> mpmath.mpf | None:
        return self.estimate and self.estimate.value

    @property
    def verdict(self) -> str | None:
        return self.claims and self.claims.verdict

    @property
    def doubts(self) -> tuple[str, ...] | None:
        return self.estimate.doubts if self.estimate else None


@dataclass(frozen=True, repr=False)
class Stein(Numerical):
    """g(Z) = slopes . (Z - mean) + a residual, whose mean square is `residual`."""

    slopes: tuple[Expectation, ...]
    residual: Expectation
    simulation: Any = None

    @property
    def slope(self) -> Expectation:
        """With one variable, its only slope."""
        (only,) = self.slopes
        return only

    @property
    def doubts(self) -> tuple[str, ...] | None:
        found = [part.estimate for part in (*self.slopes, self.residual)]
        return doubts_of(found) if any(found) else None


def _mean(
    integrand: sp.Expr, problem: GaussianProblem, context: Context, name: str = "The mean"
) -> sp.Expr:
    if problem.field is Field.REAL:
        found = mean_over(integrand, problem.bindings, context, problem.law)
        return pointwise(found, context.facts)
    found = complex_mean(integrand, (*problem.own_bindings, *problem.bindings))
    if is_complex(found):
        raise InputError(f"{name} is not real, or cannot be shown to be. Take re(...) or im(...).")
    return taken(found, context)


def the_mean(problem: GaussianProblem, context: Context) -> sp.Expr:
    return _mean(problem.integrand, problem, context)


def _slope(variable: sp.Symbol, problem: GaussianProblem, context: Context) -> sp.Expr:
    laws = sp.Tuple(*[law for _, law in problem.bindings if law.name != POINT])
    if laws.has(variable):
        raise InputError(f"A law depends on {variable}, so the function has no slope in it.")
    formulas = Scope.of(Variable(*binding) for binding in problem.bindings)
    h = formulas.through(problem.integrand, [variable])
    return _mean(Slope(h, variable, variable), problem, context, "The divergence")


def _residual(problem: GaussianProblem, context: Context) -> sp.Expr:
    slopes = [_slope(variable, problem, context.quietly()) for variable in problem.law.variables]
    linear = dot(slopes, [dot(row, slopes) for row in problem.law.covariance])
    return _mean(square(problem.integrand), problem, context) - linear


def stein(problem: GaussianProblem, digits: int, explain: bool) -> Stein:
    slopes = [
        expectation(problem, digits, explain, partial(_slope, v)) for v in problem.law.variables
    ]
    return Stein(tuple(slopes), expectation(problem, digits, explain, _residual))


def expectation(
    problem: GaussianProblem,
    digits: int,
    explain: bool,
    formula: Formula = the_mean,
    may_diverge: bool = False,
) -> Expectation:
    found, value = _general(problem, formula, explain), None
    if problem.parameters <= problem.values.keys() and not atoms(problem.integrand, AppliedUndef):
        from se_symbolic.numerics.evaluator import value_of  # slow to import

        # Derived anew from the numbers, so that degenerate values need no limit.
        numeric = problem.evaluated()
        with suppress(*[Divergent] if may_diverge else []):  # a claim about it is then judged
            exact = derived(partial(formula, numeric), numeric.facts()).shown_in(problem.field)
            value = value_of(exact.expr, digits)
            if FINITE_MEANS in exact.conditions:
                value = replace(value, doubts=(*value.doubts, FINITE_MEANS.doubt))
            found = _widest(problem, formula, explain, found)
    return Expectation(problem, found.shown_in(problem.field), value, digits)


def _general(problem: GaussianProblem, formula: Formula, explain: bool) -> Derived:
    facts = problem.facts()
    found = derived(partial(formula, problem), facts, explain)
    conditions = [*problem.assumed, *found.conditions]
    for condition in conditions:
        facts.assume(condition)
    for minor in problem.minors():  # squares are among the conditions already
        number, parts = factors(minor)
        rest = sp.sign(number) * sp.Mul(*[base for base, power in parts if power % 2])
        if len(facts.possible(rest)) > 1:
            conditions.append(relation(rest, frozenset({1})))
            facts.assume(conditions[-1])
    return found._replace(conditions=tuple(dict.fromkeys(conditions)))


def _widest(problem: GaussianProblem, formula: Formula, explain: bool, found: Derived) -> Derived:
    """At special values, such as a correlation of 1, the general formula if it still holds."""
    special = {s for c in found.conditions if isinstance(c, sp.Eq) for s in c.free_symbols}
    if not special:
        return found
    others = {name: value for name, value in problem.values.items() if name not in special}
    with suppress(Error, ZeroDivisionError):
        general = _general(replace(problem, values=others), formula, explain)
        broken = [c for c in general.conditions if not substitute(c, problem.values)]
        if not broken:
            return general
        if len(broken) == 1 and (wider := _with_ends(problem, formula, general, broken[0])):
            return wider
    return found


def _with_ends(
    problem: GaussianProblem, formula: Formula, general: Derived, strict: sp.Basic
) -> Derived | None:
    """With equality allowed in a strict condition on one parameter, if the formula is proved at
    every value that this adds. A mean may jump there, as that of sign(x)**2 does at variance 0."""
    if strict.func not in _WITH_EQUALITY or len(strict.free_symbols) != 1:
        return None
    (name,) = strict.free_symbols
    polynomial = (strict.lhs - strict.rhs).as_poly(name, domain=sp.QQ)
    weak = _WITH_EQUALITY[strict.func](*strict.args)
    conditions = [weak if c == strict else c for c in general.conditions]
    if polynomial is None or not all(substitute(c, problem.values) for c in conditions):
        return None
    for end in [{name: root} for root in dict.fromkeys(polynomial.real_roots())]:
        if not all(holds_at(c, end) for c in conditions):
            continue
        at_end = replace(problem, values={**problem.values, **end})
        there = _general(at_end, formula, explain=False)
        difference = substitute(general.expr, end) - substitute(there.expr, end)
        proof = derived(partial(taken, difference), at_end.facts())
        if proof.expr != 0:
            return None
        conditions += [substitute(c, end) for c in (*there.conditions, *proof.conditions)]
    return general._replace(conditions=tuple(c for c in dict.fromkeys(conditions) if c != sp.true))
