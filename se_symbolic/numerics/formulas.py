"""Named formulas, evaluated in order in any arithmetic, with their integrals."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

import sympy as sp

import se_symbolic.numerics.nested  # noqa: F401  (programs can call means and roots once it is imported)
from se_symbolic.expressions.binders import outermost
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import Integrated
from se_symbolic.expressions.symbols import symbols_of
from se_symbolic.numerics.integrals import companions, dimensions
from se_symbolic.numerics.program import Program, program

Known = dict[sp.Expr, Any]
Integrate = Callable[[tuple[Expect, ...], Known], list[Any]]


class _Branch:
    """Compiled when it is first taken."""

    def __init__(self, expr: sp.Expr, condition: sp.Basic) -> None:
        if outermost(expr, Integrated):
            expr = expr.replace(lambda e: isinstance(e, Integrated), lambda e: e.unfold())
        self.expr, self.condition = expr, condition
        # Cases within it are evaluated as its own are, so that only those taken are integrated.
        parts = outermost(expr, Expect, sp.Piecewise)
        self.cases = [part for part in parts if part.is_Piecewise and outermost(part, Expect)]
        self.nodes = [part for part in parts if not part.is_Piecewise]

    @cached_property
    def value(self) -> Program:
        return Program([self.expr], given=[*self.nodes, *self.cases])

    @cached_property
    def flag(self) -> Program | None:
        if self.condition == sp.true:
            return None
        return program((sp.Piecewise((1, self.condition), (0, True), evaluate=False),))


@lru_cache(maxsize=2_000)
def _branches(expr: sp.Expr) -> list[_Branch]:
    return [_Branch(*pair) for pair in (expr.args if expr.is_Piecewise else [(expr, sp.true)])]


class Formulas:
    def __init__(self, formulas: Mapping[sp.Symbol, sp.Expr]) -> None:
        self.branches = {name: _branches(expr) for name, expr in formulas.items()}
        every = [branch for found in self.branches.values() for branch in found]
        self.dimensions = max((dimensions(branch.expr) for branch in every), default=0)
        self._sure = [
            node for found in self.branches.values() if not found[1:] for node in found[0].nodes
        ]
        self._groups: dict[Expect, tuple[Expect, ...]] = {}

    def evaluate(self, k: Any, known: Known, integrate: Integrate) -> Iterator[sp.Symbol]:
        """Put each value into `known`, and yield its name, so that the caller may stop or amend."""
        for name, branches in self.branches.items():
            known[name] = self._chosen(branches, k, known, integrate)
            yield name

    def _chosen(self, branches: list[_Branch], k: Any, known: Known, integrate: Integrate) -> Any:
        taken = []
        for branch in branches:
            flag = branch.flag and branch.flag(k, known)[0]
            if branch.flag is None or not k.never(flag):
                taken.append((flag, self._value(branch, k, known, integrate)))
                if branch.flag and k.never(k.one - flag):
                    break
        value = taken.pop()[1]
        for flag, other in reversed(taken):
            value = k.choose(flag - k.half, other, value)
        return value

    def _value(self, branch: _Branch, k: Any, known: Known, integrate: Integrate) -> Any:
        for cases in branch.cases:
            known[cases] = self._chosen(_branches(cases), k, known, integrate)
        for node in branch.nodes:
            if node not in known:
                if node not in self._groups:
                    others = dict.fromkeys([*branch.nodes, *self._sure])
                    ready = [o for o in others if o not in known and symbols_of(o) <= known.keys()]
                    self._groups[node] = companions(node, ready)
                known.update(
                    zip(self._groups[node], integrate(self._groups[node], known), strict=True)
                )
        return branch.value(k, known)[0]


def inputs_to(formulas: Mapping[sp.Symbol, sp.Expr]) -> set[sp.Symbol]:
    return set().union(*map(symbols_of, formulas.values())) - formulas.keys()
