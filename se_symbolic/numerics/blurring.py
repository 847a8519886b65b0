"""Sums over counts of a weight times a polynomial times a Gaussian, as in a posterior mean.

Only the counts near the Gaussian's centre matter, and their weights are kept from call to call.
"""

from functools import lru_cache, reduce
from math import inf
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from se_symbolic.expressions.algebra import coefficients
from se_symbolic.expressions.balls import ONE, ZERO, Size, bell, size, widened
from se_symbolic.expressions.counting import once
from se_symbolic.expressions.expectation import COUNTS, Expect
from se_symbolic.expressions.functions import phi
from se_symbolic.expressions.symbols import ordered
from se_symbolic.numerics.arithmetic import BallKey, Number, arithmetic
from se_symbolic.numerics.arrays import InFloats
from se_symbolic.numerics.doubts import collecting
from se_symbolic.numerics.floats import Floats
from se_symbolic.numerics.program import Program, Values
from se_symbolic.numerics.tails import tail_of

_NEAREST = sp.Dummy(real=True)
_WIDEST = 1_024  # counts on each side, past which a sum from 0 is no dearer
_MOST_ENTRIES = 3_000_000  # of an array of floats
_HEADS = (32, 256, 2_048)  # counts, after one of which the weights must plainly fall
_UNDERFLOW = 39  # deviations, past which the Gaussian is 0 in float64


class Weights:
    """At given values. `top` bounds them all."""

    def __init__(self, formula: Program, values: Values) -> None:
        k = arithmetic()
        constants = formula.constants(k, values)
        at, tail = formula.at(k, constants), tail_of(formula, constants)
        self.at = lru_cache(maxsize=20_000)(lambda count: at(arb(count))[0])
        self.top: Size = inf
        if head := next((count for count in _HEADS if tail(count)[0] < inf), None):
            self.top = max(tail(head)[0], *[size(self.at(count)) for count in range(head + 1)])


@lru_cache(maxsize=200)
def _weights(blur: "Blur", inputs: tuple[BallKey, ...], bits: int) -> Weights | None:
    with collecting() as doubts:
        found = Weights(blur.weight, {n: key.ball for n, key in zip(blur.own, inputs, strict=True)})
    return found if found.top < inf and not doubts else None


class Blur:
    """The sum of weight*height*phi(line) over a count, for a polynomial height."""

    def __init__(self, count: sp.Symbol, weight: sp.Expr, height: sp.Expr, line: sp.Expr) -> None:
        self.weight, self.own = Program([weight], count), ordered(weight.free_symbols - {count})
        slope = line.diff(count)
        self.centre = Program([-line.xreplace({count: sp.S.Zero}) / slope, slope])
        # As written, so that what cancels at the nearest count cancels exactly.
        orders = range(_degree(height, count) + 1)
        about = [phi(0) * height.diff(count, n) / sp.factorial(n) for n in orders]
        self.near = Program([e.xreplace({count: _NEAREST}) for e in (line, *about)])

    def in_balls(self, values: Values) -> Number | None:
        k = arithmetic()
        bits = -(-ctx.prec // 128) * 128  # so that few tables are made
        with k.precision(bits):
            weights = _weights(self, tuple(BallKey(values[name]) for name in self.own), bits)
        centre, slope = self.centre(k, values)
        if not (weights and centre.is_finite() and abs(slope) * _WIDEST > 16):
            return None
        nearest = max(0, k.fixed(centre + k.half, 0))
        u, *terms = self.near(k, {**values, _NEAREST: arb(nearest)})
        moments = _moments(
            weights, nearest, BallKey(u), BallKey(slope), max(len(terms), 2), ctx.prec
        )
        return moments and sum(map(arb.__mul__, terms, moments), ZERO)

    def in_floats(self, k: Floats, values: Values) -> Any:
        """With the gaps from the nearest count along a last axis."""
        on = InFloats(k)
        values = {name: on.arranged(lambda x: x[..., None], x) for name, x in values.items()}
        centre, slope = self.centre(k, values)
        nearest = np.clip(np.nan_to_num(np.rint(on.middle(centre))), 0, 2.0**52)
        reach = _UNDERFLOW / np.abs(on.middle(slope)).min() + 1
        if not reach * nearest.size < _MOST_ENTRIES or reach > _WIDEST:
            return None
        gaps = np.arange(-np.floor(min(reach, nearest.max())), reach)
        u, *terms = self.near(k, {**values, _NEAREST: k.number(nearest)})
        counts, step = nearest + gaps, k.number(gaps)
        height = reduce(lambda value, term: value * step + term, terms[::-1])
        found = self._table(k, values, counts) * k.functions["bell"](u + slope * step) * height
        return on.arranged(lambda x: np.where(counts < 0, 0, x).sum(axis=-1), found)

    def _table(self, k: Floats, values: Values, counts: np.ndarray) -> Any:
        """The weights. If no parameter of theirs varies, each count's is computed once."""
        on, counts = InFloats(k), np.maximum(counts, 0)
        if counts.max() > counts.size or any(np.ptp(on.middle(values[n])) for n in self.own):
            return self.weight.bind(k, values)(k.number(counts))[0]
        fixed = {name: on.arranged(np.max, values[name]) for name in self.own}
        every = k.number(np.arange(counts.max() + 1))
        table = self.weight.bind(k, fixed)(every)[0] + k.number(0.0) * every
        return on.arranged(lambda x: x[counts.astype(int)], table)


@lru_cache(maxsize=8)
def _moments(
    weights: Weights, nearest: int, u: BallKey, slope: BallKey, count: int, bits: int
) -> list[Number] | None:
    """The first sums of gap**n*weight*bell(u + slope*gap), where gap is the count less the nearest.
    Those after the first keep their digits even if the nearest count has nearly all the weight."""
    first, step, terms, gaps = bell(u.ball), slope.ball, list[Number](), list[int]()
    shrink, largest, rest = (-step * step).exp(), -inf, []
    pace = int(min(16, 1 + 2 / abs(float(step))))  # counts between two looks at what is left
    for side in (1, -1):
        height, ratio = first, (-step * (side * u.ball + step / 2)).exp()
        for gap in range(1, _WIDEST if side > 0 else min(_WIDEST, nearest + 1)):
            height, ratio = height * ratio, ratio * shrink
            terms.append(height * weights.at(nearest + side * gap))
            gaps.append(side * gap)
            if gap % pace == 0:
                largest = max(largest, size(terms[-1]))
                bound = weights.top + size(height) + count * gap.bit_length()
                # From here the terms fall faster than 1/gap**2, so `bound` holds for their sum.
                if bound < largest - bits and ratio * (1 + ONE / gap) ** (count + 1) < 1:
                    rest.append(bound)
                    break
        else:
            if side > 0 or nearest >= _WIDEST:
                return None
    found = [sum(terms, first * weights.at(nearest))]
    for _ in range(1, count):
        terms = list(map(arb.__mul__, terms, gaps))
        found.append(sum(terms, ZERO))
    return [widened(moment, max(rest) + 2) for moment in found]


def _degree(polynomial: sp.Expr, count: sp.Symbol) -> int:
    return len(coefficients(polynomial, count) or ()) - 1


def _split(expr: sp.Expr, count: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """As a sum of other functions of the count, each times a polynomial in it."""
    if coefficients(expr, count) is not None:
        return {sp.S.One: expr}
    if not (expr.is_Add or expr.is_Mul):
        return {expr: sp.S.One}
    found, *others = [_split(arg, count) for arg in expr.args]
    for other in others:
        if expr.is_Add:
            pairs = [*found.items(), *other.items()]
        else:
            pairs = [(f * g, p * q) for f, p in found.items() for g, q in other.items()]
        found = {}
        for function, polynomial in pairs:
            found[function] = found.get(function, 0) + polynomial
    return found


@lru_cache(maxsize=500)
def _blurs(node: Expect) -> tuple[list[Blur], Program] | None:
    """If it is a total of such sums and of a formula."""
    if node.parts[1] != sp.Tuple(COUNTS):
        return None
    (count,), found = node.variables, []
    parts = _split(node.integrand, count)
    rest = parts.pop(once(count), sp.S.Zero).xreplace({count: sp.S.Zero})
    for function, polynomial in parts.items():
        bells = [part for part in sp.Mul.make_args(function) if part.func is phi]
        if len(bells) != 1 or _degree(bells[0].args[0], count) != 1:
            return None
        found.append(Blur(count, function / bells[0], polynomial, bells[0].args[0]))
    return found, Program([rest])


def blurred(node: Expect, k: Any, values: Values) -> Any:
    """Its value, or None if it has not that form, or the Gaussian is too wide to help."""
    if not (found := _blurs(node)):
        return None
    (total,) = found[1](k, values)
    for blur in found[0]:
        part = blur.in_floats(k, values) if isinstance(k, Floats) else blur.in_balls(values)
        if part is None:
            return None
        total = total + part
    return total
