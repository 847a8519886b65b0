"""Trials of a model's real iteration, beside its state evolution."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from se_symbolic.errors import InputError
from se_symbolic.expressions.symbols import W
from se_symbolic.models.model import Model
from se_symbolic.numerics.tasks import results_of
from se_symbolic.numerics.trajectory import Trajectory
from se_symbolic.results import Look, Numerical, Progress
from se_symbolic.simulation.experiment import Experiment
from se_symbolic.simulation.iterations import ITERATIONS
from se_symbolic.simulation.measuring import Measured, normal_quantiles
from se_symbolic.simulation.setup import Setup
from se_symbolic.simulation.surrogates import summands
from se_symbolic.simulation.verdict import Agreement, MeasuredNumber, Statistic, verdict
from se_symbolic.systems.system import Domain, System

_KEPT = 20_000  # entries of a vector that stand for its empirical law
_LARGEST = 1e150  # of a variance, so that float64 holds its square
_RESOLUTION = 1e-22  # a variance this far below its start is rounding error in float64


@dataclass(frozen=True, repr=False)
class Simulation(Numerical):
    """`rows[t]["sigma2"]` has `predicted`, `mean` and `stderr`. `distances[t]["z_in"]` is the
    Wasserstein distance of that vector's entries from their predicted law, over its root mean
    square. `samples` holds measured and predicted entries at the last step that has both. Of
    complex entries both take the real parts."""

    rows: tuple[Mapping[str, Statistic], ...]
    distances: tuple[Mapping[str, float], ...]
    samples: Mapping[str, tuple[np.ndarray, np.ndarray]]
    verdict: Agreement
    failed_trials: int
    setup: Setup
    judged: tuple[str, ...]  # the columns on which the verdict rests
    unresolved: str | None  # where the verdict ends, because n is too small
    digits: int
    notes: tuple[str, ...]
    predicted_doubts: tuple[str, ...]
    model: Model
    look: Look = Look()
    accuracy_of = "Accuracy of the prediction"

    @property
    def doubts(self) -> tuple[str, ...] | None:
        return self.predicted_doubts


@dataclass(frozen=True)
class _Trial:
    rows: list[Measured]
    distances: list[dict[str, float]]
    samples: dict[str, tuple[np.ndarray, np.ndarray]]


def distance(sample: np.ndarray, predicted: np.ndarray) -> float:
    return float(
        np.abs(np.sort(sample) - np.sort(predicted)).mean() / (np.sqrt(np.mean(predicted**2)) or 1)
    )


def _trial(
    model: Model, setup: Setup, prediction: list[Measured], rng: np.random.Generator
) -> _Trial:
    """A row that overflows is its last, and has no distances."""
    iteration, normal = ITERATIONS[model.family.name], setup.field(W)
    experiment, trial = Experiment(model, setup, rng), _Trial([], [], {})
    with np.errstate(all="ignore"):
        for predicted, (row, vectors) in zip(prediction, iteration.run(experiment), strict=False):
            trial.rows.append(row)
            if not np.isfinite(list(row.values())).all():
                break
            for name, vector in vectors.items():
                sample, (formula, passed) = vector[:_KEPT].real.copy(), iteration.vectors[name]
                formula = formula.xreplace({W: normal})
                quantiles = normal_quantiles(len(sample), setup.field)
                if function := experiment.functions.get(passed):
                    formula = function.applied(function.given).xreplace({function.input: formula})
                law = experiment.evaluate(formula, predicted, {normal: quantiles})
                trial.samples[name] = sample, law.real
            trial.distances.append({name: distance(*pair) for name, pair in trial.samples.items()})
            experiment.t += 1
    return trial


def _measurable(system: System, prediction: Trajectory) -> list[Measured]:
    """The predicted rows, as far as float64 can follow them."""
    rows: list[Measured] = []
    largest = 0.0
    for row in prediction.rows:
        if any(row[name] is None for name in system.column_names):
            break
        floats = {name: float(row[name] or 0) for name in system.column_names}
        variances = [floats[q.name] for q in system.columns if q.domain is Domain.VARIANCE]
        largest = max(largest, *variances)
        if rows and not _RESOLUTION * largest < min(variances) <= largest < _LARGEST:
            break
        rows.append(floats)
    return rows


def simulation(
    model: Model,
    setup: Setup,
    prediction: Trajectory,
    executor: Executor | None,
    progress: Progress | None,
) -> Simulation:
    model = replace(model, lines=()).evaluated()  # added columns are not measured
    system, _ = model.system()
    predicted = _measurable(system, prediction)
    if not predicted:
        raise InputError("The start is degenerate, so there is nothing to simulate. Change it.")
    tasks = results_of(
        partial(_trial, model, setup, predicted), setup.generators(), executor, progress
    )
    measured: list[list[Measured]] = [[] for _ in predicted]
    apart: list[list[dict[str, float]]] = [[] for _ in predicted]
    samples: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for trial in tasks:
        for i, row in enumerate(trial.rows):
            measured[i].append(row)
        for i, found in enumerate(trial.distances):
            if not apart[i]:  # no trial has come this far yet
                samples = trial.samples
            apart[i].append(found)
    rows = tuple(
        {
            name: Statistic.of(row[name], [trial[name] for trial in found])
            for name in system.column_names
        }
        for row, found in zip(prediction.rows, measured, strict=False)
    )
    distances = tuple(
        {name: float(np.mean([trial[name] for trial in found] or [np.nan])) for name in samples}
        for found in apart
    )
    judged = tuple(quantity.name for quantity in system.columns if quantity.headline)
    comparisons = _comparisons(model, setup, prediction, predicted, measured, judged)
    outcome, unresolved = verdict(comparisons, setup.n, setup.trials)
    failed = setup.trials - len(apart[-1])
    notes = prediction.notes
    if len(rows) < len(prediction.rows):
        notes += ("Later rows are beyond float64, and were not simulated.",)
    return Simulation(
        rows,
        distances,
        samples,
        outcome,
        failed,
        setup,
        judged,
        unresolved,
        prediction.digits,
        notes,
        prediction.doubts,
        prediction.model,
    )


def _comparisons(
    model: Model,
    setup: Setup,
    prediction: Trajectory,
    predicted: list[Measured],
    measured: list[list[Measured]],
    judged: tuple[str, ...],
) -> list[MeasuredNumber]:
    experiment = Experiment(model, setup, setup.generators()[0])
    scales = ITERATIONS[model.family.name].scales
    known = [
        _hidden(experiment, found) | row
        for row, found in zip(predicted, measured, strict=True)
        if found
    ]
    averages = summands(model.family.name, experiment, known)
    floor = _RESOLUTION * max(map(abs, predicted[0].values()))
    comparisons = []
    for i, (row, exact) in enumerate(zip(predicted, prediction.rows, strict=False)):
        for name in judged:
            scale = (
                float(experiment.evaluate(scales[name], row, {})) if name in scales else row[name]
            )
            scatter = 0.0
            if (i, name) in averages and exact[name]:
                summand, entries = averages[i, name]
                scatter = summand.scatter(entries, row[name], scale)
            # Rounding error is not judged, but a mean as small as that may still be unresolved.
            if scale > floor or scatter > scale:
                samples = [trial[name] for trial in measured[i]]
                label = f"{name} at t = {i}"
                comparisons.append(MeasuredNumber(label, row[name], samples, scale, scatter))
    return comparisons


def _hidden(experiment: Experiment, measured: list[Measured]) -> Measured:
    """The functions may use a quantity that the prediction does not list. The trials have it."""
    return {
        name: float(np.median(np.nan_to_num([row[name] for row in measured])))
        for name in measured[0].keys() - experiment.constants.keys()
    }
