"""Short names for what a long integrand repeats."""

from collections import Counter
from collections.abc import Collection
from itertools import count

import sympy as sp

from se_symbolic.expressions.algebra import affine
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.grouping import length
from se_symbolic.expressions.implicit import Prox, Root
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.symbols import STANDARD, symbol
from se_symbolic.output.display import ShownLine

_LONGEST_UNNAMED = 6  # of a Gaussian variable


def _is_worth_a_name(part: sp.Basic) -> bool:
    is_long = part.is_Add and length(part) > _LONGEST_UNNAMED
    is_candidate = isinstance(part, Prox | Root) or is_long and affine(part, STANDARD)
    return bool(is_candidate) and part.has(*STANDARD)


def _parts(node: Expect) -> Counter[sp.Expr]:
    if node.shown.is_partial or node.shown.integrand.has(Expect):
        return Counter()  # a name would hide which mean a variable belongs to
    return Counter(filter(_is_worth_a_name, sp.preorder_traversal(node.shown.integrand)))


class Abbreviations:
    """Names for the random variables that an integrand repeats."""

    def __init__(self, taken: Collection[str]) -> None:
        self.taken, self.names = taken, dict[sp.Expr, sp.Symbol]()

    def _name(self, value: sp.Expr, lines: list[ShownLine]) -> sp.Symbol:
        if value not in self.names:
            used = {*self.taken, *[name.name for name in self.names.values()]}
            number = next(i for i in count(1) if used.isdisjoint({f"V_{i}", f"V{i}"}))
            self.names[value] = symbol(f"V_{number}")
            lines.append(ShownLine((self.names[value], value), ":="))
        return self.names[value]

    def _inside(self, node: Expect, lines: list[ShownLine]) -> sp.Expr:
        """With a name for each long Gaussian variable, root or proximal map that it repeats."""
        parts = _parts(node)
        named = {
            p: self._name(p, lines) for p, uses in parts.items() if uses > 1 or p in self.names
        }
        return Expect(replaced(node.shown.integrand, named)) if named else node

    def shorten(self, expr: sp.Expr) -> tuple[list[ShownLine], sp.Expr]:
        """The definitions that are new, and the formula in their terms."""
        lines: list[ShownLine] = []
        nodes = [n for n in expr.atoms(Expect) if _parts(n)]
        named = {node: self._inside(node, lines) for node in sorted(nodes, key=str)}
        expr = expr.xreplace({old: new for old, new in named.items() if old != new})
        return lines, expr
