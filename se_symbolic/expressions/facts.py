"""What is known about signs. Assumptions decide, else the given values do, else cases split."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from math import gcd, lcm

import sympy as sp

from se_symbolic.expressions.algebra import factors
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.constants import ALLOWED, UnknownSign, sign_of, takes_integral
from se_symbolic.expressions.products import times
from se_symbolic.expressions.records import record
from se_symbolic.expressions.switches import may_be_flat
from se_symbolic.expressions.symbols import symbols_of

Signs = frozenset[int]
Row = tuple[int, ...]  # a constant, and the coefficient of each term
Inequality = tuple[Row, bool]  # that their sum is > 0, or >= 0 if False
ANY: Signs = frozenset({-1, 0, 1})
POSITIVE: Signs = frozenset({1})
_OPERATORS = {frozenset(signs): operator for operator, signs in ALLOWED.items()}
# A coupled chain has a fact for each link, and reasoning with all at once is cubic in its length.
_MANY_FACTS, _NEAR_FACTS = 16, 4
_MOST_ROWS = 500  # of an elimination, each step of which may square their number


class Undecided(Exception):
    """The result depends on whether `expr` is positive, and nothing says."""

    def __init__(self, expr: sp.Expr) -> None:
        self.expr = expr


class Facts:
    """Answers questions about signs, and keeps in `conditions` what the answers rest on."""

    def __init__(
        self, assumed: Iterable[sp.Basic] = (), values: Mapping[sp.Symbol, sp.Expr] | None = None
    ) -> None:
        self.values = dict(values or {})
        self.conditions: list[sp.Basic] = []
        self.bound: tuple[sp.Symbol, ...] = ()  # by a mean or a root around the formula
        self._known: dict[sp.Expr, Signs] = {}
        self._answers: dict[sp.Expr, Signs] = {}
        for condition in assumed:
            self.assume(condition)

    def assume(self, condition: sp.Basic) -> None:
        """Take a comparison as given. Other conditions are true but are not used."""
        for part in condition.args if isinstance(condition, sp.And) else ():
            self.assume(part)
        if not condition.is_Relational:
            return
        gap, allowed = condition.lhs - condition.rhs, frozenset(ALLOWED[condition.rel_op])
        for size in gap.atoms(sp.Abs):  # |r| < 1 is r < 1 and -r < 1
            if gap.coeff(size).is_Number and gap.coeff(size) * sum(allowed) < 0:
                for side in (size.args[0], -size.args[0]):
                    self.assume(condition.xreplace({size: side}))
        self._learn(gap, allowed)

    def _learn(self, expr: sp.Expr, allowed: Signs) -> None:
        sign, rest = self._unknown_part(expr)
        allowed = frozenset(sign * s for s in allowed)
        if len(rest) == 2 and 1 not in allowed and all(power == 1 for _, power in rest):
            (low, _), (high, _) = rest  # (r - 1)(r + 1) < 0 tells the sign of each
            for a, b in ((low, high), (high, low)):
                if self.possible(b - a) == {1}:
                    self._learn(a, allowed)
                    self._learn(-b, allowed)
        product = _signed_part(rest)
        if len(rest) == 1 and rest[0][1] % 2 == 0 and 0 not in allowed:
            product, allowed = rest[0][0], frozenset({-1, 1})
        if rest:
            self._known[product] = self._known.get(product, ANY) & allowed
            self._answers = {}

    def _unknown_part(self, expr: sp.Expr) -> tuple[int, list[tuple[sp.Expr, int]]]:
        """The sign of the factors whose sign is known, and the other factors."""
        number, found = factors(expr)
        sign, rest = (number.p > 0) - (number.p < 0), []
        for base, power in found:
            signs = self._factor_signs(base)
            if len(signs) == 1:
                sign *= min(signs) ** abs(power)
            elif power % 2 or 0 in signs:
                rest.append((base, power))
        return sign, rest if sign else []

    def possible(self, expr: sp.Expr) -> Signs:
        """The signs that the assumptions leave open. Asking adds no condition."""
        expr = sp.S(expr)
        if expr.is_number:
            return _number_signs(expr)
        if _is_plainly_positive(expr):
            return POSITIVE
        sign, rest = self._unknown_part(expr)
        signs = frozenset({sign})
        for base, power in rest:
            signs = frozenset(s * b ** abs(power) for s in signs for b in self._factor_signs(base))
        if len(rest) > 1 and self._known:
            signs &= {sign * s for s in self._known.get(_signed_part(rest), ANY)}
        return signs

    def _factor_signs(self, base: sp.Expr) -> Signs:
        if base not in self._answers:
            signs = self._answers[base] = self._known.get(base, ANY) & self._evident(base)
            if len(signs) > 1 and (base.is_Add or self._known):
                self._answers[base] = signs & self._linear_signs(base)
        return self._answers[base]

    def _evident(self, expr: sp.Expr) -> Signs:
        if expr.is_number:
            return _number_signs(expr)
        if expr.is_Add:
            return POSITIVE if _is_plainly_positive(expr) else ANY
        if expr.is_Pow:  # a symbolic exponent may be odd, and any other needs a base >= 0
            base = self.possible(expr.base)
            if base == POSITIVE:
                return POSITIVE
            return ANY if -1 in base and not expr.exp.is_number else frozenset({0, 1})
        if isinstance(expr, sp.Abs):
            return frozenset(abs(s) for s in self.possible(expr.args[0]))
        if isinstance(expr, sp.tanh | sp.sinh | sp.erf | sp.atan | sp.asin):
            return self.possible(expr.args[0])
        if isinstance(expr, sp.log):
            return self.possible(expr.args[0] - 1)
        return frozenset({1} if expr.is_positive else {0, 1} if expr.is_nonnegative else ANY)

    def _linear_signs(self, expr: sp.Expr) -> Signs:
        """Linear reasoning, with each monomial as an unknown of its own."""
        joint = [fact for fact in self._known if fact.is_Add or fact.is_Mul]
        if len(joint) > _MANY_FACTS:
            return self._nearest(expr, joint)._linear_signs(expr)
        target = _linear(expr)
        linked = symbols_of(expr).union(*[symbols_of(f) for f in self._known if not f.is_Symbol])
        known = [
            (_linear(fact), signs)
            for fact, signs in self._known.items()
            if fact in linked or not (fact.is_Symbol and signs)
        ]
        terms = dict.fromkeys([sp.S.One, *target, *[term for form, _ in known for term in form]])
        for term in list(terms)[1:]:
            if term != expr:
                simple = term.is_Symbol or not (term.is_Mul or term.is_Pow and term.exp.is_Integer)
                known.append(({term: 1}, self._evident(term) if simple else self.possible(term)))
        places = {term: i for i, term in enumerate(terms)}
        rows = frozenset(row for form, signs in known for row in _rows(form, signs, places))
        return frozenset(s for s in ANY if _feasible(rows.union(_rows(target, {s}, places))))

    def _nearest(self, expr: sp.Expr, joint: list[sp.Expr]) -> "Facts":
        """Of the joint facts, only those that share most symbols with it. Fewer facts prove less,
        and nothing false."""
        own = symbols_of(expr)
        joint = sorted(joint, key=lambda fact: -len(own & symbols_of(fact)))
        far, other = set(joint[_NEAR_FACTS:]), Facts()
        own = own.union(*map(symbols_of, joint[:_NEAR_FACTS]))
        other._known = {
            f: s for f, s in self._known.items() if f not in far and symbols_of(f) <= own
        }
        return other

    def _record(self, expr: sp.Expr, signs: Iterable[int]) -> None:
        self.conditions.append(relation(expr, frozenset(signs)))
        self._learn(expr, frozenset(signs))

    def require_positive(self, expr: sp.Expr) -> None:
        """Make it a condition of the result, where the other case has none."""
        self._record(expr, {1})

    def _sign_at_values(self, expr: sp.Expr) -> int:
        return sign_of(substitute(expr, self.values))

    def _use_values(self, base: sp.Expr) -> bool:
        """Decide the sign of a factor from the given values, if they can."""
        if takes_integral(base):
            return False
        valued = sorted(base.free_symbols & self.values.keys(), key=str)
        if len(valued) == len(base.free_symbols):
            self._record(base, {self._sign_at_values(base)})
            return True
        trial = self.copy()
        news = [name for name in valued if len(self.possible(name)) > 1]
        for name in news:
            trial._use_values(name)
        if len(trial.possible(base)) > 1:
            return False
        for name in news:
            self._use_values(name)
        return bool(news)

    def positive(self, expr: sp.Expr) -> bool:
        """Whether expr > 0. Raises `Undecided` when only a split into cases can tell."""
        while len(signs := self.possible(expr)) > 1 and 1 in signs:
            sign, rest = self._unknown_part(expr)
            if any(self._use_values(base) for base, _ in rest):
                continue
            base, power = rest[0]
            if len(rest) == 1 and power % 2:
                raise Undecided(sign * base)
            raise Undecided(base if 1 in self.possible(base) else -base)
        return signs == {1}

    def sign(self, expr: sp.Expr) -> int:
        return 1 if self.positive(expr) else -1 if self.positive(-expr) else 0

    def sign_if_known(self, expr: sp.Expr) -> int | None:
        """The sign, where it needs no split into cases."""
        try:
            return self.sign(expr)
        except Undecided:
            return None

    def vanishes(self, variance: sp.Expr) -> bool:
        """Whether a variance is zero, by the assumptions or at the given values.

        If not, it is taken to be positive. A squared factor is then a condition; any other
        follows from the covariance being positive definite. But one that may be zero on a whole
        range of a bound variable splits into cases.
        """
        if 0 not in self.possible(variance):
            return False
        sign, rest = self._unknown_part(variance)
        for base, power in rest:
            if power > 0 and self.bound and may_be_flat(base, self.bound) and not self.sign(base):
                return True
            valued = base.free_symbols <= self.values.keys() and not takes_integral(base)
            if valued and power > 0 and self._sign_at_values(base) == 0:
                self._record(base, {0})
                return True
            if power % 2 == 0 and not (valued and self._use_values(base)):
                self._record(base, {-1, 1})  # and not the sign, which may be that of one case
        self._learn(variance, POSITIVE)
        return sign == 0

    def given(self, expr: sp.Expr, signs: Signs) -> "Facts":
        """These facts, and that the sign of expr is one of `signs`."""
        other = self.copy()
        other._learn(expr, signs)
        return other

    def within(self, expr: sp.Expr, low: sp.Expr | None, high: sp.Expr | None) -> "Facts":
        """These facts, and that low < expr < high. An open end is None or infinite."""
        other = self.copy()
        for end, side in ((low, 1), (high, -1)):
            if end is not None and not end.has(sp.oo, -sp.oo):
                other._learn(side * (expr - end), POSITIVE)
        return other

    def about(self, symbols: Iterable[sp.Symbol]) -> "Facts":
        """Only what may bear on these symbols, so that a long chain costs each link the same."""
        other, reached = Facts(values=self.values), set(symbols)
        while linked := {
            expr: signs
            for expr, signs in self._known.items()
            if expr not in other._known and not reached.isdisjoint(symbols_of(expr))
        }:
            other._known |= linked
            reached.update(*map(symbols_of, linked))
        other._known = {expr: signs for expr, signs in self._known.items() if expr in other._known}
        return other

    def copy(self, with_conditions: bool = False) -> "Facts":
        other = Facts(values=self.values)
        other.conditions = list(self.conditions) if with_conditions else []
        other.bound = self.bound
        other._known, other._answers = dict(self._known), dict(self._answers)
        return other


def _signed_part(found: Iterable[tuple[sp.Expr, int]]) -> sp.Expr:
    """A product with the sign of that of these powers."""
    return times(*[base if power % 2 else base**2 for base, power in found])


def relation(expr: sp.Expr, signs: Signs) -> sp.Basic:
    """That the sign is one of these, with the negative terms moved to the other side."""
    terms = sp.Add.make_args(sp.expand(expr))
    left = sp.Add(*[term for term in terms if not term.could_extract_minus_sign()])
    right = sp.Add(*[-term for term in terms if term.could_extract_minus_sign()])
    result = sp.Rel(left, right, _OPERATORS[signs], evaluate=False)
    return result.reversed if left.is_number else result


@lru_cache(maxsize=10_000)
def _is_plainly_positive(expr: sp.Expr, or_zero: bool = False) -> bool:
    """By its shape, as a sum of odds is. Factoring it would take far longer."""
    if expr.is_Add:
        is_sum = all(_is_plainly_positive(term, True) for term in expr.args)
        return is_sum and (or_zero or any(map(_is_plainly_positive, expr.args)))
    if expr.is_Mul:
        return all(_is_plainly_positive(part, or_zero) for part in expr.args)
    if expr.is_Atom:
        return bool(expr.is_positive)
    is_real = all(atom.is_real for atom in expr.atoms(sp.Symbol, type(sp.I)))
    if expr.is_Pow and expr.exp.is_Rational:
        is_square_or_root = or_zero and is_real and (expr.exp.is_even or expr.exp.q == 2)
        return is_square_or_root or _is_plainly_positive(expr.base, or_zero)
    return is_real and record(expr).range[0] == 0


@lru_cache(maxsize=10_000)
def _number_signs(number: sp.Expr) -> Signs:
    if takes_integral(number):
        return POSITIVE if number.is_positive else ANY
    try:
        return frozenset({sign_of(number)})
    except UnknownSign:
        return ANY


@lru_cache(maxsize=10_000)
def _linear(expr: sp.Expr) -> dict[sp.Expr, int]:
    """The coefficients of a positive multiple of it."""
    if any(term.has(sp.Add) for term in sp.Add.make_args(expr)):
        expr = sp.expand(expr, power_base=False, power_exp=False, log=False)
    terms = expr.as_coefficients_dict()
    scale = lcm(*[int(c.q) for c in terms.values()])
    return {term: int(c.p) * scale // int(c.q) for term, c in terms.items()}


def _rows(
    form: dict[sp.Expr, int], signs: Collection[int], places: dict[sp.Expr, int]
) -> list[Inequality]:
    row = [0] * len(places)
    for term, c in form.items():
        row[places[term]] = c
    return [(tuple([-s * c for c in row]), 0 not in signs) for s in (-1, 1) if s not in signs]


@lru_cache(maxsize=10_000)
def _feasible(rows: frozenset[Inequality]) -> bool:
    """Fourier-Motzkin elimination. If it grows too large, the rows may be feasible."""
    while True:
        columns = list(enumerate(zip(*[row for row, _ in rows], strict=True)))[1:]
        uses = {i: len(column) - column.count(0) for i, column in columns if any(column)}
        if not uses:
            return all(row[0] > 0 or row[0] == 0 and not strict for row, strict in rows)
        # A term that is bounded on one side only can meet all of its rows.
        if loose := [i for i, column in columns if i in uses and not min(column) < 0 < max(column)]:
            rows = frozenset(pair for pair in rows if not any(pair[0][i] for i in loose))
        elif len(rows) > _MOST_ROWS:
            return True
        else:
            rows = frozenset(_eliminated(rows, min(uses, key=uses.__getitem__)))


def _eliminated(rows: frozenset[Inequality], i: int) -> Iterator[Inequality]:
    below = [pair for pair in rows if pair[0][i] < 0]
    for a, first in rows:
        if a[i] == 0:
            yield a, first
        for b, second in below if a[i] > 0 else ():
            mixed = [q * a[i] - p * b[i] for p, q in zip(a, b, strict=True)]
            shared = gcd(*mixed) or 1
            yield tuple([c // shared for c in mixed]), first or second
