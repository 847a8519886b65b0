"""The one special function that the magnitude channel needs."""

from collections.abc import Callable
from functools import cache
from typing import Any

import mpmath
import sympy as sp

from se_symbolic.expressions.functions import Named


@cache
def _weights(count: int) -> tuple[list[int], int]:
    """Chebyshev weights for an alternating series, and their divisor. Each term gains 2.5 bits."""
    before, divisor = 3, 1
    for _ in range(count):
        before, divisor = divisor, 6 * divisor - before
    weights, b, c = [], -1, -divisor
    for k in range(count):
        c = b - c
        weights.append(c)
        b = 2 * (k + count) * (k - count) * b // ((2 * k + 1) * (k + 1))
    return weights, divisor


class SechTransform(Named):
    """The integral of t*sech(t)*exp(-b*t) over t > 0, which is 2*sum((-1)**k/(b + 2*k + 1)**2)."""

    name, nargs, is_positive = "sech_transform", 1, True

    @staticmethod
    def in_floats(b: Any) -> Any:
        weights, divisor = _weights(22)
        return 2 * sum(
            weight / divisor / (b + (2 * k + 1)) ** 2 for k, weight in enumerate(weights)
        )

    def _eval_mpmath(self) -> tuple[Callable[..., Any], tuple[sp.Expr, ...]]:
        return _precisely, self.args


def _precisely(b: mpmath.mpf) -> mpmath.mpf:
    """In integers, scaled so that the terms are about 1."""
    bits, size = mpmath.mp.prec + 16, max(0, mpmath.mag(b))
    weights, divisor = _weights(bits * 2 // 5)
    x, one = int(mpmath.ldexp(b, bits - size)), (1 << bits) >> size
    total = sum(
        (weight << 2 * bits) // (x + (2 * k + 1) * one) ** 2 for k, weight in enumerate(weights)
    )
    return mpmath.ldexp(mpmath.mpf(total) / divisor, 1 - 2 * size)
