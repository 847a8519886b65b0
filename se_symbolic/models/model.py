"""A problem as the user stated it: one kind of model, its settings, and values of parameters."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import BOUND, delta, noise
from se_symbolic.laws.choices import Choice, Requirement
from se_symbolic.models.parameters import check_requirements
from se_symbolic.models.system import Kind, System, quantity, slot
from se_symbolic.results import Result


@dataclass(frozen=True, repr=False)
class Model(Result):
    """Made by `recursion`, `observed`, `amp`, `oamp`, `gamp` and `load`."""

    kind: Kind
    settings: Mapping[str, Any]  # expressions, `Choice`s, and words such as "mmse"
    parameters: tuple[sp.Symbol, ...]
    values: Mapping[sp.Symbol, sp.Expr]
    start: Mapping[str, sp.Expr]
    steps: int
    given: Mapping[str, Any]  # the keys that it was made from
    assumed: tuple[sp.Basic, ...] = ()
    originals: Mapping[sp.Symbol, sp.Symbol] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def freeing(self, names: Iterable[sp.Symbol]) -> "Model":
        """Without values for these parameters."""
        free = set(names)
        return replace(self, values={k: v for k, v in self.values.items() if k not in free})

    def evaluated(self) -> "Model":
        """With the values written into the formulas, so that no form rests on a condition."""

        def put(setting: Any) -> Any:
            if isinstance(setting, Choice):
                return setting.map(put)
            return substitute(setting, self.values) if isinstance(setting, sp.Basic) else setting

        check_requirements(self.requirements(), self.values)
        settings = {key: put(setting) for key, setting in self.settings.items()}
        for key, setting in settings.items():
            if isinstance(setting, sp.Basic) and setting.has(sp.zoo, sp.nan, sp.I, sp.oo, -sp.oo):
                raise InputError(f"{key} is not a finite real function at these parameter values.")
        return replace(
            self,
            settings=settings,
            parameters=tuple(name for name in self.parameters if name not in self.values),
            values={},
            given={},
            start={name: put(value) for name, value in self.start.items()},
            assumed=tuple(c for c in map(put, self.assumed) if c != sp.true),
        )

    def _made(self) -> dict[str, Any]:
        return {key: s.make() if isinstance(s, Choice) else s for key, s in self.settings.items()}

    def requirements(self) -> list[Requirement]:
        """What the parameters must satisfy, whichever the model."""
        made = self._made()
        found = [r for law in made.values() for r in getattr(law, "requirements", ())]
        if "prior" in made:
            found.append((made["prior"].rho > 0, "The prior must not be 0 with certainty."))
        if delta.name in made:
            found.append(
                (sp.Gt(made[delta.name], 0, evaluate=False), "delta = m/n must be positive.")
            )
        if noise.name in made:
            found.append(
                (made[noise.name] >= 0, "noise is a variance, so it must not be negative.")
            )
        return found + [(c, f"The values break the assumption {c}.") for c in self.assumed]

    def system(self) -> tuple[System, Facts]:
        """Its equations, and what may be taken for granted in deriving them."""
        requirements = self.requirements()
        check_requirements(requirements, self.values)
        facts = Facts([part for c, _ in requirements for part in sp.And.make_args(c)], self.values)
        facts.assume(sp.Ge(slot("t"), 0))
        system = self.kind.build(self._made(), facts)
        check_requirements(system.requirements, self.values)
        for condition, _ in system.requirements:
            facts.assume(condition)
        rho = {slot("rho"): system.constants.get("rho", sp.S.One)}
        start = {
            name: self.start.get(name, value).xreplace(rho) for name, value in system.start.items()
        }
        at_start = {slot(name): value for name, value in start.items()} | rho
        inside = [(substitute(edge, at_start) >= 0, f"start: {why}") for edge, why in system.domain]
        check_requirements(inside, self.values)
        for edge, _ in system.domain:
            facts.assume(
                sp.Gt(edge.xreplace({slot(name): quantity(name) for name in system.state}), 0)
            )
        start |= {name: substitute(value, at_start) for name, value in system.carried.items()}
        return replace(
            system, start=start, requirements=(*requirements, *system.requirements, *inside)
        ), facts

    def in_own_symbols(self, expr: sp.Basic) -> sp.Basic:
        return expr.xreplace({k: v for k, v in self.originals.items() if k not in BOUND})
