"""Fixed points of a map of two variables: those that orbits and Newton's method come upon."""

import numpy as np

from se_symbolic.dynamics.orbits import LONGEST_PERIOD, unsettled
from se_symbolic.dynamics.step_map import LOW, Attractor, Parameters, Point, StepMap, one

_EDGE = 1e-8  # the last coordinate, over its scale, at which float64 stands in for the edge
_ROUNDS = (12, 30, 80, 200, 700)  # steps between attempts to finish by Newton's method


class PlaneSearch:
    """Works in (a, u): the first coordinate, and the logarithm of the second, over their scale."""

    def __init__(self, step_map: StepMap, parameters: Parameters, count: int) -> None:
        self.map, self.parameters, self.count = step_map, parameters, count
        self.scale = step_map.scale(parameters, count)

    def advanced(self, owner: np.ndarray, z: np.ndarray) -> np.ndarray:
        scale = self.scale[owner]
        inputs = self.map.inputs([z[0] * scale, np.exp(z[1]) * scale], one(self.parameters, owner))
        image = self.map.formulas.plain(inputs, self.map.images)
        lost = ~np.isfinite(image).all(axis=0) | (image[1] < 1e-13 * image[0] ** 2 / scale)
        return self._scaled(
            self.map.formulas.redone(image, lost, inputs, self.map.images, 30), scale
        )

    def _scaled(self, at: np.ndarray, scale: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.array([at[0] / scale, np.log(np.maximum(at[1] / scale, 1e-200))])

    @np.errstate(all="ignore")
    def newton(
        self, owner: np.ndarray, z: np.ndarray, on_edge: bool, relax: int = 0
    ) -> list[Point | None]:
        """`relax` steps of the map before each move lead back to where a stable point pulls."""
        z, active = z.copy(), np.arange(len(owner))
        points: list[Point | None] = [None] * len(owner)
        if on_edge:
            z[1] = np.log(_EDGE)
        for _ in range(25):
            if not active.size:
                break
            for _ in range(relax):
                z[:, active] = self.advanced(owner[active], z[:, active])
            here = z[:, active]
            # Near the edge the map bends within the square root of the distance from it.
            unit = np.exp(here[1] / 2) + 1e-6 * np.abs(here[0])
            h = 1e-3 * np.array([unit, np.ones(len(active))])
            stencil = (
                here[:, None]
                + h[:, None] * np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])[..., None]
            )
            image = self.advanced(owner[active], stencil)
            jacobian = np.nan_to_num((image[:, 1::2] - image[:, 2::2]) / (2 * h)).transpose(2, 0, 1)
            system, residual = np.eye(2) - jacobian, (image[:, 0] - here).T
            growth = np.exp(np.minimum(residual[:, 1], 600))
            if on_edge:
                system[:, 1], residual[:, 1] = (0, 1), 0
            move = (np.linalg.pinv(system) @ np.nan_to_num(residual)[..., None])[..., 0].T
            size = np.hypot(move[0] / unit, move[1])
            z[:, active] += move / np.maximum(
                1, np.hypot(move[0] / (unit + np.abs(here[0])), move[1]) / 1.5
            )
            met = (size < 1e-4) & (np.hypot(residual[:, 0] / unit, residual[:, 1]) < 1e-3)
            for i in np.flatnonzero(met & (not on_edge or growth < 1e4)):
                values = (
                    np.array([jacobian[i, 0, 0], growth[i]])
                    if on_edge
                    else np.linalg.eigvals(jacobian[i])
                )
                largest = values[np.abs(values).argmax()]
                a, u = z[:, active[i]]
                at = (
                    np.array([a * (abs(a) > 1e-6 * unit[i]), np.exp(u)])
                    * self.scale[owner[active[i]]]
                )
                points[active[i]] = Point(
                    tuple(map(float, at)),
                    LOW * on_edge,
                    float(abs(largest) if largest.imag else largest.real),
                )
            inside = (z[1, active] > np.log(_EDGE) - 1) & (np.abs(z[:, active]) < 70).all(axis=0)
            active = active[(size >= 1e-4) & inside & np.isfinite(residual).all(axis=1)]
        return points

    def points(self, k: int) -> list[Point]:
        """From a grid of starts."""
        a, u = np.meshgrid([-1, -0.3, 0, 0.1, 0.4, 1, 3], np.log([1e-3, 0.05, 0.5, 4]))
        starts = np.array([a.ravel(), u.ravel()])
        edge_starts = starts[:, : a.shape[1]]
        owner = np.full(starts.shape[1], k)
        found = self.newton(owner, starts, False) + self.newton(
            owner[: a.shape[1]], edge_starts, True
        )
        return distinct([point for point in found if point])

    @np.errstate(all="ignore")
    def attractors(self) -> list[Attractor]:
        attractors: dict[int, Attractor] = {}
        todo = np.arange(self.count)
        orbit = self._scaled(self.map.first(self.parameters, self.count), self.scale)[None]
        for steps in _ROUNDS:
            states = list(orbit)
            for _ in range(steps):
                z = states[-1].copy()
                z[1] = np.maximum(z[1], np.log(_EDGE))
                moving = (np.abs(z[0]) < 1e75) & (z[1] < 345)
                z[:, moving] = self.advanced(todo[moving], z[:, moving]) if moving.any() else 0
                states.append(z)
            orbit = np.array(states[-4 * LONGEST_PERIOD :])
            inner, edge = (
                self.newton(todo, orbit[-1], False, relax=3),
                self.newton(todo, orbit[-1], True),
            )
            for i, k in enumerate(todo.tolist()):
                if attractor := self._attractor(
                    k, orbit[:, :, i], inner[i], edge[i], last=steps == _ROUNDS[-1]
                ):
                    attractors[k] = attractor
            left = [i for i, k in enumerate(todo) if k not in attractors]
            todo, orbit = todo[left], orbit[:, :, left]
            if not left:
                break
        return [attractors[k] for k in range(self.count)]

    def _attractor(
        self, k: int, tail: np.ndarray, inner: Point | None, edge: Point | None, last: bool
    ) -> Attractor | None:
        if np.isnan(tail[-1]).any():
            return Attractor("failed", reason="The step has no finite real value on the way.")
        if abs(tail[-1, 0]) >= 1e75 or tail[-1, 1] >= 345:
            return Attractor("diverged", branch=("diverged",))
        states = np.column_stack([tail[:, 0], np.exp(tail[:, 1] / 2)])
        for point in filter(None, (inner, edge)):
            a, s = np.array(point.at) / self.scale[k]
            target = np.array([a, np.sqrt(s)])
            gaps = np.linalg.norm(states - target, axis=1) / max(np.linalg.norm(target), 1e-3)
            nearing = gaps[-5:].max() < gaps[-10:-5].max() and gaps[-1] < (0.3 if last else 0.02)
            # An orbit that starts with no overlap stays so, however unstable that is.
            pinned = gaps[-1] < 1e-6 and not tail[:, 0].any()
            if abs(point.slope) < 1 and (nearing or gaps[-1] < 1e-3) or pinned:
                return Attractor("fixed point", point, branch=(point.edge, a == 0))
        if not last:
            return None
        if (np.diff(tail[:, 1]) > 0).all() and tail[-1, 1] > 10:
            return Attractor("diverged", branch=("diverged",))
        return unsettled(states)


def distinct(points: list[Point]) -> list[Point]:
    kept: list[Point] = []
    for point in points:
        if not any(
            other.edge == point.edge and np.allclose(other.at, point.at, 1e-3, 0) for other in kept
        ):
            kept.append(point)
    return kept
