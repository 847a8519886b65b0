"""The expression language. Text is parsed by recursive descent and never executed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError, nearest
from se_symbolic.expressions.building import build, check_size
from se_symbolic.expressions.complex import variable_for
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.implicit import Diff, PosteriorMean, Prox, Root, Slope
from se_symbolic.expressions.libraries import LIBRARIES, LIBRARY_CONSTANTS
from se_symbolic.expressions.numbers import exact_decimal
from se_symbolic.expressions.symbols import private, symbol
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.syntax.aliases import OWN, Alias, aliases, choose, known_names, own_function
from se_symbolic.syntax.anonymous import read_head
from se_symbolic.syntax.arguments import literal
from se_symbolic.syntax.conditions import FORMS, as_number, is_condition
from se_symbolic.syntax.dialects import Dialect
from se_symbolic.syntax.operators import KEYWORDS, PRIME, Operators, is_name
from se_symbolic.syntax.tokens import Token

Calls = Mapping[str, Callable[..., Any]]

_CONSTANTS = {"pi": sp.pi, "True": sp.true, "true": sp.true, "False": sp.false}
_NOT_FINITE = ("inf", "oo", "nan", "infinity")
_PARTS = {"real": sp.re, "imag": sp.im}
_CLOSERS = {"(": ")", "[": "]"}


def _root(h: Any, u: Any, low: Any = -sp.oo, high: Any = sp.oo) -> sp.Expr:
    return Root(
        h.lhs - h.rhs if isinstance(h, sp.Eq) else as_number(h), u, as_number(low), as_number(high)
    )


def _prox(h: Any, u: Any, x: Any) -> sp.Expr:
    return Prox(as_number(h), u, as_number(x))


_BINDERS: dict[str, Callable[..., sp.Expr]] = {
    "E": lambda h, *variables: Expect(as_number(h), *variables),
    "root": _root,
    "prox": _prox,
    "diff": lambda h, name: Diff(as_number(h), as_number(name)),
    "posterior_mean": lambda signal, seen: PosteriorMean(as_number(signal), as_number(seen)),
}


def parse(
    text: str,
    names: Mapping[str, Any] | None = None,
    calls: Calls | None = None,
    variables: Sequence[sp.Symbol] = (),
) -> Any:
    """An expression, a condition, or a list of them.

    `names` gives some names a meaning; any other is a parameter. `calls` adds functions. An
    anonymous function is applied to the `variables`.
    """
    parser = _Parser(text, names or {}, calls or {})
    parser.names = {**parser.names, **read_head(parser, parser.names, variables)}
    value = parser.conditional()
    parser.expect("")
    return value


def call(written: str, choices: list[Alias], dialect: Dialect, /, *args: Any, **named: Any) -> Any:
    """The value of a call of a function, under any of its names."""
    meaning, values = choose(written, choices, args, named)
    if values is None:
        return build(OWN[meaning], *map(as_number, args))
    if any(isinstance(value, list) for value in values.values()):
        raise TypeError("a list cannot stand for a number")
    for name, default in values.items():
        if isinstance(default, str):
            values[name] = parse(default, {"oo": sp.oo})
    try:
        value = _Definition(meaning, values, dialect).conditional()
    except InputError as error:  # less its excerpt, which is of our text
        raise InputError(f"{written}: {str(error).splitlines()[0]}") from None
    check_size(value)  # a definition may repeat its argument
    return value


class _Parser(Operators):
    def __init__(self, text: str, names: Mapping[str, Any], calls: Calls) -> None:
        super().__init__(text)
        self.names, self.calls = names, calls
        self.bound: list[tuple[str, int]] = []  # a binder's variable, and where its scope ends

    def written(self, token: Token) -> str:
        return f"{token.prefix}.{token.text}" if token.prefix else token.text

    def operand(self) -> Any:
        value = self.atom()
        while self.take("."):
            token = self.advance()
            choices = aliases("method", token.text)
            if token.text in _PARTS and self.next.text != "(":
                value = self.numeric(token, _PARTS[token.text], value)
                continue
            if not (choices and self.take("(")):
                raise self.error(
                    f".{token.text} is not a known entrywise method. Give a field a plain name.",
                    token,
                )
            value = self.called(token, choices, value)
            self.apply(token, partial(check_size, value))  # a chain is as deep as it is long
        return value

    def atom(self) -> Any:
        token = self.next
        if token.kind == "end":
            raise self.error("The expression ends where a number or a name is needed.")
        self.place += 1
        if token.kind == "number":
            return self.number(token)
        if is_name(token):
            return self.name(token)
        if token.text == "|":
            with self.within(in_bars=True):
                inside = self.sum()
                self.expect("|")
            if is_condition(inside):
                raise self.error(
                    "Ambiguous: | may be `or`. Put each comparison in brackets.", token
                )
            return self.numeric(token, sp.Abs, inside)
        if token.text in _CLOSERS:
            items, _ = self.items(_CLOSERS[token.text], self.conditional)
            grouping = token.text == "(" and len(items) == 1
            return items[0] if grouping else items
        raise self.error(f"A number or a name is needed before {token.text}.", token)

    def number(self, token: Token) -> sp.Expr:
        has_unit = self.next.text in ("i", "j") and self.next.start == token.end
        if has_unit and self.names.get(self.next.text) is sp.I:
            self.place += 1
            return self.apply(token, lambda: exact_decimal(token.text) * sp.I)
        if has_unit and (token.text == "1" or self.dialect is not Dialect.PLAIN):
            raise self.error(
                f'{token.text}{self.next.text} is imaginary, not real. Give field = "complex".',
                token,
            )
        return self.apply(token, lambda: exact_decimal(token.text))

    def items(
        self, closer: str, item: Callable[[], Any], keywords: bool = False
    ) -> tuple[list[Any], dict[str, Any]]:
        items, named = [], {}
        with self.within(in_bars=False):
            while not self.take(closer):
                key = self.next
                if keywords and key.kind == "name" and self.peek(1).text == "=":
                    self.place += 2
                    named[key.text.lower()] = item()
                else:
                    items.append(item())
                if not self.take(","):
                    self.expect(closer)
                    break
        return items, named

    def called(self, token: Token, choices: list[Alias], *first: Any) -> Any:
        """From after the opening bracket."""
        argument = partial(literal, self, choices, self.conditional)
        args, named = self.items(")", argument, keywords=True)
        function = partial(call, self.written(token), choices, self.dialect)
        return self.apply(token, lambda: function(*first, *args, **named))

    def library(self, token: Token) -> str:
        if not token.prefix:
            return "matlab" if self.dialect is Dialect.MATLAB else ""
        if token.prefix not in LIBRARIES:
            raise self.error(f"{self.written(token)} is not a known entrywise function.", token)
        return LIBRARIES[token.prefix]

    def choices(self, token: Token) -> list[Alias]:
        return aliases(self.library(token), token.text)

    def name(self, token: Token) -> Any:
        name, primes = token.text, 0
        while self.take("'"):
            primes += 1
        choices, own = self.choices(token), None if token.prefix else self.calls.get(name)
        form = own if own or choices else FORMS.get(name) or _BINDERS.get(name)
        opener = self.take("(", "[") if form else self.take("(")
        if primes and not (opener and (choices or own)):
            raise self.error(PRIME, token)
        if not opener:
            return self.value(token)
        closer = _CLOSERS[opener.text]
        if primes:
            at, *others = self.items(closer, self.conditional)[0] or [[]]
            function = own or partial(call, self.written(token), choices, self.dialect)
            return self.slope(token, function, primes, at, others)
        if form:
            with self.binding(form):
                items, named = self.items(closer, self.conditional, keywords=own is not None)
            return self.apply(token, lambda: form(*items, **named))
        if choices:
            return self.called(token, choices)
        known = [*known_names(self.library(token)), *FORMS, *_BINDERS, *self.calls]
        hint = nearest(name, known) if len(name) > 1 else ""
        if not token.prefix:
            hint = f"{hint} For a product write {name}*(...).".strip()
        raise self.error(f"{self.written(token)} is not a known function. {hint}".strip(), token)

    def value(self, token: Token) -> Any:
        name = token.text
        if name in _CONSTANTS or token.prefix and name in LIBRARY_CONSTANTS:
            return _CONSTANTS.get(name, LIBRARY_CONSTANTS.get(name))
        if any(name == bound and self.place <= end + 1 for bound, end in self.bound):
            return symbol(name)
        if name in self.names and (not token.prefix or self.names[name] in (sp.oo, sp.I)):
            return self.names[name]
        if name in FUNCTIONS or name in FORMS or name in ("ln", "Abs"):
            raise self.error(f"{name} is not a parameter. A function is written {name}(x).", token)
        if name.lower() in _NOT_FINITE:
            raise self.error(f"{name} is not a finite number.", token)
        if token.prefix:
            raise self.error(f"{self.written(token)} is not a constant that is known here.", token)
        return symbol(name)

    def slope(
        self, token: Token, function: Callable[..., Any], order: int, at: Any, others: list[Any]
    ) -> sp.Expr:
        if not order:
            return self.numeric(token, function, at, *others)
        u = variable_for(private("u" + "'" * order), at)
        return self.apply(
            token,
            lambda: Slope(self.slope(token, function, order - 1, u, others), u, as_number(at)),
        )

    @contextmanager
    def binding(self, form: Callable[..., Any]) -> Iterator[None]:
        """In root(h, u, ...) and prox(h, u, x), u is a new name within h, and oo is a value."""
        outer = self.names
        if form in (_root, _prox):
            self.names = {**outer, **dict.fromkeys(("oo", "inf"), sp.oo)}
            depth, ahead = 0, 0
            while (found := self.peek(ahead)).text and depth >= 0 and (depth or found.text != ","):
                depth += (found.text in _CLOSERS) - (found.text in _CLOSERS.values())
                ahead += 1
            self.bound.append((self.peek(ahead + 1).text, self.place + ahead + 1))
        yield
        if form in (_root, _prox):
            self.bound.pop()
        self.names = outer


class _Definition(_Parser):
    """Reads what an alias stands for, which is in the language's own functions."""

    def __init__(self, text: str, names: Mapping[str, Any], dialect: Dialect) -> None:
        super().__init__(text, names, {})
        self.dialect = dialect

    def choices(self, token: Token) -> list[Alias]:
        return own_function(token.text)


def is_reserved(name: str, called: bool = False) -> bool:
    """Whether the language has the name. Some are special only before a bracket."""
    always = name in (*FUNCTIONS, *FORMS, *_CONSTANTS, *KEYWORDS, "not", "ln", "Abs")
    return always or name.lower() in _NOT_FINITE or called and name in _BINDERS
