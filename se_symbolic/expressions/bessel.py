"""Modified Bessel functions without their exponential growth, so that they stay within float64."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import mpmath
import sympy as sp
from flint import arb, ctx

from se_symbolic.expressions.balls import precision
from se_symbolic.expressions.functions import Kummer, Named

if TYPE_CHECKING:
    import numpy as np


class ScaledI(Named):
    """exp(-t)*besseli(order, t). Each order is a function of its own, as numerics have it."""

    order: int
    nargs = 1

    @classmethod
    def eval(cls, t: sp.Expr) -> sp.Expr | None:
        return sp.besseli(cls.order, t) if t == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        (t,), n = self.args, self.order
        if n + 1 < len(SCALED_I):
            return (SCALED_I[abs(n - 1)](t) + SCALED_I[n + 1](t)) / 2 - self
        return SCALED_I[n - 1](t) - n * self / t - self

    def in_sympy(self) -> sp.Expr:
        return sp.exp(-self.args[0]) * sp.besseli(self.order, *self.args)

    def _eval_mpmath(self) -> tuple[Any, tuple]:
        return lambda t: mpmath.exp(-t) * mpmath.besseli(self.order, t), self.args

    @classmethod
    def in_balls(cls, t: arb) -> arb:
        return t.bessel_i(cls.order, scaled=True)

    @classmethod
    def in_floats(cls, t: np.ndarray) -> np.ndarray:
        import numpy as np
        from scipy import special  # slow to import

        n = cls.order
        found = (special.i0e, special.i1e)[n](t) if n < 2 else special.ive(n, t)
        return found * np.exp(np.abs(t) - t)

    @staticmethod
    def steepness(t: Any, value: Any) -> Any:
        """The slope is the mean of (cos(a) - 1)*cos(order*a)*exp(t*(cos(a) - 1)) over an angle."""
        import numpy as np  # slow to import

        return 3 * np.exp(np.abs(t) - t) / (1 + np.maximum(t, 0)) ** 1.5


class ScaledI0(ScaledI):
    name, order, is_positive = "i0e", 0, True


class ScaledI1(ScaledI):
    name, order = "i1e", 1


class ScaledI2(ScaledI):
    name, order = "i2e", 2


class ScaledI3(ScaledI):
    name, order = "i3e", 3


SCALED_I = (ScaledI0, ScaledI1, ScaledI2, ScaledI3)


def without_growth(call: sp.Expr) -> sp.Expr | None:
    """besseli as an exponential times a bounded function, if its order has one."""
    if call.func is not sp.besseli or call.args[0] not in range(len(SCALED_I)):
        return None
    n, t = call.args
    return sp.sign(t) ** (n % 2) * sp.exp(abs(t)) * SCALED_I[int(n)](abs(t))


class FallOfI0(Named):
    """(-d/dt)**n of exp(-t)*besseli(0, t), which as a sum of Bessel functions would cancel."""

    name, nargs, is_positive = "fall_of_i0e", 2, True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -FallOfI0(self.args[0] + 1, self.args[1])

    def in_sympy(self) -> sp.Expr:
        return _fall(Kummer, sp.binomial, *self.args)

    def _eval_mpmath(self) -> tuple[Any, tuple]:
        return lambda n, t: _fall(mpmath.hyp1f1, mpmath.binomial, mpmath.mpf(n), t), self.args

    @staticmethod
    def in_balls(n: arb, t: arb) -> arb:
        return _fall(
            lambda a, b, u: u.hypgeom_1f1(a, b), lambda a, b: a.bin(int(b.unique_fmpz())), n, t
        )

    @staticmethod
    def in_floats(n: np.ndarray, t: np.ndarray) -> np.ndarray:
        import numpy as np
        from scipy import special  # slow to import

        return _fall(special.hyp1f1, special.binom, np.rint(n), t)


def _fall(kummer: Callable[..., Any], binomial: Callable[..., Any], n: Any, t: Any) -> Any:
    return binomial(2 * n, n) / 2**n * kummer((2 * n + 1) / 2, n + 1, -2 * t)


class ScaledBesselK(Named):
    """exp(t)*besselk(n, t), for n = 0 or 1."""

    name, nargs, is_positive = "scaled_besselk", 2, True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        n, t = self.args
        return self - ScaledBesselK(1 - n, t) - n * self / t

    def in_sympy(self) -> sp.Expr:
        return sp.exp(self.args[1]) * sp.besselk(*self.args)

    def _eval_mpmath(self) -> tuple[Any, tuple]:
        return lambda n, t: mpmath.exp(t) * mpmath.besselk(n, t), self.args

    @staticmethod
    def in_balls(n: arb, t: arb) -> arb:
        """Below its asymptotic range Arb sums a series, if it has bits to spare, and else
        integrates, a thousand times slower. The logarithm is less steep than that of t."""
        if not t > 0:
            return arb.nan()
        with precision(ctx.prec + (int(8 * float(t)) + 10 if 2 * t < ctx.prec else 0)):
            value = t.mid().bessel_k(n, scaled=True)
        return value * (1 + arb(0, (t.rad() / t.lower()).upper()))

    @staticmethod
    def in_floats(n: np.ndarray, t: np.ndarray) -> np.ndarray:
        from scipy import special  # slow to import

        return (special.k0e, special.k1e)[round(float(n))](t)
