"""Derivatives that keep their jumps. SymPy's `diff` drops them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import is_regular
from se_symbolic.expressions.pieces import indicator, is_rough, pieces
from se_symbolic.expressions.switches import If, is_smooth, with_ifs, without_ifs


@dataclass(frozen=True)
class Distribution:
    """smooth + the sum of height * DiracDelta(form) over the jumps."""

    smooth: sp.Expr
    jumps: dict[sp.Expr, sp.Expr]


def derivative(expr: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """The derivative between the break points. That of an undefined f is named f'."""
    return without_ifs(_derivative(with_ifs(expr, (variable,)), variable))


def _derivative(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    if x not in expr.free_symbols or expr.func is sp.floor:
        return sp.S.Zero
    if expr.func is If:
        return If(expr.args[0], *[_derivative(branch, x) for branch in expr.args[1:]])
    if is_smooth(expr) and not expr.atoms(AppliedUndef):
        found = expr.diff(x)
        if found.has(sp.Derivative):
            raise InputError(f"SymPy knows no derivative of {expr}. Use other functions.")
        return found
    total = sp.S.Zero
    for i, arg in enumerate(expr.args):
        if (inner := _derivative(arg, x)) != 0:
            total += _partial(expr, i) * inner
    return total


def _partial(call: sp.Expr, index: int) -> sp.Expr:
    """With respect to one argument."""
    if isinstance(call, AppliedUndef):
        name = f"{call.name}'" if len(call.args) == 1 else f"∂{index + 1}{call.name}"
        return sp.Function(name)(*call.args)
    stand_ins = [arg if arg.is_Number else sp.Dummy(real=True) for arg in call.args]
    partial = call.func(*stand_ins).diff(stand_ins[index])
    return partial.xreplace(dict(zip(stand_ins, call.args, strict=True)))


def distributional(
    expr: sp.Expr, variable: sp.Symbol, variables: Sequence[sp.Symbol], facts: Facts
) -> Distribution | None:
    """The derivative as a distribution.

    None where a break point has no formula, or where the derivative may be unbounded.
    """
    smooth, heights = [], defaultdict(list)
    for term in sp.Add.make_args(expr):
        for piece in pieces(term, variables, facts) if variable in term.free_symbols else ():
            slope = derivative(piece.expr, variable)
            rough = is_rough(piece.expr, variables)
            if rough or not all(is_regular(e, variables, facts) for e in (piece.expr, slope)):
                return None
            smooth.append(slope * indicator(piece.cell))
            for strip in piece.cell:
                others = indicator(tuple(other for other in piece.cell if other != strip))
                height = strip.form.diff(variable) * without_ifs(piece.expr) * others
                for end, sign in ((strip.low, 1), (strip.high, -1)):
                    if end is not None:
                        heights[strip.form - end].append(sign * height)
    jumps = {form: sp.Add(*parts) for form, parts in heights.items()}
    return Distribution(sp.Add(*smooth), {k: h for k, h in jumps.items() if factor(h) != 0})
