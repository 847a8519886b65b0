"""Derivatives that keep their jumps. SymPy's `diff` drops them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Defined, Named, phi
from se_symbolic.expressions.growth import varying_parts, with_forms
from se_symbolic.expressions.pieces import indicator, pieces, rough_nodes
from se_symbolic.expressions.products import added, power, times
from se_symbolic.expressions.rebuilding import applied, replaced
from se_symbolic.expressions.records import record
from se_symbolic.expressions.switches import SWITCHES, If, depends, is_smooth, with_ifs, without_ifs

_U = sp.Dummy(real=True)


class Distribution(NamedTuple):
    """smooth + the sum of height * DiracDelta(form) over the jumps."""

    smooth: sp.Expr
    jumps: dict[sp.Expr, sp.Expr]


def derivative(expr: sp.Expr, variable: sp.Symbol, facts: Facts | None = None) -> sp.Expr:
    """The derivative between the break points. That of an undefined f is named f'."""
    return without_ifs(derivative_with_ifs(expr, variable, facts))


def derivative_with_ifs(expr: sp.Expr, variable: sp.Symbol, facts: Facts | None) -> sp.Expr:
    return _derivative(with_ifs(expr, (variable,)), variable, facts)


def _derivative(expr: sp.Expr, x: sp.Symbol, facts: Facts | None) -> sp.Expr:
    if not depends(expr, (x,)) or expr.func is sp.floor:
        return sp.S.Zero
    if isinstance(expr, Binder):
        return expr.derivative(x, facts)
    if expr.func is If:
        return If(expr.args[0], *[_derivative(branch, x, facts) for branch in expr.args[1:]])
    # SymPy's diff asks of every part whether it is 0, which costs more than the rules do.
    if expr == x:
        return sp.S.One
    if expr.is_Add:
        return sp.Add(*[_derivative(term, x, facts) for term in expr.args])
    if expr.is_Mul:
        parts = expr.args
        moving = [(i, _derivative(p, x, facts)) for i, p in enumerate(parts) if depends(p, (x,))]
        return added([times(*parts[:i], slope, *parts[i + 1 :]) for i, slope in moving])
    if expr.is_Pow and expr.exp.is_Number:
        return times(expr.exp, power(expr.base, expr.exp - 1), _derivative(expr.base, x, facts))
    if record(expr).steepness or expr.func is phi:
        (u,) = expr.args
        return times(replaced(_outer_slope(expr.func), {_U: u}), _derivative(u, x, facts))
    if isinstance(expr, Named) and not isinstance(expr, Defined):
        *fixed, u = expr.args
        if not any(depends(arg, (x,)) for arg in fixed):
            slope = expr.func(*fixed, _U).fdiff(len(expr.args))
            if not slope.has(sp.Derivative):
                return times(replaced(slope, {_U: u}), _derivative(u, x, facts))
    if is_smooth(expr) and not expr.has(AppliedUndef, Binder):
        found = expr.diff(x)
        if found.has(sp.Derivative):
            raise InputError(f"SymPy knows no derivative of {expr}. Use other functions.")
        return found
    total = sp.S.Zero
    for i, arg in enumerate(expr.args):
        if (inner := _derivative(arg, x, facts)) != 0:
            total += _partial(expr, i) * inner
    return total


@cache
def _outer_slope(function: type) -> sp.Expr:
    call = applied(function, _U)
    return call._eval_derivative(_U) if isinstance(call, Defined) else call.fdiff()


def _partial(call: sp.Expr, index: int) -> sp.Expr:
    """With respect to one argument."""
    if isinstance(call, AppliedUndef):
        name = f"{call.name}'" if len(call.args) == 1 else f"∂{index + 1}{call.name}"
        return sp.Function(name)(*call.args)
    stand_ins = [arg if arg.is_Number else sp.Dummy(real=True) for arg in call.args]
    partial = call.func(*stand_ins).diff(stand_ins[index])
    if call.is_Pow and index == 0:  # SymPy writes p*u**p/u, which is 0/0 at 0
        partial = call.exp * stand_ins[0] ** (call.exp - 1)
    return partial.xreplace(dict(zip(stand_ins, call.args, strict=True)))


def unfolded(expr: sp.Expr) -> sp.Expr:
    """With each proximal map written out, so that its jumps show."""
    return expr.replace(lambda node: isinstance(node, Binder), lambda node: node.unfold())


def distributional(
    expr: sp.Expr, x: sp.Symbol, variables: Sequence[sp.Symbol], facts: Facts
) -> Distribution | None:
    """The derivative of a function of the variables, in one of them or in a parameter.

    None where a jump that moves has no formula, or no finite height.
    """
    if _may_hide_jumps(expr, x, variables, facts):
        return None
    if not _moving(with_ifs(expr, tuple(variables)), x, variables):
        return Distribution(derivative(expr, x, facts), {})
    smooth, heights = [], defaultdict(list)
    for term in sp.Add.make_args(expr):
        for piece in pieces(term, variables, facts) if x in term.free_symbols else ():
            if _moving(piece.expr, x, variables):
                return None
            smooth.append(derivative(piece.expr, x, facts) * indicator(piece.cell))
            for strip in piece.cell:
                others = indicator(tuple(other for other in piece.cell if other != strip))
                for end, sign in ((strip.low, 1), (strip.high, -1)):
                    if end is not None and (speed := derivative(strip.form - end, x, facts)) != 0:
                        height = sign * speed * without_ifs(piece.expr) * others
                        heights[strip.form - end].append(height)
    jumps = {}
    for form, parts in heights.items():
        limits = [restricted(part, form, variables) for part in parts]
        if any(limit.has(sp.nan, sp.zoo) for limit in limits):
            return None
        if factor(sp.Add(*limits)) != 0:
            jumps[form] = sp.Add(*parts)
    return Distribution(sp.Add(*smooth), jumps)


def leading_variable(form: sp.Expr, variables: Sequence[sp.Symbol]) -> sp.Symbol:
    """The variable whose coefficient in the form of a jump is 1."""
    return next(variable for variable in variables if derivative(form, variable) == 1)


def restricted(expr: sp.Expr, form: sp.Expr, variables: Sequence[sp.Symbol]) -> sp.Expr:
    """Where the form of a jump is 0."""
    variable = leading_variable(form, variables)
    there = {variable: factor(variable - form)}
    return with_forms(expr, [variable], lambda line: factor(line.xreplace(there)))


def _moving(expr: sp.Expr, x: sp.Symbol, variables: Sequence[sp.Symbol]) -> bool:
    """Whether some break point in the variables depends on x."""
    guards = [node.args[0] for node in rough_nodes(expr)]
    return any(depends(guard, (x,)) and depends(guard, tuple(variables)) for guard in guards)


def _may_hide_jumps(
    expr: sp.Expr, x: sp.Symbol, variables: Sequence[sp.Symbol], facts: Facts
) -> bool:
    """A pole inside a function, as in atan(1/u), or a root as in u/sqrt(u**2 + u**4), makes a
    jump with no switch."""

    def vanishes(part: sp.Expr) -> bool:
        moves = part.is_Pow and part.exp.is_negative and depends(part.base, (x,))
        return bool(moves) and 0 in facts.possible(part.base)

    for node in varying_parts(expr, variables):
        if isinstance(node, sp.Function) and not isinstance(node, SWITCHES):
            if any(vanishes(part) for arg in node.args for part in varying_parts(arg, variables)):
                return True
        elif vanishes(node) and not node.exp.is_Integer:
            return True
    return False
