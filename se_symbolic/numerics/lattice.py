"""Trapezoid rules in two normal variables w and v, whose points a*w + b*v mostly coincide."""

from collections.abc import Sequence
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np

from se_symbolic.expressions.expectation import COUNTS, NORMAL, Law

_MOST_KERNEL = 1_500_000  # entries
_MOST_NODES = 40_000  # on one axis
_STRETCH = 16  # a point of the line is _STRETCH*sinh(t/_STRETCH), which shortens its tails
_SHIFTS = (0.3828125, 0.6171875)  # of the nodes, by variant, which keep them off 0


class Axis(NamedTuple):
    step: float
    low: float
    high: float
    finest: float = 1  # if it is less, the nodes are graded toward a bend of this width

    def indices(self) -> np.ndarray:
        return np.arange(-ceil(-self.low / self.step), ceil(self.high / self.step) + 1)


Axes = Sequence[Axis]  # of the third variable, of w and of v


class TooLarge(Exception):
    """The rule would take too much time or memory."""


class Lattice:
    """The nodes and weights of w, of v, and of a third variable, whose law may be None."""

    def __init__(
        self, on: Any, slopes: Sequence[Any], law: Law | None, axes: Axes, variant: int
    ) -> None:
        """After a and b, `slopes` may hold the point, else 0, toward which nodes are graded."""
        self.on, self.law = on, law
        self.tilt: Any = None
        self.places: Any = None  # None if no point is shared
        (a, b, *focus), (third, w, v), shift = slopes, axes, _SHIFTS[variant]
        slope, spread = abs(float(on.middle(a))), abs(float(on.middle(b)))
        is_short = all(axis.high - axis.low < _MOST_NODES * axis.step for axis in axes)
        if not (is_short and np.isfinite([slope, spread]).all() and spread):
            raise TooLarge
        self.dv, self.v_index = on.numbers(v.step), v.indices()
        if w.finest < 1:
            self._lay_out_graded(w, focus[0] / a if focus else on.numbers(0.0), shift)
        elif slope * w.step > spread * v.step * len(self.v_index):  # no point would be met twice
            self._lay_out_evenly(w, on.numbers(w.step), shift)
        elif slope * max(-w.low, w.high) < spread:  # then w moves the weights of v instead
            self._lay_out_evenly(w, on.numbers(w.step), shift)
            self.tilt, a = a / b, on.numbers(0.0)
            self._share((0, 1))
        else:
            self._lay_out_shared(a, b, w, v, shift)
        self.v = on.numbers(self.v_index) * self.dv
        shape = len(self.w_index), len(self.v_index)
        if shape[0] * shape[1] > _MOST_KERNEL:
            raise TooLarge
        first = np.arange(shape[0] * shape[1]) if self.places is None else self.first
        i, j = np.unravel_index(first, shape)
        by_w, by_v = (
            on.arranged(lambda x: x[i], a * self.w),
            on.arranged(lambda x: x[j], b * self.v),
        )
        self.points = by_w + by_v
        self._lay_out_third(third, shift)

    def _lay_out_evenly(self, w: Axis, step: Any, shift: float) -> None:
        self.w_index = self._indices(w, step)
        self.w, self.w_weights = self._normal(self.on.numbers(self.w_index + shift) * step, step)

    def _indices(self, axis: Axis, step: Any) -> np.ndarray:
        signed = float(self.on.middle(step))
        return axis._replace(step=abs(signed)).indices() * (1 if signed > 0 else -1)

    def _lay_out_graded(self, w: Axis, centre: Any, shift: float) -> None:
        """w = centre + asinh(finest*sinh(t)), whose nodes crowd toward the centre."""
        on, functions = self.on, self.on.k.functions
        room = log(1 / w.finest) + abs(float(on.middle(centre)))
        self.w_index = Axis(w.step, w.low - room, w.high + room).indices()
        step, scale = on.numbers(w.step), on.numbers(w.finest)
        t = on.numbers(self.w_index + shift) * step
        inner = scale * functions["sinh"](t)
        pace = functions["sqrt"]((scale * scale + inner * inner) / (on.numbers(1) + inner * inner))
        self.w, self.w_weights = self._normal(centre + functions["asinh"](inner), pace * step)

    def _lay_out_shared(self, a: Any, b: Any, w: Axis, v: Axis, shift: float) -> None:
        """Steps at most those of the axes, of which a*dw is a multiple of b*dv or the reverse."""
        on, dw = self.on, self.on.numbers(w.step)
        ratio = abs(float(on.middle(a)) * w.step / (float(on.middle(b)) * v.step))
        if ratio >= 1:
            strides = ceil(ratio), 1
            self.dv = dw * a / (b * on.numbers(strides[0]))
        else:
            strides = 1, ceil(1 / ratio)
            dw = self.dv * b / (a * on.numbers(strides[1]))
        self.v_index = self._indices(v, self.dv)
        self._lay_out_evenly(w, dw, shift)
        self._share(strides)

    def _share(self, strides: tuple[int, int]) -> None:
        """Which point each pair of nodes meets, and the first pair at each point."""
        if len(self.w_index) * len(self.v_index) > _MOST_KERNEL:
            raise TooLarge
        keys = np.add.outer(self.w_index * strides[0], self.v_index * strides[1])
        _, self.first, self.places = np.unique(keys.ravel(), return_index=True, return_inverse=True)
        if len(self.first) * len(self.w_index) > _MOST_KERNEL:
            raise TooLarge

    def _normal(self, nodes: Any, step: Any) -> tuple[Any, Any]:
        functions = self.on.k.functions
        unit = functions["sqrt"](functions["pi"]() * self.on.numbers(2))
        return nodes, functions["bell"](nodes) * (abs(step) / unit)

    def _lay_out_third(self, axis: Axis, shift: float) -> None:
        on, law, index = self.on, self.law, axis.indices()[:, None]
        step, functions = on.numbers(axis.step), on.k.functions
        if law in (None, COUNTS):
            self.third, self.third_weights = on.numbers(index), on.numbers(np.ones(index.shape))
        elif law == NORMAL:
            self.third, self.third_weights = self._normal(on.numbers(index + shift) * step, step)
        else:
            t = on.numbers((index + shift) / _STRETCH) * step
            self.third = functions["sinh"](t) * on.numbers(_STRETCH)
            self.third_weights = (functions["exp"](t) + functions["exp"](-t)) * step / on.numbers(2)

    def kernel(self, power: int, scales: np.ndarray) -> Any:
        """From the table to the inner means at each w, for each column of scales of the weights."""
        on, count = self.on, len(self.w_index)
        v = on.arranged(lambda x: x[None, :, None], self.v)
        if self.tilt is not None:
            v = v - on.arranged(lambda x: x[:, None, None], self.tilt * self.w)
        weights = self._normal(v, self.dv)[1]
        for _ in range(power):
            weights = weights * v
        scaled, columns = weights * on.numbers(scales), np.repeat(np.arange(count), len(scales))
        if self.places is None:
            return on.matrix(on.arranged(lambda x: x[0], scaled))

        def spread_out(x: np.ndarray) -> np.ndarray:
            kernel = np.zeros((self.places.max() + 1, x.shape[-1], count), x.dtype)
            rows = np.broadcast_to(x, (count, *scales.shape)).reshape(len(columns), -1)
            kernel[self.places, :, columns] = rows
            return kernel.reshape(len(kernel), -1)

        return on.matrix(on.arranged(spread_out, scaled))

    def table(self, values: Any, rows: int) -> Any:
        """Values by third variable and point, as the matrix that a kernel multiplies."""
        on, shape = self.on, (rows, len(self.on.middle(self.points)))
        width = len(self.v_index) if self.places is None else shape[1]
        return on.matrix(
            on.arranged(lambda x: np.broadcast_to(x, shape).reshape(-1, width), values)
        )

    def means(self, table: Any, kernel: Any, rows: int) -> Any:
        """By third variable, column of scales, and w."""
        count, found = len(self.w_index), self.on.product(table, kernel)
        if self.places is None:
            return self.on.arranged(lambda x: x.reshape(rows, count, -1).swapaxes(1, 2), found)
        return self.on.arranged(lambda x: x.reshape(rows, -1, count), found)
