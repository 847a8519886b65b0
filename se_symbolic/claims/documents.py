"""A document's formulas as entries, each read with the definitions and conditions that serve it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from se_symbolic.claims.entries import Claim, Definition, Entry
from se_symbolic.claims.meanings import Meanings
from se_symbolic.claims.statements import StatementReader
from se_symbolic.errors import InputError
from se_symbolic.expressions.symbols import t
from se_symbolic.syntax.documents import Document, Passage
from se_symbolic.syntax.tex_rows import statements
from se_symbolic.syntax.tex_tokens import tokenize

_EVERY_STEP = re.compile(r"t(>=0|=0,1,.*|\\in\\mathbb[{}]?N.*)?")
_INEQUALITIES = {"<", "<=", ">", ">=", "!="}


class DocumentReader:
    """`assumed` gains the conditions that stand alone among bare formulas, and so hold for all."""

    def __init__(self, meanings: Meanings, document: Document, strict: bool) -> None:
        self.meanings, self.document, self.strict = meanings, document, strict
        self.assumed: list[sp.Basic] = []

    def entries(self) -> Iterator[Entry]:
        blocks: list[list[Passage]] = []  # a formula, and those that explain it
        for passage in self.document.passages:
            if not (blocks and passage.explains):
                blocks.append([])
            blocks[-1].append(passage)
        for block in blocks:
            readers = [
                StatementReader(self.meanings, passage, statement, self.strict)
                for passage in block
                for statement in statements(tokenize(passage.text))
            ]
            readers = [reader for reader in readers if reader.passage.displayed or reader.declares]
            found = {reader: self.read(reader, readers) for reader in _in_order(readers)}
            for reader in readers:
                yield from (
                    entry
                    for entry in found[reader]
                    if reader.passage.displayed or isinstance(entry, Definition)
                )

    def read(self, reader: StatementReader, block: Sequence[StatementReader]) -> list[Entry]:
        display = [other for other in block if other.passage is reader.passage]
        if _qualifies(reader, display):
            if self.document.bare and _stands_alone(reader, display):
                self.assumed += filter(self.is_assumable, self.conditions(reader) or [])
            is_used = self.conditions(reader) is not None and not all(
                _qualifies(other, display) for other in display
            )
            return [] if is_used or self.strict else [reader.skipped("It is a condition.")]
        if not reader.statement.tokens and any(other.statement.tokens for other in display):
            return []  # a remark in words
        qualifiers = [
            other
            for other in display
            if (other.statement.row == reader.statement.row or _stands_alone(other, display))
            and _qualifies(other, display)
        ]
        stated: list[sp.Basic] = []
        doubt = None
        for other in qualifiers:
            conditions = self.conditions(other)
            stated += conditions or []
            if conditions is None:
                doubt = f"It may be meant only under {other.text}, which cannot be assumed."
        if any(o.statement.is_implied and o.statement.row == reader.statement.row for o in display):
            doubt = "It is part of an implication."
        assumed = tuple(filter(self.is_assumable, stated))
        when = sp.And(*[condition for condition in stated if condition not in assumed])
        partial = any(_cuts(other, reader) for other in qualifiers)
        return [
            replace(entry, assumed=assumed, when=when, doubt=entry.doubt or doubt)
            if isinstance(entry, Claim)
            else entry
            for entry in reader.entries(partial)
        ]

    def is_assumable(self, condition: sp.Basic) -> bool:
        return condition.free_symbols <= self.meanings.parameters - {t}

    def conditions(self, reader: StatementReader) -> list[sp.Basic] | None:
        """None unless they are inequalities that can be read."""
        tokens = reader.statement.tokens
        if _EVERY_STEP.fullmatch("".join(token.text for token in tokens)):
            return []
        parser = reader.parser(tokens)
        with suppress(InputError):
            condition = parser.condition()
            parser.expect("")
            if condition != sp.false and not (
                condition.has(sp.Eq) or self.meanings.random(condition)
            ):
                return [part for part in sp.And.make_args(condition) if part != sp.true]
        return None


def _qualifies(reader: StatementReader, display: Sequence[StatementReader]) -> bool:
    """Whether it says when other statements hold."""
    statement = reader.statement
    if reader.declares:
        return False
    if statement.is_condition:
        return True
    if not reader.relations or sum(other.statement.row == statement.row for other in display) < 2:
        return False
    if "=" not in reader.relations:
        return (
            reader.readable(reader.sides[0]) is not None or set(reader.relations) <= _INEQUALITIES
        )
    head = reader.head(reader.sides[0])
    return bool(head and reader.meanings.is_fixed(head.name)) and not any(
        map(reader.claimed, reader.sides[:-1])
    )


def _stands_alone(reader: StatementReader, display: Sequence[StatementReader]) -> bool:
    """Whether its row holds only conditions, which are then about the whole display."""
    row = [other for other in display if other.statement.row == reader.statement.row]
    return row[0].statement.is_condition and all(_qualifies(other, display) for other in row)


def _cuts(condition: StatementReader, reader: StatementReader) -> bool:
    """Whether a definition is only one of several cases."""
    if condition.statement.row != reader.statement.row:
        return False
    if not _INEQUALITIES & set(condition.relations) or condition.statement.tokens[0].text == "t":
        return False
    head = reader.head(reader.sides[0])
    if head and head.arguments:
        return head.arguments[0] in [
            token.text.lstrip("\\") for token in condition.statement.tokens
        ]
    return condition.statement.is_condition


def _in_order(readers: Sequence[StatementReader]) -> list[StatementReader]:
    """A definition after "where" is read before the statements that use it."""
    ordered: dict[StatementReader, None] = {}
    begun: set[StatementReader] = set()

    def visit(at: int, reader: StatementReader) -> None:
        begun.add(reader)
        words = {token.text for token in reader.statement.tokens}
        defined = {word for earlier in ordered for word in _introduced(earlier)}
        for later_at, later in enumerate(readers[at + 1 :], start=at + 1):
            same_row = (
                later.passage is reader.passage and later.statement.row == reader.statement.row
            )
            explains = later.statement.explains or later.passage.explains
            serves = same_row and (explains or later.declares or later.statement.lead) or explains
            wanted = words if same_row else words - defined
            if serves and later not in begun and _introduced(later) & wanted - _introduced(reader):
                visit(later_at, later)
                defined |= _introduced(later)
        ordered[reader] = None

    for at, reader in enumerate(readers):
        if reader not in begun:
            visit(at, reader)
    return list(ordered)


def _introduced(reader: StatementReader) -> set[str]:
    """The first token of each symbol that it may define."""
    left = [token.text for token in reader.sides[0].tokens]
    if reader.relations == [r"\sim"]:
        return {text for text, before in zip(left, [",", *left], strict=False) if before == ","}
    return set(left[:1]) if reader.relations[:1] in (["="], [":="]) else set()
