"""The expressions that SymPy would build, without its slowest questions.

A function asks whether its argument is 0, or negative. For a new sum or product that runs through
every assumption, and takes milliseconds to say nothing.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cmp_to_key, lru_cache

import sympy as sp

from se_symbolic.expressions.algebra import affine

_ODD = (sp.tanh, sp.erf, sp.atan, sp.sinh, sp.asinh, sp.sin, sp.asin)
_EVEN = (sp.cos, sp.cosh)
NOT_REAL = (sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo)


def applied(function: Callable[..., sp.Expr], *args: sp.Basic) -> sp.Expr:
    """function(*args)."""
    if function is sp.Mul:
        return product(*args)
    if function is sp.Pow:
        return power(*args)
    if not (args and _has_no_special_value(function, *args)):
        return function(*args)
    if function in _ODD + _EVEN and args[0].could_extract_minus_sign():
        mirrored = function(-args[0], evaluate=False)
        return -mirrored if function in _ODD else mirrored
    return function(*args, evaluate=False)


@lru_cache(maxsize=10_000)
def product(*parts: sp.Expr) -> sp.Expr:
    """Mul(*parts). Exponentials and sums that can combine with nothing are only sorted in."""
    factors = [factor for part in parts for factor in sp.Mul.make_args(part)]
    counts = Counter(map(_kin, factors))
    lone = [factor for factor in factors if (kin := _kin(factor)) and counts[kin] == 1]
    if lone:
        number, rest = sp.Mul(*[f for f in factors if f not in lone]).as_coeff_Mul()
        others = [*lone, *[factor for factor in sp.Mul.make_args(rest) if factor != 1]]
        is_apart = not rest.is_Add and len({_kin(f) or f for f in others}) == len(others)
        if number.is_Rational and number and is_apart and (others[1:] or not lone[0].is_Add):
            others.sort(key=cmp_to_key(sp.Basic.compare))
            return sp.Mul(*([number, *others] if number != 1 else others), evaluate=False)
    return sp.Mul(*parts)


def _kin(factor: sp.Expr) -> tuple[bool, sp.Expr] | None:
    """What the exponentials, or the powers of a sum, that it would combine with have in common."""
    if factor.func is sp.exp or factor is sp.E:
        return True, factor.as_base_exp()[1].as_coeff_Mul()[1]
    base = factor.base if factor.is_Pow else factor
    return (False, base) if base.is_Add else None


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """base**exponent."""
    if base.is_Mul and exponent.is_Integer:
        return product(*[power(factor, exponent) for factor in base.args])
    if base.is_Pow and exponent.is_Integer and base.exp.is_Rational and base.base.is_Add:
        return power(base.base, base.exp * exponent)
    is_plain = base.is_Add and exponent.is_Rational and exponent not in (0, 1)
    if is_plain and not (base.is_number or base.has(sp.Float, *NOT_REAL)):
        return sp.Pow(base, exponent, evaluate=False)
    return sp.Pow(base, exponent)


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
