"""All fixed points of a map of one variable, and the one reached, for many parameters at once."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from se_symbolic.dynamics.orbits import LONGEST_PERIOD, unsettled
from se_symbolic.dynamics.step_map import (
    HIGH,
    LINEAR_CORE,
    LOW,
    Attractor,
    Parameters,
    Point,
    StepMap,
    one,
)

_ITERATIONS, _ACCURACY = 600, 1e-9
_HALVINGS, _MOST_INTERVALS = 22, 4_000  # of the scan, where the drift bends too much for its size
_PROBES = 4  # of this many neighbours in a scan, one has its error bounded
_FLAT = 1e-3  # drifts that differ by less than this share lie on one power law
_SIGN_BITS = 12
_FADED = 1e-6  # a drift below this beside a stretch where it is 0 has only become too small to tell
_UNSETTLED = 30  # times its last change: a drift that is larger keeps its sign to the edge
_BEYOND, _ROUNDING = 100.0, 1e-13  # how far past the scan, in u, its sign is tried; and its noise
_TOUCH = 1e-12  # a dip of the drift to below this may or may not reach 0
_CORE_DRIFT, _CORE_HALVINGS = 1e-5, 24  # beside 0, a larger drift leaves no room for another point
TOUCHING = "Two fixed points all but meet, and float64 cannot tell if they exist. Use threshold."
_SWING = 1e-6  # the least growth in two steps that is not rounding


class LineSearch:
    """Works in u: the logarithm of a positive coordinate, or asinh of a signed one.

    The drift is tanh of half the step in u.
    """

    def __init__(
        self, step_map: StepMap, parameters: Parameters, count: int, is_thorough: bool = False
    ) -> None:
        self.map, self.parameters, self.count = step_map, parameters, count
        # About 12 points a decade near the scale, and fewer far out, where maps are power laws.
        reach, density = np.arcsinh(step_map.chart.decades / 2), 88 if is_thorough else 44
        decades = 2 * np.sinh(np.linspace(-reach, reach, int(density * reach) // 2 * 2))
        self.scale, self.is_signed = step_map.scale(parameters, count), step_map.is_signed[0]
        places, every = 10.0**decades, np.arange(count)[:, None]
        if self.is_signed:
            places = places[places > LINEAR_CORE / 4]
            places = np.concatenate([-places[::-1], places])
        elif step_map.is_capped:
            places = places[places < 2]
        self.grid = self.straightened(every, self.scale[:, None] * places)
        self.drifts = np.full(self.grid.shape, np.nan)
        self.sharp = np.zeros(self.grid.shape, bool)  # where float64 will do
        self.floor = np.full(count, _ACCURACY)  # a drift below this needs no digits
        # A parameter that was rounded to float64 does not tell on which side of a threshold it is.
        self.noise = _ROUNDING if parameters else 1e-300
        self._scan(1 if is_thorough else _PROBES)
        for row in self.drifts:
            _fill_faded(row)
        for side in (LOW, HIGH):
            if step_map.ends_in_a_point(0, side):
                self._look_beyond(side)
        self.roots: list[list[Point]] = [[] for _ in range(count)]
        self.touches: list[list[float]] = [[] for _ in range(count)]
        owner, low, high = self._brackets()
        found = self._polished(owner, low, high)
        owner, found = owner[np.isfinite(found)], found[np.isfinite(found)]
        for k, u, slope in sorted(zip(owner, found, self._slopes(owner, found), strict=True)):
            is_zero = self.is_signed and abs(u) < 1e-4  # as by a symmetry; it is checked later
            self.roots[k].append(
                Point((0.0 if is_zero else float(self.coordinate(k, u)),), (0,), float(slope))
            )
        if self.is_signed:
            self._look_at_zero()

    def _scan(self, stride: int) -> None:
        """Probes first. Between two of them the error needs no bound if theirs were small, and no
        ball is spent on a power law."""
        drifts, size = self.drifts, self.grid.shape[1]
        index = np.broadcast_to(np.arange(size), drifts.shape)
        before, after = (
            index[0] // stride * stride,
            np.minimum(-(-index[0] // stride) * stride, size - 1),
        )
        is_probe = (index == before) | (index == after)
        unsure = self._bounded(is_probe)
        # Where float64 has no value at all, a few points show whether there is any.
        later = np.isnan(drifts).all(axis=1, keepdims=True) & (index % 20 > 0)
        self._redo(unsure & ~later)
        has_values = np.isfinite(drifts).any(axis=1, keepdims=True)
        self._redo(unsure & later & has_values)

        self.sharp = self.sharp[:, before] & self.sharp[:, after]
        is_plain = self.sharp & ~is_probe
        drifts[is_plain] = self.map.formulas.plain(self._inputs(is_plain), [self.map.drift])[0]
        is_told = is_plain & (np.abs(drifts) > 5 * _ACCURACY)
        unsure = self._bounded(~is_probe & ~is_told & has_values)
        left, right = drifts[:, before], drifts[:, after]
        is_flat = unsure & (np.abs(left - right) < _FLAT * np.abs(left))
        drifts[is_flat] = left[is_flat]
        self._redo(unsure & ~is_flat)

    def _look_beyond(self, side: int) -> None:
        """A drift that is still heading for 0 at an end may change sign nearer the edge, as it does
        just past a threshold. Where it does, the end moves there."""
        end, inner = (0, 3) if side == LOW else (-1, -4)
        last, change = self.drifts[:, end], self.drifts[:, end] - self.drifts[:, inner]
        (owner,) = np.nonzero((last * change < 0) & (np.abs(last) < _UNSETTLED * np.abs(change)))
        if not owner.size:
            return
        u = self.grid[owner, end] + side * _BEYOND
        inputs = self.map.inputs([self.coordinate(owner, u)], one(self.parameters, owner))
        (deep,) = self.map.formulas(inputs, [self.map.drift], relative=0.1, absolute=self.noise / 2)
        turns = (deep * np.sign(last[owner]) < 0) & (np.abs(deep) > self.noise)
        moved = owner[turns], end
        self.grid[moved], self.drifts[moved], self.sharp[moved] = u[turns], deep[turns], False
        self.floor[owner[turns]] = np.minimum(self.floor[owner[turns]], np.abs(deep[turns]) / 1e3)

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
            near = far * np.exp(-_BEYOND)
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

    def _inputs(self, where: np.ndarray) -> dict[Any, np.ndarray]:
        owner = np.nonzero(where)[0]
        at = self.coordinate(owner, self.grid[where])
        return self.map.inputs([at], one(self.parameters, owner))

    def _bounded(self, where: np.ndarray) -> np.ndarray:
        """Scan those points in float64, and return the ones whose sign it leaves in doubt."""
        (values,), (errors,) = self.map.formulas.bounded(self._inputs(where), [self.map.drift])
        self.drifts[where], self.sharp[where] = values, errors < _ACCURACY
        unsure = where.copy()
        unsure[where] = ~(errors < np.abs(values) / 5)
        return unsure

    def _redo(self, where: np.ndarray) -> None:
        found = self.map.formulas.in_balls(self._inputs(where), [self.map.drift], _SIGN_BITS)
        self.drifts[where] = found[0]

    def coordinate(self, owner: Any, u: Any) -> Any:
        return LINEAR_CORE * self.scale[owner] * np.sinh(u) if self.is_signed else np.exp(u)

    def straightened(self, owner: Any, x: Any) -> Any:
        return np.arcsinh(x / (LINEAR_CORE * self.scale[owner])) if self.is_signed else np.log(x)

    def drift(self, owner: np.ndarray, u: np.ndarray) -> np.ndarray:
        """To three digits, or to its floor. Bounding the error costs more than the value, so
        it is left out between grid points where it was small."""
        owner, u = np.broadcast_arrays(owner, u)
        after = np.clip((self.grid[owner] < u[..., None]).sum(axis=-1), 1, self.grid.shape[1] - 1)
        sharp, found = self.sharp[owner, after - 1] & self.sharp[owner, after], np.empty(u.shape)
        careful = partial(self.map.formulas, relative=1e-3, absolute=self.floor[owner[~sharp]])
        for where, evaluate in ((sharp, self.map.formulas.plain), (~sharp, careful)):
            if where.any():
                inputs = self.map.inputs(
                    [self.coordinate(owner[where], u[where])], one(self.parameters, owner[where])
                )
                found[where] = evaluate(inputs, [self.map.drift])[0]
        return found

    def advanced(self, owner: np.ndarray, u: np.ndarray) -> np.ndarray:
        inputs = self.map.inputs([self.coordinate(owner, u)], one(self.parameters, owner))
        with np.errstate(all="ignore"):
            return self.straightened(owner, self.map.formulas(inputs, self.map.images, 1e-7)[0])

    def _brackets(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Roots hide where the drift bends by as much as its size, so there the scan is halved."""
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
            found.append([part[crosses & ~split] for part in (owner, a, b)])
            if not split.any():
                break
            owner, a, b, at_a, at_b = (part[split] for part in (owner, a, b, at_a, at_b))
            middle = (a + b) / 2
            at_middle = self.drift(owner, middle)
            owner, bend = np.tile(owner, 2), np.tile(np.abs(at_middle - (at_a + at_b) / 2) / 2, 2)
            a, b = np.concatenate([a, middle]), np.concatenate([middle, b])
            at_a, at_b = np.concatenate([at_a, at_middle]), np.concatenate([at_middle, at_b])
        owner, low, high = map(np.concatenate, zip(*found, strict=True))
        return owner, low, high

    def _note_touch(self, k: int, u: float) -> None:
        """The drift dips to within rounding of 0, so there may be two fixed points, one or none."""
        after = np.searchsorted(self.grid[k], u)
        sides = self.drifts[k, max(after - 2, 0) : after], self.drifts[k, after : after + 2]
        left, right = (max(side.tolist(), key=abs, default=0) for side in sides)
        if left * right > 0 and min(abs(left), abs(right)) > _ACCURACY:
            self.touches[k].append(u)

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
            active = i[(np.abs(c - b[i]) > 1e-7) & (np.abs(at_c) > 1e-6 * self.floor[owner[i]])]
            a[i], at_a[i] = np.where(crossed, b[i], a[i]), np.where(crossed, at_b[i], at_a[i] / 2)
            b[i], at_b[i] = c, at_c
        # A sign may also change at a jump or a pole of the map, which is no fixed point.
        return np.where(np.abs(at_b) < 1e-6, b, np.nan)

    def _slopes(self, owner: np.ndarray, u: np.ndarray) -> np.ndarray:
        below, above = self.drift(owner, u + np.array([[-1e-4], [1e-4]]))
        return 1 + (above - below) / 1e-4

    def edge(self, k: int, side: int) -> Point | None:
        """The edge as a fixed point, if the step tends to it there."""
        end, inner = (0, 3) if side == LOW else (-1, -4)
        u = self.grid[k, [end, inner]]
        with np.errstate(all="ignore"):
            image = u + 2 * np.arctanh(np.clip(self.drifts[k, [end, inner]], -1, 1))
            slope = float(np.exp(side * (u[0] - image[0])))
        if side * self.drifts[k, end] < -0.99:  # the drift is too near its bound to tell
            image = self.advanced(np.array(k), u)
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

    @np.errstate(all="ignore")
    def attractors(self) -> list[Attractor]:
        every = np.arange(self.count)
        u = self.straightened(every, self.map.first(self.parameters, self.count)[0])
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
        if np.isinf(u) and np.isnan(drift) and self.map.ends_in_a_point(0, side := int(np.sign(u))):
            # The first step lands on the edge, and the formulas are 0/0 from there on.
            return self._attractor(
                k, Point((float(self.coordinate(k, grid[min(0, -side)])),), (side,), 0.0)
            )
        if np.isnan(u) or np.isnan(drift):
            return Attractor("failed", reason="The step has no finite real value on the way.")
        side = HIGH if drift > 0 else LOW
        if np.isinf(u) and (edge := self.edge(k, int(np.sign(u)))):
            return self._attractor(k, edge)
        for root in self.roots[k]:
            if abs(self.straightened(k, root.at[0]) - u) < 1e-7 and (
                abs(root.slope) < 1 or abs(drift) < 1e-14
            ):
                return self._attractor(k, root)
        ahead = [
            root
            for root in self.roots[k][::side]
            if side * (self.straightened(k, root.at[0]) - u) > 0
        ]
        end = self.straightened(k, ahead[0].at[0]) if ahead else side * np.inf
        if any(side * (place - u) > 0 < side * (end - place) for place in self.touches[k]):
            return Attractor("failed", reason=TOUCHING)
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
            centre = self.straightened(k, root.at[0])
            u = centre + (tail[-1] - centre) * 0.6 ** np.arange(12)
            if abs(root.slope) < 1 and np.isfinite(u).all():
                later = self.advanced(np.array(k), self.advanced(np.array(k), u))
                before, after = np.abs(u - centre), np.abs(later - centre)
                # Where two steps are the identity, as for 1/x, the orbit gets no nearer.
                is_nearer = before[0] < _SWING or after[0] < before[0] * (1 - _ACCURACY)
                if is_nearer and (after < before + 1e-8).all():
                    return self._attractor(k, root)
        if np.isnan(tail).any():
            return Attractor("failed", reason="The trajectory leaves its domain.")
        if self._swings_outward(k, tail):
            return Attractor("diverged", branch=("diverged",))
        return unsettled(tail[:, None])

    def _swings_outward(self, k: int, tail: np.ndarray) -> bool:
        """Whether two steps lead further out, from the orbit and from everywhere beyond it."""
        u, grid = tail[-1] if self.is_signed else tail[-2:].max(), self.grid[k]
        side = LOW if u < (0 if self.is_signed else grid[0]) else HIGH
        if self.map.ends_in_a_point(0, side):
            return False
        beyond = np.append(grid[side * (grid - u) > 0], np.clip(u, grid[0], grid[-1]))
        owner = np.array(k)
        # The orbit is tried alone first, since in a cycle that spares the rest.
        return all(
            (side * (self.advanced(owner, self.advanced(owner, x)) - x) > _SWING).all()
            for x in (beyond[-1:], beyond)
        )

    def _attractor(self, k: int, point: Point) -> Attractor:
        (edge,), roots = point.edges, self.roots[k]
        outcome = "diverged" if edge and not self.map.ends_in_a_point(0, edge) else "fixed point"
        return Attractor(
            outcome, point, branch=(edge,) if edge else (0, roots.index(point), len(roots))
        )


def _fill_faded(drifts: np.ndarray) -> None:
    """A drift like exp(-1/s) keeps its sign out to the edge. A continuum ends more abruptly."""
    for row in (drifts, drifts[::-1]):
        first = np.argmax(row != 0)
        if abs(row[first]) < _FADED:
            row[:first] = np.sign(row[first]) * 1e-300
