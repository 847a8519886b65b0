"""The closed-form rules. Each takes one factor off a product and hands on the rest.

A rule returns None when the product lacks its factor, and raises `NoRule` when it has the
factor but no closed form. A new rule is a function here, listed in `RULES`.
"""

from collections.abc import Callable
from functools import partial

import sympy as sp

from se_symbolic.calculus.gaussian import LEVEL, Gaussian
from se_symbolic.calculus.moments import PROBIT, Moments, NoRule
from se_symbolic.calculus.steps import Context, Mean
from se_symbolic.calculus.terms import Gates, Product
from se_symbolic.expressions.algebra import coefficients, factor, gathered
from se_symbolic.expressions.functions import Kummer, Phi, UpperGamma
from se_symbolic.expressions.normal_form import root, tidy
from se_symbolic.expressions.products import power as raised
from se_symbolic.expressions.products import times
from se_symbolic.expressions.rebuilding import applied

Rule = Callable[[Product, Gates, Gaussian, Context], sp.Expr | None]


def closed_form(product: Product, gates: Gates, law: Gaussian, context: Context) -> sp.Expr:
    """E[product * 1{gates > 0}]."""
    return next(v for rule in RULES if (v := rule(product, gates, law, context)) is not None)


def complete_square(
    product: Product, gates: Gates, law: Gaussian, context: Context
) -> sp.Expr | None:
    """The exponential of a quadratic turns one Gaussian law into another."""
    if product.exponent == 0:
        return None
    tilt = law.tilted(product.exponent, context.facts)
    if tilt is None:
        raise NoRule
    mass, tilted = tilt
    rest = product._replace(exponent=sp.S.Zero)
    value = times(mass, closed_form(rest, gates, tilted, context))
    context.note(
        "complete the square",
        law,
        lambda: (
            _shown(product, gates, law),
            *[mass * mean for mean in _moved(_shown(rest, gates, law), tilted, law)],
            tidy(value, context.facts),
        ),
    )
    return value


def waves(product: Product, gates: Gates, law: Gaussian, context: Context) -> sp.Expr | None:
    """Sines and cosines are exponentials that shift the mean by an imaginary amount."""
    if not product.waves:
        return None
    if gates or product.probits or product.real_powers:
        raise NoRule
    i = sp.Dummy("i")
    spectrum = {sp.S.Zero: sp.S.One}  # frequency form -> amplitude of exp(i*form)
    for wave in product.waves:
        halves = {s: sp.S.Half if wave.func is sp.cos else -s * i / 2 for s in (1, -1)}
        spectrum = gathered(
            (sp.expand(form + s * wave.args[0]), amplitude * half)
            for form, amplitude in spectrum.items()
            for s, half in halves.items()
        )
    value = sp.S.Zero
    for form, amplitude in spectrum.items():
        means = tuple(m + i * c for m, c in zip(law.means, law.covariances(form), strict=True))
        moment = amplitude * Moments(law._replace(means=means), (), context.quietly())(
            product.powers
        )
        phase = law.mean(form)
        # The real part of i**k * exp(i*phase), for each k.
        parts = (sp.cos(phase), -sp.sin(phase), -sp.cos(phase), sp.sin(phase))
        real = sp.Add(*[c * parts[k % 4] for k, c in enumerate(coefficients(moment, i) or [])])
        value += sp.exp(-law.variance(form) / 2) * real
    context.note(
        "characteristic function",
        law,
        lambda: (_shown(product, gates, law), tidy(value, context.facts)),
    )
    return value


def real_power(product: Product, gates: Gates, law: Gaussian, context: Context) -> sp.Expr | None:
    """A real power on a half-line is a gamma or a confluent function."""
    if not product.real_powers:
        return None
    if len(gates) != 1 or product.probits:
        raise NoRule
    facts, (gate,) = context.facts, gates
    # u runs from the zero of the bases toward the half-line.
    base = product.real_powers[0][0]
    ratio = factor(law.between(gate, base) / law.variance(base))
    u = base * facts.sign(ratio)
    start = factor(u - gate / (ratio * facts.sign(ratio))) if facts.sign(ratio) else gate
    scale, power = sp.S.One, sp.S.Zero
    for other, exponent in product.real_powers:
        multiple = factor(other / u)
        if multiple.has(*law.variables) or not (exponent.is_Integer or facts.positive(multiple)):
            raise NoRule
        scale, power = scale * multiple**exponent, power + exponent
    if start.has(*law.variables) or facts.sign(start) < 0:
        raise NoRule
    # Only a variable that is a multiple of u softens its pole. A mean that is one does not.
    pairs = zip(law.variables, product.powers, strict=True)
    zeros = sum(k for x, k in pairs if not factor(x / u).has(*law.variables))
    if not facts.sign(start) and not facts.positive(power + zeros + 1):
        raise NoRule
    polynomial = coefficients(
        Moments(law.given(u - LEVEL), (), context.quietly())(product.powers), LEVEL
    )
    value = scale * sp.Add(
        *[
            c * _tail_moment(power + k, start, law.mean(u), root(law.variance(u), facts), context)
            for k, c in enumerate(polynomial or [])
            if factor(c) != 0
        ]
    )
    context.note("gamma integral", law, lambda: (_shown(product, gates, law), tidy(value, facts)))
    return value


def _tail_moment(
    a: sp.Expr, start: sp.Expr, mean: sp.Expr, spread: sp.Expr, context: Context
) -> sp.Expr:
    """E[u**a 1{u > start}] for a normal u and start >= 0, where that converges."""
    scale = times(raised(spread, a), 2 ** (a / 2), 1 / (2 * sp.sqrt(sp.pi)))
    if context.facts.sign(start):
        if mean != 0:
            raise NoRule
        return times(scale, _upper_gamma((a + 1) / 2, start / spread))
    z = -((mean / spread) ** 2) / 2
    even = sp.gamma((a + 1) / 2) * Kummer(-a / 2, sp.S.Half, z)
    odd = sp.gamma(a / 2 + 1) * Kummer((1 - a) / 2, 3 * sp.S.Half, z)
    return scale * (even + sp.sqrt(2) * mean / spread * odd)


def _upper_gamma(s: sp.Expr, level: sp.Expr) -> sp.Expr:
    """uppergamma(s, level**2/2), in Phi and exp where the recurrence in s reaches them."""

    def boundary(order: sp.Expr) -> sp.Expr:
        bell = applied(sp.exp, times(-sp.S.Half, raised(level, 2)))
        return times(raised(level, 2 * order), 2**-order, bell)

    if s == sp.S.Half:
        return 2 * sp.sqrt(sp.pi) * Phi(-level)
    if not (2 * s).is_Integer or s == 0:
        return UpperGamma(s, level**2 / 2)
    if s > 0:
        return boundary(s - 1) + ((s - 1) * _upper_gamma(s - 1, level) if s != 1 else 0)
    return (_upper_gamma(s + 1, level) - boundary(s)) / s


def polynomial(product: Product, gates: Gates, law: Gaussian, context: Context) -> sp.Expr | None:
    """Phi(u) is the chance that a fresh normal lies below u, so it is one more gate."""
    shown = partial(_integrand, product._replace(powers=(0,) * len(product.powers)), gates, law)
    for probit in product.probits:
        fresh = sp.Dummy(PROBIT, real=True)
        law, gates = law.beside(fresh), (*gates, probit - fresh)
    moments = Moments(law, gates, context, shown)
    return moments(product.powers + (0,) * len(product.probits))


RULES: tuple[Rule, ...] = (complete_square, waves, real_power, polynomial)


def _moved(mean: sp.Expr, own: Gaussian, law: Gaussian) -> list[sp.Expr]:
    """A mean under its own law, written under another. Several variables give none."""
    if law.variables[1:]:
        return []
    (name,), stretch = law.variables, sp.sqrt(factor(own.covariance[0][0] / law.covariance[0][0]))
    moved = {name: own.means[0] + stretch * (name - law.means[0])}
    return [mean if mean.is_Number else Mean(mean.integrand.xreplace(moved))]


def _shown(product: Product, gates: Gates, law: Gaussian) -> sp.Expr:
    return Mean(_integrand(product, gates, law))


def _integrand(product: Product, gates: Gates, law: Gaussian) -> sp.Expr:
    return sp.Mul(
        *[x**k for x, k in zip(law.variables, product.powers, strict=True)],
        sp.exp(product.exponent),
        *map(Phi, product.probits),
        *product.waves,
        *[base**power for base, power in product.real_powers],
        *[applied(sp.Heaviside, gate) for gate in gates],
    )
