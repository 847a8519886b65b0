"""Every way to write a kink or a jump, brought to one: `If(h, a, b)` is a where h > 0, else b."""

from collections.abc import Collection
from functools import lru_cache, reduce

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.functions import Defined
from se_symbolic.expressions.rebuilding import applied
from se_symbolic.expressions.records import record


class If(sp.Function):
    nargs = 3
    is_real = True

    @classmethod
    def eval(cls, guard: sp.Expr, yes: sp.Expr, no: sp.Expr) -> sp.Expr | None:
        if guard.is_Rational:
            return yes if guard > 0 else no
        return yes if yes == no else None


SWITCHES = (If, sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min, sp.Piecewise)
STAIRS = (sp.floor, sp.ceiling, sp.frac, sp.Mod)


def _when(condition: sp.Basic, yes: sp.Expr, no: sp.Expr) -> sp.Expr:
    if condition in (sp.true, sp.false):
        return yes if condition else no
    if isinstance(condition, sp.And):
        return reduce(lambda inner, part: _when(part, inner, no), condition.args, yes)
    if isinstance(condition, sp.Or):
        return reduce(lambda inner, part: _when(part, yes, inner), condition.args, no)
    if isinstance(condition, sp.Not | sp.Le | sp.Ge | sp.Eq):
        opposite = condition.args[0] if isinstance(condition, sp.Not) else condition.negated
        return _when(opposite, no, yes)
    if isinstance(condition, sp.Lt | sp.Gt):
        return If(condition.gts - condition.lts, yes, no)
    if isinstance(condition, sp.Ne):
        gap = condition.lhs - condition.rhs
        return If(gap, yes, If(-gap, yes, no))
    if isinstance(condition, sp.ITE):
        test, first, second = condition.args
        return _when(test, _when(first, yes, no), _when(second, yes, no))
    raise InputError(f"The condition {condition} is not supported. Use <, <=, And and Or.")


def as_if(node: sp.Expr) -> sp.Expr:
    """One switch as `If`s, its arguments untouched. Any other node is returned as it is."""
    first = node.args[0] if node.args else None
    if isinstance(node, sp.Abs):
        return If(first, first, -node.args[0])
    if isinstance(node, sp.sign):
        return If(first, 1, If(-node.args[0], -1, 0))
    if isinstance(node, sp.Heaviside):
        return If(first, 1, If(-node.args[0], 0, node.args[1]))
    if isinstance(node, sp.Max):
        return reduce(lambda a, b: If(a - b, a, b), node.args)
    if isinstance(node, sp.Min):
        return reduce(lambda a, b: If(b - a, a, b), node.args)
    if isinstance(node, sp.Piecewise):
        return reduce(lambda rest, pair: _when(pair[1], pair[0], rest), node.args[::-1], sp.nan)
    return node


def as_floor(node: sp.Expr) -> sp.Expr:
    """`ceiling`, `frac` and `Mod` in terms of `floor`."""
    if isinstance(node, sp.ceiling):
        return -sp.floor(-node.args[0], evaluate=False)
    return node.rewrite(sp.floor, deep=False) if isinstance(node, sp.frac | sp.Mod) else node


@lru_cache(maxsize=20_000)
def is_smooth(expr: sp.Basic) -> bool:
    """Whether it is free of switches and staircases."""
    if isinstance(expr, (*SWITCHES, *STAIRS)):
        return False
    if isinstance(expr, Defined) and not record(expr).growth:
        return is_smooth(expr.unfold())
    return all(map(is_smooth, expr.args))


@lru_cache(maxsize=20_000)
def with_ifs(expr: sp.Expr, variables: tuple[sp.Symbol, ...]) -> sp.Expr:
    """The same function of the variables, in which only `If` and `floor` are not smooth."""
    if is_smooth(expr) or not depends(expr, variables):
        return expr
    plainer = expr.unfold() if isinstance(expr, Defined) else as_floor(as_if(expr))
    if plainer != expr:
        return with_ifs(plainer, variables)
    return applied(expr.func, *[with_ifs(arg, variables) for arg in expr.args])


@lru_cache(maxsize=50_000)
def depends(expr: sp.Basic, variables: tuple[sp.Symbol, ...]) -> bool:
    """Unlike `free_symbols` it visits a shared subtree once, and nested `If`s share many."""
    return expr in variables or any(depends(arg, variables) for arg in expr.args)


def may_be_flat(expr: sp.Basic, variables: Collection[sp.Symbol]) -> bool:
    """Whether it may be constant on only some ranges of them, which no analytic function is."""
    return any(
        isinstance(part, Binder | If | sp.floor) and part.has(*variables)
        for side in (expr.args if expr.is_Relational else [expr])
        for part in sp.preorder_traversal(with_ifs(side, tuple(variables)))
    )


@lru_cache(maxsize=5_000)
def without_ifs(expr: sp.Expr) -> sp.Expr:
    """`If`s in the words of the expression language."""

    def written(guard: sp.Expr, yes: sp.Expr, no: sp.Expr) -> sp.Expr:
        if guard == yes == -no:
            return sp.Abs(yes)
        if guard == yes - no:
            return applied(sp.Max, yes, no)
        if guard == no - yes:
            return applied(sp.Min, yes, no)
        if guard.has(sp.Piecewise):  # SymPy would fold it into a condition on conditions
            return no + (yes - no) * sp.Heaviside(guard, 0)
        return sp.Piecewise((yes, guard > 0), (no, True))

    return expr if is_smooth(expr) else expr.replace(If, written)
