"""The priors by name. A new one is a function here, listed in `_NAMED`."""

from typing import Any

import sympy as sp

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.laws.choices import Choice, Requirement, Table, read_choice, weighted_rows
from se_symbolic.laws.exponential_pieces import ExponentialPieces, Slab
from se_symbolic.laws.mixture import Component, Mixture
from se_symbolic.syntax.reader import Reader

Prior = Mixture | ExponentialPieces
ZERO, ONE = sp.S.Zero, sp.S.One


def gaussian_mixture(components: Table) -> Prior:
    return _mixture(components)


def _mixture(components: Table, *more: Requirement) -> Prior:
    rows, requirements = weighted_rows(components, ("weight", "mean", "variance"))
    requirements += [(variance >= 0, "A variance must not be negative.") for *_, variance in rows]
    return Mixture(tuple(Component(*row) for row in rows), (*more, *requirements))


def discrete(atoms: Table) -> Prior:
    rows, requirements = weighted_rows(atoms, ("value", "weight"))
    return Mixture(tuple(Component(w, value, ZERO) for value, w in rows), tuple(requirements))


def gaussian(mean: sp.Expr = ZERO, variance: sp.Expr = ONE) -> Prior:
    return gaussian_mixture(((ONE, mean, variance),))


def bernoulli_gaussian(density: sp.Expr, variance: sp.Expr = ONE) -> Prior:
    return _mixture(
        ((1 - density, ZERO, ZERO), (density, ZERO, variance)),
        _is_density(density),
        (variance > 0, "The variance must be positive."),
    )


def bernoulli_rademacher(density: sp.Expr) -> Prior:
    atoms = ((1 - density, ZERO, ZERO), (density / 2, -ONE, ZERO), (density / 2, ONE, ZERO))
    return _mixture(atoms, _is_density(density))


def _is_density(density: sp.Expr) -> Requirement:
    return sp.And(density > 0, density <= 1), "The density must be above 0 and at most 1."


def pam(levels: sp.Expr) -> Prior:
    count = limits.whole_number("The levels of pam", levels, 2, limits.COMPONENTS)
    unit = sp.sqrt(sp.Rational(3, count**2 - 1))
    return discrete(tuple((unit * k, ONE / count) for k in range(1 - count, count, 2)))


def rademacher() -> Prior:
    return pam(sp.Integer(2))


def uniform(low: sp.Expr, high: sp.Expr) -> Prior:
    requirement = (low < high, "uniform(low, high) needs low < high.")
    slab = Slab(1 / (high - low), ZERO, low, high)
    return ExponentialPieces((slab,), (low + high) / 2, (high - low) / 2, (requirement,))


def laplace(b: sp.Expr) -> Prior:
    slabs = (Slab(1 / (2 * b), 1 / b, None, ZERO), Slab(1 / (2 * b), -1 / b, ZERO, None))
    return ExponentialPieces(slabs, ZERO, 4 * b, ((b > 0, "laplace(b) needs b > 0."),))


_NAMED = (
    rademacher,
    gaussian,
    bernoulli_gaussian,
    bernoulli_rademacher,
    discrete,
    gaussian_mixture,
    pam,
    uniform,
    laplace,
)
PRIORS = {maker.__name__: maker for maker in _NAMED}


def read_prior(given: Any, reader: Reader) -> Choice:
    """From text, or from a finite or normal `sympy.stats` variable."""
    if not isinstance(given, sp.Expr):
        return read_choice(given, "prior", PRIORS, reader)
    from sympy import stats
    from sympy.stats.crv_types import NormalDistribution

    def exact(value: sp.Expr) -> sp.Expr:
        return reader.expression(value, "prior")

    space = stats.pspace(given) if stats.rv.is_random(given) else None
    if space is not None and space.is_Finite:
        atoms = stats.density(given)
        return Choice(discrete, (tuple(getattr(atoms, "dict", atoms).items()),)).map(exact)
    if given.is_symbol and isinstance(
        law := getattr(space, "distribution", None), NormalDistribution
    ):
        return Choice(gaussian, (exact(law.mean), exact(law.std) ** 2))
    raise InputError("prior: a sympy.stats variable must be finite or normal. Or name a prior.")
