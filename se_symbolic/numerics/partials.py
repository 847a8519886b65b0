"""The exact Jacobian of named formulas, by the chain rule over their partial derivatives."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import sympy as sp

from se_symbolic.expressions.algebra import dot
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.derivatives import derivative, derivative_with_ifs
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.switches import If, depends, with_ifs
from se_symbolic.expressions.symbols import symbols_of


class Partials:
    """`formulas` holds the given ones, then their slopes and the guards of their jumps.

    `gradients[name][j]` is 0, 1, or the symbol for the total derivative in variable j.
    """

    def __init__(
        self, formulas: Mapping[sp.Symbol, sp.Expr], variables: Sequence[sp.Symbol], facts: Facts
    ) -> None:
        self.variables, self.formulas = list(variables), dict(formulas)
        self.gradients = {v: [sp.S(int(u == v)) for u in variables] for v in variables}
        self.guards: list[sp.Symbol] = []
        for name, expr in formulas.items():
            moving = tuple(s for s in self.gradients if s in symbols_of(expr))
            slope = f"the slope of {name.name}"
            # Only a `Piecewise` spares the means in the case that is not taken.
            derive = derivative if expr.has(Binder) else derivative_with_ifs
            partials = [self._named(slope, derive(expr, s, facts)) for s in moving]
            if moving:
                columns = zip(*[self.gradients[s] for s in moving], strict=True)
                self.gradients[name] = [self._named(slope, dot(partials, c)) for c in columns]
            condition = f"a condition in {name.name}"
            self.guards += [self._named(condition, guard) for guard in guards_in(expr, moving)]
        self.names = [name for name in self.formulas if name not in formulas]

    def _named(self, name: str, expr: sp.Expr) -> sp.Expr:
        if expr in (0, 1) or expr.is_Symbol:
            return expr
        self.formulas[symbol := sp.Dummy(name)] = expr
        return symbol

    def gradient(self, name: sp.Symbol, known: Mapping[sp.Expr, Any]) -> list[Any]:
        """In the arithmetic of the values, or as the integers 0 and 1."""
        entries = self.gradients.get(name, [sp.S.Zero] * len(self.variables))
        return [known[entry] if entry.is_Symbol else int(entry) for entry in entries]


def needed(
    formulas: Mapping[sp.Symbol, sp.Expr], names: Iterable[sp.Symbol]
) -> dict[sp.Symbol, sp.Expr]:
    """Those of the formulas on which the names rest."""
    used = set(names)
    for name, expr in reversed(list(formulas.items())):
        used |= symbols_of(expr) if name in used else set()
    return {name: expr for name, expr in formulas.items() if name in used}


def guards_in(expr: sp.Expr, moving: tuple[sp.Symbol, ...]) -> list[sp.Expr]:
    """Where none is 0, the formula is smooth. A mean smooths the jumps in its own variables."""
    return list(dict.fromkeys(_guards(with_ifs(expr, moving), moving)))


def _guards(expr: sp.Basic, moving: tuple[sp.Symbol, ...]) -> Iterator[sp.Expr]:
    if depends(expr, moving) and isinstance(expr, Binder):
        for part in (*expr.parts, *expr.outside):
            inside = _guards(with_ifs(part, moving), moving)
            yield from (guard for guard in inside if not depends(guard, expr.variables))
    elif depends(expr, moving):
        if expr.func is If and depends(expr.args[0], moving):
            yield expr.args[0]
        elif expr.func is sp.floor:
            yield sp.sin(sp.pi * expr.args[0], evaluate=False)
        for arg in expr.args:
            yield from _guards(arg, moving)
