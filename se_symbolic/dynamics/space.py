"""Fixed points of a map of several variables: those that orbits and Newton's method come upon."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from se_symbolic.dynamics.branch import Branch, working_precision
from se_symbolic.dynamics.continua import NEUTRAL, is_on_a_continuum
from se_symbolic.dynamics.orbits import (
    DIVERGING,
    LONGEST_PERIOD,
    NO_VALUE,
    ON_A_CONTINUUM,
    TAIL,
    UNDECIDED,
    runs_off,
    unsettled,
)
from se_symbolic.dynamics.resolving import off_zero
from se_symbolic.dynamics.step_map import (
    HIGH,
    LOW,
    ROUGH,
    STEEPEST_RAY,
    Attractor,
    Parameters,
    Point,
    StepMap,
    one,
)
from se_symbolic.errors import ComputationError

_EDGE = -np.log(1e-8)  # the logarithm at which float64 stands in for an edge
_NOTHING = -90  # log2 of an image so far past the edge that its size does not matter
_NEAR_EDGE = -np.log(1e-2)
_ROUNDS = (12, 30, 80, 200, 700)  # steps between attempts to finish by Newton's method
_STARTS, _STARTS_ON_AN_EDGE, _MOST_EDGES = 28, 7, 8
_TURNS = 25  # of Newton's method
_DIFFERENCE = 1e-4  # the step of the Jacobian's central differences, in `_units`
_LONGEST_MOVE = 1.5  # of Newton's method, in about the same
_MET_MOVE, _MET_RESIDUAL = 1e-4, 1e-3  # below which a point is proposed
_BASIN = 0.1  # times a point's margin: the distance within which it is taken to attract
_UNTOLD = 1e-10  # a margin that differences cannot tell from 0
_AT_REST = 1e-12  # a relative motion that may be rounding
_SETTLED = 1e-5  # the relative turn of a ray in a step
_MOST_GROWTH = 1e4  # of the distance from an edge in a step, past which the edge is not fixed
_DIVERGED, _DIVERGED_LOG = 1e75, 345  # an amplitude, and the logarithm of its square


class SpaceSearch:
    """Works in z: each coordinate over its scale, or the logarithm of that if it is positive.

    States are columns, and `owner` holds for each the index of its values of the parameters.
    """

    def __init__(self, step_map: StepMap, parameters: Parameters, count: int) -> None:
        self.map, self.parameters, self.count = step_map, parameters, count
        self.scale, self.size = step_map.scale(parameters, count), step_map.size
        self.is_positive = ~step_map.is_signed
        self.is_bounded = np.array([i in step_map.chart.bounded for i in range(self.size)])

    def coordinates(self, z: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return np.where(self.is_positive, np.exp(z.T), z.T).T * scale

    def _scaled(self, at: np.ndarray, scale: np.ndarray) -> np.ndarray:
        logs = np.log(np.where(at < 0, np.nan, np.maximum(at / scale, 1e-200)))
        return np.where(self.is_positive, logs.T, (at / scale).T).T

    def advanced(self, owner: np.ndarray, z: np.ndarray) -> np.ndarray:
        scale = self.scale[owner]
        inputs = self.map.inputs(self.coordinates(z, scale), one(self.parameters, owner))
        image = self.map.formulas.plain(inputs, self.map.images)
        lost = ~np.isfinite(image).all(axis=0) | (image[self.is_positive] < 0).any(axis=0)
        if self.map.chart.is_joint:
            lost |= image[1] < 1e-13 * image[0] ** 2 / scale
        lost &= np.isfinite(z).all(axis=0)
        floor = _NOTHING + np.log2(self.scale.min())
        image = self.map.formulas.redone(image, lost, inputs, self.map.images, 30, floor=floor)
        return self._scaled(image, scale)

    def _units(self, z: np.ndarray) -> np.ndarray:
        """Near its edge, the joint map bends within the square root of the distance from it."""
        if self.map.chart.is_joint:
            return np.array([np.exp(z[1] / 2) + 1e-6 * np.abs(z[0]), np.ones(z.shape[1])])
        # A signed variable may fade with one that nears its edge.
        floor = np.exp(z[self.is_positive].min(axis=0, initial=-_NEAR_EDGE))
        return np.where(self.is_positive[:, None], 1, np.abs(z) + floor)

    def _within(self, z: np.ndarray) -> np.ndarray:
        low, high = (
            np.where(kind, _EDGE, np.inf)[:, None] for kind in (self.is_positive, self.is_bounded)
        )
        clipped = np.clip(z, -low, high)
        if self.map.chart.is_joint:  # near the state 0 a step depends on the ray, so that is kept
            is_near = np.abs(_ray(z)) < STEEPEST_RAY
            clipped[0] = np.where(is_near, z[0] * np.exp((clipped[1] - z[1]) / 2), z[0])
        return clipped

    def _is_inside(self, z: np.ndarray) -> np.ndarray:
        far = np.where(self.is_positive, 70, 1e30)[:, None]
        return ((np.abs(self._within(z) - z) < 1) & (np.abs(z) < far)).all(axis=0)

    @np.errstate(all="ignore")
    def newton(
        self, owner: np.ndarray, z: np.ndarray, edges: np.ndarray, relax: int = 0
    ) -> list[Point | None]:
        """`relax` steps of the map before each move lead back to where a stable point pulls."""
        z, active, eye = np.where(edges, edges * _EDGE, z), np.arange(len(owner)), np.eye(self.size)
        points: list[Point | None] = [None] * len(owner)
        for _ in range(_TURNS):
            active = active[self._is_inside(z[:, active])]
            if not active.size:
                break
            for _ in range(relax):
                z[:, active] = self.advanced(owner[active], z[:, active])
                active = active[self._is_inside(z[:, active])]
                if not active.size:
                    return points
            here, held = z[:, active], edges[:, active].T != 0
            units = self._units(here)
            motion, jacobian = self._linearised(owner[active], here, units)
            # Of the distance from an edge, short of overflow.
            growth = np.exp(np.minimum(-edges[:, active].T * motion, 600))
            system = np.where(held[..., None], eye, eye - jacobian)
            residual = np.where(held, 0, motion)
            move = (np.linalg.pinv(system) @ np.nan_to_num(residual)[..., None])[..., 0].T
            size = np.linalg.norm(move / units, axis=0)
            reach = units + np.abs(here) * ~self.is_positive[:, None]
            length = np.linalg.norm(move / reach, axis=0)
            z[:, active] += move / np.maximum(1, length / _LONGEST_MOVE)
            met = (size < _MET_MOVE) & (np.linalg.norm(residual.T / units, axis=0) < _MET_RESIDUAL)
            for i in np.flatnonzero(met & (np.where(held, growth, 0) < _MOST_GROWTH).all(axis=1)):
                k = active[i]
                is_zero = ~self.is_positive & (np.abs(z[:, k]) <= 1e-6 * units[:, i])
                at = self.coordinates(np.where(is_zero, 0, z[:, k]), self.scale[owner[k]])
                slope = self._slope(jacobian[i], held[i], growth[i])
                points[k] = Point(tuple(at.tolist()), tuple(edges[:, k].tolist()), slope)
            active = active[(size >= _MET_MOVE) & np.isfinite(residual).all(axis=1)]
        return points

    def _linearised(
        self, owner: np.ndarray, z: np.ndarray, units: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each state, how far one step moves it, and the Jacobian."""
        eye = np.eye(self.size)
        offsets = np.hstack([np.zeros((self.size, 1)), eye, -eye])[..., None]
        image = self.advanced(owner, z[:, None] + _DIFFERENCE * units[:, None] * offsets)
        above, below = np.split(image[:, 1:], 2, axis=1)
        jacobian = np.nan_to_num((above - below) / (2 * _DIFFERENCE * units))
        return (image[:, 0] - z).T, jacobian.transpose(2, 0, 1)

    def _slope(self, jacobian: np.ndarray, held: np.ndarray, growth: np.ndarray) -> float:
        """Of the Jacobian in the distances from the edges. The joint map need not have one."""
        if self.map.chart.is_joint and held[1]:
            values = np.array([jacobian[0, 0], growth[1]])
        else:
            values = np.linalg.eigvals(np.where(held, growth, 1)[:, None] * jacobian)
        largest = values[np.abs(values).argmax()]
        return float(abs(largest) if largest.imag else largest.real)

    def points(self, k: int) -> list[Point]:
        """From starts spread over the state, inside and on each edge."""
        signed, positive = [-1, -0.3, 0, 0.1, 0.4, 1, 3], np.log([1e-3, 0.05, 0.5, 4])
        choices = [positive if is_positive else signed for is_positive in self.is_positive]
        if self.map.chart.is_joint:
            starts = np.array([part.ravel() for part in np.meshgrid(*choices)])
        else:
            rng = np.random.default_rng(0)
            starts = np.array([rng.choice(values, _STARTS) for values in choices])
        ends = [
            (i, side)
            for i in range(self.size)
            for side in (LOW, HIGH)
            if self.map.ends_in_a_point(i, side)
        ]
        masks = [side * np.eye(self.size, dtype=int)[i] for i, side in ends[:_MOST_EDGES]]
        if self.is_positive.sum() > 1:
            masks.append(LOW * self.is_positive.astype(int))
        edges = np.hstack(
            [
                np.zeros(starts.shape, int),
                *[np.tile(mask[:, None], _STARTS_ON_AN_EDGE) for mask in masks],
            ]
        )
        starts = np.hstack([starts, *[starts[:, :_STARTS_ON_AN_EDGE]] * len(masks)])
        return distinct(
            [point for point in self.newton(np.full(starts.shape[1], k), starts, edges) if point]
        )

    @np.errstate(all="ignore")
    def attractors(self) -> list[Attractor]:
        attractors: dict[int, Attractor] = {}
        todo = np.arange(self.count)
        first = self._scaled(self.map.first(self.parameters, self.count), self.scale)
        orbit = first[None]
        for steps in _ROUNDS:
            states = list(orbit[-TAIL:])
            for _ in range(steps):
                z = self._within(states[-1])
                moving = np.isfinite(z).all(axis=0) & ~self._has_diverged(z)
                if states[1:]:  # what has come to rest needs no more steps
                    still = (z == self._within(states[-2])).all(axis=0)
                    z[:, still], moving = states[-1][:, still], moving & ~still
                if moving.any():
                    z[:, moving] = self.advanced(todo[moving], z[:, moving])
                states.append(z)
            orbit = np.array(states[-max(steps, TAIL) :])
            z = self._within(orbit[-1])
            near = (
                np.sign(z)
                * (np.abs(z) > _NEAR_EDGE)
                * (np.where(z.T > 0, self.is_bounded, self.is_positive)).T
            )
            edges = np.nan_to_num(near).astype(int)
            edges[-1] = LOW if self.map.chart.is_joint else edges[-1]
            inner, on_edge = (
                self.newton(todo, z, 0 * edges, relax=3),
                self.newton(todo, np.where(edges.any(axis=0), z, np.nan), edges),
            )
            if not self.map.system.chart:  # a deviation is still far off as its variance arrives
                arrived = edges * (np.abs(z) >= _EDGE)
                is_other = arrived.any(axis=0) & (arrived != edges).any(axis=0)
                others = self.newton(todo, np.where(is_other, z, np.nan), arrived)
                on_edge = [a or b for a, b in zip(on_edge, others, strict=True)]
            for i, k in enumerate(todo.tolist()):
                points = [*filter(None, (inner[i], on_edge[i]))]
                found = self._attractor(
                    k, first[:, k], orbit[:, :, i], points, steps == _ROUNDS[-1]
                )
                if found:
                    attractors[k] = found
            left = [i for i, k in enumerate(todo) if k not in attractors]
            todo, orbit = todo[left], orbit[:, :, left]
            if not left:
                break
        return [attractors[k] for k in range(self.count)]

    def _has_diverged(self, z: np.ndarray) -> np.ndarray:
        is_huge = (z.T >= _DIVERGED_LOG) & ~self.is_bounded
        return np.where(self.is_positive, is_huge, np.abs(z.T) >= _DIVERGED).any(axis=-1)

    def _compared(self, at: np.ndarray) -> np.ndarray:
        """Rows of coordinates over their scale, in which distances near an edge are fair."""
        at = np.where(self.is_bounded, 1 - 1 / (1 + at), at)
        return np.where(self.is_positive & self.map.chart.is_joint, np.sqrt(np.abs(at)), at)

    def _jacobian(self, k: int, z: np.ndarray) -> np.ndarray:
        return self._linearised(np.array([k]), z[:, None], self._units(z[:, None]))[1][0]

    def _is_stable(self, k: int, point: Point) -> bool:
        """Not by rounding alone, if orbits turn round it: they may circle for ever."""
        if point.on_edge or not 1 - _UNTOLD < abs(point.slope) < 1:
            return abs(point.slope) < 1
        jacobian = self._jacobian(k, self._scaled(np.array(point.at), self.scale[k]))
        return bool(abs(max(np.linalg.eigvals(jacobian), key=abs) - 1) < 10 * _UNTOLD)

    def _pulls_in(self, k: int, point: Point, z: np.ndarray) -> bool:
        """Whether orbits approach the point, from all along the line between it and z."""
        centre = self._scaled(np.array(point.at), self.scale[k])[:, None]
        shares = np.append(np.linspace(1, 0.1, 10), 0.1 * 0.5 ** np.arange(1, 7))
        states = [centre + (z[:, None] - centre) * shares]
        for _ in range(2 * LONGEST_PERIOD - 1):
            states.append(self.advanced(np.full(len(shares), k), states[-1]))
        offsets, forms = np.array(states) - centre, [np.eye(self.size)]
        if not point.on_edge:
            forms.append(_lyapunov_form(self._jacobian(k, centre[:, 0])))
        distances = np.einsum("tis,fij,tjs->fts", offsets, forms, offsets)
        early, late = np.split(distances, 2, axis=1)
        return bool((late.max(axis=1) < early.max(axis=1)).all(axis=1).any())

    def _is_on_a_continuum(self, k: int, z: np.ndarray, free: np.ndarray) -> bool:
        """Newton's method cannot find the digits of an orbit's limit there."""
        at, given = self.coordinates(z, self.scale[k]), one(self.parameters, k)
        return is_on_a_continuum(self.map, at, free, self._jacobian(k, z), given)

    def _sinking(self, tail: np.ndarray, last: bool) -> float | None:
        """The last fall of the joint chart's log variance. None if it does not fall, or if its ray
        still turns, as it may then rise again."""
        if not self.map.chart.is_joint:
            return None
        (before, now), fall = np.abs(_ray(tail[-2:].T)), tail[-1, 1] - max(tail[-2, 1], -_EDGE)
        return fall if fall < 0 and (last or now <= before * (1 + _SETTLED)) else None

    def _attractor(
        self, k: int, first: np.ndarray, orbit: np.ndarray, points: list[Point], last: bool
    ) -> Attractor | None:
        """`first` is the state after one step, and `points` come from Newton's method."""
        tail = orbit[-TAIL:]
        if self._has_diverged(tail[-1]):
            return DIVERGING
        if np.isnan(tail[-1]).any():
            return Attractor("failed", reason=NO_VALUE)
        fall = self._sinking(tail, last)
        if fall is not None and abs(_ray(tail[-1])) < STEEPEST_RAY and tail[-2, 1] < -_EDGE:
            origin = Point((0.0, self.scale[k] * np.exp(-_EDGE)), (0, LOW), np.exp(fall))
            return _reaching(origin)
        held = self._compared(self.coordinates(self._within(tail.T), np.ones(1)).T)  # on the edges
        # An orbit that starts on a symmetry, or on the point, stays there however unstable that is.
        # One that only rounding has put there does not.
        is_kept = (tail == first).all(axis=0)
        is_symmetric = (is_kept & (first == 0) & ~self.is_positive).any()
        is_leaving = False
        for point in points:
            target = self._compared(np.array(point.at) / self.scale[k])
            gaps = np.linalg.norm(held - target, axis=1) / max(np.linalg.norm(target), 1e-3)
            # A basin may be as small as the margin, whatever the faster variables have done.
            offsets = np.abs(held[-1] - target) / (np.abs(target) + 1)
            is_in_basin = offsets.max() < _BASIN * (1 - abs(point.slope))
            half = min(len(gaps) // 2, LONGEST_PERIOD)
            is_near = gaps[-1] < 0.3 if last else gaps[-1] < 0.02 and is_in_basin
            nearing = is_near and gaps[-half:].max() < gaps[-2 * half : -half].max()
            is_leaving |= bool(gaps[-2] < gaps[-1] < 0.3)
            is_there, free = gaps[-1] < 1e-6, np.equal(point.edges, 0)
            is_pinned = is_there and (is_symmetric or is_kept[free].all() and not gaps.any())
            is_reached = self._is_stable(k, point) and (
                nearing
                or (gaps[-1] < 1e-3 and is_in_basin)
                or (last and self._pulls_in(k, point, tail[-1]))
            )
            if abs(point.slope - 1) < NEUTRAL and (is_reached or nearing or is_there):
                centre = self._scaled(np.array(point.at), self.scale[k])
                if self._is_on_a_continuum(k, centre, free):
                    return ON_A_CONTINUUM
            if point.on_edge and fall is None and self.map.is_origin(point.at, self.scale[k]):
                continue
            if is_pinned or is_reached and not self._repels(k, point):
                return _reaching(point)
        return self._unsettled(k, orbit, held, is_leaving) if last else None

    def _repels(self, k: int, point: Point) -> bool:
        """On the edge itself, if not where float64 stands in for it, as with Adam's variance."""
        if not point.on_edge or self.map.system.chart:
            return False
        given = one(self.parameters, k)
        with suppress(ComputationError), working_precision():
            branch = Branch(self.map, off_zero(self.map, point, given))
            at = branch.solved(given, ROUGH, self.map.depths()[0])
            return bool(abs(branch.leading(at, given, ROUGH)) > 1 + NEUTRAL)
        return False

    def _unsettled(
        self, k: int, orbit: np.ndarray, held: np.ndarray, is_leaving: bool
    ) -> Attractor:
        is_at_rest = np.ptp(held[-LONGEST_PERIOD:], axis=0).max() < _AT_REST * np.abs(held).max()
        z = self._within(orbit[-1:].T)[:, 0]
        if is_at_rest and self._is_on_a_continuum(k, z, z == orbit[-1]):  # where Newton fails
            return ON_A_CONTINUUM
        if (z != orbit[-1]).any() and np.ptp(held, axis=0).max() < np.exp(-_NEAR_EDGE):
            return UNDECIDED  # so small a swing may come from holding it off the edge
        states = self._compared(self.coordinates(orbit.T, np.ones(1)).T)
        if runs_off(states):
            return DIVERGING
        found = unsettled(states)
        return replace(found, is_leaving=is_leaving and found.is_creeping)


def _lyapunov_form(jacobian: np.ndarray) -> np.ndarray:
    """A squared distance in which a linear spiral gets nearer at every step, however flat it is."""
    from scipy.linalg import solve_discrete_lyapunov  # slow to import

    radius = np.abs(np.linalg.eigvals(jacobian)).max()
    slightly_more = radius + abs(1 - radius) / 10 + 1e-9
    return solve_discrete_lyapunov(jacobian.T / slightly_more, np.eye(len(jacobian)))


def _reaching(point: Point) -> Attractor:
    return Attractor("fixed point", point, branch=(point.edges, tuple(x == 0 for x in point.at)))


def _ray(z: np.ndarray) -> np.ndarray:
    """The overlap over the deviation."""
    return z[0] * np.exp(-z[1] / 2)


def distinct(points: list[Point]) -> list[Point]:
    kept: list[Point] = []
    for point in points:
        if not any(
            other.edges == point.edges and np.allclose(other.at, point.at, 1e-3, 0)
            for other in kept
        ):
            kept.append(point)
    return kept
