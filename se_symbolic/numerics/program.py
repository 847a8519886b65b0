"""Graphs compiled once, to run in any arithmetic.

The generated source holds only numbered temporaries and our own function names, never a
user's text.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any

import sympy as sp

from se_symbolic.expressions.binders import atoms
from se_symbolic.numerics.calls import value_at
from se_symbolic.numerics.graph import Node, in_order
from se_symbolic.numerics.lowering import Lowering

Values = Mapping[Any, Any]  # of symbols, and of `Expect` nodes
Templates = dict[str, str]  # by operation; the others are calls of its name
_TEMPLATES = {
    **{"add": "{0} + {1}", "sub": "{0} - {1}", "mul": "{0} * {1}", "div": "{0} / {1}"},
    **{"neg": "-{0}", "square": "{0} * {0}", "input": "values[{data}]"},
    **{"number": "rational({data}.numerator, {data}.denominator)"},
    **{"special": "special({data}, {all})", "binder": "value_at({data}, arithmetic, {all})"},
}


class Program:
    """Expressions in one variable. What does not depend on it is computed once, in `bind`."""

    def __init__(
        self,
        outputs: Sequence[sp.Expr | Node],
        variable: sp.Symbol | None = None,
        given: Collection[sp.Expr] = (),
    ) -> None:
        formulas = [e for e in outputs if variable and isinstance(e, sp.Expr)]
        lowered = Lowering(variable, given, atoms(sp.Tuple(*formulas), sp.exp))
        self.outputs = tuple(e if isinstance(e, Node) else lowered(sp.S(e)) for e in outputs)
        self.nodes = in_order(self.outputs)
        self._names = {
            n: n.data if n.op == "variable" else f"t{i}" for i, n in enumerate(self.nodes)
        }
        used = [arg for n in self.nodes if n.varies for arg in n.args]
        self._fixed = [n for n in dict.fromkeys([*used, *self.outputs]) if not n.varies]
        self._data = [n.data for n in self.nodes]
        self._compiled: dict[tuple[Any, Any], Callable[..., Any]] = {}

    def constants(self, arithmetic: Any, values: Values) -> tuple:
        """All that the varying part needs."""
        return self._function(arithmetic, Program._before)(values, self._data)

    def at(self, arithmetic: Any, constants: Sequence[Any]) -> Callable[..., tuple]:
        """The outputs as a function of the variable."""
        return self._function(arithmetic, Program._at)(self._data, *constants)

    def summed(self, arithmetic: Any, constants: Sequence[Any]) -> Callable[..., tuple]:
        """Their sums, as a function of pairs of a node and a weight."""
        return self._function(arithmetic, Program._summed)(self._data, *constants)

    def bind(self, arithmetic: Any, values: Values) -> Callable[..., tuple]:
        return self.at(arithmetic, self.constants(arithmetic, values))

    def __call__(self, arithmetic: Any, values: Values) -> tuple:
        found = self.constants(arithmetic, values)
        if len(found) == len(self.outputs):
            return found
        return tuple(found[self._fixed.index(output)] for output in self.outputs)

    def _function(self, arithmetic: Any, source: Any) -> Callable[..., Any]:
        if (arithmetic, source) not in self._compiled:
            templates = _TEMPLATES | getattr(arithmetic, "templates", {})
            scope = dict(arithmetic.functions, arithmetic=arithmetic, value_at=value_at)
            exec(_code("\n".join(source(self, templates))), scope)
            self._compiled[arithmetic, source] = scope["function"]
        return self._compiled[arithmetic, source]

    def _listed(self, nodes: Sequence[Node]) -> str:
        return "".join(f"{self._names[n]}, " for n in nodes)

    def _lines(self, templates: Templates, varying: bool, depth: int) -> list[str]:
        return [
            f"{' ' * depth}{self._names[n]} = "
            + templates.get(n.op, n.op + "({all})").format(
                *[self._names[arg] for arg in n.args], all=self._listed(n.args), data=f"data[{i}]"
            )
            for i, n in enumerate(self.nodes)
            if n.varies == varying and n.op != "variable"
        ]

    def _before(self, templates: Templates) -> list[str]:
        result = f" return ({self._listed(self._fixed)})"
        return ["def function(values, data):", *self._lines(templates, False, 1), result]

    def _closure(self, *body: str) -> list[str]:
        return [f"def function(data, {self._listed(self._fixed)}):", *body, " return inner"]

    def _at(self, templates: Templates) -> list[str]:
        result = f"  return ({self._listed(self.outputs)})"
        return self._closure(" def inner(w, gap=None):", *self._lines(templates, True, 2), result)

    def _summed(self, templates: Templates) -> list[str]:
        sums = [f"s{i}" for i in range(len(self.outputs))]
        return self._closure(
            " def inner(rule):",
            f"  {' = '.join(sums)} = arithmetic.zero",
            "  for w, weight in rule:",
            *self._lines(templates, True, 3),
            *[f"   s{i} += {self._names[n]} * weight" for i, n in enumerate(self.outputs)],
            f"  return ({', '.join(sums)},)",
        )


@lru_cache(maxsize=1_000)
def _code(source: str) -> CodeType:
    return compile(source, "<formula>", "exec")


@lru_cache(maxsize=2_000)
def program(outputs: tuple[sp.Expr, ...], variable: sp.Symbol | None = None) -> Program:
    return Program(outputs, variable)
