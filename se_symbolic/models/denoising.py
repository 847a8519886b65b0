"""The half step that the four models with a signal share: f applied to R = gain*X + tau*W."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from se_symbolic.calculus.steps import Context, Mean
from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.symbols import X, f_hat, mse, rho, tau, x
from se_symbolic.laws.priors import Prior
from se_symbolic.models.laboratory import Laboratory, Row, inner, regress
from se_symbolic.models.system import Equation, slot

Formula: TypeAlias = sp.Expr | Callable[[Context], sp.Expr]


@dataclass(frozen=True)
class Denoising:
    f: sp.Expr
    stable: sp.Expr | None
    equations: tuple[Equation, ...]  # div_f and mse
    cross: Formula  # E X f(R)
    square: Formula  # E f(R)**2
    bias: Formula  # E X (f(R) - X)

    @property
    def is_linear(self) -> bool:
        """Then nothing is left once the divergence is removed, and no factor is the optimal one."""
        line = coefficients(self.f, x, 1)
        return bool(line) and factor(self.f.xreplace({x: 0})) == 0


def power_of(prior: Prior) -> Equation:
    return Equation("rho", prior.rho, meaning=Mean(X**2))


def denoising(prior: Prior, f: Any, gain: sp.Expr) -> Denoising:
    h, stable = prior.posterior_mean(gain) if f == "mmse" else (f, None)
    if f == "mmse" and not prior.is_gaussian:
        # A posterior mean is orthogonal to its error, and its slope is the posterior variance.
        equations = (
            Equation("mse", prior.mmse(gain), meaning=Mean((f_hat(slot("R")) - X) ** 2)),
            Equation("div_f", gain * mse / tau**2),
        )
        return Denoising(h, stable, equations, rho - mse, rho - mse, -mse)

    def cross(context: Context) -> sp.Expr:
        return prior.cross(h, gain, context)

    def square(context: Context) -> sp.Expr:
        return prior.mean(h**2, gain, context)

    equations = (
        Equation("div_f", lambda context: prior.slope(h, gain, context)),
        Equation("mse", lambda context: square(context) - 2 * cross(context) + prior.rho),
    )
    return Denoising(
        h, stable, equations, cross, square, lambda context: cross(context) - prior.rho
    )


def denoise(lab: Laboratory, row: Row, r: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """f(r), with tau2, div_f and mse measured into the row."""
    error = r - row.get("gain", 1.0) * signal
    row["tau2"] = inner(error)
    f = lab.value("f", row, r)
    # On the error alone, the signal's chance overlap with it would swamp a small divergence.
    row["div_f"] = regress(f, error, signal)[0]
    row["mse"] = inner(f - signal)
    return f


def first_estimate(lab: Laboratory, signal: np.ndarray, power: float) -> np.ndarray:
    """An estimate whose mean squared error is the start's v. It is 0 if that is rho."""
    v = lab.start["v"]
    kept = max(0.0, 1 - v / power)
    return kept * signal + np.sqrt(v * kept + max(0.0, v - power)) * lab.normal()
