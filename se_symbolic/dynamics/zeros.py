"""All fixed points of a map of one variable: the zeros of its drift, and its edges."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from se_symbolic.dynamics.scan import ACCURACY, BEYOND, Scan
from se_symbolic.dynamics.step_map import (
    HIGH,
    LOW,
    Parameters,
    Point,
    StepMap,
    one,
)

_HALVINGS, _MOST_INTERVALS = 22, 4_000  # of the scan, where the drift bends too much for its size
_TOUCH = 1e-12  # a dip of the drift to below this may or may not reach 0
_CORE_DRIFT, _CORE_HALVINGS = 1e-5, 24  # beside 0, a larger drift leaves no room for another point
_TURNS, _STENCIL = 60, 1e-4  # of the search for a root, and the spacing of its differences
_STRAIGHT = 1e-2  # a slope that changes by less than this share over that spacing has no kink
_NEAREST, _FAINT = (
    1e-8,
    1e-6,
)  # beside a kink a root is known to the first, with a drift below the second


class Zeros(Scan):
    """`roots` holds those inside the domain, and `touches` where the drift all but vanishes."""

    def __init__(
        self, step_map: StepMap, parameters: Parameters, count: int, is_thorough: bool = False
    ) -> None:
        super().__init__(step_map, parameters, count, is_thorough)
        self.roots: list[list[Point]] = [[] for _ in range(count)]
        self.touches: list[list[float]] = [[] for _ in range(count)]
        self._ends: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        owner, *brackets = self._brackets()
        found, slopes = self._polished(owner, *brackets)
        kept = np.isfinite(found)
        for k, u, slope in sorted(zip(owner[kept], found[kept], slopes[kept], strict=True)):
            is_zero = self.is_signed and abs(u) < 1e-4  # as by a symmetry; it is checked later
            self.roots[k].append(
                Point((0.0 if is_zero else float(self.coordinate(k, u)),), (0,), float(slope))
            )
        if self.is_signed:
            self._look_at_zero()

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

    def _brackets(self) -> list[np.ndarray]:
        """Their owners, their ends, and the drifts there. Roots hide where the drift bends by as
        much as its size, so there the scan is halved."""
        d, grid = self.drifts, self.grid
        share = np.diff(grid)[:, :-1] / (grid[:, 2:] - grid[:, :-2])
        off_line = np.abs(d[:, 1:-1] - d[:, :-2] - share * (d[:, 2:] - d[:, :-2]))
        # Of the four nearest points, since an oscillation may look straight at one or two.
        nearby = sliding_window_view(np.pad(np.nan_to_num(off_line), ((0, 0), (2, 2))), 4, axis=1)
        bend = nearby.max(axis=2).ravel() / 3
        owner = np.repeat(np.arange(self.count), grid.shape[1] - 1)
        a, b, at_a, at_b = (
            part.ravel() for part in (grid[:, :-1], grid[:, 1:], d[:, :-1], d[:, 1:])
        )
        found = []
        for turn in range(_HALVINGS + 1):
            crosses = at_a * at_b < 0
            room = np.where(
                crosses, np.abs(at_a - at_b) / 12, np.minimum(np.abs(at_a), np.abs(at_b)) / 3
            )
            split = (
                (bend > room)
                & (np.maximum(np.abs(at_a), np.abs(at_b)) > 1e-13)
                & (turn < _HALVINGS)
            )
            split &= (np.bincount(owner[split], minlength=self.count) < _MOST_INTERVALS)[owner] & (
                room > 1e-200
            )
            is_faint = np.maximum(np.abs(at_a), np.abs(at_b)) < _TOUCH
            ends = (bend > room) & ~split & ~crosses & is_faint & (turn > 0)
            for k, u in zip(owner[ends], a[ends], strict=True):
                self._note_touch(k, u)
            found.append([part[crosses & ~split] for part in (owner, a, b, at_a, at_b)])
            if not split.any():
                break
            owner, a, b, at_a, at_b = (part[split] for part in (owner, a, b, at_a, at_b))
            middle = (a + b) / 2
            at_middle = self.drift(owner, middle)
            owner, bend = np.tile(owner, 2), np.tile(np.abs(at_middle - (at_a + at_b) / 2) / 2, 2)
            a, b = np.concatenate([a, middle]), np.concatenate([middle, b])
            at_a, at_b = np.concatenate([at_a, at_middle]), np.concatenate([at_middle, at_b])
        return list(map(np.concatenate, zip(*found, strict=True)))

    def _note_touch(self, k: int, u: float) -> None:
        """The drift dips to within rounding of 0, so there may be two fixed points, one or none."""
        after = np.searchsorted(self.grid[k], u)
        sides = self.drifts[k, max(after - 2, 0) : after], self.drifts[k, after : after + 2]
        left, right = (max(side.tolist(), key=abs, default=0) for side in sides)
        if left * right > 0 and min(abs(left), abs(right)) > ACCURACY:
            self.touches[k].append(u)

    def _polished(self, owner: np.ndarray, *brackets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Roots and the map's slopes there, by Halley's method, or by halving where that leaves
        the bracket. A sign may also change at a jump or a pole, and that root is nan."""
        a, b, at_a, at_b = brackets
        u, slopes = a + (b - a) * at_a / (at_a - at_b), np.full(len(owner), np.nan)
        roots, i = slopes.copy(), np.arange(len(owner))
        for _ in range(_TURNS):
            if not i.size:
                break
            below, at, above = self.drift(owner[i], u + _STENCIL * np.array([[-1], [0], [1]]))
            with np.errstate(all="ignore"):
                rate, bend = (
                    (above - below) / (2 * _STENCIL),
                    (above - 2 * at + below) / _STENCIL**2,
                )
                move = -at / rate / np.clip(1 - at * bend / (2 * rate**2), 0.5, 2)
            a, b = np.where(at * at_a[i] > 0, [u, b], [a, u])
            is_smooth = np.abs(bend) * _STENCIL < _STRAIGHT * np.abs(rate)
            is_met = is_smooth & (np.abs(move) < _STENCIL / 10)
            is_near = np.fmin(np.abs(move), b - a) < _NEAREST
            ends = is_met | is_near | ~(np.abs(at) > _FAINT * self.floor[owner[i]])
            roots[i] = np.where(is_met, u + move, np.where(np.abs(at) < _FAINT, u, np.nan))
            slopes[i] = 1 + 2 * np.where(is_met, rate + bend * move, rate)
            u = np.where((a < u + move) & (u + move < b), u + move, (a + b) / 2)
            i, u, a, b = (part[~ends] for part in (i, u, a, b))
        return roots, slopes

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

    def has_continuum(self, k: int) -> bool:
        still = self.drifts[k] == 0
        return bool((still[:-2] & still[1:-1] & still[2:]).any())

    def points(self, k: int) -> list[Point]:
        low, high = (
            self.edge(k, side) if self.map.ends_in_a_point(0, side) else None
            for side in (LOW, HIGH)
        )
        return [point for point in (low, *self.roots[k], high) if point]
