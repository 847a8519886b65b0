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
from se_symbolic.expressions.expectation import POINT, is_closed
from se_symbolic.expressions.facts import Facts, relation
from se_symbolic.expressions.implicit import Slope
from se_symbolic.laws.complex_means import complex_mean
from se_symbolic.laws.means import mean_over, taken
from se_symbolic.models.gaussian_problem import GaussianProblem
from se_symbolic.numerics.evaluator import value_of
from se_symbolic.numerics.mesh import Divergent
from se_symbolic.numerics.precision import Estimate, doubts_of
from se_symbolic.results import Numerical
from se_symbolic.shortening.formulas import shortest
from se_symbolic.shortening.trees import evaluated
from se_symbolic.systems.derivation import Derived, derived
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Variable

Formula = Callable[[GaussianProblem, Context], sp.Expr]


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
        # Derived anew from the numbers, so that degenerate values need no limit.
        numeric = problem.evaluated()
        with suppress(*[Divergent] if may_diverge else []):  # a claim about it is then judged
            exact = derived(partial(formula, numeric), numeric.facts()).shown_in(problem.field)
            value = value_of(exact.expr, digits)
            found = _widest(problem, formula, explain, found, value)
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
    return replace(found, conditions=tuple(dict.fromkeys(conditions)))


def _widest(
    problem: GaussianProblem, formula: Formula, explain: bool, found: Derived, value: Estimate
) -> Derived:
    """At special values, such as a correlation of 1, the general formula if it still holds."""
    special = {s for c in found.conditions if isinstance(c, sp.Eq) for s in c.free_symbols}
    if special:
        with suppress(Error, ZeroDivisionError):
            values = {name: v for name, v in problem.values.items() if name not in special}
            general = _general(replace(problem, values=values), formula, explain)
            there = value_of(substitute(general.expr, problem.values), 12).value
            if abs(there - value.value) <= abs(there) * 1e-10 + value.error:
                weakened = {sp.Gt: sp.Ge, sp.Lt: sp.Le}
                conditions = [
                    c if substitute(c, problem.values) else weakened[c.func](*c.args)
                    for c in general.conditions
                    if c.func in weakened or substitute(c, problem.values)
                ]
                return replace(general, conditions=tuple(conditions))
    return found
