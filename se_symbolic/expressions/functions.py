"""The functions of the expression language.

A new one is a subclass of `Defined` with a `definition`, listed in `vocabulary.py`.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import mpmath
import sympy as sp

from se_symbolic.expressions.complex import conj, modulus, phase, square
from se_symbolic.expressions.products import has_minus_sign, power, times
from se_symbolic.expressions.rebuilding import applied
from se_symbolic.threads import exclusive

_PEAK = 1 / sp.sqrt(2 * sp.pi)


class Named(sp.Function):
    """A real function that prints as `name` in text and as `tex` in LaTeX.

    The class names differ from `name` because SymPy evaluates a class called `phi` as mpmath's
    golden ratio.
    """

    name: str
    tex: str | None = None
    is_real = True
    evalf = exclusive(sp.Function.evalf)  # it sets mpmath's precision

    def _sympystr(self, printer: Any) -> str:
        return f"{self.name}({', '.join(printer._print(arg) for arg in self.args)})"

    def in_sympy(self) -> sp.Expr:
        """The same in SymPy's own functions, for its series, limits and code printers."""
        raise NotImplementedError(f"SymPy has no function for {self.name}.")

    def _code(self, printer: Any) -> str:
        return f"({printer._print(self.in_sympy())})"

    _pythoncode = _numpycode = _mpmathcode = _jaxcode = _cupycode = _lambdacode = _code
    _torchcode = _tensorflowcode = _numexprcode = _ccode = _cxxcode = _fcode = _octave = _code
    _julia = _mcode = _maple = _rcode = _rust_code = _javascript = _glsl = _code

    def _eval_rewrite(self, rule: Any, args: Any, **hints: Any) -> sp.Expr | None:
        plain = self.func(*args)
        if isinstance(plain, Named):
            plain = plain.in_sympy().doit()
        return None if plain == self else plain.rewrite(rule, **hints)

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: Any, cdir: int = 0) -> sp.Expr:
        return self.in_sympy().doit()._eval_nseries(x, n, logx, cdir)

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any = None, cdir: int = 0) -> sp.Expr:
        return self.in_sympy().doit().as_leading_term(x, logx=logx, cdir=cdir)


class Defined(Named):
    """A function given by a formula in other functions."""

    odd = False  # in its first argument. On a complex one it then acts through the modulus

    @staticmethod
    def definition(*args: sp.Expr) -> sp.Expr:
        raise NotImplementedError

    def unfold(self) -> sp.Expr:
        return _unfolded(self)

    def in_sympy(self) -> sp.Expr:
        return self.unfold()

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return self.unfold().diff(variable)

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return self.unfold()._eval_evalf(prec)


@lru_cache(maxsize=5_000)
def _unfolded(call: Defined) -> sp.Expr:
    return call.definition(*call.args)


class Integrated(Defined):
    """A smooth function whose definition is an integral. It has derivatives of its own."""

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return sp.Function._eval_derivative(self, variable)

    def _eval_rewrite(self, rule: Any, args: Any, **hints: Any) -> None:
        return None

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: Any, cdir: int = 0) -> sp.Expr:
        term, total, real = self, sp.S.Zero, sp.Dummy(real=True)
        for k in range(n):
            value = term.xreplace({x: real}).subs(real, 0)
            if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or term.has(sp.Abs, sp.sign):
                raise sp.PoleError(f"No series of {self} in {x} can be derived.")
            term, total = term.diff(x), total + value * x**k / sp.factorial(k)
        return total + sp.Order(x**n, x)

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any = None, cdir: int = 0) -> sp.Expr:
        if (found := self._eval_nseries(x, 4, logx, cdir).removeO()) == 0:
            raise sp.PoleError(f"No leading term of {self} in {x} can be derived.")
        return found.as_leading_term(x)


class Soft(Defined):
    """soft(x, lam) = sign(x) max(|x| - lam, 0), the soft threshold."""

    name, nargs, odd = "soft", 2, True
    definition = staticmethod(lambda u, lam: phase(u) * sp.Max(modulus(u) - lam, 0, evaluate=False))


class Hard(Defined):
    """hard(x, lam) = x where |x| > lam and 0 elsewhere, the hard threshold."""

    name, nargs, odd = "hard", 2, True
    definition = staticmethod(lambda u, lam: u * applied(sp.Heaviside, modulus(u) - lam, sp.S.Zero))


class Garrote(Defined):
    """garrote(x, lam) = x - lam**2/x where |x| > |lam|, else 0: the non-negative garrote."""

    name, nargs, odd = "garrote", 2, True
    definition = staticmethod(
        lambda u, lam: sp.Piecewise((u - lam**2 / conj(u), square(u) > lam**2), (0, True))
    )


class Clip(Defined):
    """clip(x, low, high) = min(max(x, low), high)."""

    name, nargs = "clip", 3
    definition = staticmethod(
        lambda u, low, high: sp.Min(sp.Max(u, low, evaluate=False), high, evaluate=False)
    )

    @classmethod
    def eval(cls, u: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
        return sp.Min(sp.Max(u, low), high) if low == -sp.oo or high == sp.oo else None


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
    definition = staticmethod(
        lambda u: times(applied(sp.exp, times(-sp.S.Half, power(u, sp.S(2)))), _PEAK)
    )

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        if u == 0 or u in (sp.oo, -sp.oo):
            return cls.definition(u)
        return cls(-u) if has_minus_sign(u) else None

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

    def in_sympy(self) -> sp.Expr:
        return sp.erfc(-self.args[0] / sp.sqrt(2), evaluate=False) / 2  # 2 - erfc would cancel

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any = None, cdir: int = 0) -> sp.Expr:
        if self.args[0].limit(x, 0).is_infinite:  # SymPy's leading term of erfc there is 0
            raise sp.PoleError(f"{self} has no leading power of {x}.")
        return super()._eval_as_leading_term(x, logx, cdir)

    def _eval_mpmath(self) -> tuple[Callable[..., Any], tuple[sp.Expr, ...]]:
        def value(u: Any) -> Any:
            """SymPy may try a complex number before it is refused, and `ncdf` takes none."""
            return mpmath.erfc(-u / mpmath.sqrt(2)) / 2 if u.imag else mpmath.ncdf(u)

        return value, self.args


class UpperGamma(Named):
    """uppergamma(s, x). SymPy's own turns into functions that the language lacks."""

    name, tex, nargs = "uppergamma", r"\Gamma", 2

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        s, u = self.args
        return -(u ** (s - 1)) * sp.exp(-u) if argindex == 2 else super().fdiff(argindex)

    def _eval_mpmath(self) -> tuple[Callable[..., Any], tuple[sp.Expr, ...]]:
        return mpmath.gammainc, self.args

    def in_sympy(self) -> sp.Expr:
        return sp.uppergamma(*self.args, evaluate=False)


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

    def in_sympy(self) -> sp.Expr:
        a, b, u = self.args
        return sp.hyper([a], [b], u)

    def _numpycode(self, printer: Any) -> str:
        head = printer._module_format("scipy.special.hyp1f1")
        return f"{head}({', '.join(map(printer._print, self.args))})"


soft, hard, clip, relu, sigmoid, softplus = Soft, Hard, Clip, Relu, Sigmoid, Softplus
Phi, phi = NormalDistribution, NormalDensity


def in_exponentials(expr: sp.Expr) -> sp.Expr:
    return expr.replace(phi, phi.definition)


def Q(u: sp.Expr) -> sp.Expr:
    """Q(x) = Phi(-x), the standard normal tail.

    >>> se.Q(sp.Symbol("a"))
    Phi(-a)
    """
    return Phi(-sp.S(u))
