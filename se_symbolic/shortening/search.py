"""The shortest of a bounded set of ways to write a ratio of polynomials.

Here a polynomial is the tuple of its terms, in FLINT's order. FLINT's own have no hash and are slow
to take apart, so they serve only to factor and to divide.
"""

from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import combinations
from operator import attrgetter, itemgetter

from se_symbolic.expressions.algebra import irreducibles
from se_symbolic.shortening.forms import Exponents, Forms, Group, Powers, Product
from se_symbolic.shortening.ratios import Polynomial, Ratio, Ring

_FEW = 6  # terms, of which each may be set apart to see whether the rest factors
_MANY = 60  # terms, past which only the quick way is tried
Factors = list[tuple[Group, int]]
Way = Callable[[Group, Group], Product]
_COST = attrgetter("cost")


class Effort:
    """What the searches of one block have found, and the work that is left to them.

    Work is counted in terms handled, so that a result does not depend on the machine.
    """

    def __init__(self, terms: int) -> None:
        self.left, self.forms = terms, Forms()
        self.quick: dict[tuple[Group, Group], Product] = {}
        self.thorough: dict[tuple[Group, Group], Product] = {}
        self.factors: dict[Group, tuple[Product, Factors]] = {}

    @property
    def is_spent(self) -> bool:
        return self.left <= 0


class Search:
    def __init__(self, ring: Ring, effort: Effort) -> None:
        self.ring, self.effort, self.forms = ring, effort, effort.forms
        self._atoms = list(map(self.forms.atom, ring.atoms))
        self._one = (self.forms.one,)
        self._gens: dict[object, Polynomial] = dict(zip(self._atoms, ring.gens, strict=False))
        self._groups: dict[str, Group] = {}
        self._polynomials: dict[Product, Polynomial] = {}

    def terms(self, ratio: Ratio) -> tuple[Group, Group]:
        return self._terms(ratio.top), self._one if ratio.bottom.is_one() else self._terms(
            ratio.bottom
        )

    def _terms(self, polynomial: Polynomial) -> Group:
        if (key := str(polynomial)) not in self._groups:
            terms = []
            for ns, number in polynomial.terms():
                powers: Exponents = {a: int(n) for a, n in zip(self._atoms, ns, strict=False) if n}
                terms.append(self.forms.product(int(number), 1, powers))
            self._groups[key] = tuple(terms)
        return self._groups[key]

    def _polynomial(self, terms: Group) -> Polynomial:
        total = self.ring.one * 0
        for term in terms:
            if term not in self._polynomials:
                found = self.ring.one * term.top
                for atom, power in term.powers.of.items():
                    found *= self._gens[atom] ** power
                self._polynomials[term] = found
            total += self._polynomials[term]
        return total

    @cached_property
    def _roots(self) -> dict[Group, Product]:
        """What stands under a root, or its negative, as the square of that root."""
        return {
            self._terms(sign * under.top): self.forms.product(sign, 1, {self._atoms[i]: 2})
            for i, under in self.ring.radicands.items()
            if under.bottom.is_one()
            for sign in (1, -1)
        }

    def quick(self, top: Group, bottom: Group) -> Product:
        """Factored, or collected on its calls with each coefficient factored."""
        if len(top) == len(bottom) == 1:
            return top[0] if bottom == self._one else self.forms.times(top[0], bottom[0], -1)
        if (found := self.effort.quick.get((top, bottom))) is None:
            self.effort.left -= len(top) + len(bottom)
            options = self._factored(top, bottom, self.quick)
            if self._may_be_a_sum(top, bottom, options):
                options.append(self._sum(self._collected(top), bottom, self.quick))
            found = self.effort.quick[top, bottom] = _least(options)
        return found

    def thorough(self, top: Group, bottom: Group) -> Product:
        """It also tries each way to split the sum, and goes on with those that look best."""
        quick, best = self.quick(top, bottom), self.effort.thorough
        if self.effort.is_spent or len(top) == len(bottom) == 1:
            return best.get((top, bottom), quick)
        if (top, bottom) not in best:
            best[top, bottom] = quick  # in case a split leads back to it
            options = self._factored(top, bottom, self.thorough)
            if self._may_be_a_sum(top, bottom, options):
                splits = self._best_splits(top, bottom)
                options += [self._sum(parts, bottom, self.thorough) for parts in splits]
            best[top, bottom] = _least([quick, *options])
        return best[top, bottom]

    def _best_splits(self, top: Group, bottom: Group) -> list[list[Group]]:
        """The one that looks best and the collected terms, unless another form looks better."""

        def price(parts: list[Group]) -> int:
            return self._sum(parts, bottom, self.quick).cost

        collected = self._collected(top)
        if len(top) + len(bottom) > _MANY or not (others := self._splits(top, bottom)):
            return [collected]
        least, best = min([(price(parts), parts) for parts in others], key=itemgetter(0))
        if least > self.quick(top, bottom).cost:
            return []
        return [best] if least < price(collected) else [collected, best]

    def _may_be_a_sum(self, top: Group, bottom: Group, factored: list[Product]) -> bool:
        return len(top) > 1 and (not factored or bottom != self._one or len(top) <= _FEW)

    def _sum(self, parts: list[Group], bottom: Group, way: Way) -> Product:
        self.effort.left -= len(parts) ** 2 // 4
        return self.forms.added(tuple([way(*self._reduced(part, bottom)) for part in parts]))

    def _reduced(self, top: Group, bottom: Group) -> tuple[Group, Group]:
        if bottom == self._one:
            return top, bottom
        if len(top) > 1 and len(bottom) > 1:
            above, below = self._polynomial(top), self._polynomial(bottom)
            if len(shared := above.gcd(below)) > 1:
                return self._terms(above / shared), self._terms(below / shared)
        common = self.forms.common(bottom + top)
        return self._over(top, common), self._over(bottom, common)

    def _over(self, terms: Group, divisor: Product) -> Group:
        if divisor is self.forms.one:
            return terms
        return tuple([self.forms.times(term, divisor, -1) for term in terms])

    def _factored(self, top: Group, bottom: Group, way: Way) -> list[Product]:
        """As a product of its factors, unless it is its own only factor."""
        if not top:
            return [self.forms.product(0, 1, {})]
        (above, tops), (below, bottoms) = self._factors(top), self._factors(bottom)
        if bottom == self._one and tops == [(top, 1)]:
            return []
        found = self.forms.times(above, below, -1)
        factors = tops + [(factor, -n) for factor, n in bottoms]
        for factor, power in sorted(factors, key=lambda pair: len(pair[0])):
            square = self._roots.get(factor)
            if square and square.powers.of.keys() <= found.powers.of.keys():
                found = self.forms.times(found, square, power)
            else:
                found = self.forms.times(found, way(factor, self._one), power)
        return [found]

    def _factors(self, terms: Group) -> tuple[Product, Factors]:
        """A monomial and sums, which are irreducible, except that 1 - r**2 stays whole."""
        if terms not in self.effort.factors:
            common = self.forms.common(terms)
            # The order settles ties: low powers first, and then the last atoms.
            powers = common.powers.of
            if len(powers) > 1:
                last_first = reversed(powers.items())
                powers = dict(sorted(last_first, key=itemgetter(1)))
            common = self.forms.product(common.top if terms[0].top > 0 else -common.top, 1, powers)
            if len(terms) == 1:
                sums = []
            elif common is self.forms.one:
                sums = self._irreducible(terms)
            else:
                sums = self._factors(self._over(terms, common))[1]
            self.effort.factors[terms] = common, sums
        return self.effort.factors[terms]

    def _irreducible(self, terms: Group) -> Factors:
        """With no common monomial, a*m + b is irreducible if the atom a is in neither m nor b."""
        degrees: dict[object, int] = {}
        for term in terms:
            for atom, power in term.powers.of.items():
                degrees[atom] = degrees.get(atom, 0) + power
        if 1 in degrees.values():
            return [(terms, 1)]
        pairs = irreducibles(self._polynomial(terms))
        for a, b in combinations(pairs, 2):
            if a in pairs and b in pairs and a[1] == b[1] and len(a[0] * b[0]) == 2:
                pairs = [pair for pair in pairs if pair not in (a, b)] + [(a[0] * b[0], a[1])]
        if len(pairs) == 1 == pairs[0][1]:
            return [(terms, 1)]
        return [(self._terms(factor), int(power)) for factor, power in pairs]

    def _collected(self, terms: Group) -> list[Group]:
        """The terms with the same calls together, or else each term alone."""
        groups = _grouped(terms, self.forms.calls) if len(terms) > 2 else []
        return groups if len(groups) > 1 else [(term,) for term in terms]

    def _splits(self, top: Group, bottom: Group) -> list[list[Group]]:
        """By the degree in the calls or in an atom, by a shared factor, and by division."""
        groups = self._collected(top)
        sharing: dict[object, set[Product]] = {}
        for group in groups:
            monomial, sums = self._factors(group)
            for factor in (*monomial.powers.of, *[factor for factor, _ in sums]):
                sharing.setdefault(factor, set()).update(group)
        subsets = [*sharing.values(), *map(set, groups if len(groups) <= _FEW else ())]
        holders: dict[object, dict[Product, int]] = {atom: {} for atom in self._atoms}
        for term in top:
            for atom, degree in term.powers.of.items():
                holders[atom][term] = degree
        whole = set(top)
        for degrees in filter(None, holders.values()):
            subsets.append(whole.difference(degrees))
            if higher := [term for term, degree in degrees.items() if degree > 1]:
                subsets.append(whole.difference(higher))
        found = [_grouped(top, lambda powers: sum([n for _, n in self.forms.calls(powers)]))]
        for subset in dict.fromkeys(map(frozenset, subsets)):
            if 0 < len(subset) < len(top):
                inside = tuple([term for term in top if term in subset])
                found.append([inside, tuple([term for term in top if term not in subset])])
        if len(bottom) > 1:
            above, below = self._polynomial(top), self._polynomial(bottom)
            for rest in (above % below, above - below, above + below):
                if 0 < len(rest) < len(top):
                    found.append([self._terms(rest), self._terms(above - rest)])
        return list({frozenset(split): split for split in found if len(split) > 1}.values())


def _grouped(terms: Group, key: Callable[[Powers], Hashable]) -> list[Group]:
    groups: dict[Hashable, list[Product]] = {}
    for term in terms:
        groups.setdefault(key(term.powers), []).append(term)
    return list(map(tuple, groups.values()))


def _least(options: list[Product]) -> Product:
    """In a tie the last, which is a sum: 1 - a/2 and not (2 - a)/2."""
    return min(reversed(options), key=_COST)
