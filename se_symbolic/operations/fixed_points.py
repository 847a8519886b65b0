"""The public function that says where a recursion ends."""

from dataclasses import replace
from typing import Any

import se_symbolic.output.fixed_points  # noqa: F401  (how its results print)
from se_symbolic.dynamics import fixed_points as points
from se_symbolic.models.model import Model
from se_symbolic.numerics.precision import digits_asked
from se_symbolic.operations.entry import operation
from se_symbolic.operations.models import changed
from se_symbolic.output.columns import checked
from se_symbolic.output.files import File, check_files, write_files
from se_symbolic.results import Look, Progress


@operation
def fixed_points(
    model: Model,
    *,
    digits: int = 20,
    csv: File = None,
    plot: File = None,
    width: Any = None,
    progress: Progress | None = None,
    **changes: Any,
) -> points.FixedPoints:
    """The fixed points with their multipliers, and the one that the trajectory reaches.

    >>> found = se.fixed_points(se.recursion(f="5*tanh(x)", g="1.5*abs(x)"))
    >>> [point.stable for point in found.fixed_points], float(found.reached["sigma2"])
    ([True, False, True], 4.031403693025818)
    """
    check_files(plot, csv)
    model = changed(model, changes)
    look = checked(Look(width=width), model)
    result = replace(points.fixed_points(model, digits_asked(digits), progress=progress), look=look)
    write_files(result, plot, csv)
    return result
