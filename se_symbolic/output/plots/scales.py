"""Where values stand on an axis: linear, logarithmic or in decibels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import floor
from typing import Any

import mpmath
import numpy as np
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator, NullLocator

from se_symbolic.errors import InputError
from se_symbolic.output.columns import in_decibels, limits_of
from se_symbolic.results import Look
from se_symbolic.systems.system import System

# All in decibels. An error can fall doubly exponentially, and one such step would flatten the
# rest of a figure: the axis ends before a fall this large that lands this far below both the
# largest value and 1.
_PLUNGE, _DEPTH = 30, 120
_WIDE = 17  # a factor of 50, past which a logarithmic axis shows more
_FLOATS = 1500  # an axis needs room within float64 for its margins and ticks
# Shares of an axis: what is clear above the row of values that are off it, and round it.
_FOOT, _MARGIN = 0.11, 0.05


def _level(value: Any) -> float:
    """A value may lie far outside float64, where its logarithm does not."""
    if value is None or value < 0:
        return np.nan
    return 10 * float(mpmath.log10(value))


def _levels(values: Iterable[Any]) -> np.ndarray:
    with mpmath.workdps(15):
        return np.array([_level(value) for value in values], float)


@dataclass(frozen=True)
class Scale:
    """Zeros, and whatever lies below the `foot`, stand in a row there, which has its own tick."""

    kind: str  # linear, log or db
    limits: tuple[float, float] | None = None  # the user's
    foot: float | None = None  # these two in decibels
    top: float = np.inf
    only_zeros: bool = True  # at the foot

    def placed(self, values: Iterable[Any]) -> np.ndarray:
        if self.kind == "linear":
            floats = np.array([np.nan if value is None else float(value) for value in values])
            return np.where(np.abs(floats) < 10 ** (_FLOATS / 10), floats, np.nan)
        levels = _levels(values)
        if self.kind == "log":
            levels[levels > _FLOATS] = np.nan
        if self.foot is not None:
            return self._on_axis(np.maximum(levels, self.foot))
        is_lost = np.isneginf(levels) if self.kind == "db" else levels < -_FLOATS
        return self._on_axis(np.where(is_lost, -_FLOATS, levels))  # a line runs out of view

    def _on_axis(self, levels: Any) -> Any:
        return levels if self.kind == "db" else 10 ** (levels / 10)

    def label(self, name: str) -> str:
        return f"{name} (dB)" if self.kind == "db" else name

    def apply(self, axes: Any, name: str) -> None:
        """To the vertical axis, once the curves are drawn."""
        axes.set(ylabel=self.label(name), yscale="log" if self.kind == "log" else "linear")
        if self.limits:
            axes.set_ylim(self.limits)
        elif self.foot is not None:
            margin = _MARGIN * (self.top - self.foot)
            axes.set_ylim(self._on_axis(np.array([self.foot - margin, self.top + margin])))
        self.mark(axes.yaxis)
        axes.grid()

    def mark(self, axis: Any) -> None:
        if self.foot is None:
            return
        unit, span = 1 if self.kind == "db" else 10, self.top - self.foot
        locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=unit > 1, min_n_ticks=1)
        ticks = unit * np.array(locator.tick_values(self.foot / unit, self.top / unit))
        ticks = ticks[(ticks > self.foot + _FOOT * span) & (ticks < self.top + _MARGIN * span)]
        zero = r"-\infty" if self.kind == "db" else "0"
        lowest = zero if self.only_zeros else rf"{{\leq}}{{{self._written(self.foot)}}}"
        names = [f"${name}$" for name in (lowest, *map(self._written, ticks))]
        axis.set_major_locator(FixedLocator(self._on_axis(np.array([self.foot, *ticks]))))
        axis.set_major_formatter(FixedFormatter(names))
        axis.set_minor_locator(NullLocator())

    def _written(self, level: float) -> str:
        return f"{level + 0:g}" if self.kind == "db" else f"10^{{{round(level / 10)}}}"


def scale_of(values: Sequence[Any], db: bool, look: Look, zeros_are_usual: bool) -> Scale:
    """Where zeros are usual, as past a threshold, only decibels take them off a linear axis."""
    levels, limits = _levels(values), limits_of(look)
    finite = np.unique(levels[np.isfinite(levels) & (db | (levels < _FLOATS))])[::-1]
    is_off = (-np.diff(finite) > _PLUNGE) & (finite[1:] < np.minimum(finite[:1], 0) - _DEPTH)
    is_off |= (finite[1:] < -_FLOATS) & (not db)
    kept = finite[: np.argmax(is_off) + 1] if is_off.any() else finite
    has_foot = bool(is_off.any() or np.isneginf(levels).any())
    if not db and (
        not kept.size
        or np.ptp(kept) < _WIDE
        or kept[0] < -_FLOATS
        or any(value is not None and value < 0 for value in values)
        or (zeros_are_usual and np.isneginf(levels).any())
        or (limits and limits[0] <= 0)
    ):
        return Scale("linear", limits)
    kind = "db" if db else "log"
    if limits or not has_foot:
        return Scale(kind, limits)
    top, lowest = kept[[0, -1]] if kept.size else (0, 0)
    foot = lowest - max(1.5 * _FOOT * (top - lowest), 1)
    if is_off.any():
        foot = 10 * floor(foot / 10)  # so that its tick is a round number
    return Scale(kind, None, foot, top, only_zeros=not is_off.any())


def scales_of(
    system: System, columns: Mapping[str, Sequence[Any]], look: Look, zeros_are_usual: bool = False
) -> dict[str, Scale]:
    names = in_decibels(system, columns) if look.db else []
    return {
        name: scale_of(values, name in names, look, zeros_are_usual)
        for name, values in columns.items()
    }


def grid_scale(grid: np.ndarray) -> str:
    """The one on which the sorted values of a parameter lie more evenly."""

    def unevenness(points: np.ndarray) -> float:
        return np.ptp(np.diff(points)) / np.ptp(points)

    is_geometric = len(grid) > 2 and grid[0] > 0 and unevenness(np.log(grid)) < unevenness(grid)
    return "log" if is_geometric else "linear"


def refuse_values(look: Look) -> None:
    """For a figure that has no axis of values to choose."""
    if look.db or look.show or look.ylim:
        raise InputError("This figure takes a width, but no db, show or ylim. Leave them out.")
