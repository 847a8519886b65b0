"""One formula, regrouped, and written in earlier quantities where that is shorter."""

from collections.abc import Iterator, Sequence
from itertools import starmap
from operator import attrgetter
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.facts import ANY, Facts, Signs
from se_symbolic.shortening.forms import written
from se_symbolic.shortening.ratios import Polynomial, Ratio, Ring, TooLarge, atoms_of, substituted
from se_symbolic.shortening.search import Budget, Search
from se_symbolic.shortening.trees import cost, mapped, scaled, size

_DEPTH, _WIDTH = 3, 2  # substitutions in a row, and how many results of each are followed up
_CLOSE = 1.1  # the second best is regrouped too, if it costs at most this times the best
_TERMS_TRIED = 60  # of all the results of one round of substitutions
_LONGEST_RELATION = 14  # terms
# The sizes up to which a sign is worth asking for: of a divisor, and of a bracket, to turn it.
_LONGEST_SIGNED, _LONGEST_TURNED = 40, 9
_STEP, _NEW_DIVISOR = 1, 3  # charged for a substitution, so that none is made for a trifle


class Equation(NamedTuple):
    name: sp.Expr  # a symbol, or its square
    formula: sp.Expr


class Rewriter:
    """Rewrites formulas under some facts. No result has a pole that its formula lacks."""

    def __init__(self, facts: Facts, budget: Budget) -> None:
        self.facts, self.budget = facts, budget
        self._done: dict[tuple, sp.Expr] = {}
        self._signs: dict[sp.Expr, Signs] = {}

    def shortest(
        self, expr: sp.Expr, earlier: tuple[Equation, ...] = (), thorough: bool = True
    ) -> sp.Expr:
        if size(expr) < 3 or not self.budget:
            return expr
        key = expr, earlier, thorough
        if key not in self._done:
            inner = self._inside(expr)
            try:
                options = list(self._options(inner, earlier, thorough))
            except (TooLarge, ZeroDivisionError):
                options = []
            self._done[key] = best = min([*options, inner], key=cost)
            self._done[best, earlier, thorough] = best
        return self._done[key]

    def _inside(self, expr: sp.Expr) -> sp.Expr:
        """With the arguments of its calls and roots shortened."""
        if isinstance(expr, Binder):
            return expr
        is_plain = expr.is_Add or expr.is_Mul or expr.is_Pow and expr.exp.is_Integer
        return mapped(expr, self._inside if is_plain else self.shortest)

    def _options(
        self, expr: sp.Expr, earlier: Sequence[Equation], thorough: bool
    ) -> Iterator[sp.Expr]:
        if not earlier and atoms_of(expr) == {expr}:
            return
        ring = Ring([expr, *[side for equation in earlier for side in equation]])
        search, start = Search(ring, self.budget), ring.ratio(expr)
        starts = [start]
        if (rational := self._rationalised(ring, start)) is not None:
            starts.append(rational)
        relations = [r for equation in earlier for r in _relations(ring, equation)]
        way = search.thorough if thorough else search.quick
        ranked = self._substitutions(search, starts, relations)[:_WIDTH]
        close = ranked if ranked[-1].total <= ranked[0].total * _CLOSE else ranked[:1]
        _, charge, ratio = min(close, key=lambda found: found.charge + way(found.ratio).cost)
        if charge + way(ratio).cost <= cost(expr):
            yield written(way(ratio), self._is_negative)
        yield from self._quadratic_roots(ring, starts[-1])

    def signs(self, expr: sp.Expr) -> Signs:
        if expr not in self._signs:
            is_plain = size(expr) <= _LONGEST_SIGNED and not expr.has(Binder, sp.Piecewise)
            self._signs[expr] = self.facts.possible(expr) if is_plain else ANY
        return self._signs[expr]

    def _is_negative(self, bracket: sp.Expr) -> bool:
        """Or likely so, as p - 1 is for a probability, or as a sum with mostly minus signs."""
        is_plain = size(bracket) <= _LONGEST_TURNED and not bracket.has(sp.Function)
        if is_plain and not {-1, 1} <= (signs := self.signs(bracket)):
            return -1 in signs
        if len(bracket.args) > 2 and not bracket.has(sp.Function):
            return 2 * sum(t.could_extract_minus_sign() for t in bracket.args) > len(bracket.args)
        return bool(bracket.as_coeff_Add()[0] < 0)

    def _cannot_vanish(self, ring: Ring, polynomial: Polynomial, known: Polynomial) -> bool:
        """Where the known polynomial does not."""
        return all(
            (known % factor).is_zero() or len(factor) < 6 and 0 not in self.signs(ring.expr(factor))
            for factor, _ in polynomial.factor()[1]
        )

    def _substitutions(
        self, search: Search, starts: list[Ratio], relations: list["_Relation"]
    ) -> list["_Reached"]:
        """What a beam search reaches, best first."""

        def reached(charge: int, ratio: Ratio) -> _Reached:
            return _Reached(charge + search.quick(ratio).cost, charge, ratio)

        total, seen = attrgetter("total"), {ratio.key: ratio for ratio in starts}
        found = [reached(0, ratio) for ratio in seen.values()]
        beam, bottoms = starts, [starts[0].bottom, *[relation.nonzero for relation in relations]]
        divisors = {i for bottom in bottoms for i in _present(bottom)}
        for depth in range(1, _DEPTH + 1):
            steps = [step for ratio in beam for step in _steps(search.ring, ratio, relations)]
            new, room = [], _TERMS_TRIED
            for step in sorted(steps, key=lambda step: step.after.terms):
                if room <= 0 or not self.budget:
                    break
                if (key := step.after.key) not in seen and self._is_defined(search.ring, step):
                    room -= step.after.terms
                    is_divided = not _present(step.after.bottom) <= divisors
                    new.append((_STEP * depth + _NEW_DIVISOR * is_divided, step.after))
                    seen[key] = step.after
            latest = sorted(starmap(reached, new), key=total)
            found += latest
            bound = min(map(total, found)) * 5 // 4 + 4  # a step may go a little uphill
            beam = [best.ratio for best in latest[:_WIDTH] if best.total < bound]
        return sorted(found, key=total)

    def _is_defined(self, ring: Ring, step: "_Step") -> bool:
        """If the divisor of a substitution is not 0, the old denominator covers the new one.

        Nobody divides by a call to save a factor.
        """
        calls = [i for i in _present(step.divisor) if ring.atoms[i].is_Function]
        if not _present(step.after.bottom).isdisjoint(set(calls) - _present(step.nonzero)):
            return False
        return self._cannot_vanish(ring, step.after.bottom, step.nonzero) or self._cannot_vanish(
            ring, step.divisor, step.nonzero
        )

    def _rationalised(self, ring: Ring, ratio: Ratio) -> Ratio | None:
        """With no root in a sum in its denominator."""
        for i in ring.radicands:
            plain = ratio.bottom % ring.gens[i]
            if ratio.bottom.degrees()[i] == 1 and not plain.is_zero():
                conjugate = 2 * plain - ratio.bottom
                found = ring.reduced(Ratio(ratio.top * conjugate, ratio.bottom * conjugate))
                if self._cannot_vanish(ring, found.bottom, ratio.bottom):
                    return found
        return None

    def _quadratic_roots(self, ring: Ring, ratio: Ratio) -> Iterator[sp.Expr]:
        """p + q*sqrt(d) as (h + sqrt(h**2 + c))/k, the way that a quadratic's root is written."""
        for i, radicand in ring.radicands.items():
            q, p = divmod(ratio.top, ring.gens[i])
            is_linear = ratio.top.degrees()[i] == 1 and ratio.bottom.degrees()[i] == 0
            if not is_linear or p.is_zero() or len(radicand.top) < 3 or len(q) > 1:
                continue
            plain, scale, bottom = (ring.expr(part) for part in (p, q, ratio.bottom))
            if len(signs := self.signs(scale / bottom)) > 1:
                continue
            for k in dict.fromkeys([sp.S.One, sp.S(2), min(signs) * bottom / scale]):
                h = self.shortest(k * plain / bottom)
                rest = self.shortest((k * scale / bottom) ** 2 * ring.atoms[i].base - h**2)
                number, divisor = k.as_coeff_Mul()
                yield scaled(1 / number, (h + min(signs) * sp.sqrt(h**2 + rest)) / divisor)


class _Reached(NamedTuple):
    total: int  # the cost of its quick form, and the charge for its substitutions
    charge: int
    ratio: Ratio


class _Relation(NamedTuple):
    """monomial = value, wherever `nonzero` is not 0."""

    monomial: Polynomial
    value: Ratio
    nonzero: Polynomial


class _Step(NamedTuple):
    after: Ratio
    divisor: Polynomial
    nonzero: Polynomial


def _relations(ring: Ring, equation: Equation) -> Iterator[_Relation]:
    """The equation, solved for each of its terms and for the highest power of each atom."""
    name, value = map(ring.ratio, equation)
    zeros = [name.top * value.bottom - value.top * name.bottom]
    if not 1 < len(zeros[0]) <= _LONGEST_RELATION:
        return
    for i in ring.radicands:  # u = a/sqrt(d) also says that a*sqrt(d) = u*d
        if value.bottom.degrees()[i] == 1:
            zeros.append(ring.reduced(Ratio(zeros[0] * ring.gens[i], ring.one)).top)
    for zero in zeros:
        pivots = [gen**n for gen, n in zip(ring.gens, zero.degrees(), strict=True) if n > 0]
        pivots += [ring.context.term(exp_vec=powers) for powers in zero.monoms() if any(powers)]
        for pivot in {str(pivot): pivot for pivot in pivots}.values():
            divisor, rest = divmod(zero, pivot)
            if not rest.is_zero():
                yield _Relation(pivot, Ratio(-rest, divisor), value.bottom)


def _present(polynomial: Polynomial) -> set[int]:
    return {i for i, degree in enumerate(polynomial.degrees()) if degree > 0}


def _steps(ring: Ring, ratio: Ratio, relations: list[_Relation]) -> Iterator[_Step]:
    """The substitutions that do not add many terms."""
    for monomial, value, nonzero in relations:
        if all(side % monomial == side for side in ratio):
            continue
        after = substituted(ratio, monomial, value)
        if not after.bottom.is_zero() and after.terms <= ring.most_terms:
            after = ring.reduced(Ratio.of(*after))
            if after.terms <= ratio.terms * 5 // 4 + 1:
                yield _Step(after, value.bottom, nonzero * ratio.bottom)
