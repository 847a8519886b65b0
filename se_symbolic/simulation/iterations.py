"""The real iteration of each built-in model.

An iteration shares the user's functions with the prediction, and none of its formulas.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.symbols import W, rho, sigma, tau
from se_symbolic.laws.spectra import SPECTRA
from se_symbolic.models.model import Model
from se_symbolic.simulation.experiment import Experiment
from se_symbolic.simulation.matrices import rotations
from se_symbolic.simulation.measuring import Matrix, Measured, Measurement, inner, regress
from se_symbolic.simulation.setup import Setup, make_setup
from se_symbolic.systems.parameters import require_values

_ROUNDING = 1e-24  # of a mean square: all that a linear f leaves once its divergence is removed


def recursion(run: Experiment) -> Iterator[Measurement]:
    U, z = run.rotation(), run.normal()
    z *= np.sqrt(run.start["sigma2"] / inner(z))
    while True:
        row = {"sigma2": inner(z)}
        p = U(z)
        g = run.value("g", row, p)
        (row["div_g"],) = regress(g, p)
        u = run.value("c_g", row) * (g - run.value("removed", row) * row["div_g"] * p)
        r = U.T(u)
        row["tau2"] = inner(r)
        f = run.value("f", row, r)
        (row["div_f"],) = regress(f, r)
        z = run.value("c_f", row) * (f - run.value("removed", row) * row["div_f"] * r)
        yield row, {"p_in": p, "p_out": u, "z_in": r, "z_out": z}


def amp(run: Experiment) -> Iterator[Measurement]:
    A, signal = run.gaussian(variance_over=run.setup.m), run.signal()
    clean = A(signal)
    y = clean + np.sqrt(run.value("noise", {})) * run.normal(clean)
    s, onsager = estimate_with_error(run, signal), np.zeros_like(y)
    while True:
        row = {"v": inner(s - signal)}
        e = y - A(s) + onsager
        r = s + A.T(e)
        s = denoise(run, row, r, signal)
        onsager = row["div_f"] * len(s) / len(e) * e
        yield row, {"error": r - signal}


def oamp(run: Experiment) -> Iterator[Measurement]:
    (eigenvalues, V), signal = run.spectral(), run.signal()
    # In the singular vectors, A is diag(gains) V, and the noise is still white.
    gains, seen = np.sqrt(eigenvalues), eigenvalues > 0
    y = gains * V(signal) + np.sqrt(run.value("noise", {})) * run.normal()
    s = estimate_with_error(run, signal)
    while True:
        row = {"v": inner(s - signal)}
        h = np.zeros_like(gains)
        h[seen] = run.value("h", row, eigenvalues[seen])
        r = s + V.T(h * gains * (y - gains * V(s))) / inner(eigenvalues, h)
        f = denoise(run, row, r, signal)
        free = f - row["div_f"] * r
        if not run.is_optimal("c_f"):
            row["c_f"] = float(run.value("c_f", row))
        else:
            row["c_f"] = regress(signal, free)[0] if inner(free) > _ROUNDING * inner(f) else 0.0
        s = row["c_f"] * free
        yield row, {"error": r - signal}


def gamp(run: Experiment) -> Iterator[Measurement]:
    A = run.gaussian(variance_over=run.setup.n)
    signal, clean, observed, s = observe(run, A)
    p, delta = A(s), len(clean) / len(signal)
    while True:
        row, u = measure(run, clean, observed, p)
        r = A.T(u) / delta - row["div_g"] * s
        s = denoise(run, row, r, signal)
        yield row, {"p": p, "error": r - row["gain"] * signal}
        p = A(s) - row["div_f"] / delta * u


def observed(run: Experiment) -> Iterator[Measurement]:
    A = run.columns()
    signal, clean, observed, s = observe(run, A)
    p, delta = A(s), len(clean) / len(signal)
    while True:
        row, g = measure(run, clean, observed, p)
        c_g = run.value("c_g", row)
        u = c_g * (g - row["div_g"] * p)
        row["gain"] *= float(c_g)
        r = A.T(u) / delta
        free = A(denoise(run, row, r, signal)) - row["div_f"] / delta * u
        row["c_f"] = (
            regress(clean, free)[0] if run.is_optimal("c_f") else float(run.value("c_f", row))
        )
        yield row, {"p": p, "error": r - row["gain"] * signal}
        p = row["c_f"] * free


def spiked(run: Experiment) -> Iterator[Measurement]:
    G, signal, strength = run.symmetric(), run.signal(), np.sqrt(run.value("snr", {}))
    s, onsager = estimate_with_overlap(run, signal), np.zeros_like(signal)
    while True:
        row = {"overlap": inner(signal, s), "sigma2": inner(s)}
        row["gain"] = float(strength * row["overlap"])
        r = row["gain"] * signal + G(s) - onsager  # the first two terms are Y s/sqrt(n)
        s, onsager = denoise(run, row, r, signal), s * row["div_f"]
        yield row, {"error": r - row["gain"] * signal}


def denoise(run: Experiment, row: Measured, r: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """f(r), with tau2, div_f and mse measured into the row."""
    error = r - row.get("gain", 1.0) * signal
    row["tau2"] = inner(error)
    f = run.value("f", row, r)
    # On the error alone, the signal's chance overlap with it would swamp a small divergence.
    row["div_f"] = regress(f, error, signal)[0]
    row["mse"] = inner(f - signal)
    return f


def estimate_with_error(run: Experiment, signal: np.ndarray) -> np.ndarray:
    """An estimate whose mean squared error is the start's v. It is 0 if that is rho."""
    v, power = run.start["v"], float(run.value("rho", {}))
    kept = max(0.0, 1 - v / power)
    return kept * signal + np.sqrt(v * kept + max(0.0, v - power)) * run.normal()


def observe(run: Experiment, A: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The signal, A times it, the observations, and an estimate with the start's covariance."""
    if run.start["sigma2"] and not run.start["gap"]:
        raise InputError(
            "At this start the estimate is a multiple of A x, so the gain and the divergence of g "
            "cannot be measured apart. To simulate, start with overlap**2 below rho*sigma2."
        )
    signal = run.signal()
    clean, estimate = A(signal), estimate_with_overlap(run, signal)
    observed = run.observations(clean, lambda: run.rng.standard_normal(len(clean)))
    return signal, clean, observed, estimate


def estimate_with_overlap(run: Experiment, signal: np.ndarray) -> np.ndarray:
    """An estimate with the start's covariance."""
    power = float(run.value("rho", {}))
    spread = np.sqrt(run.start["gap"] / power)
    return run.start["overlap"] / power * signal + spread * run.normal()


def measure(
    run: Experiment, clean: np.ndarray, observed: np.ndarray, p: np.ndarray
) -> tuple[Measured, np.ndarray]:
    """g(y, p), and a row with the state and both Stein terms."""
    row = {"overlap": inner(clean, p), "sigma2": inner(p)}
    row["var_z"] = inner(clean - regress(clean, p)[0] * p)
    g = run.value("g", row, observed, p)
    row["gain"], row["div_g"] = regress(g, clean, p)
    return row, g


@dataclass(frozen=True)
class Iteration:
    run: Callable[[Experiment], Iterator[Measurement]]
    matrix: str | None  # the only kind that it runs on, if it takes no rotation
    # For each vector of a step its predicted law, and the function that it then passes, if any.
    vectors: Mapping[str, tuple[sp.Expr, str | None]]
    scales: Mapping[str, sp.Expr] = field(default_factory=dict)  # of columns that may be near 0


_ERROR = {"error": (tau * W, None)}
_WITH_P, _OVERLAP = {"p": (sigma * W, None), **_ERROR}, {"overlap": sp.sqrt(rho) * sigma}
_IN_AND_OUT = {
    **{"p_in": (sigma * W, None), "p_out": (sigma * W, "g")},
    **{"z_in": (tau * W, None), "z_out": (tau * W, "f")},
}
ITERATIONS = {
    "recursion": Iteration(recursion, None, _IN_AND_OUT),
    "amp": Iteration(amp, "gaussian", _ERROR),
    "oamp": Iteration(oamp, None, _ERROR),
    "gamp": Iteration(gamp, "gaussian", _WITH_P, _OVERLAP),
    "observed": Iteration(observed, None, _WITH_P, _OVERLAP),
    "spiked": Iteration(spiked, "symmetric", _ERROR, _OVERLAP),
}


def setup_for(model: Model, n: Any, trials: Any, seed: Any, matrix: Any) -> Setup:
    if model.family.name not in ITERATIONS:
        raise InputError("A custom model has no matrices, so it cannot be simulated. Use evolve.")
    settings, own = model.evaluated().settings, ITERATIONS[model.family.name].matrix
    names, delta = (own,) if own else rotations(model.field), None
    if "spectrum" not in settings or settings["spectrum"].name in SPECTRA:  # else it is the shape
        shape = substitute(settings.get("delta", sp.S.One), model.values)
        require_values(shape.free_symbols, keys=["delta"])
        delta = float(shape)
    return make_setup(names, delta, model.steps, n, trials, seed, matrix, model.field)
