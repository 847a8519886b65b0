"""Means over a circular normal S = r*u, with |u| = 1, of a function of r times a power of u.

They are for a mean of S that is real, `distance`. Any other turns them by its own phase.
"""

import sympy as sp

from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.bessel import SCALED_I


def weight(turns: int, r: sp.Expr, distance: sp.Expr, variance: sp.Expr) -> sp.Expr | None:
    """For r > 0, of a normal r with that mean and half the variance. None past the known orders."""
    if turns >= len(SCALED_I):
        return None
    return 2 * sp.sqrt(sp.pi) * r / sp.sqrt(variance) * SCALED_I[turns](2 * r * distance / variance)


def moment(power: int, turns: int, distance: sp.Expr, variance: sp.Expr) -> sp.Expr | None:
    """E[r**power * u**turns] over distance**turns, by Kummer's function, or None."""
    x, a, b = distance**2 / variance, sp.Rational(turns - power, 2), turns + 1
    if a.is_Integer and a <= 0:
        start, kummer = sp.S.Zero, [[sp.S.Zero], [sp.S.One]]
    elif not a.is_Integer and turns < 2:  # the coefficients of two Bessel functions
        start = sp.Rational(2 * turns - 1, 2)
        kummer = [[1, -1], [1, 1]] if turns else [[1, 0], [1 + x, x]]
    else:
        return None
    above, here = (sp.Matrix(row) for row in kummer)
    while start > a:  # a contiguous relation of M(start, b, -x)
        above, here = here, (start * above - (2 * start - b - x) * here) / (b - start)
        start -= 1
    units = [1] if a.is_Integer else [function(x / 2) for function in SCALED_I[:2]]
    value = sp.Add(*[factor(c) * unit for c, unit in zip(here, units, strict=True)])
    scale = sp.gamma(sp.Rational(power + turns, 2) + 1) / sp.factorial(turns)
    return scale * sp.sqrt(variance) ** (power - turns) * value
