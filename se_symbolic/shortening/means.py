"""Means that stay open, with their mirror images folded and their integrands shortened."""

from collections.abc import Iterator

import sympy as sp

from se_symbolic.expressions.algebra import separated
from se_symbolic.expressions.expectation import NORMAL, Expect
from se_symbolic.expressions.functions import Phi
from se_symbolic.expressions.products import times
from se_symbolic.expressions.rebuilding import applied, replaced
from se_symbolic.shortening.rewriting import Rewriter
from se_symbolic.shortening.trees import cost, evaluated, mapped, scaled, size, visible
from se_symbolic.shortening.verifying import is_equal

_LONGEST = 400  # the size of an integrand that is still worked on


def as_shown(expr: sp.Expr) -> sp.Expr:
    """Without the forms in which its means are computed."""
    if isinstance(expr, Expect):
        expr = expr.shown
        expr = Expect.binding(expr.variables, (*expr.parts[:3], False))
    return mapped(expr, as_shown) if expr.has(Expect) else expr


def with_short_means(expr: sp.Expr, rewriter: Rewriter) -> sp.Expr:
    """Each mean is shown anew, and still computed as it was."""
    if not expr.has(Expect):
        return expr
    number, node = expr.as_coeff_Mul(rational=True)
    if not isinstance(node, Expect):
        return mapped(expr, lambda child: with_short_means(child, rewriter))
    # Where a law depends on a normal, a mirror would not reach it.
    if not node.is_standard or size(node) > _LONGEST or node.shown.integrand.has(Expect):
        return expr
    options = [(expr, expr, expr)]
    for integrand in _integrands(node.shown, rewriter):
        short = rewriter.shortest(integrand)
        share, rest = _pulled_out(short, node)
        shown = Expect.binding(node.shown.variables, (rest, *node.shown.parts[1:3], False))
        inside = times(node.integrand, 1 / share)
        computed = Expect.binding(node.variables, (inside, *node.parts[1:3], shown))
        options.append((times(number * share, computed), short, integrand))
    options.sort(key=lambda option: (cost(option[0]), _minus_signs(option[0])))
    return next(option for option, new, old in options if is_equal(new, old, rewriter.facts))


def _pulled_out(integrand: sp.Expr, node: Expect) -> tuple[sp.Expr, sp.Expr]:
    """The factors that are fixed and positive, and the rest."""
    parts = sp.Mul.make_args(integrand)
    fixed = [p for p in parts if not p.has(*node.shown.variables) and p.is_positive]
    return times(*fixed), times(*[part for part in parts if part not in fixed])


def _minus_signs(expr: sp.Expr) -> int:
    """Within its calls."""
    calls = [node for node in visible(as_shown(expr)) if node.is_Function]
    return sum(bool(node.is_Rational and node < 0) for call in calls for node in visible(call))


def _integrands(node: Expect, rewriter: Rewriter) -> Iterator[sp.Expr]:
    """Others with the same mean."""
    normals = [name for name, law in node.bindings if law == NORMAL]
    stated = node.integrand
    forms = [stated, _as_tanh(stated), _folded(stated, normals, rewriter)]
    for form in dict.fromkeys(forms):
        yield from dict.fromkeys([form, _mirrored(form, normals)])


def _mirrored(integrand: sp.Expr, normals: list[sp.Symbol]) -> sp.Expr:
    return replaced(evaluated(integrand), {name: -name for name in normals})


def _as_tanh(integrand: sp.Expr) -> sp.Expr:
    """1/(1 + exp(2*u)) is (1 - tanh(u))/2."""
    if integrand.is_Pow and integrand.exp == -1 and (call := integrand.base - 1).func is sp.exp:
        return scaled(sp.S.Half, 1 - applied(sp.tanh, call.args[0] / 2))
    return mapped(integrand, _as_tanh) if integrand.is_Mul or integrand.is_Add else integrand


def _folded(integrand: sp.Expr, normals: list[sp.Symbol], rewriter: Rewriter) -> sp.Expr:
    """Two terms that are mirror images have the same mean.

    It is finite for each if they are not negative, or if the integrand was stated with them.
    """
    scale, rest = separated(integrand, normals)
    terms = [half for term in sp.Add.make_args(rest) for half in _halves(term)]
    if len(terms) == 1:
        return integrand
    kept: list[sp.Expr] = []
    for term in terms:
        image = _mirrored(term, normals)
        twins = [other for other in kept if is_equal(other, image, rewriter.facts)]
        if twins and term.as_independent(*normals, as_Add=False)[1].is_nonnegative:
            kept[kept.index(twins[0])] = 2 * min(term, twins[0], key=size)
        else:
            kept.append(term)
    return scale * sp.Add(*kept) if len(kept) < len(terms) else integrand


def _halves(term: sp.Expr) -> list[sp.Expr]:
    """1/(Phi(u)*Phi(-u)) is 1/Phi(u) + 1/Phi(-u)."""
    parts = sp.Mul.make_args(term)
    for part in parts:
        if part.is_Pow and part.exp == -1 and part.base.func is Phi:
            other = Phi(-part.base.args[0])
            if 1 / other in parts:
                return [term * part.base, term * other]
    return [term]
