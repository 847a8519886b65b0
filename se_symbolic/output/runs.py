"""Simulations, and the runs that hold them."""

from dataclasses import dataclass
from math import floor, isfinite, log10
from typing import Any

import numpy as np

from se_symbolic.models.derivation import Derivation
from se_symbolic.numerics.trajectory import Trajectory
from se_symbolic.output.layout import notes, paragraphs, table, wrapped
from se_symbolic.output.numbers import decimal, finite
from se_symbolic.output.rows import csv_text
from se_symbolic.output.trajectories import trajectory_text
from se_symbolic.results import Look, Numerical, as_csv, as_figure, as_json, as_text
from se_symbolic.simulation.transform import Transform
from se_symbolic.simulation.trials import Simulation
from se_symbolic.simulation.verdict import Statistic

_ROUNDING = 1e-9  # a relative scatter below this is that of float64, and not of the trials
_VERDICTS = {
    "agrees": "the measurements bear out the prediction",
    "differs": "the prediction does not hold for this iteration",
    "inconclusive": "the trials scatter too widely to tell; raise n or the number of trials",
}


@dataclass(frozen=True, repr=False)
class Run(Numerical):
    """The results of `derive`, `evolve` and `simulate` for one model."""

    derivation: Derivation
    trajectory: Trajectory
    simulation: Simulation | None  # a custom model has no matrices
    look: Look = Look()
    accuracy_of = "Accuracy of the prediction"

    @property
    def doubts(self) -> tuple[str, ...] | None:
        return self.trajectory.doubts


def _measured(found: Statistic) -> str:
    """The mean, to the second digit of its standard error."""
    if not (isfinite(found.mean) and isfinite(found.stderr)):
        return "-"
    size = abs(found.mean) or 1
    if found.stderr < _ROUNDING * size:
        return f"{found.mean:.6g}"
    digits = max(1, 2 + floor(log10(size)) - floor(log10(found.stderr)))
    return f"{found.mean:#.{digits}g}".rstrip(".") + f" +- {found.stderr:.2g}"


def _predicted(found: Statistic, digits: int) -> str | None:
    return None if found.predicted is None else decimal(found.predicted, digits)


def _statistic(found: Statistic, digits: int) -> dict[str, Any]:
    return {
        "predicted": _predicted(found, digits),
        "mean": finite(found.mean),
        "stderr": finite(found.stderr),
    }


def _frame(result: Simulation | Transform, *body: str) -> str:
    setup = result.setup
    reason = _VERDICTS[result.verdict]
    if result.unresolved:
        reason = (
            f"n is too small to resolve {result.unresolved}, which rests on rare events or "
            "scatters too widely; nothing before it differs, and nothing after it is judged"
        )
    verdict = f"Verdict: {result.verdict} ({reason})."
    if result.failed_trials:
        verdict += f" {result.failed_trials} of {setup.trials} trials overflowed or divided by 0."
    head = f"Simulation: n = {setup.n}, {setup.matrix}, {setup.trials} trials, seed {setup.seed}"
    return paragraphs(f"{head}\n{body[0]}", *body[1:], wrapped(verdict))


def _setup_json(result: Simulation | Transform) -> dict[str, Any]:
    setup = {name: getattr(result.setup, name) for name in ("n", "trials", "seed", "matrix")}
    return {
        "verdict": result.verdict,
        "unresolved": result.unresolved,
        "failed_trials": result.failed_trials,
        **setup,
    }


def _simulation_text(result: Simulation) -> str:
    digits = min(result.digits, 6)
    blocks = [
        table(
            [
                {"t": str(t)}
                | {
                    key: cell
                    for name in result.judged[i : i + 2]
                    for key, cell in (
                        (name, _predicted(row[name], digits) or "-"),
                        (f"measured {name}", _measured(row[name])),
                    )
                }
                for t, row in enumerate(result.rows)
            ]
        )
        for i in range(0, len(result.judged), 2)
    ]
    largest = ", ".join(
        f"{name} {np.nanmax([row[name] for row in result.distances]):.2g}"
        for name in result.samples
    )
    distances = (
        wrapped(f"Largest distance from the predicted law (Wasserstein, relative): {largest}")
        if largest
        else ""
    )
    return _frame(result, *blocks, distances)


@as_text.register
def _(result: Simulation) -> str:
    return paragraphs(_simulation_text(result), notes(result.notes))


@as_json.register
def _(result: Simulation) -> dict[str, Any]:
    rows = [
        {"t": t}
        | {name: _statistic(found, result.digits) for name, found in row.items()}
        | {"distance": {name: finite(value) for name, value in distances.items()}}
        for t, (row, distances) in enumerate(zip(result.rows, result.distances, strict=True))
    ]
    return {"rows": rows, **_setup_json(result), "notes": list(result.notes)}


@as_text.register
def _(result: Transform) -> str:
    rows = [
        {
            "quantity": name,
            "predicted": _predicted(found, min(6, result.digits)) or "-",
            "measured": _measured(found),
        }
        for name, found in result.statistics.items()
    ]
    return _frame(
        result,
        table(rows),
        f"Distance of the residual's entries from a Gaussian law: {result.distance:.2g}",
    )


@as_json.register
def _(result: Transform) -> dict[str, Any]:
    *slopes, residual = (_statistic(found, result.digits) for found in result.statistics.values())
    return {
        "simulation": {"slopes": slopes, "residual": residual, "distance": finite(result.distance)},
        **_setup_json(result),
    }


@as_text.register
def _(run: Run) -> str:
    if run.simulation is None:
        return paragraphs(as_text(run.derivation), trajectory_text(run.trajectory))
    later = [note for note in run.simulation.notes if note not in run.trajectory.notes]
    return paragraphs(
        as_text(run.derivation),
        trajectory_text(run.trajectory),
        _simulation_text(run.simulation),
        notes(later),
    )


@as_json.register
def _(run: Run) -> dict[str, Any]:
    parts = {"derive": run.derivation, "evolve": run.trajectory, "simulate": run.simulation}
    found = {name: as_json(part) for name, part in parts.items() if part is not None}
    return found | {"verdict": run.simulation and run.simulation.verdict}


@as_csv.register
def _(result: Simulation) -> str:
    return csv_text(as_json(result)["rows"])


@as_figure.register
def _(result: Simulation, look: Look) -> Any:
    from se_symbolic.output.plots.diagnostics import diagnosis

    return diagnosis(result, look)


@as_figure.register
def _(run: Run, look: Look) -> Any:
    return as_figure(run.simulation or run.trajectory, look)
