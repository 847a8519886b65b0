"""One formula, regrouped, and written in earlier quantities where that is shorter."""

from collections.abc import Iterator, Sequence
from functools import partial

import sympy as sp

from se_symbolic.expressions.algebra import irreducibles
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.facts import ANY, Facts, Signs
from se_symbolic.expressions.products import (
    added,
    has_minus_sign,
    negated,
    over,
    power,
    sqrt,
    times,
)
from se_symbolic.shortening.ratios import Polynomial, Ratio, Ring, TooLarge
from se_symbolic.shortening.search import Effort, Search
from se_symbolic.shortening.substituting import Equation, substitutions
from se_symbolic.shortening.trees import brackets, cost, mapped, scaled, size
from se_symbolic.shortening.writing import written

_CLOSE = 1.1  # the second best is regrouped too, if it costs at most this times the best
_SHORTEST = 3  # a smaller formula has no other form
# The sizes up to which a sign is worth asking for: of a divisor, and of a bracket, to turn it.
_LONGEST_SIGNED, _LONGEST_TURNED = 40, 9
_MOST_TERMS_SIGNED = 5  # of a factor of a new divisor


class Rewriter:
    """Rewrites formulas under some facts. No result has a pole that its formula lacks."""

    def __init__(self, facts: Facts, effort: Effort) -> None:
        self.facts, self.effort = facts, effort
        self._done: dict[tuple, sp.Expr] = {}
        self._signs: dict[sp.Expr, Signs] = {}

    def shortest(
        self, expr: sp.Expr, earlier: tuple[Equation, ...] = (), thorough: bool = True
    ) -> sp.Expr:
        if size(expr) < _SHORTEST or self.effort.is_spent:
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
        if not earlier and not expr.is_Add and not brackets(expr):
            return
        ring = Ring([expr, *[side for equation in earlier for side in equation]])
        search, start = Search(ring, self.effort), ring.ratio(expr)
        starts = [start]
        if (rational := self._rationalised(ring, start)) is not None:
            starts.append(rational)
        way = search.thorough if thorough else search.quick
        ranked = substitutions(search, starts, earlier, partial(self._cannot_vanish, ring))
        close = ranked if ranked[-1].total <= ranked[0].total * _CLOSE else ranked[:1]
        best = min(close, key=lambda found: found.charge + way(*found.terms).cost)
        if best.charge + (form := way(*best.terms)).cost <= cost(expr):
            yield written(form, self._is_negative)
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
            return 2 * sum(has_minus_sign(t) for t in bracket.args) > len(bracket.args)
        return bool(bracket.as_coeff_Add()[0] < 0)

    def _cannot_vanish(self, ring: Ring, polynomial: Polynomial, known: Polynomial) -> bool:
        """Where the known polynomial does not."""
        if polynomial.is_constant() or (known % polynomial).is_zero():
            return True
        return all(
            (known % factor).is_zero()
            or (len(factor) <= _MOST_TERMS_SIGNED and 0 not in self.signs(ring.expr(factor)))
            for factor, _ in irreducibles(polynomial)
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
                h = self.shortest(over(times(k, plain), bottom))
                square = times(power(over(times(k, scale), bottom), 2), ring.atoms[i].base)
                rest = self.shortest(added([square, negated(power(h, 2))]))
                number, divisor = k.as_coeff_Mul()
                root = times(sp.S(min(signs)), sqrt(added([power(h, 2), rest])))
                yield scaled(1 / number, over(added([h, root]), divisor))
