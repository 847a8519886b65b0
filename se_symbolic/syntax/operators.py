"""The operators of the expression language, by precedence, and how languages differ on them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.building import build, check_size
from se_symbolic.syntax.conditions import FORMS, as_number, is_condition, piecewise
from se_symbolic.syntax.cursor import Cursor
from se_symbolic.syntax.dialects import Dialect, dialect, with_or_marked, without_statement
from se_symbolic.syntax.tokens import Token, tokenize

KEYWORDS = ("and", "or", "if", "else")
PRIME = (
    "A prime stands between a function's name and its bracket: eta'(u). "
    "A transpose is not entrywise."
)
_COMPARISONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne}
_NOT_ENTRYWISE = {
    "[": "Indexing is not entrywise. Give the entry a name of its own, such as theta_0.",
    ":": "A range or a slice, with :, is not entrywise.",
    "@": "The matrix product @ is not entrywise.",
    ";": "Give one formula. Several statements go under equations, one to a line.",
}
_TOWER = "Ambiguous: a^b^c is (a^b)^c in MATLAB and a^(b^c) elsewhere. Add brackets."


class Operators(Cursor, ABC):
    def __init__(self, text: str) -> None:
        tokens = tokenize(text)
        super().__init__(text, with_or_marked(without_statement(tokens)))
        self.dialect, self.in_bars = dialect(text, tokens), False
        self.comparison_end: int | None = None  # the place after the latest comparison

    @abstractmethod
    def operand(self) -> Any:
        """What binds more tightly than any operator."""

    def missing(self, text: str) -> str:
        found = self.next.text
        if found == ",":
            return (
                "Unexpected comma. A decimal is written with a point: 1.5. A list is in brackets."
            )
        if found == "=":
            return "Unexpected =. Give the formula alone; equality is written ==."
        if found == "'":
            return PRIME
        if found in _NOT_ENTRYWISE:
            return _NOT_ENTRYWISE[found]
        if text:
            return f"A closing {text} is missing: check the brackets."
        if found in (")", "]"):
            return f"This {found} closes no bracket."
        return f"An operator is missing before {found}."

    @contextmanager
    def within(self, in_bars: bool) -> Iterator[None]:
        outer, self.in_bars = self.in_bars, in_bars
        with self.nested():
            yield
        self.in_bars = outer

    def apply(self, token: Token, make: Callable[[], Any]) -> Any:
        """SymPy's complaints about its arguments become ours, at the token."""
        try:
            return make()
        except InputError as error:
            raise self.error(str(error), token) from None
        except (TypeError, ValueError, ArithmeticError, NotImplementedError) as error:
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            if "argument" in reason and ("takes" in reason or "missing" in reason):
                reason = "wrong number of arguments"
            raise self.error(f"{token.text} cannot be used like this: {reason}.", token) from None

    def numeric(self, token: Token, function: Callable[..., Any], *args: Any) -> Any:
        return self.apply(token, lambda: build(function, *map(as_number, args)))

    def joined(self, part: Callable[[], Any], form: str, *words: str) -> Any:
        parts, first = [part()], self.next
        while not (self.in_bars and self.next.text == "|") and self.next.text in words:
            self.check_grouping(self.next)
            token = self.advance()
            parts.append(part())
            self.check_grouping(token)
        return self.apply(first, lambda: FORMS[form](*parts)) if parts[1:] else parts[0]

    def check_grouping(self, token: Token) -> None:
        is_bitwise = self.dialect is Dialect.PYTHON and token.kind == "operator"
        if is_bitwise and self.place == self.comparison_end:
            raise self.error(
                f"In Python {token.text[0]} binds before a comparison, and in MATLAB after. "
                "Put each comparison in brackets.",
                token,
            )

    def conditional(self) -> Any:
        value, first, pairs = self.disjunction(), self.next, []
        while self.take("if"):
            pairs.append([value, self.disjunction()])
            if not self.take("else"):
                raise self.error("else is missing: write a if condition else b.")
            value = self.disjunction()
        return self.apply(first, lambda: piecewise(*pairs, [value, sp.true])) if pairs else value

    def disjunction(self) -> Any:
        return self.joined(self.conjunction, "Or", "or", "|", "||")

    def conjunction(self) -> Any:
        return self.joined(self.comparison, "And", "and", "&")

    def comparison(self) -> Any:
        if token := self.take("not"):
            with self.within(self.in_bars):
                negated = self.comparison()
            return self.apply(token, lambda: FORMS["Not"](negated))
        left = self.sum()
        links: list[sp.Basic] = []
        while token := self.take(*_COMPARISONS):
            if links and self.dialect is Dialect.MATLAB:
                raise self.error("MATLAB reads a < x < b as (a < x) < b. Join them with &.", token)
            right = self.sum()
            self.comparison_end = self.place
            links.append(self.numeric(token, _COMPARISONS[token.text], left, right))
            left = right
        return sp.And(*links) if links else left

    def sum(self) -> Any:
        terms, first = [self.product()], self.next
        while token := self.take("+", "-"):
            term = self.product()
            adds_truths = token is first and is_condition(terms[0]) and is_condition(term)
            if adds_truths and token.text == "+" and self.dialect is Dialect.PYTHON:
                raise self.error(
                    "+ of two conditions is `or` on arrays, and a count elsewhere. "
                    "Write |, or 1*(...) + 1*(...).",
                    token,
                )
            terms.append(self.signed(token, term))
        return self.numeric(first, sp.Add, *terms) if terms[1:] else terms[0]

    def signed(self, token: Token, value: Any) -> sp.Expr:
        return self.numeric(token, sp.Mul, sp.Integer(-1 if token.text == "-" else 1), value)

    def product(self) -> Any:
        value, divided = self.unary(), False
        while True:
            token = self.next
            if self.take("*", "/", "//", "%"):
                divided = token.text != "*"
            elif not self.juxtaposed(value):
                return value
            elif divided:
                raise self.error("Ambiguous: a/b c may be (a/b)*c or a/(b*c). Add brackets or *.")
            if token.text == "%" and self.dialect is not Dialect.PYTHON:
                raise self.error(
                    "% is a remainder in Python and a comment in MATLAB. Write mod(a, b).", token
                )
            value = self.multiplied(token, value, self.unary())

    def multiplied(self, token: Token, left: Any, right: Any) -> Any:
        if token.text not in ("/", "//", "%"):
            if self.dialect is not Dialect.PLAIN and is_condition(left) and is_condition(right):
                return sp.And(left, right)  # code goes on to use it as a condition
            return self.numeric(token, sp.Mul, left, right)
        inverse = self.numeric(token, sp.Pow, right, sp.S.NegativeOne)
        quotient = self.numeric(token, sp.Mul, left, inverse)
        if token.text == "/":
            return quotient
        whole = self.numeric(token, sp.floor, quotient)
        if token.text == "%":
            whole = self.numeric(token, sp.Add, left, self.numeric(token, sp.Mul, -whole, right))
        self.apply(token, lambda: check_size(whole))
        return whole

    def juxtaposed(self, left: Any) -> bool:
        """Whether a factor follows with no operator, as in 2x or 1.5|x|."""
        token = self.next
        if token.text == "|":
            return not self.in_bars and not is_condition(left)
        return token.text == "(" or is_name(token)

    def unary(self, after_caret: bool = False) -> Any:
        if token := self.take("+", "-", "~"):
            with self.within(self.in_bars):
                value = self.unary(after_caret)
            return self.negated(token, value) if token.text == "~" else self.signed(token, value)
        value = self.operand()
        while token := self.take("**", "^"):
            if after_caret and token.text == "^":
                raise self.error(_TOWER, token)
            value = self.raised(token, value)
        return value

    def negated(self, token: Token, value: Any) -> Any:
        if is_condition(value):
            return sp.Not(value)
        if self.dialect is Dialect.MATLAB:
            return self.numeric(token, sp.Eq, value, sp.S.Zero)
        raise self.error(
            "~ of a number differs between languages. Write ~(x > 0), or x == 0.", token
        )

    def raised(self, token: Token, base: Any) -> sp.Expr:
        is_caret = token.text == "^"
        from_left = is_caret and self.dialect is Dialect.MATLAB and self.next.text not in (*"+-~",)
        with self.within(self.in_bars):
            power = self.operand() if from_left else self.unary(is_caret)
        if self.next.text == "**":
            raise self.error(_TOWER)
        if is_caret and is_condition(base) and is_condition(power):
            raise self.error("^ of two conditions is `xor` in Python. Write xor(a, b).", token)
        is_raised = self.source[token.start] not in "^*."  # as in x²a
        if not is_raised and is_name(self.next) and self.next.start == self.last.end:
            raise self.error("Ambiguous: a^2x may be a^(2*x) or a^2*x. Add brackets or *.")
        value = self.numeric(token, sp.Pow, base, power)
        if self.next.text == "^":  # a chain from the left is as deep as it is long
            self.apply(token, lambda: check_size(value))
        return value


def is_name(token: Token) -> bool:
    return token.kind in ("name", "member") and token.text not in KEYWORDS
