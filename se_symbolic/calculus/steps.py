"""The record of a derivation, which `--explain` prints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts


class Mean(Expect):
    """E[...] over the variables of a law that stands beside it. It is only for show."""

    @classmethod
    def stated(cls, integrand: Any, *variables: sp.Symbol) -> sp.Expr:
        return sp.S(integrand) if sp.S(integrand).is_Number else cls.kept(integrand)

    @classmethod
    def kept(cls, integrand: sp.Expr) -> sp.Expr:
        return cls.binding((), (integrand, sp.Tuple(), False, False))

    def _sympystr(self, printer: Any) -> str:
        return f"E[{printer._print(self.integrand)}]"


class RuleUse(NamedTuple):
    """One use of a rule: expressions that are equal when the variables have this law."""

    rule: str
    sides: tuple[sp.Expr, ...]
    law: Gaussian


@dataclass
class Context:
    """What a derivation may rely on, and, unless `steps` is None, what it has done."""

    facts: Facts = field(default_factory=Facts)
    steps: list[RuleUse] | None = None
    jumps: bool = True  # False commits the commonest slip, so that `check` can recognise it
    termwise: bool = False  # each term has cases of its own, where the whole would have too many
    rules: bool = True  # False leaves every expectation an integral
    exists: bool = False  # the caller judges whether the mean exists, so the rules need not

    def note(self, rule: str, law: Gaussian, sides: Callable[[], Sequence[sp.Expr]]) -> None:
        if self.steps is not None:
            step = RuleUse(rule, tuple(dict.fromkeys(map(sp.S, sides()))), law)
            if len(step.sides) > 1 and step not in self.steps:
                self.steps.append(step)

    def quietly(self) -> "Context":
        return replace(self, steps=None)
