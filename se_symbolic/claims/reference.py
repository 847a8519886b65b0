"""What claims are about: named formulas in a state and parameters, and the domain of those."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Protocol

import sympy as sp

from se_symbolic.claims.vocabulary import EXPECTATION, with_its_variables
from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.complex import is_complex
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import Diff
from se_symbolic.expressions.symbols import symbol, t
from se_symbolic.models.gaussian_problem import GaussianProblem
from se_symbolic.models.model import Model
from se_symbolic.numerics.expectations import the_mean
from se_symbolic.systems.derivation import Derived, derived, derived_equations, derived_formula
from se_symbolic.systems.domain import in_the_state, inside
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Quantity, Role, System


class NotReal(InputError):
    """A side of a claim, which leaves that claim undecided."""


class Equations(Protocol):
    def __call__(self, jumps: bool) -> dict[str, sp.Expr]:
        """Without `jumps`, divergences lack their jump terms, as in the usual slip."""
        ...


@dataclass(frozen=True)
class Reference:
    equations: Equations
    facts: Facts
    variables: tuple[sp.Symbol, ...]  # all that a claim must hold for
    domain: tuple[sp.Basic, ...]
    kept: Mapping[sp.Symbol, sp.Expr]  # given values that stay as they are
    conditions: Callable[[], list[sp.Basic]]  # that the equations take for granted, as a != 0
    anew: Callable[[Mapping[sp.Symbol, sp.Expr]], "Reference"]  # derived at values of variables
    system: System
    start: Callable[[], Mapping[sp.Symbol, sp.Expr]] = dict
    named_means: Mapping[sp.Expr, sp.Expr] = field(default_factory=dict)  # integrand -> quantity

    @cached_property
    def scope(self) -> Scope:
        return Scope.of(self.system.lines)

    def without_roots(self, expr: sp.Expr) -> sp.Expr:
        return self.system.without_roots(expr)

    def _quantities(self, jumps: bool) -> list[tuple[Quantity, sp.Expr]]:
        found = self.equations(jumps=jumps)
        return [(q, found[q.name]) for q in self.system.equations if q.name in found]

    def substitutions(self) -> dict[sp.Symbol, sp.Expr]:
        """What each symbol of a quantity stands for, in order."""
        return {q.root or q.symbol: sp.sqrt(e) if q.root else e for q, e in self._quantities(True)}

    def needed_for(self, exprs: Iterable[sp.Expr], jumps: bool = True) -> dict[sp.Symbol, sp.Expr]:
        """The formulas of the quantities that these rest on, in order. None holds a root."""
        needed, formulas = sp.Tuple(*exprs).free_symbols, {}
        for quantity, formula in reversed(self._quantities(jumps)):
            if quantity.symbol in needed:
                formulas[quantity.symbol] = self.without_roots(formula)
                needed |= formulas[quantity.symbol].free_symbols
        return dict(reversed(formulas.items()))

    def resolved(self, claim: sp.Expr) -> sp.Expr:
        """With the kept values, and each E(...) through the same rules as our own."""
        meant = [
            n for n in claim.atoms(Expect) if n.integrand in self.named_means and not n.is_partial
        ]
        claim = claim.xreplace({node: self.named_means[node.integrand] for node in meant})
        names = self.system.names  # what is known of a sign may differ with the values
        own = {
            s: names[s.name]
            for s in claim.free_symbols
            if names.get(s.name, s) != s and not s.is_Dummy and names[s.name].is_Symbol
        }
        claim = substitute(claim.xreplace(own), self.kept)
        ours = {
            n.shown.integrand: n
            for e in self.equations(jumps=True).values()
            for n in e.atoms(Expect)
        }
        same = {
            n: ours[n.integrand]
            for n in claim.atoms(Expect)
            if not n.is_partial and n.integrand in ours
        }
        marks = {node: sp.Dummy(real=True) for node in same if not claim.has(Diff)}
        written = self.scope.written_out(claim.xreplace(marks))
        if is_complex(written):
            raise NotReal(f"{claim} is not real, or cannot be shown to be. Take its real part.")
        outermost = {node: derived_formula(node, self.facts).expr for node in written.atoms(Binder)}
        return written.xreplace(outermost).xreplace({mark: same[n] for n, mark in marks.items()})


def model_reference(
    model: Model, named: Collection[sp.Symbol], assumed: Collection[sp.Basic]
) -> Reference:
    """A claim is about every state, and every value of the parameters that it names."""
    freed = replace(model.freeing(named), start={}, assumed=(*model.assumed, *assumed))
    general = freed.evaluated()
    system, facts = general.freeing(general.values).system()

    @cache
    def results(jumps: bool) -> dict[str, Derived]:
        found = derived_equations(system, facts, jumps=jumps)
        return {q.name: found[q.symbol] for q in system.equations if q.role is not Role.HIDDEN}

    def equations(jumps: bool) -> dict[str, sp.Expr]:
        return {name: found.expr for name, found in results(jumps).items()}

    def conditions() -> list[sp.Basic]:
        return [
            *facts.conditions,
            *[c for found in results(True).values() for c in found.conditions],
        ]

    @cache
    def derived_at(values: frozenset[tuple[sp.Symbol, sp.Expr]]) -> Reference:
        there = model_reference(replace(freed, values={**freed.values, **dict(values)}), (), ())
        there.equations(jumps=True)  # so that a failure shows here
        return there

    def anew(point: Mapping[sp.Symbol, sp.Expr]) -> Reference:
        formulas = sp.Tuple(*[s for s in general.settings.values() if isinstance(s, sp.Basic)])
        values = {
            s: system.without_roots(s).xreplace(point)
            for s in {*formulas.free_symbols, *general.parameters}
        }
        return derived_at(frozenset((s, value) for s, value in values.items() if value.is_number))

    plain = {
        q.symbol: system.without_roots(results(True)[q.name].expr)
        for q in system.equations
        if q.name in results(True)
    }
    domain = [c for c, _ in system.requirements] + [
        inside(c) for c, _ in in_the_state(system, plain)
    ]
    variables = (*[q.symbol for q in system.state], *general.parameters, t)
    kept = {name: value for name, value in freed.values.items() if name not in general.values}

    def start() -> dict[sp.Symbol, sp.Expr]:
        stated = model.freeing(named).system()[0].state
        return {q.symbol: substitute(q.formula, freed.values) for q in stated}

    return Reference(
        equations,
        facts,
        variables,
        tuple(domain),
        kept,
        conditions,
        anew,
        system,
        start,
        _named_means(model),
    )


def _named_means(model: Model) -> dict[sp.Expr, sp.Expr]:
    """The error of a posterior mean is a quantity by definition, and slow to integrate as such."""
    system = model.system()[0]
    scope, found = Scope.of(system.lines), {}
    for function in (f for f in system.functions if f.stable):
        for q in system.equations:
            if isinstance(q.meaning, Expect) and q.meaning.integrand.has(
                sp.Function(function.name)
            ):
                integrand = scope.through(q.meaning.integrand, scope.laws)
                found[integrand.replace(sp.Function(function.name), function.definition)] = (
                    q.written
                )
    return found


def gaussian_reference(
    problem: GaussianProblem, named: Collection[sp.Symbol], assumed: Collection[sp.Basic]
) -> Reference:
    kept = {name: value for name, value in problem.values.items() if name not in named}
    general = replace(problem, values=kept, assumed=(*problem.assumed, *assumed)).evaluated()
    domain = [sp.Gt(minor, 0) for minor in general.minors() if minor != 0] + list(general.assumed)
    domain += [c for c, _ in general.needs if c != sp.true]
    facts = general.facts()
    for condition in domain:
        facts.assume(condition)
    truth = derived(partial(the_mean, general), facts).shown_in(problem.field)

    def anew(point: Mapping[sp.Symbol, sp.Expr]) -> Reference:
        return gaussian_reference(replace(problem, values={**kept, **point}), (), assumed)

    return Reference(
        lambda jumps: {EXPECTATION: truth.expr},
        facts,
        tuple(sorted(general.parameters, key=str)),
        tuple(domain),
        kept,
        lambda: list(truth.conditions),
        anew,
        System((*with_its_variables(problem), Quantity(symbol(EXPECTATION)))).map(
            partial(substitute, values=kept)
        ),
    )
