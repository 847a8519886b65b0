"""The drift of a map of one variable on a grid, for many parameters at once."""

from functools import partial
from typing import Any

import numpy as np

from se_symbolic.dynamics.step_map import (
    HIGH,
    LINEAR_CORE,
    LOW,
    Parameters,
    StepMap,
    one,
)

ACCURACY = 1e-9  # of a drift in float64
_PROBES = 4  # of this many neighbours in a scan, one has its error bounded
_FLAT = 1e-3  # drifts that differ by less than this share lie on one power law
FULL, _LEAP = 1 - 1e-7, 10  # a drift tells no longer step than the first, or the second precisely
_DENSE, _FARTHEST = 9, 80  # decades: within the first it is fine enough; float64 limits the second
_SIGN_BITS = 12
_FADED = 1e-6  # a drift below this beside a stretch where it is 0 has only become too small to tell
_UNSETTLED = 30  # times its last change: a drift that is larger keeps its sign to the edge
BEYOND, _ROUNDING = 100.0, 1e-13  # how far past the scan, in u, its sign is tried; and its noise


class Scan:
    """Works in u: the logarithm of a positive coordinate, or asinh of a signed one.

    The drift is tanh of half the step in u.
    """

    def __init__(
        self, step_map: StepMap, parameters: Parameters, count: int, is_thorough: bool = False
    ) -> None:
        self.map, self.parameters, self.count = step_map, parameters, count
        decades = _decades(step_map, parameters, 88 if is_thorough else 44)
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
        self.rounding = np.zeros(self.grid.shape)  # its error there, where that was bounded
        self.floor = np.full(count, ACCURACY)  # a drift below this needs no digits
        # A parameter that was rounded to float64 does not tell on which side of a threshold it is.
        self.noise = _ROUNDING if parameters else 1e-300
        self._scan(1 if is_thorough else _PROBES)
        for row in self.drifts:
            _fill_faded(row)
        for side in (LOW, HIGH):
            if step_map.ends_in_a_point(0, side):
                self._look_beyond(side)

    def _scan(self, stride: int) -> None:
        """Probes first. Between two of them the error needs no bound if theirs were small, and no
        ball is spent on a power law."""
        drifts, todo = self.drifts, np.ones(self.grid.shape, bool)
        if self.map.is_rising:
            _, _, is_probe = self._probes(_PROBES**2)
            todo = ~is_probe | self._bounded(is_probe)
            todo &= ~self._interpolated(_PROBES**2, todo)
        before, after, is_probe = self._probes(stride)
        unsure = self._bounded(is_probe & todo)
        # Where float64 has no value at all, a few points show whether there is any.
        later = np.isnan(drifts).all(axis=1, keepdims=True) & (np.arange(len(before)) % 20 > 0)
        self._redo(unsure & ~later)
        has_values = np.isfinite(drifts).any(axis=1, keepdims=True)
        self._redo(unsure & later & has_values)

        todo &= ~is_probe
        if self.map.is_rising:
            todo &= ~self._interpolated(stride, todo)
        self.sharp = self.sharp[:, before] & self.sharp[:, after]
        is_plain = self.sharp & todo
        drifts[is_plain] = self.map.formulas.plain(self._inputs(is_plain), [self.map.drift])[0]
        is_told = is_plain & (np.abs(drifts) > 5 * ACCURACY)
        unsure = self._bounded(todo & ~is_told & has_values)
        left, right = drifts[:, before], drifts[:, after]
        is_flat = unsure & (np.abs(left - right) < _FLAT * np.abs(left))
        drifts[is_flat] = left[is_flat]
        self._redo(unsure & ~is_flat)

    def _probes(self, stride: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each point the probes before and after it, and whether it is one."""
        index = np.arange(size := self.grid.shape[1])
        before, after = index // stride * stride, np.minimum(-(-index // stride) * stride, size - 1)
        return before, after, np.broadcast_to(after == index, self.grid.shape)

    @np.errstate(all="ignore")
    def _interpolated(self, stride: int, todo: np.ndarray) -> np.ndarray:
        """Fill in a rising map between two probes, where it has no fixed point: the step from one
        leads past the other, or both lie on one power law."""
        before, after, _ = self._probes(stride)
        steps = 2 * np.arctanh(np.where(todo, np.nan, np.clip(self.drifts, -FULL, FULL)))
        left, right = steps[:, before], steps[:, after]
        width = self.grid[:, after] - self.grid[:, before]
        is_sharp = self.sharp[:, before] & self.sharp[:, after]
        is_spanned = is_sharp & (left * right > 0) & (np.maximum(left, -right) > width)
        is_flat = (np.abs(left - right) < _FLAT * np.abs(left)) & (np.abs(left) < _LEAP)
        filled = todo & (is_spanned | is_flat)
        share = (self.grid - self.grid[:, before]) / width
        self.drifts[filled] = np.tanh((left + share * (right - left)) / 2)[filled]
        self.sharp[filled] = is_sharp[filled]
        return filled

    def _look_beyond(self, side: int) -> None:
        """A drift that is still heading for 0 at an end may change sign nearer the edge, as it does
        just past a threshold. Where it does, the end moves there."""
        end, inner = (0, 3) if side == LOW else (-1, -4)
        last, change = self.drifts[:, end], self.drifts[:, end] - self.drifts[:, inner]
        (owner,) = np.nonzero((last * change < 0) & (np.abs(last) < _UNSETTLED * np.abs(change)))
        if not owner.size:
            return
        u = self.grid[owner, end] + side * BEYOND
        inputs = self.inputs(owner, u)
        (deep,) = self.map.formulas(inputs, [self.map.drift], relative=0.1, absolute=self.noise / 2)
        turns = (deep * np.sign(last[owner]) < 0) & (np.abs(deep) > self.noise)
        moved = owner[turns], end
        self.grid[moved], self.drifts[moved], self.sharp[moved] = u[turns], deep[turns], False
        self.floor[owner[turns]] = np.minimum(self.floor[owner[turns]], np.abs(deep[turns]) / 1e3)

    def inputs(self, owner: np.ndarray, u: np.ndarray) -> dict[Any, np.ndarray]:
        return self.map.inputs([self.coordinate(owner, u)], one(self.parameters, owner))

    def _inputs(self, where: np.ndarray) -> dict[Any, np.ndarray]:
        return self.inputs(np.nonzero(where)[0], self.grid[where])

    def _bounded(self, where: np.ndarray) -> np.ndarray:
        """Scan those points in float64, and return the ones whose sign it leaves in doubt."""
        (values,), (errors,) = self.map.formulas.bounded(self._inputs(where), [self.map.drift])
        self.drifts[where], self.sharp[where] = values, errors < ACCURACY
        self.rounding[where] = np.where(errors < ACCURACY, errors, 0)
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
                inputs = self.inputs(owner[where], u[where])
                found[where] = evaluate(inputs, [self.map.drift])[0]
        if not self.map.formulas.formulas.dimensions:  # balls are cheap then
            self._without_noise(found, owner, u, after)
        return found

    def _without_noise(
        self, drifts: np.ndarray, owner: np.ndarray, u: np.ndarray, after: np.ndarray
    ) -> None:
        """Take again those that rounding swamps, which would pass for many roots."""
        around = np.clip(after[..., None] + np.arange(-_PROBES, _PROBES), 0, len(self.grid.T) - 1)
        noise = self.rounding[owner[..., None], around].max(axis=-1)
        lost = (np.abs(drifts) < 4 * noise) & (noise > _ROUNDING)
        inputs = self.inputs(owner, u)
        self.map.formulas.redone(drifts[None], lost, inputs, [self.map.drift], _SIGN_BITS)

    def advanced(self, owner: np.ndarray, u: np.ndarray) -> np.ndarray:
        inputs = self.inputs(owner, u)
        with np.errstate(all="ignore"):
            return self.straightened(owner, self.map.formulas(inputs, self.map.images, 1e-7)[0])


def _decades(step_map: StepMap, parameters: Parameters, density: int) -> np.ndarray:
    """About 12 points a decade near the scale, and fewer far out, where maps are power laws. That
    is only past the scales that a small constant sets, as two atoms that lie close together do."""
    reach = np.arcsinh(step_map.chart.decades / 2)
    decades = 2 * np.sinh(np.linspace(-reach, reach, int(density * reach) // 2 * 2))
    sizes = np.abs(np.concatenate([[1.0], *parameters.values()]))
    small = -2 * np.log10(sizes[sizes > 0].min()) if step_map.chart.bounded else 0
    features = min(small - step_map.step.smallest * np.log10(2), _FARTHEST)
    inner, outer = decades[np.abs(decades) < _DENSE], decades[decades >= _DENSE]
    more = np.arange(outer[0], features, outer[0] - inner[-1])
    outer = np.concatenate([more, outer + len(more) * (outer[0] - inner[-1])])
    return np.concatenate([-outer[::-1], inner, outer])


def _fill_faded(drifts: np.ndarray) -> None:
    """A drift like exp(-1/s) keeps its sign out to the edge. A continuum ends more abruptly."""
    for row in (drifts, drifts[::-1]):
        first = np.argmax(row != 0)
        if abs(row[first]) < _FADED:
            row[:first] = np.sign(row[first]) * 1e-300
