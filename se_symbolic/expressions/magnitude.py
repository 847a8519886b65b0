"""The Fisher information that |u| has about the mean of a normal u, as one integral.

For u = m + sqrt(T)*W2 and m = sqrt(q)*W, it is (1 - E[u**2 sech(u*m/T)**2]/T)/T. Take as
coordinates the product t = u*m/T and a hyperbolic angle. With r = T/q, the integral over t is a
Laplace transform, and the bracket becomes

    8*r/pi * the integral over s of cosh(s) * sum((-1)**k/(x**2*(x**2 - 4))),

where x = b + 2*k + 1 and b = sqrt(1 + r*cosh(s)**2). Nothing cancels and nothing is narrow, at a
small overlap or near perfect recovery.
"""

from collections.abc import Callable
from functools import lru_cache
from math import comb
from typing import Any

import sympy as sp

from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import Integrated, Named
from se_symbolic.expressions.symbols import U, unused, unused_normals


class MagnitudeInformation(Integrated):
    """magnitude_information(s): the mean Fisher information that |m + W2| has about m = s*W."""

    name, nargs, is_nonnegative = "magnitude_information", 1, True

    @staticmethod
    def definition(*args: sp.Expr) -> sp.Expr:
        (s,), normals = args, unused_normals(args[0].free_symbols)
        first, second, angle = next(normals), next(normals), unused(U, s.free_symbols)
        m, u = s * first, s * first + second
        shown = Expect.gaussian((u * sp.tanh(u * m) - m) ** 2, first, second)
        stretch = sp.cosh(2 * angle)
        b = sp.sqrt(1 + (stretch / s) ** 2)
        integrand = 1 / ((b + 1) * (b + 3) * stretch) - stretch * LaterTerms(b) / s**2
        return Expect.integral(16 / sp.pi * integrand, shown, angle)


class LaterTerms(Named):
    """sum((-1)**k/(x**2*(x**2 - 4))) for x = b + 2*k + 3."""

    name, nargs, is_positive = "later_terms", 1, True

    @staticmethod
    def divisor(square: Any, x: Any, four: Any) -> Any:
        return square * (square - four)

    @classmethod
    def summed(cls, rational: Callable[..., Any], bits: int, b: Any, size: int = 0) -> Any:
        """It takes fewer terms if b is known to be at least 2**size."""
        total, four, gain = rational(0), rational(4), size - bits.bit_length()
        far = _euler_weights(rational, (bits + 3) // gain + 1) if gain > 2 else None
        for weight, shift in far or _weights(rational, bits):
            x = b + shift
            total = total + weight / cls.divisor(x * x, x, four)
        return total

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -LaterSlopes(self.args[0])


class LaterSlopes(LaterTerms):
    """Minus the derivative of `LaterTerms`. For b > 1/2 it obeys the same bounds."""

    name = "later_slopes"

    @staticmethod
    def divisor(square: Any, x: Any, four: Any) -> Any:
        return square * x * (square - four) * (square - four) / (four * square - four - four)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.Function.fdiff(self, argindex)


@lru_cache(maxsize=64)
def _weights(rational: Callable[..., Any], bits: int) -> list[tuple[Any, Any]]:
    """Chebyshev weights for an alternating series: each term gains 2.5 bits."""
    count, before, divisor = bits * 2 // 5 + 3, 3, 1
    for _ in range(count):
        before, divisor = divisor, 6 * divisor - before
    weights, step, weight = [], -1, -divisor
    for k in range(count):
        weight = step - weight
        weights.append((rational(weight, divisor), rational(2 * k + 3)))
        step = 2 * (k + count) * (k - count) * step // ((2 * k + 1) * (k + 1))
    return weights


@lru_cache(maxsize=256)
def _euler_weights(rational: Callable[..., Any], count: int) -> list[tuple[Any, Any]]:
    """Euler's transform errs by less than the derivative of that order of the first term, which
    is below 6*((count + 4)/b)**count of the sum."""
    tails = [sum(comb(count, j) for j in range(k + 1, count + 1)) for k in range(count)]
    return [(rational((-1) ** k * t, 2**count), rational(2 * k + 3)) for k, t in enumerate(tails)]
