"""Cobwebs, bifurcation diagrams and phase diagrams."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.patches import Patch

from se_symbolic.dynamics.cobweb import cobweb, potential_curve
from se_symbolic.dynamics.diagrams import boundary_curve, branches, limit_curve
from se_symbolic.dynamics.fixed_points import FixedPoints
from se_symbolic.dynamics.sweeps import Sweep
from se_symbolic.dynamics.thresholds import Threshold
from se_symbolic.errors import InputError
from se_symbolic.models.model import Model
from se_symbolic.models.potential import POTENTIAL
from se_symbolic.output.columns import chosen, main_columns
from se_symbolic.output.plots import labels, style
from se_symbolic.output.plots.legends import add_legend
from se_symbolic.output.plots.scales import Scale, grid_scale, refuse_values, scales_of
from se_symbolic.results import Look

_MOST_VECTOR_CELLS = 5_000  # more make a file that is large, and slow to show
_KINDS = {"stability": "change of stability", "basin": "edge of the basin"}
_UNREACHED = ("cycle", "irregular", "diverged")
# A point at 0 lies infinitely far off on a logarithmic axis, so the layout must ignore it.
_MARKER = {"markersize": 4.5, "clip_on": False, "in_layout": False}
_NEAR = 0.005  # relative, to a threshold


def _named(axes: Any) -> list[tuple[Any, str]]:
    return list(zip(*axes.get_legend_handles_labels(), strict=True))


def _one_column(model: Model, look: Look, *more_columns: str) -> str:
    system = model.system()[0]
    names = chosen(look, [*system.column_names, *more_columns])
    if names[1:]:
        raise InputError("show: a diagram draws one column. Name one.")
    return names[0] if names else main_columns(system)[0]


@style.styled()
def cobweb_diagram(result: FixedPoints, look: Look) -> Any:
    refuse_values(look)
    notation, state = result.step_map.model.notation, result.step_map.system.state
    curve, orbit = cobweb(result)
    across, up = state[0].name, state[1 if curve is None else 0].name
    has_profile = curve is not None and result.optimal is not None
    figure, (axes, *more) = style.panels(
        1 + has_profile, look, labels.symbol(notation, across, "t")
    )
    if curve is not None and has_profile:
        _potential(more[0], result, curve)
    axes.set_ylabel(labels.symbol(notation, up, "t" if curve is None else "t+1"))
    if curve is None:
        axes.plot(*orbit[:2], ".-", color=style.RED, linewidth=0.7, label="trajectory")
    else:
        _map_and_orbit(axes, curve, orbit[0])
    for stable, face, label in ((True, "black", "stable"), (False, "white", "unstable")):
        points = [
            [float(point[name] or 0) for name in (across, up)]
            for point in result.fixed_points
            if point.stable == stable
        ]
        if points:
            x, y = np.transpose(points)
            axes.plot(x, y, "ko", mfc=face, zorder=3, label=label, **_MARKER)
    add_legend(figure, [axes], _named(axes))
    return figure


def _potential(axes: Any, result: FixedPoints, curve: np.ndarray) -> None:
    """Where it is infinite, less that constant."""
    step_map, states = result.step_map, curve[0]
    values = potential_curve(step_map, curve[2])
    label = labels.symbol(step_map.model.with_potential().notation, POTENTIAL.name)
    axes.plot(states, values, color=style.BLUE, linewidth=1.4)
    axes.set_ylabel(label + (" + constant" if step_map.has_infinite_potential else ""))
    for point in result.fixed_points:
        state = float(point[step_map.system.state[0].name] or 0)
        value = point[POTENTIAL.name]
        if value is not None or not point.on_edge:
            height = np.interp(state, states, values) if value is None else float(value)
            axes.plot(state, height, "ko", mfc="black" if point.stable else "white", **_MARKER)


def _map_and_orbit(axes: Any, curve: np.ndarray, orbit: np.ndarray) -> None:
    x, doubled = curve[0], np.repeat(orbit, 2)
    axes.plot(*curve[:2], color=style.BLUE, linewidth=1.4, label="one step")
    axes.plot(x, x, color="0.5", linewidth=0.6, linestyle="--")
    axes.plot(doubled[:-1], doubled[1:], color=style.RED, linewidth=0.6, label="trajectory")
    scale = "log" if x[0] > 0 and x[-1] > 200 * x[0] and x[1] < 2 * x[0] else "linear"
    limits = (x[0] if scale == "log" else min(0, x[0]), x[-1])
    axes.set(xscale=scale, yscale=scale, xlim=limits, ylim=limits)


@style.styled()
def bifurcation_diagram(result: Threshold, look: Look) -> Any:
    model = result.survey.map.model
    column, parameter = _one_column(model, look), labels.symbol(model.notation, result.name)
    curves = branches(result, column)
    curves = _without_dives(curves, result) if look.db else curves
    values = {column: [value for curve in curves for value in curve[:, 1]]}
    scale = scales_of(model.system()[0], values, look, zeros_are_usual=True)[column]
    figure, (axes,) = style.panels(1, look, parameter)
    strokes: dict[bool, dict[str, Any]] = {
        True: {"color": style.BLUE, "linewidth": 1.4, "label": "stable"},
        False: {"color": "0.35", "linestyle": "--", "label": "unstable"},
    }
    for is_stable, piece in (part for curve in curves for part in _by_stability(curve)):
        axes.plot(piece[:, 0], scale.placed(piece[:, 1]), **strokes[is_stable])
        strokes[is_stable].pop("label", None)
    for each in (result, *result.others):
        value = labels.number(sp.Rational(f"{float(each.value):.{min(5, each.digits)}g}"))
        label = (
            _KINDS.get(each.kind, each.kind)
            + " at "
            + labels.related(parameter, r"\approx", f"${value}$")
        )
        axes.axvline(float(each.value), color=style.RED, linewidth=0.9, linestyle=":", label=label)
    low, high = result.survey.low, result.survey.high
    if low >= 0 and result.value < high / 100:
        axes.set(xscale="log")
        low = max(low, float(result.value) / 100)
    axes.set(xlim=(low, high))
    scale.apply(axes, labels.symbol(model.notation, column))
    add_legend(figure, [axes], sorted(_named(axes), key=lambda entry: entry[1] != "stable"))
    return figure


def _by_stability(curve: np.ndarray) -> Iterator[tuple[bool, np.ndarray]]:
    """The pieces meet between two rows, where the margin passes 0."""
    piece = list(curve[:1])
    for before, after in pairwise(curve):
        if (before[2] > 0) != (after[2] > 0):
            share = np.nan_to_num(before[2] / (before[2] - after[2]), nan=0.5)
            joint = before[:2] + share * (after[:2] - before[:2])
            yield bool(before[2] > 0), np.array([*[row[:2] for row in piece], joint])
            piece = [joint]
        piece.append(after)
    if piece:
        yield bool(curve[-1, 2] > 0), np.array([row[:2] for row in piece])


def _without_dives(curves: list[np.ndarray], result: Threshold) -> list[np.ndarray]:
    """A branch that meets 0 at a threshold falls there as many decibels as it was followed."""
    marks = np.array([float(each.value) for each in (result, *result.others)])
    near = [(np.abs(curve[:, :1] - marks) < _NEAR * np.abs(marks)).any(axis=1) for curve in curves]
    away = [y for curve, mask in zip(curves, near, strict=True) for y in curve[~mask, 1] if y > 0]
    least = min(away, default=0) / 10
    return [
        curve[~(mask & (curve[:, 1] > 0) & (curve[:, 1] < least))]
        for curve, mask in zip(curves, near, strict=True)
    ]


@style.styled()
def phase_diagram(result: Sweep, look: Look) -> Any:
    model, column = result.model, _one_column(result.model, look, *result.columns)
    reached = result[column]
    scale = scales_of(model.system()[0], {column: reached}, look, zeros_are_usual=True)[column]
    given = [np.array(grid, float) for grid in result.axes.values()]
    values = np.full([len(grid) for grid in given], np.nan)
    values.flat[: len(reached)] = scale.placed(reached)
    values, grids = values[np.ix_(*map(np.argsort, given))], list(map(np.sort, given))
    across, up = (labels.symbol(model.notation, name) for name in result.axes)
    figure, (axes,) = style.panels(1, look, across)
    axes.set(ylabel=up, xscale=grid_scale(grids[0]), yscale=grid_scale(grids[1]))
    mesh = axes.pcolormesh(
        *map(_edges, grids),
        values.T,
        cmap="YlGnBu",
        norm=_norm(scale),
        edgecolors="face",  # else viewers show seams between the cells
        linewidth=0.3,
        antialiased=True,
        rasterized=values.size > _MOST_VECTOR_CELLS,
    )
    label = scale.label(labels.symbol(model.notation, column))
    bar = style.colour_bar(axes, mesh, label)
    scale.mark(bar.ax.yaxis)
    curves = [(boundary_curve(result), style.RED, "-", "algorithmic")]
    if "hard" in result.phases.values():
        curves.append((limit_curve(result), "0.6", "--", "information-theoretic"))
    entries: list[tuple[Any, str]] = []
    for segments, colour, dashes, name in curves:
        if len(segments):
            curve = LineCollection(
                list(segments), colors=colour, linestyles=dashes, capstyle="round"
            )
            axes.add_collection(curve, autolim=False)
            entries += [(curve, name)] if curves[1:] else []
    _name_phases(axes, result, grids)
    if np.isnan(values).any():  # a grey would pass for a value in print
        axes.patch.set(hatch="////", edgecolor="0.5")
        nothing = Patch(facecolor="white", edgecolor="0.5", hatch="////")
        unreached = sum(cell.attractor.outcome in _UNREACHED for cell in result.cells)
        is_all = unreached == np.isnan(values).sum()  # others failed, or are infinite
        entries.append((nothing, "no fixed point is reached" if is_all else "no value"))
    add_legend(figure, [], entries)
    return figure


def _name_phases(axes: Any, result: Sweep, grids: list[np.ndarray]) -> None:
    """Each is named at the cell that lies deepest in it."""
    from scipy.ndimage import distance_transform_edt

    first, second = (sorted(axis) for axis in result.axes.values())
    names = np.array([[result.phases.get((a, b), "") for b in second] for a in first])
    for name in sorted(set(names.flat) - {""}):
        depth = distance_transform_edt(np.pad(names == name, 1))[1:-1, 1:-1]
        deepest = np.argwhere(depth == depth.max())
        i, j = deepest[len(deepest) // 2]
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5, "alpha": 0.85}
        axes.text(grids[0][i], grids[1][j], name, ha="center", va="center", bbox=box)


def _norm(scale: Scale) -> Normalize:
    low, high = scale.limits or (None, None)
    return LogNorm(low, high, clip=True) if scale.kind == "log" else Normalize(low, high)


def _edges(grid: np.ndarray) -> np.ndarray:
    """Halfway between neighbours, and as far again beyond the ends."""
    if len(grid) == 1:
        return grid + np.array([-0.5, 0.5]) * (abs(grid[0]) or 1)
    is_log = grid_scale(grid) == "log"
    padded = np.pad(np.log(grid) if is_log else grid, 1, mode="reflect", reflect_type="odd")
    edges = (padded[:-1] + padded[1:]) / 2
    return np.exp(edges) if is_log else edges
