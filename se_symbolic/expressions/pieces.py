"""A function as smooth pieces on cells that are cut out by straight lines."""

from collections.abc import Iterator, Sequence
from functools import cmp_to_key, lru_cache
from typing import NamedTuple

import sympy as sp

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.algebra import affine, dot, factor
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.guards import solve
from se_symbolic.expressions.products import times
from se_symbolic.expressions.rebuilding import applied
from se_symbolic.expressions.switches import If, depends, is_smooth, with_ifs

_MOST_LEVELS = 256  # of a staircase that is written out
_MOST_PIECES = 2_000


class Strip(NamedTuple):
    """low < form < high, for a linear form without a constant. None is an open end."""

    form: sp.Expr
    low: sp.Expr | None = None
    high: sp.Expr | None = None

    @property
    def sides(self) -> list[sp.Expr]:
        """The expressions that are positive inside."""
        ends = ((self.low, 1), (self.high, -1))
        return [sign * (self.form - end) for end, sign in ends if end is not None]


Cell = tuple[Strip, ...]  # at most one strip for each direction


class Piece(NamedTuple):
    """`expr` is smooth, unless it has break points with no formula, or infinitely many."""

    cell: Cell
    expr: sp.Expr


def indicator(cell: Cell) -> sp.Expr:
    return times(*[applied(sp.Heaviside, side) for strip in cell for side in strip.sides])


def pieces(expr: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> list[Piece]:
    """Pieces on disjoint cells that cover all space, however the function was written."""
    splitter = _Splitter(tuple(variables), facts)
    done, todo = [], [Piece((), with_ifs(expr, tuple(variables)))]
    while todo:
        piece = todo.pop()
        parts = splitter.split(piece)
        todo += parts or []
        done += [] if parts else [piece]
        if len(done) > _MOST_PIECES:
            raise ComputationError(f"The function has over {_MOST_PIECES:,} pieces. Simplify it.")
    return done


def ordered_pieces(
    expr: sp.Expr, variable: sp.Symbol, facts: Facts, join: bool = True
) -> list[Piece]:
    """The pieces along one variable from left to right. `join` makes equal neighbours one."""

    def compare(a: Piece, b: Piece) -> int:
        first, second = a.cell[0].low, b.cell[0].low
        return -1 if first is None or second is not None and facts.positive(second - first) else 1

    found = pieces(expr, [variable], facts)
    joined: list[Piece] = []
    for piece in sorted(found, key=cmp_to_key(compare)):
        (strip,) = piece.cell or (Strip(variable),)
        if join and joined and factor(joined[-1].expr - piece.expr) == 0:
            strip = strip._replace(low=joined.pop().cell[0].low)
        joined.append(Piece((strip,), piece.expr))
    return joined


def rough_nodes(expr: sp.Expr) -> Iterator[sp.Expr]:
    """The `If`s and `floor`s, guards before the branches that they choose between."""
    seen, todo = set(), [expr]
    while todo:
        node = todo.pop()
        if node not in seen and not is_smooth(node):
            seen.add(node)
            todo += node.args[::-1]
            if isinstance(node, If | sp.floor):
                yield node


@lru_cache(maxsize=20_000)
def _resolvable(expr: sp.Expr, variables: tuple[sp.Symbol, ...]) -> list[sp.Expr]:
    """The switches, and then the staircases, whose argument holds no switch."""
    nodes = [node for node in rough_nodes(expr) if node.func is If or depends(node, variables)]
    plain = [n for n in nodes if not any(inner.func is If for inner in rough_nodes(n.args[0]))]
    return sorted(plain, key=lambda node: isinstance(node, sp.floor))


@lru_cache(maxsize=20_000)
def _symbolic_powers(expr: sp.Expr, variables: tuple[sp.Symbol, ...]) -> frozenset[sp.Expr]:
    """Those of a base that varies."""
    if not depends(expr, variables):
        return frozenset()
    is_one = expr.is_Pow and not expr.exp.is_number and depends(expr.base, variables)
    inner = [_symbolic_powers(arg, variables) for arg in expr.args]
    return frozenset([expr] if is_one else []).union(*inner)


class _Splitter:
    def __init__(self, variables: tuple[sp.Symbol, ...], facts: Facts) -> None:
        self.variables, self.facts = variables, facts

    def varies(self, expr: sp.Expr) -> bool:
        return depends(expr, self.variables)

    def split(self, piece: Piece) -> list[Piece] | None:
        """Resolve one switch, or else one bounded staircase."""
        for node in _resolvable(piece.expr, self.variables):
            parts = (
                self.choose(node, piece.cell) if node.func is If else self.steps(node, piece.cell)
            )
            if parts is not None:
                # A power may turn into Abs again, as sqrt(x**2) does.
                changed = [(cell, _replaced(piece.expr, node, value)) for cell, value in parts]
                return [Piece(cell, with_ifs(expr, self.variables)) for cell, expr in changed]
        return None

    def choose(self, node: If, cell: Cell) -> list[tuple[Cell, sp.Expr]] | None:
        guard, yes, no = node.args
        stairs = [inner for inner in rough_nodes(guard) if self.varies(inner)]
        if stairs:
            guard = self.without_floor(guard, stairs[0])
        is_solvable = guard is not None and not self.has_signed_power(guard, cell)
        product = solve(guard, self.variables, self.facts) if is_solvable else None
        if product is None:
            return None
        if len(product) == 1 and not self.varies(product[0]):
            return [(cell, yes if self.facts.positive(product[0]) else no)]
        signed = [(cell, 1)]
        for form in product:
            signed = [(part, s * t) for whole, s in signed for part, t in self.cut(whole, form)]
        return [(part, yes if sign > 0 else no) for part, sign in signed]

    def has_signed_power(self, guard: sp.Expr, cell: Cell) -> bool:
        """Of a base that may be negative. Its sign then depends on whether the exponent is odd."""
        if not (powers := _symbolic_powers(guard, self.variables)):
            return False
        inside = self.facts
        for strip in cell:
            inside = inside.within(strip.form, strip.low, strip.high)
        return any(-1 in inside.possible(power.base) for power in powers)

    def without_floor(self, guard: sp.Expr, stair: sp.Expr) -> sp.Expr | None:
        """a*floor(u) + b > 0 as a condition on u."""
        level = sp.Dummy()
        line = affine(guard.xreplace({stair: level}), [level])
        if (
            line is None
            or any(map(self.varies, (*line[0], line[1])))
            or stair.args[0].has(sp.floor)
        ):
            return None
        (slope,), constant = line
        sign = self.facts.sign(slope)
        if not sign:
            return constant
        edge = factor(-constant / slope)
        u = stair.args[0]
        return u - self.whole_part(edge) - 1 if sign > 0 else -self.whole_part(-edge) - u

    def whole_part(self, expr: sp.Expr) -> sp.Expr:
        """floor(expr): a number, if the given values tell which."""
        guess = substitute(sp.floor(expr, evaluate=False), self.facts.values)
        if guess.is_Integer and not self.facts.positive(guess - expr):
            return guess if self.facts.positive(guess + 1 - expr) else sp.floor(expr)
        return sp.floor(expr)

    def steps(self, stair: sp.Expr, cell: Cell) -> list[tuple[Cell, sp.Expr]] | None:
        u = stair.args[0]
        line = affine(u, self.variables)
        strip, scale = self.along(cell, line[0]) if line else (None, None)
        if line is None or strip is None or strip.low is None or strip.high is None:
            return None
        ends = [factor(scale * end + line[1]) for end in (strip.low, strip.high)]
        low, high = ends[:: self.facts.sign(scale) or 1]
        first, last = self.whole_part(low), -self.whole_part(-high) - 1
        if not (last - first).is_Integer or last - first > _MOST_LEVELS:
            return None
        parts = []
        for level in (first + k for k in range(last - first)):
            sides = {sign: part for part, sign in self.cut(cell, u - level - 1)}
            parts.append((sides[-1], level))
            cell = sides[1]
        return [*parts, (cell, max(first, last) if first.is_number else last)]

    def along(self, cell: Cell, slopes: Sequence[sp.Expr]) -> tuple[Strip | None, sp.Expr]:
        """The cell's strip in this direction, and the multiple of its form that the slopes are."""
        for strip in cell:
            theirs, _ = affine(strip.form, self.variables) or ((), 0)
            scale = slopes[theirs.index(1)]
            if all(
                b == 1 and a == scale or factor(a - scale * b) == 0
                for a, b in zip(slopes, theirs, strict=True)
            ):
                return strip, scale
        return None, sp.S.Zero

    def cut(self, cell: Cell, form: sp.Expr) -> list[tuple[Cell, int]]:
        """The parts of the cell on each side of form = 0, with the sign of the form there."""
        slopes, constant = affine(form, self.variables) or ((), form)
        strip, scale = self.along(cell, slopes)
        if strip is None:
            known = [s for s in slopes if 0 not in self.facts.possible(s)]
            scale = next((s for s in (*known, *slopes) if self.facts.sign(s)), sp.S.Zero)
        sign = self.facts.sign(scale)
        if not sign:
            return [(cell, self.facts.sign(constant))]
        others = tuple(other for other in cell if other != strip)
        strip = strip or Strip(dot([factor(s / scale) for s in slopes], self.variables))
        point = factor(-constant / scale)
        if strip.low is not None and not self.facts.positive(point - strip.low):
            return [(cell, sign)]
        if strip.high is not None and not self.facts.positive(strip.high - point):
            return [(cell, -sign)]
        left, right = Strip(strip.form, strip.low, point), Strip(strip.form, point, strip.high)
        return [((*others, left), -sign), ((*others, right), sign)]


@lru_cache(maxsize=50_000)
def _replaced(expr: sp.Expr, node: sp.Expr, value: sp.Expr) -> sp.Expr:
    """Like `xreplace`, but kept: nested switches repeat their subtrees, and cases their splits."""
    if expr == node:
        return value
    args = tuple(arg if is_smooth(arg) else _replaced(arg, node, value) for arg in expr.args)
    return expr if args == expr.args else applied(expr.func, *args)
