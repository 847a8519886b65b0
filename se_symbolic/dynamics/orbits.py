"""What the tail of an orbit that has not settled is doing."""

import numpy as np

from se_symbolic.dynamics.step_map import Attractor

LONGEST_PERIOD = 32


def unsettled(tail: np.ndarray) -> Attractor:
    """`tail` holds the last states, the latest last, one to a row."""
    moves = np.diff(tail, axis=0)
    if ((moves >= 0).all(axis=0) | (moves <= 0).all(axis=0)).all():
        return Attractor("irregular", branch=("unsettled",), is_creeping=True)
    swing = np.ptp(tail, axis=0).max()
    for period in range(2, LONGEST_PERIOD + 1):
        if np.abs(tail[period:] - tail[:-period]).max() < 2e-3 * swing:
            return Attractor("cycle", period=period, branch=("unsettled",))
    return Attractor("irregular", branch=("unsettled",))
