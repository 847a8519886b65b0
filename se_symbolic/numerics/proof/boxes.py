"""Complex boxes. A finite result proves the formula analytic in the box, and bounds it there.

A wide box of exp(u) holds 0, so nothing could be divided by it. `Scaled` keeps such factors
apart, where they cancel in a ratio and where the largest can be taken out of a sum.
"""

from collections.abc import Callable
from math import inf
from typing import Any

from flint import acb, arb

from se_symbolic.expressions import balls
from se_symbolic.expressions.balls import HALF, ONE, Size
from se_symbolic.expressions.bessel import SCALED_I, ScaledI
from se_symbolic.expressions.records import ELEMENTARY, RECORDS

Box = Any  # an `acb`, or a `Scaled`
Exponents = dict[int, tuple[Any, Any]]  # by the identity of a box: that box, and a coefficient
_NAN, _ZERO, _ONE = acb(balls.NAN, balls.NAN), acb(0), acb(1)
_FAR = arb(2**20)


class Quadratic(acb):
    """A box that also knows itself as level + slope*offset + bend*offset**2.

    All share one offset, that of the variable from its centre, so their terms can cancel.
    """

    terms: tuple[Any, ...]  # without a bend of 0
    offset: Any


def quadratic(u: Box, offset: Any, level: Box, slope: Box, bend: Box) -> Quadratic:
    found = Quadratic(_plain(u))
    terms = map(_plain, (level, slope) if _plain(bend).is_zero() else (level, slope, bend))
    found.terms, found.offset = tuple(terms), offset
    return found


def recentred(u: Box, offset: Any, level: Box, slope: Box, bend: Box) -> Quadratic:
    """For one whose own terms may cancel."""
    other = _plain(level + slope * offset + bend * square(offset))
    is_narrower = other.real.rad() < (u := _plain(u)).real.rad()
    return quadratic(other if is_narrower and u.is_finite() else u, offset, level, slope, bend)


class Scaled:
    """mantissa * exp(the sum of coefficient * box over the exponents)."""

    __slots__ = ("exponents", "mantissa")

    def __init__(self, mantissa: Any, exponents: Exponents) -> None:
        self.mantissa, self.exponents = mantissa, exponents

    def __neg__(self) -> "Scaled":
        return Scaled(-self.mantissa, self.exponents)

    def __mul__(self, other: Box) -> "Scaled":
        if type(other) is not Scaled:
            return Scaled(self.mantissa * other, self.exponents)
        return Scaled(self.mantissa * other.mantissa, _merged(self.exponents, other.exponents, 1))

    def __truediv__(self, other: Box) -> "Scaled":
        if type(other) is not Scaled:
            return Scaled(self.mantissa / other, self.exponents)
        return Scaled(self.mantissa / other.mantissa, _merged(self.exponents, other.exponents, -1))

    def __rtruediv__(self, other: Box) -> "Scaled":
        return Scaled(other, {}) / self

    def __add__(self, other: Box) -> "Scaled":
        if type(other) is not Scaled:
            other = Scaled(other, {})
        if other.mantissa.is_zero() or self.mantissa.is_zero():
            kept = self if other.mantissa.is_zero() else other
            is_finite = _total(self.exponents).is_finite() and _total(other.exponents).is_finite()
            return kept if is_finite else Scaled(_NAN, {})
        gap = _total(_merged(other.exponents, self.exponents, -1))
        lead = 0.69 * (balls.size(other.mantissa) - balls.size(self.mantissa))
        if float(gap.real) + lead > 0:
            self, other, gap = other, self, -gap
        return Scaled(self.mantissa + other.mantissa * gap.exp(), self.exponents)

    def __sub__(self, other: Box) -> "Scaled":
        return self + -other

    def __rsub__(self, other: Box) -> "Scaled":
        return -self + other

    __rmul__, __radd__ = __mul__, __add__


def _merged(first: Exponents, second: Exponents, sign: int) -> Exponents:
    merged = dict(first)
    for key, (box, coefficient) in second.items():
        merged[key] = (box, sign * coefficient + (merged[key][1] if key in merged else 0))
    return merged


def _total(exponents: Exponents) -> Any:
    """A box that has cancelled still counts if it is not finite."""
    total = _ZERO
    for box, times in exponents.values():
        total = total + box if times == 1 else total - box if times == -1 else total + box * times
    if len(exponents) < 2 or (width := total.real.rad()) < HALF or not total.is_finite():
        return total
    sums, offset = [_ZERO, _ZERO, _ZERO], None
    for box, times in exponents.values():
        terms, offset = (box.terms, box.offset) if type(box) is Quadratic else ((box,), offset)
        for i, term in enumerate(terms):
            sums[i] += term if times == 1 else -term if times == -1 else term * times
    if offset is None:
        return total
    level, slope, bend = sums
    centred = level + slope * offset
    centred = centred if bend is _ZERO else centred + bend * square(offset)
    return centred if centred.real.rad() < width else total


def _plain(u: Box) -> Any:
    if type(u) is Scaled:
        u = u.mantissa * _total(u.exponents).exp()
    return u if u.is_finite() else _NAN


def size(u: Box) -> Size:
    if type(u) is not Scaled:
        return balls.size(u)
    total, rest = _total(u.exponents), balls.size(u.mantissa)
    if not total.is_finite() or (grown := balls.size_of_exp(total.real)) == inf:
        return inf
    return rest if abs(rest) == inf else rest + grown


def square(u: Box) -> Box:
    """Tighter than u*u, which does not know that its factors are equal."""
    if type(u) is Scaled:
        return Scaled(square(u.mantissa), _merged(u.exponents, u.exponents, 1))
    x, y = u.real, u.imag
    low, high, near, far = x.abs_lower(), x.abs_upper(), y.abs_lower(), y.abs_upper()
    return acb((low * low - far * far).union(high * high - near * near), 2 * x * y)


def exp(u: Box) -> Scaled:
    u = _plain(u)
    return Scaled(_ONE, {id(u): (u, 1)})


def log(u: Box) -> Any:
    if type(u) is not Scaled:
        return u.log(analytic=True)
    # This is the real logarithm on the real line, where the exponents are real too.
    return u.mantissa.log(analytic=True) + _total(u.exponents)


def power(base: Box, exponent: Box) -> Scaled:
    return exp(log(base) * _plain(exponent))


def sqrt(u: Box) -> Box:
    if type(u) is not Scaled:
        return u.sqrt(analytic=True)
    halved = {key: (box, coefficient / 2) for key, (box, coefficient) in u.exponents.items()}
    return Scaled(u.mantissa.sqrt(analytic=True), halved)


def log1p(u: Box) -> Any:
    value = _plain(u)
    return value.log1p() if value.abs_upper() < HALF else log(u + _ONE)


def _by_arb(name: str, cuts: str | None) -> Callable[[Box], Any]:
    """Arb's result is not finite at a pole, but may be on a cut."""
    method, across = getattr(acb, name), "real" if cuts == "imag" else "imag"
    branch_point = acb(0, 1) if cuts == "imag" else _ONE
    steepness = ONE if name == "atan" else HALF

    def function(u: Box) -> Any:
        u = _plain(u)
        if not cuts:
            return method(u)
        if not (getattr(u, across) != 0 or getattr(u, cuts).abs_upper() < ONE):
            return _NAN
        # Arb's own box is often infinite. The slope is 1/(u**2 +- 1), or the root of that.
        near = (u - branch_point).abs_lower() * (u + branch_point).abs_lower()
        radius = arb(0, ((u.real.rad() + u.imag.rad()) / near**steepness).upper())
        return method(u.mid()) + acb(radius, radius) if near > 0 else _NAN

    return function


def tanh(u: Box) -> Any:
    """Off the imaginary axis |tanh(u) -+ 1| <= 2/(exp(2*|Re u|) - 1), however tall the box."""
    u = _plain(u)
    if not (x := u.real).abs_lower() > 0.125 or u.imag.rad() < HALF:
        return u.tanh()
    radius = arb(0, (2 / (2 * x.abs_lower().min(_FAR)).expm1()).upper())
    return acb(radius + (ONE if x > 0 else -ONE), radius)


def sinh(u: Box) -> Box:
    u = _plain(u)
    return u.sinh() if u.real.abs_lower() < ONE else (exp(u) - _ONE / exp(u)) * acb(HALF)


def _tail_over_bell(z: Any) -> Box:
    """Mills' ratio over sqrt(2*pi), for Re z >= x > 0.

    The ratio is the integral of exp(-z*t - t**2/2) over t > 0, so its slope is at most that at x,
    which is below 1/(1 + x**2). It is also 1/(z + K), where K is the tail 1/(z + K2) of Laplace's
    continued fraction. As Re K2 > 0, K lies in the disc of diameter [0, 1/x].
    """
    x, centre, root = z.real.lower(), z.real.mid(), (2 * arb.pi()).sqrt()
    reach = (z - centre).abs_upper()
    if reach * 4 < x and reach * x < ONE:  # where the disc is the wider
        radius = arb(0, (reach / (1 + x * x) / root).upper())
        return acb(balls.normal_distribution(-centre) / balls.bell(centre) + radius, radius)
    radius = HALF / x
    disc = acb(radius + arb(0, radius.upper()), arb(0, radius.upper()))
    return acb(1 / root) / exp((z + disc).log(analytic=True))


def _scaled_bessel(function: type[ScaledI]) -> Callable[[Box], Any]:
    """It is a mean of exp(t*(cos(a) - 1)) times a cosine, and 1 - cos(a) >= 2*(a/pi)**2. For
    Re t >= x > 0 that bounds it by 0.63/sqrt(x), and its slope by 0.78/x**1.5."""

    def scaled(u: Box) -> Any:
        u = _plain(u)
        x, centre = u.real.lower(), u.real.mid()
        if x > ONE:
            size, slope = 0.63 / x.sqrt(), 0.78 / (x * x.sqrt())
        else:
            size = slope = (-2 * x.min(0)).exp()
        moved = (u - centre).abs_upper() * slope
        middle, bound = (function.in_balls(centre), moved) if moved < size else (0, size)
        radius = arb(0, bound.upper())
        return acb(middle + radius, radius) if u.is_finite() else _NAN

    return scaled


class Boxes:
    """An arithmetic for compiled formulas. It lacks switches, binders and special functions."""

    def __init__(self) -> None:
        self.bells: list[tuple[Any, Any]] = []
        self.functions: dict[str, Callable[..., Box]] = {
            **{n: _by_arb(n, RECORDS[f].cuts) for n, f in ELEMENTARY.items() if hasattr(acb, n)},
            **{f.__name__: f for f in (exp, log, log1p, power, sqrt, sinh, tanh, square)},
            **{name: getattr(self, name) for name in ("bell", "Phi", "between", "later_terms")},
            **{function.name: _scaled_bessel(function) for function in SCALED_I},
            "later_slopes": self.later_terms,
            **{"quadratic": quadratic, "recentred": recentred},
            "Q": lambda u: self.Phi(u, -1),
            "sigmoid": lambda u: _ONE / (_ONE + _ONE / exp(u)),
            "softplus": lambda u: log1p(exp(u)),
            "erf": lambda u: self.erf(_plain(u)),
        }

    def bell(self, u: Box) -> Scaled:
        """exp(-u**2/2), with one exponent for all that share the box u, so that they cancel."""
        exponent = next((found for box, found in self.bells if box is u), None)
        if exponent is None:
            exponent = square(_plain(u)) * -HALF
            if type(u) is Quadratic and len(u.terms) == 2:
                a, b = u.terms
                exponent = quadratic(exponent, u.offset, a * a * -HALF, -a * b, b * b * -HALF)
            self.bells = [(u, exponent), *self.bells[:7]]
        return Scaled(_ONE, {id(exponent): (exponent, 1)})

    def Phi(self, u: Box, side: int = 1) -> Box:
        """Phi(side*u)."""
        z = _plain(u) * -side
        if z.real.abs_lower() < HALF:
            return self._near_the_middle(-z)
        if z.real < 0:
            return _ONE - self.Phi(u, -side)
        return self.bell(u) * _tail_over_bell(z)

    def _near_the_middle(self, u: Any) -> Any:
        """From the real range, and the density's integral straight up from there."""
        x, y = u.real, u.imag.abs_upper()
        if not u.is_finite():
            return _NAN
        Phi = balls.normal_distribution
        # Phi(x + iy) - Phi(x) is i*phi(x) times the integral of exp(t**2/2 - ixt) up to y.
        rise = y * (y * y * HALF).exp() * 0.4
        drift = rise * (y * 0.61).min(ONE)  # as |x|*phi(x) < 0.61*0.4
        real = Phi(x.lower()).union(Phi(x.upper())) + arb(0, drift.upper())
        return acb(real, arb(0, rise.upper())) if rise.is_finite() else _NAN

    def erf(self, u: Any) -> Box:
        if u.abs_upper() < ONE:
            return u.erf()
        return self.Phi(u * arb(2).sqrt()) * acb(2) - _ONE

    def between(self, low: Box, high: Box, width: Box) -> Box:
        """From the width where it can be, since two boxes do not know that they move together."""
        a, b, gap = _plain(low), _plain(high), _plain(width)
        fall = gap * (a + b) * -HALF  # bell(high) = bell(low)*exp(fall)
        slip = (fall * HALF).abs_upper()
        if gap.imag.is_zero() and abs(gap.real) < 4 and slip < 1.7:
            # It is gap*phi(centre) times the mean of cosh(fall*t/2)*exp(-(gap*t)**2/8) on [0, 1].
            # As the second factor falls, the first adds at most sinh(slip)/slip - 1 < slip**2/5.
            radius, dip = arb(0, (slip * slip / 5).upper()), (gap.real * gap.real / -8).union(0)
            to_centre = exp(gap * (a + gap / 4) * -HALF + dip)
            return (
                self.bell(low)
                * to_centre
                * width
                * acb(radius + 1, radius)
                / acb(2 * arb.pi()).sqrt()
            )
        side = -1 if float((a + b).real) > 0 else 1
        a, b = a * -side, b * -side
        if not (a.real > HALF and b.real > HALF):
            return (self.Phi(high, side) - self.Phi(low, side)) * acb(side)
        at_low, at_high = _tail_over_bell(a) * acb(side), _tail_over_bell(b) * acb(side)
        if float(fall.real) < 0:
            return self.bell(low) * (exp(fall) * at_high - at_low)
        return self.bell(high) * (at_high - exp(-fall) * at_low)

    def later_terms(self, b: Box) -> Any:
        """An alternating sum is at most the integral of the slope's size, from its first term on.
        As |b + c| >= k*(|b| + c) for c > 0 and k = cos(arg(b)/2), that is below 1/(k**5*r**4) for
        r = |b| + 1, and for `later_slopes` below 4/(k**6*r**5)."""
        polar = log(b)
        if not (polar.is_finite() and (angle := polar.imag.abs_upper()) < 3):
            return _NAN
        k, r = (angle * HALF).cos(), polar.real.lower().exp() + ONE
        bound = arb(0, ((4 / (k * r)).max(ONE) / (k * balls.raised(k * r, 4))).upper())
        return acb(bound, bound)


BOXES = Boxes()
