"""The rows of many fixed points at once, in float64, each vouched for to a few digits."""

from collections.abc import Sequence

import numpy as np

from se_symbolic.dynamics.step_map import HIGH, Parameters, Point, StepMap, one

_OFFSETS = np.array([1, -1, 2, -2, 4, -4])
_DIFFERENCES = np.array([[16, -16, -2, 2, 0, 0], [0, 0, 8, -8, -1, 1]]) / 24  # of the fourth order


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
        if (inside := edges == 0).any():
            values, errors = _inside(step_map, at[:, inside], one(parameters, inside))
            table[:, inside], good[inside] = (
                values,
                (errors <= tolerance * np.abs(values)).all(axis=0),
            )
        if len(at) == 1 and not inside.all():
            table[:, ~inside], good[~inside] = _on_edge(
                step_map, edges[~inside], one(parameters, ~inside), tolerance
            )
    return table, good


def _inside(step_map: StepMap, at: np.ndarray, parameters: Parameters) -> np.ndarray:
    """Values and errors, after a step of Newton's method that shows how well the point is known."""
    size, formulas = len(at), step_map.formulas
    scales = np.abs(at)
    scale = step_map.scale(parameters, at.shape[1])
    scales[step_map.is_signed] += np.sqrt(at[-1] * scale) if step_map.chart.is_joint else scale / 10
    h = 5e-4 * scales
    for _ in range(size):  # the search in the plane is the rougher
        stencil = (
            at[:, None, None]
            + np.eye(size)[:, :, None, None] * _OFFSETS[:, None] * h[:, None, None]
        )
        images, radii = np.nan_to_num(
            formulas.bounded(step_map.inputs(stencil, parameters), step_map.images),
            nan=1e100,
            posinf=1e100,
            neginf=1e100,
        )
        jacobian, coarse = np.einsum("ijok,wo->wkij", images, _DIFFERENCES) / h.T[:, None]
        inverse = np.linalg.pinv(np.eye(size) - jacobian)
        image, radius = formulas.bounded(step_map.inputs(at, parameters), step_map.images)
        move = np.einsum("kij,jk->ik", inverse, image - at) * (at != 0)
        doubt = np.einsum("kij,jk->ik", np.abs(inverse), radius) + 1e-3 * np.abs(move)
        at = at + move
    columns = formulas.bounded(
        step_map.inputs(at, parameters), step_map.columns, step_map.inputs(doubt, {})
    )
    noise = 2 * radii.max(axis=2).transpose(2, 0, 1) / h.T[:, None] + np.abs(jacobian - coarse) / 10
    moved = 10 * ((np.abs(move) + doubt) / scales).max(axis=0)
    multiplier, other = (
        np.abs(np.linalg.eigvals(j)).max(axis=1)
        for j in (jacobian, jacobian + noise * np.sign(jacobian))
    )
    last = [
        [multiplier],
        [np.abs(other - multiplier) + np.einsum("kii->k", noise) + moved * multiplier],
    ]
    return np.concatenate([columns, last], axis=1)


def _on_edge(
    step_map: StepMap, edges: np.ndarray, parameters: Parameters, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Limits, as `limit_of` takes them."""
    depth = (tolerance / 10) ** 2 * 2.0**step_map.step.smallest * np.array([[1], [1e-8]])
    at = np.where(edges == HIGH, 1 / depth, depth)
    found = step_map.formulas(
        step_map.inputs([at], parameters), [*step_map.columns, *step_map.images], tolerance / 4
    )
    found[-1] = np.where(edges == HIGH, at / found[-1], found[-1] / at)
    far, close = found[:, 0], found[:, 1]
    vanishing, growing = 64 * np.abs(close) <= np.abs(far), np.abs(close) > 64 * np.abs(far)
    good = (vanishing | growing | (np.abs(close - far) <= tolerance / 2 * np.abs(close))).all(
        axis=0
    ) & ~growing[-1]
    return np.where(vanishing, 0, np.where(growing, np.inf, close)), good
