"""The laws that may be a prior. A new one is a function here, listed in `PRIORS`."""

from dataclasses import replace

import sympy as sp

from se_symbolic import limits
from se_symbolic.expressions.algebra import factor
from se_symbolic.laws.exponential_pieces import ExponentialPieces, Slab
from se_symbolic.laws.mixture import Component, Mixture
from se_symbolic.laws.protocol import Requirement, Table, weighted_rows

Prior = Mixture | ExponentialPieces
ZERO, ONE = sp.S.Zero, sp.S.One


def gaussian_mixture(components: Table) -> Mixture:
    rows, requirements = weighted_rows(components, ("weight", "mean", "variance"))
    requirements += [(variance >= 0, "A variance must not be negative.") for *_, variance in rows]
    merged: dict[tuple[sp.Expr, sp.Expr], Component] = {}
    for weight, mean, variance in rows:
        same = merged.get(key := (factor(mean), factor(variance)), Component(ZERO, mean, variance))
        merged[key] = same._replace(weight=same.weight + weight)
    parts = tuple(part for part in merged.values() if factor(part.weight) != 0)
    generic = tuple(part.weight > 0 for part in parts)
    return Mixture(parts, requirements=tuple(requirements), generic=generic)


def discrete(atoms: Table) -> Mixture:
    rows, _ = weighted_rows(atoms, ("value", "weight"))
    return gaussian_mixture([(weight, value, ZERO) for value, weight in rows])


def gaussian(mean: sp.Expr = ZERO, variance: sp.Expr = ONE) -> Prior:
    return gaussian_mixture([(ONE, mean, variance)])


def bernoulli(p: sp.Expr) -> Prior:
    return _requiring(discrete([(ZERO, 1 - p), (ONE, p)]), _is_share(p, "p"))


def bernoulli_gaussian(density: sp.Expr, variance: sp.Expr = ONE) -> Prior:
    law = gaussian_mixture([(1 - density, ZERO, ZERO), (density, ZERO, variance)])
    return _requiring(replace(law, generic=(*law.generic, variance > 0)), _is_share(density))


def bernoulli_rademacher(density: sp.Expr) -> Prior:
    law = discrete([(ZERO, 1 - density), (-ONE, density / 2), (ONE, density / 2)])
    return _requiring(law, _is_share(density))


def _is_share(share: sp.Expr, name: str = "The density") -> Requirement:
    return sp.And(share >= 0, share <= 1), f"{name} must be from 0 to 1."


def _requiring(law: Mixture, first: Requirement) -> Prior:
    return replace(law, requirements=(first, *law.requirements))


def pam(levels: sp.Expr) -> Prior:
    count = limits.whole_number("The levels of pam", levels, 2, limits.COMPONENTS)
    unit = sp.sqrt(sp.Rational(3, count**2 - 1))
    return discrete([(unit * k, ONE / count) for k in range(1 - count, count, 2)])


def rademacher() -> Prior:
    return pam(sp.Integer(2))


def uniform(low: sp.Expr, high: sp.Expr) -> Prior:
    if factor(high - low) == 0:
        return gaussian(low, ZERO)
    return ExponentialPieces(
        (Slab(1 / (high - low), ZERO, low, high),),
        (low + high) / 2,
        (high - low) / 2,
        requirements=((low <= high, "uniform(low, high) needs low <= high."),),
        generic=(low < high,),
    )


def laplace(b: sp.Expr) -> Prior:
    if b == 0:
        return gaussian(ZERO, ZERO)
    slabs = (Slab(1 / (2 * b), 1 / b, None, ZERO), Slab(1 / (2 * b), -1 / b, ZERO, None))
    needs = (b >= 0, "laplace(b) needs b >= 0.")
    return ExponentialPieces(slabs, ZERO, 4 * b, requirements=(needs,), generic=(b > 0,))


_MIXTURES = (rademacher, gaussian, bernoulli, bernoulli_gaussian, bernoulli_rademacher, discrete)
PRIORS = {maker.__name__: maker for maker in (*_MIXTURES, gaussian_mixture, pam, uniform, laplace)}
