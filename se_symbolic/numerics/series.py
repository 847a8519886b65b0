"""Sums over the counts 0, 1, 2 and so on.

A sum ends where the envelope of its term shows the rest to be negligible, which is a proof. A term
with no envelope is followed until it is negligible and falls, and is then probed wherever its
formula shows a feature, and far out. A long smooth stretch is summed from a few of its terms.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from math import inf

import numpy as np
import sympy as sp
from flint import arb

from se_symbolic.expressions.algebra import coefficients
from se_symbolic.expressions.balls import Size, error, precision, size, widened
from se_symbolic.expressions.binders import Binder, atoms
from se_symbolic.expressions.counting import once
from se_symbolic.expressions.expectation import NORMAL, Expect
from se_symbolic.expressions.switches import depends
from se_symbolic.numerics.arithmetic import Arithmetic, Number, arithmetic
from se_symbolic.numerics.break_points import BreakFinder
from se_symbolic.numerics.doubts import ENGINE, PROOF_ONLY, doubt
from se_symbolic.numerics.failures import Divergent, OutOfReach, Undefined
from se_symbolic.numerics.features import Feature, FeatureKind, features
from se_symbolic.numerics.mesh import SAMPLE_BITS, Integrand, falls
from se_symbolic.numerics.program import Program, Values
from se_symbolic.numerics.stretches import interpolated
from se_symbolic.numerics.tails import Tail, tail_of

_MOST_TERMS, _MOST_IN_FLOATS = 32_768, 512
_RUN = 8  # counts that are judged together, so that a few zeros end nothing
_SHORT = 64  # counts, which are no dearer to add up than to interpolate
_FARTHEST = 1 << 1_000  # a tail that is not negligible there falls too slowly for any digits
_PROBES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256)  # doublings of the last count
_DEAR_PROBES = 32  # of those doublings, past which an inner mean takes too long
_TOO_FAR = "A sum over counts diverges, or has its mass too far out to locate."
_TOO_LONG = f"A sum over counts diverges, or needs more terms than the limit of {_MOST_TERMS:,}."


class Series:
    """Several sums over the first variable, of means over any others."""

    def __init__(self, integrands: Sequence[sp.Expr], variables: tuple[sp.Symbol, ...]) -> None:
        first = {once(variables[0]): sp.S.Zero}  # such terms are in no tail, and may be dear
        self.integrands, self.variables = [e.xreplace(first) for e in integrands], variables
        self.terms = None if variables[1:] else Program(self.integrands, variables[0])
        nodes = self.terms.nodes if self.terms else []
        self.is_dear = not nodes or any(node.op == "binder" and node.varies for node in nodes)

    @cached_property
    def weights(self) -> Program:
        """Of each term, the factors that are plain formulas, such as the mass function."""
        terms = [term for e in self.integrands for term in sp.Add.make_args(e)]
        parts = [
            [part for part in sp.Mul.make_args(term) if not part.has(Binder, *self.variables[1:])]
            for term in terms
        ]
        return Program([sp.Mul(*each) for each in parts], self.variables[0])

    @cached_property
    def holds_sums(self) -> bool:
        """Or plain integrals, which are too dear to take far out."""
        varying = [
            n for e in self.integrands for n in e.atoms(Expect) if depends(n, self.variables)
        ]
        return any(set(n.parts[1]) != {NORMAL} for node in varying for n in atoms(node, Expect))

    @cached_property
    def features(self) -> dict[Feature, bool]:
        """With whether a formula gives the places of each."""
        return {
            f: f.kind is not FeatureKind.WAVE and bool(coefficients(f.expr, self.variables[0], 2))
            for f in features(self.integrands, self.variables)
        }

    @cached_property
    def finder(self) -> BreakFinder:
        return BreakFinder(
            [f for f, is_solved in self.features.items() if is_solved], self.variables[0]
        )

    @cached_property
    def is_smooth(self) -> bool:
        """Whether all its jumps are at known places, and nothing in it oscillates."""
        kinds = {f.kind for f, is_solved in self.features.items() if not is_solved}
        return kinds.isdisjoint({FeatureKind.BREAK, FeatureKind.WAVE})

    def tail(self, values: Values) -> Tail:
        if self.terms is None or self.holds_sums:
            return lambda count: [inf] * len(self.integrands)
        return tail_of(self.terms, self.terms.constants(arithmetic(), values))

    def past_the_peaks(self, values: Values) -> Callable[[int], bool]:
        """Whether the weights only fall from a count on, as far as they ever plainly do."""
        tail = tail_of(self.weights, self.weights.constants(arithmetic(), values))
        return lambda count: all(
            here < inf or far == inf for here, far in zip(tail(count), tail(_FARTHEST), strict=True)
        )

    def in_floats(
        self,
        terms: Callable[[np.ndarray], np.ndarray],
        inputs: Mapping[sp.Expr, np.ndarray],
        tolerance: float,
    ) -> np.ndarray:
        """`terms` gives middles and radii, by component, state and count, and `inputs` has them by
        state. What does not end is nan."""
        found = terms(np.arange(4.0 * _RUN))
        while True:
            count = found.shape[-1]
            found = np.concatenate([found, terms(np.arange(count, 2.0 * count))], axis=-1)
            sizes = np.nan_to_num(np.abs(found[0]), posinf=np.inf)
            whole, rest = sizes.sum(axis=-1), sizes[..., count:].sum(axis=-1)
            # 0/0 is harmless beside terms that are negligible.
            lost = ~np.isfinite(found).all(axis=0)
            beside = sizes[..., 1:] * lost[..., :-1] + sizes[..., :-1] * lost[..., 1:]
            done = (rest + beside.sum(axis=-1) <= tolerance * whole) & (whole > 0)
            is_last = 2 * count >= _MOST_IN_FLOATS
            if done.all() or is_last:
                limits = np.log2(np.where(done, tolerance * whole, np.inf))
                done &= self._ends(inputs, 2 * count - 1, limits)
            if done.all() or is_last:
                middles, radii = np.where(lost, 0, found).sum(axis=-1)
                return np.array([np.where(done, middles, np.nan), radii + 2 * tolerance * whole])

    def _ends(
        self, inputs: Mapping[sp.Expr, np.ndarray], count: int, limits: np.ndarray
    ) -> np.ndarray:
        """For each state, whether its tail is within the limits. One envelope serves many."""
        states = limits.shape[1]
        hull = {name: arb(v[0].min()).union(arb(v[0].max())) for name, v in inputs.items()}
        tail = self.tail(hull)
        ends = np.array((np.array(tail(count), float)[:, None] <= limits).all(axis=0))
        if not ends.all() and self.is_dear:
            first = {name: arb(v[0, 0]) for name, v in inputs.items()}
            if inf in self.tail(first)(_FARTHEST):
                return np.full(states, self.past_the_peaks(hull)(count))
        if not ends.all() and states > 1:
            for half in filter(len, np.array_split(np.flatnonzero(~ends), 2)):
                own = {name: v[:, half] for name, v in inputs.items()}
                ends[half] = self._ends(own, count, limits[:, half])
        return ends


class Summation:
    """Of a series at given values, each sum to 2**-bits of its largest part."""

    def __init__(
        self, series: Series, k: Arithmetic, values: Values, term: Integrand, bits: int
    ) -> None:
        self.series, self.k, self.values, self.formula, self.bits = series, k, values, term, bits
        self.tail, self.known = series.tail(values), dict[int, Sequence[Number]]()
        self.tops: list[Size] = [-inf] * len(series.integrands)
        self.spared = 0  # bits that the next term is likely not to need

    def total(self) -> list[Number]:
        if ENGINE.get() != PROOF_ONLY:
            return self.added()
        with suppress(OutOfReach, Undefined):
            if inf not in self.tail(_MOST_TERMS // 2):
                return self.added()
        return [self.k.nan] * len(self.tops)

    def added(self) -> list[Number]:
        count, totals, last = 0, [self.k.zero] * len(self.tops), self.tops
        while count < _FARTHEST:
            length = count if self.is_long(count) else max(_RUN, count // 4)
            before, (parts, last) = last, self.stretch(count, length)
            totals, count = [a + b for a, b in zip(totals, parts, strict=True)], count + length
            if ENGINE.get() == PROOF_ONLY and not self.is_provable():
                raise OutOfReach(_TOO_LONG)
            is_small = self.is_negligible(last, 2)
            if is_small and self.is_negligible(rest := self.tail(count - 1)):
                return list(map(widened, totals, rest))
            if not (is_small or count >= _SHORT) or inf not in self.tail(_FARTHEST):
                continue
            is_falling = all(b < a or b == -inf for a, b in zip(before, last, strict=True))
            if self.seems_ended(count) and is_small and is_falling:
                doubt("the tail of a sum over counts is estimated")
                return [widened(total, part + 4) for total, part in zip(totals, last, strict=True)]
        raise OutOfReach("The tail of a sum over counts falls too slowly to be bounded.")

    @property
    def limits(self) -> list[Size]:
        return [top - self.bits - 4 for top in self.tops]

    def is_negligible(self, sizes: Sequence[Size], slack: int = 0) -> bool:
        return all(s <= limit + slack for s, limit in zip(sizes, self.limits, strict=True))

    def term(self, count: int) -> Sequence[Number]:
        """A dear one is first tried with the bits that the one before it needed."""
        if count in self.known:
            return self.known[count]
        if len(self.known) > _MOST_TERMS:
            raise OutOfReach(_TOO_LONG)
        # Inside, the count may be added to something small.
        length = count.bit_length()
        with precision(self.k.context.prec + (length - self.spared) // 8 * 8):
            found = self.formula(arb(count), self.k.one, self.bits - self.spared)
        if self.spared and not self.is_negligible([error(value) + length for value in found]):
            self.spared = 0
            return self.term(count)
        if not all(value.is_finite() for value in found):
            raise Undefined("is not a finite real number at every count")
        self.tops = list(map(max, self.tops, map(size, found)))
        if self.series.is_dear:
            gaps = [t - size(v) for t, v in zip(self.tops, found, strict=True) if not v.is_zero()]
            self.spared = int(max(0, min([*gaps, self.bits]) - length - 8))
        self.known[count] = found
        return found

    @cached_property
    def marks(self) -> list[int]:
        """The counts at which the formula jumps, bends or has a pole."""
        found = self.series.finder.solved(self.k, self.values)
        places = [place for place, _ in (*found.breaks, *found.bends)]
        return [self.k.fixed(p, 0) for p in places if p > 0 and size(p) < _FARTHEST.bit_length()]

    @cached_property
    def past_the_peaks(self) -> Callable[[int], bool]:
        return self.series.past_the_peaks(self.values)

    def is_provable(self) -> bool:
        return self.is_negligible(self.tail(_MOST_TERMS // 2))

    def is_long(self, count: int) -> bool:
        """Whether no proof is in reach from here, and the terms may be interpolated."""
        if count < _SHORT or self.is_provable():
            return False
        return self.series.is_smooth and self.past_the_peaks(count)

    def stretch(self, first: int, length: int) -> tuple[list[Number], list[Size]]:
        """The sums, and bounds on the sums of the sizes."""
        if length < _SHORT or not self.is_long(first):
            columns = list(zip(*map(self.term, range(first, first + length)), strict=True))
            sizes = [max(map(size, column)) + length.bit_length() for column in columns]
            return [sum(column, self.k.zero) for column in columns], sizes
        is_clear = not any(-length < 2 * (mark - first) < 3 * length for mark in self.marks)
        if is_clear and (found := interpolated(self.term, first, length, self.limits, self.bits)):
            doubt("a long sum over counts is interpolated")
            self.tops = list(map(max, self.tops, found[1]))
            return found
        half = length // 2
        (a, s), (b, t) = self.stretch(first, half), self.stretch(first + half, length - half)
        return [x + y for x, y in zip(a, b, strict=True)], list(map(max, s, t))

    def seems_ended(self, count: int) -> bool:
        """Whether nothing shows beyond this count."""
        near = [mark + gap for mark in self.marks for gap in range(-1, 3) if mark + gap >= count]
        far = [sizes for place, sizes in self.far_terms if place >= count]
        if not self.past_the_peaks(count) or -inf in self.tops and count < _MOST_TERMS // 16:
            return False
        return all(map(self.is_negligible, far)) and all(
            self.is_negligible(self.probe(place)) for place in near
        )

    @cached_property
    def far_terms(self) -> list[tuple[int, list[Size]]]:
        """Counts, with the sizes of as many terms. exp(K**2/10**9) seems to die away under a
        Poisson law, and then outgrows it."""
        found, rises = list[tuple[int, list[Size]]](), 0
        if self.series.holds_sums:
            self.check_weights()
            return found
        for shift in _PROBES:
            if self.series.is_dear and (shift > _DEAR_PROBES or rises > 2):
                break
            place = _SHORT << shift
            sizes = [s + shift for s in self.probe(place)]
            before = found[-1][1] if found else [inf] * len(sizes)
            is_rising = any(b >= a - 1 > -inf for a, b in zip(before, sizes, strict=True))
            is_rising &= not self.is_negligible(sizes) and self.past_the_peaks(place)
            rises = rises + 1 if is_rising else 0
            found.append((place, sizes))
        if rises and (self.series.is_dear or self.falls_slowly(found[-1][0])):
            raise OutOfReach(_TOO_FAR)
        if rises:
            raise Divergent("diverges, or falls only past the farthest probe of the counts")
        return found

    def falls_slowly(self, count: int) -> bool:
        """Whether count times term still falls there, by less than sizes in whole bits can show."""
        probes = [[n * term for term in self.far_out(n)] for n in (count // 4, count // 2, count)]
        return all(c.is_zero() or falls(a, b, c) for a, b, c in zip(*probes, strict=True))

    def check_weights(self) -> None:
        """An inner sum is taken to vary as a power at most, so no weight may outgrow those."""
        with precision(_SHORT + 2 * _PROBES[-1]):
            weights = self.series.weights.bind(self.k, self.values)(arb(1 << _PROBES[-1]))
        if any(size(weight) > _SHORT * _PROBES[-1] for weight in weights):
            raise OutOfReach(_TOO_FAR)

    def probe(self, count: int) -> list[Size]:
        return list(map(size, self.far_out(count)))

    def far_out(self, count: int) -> Sequence[Number]:
        """There a term is the exponential of a difference of large numbers."""
        with precision(_SHORT + 2 * count.bit_length()):
            found = self.formula(arb(count), self.k.one, SAMPLE_BITS)
        if not all(value.is_finite() for value in found):
            raise OutOfReach(f"The term of a sum over counts has no value at {count:.3g}.")
        return found
