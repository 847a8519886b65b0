"""The sides of one statement in LaTeX, each read as a formula or as a name."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import sympy as sp

from se_symbolic.claims.entries import Skipped
from se_symbolic.claims.meanings import Meanings
from se_symbolic.errors import InputError
from se_symbolic.expressions.building import check_size
from se_symbolic.expressions.complex import Field
from se_symbolic.syntax.documents import Passage
from se_symbolic.syntax.tex_parser import (
    TexParser,
)
from se_symbolic.syntax.tex_rows import RELATIONS, Statement, outermost
from se_symbolic.syntax.tex_source import Place
from se_symbolic.syntax.tex_symbols import NOW, Step
from se_symbolic.syntax.tokens import Token


@dataclass(frozen=True)
class Side:
    relation: str  # before it; empty for the first
    tokens: Sequence[Token]
    start: int  # of that relation


@dataclass(frozen=True)
class Head:
    """A left side that may be defined: a symbol or its square, or a function of such."""

    name: str
    token: Token
    step: Step | None = None
    is_square: bool = False
    arguments: tuple["Head", ...] = ()
    known: str | None = None  # the name that it would be read as in a formula

    def root(self, value: sp.Expr) -> sp.Expr:
        return sp.sqrt(value) if self.is_square else value

    def __str__(self) -> str:
        inside = f"({', '.join(map(str, self.arguments))})" if self.arguments else ""
        return self.name + inside + ("**2" if self.is_square else "")


def check_formula(value: sp.Expr, field: Field) -> None:
    check_size(value)
    if value.has(*field.non_numbers):
        raise InputError(f"It is not a finite real expression: it reads as {value}.")


def cause(error: Exception) -> str:
    """Without the excerpt that points at it."""
    return str(error).partition("\n")[0].strip()


class Sides:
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

    @property
    def is_about_the_step(self) -> bool:
        first = [token.text.lstrip("\\") for token in self.statement.tokens[:1]]
        return first == [self.meanings.names.step]

    @property
    def declares(self) -> bool:
        return self.relations[:1] in ([":="], [r"\sim"]) or "=:" in self.relations

    def place(self, start: int | None = None) -> Place | None:
        return None if self.strict else self.passage.places[self.start if start is None else start]

    def parser(self, tokens: Sequence[Token]) -> TexParser:
        return TexParser(self.passage.text, tokens, self.meanings)

    def value(self, side: Side, arguments: Mapping[str, sp.Expr] | None = None) -> sp.Expr:
        if self.statement.trouble and side is not self.sides[0]:
            raise InputError(self.statement.trouble)
        parser = self.parser(side.tokens)
        parser.bound |= arguments or {}
        value = parser.formula()
        check_formula(value, self.meanings.names.field)
        self.used |= parser.used
        return value

    def readable(self, side: Side) -> sp.Expr | None:
        with suppress(InputError):
            return self.value(side)
        return None

    def head(self, side: Side) -> Head | None:
        parser, arguments = self.parser(side.tokens), list[Head]()
        with suppress(InputError):
            head = self.symbol(parser)
            if parser.take("("):
                while not arguments or parser.take(",", ";"):
                    arguments.append(self.symbol(parser, is_argument=True))
                parser.expect(")")
            parser.expect("")
            if len({argument.name for argument in arguments}) == len(arguments):
                return replace(head, arguments=tuple(arguments))
        return None

    def symbol(self, parser: TexParser, is_argument: bool = False) -> Head:
        """What the model has keeps its name, with any index. Another name is the text's own."""
        written, vocabulary = parser.symbol(), self.meanings.vocabulary
        is_ours = written.name in vocabulary.names or written.name in vocabulary.functions
        meant = written if is_ours and not is_argument else written.new or written
        if written.primes or is_argument and meant.step not in (None, NOW):
            raise InputError("It is no name.")
        return Head(
            meant.name, meant.token, meant.step, parser.is_square(meant), known=written.name
        )

    def skipped(self, reason: str) -> Skipped:
        return Skipped(self.place(), self.text, reason)

    def refused(self, reason: str) -> Skipped:
        """For what was given as a claim, if `strict`."""
        if self.strict:
            raise InputError(f"claim: {reason}")
        return self.skipped(reason)
