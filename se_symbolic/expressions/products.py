"""Products, powers and sums as SymPy builds them, without its slowest steps.

It takes a lone part apart and builds it again, and asks of each exponent whether it is 0 and of
each term under a power whether it is infinite. That takes milliseconds, to say nothing.
"""

from collections.abc import Sequence
from functools import cmp_to_key, lru_cache
from typing import Any

import sympy as sp

NOT_REAL = (sp.I, sp.nan, sp.zoo, sp.oo, -sp.oo)
_ORDER = cmp_to_key(sp.Basic.compare)


@lru_cache(maxsize=10_000, typed=True)
def times(*parts: sp.Expr) -> sp.Expr:
    """Mul(*parts). SymPy sees only the factors that may combine with each other."""
    if len(parts := tuple([part for part in parts if part is not sp.S.One])) == 1:
        return parts[0]
    number, factors, groups = sp.S.One, [], dict[object, list[sp.Expr]]()
    for part in parts:
        for factor in part.args if part.is_Mul else (part,):
            if factor.is_Rational:
                number = factor if number is sp.S.One else number * factor
            elif factor.is_Number or factor.is_Mul or factor is sp.zoo:
                return sp.Mul(*parts)
            else:
                groups.setdefault(_kin(factor), []).append(factor)
    for kin, group in groups.items():
        for factor in sp.Mul.make_args(_merged(kin, *group)) if len(group) > 1 else group:
            if factor.is_Rational:
                number *= factor
            elif len(group) == 1 or _kin(factor) == kin:
                factors.append(factor)
            else:  # as abs(x)*abs(x) is x**2, which may combine with more
                return sp.Mul(*parts)
    if not number.p and not any(f.is_number or f.has(*NOT_REAL) for f in factors):
        return number
    is_lone_sum = len(factors) == 1 and factors[0].is_Add
    if not number.p or is_lone_sum and len(parts) == 2:
        return sp.Mul(*parts)
    if is_lone_sum:
        return added([times(number, term) for term in factors[0].args])
    return _arranged(sp.Mul, number, factors)


def _kin(factor: sp.Expr) -> object:
    """What the factors that it would combine with have in common."""
    if factor.func is sp.exp or factor is sp.E:
        return sp.exp, factor.as_base_exp()[1].as_coeff_Mul()[1]
    base = factor.base if factor.is_Pow else factor
    return None if base.is_Number or base is sp.I else base


@lru_cache(maxsize=10_000)
def _merged(kin: object, *factors: sp.Expr) -> sp.Expr:
    exponents = [factor.exp if factor.is_Pow else sp.S.One for factor in factors]
    if isinstance(kin, sp.Add | sp.Symbol) and all(e.is_Rational for e in exponents):
        return power(kin, sum(exponents[1:], exponents[0]))
    return sp.Mul(*factors)


def _arranged(kind: Any, number: sp.Expr, parts: list[sp.Expr]) -> sp.Expr:
    parts.sort(key=_ORDER)
    return _built(kind, *parts) if number is kind.identity else _built(kind, number, *parts)


@lru_cache(maxsize=20_000)
def _built(kind: Any, *args: sp.Expr) -> sp.Expr:
    """Kept, so that equal formulas are one object, which knows its hash and its assumptions."""
    return kind._from_args(args, is_commutative=True)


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
    """Add(*terms). Where none are alike, they are only sorted."""
    if len(terms) == 1:
        return terms[0]
    number, others, kinds = sp.S.Zero, [], set()
    for term in [t for whole in terms for t in (whole.args if whole.is_Add else (whole,))]:
        parts = term.args if term.is_Mul else (term,)
        if term.is_Rational:
            number = term if number is sp.S.Zero else number + term
        elif term.is_Add or term is sp.zoo or parts[0].is_Number and not parts[0].is_Rational:
            return sp.Add(*terms)
        else:
            others.append(term)
            kinds.add(parts[1:] if parts[0].is_Rational else parts)
    return _arranged(sp.Add, number, others) if len(kinds) == len(others) else sp.Add(*terms)


def negated(expr: sp.Expr) -> sp.Expr:
    """-expr."""
    return added([times(sp.S.NegativeOne, term) for term in sp.Add.make_args(expr)])


def has_minus_sign(term: sp.Expr) -> bool:
    """term.could_extract_minus_sign(), which would first negate a product."""
    if not term.is_Mul or any(part is sp.zoo for part in term.args):
        return term.could_extract_minus_sign()
    first = term.args[0]
    return (
        first.p < 0 if first.is_Rational else bool(first.is_Number and first.is_extended_negative)
    )
