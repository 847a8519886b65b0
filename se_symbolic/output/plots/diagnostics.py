"""Figures for judging a simulation: the measured laws beside the predicted ones."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np

from se_symbolic.errors import InputError
from se_symbolic.numerics.expectations import Stein
from se_symbolic.output.plots import labels, style
from se_symbolic.output.plots.curves import columns_of, draw, key
from se_symbolic.output.plots.scales import refuse_values
from se_symbolic.output.plots.series import gathered
from se_symbolic.results import Look
from se_symbolic.simulation.trials import Simulation

_HISTOGRAM = 1.5  # inches, wide and high
_HEADROOM = 1.45  # for the legend, over the tallest bar
_BINS, _TAIL = 40, 0.002  # the share that is left out at each end
_FLAT = 1e-9  # a narrower range is one value


@style.styled()
def diagnosis(result: Simulation, look: Look) -> Any:
    series, width = gathered([result]), style.inches(look, "page")
    names, notation = columns_of(series, look, result.judged), result.model.notation
    rows, columns, height = style.grid_for(len(names), width)
    across = int(max(1, min(len(result.samples), width // _HISTOGRAM)))
    heights = (height + 0.4, _HISTOGRAM * ceil(len(result.samples) / across) or 0.01)
    figure = style.sheet(width, sum(heights))
    top, bottom = figure.subfigures(2, height_ratios=heights)
    panels = style.panels_of(top, len(names), rows, columns, labels.step_label(notation))
    draw(panels, names, series, look)
    panels[0].legend(*zip(*key([result], None, is_alone=True), strict=True))
    setup = result.setup
    top.suptitle(f"$n = {setup.n}$, {setup.trials} trials, matrix {setup.matrix}: {result.verdict}")
    if result.samples:
        step = labels.related(labels.step_symbol(notation), "=", f"${len(result.rows) - 1}$")
        _histograms(bottom, result.samples, across, f" at {step}")
    return figure


@style.styled()
def residual(result: Stein, look: Look) -> Any:
    if not (result.simulation and result.simulation.samples):
        raise InputError("There is no simulation to plot. Add --simulate.")
    refuse_values(look)
    width = style.inches(look)
    figure = style.sheet(width, style.grid_for(1, width)[2])
    _histograms(figure, result.simulation.samples, 1)
    return figure


def _histograms(
    figure: Any, samples: Mapping[str, tuple[np.ndarray, np.ndarray]], across: int, when: str = ""
) -> None:
    for i, (name, (sample, law)) in enumerate(samples.items()):
        axes = figure.add_subplot(ceil(len(samples) / across), across, i + 1)
        low, high = np.nanquantile(np.concatenate([sample, law]), [_TAIL, 1 - _TAIL])
        bins = np.linspace(low, high, _BINS + 1) if high - low > _FLAT * abs(high) else _BINS
        axes.hist(
            sample, bins, density=True, color="#e8aba1", histtype="stepfilled", label="measured"
        )
        axes.hist(
            law, bins, density=True, histtype="step", color=style.BLUE, lw=1, label="predicted"
        )
        axes.set(xlabel=labels.spelled(name) + when, yticks=[])
    first = figure.axes[0]
    first.set(ylabel="density", ylim=(0, _HEADROOM * first.get_ylim()[1]))
    first.legend(frameon=False, loc="upper right", handlelength=1.2)
