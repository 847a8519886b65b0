"""A beam search for the earlier equations that make a ratio of polynomials shorter."""

from collections.abc import Callable, Iterator, Sequence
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


class _Relation(NamedTuple):
    """monomial = value, wherever `nonzero` is not 0."""

    monomial: Polynomial
    value: Ratio
    nonzero: Polynomial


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
    relations = [relation for equation in earlier for relation in _relations(ring, equation)]
    nonzero = {id(relation.nonzero): relation.nonzero for relation in relations}
    beam, divisors = starts if relations else [], _present(starts[0].bottom, *nonzero.values())
    for depth in range(1, _DEPTH + 1):
        steps = [step for ratio in beam for step in _steps(ring, ratio, relations)]
        latest, room = [], _TERMS_TRIED
        for step in sorted(steps, key=lambda step: step.after.terms):
            if room <= 0 or search.effort.is_spent:
                break
            terms = search.terms(step.after)
            if terms not in seen and _is_defined(ring, step, cannot_vanish):
                room -= step.after.terms
                is_divided = not _present(step.after.bottom) <= divisors
                latest.append(reached(_STEP * depth + _NEW_DIVISOR * is_divided, step.after, terms))
                seen[terms] = step.after
        latest.sort(key=total)
        found += latest
        bound = min(map(total, found)) * _UPHILL
        beam = [best.ratio for best in latest[:_WIDTH] if best.total <= bound]
    return sorted(found, key=total)[:_WIDTH]


def _relations(ring: Ring, equation: Equation) -> Iterator[_Relation]:
    """The equation, solved for each of its terms and for the highest power of each atom."""
    name, value = map(ring.ratio, equation)
    zeros = [name.top * value.bottom - value.top * name.bottom]
    if not 1 < len(zeros[0]) <= _LONGEST_RELATION:
        return
    for i in ring.radicands:
        if value.bottom.degrees()[i] == 1:  # u = a/sqrt(d) also says that a*sqrt(d) = u*d
            zeros.append(ring.reduced(Ratio(zeros[0] * ring.gens[i], ring.one)).top)
    for zero in zeros:
        pivots = [gen**n for gen, n in zip(ring.gens, zero.degrees(), strict=True) if n]
        terms = [ring.context.term(exp_vec=powers) for powers in zero.monoms() if any(powers)]
        for pivot in pivots + [term for term in terms if term not in pivots]:
            divisor, rest = divmod(zero, pivot)
            if not rest.is_zero():
                yield _Relation(pivot, Ratio(-rest, divisor), value.bottom)


def _present(*polynomials: Polynomial) -> set[int]:
    """The places of their atoms in the ring."""
    found: set[int] = set()
    for polynomial in polynomials:
        if not polynomial.is_constant():
            found.update(compress(count(), polynomial.degrees()))
    return found


def _steps(ring: Ring, ratio: Ratio, relations: list[_Relation]) -> Iterator[_Step]:
    """The substitutions that may pay. One that adds two atoms, or an atom and a term, does not."""
    atoms, terms = len(_present(*ratio)), ratio.terms
    for monomial, value, nonzero in relations:
        if not ratio.holds(monomial):
            continue
        after = substituted(ratio, monomial, value)
        if after.bottom.is_zero() or after.terms > ring.most_terms:
            continue
        after = ring.reduced(Ratio.of(*after))
        most_atoms = atoms + 1 if after.terms <= terms else atoms
        if after.terms <= terms * _UPHILL + 1 and len(_present(*after)) <= most_atoms:
            yield _Step(after, value.bottom, nonzero * ratio.bottom)


def _is_defined(ring: Ring, step: _Step, cannot_vanish: CannotVanish) -> bool:
    """If the divisor of a substitution is not 0, the old denominator covers the new one.

    Nobody divides by a call to save a factor.
    """
    calls = {i for i in _present(step.divisor) if ring.atoms[i].is_Function}
    if calls and not _present(step.after.bottom).isdisjoint(calls - _present(step.nonzero)):
        return False
    return any(cannot_vanish(new, step.nonzero) for new in (step.after.bottom, step.divisor))
