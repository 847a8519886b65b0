"""What the tail of an orbit that has not settled is doing."""

import numpy as np

from se_symbolic.dynamics.step_map import Attractor

LONGEST_PERIOD = 32
_DOUBLINGS = (2, 4, 8)  # periods to which an orbit creeps just past a flip


def unsettled(tail: np.ndarray) -> Attractor:
    """`tail` holds the last states, the latest last, one to a row."""
    if _creeps(tail, 1):
        return Attractor("undecided", branch=("unsettled",), is_creeping=True)
    swing = np.ptp(tail, axis=0).max()
    for period in range(2, min(LONGEST_PERIOD + 1, len(tail))):
        gaps = np.abs(tail[period:] - tail[:-period]).max(axis=1)
        if gaps.max() < 1e-5 * swing or gaps.max() < 2e-3 * swing and _closes(gaps, period, swing):
            return Attractor("cycle", period=period, branch=("unsettled",))
    swings_slowly = any(_creeps(tail, period) for period in _DOUBLINGS)
    return Attractor("undecided" if swings_slowly else "irregular", branch=("unsettled",))


def _creeps(tail: np.ndarray, period: int) -> bool:
    """Whether each variable moves one way only, from each state to that a period later."""
    moves = [np.diff(tail[start::period], axis=0) for start in range(period)]
    return all(((m >= 0).all(axis=0) | (m <= 0).all(axis=0)).all() for m in moves)


def _closes(gaps: np.ndarray, period: int, swing: float) -> bool:
    """Whether the gaps shrink so fast that their sum leaves a cycle. Not so in a spiral."""
    periods = len(gaps) // period - 1
    early, late = gaps[:period].max(), gaps[periods * period :][:period].max()
    if not (periods and late < early):
        return False
    return bool(late < (1 - (late / early) ** (1 / periods)) * swing / 10)
