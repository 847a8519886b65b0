"""Seeded points across a claim's domain: simple ones, every sign and order, tiny to huge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, islice, product, starmap
from operator import lt
from random import Random

import numpy as np
import sympy as sp

from se_symbolic import limits
from se_symbolic.errors import Error
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.symbols import t
from se_symbolic.numerics.vectorised import holds

Values = Mapping[sp.Symbol, sp.Expr]
_SIMPLE = ("1", "2", "1/2", "-1", "3", "0", "-2", "1/10", "10", "-1/2")
_MOST_SIMPLE, _SIMPLE_CANDIDATES = 600, 5_000  # points kept, and those that they are chosen from
_LARGE_MARKS = 6  # numbers of the claim that join the simple values
_FEW = 4  # from this many variables on, each takes only this many simple values
_DRAWS = 3_000
_REACHES = (1, 1, 2, 8)  # of the draws in turn, in decades either side of 1; the last is extreme
_NEAR_A_MARK, _POSITIVE = 0.25, 0.6  # shares of the draws
_LARGEST_MARK = 10**150  # so that a float holds its square
_LATE = 500  # later steps only if a number or a break points there: 2**t slows an integral


class PointKind(IntEnum):
    """The plainest counterexample first."""

    SIMPLE = auto()  # small whole numbers and fractions
    BESIDE = auto()  # a break
    MODERATE = auto()
    EXTREME = auto()  # so far out that a failure may be one of the numerics
    DEGENERATE = auto()  # on a break


@dataclass(frozen=True)
class Sample:
    values: Values
    kind: PointKind
    near_break: bool = False  # so near that floats cannot tell whether it is degenerate


def samples(
    variables: Sequence[sp.Symbol], domain: Sequence[sp.Basic], constants: set[sp.Rational]
) -> list[Sample]:
    """Many, within the domain. `constants` are the numbers near which something may happen."""
    constants = constants | {n for condition in domain for n in condition.atoms(sp.Rational)}
    marks = sorted(n for n in constants if abs(n) < _LARGEST_MARK)
    return list(_samples(tuple(variables), tuple(domain), tuple(marks)))


@lru_cache(maxsize=8)  # the claims of one document, and the slips of one claim, often share them
def _samples(
    variables: Sequence[sp.Symbol], domain: Sequence[sp.Basic], marks: Sequence[sp.Rational]
) -> list[Sample]:
    tied = _tied(variables, domain)
    free = [variable for variable in variables if variable not in tied]
    rng, fractions = Random(0), [Fraction(n.p, n.q) for n in marks]
    rows = [(row, PointKind.SIMPLE) for row in _simple_rows(len(free), marks)]
    for i in range(_DRAWS if free else 0):
        reach = _REACHES[i % len(_REACHES)]
        drawn = [_draw(rng, variable, reach, fractions) for variable in free]
        row = [sp.Rational(n.numerator, n.denominator) for n in drawn]
        rows.append((row, PointKind.MODERATE if reach < _REACHES[-1] else PointKind.EXTREME))
    points = [Sample(_with_tied(dict(zip(free, row, strict=True)), tied), k) for row, k in rows]
    inside = _roughly_inside([point.values for point in points], variables, domain, bool(tied))
    return [point for point, kept in zip(points, inside, strict=True) if kept]


def _simple_rows(count: int, marks: Sequence[sp.Rational]) -> list[list[sp.Rational]]:
    """Values for that many variables, the simplest first."""
    large = [n for n in marks if abs(n) > 3]
    simple = [*map(sp.Rational, _SIMPLE), *large[:_LARGE_MARKS]]
    choices = product(range(len(simple) if count < _FEW else _FEW), repeat=count)
    ranks = sorted(islice(choices, _SIMPLE_CANDIDATES), key=sum)
    return [[simple[i] for i in rank] for rank in ranks[:_MOST_SIMPLE]]


def within_domain(
    points: Sequence[Values], variables: Sequence[sp.Symbol], domain: Sequence[sp.Basic]
) -> list[Values]:
    """Those within the domain, once its equalities are met."""
    tied = _tied(variables, domain)
    moved = [_with_tied(point, tied) for point in points]
    return [values for values in moved if is_inside(values, domain)]


def is_inside(values: Values, domain: Sequence[sp.Basic]) -> bool:
    """Exactly, where floats blur the edge."""
    return all(_is_allowed(variable, value) for variable, value in values.items()) and all(
        _holds_exactly(condition, values) for condition in domain
    )


def _is_allowed(variable: sp.Symbol, value: sp.Expr) -> bool:
    return value >= 0 if variable == t else not variable.is_positive or value > 0


def _holds_exactly(condition: sp.Basic, values: Values) -> bool:
    try:
        return substitute(condition, values) != sp.false
    except Error:
        return False


def _with_tied(values: Values, tied: Values) -> Values:
    return {**values, **{variable: e.xreplace(values) for variable, e in tied.items()}}


def _roughly_inside(
    points: Sequence[Values],
    variables: Sequence[sp.Symbol],
    domain: Sequence[sp.Basic],
    tied: bool,
) -> np.ndarray:
    table = columns(points, variables)
    inside = np.ones(len(points), bool)
    for variable, column in table.items():
        if variable == t:
            inside &= (column >= 0) & (column % 1 == 0)
        elif variable.is_positive:
            inside &= column > 0
    for condition in domain:
        if condition.free_symbols <= table.keys() and not (tied and isinstance(condition, sp.Eq)):
            inside &= holds(condition, table)
    return inside


def columns(
    points: Sequence[Values], variables: Iterable[sp.Symbol]
) -> dict[sp.Symbol, np.ndarray]:
    return {v: np.array([_float(point[v]) for point in points]) for v in variables}


def _float(number: sp.Expr) -> float:
    return number.p / number.q if number.is_Rational else float(number)  # SymPy's is slow


def _tied(variables: Sequence[sp.Symbol], domain: Sequence[sp.Basic]) -> dict[sp.Symbol, sp.Expr]:
    """No draw meets an equality, such as that weights sum to 1, so it is solved for a variable."""
    equalities = [c for c in domain if isinstance(c, sp.Eq) and c.free_symbols <= set(variables)]
    linear = all(sp.Poly(c.lhs - c.rhs).is_linear for c in equalities)
    return (sp.solve(equalities, dict=True) or [{}])[0] if equalities and linear else {}


def _draw(rng: Random, variable: sp.Symbol, reach: int, marks: Sequence[Fraction]) -> Fraction:
    """In Python's own numbers, which are many times as fast as SymPy's."""
    if variable == t:
        late = min(max([_LATE, *[2 * int(abs(n)) for n in marks]]), limits.STEPS)
        return Fraction(rng.randrange(4 if reach == 1 else min(10**reach, late)))
    value = Fraction(rng.randrange(101, 1000) * 10 ** rng.randrange(2 * reach), 10 ** (reach + 2))
    if marks and rng.random() < _NEAR_A_MARK:
        a, b = rng.choices(marks, k=2)
        near = (
            a + (b - a) * Fraction(rng.randrange(1, 97), 97)
            if a != b
            else a * (1 + value / 10 ** (reach + 1))
        )
        value = near ** rng.choice([1, 1, 2]) or value
    return value if variable.is_positive or rng.random() < _POSITIVE else -value


def spread(points: Sequence[Sample], signs: np.ndarray, count: int) -> list[int]:
    """The places of a few simple points, then others: one for each pattern of signs, orders and
    guards, at each kind of scale, before any pattern has a second."""
    seen: dict[tuple, int] = {}
    ranked = []
    for index, (point, guards) in enumerate(zip(points, signs.T.tolist(), strict=True)):
        values = [_float(value) for value in point.values.values()]
        pattern = (*[(a > 0) - (a < 0) for a in values], *starmap(lt, combinations(values, 2)))
        keys = [
            (point.kind, *guards),
            (point.kind, *pattern[: len(values)]),
            (point.kind, None, *pattern),
        ]
        rank = min(seen.get(key, 0) + level / 3 for level, key in enumerate(keys))
        seen |= {key: seen.get(key, 0) + 1 for key in keys}
        ranked.append((rank * (2 if point.kind is PointKind.SIMPLE else 1), index))
    return sorted(index for _, index in sorted(ranked)[:count])
