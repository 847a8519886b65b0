"""A density that is constant or exponential on each of a few intervals. Given an observation R,
X is a mixture of truncated Gaussians."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean
from se_symbolic.calculus.steps import Context
from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.expectation import DECLARED, NORMAL, Expect
from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.pieces import ordered_pieces
from se_symbolic.expressions.symbols import U, private, unused, unused_normals
from se_symbolic.laws.protocol import Distribution, Observation, shares

X, NOISE = private("signal"), private("noise")  # what weights are written in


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
class ExponentialPieces(Distribution):
    slabs: tuple[Slab, ...]
    centre: sp.Expr
    scale: sp.Expr  # the mass lies within some tens of these from the centre
    is_gaussian = False

    @property
    def rho(self) -> sp.Expr:
        return factor(sp.Add(*[slab.integral(X**2) for slab in self.slabs]))

    def supports(self) -> list[tuple[sp.Expr | None, sp.Expr | None]]:
        return [(slab.low, slab.high) for slab in self.slabs]

    def density(self, at: sp.Expr) -> sp.Expr:
        total = sp.S.Zero
        for height, rate, low, high in self.slabs:
            sides = [sign * (at - end) for end, sign in ((low, 1), (high, -1)) if end is not None]
            total += height * sp.exp(rate * at) * sp.Mul(*map(sp.Heaviside, sides))
        return total

    def mean(self, h: sp.Expr, variable: sp.Symbol, context: Context) -> sp.Expr:
        """E h(variable)."""
        total = sp.S.Zero
        found = ordered_pieces(h, variable, context.facts) if not h.has(Expect) else []
        if found and all(coefficients(piece.expr, variable) is not None for piece in found):
            for before, piece in zip([None, *found], found, strict=False):
                change = (piece.expr - (before.expr if before else 0)).xreplace({variable: X})
                for slab in self.slabs:
                    edge = piece.cell[0].low
                    total += slab.beyond(change, edge) if before else slab.integral(change)
            return total
        u = unused(U, h.free_symbols | self.scale.free_symbols)
        at = self.centre + self.scale * u
        integrand = self.scale * self.density(at) * h.xreplace({variable: at})
        return Expect.integral(integrand, Expect.of(h, [(variable, DECLARED)]), u)

    def observed_mean(
        self, weight: sp.Expr, h: sp.Lambda, seen: Observation, signal: sp.Symbol, context: Context
    ) -> sp.Expr:
        """E[weight * h(R)] as one integral at most, for a weight in X and NOISE of degree 2."""
        (x,), gain = h.variables, seen.gain
        r = gain * X + seen.spread * NOISE
        found = ordered_pieces(h.expr, x, context.facts)
        if any(coefficients(piece.expr, x) is None for piece in found):
            u, centre, width = self._window(seen, h)
            offset = sp.Dummy(real=True)
            about = weight.xreplace({X: centre + offset, NOISE: -gain * offset / seen.spread})
            terms = zip(
                coefficients(about, offset) or [], self._moments(centre, seen), strict=False
            )
            given = sp.Add(*[c * moment for c, moment in terms])
            shown = self._shown(weight * h.expr.xreplace({x: r}), signal)
            return Expect.integral(width * h.expr.xreplace({x: gain * centre}) * given, shown, u)
        # For a piecewise polynomial the integral over X is elementary, and the rules close W's.
        inner, before = sp.S.Zero, sp.S.Zero
        for piece in found:
            change, edge = weight * (piece.expr - before).xreplace({x: r}), piece.cell[0].low
            before = piece.expr
            for slab in self.slabs:
                whole = slab.integral(change)
                if edge is None or not (sign := context.facts.sign(gain)):
                    inner += whole * (1 if edge is None else sp.Heaviside(r.subs(X, 0) - edge))
                else:
                    above = slab.beyond(change, (edge - r.subs(X, 0)) / gain)
                    inner += above if sign > 0 else whole - above
        w = next(unused_normals(inner.free_symbols))
        return mean(inner.xreplace({NOISE: w}), Gaussian.of(w), context)

    def _shown(self, integrand: sp.Expr, signal: sp.Symbol) -> sp.Expr:
        w = next(unused_normals(integrand.free_symbols))
        named = integrand.xreplace({X: signal, NOISE: w})
        return Expect.of(named, [(signal, DECLARED), (w, NORMAL)])

    def _window(self, seen: Observation, *others: sp.Basic) -> tuple[sp.Symbol, sp.Expr, sp.Expr]:
        """A variable of integration, R/gain in terms of it, and the derivative of that."""
        width = self.scale + seen.spread / sp.Abs(seen.gain)
        u = unused(U, sp.Tuple(width, self.centre, *others).free_symbols)
        return u, self.centre + width * u, width

    def _moments(self, centre: sp.Expr, seen: Observation) -> list[sp.Expr]:
        """The density of R/gain at `centre`, times E[(X - centre)**k | R] for k = 0, 1, 2."""
        s = seen.spread / sp.Abs(seen.gain)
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

    def posterior_mean(self, seen: Observation, r: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """E[X | R = r] as it is best read, and as it is best computed."""
        mass, first, _ = self._moments(r / seen.gain, seen)
        estimate = r / seen.gain + sp.factor_terms(first) / sp.factor_terms(mass)
        return estimate, estimate

    def mmse(self, seen: Observation, signal: sp.Symbol) -> sp.Expr:
        """E Var(X | R)."""
        u, centre, width = self._window(seen)
        mass, first, second = self._moments(centre, seen)
        r = sp.Dummy(real=True)
        estimate = self.posterior_mean(seen, r)[0].xreplace(
            {r: seen.gain * X + seen.spread * NOISE}
        )
        shown = self._shown((estimate - X) ** 2, signal)
        return Expect.integral(width * (second - first**2 / mass), shown, u)

    def values(self, levels: np.ndarray) -> np.ndarray:
        masses = np.array([slab.integral(sp.S.One) for slab in self.slabs], dtype=float)
        chosen, within = shares(masses, levels)
        return np.choose(chosen, [slab.quantiles(within) for slab in self.slabs])
