"""What every law has, and what their makers share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import sympy as sp

from se_symbolic import limits
from se_symbolic.calculus.slopes import without_jumps
from se_symbolic.calculus.steps import Context
from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.symbols import X, private

if TYPE_CHECKING:
    import numpy as np

Requirement = tuple[sp.Basic, str]  # a condition, and what to say if it fails
Table = Sequence[Sequence[sp.Expr]]
NOISE = private("noise")  # the standard normal of an observation


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """`generic` is what its formulas take for granted, such as that a width is not 0. Where values
    break that, the law is made anew from those values, and is the limit.

    A law is its `normals`, which the Gaussian rules average, and a rest, which it averages itself.
    """

    requirements: tuple[Requirement, ...] = ()
    generic: tuple[sp.Basic, ...] = field(default=())

    is_verified: bool = True  # or its density may be negative at values that its requirements allow
    is_gaussian = False
    has_rest = True

    @property
    def normals(self) -> Sequence[Any]:
        """The weight, the mean and the variance of each Gaussian component and each atom."""
        return ()

    def mean(self, h: sp.Expr, variable: sp.Symbol, context: Context) -> sp.Expr:
        """What the rest adds to E h(variable)."""
        raise NotImplementedError

    def mean_with_jumps(self, h: sp.Expr, variable: sp.Symbol, context: Context) -> sp.Expr:
        """The same for an h with slopes. Only a law with a density can count their jumps."""
        return self.mean(without_jumps(h, [variable], context.facts), variable, context)

    def observed_mean(
        self,
        weight: sp.Expr,
        h: sp.Lambda,
        seen: Observation,
        signal: sp.Symbol,
        context: Context,
    ) -> sp.Expr | None:
        """What the rest adds to E[weight * h(R)], for a weight of degree 2 in ARGUMENT and NOISE,
        if it has a shorter way than a mean over each variable."""
        return None

    @property
    def finite_power(self) -> list[Requirement]:
        """What a finite E X**2 requires."""
        return []

    def posterior_mean(
        self, seen: Observation, r: sp.Expr, signal: sp.Symbol = X
    ) -> tuple[sp.Expr, sp.Expr]:
        """E[signal | R = r] as it is best read, and as it is best computed."""
        raise InputError("No posterior mean is derived for this law. Give a formula.")

    def mmse(self, seen: Observation, signal: sp.Symbol) -> sp.Expr:
        """E Var(signal | R)."""
        raise InputError("No posterior mean is derived for this law. Give a formula.")

    def supports(self) -> list[tuple[sp.Expr | None, sp.Expr | None]]:
        """Closed ranges that hold all of its values. None is an open end."""
        raise NotImplementedError

    def values(self, levels: np.ndarray) -> np.ndarray:
        """Entries with this law, from levels that are uniform on (0, 1)."""
        raise NotImplementedError


class Observation(NamedTuple):
    """R = gain*X + spread*W."""

    gain: sp.Expr
    spread: sp.Expr


def still_open(requirements: Iterable[Requirement]) -> tuple[Requirement, ...]:
    """Those that depend on parameters. One that already fails is refused."""
    found = tuple(need for need in requirements if need[0] != sp.true)
    for condition, why in found:
        if condition == sp.false:
            raise InputError(why)
    return found


def weighted_rows(table: Table, columns: tuple[str, ...]) -> tuple[Table, list[Requirement]]:
    """The rows, and what their weights must satisfy."""
    shaped = all(isinstance(row, tuple | sp.Tuple) and len(row) == len(columns) for row in table)
    cells = [pair for row in table for pair in zip(row, columns, strict=True)] if shaped else []
    if not (cells and all(isinstance(cell, sp.Expr) or name == "law" for cell, name in cells)):
        raise InputError(f"Write the rows as [({', '.join(columns)}), ...].")
    if len(table) > limits.COMPONENTS:
        raise InputError(f"There are more rows than the limit of {limits.COMPONENTS}.")
    weights = [row[columns.index("weight")] for row in table]
    total = factor(sp.Add(*weights))
    unsummed = [] if total == 1 else [total]
    requirements = [(sp.Eq(s, 1), f"The weights must sum to 1, not {s}.") for s in unsummed]
    requirements += [(weight >= 0, "A weight must not be negative.") for weight in weights]
    return table, requirements


def shares(weights: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each level in (0, 1), whose share of that interval it lies in, and how far along."""
    import numpy as np  # slow to import

    ends = np.cumsum(weights)
    chosen = np.searchsorted(ends[:-1], levels)
    return chosen, np.clip(1 - (ends[chosen] - levels) / weights[chosen], 1e-16, 1 - 1e-16)


def drawn(parts: Sequence[Any], masses: Sequence[sp.Expr], levels: np.ndarray) -> np.ndarray:
    """From a mixture of parts that have quantiles."""
    import numpy as np  # slow to import

    chosen, within = shares(np.array([mass.evalf() for mass in masses], dtype=float), levels)
    found = np.empty(np.shape(levels))
    for i, part in enumerate(parts):
        found[chosen == i] = part.quantiles(within[chosen == i])
    return found
