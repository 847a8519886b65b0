"""A beam search for the earlier equations that make a ratio of polynomials shorter."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import compress, count
from operator import attrgetter
from typing import NamedTuple

import sympy as sp

from se_symbolic.shortening.forms import Group
from se_symbolic.shortening.ratios import Polynomial, Ratio, Ring, substituted
from se_symbolic.shortening.search import Search

_DEPTH, _WIDTH = 3, 2  # substitutions in a row, and how many results of each are followed up
_TERMS_TRIED = 60  # of all the results of one round of substitutions
_LONGEST_RELATION = 14  # terms
_STEP, _NEW_DIVISOR = 1, 3  # charged for a substitution, so that none is made for a trifle
_UPHILL = 1.25  # a step may add a quarter to the terms and to the cost, and the next may regain it
_UNSAVED = 0.25  # the share of its repeated atoms and operations that the best grouping leaves
_HOPEFUL = 1.1  # a result is regrouped if it may then cost at most this times the best
# Whether the first polynomial is not 0 wherever the second is not.
CannotVanish = Callable[[Polynomial, Polynomial], bool]


class Equation(NamedTuple):
    name: sp.Expr  # a symbol, or its square
    formula: sp.Expr


class Reached(NamedTuple):
    total: int  # the cost of its quick form, and the charge for its substitutions
    charge: int
    ratio: Ratio
    terms: tuple[Group, Group]


class _Rule:
    """An earlier equation, which holds wherever `nonzero` is not 0."""

    def __init__(self, ring: Ring, equation: Equation) -> None:
        name, value = map(ring.ratio, equation)
        self.ring, self.nonzero = ring, value.bottom
        self.zero = name.top * value.bottom - value.top * name.bottom
        self.is_usable, self.atoms = 1 < len(self.zero) <= _LONGEST_RELATION, _present(self.zero)

    @cached_property
    def solved(self) -> list[tuple[Polynomial, Ratio]]:
        """For each of its terms and the highest power of each atom: that monomial and its value."""
        ring, zeros, found = self.ring, [self.zero], []
        for i in ring.radicands:
            if self.nonzero.degrees()[i] == 1:  # u = a/sqrt(d) also says that a*sqrt(d) = u*d
                zeros.append(ring.reduced(Ratio(self.zero * ring.gens[i], ring.one)).top)
        for zero in zeros:
            pivots = [gen**n for gen, n in zip(ring.gens, zero.degrees(), strict=True) if n]
            terms = [ring.context.term(exp_vec=powers) for powers in zero.monoms() if any(powers)]
            for pivot in pivots + [term for term in terms if term not in pivots]:
                divisor, rest = divmod(zero, pivot)
                if not rest.is_zero():
                    found.append((pivot, Ratio(-rest, divisor)))
        return found


class _Step(NamedTuple):
    after: Ratio
    divisor: Polynomial
    nonzero: Polynomial


def substitutions(
    search: Search, starts: list[Ratio], earlier: Sequence[Equation], cannot_vanish: CannotVanish
) -> list[Reached]:
    """The best few of the starts and of what they lead to, best first."""

    def reached(charge: int, ratio: Ratio, terms: tuple[Group, Group]) -> Reached:
        return Reached(charge + search.quick(*terms).cost, charge, ratio, terms)

    ring, total, seen = search.ring, attrgetter("total"), {search.terms(r): r for r in starts}
    found = [reached(0, ratio, terms) for terms, ratio in seen.items()]
    rules = [rule for equation in earlier if (rule := _Rule(ring, equation)).is_usable]
    beam, divisors = (
        starts if rules else [],
        _present(starts[0].bottom, *[r.nonzero for r in rules]),
    )
    least = min(map(total, found))
    for depth in range(1, _DEPTH + 1):
        steps = [step for ratio in beam for step in _steps(ring, ratio, rules)]
        latest, room = [], _TERMS_TRIED
        for step in sorted(steps, key=lambda step: step.after.terms):
            if room <= 0 or search.effort.is_spent:
                break
            if (terms := search.terms(step.after)) in seen:
                continue
            is_divided = not _present(step.after.bottom) <= divisors
            charge = _STEP * depth + _NEW_DIVISOR * is_divided
            if charge + _hoped_cost(terms) > least * _HOPEFUL:
                continue
            if _is_defined(ring, step, cannot_vanish):
                room -= step.after.terms
                seen[terms] = step.after
                latest.append(reached(charge, step.after, terms))
                least = min(least, latest[-1].total)
        latest.sort(key=total)
        found += latest
        beam = [best.ratio for best in latest[:_WIDTH] if best.total <= least * _UPHILL]
    return sorted(found, key=total)[:_WIDTH]


def _hoped_cost(terms: tuple[Group, Group]) -> float:
    """At best. Each atom is written once, and grouping saves only so much of the rest."""
    flat = [term for group in terms for term in group]
    once = sum([atom.cost + 1 for atom in {atom for term in flat for atom in term.powers.of}])
    return once - 1 + _UNSAVED * (sum([term.cost + 1 for term in flat]) - once)


def _present(*polynomials: Polynomial) -> set[int]:
    """The places of their atoms in the ring."""
    found: set[int] = set()
    for polynomial in polynomials:
        if not polynomial.is_constant():
            found.update(compress(count(), polynomial.degrees()))
    return found


def _steps(ring: Ring, ratio: Ratio, rules: list[_Rule]) -> Iterator[_Step]:
    """The substitutions that may pay. One that adds two atoms, or an atom and a term, does not."""
    atoms, terms = _present(*ratio), ratio.terms
    for rule in rules:
        if len(rule.atoms - atoms) > len(rule.atoms & atoms) + 1:  # even if all it shares cancel
            continue
        for monomial, value in rule.solved:
            if not ratio.holds(monomial):
                continue
            after = substituted(ratio, monomial, value)
            if after.bottom.is_zero() or after.terms > ring.most_terms:
                continue
            after = ring.reduced(Ratio.of(*after))
            most_atoms = len(atoms) + (after.terms <= terms)
            if after.terms <= terms * _UPHILL + 1 and len(_present(*after)) <= most_atoms:
                yield _Step(after, value.bottom, rule.nonzero * ratio.bottom)


def _is_defined(ring: Ring, step: _Step, cannot_vanish: CannotVanish) -> bool:
    """If the divisor of a substitution is not 0, the old denominator covers the new one.

    Nobody divides by a call to save a factor.
    """
    calls = {i for i in _present(step.divisor) if ring.atoms[i].is_Function}
    if calls and not _present(step.after.bottom).isdisjoint(calls - _present(step.nonzero)):
        return False
    return any(cannot_vanish(new, step.nonzero) for new in (step.after.bottom, step.divisor))
