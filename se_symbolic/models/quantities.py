"""The quantities that the built-in models share, and the two kinds of state that they have."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions import products
from se_symbolic.expressions import symbols as s
from se_symbolic.expressions.expectation import Expect
from se_symbolic.systems.system import COORDINATE, EPSILON, Chart, Domain, Quantity, Role, System

P, Z, Y, R = map(s.private, "PZYR")
sigma2, tau2 = sp.symbols("sigma2 tau2", positive=True)  # their values; formulas have the roots
gap = s.symbol("gap")  # rho*sigma2 - overlap**2


class Entry(NamedTuple):
    symbols: tuple[str, ...]  # the field's, and then those that it steps aside to
    meaning: str = ""


_MOMENT, _SPECTRAL = (Entry(tuple(f"{M}_{number}" for number in range(1, 10))) for M in "ML")
GLOSSARY = {
    "v": Entry(("v",), "the mean squared error of the iterate"),
    "overlap": Entry(("m",), "the overlap of the iterate with the signal"),
    "sigma2": Entry((r"\sigma^2", "q", "s^2"), "the mean square of the iterate"),
    "tau2": Entry((r"\tau^2", r"\varsigma^2"), "the effective noise variance"),
    "gain": Entry((r"\mu", "a", r"\nu"), "the gain of the signal"),
    "div_f": Entry(("d_f",), "the denoiser's divergence"),
    "div_g": Entry(("d_g",), "the output function's divergence"),
    "mse": Entry((r"\mathcal{E}",), "the denoiser's mean squared error"),
    "var_z": Entry(("V",), "the variance of a measurement given its estimate"),
    "E_gg": Entry(("J",), "the Fisher information of the channel"),
    "c_f": Entry(("c_f",), "the scale of the divergence-free denoiser"),
    "rho": Entry((r"\rho", r"\rho_X"), "the signal power"),
    "noise": Entry((r"\sigma_w^2", r"\Delta"), "the noise variance"),
    "delta": Entry((r"\delta",), "the number of observations per unknown"),
    "snr": Entry((r"\lambda", r"\gamma"), "the signal-to-noise ratio"),
    "potential": Entry((r"\mathcal{F}",), "the replica-symmetric potential"),
    "mutual_information": Entry(
        ("I",), "the mutual information of the signal and the denoiser's input"
    ),
    "X": Entry(("X",), "a signal entry"),
    "eig": Entry((r"\lambda", r"\xi", r"\Lambda"), "an eigenvalue of the Gram matrix"),
    **dict.fromkeys(("E_lh", "E_llhh", "E_lhh"), _SPECTRAL),
    **dict.fromkeys(("E_Xe", "E_ee", "E_GG", "E_Xf", "E_ff", "E_Rf"), _MOMENT),
}


def field_symbols(names: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Beside an overlap m, a mean square is q."""
    found = {name: entry.symbols for name, entry in GLOSSARY.items()}
    return found | ({"sigma2": ("q", r"\sigma^2")} if "overlap" in names else {})


def _variance(symbol: sp.Symbol, root: sp.Symbol | None = None) -> Quantity:
    return Quantity(symbol, domain=Domain.VARIANCE, root=root, headline=True)


def _state(quantity: Quantity, role: Role = Role.STATE) -> tuple[Quantity, Quantity]:
    following = s.symbol(f"{quantity.name}_next")
    after = Quantity(following, Role.NEXT if role is Role.STATE else Role.HIDDEN)
    return replace(quantity, role=role, next=following), after


SIGMA2, SIGMA2_NEXT = _state(_variance(sigma2, s.sigma))
V, V_NEXT = _state(replace(_variance(s.v), is_error=True))
OVERLAP, OVERLAP_NEXT = _state(Quantity(s.overlap, headline=True))
GAP, GAP_NEXT = _state(Quantity(gap, domain=Domain.NONNEGATIVE), Role.CARRIED)
TAU2 = replace(_variance(tau2, s.tau), rank=2)
VAR_Z = replace(_variance(s.var_z), role=Role.HELPER, headline=False)
DIV_F = Quantity(s.div_f, rank=3)
DIV_G = Quantity(s.div_g, rank=0)
GAIN = Quantity(s.gain, rank=1)
MSE = Quantity(s.mse, headline=True, is_error=True)
C_F = Quantity(s.c_f)


def moment(name: str, integrand: sp.Expr, formula: sp.Expr | None = None) -> Quantity:
    """A name for a mean. `formula` equals it, and is quicker or keeps more digits."""
    mean = Expect(integrand)
    return Quantity(s.symbol(name), Role.HELPER, mean if formula is None else formula, meaning=mean)


def scalar_state(quantity: Quantity, start: sp.Expr) -> System:
    """One variance, whose start is also its scale."""
    name, why = quantity.symbol, f"{quantity.name} is a variance, so it must not be negative."
    return System(
        (quantity.equal_to(start),),
        domain=((sp.Ge(name, 0, evaluate=False), why),),
        chart=Chart((COORDINATE,), {name: COORDINATE}, (name,), start),
        inward={name: name + EPSILON},
    )


def joint_state(power: sp.Expr, on_bayes_line: bool) -> System:
    """The covariance of a signal of this power and its estimate."""
    u, along = COORDINATE, s.private("overlap")
    if on_bayes_line:  # u = overlap/(rho - overlap) resolves both of its ends
        known = power * u / (1 + u)
        state = {s.overlap: known, sigma2: known, gap: power**2 * u / (1 + u) ** 2}
        chart = Chart(
            (u,),
            state,
            (s.overlap**2 / gap,),
            decades=12,
            bounded=frozenset({0}),
            line="the Bayes line",
        )
    else:  # u is the variance of the estimate given the signal
        state = {s.overlap: along, sigma2: along**2 / power + u, gap: power * u}
        chart = Chart(
            (along, u), state, (s.overlap, gap / power), power, signed=frozenset({0}), is_joint=True
        )
    moved = s.overlap + EPSILON * power * (1 - sp.sign(s.overlap) ** 2)
    return System(
        (
            OVERLAP.equal_to(power / 100),
            SIGMA2.equal_to(power / 100),
            GAP.equal_to(sp.nan, computed_as=power * sigma2 - s.overlap**2),
        ),
        domain=(
            (sp.Ge(sigma2, 0, evaluate=False), "sigma2 is a variance, so it must not be negative."),
            (
                sp.Ge(s.rho * sigma2 - s.overlap**2, 0, evaluate=False),
                "overlap**2 must be at most rho*sigma2: they are a covariance.",
            ),
        ),
        chart=chart,
        inward={
            s.overlap: moved,
            sigma2: products.over(products.power(moved, 2), power) + gap / power + EPSILON * power,
            gap: gap + EPSILON * power**2,
        },
    )


def gap_next(factor: sp.Expr, error: sp.Expr, bias: sp.Expr) -> Quantity:
    """The next P is factor*(k*Z + e), where E e**2 = error and E Ze = bias. Near perfect recovery
    these keep the digits that the next state loses."""
    direct = s.rho * SIGMA2_NEXT.symbol - OVERLAP_NEXT.symbol**2
    stable = factor**2 * (s.rho * error - bias**2)
    is_near = sp.Lt(2 * s.mse, s.rho, evaluate=False)
    return GAP_NEXT.equal_to(sp.Piecewise((stable, is_near), (direct, True), evaluate=False))
