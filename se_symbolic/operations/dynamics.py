"""The public functions that solve for a parameter of a recursion."""

from dataclasses import replace
from typing import Any

import se_symbolic.output.dynamics  # noqa: F401  (how its results print)
from se_symbolic.dynamics import conditions, thresholds, tuning
from se_symbolic.dynamics.crossings import Crossings, OptimalSurvey
from se_symbolic.dynamics.ranges import read_range
from se_symbolic.dynamics.step_map import StepMap, varied_parameter
from se_symbolic.dynamics.survey import Survey
from se_symbolic.models.model import Model
from se_symbolic.numerics.precision import digits_asked
from se_symbolic.operations.entry import operation
from se_symbolic.operations.models import changed
from se_symbolic.output.columns import checked
from se_symbolic.output.files import File, check_files, write_files
from se_symbolic.results import Look, Progress


@operation
def threshold(
    model: Model,
    *,
    vary: Any,
    between: Any,
    optimal: bool = False,
    digits: int = 20,
    plot: File = None,
    db: bool = False,
    show: Any = None,
    width: Any = None,
    progress: Progress | None = None,
    **changes: Any,
) -> thresholds.Threshold:
    """The lowest value of a parameter at which the fixed point reached changes branch.

    With `optimal` it is the point of least potential: the information-theoretic threshold.

    >>> model = se.amp("mmse", prior="rademacher")
    >>> found = se.threshold(model, vary="delta", between=(0.3, 0.8), digits=8)
    >>> found.kind, mpmath.nstr(1 / found.value, 5)
    ('fold', '2.0854')
    """
    check_files(plot)
    model, (low, high), digits = changed(model, changes), read_range(between), digits_asked(digits)
    name, look = varied_parameter(model, vary), checked(Look(db, show, width), model)
    step_map = StepMap(model, {name: (float(low), float(high))})
    if optimal:
        model.with_potential()  # which says why there is none
    survey = (OptimalSurvey if optimal else Survey)(step_map, name, float(low), float(high))
    result = thresholds.threshold(
        (Crossings if optimal else thresholds.Explanation)(survey), digits, progress
    )
    result = replace(result, look=look)
    write_files(result, plot)
    return result


@operation
def tune(
    model: Model,
    *,
    vary: Any,
    between: Any,
    minimize: str,
    digits: int = 20,
    csv: File = None,
    progress: Progress | None = None,
    **changes: Any,
) -> tuning.Tuning:
    """The value of a parameter that minimises a column of the fixed point reached, or "multiplier".

    >>> model = se.amp("soft(x, alpha*tau)", prior="bernoulli_gaussian(0.1)", delta=1)
    >>> best = se.tune(model, vary="alpha", between=(0.5, 2), minimize="multiplier", digits=6)
    >>> mpmath.nstr(best.value, 6)
    '1.14017'
    """
    check_files(csv=csv)
    model, ends, digits = changed(model, changes), read_range(between), digits_asked(digits)
    name = varied_parameter(model, vary)
    step_map = StepMap(model, {name: (float(ends[0]), float(ends[1]))})
    result = tuning.tuning(step_map, name, ends, str(minimize).strip(), digits, progress)
    write_files(result, csv=csv)
    return result


@operation
def solve(
    model: Model, *, vary: Any, so_that: Any, digits: int = 20, **changes: Any
) -> conditions.Solution:
    """Parameters at which conditions hold at the fixed point reached, or with no state, at all.

    `vary` maps each unknown to a guess, or is a list of "NAME=GUESS". `so_that` holds as many
    conditions "LEFT = RIGHT" or `sp.Eq`s, in columns, parameters, `multiplier` and `E(...)`.

    >>> model = se.custom("q_next = 0.05 + sw2*E(tanh(sqrt(q)*W)**2)", start={"q": 1})
    >>> edge = se.solve(model, vary={"sw2": 1.5}, so_that="sw2*E(sech(sqrt(q)*W)**4) = 1")
    >>> mpmath.nstr(edge["sw2"], 6)
    '1.76095'
    """
    return conditions.solve(changed(model, changes), vary, so_that, digits_asked(digits))
