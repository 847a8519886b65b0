"""How far the branch of one sample leads toward the point of another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from se_symbolic.dynamics.continuation import Stalled, Station
from se_symbolic.dynamics.survey import Sample

_SLOW = 1e-2  # a margin small enough to explain an orbit that does not settle
_LEAP = 20  # times the move of a branch, past which two points do not lie on it
ALIKE = 1e-3  # two stations at one value are the same if place and margin differ by less
FAINT = 1e-5  # a margin, and a distance in the parameter, within which a branch nears an edge


class Arc(NamedTuple):
    """How far the branch of one sample leads toward another."""

    joins: bool = False  # it is stable all the way, and ends at the other's point
    arrives: bool = False  # it is stable all the way
    stop: tuple[Station, Station] | None = None  # between which it loses stability, or turns
    stalled: str = ""
    last: Station | None = None  # the furthest that it was followed while stable
    path: tuple[Station, ...] = ()  # the stations before the stop


def arc_from(start: Sample, end: Sample, known: Sequence[Station] = ()) -> Arc:
    """`known` holds stations to which the branch has been followed that way before."""
    curve, here, way = start.curve, start.station, 1 if end.value > start.value else -1
    if not (curve and here):
        return Arc()
    path = [station for station in known if way * (end.value - station.value) > 0]
    here = path[-1] if path else here.heading(way)
    goal = end.attractor.point
    is_alike = (
        goal
        and end.curve
        and (goal.edges, end.curve.branch.free) == (here.point.edges, curve.branch.free)
    )
    there = end.station if is_alike else None

    def is_beside_goal(station: Station) -> bool:
        if not there or station.margin * there.margin <= 0:
            return False
        return curve.joins(station, there.heading(way))

    if is_beside_goal(here):
        return Arc(joins=True)
    # Where a point of the scan's last decade would lie, if the other's is beyond the scan.
    beyond = goal if goal and goal.on_edge and not end.curve else None
    try:
        for station in curve.follow(here, (start.value, end.value)):
            if here.margin > 0 >= station.margin or way * station.tangent[-1] < 0:
                return Arc(stop=(here, station), path=tuple(path))
            path.append(here := station)
            if (
                is_beside_goal(here)
                or beyond
                and all(
                    edge * (x - y) > 0
                    for x, y, edge in zip(here.point.at, beyond.at, beyond.edges, strict=True)
                    if edge
                )
            ):
                return Arc(joins=True)
    except Stalled as error:
        # Both may lie on the last stretch before the edge, which is too neutral to be followed.
        is_last_stretch = (
            there
            and all(0 < station.margin < FAINT for station in (here, there))
            and abs(here.z[-1] - there.z[-1]) < FAINT
        )
        return Arc(joins=bool(is_last_stretch), stalled=str(error), last=here)
    if goal and not is_alike and goal.edges == here.point.edges and not goal.on_edge:
        # A signed variable may pass through 0 just there.
        gaps = [abs(x - y) / (abs(y) + 1) for x, y in zip(here.point.at, goal.at, strict=True)]
        return Arc(joins=bool(here.margin > 1e-3 and max(gaps) < 1e-7), arrives=True)
    is_same = (
        there
        and (np.abs(here.z - there.z) < ALIKE * curve.weights(here.z)).all()
        and abs(here.margin - there.margin) < ALIKE
    )
    return Arc(joins=bool(is_same), arrives=True, last=here)


def is_leap(a: Sample, b: Sample) -> bool:
    """Whether their points lie far further apart than either branch moves between them."""
    if not (a.station and b.station):
        return False
    if len(a.station.z) != len(b.station.z):
        return a.station.point.edges != b.station.point.edges
    gap = np.abs(a.station.z - b.station.z)
    tangents = np.abs([a.station.tangent, b.station.tangent])
    return bool((gap.max() * tangents[:, -1] > _LEAP * gap[-1] * tangents.max(axis=1)).all())


def without_slow_ends(samples: list[Sample]) -> list[Sample]:
    """Toward a step size of 0 no orbit settles in time, but the branch shows that it is stable."""
    span = samples[-1].value - samples[0].value
    for way in (1, -1):
        kept = samples[::way]
        first = next((i for i, s in enumerate(kept) if not s.attractor.is_creeping), 0)
        last = arc_from(kept[first], kept[0]).last if first else None
        if last and 0 < last.margin < _SLOW and abs(last.value - kept[0].value) < FAINT * span:
            samples = kept[first:][::way]
    return samples
