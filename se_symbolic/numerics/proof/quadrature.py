"""Gauss-Legendre quadrature with a proved error, of several integrands at once.

If f is analytic with |f| <= M in the ellipse with foci c - r and c + r whose half-axes sum to
rho*r, then n nodes err by at most 64*M*r/(15*(rho - 1)*rho**(2*n - 1)). With rho = 2**(rate/2),
each node gains `rate` bits. Whatever may hold the most mass is taken first, so peaks need no
search. Samples only set the tolerance; the enclosure does not rest on them.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from heapq import heappop, heappush
from itertools import count, pairwise
from math import inf

from flint import arb, ctx

from se_symbolic.expressions.balls import ONE, ZERO, Ball, Size, error, middle, precision, size
from se_symbolic.numerics.program import Values
from se_symbolic.numerics.proof import panels
from se_symbolic.numerics.proof.bounds import Bounds, plan_for, shared_bounds
from se_symbolic.numerics.proof.panels import Panel
from se_symbolic.numerics.proof.pieces import Branch, Piece, TooFar, Unproved

Choice = tuple[Size, int, list[Size]]
_HALVED = 0  # in a plan, in place of a rate
_RATES = (3, 4, 6, 9, 14, 20, 32, 56)
_RULE_FACTOR = 2  # bits in 64*rho/(15*(rho - 1)), for rho >= 2.2, with r half the length
_NODES_PER_BOX = 12  # what one costs
_MOST_NODES = 300_000
_FARTHEST = 140  # log2; a tail that has no bound from there has none
_NOISE = 8  # bits above the tolerance that the caller's spare bits absorb
_STEEP = 5  # log2 of a slope, past which halving would take long to reach its feature at 0
_SHALLOW = 7  # bits that tell the ends of a long panel apart
_FAR = 2**14  # bits by which the Gaussian has fallen
_NOTHING = -(1 << 200_000)  # a tolerance before any mass is seen


class Quadrature:
    """Each integral to 2**-bits of the integral of its size, or to the noise in its inputs."""

    def __init__(
        self, piece: Piece, values: Values, bits: int, gaussian: bool, most_panels: int = 12_000
    ) -> None:
        self.most_panels = most_panels
        self.whole, self.bits, self.gaussian = Branch(piece, values), bits, gaussian
        self.sums = [ZERO] * len(piece.outputs)
        self.tolerances: list[Size] = [_NOTHING] * len(piece.outputs)
        self.errors: list[Sequence[Size]] = []
        self.queue: list[tuple[Size, int, Sequence[Size], Branch, Panel | Ball]] = []
        self.turns, self.nodes, self.far = count(), 0, 0
        self.bounded_sides: set[int] = set()
        self.plan = plan_for(piece, values, bits)
        self.ellipses: dict[tuple[Branch, Panel, int], list[Size]] = {}
        self.shared: dict[Branch, Bounds | None] = {}

    def total(self, sides: Sequence[int], floor: Size = -inf) -> list[Ball]:
        """With errors of up to 2**floor, however small the integrals."""
        self.tolerances = [max(floor, tolerance) for tolerance in self.tolerances]
        if (steepest := self.whole.steepest) > _STEEP:  # from there outward, as far as it matters
            edges = [arb((side, 2 - int(steepest))) for side in sides]
            firsts = [([panels.panel(*sorted((ZERO, edge)))], edge) for edge in edges]
        else:
            firsts = [_first_panels(side, self.bits // 32) for side in sides]
        self.sample(self.whole, firsts[0][0][0])
        for parts, _ in firsts:
            for part in parts:
                self.add(self.whole, part)
        for _, edge in firsts:  # last in, first out: a tail with no bound ends the attempt early
            self.add_tail(edge)
        while self.queue:
            key, _, bounds, branch, part = heappop(self.queue)
            excess = self.excess(bounds)
            if excess <= 0 or excess < -key - self.bits:  # more mass has been seen since
                self.push(bounds, branch, part)
            elif isinstance(part, Panel):
                self.refine(bounds, branch, part)
            elif size(part) > 20 * _FARTHEST or excess == inf and self.is_unbounded(part):
                raise Unproved
            else:
                self.add(branch, panels.panel(*sorted((part, part * 2))))
                self.add_tail(part * 2)
        return list(map(widened, self.sums, zip(*self.errors, strict=True)))

    def excess(self, bounds: Sequence[Size]) -> Size:
        """By how many bits they exceed the tolerances."""
        pairs = zip(bounds, self.tolerances, strict=True)
        return max([b if b == inf or b == -inf else b - t for b, t in pairs])

    def push(self, bounds: Sequence[Size], branch: Branch, part: Panel | Ball) -> None:
        if (excess := self.excess(bounds)) <= 0:
            self.errors.append(bounds)
        elif (turn := next(self.turns)) > self.most_panels:
            raise Unproved
        else:
            heappush(self.queue, (-excess, -turn, bounds, branch, part))

    def bound(
        self, bound: Callable[..., list[Size]], branch: Branch, part: Panel, *more: int
    ) -> list[Size]:
        """On a long panel, the width of the shared inputs is lost in its own."""
        if part.is_round and part.depth < _SHALLOW and not branch.ends:
            if branch not in self.shared:
                self.shared[branch] = shared_bounds(branch)
            if shared := self.shared[branch]:
                return shared(bound, part, *more)
        return bound(branch, part, *more)

    def beyond(self, edge: Ball) -> list[Size]:
        return self.whole.beyond(edge, ONE if self.gaussian else None)

    def is_unbounded(self, edge: Ball) -> bool:
        """Whether the tail has no bound even from far out, so that the way there is not taken."""
        if (side := 1 if edge > 0 else -1) not in self.bounded_sides:
            if inf in self.beyond(arb((side, _FARTHEST))):
                return True
            self.bounded_sides.add(side)
        return size(edge) > _FARTHEST

    def add_tail(self, edge: Ball) -> None:
        self.push(self.beyond(edge), self.whole, edge)

    def add(self, branch: Branch, part: Panel) -> None:
        if self.gaussian and part.density < -_FAR:
            self.far += 1
            if self.far > 200 + 12 * size(part.hull):  # bisection finds a peak within these
                raise TooFar
        rate = self.plan.get((branch.piece, part))
        if rate == _HALVED and part.is_divisible():
            for half in panels.halves(part):
                self.add(branch, half)
        elif part.length != -inf:
            # The bound that its rule will need holds on the panel too.
            sizes = moved(self.around(branch, part, rate), part.length) if rate else [inf]
            sizes = self.bound(Branch.over, branch, part) if inf in sizes else sizes
            self.push(moved(sizes, part.density * self.gaussian), branch, part)

    def around(self, branch: Branch, part: Panel, rate: int) -> list[Size]:
        if (key := (branch, part, rate)) not in self.ellipses:
            self.ellipses[key] = self.bound(Branch.around, *key)
        return self.ellipses[key]

    def sample(self, branch: Branch, part: Panel) -> Sequence[Ball]:
        weight = panels.density_at(part) if self.gaussian else part.length
        values = branch.at(part.sample)
        self.saw(values, weight)
        return values

    def saw(self, values: Sequence[Ball], weight: Size = 0) -> None:
        for i, value in enumerate(values):
            if -inf < (mass := size(value)) < inf:
                floor = max(mass - self.bits, error(value)) + weight - 3
                self.tolerances[i] = max(self.tolerances[i], floor)

    def refine(self, bounds: Sequence[Size], branch: Branch, part: Panel) -> None:
        if branch.piece.guard and (parts := branch.parts(part)):
            for pair in parts:
                self.add(*pair)
            return
        if self.excess(bounds) > self.bits + 12 and part.is_sharp:
            for value, bound in zip(self.sample(branch, part), bounds, strict=True):
                # Next to a removable singularity all is noise, and no panel will have a bound.
                is_noise = (
                    bound == inf and part.length < -self.bits and error(value) > middle(value)
                )
                if is_noise or not value.is_finite():
                    raise Unproved
        if not branch.piece.switch and self.integrate(branch, part):
            return
        if inf in bounds and part.length < -ctx.prec and part.length < branch.finest:
            raise Unproved  # a pole, which no halving will leave behind
        if part.is_divisible():
            for half in panels.halves(part):
                self.add(branch, half)
        elif inf in bounds:
            raise Unproved
        else:  # more precision will narrow it
            self.errors.append(bounds)

    def cheapest(self, branch: Branch, part: Panel, rates: Sequence[int]) -> Choice | None:
        """The order, the rate and the bounds of the shortest rule, unless halving is cheaper."""
        best: Choice | None = None
        for rate in rates:
            scale = part.ellipse(rate)[1] * self.gaussian + part.length + _RULE_FACTOR
            if best and (self.excess(sizes) + scale) // rate > best[0] - _NODES_PER_BOX:  # noqa: F821
                break
            sizes: list[Size] = self.around(branch, part, rate)
            if inf in sizes:
                break
            excess = self.excess(sizes)
            order = 1 if excess == -inf else (excess + scale) // rate + 1
            if best and order >= best[0]:
                break
            best = order, rate, moved(sizes, scale)
            if order <= 2 * _NODES_PER_BOX:
                break
        return best if best and best[0] <= self.bits // 3 + 24 else None

    def integrate(self, branch: Branch, part: Panel) -> bool:
        """Add the panel's integral, unless it needs halving."""
        planned = self.plan.get((branch.piece, part))
        best = self.cheapest(branch, part, [planned]) if planned else None
        best = best or self.cheapest(branch, part, _RATES)
        if part.is_round:
            self.plan[branch.piece, part] = best[1] if best else _HALVED
        if not best:
            return False
        order, rate, bounds = panels.order_for(max(best[0], 2)), *best[1:]
        self.nodes += order
        if self.nodes > _MOST_NODES:
            raise Unproved
        bits = (ctx.prec + 63) // 64 * 64
        rule = panels.rule(part, order, bits, self.gaussian)
        # A panel of little mass needs fewer bits, unless the integrand loses many there.
        spared = int(min(max(0, self.bits - order * rate - part.depth), self.bits - 8))
        with precision(ctx.prec - spared):
            values = branch.summed(*rule)
        if spared and self.excess(list(map(error, values))) > _NOISE:
            values = branch.summed(*rule)
        if not all(value.is_finite() for value in values):
            raise Unproved
        self.sums = [a + b for a, b in zip(self.sums, values, strict=True)]
        self.errors.append(moved(bounds, -order * rate))
        self.saw(values)
        return True


def moved(sizes: Sequence[Size], by: Size) -> list[Size]:
    return [s if s == inf or s == -inf else s + by for s in sizes]


def widened(value: Ball, errors: Sequence[Size]) -> Ball:
    if (top := max(errors)) == -inf:
        return value
    share = sum([2.0 ** max(e - top, -60) for e in errors if e != -inf])
    return value + arb(0, 1.001 * share) * arb((1, top))


@lru_cache(maxsize=200)
def _first_panels(side: int, words: int) -> tuple[list[Panel], Ball]:
    """Out to where the Gaussian is negligible at that many words of 32 bits, and that edge."""
    edges = [0, 4]
    while edges[-1] ** 2 < 45 * (words + 2):
        edges.append(2 * edges[-1])
    ends = [sorted((side * a, side * b)) for a, b in pairwise(edges)]
    return [panels.panel(arb(a), arb(b)) for a, b in ends], arb(side * edges[-1])
