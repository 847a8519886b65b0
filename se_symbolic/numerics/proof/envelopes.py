"""Bounds that hold for all s >= 1 at once: in a tail w = T*s, or toward an end w - c = length/s.

A value has a sign, and its logarithm lies between two forms a + b*log(s) + c*(s - 1) +
d*(s**2 - 1). The coefficients are floats, moved outward by more than any rounding.
"""

from collections.abc import Callable
from math import ceil, exp, inf, isfinite, log, log1p
from typing import Any

from se_symbolic.expressions.balls import Ball, Size
from se_symbolic.expressions.bessel import SCALED_I
from se_symbolic.expressions.records import ELEMENTARY, RECORDS, Growth, Record

Form = tuple[float, float, float, float]
_ROUNDING = 2.0**-46
_FLAT: Form = (0.0, 0.0, 0.0, 0.0)
_LOG2 = log(2)
_SLOW = 1 / 64  # log(s) <= s**_SLOW/_SLOW


def _plus(p: Form, q: Form, way: int) -> Form:
    """Rounded up for a way of 1, and down for -1. Whole powers of s add exactly."""
    r, b = way * _ROUNDING, p[1] + q[1]
    return (
        p[0] + q[0] + r * (abs(p[0]) + abs(q[0]) + 1),
        b if b - p[1] == q[1] and b - q[1] == p[1] else b + r * (abs(p[1]) + abs(q[1])),
        p[2] + q[2] + r * (abs(p[2]) + abs(q[2])),
        p[3] + q[3] + r * (abs(p[3]) + abs(q[3])),
    )


def _shifted(p: Form, by: float, way: int) -> Form:
    return (p[0] + by + way * _ROUNDING * (abs(p[0]) + abs(by) + 1), p[1], p[2], p[3])


def _negated(p: Form) -> Form:
    return (-p[0], -p[1], -p[2], -p[3])


def _scaled(p: Form, by: float, way: int) -> Form:
    a, b, c, d = (x * by + way * _ROUNDING * abs(x * by) for x in p)
    return (a, p[1] * by if by == 0.5 else b, c, d)


def _each(pick: Callable[[float, float], float], p: Form, q: Form) -> Form:
    return (pick(p[0], q[0]), pick(p[1], q[1]), pick(p[2], q[2]), pick(p[3], q[3]))


def _later(p: Form) -> float:
    """The form at s = 2, to choose between two bounds that both hold."""
    return p[0] + _LOG2 * p[1] + p[2] + 3 * p[3]


def _degree(p: Form) -> float:
    """n such that exp(p) <= exp(a)*s**n, since log(s) <= s - 1 <= (s**2 - 1)/2."""
    rate = p[2] + 2 * p[3] * (1 - _ROUNDING)
    if not (p[3] <= 0 and rate <= 0):
        return inf
    return p[1] + rate * (1 - _ROUNDING) + _ROUNDING * abs(p[1]) if rate else p[1]


def _over_both(p: Form, q: Form) -> Form:
    """Taken term by term, exp(s - s**2) and exp(-s) would be below nothing less than exp(s)."""
    for slow, fast in ((p, q), (q, p)) if p[3] != q[3] or p[2] != q[2] else ():
        if _degree(_plus(slow, _negated(fast), 1)) <= 0:
            return (max(p[0], q[0]), fast[1], fast[2], fast[3])
    return _each(max, p, q)


class Envelope:
    """`sign` is 1 or -1 if it is never the other, else 0. Without `low` it may be 0.

    A weighted sum of exponentials keeps its `terms`, so that they can cancel in a ratio.
    """

    __slots__ = ("high", "low", "sign", "terms")

    def __init__(self, sign: int, low: Form | None, high: Form | None) -> None:
        """Without `high` it may be as large as any, or not real."""
        self.high = high if high and isfinite(sum(high)) else None
        self.low = low if sign and low and isfinite(sum(low)) else None
        self.sign = sign
        self.terms: list[tuple[Envelope, Envelope]] = []  # each weight, and its exponential

    def __neg__(self) -> "Envelope":
        if self is ZERO or self is UNKNOWN:
            return self
        opposite = Envelope(-self.sign, self.low, self.high)
        opposite.terms = [(-weight, base) for weight, base in self.terms]
        return opposite

    def __abs__(self) -> "Envelope":
        return self if self is ZERO or self is UNKNOWN else Envelope(1, self.low, self.high)

    def __mul__(self, other: "Envelope") -> "Envelope":
        if self is UNKNOWN or other is UNKNOWN:
            return UNKNOWN
        if self is ZERO or other is ZERO:
            return ZERO
        if self is ONE or other is ONE:
            return other if self is ONE else self
        product = Envelope(
            1 if self is other else self.sign * other.sign,
            self.low and other.low and _plus(self.low, other.low, -1),
            self.high and other.high and _plus(self.high, other.high, 1),
        )
        plain, total = (self, other) if other.terms else (other, self)
        if not plain.terms:
            product.terms = [(plain * weight, base) for weight, base in total.terms]
        return product

    def __truediv__(self, other: "Envelope") -> "Envelope":
        if other is UNKNOWN or other is ZERO:
            return UNKNOWN
        low, high = other.high and _negated(other.high), other.low and _negated(other.low)
        ratio = self * Envelope(other.sign, low, high)
        return _tighter(ratio, _by_terms(self, other)) if self.terms and other.terms else ratio

    def __sub__(self, other: "Envelope") -> "Envelope":
        return self + -other

    def __add__(self, other: "Envelope") -> "Envelope":
        if self is UNKNOWN or other is ZERO:
            return self
        if other is UNKNOWN or self is ZERO:
            return other
        total = self._plus(other)
        if self.terms or other.terms:
            total.terms = [term for u in (self, other) for term in u.terms or [(u, ONE)]]
        return total

    def _plus(self, other: "Envelope") -> "Envelope":
        high = None
        if self.high and other.high:
            top = _over_both(self.high, other.high)
            high = _shifted(top, log1p(exp(-abs(self.high[0] - other.high[0]))), 1)
        if self.sign == other.sign != 0:
            lows = [low for low in (self.low, other.low) if low]
            return Envelope(self.sign, max(lows, key=_later, default=None), high)
        for large, small in ((self, other), (other, self)):
            if large.low and small.high:
                ratio = _plus(small.high, _negated(large.low), 1)
                if ratio[0] < -1e-3 and _degree(ratio) <= 0:
                    low = _shifted(large.low, log1p(-exp(ratio[0])) * (1 + 1e-9), -1)
                    return Envelope(
                        large.sign, low, large.high if small.sign == -large.sign else high
                    )
        return Envelope(0, None, high)


ZERO, UNKNOWN = Envelope(1, None, _FLAT), Envelope(0, None, None)
ONE = Envelope(1, _FLAT, _FLAT)


def _by_terms(top: Envelope, bottom: Envelope) -> Envelope:
    """A term of the top is at most its weight over that of the same exponential below."""
    weights = {base: weight for weight, base in bottom.terms}
    if {weight.sign for weight, _ in bottom.terms} not in ({1}, {-1}):
        return UNKNOWN
    shares = (abs(weight) / weights.get(base, ZERO) for weight, base in top.terms)
    total = sum(shares, ZERO)
    return Envelope(0, None, total.high) if total.high else UNKNOWN


def _log_of(exact: Ball) -> float:
    rough = float(exact)
    return log(rough) if 1e-300 < rough < 1e300 else float(exact.log())


def constant(x: Ball, degree: int = 0) -> Envelope:
    """x * s**degree."""
    if x.is_zero() or not x.is_finite():
        return ZERO if x.is_zero() else UNKNOWN
    high = _shifted((_log_of(x.abs_upper()), degree, 0, 0), 0, 1)
    if (near := x.abs_lower()).is_zero():
        return Envelope(1 if x >= 0 else -1 if x <= 0 else 0, None, high)
    return Envelope(1 if x > 0 else -1, _shifted((_log_of(near), degree, 0, 0), 0, -1), high)


def _between(low: float, high: float) -> Envelope:
    return Envelope(1, _shifted(_FLAT, log(low), -1), _shifted(_FLAT, log(high), 1))


_HALF, _DENSITY = _between(0.5, 0.5), _between(0.398, 0.399)


def _as_form(p: Form | None, way: int) -> Form | None:
    """A form above exp(p) for a way of 1, and below it for -1."""
    if p is None or way > 0 and p[0] > 700:
        return None
    n = _degree(p) if way > 0 else -_degree(_negated(p))
    a = exp(min(p[0], 700)) * (1 + way * _ROUNDING * 1000) + (1e-300 if way > 0 else 0)
    if way < 0:  # s**n >= 1 + n*log(s)
        slow = a * n * 0.99 if n < 1 else 0
        return (a, slow, a * (1 <= n < 2), a * (n >= 2)) if n >= 0 else _FLAT
    return None if n > 2 else (a, 0, a * (0 < n <= 1), a * (n > 1))


def exponential(u: Envelope) -> Envelope:
    if u is UNKNOWN or u is ZERO:
        return ONE if u is ZERO else u
    far, near = _as_form(u.high, 1), _as_form(u.low, -1) or _FLAT
    high = _negated(near) if u.sign < 0 else far
    found = Envelope(1, near if u.sign > 0 else far and _negated(far), high)
    found.terms = [(ONE, found)]
    return found


def _above(p: Form) -> Form:
    """A form whose exponential is above |p|."""
    a, b, c, d = map(abs, p)
    degree = 2 if d else 1 if c else _SLOW if b else 0
    return _shifted((log(a + b / (degree or 1) + c + d + 1e-300), degree, 0, 0), 0, 1)


def logarithm(u: Envelope) -> Envelope:
    if u.sign <= 0 or u is ZERO:
        return UNKNOWN
    high = _each(max, _above(u.low), _above(u.high)) if u.low and u.high else None
    for sign, p in ((1, u.low and _negated(u.low)), (-1, u.high)):
        if p and p[0] < 0 and _degree(p) <= 0:
            return Envelope(sign, _shifted(_FLAT, log(-p[0]), -1), high)
    return Envelope(0, None, high)


def _raised(u: Envelope, least: float, most: float) -> Envelope:
    """To a power between two positive numbers."""
    if u.sign <= 0 or u is ZERO:
        return u if u is ZERO else UNKNOWN
    low = u.low and _each(min, _scaled(u.low, least, -1), _scaled(u.low, most, -1))
    high = u.high and _each(max, _scaled(u.high, least, 1), _scaled(u.high, most, 1))
    return Envelope(1, low, high)


def power(base: Envelope, exponent: Envelope) -> Envelope:
    low, high = exponent.low, exponent.high
    if not (low and high) or any(low[1:] + high[1:]) or max(-low[0], high[0]) > 700:
        return exponential(exponent * logarithm(base))
    value = _raised(base, exp(low[0]) * (1 - _ROUNDING), exp(high[0]) * (1 + _ROUNDING))
    return value if exponent.sign > 0 else ONE / value


def _least(*bounds: Form | None) -> Form | None:
    return min(filter(None, bounds), key=_later, default=None)


def _odd_and_tame(found: Record) -> Callable[[Envelope], Envelope]:
    """Such as tanh, sin and asinh: none is steeper than 1.2, or, if bounded, above 1.6.

    One that rises is concave for u > 0, so it is above its chord up to 1, and there above 0.75.
    """
    top = _shifted(_FLAT, log(1.6), 1) if found.growth is Growth.BOUNDED else None

    def function(u: Envelope) -> Envelope:
        if u is UNKNOWN or u is ZERO:
            return u
        high = _least(top, u.high and _shifted(u.high, log(1.2), 1))
        is_small = _is_within_one(u)
        low = u.low and _shifted(_each(min, u.low, _FLAT), log(0.75), -1)
        return Envelope(u.sign if found.inverse or is_small else 0, low, high)

    return function


def cos(u: Envelope) -> Envelope:
    is_small = _is_within_one(u)
    return u if u is UNKNOWN else _between(0.5, 1) if is_small else Envelope(0, None, _FLAT)


def _is_within_one(u: Envelope) -> bool:
    return u is ZERO or bool(u.high and u.high[0] <= 0 and _degree(u.high) <= 0)


def asin(u: Envelope) -> Envelope:
    return u * _between(1, 1.6) if _is_within_one(u) else UNKNOWN


def sinh(u: Envelope) -> Envelope:
    """|u| <= |sinh(u)| <= |u|*exp(|u|)."""
    if _is_within_one(u):
        return u * _between(1, 1.2)
    return _tighter(u * _from_one(exponential(abs(u))), (exponential(u) - exponential(-u)) * _HALF)


def _from_one(u: Envelope) -> Envelope:
    return u if u is UNKNOWN else Envelope(1, _FLAT, u.high)


def _tighter(u: Envelope, v: Envelope) -> Envelope:
    """Of two envelopes of one value."""
    if u is UNKNOWN or v is UNKNOWN or u is ZERO:
        return v if u is UNKNOWN else u
    low = max(filter(None, (u.low, v.low)), key=_later, default=None)
    return Envelope(u.sign or v.sign, low, _least(u.high, v.high))


def log_one_plus(u: Envelope) -> Envelope:
    """u/(1 + u) <= log(1 + u) <= u."""
    if (whole := logarithm(ONE + u)) is UNKNOWN or u is ZERO:
        return u if u is ZERO else whole
    return _tighter(_either(u, u / (ONE + u)), whole)


def softplus(u: Envelope) -> Envelope:
    if u is UNKNOWN:
        return u
    return _tighter(log_one_plus(exponential(u)), Envelope(1, None, (ONE + abs(u)).high))


def bell(u: Envelope) -> Envelope:
    return exponential(-(u * u * _HALF))


def Phi(u: Envelope) -> Envelope:
    """For u < 0, Mills' ratio lies between 1/(1 + |u|) and 1.26."""
    if u is UNKNOWN or u.sign > 0:
        return u if u is UNKNOWN else _between(0.5, 1)
    low = (bell(u) * _DENSITY / (ONE + abs(u))).low
    return Envelope(1, low, bell(u).high if u.sign < 0 else _FLAT)


def between(low: Envelope, high: Envelope, width: Envelope) -> Envelope:
    """Phi(high) - Phi(low) is the width times the density somewhere between."""
    by_density = width * _DENSITY * bell(_either(low, high))
    return _tighter(by_density, _tighter(Phi(high) - Phi(low), Phi(-low) - Phi(-high)))


def _either(u: Envelope, v: Envelope) -> Envelope:
    """Of a value that is one of two, or lies between them."""
    if u is UNKNOWN or v is UNKNOWN or u is v:
        return u if u is v else UNKNOWN
    if u is ZERO or v is ZERO:
        other = v if u is ZERO else u
        return Envelope(other.sign, None, other.high)
    return Envelope(
        u.sign if u.sign == v.sign else 0,
        u.low and v.low and _each(min, u.low, v.low),
        u.high and v.high and _over_both(u.high, v.high),
    )


def choose(guard: Envelope, yes: Envelope, no: Envelope) -> Envelope:
    if guard is ZERO or guard.sign < 0:
        return no
    return yes if guard.low else UNKNOWN if guard is UNKNOWN else _either(yes, no)


def floor(u: Envelope) -> Envelope:
    return u if u is UNKNOWN else _tighter(u - _either(ZERO, ONE), Envelope(u.sign, None, None))


def later_terms(b: Envelope) -> Envelope:
    """Less than the first term, which is less than 1/(1 + b)**4."""
    square = (ONE + b) * (ONE + b)
    return _either(ZERO, ONE / (square * square)) if b.sign > 0 else UNKNOWN


def scaled_bessel(u: Envelope) -> Envelope:
    """exp(-u)*besseli(n, u) is from 0 to 1 for u >= 0, and else at most exp(2*|u|) in size."""
    if u is UNKNOWN or u.sign > 0:
        return u if u is UNKNOWN else Envelope(1, None, _FLAT)
    return Envelope(0, None, exponential(abs(u) + abs(u)).high)


def scaled_i0(u: Envelope) -> Envelope:
    """For u >= 0 it is above 0.39/sqrt(1 + u)."""
    if u is UNKNOWN or u.sign <= 0:
        return scaled_bessel(u)
    return Envelope(1, (_between(0.39, 0.39) / _raised(ONE + u, 0.5, 0.5)).low, _FLAT)


class Envelopes:
    """An arithmetic for compiled formulas."""

    functions: dict[str, Callable[..., Any]] = {  # noqa: RUF012
        **{
            name: _odd_and_tame(RECORDS[function])
            for name, function in ELEMENTARY.items()
            if RECORDS[function].parity == -1
        },
        **{f.__name__: f for f in (cos, asin, sinh, softplus, bell, Phi, floor, later_terms)},
        **{f.name: scaled_bessel if f.order else scaled_i0 for f in SCALED_I},
        "between": between,
        "choose": choose,
        "power": power,
        **{"exp": exponential, "log": logarithm, "log1p": log_one_plus},
        "later_slopes": later_terms,
        "Q": lambda u: Phi(-u),
        "sqrt": lambda u: _raised(u, 0.5, 0.5),
        "sigmoid": lambda u: ONE / (ONE + exponential(-u)),
    }


ENVELOPES = Envelopes()


def integral_size(u: Envelope) -> Size:
    """Bounds the integral of |u| over s from 1 to infinity."""
    if u is ZERO or not u.high:
        return -inf if u is ZERO else inf
    decay = -_degree(u.high) - 1
    if not decay > 1e-9:
        return inf
    total = (u.high[0] - log(decay)) / _LOG2
    return ceil(total + abs(total) * _ROUNDING + 0.01)
