"""Real balls, as compiled formulas and their callers use them."""

from collections.abc import Callable
from functools import cache
from math import inf
from typing import Any

import mpmath
from flint import arb, ctx

from se_symbolic.expressions import balls
from se_symbolic.expressions.balls import Size
from se_symbolic.expressions.magnitude import LaterSlopes, LaterTerms
from se_symbolic.expressions.records import ELEMENTARY, RECORDS
from se_symbolic.numerics.calls import Special
from se_symbolic.numerics.doubts import doubt

__all__ = ["Arithmetic", "BallKey", "Number", "Size", "arithmetic"]
Number = balls.Ball
_MOST_TAILS = 600


class Arithmetic:
    context: Any = ctx
    zero, half, one, nan = balls.ZERO, balls.HALF, balls.ONE, balls.NAN
    precision, pi = staticmethod(balls.precision), staticmethod(arb.pi)
    size, error = staticmethod(balls.size), staticmethod(balls.error)
    middle, widened = staticmethod(balls.middle), staticmethod(balls.widened)
    to_mpf, from_mpf = staticmethod(balls.to_mpf), staticmethod(balls.from_mpf)

    def __init__(self) -> None:
        self._tails: dict[tuple, tuple[Number, Number]] = {}  # u stays, so its id is not reused
        own = ("rational", "pi", "choose", "between", "special")
        self.functions: dict[str, Any] = {
            **{name: RECORDS[function].arb for name, function in ELEMENTARY.items()},
            **{name: getattr(arb, name) for name in ("log1p", "sqrt", "floor")},
            **{name: getattr(self, name) for name in own},
            **{"bell": balls.bell, "power": balls.power},
            **{series.name: series.in_balls for series in (LaterTerms, LaterSlopes)},
            "Phi": lambda u: self._tail(u, 1),
            "Q": lambda u: self._tail(u, -1),
        }

    def exact(self, mantissa: int, exponent: int = 0) -> Number:
        return arb((mantissa, exponent)) if exponent else arb(mantissa)

    def rational(self, top: int, bottom: int = 1) -> Number:
        return arb(top) if bottom == 1 else arb(top) / bottom

    def fixed(self, x: Number, point: int) -> int:
        """The middle in units of 2**-point."""
        mantissa, exponent = map(int, x.mid().man_exp())
        shift = max(exponent + point, -mantissa.bit_length() - 1)
        return mantissa << shift if shift >= 0 else mantissa >> -shift

    def from_float(self, x: float) -> Number:
        return arb(float(x))

    def to_float(self, x: Number) -> float:
        """0 if it cannot be told from 0."""
        return float(x) if x > 0 or x < 0 else 0.0

    def choose(self, guard: Number, yes: Number, no: Number) -> Number:
        if guard > self.zero:
            return yes
        if guard <= self.zero:
            return no
        return yes.union(no) if yes.is_finite() and no.is_finite() else self.nan

    def never(self, flag: Number) -> bool:
        return flag.is_zero()

    def between(self, low: Number, high: Number, width: Number) -> Number:
        """Phi(high) - Phi(low), from whichever tail is nearer."""
        if low + high > self.zero:
            return self._tail(low, -1) - self._tail(high, -1)
        return self._tail(high, 1) - self._tail(low, 1)

    def _tail(self, u: Number, side: int) -> Number:
        """Phi(side*u), kept for a moment, since the bins of a quantiser share their edges."""
        key = id(u), side, ctx.prec
        if key not in self._tails:
            if len(self._tails) > _MOST_TAILS:
                self._tails.clear()
            self._tails[key] = u, balls.normal_distribution(u if side > 0 else -u)
        return self._tails[key][1]

    def special(self, function: Special, *args: Number) -> Number:
        if not all(arg.is_finite() for arg in args):
            return self.nan
        if function.record.arb and (value := function.record.arb(*args)).is_finite():
            return value
        doubt(f"{function.call.func.__name__} is computed by mpmath, with no bound on its error")
        return self._from_mpmath(function.precise, args)

    def _from_mpmath(self, function: Callable[..., Any], args: tuple[Number, ...]) -> Number:
        """Moving each argument by its radius gives the error."""
        with mpmath.workprec(self.context.prec + 20):
            middles = [self.to_mpf(arg) for arg in args]
            moved = [
                [*middles[:i], middles[i] + self.to_mpf(arg.rad()), *middles[i + 1 :]]
                for i, arg in enumerate(args)
                if not arg.rad().is_zero()
            ]
            try:
                value, *others = (mpmath.mpmathify(function(*at)) for at in (middles, *moved))
            except (ArithmeticError, ValueError, mpmath.libmp.NoConvergence):
                return self.nan
            if not all(v.imag == 0 and mpmath.isfinite(v) for v in (value, *others)):
                return self.nan
            error = 2 * sum(abs(v - value) for v in others) + abs(value) / 2**self.context.prec
            return self.widened(self.from_mpf(value.real), mpmath.mag(error) if error else -inf)


class BallKey:
    """A ball as a key."""

    def __init__(self, ball: Number) -> None:
        self.ball, self.key = ball, (ball.mid().man_exp(), ball.rad().man_exp())

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BallKey) and self.key == other.key


@cache
def arithmetic() -> Arithmetic:
    return Arithmetic()
