"""A mixture of Gaussians and atoms."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp

from se_symbolic.expressions.algebra import factor, separated
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import phi
from se_symbolic.expressions.products import added, negated, over, power, sqrt, times
from se_symbolic.expressions.rebuilding import exp, log, replaced, tanh
from se_symbolic.expressions.symbols import X, symbols_of, unused_normals
from se_symbolic.laws.protocol import NOISE, Distribution, Observation, shares

if TYPE_CHECKING:
    import numpy as np


class Component(NamedTuple):
    weight: sp.Expr
    mean: sp.Expr
    variance: sp.Expr

    @property
    def support(self) -> tuple[sp.Expr | None, sp.Expr | None]:
        return (self.mean, self.mean) if self.variance == 0 else (None, None)

    def density(self, at: sp.Expr) -> sp.Expr:
        return self.weight * phi((at - self.mean) / sp.sqrt(self.variance)) / sp.sqrt(self.variance)

    def offsets(self, centre: sp.Expr, seen: Observation) -> list[sp.Expr]:
        """Its part of the density of R/gain at `centre`, times E[(X - centre)**k | R], k < 3."""
        noise = (seen.spread / seen.gain) ** 2
        mass = self._replace(variance=self.variance + noise).density(centre)
        share = noise / (self.variance + noise)
        shift = share * (self.mean - centre)
        return [mass, mass * shift, mass * (shift**2 + share * self.variance)]

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        return float(self.mean) + float(self.variance) ** 0.5 * ndtri(levels)

    def spread(self, seen: Observation) -> sp.Expr:
        """The variance of R."""
        return seen.gain**2 * self.variance + seen.spread**2

    def estimate(self, seen: Observation, r: sp.Expr) -> sp.Expr:
        """E[X | R = r], within this component."""
        if self.variance == 0:
            return self.mean
        gain = over(seen.gain * self.variance, self.spread(seen))
        return self.mean + times(gain, r - seen.gain * self.mean)

    def odds(self, other: Component, seen: Observation, r: sp.Expr) -> sp.Expr:
        """The posterior odds of this component against another, given R = r."""
        if self == other:
            return sp.S.One
        mine, theirs, gain = self.spread(seen), other.spread(seen), seen.gain
        pairs = (self, mine), (other, theirs)
        near, far = (over(power(r - gain * c.mean, 2), spread) for c, spread in pairs)
        # Multiplied out, the square of a narrow component would cancel near its own mean.
        is_apart = self.mean != other.mean and self.variance != other.variance
        exponent = (far - near) / 2 if is_apart else factor((far - near) / 2)
        return times(self.weight / other.weight, over(sqrt(theirs), sqrt(mine)), exp(exponent))

    def gap_to(self, other: Component, seen: Observation, w: sp.Symbol) -> sp.Expr:
        """From its estimate to the other's, where this one is `observed`. It is factored before a
        root enters, which would hide what cancels."""
        r = seen.gain * self.mean + NOISE
        gap = factor(other.estimate(seen, r) - self.estimate(seen, r))
        return replaced(gap, {NOISE: times(sqrt(self.spread(seen)), w)})

    def observed(self, seen: Observation, w: sp.Symbol) -> sp.Expr:
        """R, in a standard normal."""
        return seen.gain * self.mean + times(sqrt(self.spread(seen)), w)

    @property
    def image(self) -> Component:
        return self._replace(mean=-self.mean)


@dataclass(frozen=True)
class Mixture(Distribution):
    components: tuple[Component, ...]  # distinct, and none of weight 0
    has_rest = False

    @property
    def normals(self) -> tuple[Component, ...]:
        return self.components

    @property
    def rho(self) -> sp.Expr:
        return factor(
            sp.Add(*[c.weight * (power(c.mean, 2) + c.variance) for c in self.components])
        )

    @property
    def is_gaussian(self) -> bool:  # type: ignore[override]
        return len(self.components) == 1

    def supports(self) -> list[tuple[sp.Expr | None, sp.Expr | None]]:
        return [c.support for c in self.components]

    def posterior_mean(
        self, seen: Observation, r: sp.Expr, signal: sp.Symbol = X
    ) -> tuple[sp.Expr, sp.Expr]:
        """E[X | R = r] as it is best read, and as it is best computed: with no 0/0 in the tails."""
        parts = self.components
        if len(parts) == 2 and parts[0].variance == parts[1].variance == 0:
            low, high = parts
            odds = sp.expand_log(sp.log(high.odds(low, seen, r)), force=True)
            stable = (high.mean + low.mean) / 2 + (high.mean - low.mean) / 2 * tanh(odds / 2)
        else:
            estimates = {c: found for c in parts if (found := c.estimate(seen, r)) != 0}
            stable = sp.Add(*[times(e, self._share(c, seen, r)) for c, e in estimates.items()])
        if len(parts) <= 2:
            return stable, stable
        spreads = [sp.sqrt(c.spread(seen)) for c in parts]
        likely = [
            c.weight * phi((r - seen.gain * c.mean) / s) / s
            for c, s in zip(parts, spreads, strict=True)
        ]
        top = sp.Add(*[p * c.estimate(seen, r) for p, c in zip(likely, parts, strict=True)])
        return sp.factor_terms(top) / sp.factor_terms(sp.Add(*likely)), stable

    def _odds(self, against: Component, seen: Observation, r: sp.Expr) -> sp.Expr:
        return added([c.odds(against, seen, r) for c in self.components])

    def _share(self, c: Component, seen: Observation, r: sp.Expr) -> sp.Expr:
        """The posterior probability of a component."""
        return over(1, self._odds(c, seen, r))

    def mmse(self, seen: Observation, signal: sp.Symbol) -> sp.Expr:
        """E Var(X | R), within the components and between each pair. No term is negative, so it
        keeps its digits at any signal-to-noise ratio."""
        parts, w = self.components, self._normal(seen)
        total = sp.Add(
            *[over(c.weight * c.variance * seen.spread**2, c.spread(seen)) for c in parts]
        )
        for c, later in self._pairs().items():
            r = c.observed(seen, w)
            gaps = [c.gap_to(other, seen, w) for other in later]
            if len(parts) == 2:
                apart = times(power(gaps[0], 2), self._share(next(iter(later)), seen, r))
            else:
                pairs = zip(later.items(), gaps, strict=True)
                top = [times(count * gap**2, o.odds(c, seen, r)) for (o, count), gap in pairs]
                apart = times(sp.Add(*top), self._share(c, seen, r))
            scale, integrand = separated(apart, [w])
            total += times(c.weight, scale, Expect.settled(integrand, w))
        return total

    def information(self, seen: Observation) -> sp.Expr:
        """Of X and R, in nats: that given the component, and that about the component."""
        terms, w = [], self._normal(seen)
        for c, count in Counter(map(self._first_of_kind, self.components)).items():
            odds = self._odds(c, seen, c.observed(seen, w))
            within = over(log(over(c.spread(seen), seen.spread**2)), sp.S(2))
            losses = [sp.log(c.weight), Expect.settled(log(odds), w)]
            terms.append(times(count * c.weight, added([within, *map(negated, losses)])))
        return added(terms)

    def _normal(self, seen: Observation) -> sp.Symbol:
        """The one that a mean will have in the end, so that it need not be built again."""
        parts = (seen.gain, seen.spread, *[part for c in self.components for part in c])
        return next(unused_normals(set().union(*map(symbols_of, parts))))

    @cached_property
    def _is_symmetric(self) -> bool:
        return {c.image for c in self.components} == set(self.components)

    def _first_of_kind(self, c: Component) -> Component:
        return min(c, c.image, key=self.components.index) if self._is_symmetric else c

    def _pairs(self) -> dict[Component, dict[Component, int]]:
        """How often each pair counts: twice if it also stands for its mirror image. The mean is
        taken over the narrower of the two, in which the other has no spike."""
        parts = sorted(self.components, key=lambda c: c.variance if c.variance.is_Number else sp.oo)
        pairs = dict[Component, dict[Component, int]]()
        seen = set[frozenset]()
        for c, other in combinations(parts, 2):
            if (pair := frozenset((c, other))) not in seen:
                mirrored = (
                    {pair, frozenset((c.image, other.image))} if self._is_symmetric else {pair}
                )
                pairs.setdefault(c, {})[other] = len(mirrored)
                seen |= mirrored
        return pairs

    def mmse_in_one_mean(self, seen: Observation) -> sp.Expr:
        """rho - E f(R)**2, as a mean over the noise alone, which the likelihood ratio weights.

        Components that are mirror images fold into cosh and sinh.
        """
        r, parts, terms = seen.spread * NOISE, list(self.components), []
        while parts:
            c = parts.pop()
            variance = c.spread(seen)
            weight = c.weight * seen.spread / sp.sqrt(variance)
            weight *= sp.exp(factor(NOISE**2 - r**2 / variance) / 2)
            level = factor(-((seen.gain * c.mean) ** 2) / (2 * variance))
            tilt = factor(seen.gain * c.mean * r / variance)
            slope = factor(seen.gain * c.variance * r / variance)
            shift = factor(c.mean * seen.spread**2 / variance)
            if c.image in parts:
                parts.remove(c.image)
                even, odd = 2 * sp.cosh(tilt), 2 * sp.sinh(tilt)
            else:
                even = odd = sp.exp(tilt)
            terms.append((level, weight * (slope * even + shift * odd), weight * even))
        unit = terms[-1][0]  # of the middle component, if they are symmetric and in order
        top = sp.factor_terms(sp.Add(*[sp.exp(factor(level - unit)) * t for level, t, _ in terms]))
        ratio = sp.factor_terms(
            sp.Add(*[sp.exp(factor(level - unit)) * b for level, _, b in terms])
        )
        scale, integrand = (top**2 / ratio).as_independent(NOISE, as_Add=False)
        return self.rho - scale * sp.exp(unit) * Expect.settled(integrand, NOISE)

    def values(self, levels: np.ndarray) -> np.ndarray:
        import numpy as np
        from scipy.special import ndtri

        weights, means, variances = np.array(self.components, dtype=float).T
        chosen, within = shares(weights, levels)
        return means[chosen] + np.sqrt(variances[chosen]) * ndtri(within)
