"""The functions of the expression language.

A new one is a subclass of `Defined` with a `definition`, listed in `_OURS`.
"""

from collections.abc import Callable
from typing import Any

import mpmath
import sympy as sp

from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.symbols import U, W


class Named(sp.Function):
    """A real function that prints as `name` in text and as `tex` in LaTeX.

    The class names differ from `name` because SymPy evaluates a class called `phi` as mpmath's
    golden ratio.
    """

    name: str
    tex: str | None = None
    is_real = True

    def _sympystr(self, printer: Any) -> str:
        return f"{self.name}({', '.join(printer._print(arg) for arg in self.args)})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        head = self.tex or rf"\operatorname{{{self.name}}}"
        call = rf"{head}\left({', '.join(printer._print(arg) for arg in self.args)}\right)"
        return f"{call}^{{{exp}}}" if exp else call


class Defined(Named):
    """A function given by a formula in other functions."""

    odd = False  # in its first argument

    @staticmethod
    def definition(*args: sp.Expr) -> sp.Expr:
        raise NotImplementedError

    def unfold(self) -> sp.Expr:
        return self.definition(*self.args)

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return self.unfold().diff(variable)

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return self.unfold()._eval_evalf(prec)


class Soft(Defined):
    """soft(x, lam) = sign(x) max(|x| - lam, 0), the soft threshold."""

    name, nargs, odd = "soft", 2, True
    definition = staticmethod(
        lambda u, lam: sp.sign(u) * sp.Max(sp.Abs(u) - lam, 0, evaluate=False)
    )


class Hard(Defined):
    """hard(x, lam) = x where |x| > lam and 0 elsewhere, the hard threshold."""

    name, nargs, odd = "hard", 2, True
    definition = staticmethod(lambda u, lam: u * sp.Heaviside(sp.Abs(u) - lam, 0))


class Garrote(Defined):
    """garrote(x, lam) = x - lam**2/x where |x| > |lam|, else 0: the non-negative garrote."""

    name, nargs, odd = "garrote", 2, True
    definition = staticmethod(
        lambda u, lam: sp.Piecewise((u - lam**2 / u, u**2 > lam**2), (0, True))
    )


class Clip(Defined):
    """clip(x, low, high) = min(max(x, low), high)."""

    name, nargs = "clip", 3
    definition = staticmethod(
        lambda u, low, high: sp.Min(sp.Max(u, low, evaluate=False), high, evaluate=False)
    )


class Relu(Defined):
    """relu(x) = max(x, 0)."""

    name, nargs = "relu", 1
    definition = staticmethod(lambda u: sp.Max(u, 0, evaluate=False))


class Sigmoid(Defined):
    """sigmoid(x) = 1/(1 + exp(-x))."""

    name, nargs, is_positive = "sigmoid", 1, True
    definition = staticmethod(lambda u: 1 / (1 + sp.exp(-u)))

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return sp.S.Half if u == 0 else None

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return self * (1 - self) * self.args[0].diff(variable)


class Softplus(Defined):
    """softplus(x) = log(1 + exp(x))."""

    name, nargs, is_positive = "softplus", 1, True
    definition = staticmethod(lambda u: sp.log(1 + sp.exp(u)))

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return Sigmoid(self.args[0]) * self.args[0].diff(variable)


class NormalDensity(Defined):
    """phi(x), the standard normal density."""

    name, tex, nargs, is_positive = "phi", r"\varphi", 1, True
    definition = staticmethod(lambda u: sp.exp(-(u**2) / 2) / sp.sqrt(2 * sp.pi))

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        if u == 0 or u in (sp.oo, -sp.oo):
            return cls.definition(u)
        return cls(-u) if u.could_extract_minus_sign() else None

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return -self.args[0] * self * self.args[0].diff(variable)


class NormalDistribution(Named):
    """Phi(x), the standard normal distribution function. Unlike erfc, it keeps its tail."""

    name, tex, nargs, is_positive = "Phi", r"\Phi", 1, True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.Half, sp.oo: sp.S.One, -sp.oo: sp.S.Zero}.get(u)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return NormalDensity(self.args[0])

    def _eval_mpmath(self) -> tuple[Callable[..., Any], tuple[sp.Expr, ...]]:
        return mpmath.ncdf, self.args


class OwensT(Defined):
    """owens_t(h, a), Owen's T function."""

    name, tex, nargs = "owens_t", "T", 2

    @classmethod
    def eval(cls, h: sp.Expr, a: sp.Expr) -> sp.Expr | None:
        if h == 0 or a == 0:
            return sp.atan(a) / (2 * sp.pi)
        return cls(-h, a) if h.could_extract_minus_sign() else None

    @staticmethod
    def definition(*args: sp.Expr) -> sp.Expr:
        h, a = args
        spread = 1 + (a * U) ** 2
        inside = sp.Heaviside(U, 0) * sp.Heaviside(1 - U, 0)
        return a / (2 * sp.pi) * Expect(inside * sp.exp(-(h**2) * spread / 2) / spread)


class BivariateNormal(Defined):
    """Phi2(h, k, r), the standard bivariate normal distribution function."""

    name, tex, nargs = "Phi2", r"\Phi_2", 3

    @classmethod
    def eval(cls, h: sp.Expr, k: sp.Expr, r: sp.Expr) -> sp.Expr | None:
        if r == 0:
            return Phi(h) * Phi(k)
        if r == 1:
            return Phi(sp.Min(h, k))
        return Phi(sp.Max(h, -k)) - Phi(-k) if r == -1 else None

    @staticmethod
    def definition(*args: sp.Expr) -> sp.Expr:
        # A positive integrand, so that far tails keep their digits.
        h, k, r = args
        return Expect(sp.Heaviside(h - W, 0) * Phi((k - r * W) / sp.sqrt(1 - r**2)))


class UpperGamma(Named):
    """uppergamma(s, x). SymPy's own turns into functions that the language lacks."""

    name, tex, nargs = "uppergamma", r"\Gamma", 2

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        s, u = self.args
        return -(u ** (s - 1)) * sp.exp(-u) if argindex == 2 else super().fdiff(argindex)

    def _eval_mpmath(self) -> tuple[Callable[..., Any], tuple[sp.Expr, ...]]:
        return mpmath.gammainc, self.args


class Kummer(Named):
    """hyp1f1(a, b, x), the confluent hypergeometric function."""

    name, tex, nargs = "hyp1f1", r"{}_1F_1", 3

    @classmethod
    def eval(cls, a: sp.Expr, b: sp.Expr, u: sp.Expr) -> sp.Expr | None:
        return sp.S.One if a == 0 or u == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        a, b, u = self.args
        return a / b * Kummer(a + 1, b + 1, u) if argindex == 3 else super().fdiff(argindex)

    def _eval_mpmath(self) -> tuple[Callable[..., Any], tuple[sp.Expr, ...]]:
        return mpmath.hyp1f1, self.args


soft, hard, clip, relu, sigmoid, softplus = Soft, Hard, Clip, Relu, Sigmoid, Softplus
Phi, phi, Phi2, owens_t = NormalDistribution, NormalDensity, BivariateNormal, OwensT


def Q(u: sp.Expr) -> sp.Expr:
    """Q(x) = Phi(-x), the standard normal tail.

    >>> se.Q(sp.Symbol("a"))
    Phi(-a)
    """
    return Phi(-sp.S(u))


_SYMPY = ("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "sech")
_SYMPY_TOO = ("asinh", "atanh", "erf", "erfc", "sign", "floor", "ceiling", "Heaviside")
_OURS = (
    Soft,
    Hard,
    Garrote,
    Clip,
    Relu,
    Sigmoid,
    Softplus,
    Phi,
    phi,
    Phi2,
    owens_t,
    UpperGamma,
    Kummer,
)

FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    **{name: getattr(sp, name) for name in _SYMPY + _SYMPY_TOO},
    **{function.name: function for function in _OURS},
    "sqrt": lambda u: sp.sqrt(u),
    "abs": sp.Abs,
    "min": sp.Min,
    "max": sp.Max,
    "Gamma": sp.gamma,
    "Q": Q,
}
