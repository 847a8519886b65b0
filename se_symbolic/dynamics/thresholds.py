"""Parameter values at which the fixed point that is reached changes branch.

Between each two samples, the branch of the point reached is followed. Where it leads to the next
sample's point, stable all the way, there is no threshold. Anything else must be explained.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import mpmath
import numpy as np

from se_symbolic.dynamics import bifurcations
from se_symbolic.dynamics.arcs import ALIKE, FAINT, Arc, arc_from, is_leap, without_slow_ends
from se_symbolic.dynamics.bifurcations import Equation
from se_symbolic.dynamics.branch import working_precision
from se_symbolic.dynamics.continuation import Station
from se_symbolic.dynamics.fixed_points import to_digits
from se_symbolic.dynamics.line import TOUCHING
from se_symbolic.dynamics.step_map import ROUGH, Point
from se_symbolic.dynamics.survey import Sample, Survey
from se_symbolic.errors import ComputationError
from se_symbolic.numerics.precision import Estimate
from se_symbolic.results import Look, Numerical, Progress, reporting

# Relative distances from a threshold at which its sides are tried: an orbit needs room to settle.
_SIDES_ON_A_LINE, _SIDES = (1e-6, 1e-4, 1e-2), (2e-3, 1e-2, 4e-2)
_NARROWEST = 1e-5  # a relative width at which a change that is still unexplained is a basin's
_MOST_SPLITS = 60
_PAST, _SLACK = 0.02, 1e-6  # relative: how far past its stations a fold, or another event, may lie
_SAME = 1e-9  # relative: thresholds that lie closer are one
_SEED = (
    "The change of stability is the threshold as the start's overlap tends to 0. From the default "
    "start the trajectory leaves that point slightly before. Give a start to solve for that value."
)
_BESIDE = (
    "This is where the point loses its stability. From a start so close to it the trajectory may "
    "leave up to 1e-6 before, relative to that value."
)
_DEFAULT_START = "A basin's threshold depends on the start, and this is that of the default one."


@dataclass(frozen=True, repr=False)
class Threshold(Numerical):
    """The lowest in the range. `kind` is fold, stability, flip, oscillation, basin or crossing."""

    name: str
    estimate: Estimate
    kind: str
    digits: int
    survey: Survey = field(compare=False)
    others: tuple["Threshold", ...] = ()
    notes: tuple[str, ...] = ()
    look: Look = Look()

    @property
    def value(self) -> mpmath.mpf:
        return self.estimate.value

    @property
    def doubts(self) -> tuple[str, ...] | None:
        return self.estimate.doubts


class Event(NamedTuple):
    kind: str
    value: float
    equation: Equation


class Explanation:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.map, self.name, self.splits = survey, survey.map, survey.axis.name, 0
        self.notes: dict[float, str] = {}  # by the value of an event

    def scale(self, value: float) -> float:
        return abs(value) + self.survey.floor

    def between(self, a: Sample, b: Sample) -> list[Event]:
        for sample in (a, b):
            self.survey.check(sample)
        first, second = a.attractor, b.attractor
        if a.value < b.value and first.is_creeping and second.is_creeping:
            raise self._too_slow(a, b)
        if a.value >= b.value or "fixed point" not in (first.outcome, second.outcome):
            return []
        if (
            not (a.station and b.station)
            and first.point
            and second.point
            and first.point.on_edge
            and first.point.edges == second.point.edges
        ):
            return []
        # A branch on an edge or of a symmetry goes on through the threshold, so it shows it best.
        is_plain = second.point and (second.point.on_edge or not all(second.point.at))
        arcs = []
        for start, end in ((b, a), (a, b)) if is_plain else ((a, b), (b, a)):
            arcs.append(arc := arc_from(start, end))
            if arc.joins and not arcs[0].stop:  # a stop that was seen must be explained
                return []
            for event in self.events(*arc.stop) if arc.stop else ():
                if far := self.past(event, a, b, start, arc):
                    is_held = event.kind != "fold" and far.station and far.station.margin < 0
                    found = [] if is_held else [event]  # a start on the point stays there
                    before, after = (
                        ([], self.between(far, b)) if start is a else (self.between(a, far), [])
                    )
                    return [*before, *found, *after]
        if leap := self.leap(a, b, arcs, is_last=False):
            return [leap]
        if b.value - a.value > _NARROWEST * self.scale(b.value) and self.splits < _MOST_SPLITS:
            self.splits += 1
            places = np.linspace(
                self.survey.axis.place(a.value), self.survey.axis.place(b.value), 5
            )[1:-1]
            inner = self.survey.at(float(self.survey.axis.value(place)) for place in places)
            if kept := [sample for sample in inner if not sample.attractor.is_creeping]:
                return [e for pair in pairwise([a, *kept, b]) for e in self.between(*pair)]
            with suppress(ComputationError):
                return list(filter(None, [self.leap(a, b, arcs, is_last=True)]))
            raise self._too_slow(a, b)
        return [leap] if (leap := self.leap(a, b, arcs, is_last=True)) else []

    def _too_slow(self, a: Sample, b: Sample) -> ComputationError:
        return ComputationError(
            f"From {self.name} = {a.value:.6g} to {b.value:.6g} the trajectory moves too slowly "
            "to tell where it ends. Leave that out of the range."
        )

    def events(self, before: Station, after: Station) -> Iterator[Event]:
        """The bifurcations that the test functions allow between two stations, solved roughly."""
        nearer = min(before, after, key=lambda station: abs(station.margin))
        given = self.map, self.name, nearer.point, nearer.value, self.scale(nearer.value)
        if before.tangent[-1] * after.tangent[-1] < 0:
            equations = [("fold", bifurcations.meeting(*given))] if after.margin < 0 else []
        elif after.leading.imag:
            equations = [("oscillation", bifurcations.marginal(*given))]
        elif after.leading.real < 0:
            equations = [("flip", bifurcations.marginal(*given))]
            if self.map.size > 1 and not nearer.point.on_edge:
                equations.append(("flip", bifurcations.marginal(*given, eigenvalue=-1)))
        elif before.determinant * after.determinant <= 0 and not nearer.point.on_edge:
            equations = [("stability", bifurcations.meeting(*given, crossing=True))]
        else:
            equations = [("stability", bifurcations.marginal(*given))]
        for kind, equation in equations:
            with suppress(ComputationError):
                value = float(equation(ROUGH))
                low, high = sorted((before.value, after.value))
                if kind == "fold":  # it lies past both, unlike the next fold of the branch
                    reach = _PAST * self.scale(value)
                    low, high = (
                        (high, high + reach) if before.tangent[-1] > 0 else (low - reach, low)
                    )
                slack = _SLACK * self.scale(value)
                if low - slack <= value <= high + slack:
                    event = Event(kind, value, equation)
                    yield self._preceding(event, nearer.point) if kind == "stability" else event

    def _preceding(self, event: Event, point: Point) -> Event:
        """An unstable point that runs into the stable one passes a start close by just before. No
        sample could fall between the two values."""
        if not self.survey.has_own_start:
            return event
        given = self.map, point, {self.name: event.value}
        if self.map.size > 1 and bifurcations.starts_beside(*given):
            self.notes[event.value] = _BESIDE
        if self.map.size > 1 or not bifurcations.is_repelled(*given):
            return event
        equation = bifurcations.basin(self.map, self.name, event.value, self.scale(event.value))
        return Event("basin", float(equation(ROUGH)), equation)

    def past(self, event: Event, a: Sample, b: Sample, start: Sample, arc: Arc) -> Sample | None:
        """A sample just past it, or a or b where that is nearer. None unless the trajectory goes to
        the branch that was followed up to there, and no further."""
        if not a.value <= event.value <= b.value:
            return None
        way = 1 if start is a else -1

        def beside(*shares: float) -> list[Sample]:
            values = event.value + way * self.scale(event.value) * np.array(shares)
            found = self.survey.at(np.clip(values, a.value, b.value))
            return [{a.value: a, b.value: b}.get(sample.value, sample) for sample in found]

        def is_followed(sample: Sample) -> bool:
            return sample is start or arc_from(start, sample, arc.path).joins

        for share in _SIDES_ON_A_LINE if self.map.size == 1 else _SIDES:
            *closer, near, far = beside(*dict.fromkeys([-_SIDES_ON_A_LINE[0], -share, share]))
            nearest = [*closer, near][0]
            # From a small start, it may leave for a distant point just before the branch ends.
            is_sure = nearest.station and nearest.station.margin > ALIKE
            if nearest.attractor.is_leaving or is_sure and not is_followed(nearest):
                if not (self.survey.is_seeded_beside(start) and event.kind == "stability"):
                    return None
                self.notes[event.value] = _SEED
            # So near a crossing, the search may not tell the two branches apart.
            if far.attractor.reason == TOUCHING or far.station and -FAINT < far.station.margin < 0:
                continue
            # No branch need be followed into its fold to see that it ends there.
            is_stable = far.station and far.station.margin > 0
            is_left = event.kind == "fold" and is_leap(near, far)
            is_left = is_left or not (is_stable and arc_from(near, far).joins)
            if event.kind == "fold" and not is_left:  # sides further off could hold another fold
                return None
            # On an edge a margin is only near its limit, and may have the wrong sign so close by.
            is_clear = near is start or not (near.station and near.station.margin <= 0)
            is_settled = not (near.attractor.is_creeping or far.attractor.is_creeping)
            if near.attractor.point and is_clear and is_left and is_settled and is_followed(near):
                return far
        return None

    def leap(self, a: Sample, b: Sample, arcs: list[Arc], is_last: bool) -> Event | None:
        """A change with no bifurcation. It is sought once the gap will be halved no more."""
        if not is_last:
            return None
        middle = (a.value + b.value) / 2
        if "undecided" in (a.attractor.outcome, b.attractor.outcome):
            raise self._too_slow(a, b)
        if not any(arc.stop for arc in arcs):
            with suppress(ComputationError):
                equation = bifurcations.basin(self.map, self.name, middle, self.scale(middle))
                if abs((value := float(equation(ROUGH))) - middle) <= b.value - a.value:
                    return Event("basin", value, equation)
        raise ComputationError(
            f"The fixed point reached changes between {self.name} = {a.value:.7g} and "
            f"{b.value:.7g}, but not by a smooth bifurcation or a crossing of the start. "
            + next((f"{arc.stalled} " for arc in arcs if arc.stalled), "")
            + "Try a sweep."
        )


def threshold(explanation: Explanation, digits: int, progress: Progress | None) -> Threshold:
    survey, step_map, name = explanation.survey, explanation.map, explanation.name
    low, high = survey.low, survey.high
    with working_precision():
        samples = survey.samples()
        marginal = [end for end, s in ((low, samples[0]), (high, samples[-1])) if s.is_marginal]
        samples = without_slow_ends(survey.without_marginal_ends(samples))
        pairs = reporting(list(pairwise(samples)), progress, more=1)
        events = [event for pair in pairs for event in explanation.between(*pair)]
    # A start on a point that is unstable at one value alone makes a change on either side of it.
    events = events[:1] + [
        b for a, b in pairwise(events) if b.value - a.value > _SAME * explanation.scale(b.value)
    ]
    if not events and marginal:
        raise ComputationError(
            f"The multiplier is 1 at the end {name} = {marginal[0]:g}, and there is no threshold "
            "inside the range. Widen it past that end to solve for one there."
        )
    if not events:
        reached = [sample.attractor.outcome == "fixed point" for sample in samples]
        raise ComputationError(
            f"The search finds no threshold for {name} from {low:g} to {high:g}: {survey.subject} "
            f"stays on one branch at the {len(samples)} values tried. Try another range."
            if all(reached)
            else f"No fixed point is reached at {len(samples)} values of {name} from {low:g} to "
            f"{high:g}, so there is no branch to follow, and no threshold. Try another range."
        )

    def finished(event: Event) -> Threshold:
        scales = {"the threshold": explanation.scale(event.value)}
        found = to_digits(
            step_map,
            lambda accuracy: dict.fromkeys(scales, event.equation(accuracy)),
            digits,
            scales,
        )
        return Threshold(name.name, found["the threshold"], event.kind, digits, survey)

    first, *others = map(finished, events)
    if progress:
        progress(len(samples), len(samples))
    notes = [*dict.fromkeys(filter(None, [explanation.notes.get(e.value) for e in events]))]
    if not survey.has_own_start and any(event.kind == "basin" for event in events):
        notes.append(_DEFAULT_START)
    return replace(first, others=tuple(others), notes=(*notes, *step_map.system.conventions))
