"""The same formula in other functions, in which it may be shorter."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations_with_replacement

import sympy as sp

from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.symbols import ordered
from se_symbolic.shortening.ratios import Ring, TooLarge, atoms_of
from se_symbolic.shortening.trees import put, visible

_MOST_DENSITIES = 12  # of which each pair is tried


def variants(expr: sp.Expr, others: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Itself, and its forms with densities for exponentials, and arccosines for arcsines."""
    if not expr.is_Add and not expr.is_Mul:
        return [expr]
    found = [expr, expr.xreplace(_as_densities(expr, others))]
    if calls := [atom for atom in atoms_of(expr) if atom.func is sp.asin]:
        ways = (lambda u: sp.pi / 2 - sp.acos(u), lambda u: sp.acos(-u) - sp.pi / 2)
        arcs = [expr.xreplace({call: way(*call.args) for call in calls}) for way in ways]
        with suppress(TooLarge):  # an arccosine pays only where its pi/2 joins another term
            found += [arc for arc in arcs if _terms(arc) <= _terms(expr)]
    return list(dict.fromkeys(found))


def _terms(expr: sp.Expr) -> int:
    return Ring([expr]).ratio(expr).terms


def _as_densities(expr: sp.Expr, others: Sequence[sp.Expr]) -> dict[sp.Expr, sp.Expr]:
    """The normal form writes phi(a)*phi(b) as one exponential, which hides a square."""
    bells = [atom for atom in atoms_of(expr) if atom.func is sp.exp]
    calls = ordered({a for formula in (expr, *others) for a in atoms_of(formula) if a.func is phi})
    if not bells or not 0 < len(calls) <= _MOST_DENSITIES:
        return {}
    try:
        ring = Ring([atom.args[0] for atom in (*bells, *calls)])
        products = {
            ring.reduced(ring.ratio(-(a.args[0] ** 2 + b.args[0] ** 2) / 2)).key: 2 * sp.pi * a * b
            for a, b in combinations_with_replacement(calls, 2)
        }
        for a in calls:
            products[ring.reduced(ring.ratio(-(a.args[0] ** 2) / 2)).key] = sp.sqrt(2 * sp.pi) * a
        return {bell: products.get(ring.ratio(bell.args[0]).key, bell) for bell in bells}
    except TooLarge:
        return {}


def with_like_densities(expr: sp.Expr) -> sp.Expr:
    """phi is even, so phi(a/s) may take the argument of a Phi(a/abs(s)) beside it."""
    if not expr.has(sp.Abs):
        return expr
    nodes = list(visible(expr))
    arguments = [node.args[0] for node in nodes if node.func is Phi and node.has(sp.Abs)]
    densities = {phi(sp.Mul(*map(_signed, sp.Mul.make_args(u)))): phi(u) for u in arguments}
    return put(expr, densities) if densities else expr


def _signed(factor: sp.Expr) -> sp.Expr:
    base, power = factor.as_base_exp()
    return base.args[0] ** power if base.func is sp.Abs and power.is_Integer else factor
