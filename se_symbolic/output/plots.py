"""Figures. Matplotlib is imported only when one is drawn, and no window or global state is used."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from se_symbolic.dynamics.cobweb import cobweb
from se_symbolic.dynamics.diagrams import boundary_curve, branches
from se_symbolic.dynamics.fixed_points import FixedPoints
from se_symbolic.dynamics.sweeps import Sweep
from se_symbolic.dynamics.thresholds import Threshold
from se_symbolic.errors import InputError
from se_symbolic.numerics.expectations import Stein
from se_symbolic.numerics.trajectory import Trajectory
from se_symbolic.output.runs import Run
from se_symbolic.results import as_figure
from se_symbolic.simulation.trials import Simulation
from se_symbolic.syntax.tex import name_in_tex

_LABELS = {
    "sigma2": r"$\sigma^2$",
    "tau2": r"$\tau^2$",
    "v": "$v$",
    "mse": "MSE",
    "lam": r"$\lambda$",
}
_MOST_PANELS = 5
_BLUE, _RED = "#1f5fa8", "#c8402b"


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained", dpi=150)


def _label(name: str) -> str:
    return _LABELS.get(name) or (
        name if name in ("overlap", "noise", "multiplier") else f"${name_in_tex(name)}$"
    )


def _floats(values: Sequence[Any]) -> np.ndarray:
    return np.array([np.nan if value is None else float(value) for value in values])


def _is_wide(values: np.ndarray) -> bool:
    """Whether it is best seen on a logarithmic axis."""
    positive = values[np.isfinite(values) & (values > 0)]
    return bool(positive.size and positive.max() > 50 * positive.min() and not (values < 0).any())


def _steps(axes: Any, name: str, values: np.ndarray) -> None:
    axes.set(xlabel="step $t$", ylabel=_label(name), yscale="log" if _is_wide(values) else "linear")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.grid(alpha=0.25)


@as_figure.register
def _(run: Trajectory) -> Any:
    names = [q.name for q in run.system.columns if q.headline] or list(run.columns)
    if len(names) > _MOST_PANELS:
        return _profile(run, names)
    figure = _figure(3.2 * len(names), 2.9)
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        values = _floats(run[name])
        in_db = run.decibels and name in run.errors
        values = 10 * np.log10(np.where(values > 0, values, np.nan)) if in_db else values
        axes.plot(values, "o-", color=_BLUE, markersize=3)
        _steps(axes, name, values)
        axes.set_ylabel(_label(name) + " (dB)" * in_db)
    return figure


def _profile(run: Trajectory, names: Sequence[str]) -> Any:
    """A long state, as of a coupled chain: a curve along it for each step."""
    from matplotlib import cm, colors

    figure = _figure(5.6, 3.6)
    axes, table = figure.subplots(), np.array([_floats(run[name]) for name in names])
    scale = cm.ScalarMappable(colors.Normalize(0, max(1, table.shape[1] - 1)), "viridis")
    for t, values in enumerate(table.T):
        axes.plot(values, color=scale.to_rgba(np.array(t)), linewidth=0.9)
    ticks = range(0, len(names), -(-len(names) // 8))
    axes.set_xticks(ticks, [_label(names[i]) for i in ticks])
    axes.set(yscale="log" if _is_wide(table) else "linear")
    figure.colorbar(scale, ax=axes, label="step $t$")
    return figure


def _histograms(
    figure: Any, samples: Mapping[str, tuple[np.ndarray, np.ndarray]], title: str = ""
) -> None:
    for axes, (name, (sample, law)) in zip(
        figure.subplots(1, len(samples), squeeze=False)[0], samples.items(), strict=True
    ):
        low, high = np.nanquantile(np.concatenate([sample, law]), [0.002, 0.998])
        bins = np.linspace(low, high, 41) if high - low > 1e-9 * abs(high) else 40
        axes.hist(sample, bins, density=True, color=_RED, alpha=0.45, label="measured")
        axes.hist(law, bins, density=True, histtype="step", color=_BLUE, label="predicted")
        axes.set(xlabel=name + title, yticks=[])
    figure.axes[0].legend(frameon=False, fontsize="small")


@as_figure.register
def _(result: Simulation) -> Any:
    figure = _figure(max(9, 2.9 * len(result.judged)), 5.4)
    top, bottom = figure.subfigures(2, height_ratios=(3, 2))
    for axes, name in zip(top.subplots(1, len(result.judged)), result.judged, strict=True):
        predicted, mean, stderr = (
            _floats([getattr(row[name], part) for row in result.rows])
            for part in ("predicted", "mean", "stderr")
        )
        axes.plot(predicted, color=_BLUE, label="state evolution")
        axes.errorbar(
            range(len(mean)), mean, stderr, fmt="o", color=_RED, markersize=3, label="measured"
        )
        _steps(axes, name, predicted)
    top.axes[0].legend(frameon=False)
    setup = result.setup
    top.suptitle(f"n = {setup.n}, {setup.trials} trials, matrix {setup.matrix}: {result.verdict}")
    if result.samples:
        _histograms(bottom, result.samples, f" at step {len(result.rows) - 1}")
    return figure


@as_figure.register
def _(run: Run) -> Any:
    return as_figure(run.simulation or run.trajectory)


@as_figure.register
def _(result: Stein) -> Any:
    if not (result.simulation and result.simulation.samples):
        raise InputError("There is no simulation to plot. Add --simulate.")
    figure = _figure(4.2, 3)
    _histograms(figure, result.simulation.samples)
    return figure


@as_figure.register
def _(result: FixedPoints) -> Any:
    figure = _figure(4.6, 4.2)
    axes, state = figure.subplots(), [q.name for q in result.step_map.system.state]
    curve, orbit = cobweb(result)
    across, up = state[0], state[0] if curve is not None else state[1]
    if curve is None:
        axes.plot(*orbit, ".-", color=_RED, linewidth=0.8, label="trajectory")
        axes.set(xlabel=_label(across), ylabel=_label(up))
    else:
        axes.plot(*curve, color=_BLUE, label="one step")
        axes.plot(curve[0], curve[0], color="0.6", linewidth=0.8)
        doubled = np.repeat(orbit[0], 2)
        axes.plot(doubled[:-1], doubled[1:], color=_RED, linewidth=0.8, label="trajectory")
        scale = (
            "log"
            if curve[0, 0] > 0
            and curve[0, -1] > 200 * curve[0, 0]
            and curve[0, 1] < 2 * curve[0, 0]
            else "linear"
        )
        limits = (curve[0, 0] if scale == "log" else min(0, curve[0, 0]), curve[0, -1])
        axes.set(
            xlabel=f"{_label(up)} at step $t$",
            ylabel=f"{_label(up)} at step $t + 1$",
            xscale=scale,
            yscale=scale,
            xlim=limits,
            ylim=limits,
        )
    for stable, face in ((True, "black"), (False, "white")):
        points = [
            [float(point[name] or 0) for name in (across, up)]
            for point in result.fixed_points
            if point.stable == stable
        ]
        if points:
            axes.plot(
                *np.transpose(points),
                "o",
                color="black",
                markerfacecolor=face,
                clip_on=False,
                label="stable" if stable else "unstable",
            )
    axes.legend(frameon=False)
    return figure


@as_figure.register
def _(result: Threshold) -> Any:
    figure = _figure(5.2, 3.9)
    axes, (column, curves) = figure.subplots(), branches(result)
    styles = {
        True: {"color": _BLUE, "label": "stable"},
        False: {"color": "0.35", "linestyle": "--", "label": "unstable"},
    }
    for curve in curves:
        changes = np.flatnonzero(np.diff(curve[:, 2] > 0)) + 1
        for start, end in pairwise([0, *changes, len(curve)]):
            style = styles[bool(curve[start, 2] > 0)]
            axes.plot(*curve[max(start - 1, 0) : end, :2].T, linewidth=1.6, **style)
            style.pop("label", None)
    for each in (result, *result.others):
        label = f"{each.kind} at {float(each.value):.5g}"
        axes.axvline(float(each.value), color=_RED, linewidth=0.9, linestyle=":", label=label)
    low, high = result.survey.low, result.survey.high
    if low >= 0 and result.value < high / 100:
        axes.set(xscale="log")
        low = max(low, float(result.value) / 100)
    axes.set(
        xlabel=_label(result.name), ylabel=f"{_label(column)} at a fixed point", xlim=(low, high)
    )
    axes.legend(frameon=False)
    return figure


@as_figure.register
def _(result: Sweep) -> Any:
    figure = _figure(5.2, 3.9)
    axes, given = figure.subplots(), [_floats(grid) for grid in result.axes.values()]
    values = np.full([len(grid) for grid in given], np.nan)
    values.flat[: len(result.cells)] = _floats(result[result.shown])
    values, grids = values[np.ix_(*map(np.argsort, given))], list(map(np.sort, given))
    scales = list(map(_scale, grids))
    axes.set(xlabel=_label(next(iter(result.axes))), xscale=scales[0])
    if len(grids) == 1:
        cuts = sorted(grids[0].searchsorted(float(after[0])) for _, after in result.boundary)
        for x, y in zip(np.split(grids[0], cuts), np.split(values, cuts), strict=True):
            axes.plot(x, y, "o-", color=_BLUE, markersize=3)
        axes.set(
            ylabel=_label(result.shown),
            yscale="log" if _is_wide(values) and values.all() else "linear",
        )
        axes.grid(alpha=0.25)
    else:
        _phase_diagram(axes, result, grids, values, scales)
    return figure


def _scale(grid: np.ndarray) -> str:
    """The one on which the sorted values lie more evenly."""

    def unevenness(points: np.ndarray) -> float:
        return np.ptp(np.diff(points)) / np.ptp(points)

    is_geometric = len(grid) > 2 and grid[0] > 0 and unevenness(np.log(grid)) < unevenness(grid)
    return "log" if is_geometric else "linear"


def _phase_diagram(
    axes: Any, result: Sweep, grids: list[np.ndarray], values: np.ndarray, scales: list[str]
) -> None:
    edges = [_edges(grid, scale) for grid, scale in zip(grids, scales, strict=True)]
    norm = "log" if _is_wide(values) and values.all() else None
    mesh = axes.pcolormesh(*edges, values.T, cmap="YlGnBu", norm=norm, rasterized=True)
    axes.figure.colorbar(
        mesh,
        label=f"{_label(result.shown)} reached" + " (grey: none)" * bool(np.isnan(values).any()),
    )
    axes.set(ylabel=_label(list(result.axes)[1]), yscale=scales[1], facecolor="0.8")
    for segment in boundary_curve(result):
        axes.plot(*segment.T, color=_RED, linewidth=1.4, solid_capstyle="round")


def _edges(grid: np.ndarray, scale: str) -> np.ndarray:
    """Halfway between neighbours, and as far again beyond the ends."""
    if len(grid) == 1:
        return grid + np.array([-0.5, 0.5]) * (abs(grid[0]) or 1)
    centres = np.log(grid) if scale == "log" else grid
    padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
    edges = (padded[:-1] + padded[1:]) / 2
    return np.exp(edges) if scale == "log" else edges
