"""AMP for the spiked symmetric matrix Y = sqrt(snr/n) x x^T + G."""

from typing import Any

import sympy as sp

from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import Law
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import gain, overlap, rho, sigma, snr, x
from se_symbolic.laws.named import distribution
from se_symbolic.models.denoising import denoising, next_covariance, signal
from se_symbolic.models.family import Family
from se_symbolic.models.potential import INFORMATION, Potential
from se_symbolic.models.quantities import GAIN, TAU2, joint_state
from se_symbolic.systems.system import System

_CONVENTION = (
    "Y = sqrt(snr/n) x x^T + G; G is symmetric, with N(0, 1) entries off the diagonal; "
    "overlap = E XS and sigma2 = E S^2 for the signal X and its estimate S."
)


def spiked(facts: Facts, field: Field, f: sp.Expr | str, prior: Law, snr: sp.Expr) -> System:
    step = denoising(field, prior, f, gain)
    return joint_state(distribution(prior).rho, on_bayes_line=f == "mmse").then(
        *signal(field, prior),
        GAIN.equal_to(sp.sqrt(snr) * overlap),
        TAU2.equal_to(sigma**2),
        *step.lines,
        *next_covariance(step, f == "mmse"),
        requirements=((sp.Gt(snr, 0, evaluate=False), "snr must be positive."),),
        conventions=(_CONVENTION,),
    )


def potential(facts: Facts, field: Field, f: Any, snr: sp.Expr, **_: Any) -> Potential | None:
    formula = INFORMATION + snr * (rho - overlap) ** 2 / 4
    return Potential(formula, gain=gain) if f == "mmse" else None


SPIKED = Family(
    "spiked",
    spiked,
    defaults={"f": None, "prior": None, "snr": sp.Symbol(snr.name)},
    order=("snr", "prior", "rho", "overlap", "sigma", "gain", "tau", "f"),
    variables={"f": (x,)},
    potential=potential,
    fields=(Field.REAL,),
)
