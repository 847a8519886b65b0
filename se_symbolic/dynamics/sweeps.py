"""The fixed point that is reached, over a grid of one or two parameters."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise, product
from math import isinf

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.dynamics.boundaries import Changes, Pair, changes, crossings
from se_symbolic.dynamics.branch import working_precision
from se_symbolic.dynamics.fixed_points import BY_SEARCH, column_names, finished
from se_symbolic.dynamics.float_rows import float_rows
from se_symbolic.dynamics.phases import phases
from se_symbolic.dynamics.potentials import ABSOLUTE_ERROR, EDGE_ERROR, least, rough_potentials
from se_symbolic.dynamics.rows import Estimates
from se_symbolic.dynamics.search import with_all_points
from se_symbolic.dynamics.step_map import Attractor, Parameters, Point, StepMap, one
from se_symbolic.errors import ComputationError, Error, InputError, suggestion
from se_symbolic.models.model import Model
from se_symbolic.models.potential import POTENTIAL
from se_symbolic.numerics.precision import Estimate
from se_symbolic.numerics.tasks import results_of
from se_symbolic.numerics.trajectory import values_of
from se_symbolic.results import Look, Numerical, Progress
from se_symbolic.threads import exclusive

# Points in one task, whatever the number of workers: fewer where each is dear.
_BATCH, _DEAR_BATCH = 50, 4
_FLOAT_DIGITS = 9
_REMARKS = ("outcome", "reason", "bounds")  # what a row holds beside its numbers


@dataclass(frozen=True)
class GridPoint:
    place: tuple[sp.Expr, ...]  # exact
    attractor: Attractor
    estimates: Estimates
    is_optimal: bool | None = None  # whether the point reached has the least potential
    beats_optimum: bool = False  # its error is smaller, as only an informed start allows


@dataclass(frozen=True, repr=False)
class Sweep(Numerical):
    """`sweep["mse"]` is a column, with None where no fixed point is reached; `sweep["outcome"]`
    says why. The last parameter varies fastest. `status` is ok or interrupted."""

    axes: Mapping[str, tuple[sp.Expr, ...]]
    cells: tuple[GridPoint, ...]
    columns: tuple[str, ...]
    status: str
    digits: int
    notes: tuple[str, ...]
    step_map: StepMap
    look: Look = Look()

    @property
    def model(self) -> Model:
        return self.step_map.model

    @property
    def rows(self) -> list[dict[str, object]]:
        return [
            {
                **dict(zip(self.axes, cell.place, strict=True)),
                **dict.fromkeys(self.columns),
                **values_of(cell.estimates),
                **self.remarks(cell),
            }
            for cell in self.cells
        ]

    def __getitem__(self, name: str) -> list[object]:
        known = (
            *self.axes,
            *self.columns,
            "outcome",
            *(self.remarks(self.cells[0]) if self.cells else ()),
        )
        if name not in known:
            raise InputError(f"There is no column {name}. {suggestion(name, known)}")
        return [row[name] for row in self.rows]

    @cached_property
    def neighbours(self) -> list[Pair]:
        before = [dict(pairwise(sorted(axis, reverse=True))) for axis in self.axes.values()]
        places = dict.fromkeys(cell.place for cell in self.cells)
        return [
            (other, place)
            for place in places
            for i, below in reversed(list(enumerate(before)))
            if (other := (*place[:i], below.get(place[i]), *place[i + 1 :])) in places
        ]

    @property
    def boundary(self) -> list[Pair]:
        """The pairs of neighbouring places that lie on different branches."""
        return list(self.changes)

    @cached_property
    @exclusive
    def changes(self) -> Changes:
        found = {cell.place: cell.attractor for cell in self.cells}
        with working_precision():
            return changes(self.step_map, self.neighbours, found)

    @cached_property
    @exclusive
    def crossings(self) -> np.ndarray:
        """Where the change lies within each pair of the `boundary`."""
        found = {cell.place: cell.attractor for cell in self.cells}
        return crossings(self.step_map, self.changes, found)

    @cached_property
    def phases(self) -> dict[tuple[sp.Expr, ...], str]:
        """Easy, hard or impossible, for a model with a potential."""
        known = [c for c in self.cells if c.is_optimal is not None and not c.beats_optimum]
        names = [q.name for q in self.step_map.system.columns if q.is_error][-1:] if known else []
        errors = {c.place: e.value for c in known for n in names if (e := c.estimates.get(n))}
        is_optimal = {cell.place: bool(cell.is_optimal) for cell in known}
        found = phases(list(self.axes.values()), is_optimal, errors, self.boundary if known else [])
        return found | {cell.place: "impossible" for cell in self.cells if cell.beats_optimum}

    def remarks(self, cell: GridPoint) -> dict[str, str | None]:
        has_phase = POTENTIAL.name in self.columns and "phase" not in (*self.axes, *self.columns)
        phase = {"phase": self.phases.get(cell.place)} if has_phase else {}
        return {"outcome": cell.attractor.outcome, **phase}

    @property
    def doubts(self) -> tuple[str, ...] | None:
        return (BY_SEARCH,)


def _check_names(axes: Iterable[sp.Symbol], columns: Sequence[str]) -> None:
    """A row holds the parameters beside the columns, and in CSV `bounds` becomes one for each."""
    taken = {*columns, *_REMARKS, *[f"bounds_{column}" for column in columns]}
    if clashes := [axis.name for axis in axes if axis.name in taken]:
        raise InputError(
            f"vary: {clashes[0]} is also the name of a column of the result. Rename the parameter."
        )


def _batch(
    step_map: StepMap,
    names: Sequence[sp.Symbol],
    digits: int,
    places: Sequence[tuple[sp.Expr, ...]],
    with_potential: bool = True,
) -> list[GridPoint]:
    parameters = dict(zip(names, np.array(places, float).T, strict=True))
    with_potential = with_potential and step_map.has_potential
    every = with_all_points(step_map, parameters, len(places), listed=with_potential)
    found = [attractor for attractor, _ in every]
    points = {
        i: attractor.point
        for i, attractor in enumerate(found)
        if attractor.point and attractor.outcome == "fixed point"
    }
    rows: dict[int, Estimates] = {}
    if points and digits <= _FLOAT_DIGITS:
        table, good = float_rows(
            step_map, list(points.values()), one(parameters, list(points)), 10.0 ** -(digits + 1)
        )
        columns = [*step_map.system.column_names, "multiplier"]
        for i, values in zip(np.array(list(points))[good], table.T[good], strict=True):
            rows[i] = dict(zip(columns, map(_in_floats, values), strict=True))
    optimal: dict[int, tuple[bool, bool]] = {}
    lost: set[int] = set()  # where the potential may be all that fails
    if with_potential:
        with working_precision():
            listed = [(point, every[i][1]) for i, point in points.items()]
            best = dict(
                zip(points, least(step_map, listed, one(parameters, list(points))), strict=True)
            )
            rows = _with_potentials(step_map, rows, points, parameters, digits)
        lost = {i for i, point in best.items() if isinstance(point, ComputationError)}
        optimal = {
            i: (best[i] == points[i], _is_better(step_map, points[i], best[i]))
            for i in points.keys() - lost
        }
    for i in points.keys() - lost - rows.keys():
        exact = {
            name: sp.N(value, 3 * digits + 60)._to_mpmath(10 * digits + 200)
            for name, value in zip(names, places[i], strict=True)
        }
        try:
            rows[i] = finished(step_map, points[i], exact, digits, with_potential).estimates
        except ComputationError as error:
            found[i] = Attractor("failed", reason=str(error))
            lost |= {i} if with_potential else set()
    if lost and not names:
        return _batch(step_map, names, digits, places, with_potential=False)
    cells = [
        GridPoint(place, attractor, rows.get(i, {}), *optimal.get(i, ()))
        for i, (place, attractor) in enumerate(zip(places, found, strict=True))
    ]
    refused = step_map.refusals(parameters, len(places))
    return [
        _derived_anew(step_map.step.model, names, digits, cell.place)
        if reason or i in lost
        else cell
        for i, (cell, reason) in enumerate(zip(cells, refused, strict=True))
    ]


def _is_better(step_map: StepMap, point: Point, other: object) -> bool:
    """A Bayes-optimal model's coordinate is an error, or on the Bayes line falls with one."""
    if not (step_map.is_rising and isinstance(other, Point)) or point == other:
        return False
    return bool(point.at > other.at if step_map.chart.bounded else point.at < other.at)


def _with_potentials(
    step_map: StepMap,
    rows: Mapping[int, Estimates],
    points: Mapping[int, Point],
    parameters: Parameters,
    digits: int,
) -> dict[int, Estimates]:
    """The rows for which floats give its digits. A model's own potential is stationary, so a rough
    point serves."""
    named = step_map.model.named_potential
    if named or step_map.has_infinite_potential:
        return {
            i: {**row, POTENTIAL.name: row[named] if named else None} for i, row in rows.items()
        }
    values = rough_potentials(step_map, [points[i] for i in rows], one(parameters, list(rows)))
    return {
        i: {**row, POTENTIAL.name: _in_floats(value)}
        for (i, row), value in zip(rows.items(), values, strict=True)
        if (EDGE_ERROR if points[i].on_edge else ABSOLUTE_ERROR) < abs(value) / 10 ** (digits + 1)
    }


def _in_floats(value: float) -> Estimate | None:
    return None if isinf(value) else Estimate(mpmath.mpf(value), mpmath.mpf(0))


def _derived_anew(
    model: Model, names: Sequence[sp.Symbol], digits: int, place: tuple[sp.Expr, ...]
) -> GridPoint:
    """Where the general formulas do not hold, as those of geometric(kappa) at kappa = 1, or the
    potential with no noise."""
    try:
        there = replace(model, values={**model.values, **dict(zip(names, place, strict=True))})
        (cell,) = _batch(StepMap(there), (), digits, [()])
    except Error as error:
        return GridPoint(place, Attractor("failed", reason=str(error)), {})
    return replace(cell, place=place)


def sweep(
    model: Model,
    axes: Mapping[sp.Symbol, tuple[sp.Expr, ...]],
    digits: int,
    executor: Executor | None,
    progress: Progress | None,
) -> Sweep:
    ranges = {name: (float(min(values)), float(max(values))) for name, values in axes.items()}
    step_map = StepMap(model, ranges)
    columns = tuple(column_names(step_map, step_map.has_potential))
    _check_names(axes, columns)
    places = list(product(*axes.values()))
    is_dear = digits > _FLOAT_DIGITS or step_map.formulas.formulas.dimensions > 1
    size = _DEAR_BATCH if is_dear else _BATCH
    batches = [places[i : i + size] for i in range(0, len(places), size)]
    cells, status = [], "ok"
    try:
        for batch in results_of(
            partial(_batch, step_map, tuple(axes), digits), batches, executor, progress
        ):
            cells += batch
    except KeyboardInterrupt:
        status = "interrupted"
    named = {name.name: values for name, values in axes.items()}
    return Sweep(
        named,
        tuple(cells),
        columns,
        status,
        digits,
        (*step_map.system.conventions, *model.notes),
        step_map,
    )
