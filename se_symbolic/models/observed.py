"""OAMP with observations y = channel(A x, w), where A has Haar-distributed columns."""

from typing import Any

import sympy as sp

from se_symbolic.expressions import symbols as s
from se_symbolic.expressions.complex import Field, conj, square
from se_symbolic.expressions.expectation import Law
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import div_f, div_g, gain, mse, overlap, rho, sigma, tau
from se_symbolic.laws.named import distribution
from se_symbolic.models import quantities as q
from se_symbolic.models.denoising import denoising, f_hat, signal
from se_symbolic.models.family import Family
from se_symbolic.models.measuring import g_hat, measuring
from se_symbolic.models.potential import INFORMATION, Potential
from se_symbolic.models.quantities import moment
from se_symbolic.systems.system import System, Variable

E_GG, E_Xf, E_ff, E_Rf = map(s.symbol, ("E_GG", "E_Xf", "E_ff", "E_Rf"))
_CONVENTIONS = (
    "y = channel(A x, w); A is sqrt(delta) times n columns of an m by m Haar matrix; "
    "delta = m/n; overlap = E ZP and sigma2 = E P^2 for Z = A x and its estimate P.",
    "With u = g(y, p) and r = A^T u/delta, the next p is c_f*(A f_hat(r) - div_f*u/delta).",
    "G = g(Y, P) is gain*Z plus a residual that is uncorrelated with Z and P and has mean "
    "square delta*tau2. The Stein term in P, div_g, has been removed.",
)


def observed(
    facts: Facts,
    field: Field,
    f: sp.Expr | str,
    g: sp.Expr | str,
    channel: sp.Expr,
    prior: Law,
    delta: sp.Expr,
    c_f: sp.Expr | str,
    c_g: sp.Expr,
) -> System:
    optimal, (X, P, Y, R, G) = c_f == "optimal", field(s.X, q.P, q.Y, q.R, s.private("G"))
    scale, b = q.C_F.symbol if optimal else sp.S(c_f), div_f / delta
    output, step = measuring(field, g, channel, facts, c_g), denoising(field, prior, f, gain, scale)
    aligned, power = E_Xf - b * gain * rho, E_ff - 2 * b * E_Rf + b**2 * E_GG
    empty = optimal and step.is_linear and facts.vanishes((delta - 1) ** 2)
    # By Stein's lemma, c_g E g P = gain*overlap + c_g div_g sigma2.
    removed = 2 * c_g * div_g * gain * overlap + (c_g * div_g * sigma) ** 2
    residual = output.residual and c_g**2 * output.residual / delta
    is_tall = sp.Ge(delta, 1, evaluate=delta.is_number)  # SymPy is slow to find that it cannot tell
    return q.joint_state(distribution(prior).rho, on_bayes_line=optimal).then(
        *signal(field, prior),
        *output.lines,
        Variable.named(G, c_g * (g_hat(Y, P) - div_g * P)),
        moment("E_GG", square(G), c_g**2 * output.square - removed),
        q.TAU2.equal_to((E_GG - gain**2 * rho) / delta, computed_as=residual),
        *step.lines,
        moment("E_Xf", conj(X) * f_hat(R), step.cross),
        moment("E_ff", square(f_hat(R)), step.square),
        moment("E_Rf", conj(R) * f_hat(R), gain * E_Xf + tau**2 * div_f),
        *([q.C_F.equal_to(0 if empty else aligned / power)] if optimal else []),
        q.OVERLAP_NEXT.equal_to(scale * aligned),
        q.SIGMA2_NEXT.equal_to(q.OVERLAP_NEXT.symbol if optimal else scale**2 * power),
        q.gap_next(scale, mse - b * tau**2 * div_f, -mse if f == "mmse" else E_Xf - rho),
        requirements=((is_tall, "observed needs delta >= 1. For fewer rows use gamp or oamp."),),
        conventions=_CONVENTIONS,
    )


def potential(
    facts: Facts, field: Field, f: Any, g: Any, channel: Any, delta: sp.Expr, c_f: Any, **_: Any
) -> Potential | None:
    if (f, g, c_f) != ("mmse", "mmse", "optimal"):
        return None
    output, snr = measuring(field, g, channel, facts), gain**2 / tau**2
    shared = field.half * delta * sp.log(1 + snr * s.var_z / delta)
    return Potential(INFORMATION + delta * output.entropy - shared, output.is_exact, gain)


OBSERVED = Family(
    "observed",
    observed,
    defaults={"f": None, "g": None, "channel": None, "prior": None, "delta": 1, "c_f": 1, "c_g": 1},
    order=(
        *("delta", "prior", "rho", "channel", "overlap", "sigma", "g", "div_g", "c_g"),
        *("gain", "tau", "f", "div_f", "mse", "c_f"),
    ),
    variables={"f": (s.x,), "g": (s.y, s.x), "channel": (s.z, s.w)},
    potential=potential,
)
