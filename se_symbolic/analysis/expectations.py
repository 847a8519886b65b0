"""`expect` and `stein`: formulas, and their values where every parameter has one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import mpmath
import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.analysis.question import Question
from se_symbolic.calculus.means import mean, slope
from se_symbolic.calculus.steps import Work
from se_symbolic.errors import Error
from se_symbolic.expressions.algebra import dot, factors
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.expectation import is_closed
from se_symbolic.expressions.facts import relation
from se_symbolic.models.derivation import Derived, derived
from se_symbolic.numerics.evaluator import value_of
from se_symbolic.numerics.precision import Estimate
from se_symbolic.results import Result

Formula = Callable[[Question, Work], sp.Expr]


@dataclass(frozen=True, repr=False)
class Expectation(Result):
    """`expr` holds under `conditions`. `value` is None if a parameter has no value."""

    question: Question
    derived: Derived
    estimate: Estimate | None
    digits: int
    claims: Any = None  # the `Check` of claims about it

    @property
    def expr(self) -> sp.Expr:
        return self.derived.expr.xreplace(self.question.originals)

    @property
    def closed(self) -> bool:
        return is_closed(self.derived.expr)

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        own = self.question.originals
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


@dataclass(frozen=True, repr=False)
class Stein(Result):
    """g(Z) = slopes . (Z - mean) + a residual, whose mean square is `residual`."""

    slopes: tuple[Expectation, ...]
    residual: Expectation
    simulation: Any = None

    @property
    def slope(self) -> Expectation:
        """With one variable, its only slope."""
        (only,) = self.slopes
        return only


def the_mean(question: Question, work: Work) -> sp.Expr:
    return mean(question.expr, question.law, work)


def _slope(variable: sp.Symbol, question: Question, work: Work) -> sp.Expr:
    return slope(question.expr, variable, question.law, work)


def _residual(question: Question, work: Work) -> sp.Expr:
    law = question.law
    slopes = [_slope(variable, question, work.quietly()) for variable in law.variables]
    return mean(question.expr**2, law, work) - dot(
        slopes, [dot(row, slopes) for row in law.covariance]
    )


def stein(question: Question, digits: int, explain: bool) -> Stein:
    slopes = [
        expectation(question, digits, explain, partial(_slope, v)) for v in question.law.variables
    ]
    return Stein(tuple(slopes), expectation(question, digits, explain, _residual))


def expectation(
    question: Question, digits: int, explain: bool, formula: Formula = the_mean
) -> Expectation:
    found, value = _general(question, formula, explain), None
    if question.parameters <= question.values.keys() and not question.expr.atoms(AppliedUndef):
        # Derived anew from the numbers, so that degenerate values need no limit.
        numeric = question.evaluated()
        value = value_of(derived(partial(formula, numeric), numeric.facts()).expr, digits)
        found = _widest(question, formula, explain, found, value)
    return Expectation(question, found, value, digits)


def _general(question: Question, formula: Formula, explain: bool) -> Derived:
    facts = question.facts()
    found = derived(partial(formula, question), facts, explain)
    conditions = [*question.assumed, *found.conditions]
    for condition in conditions:
        facts.assume(condition)
    for minor in question.minors():  # squares are among the conditions already
        number, parts = factors(minor)
        rest = sp.sign(number) * sp.Mul(*[base for base, power in parts if power % 2])
        if len(facts.possible(rest)) > 1:
            conditions.append(relation(rest, frozenset({1})))
            facts.assume(conditions[-1])
    return replace(found, conditions=tuple(dict.fromkeys(conditions)))


def _widest(
    question: Question, formula: Formula, explain: bool, found: Derived, value: Estimate
) -> Derived:
    """At special values, such as a correlation of 1, the general formula if it still holds."""
    special = {s for c in found.conditions if isinstance(c, sp.Eq) for s in c.free_symbols}
    if special:
        with suppress(Error, ZeroDivisionError):
            values = {name: v for name, v in question.values.items() if name not in special}
            general = _general(replace(question, values=values), formula, explain)
            there = value_of(substitute(general.expr, question.values), 12).value
            if abs(there - value.value) <= abs(there) * 1e-10 + value.error:
                weakened = {sp.Gt: sp.Ge, sp.Lt: sp.Le}
                conditions = [
                    c if substitute(c, question.values) else weakened[c.func](*c.args)
                    for c in general.conditions
                    if c.func in weakened or substitute(c, question.values)
                ]
                return replace(general, conditions=tuple(conditions))
    return found
