"""A statement that introduces a name, a function or a law."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise

import sympy as sp

from se_symbolic.claims.entries import Claim, Definition, Entry, Skipped, Unread
from se_symbolic.claims.left_sides import is_of_vectors
from se_symbolic.claims.sides import Head, Side, Sides, cause
from se_symbolic.claims.steps import steps_in
from se_symbolic.errors import InputError
from se_symbolic.expressions.building import build, substitute
from se_symbolic.expressions.cartesian import parts
from se_symbolic.expressions.complex import Field, is_complex
from se_symbolic.expressions.symbols import STANDARD, complex_twin, symbol
from se_symbolic.syntax.tex_parser import (
    LETTER_FUNCTIONS,
    standard_function,
)
from se_symbolic.syntax.tex_symbols import NO_STEP, NOW, Counted, Step


class Definitions(Sides):
    def definition(self, left: Side, rights: list[Side], partial: bool) -> Entry:
        meanings, head = self.meanings, self.head(left)
        if head is None or head.arguments and meanings.is_fixed(head.name):
            reason = "The left side is neither a quantity of the model nor a mean of numbers."
            is_function = left.tokens and left.tokens[-1].text == ")"
            return self.skipped(reason) if is_function else self.refused(self.unclaimed(reason))
        if head.arguments:
            return self.function(head, rights, partial)
        name, old = head.name, meanings.names.values.get(head.name)
        if self.strict and not (self.declares or self.statement.explains):
            return self.refused(self.unclaimed(""))
        try:
            stated = self.first_value(rights, {}, partial)
            value = head.root(stated)
            if meanings.is_fixed(name) and old != value and not self.strict:
                if name not in meanings.quantity_names:
                    meanings.doubts[name] = f"The text sets {name} on {self.place()}."
                return self.skipped(f"{name} keeps the meaning that it has in the problem.")
            if old not in (None, value) and not (self.declares or self.statement.explains):
                raise InputError(f"Ambiguous: {name} has a meaning already. Use := to change it.")
            meanings.define(name, value, self.used, self.own_step(head))
        except InputError as error:
            if self.strict:
                raise
            return self.undefined(name, error)
        if not (self.declares or self.statement.explains):  # it may be a claim in other notation
            meanings.doubts[name] = (
                f"The slip may be on {self.place()}. If that defines {name}, write := there."
            )
        return Definition(self.place(), str(head), ":=", self.plainly(stated), self.text)

    def own_step(self, head: Head) -> Step | None:
        """A name such as u_0 is one of its own, but the model's names have only their steps."""
        if head.step and head.step.counted is Counted.FROM_START:
            raise InputError(f"{head.name} is defined for one step only.")
        return None if head.step == NO_STEP else head.step

    def plainly(self, value: sp.Expr) -> sp.Expr:
        """Without an index that is t everywhere."""
        return self.meanings.steps.at(value, NO_STEP) if steps_in(value) == {NOW} else value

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
        if is_of_vectors(self.statement.tokens):
            return self.skipped("It is about vectors or matrices.")
        return self.skipped(f"It is no claim, and cannot be read as a definition. {cause(error)}")

    def function(self, head: Head, rights: list[Side], partial: bool) -> Entry:
        """One that is known already is compared with its definition."""
        meanings, name = self.meanings, head.name
        known = meanings.vocabulary.functions.get(name) or standard_function(name)
        is_models = name in meanings.vocabulary.functions
        is_ours = is_models or known is not None and name not in LETTER_FUNCTIONS
        arguments = self.arguments(head, rights)
        try:
            if (
                self.may_be_a_value(head)
                and (known or name in meanings.names.calls)
                and not is_ours
            ):
                raise InputError(f"Ambiguous: it may be only the value at {head.arguments[0]}.")
            named = {a.name: a.root(s) for a, s in zip(head.arguments, arguments, strict=True)}
            body = self.first_value(rights, named, partial and not is_ours)
            if not is_ours:
                body = self.in_its_arguments(body, head, named)
            body = head.root(body)
            if not is_models and not partial:
                function = sp.Lambda(tuple(arguments), body)
                meanings.define_function(name, function, self.used, self.own_step(head))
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
        return Definition(self.place(), str(head), ":=", self.plainly(body), self.text)

    def arguments(self, head: Head, rights: list[Side]) -> list[sp.Symbol]:
        """In the complex field they are complex, if it can be read so."""
        real = [sp.Dummy(argument.name, real=True) for argument in head.arguments]
        with suppress(InputError):
            if self.meanings.names.field is Field.COMPLEX:
                typed = list(map(complex_twin, real))
                self.first_value(rights, {name.name: name for name in typed}, False)
                return typed
        return real

    def in_its_arguments(self, body: sp.Expr, head: Head, named: Mapping[str, sp.Expr]) -> sp.Expr:
        """In F(tau) := E f(X + tau*W), the tau that f holds is the argument too."""
        values: dict[sp.Symbol, sp.Expr] = {}
        for argument in head.arguments:
            meaning = self.meanings.vocabulary.names.get(str(argument.known), sp.S.Zero)
            if meaning.is_Symbol and not self.meanings.random(meaning):
                own = [meaning, self.meanings.at(meaning, NOW)] if argument.step else [meaning]
                values |= dict.fromkeys(own, named[argument.name])
        return substitute(body, values)

    def may_be_a_value(self, head: Head) -> bool:
        point = self.meanings.names.values.get(str(head.arguments[0].known))
        return point is not None and not self.meanings.random(point) and not self.declares

    def compared(
        self,
        head: Head,
        known: Callable[..., sp.Expr],
        points: dict[sp.Symbol, sp.Symbol],
        body: sp.Expr,
    ) -> Entry:
        name, arguments = head.name, tuple(points.values())
        values, others = self.in_the_plane(points, known)
        try:
            left = build(known, *values.values())
        except TypeError:
            if name not in LETTER_FUNCTIONS:
                raise InputError(f"{name} takes another number of arguments.") from None
            return Definition(self.place(), str(head), ":=", self.plainly(body), self.text)
        left = self.meanings.at(left, head.step) if head.step else left
        doubt = None
        if name in LETTER_FUNCTIONS and name not in self.meanings.vocabulary.functions:
            doubt = f"The text may mean another function by {name}; later lines use the text's."
        elif self.may_be_a_value(head):
            doubt = f"It may be only the value at {head.arguments[0]}."
        # Thresholds are positive, and several of them rise.
        thresholds = () if isinstance(known, sp.Lambda) else arguments[1:]
        domain = tuple(low < high for low, high in pairwise((0, *thresholds)))
        right = self.meanings.certain(substitute(body, values))
        if others:  # both parts agree if every blend of them does
            both = [parts(self.meanings.scope.written_out(side)) for side in (left, right)]
            left, right = (real + others[0] * imaginary for real, imaginary in both)
        return Claim(
            name,
            left,
            right,
            self.place(),
            doubt=doubt,
            arguments=(*arguments, *others),
            domain=domain,
            text=self.text,
        )

    def in_the_plane(
        self, points: dict[sp.Symbol, sp.Symbol], known: Callable[..., sp.Expr]
    ) -> tuple[dict[sp.Symbol, sp.Expr], list[sp.Symbol]]:
        """With an imaginary part for each complex input; and a weight, and those parts."""
        is_threshold = getattr(known, "odd", False)
        count = len(points) if isinstance(known, sp.Lambda) else int(is_threshold)
        inputs = [name for name in list(points)[:count] if is_complex(name)]
        across = {name: symbol(f"im_{points[name].name}") for name in inputs}
        values = {name: point + sp.I * across.get(name, 0) for name, point in points.items()}
        return values, [symbol("weight_of_im"), *across.values()] if across else []

    def points(self, head: Head) -> Iterator[sp.Symbol]:
        """Symbols for the arguments, with names that the model does not use."""
        taken = {use.name for use in self.meanings.vocabulary.notation.uses}
        for argument in head.arguments:
            name = argument.name
            while name in self.meanings.vocabulary.names or name in taken:
                name += "_"
            yield symbol(name)

    def law(self) -> Iterator[Entry]:
        meanings, (left, right) = self.meanings, self.sides
        parser, heads = self.parser(left.tokens), list[Head]()
        try:
            while not heads or parser.take(","):
                heads.append(self.symbol(parser))
            parser.expect("")
        except InputError:
            heads = []
        names = [head.name for head in heads if not head.is_square]
        if not names or any(map(meanings.is_fixed, names)):
            yield self.skipped("It is not the law of a random number.")
            return
        parser = self.parser(right.tokens)
        try:
            mean, variance, field = parser.normal_law()
            parser.expect("")
        except InputError as error:
            for name in names:
                if meanings.vocabulary.names.get(name, STANDARD[0]) in STANDARD:
                    yield self.undefined(name, error)
                else:
                    yield self.skipped(f"{name} keeps the law that it has in the problem.")
            return
        for name in names:
            meanings.define(name, meanings.normal(name, mean, variance, field), parser.used)
        yield Definition(
            self.place(),
            ", ".join(names),
            "~",
            sp.Function("N" if field is Field.REAL else "CN")(*map(self.plainly, (mean, variance))),
            self.text,
        )
