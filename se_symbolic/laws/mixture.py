"""A mixture of Gaussians and atoms, observed as R = gain*X + tau*W."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean, slope
from se_symbolic.calculus.steps import Context
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import phi
from se_symbolic.expressions.symbols import W3, W, X, tau, x
from se_symbolic.laws.choices import Requirement, shares


class Component(NamedTuple):
    weight: sp.Expr
    mean: sp.Expr
    variance: sp.Expr

    def spread(self, gain: sp.Expr) -> sp.Expr:
        """The variance of R."""
        return gain**2 * self.variance + tau**2

    def law(self, gain: sp.Expr) -> Gaussian:
        return Gaussian.of(x, gain * self.mean, self.spread(gain))

    def estimate(self, gain: sp.Expr) -> sp.Expr:
        """E[X | R = x], within this component."""
        return self.mean + gain * self.variance * (x - gain * self.mean) / self.spread(gain)

    def odds(self, other: "Component", gain: sp.Expr, at: sp.Expr = x) -> sp.Expr:
        """The posterior odds of this component against another, given R = at."""
        mine, theirs = self.spread(gain), other.spread(gain)
        exponent = (at - gain * other.mean) ** 2 / theirs - (at - gain * self.mean) ** 2 / mine
        scale = self.weight / other.weight * sp.sqrt(theirs) / sp.sqrt(mine)
        return scale * sp.exp(factor(sp.expand(exponent / 2)))


@dataclass(frozen=True)
class Mixture:
    components: tuple[Component, ...]
    requirements: tuple[Requirement, ...]

    @property
    def rho(self) -> sp.Expr:
        return factor(sp.Add(*[c.weight * (c.mean**2 + c.variance) for c in self.components]))

    @property
    def is_gaussian(self) -> bool:
        return len(self.components) == 1

    def mean(self, h: sp.Expr, gain: sp.Expr, context: Context) -> sp.Expr:
        """E h(R)."""
        return sp.Add(*[c.weight * mean(h, c.law(gain), context) for c in self.components])

    def slope(self, h: sp.Expr, gain: sp.Expr, context: Context) -> sp.Expr:
        """E h'(R)."""
        return sp.Add(*[c.weight * slope(h, x, c.law(gain), context) for c in self.components])

    def cross(self, h: sp.Expr, gain: sp.Expr, context: Context) -> sp.Expr:
        """E X h(R). Stein's lemma takes it to the integrals that `slope` has."""
        total = sp.S.Zero
        for c in self.components:
            if c.mean != 0:
                total += c.weight * c.mean * mean(h, c.law(gain), context)
            if c.variance != 0:
                total += c.weight * gain * c.variance * slope(h, x, c.law(gain), context)
        return total

    def over_signal(self, expr: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        """Weights and integrands without X, whose means add up to that of an expression in X."""
        return [
            (c.weight, expr.xreplace({X: c.mean + sp.sqrt(c.variance) * W3}))
            for c in self.components
        ]

    def posterior_mean(self, gain: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """E[X | R = x] as it is best read, and as it is best computed: with no 0/0 in the tails."""
        parts = self.components
        if len(parts) == 2 and parts[0].variance == parts[1].variance == 0:
            low, high = parts
            odds = sp.expand_log(sp.log(high.odds(low, gain)), force=True)
            stable = (high.mean + low.mean) / 2 + (high.mean - low.mean) / 2 * sp.tanh(odds / 2)
        else:
            stable = sp.Add(
                *[c.estimate(gain) / sp.Add(*[o.odds(c, gain) for o in parts]) for c in parts]
            )
        if len(parts) <= 2:
            return stable, stable
        spreads = [sp.sqrt(c.spread(gain)) for c in parts]
        likely = [
            c.weight * phi((x - gain * c.mean) / s) / s for c, s in zip(parts, spreads, strict=True)
        ]
        top = sp.Add(*[p * c.estimate(gain) for p, c in zip(likely, parts, strict=True)])
        return sp.factor_terms(top) / sp.factor_terms(sp.Add(*likely)), stable

    def mmse(self, gain: sp.Expr) -> sp.Expr:
        """E Var(X | R), within the components and between each pair. No term is negative, so it
        keeps its digits at any signal-to-noise ratio."""
        parts = self.components
        total = sp.Add(*[c.weight * c.variance * tau**2 / c.spread(gain) for c in parts])
        for i, c in enumerate(parts[:-1]):
            r = gain * c.mean + sp.sqrt(c.spread(gain)) * W
            gaps = {
                o: factor((o.estimate(gain) - c.estimate(gain)).xreplace({x: r}))
                for o in parts[i + 1 :]
            }
            if len(parts) == 2:
                apart = gaps[parts[1]] ** 2 / (1 + c.odds(parts[1], gain, r))
            else:
                top = sp.Add(*[o.odds(c, gain, r) * gap**2 for o, gap in gaps.items()])
                apart = top / sp.Add(*[o.odds(c, gain, r) for o in parts])
            scale, integrand = apart.as_independent(W, as_Add=False)
            total += c.weight * scale * Expect(integrand)
        return total

    def values(self, levels: np.ndarray) -> np.ndarray:
        """Entries with this law, from levels that are uniform on (0, 1)."""
        from scipy.special import ndtri

        weights, means, variances = np.array(self.components, dtype=float).T
        chosen, within = shares(weights, levels)
        return means[chosen] + np.sqrt(variances[chosen]) * ndtri(within)
