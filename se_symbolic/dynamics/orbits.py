"""What the tail of an orbit that has not settled is doing."""

import numpy as np

from se_symbolic.dynamics.step_map import Attractor

NO_VALUE = "On the way the step has no finite real value, or leaves the bounds of the state."
ON_A_CONTINUUM = Attractor("continuum", branch=("continuum",))
DIVERGING = Attractor("diverged", branch=("diverged",))
UNDECIDED = Attractor("undecided", branch=("unsettled",))
LONGEST_PERIOD = 32
TAIL = 4 * LONGEST_PERIOD  # states, in which a period is sought
_STRETCHES, _TREND = 7, 1e-3  # of an orbit, and the relative change of the swing between them
_ROUNDING = 1e-13  # a relative swing that shows no cycle
_DOUBLINGS = (2, 4, 8)  # periods to which an orbit creeps just past a flip


def unsettled(orbit: np.ndarray) -> Attractor:
    """`orbit` holds the later states, the latest last, one to a row."""
    tail = orbit[-TAIL:]
    if _creeps(tail, 1):
        return Attractor("undecided", branch=("unsettled",), is_creeping=True)
    swing = np.ptp(tail, axis=0).max()
    if swing < _ROUNDING * np.abs(tail).max():
        return UNDECIDED
    for period in range(2, min(LONGEST_PERIOD + 1, len(tail))):
        gaps = np.abs(tail[period:] - tail[:-period]).max(axis=1)
        if gaps.max() < 1e-5 * swing or gaps.max() < 2e-3 * swing and _closes(gaps, period, swing):
            return Attractor("cycle", period=period, branch=("unsettled",))
    is_slow = _spirals(orbit) or any(_creeps(tail, period) for period in _DOUBLINGS)
    return Attractor("undecided" if is_slow else "irregular", branch=("unsettled",))


def runs_off(orbit: np.ndarray) -> bool:
    """Whether it is far out and grows at each step, or very far out and grows in a spiral."""
    sizes = np.abs(orbit).max(axis=1)
    peaks = [stretch.max() for stretch in np.array_split(sizes, _STRETCHES)]
    return any(
        (np.diff(values) > 0).all() and values[-1] > far
        for values, far in ((sizes[-TAIL:], 100), (peaks, 1e9))
    )


def _spirals(orbit: np.ndarray) -> bool:
    """Whether its swing steadily shrinks or grows, or it turns too seldom to show that."""
    turns = np.count_nonzero(np.diff(np.sign(np.diff(orbit, axis=0)), axis=0), axis=0).max()
    if turns < 2 * _STRETCHES:
        return True
    swings = [np.ptp(stretch, axis=0).max() for stretch in np.array_split(orbit, _STRETCHES)]
    changes = np.diff(swings) / swings[1:]
    return bool((changes > _TREND).all() or (changes < -_TREND).all())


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
