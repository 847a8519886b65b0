"""All fixed points of a map of one variable: the zeros of its drift, and its edges."""

from contextlib import suppress
from dataclasses import replace

import mpmath
import numpy as np

from se_symbolic.dynamics.brackets import Brackets
from se_symbolic.dynamics.branch import Branch, working_precision
from se_symbolic.dynamics.scan import BEYOND
from se_symbolic.dynamics.step_map import (
    HIGH,
    LOW,
    ROUGH,
    Parameters,
    Point,
    StepMap,
    one,
)
from se_symbolic.errors import ComputationError

_AT_ZERO = 1e-4  # in u
_CORE_DRIFT, _CORE_HALVINGS = 1e-5, 24  # beside 0, a larger drift leaves no room for another point


class Zeros(Brackets):
    """`roots` holds those inside the domain."""

    def __init__(
        self, step_map: StepMap, parameters: Parameters, count: int, is_thorough: bool = False
    ) -> None:
        super().__init__(step_map, parameters, count, is_thorough)
        self.roots: list[list[Point]] = [[] for _ in range(count)]
        self._ends: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for k, u, slope in self.crossings():
            after = np.searchsorted(self.grid[k], u)
            if any(
                a <= v <= b
                for a, b in self.continua(k)
                for v in self.grid[k, after - 1 : after + 1]
            ):
                continue  # it is the end of a continuum
            is_zero = self.is_signed and abs(u) < _AT_ZERO  # as by a symmetry; it is checked later
            self.roots[k].append(
                Point((0.0 if is_zero else float(self.coordinate(k, u)),), (0,), float(slope))
            )
        if self.is_signed:
            self._look_at_zero()
        for k in np.unique(self.breaks[0]):
            self.roots[k] = [self._with_sides(k, root) for root in self.roots[k]]

    def _with_sides(self, k: int, root: Point) -> Point:
        """On a kink, differences across it tell nothing."""
        parameters = one(self.parameters, k)
        if self.map.is_near_a_break(np.array([root.at]), parameters)[0]:
            with working_precision(), suppress(ComputationError):
                slope = Branch(self.map, root).leading([mpmath.mpf(*root.at)], parameters, ROUGH)
                return replace(root, slope=float(slope))
        return root

    def _look_at_zero(self) -> None:
        """Where 0 is a fixed point, others split from it at a threshold, too near for the scan."""
        formulas, every = self.map.formulas, np.arange(self.count)

        def ratios(owner: np.ndarray, x: np.ndarray) -> np.ndarray:
            """image/x - 1, or 0 where rounded parameters leave its sign open."""
            inputs = self.map.inputs([x], one(self.parameters, owner))
            tolerance = self.noise * np.abs(self.straightened(owner, x)) / 4
            (drift,) = formulas(inputs, [self.map.drift], relative=0.1, absolute=tolerance)
            found = 2 * drift / self.straightened(owner, x)
            return np.where(np.abs(found) > self.noise, found, 0)

        (at_zero,) = formulas.plain(
            self.map.inputs([0.0 * every], self.parameters), self.map.images
        )
        middle = self.grid.shape[1] // 2
        core = np.abs(self.drifts[:, middle - 1 : middle + 1]).max(axis=1)
        for k in np.flatnonzero((at_zero == 0) & (core >= _CORE_DRIFT)):  # a kink may hide it
            is_listed = any(root.at == (0.0,) for root in self.roots[k])
            if not (is_listed or any(abs(u) < _AT_ZERO for u in self.jumps[k])):
                self.roots[k] = sorted([*self.roots[k], Point((0.0,), (0,))], key=lambda r: r.at)
                self.touches[k] = [u for u in self.touches[k] if abs(u) > _AT_ZERO]
        for k in np.flatnonzero((at_zero == 0) & (core > 0) & (core < _CORE_DRIFT)):
            owner, reach = np.array([k, k]), self.coordinate(k, self.grid[k, middle])
            far = reach * np.array([-1, 1])
            near = far * np.exp(-BEYOND)
            inner, outer = ratios(owner, near), ratios(owner, far)
            for _ in range(_CORE_HALVINGS if (splits := inner * outer < 0).any() else 0):
                x = near * np.sqrt(far / near)
                is_inner = ratios(owner, x) * inner > 0
                near, far = np.where(is_inner, x, near), np.where(is_inner, far, x)
            found = [Point((0.0,), (0,), float(1 + inner.mean()))] + [
                Point((float(x),), (0,), float(1 - excess))
                for x, excess in zip(far[splits], inner[splits], strict=True)
            ]
            others = [root for root in self.roots[k] if abs(root.at[0]) > reach]
            self.roots[k] = sorted(found + others, key=lambda root: root.at)
            self.touches[k] = [u for u in self.touches[k] if abs(u) > self.grid[k, middle]]

    def _end(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Two points of each scan, the outermost first, and their images."""
        if side not in self._ends:
            columns = [0, 3] if side == LOW else [-1, -4]
            u, drifts = self.grid[:, columns], self.drifts[:, columns]
            images = u + 2 * np.arctanh(np.clip(drifts, -1, 1))
            (steep,) = np.nonzero(side * drifts[:, 0] < -0.99)  # too near its bound to tell
            images[steep] = self.advanced(steep[:, None], u[steep])
            self._ends[side] = u, images
        return self._ends[side]

    @np.errstate(all="ignore")
    def edge(self, k: int, side: int) -> Point | None:
        """The edge as a fixed point, if the step tends to it there."""
        end, (u, image) = 0 if side == LOW else -1, (part[k] for part in self._end(side))
        slope = float(np.exp(side * (u[0] - image[0])))
        attracts = side * self.drifts[k, end] > 0
        slope = min(slope, np.nextafter(1, 0)) if attracts else slope  # however weakly
        fixed = attracts or side * (image[0] - image[1]) > 0.1 * abs(u[0] - u[1])
        return Point((float(self.coordinate(k, u[0])),), (side,), slope) if fixed else None

    def continua(self, k: int) -> list[tuple[float, float]]:
        """The ends of each stretch where the drift is 0 at three or more points of the scan."""
        if self.drifts[k].all():
            return []
        changes = np.flatnonzero(np.diff(self.drifts[k] == 0, prepend=False, append=False))
        return [
            (self.grid[k, a], self.grid[k, b - 1]) for a, b in changes.reshape(-1, 2) if b - a > 2
        ]

    def points(self, k: int) -> list[Point]:
        low, high = (
            self.edge(k, side) if self.map.ends_in_a_point(0, side) else None
            for side in (LOW, HIGH)
        )
        return [point for point in (low, *self.roots[k], high) if point]
