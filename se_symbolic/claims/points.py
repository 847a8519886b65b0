"""Seeded points across a claim's domain: simple ones, every sign and order, tiny to huge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, product

import numpy as np
import sympy as sp

from se_symbolic import limits
from se_symbolic.errors import Error
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.symbols import t
from se_symbolic.numerics.vectorised import holds

Values = Mapping[sp.Symbol, sp.Expr]
_SIMPLE = ("1", "2", "1/2", "-1", "3", "0", "-2", "1/10", "10", "-1/2")
_DRAWS = 3_000
_LARGEST_MARK = 10**150  # so that a float holds its square
_LATE = 500  # later steps only if a number or a break points there: 2**t slows an integral


@dataclass(frozen=True)
class Sample:
    values: Values
    kind: str  # simple, beside a break, moderate, extreme or degenerate
    near_break: bool = False  # so near that floats cannot tell whether it is degenerate


def samples(
    variables: Sequence[sp.Symbol], domain: Sequence[sp.Basic], constants: set[sp.Rational]
) -> list[Sample]:
    """Many, within the domain. `constants` are the numbers near which something may happen."""
    tied = _tied(variables, domain)
    free = [variable for variable in variables if variable not in tied]
    constants = constants | {n for condition in domain for n in condition.atoms(sp.Rational)}
    marks = sorted(n for n in constants if abs(n) < _LARGEST_MARK)
    rng = np.random.default_rng(0)
    simple = [sp.Rational(text) for text in _SIMPLE] + [n for n in marks if abs(n) > 3][:6]
    ranks = sorted(
        islice(product(range(len(simple) if len(free) < 4 else 4), repeat=len(free)), 5_000),
        key=sum,
    )
    rows = [([simple[i] for i in rank], "simple") for rank in ranks[:600]]
    for i in range(_DRAWS if free else 0):
        reach = (1, 1, 2, 8)[i % 4]
        rows.append(
            ([_draw(rng, v, reach, marks) for v in free], "moderate" if reach < 8 else "extreme")
        )
    points = [Sample(_with_tied(dict(zip(free, row, strict=True)), tied), k) for row, k in rows]
    inside = _roughly_inside([point.values for point in points], variables, domain, bool(tied))
    return [point for point, kept in zip(points, inside, strict=True) if kept]


def completed(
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


def _draw(
    rng: np.random.Generator, variable: sp.Symbol, reach: int, marks: list[sp.Rational]
) -> sp.Rational:
    if variable == t:
        late = min(max([_LATE, *[2 * int(abs(n)) for n in marks]]), limits.STEPS)
        return sp.Integer(rng.integers(0, 4 if reach == 1 else min(10**reach, late)))
    value = sp.Rational(int(rng.integers(101, 1000)), 100) * sp.Integer(10) ** int(
        rng.integers(-reach, reach)
    )
    if marks and rng.random() < 0.25:
        a, b = (marks[i] for i in rng.integers(0, len(marks), 2))
        near = (
            a + (b - a) * sp.Rational(int(rng.integers(1, 97)), 97)
            if a != b
            else a * (1 + value / 10 ** (reach + 1))
        )
        value = near ** int(rng.choice([1, 1, 2])) or value
    return value if variable.is_positive or rng.random() < 0.6 else -value


def spread(points: Sequence[Sample], signs: np.ndarray, count: int) -> list[int]:
    """The places of a few simple points, then others: one for each pattern of signs, orders and
    guards, at each kind of scale, before any pattern has a second."""
    seen: dict[tuple, int] = {}
    ranked = []
    for index, point in enumerate(points):
        values = [_float(value) for value in point.values.values()]
        pattern = (*np.sign(values), *[a < b for a, b in combinations(values, 2)])
        keys = [
            (point.kind, *signs[:, index]),
            (point.kind, *pattern[: len(values)]),
            (point.kind, None, *pattern),
        ]
        rank = min(seen.get(key, 0) + level / 3 for level, key in enumerate(keys))
        seen |= {key: seen.get(key, 0) + 1 for key in keys}
        ranked.append((rank * (2 if point.kind == "simple" else 1), index))
    return sorted(index for _, index in sorted(ranked)[:count])
