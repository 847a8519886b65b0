"""The state evolution, to a number of digits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import mpmath

from se_symbolic.errors import ComputationError, InputError, suggestion
from se_symbolic.expressions.symbols import t as step_symbol
from se_symbolic.models.model import Model
from se_symbolic.numerics.arithmetic import Arithmetic, Number
from se_symbolic.numerics.formulas import Known
from se_symbolic.numerics.mesh import NoRoot
from se_symbolic.numerics.precision import Accuracy, Estimate, agreed, estimate, is_signed
from se_symbolic.numerics.step import BallRow, OutsideDomain, Step
from se_symbolic.results import Progress, Result
from se_symbolic.systems.system import System


@dataclass(frozen=True, repr=False)
class Trajectory(Result):
    """`run["sigma2"]` is a column of `mpmath.mpf`, with None where a value is infinite or the
    rows ended before it. `status` is ok, collapsed or diverged."""

    estimates: tuple[Mapping[str, Estimate | None], ...]
    status: str
    digits: int
    notes: tuple[str, ...]
    system: System
    decibels: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.estimates[0])

    @property
    def errors(self) -> list[str]:
        """The columns that are mean squared errors."""
        return [quantity.name for quantity in self.system.columns if quantity.is_error]

    @property
    def rows(self) -> list[dict[str, mpmath.mpf | int | None]]:
        return [{"t": t, **values_of(row)} for t, row in enumerate(self.estimates)]

    def __getitem__(self, name: str) -> list[mpmath.mpf | int | None]:
        if name not in ("t", *self.columns):
            raise InputError(f"There is no column {name}. {suggestion(name, self.columns)}")
        return [row[name] for row in self.rows]


def values_of(row: Mapping[str, Estimate | None]) -> dict[str, mpmath.mpf | None]:
    return {name: found and found.value for name, found in row.items()}


def pushed_to_rim(k: Arithmetic, x: Number) -> Number:
    """An exact number for the next step, pushed to the rim of its ball.

    A ball that is handed on whole grows faster than the true error does. The push keeps the error
    in the value instead, where two runs then differ by it.
    """
    if not is_signed(x):
        return k.zero
    with k.precision(int(max(0, k.middle(x) - max(k.error(x), k.middle(x) - 20_000))) + 16):
        return x if x.rad().is_zero() else (x.mid() + x.rad()).mid()


def rows_of(step: Step, steps: int, accuracy: Accuracy) -> Iterator[tuple[BallRow, str]]:
    """Each row, and the status after it."""
    k, columns = step.k, [quantity.symbol for quantity in step.system.columns]
    state: Known | None = None
    for t in range(steps + 1):

        def inputs(t: int = t, state: Known | None = state) -> Known:
            return {**(state or step.start({})), step_symbol: k.exact(t)}

        following = list(step.following.values()) if t < steps else []
        try:
            row = step.row(inputs, [*columns, *following], accuracy)
        except (NoRoot, OutsideDomain) as error:
            raise ComputationError(f"At t = {t}: {error}") from None
        # A start on the edge is the user's own choice, and is followed as a limit.
        later = {name: row.get(name) for name in step.sizes - set(step.state)}
        status = step.status({name: x for name, x in later.items() if x is not None})
        if status == "ok" and any(row[name] is None for name in following):
            status = "diverged"
        yield {name: row[name] for name in columns}, status
        if status != "ok" or t == steps:
            return
        reached = {name: row[after] for name, after in step.following.items()}
        if (status := step.status(reached)) != "ok":
            yield {name: reached.get(name) for name in columns}, status
            return
        state = {name: pushed_to_rim(k, x) for name, x in reached.items()}


def trajectory(model: Model, digits: int, progress: Progress | None = None) -> Trajectory:
    step, ending = Step(model), {}
    is_constant = not step.state and step_symbol not in step.evaluator.formulas.inputs
    steps = 0 if is_constant and "steps" not in model.given else model.steps

    def run(accuracy: Accuracy) -> dict[tuple[int, str], Estimate | None]:
        found: dict[tuple[int, str], Estimate | None] = {}
        for t, (row, ending["status"]) in enumerate(rows_of(step, steps, accuracy)):
            found |= {
                (t, name.name): None if x is None else estimate(step.k, x)
                for name, x in row.items()
            }
            if progress:
                progress(accuracy.variant * (steps + 1) + t + 1, 2 * (steps + 1))
        return found

    found, columns = agreed(run, digits, 2 * step.evaluator.most_extra), step.system.column_names
    rows = tuple(
        {name: found[t, name] for name in columns} for t in range(len(found) // len(columns))
    )
    notes = (*step.system.conventions, *model.notes)
    return Trajectory(rows, ending["status"], digits, notes, step.system)
