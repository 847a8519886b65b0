"""The expressions that SymPy would build, without its slowest questions.

A function asks whether its argument is 0, or negative. For a new sum or product that runs through
every assumption, and takes milliseconds to say nothing.
"""

from collections.abc import Callable, Mapping
from functools import partial

import sympy as sp

from se_symbolic.expressions.algebra import affine
from se_symbolic.expressions.products import NOT_REAL, added, negated, power, times

_ODD = (sp.tanh, sp.erf, sp.atan, sp.sinh, sp.asinh, sp.sin, sp.asin)
_EVEN = (sp.cos, sp.cosh)


def applied(function: Callable[..., sp.Expr], *args: sp.Basic) -> sp.Expr:
    """function(*args)."""
    if function is sp.Mul:
        return times(*args)
    if function is sp.Add:
        return added(args)
    if function is sp.Pow:
        return power(*args)
    if not (args and _has_no_special_value(function, *args)):
        return function(*args)
    if function in _ODD + _EVEN and args[0].could_extract_minus_sign():
        mirrored = function(-args[0], evaluate=False)
        return -mirrored if function in _ODD else mirrored
    return function(*args, evaluate=False)


exp, log, tanh = (partial(applied, function) for function in (sp.exp, sp.log, sp.tanh))


def besseli(order: int, u: sp.Expr) -> sp.Expr:
    return applied(sp.besseli, sp.Integer(order), u)


def _has_no_special_value(function: Callable[..., sp.Expr], u: sp.Basic, *more: sp.Basic) -> bool:
    if function is sp.Heaviside or function is sp.sign and u.is_Add:
        return _takes_both_signs(u)
    if function in (sp.Max, sp.Min) and len(more) == 1:
        is_plain = not any(arg.has(sp.Max, sp.Min, *NOT_REAL) for arg in (u, *more))
        return is_plain and _takes_both_signs(added([u, negated(*more)]))
    if function is sp.besseli and u.is_Integer and u >= 0:
        return _has_no_special_value(sp.log, *more) and not more[0].could_extract_minus_sign()
    if more or function not in (*_ODD, *_EVEN, sp.exp, sp.log):
        return False
    if not (u.is_Add or u.is_Mul or u.is_Symbol) or u.is_number or u.has(*NOT_REAL):
        return False
    if function is sp.exp:
        return not u.has(sp.log, sp.Float)
    if function in (sp.sin, sp.cos):
        return not u.has(sp.pi)
    return True


def _takes_both_signs(u: sp.Basic) -> bool:
    unsigned = [s for s in u.free_symbols if not (s.is_nonnegative or s.is_nonpositive)]
    return any((line := affine(u, [s])) and line[0][0] != 0 for s in unsigned)


def replaced(expr: sp.Basic, values: Mapping[sp.Basic, sp.Expr]) -> sp.Basic:
    """expr.xreplace(values)."""
    done = dict(values)

    def visit(node: sp.Basic) -> sp.Basic:
        if (found := done.get(node)) is None:
            args = tuple(map(visit, node.args))
            found = done[node] = node if args == node.args else applied(node.func, *args)
        return found

    return visit(expr)
