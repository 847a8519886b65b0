"""z+ = f(U^T g(U z)) for a Haar matrix U."""

import sympy as sp

from se_symbolic.expressions import symbols as s
from se_symbolic.expressions.complex import Field, square
from se_symbolic.expressions.expectation import Expect as E
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import div_f, div_g, sigma, tau
from se_symbolic.models import quantities as q
from se_symbolic.models.family import Family
from se_symbolic.models.quantities import (
    DIV_F,
    DIV_G,
    SIGMA2,
    SIGMA2_NEXT,
    TAU2,
    scalar_state,
)
from se_symbolic.systems.system import Definition, Function, System, Variable

_CONVENTION = (
    "z+ = f(U^T g(U z)) with U Haar; sigma2 = |z|^2/n, and tau2 is that of the input of f."
)
_NAIVE = (
    "This is the naive scheme: no divergence is removed. The prediction is wrong for the real "
    "iteration unless both divergences vanish."
)


def recursion(
    facts: Facts,
    field: Field,
    f: sp.Expr,
    g: sp.Expr,
    c_f: sp.Expr,
    c_g: sp.Expr,
    divergence_free: bool,
) -> System:
    removed, (x, W, P, R) = sp.Integer(divergence_free), field(s.x, s.W, q.P, q.R)
    g_hat = Function("g_hat", Definition(x, g), "g", c_g, removed * div_g)
    f_hat = Function("f_hat", Definition(x, f), "f", c_f, removed * div_f)
    return scalar_state(SIGMA2, sp.S.One).then(
        Variable.named(P, sigma * W),
        g_hat,
        DIV_G.equal_to(E(g_hat.prime(P))),
        TAU2.equal_to(c_g**2 * (E(square(g_hat(P))) - removed * div_g**2 * sigma**2)),
        Variable.named(R, tau * W),
        f_hat,
        DIV_F.equal_to(E(f_hat.prime(R))),
        SIGMA2_NEXT.equal_to(c_f**2 * (E(square(f_hat(R))) - removed * div_f**2 * tau**2)),
        conventions=(_CONVENTION,) if divergence_free else (_CONVENTION, _NAIVE),
    )


RECURSION = Family(
    "recursion",
    recursion,
    defaults={"f": None, "g": None, "c_f": 1, "c_g": 1, "divergence_free": True},
    order=("sigma", "g", "div_g", "c_g", "tau", "f", "div_f", "c_f"),
    variables={"f": (s.x,), "g": (s.x,)},
)
