"""Claims from expressions, text or LaTeX."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp

from se_symbolic import limits
from se_symbolic.claims.reference import EXPECTATION, Vocabulary, kept_whole
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.symbols import BOUND
from se_symbolic.syntax.reader import Reader
from se_symbolic.syntax.tex_parser import TexParser
from se_symbolic.syntax.tex_tokens import statements, tokenize
from se_symbolic.syntax.tokens import Token


@dataclass(frozen=True)
class Claim:
    name: str
    left: sp.Expr
    right: sp.Expr


def _expectation(integrand: sp.Expr) -> sp.Expr:
    if not isinstance(integrand, sp.Expr) or any(
        n.free_symbols & BOUND for n in integrand.atoms(Expect)
    ):
        raise InputError("E takes one expression.")
    return Expect(integrand)


class ClaimReader:
    """Collects claims, the conditions stated with them, and notes on lines that are not claims."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.reader = vocabulary, Reader(vocabulary.names)
        self.calls: dict[str, Callable[..., sp.Expr]] = {"E": _expectation, **vocabulary.functions}
        self.claims: list[Claim] = []
        self.assumed: list[sp.Basic] = []
        self.notes = self.reader.notes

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
        elif not isinstance(given, str):
            self.add(None, self.side(given, False))
        elif latex:
            for source in [given] if re.search(r"\\\\|\\begin", given) else self.lines(given, "%"):
                for tokens in statements(tokenize(source)):
                    self.statement(source, tokens)
        else:
            for line in self.lines(given, "#"):
                self.equation(line)

    def lines(self, given: str, comment: str) -> Iterator[str]:
        """One equation to a line, unless it is indented or opens with an operator."""
        text = re.sub(f"{comment}.*", "", given.replace("\ufeff", "").replace("\r\n", "\n"))
        for line in re.sub(r"\n\s*(?=[-+*/=])|\n[ \t]+(?![^\n]*=)(?=\S)", " ", text).splitlines():
            if line.strip():
                yield line

    def equation(self, line: str) -> None:
        if ":=" in line:
            name, _, value = line.partition(":=")
            return self.define(name.strip(), self.side(value, False))
        sides = [
            self.side(side, False)
            for side in re.split(r"(?<![<>=!])==?(?![^()]*\))", line.rstrip(" ,;"))
        ]
        return self.chain(sides)

    def statement(self, source: str, tokens: list[Token]) -> None:
        texts = [token.text for token in tokens]
        parser = TexParser(source, tokens, self.reader.names, self.calls)
        left = texts[: texts.index("=")] if "=" in texts else []
        if r"\sim" in texts or re.search(r"\((y,)?x\)", "".join(left)):
            self.notes.append(
                "Lines that define a function or a law are not claims, and were passed over."
            )
            return
        if parser.take("for", "if", "when", "assuming"):
            self.assumed += sp.And.make_args(parser.condition())
        elif ":=" in texts:
            parser.place = texts.index(":=") + 1
            self.define(
                "".join(texts[: parser.place - 1])
                .replace("\\", "")
                .replace("{", "")
                .replace("}", ""),
                parser.sum(),
            )
        else:
            sides = [parser.sum()]
            while parser.take("="):
                sides.append(parser.sum())
            parser.expect("")
            self.chain([self.side(side, False) for side in sides])
        parser.expect("")

    def side(self, given: Any, latex: bool) -> sp.Expr:
        if latex and isinstance(given, str):
            parser = TexParser(
                given, sum(statements(tokenize(given)), []), self.reader.names, self.calls
            )
            given = parser.sum()
            parser.expect("")
        expr = self.reader.expression(given, "claim", calls=self.calls)
        known = {s for meaning in self.reader.names.values() for s in meaning.free_symbols}
        for name in sorted(expr.free_symbols - known, key=str):
            hint = suggestion(name.name, self.reader.names)
            raise InputError(
                f"claim: {name.name} is not a quantity or a parameter of the problem. {hint}"
            )
        return expr

    def define(self, name: str, value: sp.Expr) -> None:
        old = self.vocabulary.names.get(name)
        if old is not None and not old.free_symbols & BOUND - {old} and old != value:
            raise InputError(
                f"claim: {name} has a meaning already. Use = to make a claim about it."
            )
        self.reader.names[name] = kept_whole(value)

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
        name = next(
            (n for n, q in quantities.items() if left is not None and q in (left, left**2)), None
        )
        if name is None:
            raise InputError(
                f"claim: the left side must be one of {', '.join(quantities)}, not {left}."
            )
        for bound in right.free_symbols & BOUND:
            raise InputError(f"claim: {bound.name} is random, so it may stand only inside E(...).")
        self.claims.append(Claim(name, left, right))
        limits.whole_number("The number of claims", len(self.claims), 1, limits.CLAIMS)
