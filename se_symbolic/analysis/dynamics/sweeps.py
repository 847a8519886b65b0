"""The fixed point that is reached, over a grid of one or two parameters."""

import pickle
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from math import isinf

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.analysis.dynamics.finishing import Row
from se_symbolic.analysis.dynamics.fixed_points import finished
from se_symbolic.analysis.dynamics.readings import readings
from se_symbolic.analysis.dynamics.search import fates, separation
from se_symbolic.analysis.dynamics.step_map import Fate, StepMap, one
from se_symbolic.errors import ComputationError, InputError, suggestion
from se_symbolic.models.model import Model
from se_symbolic.numerics.precision import Estimate
from se_symbolic.numerics.tasks import results_of
from se_symbolic.numerics.trajectory import values_of
from se_symbolic.results import Progress, Result

_BATCH = 50  # points in one task, whatever the number of workers
_FLOAT_DIGITS = 9


@dataclass(frozen=True)
class Cell:
    place: tuple[sp.Expr, ...]  # exact
    fate: Fate
    estimates: Row


@dataclass(frozen=True, repr=False)
class Sweep(Result):
    """`sweep["mse"]` is a column, with None where no fixed point is reached; `sweep["outcome"]`
    says why. The last parameter varies fastest. `status` is ok or interrupted."""

    axes: Mapping[str, tuple[sp.Expr, ...]]
    cells: tuple[Cell, ...]
    columns: tuple[str, ...]
    shown: str  # the column that a plot draws
    status: str
    digits: int
    notes: tuple[str, ...]

    @property
    def rows(self) -> list[dict[str, object]]:
        return [
            {
                **dict(zip(self.axes, cell.place, strict=True)),
                **dict.fromkeys(self.columns),
                **values_of(cell.estimates),
                "outcome": cell.fate.outcome,
            }
            for cell in self.cells
        ]

    def __getitem__(self, name: str) -> list[object]:
        known = (*self.axes, *self.columns, "outcome")
        if name not in known:
            raise InputError(f"There is no column {name}. {suggestion(name, known)}")
        return [row[name] for row in self.rows]

    @property
    def boundary(self) -> list[tuple[tuple[sp.Expr, ...], tuple[sp.Expr, ...]]]:
        """The pairs of neighbouring places that lie on different branches."""
        size, pairs = len(list(self.axes.values())[-1]), []
        for i, cell in enumerate(self.cells):
            for other in [self.cells[i - 1]] * (i % size > 0) + [
                self.cells[i - size] if i >= size else cell
            ]:
                a, b = other.fate, cell.fate
                if separation(a, b) > (1 if a.branch != b.branch else 5) and "failed" not in (
                    a.outcome,
                    b.outcome,
                ):
                    pairs.append((other.place, cell.place))
        return pairs


@lru_cache(maxsize=4)
def _compiled(problem: bytes) -> StepMap:
    """Once in each worker."""
    return StepMap(*pickle.loads(problem))


def _batch(
    problem: bytes, names: Sequence[sp.Symbol], digits: int, places: Sequence[tuple[sp.Expr, ...]]
) -> list[Cell]:
    step_map = _compiled(problem)
    parameters = dict(zip(names, np.array(places, float).T, strict=True))
    found = fates(step_map, parameters, len(places))
    points = {
        i: fate.point
        for i, fate in enumerate(found)
        if fate.point and fate.outcome == "fixed point"
    }
    rows: dict[int, Row] = {}
    if points and digits <= _FLOAT_DIGITS:
        table, good = readings(
            step_map, list(points.values()), one(parameters, list(points)), 10.0 ** -(digits + 1)
        )
        columns = [*step_map.system.columns, "multiplier"]
        for i, values in zip(np.array(list(points))[good], table.T[good], strict=True):
            rows[i] = {
                c: None if isinf(v) else Estimate(mpmath.mpf(v), mpmath.mpf(0))
                for c, v in zip(columns, values, strict=True)
            }
    for i in points.keys() - rows.keys():
        exact = {
            name: sp.N(value, 3 * digits + 60)._to_mpmath(10 * digits + 200)
            for name, value in zip(names, places[i], strict=True)
        }
        try:
            rows[i] = finished(step_map, points[i], exact, digits).estimates
        except ComputationError as error:
            found[i] = Fate("failed", reason=str(error))
    return [
        Cell(place, fate, rows.get(i, {}))
        for i, (place, fate) in enumerate(zip(places, found, strict=True))
    ]


def sweep(
    model: Model,
    axes: Mapping[sp.Symbol, tuple[sp.Expr, ...]],
    digits: int,
    executor: Executor | None,
    progress: Progress | None,
) -> Sweep:
    problem = pickle.dumps((model.freeing(axes).evaluated(), tuple(axes)))
    system = _compiled(problem).system
    places = list(product(*axes.values()))
    batches = [places[i : i + _BATCH] for i in range(0, len(places), _BATCH)]
    cells, status = [], "ok"
    try:
        for batch in results_of(
            partial(_batch, problem, tuple(axes), digits), batches, executor, progress
        ):
            cells += batch
    except KeyboardInterrupt:
        status = "interrupted"
    shown = "mse" if "mse" in system.columns else system.state[-1]
    named = {name.name: values for name, values in axes.items()}
    return Sweep(
        named,
        tuple(cells),
        (*system.columns, "multiplier"),
        shown,
        status,
        digits,
        (*system.conventions, *model.notes),
    )
