"""OAMP and VAMP for y = A x + noise, with a right-rotationally invariant A."""

from typing import Any

import sympy as sp

from se_symbolic.expressions import symbols as s
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.complex import Field, inner, square
from se_symbolic.expressions.expectation import Expect, Law
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.products import over, times
from se_symbolic.expressions.symbols import div_f, eig, mse, private, rho, tau, v, x
from se_symbolic.laws.named import distribution
from se_symbolic.laws.spectra import SPECTRA
from se_symbolic.models import quantities as q
from se_symbolic.models.denoising import Denoising, denoising, f_hat, signal
from se_symbolic.models.family import Family
from se_symbolic.models.potential import INFORMATION, Potential
from se_symbolic.models.quantities import C_F, TAU2, V_NEXT, V, moment, scalar_state
from se_symbolic.systems.system import Line, System, Variable

h = private("h")
_IS_POSITIVE = sp.Piecewise((1, sp.Gt(eig, 0, evaluate=False)), (0, True), evaluate=False)
_CONVENTION = (
    "y = A x + noise; eig is an eigenvalue of A^T A, whose named laws have mean 1; "
    "delta = m/n; noise is a variance; v is the error of the divergence-free estimate, "
    "and mse that of the estimate that one would output."
)


def oamp(
    facts: Facts,
    field: Field,
    f: sp.Expr | str,
    prior: Law,
    delta: sp.Expr,
    noise: sp.Expr,
    spectrum: Law,
    linear: sp.Expr | str,
    c_f: sp.Expr | str,
) -> System:
    step = denoising(field, prior, f, sp.S.One, C_F.symbol if c_f == "optimal" else c_f)
    return scalar_state(V, distribution(prior).rho).then(
        *signal(field, prior),
        Variable(eig, eigenvalue_law(spectrum, delta)),
        Variable.named(h, times(_IS_POSITIVE, linear_filter(linear, noise))),
        *_linear_step(linear, noise),
        *step.lines,
        *_next_state(field, step, c_f),
        conventions=(_CONVENTION,),
    )


def eigenvalue_law(spectrum: Law, delta: sp.Expr) -> Law:
    return Law("spectrum", spectrum, delta) if spectrum.name in SPECTRA else spectrum


def linear_filter(linear: sp.Expr | str, noise: sp.Expr) -> sp.Expr:
    return {"lmmse": over(1, eig + noise / v), "mf": sp.S.One, "pinv": 1 / eig}.get(linear, linear)


def _linear_step(linear: sp.Expr | str, noise: sp.Expr) -> list[Line]:
    gain = moment("E_lh", eig * h)
    if linear == "lmmse":  # then v*(eig*h)**2 + noise*eig*h**2 = v*eig*h
        return [gain, TAU2.equal_to(v * (1 / gain.symbol - 1))]
    spread, passed = moment("E_llhh", (eig * h) ** 2), moment("E_lhh", eig * h**2)
    tau2 = v * (spread.symbol / gain.symbol**2 - 1) + noise * passed.symbol / gain.symbol**2
    return [gain, spread, passed, TAU2.equal_to(tau2)]


def _next_state(field: Field, step: Denoising, c_f: Any) -> list[Line]:
    """f(R) - div_f*R is (1 - div_f)*X + e. Moments of e keep their digits when v is small."""
    X, W, R = field(s.X, s.W, q.R)
    kept, e = 1 - div_f, f_hat(R) - X - div_f * tau * W
    bias = moment("E_Xe", inner(X, e), step.bias)
    error = moment("E_ee", square(e), mse - div_f**2 * tau**2)
    E_Xe, E_ee = bias.symbol, error.symbol
    if c_f != "optimal":
        excess = factor(c_f * kept - 1)
        if step.is_linear:
            return [V_NEXT.equal_to(rho)]
        v_next = V_NEXT.equal_to(excess**2 * rho + 2 * c_f * excess * E_Xe + c_f**2 * E_ee)
        return [error, v_next] if excess == 0 else [bias, error, v_next]
    if step.is_linear:
        return [C_F.equal_to(0), V_NEXT.equal_to(rho)]
    if step.bias == -mse:  # a posterior mean
        v_next = V_NEXT.equal_to(1 / (1 / mse - 1 / tau**2), computed_as=mse / kept)
        return [C_F.equal_to(1 / kept), v_next]
    power = kept**2 * rho + 2 * kept * E_Xe + E_ee
    best = C_F.equal_to((kept * rho + E_Xe) / power)
    return [bias, error, best, V_NEXT.equal_to((rho * E_ee - E_Xe**2) / power)]


def potential(
    facts: Facts, field: Field, f: Any, linear: Any, c_f: Any, noise: sp.Expr, **_: Any
) -> Potential | None:
    if (f, linear) != ("mmse", "lmmse") or c_f != "optimal" and factor(c_f * (1 - div_f)) != 1:
        return None
    rank = Expect(_IS_POSITIVE)
    seen = rank * sp.log(v) if noise == 0 else Expect(sp.log(1 + v * eig / noise))
    formula = INFORMATION + field.half * (seen - sp.log(1 + v / tau**2))
    return Potential(formula, is_infinite=noise == 0)


OAMP = Family(
    "oamp",
    oamp,
    defaults={
        **{"f": None, "prior": None, "delta": sp.Symbol("delta"), "noise": 0},
        **{"spectrum": "iid", "linear": "lmmse", "c_f": "optimal"},
    },
    order=(
        *("delta", "noise", "prior", "spectrum", "rho", "v", "linear"),
        *("tau", "f", "div_f", "mse", "c_f"),
    ),
    variables={"f": (x,), "linear": (eig,)},
    potential=potential,
)
