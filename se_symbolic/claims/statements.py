"""One statement in LaTeX, read as claims, as a definition, or as neither."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import sympy as sp

from se_symbolic.claims.entries import MEAN, RELATION, Claim, Definition, Entry, Skipped, Unread
from se_symbolic.claims.left_sides import looks_claimed, looks_related
from se_symbolic.claims.meanings import Meanings
from se_symbolic.claims.reference import EXPECTATION
from se_symbolic.errors import InputError
from se_symbolic.expressions.building import build, check_size, substitute
from se_symbolic.expressions.symbols import NORMALS, symbol
from se_symbolic.syntax.documents import Passage
from se_symbolic.syntax.tex_parser import LETTER_FUNCTIONS, TexParser, standard_function
from se_symbolic.syntax.tex_rows import EQUALS, RELATIONS, Statement, outermost
from se_symbolic.syntax.tex_source import Place
from se_symbolic.syntax.tex_tokens import QUALIFIED
from se_symbolic.syntax.tokens import Token


@dataclass(frozen=True)
class Side:
    relation: str  # before it; empty for the first
    tokens: Sequence[Token]
    start: int  # of that relation


@dataclass(frozen=True)
class Head:
    """A left side that may be defined: a symbol, or a function of symbols."""

    name: str
    arguments: tuple[str, ...] = ()


def cause(error: Exception) -> str:
    """Without the excerpt that points at it."""
    return str(error).partition("\n")[0].strip()


class StatementReader:
    """With `strict`, what cannot be read is an error; otherwise it is an entry with its cause."""

    def __init__(
        self, meanings: Meanings, passage: Passage, statement: Statement, strict: bool
    ) -> None:
        self.meanings, self.passage, self.statement = meanings, passage, statement
        self.strict, tokens = strict, statement.tokens
        cuts = [-1, *outermost(tokens, RELATIONS), len(tokens)]
        self.start = (tokens or statement.lead)[0].start
        self.sides = [
            Side(tokens[a].text, tokens[a + 1 : b], tokens[a].start)
            if a >= 0
            else Side("", tokens[:b], self.start)
            for a, b in pairwise(cuts)
        ]
        self.relations = [side.relation for side in self.sides[1:]]
        self.used: set[str] = set()

    @property
    def text(self) -> str:
        tokens = [*self.statement.lead, *self.statement.tokens]
        return " ".join(self.passage.text[tokens[0].start : tokens[-1].end].split())

    def place(self, start: int | None = None) -> Place | None:
        return None if self.strict else self.passage.places[self.start if start is None else start]

    def parser(self, tokens: Sequence[Token]) -> TexParser:
        return TexParser(self.passage.text, tokens, self.meanings.scope)

    def value(self, side: Side, arguments: Mapping[str, sp.Expr] | None = None) -> sp.Expr:
        if self.statement.trouble and side is not self.sides[0]:
            raise InputError(self.statement.trouble)
        parser = self.parser(side.tokens)
        parser.names |= arguments or {}
        value = parser.formula()
        check_size(value)
        if value.has(sp.I, sp.zoo, sp.nan, sp.oo, -sp.oo):
            raise InputError(f"It is not a finite real expression: it reads as {value}.")
        self.used |= parser.used
        return value

    def readable(self, side: Side) -> sp.Expr | None:
        with suppress(InputError):
            return self.value(side)
        return None

    def head(self, side: Side) -> Head | None:
        parser, arguments = self.parser(side.tokens), list[str]()
        with suppress(InputError):
            name = parser.symbol()
            if parser.take("("):
                while not arguments or parser.take(",", ";"):
                    arguments.append(parser.symbol())
                parser.expect(")")
            parser.expect("")
            if len(set(arguments)) == len(arguments):
                return Head(name, tuple(arguments))
        return None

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
        if left is not None and left.free_symbols & meanings.parameters:
            return None
        if name := looks_claimed(side.tokens, meanings.quantity_names):
            return name
        parameters = [parameter.name for parameter in meanings.parameters]
        is_formula = left is None and head is None
        related = is_formula and looks_related(side.tokens, meanings.quantity_names, parameters)
        return RELATION if related else None

    @property
    def declares(self) -> bool:
        return self.relations[:1] in ([":="], [r"\sim"]) or "=:" in self.relations

    def skipped(self, reason: str) -> Skipped:
        return Skipped(self.place(), self.text, reason)

    def refused(self, reason: str) -> Skipped:
        """For what was given as a claim, if `strict`."""
        if self.strict:
            raise InputError(f"claim: {reason}")
        return self.skipped(reason)

    def entries(self, partial: bool = False) -> Iterator[Entry]:
        """A `partial` statement holds only under a condition, and so it defines nothing."""
        if self.relations == [r"\sim"]:
            yield from self.law()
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

    def about_the_expectation(self, sides: list[Side]) -> Iterator[Entry]:
        """Each side is a claim, except a first one that is only a label."""
        if sides[1:] and self.head(sides[0]) and self.readable(sides[0]) is None:
            sides = sides[1:]
        for side in sides:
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
        if first is not None:
            claims = [self.claim(str(names[first]), sides[first], s) for s in sides[first + 1 :]]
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
        except InputError as error:
            if self.strict:
                raise
            return Unread(name, place, self.text, cause(error))
        used = meanings.behind(self.used)
        doubts = [meanings.doubts[name] for name in sorted(used & meanings.doubts.keys())]
        if {QUALIFIED, "or"} & {token.text for token in self.statement.tokens}:
            doubts.append("It may be meant only in a special case.")
        if left and (head := self.head(left)) and head.name in meanings.uses:
            doubts.append(f"It may give {head.name} a new meaning. Use := for that.")
        if name == RELATION:
            doubts += self.other_readings(about)
        return Claim(
            name, sides[0], sides[1], place, doubt=next(iter(doubts), None), stepped="t" in used
        )

    def other_readings(self, relation: sp.Expr) -> Iterator[str]:
        if relation.has(*self.meanings.parameters):
            yield "It may be a condition that sets a parameter."
        for name, quantity in self.meanings.vocabulary.quantities.items():
            if quantity.is_Symbol and relation in (quantity**2, quantity**-2):
                yield f"The text may write {name}**2 for what is {name} here."

    def definition(self, left: Side, rights: list[Side], partial: bool) -> Entry:
        meanings, head = self.meanings, self.head(left)
        if head is None or head.arguments and meanings.is_fixed(head.name):
            reason = "The left side is neither a quantity of the model nor a mean of numbers."
            is_function = left.tokens and left.tokens[-1].text == ")"
            return self.skipped(reason) if is_function else self.refused(self.unclaimed(reason))
        if head.arguments:
            return self.function(head, rights, partial)
        name, old = head.name, meanings.scope.names.get(head.name)
        if self.strict and not (self.declares or self.statement.explains):
            return self.refused(self.unclaimed(""))
        try:
            value = self.first_value(rights, {}, partial)
            if meanings.is_fixed(name) and old != value and not self.strict:
                if name not in meanings.quantity_names:
                    meanings.doubts[name] = f"The text sets {name} on {self.place()}."
                return self.skipped(f"{name} keeps the meaning that it has in the problem.")
            if old not in (None, value) and not (self.declares or self.statement.explains):
                raise InputError(f"Ambiguous: {name} has a meaning already. Use := to change it.")
            meanings.define(name, value, self.used)
        except InputError as error:
            if self.strict:
                raise
            return self.undefined(name, error)
        if not (self.declares or self.statement.explains):  # it may be a claim in other notation
            meanings.doubts[name] = (
                f"The slip may be on {self.place()}. If that defines {name}, write := there."
            )
        return Definition(self.place(), name, ":=", value)

    def unclaimed(self, reason: str) -> str:
        names = ", ".join(self.meanings.vocabulary.quantities)
        return f"the left side must be a mean or one of {names}." if self.strict else reason

    def first_value(
        self, sides: list[Side], arguments: Mapping[str, sp.Expr], partial: bool
    ) -> sp.Expr:
        if partial:
            raise InputError("It holds only under a condition.")
        self.used = set()
        for side in sides[:-1]:
            with suppress(InputError):
                return self.value(side, arguments)
        return self.value(sides[-1], arguments)

    def undefined(self, name: str, error: InputError) -> Skipped:
        place = f" on {self.place()}" if self.place() else ""
        lost = f"The definition of {name}{place} cannot be read."
        is_listed = self.passage.displayed and not self.strict
        self.meanings.withdraw(name, lost if is_listed else f"{lost} {cause(error)}")
        return self.skipped(f"It is no claim, and cannot be read as a definition. {cause(error)}")

    def function(self, head: Head, rights: list[Side], partial: bool) -> Entry:
        """One that is known already is compared with its definition."""
        meanings, name = self.meanings, head.name
        known = meanings.vocabulary.functions.get(name) or standard_function(name)
        is_ours = known is not None and name not in LETTER_FUNCTIONS
        arguments = [sp.Dummy(argument, real=True) for argument in head.arguments]
        try:
            if (
                self.may_be_a_value(head)
                and (known or name in meanings.scope.calls)
                and not is_ours
            ):
                raise InputError(f"Ambiguous: it may be only the value at {head.arguments[0]}.")
            named = dict(zip(head.arguments, arguments, strict=True))
            body = self.first_value(rights, named, partial and not is_ours)
            if name not in meanings.vocabulary.functions and not partial:
                meanings.define_function(name, arguments, body, self.used)
            if known is not None and self.passage.displayed:
                return self.compared(
                    head, known, dict(zip(arguments, self.points(head), strict=True)), body
                )
        except InputError as error:
            if not is_ours:
                return self.undefined(name, error)
            if self.strict:
                raise
            return Unread(name, self.place(), self.text, cause(error))
        return Definition(self.place(), f"{name}({', '.join(head.arguments)})", ":=", body)

    def may_be_a_value(self, head: Head) -> bool:
        point = self.meanings.scope.names.get(head.arguments[0].replace("lambda", "lam"))
        return point is not None and not self.meanings.random(point) and not self.declares

    def compared(
        self,
        head: Head,
        known: Callable[..., sp.Expr],
        points: dict[sp.Symbol, sp.Symbol],
        body: sp.Expr,
    ) -> Entry:
        name, arguments = head.name, tuple(points.values())
        try:
            left = build(known, *arguments)
        except TypeError:
            if name not in LETTER_FUNCTIONS:
                raise InputError(f"{name} takes another number of arguments.") from None
            return Definition(self.place(), f"{name}({', '.join(head.arguments)})", ":=", body)
        doubt = None
        if name in LETTER_FUNCTIONS:
            doubt = f"The text may mean another function by {name}; later lines use the text's."
        elif self.may_be_a_value(head):
            doubt = f"It may be only the value at {head.arguments[0]}."
        # Thresholds are positive, and several of them rise.
        thresholds = () if name in self.meanings.vocabulary.functions else arguments[1:]
        domain = tuple(low < high for low, high in pairwise((0, *thresholds)))
        right = self.meanings.certain(substitute(body, points))
        return Claim(
            name, left, right, self.place(), doubt=doubt, arguments=arguments, domain=domain
        )

    def points(self, head: Head) -> Iterator[sp.Symbol]:
        """Symbols for the arguments, with names that the model does not use."""
        for name in head.arguments:
            while name in self.meanings.vocabulary.names:
                name += "_"
            yield symbol(name)

    def law(self) -> Iterator[Entry]:
        meanings, (left, right) = self.meanings, self.sides
        parser, names = self.parser(left.tokens), list[str]()
        try:
            while not names or parser.take(","):
                names.append(parser.symbol())
            parser.expect("")
        except InputError:
            names = []
        if not names or any(map(meanings.is_fixed, names)):
            yield self.skipped("It is not the law of a random number.")
            return
        parser = self.parser(right.tokens)
        try:
            moments = parser.normal_law()
            parser.expect("")
        except InputError as error:
            for name in names:
                if meanings.vocabulary.names.get(name, NORMALS[0]) in NORMALS:
                    yield self.undefined(name, error)
                else:
                    yield self.skipped(f"{name} keeps the law that it has in the problem.")
            return
        for name in names:
            meanings.define(name, meanings.normal(name, *moments), parser.used)
        yield Definition(self.place(), ", ".join(names), "~", sp.Function("N")(*moments))
