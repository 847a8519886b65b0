"""OAMP and VAMP for y = A x + noise, with a right-rotationally invariant A."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic.calculus.steps import Mean
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import W, X, c_f, div_f, eig, f_hat, mse, rho, tau, v, x
from se_symbolic.models.denoising import Denoising, denoise, denoising, first_estimate, power_of
from se_symbolic.models.laboratory import Laboratory, Measurement, inner, regress
from se_symbolic.models.system import Equation, Function, Kind, System, scalar_state, slot

E_lh, E_llhh, E_lhh, E_Xe, E_ee = map(slot, ("E_lh", "E_llhh", "E_lhh", "E_Xe", "E_ee"))
H = slot("h")


def build(given: Mapping[str, Any], facts: Facts) -> System:
    prior, spectrum, delta, noise = (given[key] for key in ("prior", "spectrum", "delta", "noise"))
    filters = {"lmmse": 1 / (eig + noise / v), "mf": sp.S.One, "pinv": 1 / eig}
    h = filters.get(given["linear"], given["linear"])
    linear = [
        Equation(
            "E_lh", lambda context: spectrum.mean(eig * h, delta, context), meaning=Mean(eig * H)
        )
    ]
    if given["linear"] == "lmmse":  # then v*(eig*h)**2 + noise*eig*h**2 = v*eig*h
        linear.append(Equation("tau2", v * (1 / E_lh - 1)))
    else:
        linear += [
            Equation(
                "E_llhh",
                lambda context: spectrum.mean((eig * h) ** 2, delta, context),
                meaning=Mean((eig * H) ** 2),
            ),
            Equation(
                "E_lhh",
                lambda context: spectrum.mean(eig * h**2, delta, context),
                meaning=Mean(eig * H**2),
            ),
            Equation("tau2", v * (E_llhh / E_lh**2 - 1) + noise * E_lhh / E_lh**2),
        ]
    step = denoising(prior, given["f"], sp.S.One)
    optimal = given["c_f"] == "optimal"
    scale = c_f if optimal else given["c_f"]
    return System(
        **scalar_state("v", prior.rho),
        start={"v": prior.rho},
        equations=(power_of(prior), *linear, *step.equations, *_next_state(step, given)),
        columns=("v", "tau2", "div_f", "mse", *["c_f"] * optimal),
        functions={"f": Function(step.f, (x,), scale, div_f, step.stable)},
        laws={"R": X + tau * W, "h": h},
        iterate=iterate,
        matrices=("haar", "dct", "dense"),
        vectors={"error": tau * W},
        conventions=(
            "y = A x + noise; eig is an eigenvalue of A^T A, whose named laws have mean 1; "
            "delta = m/n; noise is a variance; v is the error of the divergence-free estimate, "
            "and mse that of the estimate that one would output.",
        ),
        constants={**given, "rho": prior.rho, "h": h},
    )


def _next_state(step: Denoising, given: Mapping[str, Any]) -> list[Equation]:
    """f(R) - div_f*R is (1 - div_f)*X + e. Moments of e keep their digits when v is small."""
    scale, kept = given["c_f"], 1 - div_f
    if step.is_linear:
        return [Equation("c_f", sp.S.Zero)] * (scale == "optimal") + [Equation("v_next", rho)]
    if scale == "optimal" and step.bias == -mse:
        return [Equation("c_f", 1 / kept), Equation("v_next", 1 / (1 / mse - 1 / tau**2))]
    e = f_hat(slot("R")) - X - div_f * tau * W
    moments = [
        Equation("E_Xe", step.bias, meaning=Mean(X * e)),
        Equation("E_ee", mse - div_f**2 * tau**2, meaning=Mean(e**2)),
    ]
    if scale == "optimal":
        power = kept**2 * rho + 2 * kept * E_Xe + E_ee
        best = Equation("c_f", (kept * rho + E_Xe) / power)
        return [*moments, best, Equation("v_next", (rho * E_ee - E_Xe**2) / power)]
    excess = factor(scale * kept - 1)
    v_next = excess**2 * rho + 2 * scale * excess * E_Xe + scale**2 * E_ee
    return [*moments[excess == 0 :], Equation("v_next", v_next)]


def iterate(lab: Laboratory) -> Iterator[Measurement]:
    (eigenvalues, V), signal = lab.spectral(), lab.signal()
    # In the singular vectors, A is diag(gains) V, and the noise is still white.
    gains, seen = np.sqrt(eigenvalues), eigenvalues > 0
    y = gains * V(signal) + np.sqrt(lab.value("noise", {})) * lab.normal()
    s = first_estimate(lab, signal, float(lab.value("rho", {})))
    while True:
        row = {"v": inner(s - signal)}
        h = np.zeros_like(gains)
        h[seen] = lab.value("h", row, eigenvalues[seen])
        r = s + V.T(h * gains * (y - gains * V(s))) / inner(eigenvalues, h)
        f = denoise(lab, row, r, signal)
        free = f - row["div_f"] * r
        if not lab.is_optimal("c_f"):
            row["c_f"] = float(lab.value("c_f", row))
        else:  # what a linear f leaves is rounding error
            row["c_f"] = regress(signal, free)[0] if inner(free) > 1e-24 * inner(f) else 0.0
        s = row["c_f"] * free
        yield row, {"error": r - signal}


OAMP = Kind(
    "oamp",
    defaults={
        **{"f": None, "prior": None, "delta": sp.Symbol("delta"), "noise": 0},
        **{"spectrum": "iid", "linear": "lmmse", "c_f": "optimal"},
    },
    order=(
        "delta",
        "noise",
        "prior",
        "spectrum",
        "rho",
        "v",
        "linear",
        "tau",
        "f",
        "div_f",
        "mse",
        "c_f",
    ),
    variables={"f": (x,), "linear": (eig,)},
    state=("v",),
    build=build,
)
