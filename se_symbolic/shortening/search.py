"""The shortest of a bounded set of ways to write a ratio of polynomials."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property
from itertools import combinations

import sympy as sp

from se_symbolic.expressions.binders import Binder
from se_symbolic.shortening.forms import Adder, Atom, Product
from se_symbolic.shortening.ratios import Polynomial, Ratio, Ring

_FEW = 6  # terms, of which each may be set apart to see whether the rest factors
_MANY = 60  # terms, past which only the quick way is tried
Term = tuple[tuple[int, ...], int]  # the powers of the atoms, and the coefficient


class Budget:
    """Work is counted in terms handled, so that a result does not depend on the machine."""

    def __init__(self, terms: int) -> None:
        self.left = terms

    def spend(self, terms: int) -> None:
        self.left -= terms

    def __bool__(self) -> bool:
        return self.left > 0


class _Part:
    """A polynomial, made once. FLINT's own have no hash, and are slow to take apart."""

    def __init__(self, value: Polynomial) -> None:
        self.value, self.length = value, len(value)
        self.is_one = value.is_one()

    @cached_property
    def terms(self) -> Sequence[Term]:
        return [(tuple(map(int, powers)), int(number)) for powers, number in self.value.terms()]


Factors = list[tuple[_Part, int]]
Way = Callable[[_Part, _Part], Product]


class Search:
    def __init__(self, ring: Ring, budget: Budget) -> None:
        self.ring, self.budget = ring, budget
        self.atoms = [Atom(atom) for atom in ring.atoms]
        self.calls = [i for i, atom in enumerate(ring.atoms) if atom.has(sp.Function, Binder)]
        self._parts: dict[str, _Part] = {}
        self._one, self._gens = self._part(ring.one), list(map(self._part, ring.gens))
        self._roots = {
            self._part(sign * under.top): (self.atoms[i], sign)
            for i, under in ring.radicands.items()
            if under.bottom.is_one()
            for sign in (1, -1)
        }
        self._added = Adder().added
        self._best: dict[tuple[_Part, _Part], Product] = {}
        for name in "_quick", "_reduced", "_factors", "_gathered", "_collected":
            setattr(self, name, cache(getattr(self, name)))  # for this search alone

    def quick(self, ratio: Ratio) -> Product:
        """Factored, or collected on its calls with each coefficient factored."""
        return self._quick(*map(self._part, ratio))

    def thorough(self, ratio: Ratio) -> Product:
        """It also tries each way to split the sum, and goes on with those that look best."""
        return self._thorough(*map(self._part, ratio))

    def _part(self, polynomial: Polynomial) -> _Part:
        if (key := str(polynomial)) not in self._parts:
            self._parts[key] = _Part(polynomial)
        return self._parts[key]

    def _quick(self, top: _Part, bottom: _Part) -> Product:
        self.budget.spend(top.length + bottom.length)
        options = self._factored(top, bottom, self._quick)
        if _may_be_a_sum(top, bottom, options):
            options.append(self._sum(self._collected(top), bottom, self._quick))
        return _least(options)

    def _thorough(self, top: _Part, bottom: _Part) -> Product:
        quick = self._quick(top, bottom)
        if not self.budget or top.length == bottom.length == 1:
            return quick
        if (top, bottom) not in self._best:
            self._best[top, bottom] = quick  # in case a split leads back to it
            options = self._factored(top, bottom, self._thorough)
            if _may_be_a_sum(top, bottom, options):
                splits = [self._collected(top)]
                if top.length + bottom.length <= _MANY:
                    others = self._splits(top, bottom)
                    costs = [self._sum(parts, bottom, self._quick).cost for parts in others]
                    splits += [others[costs.index(min(costs))]] if others else []
                options += [self._sum(parts, bottom, self._thorough) for parts in splits]
            self._best[top, bottom] = _least([quick, *options])
        return self._best[top, bottom]

    def _sum(self, parts: list[_Part], bottom: _Part, way: Way) -> Product:
        self.budget.spend(len(parts) ** 2 // 4)
        return self._added(tuple([way(*self._reduced(part, bottom)) for part in parts]))

    def _reduced(self, top: _Part, bottom: _Part) -> tuple[_Part, ...]:
        if bottom.is_one or top.value.gcd(bottom.value).is_one():
            return top, bottom
        return tuple(map(self._part, Ratio.of(top.value, bottom.value)))

    def _factored(self, top: _Part, bottom: _Part, way: Way) -> list[Product]:
        """As a product of its factors, unless it is its own only factor."""
        if not top.length:
            return [Product(0, 1, {})]
        if top.length == bottom.length == 1:
            found = self._monomial(top)
            return [found if bottom.is_one else found.times(self._quick(bottom, self._one), -1)]
        (above, tops), (below, bottoms) = self._factors(top), self._factors(bottom)
        if not bottoms and above == below == 1 and [n for _, n in tops] == [1]:
            return []
        found = Product(above, below, {})
        factors = tops + [(factor, -n) for factor, n in bottoms]
        for factor, power in sorted(factors, key=lambda pair: pair[0].length):
            root, sign = self._roots.get(factor, (None, 1))
            if root in found.powers:
                found = found.times(Product(sign, 1, {root: 2}), power)
            else:
                found = found.times(way(factor, self._one), power)
        return [found]

    def _factors(self, part: _Part) -> tuple[int, Factors]:
        """Irreducible, except that 1 - r**2 stays whole."""
        polynomial = part.value
        if part.length == 1:
            ((powers, number),) = part.terms
            found = [pair for pair in zip(self._gens, powers, strict=True) if pair[1]]
            found.reverse()  # in FLINT's order, which settles ties
            return number, sorted(found, key=lambda pair: pair[1])
        shared = polynomial.term_content() * (1 if polynomial.leading_coefficient() > 0 else -1)
        if not shared.is_one():
            number, found = self._factors(self._part(shared))
            return number, found + self._factors(self._part(polynomial / shared))[1]
        # With no common monomial, a*m + b is irreducible if the atom a is in neither m nor b.
        columns = zip(*[powers for powers, _ in part.terms], strict=True)
        if 1 in map(sum, columns):
            return 1, [(part, 1)]
        pairs = polynomial.factor()[1]
        for a, b in combinations(pairs, 2):
            if a in pairs and b in pairs and a[1] == b[1] and len(a[0] * b[0]) == 2:
                pairs = [pair for pair in pairs if pair not in (a, b)] + [(a[0] * b[0], a[1])]
        return 1, [(self._part(factor), int(power)) for factor, power in pairs]

    def _monomial(self, part: _Part) -> Product:
        ((powers, number),) = part.terms
        return Product(number, 1, {a: n for a, n in zip(self.atoms, powers, strict=False) if n})

    def _gathered(self, *terms: Term) -> _Part:
        part = self._part(self.ring.context.from_dict(dict(terms)))
        part.terms = terms
        return part

    def _grouped(self, part: _Part, key: Callable[[list[int]], Hashable]) -> list[_Part]:
        """By the powers of its calls."""
        groups: dict[Hashable, list[Term]] = {}
        for term in part.terms:
            groups.setdefault(key([term[0][i] for i in self.calls]), []).append(term)
        return [self._gathered(*group) for group in groups.values()] if len(groups) > 1 else [part]

    def _collected(self, part: _Part) -> list[_Part]:
        """The terms with the same calls together, or else each term alone."""
        groups = self._grouped(part, tuple)
        return groups if len(groups) > 1 else list(map(self._gathered, part.terms))

    def _splits(self, above: _Part, below: _Part) -> list[list[_Part]]:
        """By the degree in the calls or in an atom, by a shared factor, and by division."""
        top, bottom, groups = above.value, below.value, self._collected(above)
        sharing: dict[_Part, Polynomial] = {}
        for group in groups:
            for factor, _ in self._factors(group)[1]:
                sharing[factor] = sharing.get(factor, 0) + group.value
        parts = [*sharing.values(), *[group.value for group in groups if len(groups) <= _FEW]]
        for gen, degree in zip(self.ring.gens, top.degrees(), strict=True):
            parts += [top % gen**n for n in range(1, min(int(degree), 2) + 1)]
        if len(bottom) > 1:
            parts += [r for r in (top % bottom, top - bottom, top + bottom) if len(r) < len(top)]
        found = [self._grouped(above, sum)]
        found += [[self._part(p), self._part(top - p)] for p in parts if p and p != top]
        return list({frozenset(split): split for split in found if len(split) > 1}.values())


def _may_be_a_sum(top: _Part, bottom: _Part, factored: list[Product]) -> bool:
    return top.length > 1 and (not factored or not bottom.is_one or top.length <= _FEW)


def _least(options: list[Product]) -> Product:
    """In a tie the last, which is a sum: 1 - a/2 and not (2 - a)/2."""
    return min(reversed(options), key=lambda option: option.cost)
