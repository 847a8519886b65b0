"""Exact numbers from what people type."""

import math
from decimal import Decimal
from fractions import Fraction

import mpmath
import sympy as sp

from se_symbolic import limits
from se_symbolic.errors import InputError


def exact_decimal(text: str) -> sp.Rational:
    mantissa, _, exponent = text.lower().partition("e")
    if len(exponent) > 6 or len(mantissa) + abs(int(exponent or 0)) > limits.NUMBER_DIGITS:
        raise InputError(f"A number is past the limit of {limits.NUMBER_DIGITS:,} digits.")
    return sp.Rational(*Decimal(text).as_integer_ratio())


def exact_binary(value: mpmath.mpf) -> sp.Rational:
    if not mpmath.isfinite(value):
        raise InputError(f"{value} is not a finite number.")
    sign, mantissa, exponent, bits = value._mpf_
    if max(bits, abs(exponent + bits)) * math.log10(2) > limits.NUMBER_DIGITS:
        raise InputError(f"A number is past the limit of {limits.NUMBER_DIGITS:,} digits.")
    return (-1) ** sign * int(mantissa) * sp.Integer(2) ** exponent


def meant_number(value: float) -> tuple[sp.Rational, bool]:
    """The short decimal or simple fraction that a float stands for, and whether there is one.

    Without one, the float is taken as printed.
    """
    if not math.isfinite(value):
        raise InputError(f"{value} is not a finite number.")
    for candidate in (Fraction(f"{value:.11e}"), Fraction(value).limit_denominator(10_000)):
        if abs(candidate - Fraction(value)) <= 4 * math.ulp(value):
            return sp.Rational(candidate.numerator, candidate.denominator), True
    return exact_decimal(repr(value)), False
