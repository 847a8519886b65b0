"""A model's equations and functions, derived."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import sympy as sp

from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.description import Description, described
from se_symbolic.models.model import Model
from se_symbolic.results import Result
from se_symbolic.systems.derivation import (
    Derived,
    derived_equations,
    derived_functions,
    with_signs_of_columns,
)
from se_symbolic.systems.system import Function, Role, System


@dataclass(frozen=True, repr=False)
class Derivation(Result):
    """`derivation["tau2"]` is a SymPy expression in the user's own symbols. So is each function by
    its name, such as `"f_hat"`, its derivative `"f_hat_prime"`, and the divergence-free `"f"`."""

    model: Model
    system: System
    results: Mapping[str, Derived]
    functions: Mapping[Function, Description]
    conditions: tuple[sp.Basic, ...]  # under which the formulas hold

    @property
    def equations(self) -> dict[str, sp.Expr]:
        return {name: self.model.in_own_symbols(found.expr) for name, found in self.results.items()}

    def __getitem__(self, name: str) -> sp.Expr:
        if name in self.results:
            return self.model.in_own_symbols(self.results[name].expr)
        forms = {key: form for f in self.functions for key, form in forms_of(f).items()}
        if name not in forms:
            hint = suggestion(name, [*self.results, *forms])
            raise InputError(f"There is no equation for {name}. {hint}")
        return self.model.in_own_symbols(forms[name]())


def forms_of(function: Function) -> dict[str, Callable[[], sp.Expr]]:
    """By name: as it is given, its derivative between the jumps, and as an iteration uses it."""
    forms: dict[str, Callable[[], sp.Expr]] = {
        function.name: lambda: function.given,
        f"{function.name}_prime": partial(derivative, function.given, function.input),
    }
    if function.used:
        forms[function.used] = partial(function.applied, function.given)
    return forms


def derivation(model: Model, explain: bool = False) -> Derivation:
    system, facts = model.system()
    results = derived_equations(system, facts, explain)
    shown = {q.name: results[q.symbol] for q in system.equations if q.role is not Role.HIDDEN}
    facts = with_signs_of_columns(system, facts)
    functions = {f: described(f.given, f.input, facts) for f in derived_functions(system, facts)}
    decided = [c for found in shown.values() for c in found.conditions]
    conditions = tuple(dict.fromkeys([*model.assumed, *facts.conditions, *decided]))
    return Derivation(model, system, shown, functions, conditions)
