"""What u = |m + W2| says of m = s*W, for circular normals W and W2, as single integrals.

Take the product t = 2*u*|m| as one coordinate. The integral over the other is a Bessel function of
b*t, where b**2 = 1 + 1/s**2. Given u and m, the mean cosine of the angle between m + W2 and m is
I1(t)/I0(t).
"""

import sympy as sp

from se_symbolic.expressions.bessel import FallOfI0, ScaledBesselK, ScaledI0, ScaledI1
from se_symbolic.expressions.complex import Modulus
from se_symbolic.expressions.expectation import CIRCULAR, Expect
from se_symbolic.expressions.functions import Integrated, sigmoid, softplus
from se_symbolic.expressions.products import power, sqrt
from se_symbolic.expressions.rebuilding import besseli, log
from se_symbolic.expressions.symbols import CIRCULARS, U, unused


class _OverTheProduct:
    def __init__(self, s: sp.Expr) -> None:
        self.s, self.variable = s, unused(U, s.free_symbols)
        self.b = sqrt(1 + 1 / s**2)
        self.scale = s**2 * (1 + self.b)  # 1/(b - 1), over which the density of t falls
        self.t = softplus(2 * self.variable) * self.scale
        self.gap = FallOfI0(1, self.t) / ScaledI0(self.t)  # 1 less the mean cosine

    def mean(self, order: int, h: sp.Expr, shown: sp.Expr) -> sp.Expr:
        """E[u**(2*order) * h], for an order of 0 or 1 and an h in t."""
        t, s, ends = self.t, self.s, sigmoid(2 * self.variable) * sigmoid(-2 * self.variable)
        density = (
            t * ScaledI0(t) * ScaledBesselK(order, self.b * t) * (self.b * t / 2) ** order / s**2
        )
        stated = Expect.of(shown, [(normal, CIRCULAR) for normal in CIRCULARS[:2]])
        return Expect.integral(2 * self.scale * ends * density * h, stated, self.variable)


class ModulusInformation(Integrated):
    """modulus_information(s): the mean Fisher information that |m + W2| has about m = s*W."""

    name, nargs, is_nonnegative = "modulus_information", 1, True

    @staticmethod
    def definition(*args: sp.Expr) -> sp.Expr:
        """It is E[u**2 cosine**2] - s**2, in a form that cancels at neither end of s."""
        (s,), over, (m, u) = args, _OverTheProduct(*args), _moduli(*args)
        cosine = ScaledI1(over.t) / ScaledI0(over.t)
        h = (cosine**2 - s**2 * over.gap * (1 + cosine)) / (1 + s**2)
        return over.mean(1, h, power(u * _cosine(2 * u * m) - m, 2))


class ModulusEntropy(Integrated):
    """modulus_entropy(s): the entropy of |m + W2|**2 given m = s*W, less 1."""

    name, nargs = "modulus_entropy", 1

    @staticmethod
    def definition(*args: sp.Expr) -> sp.Expr:
        over, t = _OverTheProduct(*args), 2 * sp.Mul(*_moduli(*args))
        h = -over.t * over.gap - log(ScaledI0(over.t))
        return over.mean(0, h, t * _cosine(t) - log(besseli(0, t)))


def _moduli(s: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    first, second = CIRCULARS[:2]
    return abs(s) * Modulus(first), Modulus(s * first + second)


def _cosine(t: sp.Expr) -> sp.Expr:
    return besseli(1, t) / besseli(0, t)
