"""The pass that takes the means in a system's equations."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.calculus.steps import Context, RuleUse
from se_symbolic.errors import Error
from se_symbolic.expressions.binders import Binder, outermost
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.cases import TooManyCases, branches, joined
from se_symbolic.expressions.circular_form import shown_in
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import Diff, PosteriorMean
from se_symbolic.expressions.normal_form import polished
from se_symbolic.expressions.ranges import signs
from se_symbolic.expressions.symbols import RANDOM, symbols_of, t
from se_symbolic.expressions.vocabulary import INFORMATIONS
from se_symbolic.laws.means import taken
from se_symbolic.systems.scope import Scope, written_lines
from se_symbolic.systems.system import Domain, Function, Line, Quantity, Role, System

_TO_TAKE = (Binder, Diff, PosteriorMean, AppliedUndef)


class Derived(NamedTuple):
    expr: sp.Expr
    conditions: tuple[sp.Basic, ...]  # what the given values decided, or what must not be 0
    cases: tuple[
        tuple[sp.Basic, tuple[RuleUse, ...]], ...
    ] = ()  # the derivation, if it was asked for

    def shown_in(self, field: Field) -> "Derived":
        return self._replace(expr=shown_in(field, self.expr))


def derived(
    formula: Callable[[Context], sp.Expr], facts: Facts, explain: bool = False, jumps: bool = True
) -> Derived:
    """One formula, in every case that the facts leave open."""
    facts = facts.copy()
    runs: list[tuple[sp.Expr, tuple[RuleUse, ...]]] = []

    def run(known: Facts, termwise: bool) -> tuple[sp.Expr, tuple[RuleUse, ...]]:
        context = Context(known, [] if explain else None, jumps, termwise)
        runs.append((polished(formula(context), known), tuple(context.steps or ())))
        return runs[-1]

    try:
        found, termwise = branches(lambda known: run(known, False)[0], facts), False
    except TooManyCases:
        found, termwise = branches(lambda known: run(known, True)[0], facts), True
    conditions = tuple(c for c in facts.conditions if c.free_symbols.isdisjoint(RANDOM))
    steps = dict(runs)
    if all(steps[result] == own for result, own in runs):
        cases = [(when, steps[result]) for when, result in found]
    else:  # one result was reached in several ways, so the steps have cases of their own
        cases = branches(lambda known: run(known, termwise)[1], facts)
    return Derived(joined(found), conditions, tuple(case for case in cases if case[1]))


def derived_formula(
    expr: sp.Expr, facts: Facts, explain: bool = False, jumps: bool = True
) -> Derived:
    """One that is written out. With nothing to take, it stays as it was written."""
    if not expr.has(Binder, *INFORMATIONS):
        return Derived(expr, ())
    return derived(partial(taken, expr), facts, explain, jumps)


def to_compute(system: System, formula: sp.Expr, facts: Facts) -> Derived:
    """What is settled needs no tidying for that. Unless the system has a way inward from its
    edges, a case is added for each quantity that the formula needs to differ from 0."""
    if all(isinstance(node, Expect) and node.is_settled for node in outermost(formula, Binder)):
        return Derived(formula, ())
    result = derived_formula(formula, facts)
    return result if system.inward else _with_zeros(result, formula, system, facts)


class DerivedLines:
    """A system's equations in order, each by `derive`, and with what the earlier ones show."""

    def __init__(
        self, system: System, facts: Facts, derive: Callable[[sp.Expr, Facts], Derived]
    ) -> None:
        self.system, self.facts, self.derive = system, facts, derive
        self.results: dict[sp.Symbol, Derived] = {}
        self.results = self.after(())

    def after(self, more: Sequence[Line]) -> dict[sp.Symbol, Derived]:
        """With further lines."""
        results, numbers = dict(self.results), dict[sp.Expr, sp.Expr]()
        scope, facts = Scope.of(self.system.lines), self.facts.copy()
        lines = [*written_lines(self.system.lines), *map(scope.add, more)]
        means = [node for f in scope.formulas.values() for node in outermost(f, Binder)]
        in_means = set().union(*map(symbols_of, means))
        for line in lines:
            if not isinstance(line, Quantity) or line.role in (Role.STATE, Role.CARRIED):
                continue
            name, formula = line.symbol, _with(numbers, line.formula)
            if name not in results:
                found = self.derive(formula, facts.about(symbols_of(formula)))
                results[name] = found.shown_in(self.system.field)
            if line.domain is Domain.REAL and not name.is_positive:
                if results[name].expr.is_Rational:  # as parity makes many
                    numbers[name] = results[name].expr
                elif name in in_means:
                    facts = _with_sign(name, formula, facts)
        return results


def derived_equations(
    system: System, facts: Facts, explain: bool = False, jumps: bool = True
) -> dict[sp.Symbol, Derived]:
    return DerivedLines(
        system, facts, partial(derived_formula, explain=explain, jumps=jumps)
    ).results


def _with_sign(name: sp.Symbol, formula: sp.Expr, facts: Facts) -> Facts:
    known = signs(formula, facts.about(formula.free_symbols))
    return facts.given(name, known) if len(known) < 3 else facts


def with_signs_of_columns(system: System, facts: Facts) -> Facts:
    """Of those that the functions use, such as tau = sqrt(noise + v/delta)."""
    scope = Scope.of(system.lines)
    used = scope.free_through(sp.Tuple(*[f.given for f in system.functions]))
    conditions = facts.conditions
    for name, formula in scope.formulas.items():
        if name in used and not name.is_positive:
            facts = _with_sign(name, formula, facts)
    facts.conditions = conditions
    return facts


def derived_functions(system: System, facts: Facts) -> list[Function]:
    """Each with its own means, roots and proximal maps taken. `facts` gains the conditions."""
    scope, found = Scope(), []
    if not any(
        part.has(*_TO_TAKE) for f in system.functions for part in (*f.parts, f.stable) if part
    ):
        return system.functions

    def solved(body: sp.Expr) -> sp.Expr:
        if not body.has(*_TO_TAKE):
            return body
        written = scope.written_out(body)
        if scope.random(written):  # only a mean around it can take its parts
            return body
        result = derived_formula(written, facts)
        facts.conditions += [c for c in result.conditions if c.free_symbols <= scope.symbols]
        return result.expr

    for line in system.lines:
        scope.add(line)
        if isinstance(line, Function):
            found.append(line.map(solved))
    return found


def _with(numbers: Mapping[sp.Expr, sp.Expr], expr: sp.Expr) -> sp.Expr:
    """Where the numbers make it 0/0, the symbols stay, and evaluation takes the limit."""
    changed = expr.xreplace(numbers)
    return expr if changed.has(sp.nan, sp.zoo) else changed


def _with_zeros(result: Derived, formula: sp.Expr, system: System, facts: Facts) -> Derived:
    """E f(m*W) is derived for m != 0, and m may be 0 in some row."""
    cases, left = [], []
    for condition in result.conditions:
        if isinstance(condition, sp.Ne) and not condition.free_symbols.isdisjoint(
            {t, *system.quantities}
        ):
            cases.append((_where_equal(formula, condition, system, facts), sp.Not(condition)))
        else:
            left.append(condition)
    expr = sp.Piecewise(*cases, (result.expr, True), evaluate=False) if cases else result.expr
    return result._replace(expr=expr, conditions=tuple(left))


def _where_equal(formula: sp.Expr, condition: sp.Ne, system: System, facts: Facts) -> sp.Expr:
    """nan where it has no value, so that evaluation takes the limit or refuses."""
    known = facts.about(formula.free_symbols).given(condition.lhs - condition.rhs, frozenset({0}))
    try:
        if condition.lhs.is_Symbol:
            formula = substitute(formula, {condition.lhs: condition.rhs})
        return _with_zeros(derived_formula(formula, known), formula, system, known).expr
    except (Error, ZeroDivisionError):
        return sp.nan
