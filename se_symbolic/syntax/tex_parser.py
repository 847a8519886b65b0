"""A small, strict grammar for this field's LaTeX. It refuses what it would have to guess."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from se_symbolic import limits
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.building import build
from se_symbolic.expressions.functions import FUNCTIONS, Phi2
from se_symbolic.expressions.numbers import exact_decimal
from se_symbolic.syntax.tex import GREEK
from se_symbolic.syntax.tokens import Token, located

_ALIASES = {
    "ln": "log",
    "sgn": "sign",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "T": "owens_t",
}
_CLOSERS = {"(": ")", "[": "]", r"\{": r"\}", "{": "}"}
_ROUNDINGS = {
    r"\lfloor": (r"\rfloor", sp.floor),
    r"\lceil": (r"\rceil", sp.ceiling),
    "(|": ("|)", sp.Abs),
}
_RELATIONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "=": sp.Eq, "!=": sp.Ne}
_STOPS = {
    *_CLOSERS.values(),
    *_RELATIONS,
    *"+-*/,&.;",
    "",
    ":=",
    "|)",
    r"\rfloor",
    r"\rceil",
    "and",
    "or",
}
_TIMED = ("sigma", "tau", "v", "overlap", "gain", "mse", "div_f", "div_g", "var_z", "c_f", "c_g")


class TexParser:
    """`names` are all the symbols that may occur. `calls` has "E", and f_hat and g_hat."""

    def __init__(
        self,
        source: str,
        tokens: list[Token],
        names: Mapping[str, sp.Expr],
        calls: Mapping[str, Callable[..., sp.Expr]],
    ) -> None:
        end = tokens[-1].end if tokens else 0
        self.source, self.tokens = source, [*tokens, Token("end", "", end, end)]
        self.names, self.calls = names, calls
        self.place = self.depth = 0
        self.in_bars = False

    @property
    def next(self) -> Token:
        return self.tokens[self.place]

    def advance(self) -> Token:
        token = self.next
        self.place += token.kind != "end"
        return token

    def take(self, *texts: str) -> Token | None:
        return self.advance() if self.next.text in texts else None

    def error(self, message: str, token: Token | None = None) -> InputError:
        return located(self.source, (token or self.next).start, message)

    def expect(self, text: str) -> None:
        if not self.take(text):
            raise self.error(
                f"Expected {text.strip('(|)') or text or 'the end of the equation'} here."
            )

    def made(self, token: Token, function: Callable[..., Any], *args: Any) -> sp.Expr:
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
            alternatives += [[]] * (token.text == "or")
            alternatives[-1].append(self.comparison())
        return sp.Or(*[sp.And(*parts) for parts in alternatives])

    def comparison(self) -> sp.Basic:
        left, links = self.sum(), []
        while token := self.take(*_RELATIONS):
            right = self.sum()
            links.append(self.made(token, _RELATIONS[token.text], left, right))
            left = right
        if not links:
            raise self.error("A comparison is needed here.")
        return sp.And(*links)

    def sum(self) -> sp.Expr:
        self.depth += 1
        if self.depth > limits.NESTING:
            raise self.error(f"The formula nests deeper than the limit of {limits.NESTING}.")
        terms: list[sp.Expr] = []
        while (sign := self.take("+", "-")) or not terms:
            terms.append(-self.product() if sign and sign.text == "-" else self.product())
        self.depth -= 1
        return sp.Add(*terms)

    def factor_follows(self) -> bool:
        token = self.next
        if token.kind in ("row", "edge"):
            return token.text.startswith(r"\begin")
        return not self.in_bars if token.text == "|" else token.text not in _STOPS

    def product(self) -> sp.Expr:
        value, divided = self.power(), False
        while True:
            token, last = self.next, self.tokens[self.place - 1]
            if self.take("*", "/"):
                divided = token.text == "/"
            elif not self.factor_follows():
                return value
            elif divided:
                raise self.error(r"Ambiguous: a/bc may be (a/b)c or a/(bc). Use \frac or brackets.")
            elif token.kind == "number" and last.kind == "number":
                raise self.error(r"Two numbers stand side by side. Put \cdot between them.")
            factor = self.power()
            if (
                last.kind == "number"
                and token.text == r"\frac"
                and value.is_Integer
                and factor.is_Rational
            ):
                raise self.error(
                    r"Ambiguous: a mixed number or a product. Put \cdot or + before \frac.", token
                )
            value = self.made(token, sp.Mul, value, 1 / factor if divided else factor)

    def power(self) -> sp.Expr:
        base = self.atom()
        if token := self.take("^"):
            base = self.made(token, sp.Pow, base, self.argument())
        if self.next.text in ("^", "_", "'", "!"):
            raise self.error(f"{self.next.text} cannot be read here.")
        return base

    def argument(self) -> sp.Expr:
        """As TeX takes one: a group, or a single character or command."""
        token = self.next
        if token.kind == "number" and len(token.text) > 1:
            if self.tokens[self.place - 1].text == "^" or "." in token.text:
                raise self.error(
                    "Ambiguous: TeX takes only the first digit. Put the number in braces."
                )
            self.tokens[self.place] = replace(token, text=token.text[1:], start=token.start + 1)
            return sp.Integer(token.text[0])
        if token.text == "{" or token.kind == "number" or token.text == r"\pi":
            return self.atom()
        return self.known(self.advance(), token.text.lstrip("\\"))

    def inside(self, closer: str, in_bars: bool = False) -> list[sp.Expr]:
        outer, self.in_bars = self.in_bars, in_bars
        items = [self.sum()]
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

    def atom(self) -> sp.Expr:
        token = self.advance()
        text = token.text
        if token.kind == "number":
            return exact_decimal(text)
        if text == "{" and [t.text for t in self.tokens[self.place : self.place + 6]] == [
            *"}_1F_1"
        ]:
            self.place += 6
            return self.call(token, FUNCTIONS["hyp1f1"])
        if text in _CLOSERS:
            return self.one_inside(token, _CLOSERS[text])
        if text == "|" or text in _ROUNDINGS:
            closer, function = _ROUNDINGS.get(text, ("|", sp.Abs))
            return function(self.one_inside(token, closer))
        if text == r"\frac":
            return self.argument() / self.argument()
        if text == r"\sqrt":
            index = self.one_inside(token, "]") if self.take("[") else sp.Integer(2)
            return self.made(token, sp.Pow, self.argument(), 1 / index)
        if text == r"\pi":
            return sp.pi
        if text == r"\mathbb1":
            return self.indicator()
        if token.kind == "edge":
            return self.cases()
        if text == r"\hat":
            return self.hatted(token)
        if token.kind in ("letter", "word") or text[1:].isalpha() or text == r"\mathbbE":
            return self.named(token)
        raise self.error(
            f"A number, a name or a bracket is needed here, not {text or 'the end'}.", token
        )

    def indicator(self) -> sp.Expr:
        closers = (
            [_CLOSERS[self.advance().text]] if self.take("_") and self.next.text == "{" else []
        )
        if self.next.text in _CLOSERS and (not closers or self.next.text == r"\{"):
            closers.append(_CLOSERS[self.advance().text])
        if not closers:
            raise self.error(r"Write an indicator as \mathbf{1}\{x > 0\}.")
        condition = self.condition()
        for closer in closers[::-1]:
            self.expect(closer)
        return sp.Piecewise((1, condition), (0, True))

    def cases(self) -> sp.Expr:
        pairs: list[tuple[sp.Expr, sp.Basic]] = []
        while self.next.kind not in ("edge", "end") or not pairs:
            value = self.sum()
            self.take(",")
            self.expect("&")
            self.take("if", "for", "when")
            pairs.append((value, sp.true if self.take("otherwise", "else") else self.condition()))
            self.take(".", ",")
            self.place += self.next.kind == "row"
        self.advance()
        return sp.Piecewise(*pairs)

    def hatted(self, token: Token) -> sp.Expr:
        name = "".join(self.script()) + "_hat"
        if name not in self.calls:
            raise self.error(r"Only \hat f and \hat g may have a hat.", token)
        if self.take("_") and self.script() != ["t"]:
            raise self.error("The only index of a function is t.", token)
        return self.call(token, self.calls[name])

    def script(self) -> list[str]:
        """The words of a subscript."""
        if not self.take("{"):
            if self.next.kind == "number" and len(self.next.text) > 1:
                raise self.error(
                    "Ambiguous: TeX takes only the first digit. Put the number in braces."
                )
            return [self.advance().text.lstrip("\\")]
        words, depth = [], 1
        while depth := depth + {"{": 1, "}": -1}.get(self.next.text, 0):
            if (token := self.advance()).kind == "end":
                raise self.error("A closing } is missing.")
            words += [token.text.lstrip("\\")] * (token.text not in ("{", "}", r"\hat"))
        self.advance()
        return words

    def call(self, token: Token, function: Callable[..., sp.Expr], bare: bool = False) -> sp.Expr:
        power = self.argument() if self.take("^") else sp.S.One
        if not (power.is_Integer and power > 0):
            raise self.error(
                "Ambiguous: a power or an inverse. Put the power after the bracket.", token
            )
        if self.next.text == "{" and self.tokens[self.place + 1].text in (
            "(",
            "[",
        ):  # as SymPy prints it
            self.advance()
            args = self.inside(_CLOSERS[self.advance().text])
            self.expect("}")
        elif opener := self.take("(", "[", r"\{"):
            args = self.inside(_CLOSERS[opener.text])
        else:
            args = [self.power()] if bare else []
            if not bare or self.factor_follows() or self.next.text in ("*", "/"):
                raise self.error("Ambiguous: put the argument in brackets.", token)
        if power != 1 and self.next.text == "^":
            raise self.error("Ambiguous: this function has two powers.")
        if function is sp.gamma and len(args) == 2:
            function = FUNCTIONS["uppergamma"]
        return self.made(token, sp.Pow, self.made(token, function, *args), power)

    def named(self, token: Token) -> sp.Expr:
        name = self.whole_word(token)
        if name == "mathbbE" or name == "E" and name not in self.names and self.next.text != "_":
            if self.take("_"):
                self.script()
            if self.next.text == "^":
                raise self.error("Put the power of an expectation after its bracket.")
            return self.call(token, self.calls["E"])
        if name == "e" and name not in self.names and self.take("^"):
            return self.made(token, sp.exp, self.argument())
        function = FUNCTIONS.get(_ALIASES.get(name, name))
        if function and name not in self.names:
            if self.take("_"):
                if name != "Phi" or self.script() != ["2"]:
                    raise self.error(f"{name} cannot have this subscript.", token)
                function = Phi2
            return self.call(token, function, bare=name not in ("Phi", "phi", "Q", "T", "Gamma"))
        if token.text.startswith("\\") and name not in GREEK and name not in self.names:
            raise self.error(f"The command {token.text} is not one that can be read.", token)
        return self.scripted(token, name)

    def whole_word(self, token: Token) -> str:
        """Letters side by side are a product, unless they spell a name and cannot be one."""
        if token.kind != "letter":
            return token.text.lstrip("\\")
        end = self.place
        while (
            self.tokens[end].kind == "letter" and self.tokens[end].start == self.tokens[end - 1].end
        ):
            end += 1
        word = "".join(t.text for t in self.tokens[self.place - 1 : end])
        if len(word) == 1 or word not in (*self.names, *FUNCTIONS, "div"):
            return token.text
        if all(letter in self.names for letter in word):
            raise self.error(
                rf"Ambiguous: {word} may be a product. Write \mathit{{{word}}}, or use \cdot.",
                token,
            )
        self.place = end
        return word

    def scripted(self, token: Token, name: str) -> sp.Expr:
        power = index = None
        while mark := self.take(*["^"] * (power is None), *["_"] * (index is None)):
            if mark.text == "_":
                index = "".join(self.script())
            elif (power := self.argument()).has(self.names.get("t", sp.Dummy())) and name in _TIMED:
                raise self.error(
                    "Ambiguous: a power or a time index. Write the index as a subscript.", mark
                )
        parts = index.split(",") if index else []
        if name == "div" and not {"f", "g"} & set(parts) and self.take("("):
            self.take(r"\hat")
            parts += self.script()
            self.expect(")")
        times = [
            part for part in parts if part in ("t", "t+1") and f"{name}_{part}" not in self.names
        ]
        labels = [part for part in parts if part not in times]
        full = "_".join([name, *labels])
        full = (
            full
            if full in self.names or name + "".join(labels) not in self.names or name in _TIMED
            else name + "".join(labels)
        )
        if times and full not in _TIMED or len(times) > 1 or labels and name in _TIMED:
            raise self.error(
                f"{name} cannot have the index {index}. The indices of a step are t and t+1.", token
            )
        base = self.known(token, full + "_next" * (times == ["t+1"]))
        return base if power is None else self.made(token, sp.Pow, base, power)

    def known(self, token: Token, name: str) -> sp.Expr:
        name = (
            "lam" if name == "lambda" and name not in self.names and "lam" in self.names else name
        )
        if name not in self.names:
            hint = suggestion(name, self.names)
            raise self.error(f"{name} is not a quantity or a parameter here. {hint}", token)
        return self.names[name]
