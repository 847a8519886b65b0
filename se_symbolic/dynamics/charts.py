"""Coordinates for a custom state, from the bounds that its domain puts on each variable."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product

import numpy as np
import sympy as sp

from se_symbolic.expressions.algebra import is_root
from se_symbolic.expressions.symbols import private
from se_symbolic.numerics.partials import needed
from se_symbolic.numerics.step import Step
from se_symbolic.numerics.vectorised import Vectorised, quick_function
from se_symbolic.systems.domain import always_computed, edge
from se_symbolic.systems.system import Chart

Ranges = Mapping[sp.Symbol, tuple[float, float]]
_X = sp.Dummy()  # with no sign, unlike a variable of the state
_BOUNDED_DECADES = 12  # beside an upper bound, float64 resolves no more
_BESIDE, _KEPT = 1e-14, 1e-5  # a distance from a zero, and how near to it the image must stay


def chart_of(step: Step, ranges: Ranges) -> Chart:
    coordinates, state, position, signed, bounded = [], {}, [], set(), set()
    for i, name in enumerate(step.state):
        u, (low, high) = private(f"the coordinate of {name.name}"), _bounds(step, name, ranges)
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


def shared(chart: Chart, step: Step) -> Chart:
    """That of a step with the same state, whose symbols may have other signs."""
    own = dict(zip(chart.state, step.state, strict=True))
    state = {own[name]: formula for name, formula in chart.state.items()}
    return replace(chart, state=state, position=tuple(x.xreplace(own) for x in chart.position))


def _bounds(step: Step, name: sp.Symbol, ranges: Ranges) -> tuple[sp.Expr | None, sp.Expr | None]:
    """Typical values of the parameters decide which is the tightest. One that moves with them must
    be a bound at the ends of their ranges too, as -1/a is not if a changes its sign."""
    typical = {parameter: (low + 2 * high) / 3 for parameter, (low, high) in ranges.items()}
    corners = [dict(zip(ranges, ends, strict=True)) for ends in product(*ranges.values())]
    calls = [node for formula in step.formulas.values() for node in always_computed(formula)]
    gaps = [edge(condition) for condition, _ in step.domain]
    gaps += [1 - node.args[0] ** 2 for node in calls if isinstance(node, sp.asin | sp.acos)]
    own = [gap for gap in gaps if gap is not None and gap.free_symbols - ranges.keys() == {name}]

    def tightest(way: int) -> sp.Expr | None:
        ends = partial(_ends, step, name, way)
        found = {
            zero: way * place
            for gap in own
            for zero, place in ends(gap, typical).items()
            if zero.is_number or all(zero in ends(gap, values) for values in corners)
        }
        return min(found, key=found.__getitem__, default=None)

    low = tightest(-1)
    if low is None and len(step.state) > 1 and _is_under_a_root(step, name, calls):
        low = sp.S.Zero if all(_stays_nonnegative(step, name, at) for at in corners) else None
    return low, tightest(1)


def _is_under_a_root(step: Step, name: sp.Symbol, calls: list[sp.Expr]) -> bool:
    radicands = {sp.Dummy(): node.base for node in calls if is_root(node)}
    return any(expr.has(name) for expr in needed(step.formulas | radicands, radicands).values())


def _stays_nonnegative(step: Step, name: sp.Symbol, values: Mapping[sp.Symbol, float]) -> bool:
    """As a running mean of squares does."""
    exact = {parameter: sp.Rational(value) for parameter, value in values.items()}
    facts = step.facts.given(name, frozenset({0, 1}))
    for line, formula in needed(step.formulas, [step.following[name]]).items():
        facts = facts.given(line, signs := facts.possible(formula.xreplace(exact)))
    return -1 not in signs | facts.possible(step.system.start[name].xreplace(exact))


def _ends(
    step: Step, name: sp.Symbol, way: int, gap: sp.Expr, values: Mapping[sp.Symbol, float]
) -> dict[sp.Expr, float]:
    """The zeros beyond which, that way, it is negative, with their place at these values. Where the
    domain goes on further out, a zero counts only if it holds the trajectory."""
    polynomial, zeros = _polynomial(gap, name)
    places = {zero: zero.xreplace(sp.S(values)) for zero in zeros}
    real = {zero: float(place) for zero, place in places.items() if place.is_real}

    def is_an_end(place: float) -> bool:
        further = [way * other for other in real.values() if way * other > way * place]
        beyond = (place + way * min(further)) / 2 if further else place + way * (1 + abs(place))
        if not polynomial.xreplace(sp.S({_X: beyond, **values})) < 0:
            return False
        return not further or _is_fixed_and_ahead(step, name, place, way, values)

    return {zero: place for zero, place in real.items() if is_an_end(place)}


def _is_fixed_and_ahead(
    step: Step, name: sp.Symbol, place: float, way: int, values: Mapping[sp.Symbol, float]
) -> bool:
    """Whether the step keeps the variable there, and that lies this way from its first values."""
    start = {s: float(quick_function(at)(values)) for s, at in step.system.start.items()}
    tried = np.array([start[name], place - way * _BESIDE * (1 + abs(place))])
    inputs = {**values, **start, name: tried}
    ((second, kept),) = Vectorised(step.formulas).plain(inputs, [step.following[name]])
    is_ahead = way * (place - start[name]) >= 0 and way * (place - second) >= 0
    return is_ahead and abs(kept - place) < _KEPT * (1 + abs(place))


@lru_cache(maxsize=200)
def _polynomial(gap: sp.Expr, name: sp.Symbol) -> tuple[sp.Expr, list[sp.Expr]]:
    """A polynomial with its signs, and the zeros of that. None unless all are of quadratics."""
    if not gap.is_rational_function(name):
        return gap, []
    polynomial = sp.Mul(*gap.xreplace({name: _X}).as_numer_denom())
    parts = [part for part, _ in sp.factor_list(polynomial, _X)[1]]
    is_plain = all(sp.degree(part, _X) <= 2 for part in parts)
    return polynomial, [zero for part in parts if is_plain for zero in sp.roots(part, _X)]
