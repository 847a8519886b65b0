"""Predicted trajectories."""

from typing import Any

from se_symbolic.errors import InputError
from se_symbolic.numerics.trajectory import Trajectory
from se_symbolic.output.columns import drawn, errors, in_decibels
from se_symbolic.output.layout import Table, notes, paragraphs, table, tex_table
from se_symbolic.output.numbers import decibels, in_json, shown
from se_symbolic.output.rows import csv_text
from se_symbolic.results import Look, as_csv, as_figure, as_json, as_latex, as_text

_ENDINGS = {
    "collapsed": "Status: collapsed. A variance fell below 1e-300, so the rows end there.",
    "diverged": "Status: diverged. A variance or the state passed 1e300, so the rows end there.",
}
_DASHES = "A dash stands for a value that is infinite or was not computed."


def _in_decibels(run: Trajectory) -> list[dict[str, str | None]]:
    """For each row: the errors, and whatever else the plot has in decibels."""
    names = []
    if run.look.db:
        columns = {name: run[name] for name in drawn(run.system, run.look)}
        names = [*errors(run.system), *in_decibels(run.system, columns)]
    for name in names:
        if f"{name}_db" in run.columns:
            raise InputError(f"db would add the column {name}_db, which the model has. Rename it.")
    return [
        {f"{name}_db": decibels(row[name], run.digits) for name in names} for row in run.estimates
    ]


def _trajectory_table(run: Trajectory) -> Table:
    levels = _in_decibels(run)
    return [
        {"t": str(t)}
        | {name: shown(found, run.digits) for name, found in row.items()}
        | {name: value or "-" for name, value in levels[t].items()}
        for t, row in enumerate(run.estimates)
    ]


def trajectory_text(run: Trajectory) -> str:
    missing = any(None in row.values() for row in run.estimates)
    return paragraphs(
        table(_trajectory_table(run)), _ENDINGS.get(run.status), _DASHES if missing else None
    )


@as_text.register
def _(run: Trajectory) -> str:
    return paragraphs(trajectory_text(run), notes(run.notes))


@as_latex.register
def _(run: Trajectory) -> str | None:
    return tex_table(_trajectory_table(run), run.model.notation) if run.status == "ok" else None


@as_json.register
def _(run: Trajectory) -> dict[str, Any]:
    levels = _in_decibels(run)
    rows = [{"t": t} | in_json(row, run.digits) | levels[t] for t, row in enumerate(run.estimates)]
    return {"rows": rows, "status": run.status, "digits": run.digits, "notes": list(run.notes)}


@as_csv.register
def _(result: Trajectory) -> str:
    return csv_text(as_json(result)["rows"])


@as_figure.register
def _(run: Trajectory, look: Look) -> Any:
    from se_symbolic.output.plots.curves import curves

    return curves([run], look, usual=drawn(run.system, look))
