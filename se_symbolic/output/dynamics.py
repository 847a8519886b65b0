"""Fixed points, thresholds, tuning and sweeps."""

from typing import Any

from se_symbolic.dynamics.conditions import Solution
from se_symbolic.dynamics.fixed_points import FixedPoint, FixedPoints, column_names
from se_symbolic.dynamics.sweeps import GridPoint, Sweep
from se_symbolic.dynamics.thresholds import Threshold
from se_symbolic.dynamics.tuning import Tuning
from se_symbolic.output.layout import Table, notes, paragraphs, table, tex_table, wrapped
from se_symbolic.output.numbers import exact, in_json, shown
from se_symbolic.output.rows import csv_text
from se_symbolic.results import Look, as_csv, as_figure, as_json, as_latex, as_text

_OUTCOMES = {
    "cycle": "No fixed point is reached: the trajectory tends to a cycle of period {}.",
    "irregular": "No fixed point is reached: the trajectory wanders, with no short period.",
    "diverged": "No fixed point is reached: the trajectory diverges.",
    "continuum": "The start lies on a continuum of fixed points, and stays where it is.",
}
_MOST_REASONS = 5  # of the failures in a sweep; JSON has every one
_CREEPING = "The trajectory moves too slowly to tell where it ends."
_KINDS = {
    "fold": "the point that is reached meets an unstable one, and both vanish",
    "stability": "a fixed point's multiplier passes 1, and it hands over its stability",
    "flip": "the slope passes -1, and a cycle or a growing swing takes over",
    "oscillation": "a complex pair of eigenvalues leaves the unit circle",
    "basin": "an unstable point crosses the start",
    "crossing": "the potentials of two fixed points meet",
}


def _cells(point: FixedPoint, digits: int) -> dict[str, str]:
    cells = {
        name: shown(found, digits) if found else "infinite"
        for name, found in point.estimates.items()
    }
    verdict = "yes" if point.stable else "marginal" if point.is_marginal else "no"
    return cells | {"stable": verdict} if "multiplier" in cells else cells


def _point_json(point: FixedPoint, digits: int) -> dict[str, Any]:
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
        {"point": f"{number}{_marks(point, result)}"} | _cells(point, result.digits)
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
        _CREEPING if result.attractor.is_creeping or result.attractor.swings_slowly else outcome,
        notes(result.notes),
    )


@as_latex.register
def _(result: FixedPoints) -> str | None:
    notation = result.step_map.model.notation
    return tex_table(_points_table(result), notation) if result.reached else None


@as_json.register
def _(result: FixedPoints) -> dict[str, Any]:
    return {
        "fixed_points": [_point_json(point, result.digits) for point in result.fixed_points],
        "reached": result.reached and _point_json(result.reached, result.digits),
        **({"optimal": _point_json(result.optimal, result.digits)} if result.optimal else {}),
        "outcome": result.outcome,
        "period": result.attractor.period,
        "continuum": result.continuum,
        "searched": result.searched,
        "notes": list(result.notes),
    }


@as_text.register
def _(result: Threshold) -> str:
    found = [
        f"{each.name} = {shown(each.estimate, each.digits)}\n"
        + wrapped(f"{each.kind}: {_KINDS[each.kind]}", "  ")
        for each in (result, *result.others)
    ]
    return paragraphs(*found, notes(result.notes))


@as_json.register
def _(result: Threshold) -> dict[str, Any]:
    first, *others = (
        in_json({"value": each.estimate}, each.digits) | {"kind": each.kind}
        for each in (result, *result.others)
    )
    return {"name": result.name, **first, "others": others, "notes": list(result.notes)}


@as_text.register
def _(result: Tuning) -> str:
    cells = _cells(result.reached, result.digits)
    return paragraphs(
        f"{result.minimized} is least at {result.name} = {shown(result.estimate, result.digits)}",
        "That is an end of the range: a wider one may do better." if result.at_end else None,
        table([{"fixed point": name, "value": cell} for name, cell in cells.items()]),
        notes(result.notes),
    )


@as_json.register
def _(result: Tuning) -> dict[str, Any]:
    return {
        "name": result.name,
        **in_json({"value": result.estimate}, result.digits),
        "minimize": result.minimized,
        "at_end": result.at_end,
        "reached": _point_json(result.reached, result.digits),
        "notes": list(result.notes),
    }


@as_text.register
def _(result: Solution) -> str:
    cells = _cells(result.reached, result.digits)
    header = "fixed point" if "multiplier" in cells else "quantity"
    return paragraphs(
        "\n".join(f"{name} = {shown(x, result.digits)}" for name, x in result.estimates.items()),
        table([{header: name, "value": cell} for name, cell in cells.items()]),
        notes(result.notes),
    )


@as_json.register
def _(result: Solution) -> dict[str, Any]:
    return {
        "values": in_json(result.estimates, result.digits),
        "reached": _point_json(result.reached, result.digits),
        "notes": list(result.notes),
    }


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


@as_csv.register
def _(result: Tuning) -> str:
    found = as_json(result)
    best = {key: found[key] for key in ("name", "value", "minimize", "at_end")}
    bounds = found.get("bounds", {}) | found["reached"].get("bounds", {})
    return csv_text([best | found["reached"] | {"bounds": bounds}])


@as_figure.register
def _(result: FixedPoints, look: Look) -> Any:
    from se_symbolic.output.plots.diagrams import cobweb_diagram

    return cobweb_diagram(result, look)


@as_figure.register
def _(result: Threshold, look: Look) -> Any:
    from se_symbolic.output.plots.diagrams import bifurcation_diagram

    return bifurcation_diagram(result, look)


@as_figure.register
def _(result: Sweep, look: Look) -> Any:
    from se_symbolic.output.plots.curves import curves
    from se_symbolic.output.plots.diagrams import phase_diagram

    return curves([result], look) if len(result.axes) == 1 else phase_diagram(result, look)
