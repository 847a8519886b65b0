"""The half step that the models with a signal share: f applied to R = gain*X + tau*W."""

from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions import symbols as s
from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.complex import Field, conj, inner, square
from se_symbolic.expressions.expectation import Expect as E
from se_symbolic.expressions.expectation import Law
from se_symbolic.expressions.implicit import PosteriorMean
from se_symbolic.expressions.symbols import div_f, mse, private, rho, tau
from se_symbolic.laws.named import distribution
from se_symbolic.laws.protocol import Observation
from se_symbolic.models import quantities as q
from se_symbolic.models.quantities import DIV_F, MSE, OVERLAP_NEXT, SIGMA2_NEXT, gap_next
from se_symbolic.systems.system import Definition, Function, Line, Quantity, Role, Variable

f_hat = sp.Function("f_hat")
_ASSUMED = private("X0")


class Denoising(NamedTuple):
    lines: tuple[Line, ...]  # R, f_hat, div_f and mse
    cross: sp.Expr  # E X f(R)
    square: sp.Expr  # E f(R)**2
    bias: sp.Expr  # E X (f(R) - X)
    is_linear: bool  # then nothing is left once the divergence is removed


def signal(field: Field, prior: Law) -> tuple[Line, Line]:
    """X and its power."""
    power = E(square(field(s.X)))
    return Variable(field(s.X), prior), Quantity(rho, Role.HELPER, power, meaning=power)


def next_covariance(step: Denoising, is_bayes: bool) -> tuple[Line, ...]:
    """Of the signal and f(R), where that is the next estimate."""
    overlap = OVERLAP_NEXT.symbol
    return (
        OVERLAP_NEXT.equal_to(step.cross),
        SIGMA2_NEXT.equal_to(overlap if is_bayes else step.square),
        gap_next(sp.S.One, mse, -mse if is_bayes else overlap - rho),
    )


def denoising(
    field: Field, prior: Law, f: sp.Expr | str | Law, gain: sp.Expr, c_f: sp.Expr | None = None
) -> Denoising:
    """`c_f` is the factor of the divergence-free version, if the iteration has one.

    An `f` may also be mmse(LAW), the posterior mean that assumes that prior.
    """
    law, (x, X, W, R) = distribution(prior), field(s.x, s.X, s.W, q.R)
    seen, assumed = Observation(gain, tau), list[Line]()
    if isinstance(f, Law):
        h, stable = distribution(f.arguments[0]).posterior_mean(seen, x, _ASSUMED)
        assumed += [Variable(field(_ASSUMED), f.arguments[0])] if h.has(E) else []
    else:
        h, stable = law.posterior_mean(seen, x) if f == "mmse" else (f, None)
    function = Function("f_hat", Definition(x, h), "f", c_f, div_f)
    observed, error = Variable.named(R, gain * X + tau * W), E(square(f_hat(R) - X))
    if f == "mmse" and not law.is_gaussian:
        # A posterior mean is orthogonal to its error, and its slope is the posterior variance.
        lines: tuple[Line, ...] = (
            observed,
            replace(function, stable=Definition(x, stable)),
            MSE.equal_to(E(square(PosteriorMean(X, R) - X)), meaning=error),
            DIV_F.equal_to(gain * mse / tau**2),
        )
        return Denoising(lines, rho - mse, rho - mse, -mse, is_linear=False)
    if stable not in (None, h):
        function = replace(function, stable=Definition(x, stable))
    slope = DIV_F.equal_to(E(function.prime(R)))
    lines = (*assumed, observed, function, slope, MSE.equal_to(error))
    is_linear = bool(coefficients(sp.S(h), x, 1)) and factor(sp.S(h).xreplace({x: 0})) == 0
    cross, bias = E(conj(X) * f_hat(R)), E(inner(X, f_hat(R) - X))
    return Denoising(lines, cross, E(square(f_hat(R))), bias, is_linear)
