"""Numbers that carry their rounding error, on Python's integers and mpmath's functions.

`Ball` has the part of the interface of python-flint's `arb` that we use, so either will do.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from math import factorial, isqrt
from typing import Any

from mpmath import libmp


class Context:
    prec = 53


ctx = Context()
_HUGE = 4_000  # log2 of the largest argument of exp


class Ball:
    """(m ± r) * 2**e."""

    __slots__ = ("m", "r", "e")

    def __init__(self, m: int, r: int = 0, e: int = 0) -> None:
        extra = (m.bit_length() if -m > r or m > r else r.bit_length()) - ctx.prec
        if extra > 0:
            kept = m >> extra
            r = (r >> extra) + 2 if r or kept << extra != m else 0
            m, e = kept, e + extra
        self.m, self.r, self.e = m, r, e

    def __add__(self, other: "Ball") -> "Ball":
        high, low = (self, other) if self.e >= other.e else (other, self)
        shift = high.e - low.e
        if shift > 2 * ctx.prec + (abs(low.m) + low.r).bit_length():
            if high.is_zero() or low.is_zero():
                return low if high.is_zero() else high
            return Ball(high.m << ctx.prec, (high.r << ctx.prec) + 1, high.e - ctx.prec)
        return Ball((high.m << shift) + low.m, (high.r << shift) + low.r, low.e)

    def __neg__(self) -> "Ball":
        return Ball(-self.m, self.r, self.e)

    def __abs__(self) -> "Ball":
        return Ball(abs(self.m), self.r, self.e)

    def __sub__(self, other: "Ball") -> "Ball":
        return self + Ball(-other.m, other.r, other.e)

    def __mul__(self, other: "Ball") -> "Ball":
        a, b = self.m, other.m
        return Ball(a * b, (abs(a) + self.r) * other.r + abs(b) * self.r, self.e + other.e)

    def __truediv__(self, other: "Ball") -> "Ball":
        least = abs(other.m) - other.r
        if least <= 0:
            return NAN
        shift = max(0, ctx.prec + least.bit_length() - self.m.bit_length())
        m, left = divmod(self.m << shift, other.m)
        spread = (self.r << shift) + (abs(m) + 1) * other.r
        return Ball(m, spread // least + 2 if spread or left else 0, self.e - other.e - shift)

    def __pow__(self, power: int) -> "Ball":
        if power < 2:
            return self if power == 1 else ONE if power == 0 else ONE / self**-power
        half = self ** (power // 2)
        return half * half * self if power % 2 else half * half

    def __gt__(self, zero: int) -> bool:
        return self.m > self.r

    def __lt__(self, zero: int) -> bool:
        return self.m < -self.r

    def __le__(self, zero: int) -> bool:
        return self.m <= -self.r

    def is_finite(self) -> bool:
        return True

    def is_zero(self) -> bool:
        return not (self.m or self.r)

    def mid(self) -> "Ball":
        return _exact(self.m, self.e)

    def rad(self) -> "Ball":
        return _exact(self.r, self.e)

    def man_exp(self) -> tuple[int, int]:
        return self.m, self.e

    def union(self, other: "Ball") -> "Ball":
        if not other.is_finite():
            return NAN
        half = (other - self) * HALF
        return self + half + Ball(0, abs(half.m) + half.r, half.e)

    def floor(self) -> "Ball":
        if self.e >= 0:
            return Ball(self.m, self.r + 1, self.e) if self.r else self
        shift = min(-self.e, (abs(self.m) + self.r).bit_length() + 1)
        low, high = (self.m - self.r) >> shift, (self.m + self.r) >> shift
        return Ball(low + high, high - low, -1)

    def sqrt(self) -> "Ball":
        if self.m <= self.r:
            return self if self.is_zero() else NAN
        shift = 2 * ctx.prec + self.e % 2
        m = isqrt(self.m << shift)
        exact = not self.r and m * m == self.m << shift
        return Ball(m, 0 if exact else (self.r << shift) // m + 2, (self.e - shift) // 2)

    def exp(self) -> "Ball":
        size = self._size()
        if size > _HUGE:
            return Ball(0, 1, -(2**_HUGE)) if self < 0 else NAN
        if self.m and size < 24 and ctx.prec < 700 and self.r.bit_length() + self.e < -8:
            point = (ctx.prec + 72) & -32
            shift = self.e + point
            m, e = _exp_fixed(self.m << shift if shift >= 0 else self.m >> -shift, point)
            spread = m * self.r >> -self.e if self.r else 0
            return Ball(m, spread + (spread >> 6) + (1 << 26), e)
        return self._monotone(libmp.mpf_exp, lambda x, y: y + 1)

    def log(self) -> "Ball":
        return self._monotone(libmp.mpf_log, lambda x, y: 2 - x) if self > 0 else NAN

    def log1p(self) -> "Ball":
        if self._size() < -ctx.prec:
            return self + Ball(0, 1, 2 * self._size())
        more = max(0, -self._size())
        ctx.prec += more
        try:
            return (ONE + self).log()
        finally:
            ctx.prec -= more

    def tanh(self) -> "Ball":
        if self._size() < -6 or self.is_zero():
            return self._monotone(libmp.mpf_tanh, lambda x, y: 0)
        decay = Ball(-abs(self.m), self.r, self.e + 1).exp()
        if not decay.is_finite() or not -2 * ctx.prec < decay.e < 0 or decay.r > decay.m:
            return (ONE - decay if self.m > 0 else decay - ONE) / (ONE + decay)
        one = 1 << -decay.e  # (1 - d)/(1 + d), whose slope in d is at most 2
        value = (one - decay.m << ctx.prec + 8) // (one + decay.m)
        return Ball(
            value if self.m > 0 else -value,
            (decay.r << ctx.prec + 9 >> -decay.e) + 2,
            -ctx.prec - 8,
        )

    def sinh(self) -> "Ball":
        if self._size() < 0:
            return self._monotone(libmp.mpf_sinh, lambda x, y: 1)
        return (self.exp() - (-self).exp()) * HALF

    def atan(self) -> "Ball":
        return self._monotone(libmp.mpf_atan, lambda x, y: min(0, 3 - 2 * x))

    def erf(self) -> "Ball":
        if self._size() > 2:
            return ONE - self.erfc() if self.m > 0 else (-self).erfc() - ONE
        return self._monotone(libmp.mpf_erf, lambda x, y: 1)

    def erfc(self) -> "Ball":
        if self < 0:
            return Ball(2) - (-self).erfc()
        if self._size() > 200:  # mpmath would overflow a float
            return Ball(0, 1, -(2**200)) if self > 0 else Ball(1, 1)
        return self._monotone(libmp.mpf_erfc, lambda x, y: y + max(x, 0) + 3)

    def sin(self) -> "Ball":
        return self._wave(libmp.mpf_sin)

    def cos(self) -> "Ball":
        return self._wave(libmp.mpf_cos)

    def _size(self) -> int:
        return 0 if self.is_zero() else (abs(self.m) + self.r).bit_length() + self.e

    def _at(self, function: Callable[..., Any], m: int) -> "Ball":
        sign, man, e, bits = function(libmp.from_man_exp(m, self.e), ctx.prec, "n")
        if not man or (not m and man == 1):  # as exp(0) and log(1) are, it is exact
            return Ball(int(man), 0, e)
        shift = ctx.prec - bits
        return Ball(int(-man if sign else man) << shift, 2, e - shift)

    def _wave(self, function: Callable[..., Any]) -> "Ball":
        if self.r and self.r.bit_length() + self.e > 0 or self._size() > _HUGE:
            return Ball(0, 1)
        return self._at(function, self.m) + Ball(0, self.r, self.e)

    def _monotone(self, function: Callable[..., Any], slope: Callable[[int, int], int]) -> "Ball":
        """`slope` bounds log2 |derivative| by the log2 sizes of the argument and the value."""
        value = self._at(function, self.m)
        if not self.r:
            return value
        size = value._size()
        error = self.r.bit_length() + self.e + slope(self._size(), size)
        if value.m and error < size - 8 and self.r << 8 < abs(self.m):
            return Ball(value.m, value.r + (1 << max(0, error - value.e)), value.e)
        return self._at(function, self.m - self.r).union(self._at(function, self.m + self.r))


class _Undefined(Ball):
    """What has no real value, or none that this precision can bound. It absorbs everything."""

    def _absorb(self, other: object = None) -> "Ball":
        return self

    def _never(self, zero: object = None) -> bool:
        return False

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = _absorb
    __truediv__ = __rtruediv__ = __neg__ = __abs__ = mid = rad = union = floor = sqrt = _absorb
    exp = log = log1p = tanh = sinh = atan = erf = erfc = sin = cos = _absorb
    __gt__ = __lt__ = __le__ = is_finite = is_zero = _never


@cache
def _exp_constants(point: int) -> tuple[int, list[int]]:
    return int(libmp.ln2_fixed(point)), [
        (1 << point) // factorial(k) for k in range(point // 17 + 1, -1, -1)
    ]


@lru_cache(maxsize=20_000)
def _exp_entry(numerator: int, shift: int, point: int) -> int:
    return int(
        libmp.to_fixed(libmp.mpf_exp(libmp.from_man_exp(numerator, -shift), point + 8), point)
    )


def _exp_fixed(x: int, point: int) -> tuple[int, int]:
    """Two tabulated factors and a short series. Quadrature spends most of its time here."""
    ln2, series = _exp_constants(point)
    twos, x = divmod(x, ln2)
    top = x >> point - 16
    x -= top << point - 16
    total = 0
    for coefficient in series:
        total = (total * x >> point) + coefficient
    return total * _exp_entry(top >> 8, 8, point) * _exp_entry(
        top & 255, 16, point
    ) >> 2 * point, twos - point


def _exact(m: int, e: int) -> Ball:
    ball = Ball(0)
    ball.m, ball.e = m, e
    return ball


def pi() -> Ball:
    return Ball(int(libmp.pi_fixed(ctx.prec)), 2, -ctx.prec)


ONE, HALF, NAN = Ball(1), Ball(1, 0, -1), _Undefined(0)
