"""The laws that may be a prior. A new one is a function here, listed in `PRIORS`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Any

import sympy as sp
from sympy.core.symbol import Str

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.expectation import ARGUMENT, Law
from se_symbolic.laws.combs import Comb, Poisson
from se_symbolic.laws.continuous import Continuous, total_mass
from se_symbolic.laws.counted import Counted
from se_symbolic.laws.densities import from_density
from se_symbolic.laws.masses import from_masses
from se_symbolic.laws.mixture import Component, Mixture
from se_symbolic.laws.protocol import Requirement, Table, still_open, weighted_rows
from se_symbolic.laws.slabs import Slab, bell_slab, exponential_slab

Prior = Mixture | Continuous | Counted
Formula = Annotated[sp.Expr, "in x"]
Bound = Annotated[sp.Basic, "a number, or one of OPEN_ENDS"]
Laws = Annotated[Sequence[Sequence[Any]], "rows of a weight, and a law or a number"]
OPEN_ENDS = {-sp.oo: Str("-oo"), sp.oo: Str("oo")}  # as words, since no formula may be infinite
ZERO, ONE = sp.S.Zero, sp.S.One
_MOST_FREEDOM = 100  # of Student's t, past which the factorials in its normaliser are unwieldy


def gaussian_mixture(components: Table) -> Mixture:
    rows, requirements = weighted_rows(components, ("weight", "mean", "variance"))
    requirements += [(variance >= 0, "A variance must not be negative.") for *_, variance in rows]
    parts = _merged(rows)
    generic = tuple(part.weight > 0 for part in parts)
    return Mixture(parts, requirements=tuple(requirements), generic=generic)


def _merged(rows: Table) -> tuple[Component, ...]:
    merged: dict[tuple[sp.Expr, sp.Expr], Component] = {}
    for weight, mean, variance in rows:
        same = merged.get(key := (factor(mean), factor(variance)), Component(ZERO, mean, variance))
        merged[key] = same._replace(weight=same.weight + weight)
    return tuple(part for part in merged.values() if factor(part.weight) != 0)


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


def poisson(mean: sp.Expr) -> Prior:
    if mean == 0:
        return gaussian(ZERO, ZERO)
    needs = (mean >= 0, "poisson(mean) needs mean >= 0.")
    return Counted((Poisson(mean),), requirements=(needs,), generic=(mean > 0,))


def pam(levels: sp.Expr) -> Prior:
    count = limits.whole_number("The levels of pam", levels, 2, limits.COMPONENTS)
    unit = sp.sqrt(sp.Rational(3, count**2 - 1))
    return discrete([(unit * k, ONE / count) for k in range(1 - count, count, 2)])


def rademacher() -> Prior:
    return pam(sp.Integer(2))


def uniform(low: sp.Expr, high: sp.Expr) -> Prior:
    if factor(high - low) == 0:
        return gaussian(low, ZERO)
    return Continuous(
        (exponential_slab(1 / (high - low), ZERO, low, high, ONE),),
        requirements=((low <= high, "uniform(low, high) needs low <= high."),),
        generic=(low < high,),
    )


def laplace(b: sp.Expr) -> Prior:
    if b == 0:
        return gaussian(ZERO, ZERO)
    left = exponential_slab(1 / (2 * b), 1 / b, None, ZERO, b)
    right = exponential_slab(1 / (2 * b), -1 / b, ZERO, None, b)
    needs = (b >= 0, "laplace(b) needs b >= 0.")
    return Continuous((left, right), requirements=(needs,), generic=(b > 0,))


def exponential(rate: sp.Expr) -> Prior:
    needs = still_open([(rate > 0, "exponential(rate) needs rate > 0.")])
    return Continuous((exponential_slab(rate, -rate, ZERO, None, 1 / rate),), requirements=needs)


def half_normal(variance: sp.Expr) -> Prior:
    if variance == 0:
        return gaussian(ZERO, ZERO)
    needs = still_open([(variance >= 0, "half_normal(variance) needs variance >= 0.")])
    slab = bell_slab(2 / sp.sqrt(variance), ZERO, sp.sqrt(variance), ZERO, None)
    return Continuous((slab,), requirements=needs, generic=(variance > 0,))


def student_t(nu: sp.Expr) -> Prior:
    needs = still_open([(nu > 0, "student_t(nu) needs nu > 0.")])
    shape = (1 + ARGUMENT**2 / nu) ** (-(nu + 1) / 2)
    slab = Slab(ONE, shape, None, None, ZERO, ONE, decay=nu + 1, is_heavy=True)
    if nu.is_Rational and nu <= _MOST_FREEDOM:
        mass = sp.sqrt(nu * sp.pi) * sp.gamma(nu / 2) / sp.gamma((nu + 1) / 2)
    else:
        mass = total_mass([slab])
    slab = replace(slab, shape=shape / mass, moments=(ONE, ZERO, nu / (nu - 2)))
    return Continuous((slab,), requirements=needs)


def density(h: Formula, low: Bound = -sp.oo, high: Bound = sp.oo) -> Prior:
    if low == OPEN_ENDS[sp.oo] or high == OPEN_ENDS[-sp.oo]:
        raise InputError("density needs low < high.")
    return from_density(h, *[None if isinstance(end, Str) else end for end in (low, high)])


def mass_function(h: Formula, low: Bound = ZERO, high: Bound = sp.oo) -> Prior:
    first, last = (
        None if end == OPEN_ENDS[side] else end for end, side in ((low, -sp.oo), (high, sp.oo))
    )
    if not all(end is None or isinstance(end, sp.Integer) for end in (first, last)):
        raise InputError("The ends of mass_function must be whole numbers, -oo or oo.")
    if h.has(Binder):
        raise InputError("A mass function must be a formula without means, roots or proximal maps.")
    if first is None or last is None:
        return from_masses(h, first, last)
    limits.whole_number(
        "The number of values from low to high", last - first + 1, 1, limits.COMPONENTS
    )
    masses = {k: substitute(h, {ARGUMENT: k}) for k in sp.Range(first, last + 1)}
    total = sp.Add(*masses.values())
    if total.has(sp.nan, sp.zoo, sp.I) or (total > 0) == sp.false:
        raise InputError("The mass function cannot be normalised: its sum is no positive number.")
    return discrete([(k, mass / total) for k, mass in masses.items()])


def mixture(parts: Laws) -> Prior:
    rows, requirements = weighted_rows(parts, ("weight", "law"))
    normals, slabs, generic = list[Component](), list[Slab](), list[sp.Basic]()
    combs, is_verified = list[Comb](), True
    for weight, given in rows:
        is_law = isinstance(given, Law)
        law = PRIORS[given.name](*given.arguments) if is_law else gaussian(given, ZERO)
        requirements += law.requirements
        is_verified &= law.is_verified
        if factor(weight) != 0:
            generic += [weight > 0, *law.generic]
            normals += [c._replace(weight=weight * c.weight) for c in law.components]
            if isinstance(law, Continuous | Counted):
                slabs += [slab.weighted(weight) for slab in law.slabs]
            if isinstance(law, Counted):
                combs += [comb.weighted(weight) for comb in law.combs]
    merged = _merged(normals)
    found: Prior = Continuous(tuple(slabs), merged) if slabs else Mixture(merged)
    if combs:
        found = Counted(tuple(combs), merged, tuple(slabs))
    return replace(
        found, requirements=tuple(requirements), generic=tuple(generic), is_verified=is_verified
    )


_MIXTURES = (rademacher, gaussian, bernoulli, bernoulli_gaussian, bernoulli_rademacher, discrete)
_DENSITIES = (uniform, laplace, exponential, half_normal, student_t, density)
PRIORS: dict[str, Callable[..., Any]] = {
    maker.__name__: maker
    for maker in (*_MIXTURES, gaussian_mixture, pam, *_DENSITIES, mixture, poisson, mass_function)
}
