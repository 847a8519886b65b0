"""Trials of U^T g(U a), beside its Stein decomposition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import mpmath
import numpy as np
import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.expressions.complex import Field
from se_symbolic.numerics.complex_arrays import Function, in_either_field
from se_symbolic.numerics.vectorised import quick_function
from se_symbolic.results import Result
from se_symbolic.simulation.matrices import ROTATIONS, explicit
from se_symbolic.simulation.measuring import inner, normal_quantiles, regress
from se_symbolic.simulation.scatter import Draws, Summand
from se_symbolic.simulation.setup import Setup
from se_symbolic.simulation.trials import distance
from se_symbolic.simulation.verdict import Agreement, MeasuredNumber, Statistic, verdict


@dataclass(frozen=True, repr=False)
class Transform(Result):
    """`distance` is that of the entries of the residual vector from their Gaussian law."""

    statistics: Mapping[str, Statistic]
    distance: float
    samples: Mapping[str, tuple[np.ndarray, np.ndarray]]
    verdict: Agreement
    failed_trials: int
    setup: Setup
    unresolved: str | None  # where the verdict ends, because n is too small
    digits: int


def transform(
    g: sp.Expr, law: Gaussian, predicted: Sequence[mpmath.mpf], setup: Setup, digits: int
) -> Transform:
    """`predicted` holds the slopes, then the residual."""
    function, measured, distances = in_either_field(quick_function, g), [], []
    variances, axes = np.linalg.eigh(np.array(law.covariance, float))
    root = axes * np.sqrt(np.maximum(variances, 0))
    spreads = np.sqrt(np.diag(np.array(law.covariance, float)))
    law_of_residual = np.sqrt(float(predicted[-1])) * normal_quantiles(setup.n, setup.field).real
    samples: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for rng in setup.generators():
        array = setup.array
        U = ROTATIONS[setup.matrix](setup.n, rng, setup.field) if array is None else explicit(array)
        # Vectors with exactly the stated inner products, and entries that are far from Gaussian.
        basis = np.linalg.qr(rng.choice([-1.0, 1.0], size=(setup.n, len(variances))))[0]
        a = np.sqrt(setup.n) * root @ basis.T
        inputs = {x: m + U(row) for x, m, row in zip(law.variables, _means(law), a, strict=True)}
        with np.errstate(all="ignore"):
            output = U.T(function(inputs))
            slopes = regress(output, *a)
            residual = output - np.dot(slopes, a)
            if np.isfinite(inner(residual)):
                measured.append([*slopes, inner(residual)])
                distances.append(distance(residual.real, law_of_residual))
                samples = samples or {"residual": (residual.real, law_of_residual)}
    names = [*[f"slope {x.name}" for x in law.variables], "residual"]
    statistics = {
        name: Statistic.of(predicted[i], [row[i] for row in measured])
        for i, name in enumerate(names)
    }
    *slopes, power = map(float, predicted)
    size = np.sqrt(power) + np.abs(slopes) @ spreads
    scales = [*(size / np.where(spreads > 0, spreads, np.inf)), max(power, 1e-20 * size**2)]
    *of_slopes, of_residual = (
        MeasuredNumber(name, float(predicted[i]), [row[i] for row in measured], scales[i])
        for i, name in enumerate(names)
    )
    # The errors of the slopes are those of the residual vector, so it is judged first.
    comparisons = [found for found in of_slopes if found.scale]
    if predicted[-1] or of_residual.scale:
        scatter = _summand(function, law, root, slopes, setup.field).scatter(
            setup.n, power, of_residual.scale
        )
        comparisons.insert(0, replace(of_residual, scatter=scatter))
    outcome, unresolved = verdict(comparisons, setup.n, setup.trials)
    failed, apart = setup.trials - len(measured), float(np.mean(distances or [np.nan]))
    return Transform(statistics, apart, samples, outcome, failed, setup, unresolved, digits)


def _means(law: Gaussian) -> np.ndarray:
    return np.array(law.means, complex if sp.Tuple(*law.means).has(sp.I) else float)


def _summand(
    g: Function, law: Gaussian, root: np.ndarray, slopes: Sequence[float], field: Field
) -> Summand:
    """Of the residual. `root` is a square root of the covariance."""
    draws = Draws()
    centred = root @ np.array([draws.normal(field) for _ in law.variables])
    inputs = {x: m + row for x, m, row in zip(law.variables, _means(law), centred, strict=True)}
    with np.errstate(all="ignore"):
        return draws.summand(np.abs(g(inputs) - np.dot(slopes, centred)) ** 2)
