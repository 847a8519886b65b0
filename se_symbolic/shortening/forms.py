"""Sums and products that know their cost. A search makes thousands, and SymPy's are too dear."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import gcd, lcm
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.algebra import is_root
from se_symbolic.expressions.binders import Binder
from se_symbolic.shortening.trees import bracket_charge, cost

_NUMBER = 2  # what a factor or a divisor that is a number costs, with its operation


class Atom:
    __slots__ = "expr", "cost", "is_root", "is_call"

    def __init__(self, expr: sp.Expr) -> None:
        self.expr, self.cost, self.is_root = expr, cost(expr), is_root(expr)
        self.is_call = expr.has(sp.Function, Binder)


class Sum:
    __slots__ = "terms", "cost", "depth", "has_fraction"
    is_root = is_call = False

    def __init__(self, terms: Sequence["Product"]) -> None:
        self.terms, self.cost, self.depth, self.has_fraction = terms, -1, 0, False
        for term in terms:
            self.cost += term.cost + 1
            self.has_fraction |= term.powers.is_fraction
            if term.depth > self.depth:
                self.depth = term.depth


Exponents = dict[Atom | Sum, int]


class Powers:
    """A product of whole powers. `charge` and `depth` are of its sums, once they are bracketed."""

    __slots__ = "of", "cost", "charge", "depth", "has_top", "is_fraction", "lone_sum"

    def __init__(self, exponents: Exponents) -> None:
        price, has_top, is_fraction, sums = -1, False, False, []
        for base, power in exponents.items():
            price += base.cost + 1
            if power > 0:
                has_top = True
            else:
                is_fraction = True
            if not -2 < power < 2:
                price += _exponent_cost(base, abs(power))
            if type(base) is Sum:
                sums.append(base)
        self.of, self.cost, self.has_top, self.is_fraction = exponents, price, has_top, is_fraction
        self.charge = self.depth = 0
        for bracket in sums:
            self.depth = max(self.depth, bracket.depth + 1)
            self.charge += bracket_charge(bracket.depth, is_fraction and bracket.has_fraction)
        self.lone_sum = sums[0] if sums and len(exponents) == 1 == exponents[sums[0]] else None


def _exponent_cost(base: Atom | Sum, power: int) -> int:
    """sqrt(a)**2 is a, sqrt(a)**3 is a**(3/2), and sqrt(a)**4 is a**2."""
    if not base.is_root:
        return 2
    return 3 if power % 2 else -1 if power == 2 else 1


class Product:
    """top/bottom times powers. Its cost leaves out the sign, which a sum mostly takes for free."""

    __slots__ = "top", "bottom", "powers", "cost", "depth"

    def __init__(self, top: int, bottom: int, powers: Powers) -> None:
        self.top, self.bottom, self.powers = top, bottom, powers
        numbers = (not powers.has_top or abs(top) != 1) + (bottom != 1)
        if powers.lone_sum and not numbers:
            self.cost, self.depth = powers.cost, 0
        else:
            self.cost, self.depth = powers.cost + powers.charge + _NUMBER * numbers, powers.depth


Group = tuple[Product, ...]


class _Pull(NamedTuple):
    """A group is `common` times the sum of `inner`, which saves `gain`."""

    gain: int
    common: Product
    inner: Group


class Forms:
    """Makes each form once, so that equal ones are identical, and does each operation once.

    The ways to write a formula, and the formulas of one block, share most of their parts.
    """

    def __init__(self) -> None:
        self._powers: dict[tuple, Powers] = {}
        self.atom, self._sum, self._product = cache(Atom), cache(Sum), cache(Product)
        self.times, self.added = cache(self._times), cache(self._added)
        self._raised, self._shared = cache(self._find_raised), cache(self._find_shared)
        self._terms, self._pull = cache(self._find_terms), cache(self._find_pull)
        self.calls, self._marks = cache(_calls), cache(_marks)
        self.one = self.product(1, 1, {})

    def product(self, top: int, bottom: int, exponents: Exponents) -> Product:
        return self._in_lowest_terms(top, bottom, self._interned(exponents))

    def _in_lowest_terms(self, top: int, bottom: int, powers: Powers) -> Product:
        if bottom != 1:
            shared = gcd(top, bottom) if bottom > 0 else -gcd(top, bottom)
            top, bottom = top // shared, bottom // shared
        return self._product(top, bottom, powers)

    def _interned(self, exponents: Exponents) -> Powers:
        key = tuple(exponents.items())
        if (powers := self._powers.get(key)) is None:
            powers = self._powers[key] = Powers(exponents)
        return powers

    def _times(self, first: Product, second: Product, power: int) -> Product:
        """first * second**power."""
        if second is self.one:
            return first
        powers = first.powers
        if second.powers.of:
            powers = self._raised(powers, second.powers, power)
        if power > 0:
            top, bottom = second.top**power, second.bottom**power
        else:
            top, bottom = second.bottom**-power, second.top**-power
        return self._in_lowest_terms(first.top * top, first.bottom * bottom, powers)

    def _find_raised(self, first: Powers, second: Powers, power: int) -> Powers:
        exponents = first.of.copy()
        for base, n in second.of.items():
            if found := exponents.get(base, 0) + n * power:
                exponents[base] = found
            else:
                del exponents[base]
        return self._interned(exponents)

    def common(self, group: Sequence[Product]) -> Product:
        """The factors and the divisors that all have."""
        first, *others = group
        top, bottom, powers = abs(first.top), first.bottom, first.powers
        for term in others:
            top, bottom = gcd(top, term.top), gcd(bottom, term.bottom)
            if powers.of:
                powers = self._shared(powers, term.powers)
        return self._product(top, bottom, powers)

    def _find_shared(self, first: Powers, second: Powers) -> Powers:
        exponents = {}
        for base, power in first.of.items():
            if (other := second.of.get(base, 0)) * power > 0:
                exponents[base] = other if abs(other) < abs(power) else power
        return self._interned(exponents)

    def _find_terms(self, product: Product) -> Sequence[Product]:
        """It as terms of a sum, without a bracket that gains nothing."""
        if bracket := product.powers.lone_sum:
            if product.top == product.bottom:
                return bracket.terms
            opened = [
                self._in_lowest_terms(t.top * product.top, t.bottom * product.bottom, t.powers)
                for t in bracket.terms
            ]
            if _total(opened) <= product.cost:
                return opened
        return (product,)

    def _added(self, parts: Group) -> Product:
        """Their sum, with common factors and denominators pulled out while that shortens it."""
        terms = [term for part in parts for term in self._terms(part)]
        while len(terms) > 1:
            best, pulled = None, tuple(terms)
            for group in self._groups(terms):
                if (pull := self._pull(group)) and pull.gain > (best.gain if best else 0):
                    best, pulled = pull, group
            if best is None:
                return self.product(1, 1, {self._sum(tuple(terms)): 1})
            terms = [term for term in terms if term not in pulled]
            terms.append(self.times(best.common, self.added(best.inner), 1))
        return terms[0]

    def _groups(self, terms: list[Product]) -> list[Group]:
        """All the terms, and those that share a factor, a denominator or a number."""
        if len(terms) == 2:
            return [tuple(terms)]
        sharing: dict[object, list[Product]] = defaultdict(list, {"all": terms})
        for term in terms:
            for mark in self._marks(term):
                sharing[mark].append(term)
        return [tuple(group) for group in sharing.values() if len(group) > 1]

    def _find_pull(self, group: Group) -> _Pull | None:
        """Of what they have in common, or of that over their least common denominator."""
        common = self.common(group)
        best = self._pulling(group, common) if common is not self.one else None
        if (bottom := lcm(*[term.bottom for term in group])) != common.bottom:
            wider = self._pulling(group, self._in_lowest_terms(common.top, bottom, common.powers))
            return wider if best is None or wider.gain > best.gain else best
        return best

    def _pulling(self, group: Group, common: Product) -> _Pull:
        """Most are only priced, so the product with its bracket is not made."""
        inner = [self.times(part, common, -1) for part in group]
        bracket, outside = Sum([t for part in inner for t in self._terms(part)]), common.powers
        numbers = (common.top != 1) + (common.bottom != 1)
        price = outside.cost + outside.charge + _NUMBER * numbers + bracket.cost + 1
        price += bracket_charge(bracket.depth, outside.is_fraction and bracket.has_fraction)
        return _Pull(_total(group) - price, common, tuple(inner))


def _total(terms: Sequence[Product]) -> int:
    return sum([term.cost for term in terms]) + len(terms) - 1


def _marks(term: Product) -> list[object]:
    """What it may share with others: a factor, a whole power, its top, or minus its bottom."""
    powers = term.powers.of.items()
    marks: list[object] = [base if power > 0 else (base, -1) for base, power in powers]
    marks += [pair for pair in powers if not -2 < pair[1] < 2]
    if abs(term.top) != 1:
        marks.append(abs(term.top))
    if term.bottom != 1:
        marks.append(-term.bottom)
    return marks


def _calls(powers: Powers) -> frozenset[tuple[Atom | Sum, int]]:
    return frozenset([pair for pair in powers.of.items() if pair[0].is_call])
