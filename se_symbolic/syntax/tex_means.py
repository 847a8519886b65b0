"""The values of names in LaTeX, and means over them: E, P, angle brackets and integrals."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Protocol

import sympy as sp

from se_symbolic.expressions.complex import Field
from se_symbolic.syntax.tex_grammar import CLOSERS, Grammar
from se_symbolic.syntax.tex_integrals import Measure, integral, with_densities
from se_symbolic.syntax.tex_symbols import (
    NO_STEP,
    Names,
    Step,
    Written,
)
from se_symbolic.syntax.tex_tokens import DEPTH, is_letter
from se_symbolic.syntax.tokens import Token

_NORMAL_LAWS = ("N_cal", "N_scr", "N_bb", "N", "Normal")
_CIRCULAR_LAW = re.compile(
    r"(?:\\[a-z]+)?\{?C(?:_[a-z]+)?N(?:_[a-z]+)?\}?|N_[a-z]+_(?:C(?:_bb)?|c)"
)


class Trait(StrEnum):
    """What a formula was seen to hold. A definition passes it on, as it does the names it uses."""

    INDEXED = "a step"
    STARRED = "a star"
    UNINDEXED = "no step"
    TWO_PHIS = "two phis"  # one is the density, and its twin is not
    UNBRACKETED = "no brackets"  # as in tanh beta h
    IMPROPER = "an infinite range"  # of an integral over length


class Semantics(Protocol):
    """What symbols and operators mean."""

    names: Names

    def mean(self, integrand: sp.Expr, *named: sp.Expr) -> sp.Expr: ...

    def conditional(self, signal: sp.Expr, seen: sp.Expr, at: sp.Expr | None) -> sp.Expr: ...

    def integral(self, integrand: sp.Expr, measures: Sequence[Measure]) -> sp.Expr: ...

    def normal(self, name: str, mean: sp.Expr, variance: sp.Expr, field: Field) -> sp.Expr: ...

    def density(self, name: str, at: sp.Expr) -> sp.Expr | None: ...

    def random(self, expr: sp.Basic) -> set[sp.Symbol]: ...

    def at(self, value: sp.Expr, step: Step) -> sp.Expr: ...

    def applied(self, name: str, step: Step | None, *args: sp.Expr) -> sp.Expr: ...

    def lacks_step(self, value: sp.Expr) -> bool: ...

    def unknown(self, written: Written, is_square: bool, is_call: bool) -> str: ...


class Means(Grammar):
    """`used` collects the names that were read, and the traits that were seen."""

    def __init__(self, source: str, tokens: Sequence[Token], semantics: Semantics) -> None:
        super().__init__(source, with_densities(tokens), semantics.names)
        self.semantics, self.used, self.in_mean = semantics, set[str](), False

    def value(self, written: Written) -> sp.Expr:
        name = written.name
        if name in self.bound:
            return self.bound[name]
        if name not in self.names.values:
            is_square = written.power is not None and "2" in (
                self.tokens[written.power].text,
                self.tokens[min(written.power + 1, self.place)].text,
            )
            unknown = self.semantics.unknown(written, is_square, self.next.text == "(")
            raise self.error(self.names.lost.get(name, unknown), written.token)
        self.note(written)
        value = self.names.values[name]
        if step := written.step:
            return self.built(written.token, lambda v: self.semantics.at(v, step), value)
        if self.semantics.lacks_step(value):
            self.used.add(Trait.UNINDEXED)
        return value

    def note(self, written: Written) -> None:
        self.used.add(written.name)
        if written.step:
            self.used.add(Trait.STARRED if written.step == NO_STEP else Trait.INDEXED)

    def operand(self, token: Token, of: str) -> sp.Expr:
        args = self.arguments(token)
        if args[1:]:
            raise self.error(f"A {of} is of one expression.", token)
        if self.next.text in ("_", "^") and self.peek(1).text == "+":
            raise self.error(
                rf"Ambiguous: the positive part may be inside the {of} or outside. Write "
                r"\mathbb{E}[(...)_+] or (\mathbb{E}[...])_+."
            )
        if self.next.text == "^":
            raise self.error(
                rf"Ambiguous: the power may be inside the {of} or outside. Write "
                r"\mathbb{E}[(...)^2] or (\mathbb{E}[...])^2."
            )
        return args[0]

    def expectation(self, token: Token) -> sp.Expr:
        """With no bracket it is of the product that follows, whose factors could stand nowhere
        else. Within another mean they could, and so they could after a slash."""
        outer, is_inner = dict(self.bound), self.in_mean
        is_divisor = self.tokens[self.place - 2].text == "/"
        variables = self.averaged() if self.take("_") else []
        if self.next.text == "^":
            raise self.error(r"Write the square of a mean as (\mathbb{E}[...])^2.")
        self.in_mean = True
        if (bar := self.conditioning_bar()) is not None:
            value = self.conditional(token, bar)
        elif self.next.text in CLOSERS and (self.next.text != "{" or self.is_bracket_in_braces()):
            value = self.built(token, self.semantics.mean, self.operand(token, "mean"), *variables)
        else:
            with self.nested():
                integrand = self.product()
            if (is_inner or is_divisor) and self.is_product:
                raise self.error("Ambiguous: put what this mean is of in brackets.", token)
            value = self.built(token, self.semantics.mean, integrand, *variables)
        self.bound, self.in_mean = outer, is_inner
        return value

    def average(self, token: Token) -> sp.Expr:
        """Angle brackets. The subscript that follows them may declare what stands inside."""
        outer, is_inner, start, depth = dict(self.bound), self.in_mean, self.place, 1
        while depth and self.next.kind != "end":
            depth += DEPTH.get(self.advance().text, 0)
        variables = self.averaged() if self.take("_") else []
        end, self.place, self.in_mean = self.place, start, True
        h, *others = self.inside(r"\rangle")
        if others or not self.semantics.random(h) or is_inner and not variables:
            raise self.error("Ambiguous: these angle brackets may be another average.", token)
        self.bound, self.in_mean, self.place = outer, is_inner, end
        return self.built(token, self.semantics.mean, h, *variables)

    def is_bracket_in_braces(self) -> bool:
        return self.peek(1).text in ("(", "[")

    def integral(self, token: Token) -> sp.Expr:
        is_inner, self.in_mean = self.in_mean, True
        integrand, measures, outer = integral(self, token)
        self.in_mean = is_inner
        if any(measure.is_improper for measure in measures):
            self.used.add(Trait.IMPROPER)
        return outer * self.built(token, lambda h: self.semantics.integral(h, measures), integrand)

    def conditioning_bar(self) -> int | None:
        bars = [at for at in self.enclosed() if self.tokens[at].text in ("|", "given")]
        return bars[0] if len(bars) == 1 else None

    def conditional(self, token: Token, bar: int) -> sp.Expr:
        closer = CLOSERS[self.advance().text]
        self.tokens[bar] = self.tokens[bar]._replace(text="given")
        signal = self.sum()
        self.expect("given")
        seen, at = self.sum(), self.sum() if self.take("=") else None
        self.expect(closer)
        return self.built(token, self.semantics.conditional, signal, seen, at)

    def probability(self, token: Token) -> sp.Expr:
        outer = dict(self.bound)
        variables = self.averaged() if not self.has_subscripted_event() and self.take("_") else []
        value = self.built(token, self.semantics.mean, self.indicator(), *variables)
        self.bound = outer
        return value

    def has_subscripted_event(self) -> bool:
        return self.next.text == "_" and self.has_condition()

    def averaged(self) -> list[sp.Expr]:
        """The variables in the subscript of E, each perhaps with its law."""
        if not self.take("{"):
            return [self.argument()]
        variables: list[sp.Expr] = []
        while not variables or self.take(","):
            written = self.symbol()
            if self.take(r"\sim"):
                written = self.with_its_law(written)
            variables.append(self.value(written))
        self.expect("}")
        return variables

    def with_its_law(self, written: Written) -> Written:
        """A law that has only a name, such as p_X, is the one that the variable has already."""
        if written.new and not self.normal_law_follows() and is_letter(self.next):
            self.symbol()
            return written
        new = written.new or written
        self.bound[new.name] = self.semantics.normal(written.name, *self.normal_law())
        return new

    def normal_law_follows(self) -> bool:
        return self.next.text in _NORMAL_LAWS or self.circular_name() > 0

    def circular_name(self) -> int:
        """The number of tokens of a CN that follows, in any of its fonts."""
        for count in range(1, 7):
            name = "".join(self.peek(ahead).text for ahead in range(count))
            if self.peek(count).text == "(" and _CIRCULAR_LAW.fullmatch(name):
                return count
        return 0

    def normal_law(self) -> tuple[sp.Expr, sp.Expr, Field]:
        """Its mean and variance, and whether it is circular."""
        count = self.circular_name() if self.names.field is Field.COMPLEX else 0
        self.place += count
        if not ((count or self.take(*_NORMAL_LAWS)) and self.take("(")):
            raise self.error("The only law that can be read is N(mean, variance).")
        moments = self.inside(")")
        if len(moments) != 2 or moments[1].is_negative:
            raise self.error("A normal law has a mean and a variance.")
        return moments[0], moments[1], Field.COMPLEX if count else Field.REAL
