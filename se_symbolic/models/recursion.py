"""z+ = f(U^T g(U z)) for a Haar matrix U."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean, slope
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import W, div_f, div_g, sigma, tau, x
from se_symbolic.models.laboratory import Laboratory, Measurement, inner, regress
from se_symbolic.models.system import Equation, Function, Kind, System, scalar_state

_NAIVE = (
    "This is the naive scheme: no divergence is removed. The prediction is wrong for the real "
    "iteration unless both divergences vanish."
)


def build(given: Mapping[str, Any], facts: Facts) -> System:
    f, g, c_f, c_g = given["f"], given["g"], given["c_f"], given["c_g"]
    removed = sp.Integer(given["divergence_free"])
    P, R = Gaussian.of(x, 0, sigma**2), Gaussian.of(x, 0, tau**2)
    functions = {
        "g": Function(g, (x,), c_g, removed * div_g),
        "f": Function(f, (x,), c_f, removed * div_f),
    }
    return System(
        **scalar_state("sigma2", sp.S.One),
        start={"sigma2": sp.S.One},
        equations=(
            Equation("div_g", lambda context: slope(g, x, P, context)),
            Equation(
                "tau2",
                lambda context: c_g**2 * (mean(g**2, P, context) - removed * div_g**2 * sigma**2),
            ),
            Equation("div_f", lambda context: slope(f, x, R, context)),
            Equation(
                "sigma2_next",
                lambda context: c_f**2 * (mean(f**2, R, context) - removed * div_f**2 * tau**2),
            ),
        ),
        columns=("sigma2", "div_g", "tau2", "div_f"),
        functions=functions,
        laws={"P": sigma * W, "R": tau * W},
        iterate=iterate,
        matrices=("haar", "dct", "dense"),
        vectors={
            "p_in": sigma * W,
            "p_out": functions["g"].used(g).xreplace({x: sigma * W}),
            "z_in": tau * W,
            "z_out": functions["f"].used(f).xreplace({x: tau * W}),
        },
        conventions=(
            "z+ = f(U^T g(U z)) with U Haar; sigma2 = |z|^2/n, and tau2 is that of the input of f.",
            *([] if removed else [_NAIVE]),
        ),
        constants={"c_f": c_f, "c_g": c_g, "removed": removed},
    )


def iterate(lab: Laboratory) -> Iterator[Measurement]:
    U, z = lab.rotation(), lab.normal()
    z *= np.sqrt(lab.start["sigma2"] / inner(z))
    while True:
        row = {"sigma2": inner(z)}
        p = U(z)
        g = lab.value("g", row, p)
        (row["div_g"],) = regress(g, p)
        u = lab.value("c_g", row) * (g - lab.value("removed", row) * row["div_g"] * p)
        r = U.T(u)
        row["tau2"] = inner(r)
        f = lab.value("f", row, r)
        (row["div_f"],) = regress(f, r)
        z = lab.value("c_f", row) * (f - lab.value("removed", row) * row["div_f"] * r)
        yield row, {"p_in": p, "p_out": u, "z_in": r, "z_out": z}


RECURSION = Kind(
    "recursion",
    defaults={"f": None, "g": None, "c_f": 1, "c_g": 1, "divergence_free": True},
    order=("sigma", "g", "div_g", "c_g", "tau", "f", "div_f", "c_f"),
    variables={"f": (x,), "g": (x,)},
    state=("sigma2",),
    build=build,
)
