"""Fixed points."""

from typing import Any

from se_symbolic.dynamics.fixed_points import FixedPoint, FixedPoints, column_names
from se_symbolic.output.layout import Table, notes, paragraphs, table, tex_table, wrapped
from se_symbolic.output.numbers import in_json, shown
from se_symbolic.output.rows import csv_text
from se_symbolic.results import Look, as_csv, as_figure, as_json, as_latex, as_text

_OUTCOMES = {
    "cycle": "No fixed point is reached: the trajectory tends to a cycle of period {}.",
    "irregular": "No fixed point is reached: the trajectory wanders, with no short period.",
    "diverged": "No fixed point is reached: the trajectory diverges.",
    "undecided": "The trajectory moves too slowly to tell where it ends.",
    "continuum": "The trajectory ends on a continuum of fixed points. Use evolve to see where.",
}


def point_cells(point: FixedPoint, digits: int) -> dict[str, str]:
    cells = {
        name: shown(found, digits) if found else "infinite"
        for name, found in point.estimates.items()
    } | dict.fromkeys(point.unknown, "unknown")
    verdict = "yes" if point.stable else "marginal" if point.is_marginal else "no"
    return cells | {"stable": verdict} if "multiplier" in cells else cells


def point_json(point: FixedPoint, digits: int) -> dict[str, Any]:
    remarks = {"stable": point.stable, "on_edge": point.on_edge}
    return in_json(point.estimates, digits) | (remarks if "multiplier" in point.estimates else {})


def _marks(point: FixedPoint, result: FixedPoints) -> str:
    marks = [
        name
        for name, other in (("reached", result.reached), ("optimal", result.optimal))
        if other is point
    ]
    return f" ({', '.join(marks)})" if marks else ""


def _points_table(result: FixedPoints) -> Table:
    return [
        {"point": f"{number}{_marks(point, result)}"} | point_cells(point, result.digits)
        for number, point in enumerate(result.fixed_points, start=1)
    ]


@as_text.register
def _(result: FixedPoints) -> str:
    is_beside_a_continuum = result.continuum and result.outcome != "continuum"
    outcome = _OUTCOMES.get(result.outcome, "").format(result.attractor.period)
    return paragraphs(
        wrapped(f"Fixed points. {result.searched}"),
        table(_points_table(result)) or "No isolated fixed point was found.",
        "There is a continuum of fixed points." if is_beside_a_continuum else None,
        outcome,
        notes(result.notes),
    )


@as_latex.register
def _(result: FixedPoints) -> str | None:
    notation = result.step_map.model.notation
    return tex_table(_points_table(result), notation) if result.reached else None


@as_json.register
def _(result: FixedPoints) -> dict[str, Any]:
    return {
        "fixed_points": [point_json(point, result.digits) for point in result.fixed_points],
        "reached": result.reached and point_json(result.reached, result.digits),
        **({"optimal": point_json(result.optimal, result.digits)} if result.optimal else {}),
        "outcome": result.outcome,
        "period": result.attractor.period,
        "continuum": result.continuum,
        "searched": result.searched,
        "notes": list(result.notes),
    }


@as_csv.register
def _(result: FixedPoints) -> str:
    rows = [
        row
        | {"reached": point is result.reached}
        | ({"optimal": point is result.optimal} if result.optimal else {})
        for point, row in zip(result.fixed_points, as_json(result)["fixed_points"], strict=True)
    ]
    names = column_names(result.step_map, result.optimal is not None)
    header = [*names, "stable", "on_edge", "reached", *(["optimal"] if result.optimal else [])]
    return csv_text(rows, header)


@as_figure.register
def _(result: FixedPoints, look: Look) -> Any:
    from se_symbolic.output.plots.diagrams import cobweb_diagram

    return cobweb_diagram(result, look)
