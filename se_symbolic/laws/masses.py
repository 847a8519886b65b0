"""A law on whole numbers from the formula of its masses: checked, recognised and normalised."""

from dataclasses import replace

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.counting import PoissonMass
from se_symbolic.expressions.expectation import ARGUMENT as X
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.ranges import signs
from se_symbolic.laws.combs import Comb, Formulated, NegativeBinomial, Poisson, summed
from se_symbolic.laws.counted import Counted
from se_symbolic.laws.densities import FAR, falling
from se_symbolic.laws.protocol import Requirement, still_open
from se_symbolic.laws.slabs import End

_INFINITE = "The mass function cannot be normalised: its sum is infinite."
_NEGATIVE = "The mass function must not be negative."


def from_masses(h: sp.Expr, low: End, high: End) -> Counted:
    """At least one end is open. With parameters it is checked in full once they have values."""
    sides = [(low, 1)] if low is not None else [(high, -1)] if high is not None else []
    combs, needs, is_verified = list[Comb](), list[Requirement](), True
    for start, step in sides or [(sp.S.Zero, 1), (-sp.S.One, -1)]:
        shape = _along(h, start, step)
        if shape.free_symbols <= {X}:
            _check_signs(shape, start, step)
        if shape != 0:
            comb = _recognised(shape, needs) or _formulated(shape, needs)
            combs.append(replace(comb, start=start, step=step))
            is_plain = shape.free_symbols <= {X} or not isinstance(comb, Formulated)
            is_verified &= is_plain or -1 not in signs(shape, Facts([X >= 0]))
    if not combs:
        raise InputError("The mass function cannot be normalised: it is 0 everywhere.")
    requirements = still_open(needs)
    closed = [comb.closed_sum(sp.S.One, X) for comb in combs]
    mass = summed(tuple(combs), sp.S.One, X) if None in closed else sp.Add(*closed)
    return Counted(
        tuple(comb.weighted(1 / mass) for comb in combs),
        requirements=requirements,
        is_verified=is_verified,
    )


def _along(h: sp.Expr, start: sp.Expr, step: int) -> sp.Expr:
    """In the count from the start, whose sign settles such things as abs(x)."""
    count = sp.Dummy(nonnegative=True)
    there = h.xreplace({X: start + step * count})

    def unsigned(order: sp.Expr, u: sp.Expr) -> sp.Expr:
        is_whole = all(c.is_Integer for c in coefficients(order, count) or [sp.S.Half])
        return sp.besseli(abs(order) if is_whole else order, u)

    return there.replace(sp.besseli, unsigned).xreplace({count: X})


def _check_signs(shape: sp.Expr, start: sp.Expr, step: int) -> None:
    from se_symbolic.laws.tabulating import faulty_counts  # slow to import

    for count in faulty_counts(shape):
        value = shape.xreplace({X: sp.Integer(count)}).evalf(30)
        if not (value.is_finite and value.is_nonnegative):
            fault = "negative" if value.is_extended_negative else "not a finite real number"
            raise InputError(
                f"The mass function is {fault} at x = {start + step * count}. Check its range."
            )


def _ratio(part: sp.Expr) -> sp.Expr:
    """Of one factor at X + 1 to that at X."""
    base, power = part.as_base_exp()
    if not base.has(X) and (line := coefficients(power, X, 1)):
        return base ** line[1] if line[1:] else sp.S.One
    if base.func in (sp.gamma, PoissonMass) and not sp.Tuple(
        base.args[0] - X, *base.args[1:], power
    ).has(X):
        u, *mean = base.args
        return (mean[0] / (u + 1) if mean else u) ** power
    return part.xreplace({X: X + 1}) / part


def _recognised(shape: sp.Expr, needs: list[Requirement]) -> Comb | None:
    """As a law with closed moments."""
    ratio = factor((X + 1) * sp.Mul(*map(_ratio, sp.Mul.make_args(shape))))
    line, first = coefficients(ratio, X, 1), shape.xreplace({X: sp.S.Zero})
    if line is None or first == 0:
        return None
    level, slope = (*map(factor, line), sp.S.Zero)[:2]
    if slope.is_negative or level.is_negative:
        return None
    needs += [(first > 0, _NEGATIVE), (level >= 0, _NEGATIVE)]
    if slope == 0:
        return Poisson(level, weight=first * sp.exp(level))
    needs += [(slope >= 0, _NEGATIVE), (slope < 1, _INFINITE)]
    size = factor(level / slope)
    return NegativeBinomial(size, slope, weight=first / (1 - slope) ** size)


def _formulated(shape: sp.Expr, needs: list[Requirement]) -> Comb:
    shape = _with_gammas_paired(shape)
    far = shape.replace(sp.rf, sp.Pow).xreplace({X: FAR})  # SymPy's limits of others may not end
    is_plain = all(c.func in (sp.log, sp.exp) for c in far.atoms(sp.Function) if c.has(FAR))
    decay = falling(far, sp.log(FAR)) if is_plain else None
    if decay is not None:
        needs.append((decay > 1, _INFINITE))
    return Formulated(shape, decay=sp.oo if decay is None else decay)


def _with_gammas_paired(shape: sp.Expr) -> sp.Expr:
    """A ratio of two grows as a power, where each alone overflows."""
    calls = [c for c in sorted(shape.atoms(sp.gamma), key=str) if not (c.args[0] - X).has(X)]
    powers = shape.as_powers_dict()
    above, below = ([call for call in calls if powers[call] == n] for n in (1, -1))
    for top, bottom in zip(above, below, strict=False):
        shape *= bottom / top * sp.rf(bottom.args[0], top.args[0] - bottom.args[0])
    return shape
