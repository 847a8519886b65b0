"""The arithmetic of a small, strict grammar for LaTeX. It refuses what it would have to guess."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.building import build
from se_symbolic.expressions.complex import Field, conj
from se_symbolic.expressions.numbers import exact_decimal
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.syntax.conditions import completed
from se_symbolic.syntax.tex_symbols import (
    FIRST_DIGIT,
    Names,
    SymbolCursor,
)
from se_symbolic.syntax.tex_tokens import DEPTH, is_letter
from se_symbolic.syntax.tokens import Token

CLOSERS = {"(": ")", "[": "]", r"\{": r"\}", "{": "}"}
_ROUNDINGS = {
    r"\lfloor": (r"\rfloor", sp.floor),
    r"\lceil": (r"\rceil", sp.ceiling),
    "(|": ("|)", sp.Abs),
}
_RELATIONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "=": sp.Eq, "!=": sp.Ne}
_STOPS = {
    *CLOSERS.values(),
    *_RELATIONS,
    *"+-*/,&.;",
    "",
    ":=",
    "|)",
    r"\rfloor",
    r"\rceil",
    r"\rangle",
    "and",
    "or",
    r"\over",
    r"\in",
    "given",
}


class Grammar(SymbolCursor, ABC):
    """Numbers, brackets, conditions and cases. `TexParser` adds what symbols and operators mean."""

    def __init__(self, source: str, tokens: Sequence[Token], names: Names) -> None:
        super().__init__(source, tokens, names)
        self.differentials: dict[int, tuple[sp.Symbol, int]] = {}  # by place: its mark, its end
        self.in_bars = False
        self.is_sum = self.is_product = False  # of the last sum, as it was written

    @abstractmethod
    def named(self) -> sp.Expr:
        """What begins with a letter or a command."""

    @abstractmethod
    def alone(self, token: Token) -> sp.Expr:
        """A symbol that no script belongs to."""

    def missing(self, text: str) -> str:
        if self.next.text == ",":
            return "Unexpected comma. A decimal is written with a point."
        return super().missing(text.replace("|)", "|"))

    def formula(self) -> sp.Expr:
        """All that is left."""
        value = self.sum()
        self.expect("")
        return value

    def built(self, token: Token, function: Callable[..., Any], *args: Any) -> sp.Expr:
        try:
            return build(function, *args)
        except (TypeError, ValueError, ArithmeticError) as error:
            raise self.error(
                str(error) if isinstance(error, InputError) else "These arguments do not fit.",
                token,
            ) from None

    def condition(self) -> sp.Basic:
        alternatives = [[self.comparison()]]
        while token := self.take("and", "or", ","):
            if self.next.kind in ("end", "row", "edge"):
                break
            if token.text == "or":
                alternatives.append([])
            alternatives[-1].append(self.comparison())
        return sp.Or(*[sp.And(*parts) for parts in alternatives])

    def comparison(self) -> sp.Basic:
        left, links = self.sum(), []
        if token := self.take(r"\in"):
            return self.interval(token, left)
        while token := self.take(*_RELATIONS):
            right = self.sum()
            links.append(self.built(token, _RELATIONS[token.text], left, right))
            left = right
        if not links:
            raise self.error("A comparison is needed here.")
        return sp.And(*links)

    def interval(self, token: Token, value: sp.Expr) -> sp.Basic:
        opener = self.take("(", "[")
        if not opener:
            raise self.error("An interval is needed here.")
        low = self.range_end()
        self.expect(",")
        high, closer = self.range_end(), self.take(")", "]")
        if not closer:
            raise self.error(self.missing("]"))
        above = self.built(token, sp.Gt if opener.text == "(" else sp.Ge, value, low)
        return sp.And(above, self.built(token, sp.Lt if closer.text == ")" else sp.Le, value, high))

    def range_end(self) -> sp.Expr:
        """It may be infinite."""
        start, sign = self.place, self.take("+", "-")
        if self.take(r"\infty"):
            return -sp.oo if sign and sign.text == "-" else sp.oo
        self.place = start
        return self.sum()

    def sum(self) -> sp.Expr:
        terms: list[sp.Expr] = []
        signed = False
        with self.nested():
            while (sign := self.take("+", "-")) or not terms:
                signed = signed or sign is not None
                terms.append(-self.product() if sign and sign.text == "-" else self.product())
        self.is_sum = signed
        return sp.Add(*terms)

    def factor_follows(self) -> bool:
        token = self.next
        if token.kind in ("row", "edge"):
            return token.text.startswith(r"\begin")
        return not self.in_bars if token.text == "|" else token.text not in _STOPS

    def ordinary_factor_follows(self) -> bool:
        """One that is no differential."""
        return self.factor_follows() and self.place not in self.differentials

    def product(self) -> sp.Expr:
        value, divided, several = self.power(), False, False
        while True:
            token, last = self.next, self.last
            if self.take("*", "/"):
                divided = token.text == "/"
            elif not self.factor_follows():
                self.is_product = several
                return value
            elif self.place in self.differentials:
                divided = False
            elif divided:
                raise self.error(r"Ambiguous: a/bc may be (a/b)c or a/(bc). Use \frac or brackets.")
            elif token.kind == "number" and last.kind == "number":
                raise self.error(r"Two numbers stand side by side. Put \cdot between them.")
            factor, several = self.power(), True
            if (
                last.kind == "number"
                and token.text == r"\frac"
                and value.is_Integer
                and factor.is_Rational
            ):
                raise self.error(
                    r"Ambiguous: a mixed number or a product. Put \cdot or + before \frac.", token
                )
            value = self.built(token, sp.Mul, value, 1 / factor if divided else factor)

    def power(self) -> sp.Expr:
        bracketed = self.next.text in ("(", "[", r"\{")
        base = self.atom()
        scripts = ("_", "^") if bracketed else ("_",)
        if self.next.text in scripts and self.peek(1).text == "+":
            self.place += 2
            base = FUNCTIONS["relu"](base)
        if self.names.field is Field.COMPLEX and self.next.text == "^" and self.star_follows():
            base = conj(base)
        elif token := self.take("^"):
            base = self.built(token, sp.Pow, base, self.argument())
        if self.next.text in ("^", "_", "'", "!"):
            raise self.error(f"{self.next.text} cannot be read here.")
        return base

    def star_follows(self) -> bool:
        """If so, it is read with its ^."""
        if is_star := self.peek(1).text in ("*", r"\dagger"):
            self.place += 2
        return is_star

    def argument(self) -> sp.Expr:
        """As TeX takes one: a group, or a single character or command."""
        token = self.next
        if token.kind == "number" and len(token.text) > 1:
            if self.last.text == "^" or "." in token.text:
                raise self.error(FIRST_DIGIT)
            self.tokens[self.place] = token._replace(text=token.text[1:], start=token.start + 1)
            return sp.Integer(token.text[0])
        if self.take("{"):
            return self.one_inside(token, "}")
        if token.kind == "number" or token.text == r"\pi":
            return self.atom()
        if token.text in _STOPS:
            raise self.error(f"{token.text or 'The end'} cannot be read after {self.last.text}.")
        return self.alone(self.advance())

    def inside(self, closer: str, in_bars: bool = False) -> list[sp.Expr]:
        outer, self.in_bars = self.in_bars, in_bars
        items = [self.sum()]
        if closer == "}" and (token := self.take(r"\over")):
            items = [self.built(token, sp.Mul, items[0], 1 / self.sum())]
            self.is_sum = self.is_product = False
        while self.take(",", ";"):
            items.append(self.sum())
        self.expect(closer)
        self.in_bars = outer
        return items

    def one_inside(self, token: Token, closer: str) -> sp.Expr:
        items = self.inside(closer, in_bars=closer == "|")
        if items[1:]:
            raise self.error("Unexpected comma. A decimal is written with a point.", token)
        return items[0]

    def braced(self, token: Token, before: Token) -> sp.Expr:
        """Braces do not print, so they must not group otherwise than the page does."""
        value = self.one_inside(token, "}")
        tied = self.factor_follows() or self.next.text in ("*", "/")
        free = before.text in ("", "+", ",", ";", "&", "|", *CLOSERS, *_ROUNDINGS, *_RELATIONS)
        groups_a_sum = self.is_sum and (tied or not free)
        groups_a_product = self.is_product and (before.text == "/" or self.next.text == "^")
        if groups_a_sum or groups_a_product:
            raise self.error("Ambiguous: braces do not print. Use brackets to group.", token)
        return value

    def atom(self) -> sp.Expr:
        if self.place in self.differentials:
            mark, self.place = self.differentials[self.place]
            return mark
        before, token = self.last, self.advance()
        text = token.text
        if token.kind == "number":
            return self.indicator() if text == "1" and self.has_condition() else exact_decimal(text)
        if text == "{":
            return self.braced(token, before)
        if text in CLOSERS:
            return self.one_inside(token, CLOSERS[text])
        if text == "|" or text in _ROUNDINGS:
            closer, function = _ROUNDINGS.get(text, ("|", sp.Abs))
            return self.built(token, function, self.one_inside(token, closer))
        if text == r"\frac":
            return self.argument() / self.argument()
        if text == r"\sqrt":
            index = self.one_inside(token, "]") if self.take("[") else sp.Integer(2)
            return self.built(token, sp.Pow, self.argument(), 1 / index)
        if text == r"\mathbb1":
            return self.indicator()
        if text == r"\begin{cases}":
            return self.cases(token)
        if token.kind == "gap":
            raise self.error("Ambiguous: a wide space stands between two factors.", token)
        if is_letter(token) or text[1:].isalpha() and text[0] == "\\":
            self.place -= 1
            return self.named()
        raise self.error(
            f"A number, a name or a bracket is needed here, not {text or 'the end'}.", token
        )

    def has_condition(self) -> bool:
        """Whether a subscript or a bracket follows that holds a comparison, outside any other."""
        ahead = int(self.next.text == "_")
        ahead += self.peek(ahead).text == "{" and self.peek(ahead + 1).text == r"\{"
        return any(self.tokens[at].text in (*_RELATIONS, r"\in") for at in self.enclosed(ahead))

    def enclosed(self, ahead: int = 0) -> list[int]:
        """The places of the tokens in the bracket that opens there, and in no inner one."""
        places, depth = [], 0
        for at in range(self.place + ahead, len(self.tokens)):
            depth += DEPTH.get(self.tokens[at].text, 0)
            if depth <= 0:
                break
            if depth == 1:
                places.append(at)
        return places

    def indicator(self) -> sp.Expr:
        closers = [CLOSERS[self.advance().text]] if self.take("_") and self.next.text == "{" else []
        if self.next.text in CLOSERS and (not closers or self.next.text == r"\{"):
            closers.append(CLOSERS[self.advance().text])
        if not closers:
            raise self.error(r"Write an indicator as \mathbf{1}\{x > 0\}.")
        condition = self.condition()
        for closer in closers[::-1]:
            self.expect(closer)
        return sp.Piecewise((1, condition), (0, True))

    def cases(self, token: Token) -> sp.Expr:
        pairs: list[tuple[sp.Expr, sp.Basic]] = []
        while self.next.kind not in ("edge", "end") or not pairs:
            value = self.sum()
            self.take(",")
            self.expect("&")
            self.take("if", "for", "when")
            pairs.append((value, sp.true if self.take("otherwise", "else") else self.condition()))
            self.take(".", ",")
            self.take(r"\\")
        self.advance()
        return self.built(token, completed, *pairs)

    def arguments(self, token: Token, bare: bool = False) -> list[sp.Expr]:
        if self.next.text == "{" and self.peek(1).text in ("(", "["):  # as SymPy prints it
            self.advance()
            args = self.inside(CLOSERS[self.advance().text])
            self.expect("}")
            return args
        if opener := self.take("(", "[", r"\{"):
            return self.inside(CLOSERS[opener.text])
        with self.nested():
            args = [self.power()] if bare else []
        if not bare or self.ordinary_factor_follows() or self.next.text in ("*", "/"):
            raise self.error("Ambiguous: put the argument in brackets.", token)
        return args
