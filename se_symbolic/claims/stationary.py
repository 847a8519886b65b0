"""A claim with no step index, false for a general state, at the fixed points."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.claims.comparing import Comparison, Evaluation
from se_symbolic.claims.points import PointKind, Sample, Values, samples, within_domain
from se_symbolic.claims.reference import Reference
from se_symbolic.dynamics.fixed_points import FixedPoint, fixed_points
from se_symbolic.errors import ComputationError, Error
from se_symbolic.models.model import Model

_TRIED, _WANTED = 8, 3  # sets of values, and those among them that have a point inside the domain
_DIGITS = (20, 20, 10)  # by the numerical dimensions of a step
_GUARD = 5  # further digits of the points themselves
_CONTINUUM = ComputationError("They form a continuum.")


@dataclass(frozen=True)
class AtPoint:
    """`trial` is None where the sides could not be compared."""

    values: Values
    trial: Evaluation | None
    on_edge: bool


class FixedPointCache:
    """Those of one model, each found once."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.found: dict[tuple[frozenset, int], tuple[FixedPoint, ...] | Error] = {}

    def at(self, values: Values, digits: int) -> tuple[FixedPoint, ...] | Error:
        values = {**self.model.values, **values}
        if (key := (frozenset(values.items()), digits)) not in self.found:
            try:
                model = replace(self.model, values=values)
                found = fixed_points(model, digits, only_points=True)
                self.found[key] = _CONTINUUM if found.continuum else found.fixed_points
            except Error as error:
                self.found[key] = error
        return self.found[key]


def digits_of(reference: Reference) -> int:
    step = sp.Add(*[q.next for q in reference.system.state])
    return _DIGITS[Comparison(reference, step, sp.S.Zero).dimensions]


def at_fixed_points(
    points: FixedPointCache, reference: Reference, left: sp.Expr, right: sp.Expr
) -> Iterator[list[AtPoint] | Error]:
    """The two sides at every fixed point, for the given values and then for others."""
    comparison, digits, inside = Comparison(reference, left, right), digits_of(reference), 0
    state = [q.symbol for q in reference.system.state]
    for values in _values(points.model, reference):
        found = points.at(values, digits + _GUARD)
        if isinstance(found, Error):
            yield found
            continue
        trials = []
        for point in found:
            at = {s: _exact(point[s.name], digits + _GUARD) for s in state}
            is_finite = sp.oo not in at.values()
            trial = _trial(comparison, at, values, digits, point.on_edge) if is_finite else None
            trials.append(AtPoint({**at, **values}, trial, point.on_edge))
        yield trials
        inside += any(not trial.on_edge for trial in trials)
        if inside == _WANTED:
            return


def _exact(value: mpmath.mpf | None, digits: int) -> sp.Expr:
    return sp.oo if value is None else sp.Rational(mpmath.nstr(value, digits))


def _values(model: Model, reference: Reference) -> list[Values]:
    """Of the parameters that the claim is about. Given values may hide a slip, as delta = 1 does,
    so they are also moved."""
    free = [name for name in reference.variables if name in model.parameters]
    domain = [c for c in reference.domain if c.free_symbols <= set(free)]
    rng, drawn = np.random.default_rng(0), []
    lacking = [name for name in free if name not in model.values]
    given = {name: model.values[name] for name in free if name not in lacking}
    others = samples(lacking, [c.xreplace(given) for c in domain], set())
    moderate = [s.values for s in others if all(0.05 < abs(v) < 5 for v in s.values.values())]
    for turn in range(20 * _TRIED if free else 1):
        base = {**given, **(moderate[turn % len(moderate)] if moderate else {})}
        factors = {
            name: sp.Rational(int(rng.integers(60, 160)), 97) if turn else 1 for name in free
        }
        drawn.append(
            {n: (v or sp.Rational(min(turn, 1), 97)) * factors[n] for n, v in base.items()}
        )
    whole = [values for values in drawn if len(values) == len(free)]
    return list(islice(within_domain(whole, free, domain), _TRIED))


def _trial(
    comparison: Comparison, state: Values, values: Values, digits: int, on_edge: bool
) -> Evaluation | None:
    """The state is rounded. So a gap is none if a far larger shift of the state explains it."""

    def at(moved: Mapping[sp.Symbol, sp.Expr]) -> Evaluation | None:
        with suppress(Error):
            kind = PointKind.EXTREME if on_edge else PointKind.MODERATE
            return comparison.at(Sample({**state, **moved, **values}, kind), digits)
        return None

    trial = at({})
    if trial is None or trial.matches or trial.gap is None:
        return trial
    shift = sp.Rational(1, 10 ** (digits // 2))
    beside = [at({s: v + side * shift * (v or 1)}) for s, v in state.items() for side in (1, -1)]
    largest = max((abs(other.gap.value) for other in beside if other and other.gap), default=0)
    return replace(trial, matches=abs(trial.gap.value) <= largest * float(shift))
