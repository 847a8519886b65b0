"""All fixed points of a map of one variable, and the one reached, for many parameters at once."""

from functools import partial

import numpy as np

from se_symbolic.dynamics.orbits import LONGEST_PERIOD, unsettled
from se_symbolic.dynamics.step_map import HIGH, LOW, Attractor, Parameters, Point, StepMap, one

_ITERATIONS, _ACCURACY = 600, 1e-9


class LineSearch:
    """Works in u = log s. The drift (s+ - s)/(s+ + s) is tanh of half the step in u."""

    def __init__(self, step_map: StepMap, parameters: Parameters, count: int) -> None:
        self.map, self.parameters, self.count = step_map, parameters, count
        # About 12 points a decade near the scale, and fewer far out, where maps are power laws.
        reach = np.arcsinh(step_map.chart.decades / 2)
        decades = 2 * np.sinh(np.linspace(-reach, reach, int(44 * reach) // 2 * 2))
        self.grid = np.log(step_map.scale(parameters, count))[:, None] + np.log(10) * decades
        inputs = step_map.inputs([np.exp(self.grid)], one(parameters, np.arange(count)[:, None]))
        drifts, errors = step_map.formulas.bounded(inputs, [step_map.drift])
        unsure = ~(errors[0] < np.abs(drifts[0]) / 5)
        (self.drifts,) = step_map.formulas.redone(drifts, unsure, inputs, [step_map.drift], 8)
        self.sharp = errors[0] < _ACCURACY  # where float64 will do
        self.roots: list[list[Point]] = [[] for _ in range(count)]
        owner, low, high = self._brackets()
        found = self._polished(owner, low, high)
        owner, found = owner[np.isfinite(found)], found[np.isfinite(found)]
        for k, u, slope in sorted(zip(owner, found, self._slopes(owner, found), strict=True)):
            self.roots[k].append(Point((float(np.exp(u)),), 0, float(slope)))

    def drift(self, owner: np.ndarray, u: np.ndarray) -> np.ndarray:
        """To three digits, or to `_ACCURACY`. Bounding the error costs more than the value, so
        it is left out between grid points where it was small."""
        owner, u = np.broadcast_arrays(owner, u)
        after = np.clip((self.grid[owner] < u[..., None]).sum(axis=-1), 1, self.grid.shape[1] - 1)
        sharp, found = self.sharp[owner, after - 1] & self.sharp[owner, after], np.empty(u.shape)
        careful = partial(self.map.formulas, relative=1e-3, absolute=_ACCURACY)
        for where, evaluate in ((sharp, self.map.formulas.plain), (~sharp, careful)):
            if where.any():
                inputs = self.map.inputs([np.exp(u[where])], one(self.parameters, owner[where]))
                found[where] = evaluate(inputs, [self.map.drift])[0]
        return found

    def advanced(self, owner: np.ndarray, u: np.ndarray) -> np.ndarray:
        inputs = self.map.inputs([np.exp(u)], one(self.parameters, owner))
        with np.errstate(all="ignore"):
            return np.log(self.map.formulas(inputs, self.map.images, 1e-7)[0])

    def _brackets(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        d, grid = self.drifts, self.grid
        owner, index = np.nonzero(d[:, :-1] * d[:, 1:] < 0)
        found = [(owner, grid[owner, index], grid[owner, index + 1])]
        # Two roots that are about to meet hide between grid points, in a dip of |drift|.
        owner, index = np.nonzero(_dips(d[:, :-2], d[:, 1:-1], d[:, 2:]))
        low, high = grid[owner, index], grid[owner, index + 2]
        for _ in range(12):
            u = np.linspace(low, high, 9, axis=1)
            d = self.drift(owner[:, None], u)
            row, index = np.nonzero(d[:, :-1] * d[:, 1:] < 0)
            found.append((owner[row], u[row, index], u[row, index + 1]))
            dips = _dips(d[:, :-2], d[:, 1:-1], d[:, 2:])
            dips[row] = False
            row, index = np.nonzero(dips)
            owner, low, high = owner[row], u[row, index], u[row, index + 2]
        owner, low, high = map(np.concatenate, zip(*found, strict=True))
        return owner, low, high

    def _polished(self, owner: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Regula falsi with the Illinois correction."""
        at_a, at_b = self.drift(owner, np.array([a, b]))
        active = np.arange(len(owner))
        for _ in range(60):
            i = active
            if not i.size:
                break
            share = np.divide(
                at_b[i], at_b[i] - at_a[i], out=np.zeros(i.size), where=at_a[i] != at_b[i]
            )
            c = b[i] + np.clip(share, 0, 1) * (a[i] - b[i])
            at_c = self.drift(owner[i], c)
            crossed = at_c * at_b[i] < 0
            active = i[(np.abs(c - b[i]) > 1e-7) & (np.abs(at_c) > 1e-15)]
            a[i], at_a[i] = np.where(crossed, b[i], a[i]), np.where(crossed, at_b[i], at_a[i] / 2)
            b[i], at_b[i] = c, at_c
        # A sign may also change at a jump or a pole of the map, which is no fixed point.
        return np.where(np.abs(at_b) < 1e-6, b, np.nan)

    def _slopes(self, owner: np.ndarray, u: np.ndarray) -> np.ndarray:
        below, above = self.drift(owner, u + np.array([[-1e-3], [1e-3]]))
        return 1 + (above - below) / 1e-3

    def edge(self, k: int, side: int) -> Point | None:
        """The edge as a fixed point, if the step tends to it there."""
        end, inner = (0, 3) if side == LOW else (-1, -4)
        u = self.grid[k, [end, inner]]
        with np.errstate(all="ignore"):
            image = u + 2 * np.arctanh(np.clip(self.drifts[k, [end, inner]], -1, 1))
            slope = float(np.exp(side * (u[0] - image[0])))
        if side * self.drifts[k, end] < -0.99:  # the drift is too near its bound to tell
            image = self.advanced(np.array(k), u)
        fixed = side * self.drifts[k, end] > 0 or side * (image[0] - image[1]) > 0.1 * abs(
            u[0] - u[1]
        )
        return Point((float(np.exp(u[0])),), side, slope) if fixed else None

    def has_continuum(self, k: int) -> bool:
        still = self.drifts[k] == 0
        return bool((still[:-2] & still[1:-1] & still[2:]).any())

    def points(self, k: int) -> list[Point]:
        high = self.edge(k, HIGH) if self.map.chart.bounded else None
        return [point for point in (self.edge(k, LOW), *self.roots[k], high) if point]

    @np.errstate(all="ignore")
    def attractors(self) -> list[Attractor]:
        with np.errstate(all="ignore"):
            u = np.log(self.map.first(self.parameters, self.count)[0])
        every = np.arange(self.count)
        attractors = self._monotone(every, u)
        todo = np.array([k for k in every if attractors[k] is None], int)
        if todo.size:
            orbit = [u[todo]]
            for turn in range(_ITERATIONS):
                inside = (orbit[-1] > self.grid[todo, 0]) & (orbit[-1] < self.grid[todo, -1])
                orbit.append(orbit[-1].copy())
                orbit[-1][inside] = self.advanced(todo[inside], orbit[-1][inside])
                if (
                    turn > 2
                    and not (np.abs(orbit[-1] - orbit[-2])[np.isfinite(orbit[-1])] > 1e-4).any()
                ):
                    break
            tails = np.array(orbit[-4 * LONGEST_PERIOD :]).T
            for k, tail, attractor in zip(
                todo, tails, self._monotone(todo, tails[:, -1]), strict=True
            ):
                attractors[k] = attractor or self._oscillating(k, tail)
        return [attractor for attractor in attractors if attractor]

    def _monotone(self, owners: np.ndarray, starts: np.ndarray) -> list[Attractor | None]:
        """The attractor where the orbit cannot jump over the next fixed point in its way."""
        within = np.clip(np.nan_to_num(starts), self.grid[owners, 0], self.grid[owners, -1])
        first = self.drift(owners, within)
        return [self._straight(k, u, d) for k, u, d in zip(owners, starts, first, strict=True)]

    def _straight(self, k: int, u: float, drift: float) -> Attractor | None:
        grid, drifts = self.grid[k], self.drifts[k]
        if self.has_continuum(k) and abs(drift) < 1e-11:
            return Attractor("continuum", branch=("continuum",))
        if np.isnan(u) or np.isnan(drift):
            return Attractor("failed", reason="The step has no finite real value on the way.")
        side = HIGH if drift > 0 else LOW
        if np.isinf(u) and (edge := self.edge(k, int(np.sign(u)))):
            return self._attractor(k, edge)
        for root in self.roots[k]:
            if abs(np.log(root.at[0]) - u) < 1e-7 and (abs(root.slope) < 1 or abs(drift) < 1e-14):
                return self._attractor(k, root)
        ahead = [root for root in self.roots[k][::side] if side * (np.log(root.at[0]) - u) > 0]
        end = np.log(ahead[0].at[0]) if ahead else side * np.inf
        on_the_way = (side * (grid - u) > 0) & (side * (end - grid) > 0)
        steps = np.append(drifts[on_the_way], drift)
        if np.isnan(steps).any():
            return Attractor("failed", reason="The step has no finite real value on the way.")
        if (side * steps < 0).any():
            return None
        if ahead:
            room = np.tanh(side * (end - np.append(grid[on_the_way], u)) / 2)
            clear = (side * steps <= room + 1e-9).all() and ahead[0].slope > -1e-6
            return self._attractor(k, ahead[0]) if clear else None
        edge = self.edge(k, side)
        return self._attractor(k, edge) if edge else None

    def _oscillating(self, k: int, tail: np.ndarray) -> Attractor:
        """Two steps must lead toward a stable point, all the way in from the orbit."""
        for root in self.roots[k]:
            centre = np.log(root.at[0])
            u = centre + (tail[-1] - centre) * 0.6 ** np.arange(12)
            if abs(root.slope) < 1 and np.isfinite(u).all():
                later = self.advanced(np.array(k), self.advanced(np.array(k), u))
                if (np.abs(later - centre) < np.abs(u - centre) + 1e-8).all():
                    return self._attractor(k, root)
        return unsettled(tail[:, None])

    def _attractor(self, k: int, point: Point) -> Attractor:
        place = self.roots[k].index(point) if not point.edge else None
        outcome = "diverged" if point.edge == HIGH and not self.map.chart.bounded else "fixed point"
        return Attractor(
            outcome, point, branch=(point.edge, place, len(self.roots[k]) * (not point.edge))
        )


def _dips(before: np.ndarray, middle: np.ndarray, after: np.ndarray) -> np.ndarray:
    sign = np.sign(middle)
    before, middle, after = sign * before, sign * middle, sign * after
    return (
        (middle > 0)
        & (middle <= before)
        & (middle < after)
        & (middle < before + after - 2 * middle)
    )
