"""Polynomials with whole powers of either sign, whose coefficients are never multiplied out."""

import sympy as sp

from se_symbolic.calculus.circular import NotRadial, simplified
from se_symbolic.expressions.algebra import MOST_TERMS, Powers, gathered, monomial_products

Terms = dict[Powers, sp.Expr]


def added(*summands: Terms) -> Terms:
    return _within_the_limit(gathered(pair for terms in summands for pair in terms.items()))


def multiplied(first: Terms, second: Terms) -> Terms:
    return _within_the_limit(gathered(monomial_products(first, second)))


def _within_the_limit(terms: Terms) -> Terms:
    if len(terms) > MOST_TERMS:
        raise NotRadial
    return terms


def scaled(terms: Terms, scale: sp.Expr | int) -> Terms:
    return {powers: scale * c for powers, c in terms.items()}


def tidied(terms: Terms) -> Terms:
    return added({powers: simplified(c) for powers, c in terms.items()})
