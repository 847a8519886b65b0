"""The curve and the orbit that a cobweb plot draws."""

from functools import partial

import numpy as np

from se_symbolic.dynamics.fixed_points import FixedPoints
from se_symbolic.dynamics.step_map import StepMap
from se_symbolic.models.potential import POTENTIAL
from se_symbolic.numerics.vectorised import quick_function

_STEPS = 60  # of the orbit
_SMALLEST, _LARGEST = 1e-12, 1e12  # coordinates at which it has died or left
_DRAWN = 1e-3  # the relative error that no plot shows


def cobweb(result: FixedPoints) -> tuple[np.ndarray | None, np.ndarray]:
    """The curve and the orbit. The curve's rows are states, their next ones and their coordinates,
    and there is none if the chart has several."""
    step_map = result.step_map
    states = partial(_states, step_map)

    def advanced(at: np.ndarray) -> np.ndarray:
        return step_map.formulas(step_map.inputs(at, {}), step_map.images, _DRAWN)

    orbit = [step_map.first({}, 1)]
    while (
        len(orbit) < _STEPS
        and _SMALLEST < np.abs(orbit[-1]).max() < _LARGEST
        and (orbit[-1][~step_map.is_signed] > _SMALLEST).all()
    ):
        orbit.append(advanced(orbit[-1]))
    path = states(np.hstack(orbit))
    if not step_map.chart.line:  # the start lies on the chart too
        path = np.hstack([[[float(q.formula)] for q in step_map.system.state], path])
    if len(step_map.coordinates) > 1:
        return None, path
    points = [float(point[step_map.system.state[0].name] or 0) for point in result.fixed_points]
    # The view holds the fixed points and the start, but not all of an orbit that leaves or dies.
    visited = path[0, : 3 if result.outcome == "diverged" else None]
    marks = [mark for mark in (*points, *visited[visited >= visited[0]]) if mark > 0] or [1.0]
    low, high = min(marks), 1.2 * max(marks)
    if step_map.is_signed[0]:
        low, high = min(*points, *visited), max(*points, *visited)
        grid = np.linspace(low, high, 400) + np.linspace(-0.15, 0.15, 400) * (high - low or 1)
    elif step_map.chart.bounded:
        fractions = np.linspace(0.002, 0.998, 80)
        grid = fractions / (1 - fractions)
    else:
        grid = (
            np.geomspace(low / 4, high, 200)
            if high > 100 * low
            else np.linspace(high / 400, high, 400)
        )
    return np.array([states(grid[None])[0], states(advanced(grid[None]))[0], grid]), path


def potential_curve(step_map: StepMap, grid: np.ndarray) -> np.ndarray:
    """At the coordinates of the cobweb's curve."""
    return step_map.potential(step_map.inputs([grid], {}), [POTENTIAL], 1e-4, 1e-7)[0]


def _states(step_map: StepMap, at: np.ndarray) -> np.ndarray:
    inputs = step_map.inputs(np.minimum(at, 1e100), {})
    return np.array(
        [quick_function(step_map.chart.state[q.symbol])(inputs) for q in step_map.system.state]
    )
