"""The state evolution, to a number of digits."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from math import inf

import mpmath
import sympy as sp

from se_symbolic.errors import ComputationError, Error, InputError, suggestion
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.switches import is_smooth
from se_symbolic.expressions.symbols import t as step_symbol
from se_symbolic.models.model import Model
from se_symbolic.numerics.carrying import Carrier, MeanValue, TooWide, unproved, whole
from se_symbolic.numerics.doubts import ENGINE, collecting
from se_symbolic.numerics.failures import Divergent, NoRoot, Undefined
from se_symbolic.numerics.formulas import Known
from se_symbolic.numerics.precision import (
    SPARE,
    Accuracy,
    Estimate,
    agreed,
    bits_for,
    certified,
    doubts_of,
    estimate,
    is_signed,
    lacking,
)
from se_symbolic.numerics.step import BallRow, OutsideDomain, Step
from se_symbolic.results import Look, Numerical, Progress
from se_symbolic.systems.system import System

Cells = Mapping[tuple[int, str], Estimate | None]
_PROBE = 3  # rows, after which a run that will fall short starts again
_WHOLE_LOSS = (0, 4, 6)  # bits a step that few maps exceed, by the number of variables
_MOST_CANCELLED = 5  # further bits a step, for many exponentials
_SUDDEN = 4  # times any earlier step's loss
_RETRIES = 400  # further bits for a short run that has fallen short
_MOST_WHOLE = (4_000, 200)  # extra bits, by numerical dimensions; past them a Jacobian is cheaper


@dataclass(frozen=True, repr=False)
class Trajectory(Numerical):
    """`run["sigma2"]` is a column of `mpmath.mpf`, with None where a value is infinite or the
    rows ended before it. `status` is ok, collapsed or diverged."""

    estimates: tuple[Mapping[str, Estimate | None], ...]
    status: str
    digits: int
    notes: tuple[str, ...]
    system: System
    model: Model
    look: Look = Look()

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.estimates[0])

    @property
    def doubts(self) -> tuple[str, ...]:
        return doubts_of(found for row in self.estimates for found in row.values())

    @property
    def rows(self) -> list[dict[str, mpmath.mpf | int | None]]:
        return [{"t": t, **values_of(row)} for t, row in enumerate(self.estimates)]

    def __getitem__(self, name: str) -> list[mpmath.mpf | int | None]:
        if name not in ("t", *self.columns):
            raise InputError(f"There is no column {name}. {suggestion(name, self.columns)}")
        return [row[name] for row in self.rows]


def values_of(row: Mapping[str, Estimate | None]) -> dict[str, mpmath.mpf | None]:
    return {name: found and found.value for name, found in row.items()}


def rows_of(
    step: Step, steps: int, accuracy: Accuracy, carrier: Carrier | None = None
) -> Iterator[tuple[BallRow, str]]:
    """Each row, and the status after it."""
    columns, carrier = [q.symbol for q in step.system.columns], carrier or unproved(step)
    state: Known | None = None
    for t in range(steps + 1):
        following = list(step.following.values()) if t < steps else []
        try:
            row = carrier(t, state, [*columns, *following], accuracy)
        except (Divergent, NoRoot, OutsideDomain, Undefined) as error:
            raise ComputationError(f"At t = {t}: {error}") from None
        reached = {name: row.get(after) for name, after in step.following.items()}
        # A start on the edge is the user's own choice, and is followed as a limit, if it leaves.
        later = {name: row.get(name) for name in step.sizes - set(step.state)}
        status = step.status({name: x for name, x in later.items() if x is not None})
        if not t and status == "collapsed" and all(x is not None for x in reached.values()):
            status = "ok" if step.status(reached) == "ok" else status
        if status == "ok" and any(row[name] is None for name in following):
            status = "diverged"
        yield {name: row[name] for name in columns}, status
        if status != "ok" or t == steps:
            return
        if (status := step.status(reached)) != "ok":
            yield {name: reached.get(name) for name in columns}, status
            return
        state = reached


def _loss_per_step(step: Step) -> int:
    """One bit more where a break moves with the state, as its radius is then in every node. More
    where exponentials cancel, as each has multiplied that radius by its exponent."""
    means = sp.Tuple(*step.formulas.values()).atoms(Expect) if step.state else ()
    rivals = max([1, *[len(mean.integrand.atoms(sp.exp)) for mean in means]]) - 1
    is_rough = any(not is_smooth(mean.integrand) for mean in means)
    return _WHOLE_LOSS[min(len(step.state), 2)] + is_rough + min(2 * rivals, _MOST_CANCELLED)


class _Runs:
    """Runs of one trajectory, until its digits are established."""

    def __init__(self, step: Step, steps: int, progress: Progress | None) -> None:
        self.step, self.steps, self.progress, self.status = step, steps, progress, "ok"

    def rows(self, accuracy: Accuracy, carrier: Carrier | None = None) -> Iterator[BallRow]:
        for t, (row, status) in enumerate(rows_of(self.step, self.steps, accuracy, carrier)):
            self.status = status
            if self.progress:
                self.progress(t + 1, self.steps + 1)
            yield row

    def cells(self, rows: Iterable[BallRow]) -> Cells:
        return {
            (t, name.name): None if x is None else estimate(self.step.k, x)
            for t, row in enumerate(rows)
            for name, x in row.items()
        }

    def enclosed(self, carrier: Carrier, needed: int, extra: int, most: int) -> Cells | None:
        """With as many extra bits as the loss so far foretells, up to `most`."""
        probe = 0 if isinstance(carrier, MeanValue) else _PROBE  # which loses most at first
        while extra <= most:
            rows: list[BallRow] = []
            lacks: list[float] = []
            with collecting() as doubts, suppress(TooWide):
                for row in self.rows(Accuracy(needed + extra), carrier):
                    rows.append(row)
                    lacks.append(self.lack(rows, needed, extra == most))
                    if doubts or lacks[-1] > 0 or len(rows) == probe and self.foretold(lacks) > 0:
                        break
                else:
                    return certified(self.cells(rows))
            if doubts:
                return None
            lack = self.foretold(lacks)
            wanted = extra + int(lack) + 16 if 0 < lack < inf else 2 * extra + needed
            is_last_try = extra < most < wanted and (not probe or lack == inf)
            extra = most if is_last_try else max(wanted, extra * 5 // 4)
        return None

    def lack(self, rows: list[BallRow], needed: int, is_last_try: bool) -> float:
        """Of the last row, in bits.

        What cannot be told from 0 has a bound instead, once that is far down. The first row has
        chased its zeros to the limit, so those need not go as far again.
        """
        k, low = self.step.k, -min(self.step.evaluator.most_extra, _MOST_WHOLE[0])
        first = rows[0] if is_last_try or len(rows) == 1 else {}
        zeros = {n for n, x in first.items() if x is not None and lacking(k, x, needed) == inf}
        lacks = [
            lacking(k, x, needed)
            for name, x in rows[-1].items()
            if x is not None and (is_signed(x) or name not in zeros and k.size(x) > low)
        ]
        return max(lacks, default=-inf)

    def foretold(self, lacks: list[float]) -> float:
        """The lack in the last row, if bits go on being lost as in the later half so far."""
        half, last = len(lacks) // 2, len(lacks) - 1
        if half >= last or inf in (abs(lacks[half]), abs(lacks[last])):
            return lacks[last] if lacks else inf
        loss = max(0, lacks[last] - lacks[half]) / (last - half)
        before = max([0, *[b - a for a, b in pairwise(lacks[:-1]) if a != -inf]])
        if last > 1 and loss > _SUDDEN * (before + 1):  # a collapse, which the run will not outlast
            loss = before
        return lacks[last] + loss * (self.steps - last)

    def established(self, digits: int) -> Cells:
        step, needed = self.step, bits_for(digits)
        dimensions, most = step.evaluator.formulas.dimensions, step.evaluator.most_extra
        with collecting() as doubts:
            if dimensions < 2 and ENGINE.get() == "arb":
                with suppress(ComputationError):
                    loss = max(0, _loss_per_step(step) * self.steps - SPARE) + 4
                    limit = _MOST_WHOLE[dimensions]
                    limit += _RETRIES if loss <= limit else 0
                    if found := self.enclosed(whole(step), needed, loss, limit):
                        return found
                # A step's true faults are raised again below.
                with suppress(Error):
                    loss = 16 + self.steps.bit_length()
                    if not doubts and (found := self.enclosed(MeanValue(step), needed, loss, most)):
                        return found
            reason = "no enclosure could be carried through all the steps"
            return agreed(
                lambda accuracy: self.cells(self.rows(accuracy)), digits, 2 * most, reason
            )


def trajectory(model: Model, digits: int, progress: Progress | None = None) -> Trajectory:
    step = Step(model)
    is_constant = not step.state and step_symbol not in step.inputs
    runs = _Runs(step, 0 if is_constant and "steps" not in model.given else model.steps, progress)
    found, columns = runs.established(digits), step.system.column_names
    rows = tuple(
        {name: found[t, name] for name in columns} for t in range(len(found) // len(columns))
    )
    notes = (*step.system.conventions, *model.notes)
    return Trajectory(rows, runs.status, digits, notes, step.system, model.without_input())
