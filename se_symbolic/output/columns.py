"""Which columns a figure draws, and which of them in decibels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from se_symbolic.errors import InputError, suggestion
from se_symbolic.models.model import Model
from se_symbolic.output.widths import points
from se_symbolic.results import Look
from se_symbolic.syntax.tokens import spelled_name
from se_symbolic.systems.system import System


def checked(look: Look, model: Model, *more_columns: str) -> Look:
    """Before the work, so that a slip costs no time."""
    if look.width is not None:
        points(look.width)
    limits_of(look)
    return replace(look, show=chosen(look, [*model.system()[0].column_names, *more_columns]))


def limits_of(look: Look) -> tuple[float, float] | None:
    if look.ylim is None:
        return None
    from se_symbolic.dynamics.ranges import read_range  # slow to import

    try:
        low, high = read_range(look.ylim)
    except InputError:
        raise InputError("ylim must be two different numbers: LOW and HIGH.") from None
    return float(low), float(high)


def chosen(look: Look, columns: Sequence[str]) -> tuple[str, ...]:
    """From "v,mse", or a list of names or symbols."""
    given = look.show if isinstance(look.show, list | tuple) else [look.show or ""]
    names = [spelled_name(name) for part in given for name in str(part).replace(",", " ").split()]
    for name in names:
        if name not in columns:
            raise InputError(f"show: there is no column {name}. {suggestion(name, columns)}")
    return tuple(dict.fromkeys(names))


def errors(system: System) -> list[str]:
    return [quantity.name for quantity in system.columns if quantity.is_error]


def drawn(system: System, look: Look) -> Sequence[str]:
    """In the figure of one trajectory."""
    headlines = [quantity.name for quantity in system.columns if quantity.headline]
    return chosen(look, system.column_names) or headlines or system.column_names


def main_columns(system: System) -> list[str]:
    """What a paper would draw: the error of the estimate, or else the state."""
    return errors(system)[-1:] or [q.name for q in system.state] or system.column_names


def in_decibels(system: System, columns: Mapping[str, Iterable[Any]]) -> list[str]:
    """The errors among these columns. If there are none, those that are never negative."""
    names = [name for name in columns if name in errors(system)] or [
        name
        for name, values in columns.items()
        if not any(value is not None and value < 0 for value in values)
    ]
    if not names:
        raise InputError(
            f"db: {next(iter(columns))} is negative in places, so it has no decibels. "
            "Choose another column with show, or leave db out."
        )
    return names
