"""AMP for y = A x + noise, with independent Gaussian entries in A."""

from typing import Any

import sympy as sp

from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import Law
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.rebuilding import log
from se_symbolic.expressions.symbols import mse, tau2, v, x
from se_symbolic.laws.named import distribution
from se_symbolic.models.denoising import denoising, signal
from se_symbolic.models.family import Family
from se_symbolic.models.potential import INFORMATION, Potential
from se_symbolic.models.quantities import TAU2, V_NEXT, V, scalar_state
from se_symbolic.systems.system import System

_CONVENTION = (
    "y = A x + noise; A is m by n with independent N(0, 1/m) entries; delta = m/n; "
    "noise is a variance; v is the mean squared error of the estimate."
)


def amp(
    facts: Facts, field: Field, f: sp.Expr | str, prior: Law, delta: sp.Expr, noise: sp.Expr
) -> System:
    return scalar_state(V, distribution(prior).rho).then(
        *signal(field, prior),
        TAU2.equal_to(noise + v / delta),
        *denoising(field, prior, f, sp.S.One).lines,
        V_NEXT.equal_to(mse),
        conventions=(_CONVENTION,),
    )


def potential(
    facts: Facts, field: Field, f: Any, delta: sp.Expr, noise: sp.Expr, **_: Any
) -> Potential | None:
    if f != "mmse":
        return None
    channel = log(tau2) if noise == 0 else log(tau2 / noise) - 1 + noise / tau2
    return Potential(INFORMATION + field.half * delta * channel, is_infinite=noise == 0)


AMP = Family(
    "amp",
    amp,
    defaults={"f": None, "prior": None, "delta": sp.Symbol("delta"), "noise": 0},
    order=("delta", "noise", "prior", "rho", "v", "tau", "f"),
    variables={"f": (x,)},
    potential=potential,
)
