"""The public functions that measure on real matrices."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import se_symbolic.output.derivations  # noqa: F401  (how its results print)
from se_symbolic.errors import InputError
from se_symbolic.expressions.complex import Field
from se_symbolic.models.derivation import derivation
from se_symbolic.models.gaussian_problem import GaussianProblem
from se_symbolic.models.model import Model
from se_symbolic.numerics.expectations import Stein
from se_symbolic.numerics.precision import digits_asked
from se_symbolic.numerics.sympy_hooks import standalone
from se_symbolic.numerics.tasks import workers
from se_symbolic.numerics.trajectory import trajectory
from se_symbolic.operations.entry import operation
from se_symbolic.operations.models import changed
from se_symbolic.output.columns import checked
from se_symbolic.output.files import File, check_files, write_files
from se_symbolic.output.runs import Run
from se_symbolic.results import Look, Progress
from se_symbolic.simulation.iterations import ITERATIONS, setup_for
from se_symbolic.simulation.matrices import rotations
from se_symbolic.simulation.setup import Setup, make_setup
from se_symbolic.simulation.transform import transform
from se_symbolic.simulation.trials import Simulation, simulation
from se_symbolic.systems.parameters import require_values


@operation
def simulate(
    model: Model,
    *,
    n: int | None = None,
    trials: int = 20,
    seed: int = 0,
    matrix: Any = None,
    digits: int = 8,
    jobs: int = 1,
    executor: Executor | None = None,
    csv: File = None,
    plot: File = None,
    db: bool = False,
    show: Any = None,
    width: Any = None,
    progress: Progress | None = None,
    **changes: Any,
) -> Simulation:
    """The real iteration on matrices, beside the prediction.

    `n` defaults to 5000. `matrix` is a name, an array or a .npy file. Trials run in `jobs`
    processes or on any `executor`, with the same result.

    >>> se.simulate(se.recursion(f="5*tanh(x)", g="1.5*abs(x)"), matrix="dct").verdict
    'agrees'
    """
    check_files(plot, csv)
    model = changed(model, changes)
    look = checked(Look(db, show, width), model)
    setup = setup_for(model, n, trials, seed, matrix)
    with workers(jobs, executor) as pool:
        result = simulation(model, setup, trajectory(model, digits_asked(digits)), pool, progress)
    result = replace(result, look=look)
    write_files(result, plot, csv)
    return result


@operation
def run(
    model: Model,
    *,
    n: int | None = None,
    trials: int = 20,
    seed: int = 0,
    matrix: Any = None,
    digits: int = 20,
    jobs: int = 1,
    executor: Executor | None = None,
    plot: File = None,
    db: bool = False,
    show: Any = None,
    width: Any = None,
    progress: Progress | None = None,
    **changes: Any,
) -> Run:
    """`derive`, `evolve` and `simulate` in one. A custom model has no simulation.

    >>> se.run(se.recursion(f="5*tanh(x)", g="1.5*abs(x)"), n=2000).simulation.verdict
    'agrees'
    """
    check_files(plot)
    model = changed(model, changes)
    look = checked(Look(db, show, width), model)
    setup = setup_for(model, n, trials, seed, matrix) if model.family.name in ITERATIONS else None
    with workers(jobs, executor) as pool:
        predicted = replace(trajectory(model, digits_asked(digits)), look=look)
        measured = simulation(model, setup, predicted, pool, progress) if setup else None
    result = Run(derivation(model), predicted, measured and replace(measured, look=look), look)
    write_files(result, plot)
    return result


def rotation_setup(field: Field, n: int | None, trials: int, seed: int, matrix: Any) -> Setup:
    return make_setup(rotations(field), 1, 1, n, trials, seed, matrix, field)


def with_transform(result: Stein, problem: GaussianProblem, setup: Setup) -> Stein:
    """With its slopes and residual measured."""
    require_values(problem.parameters - problem.values.keys())
    numeric = problem.evaluated()
    values = [part.value for part in (*result.slopes, result.residual)]
    if numeric.bindings:
        raise InputError("Only a function of the variables in over can be simulated.")
    if None in values:
        raise InputError("An undefined function cannot be simulated. Give its formula.")
    g, digits = standalone(numeric.integrand), result.residual.digits
    return replace(result, simulation=transform(g, numeric.law, values, setup, digits))
