"""Coordinates for a custom state, from the bounds that its domain puts on each variable."""

from collections.abc import Mapping

import sympy as sp

from se_symbolic.expressions.symbols import private
from se_symbolic.numerics.step import Step
from se_symbolic.systems.domain import always_computed, edge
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
    calls = [node for formula in step.formulas.values() for node in always_computed(formula)]
    gaps = [edge(condition) for condition, _ in step.domain]
    gaps += [1 - node.args[0] ** 2 for node in calls if isinstance(node, sp.asin | sp.acos)]
    lows, highs = dict[sp.Expr, float](), dict[sp.Expr, float]()
    for gap in gaps:
        if gap is not None and gap.free_symbols - typical.keys() == {name}:
            low, high = _hull(gap, name, typical)
            lows, highs = lows | low, highs | high
    return (
        max(lows, key=lows.__getitem__, default=None),
        min(highs, key=highs.__getitem__, default=None),
    )


def _hull(
    gap: sp.Expr, name: sp.Symbol, typical: Mapping[sp.Symbol, float]
) -> list[dict[sp.Expr, float]]:
    """The zeros below and above which a ratio of polynomials is negative, if there are such, each
    with its typical place."""
    if not gap.is_rational_function(name):
        return [{}, {}]
    zeros, x = dict[sp.Expr, float](), sp.Dummy()
    gap = sp.Mul(*gap.xreplace({name: x}).as_numer_denom())  # which has the same sign
    for part, _ in sp.factor_list(gap, x)[1]:
        if sp.degree(part, x) > 2:
            return [{}, {}]
        places = {zero: sp.S(zero.xreplace(typical)) for zero in sp.roots(part, x)}
        zeros |= {zero: float(place) for zero, place in places.items() if place.is_real}
    found: list[dict[sp.Expr, float]] = [{}, {}]
    for i, (outermost, way) in enumerate([(min, -1), (max, 1)] if zeros else ()):
        zero = outermost(zeros, key=zeros.__getitem__)
        beyond = {x: zeros[zero] + way * (1 + abs(zeros[zero])), **typical}
        found[i] = {zero: zeros[zero]} if gap.xreplace(beyond) < 0 else {}
    return found
