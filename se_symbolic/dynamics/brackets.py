"""Where the drift of a scan changes its sign, all but vanishes, or jumps."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from se_symbolic.dynamics.breaks import breaks
from se_symbolic.dynamics.scan import ACCURACY, Scan
from se_symbolic.dynamics.step_map import Parameters, StepMap

_HALVINGS, _MOST_INTERVALS = 22, 4_000  # of the scan, where the drift bends too much for its size
MOST_ROOTS = 500
_CUT = 0.4859  # of a cell; off its middle, where a root at a round number would pass for a touch
_TOUCH = 1e-12  # a dip of the drift to below this may or may not reach 0
_FAINT = 1e-6  # a drift at a root is below this, and so is its change across a kink
_ZERO = 1e-300  # stands for a drift that rounds to 0, so that a change of sign stays in sight
_TURNS, _STENCIL = 60, 1e-4  # of the search for a root, and the spacing of its differences
_STRAIGHT = 1e-2  # a slope that changes by less than this share over that spacing has no kink
_NEAREST = 1e-8  # how well a root beside a kink is placed
_TWIN = 1e-7  # roots that lie closer are one
_BENT = 0.1  # the share by which the slope at a root may differ from that across its bracket
_CLOSING_IN = 0.5 ** np.arange(1, 13, 0.25)  # distances from a root at which others are sought


class Brackets(Scan):
    """`crossings` also fills `touches` and `jumps`, for each set of parameters."""

    def __init__(
        self, step_map: StepMap, parameters: Parameters, count: int, is_thorough: bool = False
    ) -> None:
        super().__init__(step_map, parameters, count, is_thorough)
        self.breaks = breaks(self)
        self.touches: list[list[float]] = [[] for _ in range(count)]
        self.is_crowded = np.zeros(count, bool)  # then the roots are incomplete
        self.jumps: list[list[float]] = [[] for _ in range(count)]

    def crossings(self) -> list[tuple[int, float, float]]:
        """The owner of each root, its place, and the map's slope there, in order."""
        cells = _cells(np.arange(self.count), self.grid, self.drifts)
        brackets = self._brackets(*self._cut_at_breaks(*cells))
        found = np.array([brackets[0], *self._polished(*brackets)])
        found = np.hstack([found, self._beside(brackets, *found[1:])])
        return sorted((int(k), u, slope) for k, u, slope in found.T if np.isfinite(u))

    def _brackets(self, *cells: np.ndarray) -> list[np.ndarray]:
        """Their owners, their ends, and the drifts there. Roots hide where the drift bends by as
        much as its size, so there a cell is halved."""
        owner, a, b, at_a, at_b, bend = cells
        found, settled = [], np.zeros(self.count, int)
        for turn in range(_HALVINGS + 1):
            crosses = at_a * at_b < 0
            room = np.where(
                crosses, np.abs(at_a - at_b) / 12, np.minimum(np.abs(at_a), np.abs(at_b)) / 3
            )
            self.is_crowded |= (
                settled + np.bincount(owner[crosses], minlength=self.count) > MOST_ROOTS
            )
            crosses &= ~self.is_crowded[owner]
            split = (
                (bend > room)
                & ~self.is_crowded[owner]
                & (np.maximum(np.abs(at_a), np.abs(at_b)) > 1e-13)
                & (turn < _HALVINGS)
            )
            split &= (np.bincount(owner[split], minlength=self.count) < _MOST_INTERVALS)[owner] & (
                room > 1e-200
            )
            least, most = np.sort(np.abs([at_a, at_b]), axis=0)
            is_faint = (least < _TOUCH) | (turn == _HALVINGS) & (most < _FAINT)
            ends = (bend > room) & ~split & ~crosses & is_faint & (turn > 0)
            for k, u in zip(owner[ends], a[ends], strict=True):
                self._note_touch(k, u)
            found.append([part[crosses & ~split] for part in (owner, a, b, at_a, at_b)])
            settled += np.bincount(found[-1][0], minlength=self.count)
            if not split.any():
                break
            owner, a, b, at_a, at_b = (part[split] for part in (owner, a, b, at_a, at_b))
            middle = a + _CUT * (b - a)
            at_middle = self.drift(owner, middle)
            at_middle = np.where(at_middle == 0, _ZERO * np.sign(at_a), at_middle)
            off_line = np.abs(at_middle - at_a - _CUT * (at_b - at_a))
            owner, bend = np.tile(owner, 2), np.tile(off_line / 2, 2)
            a, b = np.concatenate([a, middle]), np.concatenate([middle, b])
            at_a, at_b = np.concatenate([at_a, at_middle]), np.concatenate([at_middle, at_b])
        return list(map(np.concatenate, zip(*found, strict=True)))

    def _cut_at_breaks(self, *cells: np.ndarray) -> list[np.ndarray]:
        """Each break gets a cell of its own, unless it is a jump. A fixed point that lies at a jump
        exists or not by the last digit."""
        owners, befores, afters = self.breaks
        table = np.array(cells)
        drifts = self.drift(owners, np.array([befores, afters]))
        drifts[drifts == 0] = _ZERO
        for k, u, v, at_u, at_v in zip(owners, befores, afters, *drifts, strict=True):
            is_jump, is_faint = abs(at_u - at_v) > _FAINT, min(abs(at_u), abs(at_v)) < _TOUCH
            self.jumps[k] += [u] if is_jump else []
            if is_jump and is_faint:
                self.touches[k].append(u)
            for i in np.flatnonzero((table[0] == k) & (table[1] <= u) & (v <= table[2])):
                _, a, b, at_a, at_b, bend = table[:, i]
                if is_faint and not is_jump and at_a * at_b > 0:
                    self._note_touch(k, u)
                new = [[k, a, u, at_a, at_u, bend], [k, v, b, at_v, at_b, bend]]
                new += [] if is_jump else [[k, u, v, at_u, at_v, 0]]
                table = np.hstack([np.delete(table, i, axis=1), np.transpose(new)])
        return [table[0].astype(int), *table[1:]]

    def _stencil(self, owner: np.ndarray, u: np.ndarray) -> np.ndarray:
        """The spacing of differences, which keeps clear of a break if it can."""
        owners, places, _ = self.breaks
        gaps = np.where(owners == owner[:, None], np.abs(places - u[:, None]), np.inf)
        return np.clip(gaps.min(axis=1, initial=np.inf) / 2, _NEAREST, _STENCIL)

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
            h = self._stencil(owner[i], u)
            below, at, above = self.drift(owner[i], u + h * np.array([[-1], [0], [1]]))
            with np.errstate(all="ignore"):
                rate, bend = (
                    (above - below) / (2 * h),
                    (above - 2 * at + below) / h**2,
                )
                move = -at / rate / np.clip(1 - at * bend / (2 * rate**2), 0.5, 2)
            a, b = np.where(at * at_a[i] > 0, [u, b], [a, u])
            is_smooth = np.abs(bend) * h < _STRAIGHT * np.abs(rate)
            is_met = is_smooth & (np.abs(move) < h / 10)
            is_near = np.fmin(np.abs(move), b - a) < _NEAREST
            ends = is_met | is_near | ~(np.abs(at) > _FAINT * self.floor[owner[i]])
            roots[i] = np.where(is_met, u + move, np.where(np.abs(at) < _FAINT, u, np.nan))
            slopes[i] = 1 + 2 * np.where(is_met, rate + bend * move, rate)
            u = np.where((a < u + move) & (u + move < b), u + move, (a + b) / 2)
            i, u, a, b = (part[~ends] for part in (i, u, a, b))
        return roots, slopes

    def _beside(self, brackets: list[np.ndarray], u: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The owners, places and slopes of more roots, which a narrow bend may put close to one.
        Where each value takes an integral, they are sought only if the slope gives a sign of it."""
        owner, a, b, at_a, at_b = brackets
        secant = (at_b - at_a) / (b - a)
        is_odd = np.abs((slopes - 1) / 2 - secant) > _BENT * np.abs(secant)
        (i,) = np.nonzero(np.isfinite(u) & (is_odd | (self.map.formulas.formulas.dimensions == 0)))
        if not i.size:
            return np.zeros((3, 0))
        rows = np.tile(owner[i], 2)
        grid = np.concatenate([u[i, None] - _CLOSING_IN, u[i, None] + _CLOSING_IN[::-1]])
        more = self._brackets(*_cells(rows, grid, self.drift(rows[:, None], grid)))
        is_known = (more[0] == owner[:, None]) & (more[1] <= u[:, None]) & (u[:, None] <= more[2])
        more = [part[~is_known.any(axis=0)] for part in more]
        found = np.array([more[0], *self._polished(*more)])
        is_twin = (found[0] == found[0, :, None]) & (abs(found[1] - found[1, :, None]) < _TWIN)
        return found[:, ~np.triu(is_twin, 1).any(axis=0)]


def _cells(owners: np.ndarray, grid: np.ndarray, drifts: np.ndarray) -> list[np.ndarray]:
    """Of rows of places: their owners, their ends, the drifts there, and how far those bend."""
    d = drifts.copy()
    is_lone = (d[:, 1:-1] == 0) & (d[:, :-2] != 0) & (d[:, 2:] != 0)
    d[:, 1:-1][is_lone] = _ZERO * np.sign(d[:, :-2][is_lone])
    share = np.diff(grid)[:, :-1] / (grid[:, 2:] - grid[:, :-2])
    off_line = np.abs(d[:, 1:-1] - d[:, :-2] - share * (d[:, 2:] - d[:, :-2]))
    # Of the four nearest points, since an oscillation may look straight at one or two.
    nearby = sliding_window_view(np.pad(np.nan_to_num(off_line), ((0, 0), (2, 2))), 4, axis=1)
    parts = grid[:, :-1], grid[:, 1:], d[:, :-1], d[:, 1:], nearby.max(axis=2) / 3
    return [np.repeat(owners, grid.shape[1] - 1), *[part.ravel() for part in parts]]
