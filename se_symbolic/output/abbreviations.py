"""Short names for what a long integrand repeats."""

from collections import Counter
from collections.abc import Collection

import sympy as sp

from se_symbolic.expressions.algebra import affine
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.grouping import length
from se_symbolic.expressions.implicit import Prox, Root
from se_symbolic.expressions.symbols import STANDARD
from se_symbolic.output.display import Line


class Abbreviations:
    """Names for the random variables that an integrand repeats."""

    def __init__(self, taken: Collection[str]) -> None:
        self.taken, self.names = taken, dict[sp.Expr, sp.Symbol]()

    def _name(self, letter: str, value: sp.Expr, lines: list[Line]) -> sp.Symbol:
        if value not in self.names:
            used = {*self.taken, *[name.name for name in self.names.values()]}
            name = next(
                f"{letter}_{i}"
                for i in range(1, 10**6)
                if not {f"{letter}_{i}", f"{letter}{i}"} & used
            )
            self.names[value] = sp.Symbol(name, real=True)
            lines.append(Line((self.names[value], value), ":="))
        return self.names[value]

    def _inside(self, node: Expect, lines: list[Line]) -> sp.Expr:
        """With a name for each long Gaussian variable, root or proximal map that it repeats."""
        if node.shown.is_partial or node.shown.integrand.has(Expect):
            return node  # a name would hide which mean a variable belongs to
        forms = Counter(
            n
            for n in sp.preorder_traversal(node.shown.integrand)
            if n.has(*STANDARD)
            and (isinstance(n, Prox | Root) or n.is_Add and length(n) > 6 and affine(n, STANDARD))
        )
        named = {
            n: self._name("V", n, lines)
            for n, count in forms.items()
            if count > 1 or n in self.names
        }
        return Expect(node.shown.integrand.xreplace(named)) if named else node

    def shorten(self, expr: sp.Expr) -> tuple[list[Line], sp.Expr]:
        """The definitions that are new, and the formula in their terms."""
        lines: list[Line] = []
        named = {node: self._inside(node, lines) for node in sorted(expr.atoms(Expect), key=str)}
        expr = expr.xreplace({old: new for old, new in named.items() if old != new})
        return lines, expr
