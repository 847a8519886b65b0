"""From the likelihood of y given m: the score, its mean square, and the entropy of y."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.algebra import coefficients
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import (
    ARGUMENT,
    COUNTS,
    DECLARED,
    LENGTH,
    NORMAL,
    Expect,
)
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import in_exponentials, phi, sigmoid, softplus
from se_symbolic.expressions.pieces import ordered_pieces
from se_symbolic.expressions.switches import is_smooth
from se_symbolic.expressions.symbols import W2, U, W, overlap, private, sigma, y, z
from se_symbolic.laws.channel_form import NoScore
from se_symbolic.laws.combs import Poisson
from se_symbolic.laws.likelihood import MEAN, ZERO, Chance, Likelihood
from se_symbolic.laws.monotone import Branch, compare, in_order
from se_symbolic.laws.noise import indicator, moved
from se_symbolic.laws.slabs import bell_slab

P, Y, Z, K = map(private, "PYZK")
_OFFSET = sp.Dummy(real=True)  # u - m
_MOST_STRETCHES = 9  # each costs a whole grid, so with more of them panels are faster
Statistic = Callable[[Chance], sp.Expr]


def _ratio(chance: Chance) -> sp.Expr:
    return chance.slope / chance.value


def _surprise(chance: Chance) -> sp.Expr:
    return -sp.log(chance.value)


class Segment(NamedTuple):
    """A range of y, in which the same branches take each value."""

    low: sp.Expr
    high: sp.Expr
    branches: list[tuple[sp.Expr, Branch]]


class Scoring:
    def __init__(self, found: Likelihood, facts: Facts) -> None:
        self.found, self.facts = found, facts
        if found.branches and found.density.value != 0:
            raise NoScore("its noise on y has both point masses and a density")
        self.blur = Chance.of(found.blur.density(z - MEAN), facts) if found.branches else Chance()
        ends = in_order([end for _, branch in found.branches for end in branch.values], facts)
        segments = [Segment(a, b, list(self._covering(a, b))) for a, b in pairwise(ends)]
        self.segments = [segment for segment in segments if segment.branches]

    def _covering(self, low: sp.Expr, high: sp.Expr) -> Iterator[tuple[sp.Expr, Branch]]:
        for weight, branch in self.found.branches:
            least, most = branch.values
            if compare(least, low, self.facts) <= 0 <= compare(most, high, self.facts):
                yield weight, branch

    def _exact(self, segment: Segment, own: Branch, point: sp.Expr, value: sp.Expr) -> Chance:
        """The density of y where a branch has the value at the point, in units of that branch."""
        total, steepness = Chance(), abs(own.expr.diff(z).xreplace({z: point}))
        for weight, branch in segment.branches:
            if branch is own:
                total += self.blur.at({z: point}) * weight
            else:
                twin = {z: branch.inverse.xreplace({y: value})}
                stretch = steepness / abs(branch.expr.diff(z).xreplace(twin))
                total += self.blur.at(twin) * (weight * stretch)
        return total

    def by_cases(self, statistic: Statistic) -> sp.Expr:
        """As a function of y and m."""
        found, cases = self.found, []
        for segment in self.segments:
            own = segment.branches[0][1]
            cases.append((statistic(self._exact(segment, own, own.inverse, y)), y < segment.high))
        cases += [(statistic(c), sp.true) for c in (found.counts, found.density) if c.value != 0]
        levels = in_order(list(found.atoms), self.facts)
        if cases:
            sides = [sp.Eq(y, level) for level in levels]
        else:
            sides = [y < (a + b) / 2 for a, b in pairwise(levels)] + [sp.true]
        cases[:0] = zip([statistic(found.atoms[level]) for level in levels], sides, strict=True)
        return sp.Piecewise(*cases[:-1], (cases[-1][0], True))

    def g(self) -> sp.Expr:
        return self.by_cases(_ratio)

    def information(self) -> sp.Expr:
        shown = Expect.of(sp.Function("g_hat")(Y, P) ** 2, [(P, DECLARED), (Y, DECLARED)])
        return self._mean(lambda chance: _ratio(chance) ** 2, overlap / sigma, lambda: shown)

    def entropy(self, size: sp.Expr, is_given_z: bool = False) -> sp.Expr:
        """Of y given m, whose standard deviation is `size`. The exact part has the entropy of u:
        the slope of the function adds the same at every state."""

        def shown() -> sp.Expr:
            known, mean = (Z, Z) if is_given_z else (P, overlap / sigma**2 * P)
            inside = (
                self.by_cases(_surprise).xreplace({y: Y - self.found.shift}).xreplace({MEAN: mean})
            )
            return Expect.of(inside, [(known, DECLARED), (Y, DECLARED)])

        return self._mean(_surprise, size, shown)

    def _mean(self, statistic: Statistic, size: sp.Expr, shown: Callable[[], sp.Expr]) -> sp.Expr:
        """Over y and m. A plain integral or a sum prints as `shown`, so it takes in every term."""
        found = self.found
        plain = sp.Add(*[self._term(chance, statistic) for chance in found.atoms.values()])
        # What the rules will close, what is averaged over W2, and what is integrated over U.
        closed = normal = line = ZERO
        for terms in self._exact_terms(statistic):
            closed, normal, line = closed + terms[0], normal + terms[1], line + terms[2]
        if found.density.value != 0:
            line += sp.Add(*self._density_terms(statistic))
        at, count = {MEAN: size * W}, found.counts.at({y: K})
        if count.value != 0:
            term = (count.value * statistic(count)).xreplace(at)
            return Expect.of(term, [(W, NORMAL), (K, COUNTS)], shown())
        if line != 0:
            line += phi(U) * (plain + closed + normal.xreplace({W2: U}))
            return Expect.of(line.xreplace(at), [(W, NORMAL), (U, LENGTH)], shown())
        settled = [Expect.settled(part.xreplace(at), W, W2) for part in (plain, normal)]
        return sp.Add(Expect.gaussian(closed.xreplace(at), W), *settled)

    def _density_terms(self, statistic: Statistic) -> Iterator[sp.Expr]:
        """In U. Each smooth stretch of y is spread over the whole line, which suits one grid."""
        found, marker = self.found, sp.Dummy(real=True)
        value, slope = found.density.value, found.density.slope
        is_rough = value.has(MEAN) and not value.has(Binder) and not is_smooth(value)
        both = value + marker * slope
        stretches = ordered_pieces(both, y, self.facts, join=False) if is_rough else []
        if len(stretches) < 2 or len(stretches) > _MOST_STRETCHES:
            inside = sp.Piecewise((value * statistic(found.density), found.support), (0, True))
            yield found.chart.diff(U) * inside.xreplace({y: found.chart})
            return
        for stretch in stretches:
            chance = Chance(stretch.expr.xreplace({marker: ZERO}), stretch.expr.diff(marker))
            low, high = stretch.cell[0].low, stretch.cell[0].high
            if low is None or high is None:
                gap = found.chart.xreplace({U: softplus(U)})
                chart, pace = high - gap if low is None else low + gap, gap.diff(U)
                middle = high - sp.S.One if low is None else low + 1
            else:
                chart = low + (high - low) * sigmoid(U)
                pace = (high - low) * sigmoid(U) * sigmoid(-U)
                middle = (low + high) / 2
            if self._is_in_support(middle):
                yield pace * (chance.value * statistic(chance)).xreplace({y: chart})

    def _is_in_support(self, point: sp.Expr) -> bool:
        sides = self.found.support.atoms(sp.Lt, sp.Gt)
        truths = {s: sp.S(self.facts.positive((s.gts - s.lts).xreplace({y: point}))) for s in sides}
        return bool(self.found.support.xreplace(truths))

    def _term(self, chance: Chance, statistic: Statistic) -> sp.Expr:
        term, blur = chance.value * statistic(chance), self.found.blur
        may_vanish = chance.value.has(sp.Heaviside, sp.Piecewise, sp.Min, sp.Max)
        if may_vanish and not blur.is_everywhere:
            return sp.Piecewise((term, chance.value > 0), (0, True))
        return term

    def _exact_terms(self, statistic: Statistic) -> Iterator[tuple[sp.Expr, sp.Expr, sp.Expr]]:
        """The mean over u on each branch, as terms in m alone, in W2 and in U."""
        blur, u = self.found.blur, MEAN + _OFFSET
        for segment in self.segments:
            for weight, branch in segment.branches:
                ends = [branch.where(value) for value in (segment.low, segment.high)]
                low, high = (moved(end, MEAN) for end in ends[:: branch.direction])
                chance = self._exact(segment, branch, u, branch.expr.xreplace({z: u}))
                h = weight * statistic(chance)
                for share, centre, variance in blur.bells:
                    spread = sp.sqrt(variance)
                    inside = share * h.xreplace({_OFFSET: centre + spread * W2})
                    a, b = moved(low, centre, spread), moved(high, centre, spread)
                    closed = _truncated_mean(inside, a, b)
                    if closed is None:
                        yield ZERO, inside * indicator(W2, a, b), ZERO
                    else:
                        yield closed, ZERO, ZERO
                offset = blur.size * (sp.sinh(U) if blur.is_heavy else U)
                inside = offset.diff(U) * h.xreplace({_OFFSET: offset})
                for density in blur.slab_densities(offset):
                    yield ZERO, ZERO, density * inside * indicator(offset, low, high)


def entropy_of_counts(law: Poisson, size: sp.Expr) -> sp.Expr:
    """H(Y | Z) for a Poisson law in z, without a sum, which a large mean would make long."""
    given = Poisson(law.rate.xreplace({z: size * W}))
    shown = Expect.of(sp.log(sp.gamma(Y + 1)), [(Y, DECLARED)])
    rest = Expect.of(given.log_factorial(U), [(W, NORMAL), (U, LENGTH)], shown)
    return Expect.settled(given.rate * (1 - sp.log(given.rate)), W) + rest


def _truncated_mean(h: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
    """Over W2 between two ends, if h is a polynomial once the logarithm of phi is written out."""
    if len(h.atoms(phi)) > 1:
        return None
    written = sp.expand_log(in_exponentials(h), force=True).xreplace({W2: ARGUMENT})
    if coefficients(written, ARGUMENT) is None:
        return None
    ends = [None if end.is_infinite else end for end in (low, high)]
    return bell_slab(sp.S.One, ZERO, sp.S.One, ends[0], ends[1]).integral(written)
