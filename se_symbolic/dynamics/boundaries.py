"""Where the point reached changes branch between neighbouring places of a grid."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import sympy as sp

from se_symbolic.dynamics.search import attractors, separation
from se_symbolic.dynamics.step_map import Attractor, Parameters, StepMap

Place = tuple[sp.Expr, ...]
Pair = tuple[Place, Place]
_HALVINGS = 7  # of a grid cell, to place the boundary in it
_SHRINKING = 16  # times: over those halvings a jump shrinks less, and a smooth change more


def changes(step_map: StepMap, pairs: Sequence[Pair], at: Mapping[Place, Attractor]) -> list[Pair]:
    """The pairs that lie on different branches. On a coarse grid one branch may move as far, so a
    finite gap must outlast bisection."""
    gaps = {pair: separation(*map(at.__getitem__, pair)) for pair in pairs}
    apart = [
        (a, b)
        for a, b in pairs
        if gaps[a, b] > (1 if at[a].branch != at[b].branch else 5)
        and "failed" not in (at[a].outcome, at[b].outcome)
    ]
    doubtful = [pair for pair in apart if gaps[pair] < np.inf]
    _, sides = crossings(step_map, doubtful, at)
    smooth = {
        pair
        for pair, ends in zip(doubtful, sides, strict=True)
        if separation(*ends) < min(gaps[pair] / _SHRINKING, 0.5)
    }
    return [pair for pair in apart if pair not in smooth]


def crossings(
    step_map: StepMap, pairs: Sequence[Pair], at: Mapping[Place, Attractor]
) -> tuple[np.ndarray, list[list[Attractor]]]:
    """Where the change lies within each pair, and the attractors just beside it."""
    sides = [[at[place] for place in pair] for pair in pairs]

    def is_past(parameters: Parameters) -> list[int]:
        return list(map(nearer, attractors(step_map, parameters, len(sides)), sides))

    return bisected(step_map, pairs, is_past), sides


def nearer(attractor: Attractor, sides: list[Attractor]) -> int:
    """Which of two it resembles, whose place it then takes."""
    gaps = [(separation(attractor, side), attractor.outcome != side.outcome) for side in sides]
    sides[side := int(gaps[1] < gaps[0])] = attractor
    return side


def bisected(
    step_map: StepMap, pairs: Sequence[Pair], is_past: Callable[[Parameters], Iterable[int]]
) -> np.ndarray:
    low, high = np.array(pairs, float).reshape(-1, 2, len(step_map.varied)).transpose(1, 0, 2)
    for _ in range(_HALVINGS if pairs else 0):
        middle = _between(low, high)
        for i, side in enumerate(is_past(dict(zip(step_map.varied, middle.T, strict=True)))):
            (low, high)[side][i] = middle[i]
    return _between(low, high)


def _between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Halfway, and in the logarithm where they lie decades apart."""
    small, large = np.sort(np.abs([low, high]), axis=0)
    in_decades = (low * high > 0) & (large > 10 * small)
    return np.where(in_decades, np.sign(low) * np.sqrt(small * large), (low + high) / 2)
