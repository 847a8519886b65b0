"""The points at which one claim is tested: across its domain, beside each break, and on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import sympy as sp

from se_symbolic.claims.breaks import Breaks, parts_of
from se_symbolic.claims.comparing import Comparison
from se_symbolic.claims.points import (
    PointKind,
    Sample,
    Values,
    is_inside,
    samples,
    spread,
    within_domain,
)
from se_symbolic.claims.reference import Reference
from se_symbolic.expressions.symbols import t

# By numerical dimensions:
_POOL = (3_000, 1_000, 60)  # points to choose from
_COMBINATIONS = (12, 6, 1)  # of signs of breaks, tried once each break has had each sign
_BASES = 4  # new points through which a line is drawn along the next variable


@dataclass(frozen=True)
class Coverage:
    regular: list[Sample]
    degenerate: list[Sample]  # on a break, where the general formulas are not to be trusted
    unexplored: bool  # whether some case of the claim holds at none of them


def coverage(reference: Reference, comparison: Comparison, count: int) -> Coverage:
    dimensions = comparison.dimensions
    used, every = _variables(reference, comparison)
    formulas = list(comparison.formulas.values())
    constants = {n for part in parts_of(formulas) for n in part.atoms(sp.Rational) if n}
    pool = samples(every, reference.domain, constants)
    if not pool:
        return Coverage([], [], False)

    breaks = Breaks(reference, formulas, every)
    simple = [point.values for point in pool if point.kind is PointKind.SIMPLE]
    on, off = _on_and_off(breaks, simple)
    lines = _along_lines(reference, breaks, every, off[:2] or [pool[-1].values], simple)
    more_on, beside = _on_and_off(breaks, lines)

    pool = _marked(breaks, pool[:: 1 + len(pool) // _POOL[dimensions]])
    places = spread(_narrowed(pool, used), comparison.signs(comparison.guards(), pool), count)
    drawn = [pool[i] for i in places if is_inside(pool[i].values, reference.domain)]
    seen = [
        point.values
        for point in drawn
        if point.kind is not PointKind.EXTREME and not point.near_break
    ]
    added = [
        Sample(values, PointKind.BESIDE) for values in _new(breaks, off + beside, seen, dimensions)
    ]
    regular = sorted(drawn + added, key=lambda point: point.kind)
    degenerate = [
        Sample(values, PointKind.DEGENERATE)
        for values in _new(breaks, on + more_on, seen, dimensions)
    ]
    unexplored = _has_unmet_case(reference, comparison, regular + degenerate)
    return Coverage(_distinct(regular, used), degenerate, unexplored)


def _variables(
    reference: Reference, comparison: Comparison
) -> tuple[list[sp.Symbol], list[sp.Symbol]]:
    """Those that the two sides use, with those tied to them; and all that may matter, for a
    parameter that has dropped out of both sides still does where it is 0."""
    tied = {
        s
        for c in reference.domain
        if c.free_symbols & set(comparison.variables)
        for s in c.free_symbols
    }
    used = [v for v in reference.variables if v in tied or v in comparison.variables]
    stepped = t in used or sp.Tuple(*reference.conditions()).has(t)
    return used, [v for v in reference.variables if v != t or stepped]


def _on_and_off(breaks: Breaks, points: list[Values]) -> tuple[list[Values], list[Values]]:
    on_break = (breaks.signs(points) == 0).any(axis=0)
    return list(compress(points, on_break)), list(compress(points, ~on_break))


def _marked(breaks: Breaks, pool: list[Sample]) -> list[Sample]:
    """Without the simple points on a break, which are tested as degenerate ones."""
    on_break = (breaks.signs([point.values for point in pool]) == 0).any(axis=0)
    marked = [replace(p, near_break=bool(on)) for p, on in zip(pool, on_break, strict=True)]
    return [point for point in marked if not (point.near_break and point.kind is PointKind.SIMPLE)]


def _narrowed(points: Sequence[Sample], variables: Sequence[sp.Symbol]) -> list[Sample]:
    return [replace(p, values={v: p.values[v] for v in variables}) for p in points]


def _distinct(points: Sequence[Sample], variables: Sequence[sp.Symbol]) -> list[Sample]:
    """In these variables alone, except where the truth may have to be derived anew."""
    found: dict[tuple[sp.Expr, ...], Sample] = {}
    for whole, narrow in zip(points, _narrowed(points, variables), strict=True):
        found.setdefault(tuple(narrow.values.values()), whole if whole.near_break else narrow)
    return list(found.values())


def _has_unmet_case(reference: Reference, comparison: Comparison, points: list[Sample]) -> bool:
    guards = comparison.guards(of_claim=True)
    open_guards = [guard for guard in guards if {-1, 1} <= reference.facts.possible(guard)]
    return any(not {-1, 1} <= set(row) for row in comparison.signs(open_guards, points))


def _along_lines(
    reference: Reference,
    breaks: Breaks,
    variables: Sequence[sp.Symbol],
    bases: list[Values],
    seen: list[Values],
) -> list[Values]:
    """Later lines start from what earlier ones found, to reach a region far out in two ways."""
    found: list[Values] = []
    for variable in variables:
        starts = bases + _new(breaks, found, seen, 0)[:_BASES]
        moved = [values for base in starts for values in breaks.along(variable, base)]
        found += within_domain(moved, variables, reference.domain)
    return found


def _new(breaks: Breaks, points: list[Values], seen: list[Values], dimensions: int) -> list[Values]:
    """Each point that gives a break a new sign, and a few with a new combination of signs.
    Those on the fewest breaks come first."""
    patterns = [tuple(column) for column in np.nan_to_num(breaks.signs(points), nan=2).T]
    known = {tuple(column) for column in np.nan_to_num(breaks.signs(seen), nan=2).T}
    met = {pair for pattern in known for pair in enumerate(pattern)}
    first: list[Values] = []
    later: list[tuple[bool, int, Values]] = []  # a new set of zeros goes first
    zeros: set[tuple[bool, ...]] = set()
    for i in sorted(range(len(points)), key=lambda i: patterns[i].count(0)):
        where = tuple(sign == 0 for sign in patterns[i])
        if not met.issuperset(enumerate(patterns[i])):
            first.append(points[i])
        elif patterns[i] not in known:
            later.append((where in zeros, len(later), points[i]))
        met.update(enumerate(patterns[i]))
        known.add(patterns[i])
        zeros.add(where)
    return first + [values for *_, values in sorted(later)[: _COMBINATIONS[dimensions]]]
