"""The public function that says where a recursion ends, over a grid of parameters."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import se_symbolic.output.sweeps  # noqa: F401  (how its results print)
from se_symbolic.dynamics import sweeps
from se_symbolic.dynamics.ranges import read_axes
from se_symbolic.models.model import Model
from se_symbolic.models.potential import POTENTIAL
from se_symbolic.numerics.precision import digits_asked
from se_symbolic.numerics.tasks import workers
from se_symbolic.operations.entry import operation
from se_symbolic.operations.models import changed
from se_symbolic.output.columns import checked
from se_symbolic.output.files import File, check_files, write_files
from se_symbolic.results import Look, Progress


@operation
def sweep(
    model: Model,
    *,
    vary: Any,
    digits: int = 6,
    jobs: int = 1,
    executor: Executor | None = None,
    csv: File = None,
    plot: File = None,
    db: bool = False,
    show: Any = None,
    width: Any = None,
    progress: Progress | None = None,
    **changes: Any,
) -> sweeps.Sweep:
    """The fixed point reached, over a grid of one or two parameters.

    `vary` is "NAME=LOW:HIGH:COUNT", a list of two, or a mapping. In a mapping a tuple is
    (LOW, HIGH, COUNT), and a list or an array holds the values. Past 9 digits every point is
    finished at high precision, which is far slower.

    >>> model = se.amp("soft(x, 1.5*tau)", prior="bernoulli_gaussian(0.1)")
    >>> [bool(mse == 0) for mse in se.sweep(model, vary="delta=0.3:0.5:3")["mse"]]
    [False, True, True]
    """
    check_files(plot, csv)
    model = changed(model, changes)
    more = ["multiplier", *([POTENTIAL.name] if model.potential else [])]
    look = checked(Look(db, show, width), model, *more)
    with workers(jobs, executor) as pool:
        result = sweeps.sweep(model, read_axes(model, vary), digits_asked(digits), pool, progress)
    result = replace(result, look=look)
    write_files(result, plot, csv)
    return result
