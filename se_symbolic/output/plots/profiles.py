"""A long state, as of a coupled chain: a curve along it for each step."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import cm, colormaps, colors
from matplotlib.ticker import MaxNLocator

from se_symbolic.output.plots import labels, style
from se_symbolic.output.plots.scales import scales_of
from se_symbolic.output.plots.series import Series
from se_symbolic.results import Look
from se_symbolic.syntax.notation import Notation

_MOST_CURVES, _MOST_NAMES = 40, 6


def profile(series: Series, names: Sequence[str], look: Look) -> Any:
    notation, last = series.model.notation, len(series.x) - 1
    steps = sorted({*range(0, last, ceil((last + 1) / _MOST_CURVES)), last})
    rows = [[series.predicted[name][t] for name in names] for t in steps]
    values = {names[0]: [value for row in rows for value in row]}
    (scale,) = scales_of(series.model.system()[0], values, look).values()
    figure, (axes,) = style.panels(1, look, "")
    x, label = _positions(axes, notation, names)
    shades = colors.ListedColormap(colormaps["viridis"](np.linspace(0, 0.9, 256)))  # none too pale
    shade = cm.ScalarMappable(colors.Normalize(0, max(1, last)), shades)
    for t, row in zip(steps, rows, strict=True):
        axes.plot(x, scale.placed(row), color=shade.to_rgba(np.array(t)), linewidth=0.8)
    scale.apply(axes, label)
    ticks = MaxNLocator(5, integer=True, steps=[1, 2, 5, 10])
    style.colour_bar(axes, shade, labels.step_label(notation)).set_ticks(ticks)
    return figure


def _positions(axes: Any, notation: Notation, names: Sequence[str]) -> tuple[Sequence[int], str]:
    """Variables that are one letter with a number stand at that number. Others are named."""
    letters = [notation.letters[name] for name in names]
    index = "j" if notation.step.stem == "i" else "i"
    general = {letter._replace(key="", label=index).tex(notation.step.stem) for letter in letters}
    numbers = [int(letter.label) for letter in letters if letter.label.isdigit()]
    if len(general) == 1 and len(numbers) == len(names) and numbers == sorted(numbers):
        axes.set_xlabel(f"${index}$")
        axes.locator_params("x", integer=True, steps=[1, 2, 5, 10])
        return numbers, labels.math(general.pop()) or "value"
    ticks = range(0, len(names), ceil(len(names) / _MOST_NAMES))
    axes.set_xticks(ticks, [labels.symbol(notation, names[i]) for i in ticks])
    return range(len(names)), "value"
