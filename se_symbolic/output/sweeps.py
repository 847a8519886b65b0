"""Sweeps."""

from typing import Any

from se_symbolic.dynamics.sweeps import GridPoint, Sweep
from se_symbolic.output.layout import Table, notes, paragraphs, table, tex_table
from se_symbolic.output.numbers import exact, in_json, shown
from se_symbolic.output.rows import csv_text
from se_symbolic.results import Look, as_csv, as_figure, as_json, as_latex, as_text

_MOST_REASONS = 5  # of the failures in a sweep; JSON has every one


def _place(result: Sweep, cell: GridPoint) -> dict[str, str]:
    return {
        name: exact(value, max(result.digits, 6))
        for name, value in zip(result.axes, cell.place, strict=True)
    }


def _sweep_table(result: Sweep) -> Table:
    return [
        _place(result, cell)
        | {name: shown(cell.estimates.get(name), result.digits) for name in result.columns}
        | {name: remark or "-" for name, remark in result.remarks(cell).items()}
        for cell in result.cells
    ]


@as_text.register
def _(result: Sweep) -> str:
    reasons = dict.fromkeys(
        f"Failed: {cell.attractor.reason}" for cell in result.cells if cell.attractor.reason
    )
    return paragraphs(
        table(_sweep_table(result), len(result.axes)),
        notes(list(reasons)[:_MOST_REASONS]),
        None if result.status == "ok" else "Interrupted: these are the rows that were finished.",
        notes(result.notes),
    )


@as_latex.register
def _(result: Sweep) -> str | None:
    return tex_table(_sweep_table(result), result.model.notation) if result.status == "ok" else None


@as_json.register
def _(result: Sweep) -> dict[str, Any]:
    rows = [
        _place(result, cell)
        | dict.fromkeys(result.columns)
        | in_json(cell.estimates, result.digits)
        | {**result.remarks(cell), "reason": cell.attractor.reason or None}
        for cell in result.cells
    ]
    boundary = [[[exact(value) for value in place] for place in pair] for pair in result.boundary]
    return {
        "rows": rows,
        "boundary": boundary,
        "status": result.status,
        "notes": list(result.notes),
    }


@as_csv.register
def _(result: Sweep) -> str:
    return csv_text(as_json(result)["rows"])


@as_figure.register
def _(result: Sweep, look: Look) -> Any:
    from se_symbolic.output.plots.curves import curves
    from se_symbolic.output.plots.diagrams import phase_diagram

    return curves([result], look) if len(result.axes) == 1 else phase_diagram(result, look)
