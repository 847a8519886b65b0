"""The laboratory of one trial: its random draws, and the user's functions in NumPy."""

from collections.abc import Mapping

import numpy as np

from se_symbolic.expressions.symbols import eig, t, w, z
from se_symbolic.models.laboratory import Matrix, Row
from se_symbolic.models.system import System, in_slots, slot
from se_symbolic.numerics.vectorised import quick_function
from se_symbolic.simulation.matrices import ROTATIONS, explicit, first_columns
from se_symbolic.simulation.setup import Setup

_VARIABLES = {"channel": (z, w), "h": (eig,)}


class Bench:
    def __init__(self, system: System, setup: Setup, rng: np.random.Generator) -> None:
        self.system, self.setup, self.rng = system, setup, rng
        self.start: Mapping[str, float] = {
            name: float(value) for name, value in system.start.items()
        }
        self.t = 0

    def normal(self, like: np.ndarray | None = None) -> np.ndarray:
        return self.rng.standard_normal(self.setup.n if like is None else len(like))

    def signal(self) -> np.ndarray:
        """One entry from each n-th of the prior, shuffled. The prediction is for a signal whose
        entries have the prior's law, and with independent draws they would only be near it."""
        levels = (self.rng.permutation(self.setup.n) + self.rng.random(self.setup.n)) / self.setup.n
        return self.signal_at(levels)

    def signal_at(self, levels: np.ndarray) -> np.ndarray:
        return self.system.constants["prior"].values(levels)

    def value(self, name: str, row: Row, *vectors: np.ndarray) -> np.ndarray:
        if function := self.system.functions.get(name):
            expr, variables = function.computed, function.variables
        else:
            expr, variables = self.system.constants[name], _VARIABLES.get(name, ())
        inputs = {t: self.t, slot("rho"): float(self.system.constants.get("rho", 1))}
        inputs |= {slot(key): value for key, value in row.items()}
        return quick_function(in_slots(expr))(inputs | dict(zip(variables, vectors, strict=True)))

    def is_optimal(self, name: str) -> bool:
        return self.system.constants[name] == "optimal"

    def _rotation(self, size: int) -> Matrix:
        return ROTATIONS[self.setup.matrix](size, self.rng)

    def rotation(self) -> Matrix:
        array = self.setup.array
        return self._rotation(self.setup.n) if array is None else explicit(array)

    def columns(self) -> Matrix:
        m, n, array = self.setup.m, self.setup.n, self.setup.array
        return (
            first_columns(self._rotation(m), m, n, self.rng) if array is None else explicit(array)
        )

    def gaussian(self, per: str) -> Matrix:
        array = self.setup.array
        if array is None:
            array = self.rng.standard_normal((self.setup.m, self.setup.n))
            array /= np.sqrt(getattr(self.setup, per))
        return explicit(array)

    def spectral(self) -> tuple[np.ndarray, Matrix]:
        if self.setup.array is not None:
            eigenvalues, rows = self.setup.decomposition
            return eigenvalues, explicit(rows)
        eigenvalues = self.system.constants["spectrum"].eigenvalues(
            self.setup.n, self.setup.m / self.setup.n
        )
        return self.rng.permutation(eigenvalues), self.rotation()
