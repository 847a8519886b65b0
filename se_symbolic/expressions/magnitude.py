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
from math import comb, log2, prod
from typing import Any

import sympy as sp
from flint import arb_poly, ctx, fmpz_poly

from se_symbolic.expressions.balls import NAN, ONE, Ball, precision, raised, size, widened
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import Integrated, Named
from se_symbolic.expressions.products import over, power, sqrt
from se_symbolic.expressions.rebuilding import applied, tanh
from se_symbolic.expressions.symbols import U, unused, unused_normals

_TWENTY = 20 * ONE


class MagnitudeInformation(Integrated):
    """magnitude_information(s): the mean Fisher information that |m + W2| has about m = s*W."""

    name, nargs, is_nonnegative = "magnitude_information", 1, True

    @staticmethod
    def definition(*args: sp.Expr) -> sp.Expr:
        (s,), normals = args, unused_normals(args[0].free_symbols)
        first, second, angle = next(normals), next(normals), unused(U, s.free_symbols)
        m, u = s * first, s * first + second
        shown = Expect.gaussian(power(u * tanh(u * m) - m, 2), first, second)
        stretch = applied(sp.cosh, 2 * angle)
        b = sqrt(1 + (stretch / s) ** 2)
        integrand = over(1, b + 1, b + 3, stretch) - stretch * LaterTerms(b) / s**2
        return Expect.integral(16 / sp.pi * integrand, shown, angle)


class LaterTerms(Named):
    """sum((-1)**k/(x**2*(x**2 - 4))) for x = b + 2*k + 3."""

    name, nargs, is_positive = "later_terms", 1, True
    order = 2  # of its poles

    @staticmethod
    def term(x: Any) -> tuple[Any, Any]:
        """Its numerator and denominator."""
        square = x * x
        return 1, square * (square - 4)

    @classmethod
    def in_floats(cls, b: Any) -> Any:
        weights, divisor = _weights(53)
        terms = ((w / divisor, *cls.term(b + (2 * k + 3))) for k, w in enumerate(weights))
        return sum(weight * top / below for weight, top, below in terms)

    @classmethod
    def in_balls(cls, b: Ball) -> Ball:
        """It falls, and its logarithm no faster than 10/(b + 1), as the sum is over half of its
        first term and is less steep. So one value bounds it on a ball, however wide."""
        step = max(32, 1 << ctx.prec.bit_length() >> 3)  # so that few ratios are built
        bits, low = -(-ctx.prec // step) * step, b.lower()
        if not low > 0:
            return NAN
        top, root, rest = _as_one_ratio(cls.term, cls.order, bits, _euler_count(size(low), bits))
        fall = (_TWENTY * b.rad() / (low + ONE)).min(ONE)
        return top(low) / raised(root(low), cls.order) * rest.union(rest - fall)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -LaterSlopes(self.args[0])


class LaterSlopes(LaterTerms):
    """Minus the derivative of `LaterTerms`. For b > 1/2 it obeys the same bounds."""

    name, order = "later_slopes", 3

    @staticmethod
    def term(x: Any) -> tuple[Any, Any]:
        square = x * x
        return 4 * (square - 2), square * x * (square - 4) * (square - 4)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.Function.fdiff(self, argindex)


@lru_cache(maxsize=64)
def _weights(bits: int) -> tuple[list[int], int]:
    """Chebyshev weights for an alternating series, and their divisor: each term gains 2.5 bits."""
    count, before, divisor = bits * 2 // 5 + 3, 3, 1
    for _ in range(count):
        before, divisor = divisor, 6 * divisor - before
    weights, step, weight = [], -1, -divisor
    for k in range(count):
        weights.append(weight := step - weight)
        step = 2 * (k + count) * (k - count) * step // ((2 * k + 1) * (k + 1))
    return weights, divisor


@lru_cache(maxsize=2_000)
def _euler_count(size_of_b: float, bits: int) -> int | None:
    """How few terms of Euler's transform will do. After n of them the error is below the n-th
    derivative of the first term, and so below 4*((n + 4)/b)**n of the sum."""
    counts = (n for n in (4, 8, 16, 32) if 3 * n < bits)
    return next((n for n in counts if n * (size_of_b - 1 - log2(n + 4)) > bits + 2), None)


def _euler_weights(count: int) -> tuple[list[int], int]:
    tails = [sum(comb(count, j) for j in range(k + 1, count + 1)) for k in range(count)]
    return [(-1) ** k * tail for k, tail in enumerate(tails)], 2**count


@lru_cache(maxsize=200)
def _as_one_ratio(
    term: Callable[[Any], Any], order: int, bits: int, euler: int | None
) -> tuple[arb_poly, arb_poly, Ball]:
    """top/root**order, for two polynomials in b, which Arb evaluates faster than Python adds. The
    ball is the factor for the terms left out."""
    weights, divisor = _euler_weights(euler) if euler else _weights(bits)
    lines = [fmpz_poly([2 * k + 1, 1]) for k in range(len(weights) + 2)]
    total, earlier = fmpz_poly(), fmpz_poly([1])
    for k, weight in enumerate(weights):  # each term has its poles at three of the lines
        top, below = term(lines[k + 1])
        top *= prod(lines[k : k + 3]) ** order // below
        total = total * lines[k + 2] ** order + earlier * top * weight
        earlier *= lines[k] ** order
    with precision(bits + 16):
        return arb_poly(total) * (ONE / divisor), arb_poly(prod(lines)), widened(ONE, -bits)
