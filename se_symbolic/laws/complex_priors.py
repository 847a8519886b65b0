"""Laws on the complex plane: mixtures of circular normals and atoms, and pairs of real laws."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import TYPE_CHECKING, Any

import sympy as sp

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.cartesian import parts, real_form
from se_symbolic.expressions.complex import Im, Re, is_complex, square
from se_symbolic.expressions.expectation import COMPLEX, Expect, Law
from se_symbolic.expressions.products import over, times
from se_symbolic.expressions.rebuilding import exp
from se_symbolic.expressions.symbols import W2, W, X, private
from se_symbolic.laws.mixture import Component, Mixture
from se_symbolic.laws.priors import PRIORS, pam
from se_symbolic.laws.protocol import Distribution, Observation, Requirement, Table, shares

if TYPE_CHECKING:
    import numpy as np

_CIRCULAR = ("gaussian", "bernoulli_gaussian", "gaussian_mixture")
_COLUMN_OF_THE_MEAN = {"discrete": 0, "gaussian_mixture": 1, "mixture": 1}
_PART = private("part")
_PHASE_BITS = 26  # a level's later bits are uniform too, and give the phase


@dataclass(frozen=True)
class CircularMixture(Distribution):
    """Each component is an atom, or a circular normal whose variance is E|X - mean|**2."""

    components: tuple[Component, ...]
    has_rest = False

    @property
    def rho(self) -> sp.Expr:
        return factor(sp.Add(*[c.weight * (_square(c.mean) + c.variance) for c in self.components]))

    @property
    def is_gaussian(self) -> bool:  # type: ignore[override]
        return len(self.components) == 1

    @property
    def is_real_on_average(self) -> bool:
        """Whether the conjugate has the same law."""
        places = {(c.weight, *parts(c.mean), c.variance) for c in self.components}
        return places == {(weight, a, -b, variance) for weight, a, b, variance in places}

    @cached_property
    def orbits(self) -> dict[int, int]:
        """Under the rotations that keep the law: the first component of each, and their number."""
        own = self.components
        places = {(c.weight, parts(c.mean), c.variance): at for at, c in enumerate(own)}
        moving = sum(c.mean != 0 for c in own)
        for order in sp.divisors(moving)[:0:-1]:
            turn = sp.exp(2 * sp.pi * sp.I / order)
            images = [places.get((c.weight, parts(turn * c.mean), c.variance)) for c in own]
            if None not in images:
                return Counter(min(_orbit(at, images, order)) for at in range(len(own)))
        return dict.fromkeys(range(len(own)), 1)

    def supports(self) -> list[tuple[sp.Expr | None, sp.Expr | None]]:
        return [(None, None)]

    def _exponents(self, seen: Observation, r: sp.Expr, against: Component) -> list[sp.Expr]:
        """Of the density of R = r in each component, less that in one of them."""

        def coefficients(c: Component) -> list[sp.Expr]:
            pulls = [2 * seen.gain * part for part in parts(c.mean)]
            return [
                over(e, c.spread(seen)) for e in (-1, *pulls, -(seen.gain**2) * _square(c.mean))
            ]

        terms, base = (square(r), Re(r), Im(r), 1), coefficients(against)
        return [
            sp.Add(
                *[factor(a - b) * t for a, b, t in zip(coefficients(c), base, terms, strict=True)]
            )
            for c in self.components
        ]

    def _odds(self, seen: Observation, r: sp.Expr, against: Component) -> list[sp.Expr]:
        return [
            times(
                over(c.weight, against.weight, c.spread(seen)), against.spread(seen), exp(exponent)
            )
            for c, exponent in zip(self.components, self._exponents(seen, r, against), strict=True)
        ]

    def posterior_mean(
        self, seen: Observation, r: sp.Expr, signal: sp.Symbol = X
    ) -> tuple[sp.Expr, sp.Expr]:
        own = self.components
        stable = sp.Add(*[over(c.estimate(seen, r), sp.Add(*self._odds(seen, r, c))) for c in own])
        if len(own) <= 2:
            return stable, stable
        likely = self._likelihoods(seen, r)
        top = sp.Add(*[p * c.estimate(seen, r) for p, c in zip(likely, own, strict=True)])
        return sp.factor_terms(top) / sp.factor_terms(sp.Add(*likely)), stable

    def _likelihoods(self, seen: Observation, r: sp.Expr) -> list[sp.Expr]:
        """The parts of pi times the density of R."""
        return [
            c.weight * sp.exp(-square(r - seen.gain * c.mean) / c.spread(seen)) / c.spread(seen)
            for c in self.components
        ]

    def _given_each(self, seen: Observation, h: Callable[[int, sp.Expr], sp.Expr]) -> list[sp.Expr]:
        """For each component, its share of the mean of a function of its number and of R."""
        is_circular, found = all(c.mean == 0 for c in self.components), []
        for at, count in self.orbits.items():
            c = self.components[at]
            # Only the modulus of a circular R matters, and that has Rayleigh's law.
            noise = W if is_circular else W + sp.I * W2
            weight = sp.sqrt(2 * sp.pi) * W * sp.Heaviside(W) if is_circular else 1
            r = seen.gain * c.mean + sp.sqrt(c.spread(seen) / 2) * noise
            scale, integrand = (weight * parts(h(at, r))[0]).as_independent(W, W2, as_Add=False)
            found.append(count * c.weight * scale * Expect.settled(integrand, W, W2))
        return found

    def mmse(self, seen: Observation, signal: sp.Symbol) -> sp.Expr:
        """Within the components, and between each pair. No term is negative."""
        own = self.components

        def between(at: int, r: sp.Expr) -> sp.Expr:
            odds, mine = self._odds(seen, r, own[at]), own[at].estimate(seen, r)
            gaps = [_square(c.estimate(seen, r) - mine) for c in own]
            pairs = [p * gap for p, gap in zip(odds, gaps, strict=True)]
            if len(self.orbits) < len(own):  # each pair is then met from both of its sides
                return sp.Add(*pairs) / sp.Add(*odds) / 2
            return sp.Add(*pairs[at + 1 :]) / sp.Add(*odds)

        within = [c.weight * c.variance * seen.spread**2 / c.spread(seen) for c in own]
        return sp.Add(*within, *self._given_each(seen, between))

    def information(self, seen: Observation) -> sp.Expr:
        """Of X and R: that given the component, and that about the component."""
        own = self.components

        def surprise(at: int, r: sp.Expr) -> sp.Expr:
            return sp.log(sp.Add(*self._odds(seen, r, own[at])))

        within = [c.weight * sp.log(c.spread(seen) / seen.spread**2 / c.weight) for c in own]
        return sp.Add(*within) - sp.Add(*self._given_each(seen, surprise))

    def values(self, levels: np.ndarray) -> np.ndarray:
        import numpy as np  # slow to import

        weights, means, variances = np.array(self.components, dtype=complex).T
        chosen, within = shares(weights.real, levels)
        turn = np.exp(2j * np.pi * (levels * 2**_PHASE_BITS % 1))
        return means[chosen] + np.sqrt(-variances[chosen].real * np.log1p(-within)) * turn


def _orbit(at: int, images: Sequence[Any], order: int) -> Iterator[int]:
    for _ in range(order):
        yield (at := images[at])


def _square(u: sp.Expr) -> sp.Expr:
    if u.is_number:
        return sp.expand(real_form(square(u)))
    return sp.Add(*[factor(part) ** 2 for part in parts(u)])


@dataclass(frozen=True)
class Separable(Distribution):
    """Independent real and imaginary parts. A real law has only the first."""

    laws: tuple[Law, ...]

    @cached_property
    def parts(self) -> list[Any]:
        return [PRIORS[law.name](*law.arguments) for law in self.laws]

    @property
    def rho(self) -> sp.Expr:
        return sp.Add(*[part.rho for part in self.parts])

    @property
    def finite_power(self) -> list[Requirement]:
        return [need for part in self.parts for need in part.finite_power]

    @property
    def is_real_on_average(self) -> bool:
        atoms = {(c.weight, c.mean) for part in self.parts[1:] for c in part.components}
        return atoms == {(weight, -value) for weight, value in atoms}

    def supports(self) -> list[tuple[sp.Expr | None, sp.Expr | None]]:
        return [(None, None)]

    def posterior_mean(
        self, seen: Observation, r: sp.Expr, signal: sp.Symbol = X
    ) -> tuple[sp.Expr, sp.Expr]:
        plain, stable = sp.S.Zero, sp.S.Zero
        for part, unit, at in zip(self.parts, (1, sp.I), (Re(r), Im(r)), strict=False):
            forms = part.posterior_mean(in_one_part(seen), _PART, private(signal.name))
            plain, stable = (
                total + unit * form.xreplace({_PART: at})
                for total, form in zip((plain, stable), forms, strict=True)
            )
        return plain, stable

    def mmse(self, seen: Observation, signal: sp.Symbol) -> sp.Expr:
        errors = {
            law: part.mmse(in_one_part(seen), private(signal.name))
            for law, part in dict(zip(self.laws, self.parts, strict=True)).items()
        }
        return sp.Add(*[errors[law] for law in self.laws])

    def values(self, levels: np.ndarray) -> np.ndarray:
        import numpy as np  # slow to import

        first, *second = self.parts
        if not second:
            return first.values(levels).astype(complex)
        within = shares(np.array([c.weight for c in first.components], float), levels)[1]
        return first.values(levels) + 1j * second[0].values(within)


def in_one_part(seen: Observation) -> Observation:
    """Each part of circular noise has half of its variance."""
    return Observation(seen.gain, seen.spread / sp.sqrt(2))


def qam(M: sp.Expr) -> tuple[Law, Law]:
    """The laws of its two parts."""
    count = limits.whole_number("The points of qam", M, 4, limits.COMPONENTS**2)
    if isqrt(count) ** 2 != count:
        raise InputError(f"qam(M) needs a square M, not {M}. List other points in discrete([...]).")
    levels = pam(sp.Integer(isqrt(count))).components
    return (Law("discrete", [(c.mean / sp.sqrt(2), c.weight) for c in levels]),) * 2


def psk(M: sp.Expr) -> Table:
    """Its atoms and their weights."""
    count = limits.whole_number("The points of psk", M, 2, limits.COMPONENTS)
    return [(sp.exp(2 * sp.pi * sp.I * k / count), sp.Rational(1, count)) for k in range(count)]


CONSTELLATIONS: dict[str, Callable[..., Any]] = {"qam": qam, "psk": psk}


def needs_the_plane(law: Law) -> bool:
    """Whether a variable with this law is complex, in the complex field."""
    names = {part.name for part in law.atoms(Law)}
    return not names.isdisjoint({*_CIRCULAR, *CONSTELLATIONS}) or is_complex(law)


def in_the_plane(law: Law) -> Law:
    return law if law.name == COMPLEX else Law(COMPLEX, law)


def complex_law(law: Law) -> CircularMixture | Separable:
    """What a law means in the complex field."""
    if law.name == "qam":
        return Separable(qam(*law.arguments))
    listed = law.xreplace({c: _listed(c) for c in law.atoms(Law) if c.name in CONSTELLATIONS})
    if any(is_complex(part) for part in _real_arguments(listed)):
        raise InputError(f"In {law} only a mean or the value of an atom may be complex.")
    real = PRIORS[listed.name](*listed.arguments)
    known = {name: getattr(real, name) for name in ("requirements", "generic", "is_verified")}
    if not needs_the_plane(listed):
        return Separable((listed,), **known)
    if not isinstance(real, Mixture):
        raise InputError(
            f"{law} mixes a real density with complex parts. Mix only normals and atoms with those."
        )
    if grid := _as_grid(real.components):
        return Separable(grid, **known)
    return CircularMixture(real.components, **known)


def _listed(constellation: Law) -> Law:
    if constellation.name == "psk":
        return Law("discrete", psk(*constellation.arguments))
    levels = qam(*constellation.arguments)[0].arguments[0]
    return Law("discrete", [(a + sp.I * b, p * q) for a, p in levels for b, q in levels])


def _real_arguments(law: Law) -> list[sp.Basic]:
    """All but its means and its atoms."""
    if law.name not in _COLUMN_OF_THE_MEAN:
        return list(law.arguments[1:] if law.name == "gaussian" else law.arguments)
    found = list[sp.Basic]()
    rows = [row for row in law.arguments[0] if isinstance(row, sp.Tuple)]
    for row in rows:
        for column, cell in enumerate(row):
            if isinstance(cell, Law):
                found += _real_arguments(cell)
            elif column != _COLUMN_OF_THE_MEAN[law.name]:
                found.append(cell)
    return found


def _as_grid(components: Sequence[Component]) -> tuple[Law, ...]:
    """The laws of the two parts, if they are independent. An atom at 0 has no phase to average."""
    if any(c.variance != 0 or c.mean == 0 or c.weight.free_symbols for c in components):
        return ()
    if any(is_complex(name) for c in components for name in c.mean.free_symbols):
        return ()  # its atoms are random themselves
    weights = {parts(c.mean): c.weight for c in components}
    real, imaginary = dict[sp.Expr, sp.Expr](), dict[sp.Expr, sp.Expr]()
    for (a, b), weight in weights.items():
        real[a], imaginary[b] = real.get(a, 0) + weight, imaginary.get(b, 0) + weight
    if weights != {(a, b): p * q for a, p in real.items() for b, q in imaginary.items()}:
        return ()
    return Law("discrete", [*real.items()]), Law("discrete", [*imaginary.items()])
