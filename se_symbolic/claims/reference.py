"""What claims are about: named formulas in a state and parameters, and the domain of those."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean
from se_symbolic.calculus.steps import Context
from se_symbolic.errors import InputError
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import BOUND, NORMALS, U, X, eig, t
from se_symbolic.models.derivation import Derived, derived, derived_equations
from se_symbolic.models.gaussian_problem import GaussianProblem
from se_symbolic.models.model import Model
from se_symbolic.models.problems import reserved_names
from se_symbolic.models.system import in_slots, quantity, slot
from se_symbolic.numerics.expectations import the_mean

EXPECTATION = "the expectation"
_STANDARD = Gaussian.of(NORMALS[0]).beside(NORMALS[1]).beside(NORMALS[2])


@dataclass(frozen=True)
class Vocabulary:
    """The names that a claim may use, and those that it may be about."""

    names: Mapping[str, sp.Expr]
    quantities: Mapping[str, sp.Expr]
    functions: Mapping[str, Callable[..., sp.Expr]] = field(default_factory=dict)


@dataclass(frozen=True)
class Reference:
    equations: Callable[[bool], dict[str, sp.Expr]]  # given whether jumps are counted
    facts: Facts
    variables: tuple[sp.Symbol, ...]  # all that a claim must hold for
    domain: tuple[sp.Basic, ...]
    kept: Mapping[sp.Symbol, sp.Expr]  # given values that stay as they are
    conditions: Callable[[], list[sp.Basic]]  # that the equations take for granted, as a != 0
    anew: Callable[[Mapping[sp.Symbol, sp.Expr]], "Reference"]  # derived at values of variables
    in_slots: Callable[[sp.Expr], sp.Expr] = lambda expr: expr
    constants: Mapping[str, Any] = field(default_factory=dict)

    def needed_for(self, exprs: Iterable[sp.Expr], jumps: bool = True) -> dict[sp.Symbol, sp.Expr]:
        """The formulas of the quantities that these rest on, in order. All are in slots."""
        needed, formulas = sp.Tuple(*exprs).free_symbols, {}
        for name, formula in reversed(self.equations(jumps).items()):
            if slot(name) in needed:
                formulas[slot(name)] = self.in_slots(formula)
                needed |= formulas[slot(name)].free_symbols
        return dict(reversed(formulas.items()))

    def resolved(self, claim: sp.Expr) -> sp.Expr:
        """With the kept values, and each E(...) through the same rules as our own."""
        claim = substitute(claim, self.kept)
        if not (written := claim.atoms(Expect)):
            return claim
        ours = {n.shown: n for e in self.equations(True).values() for n in e.atoms(Expect)}
        return claim.xreplace(
            {
                n: ours.get(n.integrand)
                or derived(partial(self._mean, n.integrand), self.facts).expr
                for n in written
            }
        )

    def _mean(self, integrand: sp.Expr, context: Context) -> sp.Expr:
        if integrand.has(eig):
            if integrand.has(X, *NORMALS):
                raise InputError("Take the mean over eig apart from that over X and W.")
            return self.constants["spectrum"].mean(
                integrand.doit(), self.constants["delta"], context
            )
        parts = (
            self.constants["prior"].over_signal(integrand) if integrand.has(X) else [(1, integrand)]
        )
        return sp.Add(
            *[w * (Expect(h) if h.has(U) else mean(h, _STANDARD, context)) for w, h in parts]
        )


def kept_whole(expr: sp.Expr) -> sp.Expr:
    """eig*h may cancel to 1, and yet its mean leaves out the zero eigenvalues."""
    return sp.UnevaluatedExpr(expr) if expr.has(eig) else expr


def model_vocabulary(model: Model) -> Vocabulary:
    system, _ = model.system()
    quantities = {e.name: quantity(e.name) for e in system.equations if e.shown}
    quantities = {name: quantity(name) for name in system.state} | quantities
    reserved = reserved_names(model.kind)
    names = {
        name: expr for name, expr in reserved.items() if expr in BOUND or name == "t"
    } | quantities
    names |= {name: reserved[name] for name in ("sigma", "tau") if f"{name}2" in quantities}
    names |= {"sigma_next": sp.sqrt(slot("sigma2_next"))} if "sigma2" in quantities else {}
    laws = {name: kept_whole(law) for name, law in system.laws.items() if name not in ("Y", "G")}
    if "Y" in system.laws:
        laws["Y"] = system.laws["Y"].xreplace({slot("Z"): laws["Z"]})
    keys = {
        k: s
        for k, s in model.settings.items()
        if k in ("delta", "noise", "c_f", "c_g") and isinstance(s, sp.Expr)
    }
    names = laws | keys | names | {name.name: name for name in model.parameters}
    functions = {
        f"{name}_hat": sp.Lambda(f.variables, f.given) for name, f in system.functions.items()
    }
    return Vocabulary(names, quantities, functions)


def model_reference(
    model: Model, named: Collection[sp.Symbol], assumed: Collection[sp.Basic]
) -> Reference:
    """A claim is about every state, and every value of the parameters that it names."""
    freed = replace(model.freeing(named), start={}, assumed=(*model.assumed, *assumed))
    general = freed.evaluated()
    system, facts = general.system()

    @cache
    def results(jumps: bool) -> dict[str, Derived]:
        found = derived_equations(system, facts, jumps=jumps)
        return {e.name: found[e.name] for e in system.equations if e.shown}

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
        there.equations(True)  # so that a failure shows here
        return there

    def anew(point: Mapping[sp.Symbol, sp.Expr]) -> Reference:
        formulas = sp.Tuple(*[s for s in general.settings.values() if isinstance(s, sp.Basic)])
        values = {
            s: in_slots(s).xreplace(point) for s in {*formulas.free_symbols, *general.parameters}
        }
        return derived_at(frozenset((s, value) for s, value in values.items() if value.is_number))

    rho = {slot("rho"): system.constants.get("rho", sp.S.One)}
    state = [slot(name) for name in system.state]
    inside = [sp.Gt(edge.xreplace(rho), 0) for edge, _ in system.domain]
    domain = [c for c, why in system.requirements if not why.startswith("start")] + inside
    variables = (*state, *general.parameters, t)
    return Reference(
        equations,
        facts,
        variables,
        tuple(domain),
        freed.values,
        conditions,
        anew,
        in_slots,
        system.constants,
    )


def gaussian_vocabulary(problem: GaussianProblem) -> Vocabulary:
    names = {bound.name: bound for bound in NORMALS} | {
        name.name: name for name in problem.parameters
    }
    return Vocabulary(names, {EXPECTATION: slot(EXPECTATION)})


def gaussian_reference(
    problem: GaussianProblem, named: Collection[sp.Symbol], assumed: Collection[sp.Basic]
) -> Reference:
    kept = {name: value for name, value in problem.values.items() if name not in named}
    general = replace(problem, values=kept, assumed=(*problem.assumed, *assumed)).evaluated()
    domain = [sp.Gt(minor, 0) for minor in general.minors() if minor != 0] + list(general.assumed)
    facts = Facts(domain)
    truth = derived(partial(the_mean, general), facts)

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
    )
