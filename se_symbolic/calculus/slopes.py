"""Gaussian means of expressions that hold derivatives, whose jumps count."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import sympy as sp

from se_symbolic.calculus.conditioning import in_one_variable
from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean, on_jumps, slope
from se_symbolic.calculus.steps import Context
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.algebra import affine, factor, monomials
from se_symbolic.expressions.derivatives import derivative, distributional, unfolded
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import Slope
from se_symbolic.expressions.pieces import ordered_pieces, rough_nodes
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.switches import If, is_smooth
from se_symbolic.expressions.symbols import ordered, private

_NO_PRODUCT = (
    "The derivative of a jump is multiplied by a function or a density that may jump at the same "
    "point, and such a product has no value. Differentiate the whole product instead."
)


def gaussian_mean(expr: sp.Expr, law: Gaussian, context: Context) -> sp.Expr:
    """E[expr]. A slope that does not depend on the variables is left in the result."""
    slopes = [node for node in outermost_slopes(expr) if node.has(*law.variables)]
    total, rest = sp.S.Zero, expr
    terms = _polynomial(expr, slopes) if slopes else None
    for powers, weight in (terms or {}).items():
        node = slopes[powers.index(1)] if sum(powers) == 1 else None
        if node and (found := _by_stein(weight, node, law, context)) is not None:
            total += found
            rest = _without(rest, slopes, powers)
    if rest.has(*slopes):
        return total + _with_impulses(rest, slopes, law, context)
    return total + mean(in_one_variable(rest, law, context), law, context)


def outermost_slopes(expr: sp.Basic) -> list[Slope]:
    if not expr.has(Slope):
        return []
    found = expr.atoms(Slope)
    inner = {node for outer in found for at in outer.outside for node in at.atoms(Slope)}
    return ordered(found - inner)


def _polynomial(expr: sp.Expr, nodes: Sequence[sp.Expr]) -> dict[tuple[int, ...], sp.Expr] | None:
    names = {node: private(f"slope {i}") for i, node in enumerate(nodes)}
    return monomials(expr.xreplace(names), names.values())


def _without(expr: sp.Expr, nodes: Sequence[sp.Expr], powers: tuple[int, ...]) -> sp.Expr:
    terms = {k: c for k, c in (_polynomial(expr, nodes) or {}).items() if k != powers}
    return sp.Add(*[c * sp.prod(map(sp.Pow, nodes, k)) for k, c in terms.items()])


def _by_stein(weight: sp.Expr, node: Slope, law: Gaussian, context: Context) -> sp.Expr | None:
    """E[weight * node] as the slope along one variable, which passes cusps and staircases too."""
    (u,), (h,), (at,) = node.variables, node.parts, node.outside
    line = affine(at, law.variables)
    if line is None or h.has(Slope):
        return None
    held = h.free_symbols - {u} | weight.free_symbols
    for variable, rate in reversed(list(zip(law.variables, line[0], strict=True))):
        if variable not in held and 0 not in context.facts.possible(rate):
            return slope(weight * replaced(h, {u: at}), variable, law, context) / rate
    return None


def _with_impulses(
    expr: sp.Expr, slopes: Sequence[Slope], law: Gaussian, context: Context
) -> sp.Expr:
    total = sp.S.Zero
    for forms, height in _by_impulses(expr, slopes, law.variables, context):
        if forms:
            total += on_jumps(height, forms, law, context)
            _check_continuous(height, forms, law, context.facts)
        else:
            total += mean(in_one_variable(height, law, context), law, context)
    return total


def _by_impulses(
    expr: sp.Expr, slopes: Sequence[Slope], variables: Sequence[sp.Symbol], context: Context
) -> list[tuple[list[sp.Expr], sp.Expr]]:
    """As a sum of terms: a Dirac delta at each of some forms, times a height."""
    impulses: dict[sp.Expr, sp.Symbol] = {}
    written = {}
    for node in slopes:
        written[node], jumps = split(node, variables, context.facts)
        for form, height in jumps.items() if context.jumps else ():
            written[node] += height * impulses.setdefault(form, sp.Dummy(real=True))
    terms = monomials(expr.xreplace(written), impulses.values())
    if terms is None or not all(affine(form, variables) for form in impulses):
        raise ComputationError(
            "The derivative of a jump may be only a factor, at a point that is linear in the "
            f"random variables. It is not so in E({expr})."
        )
    return [
        ([form for form, n in zip(impulses, powers, strict=True) for _ in range(n)], height)
        for powers, height in terms.items()
    ]


def under_a_density(
    expr: sp.Expr, variable: sp.Symbol, density: Callable[[sp.Expr], sp.Expr], context: Context
) -> tuple[sp.Expr, sp.Expr]:
    """It with its slopes taken between their jumps, and what those jumps add to its mean."""
    slopes = [node for node in outermost_slopes(expr) if node.has(variable)]
    if not slopes:
        return expr, sp.S.Zero
    smooth, jumps, facts = sp.S.Zero, sp.S.Zero, context.facts
    for forms, height in _by_impulses(expr, slopes, [variable], context):
        if not forms:
            smooth += height
            continue
        if len(forms) > 1:
            raise ComputationError("A jump is squared, or multiplied by another, in one variable.")
        rate = forms[0].diff(variable)
        point = factor(variable - forms[0] / rate)
        weighted = unfolded(height) * density(variable)
        left, right = _sides(weighted, variable, point, facts)
        if facts.sign(factor(left - right)):
            raise ComputationError(_NO_PRODUCT)
        jumps += left / abs(rate)
    return smooth, jumps


def _sides(
    h: sp.Expr, variable: sp.Symbol, point: sp.Expr, facts: Facts
) -> tuple[sp.Expr, sp.Expr]:
    """Its limits from the left and from the right."""
    away = sp.Dummy(real=True)
    left, right = (
        ordered_pieces(If(side * (variable - point), h, away), variable, facts)[::side][1].expr
        for side in (-1, 1)
    )
    if any(rough_nodes(left + 2 * right)):
        raise ComputationError(_NO_PRODUCT)
    return left.xreplace({variable: point}), right.xreplace({variable: point})


def _check_continuous(
    height: sp.Expr, forms: Sequence[sp.Expr], law: Gaussian, facts: Facts
) -> None:
    for form in forms:
        variable = next((v for v in law.variables if form.has(v)), None)
        if variable is None or law.variance(form) == 0:
            continue
        own, there = (
            distributional(unfolded(height), variable, law.variables, facts),
            law.given(form),
        )
        if own is None or any(there.variance(f) == there.mean(f) == 0 for f in own.jumps):
            raise ComputationError(_NO_PRODUCT)


def split(
    node: Slope, variables: Sequence[sp.Symbol], facts: Facts
) -> tuple[sp.Expr, dict[sp.Expr, sp.Expr]]:
    """Its smooth part, and the height of each jump by the form that is 0 there."""
    (at,), u = node.outside, sp.Dummy(real=True)
    if at == node.variables[0] and at not in variables:
        u = at  # a parameter or a quantity, of which the facts may speak
    h = unfolded(node.parts[0].xreplace({node.variables[0]: u}))
    along = [u] if at.has(*variables) else []
    along += [variable for variable in variables if variable in h.free_symbols]
    h = without_jumps(h, list(dict.fromkeys([u, *along])), facts)
    found = distributional(h, u, along, facts)
    if found is None:
        raise ComputationError(
            f"The jumps of {node} have no formula. Take its mean alone, with no other factor."
        )
    smooth = found.smooth if found.jumps else derivative(h, u, facts)
    jumps = {
        form.xreplace({u: at}): height.xreplace({u: at}) for form, height in found.jumps.items()
    }
    return smooth.xreplace({u: at}), jumps


def without_jumps(expr: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> sp.Expr:
    """With its slopes in the variables written out, where a jump could not be counted."""
    for node in outermost_slopes(expr):
        if node.has(*variables):
            smooth, jumps = split(node, variables, facts)
            if jumps:
                raise ComputationError(
                    "A jump is counted only in a first derivative, at a point whose noise has a "
                    "density."
                )
            expr = expr.xreplace({node: smooth})
    return expr


def pointwise(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """With each slope taken between its jumps, as it is where nothing is random. At a kink it is
    the mean of both sides, which is its limit in small noise."""

    def value(node: Slope) -> sp.Expr:
        (u,), (h,), (at,) = node.variables, node.parts, node.outside
        h, at = pointwise(h, facts), pointwise(at, facts)
        if at.is_number and h.free_symbols == {u} and not is_smooth(h):
            found = distributional(h, u, [u], facts)
            if found and any(form.xreplace({u: at}) == 0 for form in found.jumps):
                raise ComputationError(f"{node} is infinite: its point sits on a jump.")
        slope = derivative(h, u, facts)
        if at.is_number and not is_smooth(slope):  # switches need not take the same side of a break
            with suppress(ComputationError):
                slope = sp.Add(*_sides(slope, u, at, facts)) / 2
        return slope.xreplace({u: at})

    return expr.xreplace({node: value(node) for node in outermost_slopes(expr)})
