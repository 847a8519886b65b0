"""Coordinates for a custom state, from the bounds that its domain puts on each variable."""

from collections.abc import Mapping

import sympy as sp

from se_symbolic.expressions.algebra import affine
from se_symbolic.expressions.symbols import private
from se_symbolic.numerics.step import Step
from se_symbolic.systems.domain import edge
from se_symbolic.systems.system import Chart

_BOUNDED_DECADES = 12  # beside an upper bound, float64 resolves no more


def chart_of(step: Step, typical: Mapping[sp.Symbol, float]) -> Chart:
    """`typical` values of the parameters that vary decide which bound is the tightest."""
    coordinates, state, position, signed, bounded = [], {}, [], set(), set()
    for i, name in enumerate(step.state):
        u, (low, high) = private(f"the coordinate of {name.name}"), _bounds(step, name, typical)
        if low is None and high is None:
            state[name], place = u, name
            signed.add(i)
        elif high is None:
            state[name], place = low + u, name - low
        elif low is None:
            state[name], place = high - u, high - name
        else:
            state[name], place = low + (high - low) * u / (1 + u), (name - low) / (high - name)
            bounded.add(i)
        coordinates.append(u)
        position.append(place)
    first = position[0].xreplace(step.system.start) if len(position) == 1 else sp.S.One
    is_scale = first.is_Rational and first != 0 and not bounded
    return Chart(
        tuple(coordinates),
        state,
        tuple(position),
        scale=abs(first) if is_scale else sp.S.One,
        decades=_BOUNDED_DECADES if bounded else Chart.decades,
        signed=frozenset(signed),
        bounded=frozenset(bounded),
    )


def _bounds(
    step: Step, name: sp.Symbol, typical: Mapping[sp.Symbol, float]
) -> tuple[sp.Expr | None, sp.Expr | None]:
    found: dict[bool, dict[sp.Expr, float]] = {True: {}, False: {}}
    for condition, _ in step.domain:
        gap = edge(condition)
        if gap is None or gap.free_symbols - typical.keys() != {name}:
            continue
        if line := affine(gap, [name]):
            (slope,), bound = line[0], -line[1] / line[0][0]
            rate, place = (part.xreplace(typical) for part in (slope, bound))
            if rate != 0 and sp.S(place).is_real:
                found[bool(rate > 0)][bound] = float(place)
    lows, highs = found[True], found[False]
    return max(lows, key=lows.__getitem__, default=None), min(
        highs, key=highs.__getitem__, default=None
    )
