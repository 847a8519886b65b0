"""The rows of many fixed points at once, in float64, each vouched for to a few digits."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from se_symbolic.dynamics.branch import Branch
from se_symbolic.dynamics.step_map import HIGH, LOW, Parameters, Point, StepMap, one

_UNDERFLOW = 1e-250  # what float64 takes for 0 has an error below this


def float_rows(
    step_map: StepMap, points: Sequence[Point], parameters: Parameters, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """A table of the columns and the multiplier, a column for each point, and which are good to
    the relative tolerance. What is infinite on an edge is inf."""
    at, edges = (
        np.array([point.at for point in points], float).T,
        np.array([next(filter(None, point.edges), 0) for point in points]),
    )
    table, good = (
        np.full((len(step_map.columns) + 1, len(points)), np.nan),
        np.zeros(len(points), bool),
    )
    with np.errstate(all="ignore"):
        if step_map.partials and (inside := edges == 0).any():
            values, errors = _inside(step_map, at[:, inside], one(parameters, inside))
            table[:, inside], good[inside] = (
                values,
                (errors <= tolerance * np.abs(values)).all(axis=0)
                & ~step_map.is_near_a_break(at[:, inside], one(parameters, inside)),
            )
        for side in (LOW, HIGH) if len(at) == 1 else ():
            if (there := edges == side).any():
                table[:, there], good[there] = _on_edge(
                    step_map, side, step_map.columns, one(parameters, there), there.sum(), tolerance
                )
    return table, good


@np.errstate(all="ignore")
def edge_multipliers(
    step_map: StepMap, points: Sequence[Point | None], parameters: Parameters
) -> list[float | None]:
    """Of those points that float64 shows to be fixed edges of a line."""
    found: list[float | None] = [None] * len(points)
    for side in (LOW, HIGH) if step_map.size == 1 else ():
        there = np.flatnonzero([bool(point and point.edges == (side,)) for point in points])
        if there.size and step_map.ends_in_a_point(0, side):
            (values,), good = _on_edge(step_map, side, [], one(parameters, there), there.size, 1e-9)
            for i, value in zip(there[good], values[good], strict=True):
                found[i] = value
    return found


@np.errstate(all="ignore")
def rough_multipliers(step_map: StepMap, at: np.ndarray, parameters: Parameters) -> np.ndarray:
    """For each column of coordinates, and nan where float64 leaves its side of 1 in doubt, or a
    kink gives it several."""
    _, (jacobian, noise) = _linearised(step_map, at, parameters)
    found = _radii(jacobian)
    is_told = noise.sum(axis=(1, 2)) < np.abs(1 - found) / 4
    return np.where(is_told & ~step_map.is_near_a_break(at, parameters), found, np.nan)


def _radii(jacobians: np.ndarray) -> np.ndarray:
    values = np.linalg.eigvals(jacobians) if jacobians.shape[1] > 1 else jacobians[:, 0]
    return np.abs(values).max(axis=1)


def _inside(step_map: StepMap, at: np.ndarray, parameters: Parameters) -> np.ndarray:
    """Values and errors, after a step of Newton's method that shows how well the point is known."""
    size, count = at.shape
    for _ in range(size):  # the search in the plane is the rougher
        (image, radius), (jacobian, _) = _linearised(step_map, at, parameters)
        inverse = np.linalg.pinv(np.eye(size) - jacobian)
        move = np.einsum("kij,jk->ik", inverse, image - at) * (at != 0)
        doubt = np.einsum("kij,jk->ik", np.abs(inverse), radius) + 1e-3 * np.abs(move)
        at = at + move
    # The point, and one beside it in each coordinate, to show how far its doubt moves the row.
    units = [*np.eye(size), *(-np.eye(size) if step_map.columns_may_break else ())]
    places = np.hstack([at, *[at + 2 * doubt * unit[:, None] for unit in units]])
    parameters = one(parameters, np.tile(np.arange(count), len(units) + 1))
    columns = step_map.formulas.bounded(step_map.inputs(places, parameters), step_map.columns)
    _, (jacobian, noise) = _linearised(step_map, places, parameters)
    multiplier, other = _radii(jacobian), _radii(jacobian + noise * np.sign(jacobian))
    last = [[multiplier], [np.abs(other - multiplier) + np.einsum("kii->k", noise)]]
    values, errors = np.concatenate([columns, last], axis=1).reshape(2, -1, len(units) + 1, count)
    return np.array([values[:, 0], errors[:, 0] + np.abs(values - values[:, :1]).sum(axis=1)])


def _linearised(
    step_map: StepMap, at: np.ndarray, parameters: Parameters
) -> tuple[np.ndarray, np.ndarray]:
    """The images, and for each point a Jacobian, both as values and errors."""
    size, count = at.shape
    entries = [entry for row in step_map.gradients(size) for entry in row]
    names = [entry for entry in entries if entry.is_Symbol]
    found = step_map.slopes.bounded(step_map.inputs(at, parameters), [*step_map.images, *names])
    found[:, ~np.isfinite(found).all(axis=0)] = 1e100  # as wrong as it is large
    known = dict(zip(names, found[:, size:].transpose(1, 0, 2), strict=True))
    slopes = np.zeros((2, count, size * size))
    for i, entry in enumerate(entries):
        slopes[..., i] = known[entry] if entry.is_Symbol else [[int(entry)], [0]]
    return found[:, :size], slopes.reshape(2, count, size, size)


def _on_edge(
    step_map: StepMap,
    side: int,
    columns: Sequence[sp.Symbol],
    parameters: Parameters,
    count: int,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Limits, as `limit_of` takes them, from the depths at which `Branch.holds` tries an edge."""
    sizes = [np.abs(np.where(values, values, 1)) for values in parameters.values()]
    small = 2.0**step_map.step.smallest * np.min([np.ones(count), *sizes], axis=0)
    depth = small * 0.5 ** np.array(step_map.depths())[:, None]
    formulas, at = (step_map.toward_high, 1 / depth) if side == HIGH else (step_map.formulas, depth)
    outputs = [*columns, *step_map.images]
    given = step_map.inputs([at], parameters)
    found = formulas(given, outputs, tolerance / 4, _UNDERFLOW, zero=_UNDERFLOW)
    found[-1] /= depth
    far, close = found[:, 0], found[:, 1]
    vanishing, growing = 64 * np.abs(close) <= np.abs(far), np.abs(close) > 64 * np.abs(far)
    is_settled = np.abs(close - far) <= tolerance / 2 * np.abs(close)
    good = (vanishing | growing | is_settled).all(axis=0) & ~growing[-1] & (depth[1] > 1e-200)
    edge = Branch(step_map, Point((0.0,), (side,)))
    at_zero = formulas.plain(step_map.inputs([np.zeros(count)], parameters), outputs)
    for i in np.flatnonzero(good & np.isfinite(at_zero).all(axis=0)):
        good[i] = not edge.floor(one(parameters, i))
    return np.where(vanishing, 0, np.where(growing, np.inf, close)), good
