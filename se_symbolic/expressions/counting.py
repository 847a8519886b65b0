"""The mass function of the Poisson law, and the cumulants of its posterior."""

from collections.abc import Callable
from math import comb, log
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from flint import arb, ctx

from se_symbolic.expressions.functions import Named

_MODE_BITS, _MOST_TERMS = 24, 5_000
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
    from scipy.special import gammaln  # slow to import

    whole = np.where(np.abs(count - np.rint(count)) > _SLACK, np.nan, np.rint(count))
    logarithm = np.log(np.where(mean == 0, np.finfo(float).smallest_subnormal, mean))
    return np.exp(np.maximum(whole, 0) * logarithm - mean - gammaln(whole + 1))


class PoissonCumulant(Named):
    """The n-th cumulant of the law on the counts with weights exp(a*k - b*k**2)/k!, which is that
    of a Poisson variable seen in normal noise."""

    name, nargs = "poisson_cumulant", 3

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        n, a, b = self.args
        if argindex == 2:
            return PoissonCumulant(n + 1, a, b)
        # The logarithm of the sum obeys a heat equation.
        terms = [
            sp.binomial(n, j) * PoissonCumulant(j + 1, a, b) * PoissonCumulant(n - j + 1, a, b)
            for j in range(n + 1)
        ]
        return -PoissonCumulant(n + 2, a, b) - sp.Add(*terms)

    def _eval_mpmath(self) -> tuple[Any, tuple]:
        return lambda *args: mpmath.nan, self.args  # only the balls and the floats have it


def _cumulant(moments: list[Any], centre: Any) -> Any:
    """The last one, from the sums of the powers of k - centre."""
    scaled, found = [moment / moments[0] for moment in moments], [centre]
    for n in range(1, len(moments)):
        earlier = [comb(n - 1, j - 1) * found[j] * scaled[n - j] for j in range(1, n)]
        found.append(scaled[n] - sum(earlier))
    return found[-1] + centre if len(moments) == 2 else found[-1]


def _mode(a: Any, b: Any, log: Callable[[Any], Any]) -> Any:
    """The first count whose successor weighs less, up to 2**_MODE_BITS."""
    count = 0 * a
    for bit in reversed(range(_MODE_BITS)):
        trial = count + 2**bit
        count = count + 2**bit * (a - b * (2 * trial - 1) - log(trial) > 0)
    return count


def cumulant_in_balls(order: arb, a: arb, b: arb) -> arb:
    """Outward from the mode. The weights fall ever faster, so a geometric series bounds them."""
    n, centre = round(float(order)), round(_mode(float(a), float(b), log))
    moments, shrink = [arb(1)] + [arb(0)] * n, (-2 * b).exp()
    for side in (1, -1):
        weight, growth = arb(1), (side * (a - b * (2 * centre + side))).exp()
        for gap in range(1, _MOST_TERMS if side > 0 else centre + 1):
            ratio = growth / (centre + gap) if side > 0 else growth * (centre - gap + 1)
            weight, growth = weight * ratio, growth * shrink
            moments = [total + weight * (side * gap) ** j for j, total in enumerate(moments)]
            if gap == 1:
                negligible = weight.mid() * arb((1, -ctx.prec))
            last = weight * gap**n
            if last < negligible and (rate := ratio * (1 + arb(1) / gap) ** n) < 1:
                rest = arb(0, (last / (1 - rate)).abs_upper())
                moments = [total + rest for total in moments]
                break
        else:
            if side > 0:
                return arb.nan()
    return _cumulant(moments, centre)


def cumulant_in_floats(order: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    from scipy.special import gammaln  # slow to import

    a, b = (x[..., None] for x in np.broadcast_arrays(a, b))
    centre = _mode(a, b, np.log)
    spread = np.nan_to_num(1 / np.sqrt(2 * b + 1 / (centre + 1))).max()
    gaps = np.arange(-(reach := int(min(12 + 10 * spread, _MOST_TERMS))), reach + 1.0)
    logs = gaps * (a - b * (2 * centre + gaps)) - gammaln(centre + gaps + 1) + gammaln(centre + 1)
    weights = np.exp(np.where(centre + gaps < 0, -np.inf, logs))
    found = _cumulant([weights @ gaps**j for j in range(round(float(order)) + 1)], centre[..., 0])
    return np.where(weights[..., -1] < np.finfo(float).eps, found, np.nan)
