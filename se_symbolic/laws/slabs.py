"""One smooth piece of a density, and its integrals where those are elementary."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self, TypeAlias

import sympy as sp

from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.expectation import ARGUMENT as X
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Phi, in_exponentials, phi, sigmoid, softplus
from se_symbolic.expressions.normal_form import root
from se_symbolic.expressions.rebuilding import exp

if TYPE_CHECKING:
    import numpy as np

End: TypeAlias = sp.Expr | None  # None is an open end
_HIGHEST_DEGREE = 12  # of a polynomial factor; past it the closed forms cancel more than they save
_PACE = 3  # of a logarithmic chart, so that some tens of its units reach 1e-48 and 1e48


@dataclass(frozen=True)
class Slab:
    """The density height*shape, both in X, from low to high."""

    height: sp.Expr  # a polynomial
    shape: sp.Expr
    low: End
    high: End
    centre: sp.Expr
    scale: sp.Expr  # unless it is heavy, the mass lies within some tens of these from the centre
    decay: sp.Expr = sp.oo  # its tails fall like |X|**-decay
    is_heavy: bool = False  # whether they fall slower than any exponential
    is_singular: bool = False  # at a finite end
    moments: tuple[sp.Expr, ...] = ()  # the first integrals of X**k*shape, where they are known

    @property
    def density(self) -> sp.Expr:
        return self.height * self.shape

    def weighted(self, weight: sp.Expr) -> Self:
        return replace(self, height=weight * self.height)

    def at(self, point: sp.Expr) -> sp.Expr:
        """The density, which is 0 outside."""
        ends = ((self.low, 1), (self.high, -1))
        sides = [sign * (point - end) for end, sign in ends if end is not None]
        value = self.density.xreplace({X: point})
        if isinstance(self, Elementary):
            return value * sp.Mul(*map(sp.Heaviside, sides))
        for side in sides:  # it may have no real value there
            value = sp.Piecewise((value, side > 0), (0, True), evaluate=False)
        return value

    def charted(self, u: sp.Symbol, centre: sp.Expr, width: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """X as a function of u that is near centre + width*u, and the density in u.

        A heavy tail and a singular end both become exponential tails.
        """
        low, high = self.low, self.high
        if not (self.is_heavy or self.is_singular):
            return centre + width * u, width * self.at(centre + width * u)
        if low is None and high is None:
            point = centre + width * sp.sinh(_PACE * u)
            return point, _PACE * width * sp.cosh(_PACE * u) * self.at(point)
        grown = sp.Dummy(positive=True)
        if low is None or high is None:
            end, side = (high, -1) if low is None else (low, 1)
            start = room = _positive_part(side * (centre - end), width)
            point = end + side * grown
        else:
            above, below = _positive_part(centre - low, width), _positive_part(high - centre, width)
            start, room = above / below, above * below / (above + below)
            point = (low + high * grown) / (1 + grown)
        pace = _rounded(_PACE * width / sp.sqrt(width**2 + room**2))
        density = _without_cancelling(self.density, point) * grown * abs(factor(point.diff(grown)))
        start = _rounded(start)
        values = {grown: start * sp.exp(pace * u), sp.log(grown): sp.log(start) + pace * u}
        return point.xreplace(values), pace * sp.expand_log(density).xreplace(values)

    def charted_gently(self, u: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        """A chart for an integral with no proof, which must sample its tails. There a stretched
        exp(-X) would be too small for any number to hold, so such a tail is left as it is."""
        low, high, width = self.low, self.high, self.scale
        falls_slowly = self.decay != sp.oo or self.is_heavy and self.shape.has(sp.log)
        if falls_slowly or None not in (low, high):
            return self.charted(u, self.centre, width)
        if not self.is_singular:
            return replace(self, is_heavy=False).charted(u, self.centre, width)
        end, side = (sp.S(high), -1) if low is None else (low, 1)
        grown, ratio = (
            sp.Dummy(positive=True),
            _positive_part(side * (self.centre - end), width) / width,
        )
        pushed = _rounded(ratio + sp.log(ratio / (1 + ratio))) + _PACE * u
        point, values = end + side * grown, {grown: width * softplus(pushed)}
        density = _without_cancelling(self.density, point).xreplace(values)
        return point.xreplace(values), _PACE * width * sigmoid(pushed) * density

    def charted_near(self, u: sp.Symbol, centre: sp.Expr, s: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """A chart that follows the peak of the density times N(centre, s**2)."""
        if self.is_heavy:  # then the Gaussian alone says where that is
            point = centre + s * u
            return self.charted(u, centre, s) if self.is_singular else (point, s * self.at(point))
        variance = self.scale**2 + s**2
        peak = self.centre + self.scale**2 / variance * (centre - self.centre)
        return self.charted(u, peak, s * self.scale / sp.sqrt(variance))

    def integral(self, polynomial: sp.Expr) -> sp.Expr | None:
        """Of a polynomial in X times the density, if it is known."""
        terms = coefficients(polynomial * self.height, X) or ()
        if len(terms) > len(self.moments):
            return None
        return sp.Add(*map(sp.Mul, terms, self.moments))

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        import numpy as np  # slow to import

        from se_symbolic.laws.tabulating import tabulated

        varying = self.shape * self.height.as_independent(X, as_Add=False)[1]
        points, shares = tabulated(varying, self.low, self.high, (self.centre,))
        return np.interp(levels, shares, points)


def _positive_part(value: sp.Expr, width: sp.Expr) -> sp.Expr:
    """A smooth one, which is never 0."""
    return width * sp.exp(sp.asinh(value / width)) / 2


def _rounded(value: sp.Expr) -> sp.Expr:
    """Any value near it makes as good a chart."""
    return sp.Rational(str(value.evalf(12))) if value.is_number else value


def _without_cancelling(density: sp.Expr, point: sp.Expr) -> sp.Expr:
    """At the point, with each distance from an end as one ratio."""
    sums = [node for node in density.atoms(sp.Add) if node.has(X) and node.is_polynomial(X)]
    return density.xreplace({X: point} | {s: factor(s.xreplace({X: point})) for s in sums})


class Elementary(Slab):
    """Its shape times a Gaussian is Gaussian, so that given an observation X is a truncated one."""

    def antiderivative(self, polynomial: sp.Expr, at: End, side: int) -> sp.Expr:
        """Of a polynomial in X times the density. `side` is the sign of an open end."""
        raise NotImplementedError

    def tilted(self, centre: sp.Expr, s: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """shape*N(centre, s**2) is weight*N(centre + shift, spread**2): these three."""
        raise NotImplementedError

    def integral(self, polynomial: sp.Expr) -> sp.Expr:
        last = self.antiderivative(polynomial, self.high, 1)
        return last - self.antiderivative(polynomial, self.low, -1)

    def beyond(self, polynomial: sp.Expr, edge: sp.Expr) -> sp.Expr:
        """The integral over X > edge."""
        last = self.antiderivative(polynomial, self.high, 1)
        cases = [(self.integral(polynomial), edge < self.low)] if self.low is not None else []
        cases += [(sp.S.Zero, edge > self.high)] if self.high is not None else []
        return sp.Piecewise(*cases, (last - self.antiderivative(polynomial, edge, 0), True))

    def offsets(self, centre: sp.Expr, s: sp.Expr) -> list[sp.Expr]:
        """The integrals of (X - centre)**k against the density times N(centre, s**2), k < 3."""
        weight, shift, spread = self.tilted(centre, s)
        ends = (self.low, self.high)
        a, b = (None if end is None else (end - centre - shift) / spread for end in ends)
        offset = shift + spread * X
        height = self.height.xreplace({X: centre + offset})
        outside, inside = height.as_independent(X, as_Add=False)
        return [outside * weight * _truncated(inside * offset**k, a, b) for k in range(3)]


def _truncated(polynomial: sp.Expr, a: End, b: End) -> sp.Expr:
    """The integral of a polynomial in X times phi(X), from a to b."""
    ends = [(z, sign) for z, sign in ((a, 1), (b, -1)) if z is not None]
    mass = (1 if b is None else Phi(b)) if a is None else Phi(-a) if b is None else Phi(b) - Phi(a)
    terms, moments = coefficients(polynomial, X) or (), [mass]
    for k in range(1, len(terms)):
        edges = sp.Add(*[sign * z ** (k - 1) * phi(z) for z, sign in ends])
        moments.append(edges + ((k - 1) * moments[k - 2] if k > 1 else 0))
    return sp.Add(*map(sp.Mul, terms, moments))


class Exponential(Elementary):
    """Of the shape exp(rate*X), which may be flat."""

    @property
    def rate(self) -> sp.Expr:
        return derivative(self.shape, X) / self.shape

    def antiderivative(self, polynomial: sp.Expr, at: End, side: int) -> sp.Expr:
        if at is None:
            return sp.S.Zero
        outside, inside = self.height.as_independent(X, as_Add=False)
        total, rate = sp.S.Zero, self.rate
        for k, c in enumerate(coefficients(polynomial * inside, X) or ()):
            if rate == 0:
                total += c * at ** (k + 1) / (k + 1)
            else:
                terms = [sp.ff(k, j) * at ** (k - j) / (-rate) ** j for j in range(k + 1)]
                total += c * sp.Add(*terms) * self.shape.xreplace({X: at}) / rate
        return outside * total

    def tilted(self, centre: sp.Expr, s: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        shift = self.rate * s**2
        return exp(self.rate * centre + self.rate * shift / 2), shift, s


class Bell(Elementary):
    """Of the shape phi((X - centre)/scale)."""

    def antiderivative(self, polynomial: sp.Expr, at: End, side: int) -> sp.Expr:
        if at is None and side > 0:
            return sp.S.Zero
        standard = (polynomial * self.height).xreplace({X: self.centre + self.scale * X})
        edge = None if at is None else (at - self.centre) / self.scale
        return -self.scale * _truncated(standard, edge, None)

    def tilted(self, centre: sp.Expr, s: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        variance, gap = self.scale**2 + s**2, self.centre - centre
        share = self.scale / sp.sqrt(variance)
        return share * phi(gap / sp.sqrt(variance)), gap * s**2 / variance, share * s


def exponential_form(h: sp.Expr) -> tuple[sp.Expr, list[sp.Expr]] | None:
    """A polynomial and (level, rate, bend), if h is it times exp(level + rate*X + bend*X**2)."""
    height, exponent = sp.S.One, sp.S.Zero
    for part in sp.Mul.make_args(in_exponentials(h)):
        if part.func is sp.exp:
            exponent += part.args[0]
        else:
            height *= part
    terms = coefficients(exponent, X, 2)
    if terms is None or coefficients(height, X, _HIGHEST_DEGREE) is None:
        return None
    return height, [factor(term) for term in (*terms, *[sp.S.Zero] * 3)[:3]]


def as_bell(height: sp.Expr, exponent: list[sp.Expr], facts: Facts) -> tuple[sp.Expr, ...]:
    """That form, with a negative bend, as height*phi((X - centre)/spread): these three."""
    level, rate, bend = exponent
    height *= sp.sqrt(2 * sp.pi) * sp.exp(factor(level - rate**2 / (4 * bend)))
    spread = root(-1 / (2 * bend), facts.given(bend, frozenset({-1})))
    return height, factor(-rate / (2 * bend)), spread


def exponential_slab(height: sp.Expr, rate: sp.Expr, low: End, high: End, scale: sp.Expr) -> Slab:
    """`scale` is the length over which it falls by a factor e toward an open end."""
    shape = sp.exp(rate * X)
    if low is None or high is None:
        reach = 3 + len(coefficients(height, X) or ())
        return Exponential(height, shape, low, high, high if low is None else low, reach * scale)
    return Exponential(height, shape, low, high, (low + high) / 2, (high - low) / 2)


def bell_slab(height: sp.Expr, mean: sp.Expr, spread: sp.Expr, low: End, high: End) -> Slab:
    return Bell(height, phi((X - mean) / spread), low, high, mean, spread)
