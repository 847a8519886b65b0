"""Curves against the step or a parameter, with measured points over them."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.output.columns import chosen, main_columns
from se_symbolic.output.plots import labels, style
from se_symbolic.output.plots.differences import differences
from se_symbolic.output.plots.legends import add_legend
from se_symbolic.output.plots.profiles import profile
from se_symbolic.output.plots.scales import Scale, grid_scale, scales_of
from se_symbolic.output.plots.series import Curve, Series, gathered, varied
from se_symbolic.results import Look
from se_symbolic.simulation.trials import Simulation

_MOST_PANELS = 5
_MOST_MARKERS, _MOST_MEASURED = 21, 31  # along one curve, before they run into each other


@style.styled()
def curves(
    results: Sequence[Curve],
    look: Look,
    usual: Sequence[str] = (),
    own_labels: Sequence[str] | None = None,
    names: Sequence[str] = (),
) -> Any:
    """`usual` are the columns unless the user chose. `names` are those of the results' files."""
    series, parameter = gathered(results), varied(results)
    limits.whole_number("The number of curves", len(series), 1, limits.CURVES)
    notation = series[0].model.notation
    columns = columns_of(series, look, usual)
    if len(columns) > _MOST_PANELS and parameter and not look.show:
        columns = columns[:1]
    if len(columns) > _MOST_PANELS:
        if series[1:] or series[0].measured or parameter:
            raise InputError(f"Choose at most {_MOST_PANELS} columns to draw, with show.")
        return profile(series[0], columns, look)
    across = labels.symbol(notation, parameter) if parameter else labels.step_label(notation)
    figure, panels = style.panels(len(columns), look, across)
    draw(panels, columns, series, look, parameter)
    texts = _texts(series, own_labels, names)
    entries = [
        (Line2D([], [], **_stroke(series, i) | _marker_of_points(series, i)), text)
        for i, text in enumerate(texts)
        if text
    ]
    add_legend(figure, panels, entries, key(results, parameter, is_alone=not entries))
    return figure


def columns_of(series: Sequence[Series], look: Look, usual: Sequence[str]) -> Sequence[str]:
    """Those that every curve has."""
    tables = [table for each in series for table in (each.predicted, *dict(each.measured).values())]
    shared = [name for name in tables[0] if all(name in table for table in tables)]
    if missing := set(chosen(look, list(tables[0]))) - set(shared):
        raise InputError(
            f"show: not every curve and simulation has {min(missing)}. Choose another column."
        )
    wanted = usual or [name for each in series for name in main_columns(each.model.system()[0])]
    columns = chosen(look, shared) or [name for name in dict.fromkeys(wanted) if name in shared]
    if not columns:
        advice = f"Choose from {', '.join(shared)} with show" if shared else "Give them one"
        raise InputError(f"These models have no error or state of the same name. {advice}.")
    return columns


def draw(
    panels: Sequence[Any],
    columns: Sequence[str],
    series: Sequence[Series],
    look: Look,
    parameter: str | None = None,
) -> None:
    values = {name: [value for each in series for value in _values(each, name)] for name in columns}
    model = series[0].model
    scales = scales_of(model.system()[0], values, look, zeros_are_usual=bool(parameter))
    for axes, name in zip(panels, columns, strict=True):
        for i, each in enumerate(series):
            _predicted(axes, each, scales[name].placed(each.predicted[name]), _stroke(series, i))
        for i, each in enumerate(series):
            if each.measured:
                _measured(axes, each, name, scales[name], style.stroke(i))
        scales[name].apply(axes, labels.symbol(model.notation, name, "" if parameter else "t"))
        if parameter:
            axes.set_xscale(grid_scale(series[0].x))
            axes.update_datalim([(x, 1) for each in series for x in each.x], updatey=False)
        else:
            axes.locator_params("x", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])


def _values(series: Series, name: str) -> list[Any]:
    found = [row[name] for _, row in series.measured]
    return [*series.predicted[name], *[s.mean for s in found], *[s.mean + s.stderr for s in found]]


def _stroke(series: Sequence[Series], number: int) -> dict[str, Any]:
    """Where anything was measured, only measurements have markers.

    Simulations that differ only in their size or their matrix share one line.
    """
    is_dense = len(series) == 1 and len(series[0].x) > _MOST_MEASURED
    is_bare = is_dense or any(each.measured for each in series)
    stroke = style.stroke(number) | ({"marker": ""} if is_bare else {})
    is_drawn = is_bare and any(s.predicted == series[number].predicted for s in series[:number])
    return stroke | ({"linestyle": ""} if is_drawn and series[number].measured else {})


def _marker_of_points(series: Sequence[Series], number: int) -> dict[str, Any]:
    return {"marker": style.stroke(number)["marker"]} if series[number].measured else {}


def _predicted(axes: Any, series: Series, y: np.ndarray, stroke: dict[str, Any]) -> None:
    """No curve runs between two branches, so only a faint line leads the eye across."""
    x, every = series.x, ceil(len(series.x) / _MOST_MARKERS)
    for start, end in pairwise([0, *series.cuts, len(x)]):
        lone = {"marker": stroke["marker"] or "."} if end - start == 1 else {}
        axes.plot(x[start:end], y[start:end], markevery=every, **stroke | lone)
    if jumps := [[(x[i - 1], y[i - 1]), (x[i], y[i])] for i in series.cuts]:
        faint = LineCollection(jumps, colors=stroke["color"], linewidths=0.5, linestyles=":")
        axes.add_collection(faint, autolim=False)


def _measured(axes: Any, series: Series, name: str, scale: Scale, stroke: dict[str, Any]) -> None:
    """Bars reach one standard error to each side."""
    rows = series.measured[:: ceil(len(series.measured) / _MOST_MEASURED)]
    mean, error = np.array([(row[name].mean, row[name].stderr) for _, row in rows]).T
    x, middle = [x for x, _ in rows], scale.placed(mean)
    low = scale.placed(mean - error if scale.kind == "linear" else np.maximum(mean - error, 0))
    view = axes.dataLim.frozen()
    reach = np.abs([middle - low, scale.placed(mean + error) - middle])
    axes.errorbar(x, middle, reach, elinewidth=0.7, capsize=1.5, **stroke | {"linestyle": ""})
    if scale.kind != "linear":  # a bar that reaches 0 has no end there, and must not widen the view
        axes.dataLim.set(view)
        axes.update_datalim(np.transpose([x * 2, [*middle, *(middle + reach[1])]]))


def _texts(
    series: Sequence[Series], own_labels: Sequence[str] | None, names: Sequence[str]
) -> list[str]:
    if own_labels is None:
        known = [
            (names[each.source] if names else "") or f"model {i}"
            for i, each in enumerate(series, start=1)
        ]
        return differences([s.traits for s in series], [s.model for s in series], known)
    if len(own_labels) != len(series):
        raise InputError(
            f"labels: there are {len(own_labels)} for {len(series)} curves. Give one for each."
        )
    return [labels.own_label(str(text)) for text in own_labels]


def key(results: Sequence[Curve], parameter: str | None, is_alone: bool) -> list[tuple[Any, str]]:
    """The entries that say what lines and points are."""
    simulations = [result for result in results if isinstance(result, Simulation)]
    if not simulations:
        return []
    text = "simulation"
    if parameter:  # a step of the iteration stands beside a fixed point
        steps = {len(result.rows) - 1 for result in simulations}
        step = labels.step_symbol(simulations[0].model.notation)
        text += ", " + labels.related(step, r"\leq" if len(steps) > 1 else "=", f"${max(steps)}$")
    if any(result.failed_trials for result in simulations):
        text += " (finite trials only)"
    stroke: Any = style.stroke(0) | ({} if is_alone else {"color": "0.35"})
    return [
        (Line2D([], [], **stroke | {"marker": ""}), "state evolution"),
        (Line2D([], [], **stroke | {"linestyle": ""}), text),
    ]
