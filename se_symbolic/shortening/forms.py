"""Sums and products that know their cost. A search makes thousands, and SymPy's are too dear."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from math import gcd, lcm
from typing import NamedTuple

import sympy as sp

from se_symbolic.shortening.ratios import is_root
from se_symbolic.shortening.trees import bracket_charge, cost, scaled


class Atom:
    __slots__ = "expr", "cost", "is_root"

    def __init__(self, expr: sp.Expr) -> None:
        self.expr, self.cost, self.is_root = expr, cost(expr), is_root(expr)


class Sum:
    __slots__ = "terms", "cost", "depth", "has_fraction"
    is_root = False

    def __init__(self, terms: Sequence["Product"]) -> None:
        self.terms, self.cost, self.depth, self.has_fraction = terms, -1, 0, False
        for term in terms:
            self.cost += term.cost + 1
            self.has_fraction |= term.is_fraction
            if term.depth > self.depth:
                self.depth = term.depth


Powers = dict[Atom | Sum, int]


class Product:
    """top/bottom times powers. Its cost leaves out the sign, which a sum mostly takes for free."""

    __slots__ = "top", "bottom", "powers", "cost", "depth", "is_fraction"

    def __init__(self, top: int, bottom: int, powers: Powers) -> None:
        if bottom != 1:
            shared = gcd(top, bottom) if bottom > 0 else -gcd(top, bottom)
            top, bottom = top // shared, bottom // shared
        self.top, self.bottom, self.powers = top, bottom, powers
        price, has_top, is_fraction, brackets = -1, False, False, []
        for base, power in powers.items():
            price += base.cost + 1
            if power > 0:
                has_top = True
            else:
                is_fraction, power = True, -power
            if power > 1:  # sqrt(a)**2 is a, and sqrt(a)**3 is a**(3/2)
                price += 2 if not base.is_root else 3 if power % 2 else -1 if power == 2 else 1
            if type(base) is Sum:
                brackets.append(base)
        numbers, depth = (not has_top or abs(top) != 1) + (bottom != 1), 0
        if brackets and (numbers or len(powers) > 1 or power > 1):
            for bracket in brackets:
                depth = max(depth, bracket.depth + 1)
                price += bracket_charge(bracket.depth, is_fraction and bracket.has_fraction)
        self.cost, self.depth, self.is_fraction = price + 2 * numbers, depth, is_fraction

    def times(self, other: "Product", power: int = 1) -> "Product":
        powers = self.powers.copy()
        for base, n in other.powers.items():
            if found := powers.get(base, 0) + n * power:
                powers[base] = found
            else:
                del powers[base]
        if power < 0:
            return Product(self.top * other.bottom**-power, self.bottom * other.top**-power, powers)
        return Product(self.top * other.top**power, self.bottom * other.bottom**power, powers)

    def terms(self) -> Sequence["Product"]:
        """Itself as terms of a sum, without a bracket that gains nothing."""
        if len(self.powers) == 1:
            ((base, power),) = self.powers.items()
            if power == 1 and type(base) is Sum:
                top, bottom = self.top, self.bottom
                if top == bottom:
                    return base.terms
                opened = [Product(t.top * top, t.bottom * bottom, t.powers) for t in base.terms]
                if total(opened) <= self.cost:
                    return opened
        return (self,)


Group = tuple[Product, ...]


def total(terms: Sequence[Product]) -> int:
    return sum([term.cost for term in terms]) + len(terms) - 1


class _Pull(NamedTuple):
    """A group is `common` times the sum of `inner`, which saves `gain`."""

    gain: int
    common: Product
    inner: Group


class Adder:
    """The ways to split one polynomial share most of their groups, so it keeps each."""

    def __init__(self) -> None:
        self._pulls, self._pulled = cache(_best_pull), cache(self._pull_out)
        self.added = cache(self._added)

    def _added(self, parts: Group) -> Product:
        """Their sum, with common factors and denominators pulled out while that shortens it."""
        terms = [term for part in parts for term in part.terms()]
        while len(terms) > 1:
            most, best = 0, None
            for group in _groups(terms):
                if (pull := self._pulls(group)) and pull.gain > most:
                    most, best = pull.gain, group
            if best is None:
                return Product(1, 1, {Sum(terms): 1})
            terms = [term for term in terms if term not in best] + [self._pulled(best)]
        return terms[0]

    def _pull_out(self, group: Group) -> Product:
        pull = self._pulls(group)
        assert pull
        return pull.common.times(self.added(pull.inner))


def _groups(terms: list[Product]) -> list[Group]:
    """Terms that share a factor, a denominator or a number."""
    sharing: dict[object, list[Product]] = defaultdict(list, {"all": terms})
    for term in terms:  # a top is marked by itself, and a bottom by its negative
        for base, power in term.powers.items():
            sharing[base if power > 0 else (base, -1)].append(term)
        for pair in term.powers.items():
            if not -2 < pair[1] < 2:
                sharing[pair].append(term)
        if abs(term.top) != 1:
            sharing[abs(term.top)].append(term)
        if term.bottom != 1:
            sharing[-term.bottom].append(term)
    return [tuple(group) for group in sharing.values() if len(group) > 1]


def _best_pull(group: Group) -> _Pull | None:
    powers = group[0].powers.copy()
    for term in group[1:]:
        for base, power in list(powers.items()):
            other = term.powers.get(base, 0)
            if other * power <= 0:
                del powers[base]
            elif abs(other) < abs(power):
                powers[base] = other
    top, bottoms = gcd(*[term.top for term in group]), [term.bottom for term in group]
    least, most = gcd(*bottoms), lcm(*bottoms)
    best = _pull(group, Product(top, least, powers)) if powers or top != least else None
    if most != least:
        wider = _pull(group, Product(top, most, powers))
        return wider if best is None or wider.gain > best.gain else best
    return best


def _pull(group: Group, common: Product) -> _Pull:
    inner = [part.times(common, -1) for part in group]
    bracket = Sum([term for part in inner for term in part.terms()])
    pulled = Product(common.top, common.bottom, {**common.powers, bracket: 1})
    return _Pull(total(group) - pulled.cost, common, tuple(inner))


def written(product: Product, is_negative: Callable[[sp.Expr], bool]) -> sp.Expr:
    """In SymPy, with each bracket turned so that it is positive, or else so that the whole is."""
    return _written(product, is_negative, alone=True)


def _written(product: Product, is_negative: Callable[[sp.Expr], bool], alone: bool) -> sp.Expr:
    number = sp.Rational(product.top, product.bottom)
    factors: list[sp.Expr] = []
    turnable = []
    for base, power in product.powers.items():
        if isinstance(base, Sum):
            terms = [_written(term, is_negative, alone=False) for term in base.terms]
            bracket, opposite = sp.Add(*terms), sp.Add(*map(_negated, terms))
            signs = {term.could_extract_minus_sign() for term in terms}
            if signs == {True} or len(signs) > 1 and is_negative(bracket):
                bracket, opposite, number = opposite, bracket, number * (-1) ** abs(power)
            if alone and number < 0 and signs == {False}:  # a bracket within may take the sign
                turned = [Product(-term.top, term.bottom, term.powers) for term in base.terms]
                opposite = sp.Add(*[_written(term, is_negative, alone=True) for term in turned])
                signs |= {not term.could_extract_minus_sign() for term in opposite.args}
            if len(signs) > 1 and power % 2 and (alone or power < 0 and not is_negative(opposite)):
                turnable.append((is_negative(opposite), len(factors), opposite**power))
            factors.append(bracket**power)
        else:
            factors.append(sp.Pow(*base.expr.args) ** power if base.is_root else base.expr**power)
    if number < 0 and turnable:
        _, i, factor = min(turnable)
        factors[i], number = factor, -number
    return scaled(number, sp.Mul(*factors))


def _negated(term: sp.Expr) -> sp.Expr:
    number, rest = term.as_coeff_Mul()
    return scaled(-number, rest)
