"""The float64 arithmetics, over NumPy arrays: one bare, and one that carries its errors."""

from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

import mpmath
import numpy as np

from se_symbolic.expressions.bessel import SCALED_I
from se_symbolic.expressions.functions import Phi
from se_symbolic.expressions.magnitude import LaterSlopes, LaterTerms
from se_symbolic.expressions.records import ELEMENTARY, RECORDS
from se_symbolic.numerics.calls import in_floats

_ULP = 2.0**-53
SMALLEST_NORMAL = 2.0**-1022
_UNDERFLOW = 2.0**-1073  # bounds what one operation loses below that
# SciPy's Bessel functions lose more bits as their arguments grow, as if those had been rounded;
# some besides; and they flush to 0 well before float64 does.
_SPECIAL_ARGUMENT, _SPECIAL_VALUE, _SPECIAL_FLUSH = 4 * _ULP, 1024 * _ULP, 1e-280
_SERIES_FLUSH = 1e-200  # below it the divisors of `LaterSlopes` may overflow


def _rational(top: int, bottom: int = 1) -> np.float64:
    too_large = abs(top).bit_length() - bottom.bit_length() > 1020
    return np.float64(np.inf * (1 if top > 0 else -1) if too_large else top / bottom)


def _floats(values: Any) -> Any:
    """A lone number as a scalar, whose arithmetic is ten times as fast as an array's."""
    return np.asarray(values, float)[()]


def _bell(u: np.ndarray) -> np.ndarray:
    return np.exp(-u * u / 2)


def _ndtr_error(u: np.ndarray, value: np.ndarray) -> np.ndarray:
    """In the lower tail SciPy rounds the exponent u**2/2, and then flushes to 0."""
    rounding = (16 + 4 * np.maximum(np.minimum(u, 0), -40) ** 2) * _ULP * value
    return np.where(value < SMALLEST_NORMAL, _bell(u), rounding)


def _libm_error(u: np.ndarray, value: np.ndarray) -> np.ndarray:
    return 4 * _ULP * abs(value)


def _bessel_error(u: np.ndarray, value: np.ndarray) -> np.ndarray:
    return _SPECIAL_VALUE * np.abs(value)


_ERRORS: dict[type, Callable[..., Any]] = {
    Phi: _ndtr_error,
    **dict.fromkeys(SCALED_I, _bessel_error),
}
_OWN = {"softplus": lambda u: np.logaddexp(0.0, u), "sigmoid": lambda u: 1 / (1 + np.exp(-u))}
# Each function, with bounds of its derivative and of its own error, from u and its value; and
# whether it rises on the whole line.
_UNARY: dict[str, tuple[Any, ...]] = {
    "log1p": (np.log1p, lambda u, y: 1 / (1 + u)),
    "sqrt": (np.sqrt, lambda u, y: 1 / (y + SMALLEST_NORMAL)),
    **{
        name: (
            _OWN.get(name) or in_floats(RECORDS[function].floats),
            RECORDS[function].steepness,
            _ERRORS.get(function, _libm_error),
            bool(RECORDS[function].inverse and RECORDS[function].growth),
        )
        for name, function in ELEMENTARY.items()
    },
}


class Floats:
    """Bare. `parts` and `number` let quadrature treat both arithmetics alike."""

    def __init__(self) -> None:
        self.one, self.half = self.number(1.0), self.number(0.5)
        self.functions: dict[str, Callable[..., Any]] = {
            **{name: self.unary(*entry) for name, entry in _UNARY.items()},
            **{
                name: getattr(self, name)
                for name in ("choose", "between", "floor", "power", "special")
            },
            "rational": lru_cache(maxsize=2_000)(self.rational),
            "Q": lambda u: self.functions["Phi"](-u),
            "bell": lambda u: self.functions["exp"](-self.half * u * u),
            "later_slopes": self.series(LaterSlopes),
            "later_terms": self.series(LaterTerms),
            "pi": lambda: self.rounded(np.pi),
        }

    def number(self, middle: Any, radius: Any = 0.0) -> Any:
        return _floats(middle)

    def rational(self, top: int, bottom: int = 1) -> Any:
        value = _rational(top, bottom)
        is_exact = np.isfinite(value) and value.as_integer_ratio() == (top, bottom)
        return self.number(value) if is_exact else self.rounded(value, _UNDERFLOW)

    def parts(self, x: Any) -> tuple[np.ndarray, Any]:
        return x, 0.0

    def rounded(self, middle: Any, radius: Any = 0.0) -> Any:
        return self.number(middle)

    def unary(
        self,
        function: Callable[..., Any],
        slope: Callable[..., Any],
        error: Callable[..., Any] = _libm_error,
        rises: bool = False,
    ) -> Callable[..., Any]:
        return function

    def series(self, series: type[LaterTerms]) -> Callable[..., Any]:
        """For b >= 1 it falls no faster than b**-6, and its terms cancel by less than 64 times."""
        return self.unary(
            series.in_floats,
            lambda b, value: 6 * value / b,
            lambda b, value: 512 * _ULP * value + _SERIES_FLUSH,
        )

    def never(self, flag: Any) -> bool:
        return not any(map(np.count_nonzero, self.parts(flag)))

    def choose(self, guard: Any, yes: Any, no: Any) -> Any:
        """A guard without a value does not matter where both branches agree."""
        return np.where(guard > 0, yes, np.where((guard <= 0) | (yes == no), no, np.nan))

    def between(self, low: Any, high: Any, width: Any) -> Any:
        """Phi(high) - Phi(low), from whichever tail is nearer."""
        side = self.number(np.where(self.parts(low + high)[0] > 0, -1.0, 1.0))
        return side * (self.functions["Phi"](side * high) - self.functions["Phi"](side * low))

    def floor(self, u: Any) -> Any:
        return self.elementwise(np.floor, u)

    def power(self, base: Any, exponent: Any) -> Any:
        return self.elementwise(np.power, base, exponent)

    def special(self, function: Any, *args: Any) -> Any:
        with mpmath.workprec(53):  # whatever the user has set
            return self.elementwise(function.vectorised, *args)

    def elementwise(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(*args)


class Rounded:
    """Arrays of middles and of first-order bounds on their errors. `size` is abs(middle)."""

    __slots__ = ("middle", "radius", "size")

    def __init__(self, middle: Any, radius: Any, size: Any = None) -> None:
        self.middle, self.radius = middle, radius
        self.size = abs(middle) if size is None else size

    def __getitem__(self, index: Any) -> "Rounded":
        radius = self.radius[index] if self.radius.ndim else self.radius
        return Rounded(self.middle[index], radius, self.size[index])

    def __neg__(self) -> "Rounded":
        return Rounded(-self.middle, self.radius, self.size)

    def __abs__(self) -> "Rounded":
        return Rounded(self.size, self.radius, self.size)

    def __add__(self, other: "Rounded") -> "Rounded":
        return _rounded(self.middle + other.middle, self.radius + other.radius)

    def __sub__(self, other: "Rounded") -> "Rounded":
        return _rounded(self.middle - other.middle, self.radius + other.radius)

    def __mul__(self, other: "Rounded") -> "Rounded":
        radius = (self.size + self.radius) * other.radius + other.size * self.radius
        return _with_underflow(_rounded(self.middle * other.middle, radius), self, other)

    def __truediv__(self, other: "Rounded") -> "Rounded":
        middle = self.middle / other.middle
        size, least = abs(middle), np.maximum(other.size - other.radius, 0)
        radius = self.radius / least + size * (other.radius / least + _ULP)
        return _with_underflow(Rounded(middle, radius, size), self)


def _with_underflow(product: Rounded, *factors: Rounded) -> Rounded:
    """With what it may have lost below the normal range: nothing if a factor is exactly 0."""
    size = product.size
    if (size.min(initial=1) if size.ndim else size) > SMALLEST_NORMAL:
        return product
    lost = reduce(np.minimum, [factor.size + factor.radius for factor in factors], _UNDERFLOW)
    return Rounded(product.middle, product.radius + lost, size)


def _rounded(middle: Any, radius: Any) -> Rounded:
    size = abs(middle)
    return Rounded(middle, radius + _ULP * size, size)


class CarefulFloats(Floats):
    def number(self, middle: Any, radius: Any = 0.0) -> Any:
        return Rounded(_floats(middle), _floats(radius))

    def parts(self, x: Any) -> tuple[np.ndarray, Any]:
        return x.middle, x.radius

    def rounded(self, middle: Any, radius: Any = 0.0) -> Any:
        return _rounded(_floats(middle), radius)

    def unary(
        self,
        function: Callable[..., Any],
        slope: Callable[..., Any],
        error: Callable[..., Any] = _libm_error,
        rises: bool = False,
    ) -> Callable[..., Any]:
        def careful(u: Rounded) -> Rounded:
            value = function(u.middle)
            radius = slope(u.middle, value) * u.radius + error(u.middle, value) + _UNDERFLOW
            # A slope says nothing of an argument that is itself lost.
            if np.count_nonzero(lost := 8 * u.radius > u.size + 1):
                low, high = (function(u.middle + way * 2 * u.radius) for way in (-1, 1))
                spread = np.where(rises & (high >= low), high - low + radius, np.inf)
                radius = np.where(lost, spread, radius)
            return Rounded(value, radius)

        return careful

    def choose(self, guard: Any, yes: Any, no: Any) -> Any:
        middle = super().choose(guard.middle, yes.middle, no.middle)
        radius = np.where(guard.middle > 0, yes.radius, no.radius)
        sure = (guard.size > guard.radius) | (guard.radius == 0)
        if sure.all():
            return Rounded(middle, radius)
        either = np.abs(yes.middle - no.middle) + np.maximum(yes.radius, no.radius)
        return Rounded(middle, np.where(sure, radius, either))

    def power(self, base: Any, exponent: Any) -> Any:
        value = super().power(base, exponent)
        return _with_underflow(_rounded(value.middle, value.radius), base)

    def special(self, function: Any, *args: Any) -> Any:
        moved = [Rounded(u.middle, u.radius + _SPECIAL_ARGUMENT * u.size) for u in args]
        value = super().special(function, *moved)
        own = _SPECIAL_VALUE * value.size + _SPECIAL_FLUSH
        return Rounded(value.middle, value.radius + own)

    def elementwise(self, function: Callable[..., Any], *args: Any) -> Any:
        middles = [arg.middle for arg in args]
        value, radius = function(*middles), 0.0
        for i, arg in enumerate(args):
            for sign in (1, -1) if np.any(arg.radius) else ():
                moved = [*middles[:i], arg.middle + 2 * sign * arg.radius, *middles[i + 1 :]]
                radius = radius + np.abs(function(*moved) - value)
        return self.rounded(value, radius)


FLOATS, CAREFUL = Floats(), CarefulFloats()
