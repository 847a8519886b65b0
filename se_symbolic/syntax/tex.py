"""Formulas as LaTeX, in a notation, the way that authors set them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum, auto
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter

from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.complex import Conj, Modulus
from se_symbolic.expressions.expectation import Expect, Law
from se_symbolic.expressions.functions import Phi, Relu
from se_symbolic.expressions.implicit import Diff, PosteriorMean
from se_symbolic.expressions.switches import is_smooth
from se_symbolic.expressions.symbols import STANDARD
from se_symbolic.syntax.notation import Notation, script
from se_symbolic.syntax.ordering import ordered_terms, sort_key
from se_symbolic.syntax.tex_sizes import is_tall, width, with_fitting_brackets
from se_symbolic.syntax.text import Ordering, as_chain, is_indicator, varies

_OPERATORS = {
    **{name: rf"\{name}" for name in ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{"asin": r"\arcsin", "acos": r"\arccos", "atan": r"\arctan", "gamma": r"\Gamma"},
    **{"re": r"\operatorname{Re}", "im": r"\operatorname{Im}"},
}
_POWER_FIRST = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "sech")
_NO_CALLS = (
    Modulus,
    Conj,
    sp.Abs,
    sp.floor,
    sp.ceiling,
    sp.Piecewise,
    sp.Heaviside,
    sp.DiracDelta,
    Relu,
    Diff,
    PosteriorMean,
)
_WORD = re.compile(r"\\math(?:rm|it)\{[^{}]*\}")
_SPACED_BY_TEX = re.compile(r"\\(?:operatorname|arc|sin|cos|tan|exp|log|max|min)")
_LONGEST_SLASH = 75.0  # points of a/b within a call or a fraction; a longer one is stacked
_LONGEST_ABOVE = 70.0  # of the calls that stand on a fraction bar, and not after it


class _Rank(IntEnum):
    """The order of factors in a product."""

    NUMBER = auto()
    SYMBOL = auto()
    ROOT = auto()
    BRACKET = auto()
    VARIABLE = auto()
    CALL = auto()
    INDICATOR = auto()


def fraction_parts(expr: sp.Expr) -> tuple[bool, list[sp.Expr], list[sp.Expr]]:
    """Whether it has a minus sign, and its factors above and below the bar."""
    number, above, below = sp.S.One, [], []
    for part in sorted(_factors([expr]), key=lambda part: (_rank_of(part), sort_key(part))):
        if part.is_Rational:
            number *= part
        elif part.is_Pow and part.exp.could_extract_minus_sign():
            below.append(
                part.base if part.exp == -1 else sp.Pow(part.base, -part.exp, evaluate=False)
            )
        else:
            above.append(part)
    for part in above:  # SymPy writes 1/sqrt(5) as sqrt(5)/5
        if _is_root(part) and part.base.is_Integer and number.q % part.base == 0:
            above, below = [p for p in above if p != part], [part, *below]
            number *= part.base
    top, bottom = [sp.Integer(n) for n in (abs(number.p), number.q)]
    return (
        number < 0,
        [top, *above] if top != 1 else above,
        [bottom, *below] if bottom != 1 else below,
    )


def _factors(parts: Iterable[sp.Expr]) -> Iterator[sp.Expr]:
    for part in parts:
        yield from _factors(part.args) if part.is_Mul else [part]


def _rank_of(part: sp.Expr) -> _Rank:
    base = part.base if part.is_Pow else part
    if isinstance(base, Conj | Modulus) and base.args[0].is_Symbol:
        return _Rank.VARIABLE
    if is_indicator(base) or isinstance(base, sp.Heaviside):
        return _Rank.INDICATOR
    if isinstance(base, sp.Function | Binder):
        return _Rank.CALL
    if part.is_number:
        return _Rank.NUMBER
    if _is_root(part):
        return _Rank.ROOT
    if base.is_Symbol:
        return _Rank.VARIABLE if _is_variable(base) else _Rank.SYMBOL
    return _Rank.BRACKET


def _is_variable(expr: sp.Expr) -> bool:
    return varies(expr) or any(s.is_Dummy and len(s.name) == 1 for s in expr.free_symbols)


def _has_no_atom(expr: sp.Expr) -> bool:
    """Whether a standard normal spreads it out. Any other variable may have a mass at a point."""
    spread = expr.as_independent(*STANDARD, as_Add=True)[1]
    scales = spread.free_symbols - set(STANDARD)
    return spread != 0 and is_smooth(spread) and all(scale.is_nonzero for scale in scales)


def _variable_first(condition: sp.Basic) -> sp.Basic:
    """x > a + 1 and x < -a, and not a + 1 < x or a < -x."""
    if not condition.is_Relational:
        return condition
    left, right = condition.args
    if not left.free_symbols or _is_variable(right) and not _is_variable(left):
        condition = condition.reversed
    is_negated = (-condition.lhs).is_Symbol and _is_variable(condition.lhs)
    return condition.reversedsign if is_negated else condition


def _between(last: str, text: str, part: sp.Expr) -> str:
    """What separates a factor from the one before it."""
    is_dirac = last == r"\delta" and text.startswith(("(", r"\left(")) and varies(part)
    if text[0].isdigit() or is_dirac or last.isdigit() and text.startswith(r"\mathbf{1}"):
        return r" \cdot "
    is_call = _rank_of(part) >= _Rank.CALL and (not last.isdigit() or part.has(Expect))
    is_spaced = is_call or _WORD.search(last + text) or last.startswith(r"\sqrt")
    return r" \, " if is_spaced and not _SPACED_BY_TEX.match(text) else " "


def _is_root(part: sp.Expr) -> bool:
    return bool(part.is_Pow and abs(part.exp) == sp.S.Half)


def _has_call(part: sp.Expr) -> bool:
    return any(
        not isinstance(node, sp.Abs | Modulus | Conj) for node in part.atoms(sp.Function, Binder)
    )


class Tex(Ordering, LatexPrinter):
    def __init__(self, notation: Notation) -> None:
        super().__init__({"order": "none", "imaginary_unit": "ri"})
        self.notation = notation
        self.is_flat = False  # within a call or a fraction, where short fractions take a slash
        self.in_mean = False
        self.printed: dict[tuple, str] = {}
        self.has_e = "e" in {letter.key for letter in notation.letters.values()}

    def __call__(self, expr: sp.Basic) -> str:
        return self._print(sp.S(expr))

    def flat(self, expr: sp.Basic) -> str:
        """For running text."""
        with self._within(is_flat=True):
            return self(expr)

    def plain(self, expr: sp.Basic) -> str:
        """To be read in a terminal."""
        return re.sub(r"\\(?:left|right)(?![A-Za-z])|\\, |\\!", "", self.flat(expr))

    @contextmanager
    def _within(self, is_flat: bool, in_mean: bool = False) -> Iterator[None]:
        outer = self.is_flat, self.in_mean
        self.is_flat, self.in_mean = self.is_flat or is_flat, self.in_mean or in_mean
        try:
            yield
        finally:
            self.is_flat, self.in_mean = outer

    def _print(self, expr: Any, **settings: Any) -> str:
        """Each form of a product asks for its parts again, so they are remembered."""
        key = (expr, self.is_flat, self.in_mean, *settings.values())
        if key not in self.printed:
            self.printed[key] = with_fitting_brackets(self._printed(expr, **settings))
        return self.printed[key]

    def _printed(self, expr: Any, **settings: Any) -> str:
        if expr is sp.E and self.has_e:
            return r"\exp(1)"
        if isinstance(expr, Modulus):
            return rf"\left|{self.flat(expr.args[0])}\right|"
        if isinstance(expr, Conj):
            return rf"\overline{{{self.flat(expr.args[0])}}}"
        if isinstance(expr, Relu) and expr.name not in self.notation.letters:
            return rf"\left({self.flat(expr.args[0])}\right)_+"
        if isinstance(expr, sp.Function) and self.head(expr):
            return self._call(expr, **settings)
        is_call = isinstance(expr, sp.Function | Binder) and not isinstance(
            expr, Expect | sp.Piecewise
        )
        with self._within(is_flat=is_call, in_mean=isinstance(expr, Expect)):
            return super()._print(expr, **settings)

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        return self._raised(symbol, sp.S.One)

    _print_Dummy = _print_Symbol

    def _raised(self, symbol: sp.Symbol, exponent: sp.Expr) -> str:
        letter, step, halves = self.notation.written(symbol.name)
        root, power = letter.root(step), exponent * halves / 2
        if power in (1, sp.S.Half):
            return root if power == 1 else rf"\sqrt{{{root}}}"
        return letter.raised(self.flat(power), step)

    def _print_Rational(self, number: sp.Rational) -> str:
        return str(number) if number.is_Integer else self.product([number])

    def _print_Add(self, expr: sp.Expr, order: Any = None) -> str:
        first, *rest = [self.factor(t) if t.is_Add else self._print(t) for t in ordered_terms(expr)]
        return " ".join([first, *[f"- {t[1:]}" if t.startswith("-") else f"+ {t}" for t in rest]])

    def _print_Mul(self, expr: sp.Expr) -> str:
        return self.product(expr.args)

    def product(self, factors: Sequence[sp.Expr]) -> str:
        """Long calls follow the fraction and do not sit on it."""
        is_negative, above, below = fraction_parts(sp.Mul(*factors, evaluate=False))
        above, below = self._with_one_root(
            *[sorted(side, key=self._rank) for side in (above, below)]
        )
        sign, after = "-" if is_negative else "", list[sp.Expr]()
        if not below:
            return sign + self._side(above, is_alone=False)
        slashed = self._slashed(above, below) if self.is_flat else ""
        if slashed and not is_tall(slashed) and width(slashed) <= _LONGEST_SLASH:
            return sign + slashed
        if not any(map(_has_call, below)):
            after = [p for p in above if _has_call(p) or _is_root(p) and is_tall(self._print(p))]
            calls = self._side(after, is_alone=False)
            is_short = width(calls) <= _LONGEST_ABOVE and not is_tall(calls)
            after = [] if is_short and not sp.Tuple(*after).has(Binder, sp.Piecewise) else after
        with self._within(is_flat=True):
            top, bottom = self._side([p for p in above if p not in after]), self._side(below)
        fraction = rf"{sign}\frac{{{top}}}{{{bottom}}}"
        return rf"{fraction} \, {self._side(after, is_alone=False)}" if after else fraction

    def _rank(self, part: sp.Expr) -> tuple[int, bool]:
        """A constant stands before a symbol that has a step."""
        base = part.base if part.is_Pow else part
        return _rank_of(part), bool(base.is_Symbol and self.notation.written(base.name)[1])

    def _with_one_root(
        self, above: list[sp.Expr], below: list[sp.Expr]
    ) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """sqrt(2)/sqrt(pi) is the root of 2/pi, and sqrt(2)*sqrt(pi) that of 2*pi."""
        roots = [[self._radicand(part) for part in side] for side in (above, below)]
        upper, lower = ([root for root in side if root is not None] for side in roots)
        if len(upper + lower) < 2:
            return above, below
        under = [*upper, *[sp.Pow(root, -1, evaluate=False) for root in lower]] if upper else lower
        root = sp.Pow(sp.Mul(*under, evaluate=False), sp.S.Half, evaluate=False)
        if width(self._print(root)) > 1.5 * _LONGEST_ABOVE:
            return above, below
        above, below = ([p for p in side if self._radicand(p) is None] for side in (above, below))
        place = above if upper else below
        is_number = root.base.is_number and not (upper and lower)
        place.insert(
            sum(p.is_number if is_number else _rank_of(p) <= _Rank.ROOT for p in place),
            root,
        )
        return above, below

    def _radicand(self, part: sp.Expr) -> sp.Expr | None:
        """What stands under its root sign, if it is printed with one."""
        base, power = part.as_base_exp() if part.is_Pow else (part, sp.S.One)
        if base.is_Symbol:
            is_root = power * self.notation.written(base.name)[2] == 1
            return base ** (2 * power) if is_root else None
        return base if power == sp.S.Half else None

    def _slashed(self, above: list[sp.Expr], below: list[sp.Expr]) -> str:
        bottom = self._side(below, is_alone=False)
        return self._side(above, is_alone=False) + (f"/({bottom})" if below[1:] else f"/{bottom}")

    def _side(self, parts: Sequence[sp.Expr], is_alone: bool = True) -> str:
        if is_alone and len(parts) == 1:
            return self._print(parts[0])
        found, last = "", ""
        for part, text in zip(parts, map(self.factor, parts), strict=True):
            found, last = found + (_between(last, text, part) if last else "") + text, text
        return found or "1"

    def factor(self, expr: sp.Expr) -> str:
        """In brackets, if it is a sum."""
        text = self._print(expr)
        is_cases = expr.is_Piecewise and not is_indicator(expr)
        return self.bracketed(text) if expr.is_Add or is_cases or text.startswith("-") else text

    def bracketed(self, text: str) -> str:
        """Square ones round round ones, unless a mean's stand beside them."""
        is_square = "(" in text and (
            is_tall(text) or not (self.in_mean or self.is_flat or "[" in text)
        )
        left, right = "[]" if is_square else "()"
        return with_fitting_brackets(rf"\left{left}{text}\right{right}")

    def _print_Pow(self, expr: sp.Pow) -> str:
        base, power = expr.args
        if power.could_extract_minus_sign():
            is_stacked = (
                base.is_Add and not self.is_flat and any(fraction_parts(t)[2] for t in base.args)
            )
            if power.is_Rational and not is_stacked:
                return self.product([expr])
        elif power == sp.S.Half and not base.is_Symbol:
            return rf"\sqrt{{{self._print(base)}}}"
        elif isinstance(base, sp.Function) and self.head(base) and power.is_Integer:
            return self._call(base, str(power))
        if base.is_Symbol:
            return self._raised(base, power)
        text, exponent = self._print(base), script("^", self.flat(power))
        is_whole = (
            base.is_Integer
            and base > 0
            or base is sp.pi
            or isinstance(base, sp.Abs | Modulus | Relu)
        )
        return (text if is_whole else self.bracketed(text)) + exponent  # E[h]^2 is ambiguous

    def head(self, call: sp.Function) -> str | None:
        """The symbol of a function that is written as a call."""
        name, letters = getattr(call, "name", type(call).__name__), self.notation.letters
        if isinstance(call, AppliedUndef) or name in letters:
            partial, own, primes = re.findall(r"^((?:∂\d)*)(.*?)('*)$", name)[0]
            letter, step, _ = self.notation.written(own)
            if own not in letters and own in _OPERATORS:
                return _OPERATORS[own] + primes
            return re.sub(r"∂(\d)", r"\\partial_\1 ", partial) + letter.root(step) + primes
        if isinstance(call, _NO_CALLS):
            return None
        return getattr(call, "tex", None) or _OPERATORS.get(name, rf"\operatorname{{{name}}}")

    def _call(self, call: sp.Function, exp: str | None = None) -> str:
        head, args = self.head(call), call.args
        if isinstance(call, sp.besseli):
            head, args = "I" + script("_", self.flat(args[0])), args[1:]
        if isinstance(call, Phi) and "Q" in self.notation.letters and self.flat(args[0])[0] == "-":
            head, args = self.notation.letters["Q"].root(), (-args[0],)
        inside, power = ", ".join(map(self.flat, args)), script("^", exp or "")
        if head == r"\exp" and not (
            self.has_e or exp or is_tall(inside) or "^" in inside.replace("^2", "")
        ):
            return "e" + script("^", inside)
        if type(call).__name__ in _POWER_FIRST:
            head, power = f"{head}{power}", ""
        return rf"{head}\left({inside}\right){power}"

    def _print_Law(self, law: Law) -> str:
        """Only a normal one is written so."""
        return rf"\mathcal{{N}}({', '.join(map(self.flat, law.arguments))})"

    def _print_Max(self, expr: sp.Expr, exp: str | None = None) -> str:
        if expr.func is sp.Max and len(expr.args) == 2 and 0 in expr.args:
            return self._print(Relu(sp.Add(*expr.args), evaluate=False))
        args = ", ".join(map(self.flat, sorted(expr.args, key=sort_key)[::-1]))
        return rf"\{expr.func.__name__.lower()}\left({args}\right)"

    _print_Min = _print_Max

    def _print_Heaviside(self, expr: sp.Expr, exp: str | None = None) -> str:
        at_zero = sp.S.Zero if _has_no_atom(expr.args[0]) else expr.args[1]
        if at_zero not in (0, 1):
            return rf"\operatorname{{Heaviside}}\left({', '.join(map(self.flat, expr.args))}\right)"
        terms = sp.Add.make_args(expr.args[0])
        below = -sp.Add(*[term for term in terms if term.could_extract_minus_sign()])
        compared = sp.Ge if at_zero == 1 else sp.Gt
        return self._indicator(compared(expr.args[0] + below, below, evaluate=False))

    def _indicator(self, condition: sp.Basic) -> str:
        return rf"\mathbf{{1}}\left\{{{self.flat(condition)}\right\}}"

    def _print_DiracDelta(self, expr: sp.Expr, exp: str | None = None) -> str:
        return rf"\delta_{{\mathrm{{D}}}}\left({self._print(expr.args[0])}\right)"

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        if is_indicator(expr):
            return self._indicator(expr.args[0].cond)
        return self.cases([(self._print(value), self.case(when)) for value, when in expr.args])

    def case(self, condition: sp.Basic) -> str:
        if condition == sp.true:
            return r"\text{otherwise}"
        return r"\text{if } " + re.sub("^-", "{-}", self.flat(condition))

    def cases(self, rows: Sequence[tuple[str, str]]) -> str:
        body = " \\\\\n    ".join(f"{value} & {when}" for value, when in rows)
        return f"\\begin{{cases}}\n    {body}\n  \\end{{cases}}"

    def _print_Relational(self, expr: sp.Rel) -> str:
        return super()._print_Relational(_variable_first(expr))

    def _print_And(self, expr: sp.Basic) -> str:
        if chain := as_chain(expr.func(*map(_variable_first, expr.args))):
            return " ".join(
                self._print(part) if i % 2 == 0 else part.replace("<=", r"\leq")
                for i, part in enumerate(chain)
            )
        printed = [(self._print(a), isinstance(a, sp.And | sp.Or)) for a in expr.args]
        parts = [
            rf"\left({part}\right)" if is_joined and r"\text" in part else part  # else a chain
            for part, is_joined in printed
        ]
        return rf" \text{{ {expr.func.__name__.lower()} }} ".join(parts)

    _print_Or = _print_And

    def _print_Derivative(self, expr: sp.Derivative) -> str:
        variable, inside = self._print(expr.variables[0]), self._print(expr.expr)
        is_call = isinstance(expr.expr, AppliedUndef)
        return rf"\partial{script('_', variable)} " + (
            inside if is_call else self.bracketed(inside)
        )
