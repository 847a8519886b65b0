"""GAMP for y = channel(A x, w), with independent Gaussian entries in A."""

from typing import Any

import sympy as sp

from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import Law
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import gain, tau, var_z, w, x, y, z
from se_symbolic.laws.named import distribution
from se_symbolic.models.denoising import denoising, next_covariance, signal
from se_symbolic.models.family import Family
from se_symbolic.models.measuring import measuring
from se_symbolic.models.potential import INFORMATION, Potential
from se_symbolic.models.quantities import (
    TAU2,
    joint_state,
)
from se_symbolic.systems.system import System

_CONVENTION = (
    "y = channel(A x, w); A is m by n with independent N(0, 1/n) entries; delta = m/n; "
    "overlap = E ZP and sigma2 = E P^2 for Z = A x and its estimate P."
)


def gamp(
    facts: Facts,
    field: Field,
    f: sp.Expr | str,
    g: sp.Expr | str,
    channel: sp.Expr,
    prior: Law,
    delta: sp.Expr,
) -> System:
    output, step, bayes = (
        measuring(field, g, channel, facts),
        denoising(field, prior, f, gain),
        f == "mmse",
    )
    return joint_state(distribution(prior).rho, on_bayes_line=bayes).then(
        *signal(field, prior),
        *output.lines,
        TAU2.equal_to(output.square / delta),
        *step.lines,
        *next_covariance(step, bayes),
        conventions=(_CONVENTION,),
    )


def potential(
    facts: Facts, field: Field, f: Any, g: Any, channel: Any, delta: sp.Expr, **_: Any
) -> Potential | None:
    if (f, g) != ("mmse", "mmse"):
        return None
    output, s = measuring(field, g, channel, facts), gain**2 / tau**2
    formula = INFORMATION + delta * output.entropy - field.half * s * var_z
    return Potential(formula, output.is_exact, gain)


GAMP = Family(
    "gamp",
    gamp,
    defaults={"f": None, "g": None, "channel": None, "prior": None, "delta": sp.Symbol("delta")},
    order=(
        *("delta", "prior", "rho", "channel", "overlap", "sigma"),
        *("g", "div_g", "gain", "tau", "f"),
    ),
    variables={"f": (x,), "g": (y, x), "channel": (z, w)},
    potential=potential,
)
