"""Claims from expressions, text, LaTeX or a file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import sympy as sp

from se_symbolic import limits
from se_symbolic.claims.documents import DocumentReader
from se_symbolic.claims.entries import Claim, Entry, Unread
from se_symbolic.claims.meanings import Meanings
from se_symbolic.claims.sides import check_formula
from se_symbolic.claims.vocabulary import EXPECTATION, Vocabulary
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.symbols import t
from se_symbolic.syntax.documents import Document, read_document
from se_symbolic.syntax.parser import parse
from se_symbolic.syntax.reader import Reader
from se_symbolic.syntax.tex_parser import TexParser
from se_symbolic.syntax.tex_rows import statements
from se_symbolic.syntax.tex_tokens import tokenize
from se_symbolic.syntax.tokens import spelled_name
from se_symbolic.text_files import read_text

_MARKDOWN = (".md", ".markdown")
_DEPTH = {"(": 1, "[": 1, "if": 1, ")": -1, "]": -1, "else": -1}


def _sides(line: str) -> Iterator[str]:
    """An equality in brackets, or between `if` and `else`, is a condition and splits nothing."""
    start = depth = 0
    for mark in re.finditer(r"[()\[\]]|\b(?:if|else)\b|[<>=!]?=", line):
        depth += _DEPTH.get(mark[0], 0)
        if depth <= 0 and mark[0] in ("=", "=="):
            yield line[start : mark.start()]
            start = mark.end()
    yield line[start:]


def _defined_name(left: str) -> str:
    """Anything else before := would be kept under a name that no formula can use."""
    name, mark = spelled_name(left.strip()), sp.Dummy()
    with suppress(InputError):
        if parse(name, {name: mark}) is mark:
            return name
    raise InputError(f"claim: := needs one free name on its left, not {left.strip()}.")


class ClaimReader:
    """Collects entries in their order, and the conditions that hold for all of them."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.meanings = vocabulary, Meanings(vocabulary)
        self.reader = Reader(field=vocabulary.field)
        self.reader.names = self.meanings.names.values
        self.entries: list[Entry] = []
        self.assumed: list[sp.Basic] = []
        self.notes = self.reader.notes
        self.has_document = False

    @cached_property
    def in_latex(self) -> Meanings:
        return Meanings(self.vocabulary.in_latex())

    @property
    def claims(self) -> list[Claim]:
        return [entry for entry in self.entries if isinstance(entry, Claim)]

    def read(self, given: Any, latex: bool) -> None:
        if isinstance(given, Mapping):
            for left, right in given.items():
                tex = latex and isinstance(left, str) and left not in self.vocabulary.quantities
                self.add(self.side(left, tex), self.side(right, latex))
        elif isinstance(given, list | tuple):
            for item in given:
                self.read(item, latex)
        elif isinstance(given, sp.Eq):
            self.read({given.lhs: given.rhs}, latex)
        elif isinstance(given, PathLike):
            self.file(Path(given), latex)
        elif not isinstance(given, str):
            self.add(None, self.side(given, False))
        elif latex:
            document = read_document(given)
            self.document(document, strict=document.bare)
        else:
            for line in self.lines(given):
                self.equation(line)

    def file(self, path: Path, latex: bool) -> None:
        text, suffix = read_text(path, limits.DOCUMENT_CHARACTERS), path.suffix.lower()
        if latex or suffix in (".tex", *_MARKDOWN):
            self.document(read_document(text, path.parent, suffix in _MARKDOWN), strict=False)
        else:
            self.read(text, latex)

    def document(self, document: Document, strict: bool) -> None:
        reader = DocumentReader(self.in_latex, document, strict)
        for entry in reader.entries():
            self.enter(entry)
        self.assumed += reader.assumed
        self.notes += document.notes
        self.has_document = self.has_document or not strict

    def lines(self, given: str) -> Iterator[str]:
        """One equation to a line, unless it is indented or opens with an operator."""
        text = re.sub("#.*", "", given.replace("\ufeff", "").replace("\r\n", "\n"))
        for line in text.strip().splitlines()[1:]:
            if line.lstrip().startswith("-") and len(list(_sides(line))) > 1:
                raise InputError(
                    f"claim: Ambiguous: {line.strip()} may continue the line above, or not. "
                    "Join the two, or put its left side in brackets."
                )
        for line in re.sub(r"\n\s*(?=[-+*/=])|\n[ \t]+(?![^\n]*=)(?=\S)", " ", text).splitlines():
            if line.strip():
                yield line

    def equation(self, line: str) -> None:
        if ":=" in line:
            name, _, value = line.partition(":=")
            return self.meanings.define(_defined_name(name), self.side(value, False))
        sides = list(_sides(line.rstrip(" ,;")))
        if EXPECTATION in self.vocabulary.quantities and len(sides) > 1:
            del sides[0]  # only a label
        return self.chain([self.side(side, False) for side in sides])

    def side(self, given: Any, latex: bool) -> sp.Expr:
        if latex and isinstance(given, str):
            parts = statements(tokenize(given))
            if len(parts) != 1 or parts[0].lead or parts[0].trouble:
                raise InputError(f"claim: {given} is not one formula.")
            found = TexParser(given, parts[0].tokens, self.in_latex).formula()
            check_formula(found, self.vocabulary.field)
            return self.in_latex.certain(found)
        expr = self.reader.expression(
            given,
            "claim",
            calls={"E": self.meanings.stated_mean, **self.meanings.names.calls},
            may_be_complex=True,
        )
        known = sp.Tuple(t, *self.reader.names.values()).free_symbols
        if unknown := expr.free_symbols - known:
            name = min(unknown, key=str)
            hint = suggestion(name.name, self.reader.names)
            raise InputError(
                f"claim: {name.name} is not a quantity or a parameter of the problem. {hint}"
            )
        return expr

    def chain(self, sides: list[sp.Expr]) -> None:
        """a = b = c claims both b and c."""
        bare = EXPECTATION in self.vocabulary.quantities
        if len(sides) == 1 and not bare:
            raise InputError("claim: write it as NAME = FORMULA, such as tau2 = 9*sigma**2/4.")
        for right in sides if bare else sides[1:]:
            self.add(None if bare else sides[0], right)

    def add(self, left: sp.Expr | None, right: sp.Expr) -> None:
        quantities = self.vocabulary.quantities
        left = quantities.get(EXPECTATION) if left is None else left
        name = None if left is None else self.meanings.claimed(left)
        if name is None:
            names = ", ".join(quantities)
            raise InputError(f"claim: the left side must be a mean or one of {names}, not {left}.")
        self.enter(Claim(name, self.meanings.certain(left), self.meanings.certain(right)))

    def enter(self, entry: Entry) -> None:
        if isinstance(entry, Claim):
            try:
                entry = self.meanings.steps.aligned(entry)
            except InputError as error:
                if entry.place is None:
                    raise
                entry = Unread(entry.name, entry.place, str(entry.text), str(error))
        self.entries.append(entry)
        if isinstance(entry, Claim):
            limits.whole_number("The number of claims", len(self.claims), 1, limits.CLAIMS)
