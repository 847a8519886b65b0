"""The replica-symmetric potential of a Bayes-optimal model, as lines that follow the model's."""

from collections.abc import Collection
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.complex import Field, Im, Re
from se_symbolic.expressions.expectation import Expect as E
from se_symbolic.expressions.expectation import Law
from se_symbolic.expressions.functions import phi
from se_symbolic.expressions.symbols import W, X, private, symbol, tau, unused
from se_symbolic.laws.complex_priors import CircularMixture, Separable, in_one_part
from se_symbolic.laws.mixture import Mixture
from se_symbolic.laws.named import distribution
from se_symbolic.laws.protocol import Observation
from se_symbolic.systems.system import Line, Quantity, Role, Variable

POTENTIAL = symbol("potential")
INFORMATION = private("mutual_information")  # of X and the input of the denoiser, in nats


class Potential(NamedTuple):
    """Where observations are exact it is infinite, and `formula` is what remains of it without a
    constant: that still compares two states, in the limit of small noise."""

    formula: sp.Expr
    is_infinite: bool = False
    gain: sp.Expr = sp.S.One  # of the signal in the input of the denoiser


def potential_lines(
    potential: Potential, field: Field, prior: Law, taken: Collection[sp.Symbol]
) -> list[Line]:
    law, seen = distribution(prior), Observation(potential.gain, tau)
    lines = list[Variable]()
    if isinstance(law, Separable):
        parts = zip(law.laws, (Re, Im), strict=False)
        # Where both parts have one law, the first stands for the two.
        first = {
            own: part(potential.gain * field(X) + tau * field(W)) for own, part in [*parts][::-1]
        }
        information = sp.S.Zero
        for own, r in first.items():
            more, share = _information(
                own, r, in_one_part(seen), [*taken, *[v.symbol for v in lines]]
            )
            lines, information = lines + more, information + law.laws.count(own) * share
    else:
        lines, information = _information(prior, potential.gain * X + tau * W, seen, taken)
    return [
        *lines,
        Quantity(INFORMATION, Role.HELPER, information),
        Quantity(POTENTIAL, formula=potential.formula),
    ]


def _information(
    prior: Law, r: sp.Expr, seen: Observation, taken: Collection[sp.Symbol]
) -> tuple[list[Variable], sp.Expr]:
    """The entropy of the denoiser's input, less that of its noise."""
    if isinstance(law := distribution(prior), Mixture | CircularMixture):
        return [], law.information(seen)
    copy, name = (unused(private(name), taken) for name in ("X1", "R1"))
    density = E(phi((name - seen.gain * copy) / seen.spread), copy)
    information = -E(sp.log(density)) - (sp.log(2 * sp.pi) + 1) / 2
    return [Variable(copy, prior), Variable.named(name, r)], information
