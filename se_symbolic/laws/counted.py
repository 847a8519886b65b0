"""A law with infinitely many atoms, beside which there may be any other."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean
from se_symbolic.calculus.steps import Context
from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.expectation import (
    ARGUMENT,
    COUNTS,
    DECLARED,
    NORMAL,
    Expect,
    is_closed,
)
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import phi
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.symbols import U, X, unused, unused_normals
from se_symbolic.laws.combs import Comb, Katz, summed
from se_symbolic.laws.continuous import INFINITE_POWER, Continuous, part_masses
from se_symbolic.laws.mixture import Component
from se_symbolic.laws.protocol import (
    NOISE,
    Distribution,
    Observation,
    Requirement,
    drawn,
    still_open,
)
from se_symbolic.laws.slabs import Slab

if TYPE_CHECKING:
    import numpy as np

_R = sp.Dummy(real=True)
_BLURRED = sp.Rational(1, 5)  # with less noise, functions of R have a narrow feature at each atom


def _signal(seen: Observation) -> sp.Expr:
    return seen.gain * ARGUMENT + seen.spread * NOISE


def _in_r(comb: Katz, h: sp.Expr, seen: Observation, u: sp.Symbol) -> sp.Expr:
    """What a comb adds to the mean of h, as an integrand in u, which _R follows."""
    (centre, width), blur = comb.place, seen.spread / abs(seen.gain)
    r, gap = seen.gain * (centre + (width + blur) * u), sp.Dummy(real=True)
    noise = (_R - seen.gain * ARGUMENT) / seen.spread
    terms = coefficients(replaced(replaced(h, {NOISE: noise}), {ARGUMENT: centre + gap}), gap) or ()
    sums = [
        summed((comb,), (ARGUMENT - centre) ** n * phi(noise), ARGUMENT) for n in range(len(terms))
    ]
    return (1 + width / blur) * replaced(sp.Add(*map(sp.Mul, terms, sums)), {_R: r})


@dataclass(frozen=True)
class Counted(Distribution):
    """It averages its components too, so that a mean over it prints as one."""

    combs: tuple[Comb, ...]
    components: tuple[Component, ...] = ()
    slabs: tuple[Slab, ...] = ()

    @cached_property
    def rho(self) -> sp.Expr:
        still_open(self.finite_power)
        found = self.mean(X**2, X, Context(Facts()))
        return factor(found) if is_closed(found) else found

    @property
    def finite_power(self) -> list[Requirement]:
        parts: list[Comb | Slab] = [*self.combs, *self.slabs]
        return [(part.decay > 3, INFINITE_POWER) for part in parts if part.decay != sp.oo]

    @property
    def is_atomic(self) -> bool:
        return not self.slabs and all(c.variance == 0 for c in self.components)

    @property
    def _atoms(self) -> list[Component]:
        return [c for c in self.components if c.variance == 0]

    def supports(self) -> list[tuple[sp.Expr | None, sp.Expr | None]]:
        parts: list[Comb | Component] = [*self.combs, *self.components]
        return [part.support for part in parts] + [(s.low, s.high) for s in self.slabs]

    def mean(self, h: sp.Expr, variable: sp.Symbol, context: Context) -> sp.Expr:
        if not h.has(variable):
            return h
        w, others = next(unused_normals(h.free_symbols)), sp.S.Zero
        for weight, centre, variance in self.components:
            there = substitute(h, {variable: centre + sp.sqrt(variance) * w})
            others += weight * (mean(there, Gaussian.of(w), context) if variance != 0 else there)
        if self.slabs:
            others += Continuous(self.slabs).mean(h, variable, context)
        closed = [comb.closed_sum(h, variable) for comb in self.combs]
        if None not in closed and is_closed(others):
            return sp.Add(others, *closed)
        shown = Expect.of(h, [(variable, DECLARED)], partial=h.has(*context.facts.bound))
        return summed(self.combs, h, variable, others, shown)

    def _over_atoms(self, h: sp.Expr, signal: sp.Symbol, others: sp.Expr = sp.S.Zero) -> sp.Expr:
        others += sp.Add(*[c.weight * replaced(h, {signal: c.mean}) for c in self._atoms])
        shown = Expect.of(h, [(signal, DECLARED)], partial=True)
        if not any(comb.weight.has(Expect) for comb in self.combs):
            return summed(self.combs, h, signal, others, shown)
        # A normaliser is a sum too, which stays outside so that means nest no deeper.
        bare = [summed((replace(c, weight=sp.S.One),), h, signal, 0, shown) for c in self.combs]
        return sp.Add(
            others, *[c.weight * total for c, total in zip(self.combs, bare, strict=True)]
        )

    def posterior_mean(
        self, seen: Observation, r: sp.Expr, signal: sp.Symbol = X
    ) -> tuple[sp.Expr, sp.Expr]:
        likelihood = phi((r - seen.gain * signal) / seen.spread)
        top, bottom = (Expect(h, signal) for h in (signal * likelihood, likelihood))
        mass = moment = sp.S.Zero
        if not self.is_atomic:
            bells = tuple(c for c in self.components if c.variance != 0)
            mass, first, _ = Continuous(self.slabs, bells).offsets(r / seen.gain, seen, signal)
            unit = seen.spread / abs(seen.gain)
            mass, moment = unit * mass, unit * (first + mass * r / seen.gain)
        total = self._over_atoms(signal * likelihood, signal, moment)
        return top / bottom, total / self._over_atoms(likelihood, signal, mass)

    def mmse(self, seen: Observation, signal: sp.Symbol) -> sp.Expr:
        if not self.is_atomic:
            raise InputError(
                "The error of the posterior mean is not derived for a mixture of a density and "
                "infinitely many point masses. Give a formula for f, or list the point masses."
            )
        estimate, stable = self.posterior_mean(seen, _R, signal)
        # As a mean of distances from the true atom, it keeps its digits however small it is.
        likelihood = phi(NOISE + seen.gain / seen.spread * (ARGUMENT - signal))
        error = self._over_atoms((signal - ARGUMENT) * likelihood, signal)
        error /= self._over_atoms(likelihood, signal)
        stated, h = ((f - ARGUMENT) ** 2 for f in (estimate, stable))
        return self._observed(stated, h, error**2, seen, signal)

    def observed_mean(
        self, weight: sp.Expr, h: sp.Lambda, seen: Observation, signal: sp.Symbol, context: Context
    ) -> sp.Expr | None:
        if not (self.is_atomic and any(COUNTS in n.parts[1] for n in atoms(h.expr, Expect))):
            return None  # a mean over the noise, and then over X, is no dearer
        whole = weight * replaced(h.expr, {h.variables[0]: _R})
        return self._observed(whole, whole, replaced(whole, {_R: _signal(seen)}), seen, signal)

    def _observed(
        self, stated: sp.Expr, h: sp.Expr, given: sp.Expr, seen: Observation, signal: sp.Symbol
    ) -> sp.Expr:
        """The mean of h, a function of _R and a polynomial in ARGUMENT and NOISE, which is `given`
        in those two alone. Where noise blurs the atoms, one integral over _R serves them all."""
        every = sp.Tuple(given, seen.gain, seen.spread, self.rho).free_symbols
        w, u = next(unused_normals(every)), unused(U, every)
        blur, given = seen.spread / abs(seen.gain), replaced(given, {NOISE: w})
        points = [c.weight * replaced(given, {ARGUMENT: c.mean}) for c in self._atoms]
        others = Expect.settled(sp.Add(*points), w)
        placed = [comb for comb in self.combs if isinstance(comb, Katz)]
        if len(placed) == len(self.combs):
            given *= sp.Piecewise((1, blur <= _BLURRED), (0, True))
            is_blurred = sp.Piecewise((1, blur > _BLURRED), (0, True))
            for comb in placed:
                others += Expect.integral(is_blurred * _in_r(comb, h, seen, u), variable=u)
        written = replaced(replaced(stated, {_R: _signal(seen)}), {ARGUMENT: signal, NOISE: w})
        shown = Expect.of(written, [(signal, DECLARED), (w, NORMAL)])
        return summed(self.combs, Expect.settled(given, w), ARGUMENT, others, shown)

    def values(self, levels: np.ndarray) -> np.ndarray:
        masses = [summed((comb,), sp.S.One, X) for comb in self.combs]
        masses += part_masses(self.slabs, self.components)
        return drawn([*self.combs, *self.slabs, *self.components], masses, levels)
