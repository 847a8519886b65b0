"""A small, strict grammar for this field's LaTeX. It refuses what it would have to guess."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError, nearest
from se_symbolic.expressions.bivariate import Phi2
from se_symbolic.expressions.building import build
from se_symbolic.expressions.numbers import exact_decimal
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.syntax.cursor import Cursor
from se_symbolic.syntax.reader import completed
from se_symbolic.syntax.tex import GREEK
from se_symbolic.syntax.tokens import Token

_ALIASES = {
    "ln": "log",
    "sgn": "sign",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "T": "owens_t",
    "Phi_bar": "Q",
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
    r"\over",
}
LETTER_FUNCTIONS = ("Phi", "phi", "Q", "T", "Gamma")  # authors use these for other things too
_FIRST_DIGIT = "Ambiguous: TeX takes only the first digit. Put the number in braces."


def standard_function(name: str) -> Callable[..., sp.Expr] | None:
    return FUNCTIONS.get(_ALIASES.get(name, name))


@dataclass
class Scope:
    """What symbols mean. `mean` takes an integrand and the variables that a subscript names, and
    `normal` makes a new variable from a name, a mean and a variance."""

    names: dict[str, sp.Expr]
    calls: dict[str, Callable[..., sp.Expr]]
    timed: set[str]  # the names that may have a step index
    mean: Callable[..., sp.Expr]
    normal: Callable[[str, sp.Expr, sp.Expr], sp.Expr]
    unknown: dict[str, str] = field(default_factory=dict)  # names that have lost a meaning, and why


class TexParser(Cursor):
    """`used` collects the names that were read, and "t" for a step index."""

    def __init__(self, source: str, tokens: Sequence[Token], scope: Scope) -> None:
        super().__init__(source, tokens)
        self.scope, self.names = scope, dict(scope.names)
        self.used: set[str] = set()
        self.in_bars = False
        self.is_sum = self.is_product = False  # of the last sum, as it was written

    def missing(self, text: str) -> str:
        if self.next.text == ",":
            return "Unexpected comma. A decimal is written with a point."
        return super().missing(text.replace("|)", "|"))

    def formula(self) -> sp.Expr:
        """All that is left."""
        value = self.sum()
        self.expect("")
        return value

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
            if token.text == "or":
                alternatives.append([])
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

    def product(self) -> sp.Expr:
        value, divided, several = self.power(), False, False
        while True:
            token, last = self.next, self.last
            if self.take("*", "/"):
                divided = token.text == "/"
            elif not self.factor_follows():
                self.is_product = several
                return value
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
            value = self.made(token, sp.Mul, value, 1 / factor if divided else factor)

    def power(self) -> sp.Expr:
        bracketed = self.next.text in ("(", "[")
        base = self.atom()
        if bracketed and self.next.text == "_" and self.peek(1).text == "+":
            self.place += 2
            base = FUNCTIONS["relu"](base)
        if token := self.take("^"):
            base = self.made(token, sp.Pow, base, self.argument())
        if self.next.text in ("^", "_", "'", "!"):
            raise self.error(f"{self.next.text} cannot be read here.")
        return base

    def argument(self) -> sp.Expr:
        """As TeX takes one: a group, or a single character or command."""
        token = self.next
        if token.kind == "number" and len(token.text) > 1:
            if self.last.text == "^" or "." in token.text:
                raise self.error(_FIRST_DIGIT)
            self.tokens[self.place] = replace(token, text=token.text[1:], start=token.start + 1)
            return sp.Integer(token.text[0])
        if self.take("{"):
            return self.one_inside(token, "}")
        if token.kind == "number" or token.text == r"\pi":
            return self.atom()
        if token.text in _STOPS:
            raise self.error(f"{token.text or 'The end'} cannot be read after {self.last.text}.")
        return self.known(self.advance(), token.text.lstrip("\\"))

    def inside(self, closer: str, in_bars: bool = False) -> list[sp.Expr]:
        outer, self.in_bars = self.in_bars, in_bars
        items = [self.sum()]
        if closer == "}" and (token := self.take(r"\over")):
            items = [self.made(token, sp.Mul, items[0], 1 / self.sum())]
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
        free = before.text in ("", "+", ",", ";", "&", "|", *_CLOSERS, *_ROUNDINGS, *_RELATIONS)
        if (
            self.is_sum
            and (tied or not free)
            or self.is_product
            and (before.text == "/" or self.next.text == "^")
        ):
            raise self.error("Ambiguous: braces do not print. Use brackets to group.", token)
        return value

    def atom(self) -> sp.Expr:
        before, token = self.last, self.advance()
        text = token.text
        if token.kind == "number":
            return exact_decimal(text)
        if text == "{":
            return self.braced(token, before)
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
        if text == r"\mathbbP":
            return self.made(token, self.scope.mean, self.indicator())
        if text == r"\begin{cases}":
            return self.cases(token)
        if token.kind == "gap":
            raise self.error("Ambiguous: a wide space stands between two factors.", token)
        if token.kind in ("letter", "word", "prose") or text[1:].isalpha():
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
        return self.made(token, completed, *pairs)

    def script(self) -> list[str]:
        """The words of a subscript."""
        if not self.take("{"):
            if self.next.kind == "number" and len(self.next.text) > 1:
                raise self.error(_FIRST_DIGIT)
            return [self.advance().text.lstrip("\\")]
        words, depth = [], 1
        while depth := depth + {"{": 1, "}": -1}.get(self.next.text, 0):
            if (token := self.advance()).kind == "end":
                raise self.error("A closing } is missing.")
            if token.text not in ("{", "}"):
                words.append(token.text.lstrip("\\"))
        self.advance()
        return words

    def subscript(self) -> list[str] | None:
        return self.script() if self.take("_") else None

    def call(self, token: Token, function: Callable[..., sp.Expr], bare: bool = False) -> sp.Expr:
        if self.next.text == "'":
            raise self.error("A prime cannot be read. Write the derivative out.")
        power = self.argument() if self.take("^") else sp.S.One
        if not (power.is_Integer and power > 0):
            raise self.error(
                "Ambiguous: a power or an inverse. Put the power after the bracket.", token
            )
        if self.next.text == "{" and self.peek(1).text in ("(", "["):  # as SymPy prints it
            self.advance()
            args = self.inside(_CLOSERS[self.advance().text])
            self.expect("}")
        elif opener := self.take("(", "[", r"\{"):
            args = self.inside(_CLOSERS[opener.text])
        else:
            with self.nested():
                args = [self.power()] if bare else []
            if not bare or self.factor_follows() or self.next.text in ("*", "/"):
                raise self.error("Ambiguous: put the argument in brackets.", token)
        if power != 1 and self.next.text == "^":
            raise self.error("Ambiguous: this function has two powers.")
        if function is sp.gamma and len(args) == 2:
            function = FUNCTIONS["uppergamma"]
        return self.made(token, sp.Pow, self.made(token, function, *args), power)

    def expectation(self, token: Token) -> sp.Expr:
        outer = dict(self.names)
        variables = self.averaged() if self.take("_") else []
        if self.next.text == "^":
            raise self.error(r"Write the square of a mean as (\mathbb{E}[...])^2.")
        value = self.call(token, lambda integrand: self.scope.mean(integrand, *variables))
        if self.next.text == "^":
            raise self.error(
                r"Ambiguous: the power may be inside the mean or outside. Write \mathbb{E}[(...)^2]"
                r" or (\mathbb{E}[...])^2."
            )
        self.names = outer
        return value

    def averaged(self) -> list[sp.Expr]:
        """The variables in the subscript of E, each perhaps with its law."""
        if not self.take("{"):
            return [self.argument()]
        variables: list[sp.Expr] = []
        while not variables or self.take(","):
            token, name = self.next, self.symbol()
            if self.take(r"\sim"):
                self.names[name] = self.scope.normal(name, *self.normal_law())
            variables.append(self.known(token, name))
        self.expect("}")
        return variables

    def normal_law(self) -> list[sp.Expr]:
        """Its mean and variance."""
        if not (self.take(r"\mathcalN", "N", "Normal") and self.take("(")):
            raise self.error("The only law that can be read is N(mean, variance).")
        moments = self.inside(")")
        if len(moments) != 2 or moments[1].is_negative:
            raise self.error("A normal law has a mean and a variance.")
        return moments

    def symbol(self) -> str:
        """The name of one symbol with its subscript, known or new."""
        token = self.advance()
        if token.kind not in ("letter", "word") and token.text[1:] not in (*GREEK, "phi", "Phi"):
            raise self.error("A symbol is needed here.", token)
        return self.indexed(token, self.whole_word(token), self.subscript())

    def named(self, token: Token) -> sp.Expr:
        name = self.whole_word(token)
        if name == "mathbbE":
            return self.expectation(token)
        if name not in self.names:
            start, used = self.place, set(self.used)
            full = self.indexed(token, name, self.subscript())
            if full in self.scope.unknown:
                raise self.error(self.scope.unknown[full], token)
            if full in self.scope.calls and full not in self.names:
                self.used.add(full)
                return self.call(token, self.scope.calls[full])
            self.place, self.used = start, used
            if full not in self.names and (value := self.standard(token, name)) is not None:
                return value
        return self.scripted(token, name)

    def standard(self, token: Token, name: str) -> sp.Expr | None:
        """What a name means unless the problem or the text gives it a meaning."""
        if name == "E":
            return self.expectation(token)
        if name in ("Var", "var"):
            mean = self.scope.mean
            return self.call(token, lambda h: mean(h**2) - mean(h) ** 2)
        if name == "e" and self.take("^"):
            return self.made(token, sp.exp, self.argument())
        if function := standard_function(name):
            if self.take("_"):
                if name != "Phi" or self.script() != ["2"]:
                    raise self.error(f"{name} cannot have this subscript.", token)
                function = Phi2
            return self.call(token, function, bare=name not in LETTER_FUNCTIONS)
        if token.text.startswith("\\") and name not in GREEK:
            raise self.error(f"The command {token.text} is not one that can be read.", token)
        return None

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
        stems = {name.partition("_")[0] for name in (*self.names, *self.scope.calls, *FUNCTIONS)}
        if len(word) == 1 or word not in stems:
            return token.text
        if all(letter in self.names for letter in word):
            raise self.error(
                rf"Ambiguous: {word} may be a product. Write \mathit{{{word}}}, or use \cdot.",
                token,
            )
        self.place = end
        return word

    def indexed(self, token: Token, name: str, subscript: list[str] | None) -> str:
        """The name that a symbol and its subscript spell. The index t+1 adds _next."""
        parts = "".join(subscript).split(",") if subscript else []
        if f"{name}_{'_'.join(parts)}" in self.names:
            return f"{name}_{'_'.join(parts)}"
        steps = [part for part in parts if part in ("t", "t+1")]
        labels = [part.removesuffix("_hat") for part in parts if part not in steps]
        bracket = [self.peek(ahead).text.removesuffix("_hat") for ahead in range(3)]
        if not labels and bracket[::2] == ["(", ")"] and f"{name}_{bracket[1]}" in self.scope.timed:
            labels, self.place = [bracket[1]], self.place + 3  # div(f) is div_f
        full = "_".join([name, *labels])
        joined = name + "".join(labels)  # W_2 is W2, but a square has no subscript
        if full not in self.names and joined in self.names and not self.names[joined].is_Pow:
            full = joined
        if full == "lambda" and full not in self.names and "lam" in self.names:
            full = "lam"
        if steps[1:] or steps and full in self.names and full not in self.scope.timed:
            raise self.error(f"{full} cannot have the index {','.join(steps)}.", token)
        if steps:
            self.used.add("t")
        return f"{full}_next" if steps == ["t+1"] else full

    def scripted(self, token: Token, name: str) -> sp.Expr:
        power = subscript = None
        as_step = False
        while True:
            if subscript is None and self.take("_"):
                subscript = self.script()
            elif power is None and self.take("^"):
                bracketed = self.peek(1).text == "(" and self.peek(3).text == ")"
                power = self.argument()
                as_step = bracketed or power in (0, 1) or power.has(self.names.get("t", sp.Dummy()))
            else:
                break
        full = self.indexed(token, name, subscript)
        if full in self.scope.calls and full not in self.names and power is None:
            self.used.add(full)
            return self.call(token, self.scope.calls[full])
        if full not in self.names and name in self.scope.timed and subscript:
            raise self.error(
                f"{name} cannot have the index {''.join(subscript)}. The indices that can be read "
                "are t, and t+1 on a variable of the state.",
                token,
            )
        base = self.known(token, full)
        if as_step and full in self.scope.timed and "t" not in (subscript or ()):
            raise self.error(
                "Ambiguous: a power or a time index. Write the index as a subscript.", token
            )
        if self.is_applied(full in self.scope.timed and not subscript):
            raise self.error(
                rf"Ambiguous: {full} may be a function here, or a factor. For a product use \cdot.",
                token,
            )
        return base if power is None else self.made(token, sp.Pow, base, power)

    def is_applied(self, timed: bool) -> bool:
        """Whether a bracket follows that a product would not need: it holds one symbol, or t+1."""
        if self.next.text != "(":
            return False
        if timed and self.peek(1).text == "t" and self.peek(4).text == ")":
            return True
        ahead = 2
        while self.peek(ahead).text in ("_", "^"):
            ahead += 1
            if self.peek(ahead).text == "{":
                while self.peek(ahead).text not in ("}", ""):
                    ahead += 1
            ahead += 1
        return self.peek(ahead).text == ")" and self.peek(ahead + 1).text not in ("^", "_")

    def known(self, token: Token, name: str) -> sp.Expr:
        if name == "lambda" and name not in self.names and "lam" in self.names:
            name = "lam"
        if name not in self.names:
            hint = nearest(name, self.names)
            unknown = f"{name} is not a quantity or a parameter here. {hint}".strip()
            raise self.error(self.scope.unknown.get(name, unknown), token)
        self.used.add(name)
        return self.names[name]
