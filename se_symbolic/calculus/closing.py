"""Splitting an integrand into the part that the rules close and the part that they do not."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.moments import NoRule
from se_symbolic.calculus.rules import closed_form
from se_symbolic.calculus.steps import Context, Mean
from se_symbolic.calculus.terms import (
    Gates,
    Terms,
    as_gates,
    expanded,
    in_family_words,
    is_tame,
    sorted_factors,
    total,
)
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.growth import parity
from se_symbolic.expressions.pieces import Cell, Piece, indicator, pieces
from se_symbolic.expressions.products import added, times
from se_symbolic.expressions.switches import is_smooth, without_ifs

Parts = list[tuple[Cell, sp.Expr]]  # coefficients on cells
Split = Callable[[sp.Expr], list[Piece]]


def close(expr: sp.Expr, law: Gaussian, context: Context) -> tuple[sp.Expr, Terms, sp.Expr]:
    """E[expr] as a closed form, plus the means of some tame terms, plus the mean of the rest.

    The rest stays in one piece: its terms may diverge one by one, as in (1 - cos(x))/x**2.
    """
    variables = law.variables
    if not context.rules:
        return sp.S.Zero, {}, expr
    summands = sp.Add.make_args(expr)
    tame = [term for term in summands if is_tame(term, variables, context.facts)]
    wild = sp.Add(*[term for term in summands if term not in tame])
    terms = expanded(added(tame), variables)
    context.note(
        "linearity",
        law,
        lambda: (Mean(expr), Mean(wild) + total({Mean(k): c for k, c in terms.items()})),
    )
    if not any(m != 0 for m in law.means):
        odd = {k: terms.pop(k) for k in list(terms) if parity(k, variables) == -1}
        context.note("parity", law, lambda: (Mean(total(odd)), 0))
    # In one variable a term such as tanh(x)*soft(x, a) reads best as it was written.
    split = cache(partial(pieces, variables=variables, facts=context.facts))
    kept = {
        k: c
        for k, c in terms.items()
        if len(variables) == 1 and _has_no_rule(k, split, law, context)
    }
    closed, left = _by_rules({k: c for k, c in terms.items() if k not in kept}, split, law, context)
    if wild != 0:
        with suppress(NoRule):
            closed += _by_rules({wild: sp.S.One}, split, law, context, every=True)[0]
            wild = sp.S.Zero
    return closed, expanded(total(kept) + left, variables), wild


def _has_no_rule(product: sp.Expr, split: Split, law: Gaussian, context: Context) -> bool:
    def unknown(expr: sp.Expr) -> bool:
        terms = expanded(in_family_words(expr, law.variables, context.facts), law.variables)
        return all(sorted_factors(term, law.variables) is None for term in terms)

    # The first test asks nothing about the order of break points.
    if unknown(times(*filter(is_smooth, sp.Mul.make_args(product)))):
        return True
    found = [piece.expr for piece in split(product) if piece.expr != 0]
    return bool(found) and all(map(unknown, found))


def _by_rules(
    terms: Terms, split: Split, law: Gaussian, context: Context, every: bool = False
) -> tuple[sp.Expr, sp.Expr]:
    """The closed form and the integrand that is left; with `every`, nothing may be left."""
    variables, facts = law.variables, context.facts
    by_product: dict[sp.Expr, Parts] = defaultdict(list)
    for term, coefficient in terms.items():
        found = split(term)
        if len(found) > 1:
            _note_pieces(term, found, law, context)
        for piece in found:
            smooth = in_family_words(piece.expr, variables, facts)
            for product, c in expanded(smooth, variables).items():
                by_product[product].append((piece.cell, times(coefficient, c)))
    closed, left = [], []
    for product, parts in by_product.items():
        value, rest = _on_cells(product, parts, law, context)
        if every and rest != 0:
            raise NoRule
        closed.append(value)
        left.append(rest)
    return added(closed), added(left)


def _on_cells(
    product: sp.Expr, parts: Parts, law: Gaussian, context: Context
) -> tuple[sp.Expr, sp.Expr]:
    """E[product * the coefficients on their cells], or else the integrand."""
    known = sorted_factors(product, law.variables)
    if known and known.real_powers:
        gated = _away_from(known.real_powers[0][0], parts, law, context)
    else:
        gated = as_gates(parts, context.facts)
    if known and gated is not None:
        with suppress(NoRule):
            values = [times(c, closed_form(known, g, law, context)) for g, c in gated.items()]
            return added(values), sp.S.Zero
    # Outside its own cells the product may be undefined, so only a tame one is spread further.
    if gated is not None and is_tame(product, law.variables, context.facts):
        weight = sp.Add(*[c * sp.Mul(*map(sp.Heaviside, gates)) for gates, c in gated.items()])
    else:
        weight = sp.Add(*[c * indicator(cell) for cell, c in parts])
    return sp.S.Zero, without_ifs(product) * weight


def _away_from(
    base: sp.Expr, parts: Parts, law: Gaussian, context: Context
) -> dict[Gates, sp.Expr] | None:
    """Intervals as differences of half-lines that stay clear of the zero of a power's base."""
    sums = defaultdict(list)
    for cell, coefficient in parts:
        if len(cell) != 1:
            return None
        (strip,) = cell
        zero = factor(
            strip.form - base * law.variance(strip.form) / (law.between(base, strip.form) or 1)
        )
        if zero.has(*law.variables):
            return None
        rightward = strip.low is not None and not context.facts.positive(zero - strip.low)
        if not rightward and (strip.high is None or context.facts.positive(strip.high - zero)):
            return None
        near, far = (strip.low, strip.high)[:: 1 if rightward else -1]
        for end, sign in ((near, 1), (far, -1)):
            if end is not None:
                sums[((strip.form - end) * (1 if rightward else -1),)].append(sign * coefficient)
    return {gates: c for gates, found in sums.items() if (c := factor(sp.Add(*found))) != 0}


def _note_pieces(term: sp.Expr, found: list[Piece], law: Gaussian, context: Context) -> None:
    means = (Mean(without_ifs(piece.expr) * indicator(piece.cell)) for piece in found)
    context.note("split at the break points", law, lambda: (Mean(term), sp.Add(*means)))
