"""A density that is constant or exponential on each of a few intervals, observed as
R = gain*X + tau*W. Given R, X is a mixture of truncated Gaussians."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean
from se_symbolic.calculus.steps import Context
from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.pieces import ordered_pieces
from se_symbolic.expressions.symbols import U, W, X, tau, x
from se_symbolic.laws.choices import Requirement, shares


class Slab(NamedTuple):
    """The density height*exp(rate*X) from low to high. None is an open end."""

    height: sp.Expr
    rate: sp.Expr
    low: sp.Expr | None
    high: sp.Expr | None

    def antiderivative(self, polynomial: sp.Expr, at: sp.Expr | None) -> sp.Expr:
        """Of the polynomial in X times the density. It vanishes at an open end."""
        if at is None:
            return sp.S.Zero
        total = sp.S.Zero
        for k, c in enumerate(coefficients(polynomial, X) or ()):
            if self.rate == 0:
                total += c * at ** (k + 1) / (k + 1)
            else:
                terms = [sp.ff(k, j) * at ** (k - j) / (-self.rate) ** j for j in range(k + 1)]
                total += c * sp.Add(*terms) * sp.exp(self.rate * at) / self.rate
        return self.height * total

    def integral(self, polynomial: sp.Expr) -> sp.Expr:
        return self.antiderivative(polynomial, self.high) - self.antiderivative(
            polynomial, self.low
        )

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        rate = float(self.rate)
        low, high = (
            float(-sp.oo if self.low is None else self.low),
            float(sp.oo if self.high is None else self.high),
        )
        if not rate:
            return low + (high - low) * levels
        return np.log((1 - levels) * np.exp(rate * low) + levels * np.exp(rate * high)) / rate

    def beyond(self, polynomial: sp.Expr, edge: sp.Expr) -> sp.Expr:
        """The integral over X > edge."""
        last = self.antiderivative(polynomial, self.high)
        cases = [(self.integral(polynomial), edge < self.low)] if self.low is not None else []
        cases += [(sp.S.Zero, edge > self.high)] if self.high is not None else []
        return sp.Piecewise(*cases, (last - self.antiderivative(polynomial, edge), True))


@dataclass(frozen=True)
class ExponentialPieces:
    slabs: tuple[Slab, ...]
    centre: sp.Expr
    scale: sp.Expr  # the mass lies within some tens of these from the centre
    requirements: tuple[Requirement, ...]
    is_gaussian = False

    @property
    def rho(self) -> sp.Expr:
        return factor(sp.Add(*[slab.integral(X**2) for slab in self.slabs]))

    def mean(self, h: sp.Expr, gain: sp.Expr, context: Context) -> sp.Expr:
        """E h(R)."""
        return self._weighted(sp.S.One, h, gain, context)

    def slope(self, h: sp.Expr, gain: sp.Expr, context: Context) -> sp.Expr:
        """E h'(R), by Stein's lemma in W."""
        return self._weighted(W, h, gain, context) / tau

    def cross(self, h: sp.Expr, gain: sp.Expr, context: Context) -> sp.Expr:
        """E X h(R)."""
        return self._weighted(X, h, gain, context)

    def _weighted(self, weight: sp.Expr, h: sp.Expr, gain: sp.Expr, context: Context) -> sp.Expr:
        """E[weight * h(R)], for a weight of 1, W or X."""
        r = gain * X + tau * W
        found = ordered_pieces(h, x, context.facts)
        if any(coefficients(piece.expr, x) is None for piece in found):
            centre, width = self._window(gain)
            mass, first, _ = self._moments(centre, gain)
            given = {sp.S.One: mass, W: -gain * first / tau, X: centre * mass + first}[weight]
            return Expect(
                width * h.xreplace({x: gain * centre}) * given, weight * h.xreplace({x: r})
            )
        # For a piecewise polynomial the integral over X is elementary, and the rules close W's.
        inner, before = sp.S.Zero, sp.S.Zero
        for piece in found:
            change, before, edge = (
                (piece.expr - before).xreplace({x: r}),
                piece.expr,
                piece.cell[0].low,
            )
            for slab in self.slabs:
                whole = slab.integral(weight * change)
                if edge is None or not (sign := context.facts.sign(gain)):
                    inner += whole * (1 if edge is None else sp.Heaviside(tau * W - edge))
                else:
                    above = slab.beyond(weight * change, (edge - tau * W) / gain)
                    inner += above if sign > 0 else whole - above
        return mean(inner, Gaussian.of(W), context)

    def _window(self, gain: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """R/gain in terms of U, and its derivative."""
        width = self.scale + tau / sp.Abs(gain)
        return self.centre + width * U, width

    def _moments(self, centre: sp.Expr, gain: sp.Expr) -> list[sp.Expr]:
        """The density of R/gain at `centre`, times E[(X - centre)**k | R] for k = 0, 1, 2."""
        s = tau / sp.Abs(gain)
        totals = [sp.S.Zero] * 3
        for height, rate, low, high in self.slabs:
            shift = rate * s**2
            a, b = (None if end is None else (end - centre - shift) / s for end in (low, high))
            mass = Phi(b) if a is None else Phi(-a) if b is None else Phi(b) - Phi(a)
            ends = [(z, sign) for z, sign in ((a, 1), (b, -1)) if z is not None]
            first = sp.Add(*[sign * phi(z) for z, sign in ends])
            second = mass + sp.Add(*[sign * z * phi(z) for z, sign in ends])
            moments = (
                mass,
                shift * mass + s * first,
                shift**2 * mass + 2 * shift * s * first + s**2 * second,
            )
            weight = height * sp.exp(rate * centre + rate * shift / 2)
            totals = [
                total + weight * moment for total, moment in zip(totals, moments, strict=True)
            ]
        return totals

    def over_signal(self, expr: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        """Weights and integrands without X, whose means add up to that of an expression in X."""
        at = self.centre + self.scale * U
        density = sp.S.Zero
        for height, rate, low, high in self.slabs:
            sides = [sign * (at - end) for end, sign in ((low, 1), (high, -1)) if end is not None]
            density += height * sp.exp(rate * at) * sp.Mul(*map(sp.Heaviside, sides))
        return [(self.scale, density * expr.xreplace({X: at}))]

    def posterior_mean(self, gain: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """E[X | R = x] as it is best read, and as it is best computed."""
        mass, first, _ = self._moments(x / gain, gain)
        estimate = x / gain + sp.factor_terms(first) / sp.factor_terms(mass)
        return estimate, estimate

    def mmse(self, gain: sp.Expr) -> sp.Expr:
        """E Var(X | R)."""
        centre, width = self._window(gain)
        mass, first, second = self._moments(centre, gain)
        error = self.posterior_mean(gain)[0].xreplace({x: gain * X + tau * W}) - X
        return Expect(width * (second - first**2 / mass), error**2)

    def values(self, levels: np.ndarray) -> np.ndarray:
        """Entries with this law, from levels that are uniform on (0, 1)."""
        masses = np.array([slab.integral(sp.S.One) for slab in self.slabs], dtype=float)
        chosen, within = shares(masses, levels)
        return np.choose(chosen, [slab.quantiles(within) for slab in self.slabs])
