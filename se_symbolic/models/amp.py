"""AMP for y = A x + noise, with independent Gaussian entries in A."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import W, X, mse, tau, v, x
from se_symbolic.models.denoising import denoise, denoising, first_estimate, power_of
from se_symbolic.models.laboratory import Laboratory, Measurement, inner
from se_symbolic.models.system import Equation, Function, Kind, System, scalar_state


def build(given: Mapping[str, Any], facts: Facts) -> System:
    prior = given["prior"]
    step = denoising(prior, given["f"], sp.S.One)
    return System(
        **scalar_state("v", prior.rho),
        start={"v": prior.rho},
        equations=(
            power_of(prior),
            Equation("tau2", given["noise"] + v / given["delta"]),
            *step.equations,
            Equation("v_next", mse),
        ),
        columns=("v", "tau2", "div_f", "mse"),
        functions={"f": Function(step.f, stable=step.stable)},
        laws={"R": X + tau * W},
        iterate=iterate,
        matrices=("gaussian",),
        vectors={"error": tau * W},
        conventions=(
            "y = A x + noise; A is m by n with independent N(0, 1/m) entries; delta = m/n; "
            "noise is a variance; v is the mean squared error of the estimate.",
        ),
        constants={**given, "rho": prior.rho},
    )


def iterate(lab: Laboratory) -> Iterator[Measurement]:
    A, signal = lab.gaussian(per="m"), lab.signal()
    clean = A(signal)
    y = clean + np.sqrt(lab.value("noise", {})) * lab.normal(clean)
    s, onsager = first_estimate(lab, signal, float(lab.value("rho", {}))), np.zeros_like(y)
    while True:
        row = {"v": inner(s - signal)}
        e = y - A(s) + onsager
        r = s + A.T(e)
        s = denoise(lab, row, r, signal)
        onsager = row["div_f"] * len(s) / len(e) * e
        yield row, {"error": r - signal}


AMP = Kind(
    "amp",
    defaults={"f": None, "prior": None, "delta": sp.Symbol("delta"), "noise": 0},
    order=("delta", "noise", "prior", "rho", "v", "tau", "f"),
    variables={"f": (x,)},
    state=("v",),
    build=build,
)
