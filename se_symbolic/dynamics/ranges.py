"""Ranges and grids of a parameter, as people give them."""

from collections.abc import Mapping
from math import prod
from typing import Any

import sympy as sp

from se_symbolic import limits
from se_symbolic.dynamics.step_map import varied_parameter
from se_symbolic.errors import InputError
from se_symbolic.models.model import Model
from se_symbolic.syntax.reader import Reader

_GRID_FORM = "Write NAME=LOW:HIGH:COUNT, with :log after it for a logarithmic grid."


def read_range(between: Any) -> tuple[sp.Expr, sp.Expr]:
    if not isinstance(between, list | tuple) or len(between) != 2:
        raise InputError("between must be two numbers: LOW and HIGH.")
    low, high = sorted(Reader().number(end, "between") for end in between)
    if not -1e100 < float(low) < float(high) < 1e100:
        raise InputError("A range must have two different ends, below 1e100 in size.")
    return low, high


def read_axes(model: Model, vary: Any) -> dict[sp.Symbol, tuple[sp.Expr, ...]]:
    """From "NAME=LOW:HIGH:COUNT", a list of those, or a mapping to (LOW, HIGH, COUNT)."""
    if not isinstance(vary, Mapping):
        texts = [str(text).partition("=") for text in ([vary] if isinstance(vary, str) else vary)]
        specs = [(name, spec) for name, _, spec in texts]
    else:
        specs = list(vary.items())
    axes = {varied_parameter(model, name): _parts(spec) for name, spec in specs}
    if len(axes) != len(specs) or len(axes) not in (1, 2):
        raise InputError(f"vary one parameter, or two different ones. {_GRID_FORM}")
    limits.whole_number(
        "The number of points",
        prod(count for _, _, count, _ in axes.values()),
        2,
        limits.SWEEP_POINTS,
    )
    return {name: _grid(*parts) for name, parts in axes.items()}


def _parts(spec: Any) -> tuple[sp.Expr, sp.Expr, int, bool]:
    parts = (
        spec.split(":")
        if isinstance(spec, str)
        else list(spec)
        if isinstance(spec, list | tuple)
        else []
    )
    logarithmic = len(parts) == 4 and str(parts[3]).strip().lower() == "log"
    if len(parts) != 3 + logarithmic:
        raise InputError(f"vary: cannot read {spec!r}. {_GRID_FORM}")
    low, high = read_range(parts[:2])
    if logarithmic and low <= 0:
        raise InputError("vary: a logarithmic grid needs positive ends.")
    return low, high, limits.whole_number("COUNT", parts[2], 2, limits.SWEEP_POINTS), logarithmic


def _grid(low: sp.Expr, high: sp.Expr, count: int, logarithmic: bool) -> tuple[sp.Expr, ...]:
    if not logarithmic:
        return tuple(low + (high - low) * i / (count - 1) for i in range(count))
    # Short decimals, so that what is printed is exactly what was used.
    ratio = float(high / low) ** (1 / (count - 1))
    return (low, *[sp.Rational(f"{float(low) * ratio**i:.5e}") for i in range(1, count - 1)], high)
