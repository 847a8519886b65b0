"""One statement in LaTeX, read as claims, as a definition, or as neither."""

import re
from collections.abc import Iterator

import sympy as sp

from se_symbolic.claims.definitions import Definitions
from se_symbolic.claims.entries import MEAN, RELATION, Claim, Entry, Unread
from se_symbolic.claims.left_sides import looks_claimed, looks_related
from se_symbolic.claims.sides import Head, Side, cause
from se_symbolic.claims.steps import steps_in
from se_symbolic.claims.vocabulary import EXPECTATION
from se_symbolic.errors import InputError
from se_symbolic.syntax.tex_means import Trait
from se_symbolic.syntax.tex_rows import EQUALS
from se_symbolic.syntax.tex_symbols import NO_STEP, Counted
from se_symbolic.syntax.tex_tokens import QUALIFIED

_LAYOUT = re.compile(r"\\\\|&|\\(?:nonumber|notag|q?quad)\b|\\label\{[^{}]*\}")


class StatementReader(Definitions):
    def claimed(self, side: Side) -> str | None:
        """The name of the claims that have this left side, if it makes claims."""
        meanings, left = self.meanings, self.readable(side)
        head = self.head(side)
        if left is not None and (name := meanings.claimed(left)):
            defines = self.declares
            if name == RELATION and head:
                defines = defines or self.statement.explains or bool(head.arguments)
            is_renamed = head and head.name not in meanings.quantity_names and defines
            return None if is_renamed else name
        if (
            left is not None
            and {*map(meanings.steps.plain, left.free_symbols)} & meanings.parameters
        ):
            return None
        quantities = meanings.quantity_names - meanings.guesses.keys()
        if name := looks_claimed(side.tokens, quantities):
            return name
        parameters = [n for n in meanings.vocabulary.names if meanings.is_fixed(n)]
        is_formula = left is None and head is None
        related = is_formula and looks_related(side.tokens, quantities, parameters)
        return RELATION if related else None

    def entries(self, partial: bool = False) -> Iterator[Entry]:
        """A `partial` statement holds only under a condition, and so it defines nothing."""
        if (head := self.head(self.sides[0])) and self.takes(head):
            self.meanings.release(head.name)
        if self.relations == [r"\sim"]:
            yield from self.law()
            return
        head = self.head(self.sides[0]) if self.relations else None
        if head and head.arguments and (variable := self.meanings.with_law(head.name)):
            yield self.skipped(f"{variable.name} keeps the law that it has in the problem.")
            return
        of_one_mean = EXPECTATION in self.meanings.vocabulary.quantities
        runs: list[list[Side]] = []
        for side in self.sides:
            if side.relation not in EQUALS:
                runs.append([])
            runs[-1].append(side)
        for run in runs:
            if of_one_mean and not self.declares and not self.statement.explains:
                yield from self.about_the_expectation(run)
            elif run[1:] and (self.passage.displayed or self.declares):
                yield from self.chain(run, partial)
        if runs[1:] or not (self.relations or of_one_mean):
            yield self.refused(
                "Only equalities are checked." if self.relations else "It is not an equation."
            )

    def takes(self, head: Head) -> bool:
        """Whether it gives one of our default letters a meaning of the text's own."""
        meanings, name = self.meanings, head.name
        if name not in meanings.vocabulary.defaults:
            return False
        if self.relations == [r"\sim"] or self.declares or head.arguments:
            return True
        if self.strict or not self.passage.displayed or self.relations[:1] != ["="]:
            return False
        if name not in meanings.quantity_names:
            return True
        is_unread = all(self.readable(side) is None for side in self.sides[1:])
        return is_unread and (name in meanings.guesses or not head.step)

    def about_the_expectation(self, sides: list[Side]) -> Iterator[Entry]:
        """A left side is only a label."""
        for side in sides[1:] or sides:
            yield self.claim(EXPECTATION, None, side)

    def chain(self, sides: list[Side], partial: bool) -> Iterator[Entry]:
        """Claims begin at the first side that holds a quantity or a mean. If a formula without
        either stands before that, as in 0 = ..., the two change places."""
        named = sides.pop() if sides[-1].relation == "=:" else None
        names = [self.claimed(side) for side in sides]
        if sides[1:] and names[1] and not names[0] and self.is_formula(sides[0]):
            sides[:2], names[:2] = sides[1::-1], names[1::-1]
        first = next((at for at, name in enumerate(names[:-1]) if name), None)
        claims = []
        if (left := first) is not None:
            for at in range(left + 1, len(sides)):
                claims.append(self.claim(str(names[left]), sides[left], sides[at]))
                if names[at] and self.readable(sides[left]) is None:  # the rest may be readable
                    left = at
        if named:
            yield self.definition(named, sides, partial)
        elif first != 0:
            yield self.definition(sides[0], sides[1:], partial)
        yield from claims

    def is_formula(self, side: Side) -> bool:
        """Whether it is a number that can be read, and no name that the text may be setting."""
        value = None if self.head(side) else self.readable(side)
        return value is not None and not self.meanings.random(value)

    def claim(self, name: str, left: Side | None, right: Side) -> Claim | Unread:
        meanings, place = self.meanings, self.place(right.start)
        self.used = set()
        try:
            about = self.value(left) if left else meanings.vocabulary.quantities[name]
            if name != MEAN and not meanings.claimed(about):
                raise InputError(f"The left side is {about}, which is not a quantity.")
            sides = [meanings.certain(expr) for expr in (about, self.value(right))]
            if Trait.STARRED in meanings.behind(self.used) and steps_in(sp.Tuple(*sides)):
                raise InputError("It has both a limit and a step. Give one kind of index.")
        except InputError as error:
            if self.strict:
                raise
            text = self.excerpt(left, right) if self.sides[2:] else self.text
            return Unread(name, place, text, cause(error))
        used = meanings.behind(self.used)
        doubts = [meanings.doubts[name] for name in sorted(used & meanings.doubts.keys())]
        if not self.strict:  # a letter with a label is ours
            doubts += [
                meanings.guesses[n] for n in sorted(used & meanings.guesses.keys()) if "_" not in n
            ]
        if {QUALIFIED, "or"} & {token.text for token in self.statement.tokens}:
            doubts.append("It may be meant only in a special case.")
        steps = steps_in(sp.Tuple(*sides))
        stepped = (
            bool(steps) or Trait.INDEXED in self.used or sp.Tuple(*sides).has(*meanings.steps.next)
        )
        if Trait.UNINDEXED in used and any(
            step.number < 0 or step.counted is Counted.FROM_START for step in steps
        ):
            doubts.append("A quantity has no index, and may be meant at another step.")
        if left and (head := self.head(left)) and head.name in meanings.uses:
            doubts.append(f"It may give {head.name} a new meaning. Use := for that.")
        if name == RELATION:
            doubts += self.other_readings(meanings.steps.at(about, NO_STEP))
        doubt, text = next(iter(doubts), None), self.excerpt(left, right)
        return Claim(
            name,
            sides[0],
            sides[1],
            place,
            doubt=doubt,
            stepped=stepped,
            text=text,
            improper=Trait.IMPROPER in used,
        )

    def excerpt(self, left: Side | None, right: Side) -> str:
        """One link of a chain, without what only aligns or labels it."""
        sides = [side.tokens for side in (left, right) if side and side.tokens]
        typed = " = ".join(self.passage.text[side[0].start : side[-1].end] for side in sides)
        return " ".join(_LAYOUT.sub(" ", typed).split())

    def other_readings(self, relation: sp.Expr) -> Iterator[str]:
        if relation.has(*self.meanings.parameters):
            yield "It may be a condition that sets a parameter."
        for name, quantity in self.meanings.vocabulary.quantities.items():
            if quantity.is_Symbol and relation in (quantity**2, quantity**-2):
                yield f"The text may write {name}**2 for what is {name} here."
