"""A document's formulas as entries, each read with the definitions and conditions that serve it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from se_symbolic import limits
from se_symbolic.claims.entries import Claim, Definition, Entry, Unread
from se_symbolic.claims.meanings import Meanings
from se_symbolic.claims.prose import Prose
from se_symbolic.claims.statements import StatementReader
from se_symbolic.errors import InputError
from se_symbolic.expressions.symbols import ordered, t
from se_symbolic.syntax.documents import Document, Passage
from se_symbolic.syntax.tex_rows import INEQUALITIES, statements
from se_symbolic.syntax.tex_tokens import tokenize

_EVERY_STEP = re.compile(r"(>=0|=0,1,.*|\\inN_bb.*)?")  # after the letter of the step
_STRAY = "It stands in no display that is known. Define what opens it in the document itself."


class DocumentReader:
    """`assumed` gains the conditions that stand alone among bare formulas, and so hold for all."""

    def __init__(self, meanings: Meanings, document: Document, strict: bool) -> None:
        self.meanings, self.document, self.strict = meanings, document, strict
        self.assumed: list[sp.Basic] = []
        self.prose = Prose(meanings)

    def entries(self) -> Iterator[Entry]:
        blocks: list[list[Passage]] = []  # a formula, and those that explain it
        for passage in self.document.passages:
            if not (blocks and passage.explains) or blocks[-1][0].stray:
                blocks.append([])
            blocks[-1].append(passage)
        for block in blocks:
            if block[0].stray:
                yield Unread("a formula", block[0].places[0], block[0].text.strip(), _STRAY)
            else:
                yield from self.block(block)

    def block(self, passages: Sequence[Passage]) -> Iterator[Entry]:
        displays: dict[StatementReader, _Display] = {}
        for passage in passages:
            readers = [
                StatementReader(self.meanings, passage, statement, self.strict)
                for statement in statements(tokenize(passage.text))
            ]
            if not passage.displayed:
                self.prose.note(readers)
            display = _Display(readers if passage.displayed else [r for r in readers if r.declares])
            displays |= dict.fromkeys(display.readers, display)
        found = {reader: self.read(reader, displays[reader]) for reader in _in_order([*displays])}
        if any(passage.displayed for passage in passages):
            self.prose = Prose(self.meanings)
        for reader in displays:
            for entry in found[reader]:
                if reader.passage.displayed or isinstance(entry, Definition):
                    yield entry

    def read(self, reader: StatementReader, display: "_Display") -> list[Entry]:
        if reader in display.conditions:
            conditions = self.conditions(reader)
            if self.document.bare and reader in display.general:
                self.assumed += filter(self.is_assumable, conditions or [])
            is_assumed = conditions is not None and all(map(self.is_assumable, conditions))
            is_reported = is_assumed and len(display.conditions) < len(display.readers)
            return [] if is_reported or self.strict else [reader.skipped("It is a condition.")]
        if not reader.statement.tokens and any(r.statement.tokens for r in display.readers):
            return []  # a remark in words
        row = display.rows[reader.statement.row]
        beside = [other for other in row if other in display.conditions]
        entries = list(reader.entries(partial=any(_cuts(other, reader) for other in beside)))
        return [
            self.prose.around(self.qualified(entry, [*beside, *display.general], row), reader)
            if isinstance(entry, Claim)
            else entry
            for entry in entries
        ]

    def qualified(
        self, claim: Claim, qualifiers: Sequence[StatementReader], row: Sequence[StatementReader]
    ) -> Claim:
        stated: list[sp.Basic] = []
        doubt = claim.doubt
        for other in qualifiers:
            conditions = self.conditions(other)
            stated += conditions or []
            if conditions is None:
                doubt = doubt or f"It may be meant only under {other.text}, which is not assumed."
        if any(other.statement.is_implied for other in row[1:]):
            doubt = doubt or "It is part of an implication."
        assumed = tuple(filter(self.is_assumable, stated))
        when = sp.And(*[condition for condition in stated if condition not in assumed])
        return replace(claim, assumed=assumed, when=when, doubt=doubt)

    def is_assumable(self, condition: sp.Basic) -> bool:
        return condition.free_symbols <= self.meanings.parameters - {t}

    def conditions(self, reader: StatementReader) -> list[sp.Basic] | None:
        """None unless they are inequalities that can be read. One on a quantity needs a word such
        as "when", since it may be a bound that the author asserts."""
        tokens = reader.statement.tokens
        if reader.is_about_the_step and _EVERY_STEP.fullmatch(
            "".join(token.text for token in tokens[1:])
        ):
            return []
        parser = reader.parser(tokens)
        try:
            condition = parser.condition()
            parser.expect("")
        except InputError:
            return None
        if condition == sp.false or condition.has(sp.Eq) or self.meanings.random(condition):
            return None
        symbols = set(map(self.meanings.steps.plain, condition.free_symbols))
        if not (reader.statement.is_condition or symbols <= self.meanings.parameters):
            return None
        return [part for part in ordered(sp.And.make_args(condition)) if part != sp.true]


class _Display:
    """`conditions` say when its other statements hold. The `general` ones have a row to themselves,
    and are about all of them."""

    def __init__(self, readers: Sequence[StatementReader]) -> None:
        self.readers = readers
        self.rows: dict[int, list[StatementReader]] = defaultdict(list)
        for reader in readers:
            self.rows[reader.statement.row].append(reader)
        self.conditions = {r for r in readers if _qualifies(r, self.rows[r.statement.row])}
        self.general = [
            reader
            for row in self.rows.values()
            if row[0].statement.is_condition and self.conditions.issuperset(row)
            for reader in row
        ]


def _qualifies(reader: StatementReader, row: Sequence[StatementReader]) -> bool:
    if reader.declares:
        return False
    if reader.statement.is_condition:
        return True
    if not reader.relations or len(row) == 1:
        return False
    if "=" not in reader.relations:
        is_inequality = set(reader.relations) <= INEQUALITIES
        return is_inequality or reader.readable(reader.sides[0]) is not None
    head = reader.head(reader.sides[0])
    is_setting = head is not None and reader.meanings.is_fixed(head.name)
    return is_setting and not any(map(reader.claimed, reader.sides[:-1]))


def _cuts(condition: StatementReader, reader: StatementReader) -> bool:
    """Whether a definition is only one of several cases."""
    if not INEQUALITIES & set(condition.relations) or condition.is_about_the_step:
        return False
    head = reader.head(reader.sides[0])
    if head and head.arguments:
        return head.arguments[0].token.text in [token.text for token in condition.statement.tokens]
    return condition.statement.is_condition


def _in_order(readers: Sequence[StatementReader]) -> list[StatementReader]:
    """A definition after "where" is read before the statements that use it."""
    ordered: list[StatementReader] = []
    begun: set[StatementReader] = set()
    defined: set[str] = set()
    explanations = [
        (reader, _introduced(reader))
        for reader in readers
        if reader.statement.lead or reader.passage.explains or reader.declares
    ]

    def visit(reader: StatementReader, depth: int) -> None:
        begun.add(reader)
        words = {token.text for token in reader.statement.tokens} - _introduced(reader)
        for later, names in explanations:
            if later in begun or not names & words or depth == limits.NESTING:
                continue
            beside = later.passage is reader.passage and later.statement.row == reader.statement.row
            explains = later.statement.explains or later.passage.explains
            if later.passage is reader.passage and later.declares:  # in a later row
                head = later.head(later.sides[0])
                explains = explains or bool(head and str(head.known) not in later.meanings.names)
            if beside or explains and names & words - defined:
                visit(later, depth + 1)
        ordered.append(reader)
        defined.update(_introduced(reader))

    for reader in readers:
        if reader not in begun:
            visit(reader, 0)
    return ordered


def _introduced(reader: StatementReader) -> set[str]:
    """The first token of each symbol that it may define."""
    left = [token.text for token in reader.sides[0].tokens]
    if reader.relations == [r"\sim"]:
        return {text for text, before in zip(left, [",", *left], strict=False) if before == ","}
    return set(left[:1]) if reader.relations[:1] in (["="], [":="]) else set()
