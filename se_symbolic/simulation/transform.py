"""Trials of U^T g(U a), beside its Stein decomposition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.models.laboratory import inner, regress
from se_symbolic.numerics.vectorised import quick_function
from se_symbolic.results import Result
from se_symbolic.simulation.matrices import ROTATIONS, explicit
from se_symbolic.simulation.setup import Setup
from se_symbolic.simulation.trials import distance, normal_quantiles
from se_symbolic.simulation.verdict import Statistic, verdict


@dataclass(frozen=True, repr=False)
class Transform(Result):
    """`distance` is that of the entries of the residual vector from their Gaussian law."""

    statistics: Mapping[str, Statistic]
    distance: float
    samples: Mapping[str, tuple[np.ndarray, np.ndarray]]
    verdict: str
    failed_trials: int
    setup: Setup
    digits: int


def transform(
    g: sp.Expr, law: Gaussian, predicted: Sequence[mpmath.mpf], setup: Setup, digits: int
) -> Transform:
    """`predicted` holds the slopes, then the residual."""
    function, measured, distances = quick_function(g), [], []
    variances, axes = np.linalg.eigh(np.array(law.covariance, float))
    spreads = np.sqrt(np.diag(np.array(law.covariance, float)))
    law_of_residual = np.sqrt(float(predicted[-1])) * normal_quantiles(setup.n)
    samples: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for rng in setup.generators():
        U = ROTATIONS[setup.matrix](setup.n, rng) if setup.array is None else explicit(setup.array)
        # Vectors with exactly the stated inner products, and entries that are far from Gaussian.
        basis = np.linalg.qr(rng.choice([-1.0, 1.0], size=(setup.n, len(variances))))[0]
        a = axes * np.sqrt(np.maximum(variances, 0) * setup.n) @ basis.T
        inputs = {
            x: float(m) + U(row) for x, m, row in zip(law.variables, law.means, a, strict=True)
        }
        with np.errstate(all="ignore"):
            output = U.T(function(inputs))
            slopes = regress(output, *a)
            residual = output - np.dot(slopes, a)
            if np.isfinite(inner(residual)):
                measured.append([*slopes, inner(residual)])
                distances.append(distance(residual, law_of_residual))
                samples = samples or {"residual": (residual, law_of_residual)}
    names = [*[f"slope {x.name}" for x in law.variables], "residual"]
    statistics = {
        name: Statistic.of(predicted[i], [row[i] for row in measured])
        for i, name in enumerate(names)
    }
    size = np.sqrt(float(predicted[-1])) + np.abs(np.array(predicted[:-1], float)) @ spreads
    scales = [
        *(size / np.where(spreads > 0, spreads, np.inf)),
        max(float(predicted[-1]), 1e-20 * size**2),
    ]
    judged = [
        (found, scale) for found, scale in zip(statistics.values(), scales, strict=True) if scale
    ]
    failed = setup.trials - len(measured)
    outcome = verdict(judged, setup.n, setup.trials, failed)
    return Transform(
        statistics, float(np.mean(distances or [np.nan])), samples, outcome, failed, setup, digits
    )
