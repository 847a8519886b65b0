"""Whether a fixed point of several variables lies on a continuum of them."""

from contextlib import suppress

import mpmath
import numpy as np

from se_symbolic.dynamics.branch import working_precision
from se_symbolic.dynamics.step_map import Parameters, StepMap, Vector
from se_symbolic.errors import ComputationError
from se_symbolic.numerics.precision import Accuracy

NEUTRAL = 1e-6  # how near to 1 a slope is along a continuum, by differences
_ASIDE, _GAIN = 0.1, 0.9  # a move along it, and the least gain in each move back toward it
_STILL, _ACCURACY = 1e-20, Accuracy(80)  # a motion that no tiny step size explains


def is_on_a_continuum(
    step_map: StepMap, at: np.ndarray, free: np.ndarray, jacobian: np.ndarray, given: Parameters
) -> bool:
    """Whether the step also keeps a point aside of it, in a direction where its slope is 1. The
    Jacobian is in the logarithms of positive coordinates. Those not `free` are on edges."""
    left, sizes, right = np.linalg.svd((np.eye(len(at)) - jacobian)[np.ix_(free, free)])
    if not (is_flat := sizes < NEUTRAL).any():
        return False
    inverse = right[~is_flat].T / sizes[~is_flat] @ left.T[~is_flat]
    unknowns, is_signed = np.flatnonzero(free), step_map.is_signed

    def moved(place: Vector, move: np.ndarray) -> Vector:
        moves = dict(zip(unknowns, move.tolist(), strict=True))
        return [
            x + moves.get(i, 0) if is_signed[i] else x * mpmath.exp(moves.get(i, 0))
            for i, x in enumerate(place)
        ]

    def comes_to_rest(place: Vector) -> bool:
        before = np.inf
        with suppress(ComputationError):
            while True:
                image = step_map.image(place, given, _ACCURACY)
                pairs = [(is_signed[i], place[i], image[i]) for i in unknowns]
                motion = np.array([y - x if s else y / x - 1 for s, x, y in pairs], float)
                if not _STILL < (size := np.abs(motion).max() / unit) < _GAIN * before:
                    return bool(size <= _STILL)
                before, place = size, moved(place, inverse @ motion)
        return False

    unit = 1 + abs(right[-1] @ np.where(is_signed, at, 0)[free])
    with working_precision(_ACCURACY):
        centre = [
            mpmath.mpf(x) ** (1 if is_free else 4) for x, is_free in zip(at, free, strict=True)
        ]
        return any(comes_to_rest(moved(centre, way * _ASIDE * unit * right[-1])) for way in (1, -1))
