"""A form that the search found, as a SymPy expression with well-chosen signs."""

from collections.abc import Callable

import sympy as sp

from se_symbolic.expressions.products import added, has_minus_sign, times
from se_symbolic.expressions.products import power as raised
from se_symbolic.shortening.forms import Product, Sum
from se_symbolic.shortening.trees import scaled

IsNegative = Callable[[sp.Expr], bool]


def written(product: Product, is_negative: IsNegative) -> sp.Expr:
    """With each bracket turned so that it is positive, or else so that the whole is."""
    return _written(product, is_negative, alone=True)


def _written(product: Product, is_negative: IsNegative, alone: bool, sign: int = 1) -> sp.Expr:
    """`alone` says that it is no term of a sum, which would take its sign for free."""
    top = sign * product.top
    factors: list[sp.Expr] = []
    brackets = []
    for base, power in product.powers.of.items():
        if isinstance(base, Sum):
            terms = [_written(term, is_negative, alone=False) for term in base.terms]
            signs = {has_minus_sign(term) for term in terms}
            if signs == {True} or len(signs) > 1 and is_negative(added(terms)):
                terms, top = list(map(_negated, terms)), top * (-1) ** abs(power)
            if power % 2:
                brackets.append((len(factors), base, power, terms, signs, top < 0))
            factors.append(raised(added(terms), power))
        else:
            atom = raised(*base.expr.args) if base.is_root else base.expr
            factors.append(atom if power == 1 else raised(atom, power))
    turnable = []
    for i, base, power, terms, signs, was_negative in brackets if top < 0 else ():
        if alone and was_negative and signs == {False}:  # a bracket within may take the sign
            opposite = sp.Add(*[_written(term, is_negative, True, -1) for term in base.terms])
            if all(has_minus_sign(term) for term in opposite.args):
                continue
        elif len(signs) > 1 and (alone or power < 0):
            opposite = added(list(map(_negated, terms)))
        else:
            continue
        if alone or not is_negative(opposite):
            turnable.append((is_negative(opposite), i, raised(opposite, power)))
    if turnable:
        _, i, factors[i] = min(turnable)
        top = -top
    return scaled(sp.Rational(top, product.bottom), times(*factors))


def _negated(term: sp.Expr) -> sp.Expr:
    number, rest = term.as_coeff_Mul()
    return scaled(-number, rest)
