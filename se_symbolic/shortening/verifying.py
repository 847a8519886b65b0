"""Whether a short formula equals the one that it replaces. Nothing of the search is trusted."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import sympy as sp

from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.expressions.symbols import symbols_of
from se_symbolic.shortening.ratios import (
    MOST_TERMS,
    Polynomial,
    Ratio,
    Ring,
    TooLarge,
    is_root,
    substituted,
)
from se_symbolic.shortening.trees import children, evaluated, mapped, with_children

_MOST_TIDIED = 80  # terms of a difference that the normal form is asked about
_MOST_TERMS_PROVED = 5 * MOST_TERMS  # a formula grows as its helpers are written out
Equations = Sequence[tuple[sp.Expr, sp.Expr]]


def is_equal(first: sp.Expr, second: sp.Expr, facts: Facts, earlier: Equations = ()) -> bool:
    """Wherever both are defined and the earlier equations hold. False if it cannot be proved.

    Each root and argument is put in the normal form. The earlier names are then eliminated from the
    difference, latest first, and what is left must be 0 in the normal form.
    """
    if first == second:
        return True
    with suppress(TooLarge, ZeroDivisionError):  # most need no normal form
        if _difference(first, second, _bearing(earlier, first, second))[1].is_zero():
            return True
    try:
        first, second = _normal(first, facts), _normal(second, facts)
        rules = [(name, _normal(f, facts)) for name, f in _bearing(earlier, first, second)]
        ring, gap = _difference(first, second, rules)
        return gap.is_zero() or (len(gap) <= _MOST_TIDIED and tidy(ring.expr(gap), facts) == 0)
    except (TooLarge, ZeroDivisionError):
        return False


def _bearing(earlier: Equations, first: sp.Expr, second: sp.Expr) -> Equations:
    """Those whose names the two formulas lead to, latest first."""
    found, symbols = [], symbols_of(first) | symbols_of(second)
    for name, formula in reversed(earlier):
        if not symbols.isdisjoint(symbols_of(name)):
            found.append((name, formula))
            symbols |= symbols_of(formula)
    return found


def _difference(first: sp.Expr, second: sp.Expr, rules: Equations) -> tuple[Ring, Polynomial]:
    """Its numerator, with the names of the rules eliminated in turn."""
    ring = Ring([first, second, *[side for rule in rules for side in rule]], _MOST_TERMS_PROVED)
    (a, b), (c, d) = ring.ratio(first), ring.ratio(second)
    shared = b.gcd(d)
    gap = _numerator(ring, a * (d / shared) - c * (b / shared))
    for name, formula in rules:
        if (ratio := Ratio(gap, ring.one)).holds(monomial := ring.ratio(name).top):
            gap = _numerator(ring, substituted(ratio, monomial, ring.ratio(formula)).top)
    return ring, gap


def _numerator(ring: Ring, polynomial: Polynomial) -> Polynomial:
    top = ring.reduced(Ratio(polynomial, ring.one)).top
    if len(top) > MOST_TERMS:
        raise TooLarge
    return top


@lru_cache(maxsize=2_000)
def _normal(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """With equal calls, roots and means written alike."""
    if expr.is_Add or expr.is_Mul or expr.is_Pow and expr.exp.is_Integer or not children(expr):
        return mapped(expr, lambda part: _normal(part, facts))
    if isinstance(expr, Expect) or expr.is_Piecewise or expr.has(Expect):
        return mapped(expr, lambda part: _as_one_fraction(_normal(part, facts)))
    if is_root(expr):
        return tidy(evaluated(expr), facts)
    arguments = [_as_one_fraction(_normal(arg, facts)) for arg in expr.args]
    found = with_children(expr, tuple(tidy(argument, facts) for argument in arguments))
    return sp.pi / 2 - sp.asin(found.args[0]) if found.func is sp.acos else found


def _as_one_fraction(expr: sp.Expr) -> sp.Expr:
    ring = Ring([expr])
    top, bottom = ring.reduced(ring.ratio(expr))
    return ring.expr(top) / ring.expr(bottom)
