"""One vocabulary and one shape for formulas: a sum of rational functions times distinct
products of roots, exponentials and Phi. It is how results are collected, and how two formulas
are proved equal."""

from collections.abc import Iterable
from math import prod

import sympy as sp

from se_symbolic.expressions.algebra import MOST_TERMS, factor, factors, is_rational
from se_symbolic.expressions.facts import POSITIVE, Facts
from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.grouping import length, plainest, regrouped
from se_symbolic.expressions.products import added, times
from se_symbolic.expressions.products import power as raised
from se_symbolic.expressions.rebuilding import applied
from se_symbolic.expressions.symbols import RANDOM, ordered

Sum = dict[sp.Expr, sp.Expr]  # a product of irrational parts -> its rational coefficient
ONE = sp.S.One
# Gaussian moments of a symbolic order bring these to symbolic powers.
_POWERS_OF_TWO = {sp.sqrt(2) ** k: sp.Rational(k, 2) for k in (-2, -1, 1, 2)}
_HIGHEST_POWER = 12  # of a sum that is multiplied out
_PEAK, _ROOT_OF_PI, _ROOT_OF_TWO_PI = phi(0), sp.sqrt(sp.pi), sp.sqrt(2 * sp.pi)


def tidy(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The formula collected in Phi and phi. It is 0 if algebra and their identities make it so."""
    return _Collector(facts).tidy(sp.S(expr))


def polished(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """`tidy`, and then each polynomial in the shortest grouping found. It is for results."""
    return _Collector(facts, polish=True).tidy(sp.S(expr))


def root(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The square root, with squares taken out and factors of known sign kept apart."""
    number, found = factors(sp.S(expr))
    outside, inside = [sp.sqrt(abs(number))], [-ONE if number.p < 0 else ONE]
    for base, power in found:
        signs = facts.possible(base)
        if power % 2 == 0 and {-1, 1} <= signs and (known := facts.sign_if_known(base)) is not None:
            signs = frozenset({known})
        if not {-1, 1} <= signs:
            sign = -1 if -1 in signs else 1
            outside.append(raised(sign * base, sp.Rational(power, 2)))
            inside.append(sp.Integer(sign ** abs(power)))
        elif power % 2 == 0:
            outside.append(sp.Abs(base) ** (power // 2))
        else:
            inside.append(base**power)
    if (under := times(*inside)) is ONE:
        return times(*outside)
    top, bottom = sp.fraction(under)
    return times(*outside) * sp.sqrt(sp.expand(top) / bottom)


def _added(parts: Iterable[tuple[sp.Expr, sp.Expr]]) -> Sum:
    grouped: dict[sp.Expr, list[sp.Expr]] = {}
    for product, coefficient in parts:
        grouped.setdefault(product, []).append(coefficient)
    return {product: added(terms) for product, terms in grouped.items()}


class _Collector:
    def __init__(self, facts: Facts, polish: bool = False) -> None:
        self.facts, self.polish = facts, polish
        self.densities: dict[sp.Expr, sp.Expr] = {}  # the exponential in each phi that was met
        self.sums: dict[sp.Expr, Sum] = {}
        self.sides: dict[sp.Expr, bool] = {}  # whether Phi(u) is kept, or Phi(-u)

    def tidy(self, expr: sp.Expr) -> sp.Expr:
        if is_rational(expr):
            return _joined(expr, ONE, self.polish)
        terms = self.collected(expr)
        calls = {part for k in terms for part in sp.Mul.make_args(k) if part.func is Phi}
        for call in ordered(calls):
            terms = _shorter_side(terms, call)
        grouped: dict[sp.Expr, list[tuple[sp.Expr, sp.Expr]]] = {}
        for product, coefficient in terms.items():
            parts = sp.Mul.make_args(self.with_phi(product))
            roots = [part for part in parts if part.is_Pow and not part.exp.is_Integer]
            others = [part for part in parts if part not in roots]
            grouped.setdefault(times(*others), []).append((coefficient, times(*roots)))
        return added(
            [
                _joined(found[0][0], times(found[0][1], calls), self.polish)
                if len(found) == 1
                else times(calls, added([_joined(c, roots, self.polish) for c, roots in found]))
                for calls, found in grouped.items()
            ]
        )

    def collected(self, expr: sp.Expr) -> Sum:
        """Without the terms that cancel."""
        return {product: c for product, c in self.sum(expr).items() if factors(c)[0].p}

    def with_phi(self, product: sp.Expr) -> sp.Expr:
        """exp(-u**2/2)/sqrt(pi) in terms of phi(u)."""
        parts = sp.Mul.make_args(product)
        bell = next((part for part in parts if part.func is sp.exp), None)
        if bell is None or _ROOT_OF_PI not in parts:
            return product
        density = self.densities.get(bell)
        if density is None:
            number, found = factors(-2 * bell.args[0])
            signs = [self.facts.possible(b) if n % 2 else POSITIVE for b, n in found]
            if any(len(s) > 1 for s in signs) or number * prod(map(min, signs)) < 0:
                return product
            roots = [
                (min(s) * b) ** sp.Rational(n, 2) for (b, n), s in zip(found, signs, strict=True)
            ]
            u = sp.Mul(sp.sqrt(abs(number)), *roots)
            density = phi(plainest(u) if self.polish else u)
        return times(density, _ROOT_OF_TWO_PI, *[part for part in parts if part != bell])

    def sum(self, expr: sp.Expr) -> Sum:
        if expr not in self.sums:
            self.sums[expr] = {ONE: expr} if is_rational(expr) else self.expanded(expr)
        return self.sums[expr]

    def expanded(self, expr: sp.Expr) -> Sum:
        if expr.is_Add:
            return _added(pair for arg in expr.args for pair in self.sum(arg).items())
        if expr.is_Mul:
            return self.product(map(self.sum, expr.args)) or {expr: ONE}
        if expr.is_Pow:
            return self.power(*expr.args) or {expr: ONE}
        if not isinstance(expr, sp.Function) or isinstance(expr, sp.Piecewise):
            return {expr: ONE}
        u = expr.args[0]
        if expr.func is phi:
            exponent = times(-sp.S.Half, raised(u, 2))
            if not is_rational(exponent):
                self.densities[applied(sp.exp, self.tidy(exponent))] = phi(self.tidy(u))
            bell = self.sum(applied(sp.exp, exponent))  # SymPy is slow to multiply it
            return self.product([bell, self.sum(_PEAK)]) or {expr: ONE}
        if expr.func in (sp.erf, sp.erfc):
            tail = 2 * Phi(-sp.sqrt(2) * u)
            return self.sum(tail if expr.func is sp.erfc else 1 - tail)
        if expr.func is sp.Abs and not {-1, 1} <= (signs := self.facts.possible(u)):
            return self.sum(-u if -1 in signs else u)
        args = [self.tidy(arg) if isinstance(arg, sp.Expr) else arg for arg in expr.args]
        if expr.func is Phi and args[0] != 0:
            return self.distribution(args[0])
        if self.polish and expr.func is sp.log:  # its argument reads best over one denominator
            args = [min(args[0], factor(u), key=length)]
        rebuilt = applied(expr.func, *args)
        return self.split(rebuilt) if rebuilt.func is expr.func else self.sum(rebuilt)

    def distribution(self, u: sp.Expr) -> Sum:
        """Phi(u) and Phi(-u) in terms of one of them: the tail, if it is known which that is."""
        opposite = self.tidy(-u)
        if u not in self.sides:
            self.sides[u] = -1 in self.facts.possible(u)
            self.sides[opposite] = not self.sides[u]
            if 1 not in self.facts.possible(u):
                self.sides[u], self.sides[opposite] = True, False
        return {Phi(u): ONE} if self.sides[u] else {ONE: ONE, Phi(opposite): -ONE}

    def power(self, base: sp.Expr, power: sp.Expr) -> Sum | None:
        if power.is_Integer and 0 < power <= _HIGHEST_POWER:
            return self.product([self.sum(base)] * int(power))
        if not power.is_Rational:
            return self.split(self.tidy(base) ** self.tidy(power))
        if power.p < 0 and base.has(Phi) and base.has(*RANDOM):
            return None  # in an integrand's divisor, 1 - Phi(u) for Phi(-u) would lose the tail
        if self.polish and power.q > 1 and base.has(phi):  # multiplied out, it would lose its phi
            return self.split(self.tidy(base) ** power)
        terms = self.collected(base)
        plain = factor(added([times(product, factor(c)) for product, c in terms.items()]))
        if power.q == 2:
            plain, power = root(plain, self.facts), 2 * power
        return self.split(raised(plain, power))

    def product(self, sums: Iterable[Sum]) -> Sum | None:
        total = {ONE: ONE}
        for other in sums:
            if len(total) * len(other) > MOST_TERMS:
                return None
            total = _added(
                (product, times(a, b, c))
                for first, a in total.items()
                for second, b in other.items()
                for product, c in self.times(first, second).items()
            )
        return total

    def times(self, first: sp.Expr, second: sp.Expr) -> Sum:
        if first is ONE or second is ONE:
            return {times(first, second): ONE}
        parts = (*sp.Mul.make_args(first), *sp.Mul.make_args(second))
        bells = [part for part in parts if part.func is sp.exp]
        return self.split(times(*[part for part in parts if part.func is not sp.exp]), *bells)

    def split(self, product: sp.Expr, *bells: sp.Expr) -> Sum:
        """A product as its rational part times the rest, with one exponential.

        The bells are further factors: exponentials, which SymPy is slow to multiply.
        """
        rational, rest, exponents, sums, twos = [], [], [], [], []
        for part in (*sp.Mul.make_args(product), *bells):
            base, power = part.as_base_exp()
            if is_rational(part):
                rational.append(part)
            elif part.is_Add:
                sums.append(part)
            elif base is sp.E:
                exponents.append(power)
            elif not power.is_Rational and base in _POWERS_OF_TWO:
                twos.append(_POWERS_OF_TWO[base] * power)
            elif isinstance(base, sp.Abs) and power.is_Integer:
                rational.append(base.args[0] ** (power - power % 2))
                rest.append(base ** (power % 2))
            elif is_rational(base):
                whole = power.as_coeff_Add()[0].floor()
                rational.append(raised(base, whole))
                rest.append(raised(base, power - whole) if whole else part)
            else:
                rest.append(part)
        if twos:
            whole, other = sp.expand(sp.Add(*twos)).as_coeff_Add()
            rest += [sp.Integer(2) ** whole, sp.Integer(2) ** other]
        irrational = times(*rest)
        if exponents:
            irrational = times(irrational, applied(sp.exp, self.tidy(added(exponents))))
        number, irrational = irrational.as_coeff_Mul()
        single = {irrational: times(number, *rational)}
        if not sums:
            return single
        return self.product([single, *map(self.sum, sums)]) or {sp.Mul(product, *bells): ONE}


def _joined(coefficient: sp.Expr, product: sp.Expr, polish: bool) -> sp.Expr:
    """Their product, in which a root or a size absorbs the coefficient's powers of its base."""
    number, found = factors(coefficient)
    parts = list(sp.Mul.make_args(product))
    roots = {part.base for part in parts if part.is_Pow}
    for base, power in found:
        if roots and -base in roots:
            number, base = number * (-1) ** abs(power), -base
        if power < -1 and product.has(sp.Abs) and sp.Abs(base) in parts:
            parts, power = [*parts, sp.Abs(base) ** -1, sp.Abs(base) ** -1], power + 2
        base = regrouped(base) if polish and base not in roots else base
        parts.append(base if power == 1 else raised(base, power))
    return plainest(times(number, *parts)) if polish else times(number, *parts)


def _are_opposite(first: sp.Expr, second: sp.Expr) -> bool:
    (a, own), (b, other) = factors(first), factors(second)
    return a == -b and set(own) == set(other)


def _shorter_side(terms: Sum, call: sp.Expr) -> Sum:
    """With Phi(u) as 1 - Phi(-u), if terms then cancel."""
    holders = {
        k: times(*[part for part in parts if part != call])
        for k in terms
        if call in (parts := sp.Mul.make_args(k))
    }
    if not holders or not all(rest in terms for rest in holders.values()):
        return terms
    if any(k.has(call) for k in {*terms.keys() - holders.keys(), *holders.values()}):
        return terms
    if not all(_are_opposite(terms[k], terms[rest]) for k, rest in holders.items()):
        return terms
    flipped = {rest * Phi(factor(-call.args[0])): terms[rest] for rest in holders.values()}
    gone = {*holders, *holders.values()}
    return {k: c for k, c in terms.items() if k not in gone} | flipped
