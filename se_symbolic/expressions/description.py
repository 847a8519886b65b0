"""A function as people want to see it: its pieces, its derivative and its jumps."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import sympy as sp

from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.cases import TooManyCases, branches
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import varying_parts
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.expressions.pieces import Piece, ordered_pieces
from se_symbolic.expressions.switches import If, without_ifs


@dataclass(frozen=True)
class Shape:
    """A function under one order of its break points."""

    pieces: sp.Expr
    derivative: sp.Expr  # between the break points
    jumps: tuple[tuple[sp.Expr, sp.Expr], ...]  # place and height
    more_jumps: bool  # whether there may be others, whose places have no formula


Description = tuple[tuple[sp.Basic, Shape], ...]  # each under its condition


def described(expr: sp.Expr, variable: sp.Symbol, facts: Facts) -> Description:
    with suppress(TooManyCases):
        found = branches(lambda known: _shape(expr, variable, known), facts)
        if len(found) <= 6:
            return tuple(found)
    return ((sp.true, Shape(expr, derivative(expr, variable), (), True)),)


def _shape(expr: sp.Expr, variable: sp.Symbol, facts: Facts) -> Shape:
    found = ordered_pieces(expr, variable, facts)
    jumps = []
    for left, right in pairwise(found):
        place = right.cell[0].low
        height = without_ifs(right.expr - left.expr).xreplace({variable: place})
        height = height if height.has(sp.nan, sp.zoo) else tidy(height, facts)
        jumps += [(place, height)] if height != 0 else []
    slopes = [Piece(piece.cell, derivative(piece.expr, variable)) for piece in found]
    rough = any(
        p.func in (If, sp.floor) for piece in found for p in varying_parts(piece.expr, [variable])
    )
    return Shape(expr if len(found) == 1 else _cases(found), _cases(slopes), tuple(jumps), rough)


def _cases(found: list[Piece]) -> sp.Expr:
    pairs = [
        (without_ifs(piece.expr), sp.Lt(piece.cell[0].form, piece.cell[0].high, evaluate=False))
        for piece, following in pairwise(found)
        if factor(piece.expr - following.expr) != 0
    ]
    last = without_ifs(found[-1].expr)
    return sp.Piecewise(*pairs, (last, True), evaluate=False) if pairs else last
