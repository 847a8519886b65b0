"""The public function that gives the predicted trajectory."""

from dataclasses import replace
from typing import Any

import se_symbolic.output.trajectories  # noqa: F401  (how its results print)
from se_symbolic.models.model import Model
from se_symbolic.numerics.doubts import using
from se_symbolic.numerics.precision import digits_asked
from se_symbolic.numerics.trajectory import Trajectory, trajectory
from se_symbolic.operations.entry import operation
from se_symbolic.operations.models import changed
from se_symbolic.output.columns import checked
from se_symbolic.output.files import File, check_files, write_files
from se_symbolic.results import Look, Progress


@operation
def evolve(
    model: Model,
    *,
    digits: int = 20,
    engine: str = "arb",
    csv: File = None,
    plot: File = None,
    db: bool = False,
    show: Any = None,
    width: Any = None,
    progress: Progress | None = None,
    **changes: Any,
) -> Trajectory:
    """The state evolution from the start, with every digit right.

    `db` adds the errors in decibels. `show` names the columns to draw, and `width` sizes the plot.
    `engine="mpmath"` integrates with `mpmath.quad`, as a second opinion.

    >>> run = se.evolve(se.recursion(f="5*tanh(x)", g="1.5*abs(x)"), steps=1, digits=30)
    >>> mpmath.nstr(run["sigma2"][1], 30)
    '1.64723958703337447893347273073'
    """
    check_files(plot, csv)
    model = changed(model, changes)
    look = checked(Look(db, show, width), model)
    with using(engine):
        result = replace(trajectory(model, digits_asked(digits), progress), look=look)
    write_files(result, plot, csv)
    return result
