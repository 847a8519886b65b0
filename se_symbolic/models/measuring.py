"""The half step that `observed` and `gamp` share: g applied to (Y, P), with Y = channel(Z, w)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean, slope
from se_symbolic.calculus.steps import Context, Mean
from se_symbolic.errors import InputError
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import (
    W2,
    W3,
    W,
    X,
    g_hat,
    gain,
    mse,
    overlap,
    rho,
    sigma,
    tau,
    var_z,
    w,
    x,
    y,
    z,
)
from se_symbolic.laws.channels import score
from se_symbolic.models.laboratory import Laboratory, Matrix, Row, inner, regress
from se_symbolic.models.system import COORDINATE, EPSILON, Chart, Equation, slot

sigma2, gap = slot("sigma2"), slot("gap")  # gap = rho*sigma2 - overlap**2, carried for its digits
_ZERO, _ALONG = sp.S.Zero, sp.Dummy("overlap", real=True)
LAW = Gaussian((z, x), (_ZERO, _ZERO), ((rho, overlap), (overlap, sigma**2))).beside(w)


@dataclass(frozen=True)
class Measuring:
    g: sp.Expr
    equations: tuple[Equation, ...]  # div_g and gain
    square: Callable[[Context], sp.Expr]  # E g**2
    variances: tuple[str, ...] = ("sigma2", "tau2")
    residual: sp.Expr | None = None  # of its Stein decomposition, in a form that does not cancel


def measuring(g: Any, channel: sp.Expr, c_g: sp.Expr, facts: Facts) -> Measuring:
    best = score(channel, facts) if g == "mmse" else None
    h = best.g if best else g
    composed = h.xreplace({y: channel})

    def square(context: Context) -> sp.Expr:
        return mean(composed**2, LAW, context)

    if best is None:
        div_g = Equation("div_g", lambda context: slope(composed, x, LAW, context))
        return Measuring(
            h,
            (div_g, Equation("gain", lambda context: c_g * slope(composed, z, LAW, context))),
            square,
        )
    # A score has mean 0 given p, so both Stein terms are multiples of its mean square.
    E_gg = slot("E_gg")
    equations = (
        Equation("var_z", rho - overlap**2 / sigma**2, computed_as=gap / sigma**2),
        Equation(
            "E_gg",
            best.information,
            meaning=Mean(g_hat(slot("Y"), slot("P")) ** 2),
        ),
        Equation("div_g", -overlap / sigma**2 * E_gg),
        Equation("gain", c_g * E_gg),
    )
    return Measuring(
        h,
        equations,
        lambda context: E_gg,
        ("sigma2", var_z.name, "tau2"),
        E_gg * (1 - E_gg * var_z),
    )


def joint_state(given: Mapping[str, Any], on_bayes_line: bool, **laws: sp.Expr) -> dict[str, Any]:
    """The fields of a system whose state is the covariance of (Z, P)."""
    power, s = given["prior"].rho, COORDINATE
    if on_bayes_line:  # s = overlap/(rho - overlap) resolves both of its ends
        on_line = {
            "overlap": power * s / (1 + s),
            "sigma2": power * s / (1 + s),
            "gap": power**2 * s / (1 + s) ** 2,
        }
        chart = Chart(
            (s,), on_line, (overlap**2 / gap,), decades=12, bounded=True, title="the Bayes line"
        )
    else:  # s is the variance of P given Z
        state = {"overlap": _ALONG, "sigma2": _ALONG**2 / power + s, "gap": power * s}
        chart = Chart((_ALONG, s), state, (overlap, gap / power), power)
    moved = overlap + EPSILON * power * (1 - sp.sign(overlap) ** 2)
    return {
        "state": ("overlap", "sigma2"),
        "start": {"overlap": power / 100, "sigma2": power / 100},
        "carried": {"gap": power * sigma2 - overlap**2},
        "chart": chart,
        "inward": {
            "overlap": moved,
            "sigma2": (moved**2 + gap) / power + EPSILON * power,
            "gap": gap + EPSILON * power**2,
        },
        "domain": (
            (sigma2, "sigma2 is a variance, so it must not be negative."),
            (
                rho * sigma2 - overlap**2,
                "overlap**2 must be at most rho*sigma2: they are a covariance.",
            ),
        ),
        "laws": {
            "P": sigma * W,
            "Z": overlap / sigma * W + sp.sqrt(rho - overlap**2 / sigma**2) * W2,
            "Y": given["channel"].xreplace({z: sp.Symbol("Z", real=True), w: W3}),
            **laws,
            "R": gain * X + tau * W,
        },
        "vectors": {"p": sigma * W, "error": tau * W},
    }


def gap_next(factor: sp.Expr, error: sp.Expr, bias: sp.Expr) -> Equation:
    """The next P is factor*(k*Z + e), where E e**2 = error and E Ze = bias. Near perfect recovery
    these keep the digits that the next state loses."""
    direct = rho * slot("sigma2_next") - slot("overlap_next") ** 2
    stable = factor**2 * (rho * error - bias**2)
    return Equation(
        "gap_next",
        sp.Piecewise((stable, 2 * mse < rho), (direct, True), evaluate=False),
        shown=False,
    )


def observe(lab: Laboratory, A: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The signal, A times it, the observations, and an estimate with the start's covariance."""
    if lab.start["sigma2"] and not lab.start["gap"]:
        raise InputError(
            "At this start the estimate is a multiple of A x, so the gain and the divergence of g "
            "cannot be measured apart. To simulate, start with overlap**2 below rho*sigma2."
        )
    signal, power = lab.signal(), float(lab.value("rho", {}))
    clean = A(signal)
    spread = np.sqrt(lab.start["gap"] / power)
    estimate = lab.start["overlap"] / power * signal + spread * lab.normal()
    return signal, clean, lab.value("channel", {}, clean, lab.normal(clean)), estimate


def measure(
    lab: Laboratory, clean: np.ndarray, observed: np.ndarray, p: np.ndarray
) -> tuple[Row, np.ndarray]:
    """g(y, p), and a row with the state and both Stein terms."""
    row = {"overlap": inner(clean, p), "sigma2": inner(p)}
    row["var_z"] = inner(clean - regress(clean, p)[0] * p)
    g = lab.value("g", row, observed, p)
    row["gain"], row["div_g"] = regress(g, clean, p)
    return row, g
