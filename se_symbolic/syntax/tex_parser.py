"""What symbols, functions and operators mean in a LaTeX formula."""

from collections.abc import Callable
from functools import partial

import sympy as sp

from se_symbolic.expressions.bivariate import Phi2
from se_symbolic.expressions.complex import Field, conj, square, variable_for
from se_symbolic.expressions.implicit import Diff, Prox, Root, Slope
from se_symbolic.expressions.numbers import exact_decimal
from se_symbolic.expressions.symbols import private
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.syntax.aliases import OWN
from se_symbolic.syntax.tex_grammar import CLOSERS
from se_symbolic.syntax.tex_means import Means, Trait
from se_symbolic.syntax.tex_operators import derivative, finite_sum, is_derivative
from se_symbolic.syntax.tex_symbols import Written
from se_symbolic.syntax.tex_tokens import is_letter
from se_symbolic.syntax.tokens import Token

_ALIASES = {
    "ln": "log",
    "sgn": "sign",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "T": "owens_t",
    "Phi_bar": "Q",
    "varphi": "phi",
    "artanh": "atanh",
    "arctanh": "atanh",
    "arsinh": "asinh",
    "arcsinh": "asinh",
    "th": "tanh",
    "ch": "cosh",
    "sh": "sinh",
    "Erf": "erf",
    "Erfc": "erfc",
    "ReLU": "relu",
    "Re": "re",
    "Im": "im",
}
_INDICATORS = (r"\mathbb1", "I_bb", "I_bold", "I", "chi")
_HYPERBOLIC = ("tanh", "cosh", "sinh", "sech", "th", "ch", "sh")
LETTER_FUNCTIONS = ("Phi", "phi", "varphi", "Q", "T", "Gamma")  # authors have other uses for these


def standard_function(name: str) -> Callable[..., sp.Expr] | None:
    return OWN.get(_ALIASES.get(name, name))


class TexParser(Means):
    def alone(self, token: Token) -> sp.Expr:
        parser = TexParser(self.source, [token], self.semantics)
        parser.bound, parser.used = self.bound, self.used
        return parser.formula()

    def atom(self) -> sp.Expr:
        if self.next.text == r"\frac" and is_derivative(self):
            return derivative(self, self.advance())
        return super().atom()

    def named(self) -> sp.Expr:
        if not is_letter(self.next):
            return self.command(self.advance())
        start, letter = self.place, self.whole_word(self.advance())
        after, self.place = self.place, start
        written = self.symbol()
        if not written.new:
            end, self.place = self.place, after
            if (value := self.standard(written.token, letter)) is not None:
                return value
            self.place = end
        if (value := self.density(written)) is not None:
            return value
        if written.name in self.names.calls and written.name not in self.bound:
            power = self.exponent(written)
            return self.call(written.token, self.function(written), power, written.primes)
        value = conj(self.value(written)) if written.is_conjugate else self.value(written)
        if self.is_applied(written):
            raise self.error(
                rf"Ambiguous: {written.tex[0]} may be a function here, or a factor. For a product "
                r"use \cdot.",
                written.token,
            )
        return self.built(written.token, sp.Pow, value, self.exponent(written))

    def density(self, written: Written) -> sp.Expr | None:
        """P_X(x) at a variable of integration."""
        opener, variable, closer = (self.peek(ahead).text.lstrip("\\") for ahead in range(3))
        has_meaning = written.name in (*self.names.values, *self.names.calls, *self.bound)
        if has_meaning or written.power is not None:
            return None
        if (opener, closer) != ("(", ")") or variable not in self.bound or not self.in_mean:
            return None
        value = self.semantics.density(written.name, self.bound[variable])
        if value is not None:
            self.place += 3
        return value

    def normal_density(self, token: Token) -> sp.Expr:
        """N(x; mean, variance), or with a bar for the semicolon."""
        if (bar := self.conditioning_bar()) is not None:
            self.tokens[bar] = self.tokens[bar]._replace(text=";")
        args = self.arguments(token)
        if len(args) != 3:
            raise self.error("A normal density has a point, a mean and a variance.", token)
        x, mean, variance = args
        return sp.exp(-((x - mean) ** 2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)

    def exponent(self, written: Written) -> sp.Expr:
        if written.power is None:
            return sp.S.One
        after, self.place = self.place, written.power
        power, self.place = self.power_of_a_name(), after
        return power

    def power_of_a_name(self) -> sp.Expr:
        """Nobody writes a power as ^0, ^1, ^{(2)} or ^{(t)}. Those are labels, steps or orders."""
        start = self.place
        power = self.argument()
        script = [
            token for token in self.tokens[start : self.place] if token.text not in ("{", "}")
        ]
        texts = [token.text for token in script]
        is_bracketed = texts[0] in ("(", "[") and (len(texts) == 3 or self.step(script))
        if is_bracketed or texts in (["0"], ["1"]):
            raise self.error(
                "Ambiguous: this may be an index or the order of a derivative, and no power. Write "
                "a derivative with primes, and give a name such a symbol under [notation].",
                script[0],
            )
        return power

    def function(self, written: Written) -> Callable[..., sp.Expr]:
        self.note(written)
        if written.primes and written.name in self.names.of_two:
            raise self.error(
                r"Ambiguous: the prime may be on either argument. Write \partial_2.", written.token
            )
        return lambda *args: self.semantics.applied(written.name, written.step, *args)

    def command(self, token: Token) -> sp.Expr:
        operators = {
            r"\mathbbE": self.expectation,
            r"\mathbbP": self.probability,
            r"\int": self.integral,
            r"\partial": self.partial,
            r"\langle": self.average,
            r"\sum": lambda token: finite_sum(self, token),
        }
        if self.names.field is Field.COMPLEX and token.text in (r"\overline", r"\bar"):
            return conj(self.argument())
        if token.text in operators:
            return operators[token.text](token)
        if (value := self.standard(token, token.text[1:])) is None:
            raise self.error(f"The command {token.text} is not one that can be read.", token)
        return value

    def standard(self, token: Token, name: str) -> sp.Expr | None:
        """What a name means unless the problem or the text gives it a meaning."""
        if name == "pi" and self.next.text != "_":
            return sp.pi
        if name in ("i", "j") and self.names.field is Field.COMPLEX and self.next.text != "_":
            return sp.I
        below, order, opener = (self.peek(ahead) for ahead in range(3))
        if (name, below.text, order.kind, opener.text) == ("I", "_", "number", "("):
            self.place += 2
            return self.call(token, partial(sp.besseli, exact_decimal(order.text)))
        if name == "E" and name not in self.names:
            return self.expectation(token)
        if name in ("P", "Pr", "Prob") and self.has_condition():
            return self.probability(token)
        if name in _INDICATORS and self.has_condition():
            return self.indicator()
        if name == "N_cal" and self.next.text == "(":
            return self.normal_density(token)
        if name in ("prox", "root") and self.take("_"):
            return self.implicit(token, name)
        if name in ("Var", "var"):
            h = self.operand(token, "variance")
            return self.built(token, self.semantics.mean, square(h)) - square(
                self.semantics.mean(h)
            )
        if name == "e" and self.take("^"):
            return self.built(token, sp.exp, self.argument())
        if name in ("phi", "varphi") and {"phi", "varphi"} & set(self.names):
            self.used.add(Trait.TWO_PHIS)
        function = standard_function(name)
        return function and self.standard_call(token, name, function)

    def standard_call(
        self, token: Token, name: str, function: Callable[..., sp.Expr]
    ) -> sp.Expr | None:
        if self.take("_"):
            subscript = "".join(part.text for part in self.script())
            if name == "log" and subscript.isdigit():
                return self.call(token, sp.log, bare=True) / self.built(
                    token, sp.log, int(subscript)
                )
            if (name, subscript) != ("Phi", "2"):
                return None
            function = Phi2
        primes = 0
        while self.take("'"):
            primes += 1
        power = self.power_of_a_name() if self.take("^") else sp.S.One
        if power == -1 and f"a{name}" in FUNCTIONS:
            function, power = FUNCTIONS[f"a{name}"], sp.S.One
        is_plain = not primes and power.is_Integer and power != -1
        if name in _HYPERBOLIC and self.next.text == r"\beta" and is_plain:
            return self.built(
                token, sp.Pow, self.built(token, function, self.beta_times_field(token)), power
            )
        return self.call(token, function, power, primes, bare=name not in LETTER_FUNCTIONS)

    def beta_times_field(self, token: Token) -> sp.Expr:
        """Physicists put no brackets round beta times a field. It ends with its first bracket."""
        with self.nested():
            value = self.power() if self.peek(1).text != "(" else self.alone(self.advance())
            while self.last.text not in CLOSERS.values() or self.last.text == "}":
                is_symbol = is_letter(self.next) and not standard_function(
                    self.next.text.lstrip("\\")
                )
                is_factor = is_symbol or self.next.text in ("(", "[", r"\sqrt")
                if not is_factor or self.place in self.differentials:
                    break
                self.used.add(Trait.UNBRACKETED)
                value *= self.power()
        if self.next.text == "/" or self.ordinary_factor_follows():
            raise self.error("Ambiguous: put the argument in brackets.", token)
        if self.next.text == "*":
            self.used.add(Trait.UNBRACKETED)
        return value

    def is_applied(self, written: Written) -> bool:
        """Whether a bracket follows that a product would not need, as it holds one symbol; or one
        after a delta that may be Dirac's."""
        if self.next.text != "(":
            return False
        inside = [self.tokens[at].text.lstrip("\\") for at in self.enclosed()]
        if written.tex[0] == r"\delta" and not self.bound.keys().isdisjoint(inside):
            return True
        ahead = 2
        while self.peek(ahead).text in ("_", "^"):
            ahead += 1
            if self.peek(ahead).text == "{":
                while self.peek(ahead).text not in ("}", ""):
                    ahead += 1
            ahead += 1
        return self.peek(ahead).text == ")" and self.peek(ahead + 1).text not in ("^", "_")

    def call(
        self,
        token: Token,
        function: Callable[..., sp.Expr],
        power: sp.Expr = sp.S.One,
        primes: int = 0,
        bare: bool = False,
    ) -> sp.Expr:
        if power == -1 or not power.is_Rational:
            raise self.error(
                "Ambiguous: a power or an inverse. Put the power after the bracket.", token
            )
        args = self.arguments(token, bare)
        if power != 1 and self.next.text == "^":
            raise self.error("Ambiguous: this function has two powers.")
        if function is sp.gamma and len(args) == 2:
            function = FUNCTIONS["uppergamma"]
        for _ in range(primes):
            function = _slope(function, 0)
        return self.built(token, sp.Pow, self.built(token, function, *args), power)

    def partial(self, token: Token) -> sp.Expr:
        r"""\partial_1 or \partial_P before a function is in that argument, and else total."""
        if not self.take("_"):
            raise self.error(r"Write a derivative with a prime, or as \partial_x (...).", token)
        variable, callee = self.argument(), self.place
        written = self.symbol() if is_letter(self.next) else None
        if written and written.name in self.names.calls and written.power is None:
            args, function = self.arguments(written.token), self.function(written)
            places = [i for i, arg in enumerate(args) if variable in (arg, i + 1)]
            if len(places) == 1 and not written.primes and self.next.text != "^":
                return self.built(token, _slope(function, places[0]), *args)
        self.place = callee
        is_name = variable.is_Symbol or variable.is_Pow and variable.base.is_Symbol
        if not is_name or self.next.text not in ("(", "["):
            raise self.error("Ambiguous: write the derivative with a prime, or a bracket.", token)
        return self.built(token, Diff, self.operand(token, "derivative"), variable)

    def implicit(self, token: Token, name: str) -> sp.Expr:
        r"""As we print them: prox_{u \mapsto h}(x) and root_{low < u < high}[h]."""
        self.expect("{")
        low = self.range_end() if name == "root" else None
        if low is not None:
            self.expect("<")
        written, outer = self.symbol(), dict(self.bound)
        u = sp.Dummy((written.new or written).name, real=True)
        self.expect(r"\mapsto" if low is None else "<")
        self.bound[u.name] = u
        inside = self.range_end()
        self.expect("}")
        if low is None:
            self.bound = outer
        (argument, *others), self.bound = self.arguments(token), outer
        if others:
            raise self.error(f"{name} has one argument.", token)
        if low is None:
            return self.built(token, Prox, inside, u, argument)
        return self.built(token, lambda h: Root(h, u, low, inside), argument)


def _slope(function: Callable[..., sp.Expr], place: int) -> Callable[..., sp.Expr]:
    """Its derivative in one argument."""

    def slope(*args: sp.Expr) -> sp.Expr:
        u = variable_for(private("u"), args[place])
        return Slope(function(*args[:place], u, *args[place + 1 :]), u, args[place])

    return slope
