"""A function as people want to see it: its pieces, its derivative and its jumps."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.cases import TooManyCases, branches
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.expressions.pieces import Piece, ordered_pieces
from se_symbolic.expressions.switches import If, with_ifs, without_ifs

MOST_SHOWN_CASES = 6  # with more, the function reads better as it was written


class Jump(NamedTuple):
    """The derivative gains height * DiracDelta(along - place)."""

    along: sp.Expr  # the variable, or its modulus or a part if it is complex
    place: sp.Expr
    height: sp.Expr


@dataclass(frozen=True)
class Shape:
    """A function under one order of its break points."""

    pieces: sp.Expr
    derivative: sp.Expr  # between the break points
    jumps: tuple[Jump, ...]
    unlocated: tuple[sp.Expr, ...] = ()  # guards and floors whose break points have no formula


Description = tuple[tuple[sp.Basic, Shape], ...]  # each under its condition


def described(expr: sp.Expr, variable: sp.Symbol, facts: Facts) -> Description:
    if expr.has(Binder):  # its branches are roots, which say no more than the node itself
        breaks = unlocated([expr], variable)
        return ((sp.true, Shape(expr, sp.Derivative(expr, variable), (), breaks)),)
    if not unlocated([expr], variable):
        return ((sp.true, Shape(expr, derivative(expr, variable), ())),)
    with suppress(TooManyCases):
        found = branches(lambda known: shape_of(expr, variable, known), facts)
        if len(found) <= MOST_SHOWN_CASES:
            return tuple(found)
    return ((sp.true, Shape(expr, derivative(expr, variable), (), unlocated([expr], variable))),)


def unlocated(exprs: list[sp.Expr], variable: sp.Symbol) -> tuple[sp.Expr, ...]:
    nodes = {node for expr in exprs for node in with_ifs(expr, (variable,)).atoms(If, sp.floor)}
    found = {
        without_ifs(node.args[0] if node.func is If else node)
        for node in nodes
        if variable in node.args[0].free_symbols
    }
    return tuple(
        sorted({-e if e.could_extract_minus_sign() else e for e in found}, key=sp.default_sort_key)
    )


def shape_of(expr: sp.Expr, variable: sp.Symbol, facts: Facts) -> Shape:
    found = ordered_pieces(expr, variable, facts)
    jumps = []
    for left, right in pairwise(found):
        place = right.cell[0].low
        height = without_ifs(right.expr - left.expr).xreplace({variable: place})
        height = height if height.has(sp.nan, sp.zoo) else tidy(height, facts)
        jumps += [Jump(variable, place, height)] if height != 0 else []
    slopes = [Piece(piece.cell, sp.powsimp(derivative(piece.expr, variable))) for piece in found]
    rough = unlocated([piece.expr for piece in found], variable)
    as_given = len(found) == 1 and (rough or not expr.is_Piecewise)
    return Shape(expr if as_given else _cases(found), _cases(slopes), tuple(jumps), rough)


def _cases(found: list[Piece]) -> sp.Expr:
    pairs, low = [], None
    for piece, following in pairwise(found):
        if factor(piece.expr - following.expr) != 0:
            x, high = piece.cell[0].form, piece.cell[0].high
            sides = [sp.Lt(x, high, evaluate=False)] + (
                [] if low is None else [sp.Ge(x, low, evaluate=False)]
            )
            pairs.append((without_ifs(piece.expr), sp.And(*sides)))
            low = high
    last = without_ifs(found[-1].expr)
    return sp.Piecewise(*pairs, (last, True), evaluate=False) if pairs else last
