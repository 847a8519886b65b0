"""The order of terms and factors in print. SymPy's own changes between its releases."""

from functools import cache, lru_cache
from typing import Any

import sympy as sp

from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.products import has_minus_sign, power
from se_symbolic.expressions.symbols import RANDOM, symbols_of


def ordered_terms(expr: sp.Expr) -> list[sp.Expr]:
    """Cases and terms in x come first, and a sum does not open with a minus sign if it can."""
    terms = sorted(by_degree(expr), key=_rank)
    first = next((term for term in terms if not has_minus_sign(term)), terms[0])
    return [first, *[term for term in terms if term is not first]]


def ordered_factors(expr: sp.Expr) -> list[sp.Expr]:
    """Numbers, symbols, sums, and then functions. A coefficient precedes a sum of functions."""
    factors = sorted(sp.Mul.make_args(expr), key=sort_key)
    sums = iter(sorted([f for f in factors if f.is_Add], key=lambda f: f.has(sp.Function, Binder)))
    return [next(sums) if factor.is_Add else factor for factor in factors]


@lru_cache(maxsize=20_000)
def sort_key(expr: sp.Basic) -> tuple[Any, ...]:
    """By class, then arguments, then exponent, then coefficient."""
    if expr.is_Number:
        return expr.class_key(), (0, ()), (), expr
    coefficient, rest = expr.as_coeff_Mul() if isinstance(expr, sp.Expr) else (1, expr)
    base, exponent = rest.args if rest.is_Pow else (rest, sp.S.One)
    if isinstance(base, Binder):
        body = base.shown.integrand if isinstance(base, Expect) else base.parts[0]
        parts: tuple[Any, ...] = (sort_key(body), *map(sort_key, base.outside))
    elif not base.args:
        parts = (base.name if type(base) is sp.Symbol else str(base),)
    elif base.is_Add or base.is_Mul:
        parts = tuple(map(sort_key, by_degree(base) if base.is_Add else ordered_factors(base)))
    else:
        parts = tuple(map(sort_key, base.args))
    return _class_key(base.func), (len(parts), parts), sort_key(exponent), coefficient


@cache
def _class_key(kind: type[sp.Basic]) -> tuple[int, int, str]:
    return kind.class_key()


def _rank(term: sp.Expr) -> int:
    if term.is_Piecewise:
        return -1
    if term.has(sp.Function, Binder):
        return 2
    if {symbol.name for symbol in symbols_of(term)} & {"x", "X"}:
        return 0
    if has_minus_sign(term):
        return 3
    return 2 if term.has(*RANDOM) else 1


def by_degree(expr: sp.Expr) -> list[sp.Expr]:
    """By falling powers of each factor in turn, and like terms by their constants."""
    powers = {term: _powers(term) for term in sp.Add.make_args(expr)}
    bases = sorted({base for found in powers.values() for base in found}, key=sort_key)

    degrees = {term: tuple([-of.get(base, 0) for base in bases]) for term, of in powers.items()}
    if len(set(degrees.values())) == len(degrees):
        return sorted(degrees, key=degrees.__getitem__)

    def key(term: sp.Expr) -> tuple[Any, ...]:
        size = _value(*[part for part in sp.Mul.make_args(term) if part.is_number])
        return degrees[term], size, sort_key(term)

    return sorted(degrees, key=key)


@lru_cache(maxsize=20_000, typed=True)
def _value(*numbers: sp.Expr) -> Any:
    product = sp.Mul(*numbers).evalf()
    return product if product.is_Float else 0


@lru_cache(maxsize=20_000)
def _powers(term: sp.Expr) -> dict[sp.Expr, int]:
    """x**(3/2) is the third power of sqrt(x), and exp(-2*x) the -2nd of exp(x)."""
    powers = {}
    for factor in sp.Mul.make_args(term):
        if not factor.is_number:
            base, exponent = factor.as_base_exp()
            count = exponent.as_coeff_Mul(rational=True)[0].p
            powers[base if exponent == count else power(base, exponent / count)] = count
    return powers
