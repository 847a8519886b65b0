"""Quantities at other steps. A claim is moved to its first step, and later rows are derived."""

from dataclasses import replace

import sympy as sp

from se_symbolic import limits
from se_symbolic.claims.entries import Claim
from se_symbolic.errors import InputError
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import t
from se_symbolic.syntax.notation import indexed, split_index
from se_symbolic.syntax.tex_symbols import NO_STEP, Counted, Step
from se_symbolic.systems.notation import moving
from se_symbolic.systems.system import System


def step_of(symbol: sp.Symbol) -> Step | None:
    index = split_index(symbol.name)[1]
    if index is None:
        return None
    return (
        Step(Counted.FROM_T, int(index[1:] or 0))
        if index[0] == "t"
        else Step(Counted.FROM_START, int(index))
    )


def steps_in(expr: sp.Basic) -> set[Step]:
    return {step for symbol in expr.free_symbols if (step := step_of(symbol))}


def _at(symbol: sp.Symbol, step: Step) -> sp.Symbol:
    is_relative = step.counted is Counted.FROM_T
    index = (f"t{step.number:+}" if step.number else "t") if is_relative else str(step.number)
    return sp.Symbol(indexed(symbol.name, index), **symbol.assumptions0)


class Steps:
    """A symbol at a step is one of its own, such as tau[t+1]. A plain one has no index."""

    def __init__(self, system: System) -> None:
        self.names = {q.name for q in system.quantities.values()}
        self.state, self.next = system.state, [q.next for q in system.state]
        self.moving = {symbol.name: symbol for symbol in moving(system)}
        self.variances = {
            q.name for q in system.quantities.values() if q.root and q.root.name in self.moving
        }

    def plain(self, symbol: sp.Symbol) -> sp.Symbol:
        return self.moving[split_index(symbol.name)[0]] if step_of(symbol) else symbol

    def at_every_step(self, facts: Facts, expr: sp.Basic) -> Facts:
        """With the signs of its symbols that have an index."""
        for symbol in filter(step_of, expr.free_symbols):
            facts = facts.given(symbol, facts.possible(self.plain(symbol)))
        return facts

    def lacks_step(self, expr: sp.Basic) -> bool:
        return not (expr.free_symbols - {t}).isdisjoint(self.moving.values())

    def at(self, expr: sp.Basic, step: Step) -> sp.Basic:
        """What it is at t, moved to that step."""
        expr, moved = self._without_next(expr), {}
        for symbol in expr.free_symbols:
            plain, own = self.moving.get(split_index(symbol.name)[0]), step_of(symbol)
            moves = own.counted is Counted.FROM_T if own else symbol == plain
            if plain is None or not moves:
                continue
            number = step.number + (own.number if own else 0)
            if number < 0 and step.counted is Counted.FROM_START:
                raise InputError("It needs a step before the first.")
            moved[symbol] = plain if step == NO_STEP else _at(plain, step._replace(number=number))
        return expr.xreplace(moved)

    def _without_next(self, expr: sp.Basic) -> sp.Basic:
        following = Step(Counted.FROM_T, 1)
        return expr.xreplace(
            {
                q.next: q.written.xreplace({s: _at(s, following) for s in q.written.free_symbols})
                for q in self.state
            }
        )

    def aligned(self, claim: Claim) -> Claim:
        """In the symbols of its first row and of those after it.

        What has no index is at the first step that is named, or at t if that is earlier.
        """
        expr = self._without_next(sp.Tuple(claim.left, claim.right, claim.when))
        steps = steps_in(expr)
        kinds = {step.counted for step in steps}
        if len(kinds) > 1:
            raise InputError("It has both a numbered step and a general one. Give one kind.")
        is_numbered = Counted.FROM_START in kinds
        least = min([step.number for step in steps] + ([] if is_numbered else [0]))
        rows = {}
        for symbol in expr.free_symbols:
            own, plain = step_of(symbol), self.moving.get(split_index(symbol.name)[0])
            if plain is not None and (own or symbol == plain):
                rows[symbol] = plain, (own.number if own else least) - (0 if is_numbered else least)
        last = max([row for _, row in rows.values()], default=0)
        if last > limits.ROWS:
            raise InputError(f"It spans more steps than the limit of {limits.ROWS}.")
        written = {symbol: self.in_row(plain, row) for symbol, (plain, row) in rows.items()}
        expr = expr.xreplace(written)
        left, right, when = substitute(expr, {t: sp.S.Zero}) if is_numbered else expr
        name = claim.name
        if name in self.names and not is_numbered:
            name += "_next" * max([step.number - least for step in steps_in(claim.left)], default=0)
        return replace(
            claim,
            name=name,
            left=left,
            right=right,
            when=when,
            last_row=last,
            from_start=is_numbered,
        )

    def in_row(self, symbol: sp.Symbol, row: int) -> sp.Expr:
        """The state of a row is the next state of the one before."""
        if not row or symbol.name not in self.moving and symbol.name not in self.variances:
            return symbol
        if symbol == t:
            return t + row
        for q in self.state:
            if symbol.name in (q.name, q.root and q.root.name):
                following = self.in_row(q.next, row - 1)
                return following if symbol.name == q.name else sp.sqrt(following)
        return _at(symbol, Step(Counted.FROM_T, row))
