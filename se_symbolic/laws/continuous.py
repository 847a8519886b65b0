"""A density made of slabs, beside which there may be atoms and Gaussians."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean
from se_symbolic.calculus.slopes import under_a_density
from se_symbolic.calculus.steps import Context
from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import coefficients, factor, monomials
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import ARGUMENT as X
from se_symbolic.expressions.expectation import DECLARED, LENGTH, NORMAL, Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.growth import is_regular, parity
from se_symbolic.expressions.pieces import Piece, ordered_pieces
from se_symbolic.expressions.products import over, power
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.symbols import U, ordered, unused, unused_normals
from se_symbolic.expressions.symbols import X as SIGNAL
from se_symbolic.laws.mixture import Component
from se_symbolic.laws.protocol import (
    NOISE,
    Distribution,
    Observation,
    Requirement,
    drawn,
    still_open,
)
from se_symbolic.laws.slabs import Elementary, Slab, as_bell, exponential_form

if TYPE_CHECKING:
    import numpy as np

_STRETCH = 4  # units over which a heavy tail is stretched by a factor e
INFINITE_POWER = "The prior's second moment, rho = E(X**2), is infinite."


def _uncancelled(h: sp.Expr) -> sp.Expr:
    """On each side of 0, in normal tails that vanish there. X**2*(1 - Phi(X)) is otherwise a
    difference of powers, whose rounding errors a heavy tail does not weigh down."""
    lines = {call: coefficients(call.args[0], X, 1) or [] for call in h.atoms(Phi) if call.has(X)}
    # Either form is right, so a slope whose sign only seems so does no harm.
    rises = {
        call: -1 if c[1].could_extract_minus_sign() else 1 for call, c in lines.items() if c[1:]
    }
    names = {call: sp.Dummy() for call in ordered(rises)}

    def toward(side: int) -> sp.Expr | None:
        turned = {call for call in names if rises[call] == side}
        plain = h.xreplace({call: 1 - n if call in turned else n for call, n in names.items()})
        terms = monomials(plain, names.values(), 2)
        if terms is None or not any(c.has(X) and c.is_polynomial(X) for c in terms.values()):
            return None
        tails = [Phi(-call.args[0]) if call in turned else call for call in names]
        return sp.Add(
            *[sp.expand_mul(c) * sp.Mul(*map(sp.Pow, tails, powers)) for powers, c in terms.items()]
        )

    right, left = (toward(1), toward(-1)) if names and not h.has(Binder) else (None, None)
    return h if right is None or left is None else sp.Piecewise((right, X > 0), (left, True))


def _integrand(slabs: Sequence[Slab], h: sp.Expr, u: sp.Symbol) -> sp.Expr:
    """In u, for the integral of h(X) against the slabs."""
    weights: dict[sp.Expr, sp.Expr] = {}
    # An inner mean is taken at every node, and may have no value outside the range.
    is_delicate = any(
        node.has(X) and (LENGTH in node.parts[1] or not is_regular(node.integrand, [X], Facts()))
        for node in h.atoms(Expect)
    )
    for slab in slabs:
        is_confined = is_delicate and (slab.low, slab.high) != (None, None)
        charting = replace(slab, is_singular=True) if is_confined else slab
        if any(node.has(X) for node in h.atoms(Binder)):
            point, weight = charting.charted_gently(u)
        else:
            point, weight = charting.charted(u, slab.centre, slab.scale)
        weights[point] = weights.get(point, 0) + weight
    if any(slab.decay != sp.oo for slab in slabs):
        h = _uncancelled(h)
    return sp.Add(*[weight * replaced(h, {X: point}) for point, weight in weights.items()])


def total_mass(slabs: Sequence[Slab]) -> sp.Expr:
    closed = [slab.integral(sp.S.One) for slab in slabs]
    others = [slab for slab, mass in zip(slabs, closed, strict=True) if mass is None]
    u = unused(U, sp.Tuple(*[slab.at(X) for slab in slabs]).free_symbols)
    known = factor(sp.Add(*[mass for mass in closed if mass is not None]))
    return known + Expect.integral(_integrand(others, sp.S.One, u), variable=u)


def part_masses(slabs: Sequence[Slab], components: Sequence[Component]) -> list[sp.Expr]:
    return [total_mass([slab]) for slab in slabs] + [c.weight for c in components]


@dataclass(frozen=True)
class Continuous(Distribution):
    slabs: tuple[Slab, ...]
    components: tuple[Component, ...] = ()

    @property
    def normals(self) -> tuple[Component, ...]:
        return self.components

    @cached_property
    def rho(self) -> sp.Expr:
        still_open(self.finite_power)
        normals = sp.Add(*[c.weight * (c.mean**2 + c.variance) for c in self.components])
        closed = [slab.integral(X**2) for slab in self.slabs]
        if None in closed:
            u = self._unused()
            integrand = _integrand(self.slabs, X**2, u) + normals * phi(u)
            return Expect.integral(integrand, Expect.of(SIGNAL**2, [(SIGNAL, DECLARED)]), u)
        return factor(sp.Add(normals, *closed))

    @property
    def finite_power(self) -> list[Requirement]:
        return [(slab.decay > 3, INFINITE_POWER) for slab in self.slabs if slab.decay != sp.oo]

    @property
    def _elementary(self) -> list[Elementary]:
        return [slab for slab in self.slabs if isinstance(slab, Elementary)]

    @property
    def _is_elementary(self) -> bool:
        return len(self._elementary) == len(self.slabs)

    @cached_property
    def _is_mirrored(self) -> bool:
        """Whether its slabs are bounded, and symmetric about 0."""
        ends = [(slab.density, slab.low, slab.high) for slab in self.slabs]
        if any(low is None or high is None for _, low, high in ends):
            return False
        mirrored = [(h.xreplace({X: -X}), -sp.S(high), -sp.S(low)) for h, low, high in ends]
        return Counter(ends) == Counter(mirrored)

    def supports(self) -> list[tuple[sp.Expr | None, sp.Expr | None]]:
        return [(slab.low, slab.high) for slab in self.slabs] + [c.support for c in self.components]

    def density(self, at: sp.Expr) -> sp.Expr:
        """Of the slabs."""
        return sp.Add(*[slab.at(at) for slab in self.slabs])

    def _unused(self, *others: sp.Basic) -> sp.Symbol:
        return unused(U, sp.Tuple(self.density(X), *others).free_symbols)

    def _share(self, at: sp.Symbol) -> sp.Expr:
        """The chance that a value came from the slabs, so that their part prints as a mean."""
        atoms = [sp.Ne(at, c.mean) for c in self.components if c.variance == 0]
        normals = sp.Add(*[c.density(at) for c in self.components if c.variance != 0])
        share = self.density(at) / (self.density(at) + normals) if normals != 0 else 1
        return share * sp.Mul(*[sp.Piecewise((1, apart), (0, True)) for apart in atoms])

    def _integral(self, h: sp.Expr, variable: sp.Symbol, facts: Facts) -> sp.Expr:
        """Of h(X) against the slabs."""
        u, named = self._unused(h), replaced(h, {X: variable}) * self._share(variable)
        shown = Expect.of(named, [(variable, DECLARED)], partial=h.has(*facts.bound))
        return Expect.integral(_integrand(self.slabs, h, u), shown, u)

    def mean_with_jumps(self, h: sp.Expr, variable: sp.Symbol, context: Context) -> sp.Expr:
        smooth, jumps = under_a_density(h, variable, self.density, context)
        return self.mean(smooth, variable, context) + jumps

    def mean(self, h: sp.Expr, variable: sp.Symbol, context: Context) -> sp.Expr:
        inner = replaced(h, {variable: X})
        if not h.has(variable):
            return h * (1 - sp.Add(*[c.weight for c in self.components]))
        if (
            self._is_mirrored
            and parity(inner, [X], context.facts) == -1
            and is_regular(inner, [X], context.facts)
        ):
            return sp.S.Zero
        found = ordered_pieces(inner, X, context.facts) if not h.has(Expect) else []
        is_finite = self._has_moments(found, variable, context.facts)
        if found and is_finite and all(coefficients(p.expr, X) is not None for p in found):
            closed = [slab.integral(found[0].expr) for slab in self.slabs]
            if None not in closed and (self._is_elementary or len(found) == 1):
                changes = [
                    slab.beyond(piece.expr - before.expr, piece.cell[0].low)
                    for before, piece in zip(found, found[1:], strict=False)
                    for slab in self._elementary
                ]
                return sp.Add(*closed, *changes)
        closed_bell = self._bell_mean(inner, context.facts) if len(found) == 1 else None
        return (
            self._integral(inner, variable, context.facts) if closed_bell is None else closed_bell
        )

    def _bell_mean(self, h: sp.Expr, facts: Facts) -> sp.Expr | None:
        """Of a likelihood, or of one times a polynomial of degree 2 at most."""
        form = exponential_form(h) if self._is_elementary else None
        if form is None or facts.possible(form[1][2]) != {-1}:
            return None
        height, centre, spread = as_bell(*form, facts)
        if (terms := coefficients(height.xreplace({X: centre + X}), X, 2)) is None:
            return None
        moments = _added([slab.offsets(centre, spread) for slab in self._elementary])
        return spread * sp.Add(*map(sp.Mul, terms, moments))

    def _has_moments(self, found: list[Piece], variable: sp.Symbol, facts: Facts) -> bool:
        """Whether the powers in its tails surely have means. An infinite one is refused."""
        is_sure = True
        for slab in self.slabs if found else ():
            for end, piece in ((slab.low, found[0]), (slab.high, found[-1])):
                terms = coefficients(piece.expr, X) if end is None and slab.decay != sp.oo else None
                sign = facts.sign_if_known(slab.decay - len(terms)) if terms else 1
                if terms and sign in (0, -1) and facts.sign_if_known(terms[-1]):
                    power = abs(variable) ** (len(terms) - 1)
                    raise InputError(f"The moment E({power}) is infinite: the tail is too heavy.")
                is_sure &= sign == 1
        return is_sure

    def observed_mean(
        self, weight: sp.Expr, h: sp.Lambda, seen: Observation, signal: sp.Symbol, context: Context
    ) -> sp.Expr | None:
        (x,), gain = h.variables, seen.gain
        if not (self._is_elementary or h.expr.has(x) or weight.has(NOISE)):
            return h.expr * self.mean(weight.xreplace({X: signal}), signal, context)
        if not (self._is_elementary or h.expr.has(Expect)):
            return None  # a mean over the noise, and then over X, is no dearer
        r = gain * X + seen.spread * NOISE
        found = ordered_pieces(h.expr, x, context.facts)
        if not self._is_elementary or any(coefficients(piece.expr, x) is None for piece in found):
            u, centre, width = self._window(seen, h)
            offset = sp.Dummy(real=True)
            about = weight.xreplace({X: centre + offset, NOISE: -gain * offset / seen.spread})
            terms = zip(
                coefficients(about, offset) or [], self._offsets(centre, seen, signal), strict=False
            )
            given = sp.Add(*[c * moment for c, moment in terms])
            shown = _shown(self._share(signal) * weight * h.expr.xreplace({x: r}), signal)
            return Expect.integral(width * h.expr.xreplace({x: gain * centre}) * given, shown, u)
        # For a piecewise polynomial the integral over X is elementary, and the rules close W's.
        inner, before = sp.S.Zero, sp.S.Zero
        for piece in found:
            change, edge = weight * (piece.expr - before).xreplace({x: r}), piece.cell[0].low
            before = piece.expr
            for slab in self._elementary:
                whole = slab.integral(change)
                if edge is None or not (sign := context.facts.sign(gain)):
                    inner += whole * (1 if edge is None else sp.Heaviside(r.subs(X, 0) - edge))
                else:
                    above = slab.beyond(change, (edge - r.subs(X, 0)) / gain)
                    inner += above if sign > 0 else whole - above
        w = next(unused_normals(inner.free_symbols))
        return mean(inner.xreplace({NOISE: w}), Gaussian.of(w), context)

    def _window(self, seen: Observation, *others: sp.Basic) -> tuple[sp.Symbol, sp.Expr, sp.Expr]:
        """A variable of integration, R/gain in terms of it, and the derivative of that."""
        places = [(slab.centre, slab.scale) for slab in self.slabs]
        places += [(c.mean, sp.sqrt(c.variance)) for c in self.components]
        centre = places[0][0]
        width = sp.Add(*{scale + abs(other - centre) / 4 for other, scale in places})
        width += seen.spread / sp.Abs(seen.gain)
        u = self._unused(width, *others)
        ends = [(slab.low, slab.high) for slab in self.slabs if slab.is_heavy]
        sides = {
            side for pair in ends for end, side in zip(pair, (-1, 1), strict=True) if end is None
        }
        stretched = u + sp.Add(*[side * (sp.exp(side * u / _STRETCH) - 1) for side in sides])
        return u, centre + width * stretched, width * stretched.diff(u)

    def _offsets(self, centre: sp.Expr, seen: Observation, signal: sp.Symbol) -> list[sp.Expr]:
        """The slabs' part of the density of R/gain at `centre`, times E[(X - centre)**k | R], for
        k = 0, 1, 2."""
        s = seen.spread / sp.Abs(seen.gain)
        if self._is_elementary:
            return _added([slab.offsets(centre, s) for slab in self._elementary])
        u = self._unused(centre, s)

        def kernel(point: sp.Expr, k: int) -> sp.Expr:
            return (point - centre) ** k * phi((point - centre) / s) / s

        def integral(k: int) -> sp.Expr:
            shown = Expect.of(
                kernel(signal, k) * self._share(signal), [(signal, DECLARED)], partial=True
            )
            charts = [slab.charted_near(u, centre, s) for slab in self.slabs]
            terms = [weight * kernel(point, k) for point, weight in charts]
            return Expect.integral(sp.Add(*terms), shown, u)

        return [integral(k) for k in range(3)]

    def offsets(self, centre: sp.Expr, seen: Observation, signal: sp.Symbol) -> list[sp.Expr]:
        normals = [c.offsets(centre, seen) for c in self.components]
        return _added([self._offsets(centre, seen, signal), *normals])

    def posterior_mean(
        self, seen: Observation, r: sp.Expr, signal: sp.Symbol = SIGNAL
    ) -> tuple[sp.Expr, sp.Expr]:
        mass, first, _ = self.offsets(r / seen.gain, seen, signal)
        if self._is_elementary:
            estimate = r / seen.gain + _quotient(first, mass)
            return estimate, estimate
        likelihood = phi((r - seen.gain * signal) / seen.spread)
        top, bottom = (Expect(h, signal) for h in (signal * likelihood, likelihood))
        return top / bottom, r / seen.gain + first / mass

    def mmse(self, seen: Observation, signal: sp.Symbol) -> sp.Expr:
        u, centre, width = self._window(seen)
        mass, first, second = self.offsets(centre, seen, signal)
        r = sp.Dummy(real=True)
        estimate = self.posterior_mean(seen, r, signal)[0]
        error = replaced(estimate, {r: seen.gain * X + seen.spread * NOISE}) - X
        shown, explained = _shown(power(error, 2), signal), over(power(first, 2), mass)
        if self._is_elementary:
            return Expect.integral(width * (second - explained), shown, u)
        # `second` integrates to the variance of the noise, which spares an inner integral.
        noise = (seen.spread / seen.gain) ** 2
        return Expect.integral(noise * phi(u) - width * explained, shown, u)

    def values(self, levels: np.ndarray) -> np.ndarray:
        masses = part_masses(self.slabs, self.components)
        return drawn([*self.slabs, *self.components], masses, levels)


@lru_cache(maxsize=100)
def _quotient(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    """Without their common factors. SymPy leaves exp(a - b)*exp(b - a) as it is."""
    parts = sp.Mul.make_args(sp.factor_terms(top) / sp.factor_terms(bottom))
    tilt = sp.exp(sp.Add(*[part.exp for part in parts if part.func is sp.exp]))
    return sp.Mul(*[part for part in parts if part.func is not sp.exp]) * tilt


def _added(rows: Sequence[Sequence[sp.Expr]]) -> list[sp.Expr]:
    return [sp.Add(*[row[k] for row in rows]) for k in range(3)]


def _shown(integrand: sp.Expr, signal: sp.Symbol) -> sp.Expr:
    w = next(unused_normals(integrand.free_symbols))
    named = replaced(integrand, {X: signal, NOISE: w})
    return Expect.of(named, [(signal, DECLARED), (w, NORMAL)])
