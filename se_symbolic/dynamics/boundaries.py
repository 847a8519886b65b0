"""Where the point reached changes branch between neighbouring places of a grid."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.dynamics.search import attractors, separation, with_all_points
from se_symbolic.dynamics.step_map import Attractor, Parameters, Point, StepMap

Place = tuple[sp.Expr, ...]
Pair = tuple[Place, Place]
Changes = dict[Pair, np.ndarray | None]  # with the place of the jump, if it had to be found
_HALVINGS = 7  # of a grid cell, to place the boundary in it
_ROUNDS = 20  # halvings that a gap must outlast to be a jump
_LASTING = 0.05  # the share of a change of sign that must outlast them
_TOWARD_ZERO = 1e-8  # the step to an end at 0, which lies infinitely many decades away


def changes(step_map: StepMap, pairs: Sequence[Pair], at: Mapping[Place, Attractor]) -> Changes:
    """The pairs that lie on different branches. One branch may move as far within a cell, or sink
    below the scan and pass for an edge, so such a gap must outlast halving."""
    apart = [
        (a, b)
        for a, b in pairs
        if _are_apart(at[a], at[b]) and "failed" not in (at[a].outcome, at[b].outcome)
    ]
    points = [pair for pair in apart if all(at[p].outcome == "fixed point" for p in pair)]
    held = {place: _held(point) for pair in points for place in pair if (point := at[place].point)}
    mixed = [(a, b) for a, b in points if held[a] != held[b]]
    doubtful = [(a, b) for a, b in points if held[a] == held[b]]
    # An edge or a 0 that is still a fixed point beside the other one is a branch of its own.
    ranked = [sorted(pair, key=lambda place: np.count_nonzero(held[place])) for pair in mixed]
    places = np.array([freer for freer, _ in ranked], float)
    listed = with_all_points(step_map, parameters_at(step_map, places), len(mixed)) if mixed else []
    for pair, (_, other), (_, found) in zip(mixed, ranked, listed, strict=True):
        doubtful += [] if held[other] in map(_held, found) else [pair]
    jumps = _jumps(step_map, doubtful, at)
    return {pair: jumps.get(pair) for pair in apart if pair in jumps or pair not in doubtful}


def _are_apart(a: Attractor, b: Attractor) -> bool:
    return _flip(a, b) > 0 or separation(a, b) > (1 if a.branch != b.branch else 5)


def _flip(a: Attractor, b: Attractor) -> float:
    """The largest move of a coordinate whose sign differs."""
    pairs = zip(a.point.at, b.point.at, strict=True) if a.point and b.point else ()
    return max([abs(x - y) for x, y in pairs if mpmath.sign(x) != mpmath.sign(y)], default=0)


def _held(point: Point) -> tuple[int, ...]:
    """Which coordinates lie on an edge, and which at 0."""
    return *point.edges, *[not x for x in point.at]


def parameters_at(step_map: StepMap, places: np.ndarray) -> Parameters:
    return dict(zip(step_map.varied, places.T, strict=True))


def _jumps(step_map: StepMap, pairs: list[Pair], at: Mapping[Place, Attractor]) -> Changes:
    parts = [(pair, np.array(pair, float), [at[place] for place in pair]) for pair in pairs]
    for _ in range(_ROUNDS):
        if not parts:
            break
        middles = np.array([_between(low, high, _TOWARD_ZERO) for _, (low, high), _ in parts])
        parameters = parameters_at(step_map, middles)
        found = attractors(step_map, parameters, len(parts))
        scales = step_map.scale(parameters, len(parts))
        parts = [
            (pair, np.array([end, middle]), [side, here])
            for (pair, *ends), middle, here, scale in zip(
                parts, middles, found, scales, strict=True
            )
            for end, side in zip(*ends, strict=True)
            if _is_far(side, here, scale)
            or _flip(side, here) > _LASTING * _flip(at[pair[0]], at[pair[1]]) > 0
        ]
    return {pair: ends.mean(axis=0) for pair, ends, _ in parts}


def _is_far(a: Attractor, b: Attractor, scale: float) -> bool:
    """In size, with an edge taken where the search ends. Deep down, a branch moves by decades at
    a time."""
    if not (a.point and b.point):
        return "failed" not in (a.outcome, b.outcome) and a.branch != b.branch
    points = [Point(tuple(map(abs, p.at)), (0,) * len(p.at)) for p in (a.point, b.point)]
    sizes = [abs(point.at[-1]) / scale for point in points if point.at[-1]]
    depth = min([abs(mpmath.log(size)) for size in sizes], default=0)
    return separation(*[Attractor("fixed point", point) for point in points]) > max(0.5, depth / 4)


def crossings(step_map: StepMap, found: Changes, at: Mapping[Place, Attractor]) -> np.ndarray:
    """Where the change lies within each pair."""
    pairs = [pair for pair, place in found.items() if place is None]
    sides = [[at[place] for place in pair] for pair in pairs]

    def is_past(places: np.ndarray) -> list[int]:
        parameters = parameters_at(step_map, places)
        return list(map(_nearer, attractors(step_map, parameters, len(sides)), sides))

    placed = found | dict(zip(pairs, bisected(step_map, pairs, is_past), strict=True))
    return np.array(list(placed.values()))


def _nearer(attractor: Attractor, sides: list[Attractor]) -> int:
    """Which of two it resembles, whose place it then takes."""
    gaps = [(separation(attractor, side), attractor.outcome != side.outcome) for side in sides]
    sides[side := int(gaps[1] < gaps[0])] = attractor
    return side


def bisected(
    step_map: StepMap, pairs: Sequence[Pair], is_past: Callable[[np.ndarray], Iterable[int]]
) -> np.ndarray:
    low, high = np.array(pairs, float).reshape(-1, 2, len(step_map.varied)).transpose(1, 0, 2)
    for _ in range(_HALVINGS if pairs else 0):
        middle = _between(low, high)
        for i, side in enumerate(is_past(middle)):
            (low, high)[side][i] = middle[i]
    return _between(low, high)


def _between(low: np.ndarray, high: np.ndarray, from_zero: float = 0.5) -> np.ndarray:
    """Halfway, and in the logarithm where they lie decades apart."""
    small, large = np.sort(np.abs([low, high]), axis=0)
    in_decades = (low * high > 0) & (large > 10 * small)
    halfway = (low + high) * np.where(small == 0, from_zero, 0.5)
    return np.where(in_decades, np.sign(low) * np.sqrt(small * large), halfway)
