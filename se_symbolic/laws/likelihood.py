"""The law of y given m = E[Z | p], for any channel whose Bayes-optimal g is derived.

It has atoms, counts, and a density. The density has a part that noise has spread, and an exact
part, where y is a monotone function of u = Z + noise.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean
from se_symbolic.calculus.steps import Context
from se_symbolic.expressions.algebra import affine
from se_symbolic.expressions.counting import once
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.expectation import ARGUMENT, Expect, Law, is_closed
from se_symbolic.expressions.facts import Facts, Undecided
from se_symbolic.expressions.functions import sigmoid
from se_symbolic.expressions.records import record
from se_symbolic.expressions.symbols import U, y, z
from se_symbolic.laws.channel_form import Chain, NoScore
from se_symbolic.laws.counted import Counted
from se_symbolic.laws.mixture import Component
from se_symbolic.laws.monotone import Branch, branches_of, compare, smooth_pieces
from se_symbolic.laws.named import distribution
from se_symbolic.laws.noise import INNER, Noise, indicator, moved
from se_symbolic.laws.slabs import Elementary, Slab, bell_slab

MEAN = sp.Dummy("m", real=True)  # E[Z | p]
ZERO = sp.S.Zero


@dataclass(frozen=True)
class Chance:
    """A probability or a density, and its derivative in m."""

    value: sp.Expr = ZERO
    slope: sp.Expr = ZERO

    @staticmethod
    def of(value: sp.Expr, facts: Facts) -> "Chance":
        return Chance(value, derivative(value, MEAN, facts))

    def __add__(self, other: "Chance") -> "Chance":
        return Chance(self.value + other.value, self.slope + other.slope)

    def __mul__(self, weight: sp.Expr) -> "Chance":
        return Chance(weight * self.value, weight * self.slope)

    def at(self, values: dict[sp.Expr, sp.Expr]) -> "Chance":
        return Chance(self.value.xreplace(values), self.slope.xreplace(values))


@dataclass
class Likelihood:
    blur: Noise  # u - m
    atoms: dict[sp.Expr, Chance] = field(default_factory=dict)
    counts: Chance = Chance()  # of y = 0, 1, 2, ...
    density: Chance = Chance()
    support: sp.Basic = sp.true  # of the density, which is 0 elsewhere
    chart: sp.Expr = U  # y, as a function of U that has the density's mass near U = 0
    shift: sp.Expr = ZERO  # of y, which the rest leaves out
    branches: list[tuple[sp.Expr, Branch]] = field(default_factory=list)  # each with its weight

    def add_atom(self, level: sp.Expr, chance: Chance) -> None:
        self.atoms[level] = self.atoms.get(level, Chance()) + chance


def of_law(law: Law, variance: sp.Expr, facts: Facts) -> Likelihood:
    """For the law of y given z."""
    given, found = distribution(law), Likelihood(Noise(variance))
    point = MEAN + sp.sqrt(variance) * INNER

    def blurred(h: sp.Expr) -> Chance:
        return Chance.of(Expect.gaussian(h.xreplace({z: point}), INNER), facts)

    if isinstance(given, Counted):
        return replace(found, counts=blurred(_mass_of_counts(given)))
    noise = Noise(law=given)
    for weight, level, _ in noise.atoms:
        if level.has(z):
            raise NoScore("a point mass of its law moves with z. Write the channel as a formula")
        closed = _closed(weight.xreplace({z: point}), facts)
        chance = blurred(_uncancelled(weight)) if closed is None else Chance.of(closed, facts)
        found.add_atom(level, chance)
    if any(end is not None and end.has(z) for s in noise.slabs for end in (s.low, s.high)):
        raise NoScore("the range of its law moves with z. Write the channel as a formula")
    if noise.bells or noise.slabs:
        found.density = blurred(noise.density(y))
        found.support = _support(noise, [(ZERO, ZERO)], facts)
        size = sp.Add(*[noise.size.xreplace({z: sp.Integer(at)}) for at in (-1, 1)]) / 2
        found.chart = _chart(size, noise.is_heavy)
    if len(noise.slabs) == 1 and not noise.bells and not noise.is_everywhere:
        (slab,) = noise.slabs  # its range is spread over the whole line, which suits one grid
        found.density, found.support = blurred(slab.density.xreplace({ARGUMENT: y})), sp.true
        if slab.low is None or slab.high is None:
            gap = size * sp.exp(U)
            found.chart = (
                sp.S(slab.high) - gap.xreplace({U: -U}) if slab.low is None else slab.low + gap
            )
        else:
            found.chart = slab.low + (slab.high - slab.low) * sigmoid(U)
    return found


def _mass_of_counts(law: Counted) -> sp.Expr:
    is_whole = all(c.mean.is_Integer and c.mean >= 0 for c in law.components)
    if not (law.is_atomic and is_whole and all(c.support == (0, None) for c in law.combs)):
        raise NoScore("its infinitely many point masses are not on 0, 1, 2 and so on alone")
    atoms = [c.weight * once(y - c.mean) for c in law.components]
    return sp.Add(*atoms, *[comb.weight * comb.shape(y) for comb in law.combs])


def _closed(h: sp.Expr, facts: Facts) -> sp.Expr | None:
    with suppress(Undecided):
        found = mean(h, Gaussian.of(INNER), Context(facts.copy()))
        return found if is_closed(found) else None
    return None


def _uncancelled(weight: sp.Expr) -> sp.Expr:
    """1/(1 + exp(-z)) as sigmoid(z), 1 - sigmoid(z) as sigmoid(-z), and the like."""
    for call in weight.atoms(sp.exp):
        u, logistic = call.args[0], 1 / (1 + call)
        weight = weight.subs(call * logistic, sigmoid(u)).xreplace({logistic: sigmoid(-u)})
    complement = record(other := 1 - weight).complement
    return complement(other.args[0]) if complement else weight


def _chart(size: sp.Expr, is_heavy: bool) -> sp.Expr:
    return size * (sp.sinh(U) if is_heavy else U)


def of_chain(chain: Chain, variance: sp.Expr, size_of_z: sp.Expr, facts: Facts) -> Likelihood:
    after, blur = chain.after, chain.before.widened(variance)
    if any(isinstance(noise.law, Counted) for noise in (after, blur)):
        raise NoScore("its noise has infinitely many point masses")
    found, pieces = Likelihood(blur), smooth_pieces(chain.function, facts)
    is_sloped = any(expr.has(z) for expr, *_ in pieces)
    if is_sloped and chain.before.law and chain.before.atoms and (after.bells or after.slabs):
        raise NoScore("it has noise after the function, and noise with point masses before it")
    for expr, low, high in pieces:
        if expr.has(z):
            for weight, shift, _ in after.atoms:
                found.branches += [(weight, b) for b in branches_of(expr + shift, low, high, facts)]
            if after.bells or after.slabs:
                found.density += Chance.of(_spread(expr, low, high, blur, after, facts), facts)
            continue
        ends = [moved(end, MEAN) for end in (low, high)]
        first, last = (ZERO if end.is_infinite else blur.density(end) for end in ends)
        chance = Chance(blur.chance(ends[0], ends[1], facts), first - last)
        found.density += chance * after.density(y - expr)
        for weight, shift, _ in after.atoms:
            found.add_atom(expr + shift, chance * weight)
    ranges = (b.values for piece in pieces for b in branches_of(*piece, facts))
    found.support = _support(after, ranges, facts) if after.slabs else sp.true
    found.chart = _chart(after.size + _reach(pieces, size_of_z + chain.before.size), after.is_heavy)
    return found


def of_noise(chain: Chain, facts: Facts) -> Likelihood:
    """Given z = m, where noise is only added to y: the law of that noise, about the function."""
    after, found = chain.after, Likelihood(Noise())
    for weight, level, _ in after.atoms:
        found.add_atom(level, Chance(weight))
    found.density, found.shift = Chance(after.density(y)), chain.function.xreplace({z: MEAN})
    found.support = _support(after, [(ZERO, ZERO)], facts) if after.slabs else sp.true
    found.chart = _chart(after.size, after.is_heavy)
    return found


def _reach(pieces: list[tuple[sp.Expr, sp.Expr, sp.Expr]], size: sp.Expr) -> sp.Expr:
    """The size of the function's values, as far as its straight pieces tell."""
    lines = [line for expr, *_ in pieces if (line := affine(expr, [z]))]
    sizes = {abs(slope) * size + abs(constant) / 4 for (slope,), constant in lines}
    return sp.Add(*sizes)


def _spread(
    expr: sp.Expr, low: sp.Expr, high: sp.Expr, blur: Noise, after: Noise, facts: Facts
) -> sp.Expr:
    """What one piece adds to the density of y."""
    if blur.slabs:
        raise NoScore("it has noise after the function, and noise before it that is not normal")
    total, line = ZERO, affine(expr, [z])
    is_elementary = all(isinstance(s, Elementary) and after.variance == 0 for s in after.slabs)
    for part in blur.normals:
        point = MEAN + part.mean + sp.sqrt(part.variance) * INNER
        if line and is_elementary:
            terms = _straight(expr, low, high, part, after, facts)
        else:
            inside = indicator(point, low, high) * after.density(y - expr.xreplace({z: point}))
            terms = iter([Expect.gaussian(inside, INNER)])
        total += part.weight * sp.Add(*terms)
    return total


def _straight(
    expr: sp.Expr, low: sp.Expr, high: sp.Expr, part: Component, after: Noise, facts: Facts
) -> Iterator[sp.Expr]:
    """On a straight piece the noise y - expr is normal in u, and is cut off where the piece is."""
    bells = [
        bell_slab(p / sp.sqrt(v), centre, sp.sqrt(v), None, None) for p, centre, v in after.bells
    ]
    for slabs, scale in ((bells, sp.S.One), (after.slabs, after.scale)):
        noise, rate = (y - expr) / scale, -expr.diff(z) / scale
        ends = [None if end.is_infinite else noise.xreplace({z: end}) for end in (low, high)]
        centre, spread = noise.xreplace({z: MEAN + part.mean}), abs(rate) * sp.sqrt(part.variance)
        for slab in slabs:
            cut = _cut(slab, *ends[:: facts.sign(rate)])
            assert isinstance(cut, Elementary)
            yield cut.offsets(centre, spread)[0] / abs(scale)


def _cut(slab: Slab, low: sp.Expr | None, high: sp.Expr | None) -> Slab:
    def within(end: sp.Expr) -> sp.Expr:
        end = end if slab.low is None else sp.Max(end, slab.low, evaluate=False)
        return end if slab.high is None else sp.Min(end, slab.high, evaluate=False)

    return replace(
        slab,
        low=slab.low if low is None else within(low),
        high=slab.high if high is None else within(high),
    )


def _support(noise: Noise, ranges: Iterator | list, facts: Facts) -> sp.Basic:
    """Where a value in one of the ranges, plus the noise, has a density."""
    if noise.is_everywhere:
        return sp.true
    side, spans = facts.sign(noise.scale), []
    for least, most in ranges:
        for slab in noise.slabs:
            low, high = (slab.low, slab.high)[::side]
            start = -sp.oo if low is None else moved(least, -noise.scale * low)
            spans.append((start, sp.oo if high is None else moved(most, -noise.scale * high)))
    joined: list[tuple[sp.Expr, sp.Expr]] = []
    for low, high in spans:
        apart = []
        for a, b in joined:
            if compare(a, high, facts) > 0 or compare(low, b, facts) > 0:
                apart.append((a, b))
            else:
                low = a if compare(a, low, facts) < 0 else low
                high = b if compare(b, high, facts) > 0 else high
        joined = [*apart, (low, high)]
    return sp.Or(*[sp.And(y > low, y < high) for low, high in joined])
