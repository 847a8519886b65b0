"""The results that are tables, as CSV."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?(e[-+]?[0-9]+)?")
_FORMULA_MARKS = ("=", "+", "-", "@")  # a spreadsheet runs a cell that begins with one


def csv_text(rows: Sequence[Mapping[str, Any]], header: Sequence[str] = ()) -> str:
    """The columns of the header come first, and stand even over no rows."""
    flat = [_flattened(row) for row in rows]
    names = dict.fromkeys([*header, *[name for row in flat for name in row]])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, names))
    writer.writerows([_inert(row.get(name)) for name in names] for row in flat)
    return text.getvalue()


def _flattened(row: Mapping[str, Any]) -> dict[str, Any]:
    """A nested entry becomes a column for each of its parts."""
    cells: dict[str, Any] = {}
    for name, value in row.items():
        if isinstance(value, dict):
            cells |= {f"{name}_{part}": cell for part, cell in value.items()}
        else:
            cells[name] = value
    return cells


def _inert(cell: Any) -> Any:
    is_text = isinstance(cell, str) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_text and cell.lstrip().startswith(_FORMULA_MARKS) else cell
