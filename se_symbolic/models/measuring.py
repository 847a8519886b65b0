"""The half step that `observed` and `gamp` share: g applied to (Y, P), with Y = channel(Z, w)."""

from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions import symbols as s
from se_symbolic.expressions.complex import Field, conj, square
from se_symbolic.expressions.expectation import Expect as E
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import Diff
from se_symbolic.expressions.symbols import div_g, overlap, rho, sigma, var_z
from se_symbolic.laws.channel_form import Channel
from se_symbolic.laws.channels import Score, score
from se_symbolic.laws.complex_channels import complex_score
from se_symbolic.models import quantities as q
from se_symbolic.models.quantities import DIV_G, GAIN, VAR_Z, gap, moment
from se_symbolic.systems.system import Definition, Function, Line, Variable

g_hat = sp.Function("g_hat")
_SCORES = {Field.REAL: score, Field.COMPLEX: complex_score}


class Measuring(NamedTuple):
    lines: tuple[Line, ...]  # P, Z, Y, g_hat, div_g and gain
    square: sp.Expr  # E g**2
    residual: sp.Expr | None = None  # of its Stein decomposition, in a form that does not cancel
    score: Score | None = None  # where g is mmse

    @property
    def entropy(self) -> sp.Expr | None:
        """H(Y | P) - H(Y | Z), built when first asked for. None for a given g."""
        return self.score.entropy if self.score else None

    @property
    def is_exact(self) -> bool:
        """Whether that is infinite, so that `entropy` holds it less a constant."""
        return bool(self.score and self.score.is_exact)


def measuring(
    field: Field, g: sp.Expr | str, channel: sp.Basic, facts: Facts, c_g: sp.Expr | None = None
) -> Measuring:
    """`c_g` is the factor of the divergence-free version, if the iteration has one."""
    x, y, z, w, W, W2, W3, P, Z, Y = field(s.x, s.y, s.z, s.w, s.W, s.W2, s.W3, q.P, q.Z, q.Y)
    given, spread = Channel.of(channel), sp.sqrt(rho - overlap**2 / sigma**2)
    output = given.output.xreplace({z: Z, w: W3})
    variables: tuple[Line, ...] = (
        Variable.named(P, sigma * W),
        Variable.named(Z, overlap / sigma * W + spread * W2),
        *[Variable(name, law) for name, law in given.noises],
        Variable(Y, output) if given.is_law else Variable.named(Y, output),
    )
    scale, best = 1 if c_g is None else c_g, _SCORES[field](given, facts) if g == "mmse" else None
    function = Function("g_hat", Definition((y, x), best.g if best else g), "g", c_g, div_g)
    if best is None:
        # Stein's lemma in Z given P spares us the derivative of a law.
        through = E(g_hat(Y, P) * conj(W2)) / spread if given.is_law else E(Diff(g_hat(Y, P), Z))
        slopes = (
            DIV_G.equal_to(E(Diff(g_hat(Y, P), P))),
            GAIN.equal_to(scale * through),
        )
        return Measuring((*variables, function, *slopes), E(square(g_hat(Y, P))))
    # A score has mean 0 given p, so both Stein terms are multiples of its mean square.
    information = moment("E_gg", square(g_hat(Y, P)), best.information)
    power = information.symbol
    lines = (
        *variables,
        VAR_Z.equal_to(rho - overlap**2 / sigma**2, computed_as=gap / sigma**2),
        function,
        information,
        DIV_G.equal_to(-overlap / sigma**2 * power),
        GAIN.equal_to(scale * power),
    )
    return Measuring(lines, power, power * (1 - power * var_z), best)
