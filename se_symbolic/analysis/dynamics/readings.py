"""The rows of many fixed points at once, in float64, each vouched for to a few digits."""

from collections.abc import Sequence

import numpy as np

from se_symbolic.analysis.dynamics.step_map import HIGH, Parameters, Point, StepMap, one
from se_symbolic.numerics.floats import FLOATS, ROUGH, Floats

_OFFSETS = np.array([1, -1, 2, -2])
_WEIGHTS = np.array([8, -8, -1, 1]) / 12


def readings(
    step_map: StepMap, points: Sequence[Point], parameters: Parameters, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """A table of the columns and the multiplier, a column for each point, and which are good to
    the relative tolerance. What is infinite on an edge is inf."""
    at, edges = (
        np.array([point.at for point in points]).T,
        np.array([point.edge for point in points]),
    )
    table, good = (
        np.full((len(step_map.columns) + 1, len(points)), np.nan),
        np.zeros(len(points), bool),
    )
    with np.errstate(all="ignore"):
        if (inside := edges == 0).any():
            first, second = (
                _inside(step_map, at[:, inside], one(parameters, inside), k)
                for k in (FLOATS, ROUGH)
            )
            table[:, inside], good[inside] = (
                first,
                (np.abs(first - second) <= tolerance / 4 * np.abs(first)).all(axis=0),
            )
        if len(at) == 1 and not inside.all():
            table[:, ~inside], good[~inside] = _on_edge(
                step_map, edges[~inside], one(parameters, ~inside), tolerance
            )
    return table, good


def _inside(step_map: StepMap, at: np.ndarray, parameters: Parameters, k: Floats) -> np.ndarray:
    """Each arithmetic solves for the point anew, and differentiates with its own step."""
    size, formulas = len(at), step_map.formulas
    scales = np.abs(at) + np.append(
        np.sqrt(at[-1:] * step_map.scale(parameters, at.shape[1])).repeat(size - 1, 0),
        0 * at[-1:],
        0,
    )
    h = scales * (7e-4 if k.rough else 1e-3)

    def image(where: np.ndarray) -> np.ndarray:
        return formulas.plain(step_map.inputs(where, parameters), step_map.images, k)

    def jacobian(where: np.ndarray) -> np.ndarray:
        moves = np.eye(size)[:, :, None, None] * _OFFSETS[:, None] * h[:, None, None]
        found = (
            np.einsum("ijok,o->kij", image(where[:, None, None] + moves), _WEIGHTS) / h.T[:, None]
        )
        return np.nan_to_num(found, posinf=0, neginf=0)

    for _ in range(size):  # the search in the plane is the rougher
        slopes = jacobian(at)
        move = (np.linalg.pinv(np.eye(size) - slopes) @ (image(at) - at).T[..., None])[..., 0].T
        at = at + move * (at != 0)
    if size > 1:
        slopes = jacobian(at)
    multiplier = np.where(
        np.abs(move / scales).max(axis=0) < 1e-7,
        np.abs(np.linalg.eigvals(slopes)).max(axis=1),
        np.nan,
    )
    return np.vstack(
        [formulas.plain(step_map.inputs(at, parameters), step_map.columns, k), multiplier]
    )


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
