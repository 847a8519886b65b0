"""Where the trajectory goes, at sample values of one parameter."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy as sp

from se_symbolic.dynamics.branch import Branch, working_precision
from se_symbolic.dynamics.continuation import Axis, Curve, Station
from se_symbolic.dynamics.float_rows import edge_multipliers
from se_symbolic.dynamics.line import TOUCHING
from se_symbolic.dynamics.resolving import off_zero
from se_symbolic.dynamics.search import attractors
from se_symbolic.dynamics.step_map import LOW, ROUGH, Attractor, Parameters, StepMap
from se_symbolic.errors import ComputationError, InputError

EVEN, _PER_DECADE = 13, 2
_INSIDE = 1e-12  # of the range: where an end that is degenerate, as 0 often is, is taken instead
_ASIDE = 0.0381966  # of their spacing: it keeps the samples off round numbers, where thresholds lie
_FAINT = 1e-2  # a margin that tells of a threshold nearby
_MARGINAL = 1e-8  # a multiplier this near to 1 does not tell on which side of a threshold it is


@dataclass(frozen=True)
class Sample:
    step_map: StepMap
    axis: Axis
    value: float
    attractor: Attractor
    multiplier: float | None = None  # of an edge that is known to be a fixed point

    @cached_property
    def curve(self) -> Curve | None:
        """Of the point reached, unless that lies beyond the search, near an edge."""
        point, parameters = self.attractor.point, {self.axis.name: self.value}
        with suppress(ComputationError):
            if point and (
                self.multiplier is not None or Branch(self.step_map, point).holds(parameters)
            ):
                return Curve(self.step_map, self.axis, point)
        return None

    @cached_property
    def station(self) -> Station | None:
        """Heading toward larger values."""
        with suppress(ComputationError):
            if self.curve and self.attractor.point:
                return self.curve.at(self.attractor.point, self.value, 1, self.multiplier)
        return None

    @property
    def is_faint(self) -> bool:
        is_slow = self.attractor.outcome == "undecided" or self.attractor.reason == TOUCHING
        return is_slow or bool(self.station and abs(self.station.margin) < _FAINT)

    @property
    def is_marginal(self) -> bool:
        return bool(self.station and abs(self.station.margin) < _MARGINAL)


class Survey:
    subject = "the fixed point that is reached"

    def __init__(
        self, step_map: StepMap, name: sp.Symbol, low: float, high: float, count: int = EVEN
    ) -> None:
        self.map, self.low, self.high = step_map, low, high
        self.values = _spread_over(low, high, count)
        self.axis = Axis(name, np.abs(self.values[self.values != 0]).min())
        self.floor = 1e-3 * min(1, high - low) if low < 0 < high else 0  # of a value's scale
        if low < 0 < high and any(s.is_faint for s in self.at([-self.axis.unit, self.axis.unit])):
            # A threshold lies at 0, so values that crowd toward it would only blur it.
            self.values, self.floor = _evenly(low, high, count), (high - low) / EVEN
            self.axis = Axis(name, self.floor)

    @property
    def has_own_start(self) -> bool:
        return bool(self.map.model.start)

    def is_seeded_beside(self, sample: Sample) -> bool:
        """Whether its point has no overlap, and the start is our own small one."""
        chart, point = self.map.system.chart, sample.attractor.point
        if not (chart and point) or self.has_own_start:
            return False
        return not point.at[0] if chart.is_joint else bool(chart.bounded) and point.edges == (LOW,)

    def at(self, values: Iterable[float]) -> list[Sample]:
        places = np.array(list(values))
        parameters = {self.axis.name: places}
        found = self.attractors(parameters, len(places))
        multipliers = edge_multipliers(self.map, [each.point for each in found], parameters)
        return list(map(self._sample, places.tolist(), found, multipliers))

    def attractors(self, parameters: Parameters, count: int) -> list[Attractor]:
        return attractors(self.map, parameters, count)

    def _sample(self, value: float, attractor: Attractor, multiplier: float | None) -> Sample:
        point, parameters = attractor.point, {self.axis.name: value}
        if point and not (point.on_edge and self.map.system.chart):
            with suppress(ComputationError), working_precision():
                if (small := off_zero(self.map, point, parameters)) != point:
                    attractor = replace(attractor, point=small)
                    if not point.on_edge:
                        at = Branch(self.map, small).solved(parameters, ROUGH)
                        attractor = replace(attractor, point=replace(small, at=tuple(at)))
        return Sample(self.map, self.axis, value, attractor, multiplier)

    def without_marginal_ends(self, samples: list[Sample]) -> list[Sample]:
        """An end that lies on a threshold, as a step size of 0 does, is moved inward."""
        for way in (1, -1):
            kept = samples[::way]
            while kept[2:] and kept[0].is_marginal and self._is_at_an_end(kept[0]):
                end = kept.pop(0)
                inward = end.value + way * 3e-6 * min(self.high - self.low, abs(end.value))
                if not self._is_at_an_end(kept[0]):
                    kept = [*self.at([inward]), *kept]
                    break
            samples = kept[::way]
        return samples

    def samples(self) -> list[Sample]:
        """But for a lone one too near a threshold to tell. An end that fails is moved inward."""
        found = self.at(self.values)
        for end, way in ((0, 1), (-1, -1)):
            if found[end].attractor.outcome == "failed":
                (found[end],) = self.at([found[end].value + way * 1e-6 * (self.high - self.low)])
        found.sort(key=lambda sample: sample.value)
        while found[1:] and found[0].attractor.outcome == "failed" and self._is_at_an_end(found[0]):
            del found[0]
        while (
            found[1:] and found[-1].attractor.outcome == "failed" and self._is_at_an_end(found[-1])
        ):
            del found[-1]
        slow = [True, *[sample.attractor.is_creeping for sample in found], True]
        return [s for i, s in enumerate(found) if not slow[i + 1] or slow[i] or slow[i + 2]]

    def _is_at_an_end(self, sample: Sample) -> bool:
        return min(sample.value - self.low, self.high - sample.value) < 2e-6 * (
            self.high - self.low
        )

    def check(self, sample: Sample) -> None:
        if sample.attractor.outcome == "continuum" and not self._is_at_an_end(sample):
            raise ComputationError(
                f"At {self.axis.name} = {sample.value:.6g} the trajectory ends on a continuum of "
                "fixed points, which is no branch to follow. Try a sweep."
            )
        if sample.attractor.outcome == "failed":
            refused = self.map.refusals({self.axis.name: np.array([sample.value])}, 1)[0]
            raise (InputError if refused else ComputationError)(
                f"At {self.axis.name} = {sample.value:.6g}: {sample.attractor.reason} "
                "Leave that value out of the range."
            )


def _evenly(low: float, high: float, count: int) -> np.ndarray:
    values = np.linspace(low, high, count)
    values[1:-1] += _ASIDE * (high - low) / (count - 1)
    return values


def _spread_over(low: float, high: float, count: int) -> np.ndarray:
    """Evenly, and evenly in the logarithm wherever that is the denser."""
    span, values = high - low, set(_evenly(low, high, count).tolist())
    for side, (near, far) in ((1, (low, high)), (-1, (-high, -low))):
        if far > 0 and near < span / EVEN:
            top = min(far, (1 + _ASIDE) * span / (EVEN - 1))
            bottom = max(near, 1e-6 * min(span, 1)) if near <= 0 else near
            more = int(_PER_DECADE * np.log10(max(top / bottom, 1))) + 2
            values |= set((side * np.geomspace(bottom, top, min(more, 120))[:-1]).tolist())
            if near == 0:
                values = values - {0.0} | {
                    side * _INSIDE * min(span, 1),
                    side * 1e-9 * min(span, 1),
                }
    return np.array(
        sorted(
            v
            for v in values
            if low <= v <= high and abs(v) > 1e-14 * min(span, 1) or v in (low, high) and v
        )
    )
