"""Polynomials with whole powers of either sign, whose coefficients are never multiplied out."""

from collections.abc import Mapping

import sympy as sp

from se_symbolic.calculus.circular import NotRadial, simplified

Terms = dict[tuple[int, ...], sp.Expr]
_MOST_TERMS = 2_000


def added(*summands: Mapping[tuple[int, ...], sp.Expr]) -> Terms:
    lists: dict[tuple[int, ...], list[sp.Expr]] = {}
    for terms in summands:
        for powers, c in terms.items():
            lists.setdefault(powers, []).append(c)
    if len(lists) > _MOST_TERMS:
        raise NotRadial
    return {powers: c for powers, each in lists.items() if (c := sp.Add(*each)) != 0}


def multiplied(first: Terms, second: Terms) -> Terms:
    return added(
        *[
            {tuple(map(sum, zip(k, j, strict=True))): a * b for j, b in second.items()}
            for k, a in first.items()
        ]
    )


def scaled(terms: Terms, scale: sp.Expr | int) -> Terms:
    return {powers: scale * c for powers, c in terms.items()}


def tidied(terms: Terms) -> Terms:
    return added({powers: simplified(c) for powers, c in terms.items()})
