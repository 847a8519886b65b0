"""The mass function of the Poisson law."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import mpmath
import sympy as sp
from flint import arb

from se_symbolic.expressions.functions import Named

if TYPE_CHECKING:
    import numpy as np

_SLACK = 1e-9  # within which a rounded count is still whole


class PoissonMass(Named):
    """poisson_mass(k, mean) = exp(-mean)*mean**k/k!, for a whole k. It is 0 if k is negative."""

    name, tex, nargs, is_nonnegative = "poisson_mass", r"\operatorname{Pois}", 2, True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        count, mean = self.args
        return PoissonMass(count - 1, mean) - self if argindex == 2 else super().fdiff(argindex)

    def in_sympy(self) -> sp.Expr:
        count, mean = self.args
        return sp.exp(-mean) * mean**count / sp.gamma(count + 1)

    def _eval_mpmath(self) -> tuple[Any, tuple]:
        return _in_mpmath, self.args


def once(count: sp.Expr) -> sp.Expr:
    """1 at the count 0, and else 0. Unlike an indicator, it brings no cases into a formula."""
    return PoissonMass(count, 0)


def _in_mpmath(count: Any, mean: Any) -> Any:
    if abs(count - (whole := int(mpmath.nint(count)))) > _SLACK:
        return mpmath.nan
    return mpmath.exp(-mean) * mean**whole * mpmath.rgamma(whole + 1) if whole >= 0 else 0


def mass_in_balls(count: arb, mean: arb) -> arb:
    whole = count if count.is_integer() else (count.mid() + 0.5).floor().mid()
    if not abs(count.mid() - whole) < _SLACK:
        return arb.nan()
    return (-mean).exp() * mean**whole * (whole + 1).rgamma() if whole >= 0 else arb(0)


def mass_in_floats(count: np.ndarray, mean: np.ndarray) -> np.ndarray:
    import numpy as np
    from scipy.special import gammaln  # slow to import

    whole = np.where(np.abs(count - np.rint(count)) > _SLACK, np.nan, np.rint(count))
    logarithm = np.log(np.where(mean == 0, np.finfo(float).smallest_subnormal, mean))
    return np.exp(np.maximum(whole, 0) * logarithm - mean - gammaln(whole + 1))
