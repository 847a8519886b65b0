"""Formulas as ratios of polynomials in their symbols, roots and calls, on FLINT's polynomials."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import sympy as sp
from flint import fmpz_mpoly_ctx

from se_symbolic.expressions.algebra import Polynomial, as_expr, generators_of, is_root
from se_symbolic.syntax.ordering import sort_key

# Multiplied out past these, a formula is longer than any grouping of it could make good.
MOST_TERMS, _HIGHEST_POWER, _MOST_ATOMS = 600, 24, 120


class TooLarge(Exception):
    pass


class Ratio(NamedTuple):
    top: Polynomial
    bottom: Polynomial

    @staticmethod
    def of(top: Polynomial, bottom: Polynomial) -> "Ratio":
        """In lowest terms."""
        if bottom.is_one():
            return Ratio(top, bottom)
        if bottom.is_zero():
            raise ZeroDivisionError
        shared = top.gcd(bottom) if bottom.leading_coefficient() > 0 else -top.gcd(bottom)
        return Ratio(top, bottom) if shared.is_one() else Ratio(top / shared, bottom / shared)

    def holds(self, monomial: Polynomial) -> bool:
        """Whether it divides one of the terms."""
        return self.top % monomial != self.top or self.bottom % monomial != self.bottom

    @property
    def key(self) -> tuple[str, str]:
        return str(self.top), str(self.bottom)

    @property
    def terms(self) -> int:
        return len(self.top) + len(self.bottom)


@lru_cache(maxsize=20_000)
def atoms_of(expr: sp.Expr) -> frozenset[sp.Expr]:
    """Its generators, with the powers of one root taken as that root."""
    return frozenset(_root_of(part) if is_root(part) else part for part in generators_of(expr))


@lru_cache(maxsize=2_000)
def _root_of(power: sp.Expr) -> sp.Expr:
    return sp.Pow(power.base, sp.S.Half, evaluate=False)


@cache
def _context(count: int) -> tuple[Any, tuple[Polynomial, ...], Polynomial]:
    context = fmpz_mpoly_ctx.get(("x", count), "lex")
    return context, context.gens(), context.constant(1)


class Ring:
    """The polynomials in the atoms of some formulas."""

    def __init__(self, formulas: Iterable[sp.Expr], most_terms: int = MOST_TERMS) -> None:
        found = set().union(*map(atoms_of, formulas))
        found = found.union(*[atoms_of(atom.base) for atom in found if is_root(atom)])
        squares = {atom.base: atom for atom in found if is_root(atom) and atom.base in found}
        self.atoms = sorted(found - squares.keys(), key=sort_key)
        if len(self.atoms) > _MOST_ATOMS:
            raise TooLarge
        self.most_terms = most_terms
        self.context, self.gens, self.one = _context(max(len(self.atoms), 1))
        self._known = {a: Ratio(g, self.one) for a, g in zip(self.atoms, self.gens, strict=False)}
        for square, root in squares.items():  # rho is the square of sqrt(rho)
            self._known[square] = self._power(self.ratio(root), 2)
        self.radicands = {
            i: self.ratio(atom.base)
            for i, atom in enumerate(self.atoms)
            if is_root(atom) and atom.base not in squares and atoms_of(atom.base) <= found
        }

    def ratio(self, expr: sp.Expr) -> Ratio:
        if (found := self._known.get(expr)) is None:
            found = self._known[expr] = self._read(expr)
        return found

    def _read(self, expr: sp.Expr) -> Ratio:
        if expr.is_Rational:
            return Ratio(self.one * expr.p, self.one * expr.q)
        if expr.is_Pow:
            base = _root_of(expr) if is_root(expr) else expr.base
            return self._power(self.ratio(base), expr.exp.p)
        top, bottom = self.ratio(expr.args[0])
        for above, below in map(self.ratio, expr.args[1:]):
            top = top * above if expr.is_Mul else top * below + above * bottom
            bottom *= below
            if len(bottom) > 1 or len(top) >= self.most_terms:  # else it cannot swell
                top, bottom = self._bounded(Ratio.of(top, bottom))
        return Ratio.of(top, bottom)

    def _power(self, base: Ratio, power: int) -> Ratio:
        if abs(power) > _HIGHEST_POWER:
            raise TooLarge
        top, bottom = base if power > 0 else base[::-1]
        if len(top) == len(bottom) == 1:
            return Ratio.of(top ** abs(power), bottom ** abs(power))
        total = Ratio(self.one, self.one)
        for _ in range(abs(power)):
            total = self._bounded(Ratio(total.top * top, total.bottom * bottom))
        return Ratio.of(*total)

    def _bounded(self, ratio: Ratio) -> Ratio:
        if ratio.terms > self.most_terms:
            raise TooLarge
        return ratio

    def reduced(self, ratio: Ratio) -> Ratio:
        """With each square of a root written as what is under the root."""
        for i, radicand in self.radicands.items():
            square = self.gens[i] ** 2
            if ratio.holds(square):
                ratio = Ratio.of(*substituted(ratio, square, radicand))
        return ratio

    def expr(self, polynomial: Polynomial) -> sp.Expr:
        return as_expr(polynomial, self.atoms)


def substituted(ratio: Ratio, monomial: Polynomial, value: Ratio) -> Ratio:
    """With a value for the monomial. Nothing is cancelled."""
    top, m = _cleared(ratio.top, monomial, value)
    bottom, n = _cleared(ratio.bottom, monomial, value)
    if m == n or value.bottom.is_one():
        return Ratio(top, bottom)
    return Ratio(top * value.bottom ** max(n - m, 0), bottom * value.bottom ** max(m - n, 0))


def _cleared(polynomial: Polynomial, monomial: Polynomial, value: Ratio) -> tuple[Polynomial, int]:
    """Its value times the power of the value's denominator that clears it, and that power."""
    quotient, rest = divmod(polynomial, monomial)
    if quotient.is_zero():
        return rest, 0
    inner, power = _cleared(quotient, monomial, value)
    return inner * value.top + rest * value.bottom ** (power + 1), power + 1
