"""The expression language. Text is parsed by recursive descent and never executed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from se_symbolic.errors import InputError, nearest
from se_symbolic.expressions.building import build
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.implicit import Diff, PosteriorMean, Prox, Root, Slope
from se_symbolic.expressions.numbers import exact_decimal
from se_symbolic.expressions.symbols import private, symbol
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.syntax.cursor import Cursor
from se_symbolic.syntax.tokens import Token, tokenize

Calls = Mapping[str, Callable[..., Any]]

ALIASES = {
    **{"ln": "log", "sgn": "sign", "ceil": "ceiling", "fabs": "abs", "expit": "sigmoid"},
    **{"maximum": "max", "minimum": "min", "arctan": "atan", "arcsin": "asin", "arccos": "acos"},
    # Letter case is free, except where it tells two things apart.
    **{name.lower(): name for name in FUNCTIONS if name not in ("Phi", "Q", "Gamma")},
}
_COMPARISONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne}
_CONSTANTS = {"pi": sp.pi, "True": sp.true, "true": sp.true, "False": sp.false}
_MEMBERS = {"e": sp.E, "E": sp.E, "tau": 2 * sp.pi}  # as in np.e, sp.E and math.tau
_NOT_FINITE = ("inf", "oo", "nan", "infinity")
_KEYWORDS = ("and", "or", "if", "else")
_CLOSERS = {"(": ")", "[": "]"}


def is_condition(value: object) -> bool:
    return isinstance(value, Boolean) and not isinstance(value, sp.Symbol)


def as_number(value: Any) -> sp.Expr:
    """A condition used as a factor is 0 or 1."""
    if is_condition(value):
        return sp.Piecewise((1, value), (0, True))
    if not isinstance(value, sp.Expr):
        raise TypeError("a list cannot stand for a number")
    return value


def _as_condition(value: Any) -> Boolean:
    if not is_condition(value):
        raise TypeError("a condition such as x > 0 is needed here")
    return value


def _piecewise(*pairs: Any) -> sp.Expr:
    if not pairs or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise TypeError("write Piecewise((value, condition), ..., (value, True))")
    return sp.Piecewise(*[(as_number(value), _as_condition(c)) for value, c in pairs])


_FORMS: dict[str, Any] = {
    "Piecewise": _piecewise,
    "where": lambda condition, yes, no: _piecewise([yes, condition], [no, sp.true]),
    "And": lambda *parts: sp.And(*map(_as_condition, parts)),
    "Or": lambda *parts: sp.Or(*map(_as_condition, parts)),
    "Not": lambda part: sp.Not(_as_condition(part)),
    "Eq": lambda left, right: sp.Eq(as_number(left), as_number(right)),
    "Ne": lambda left, right: sp.Ne(as_number(left), as_number(right)),
}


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


def parse(text: str, names: Mapping[str, Any] | None = None, calls: Calls | None = None) -> Any:
    """An expression, a condition, or a list of them.

    `names` gives some names a meaning; any other is a parameter. `calls` adds functions.
    """
    parser = _Parser(text, names or {}, calls or {})
    value = parser.conditional()
    parser.expect("")
    return value


class _Parser(Cursor):
    def __init__(self, text: str, names: Mapping[str, Any], calls: Calls) -> None:
        super().__init__(text, tokenize(text))
        self.names, self.calls, self.in_bars = names, calls, False
        self.bound: list[tuple[str, int]] = []  # a binder's variable, and where its scope ends

    def missing(self, text: str) -> str:
        found = self.next.text
        if found == ",":
            return "Unexpected comma. A decimal is written with a point: 1.5."
        if found == "=":
            return "Unexpected =. Give the formula alone; equality is written ==."
        if found == "'":
            return "A prime stands between a function's name and its bracket: eta'(u)."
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
        while not (self.in_bars and self.next.text == "|") and self.take(*words):
            parts.append(part())
        return self.apply(first, lambda: _FORMS[form](*parts)) if parts[1:] else parts[0]

    def conditional(self) -> Any:
        value, first, pairs = self.disjunction(), self.next, []
        while self.take("if"):
            pairs.append([value, self.disjunction()])
            if not self.take("else"):
                raise self.error("else is missing: write a if condition else b.")
            value = self.disjunction()
        return self.apply(first, lambda: _piecewise(*pairs, [value, sp.true])) if pairs else value

    def disjunction(self) -> Any:
        return self.joined(lambda: self.joined(self.comparison, "And", "and", "&"), "Or", "or", "|")

    def comparison(self) -> Any:
        if token := self.take("not", "~"):
            with self.within(self.in_bars):
                negated = self.comparison()
            return self.apply(token, lambda: _FORMS["Not"](negated))
        left, links = self.sum(), []
        while token := self.take(*_COMPARISONS):
            right = self.sum()
            links.append(self.numeric(token, _COMPARISONS[token.text], left, right))
            left = right
        return sp.And(*links) if links else left

    def sum(self) -> Any:
        terms, first = [self.product()], self.next
        while token := self.take("+", "-"):
            terms.append(self.signed(token, self.product()))
        return self.numeric(first, sp.Add, *terms) if terms[1:] else terms[0]

    def signed(self, token: Token, value: Any) -> sp.Expr:
        return self.numeric(token, sp.Mul, sp.Integer(-1 if token.text == "-" else 1), value)

    def product(self) -> Any:
        value, divided = self.unary(), False
        while True:
            token = self.next
            if self.take("*", "/"):
                divided = token.text == "/"
            elif not self.juxtaposed(value):
                return value
            elif divided:
                raise self.error("Ambiguous: a/b c may be (a/b)*c or a/(b*c). Add brackets or *.")
            factor = self.unary()
            if divided:
                factor = self.numeric(token, sp.Pow, factor, sp.S.NegativeOne)
            value = self.numeric(token, sp.Mul, value, factor)

    def juxtaposed(self, left: Any) -> bool:
        """Whether a factor follows with no operator, as in 2x or 1.5|x|."""
        token = self.next
        if token.text == "|":
            return not self.in_bars and not is_condition(left)
        return token.text == "(" or _is_name(token)

    def unary(self) -> Any:
        if token := self.take("+", "-"):
            with self.within(self.in_bars):
                return self.signed(token, self.unary())
        base = self.atom()
        if token := self.take("**"):
            with self.within(self.in_bars):
                power = self.unary()
            caret = self.source[token.start] in "^*"
            if caret and _is_name(self.next) and self.next.start == self.last.end:
                raise self.error("Ambiguous: a^2x may be a^(2*x) or a^2*x. Add brackets or *.")
            return self.numeric(token, sp.Pow, base, power)
        return base

    def atom(self) -> Any:
        token = self.next
        if token.kind == "end":
            raise self.error("The expression ends where a number or a name is needed.")
        self.place += 1
        if token.kind == "number":
            return self.apply(token, lambda: exact_decimal(token.text))
        if _is_name(token):
            return self.name(token)
        if token.text == "|":
            with self.within(in_bars=True):
                inside = self.sum()
                self.expect("|")
            return self.numeric(token, sp.Abs, inside)
        if token.text in _CLOSERS:
            items, _ = self.items(_CLOSERS[token.text])
            grouping = token.text == "(" and len(items) == 1
            return items[0] if grouping else items
        raise self.error(f"A number or a name is needed before {token.text}.", token)

    def items(self, closer: str, keywords: bool = False) -> tuple[list[Any], dict[str, Any]]:
        items, named = [], {}
        with self.within(in_bars=False):
            while not self.take(closer):
                key = self.next
                if keywords and key.kind == "name" and self.tokens[self.place + 1].text == "=":
                    self.place += 2
                    named[key.text.lower()] = self.conditional()
                else:
                    items.append(self.conditional())
                if not self.take(","):
                    self.expect(closer)
                    break
        return items, named

    def name(self, token: Token) -> Any:
        name, primes = token.text, 0
        while self.take("'"):
            primes += 1
        function = name if name in FUNCTIONS else ALIASES.get(name.lower())
        form = self.calls.get(name) or _FORMS.get(name) or _BINDERS.get(name)
        opener = self.take("(", "[") if form else self.take("(")
        if primes and not (opener and (function or name in self.calls)):
            raise self.error("A prime stands between a function's name and its bracket.", token)
        if opener and primes:
            at, *others = self.items(_CLOSERS[opener.text])[0] or [[]]
            return self.slope(token, form or FUNCTIONS[str(function)], primes, at, others)
        if opener and form:
            with self.binding(form):
                items, named = self.items(_CLOSERS[opener.text], keywords=name in self.calls)
            return self.apply(token, lambda: form(*items, **named))
        if opener and function:
            return self.numeric(token, FUNCTIONS[function], *self.items(")")[0])
        if opener:
            known = [*FUNCTIONS, *_FORMS, *_BINDERS, *self.calls]
            hint = nearest(name, known) if len(name) > 1 else ""
            hint = f"{hint} For a product write {name}*(...).".strip()
            raise self.error(f"{name} is not a known function. {hint}", token)
        return self.value(token, function)

    def value(self, token: Token, function: str | None) -> Any:
        name = token.text
        if name in _CONSTANTS or token.kind == "member" and name in _MEMBERS:
            return _CONSTANTS.get(name, _MEMBERS.get(name))
        if any(name == bound and self.place <= end + 1 for bound, end in self.bound):
            return symbol(name)
        if name in self.names and (token.kind == "name" or self.names[name] is sp.oo):
            return self.names[name]
        if function == name or name in _FORMS or name in ("ln", "Abs"):
            raise self.error(f"{name} is not a parameter. A function is written {name}(x).", token)
        if name.lower() in _NOT_FINITE:
            raise self.error(f"{name} is not a finite number.", token)
        if token.kind == "member":
            written = self.source[token.start : token.end]
            raise self.error(f"{written} is not a constant that is known here.", token)
        return symbol(name)

    def slope(
        self, token: Token, function: Callable[..., Any], order: int, at: Any, others: list[Any]
    ) -> sp.Expr:
        if not order:
            return self.numeric(token, function, at, *others)
        u = private("u" + "'" * order)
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


def _is_name(token: Token) -> bool:
    return token.kind in ("name", "member") and token.text not in _KEYWORDS


def is_reserved(name: str, called: bool = False) -> bool:
    """Whether the language has the name. Some are special only before a bracket."""
    always = name in (*FUNCTIONS, *_FORMS, *_CONSTANTS, *_KEYWORDS, "not", "ln", "Abs")
    return always or name.lower() in _NOT_FINITE or called and name in _BINDERS
