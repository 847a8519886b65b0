"""All that is known of each smooth function, in one record.

A function with a record needs no other entry anywhere. Its derivative comes from SymPy.
"""

from collections.abc import Callable
from enum import Enum
from math import e
from typing import Any, NamedTuple

import sympy as sp
from flint import arb

from se_symbolic.expressions import balls, bessel, counting
from se_symbolic.expressions.counting import PoissonMass
from se_symbolic.expressions.functions import Kummer, Phi, UpperGamma, phi, sigmoid, softplus

Formula = Callable[[sp.Expr], sp.Expr]


class Growth(Enum):
    """Of a function that is real and finite on the whole line."""

    BOUNDED = "bounded"
    LINEAR = "at most linear"
    EXPONENTIAL = "at most exponential"


class Record(NamedTuple):
    parity: int | None = None
    range: tuple[sp.Expr | None, sp.Expr | None] = (None, None)  # open; None is unbounded
    inverse: Callable[[sp.Expr], sp.Expr | None] | None = None  # only if it rises
    growth: Growth | None = None
    decays: int = 0  # its reciprocal grows as exp(|u|**decays)
    settles: int = 0  # it nears its bounds as exp(-|u|**settles), though they are not 0
    is_periodic: bool = False
    singular: Formula | None = None  # it has a branch point where this is 0
    cuts: str | None = None  # the axis, real or imag, on which it has cuts from 1 and -1 outward
    complement: Formula | None = None  # 1 - f(u), written so that it does not cancel
    # How it is computed: in other functions, or else by Arb and by NumPy or SciPy.
    written: Formula | None = None
    arb: Callable[..., Any] | None = None
    floats: str | Callable[..., Any] | None = None
    steepness: Callable[[Any, Any], Any] | None = None  # bounds |f'|, from u and f(u)

    @property
    def is_odd_and_rising(self) -> bool:
        """So it has the sign of its argument, and is small only where that is."""
        return self.parity == -1 and self.inverse is not None


_BOUNDED, _LINEAR, _EXPONENTIAL = Growth
_UNIT, _SIGNED_UNIT, _POSITIVE = (sp.S(0), sp.S(1)), (sp.S(-1), sp.S(1)), (sp.S(0), None)
UNKNOWN = Record()
# fmt: off
RECORDS: dict[type, Record] = {
    sp.exp: Record(
        None, _POSITIVE, sp.log, _EXPONENTIAL, decays=1,
        arb=arb.exp, floats="exp", steepness=lambda u, y: y,
    ),
    sp.log: Record(
        inverse=sp.exp, singular=lambda u: u,
        arb=arb.log, floats="log", steepness=lambda u, y: 1 / u,
    ),
    sp.sin: Record(
        -1, growth=_BOUNDED, is_periodic=True, arb=arb.sin, floats="sin", steepness=lambda u, y: 1
    ),
    sp.cos: Record(
        1, growth=_BOUNDED, is_periodic=True, arb=arb.cos, floats="cos", steepness=lambda u, y: 1
    ),
    sp.sinh: Record(
        -1, inverse=lambda c: sp.log(c + sp.sqrt(c**2 + 1)), growth=_EXPONENTIAL,
        arb=arb.sinh, floats="sinh", steepness=lambda u, y: 1 + abs(y),
    ),
    sp.tanh: Record(
        -1, _SIGNED_UNIT, lambda c: sp.log((1 + c) / (1 - c)) / 2, _BOUNDED, settles=1,
        complement=lambda u: 2 * sigmoid(-2 * u),
        arb=arb.tanh, floats="tanh", steepness=lambda u, y: 1 - y * y,
    ),
    sp.atan: Record(
        -1, (-sp.pi / 2, sp.pi / 2), sp.tan, _BOUNDED, cuts="imag",
        arb=arb.atan, floats="arctan", steepness=lambda u, y: 1 / (1 + u * u),
    ),
    sp.asinh: Record(
        -1, inverse=sp.sinh, growth=_LINEAR, cuts="imag",
        arb=arb.asinh, floats="arcsinh", steepness=lambda u, y: 1.5 / (1 + abs(u)),
    ),
    sp.asin: Record(
        -1, singular=lambda u: 1 - u**2, cuts="real",
        arb=arb.asin, floats="arcsin", steepness=lambda u, y: (1 - u * u) ** -0.5,
    ),
    sp.erf: Record(
        -1, _SIGNED_UNIT, lambda c: sp.S.Zero if c == 0 else None, _BOUNDED, settles=2,
        complement=lambda u: 2 * Phi(-sp.sqrt(2) * u),
        arb=arb.erf, floats="erf", steepness=lambda u, y: 1.2 * e ** (-u * u),
    ),
    Phi: Record(
        None, _UNIT, lambda c: sp.S.Zero if 2 * c == 1 else None, _BOUNDED, decays=2,
        complement=lambda u: Phi(-u), arb=balls.normal_distribution, floats="ndtr",
        steepness=lambda u, y: 0.4 * e ** (-u * u / 2),
    ),
    sigmoid: Record(
        None, _UNIT, lambda c: sp.log(c / (1 - c)), _BOUNDED, decays=1,
        complement=lambda u: sigmoid(-u),
        arb=balls.sigmoid, floats="expit", steepness=lambda u, y: e ** -abs(u),
    ),
    softplus: Record(
        None, _POSITIVE, lambda c: sp.log(sp.exp(c) - 1), _LINEAR, decays=1,
        arb=balls.softplus, floats="softplus", steepness=lambda u, y: 2 * y / (1 + y),
    ),
    **{
        function: Record(
            growth=_BOUNDED,  # it is only ever used where its argument is not negative
            arb=function.in_balls, floats=function.in_floats, steepness=function.steepness,
        )
        for function in bessel.SCALED_I
    },
    phi: Record(1, _POSITIVE, growth=_BOUNDED, decays=2),
    sp.cosh: Record(
        1, _POSITIVE, growth=_EXPONENTIAL, decays=1,
        written=lambda u: (sp.exp(u) + sp.exp(-u)) / 2,
    ),
    sp.sech: Record(
        1, _POSITIVE, growth=_BOUNDED, decays=1, written=lambda u: 2 / (sp.exp(u) + sp.exp(-u))
    ),
    sp.erfc: Record(growth=_BOUNDED, decays=2, written=lambda u: 2 * Phi(-sp.sqrt(2) * u)),
    sp.csch: Record(-1, written=lambda u: 1 / sp.sinh(u)),
    sp.coth: Record(-1, written=lambda u: 1 / sp.tanh(u)),
    sp.tan: Record(-1, written=lambda u: sp.sin(u) / sp.cos(u)),
    sp.cot: Record(-1, written=lambda u: sp.cos(u) / sp.sin(u)),
    sp.sec: Record(1, written=lambda u: 1 / sp.cos(u)),
    sp.csc: Record(-1, written=lambda u: 1 / sp.sin(u)),
    sp.acos: Record(written=lambda u: sp.pi / 2 - sp.asin(u)),
    sp.atanh: Record(-1, written=lambda u: (sp.log(1 + u) - sp.log(1 - u)) / 2),
    # Special functions have values, and no bounds on a panel or in a tail.
    sp.gamma: Record(arb=arb.gamma, floats="gamma"),
    sp.acosh: Record(arb=arb.acosh, floats="arccosh"),
    sp.besselj: Record(arb=lambda n, u: u.bessel_j(n), floats="jv"),
    sp.besseli: Record(arb=lambda n, u: u.bessel_i(n), floats="iv"),
    sp.besselk: Record(arb=lambda n, u: u.bessel_k(n), floats="kv"),
    **{
        function: Record(arb=function.in_balls, floats=function.in_floats)
        for function in (bessel.FallOfI0, bessel.ScaledBesselK)
    },
    UpperGamma: Record(arb=lambda s, u: u.gamma_upper(s)),
    PoissonMass: Record(
        growth=_BOUNDED, arb=counting.mass_in_balls, floats=counting.mass_in_floats
    ),
    sp.rf: Record(arb=arb.rising, floats="poch"),
    Kummer: Record(arb=lambda a, b, u: u.hypgeom_1f1(a, b)),
}
# fmt: on
# What compiled formulas call by name, in every arithmetic.
ELEMENTARY: dict[str, type] = {
    getattr(function, "name", function.__name__): function
    for function, found in RECORDS.items()
    if found.steepness
}


def record(node: sp.Basic) -> Record:
    return RECORDS.get(node.func, UNKNOWN)
