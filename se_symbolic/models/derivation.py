"""A model's equations and functions, derived."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import sympy as sp

from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.complex import Field, is_complex
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.description import Description, described
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import rho
from se_symbolic.expressions.wirtinger import complex_description, wirtinger
from se_symbolic.models.model import Model
from se_symbolic.models.posterior_variance import with_one_mean
from se_symbolic.results import Result
from se_symbolic.shortening.formulas import shortened, shortest
from se_symbolic.shortening.trees import evaluated, size
from se_symbolic.systems.derivation import (
    Derived,
    derived_functions,
    with_signs_of_columns,
)
from se_symbolic.systems.showing import shown_equations
from se_symbolic.systems.system import Function, Role, System


@dataclass(frozen=True, repr=False)
class Derivation(Result):
    """`derivation["tau2"]` is a SymPy expression in the user's own symbols. So is each function by
    its name, such as `"f_hat"`, its derivative `"f_hat_prime"`, and the divergence-free `"f"`."""

    model: Model
    system: System
    derived: Mapping[str, Derived]  # every quantity, as the rules gave it
    functions: Mapping[Function, Description]
    conditions: tuple[sp.Basic, ...]  # under which the formulas hold
    is_explained: bool = False

    @property
    def results(self) -> Mapping[str, Derived]:
        """The lines to show, in order: shortened, with helpers, and without spare moments."""
        return self._shown[0]

    @property
    def helpers(self) -> Mapping[str, sp.Symbol]:
        """The lines of `results` that name what the others repeat."""
        return self._shown[1]

    @property
    def facts(self) -> Facts:
        """What its formulas take for granted."""
        facts = self.model.system()[1]
        for condition in self.conditions:
            facts.assume(condition)
        return facts

    @property
    def equations(self) -> dict[str, sp.Expr]:
        return {name: self[name] for name in self.derived}

    def __getitem__(self, name: str) -> sp.Expr:
        if name in self.derived:
            expr = self.derived[name].expr
            short = expr if name in self._verbatim else shortest(expr, self.facts)
            return self.model.in_own_symbols(evaluated(short))
        forms = {key: form for f in self.functions for key, form in forms_of(f).items()}
        if name in forms:
            return self.model.in_own_symbols(forms[name]())
        if name in self.helpers:
            return self.model.in_own_symbols(evaluated(self.results[name].expr))
        raise InputError(
            f"There is no equation for {name}. {suggestion(name, [*self.derived, *forms])}"
        )

    def __getstate__(self) -> dict[str, object]:
        """A pickle would multiply out the brackets of what is shown."""
        return {key: value for key, value in vars(self).items() if key != "_shown"}

    @cached_property
    def _verbatim(self) -> set[str]:
        """The user's own lines in which there was nothing to take."""
        own = {line.name for line in self.model.lines}
        stated = {q.name: q.formula for q in self.system.equations if q.name in own}
        return {name for name, formula in stated.items() if formula == self.derived[name].expr}

    @cached_property
    def _shown(self) -> tuple[dict[str, Derived], dict[str, sp.Symbol]]:
        sides = {q.name: q.written for q in self.system.equations if q.name in self.derived}
        facts, formulas = self.facts, {name: found.expr for name, found in self.derived.items()}
        for name, other in with_one_mean(self.system, facts).items():
            if name in formulas:
                formulas[name] = min(formulas[name], other, key=size)
        found = shortened(
            [(sides[name], formula) for name, formula in formulas.items()],
            facts,
            taken=[
                *[name.name for name in self.model.parameters],
                *[line.name for line in self.system.lines],
                *[name.name for f in self.functions for name in f.variables],
            ],
            spare=self._spare(),
            verbatim=[sides[name] for name in self._verbatim],
        )
        names = {side: name for name, side in (sides | found.helpers).items()}
        results = {
            names[side]: self.derived.get(names[side], Derived(expr, ()))._replace(expr=expr)
            for side, expr in found.lines.items()
        }
        return results, found.helpers

    def _spare(self) -> list[sp.Symbol]:
        """The model's own moments, unless something else that is shown speaks of them."""
        others = [v.law for v in self.system.variables] + [f.definition for f in self.functions]
        used = sp.Tuple(rho, *others, *self.conditions).free_symbols
        own = {line.name for line in self.model.lines}
        return [
            q.symbol
            for q in self.system.having(Role.HELPER)
            if q.name not in own and q.symbol not in used and not self.derived[q.name].cases
        ]


def forms_of(function: Function) -> dict[str, Callable[[], sp.Expr]]:
    """By name: as it is given, its derivative between the jumps, and as an iteration uses it."""
    slope = wirtinger if is_complex(function.input) else derivative
    forms: dict[str, Callable[[], sp.Expr]] = {
        function.name: lambda: function.given,
        f"{function.name}_prime": partial(slope, function.given, function.input),
    }
    if function.used:
        forms[function.used] = partial(function.applied, function.given)
    return forms


def derivation(model: Model, explain: bool = False) -> Derivation:
    system, facts = model.system()
    results = shown_equations(system, facts, explain)
    shown = {q.name: results[q.symbol] for q in system.equations if q.role is not Role.HIDDEN}
    describe = described if model.field is Field.REAL else complex_description
    facts = with_signs_of_columns(system, facts)
    functions = {f: describe(f.given, f.input, facts) for f in derived_functions(system, facts)}
    decided = [c for found in shown.values() for c in found.conditions]
    conditions = tuple(dict.fromkeys([*model.assumed, *facts.conditions, *decided]))
    return Derivation(model, system, shown, functions, conditions, explain)
