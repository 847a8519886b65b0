"""The pass that takes the expectations in a model's equations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import sympy as sp

from se_symbolic.calculus.steps import Context, RuleUse
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.cases import TooManyCases, branches, joined
from se_symbolic.expressions.description import Description, described
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.normal_form import polished
from se_symbolic.expressions.symbols import BOUND, x
from se_symbolic.models.model import Model
from se_symbolic.models.system import System, quantity
from se_symbolic.results import Result


@dataclass(frozen=True)
class Derived:
    expr: sp.Expr
    conditions: tuple[sp.Basic, ...]  # what the given values decided
    cases: tuple[
        tuple[sp.Basic, tuple[RuleUse, ...]], ...
    ] = ()  # the derivation, if it was asked for


def derived(
    formula: Callable[[Context], sp.Expr], facts: Facts, explain: bool = False, jumps: bool = True
) -> Derived:
    """One formula, in every case that the facts leave open."""
    facts, steps = facts.copy(), {}

    def compute(known: Facts, termwise: bool = False) -> sp.Expr:
        context = Context(known, [] if explain else None, jumps, termwise)
        result = polished(formula(context), known)
        steps[result] = tuple(context.steps or ())
        return result

    try:
        found = branches(compute, facts)
    except TooManyCases:
        found = branches(partial(compute, termwise=True), facts)
    conditions = tuple(c for c in facts.conditions if c.free_symbols.isdisjoint(BOUND))
    cases = tuple((condition, steps[result]) for condition, result in found if steps[result])
    return Derived(joined(found), conditions, cases)


def derived_equations(
    system: System, facts: Facts, explain: bool = False, jumps: bool = True
) -> dict[str, Derived]:
    """In order. A quantity that is a plain number, as parity makes many, is used as such."""
    results: dict[str, Derived] = {}
    numbers: dict[sp.Expr, sp.Expr] = {}
    for equation in system.equations:
        if isinstance(equation.formula, sp.Expr):
            result = Derived(_with(numbers, equation.formula), ())
        else:
            result = derived(_using(numbers, equation.formula), facts, explain, jumps)
        results[equation.name] = result
        if result.expr.is_Rational and equation.name not in ("rho", *system.variances):
            numbers[quantity(equation.name)] = result.expr
    return results


@dataclass(frozen=True, repr=False)
class Derivation(Result):
    """`derivation["tau2"]` is a SymPy expression in the user's own symbols."""

    model: Model
    system: System
    results: Mapping[str, Derived]
    functions: Mapping[str, Description]
    conditions: tuple[sp.Basic, ...]  # under which the formulas hold

    @property
    def equations(self) -> dict[str, sp.Expr]:
        return {name: self.model.in_own_symbols(found.expr) for name, found in self.results.items()}

    def __getitem__(self, name: str) -> sp.Expr:
        if name not in self.results:
            raise InputError(f"There is no equation for {name}. {suggestion(name, self.results)}")
        return self.equations[name]


def derivation(model: Model, explain: bool = False) -> Derivation:
    system, facts = model.system()
    results = derived_equations(system, facts, explain)
    functions = {name: described(f.given, x, facts) for name, f in system.functions.items()}
    shown = {e.name: results[e.name] for e in system.equations if e.shown}
    decided = [c for found in shown.values() for c in found.conditions]
    conditions = tuple(dict.fromkeys([*model.assumed, *facts.conditions, *decided]))
    return Derivation(model, system, shown, functions, conditions)


def _with(numbers: Mapping[sp.Expr, sp.Expr], expr: sp.Expr) -> sp.Expr:
    """Where the numbers make it 0/0, the symbols stay, and evaluation takes the limit."""
    changed = expr.xreplace(numbers)
    return expr if changed.has(sp.nan, sp.zoo) else changed


def _using(
    numbers: Mapping[sp.Expr, sp.Expr], formula: Callable[[Context], sp.Expr]
) -> Callable[[Context], sp.Expr]:
    return lambda context: _with(numbers, formula(context))
