"""Ranges and grids of a parameter, as people give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, prod
from typing import Any, cast

import numpy as np
import sympy as sp

from se_symbolic import limits
from se_symbolic.dynamics.step_map import varied_parameter
from se_symbolic.errors import InputError
from se_symbolic.models.model import Model
from se_symbolic.syntax.reader import Reader

_GRID_FORM = "Write NAME=LOW:HIGH:COUNT, with :log after it for a logarithmic grid."
_LARGEST = 1e100  # so that the search in float64 can square it


def read_range(between: Any) -> tuple[sp.Expr, sp.Expr]:
    if not isinstance(between, list | tuple) or len(between) != 2:
        raise InputError("between must be two numbers: LOW and HIGH.")
    low, high = sorted(Reader().number(end, "between") for end in between)
    if not -_LARGEST < float(low) < float(high) < _LARGEST:
        raise InputError("A range must have two different ends, below 1e100 in size.")
    return low, high


@dataclass(frozen=True)
class _Grid:
    low: sp.Expr
    high: sp.Expr
    count: int
    logarithmic: bool

    def __len__(self) -> int:
        return self.count

    def values(self) -> tuple[sp.Expr, ...]:
        low, high, steps = self.low, self.high, self.count - 1
        if not self.logarithmic:
            return tuple(low + (high - low) * i / steps for i in range(self.count))
        # Short decimals, so that what is printed is exactly what was used.
        ratio = float(high / low) ** (1 / steps)
        if not 0 < float(low) * ratio < inf:
            raise InputError("vary: a logarithmic grid cannot span so many decades.")
        inner = [sp.Rational(f"{float(low) * ratio**i:.5e}") for i in range(1, steps)]
        if any(a >= b for a, b in pairwise((low, *inner, high))):
            raise InputError("vary: a logarithmic grid has 6 digits, too few here. Leave out :log.")
        return (low, *inner, high)


def read_axes(model: Model, vary: Any) -> dict[sp.Symbol, tuple[sp.Expr, ...]]:
    """From "NAME=LOW:HIGH:COUNT", a list of those, or a mapping.

    In a mapping a tuple is (LOW, HIGH, COUNT), and a list or an array holds the values.
    """
    if isinstance(vary, Mapping):
        specs = list(vary.items())
    else:
        texts = vary if isinstance(vary, list | tuple) else [vary]
        specs = [(name, spec) for name, _, spec in (str(text).partition("=") for text in texts)]
    axes = {varied_parameter(model, name): _axis(spec) for name, spec in specs}
    if len(axes) != len(specs) or len(axes) not in (1, 2):
        raise InputError(f"vary one parameter, or two different ones. {_GRID_FORM}")
    count = prod(map(len, axes.values()))
    limits.whole_number("The number of points", count, 1, limits.SWEEP_POINTS)
    return {
        name: axis.values() if isinstance(axis, _Grid) else _listed(name, axis)
        for name, axis in axes.items()
    }


def _axis(spec: Any) -> _Grid | Sequence[Any]:
    """Not yet written out, so that one past the limit is refused quickly."""
    if isinstance(spec, list | range) or isinstance(spec, np.ndarray) and spec.ndim == 1:
        return cast(Sequence[Any], spec)
    if isinstance(spec, str):
        return _grid(spec.split(":"), f"vary: cannot read {spec!r}. {_GRID_FORM}")
    advice = f"vary: cannot read {spec!r:.60}. Give a tuple (low, high, count) or a list of values."
    return _grid(spec if isinstance(spec, tuple) else (), advice)


def _grid(parts: Sequence[Any], advice: str) -> _Grid:
    logarithmic = len(parts) == 4 and str(parts[3]).strip().lower() == "log"
    if len(parts) != 3 + logarithmic:
        raise InputError(advice)
    low, high = read_range(parts[:2])
    if logarithmic and low <= 0:
        raise InputError("vary: a logarithmic grid needs positive ends.")
    count = limits.whole_number("COUNT", parts[2], 2, limits.SWEEP_POINTS)
    return _Grid(low, high, count, logarithmic)


def _listed(name: sp.Symbol, given: Sequence[Any]) -> tuple[sp.Expr, ...]:
    """In the order given, so that the rows line up with the caller's list."""
    values = tuple(Reader().number(value, f"vary: a value of {name}") for value in given)
    floats = set(map(float, values))
    if len(floats) < len(values) or max(map(abs, floats)) >= _LARGEST:
        raise InputError(f"vary: the values of {name} must all differ, and be below 1e100 in size.")
    return values
