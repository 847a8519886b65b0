"""One trial's random draws, and the user's functions in NumPy."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import COMPLEX
from se_symbolic.expressions.symbols import eig, rho, t, w, z
from se_symbolic.laws.channel_form import Channel
from se_symbolic.laws.named import distribution
from se_symbolic.models.model import Model
from se_symbolic.models.oamp import eigenvalue_law, linear_filter
from se_symbolic.numerics.complex_arrays import in_either_field
from se_symbolic.numerics.sympy_hooks import standalone
from se_symbolic.numerics.vectorised import quick_function
from se_symbolic.simulation.matrices import ROTATIONS, explicit, first_columns
from se_symbolic.simulation.measuring import Matrix, Measured, normal
from se_symbolic.simulation.observing import observations
from se_symbolic.simulation.setup import Setup
from se_symbolic.systems.derivation import derived_functions


class Experiment:
    """For a model whose values are written in."""

    def __init__(self, model: Model, setup: Setup, rng: np.random.Generator) -> None:
        self.settings, self.setup, self.rng, self.t = model.settings, setup, rng, 0
        self.system, facts = model.system()
        self.start: Mapping[str, float] = {s.name: float(e) for s, e in self.system.start.items()}
        self.functions = {
            f.used: replace(f, definition=f.stable or f.definition)
            for f in derived_functions(self.system, facts)
        }
        self.constants = {k: s for k, s in self.settings.items() if isinstance(s, sp.Expr)}
        self.constants["removed"] = sp.Integer(self.settings.get("divergence_free", True))
        if "prior" in self.settings:
            self.constants["rho"] = distribution(self.settings["prior"]).rho
        if "linear" in self.settings:
            self.constants["h"] = linear_filter(self.settings["linear"], self.settings["noise"])

    def normal(self, like: np.ndarray | None = None) -> np.ndarray:
        return normal(self.rng, self.setup.n if like is None else len(like), self.setup.field)

    def signal(self) -> np.ndarray:
        """One entry from each n-th of the prior, shuffled. The prediction is for a signal whose
        entries have the prior's law, and with independent draws they would only be near it."""
        levels = (self.rng.permutation(self.setup.n) + self.rng.random(self.setup.n)) / self.setup.n
        return self.signal_at(levels)

    def signal_at(self, levels: np.ndarray) -> np.ndarray:
        return distribution(self.settings["prior"]).values(levels)

    def value(self, name: str, row: Measured, *vectors: np.ndarray) -> np.ndarray:
        """A function as it is given, or a key of the model, at the measurements so far."""
        if function := self.functions.get(name):
            return self.evaluate(
                function.given, row, dict(zip(function.variables, vectors, strict=True))
            )
        variables = (eig,) if name == "h" else ()
        return self.evaluate(
            standalone(self.constants[name]), row, dict(zip(variables, vectors, strict=True))
        )

    def observations(self, clean: np.ndarray, draw: Callable[[], np.ndarray]) -> np.ndarray:
        """`draw` gives real standard normals."""
        channel, field = Channel.of(self.settings["channel"]), self.setup.field
        if channel.is_law and channel.output.name == COMPLEX:
            raise InputError(
                f"simulate cannot draw from {channel}. Write it as a formula in z and w."
            )

        def value(expr: sp.Expr, real: Mapping[sp.Symbol, np.ndarray]) -> np.ndarray:
            at = {field(name) if name in (z, w) else name: array for name, array in real.items()}
            if field is Field.COMPLEX and w in real:
                at[field(w)] = (real[w] + 1j * draw()) / np.sqrt(2)
            return self.evaluate(expr, {}, at)

        return observations(channel, clean, draw, value)

    def evaluate(
        self, expr: sp.Expr, row: Measured, vectors: Mapping[sp.Symbol, np.ndarray]
    ) -> np.ndarray:
        inputs = {t: self.t, rho: float(self.constants.get("rho", 1))}
        inputs |= {name: row[name.name] for name in self.system.quantities if name.name in row}
        return in_either_field(quick_function, self.system.without_roots(expr))(
            {**inputs, **vectors}
        )

    def is_optimal(self, name: str) -> bool:
        """Whether a factor is to be fitted on the vectors."""
        return self.settings[name] == "optimal"

    def _rotation(self, size: int) -> Matrix:
        return ROTATIONS[self.setup.matrix](size, self.rng, self.setup.field)

    def rotation(self) -> Matrix:
        array = self.setup.array
        return self._rotation(self.setup.n) if array is None else explicit(array)

    def columns(self) -> Matrix:
        m, n, array = self.setup.m, self.setup.n, self.setup.array
        return (
            first_columns(self._rotation(m), m, n, self.rng) if array is None else explicit(array)
        )

    def gaussian(self, variance_over: int) -> Matrix:
        """Its entries have the variance 1/variance_over."""
        array = self.setup.array
        if array is None:
            array = normal(self.rng, (self.setup.m, self.setup.n), self.setup.field)
            array /= np.sqrt(variance_over)
        return explicit(array)

    def symmetric(self) -> Matrix:
        """Noise with unit variance off the diagonal, over sqrt(n)."""
        array, n = self.setup.array, self.setup.n
        if array is None:
            array = self.rng.standard_normal((n, n))
            array = (array + array.T) / np.sqrt(2 * n)
        elif not np.allclose(array, array.T):
            raise InputError("For spiked the matrix is the noise G/sqrt(n), and must be symmetric.")
        return explicit(array)

    def spectral(self) -> tuple[np.ndarray, Matrix]:
        if self.setup.array is not None:
            eigenvalues, rows = self.setup.decomposition
            return eigenvalues, explicit(rows)
        shape = sp.Rational(self.setup.m, self.setup.n)
        law = distribution(eigenvalue_law(self.settings["spectrum"], shape))
        eigenvalues = law.values((np.arange(self.setup.n) + 0.5) / self.setup.n)
        return self.rng.permutation(eigenvalues), self.rotation()
