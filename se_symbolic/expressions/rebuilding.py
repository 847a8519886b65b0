"""The expressions that SymPy would build, without its slowest questions.

A function asks whether its argument is 0, or negative. For a new sum or product that runs through
every assumption, and takes milliseconds to say nothing.
"""

from collections.abc import Callable, Mapping
from functools import cmp_to_key

import sympy as sp

from se_symbolic.expressions.algebra import affine

_ODD = (sp.tanh, sp.erf, sp.atan, sp.sinh, sp.asinh, sp.sin, sp.asin)
_EVEN = (sp.cos, sp.cosh)
NOT_REAL = (sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo)


def applied(function: Callable[..., sp.Expr], *args: sp.Basic) -> sp.Expr:
    """function(*args)."""
    if function is sp.Pow and args[0].is_Mul and args[1].is_Integer:
        return sp.Mul(*[applied(sp.Pow, factor, args[1]) for factor in args[0].args])
    if not (args and _has_no_special_value(function, *args)):
        return function(*args)
    if function in _ODD + _EVEN and args[0].could_extract_minus_sign():
        mirrored = function(-args[0], evaluate=False)
        return -mirrored if function in _ODD else mirrored
    return function(*args, evaluate=False)


def _has_no_special_value(function: Callable[..., sp.Expr], u: sp.Basic, *more: sp.Basic) -> bool:
    if function is sp.Heaviside:
        unsigned = [s for s in u.free_symbols if not (s.is_nonnegative or s.is_nonpositive)]
        return any((line := affine(u, [s])) and line[0][0] != 0 for s in unsigned)
    if more or function not in (*_ODD, *_EVEN, sp.exp, sp.log):
        return False
    if not (u.is_Add or u.is_Mul or u.is_Symbol) or u.is_number or u.has(*NOT_REAL):
        return False
    if function is sp.exp:
        return not u.has(sp.log, sp.Float)
    if function in (sp.sin, sp.cos):
        return not u.has(sp.pi)
    return u.is_Add or function is not sp.log


def times_exp(product: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """product * exp(exponent), for a product that holds no exponential."""
    bell, (number, parts) = applied(sp.exp, exponent), product.as_coeff_mul()
    if bell.func is not sp.exp or bell.is_number or product.is_Add or number is not sp.S.One:
        return product * bell
    return sp.Mul(*sorted((*parts, bell), key=cmp_to_key(sp.Basic.compare)), evaluate=False)


def replaced(expr: sp.Basic, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Basic:
    """expr.xreplace(values), where only symbols are replaced."""
    if not expr.args:
        return values.get(expr, expr)
    args = tuple(replaced(arg, values) for arg in expr.args)
    return expr if args == expr.args else applied(expr.func, *args)
