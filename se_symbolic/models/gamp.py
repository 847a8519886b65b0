"""GAMP for y = channel(A x, w), with independent Gaussian entries in A."""

from collections.abc import Iterator, Mapping
from typing import Any

import sympy as sp

from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import gain, mse, rho, w, x, y, z
from se_symbolic.models.denoising import denoise, denoising, power_of
from se_symbolic.models.laboratory import Laboratory, Measurement
from se_symbolic.models.measuring import gap_next, joint_state, measure, measuring, observe
from se_symbolic.models.system import Equation, Function, Kind, System, slot


def build(given: Mapping[str, Any], facts: Facts) -> System:
    prior, bayes = given["prior"], given["f"] == "mmse"
    output = measuring(given["g"], given["channel"], sp.S.One, facts)
    step = denoising(prior, given["f"], gain)
    return System(
        **joint_state(given, on_bayes_line=bayes),
        variances=output.variances,
        equations=(
            power_of(prior),
            *output.equations,
            Equation("tau2", lambda context: output.square(context) / given["delta"]),
            *step.equations,
            Equation("overlap_next", step.cross),
            Equation("sigma2_next", slot("overlap_next") if bayes else step.square),
            gap_next(sp.S.One, mse, -mse if bayes else slot("overlap_next") - rho),
        ),
        columns=("overlap", "sigma2", "div_g", "gain", "tau2", "div_f", "mse"),
        functions={"g": Function(output.g, (y, x)), "f": Function(step.f, stable=step.stable)},
        iterate=iterate,
        matrices=("gaussian",),
        conventions=(
            "y = channel(A x, w); A is m by n with independent N(0, 1/n) entries; delta = m/n; "
            "overlap = E ZP and sigma2 = E P^2 for Z = A x and its estimate P.",
        ),
        constants={**given, "rho": prior.rho},
    )


def iterate(lab: Laboratory) -> Iterator[Measurement]:
    A = lab.gaussian(per="n")
    signal, clean, observed, s = observe(lab, A)
    p, delta = A(s), len(clean) / len(signal)
    while True:
        row, u = measure(lab, clean, observed, p)
        r = A.T(u) / delta - row["div_g"] * s
        s = denoise(lab, row, r, signal)
        yield row, {"p": p, "error": r - row["gain"] * signal}
        p = A(s) - row["div_f"] / delta * u


GAMP = Kind(
    "gamp",
    defaults={"f": None, "g": None, "channel": None, "prior": None, "delta": sp.Symbol("delta")},
    order=(
        "delta",
        "prior",
        "rho",
        "channel",
        "overlap",
        "sigma",
        "g",
        "div_g",
        "gain",
        "tau",
        "f",
    ),
    variables={"f": (x,), "g": (y, x), "channel": (z, w)},
    state=("overlap", "sigma2"),
    build=build,
)
