"""Parameter values that were solved for: thresholds, minima and conditions."""

from typing import Any

from se_symbolic.dynamics.conditions import Solution
from se_symbolic.dynamics.thresholds import Threshold
from se_symbolic.dynamics.tuning import Tuning
from se_symbolic.output.fixed_points import point_cells, point_json
from se_symbolic.output.layout import notes, paragraphs, table, wrapped
from se_symbolic.output.numbers import in_json, shown
from se_symbolic.output.rows import csv_text
from se_symbolic.results import Look, as_csv, as_figure, as_json, as_text

_KINDS = {
    "fold": "the point that is reached meets an unstable one, and both vanish",
    "stability": "a fixed point's multiplier passes 1, and it hands over its stability",
    "flip": "the slope passes -1, and a cycle or a growing swing takes over",
    "oscillation": "a complex pair of eigenvalues leaves the unit circle",
    "basin": "an unstable point crosses the start",
    "crossing": "the potentials of two fixed points meet",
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
    cells = point_cells(result.reached, result.digits)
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
        "reached": point_json(result.reached, result.digits),
        "notes": list(result.notes),
    }


@as_text.register
def _(result: Solution) -> str:
    cells = point_cells(result.reached, result.digits)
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
        "reached": point_json(result.reached, result.digits),
        "notes": list(result.notes),
    }


@as_csv.register
def _(result: Tuning) -> str:
    found = as_json(result)
    best = {key: found[key] for key in ("name", "value", "minimize", "at_end")}
    bounds = found.get("bounds", {}) | found["reached"].get("bounds", {})
    return csv_text([best | found["reached"] | {"bounds": bounds}])


@as_figure.register
def _(result: Threshold, look: Look) -> Any:
    from se_symbolic.output.plots.diagrams import bifurcation_diagram

    return bifurcation_diagram(result, look)
