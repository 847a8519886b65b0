"""The sum of a normal variable and one of any law: its density, and the chance of a range."""

from typing import NamedTuple

import sympy as sp

from se_symbolic.calculus.steps import Context
from se_symbolic.expressions.expectation import ARGUMENT, Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.symbols import private
from se_symbolic.laws.continuous import Continuous
from se_symbolic.laws.counted import Counted
from se_symbolic.laws.mixture import Component
from se_symbolic.laws.protocol import Distribution
from se_symbolic.laws.slabs import Elementary, Exponential, Slab

INNER = private("inner")  # a standard normal, until a mean gives it a free name


class Noise(NamedTuple):
    """sqrt(variance)*W + scale*N, where the variable `name` is N, and has the law."""

    variance: sp.Expr = sp.S.Zero
    law: Distribution | None = None
    name: sp.Symbol = INNER
    scale: sp.Expr = sp.S.One

    def widened(self, variance: sp.Expr) -> "Noise":
        return self._replace(variance=self.variance + variance)

    @property
    def is_nil(self) -> bool:
        return self.law is None and self.variance == 0

    @property
    def normals(self) -> list[Component]:
        """Its Gaussian components and its atoms."""
        own = self.law.normals if self.law else [(sp.S.One, sp.S.Zero, sp.S.Zero)]
        return [Component(p, self.scale * m, self.variance + self.scale**2 * v) for p, m, v in own]

    @property
    def atoms(self) -> list[Component]:
        return [part for part in self.normals if part.variance == 0]

    @property
    def bells(self) -> list[Component]:
        return [part for part in self.normals if part.variance != 0]

    @property
    def slabs(self) -> tuple[Slab, ...]:
        """Of N."""
        return self.law.slabs if isinstance(self.law, Continuous | Counted) else ()

    @property
    def is_heavy(self) -> bool:
        return any(slab.is_heavy for slab in self.slabs)

    @property
    def is_everywhere(self) -> bool:
        """Whether it plainly has a density on the whole line."""
        lows, highs = [s.low for s in self.slabs], [s.high for s in self.slabs]
        is_whole = None in lows and set(lows) == set(highs)
        return bool(self.variance != 0 or self.bells or is_whole)

    @property
    def size(self) -> sp.Expr:
        """Unless it is heavy, its mass lies within some tens of these from 0."""
        sizes = {abs(c.mean) / 4 + sp.sqrt(c.variance) for c in self.normals}
        sizes |= {abs(self.scale) * (abs(s.centre) / 4 + s.scale) for s in self.slabs}
        return sp.Add(*{*sizes, sp.sqrt(self.variance)})

    def density(self, at: sp.Expr) -> sp.Expr:
        """Of all but its atoms."""
        return sp.Add(*[part.density(at) for part in self.bells], *self.slab_densities(at))

    def slab_densities(self, at: sp.Expr) -> list[sp.Expr]:
        centre, spread = at / self.scale, sp.sqrt(self.variance) / abs(self.scale)

        def smoothed(slab: Slab) -> sp.Expr:
            if spread == 0:
                return slab.at(centre)
            if isinstance(slab, Elementary):
                return slab.offsets(centre, spread)[0]
            return Expect.gaussian(slab.at(centre + spread * INNER), INNER)

        return [smoothed(slab) / abs(self.scale) for slab in self.slabs]

    def chance(self, low: sp.Expr, high: sp.Expr, facts: Facts) -> sp.Expr:
        """That it lies between two ends, which may be infinite."""
        total = sp.Add(*[p * _between(low, high, m, v) for p, m, v in self.normals])
        if not (self.law and self.slabs):
            return total
        is_plain = all(
            isinstance(s, Exponential) and not s.height.has(ARGUMENT) for s in self.slabs
        )
        if is_plain and (self.variance != 0 or all(s.shape != 1 for s in self.slabs)):
            return total + sp.Add(*[self._by_parts(i, low, high) for i in range(len(self.slabs))])
        given = _between(low, high, self.scale * self.name, self.variance)
        return total + self.law.mean(given, self.name, Context(facts))

    def _by_parts(self, index: int, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        """The share of an exponential slab in that chance, in terms that are small where it is."""
        slab, spread = self.slabs[index], sp.sqrt(self.variance)
        assert isinstance(slab, Exponential)
        own = [(end, sign) for end, sign in ((slab.low, -1), (slab.high, 1)) if end is not None]
        ends = [(end, sign) for end, sign in ((low, -1), (high, 1)) if not end.is_infinite]
        if slab.rate != 0:
            terms = [
                sign
                * slab.density.xreplace({ARGUMENT: end})
                * _between(low, high, self.scale * end, self.variance)
                for end, sign in own
            ]
            terms += [sign * self.scale * self.slab_densities(end)[index] for end, sign in ends]
            return sp.Add(*[term / slab.rate for term in terms])

        def from_side(side: int) -> sp.Expr:
            gaps = [(s * t, side * (a - self.scale * b) / spread) for a, s in ends for b, t in own]
            integrals = [-sign * (phi(gap) + gap * Phi(gap)) for sign, gap in gaps]
            return slab.height * spread / self.scale * sp.Add(*integrals)

        if len(ends) < 2:
            return from_side(ends[0][1]) if ends else slab.integral(sp.S.One)
        is_below = low + high < 2 * self.scale * slab.centre
        return sp.Piecewise((from_side(1), is_below), (from_side(-1), True))


def _between(low: sp.Expr, high: sp.Expr, mean: sp.Expr, variance: sp.Expr) -> sp.Expr:
    if variance == 0:
        return indicator(mean, low, high)
    a, b = (None if e.is_infinite else (e - mean) / sp.sqrt(variance) for e in (low, high))
    if a is None:
        return sp.S.One if b is None else Phi(b)
    return Phi(-a) if b is None else Phi(b) - Phi(a)


def indicator(at: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    sides = [side * (at - end) for end, side in ((low, 1), (high, -1)) if not end.is_infinite]
    return sp.Mul(*map(sp.Heaviside, sides))


def moved(end: sp.Expr, shift: sp.Expr, unit: sp.Expr = sp.S.One) -> sp.Expr:
    """(end - shift)/unit for a positive unit. An open end stays as it is."""
    return end if end.is_infinite else (end - shift) / unit
