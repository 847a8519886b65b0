"""The base of all results. `output` registers how each is shown, so computing never prints."""

import csv
import io
from collections.abc import Callable
from functools import singledispatch
from typing import Any

Progress = Callable[[int, int], None]  # called with (done, total)


@singledispatch
def as_text(result: object) -> str:
    raise NotImplementedError(f"{type(result).__name__} has no text form")


@singledispatch
def as_json(result: object) -> dict[str, Any]:
    raise NotImplementedError(f"{type(result).__name__} has no JSON form")


@singledispatch
def as_latex(result: object) -> str | None:
    return None


@singledispatch
def as_figure(result: object) -> Any:
    raise NotImplementedError(f"{type(result).__name__} has no plot")


class Result:
    """Prints as text, and typesets itself in a notebook.

    Subclasses are `@dataclass(frozen=True, repr=False)`.
    """

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_latex_(self) -> str | None:
        return as_latex(self)

    def figure(self) -> Any:
        """The Matplotlib figure that the command's `--plot` saves."""
        return as_figure(self)

    def to_csv(self) -> str:
        """The rows of its JSON. A nested statistic becomes a column for each of its parts."""
        rows = [
            {
                f"{name}_{part}" if part else name: cell
                for name, value in row.items()
                for part, cell in (value.items() if isinstance(value, dict) else [("", value)])
            }
            for row in self.to_json()["rows"]
        ]
        text, names = io.StringIO(), dict.fromkeys(name for row in rows for name in row)
        writer = csv.DictWriter(text, names, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def to_json(self) -> dict[str, Any]:
        """What the command's `--json` prints."""
        return as_json(self)
