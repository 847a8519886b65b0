"""Rational functions, on FLINT's polynomials: far faster than `expand` and `factor`."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

import sympy as sp
from flint import fmpq_mpoly_ctx, fmpz_mpoly_ctx
from sympy.polys.densebasic import dmp_from_dict

from se_symbolic.expressions.products import added, power, times
from se_symbolic.expressions.symbols import ordered, symbols_of

Polynomial = Any  # flint.fmpz_mpoly
Factors = tuple[tuple[sp.Expr, int], ...]
Powers = tuple[int, ...]  # of each variable in a monomial
Key = TypeVar("Key")
MOST_TERMS = 2_000  # of a sum that is multiplied out
_HIGHEST_DEGREE = 200  # past which a polynomial is treated as any other function
_FACTORABLE = 400  # terms; a longer polynomial costs more to factor than it gains in print


@lru_cache(maxsize=50_000)
def generators_of(expr: sp.Expr) -> frozenset[sp.Expr]:
    """The largest parts that are not sums, products or whole powers."""
    if expr.is_Rational:
        return frozenset()
    if expr.is_Add or expr.is_Mul:
        return frozenset().union(*map(generators_of, expr.args))
    if expr.is_Pow and expr.exp.is_Integer:
        return generators_of(expr.base)
    return frozenset([expr])


def is_root(expr: sp.Expr) -> bool:
    """Whether it is a power of a square root."""
    return bool(expr.is_Pow and expr.exp.is_Rational and expr.exp.q == 2)


def is_rational(expr: sp.Expr) -> bool:
    """Whether it is a rational function of symbols and pi."""
    return all(part.is_Symbol or part is sp.pi for part in generators_of(expr))


def _fraction(expr: sp.Expr, parts: Sequence[sp.Expr]) -> tuple[Polynomial, Polynomial]:
    """In lowest terms."""
    ring = fmpz_mpoly_ctx.get(("x", max(len(parts), 1)), "lex")
    one = ring.constant(1)
    known = {part: (gen, one) for part, gen in zip(parts, ring.gens(), strict=False)}

    def visit(node: sp.Expr) -> tuple[Polynomial, Polynomial]:
        if node in known:
            return known[node]
        if node.is_Rational:
            return one * node.p, one * node.q
        if node.is_Pow:
            top, bottom = visit(node.base)[:: 1 if node.exp.p > 0 else -1]
            if bottom.is_zero():
                raise ZeroDivisionError(expr)
            return top ** abs(node.exp.p), bottom ** abs(node.exp.p)
        top, bottom = visit(node.args[0])
        for other_top, other_bottom in map(visit, node.args[1:]):
            if node.is_Mul:
                top, bottom = top * other_top, bottom * other_bottom
            elif bottom == other_bottom:
                top = top + other_top
            else:
                shared = bottom.gcd(other_bottom)
                mine, theirs = bottom / shared, other_bottom / shared
                top, bottom = top * theirs + other_top * mine, bottom * theirs
        known[node] = top, bottom
        return top, bottom

    top, bottom = visit(expr)
    shared = top.gcd(bottom)
    return top / shared, bottom / shared


def as_expr(poly: Polynomial, parts: Sequence[sp.Expr]) -> sp.Expr:
    """With the parts for its variables."""
    return added(
        [
            times(sp.Integer(int(c)), *_powers(zip(parts, map(int, ns), strict=False)))
            for ns, c in poly.terms()
        ]
    )


def _powers(pairs: Iterable[tuple[sp.Expr, int]]) -> list[sp.Expr]:
    return [base if n == 1 else power(base, n) for base, n in pairs if n]


def _irreducible(poly: Polynomial, parts: Sequence[sp.Expr]) -> tuple[int, Factors]:
    shared = poly.term_content() * (1 if poly.leading_coefficient() > 0 else -1)
    ((powers, number),), poly = shared.terms(), poly / shared
    found = [(part, int(power)) for part, power in zip(parts, powers, strict=False) if power]
    if poly.is_one():
        return int(number), tuple(found)
    is_whole = poly.total_degree() <= 1 or len(poly) > _FACTORABLE
    pairs = [(poly, 1)] if is_whole else irreducibles(poly)
    if len(pairs) > 1:
        pairs.sort(key=_rank)
    return int(number), (*found, *[(as_expr(base, parts), int(power)) for base, power in pairs])


def irreducibles(poly: Polynomial) -> list[tuple[Polynomial, int]]:
    """Its factors but the number, each with a positive leading coefficient."""
    ring, shared = poly.context(), poly.term_content()
    poly = poly / (shared if poly.leading_coefficient() > 0 else -shared)
    found = [] if shared.is_constant() else zip(ring.gens(), shared.degrees(), strict=True)
    return [(gen, int(n)) for gen, n in found if n] + _sums_in(poly)


def _sums_in(poly: Polynomial) -> list[tuple[Polynomial, int]]:
    """Of one with no common monomial. Where it is linear in a variable, a gcd is far cheaper."""
    if poly.is_one():
        return []
    if 1 in (degrees := poly.degrees()):
        rest = poly.gcd(poly.derivative(degrees.index(1)))
        return [*_sums_in(rest), (poly / rest, 1)]
    with suppress(OverflowError):  # python-flint cannot sort integer factors with long coefficients
        return poly.factor()[1]
    ring = poly.context()
    rational = fmpq_mpoly_ctx.get(ring.names(), ring.ordering()).from_dict(poly.to_dict())
    return [
        (ring.from_dict({powers: c.p for powers, c in base.terms()}), power)
        for base, power in rational.factor()[1]
    ]


def _rank(pair: tuple[Polynomial, int]) -> tuple:
    """SymPy's order of factors. FLINT promises none."""
    poly, power = pair
    terms = {tuple(map(int, powers)): c for powers, c in poly.terms()}
    return poly.degrees()[0], power, dmp_from_dict(terms, poly.context().nvars() - 1, sp.ZZ)


@lru_cache(maxsize=50_000)
def factors(expr: sp.Expr) -> tuple[sp.Rational, Factors]:
    """A number and irreducible factors with their powers. Equal functions give equal factors."""
    if expr.is_Rational:
        return expr, ()
    parts = ordered(generators_of(expr))
    if (monomial := _monomial(expr, parts)) is not None:
        return monomial
    numerator, denominator = _fraction(expr, parts)
    if numerator.is_zero():
        return sp.S.Zero, ()
    (top, above), (bottom, below) = _irreducible(numerator, parts), _irreducible(denominator, parts)
    return sp.Rational(top, bottom), (*above, *[(base, -power) for base, power in below])


def _monomial(expr: sp.Expr, parts: Sequence[sp.Expr]) -> tuple[sp.Rational, Factors] | None:
    """A product of powers of its parts is factored as it stands."""
    number, rest = expr.as_coeff_Mul(rational=True)
    pairs = [f.args if f.is_Pow and f.exp.is_Integer else (f, 1) for f in sp.Mul.make_args(rest)]
    powers = {base: int(power) for base, power in pairs}
    if len(pairs) != len(parts) or powers.keys() != set(parts):
        return None
    return number, tuple(sorted(((p, powers[p]) for p in parts), key=lambda pair: pair[1] < 0))


@lru_cache(maxsize=50_000, typed=True)
def factor(expr: sp.Expr) -> sp.Expr:
    expr = sp.S(expr)
    if not any(part.is_Add for part in _bases(expr)):
        return expr
    number, found = factors(expr)
    return times(number, *_powers(found))


def _bases(product: sp.Expr) -> list[sp.Expr]:
    return [f.base if f.is_Pow and f.exp.is_Integer else f for f in sp.Mul.make_args(product)]


def gathered(pairs: Iterable[tuple[Key, sp.Expr]]) -> dict[Key, sp.Expr]:
    """The sum of the coefficients of each key, where that is not 0."""
    lists: dict[Key, list[sp.Expr]] = {}
    for key, coefficient in pairs:
        lists.setdefault(key, []).append(coefficient)
    return {key: c for key, parts in lists.items() if (c := added(parts)) != 0}


def lowered(powers: Powers, index: int) -> Powers:
    return (*powers[:index], powers[index] - 1, *powers[index + 1 :])


def monomials(
    expr: sp.Expr, variables: Iterable[sp.Symbol], degree: int = _HIGHEST_DEGREE
) -> dict[Powers, sp.Expr] | None:
    """The coefficients of a polynomial in the variables, unexpanded. None if it is not one."""
    names = tuple(variables)
    return _monomials(expr, names, degree)


@lru_cache(maxsize=50_000)
def _monomials(
    expr: sp.Expr, variables: tuple[sp.Symbol, ...], degree: int
) -> dict[Powers, sp.Expr] | None:
    constant = (0,) * len(variables)
    if symbols_of(expr).isdisjoint(variables):
        return {constant: expr} if expr != 0 else {}
    if expr.is_Symbol:
        return {tuple(int(expr == variable) for variable in variables): sp.S.One}
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= degree:
        args = [expr.base] * int(expr.exp)
    elif expr.is_Add or expr.is_Mul:
        args = list(expr.args)
    else:
        return None
    total = {} if expr.is_Add else {constant: sp.S.One}
    for arg in args:
        part = _monomials(arg, variables, degree)
        if part is None:
            return None
        pairs = [*total.items(), *part.items()] if expr.is_Add else monomial_products(total, part)
        total = gathered(pairs)
        if len(total) > MOST_TERMS or any(sum(powers) > degree for powers in total):
            return None
    return total


def monomial_products(
    left: dict[Powers, sp.Expr], right: dict[Powers, sp.Expr]
) -> list[tuple[Powers, sp.Expr]]:
    return [
        (tuple(i + j for i, j in zip(first, second, strict=True)), times(a, b))
        for first, a in left.items()
        for second, b in right.items()
    ]


def coefficients(
    expr: sp.Expr, variable: sp.Symbol, degree: int = _HIGHEST_DEGREE
) -> list[sp.Expr] | None:
    """Of a polynomial in one variable, lowest first."""
    found = monomials(expr, [variable], degree)
    if found is None:
        return None
    return [found.get((k,), sp.S.Zero) for k in range(max(found, default=(0,))[0] + 1)]


def affine(
    expr: sp.Expr, variables: Sequence[sp.Symbol]
) -> tuple[tuple[sp.Expr, ...], sp.Expr] | None:
    """The slopes and the constant of an expression of the first degree."""
    found = monomials(expr, variables, 1)
    if found is None:
        return None
    units = [tuple(int(other == variable) for other in variables) for variable in variables]
    zero = sp.S.Zero
    return tuple(found.get(unit, zero) for unit in units), found.get((0,) * len(units), zero)


def separated(product: sp.Expr, variables: Collection[sp.Symbol]) -> tuple[sp.Expr, sp.Expr]:
    """The factors that are free of the variables, and the rest."""
    parts = sp.Mul.make_args(product)
    fixed = [part for part in parts if symbols_of(part).isdisjoint(variables)]
    varying = [part for part in parts if part not in fixed]
    if not fixed or not varying:
        return (product, sp.S.One) if fixed else (sp.S.One, product)
    return times(*fixed), times(*varying)


def dot(left: Iterable[sp.Expr], right: Iterable[sp.Expr]) -> sp.Expr:
    """SymPy is slow to multiply by 0, as it first asks whether the other factor is finite."""
    pairs = [(sp.S(a), sp.S(b)) for a, b in zip(left, right, strict=True)]
    return added([times(a, b) for a, b in pairs if a is not sp.S.Zero and b is not sp.S.Zero])
