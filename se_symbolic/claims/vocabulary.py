"""The names that a claim may use, and those that it may be about."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import sympy as sp

from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import NORMALS, symbol, t
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.models.gaussian_problem import GaussianProblem
from se_symbolic.models.keys import KEYS_WITH_VALUES
from se_symbolic.models.model import Model
from se_symbolic.syntax.notation import Notation, plain_letter
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Function, Line, Role, System, Variable

EXPECTATION = "the expectation"


@dataclass(frozen=True)
class Vocabulary:
    system: System
    facts: Facts
    notation: Notation
    names: Mapping[str, sp.Expr]
    quantities: Mapping[str, sp.Expr]
    functions: Mapping[str, Callable[..., sp.Expr]]
    parameters: frozenset[sp.Symbol]
    field: Field
    defaults: frozenset[str] = frozenset()  # letters that we chose, and that a text may take

    def without(self, name: str) -> "Vocabulary":
        names = {key: value for key, value in self.names.items() if key != name}
        return replace(self, names=names, defaults=self.defaults - {name})

    def in_latex(self) -> "Vocabulary":
        """With each name as the grammar reads its symbol. A letter that the user's notation has
        replaced is free for the text to use."""
        letters = self.notation.letters
        replaced = [use for use in self.notation.uses if use.name in self.notation.given]
        own = {n for use in replaced for n in (use.name, use.root) if n} | self.notation.given
        gone = {n for n in own if not plain_letter(n).stem.startswith(r"\mathit")}
        gone |= {f"{name}_next" for name in gone} | {letter.key for letter in letters.values()}
        names = {name: value for name, value in self.names.items() if name not in gone}
        functions = {name: value for name, value in self.functions.items() if name not in gone}
        for name, letter in letters.items():
            if name in self.names:
                names[letter.key] = (
                    sp.sqrt(self.names[name]) if letter.is_square else self.names[name]
                )
            elif function := self.functions.get(name) or FUNCTIONS.get(name):
                functions[letter.key] = function
        ours = [
            use.name for use in self.notation.uses if use.name not in {*self.notation.given, "lam"}
        ]
        defaults = {letters[name].key for name in ours} - self.names.keys() - self.functions.keys()
        for name in ours:  # as it is spelled, too
            key, value = plain_letter(name).key, self.names.get(name, sp.S.Zero)
            if value.is_Symbol and key not in gone and key not in functions:
                names.setdefault(key, value)
        spelled = {plain_letter(name).key for name in self.names}
        return replace(
            self, names=names, functions=functions, defaults=frozenset(defaults - spelled)
        )


def _vocabulary(
    system: System,
    facts: Facts,
    notation: Notation,
    others: Mapping[str, sp.Expr],
    parameters: Iterable[sp.Symbol],
    field: Field,
) -> Vocabulary:
    scope = Scope.of(system.lines)
    shown = [q for q in system.quantities.values() if q.role not in (Role.HIDDEN, Role.CARRIED)]
    names = {name.name: name for name in field(*NORMALS)} | dict(others)
    names |= {name: scope.through(expr, scope.laws) for name, expr in system.names.items()}
    names |= {f"{q.root.name}_next": sp.sqrt(q.next) for q in system.state if q.root}
    names |= {name.name: name for name in parameters}
    functions = {f.name: _written_out(f, scope) for f in system.functions}
    quantities = {q.name: q.written for q in shown}
    free = frozenset(sp.Tuple(*others.values(), *parameters).free_symbols)
    return Vocabulary(system, facts, notation, names, quantities, functions, free, field)


def _written_out(function: Function, scope: Scope) -> sp.Lambda:
    """As it is printed, unless it uses other lines."""
    whole = scope.functions[function.name]
    if function.stable:
        return function.definition
    return (
        whole
        if whole.expr.has(*function.variables)
        else sp.Lambda(function.variables, whole(*function.variables))
    )


def model_vocabulary(model: Model) -> Vocabulary:
    keys = {
        key: setting
        for key, setting in model.settings.items()
        if key in (*KEYS_WITH_VALUES, "c_f", "c_g") and isinstance(setting, sp.Expr)
    }
    found = _vocabulary(
        *model.system(), model.notation, {t.name: t} | keys, model.parameters, model.field
    )
    own = sp.Tuple(*found.quantities.values()).free_symbols
    return replace(found, parameters=found.parameters - own)


def with_its_variables(problem: GaussianProblem) -> tuple[Line, ...]:
    """Its lines, and its own variables, each with its law given those before it."""
    return (*[Variable(*binding) for binding in problem.own_bindings], *problem.lines)


def gaussian_vocabulary(problem: GaussianProblem) -> Vocabulary:
    system = System(with_its_variables(problem))
    found = _vocabulary(
        system, problem.facts(), problem.notation, {}, problem.parameters, problem.field
    )
    names = {name: expr.xreplace(problem.numbers) for name, expr in found.names.items()}
    return replace(found, names=names, quantities={EXPECTATION: symbol(EXPECTATION)})
