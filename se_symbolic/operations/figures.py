"""The public function that draws several results in one figure."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from se_symbolic import limits
from se_symbolic.dynamics.sweeps import Sweep
from se_symbolic.errors import InputError
from se_symbolic.models.files import read_file
from se_symbolic.models.model import Model
from se_symbolic.models.problems import merged
from se_symbolic.models.variants import check_all_used, choices, variant
from se_symbolic.numerics.tasks import workers
from se_symbolic.numerics.trajectory import Trajectory
from se_symbolic.operations import simulations, sweeps, trajectories
from se_symbolic.operations.entry import operation
from se_symbolic.output.columns import checked
from se_symbolic.output.files import File, check_files, write_figure
from se_symbolic.output.runs import Run
from se_symbolic.results import Look, Progress, Result, as_figure
from se_symbolic.simulation.trials import Simulation

_DIGITS = 6  # more than a figure can show
_MOST_SIMULATED = 8  # values of a sweep


@operation
def plot(
    subjects: Any,
    output: File = None,
    *,
    for_each: Any = None,
    vary: Any = None,
    simulate: bool = False,
    n: int | None = None,
    trials: int | None = None,
    seed: int | None = None,
    matrix: Any = None,
    jobs: int = 1,
    executor: Executor | None = None,
    labels: Any = None,
    db: bool | None = None,
    show: Any = None,
    width: Any = None,
    ylim: Any = None,
    progress: Progress | None = None,
    **changes: Any,
) -> Any:
    """A Matplotlib figure for a paper, with a curve for each result, model or problem file.

    Results are those of `evolve`, `simulate`, `run` and `sweep`. A model is evolved, or swept with
    `vary`, at each value in `for_each`. `simulate` adds the real iteration as points. The legend
    names what differs, unless `labels` has a text for each curve.

    >>> model = se.amp("mmse", prior="rademacher", noise=0.1)
    >>> figure = se.plot(model, for_each={"delta": [0.6, 1]}, db=True)
    >>> [len(line.get_xdata()) for line in figure.axes[0].lines]
    [11, 11]
    """
    check_files(output)
    if isinstance(subjects, Mapping):
        raise InputError("plot needs a list of results or models. Give their texts as labels.")
    is_many = isinstance(subjects, Iterable) and not isinstance(subjects, str)
    subjects = list(subjects) if is_many else [subjects]
    if db is None:
        db = any(isinstance(each, Result) and each.look.db for each in subjects)
    look = Look(db, show, width, ylim)
    setup = {"n": n, "trials": trials, "seed": seed, "matrix": matrix}
    setup = {name: value for name, value in setup.items() if value is not None}
    if not any(map(_is_problem, subjects)) and (for_each or vary or simulate or setup or changes):
        raise InputError("plot draws results as they are. To compute others, give it their model.")

    curves = _to_draw(subjects, for_each, changes, look, vary)
    if not simulate and (setup or any(own for _, own, _ in curves)):
        raise InputError("n, trials, seed and matrix are for a simulation. Add --simulate.")
    results, names = [], []
    with workers(jobs, executor) as pool:
        for done, (subject, own, name) in enumerate(curves, start=1):
            found = _results(subject, vary, setup | own if simulate else None, pool)
            results += found
            names += [name] * len(found)
            if progress:
                progress(done, len(curves))
    figure = _figure(results, look, [labels] if isinstance(labels, str) else labels, names)
    if output is not None:
        write_figure(figure, Path(output))
    return figure


def _is_problem(subject: Any) -> bool:
    """None is the problem that the keywords alone state."""
    return subject is None or isinstance(subject, Model | str | Path)


def _to_draw(
    subjects: list[Any], for_each: Any, changes: dict[str, Any], look: Look, vary: Any
) -> list[tuple[Any, dict[str, Any], str]]:
    """Each result or model, with what its simulation has of its own, and the name of its file."""
    curves: list[tuple[Any, dict[str, Any], str]] = []
    combinations, given = choices(for_each), []
    count = len(combinations) * sum(map(_is_problem, subjects))
    limits.whole_number("The number of curves", count, 0, limits.CURVES)
    for number, subject in enumerate(subjects, start=1):
        if not _is_problem(subject):
            curves.append((subject, {}, ""))
            continue
        if isinstance(subject, str | Path):
            keys, name = read_file(subject), Path(subject).stem
        else:
            keys, name = dict(subject.given) if subject else {}, f"model {number}"
        given.append(merged(keys, changes))
        for choice in combinations:
            model, own = variant(given[-1], choice)
            checked(look, model, *(["multiplier"] if vary else []))
            curves.append((model, own, name if subjects[1:] else ""))
    check_all_used(given, [each for each, _, _ in curves if isinstance(each, Model)])
    return curves


def _results(
    subject: Any, vary: Any, setup: dict[str, Any] | None, pool: Executor | None
) -> list[Any]:
    if isinstance(subject, Run):
        return [subject.trajectory, *filter(None, [subject.simulation])]
    if not isinstance(subject, Model):
        return [subject]
    if not vary:
        run = trajectories.evolve(subject, digits=_DIGITS)
        if setup is None:
            return [run]
        return [run, simulations.simulate(subject, digits=_DIGITS, executor=pool, **setup)]
    swept = sweeps.sweep(subject, vary=vary, executor=pool)
    if swept.status != "ok":
        raise KeyboardInterrupt
    if setup is None:
        return [swept]
    (name, values), *others = swept.axes.items()
    if others:
        raise InputError("Simulations stand on a curve, so vary one parameter.")
    places = np.linspace(0, len(values) - 1, min(len(values), _MOST_SIMULATED)).round()
    models = [variant(subject.given, {name: values[int(i)]})[0] for i in places]
    return [
        swept,
        *[simulations.simulate(m, digits=_DIGITS, executor=pool, **setup) for m in models],
    ]


def _figure(results: list[Any], look: Look, labels: Any, names: list[str]) -> Any:
    from se_symbolic.output.plots.curves import curves

    others = [r for r in results if not isinstance(r, Trajectory | Simulation | Sweep)]
    if len(results) == 1 and (others or len(getattr(results[0], "axes", ())) > 1):
        return as_figure(results[0], look)
    if others or not results:
        raise InputError("plot needs models, or results of evolve, simulate, run and sweep.")
    return curves(results, look, own_labels=None if labels is None else list(labels), names=names)
