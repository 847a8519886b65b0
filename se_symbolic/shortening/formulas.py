"""The two ways in: one formula that stands alone, and lines that may use each other."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sympy as sp

from se_symbolic.expressions.facts import Facts
from se_symbolic.shortening.block import Block
from se_symbolic.shortening.cases import Cases
from se_symbolic.shortening.radicals import with_joined_roots
from se_symbolic.shortening.substituting import Equation


@dataclass(frozen=True)
class Shortened:
    lines: dict[sp.Expr, sp.Expr]  # in order, each helper before its first use
    helpers: dict[str, sp.Symbol]  # the left sides that are new


def shortest(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """An equal formula in the same symbols, which is defined wherever this one is.

    Values in `facts` are ignored. The result may hold products that SymPy would multiply out.
    """
    cases = Cases(facts)
    old = cases.prepared(expr)
    new = cases.shortest(old, (), thorough=True)
    return with_joined_roots(new if cases.follows(new, old, ()) else old)


def shortened(
    lines: Sequence[tuple[sp.Expr, sp.Expr]],
    facts: Facts,
    taken: Collection[str] = (),
    spare: Collection[sp.Expr] = (),
    verbatim: Collection[sp.Expr] = (),
) -> Shortened:
    """Lines (left side, formula) that may use those before them, and helpers of their own.

    A left side is a symbol, or the square of a positive one, and no earlier line uses it. No helper
    gets a name that is `taken` or in the lines. A `spare` line is dropped if that is shorter, and a
    `verbatim` one stays as it is.
    """
    block = Block([Equation(*line) for line in lines], Cases(facts), taken, spare, verbatim)
    found = {name: with_joined_roots(formula) for name, formula in block.shortened()}
    return Shortened(found, {name.name: name for name in found if name in block.helpers})
