"""Products, powers and sums as SymPy builds them, without its slowest steps.

It takes a lone part apart and builds it again, and asks of each exponent whether it is 0 and of
each term under a power whether it is infinite. That takes milliseconds, to say nothing.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cmp_to_key, lru_cache

import sympy as sp

NOT_REAL = (sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo)


@lru_cache(maxsize=10_000, typed=True)
def times(*parts: sp.Expr) -> sp.Expr:
    """Mul(*parts). Exponentials and sums that can combine with nothing are only sorted in."""
    if len(parts := tuple(part for part in parts if part is not sp.S.One)) == 1:
        return parts[0]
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


def power(base: sp.Expr, exponent: sp.Expr | int) -> sp.Expr:
    """base**exponent."""
    exponent = sp.S(exponent)
    splits = exponent.is_Integer or exponent.is_Rational and _has_root_of_each_factor(base)
    if base.is_Mul and splits:
        return times(*[power(factor, exponent) for factor in base.args])
    if base.is_Pow and splits and base.exp.is_Rational and base.base.is_Add:
        return power(base.base, base.exp * exponent)
    is_plain = base.is_Add and exponent.is_Rational and exponent not in (0, 1)
    if is_plain and not (base.is_number or base.has(sp.Float, *NOT_REAL)):
        return sp.Pow(base, exponent, evaluate=False)
    return sp.Pow(base, exponent)


def _has_root_of_each_factor(product: sp.Expr) -> bool:
    """Whether all are plainly positive, but for one symbol."""
    others = [part for part in sp.Mul.make_args(product) if not _has_positive_terms(part)]
    return not others or len(others) == 1 and others[0].is_Symbol


def _has_positive_terms(expr: sp.Expr) -> bool:
    if expr.is_Pow:
        return expr.exp.is_Rational and _has_positive_terms(expr.base)
    if expr.is_Add or expr.is_Mul:
        return all(map(_has_positive_terms, expr.args))
    return (expr.is_Rational or expr.is_Symbol) and bool(expr.is_positive)


def over(top: sp.Expr | int, *divisors: sp.Expr) -> sp.Expr:
    return times(sp.S(top), *[power(divisor, -1) for divisor in divisors])


def sqrt(base: sp.Expr) -> sp.Expr:
    return power(base, sp.S.Half)


def added(terms: Sequence[sp.Expr]) -> sp.Expr:
    """Add(*terms)."""
    return terms[0] if len(terms) == 1 else sp.Add(*terms)


def has_minus_sign(term: sp.Expr) -> bool:
    """term.could_extract_minus_sign(), which would first negate a product."""
    if not term.is_Mul or sp.zoo in term.args:
        return term.could_extract_minus_sign()
    return bool(term.args[0].is_Number and term.args[0].is_extended_negative)
