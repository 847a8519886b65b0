"""OAMP with observations y = channel(A x, w), where A has Haar-distributed columns."""

from collections.abc import Iterator, Mapping
from typing import Any

import sympy as sp

from se_symbolic.calculus.steps import Mean
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import (
    X,
    c_f,
    div_f,
    div_g,
    f_hat,
    gain,
    mse,
    overlap,
    rho,
    sigma,
    tau,
    w,
    x,
    y,
    z,
)
from se_symbolic.models.denoising import denoise, denoising, power_of
from se_symbolic.models.laboratory import Laboratory, Measurement, regress
from se_symbolic.models.measuring import gap_next, joint_state, measure, measuring, observe
from se_symbolic.models.system import Equation, Function, Kind, System, slot

E_GG, E_Xf, E_ff, E_Rf, G, R = map(slot, ("E_GG", "E_Xf", "E_ff", "E_Rf", "G", "R"))


def build(given: Mapping[str, Any], facts: Facts) -> System:
    prior, delta, c_g = given["prior"], given["delta"], given["c_g"]
    output = measuring(given["g"], given["channel"], c_g, facts)
    step = denoising(prior, given["f"], gain)
    optimal = given["c_f"] == "optimal"
    scale, b = c_f if optimal else given["c_f"], div_f / delta
    aligned, power = E_Xf - b * gain * rho, E_ff - 2 * b * E_Rf + b**2 * E_GG
    empty = optimal and step.is_linear and facts.vanishes((delta - 1) ** 2)
    # By Stein's lemma, c_g E g P = gain*overlap + c_g div_g sigma2.
    removed = 2 * c_g * div_g * gain * overlap + (c_g * div_g * sigma) ** 2
    return System(
        **joint_state(given, on_bayes_line=optimal, G=sp.Function("g")(slot("Y"), slot("P"))),
        variances=output.variances,
        equations=(
            power_of(prior),
            *output.equations,
            Equation(
                "E_GG",
                lambda context: c_g**2 * output.square(context) - removed,
                meaning=Mean(G**2),
            ),
            Equation(
                "tau2",
                (E_GG - gain**2 * rho) / delta,
                computed_as=output.residual and c_g**2 * output.residual / delta,
            ),
            *step.equations,
            Equation("E_Xf", step.cross, meaning=Mean(X * f_hat(R))),
            Equation("E_ff", step.square, meaning=Mean(f_hat(R) ** 2)),
            Equation("E_Rf", gain * E_Xf + tau**2 * div_f, meaning=Mean(R * f_hat(R))),
            *[Equation("c_f", sp.S.Zero if empty else aligned / power)] * optimal,
            Equation("overlap_next", scale * aligned),
            Equation("sigma2_next", slot("overlap_next") if optimal else scale**2 * power),
            gap_next(scale, mse - b * tau**2 * div_f, -mse if given["f"] == "mmse" else E_Xf - rho),
        ),
        columns=("overlap", "sigma2", "div_g", "gain", "tau2", "div_f", "mse", *["c_f"] * optimal),
        functions={
            "g": Function(output.g, (y, x), c_g, div_g),
            "f": Function(step.f, (x,), scale, div_f, step.stable),
        },
        iterate=iterate,
        matrices=("haar", "dct", "dense"),
        conventions=(
            "y = channel(A x, w); A is sqrt(delta) times n columns of an m by m Haar matrix; "
            "delta = m/n; overlap = E ZP and sigma2 = E P^2 for Z = A x and its estimate P.",
            "With u = g(y, p) and r = A^T u/delta, the next p is c_f*(A f_hat(r) - div_f*u/delta).",
            "G = g(Y, P) is gain*Z plus a residual that is uncorrelated with Z and P and has mean "
            "square delta*tau2. The Stein term in P, div_g, has been removed.",
        ),
        requirements=((delta >= 1, "observed needs delta >= 1. For fewer rows use gamp or oamp."),),
        constants={**given, "rho": prior.rho},
    )


def iterate(lab: Laboratory) -> Iterator[Measurement]:
    A = lab.columns()
    signal, clean, observed, s = observe(lab, A)
    p, delta = A(s), len(clean) / len(signal)
    while True:
        row, g = measure(lab, clean, observed, p)
        c_g = lab.value("c_g", row)
        u = c_g * (g - row["div_g"] * p)
        row["gain"] *= float(c_g)
        r = A.T(u) / delta
        free = A(denoise(lab, row, r, signal)) - row["div_f"] / delta * u
        row["c_f"] = (
            regress(clean, free)[0] if lab.is_optimal("c_f") else float(lab.value("c_f", row))
        )
        yield row, {"p": p, "error": r - row["gain"] * signal}
        p = row["c_f"] * free


OBSERVED = Kind(
    "observed",
    defaults={"f": None, "g": None, "channel": None, "prior": None, "delta": 1, "c_f": 1, "c_g": 1},
    order=(
        *("delta", "prior", "rho", "channel", "overlap", "sigma", "g", "div_g", "c_g"),
        *("gain", "tau", "f", "div_f", "mse", "c_f"),
    ),
    variables={"f": (x,), "g": (y, x), "channel": (z, w)},
    state=("overlap", "sigma2"),
    build=build,
)
