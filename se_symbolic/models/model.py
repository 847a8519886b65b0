"""A problem as the user stated it: a family, its settings, added lines, and values."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.cartesian import for_sympy
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import Expect, Law
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import Diff
from se_symbolic.expressions.symbols import RANDOM, private, rho, t, typed, unused
from se_symbolic.laws.channel_form import Channel
from se_symbolic.laws.complex_channels import channel_requirements
from se_symbolic.laws.named import distribution, generic_at
from se_symbolic.laws.protocol import Requirement
from se_symbolic.models.family import Family
from se_symbolic.models.keys import KEYS_WITH_VALUES
from se_symbolic.models.oamp import eigenvalue_law
from se_symbolic.models.potential import POTENTIAL, Potential, potential_lines
from se_symbolic.models.quantities import field_symbols
from se_symbolic.results import Result
from se_symbolic.syntax.notation import Notation
from se_symbolic.systems.domain import assume_inside, with_needs
from se_symbolic.systems.notation import notation_of
from se_symbolic.systems.parameters import check_requirements
from se_symbolic.systems.system import Line, Quantity, Role, System

_COMPLEX_WORDS = {"N(0": "CN(0", "^T": "^H", "E ZP": "E conj(Z) P", "E P^2": "E |P|^2"}


@dataclass(frozen=True, repr=False)
class Model(Result):
    """Made by `recursion`, `observed`, `amp`, `oamp`, `gamp`, `spiked`, `custom` and `load`."""

    family: Family
    settings: Mapping[str, Any]  # expressions, laws, and words such as "mmse"
    parameters: tuple[sp.Symbol, ...]
    values: Mapping[sp.Symbol, sp.Expr]
    assumed: tuple[sp.Basic, ...] = ()
    lines: tuple[Line, ...] = ()  # the user's own equations
    start: Mapping[str, sp.Expr] = dataclasses.field(default_factory=dict)
    steps: int = 0
    given: Mapping[str, Any] = dataclasses.field(
        default_factory=dict
    )  # the keys that it was made from
    taken: frozenset[sp.Symbol] = frozenset()  # parameters, whose names our own must not have
    originals: Mapping[sp.Symbol, sp.Symbol] = dataclasses.field(default_factory=dict)
    notes: tuple[str, ...] = ()
    symbols: Mapping[str, str] = dataclasses.field(default_factory=dict)  # the key `notation`
    named_potential: str | None = None  # the key `potential`
    field: Field = Field.REAL

    def freeing(self, names: Collection[sp.Symbol]) -> "Model":
        """Without values for these parameters."""
        values = {k: v for k, v in self.values.items() if k not in names}
        return self if values == self.values else replace(self, values=values)

    def varying(self, ranges: Mapping[sp.Symbol, tuple[float, float]]) -> "Model":
        """With these parameters free. One that keeps its sign needs no formula for the other."""
        model = self.freeing(ranges)
        signs = [
            name > 0 if low > 0 else name < 0
            for name, (low, high) in ranges.items()
            if low * high > 0 and {-1, 1} <= model.system()[1].possible(name)
        ]
        return replace(model, assumed=(*model.assumed, *signs)) if signs else model

    def without_input(self) -> "Model":
        """For a result to keep: the user's Python functions could not be pickled with it."""
        return replace(self, given={})

    def evaluated(self) -> "Model":
        """With the values written into the formulas, so that no form rests on a condition.

        A parameter that a `diff` names stays one, and keeps its value.
        """
        kept = {node.args[1] for line in self.lines for e in line.parts for node in atoms(e, Diff)}
        values = {name: value for name, value in self.values.items() if name not in kept}
        if not values:
            return self

        def put(setting: Any) -> Any:
            return substitute(setting, values) if isinstance(setting, sp.Basic) else setting

        self.system()  # which checks the values
        settings = {key: put(setting) for key, setting in self.settings.items()}
        lines = tuple(line.map(put) for line in self.lines)
        named = [*settings.items(), *[(line.name, e) for line in lines for e in line.parts]]
        for key, part in named:
            if isinstance(part, sp.Basic) and part.has(*self.field.non_numbers):
                raise InputError(f"{key} is not a finite real function at these parameter values.")
        return replace(
            self,
            settings=settings,
            lines=lines,
            parameters=tuple(name for name in self.parameters if name not in values),
            values={name: value for name, value in self.values.items() if name in kept},
            given={},
            start={name: substitute(value, self.values) for name, value in self.start.items()},
            assumed=tuple(c for c in map(put, self.assumed) if c != sp.true),
        )

    def system(self) -> tuple[System, Facts]:
        """Its equations, and what may be taken for granted in deriving them."""
        system, facts = self._built
        return system, facts.copy(with_conditions=True)

    @cached_property
    def _built(self) -> tuple[System, Facts]:
        own = [(c, f"The values break the assumption {c}.") for c in self.assumed]
        requirements = _requirements(self.settings) + [
            r for r in own if self._is_of_parameters(r[0])
        ]
        if isinstance(channel := self.settings.get("channel"), Channel):
            requirements += channel_requirements(channel, self.values)
        check_requirements(requirements, self.values)
        settings = dict(self.settings)
        if isinstance(f := settings.get("f"), Law):
            settings["f"] = Law(f.name, generic_at(f.arguments[0], self.values))
        for key in settings.keys() & {"prior", "spectrum"}:
            law = generic_at(_law(settings, key), self.values)
            settings[key] = law.arguments[0] if law.name == "spectrum" else law
        facts = Facts([c for c, _ in requirements] + [sp.Ge(t, 0, evaluate=False)], self.values)
        system = self._stepped_aside(self.family.build(facts, self.field, **settings))
        system = replace(
            system,
            requirements=(*requirements, *system.requirements),
            conventions=tuple(_worded(said, self.field) for said in system.conventions),
            field=self.field,
        )
        system = with_needs(system, self.lines, [r for r in own if r not in requirements], facts)
        assume_inside(system, facts)
        return self._started(system), facts

    @cached_property
    def potential(self) -> Potential | None:
        """The column that the user named, or else its own, if it is Bayes-optimal."""
        system, facts = self.system()
        if self.named_potential:
            return Potential(system.names[self.named_potential])
        is_taken = POTENTIAL.name in (*system.names, *map(str, self.parameters))
        if self.family.potential is None or is_taken:
            return None
        return self.family.potential(facts, self.field, **self.settings)

    def with_potential(self) -> "Model":
        """With the column `potential`."""
        lines = self.potential_lines()
        return replace(self, lines=(*self.lines, *lines), named_potential=POTENTIAL.name)

    def potential_lines(self) -> list[Line]:
        if self.potential is None:
            raise InputError(
                "This model has no potential. A built-in one has it where it is Bayes-optimal: f "
                "and g are mmse, linear is lmmse and c_f is optimal. Or name a column in the key "
                "potential."
            )
        if self.named_potential == POTENTIAL.name:
            return []
        if self.named_potential:
            return [Quantity(POTENTIAL, formula=self.potential.formula)]
        taken = sp.Tuple(*self.parameters, *self.system()[0].names.values()).free_symbols
        return potential_lines(self.potential, self.field, self.settings["prior"], taken)

    @cached_property
    def notation(self) -> Notation:
        system, own = self._built[0], {line.name for line in self.lines}
        keys = [name for key, name in KEYS_WITH_VALUES.items() if key in self.settings]
        names = [*[line.name for line in system.lines], *map(str, keys)]
        ours = {name for name in names if name not in own}
        return notation_of(
            system,
            dict.fromkeys([*keys, *self.parameters]),
            self.symbols,
            field_symbols(names),
            ours,
        )

    def _is_of_parameters(self, condition: sp.Basic) -> bool:
        return condition.free_symbols <= set(self.parameters)

    def _stepped_aside(self, system: System) -> System:
        """A parameter may be called Z, and our Z is then Z1."""
        ours = [v.symbol for v in system.variables if v.symbol not in RANDOM]
        names = {name: typed(private(unused(name, self.taken).name), name) for name in ours}
        return system if list(names.values()) == ours else system.map(lambda e: e.xreplace(names))

    def _started(self, system: System) -> System:
        power = {rho: distribution(self.settings["prior"]).rho} if "prior" in self.settings else {}
        start = {q.symbol: self.start.get(q.name, q.formula).xreplace(power) for q in system.state}
        known = {name: value for name, value in start.items() if value is not sp.nan} | power
        at_start = [(substitute(c, known), f"start: {why}") for c, why in system.domain]
        check_requirements(at_start, self.values)
        start |= {q.symbol: substitute(q.computed_as, start) for q in system.having(Role.CARRIED)}
        started = {
            name.name: system.quantities[name].equal_to(value) for name, value in start.items()
        }
        lines = [started.get(line.name, line) for line in system.lines]
        return replace(system, lines=tuple(lines))

    def in_own_symbols(self, expr: sp.Basic) -> sp.Basic:
        return for_sympy(expr, {k: v for k, v in self.originals.items() if k not in RANDOM})


def _worded(convention: str, field: Field) -> str:
    for real, other in _COMPLEX_WORDS.items() if field is Field.COMPLEX else ():
        convention = convention.replace(real, other)
    return convention


def _law(settings: Mapping[str, Any], key: str) -> Law:
    return eigenvalue_law(settings[key], settings["delta"]) if key == "spectrum" else settings[key]


def _requirements(settings: Mapping[str, Any]) -> list[Requirement]:
    """What the keys must satisfy, whichever the model."""
    found: list[Requirement] = []
    if "delta" in settings:
        found.append((sp.Gt(settings["delta"], 0, evaluate=False), "delta = m/n must be positive."))
    if "noise" in settings:
        found.append((settings["noise"] >= 0, "noise is a variance, so it must not be negative."))
    if "prior" in settings:
        prior = distribution(settings["prior"])
        found += [*prior.requirements, *prior.finite_power]
        if not prior.rho.has(Expect):
            found.append((prior.rho > 0, "The prior must not be 0 with certainty."))
    if isinstance(settings.get("f"), Law):
        found += distribution(settings["f"].arguments[0]).requirements
    if "spectrum" in settings:
        spectrum = distribution(_law(settings, "spectrum"))
        lows = [low for low, _ in spectrum.supports()]
        found += spectrum.requirements
        found += [
            (sp.false if low is None else low >= 0, "An eigenvalue must not be negative.")
            for low in lows
        ]
        if not spectrum.has_rest and None not in lows:
            found.append((sp.Add(*lows) > 0, "Some eigenvalue must be positive."))
    return found
