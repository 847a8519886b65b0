"""Computed numbers in print. Only digits that are established are shown."""

from collections.abc import Mapping
from decimal import Context, Decimal
from functools import lru_cache
from math import isfinite
from typing import Any

import mpmath
import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.numerics.precision import Estimate

Estimates = Mapping[str, Estimate | None]
_FLOAT_DIGITS = 17  # the most that a float is printed with


def decimal(value: mpmath.mpf, digits: int) -> str:
    text = mpmath.nstr(value, digits, strip_zeros=False, min_fixed=-5, max_fixed=digits + 1)
    return text.replace(".e", "e").rstrip(".") if value else "0"


@lru_cache(maxsize=1_000)
def exact(value: sp.Expr, digits: int = 12) -> str:
    """A number that the user chose: whole if it is a short decimal."""
    if value.is_Rational:
        short = Context(prec=_FLOAT_DIGITS).divide(int(value.p), int(value.q))
        if short.as_integer_ratio() == (value.p, value.q):
            digits = max(digits, len(short.normalize(Context()).as_tuple().digits))
    with mpmath.workdps(digits + 10):
        return mpmath.nstr(mpmath.mpf(sp.N(value, digits + 10)), digits).removesuffix(".0")


def shown(found: Estimate | None, digits: int) -> str:
    """For a table. What cannot be told from zero has its bound."""
    if found is None:
        return "-"
    return f"0 (< {_bound(found)})" if found.bound else decimal(found.value, digits)


def _bound(found: Estimate) -> str:
    return f"1e{int(mpmath.ceil(mpmath.mag(found.error) * mpmath.log10(2)))}"


def in_json(row: Estimates, digits: int) -> dict[str, Any]:
    values = {name: found and decimal(found.value, digits) for name, found in row.items()}
    bounds = {name: _bound(found) for name, found in row.items() if found and found.bound}
    if bounds and "bounds" in values:
        raise InputError("A column is called bounds, as is a field of the result. Rename it.")
    return values | ({"bounds": bounds} if bounds else {})


def finite(value: float) -> float | None:
    """JSON has no nan."""
    return value if isfinite(value) else None


def in_tex(text: str) -> str:
    mantissa, _, exponent = text.partition("e")
    plain = text.replace("(<", r"\;(<")
    return (
        rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent.lstrip("+-").isdigit() else plain
    )


def decibels(found: Estimate | None, digits: int) -> str | None:
    """10*log10, to the decimal places that the value's digits settle."""
    if not (found and found.value > 0):
        return None
    with mpmath.workdps(digits + 40):
        places = max(0, min(digits - 2, 4))
        units = int(mpmath.nint(10 ** (places + 1) * mpmath.log10(found.value)))
        return f"{Decimal(units).scaleb(-places):f}"
