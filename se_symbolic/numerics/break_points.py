"""Where an integrand breaks or changes fast, at given values of everything but its variable."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import sympy as sp

from se_symbolic.expressions.algebra import coefficients
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.switches import depends
from se_symbolic.numerics.arithmetic import Arithmetic, Number
from se_symbolic.numerics.failures import OutOfReach
from se_symbolic.numerics.features import Feature, FeatureKind
from se_symbolic.numerics.program import Program, Values

_MOST_SAMPLES = 40_000
_SAMPLES = 8  # in a panel on which every inner argument is resolved


@dataclass
class BreakPoints:
    breaks: list[tuple[Number, FeatureKind]] = field(default_factory=list)
    bends: list[tuple[Number, Number]] = field(default_factory=list)  # centre and width


class BreakFinder:
    """Solves features of the first and second degree, and searches for the zeros of the rest."""

    def __init__(self, found: Sequence[Feature], variable: sp.Symbol) -> None:
        polynomials = {feature: coefficients(feature.expr, variable, 2) for feature in found}
        solved = {w: c for w, c in polynomials.items() if c and w.kind is not FeatureKind.WAVE}
        self.kinds = [feature.kind for feature in solved]
        padded = [c for poly in solved.values() for c in (*poly, 0, 0)[:3]]
        self.coefficients = Program(padded)
        self.searched = [
            _Search(w, variable)
            for w, c in polynomials.items()
            if not c and w.kind is not FeatureKind.WAVE
        ]
        self.phases = Program([0, *[w.expr for w in found if w.kind is FeatureKind.WAVE]], variable)

    def solved(self, arithmetic: Arithmetic, values: Values) -> BreakPoints:
        marks, k = BreakPoints(), arithmetic
        found = self.coefficients(k, values)
        for i, kind in enumerate(self.kinds):
            c, b, a = found[3 * i : 3 * i + 3]
            if not (a.is_finite() and b.is_finite() and c.is_finite()):
                continue  # it belongs to a branch that these values rule out
            roots = []
            if a > 0 or a < 0:
                vertex = -b * k.half / a
                square = vertex * vertex - c / a
                if square > 0:
                    far = vertex + (square.sqrt() if vertex > 0 else -square.sqrt())
                    roots = [far, c / (a * far)]
                elif not square < 0:
                    roots = [k.widened(vertex, k.size(square) / 2)]
                if kind is FeatureKind.BEND:
                    marks.bends.append((vertex, (k.rational(3, 2) / abs(a)).sqrt()))
                elif square < 0 and kind is not FeatureKind.BREAK:
                    marks.bends.append((vertex, (-square).sqrt()))
            elif b > 0 or b < 0:
                roots = [-c / b]
            for root in filter(lambda root: root.is_finite(), roots):
                if kind is not FeatureKind.BEND:
                    marks.breaks.append((root, kind))
                elif (slope := abs(b + (a + a) * root)) > 0:
                    marks.bends.append((root, k.rational(3, 2) / slope))
        return marks

    def samples(self, k: Arithmetic, values: Values, edges: Sequence[Number]) -> list[Number]:
        """Points between the edges, so close that no phase moves by more than a radian or so."""
        phases, points = self.phases.bind(k, values), [edges[0]]
        for low, high in pairwise(edges):
            step = (high - low) / k.exact(_SAMPLES)
            todo = [(low + step * k.exact(i)).mid() for i in range(_SAMPLES - 1, 0, -1)]
            todo.insert(0, high)
            before = phases(low)
            while todo:
                after = phases(todo[-1])
                moves = [
                    k.middle(b - a)
                    for a, b in zip(before, after, strict=True)
                    if (b - a).is_finite()
                ]
                if max(moves) > 1 and k.size(todo[-1] - points[-1]) > k.size(step) - 24:
                    todo.append(((points[-1] + todo[-1]) * k.half).mid())
                else:
                    points.append(todo.pop())
                    before = after
                if len(points) > _MOST_SAMPLES:
                    raise OutOfReach(
                        "The function has too many jumps or oscillations under the Gaussian to "
                        "locate. Bound it with clip, or lower the variance."
                    )
        return points


class _Search:
    """The zeros and extremes of one expression, from its signs and those of two derivatives."""

    def __init__(self, feature: Feature, variable: sp.Symbol) -> None:
        self.kind = feature.kind
        # Between its breaks a staircase is a constant.
        stairs = [s for s in feature.expr.atoms(sp.floor) if depends(s, (variable,))]
        self.levels = [sp.Dummy(real=True) for _ in stairs]
        self.stairs = Program(stairs, variable)
        forms = [feature.expr.xreplace(dict(zip(stairs, self.levels, strict=True)))]
        for _ in range(2):
            forms.append(derivative(forms[-1], variable))
        self.forms = [Program([form], variable) for form in forms]

    def add_to(
        self, marks: BreakPoints, k: Arithmetic, values: Values, points: list[Number]
    ) -> None:
        stairs = self.stairs.bind(k, values)
        for run in [list(pair) for pair in pairwise(points)] if self.levels else [points]:
            levels = dict(zip(self.levels, stairs((run[0] + run[1]) * k.half), strict=True))
            h, slope, curvature = (
                _scalar(form.bind(k, {**values, **levels})) for form in self.forms
            )
            bends = _with(k, run, sign_changes(k, curvature, run, 24))
            extremes = list(sign_changes(k, slope, bends, k.context.prec))
            zeros = list(sign_changes(k, h, _with(k, run, extremes), k.context.prec))
            touching = [
                c for c in (*extremes, run[0]) if (v := h(c)).is_finite() and not (v > 0 or v < 0)
            ]
            if self.kind is not FeatureKind.BEND:
                marks.breaks += [(c, self.kind) for c in zeros + touching]
            if self.kind is FeatureKind.BEND:
                marks.bends += [(c.mid(), _width(k, h, c.mid(), 1)) for c in zeros + extremes]
            elif self.kind is not FeatureKind.BREAK:
                apart = [c.mid() for c in extremes if h(c) > 0 or h(c) < 0]
                marks.bends += [(c, _width(k, h, c, k.middle(h(c)))) for c in apart]


def _scalar(function: Callable[[Number], Sequence[Number]]) -> Callable[[Number], Number]:
    return lambda w: function(w)[0]


def _with(
    k: Arithmetic, points: list[Number], more: Iterator[Number] | list[Number]
) -> list[Number]:
    return sorted([*points, *[point.mid() for point in more]], key=k.to_mpf)


def sign_changes(
    k: Arithmetic, h: Callable[[Number], Number], points: list[Number], bits: int
) -> Iterator[Number]:
    found = [(point, h(point)) for point in points]
    signed = [i for i, (_, value) in enumerate(found) if value > 0 or value < 0]
    for i, j in pairwise(signed):
        if (found[i][1] > 0) != (found[j][1] > 0):
            exact = [point for point, value in found[i:j] if value.is_zero()]
            yield exact[0] if len(exact) == 1 else root_between(k, h, *found[i], *found[j], bits)


def root_between(
    k: Arithmetic,
    h: Callable[[Number], Number],
    a: Number,
    at_a: Number,
    b: Number,
    at_b: Number,
    bits: int,
) -> Number:
    """Regula falsi with the Illinois correction, and a bisection whenever it is slow."""
    finest = max(k.size(a), k.size(b)) - bits + 4
    for turn in range(4 * bits):
        if k.middle(b - a) <= finest:
            break
        c = ((a + b) * k.half if turn % 8 == 7 else b - at_b * (b - a) / (at_b - at_a)).mid()
        at_c = h(c) if c.is_finite() else c
        if not (at_c > 0 or at_c < 0):
            if not at_c.is_finite():
                break
            return k.widened(c, k.size(at_c) + k.size(b - a) - k.middle(at_b - at_a) + 2)
        if k.middle(c - b) <= finest - 3 and turn > 2:
            return k.widened(c, finest)
        a, at_a = (a, at_a * k.half) if (at_c > 0) == (at_b > 0) else (b, at_b)
        b, at_b = c, at_c.mid()
    return a.union(b)


def _width(k: Arithmetic, h: Callable[[Number], Number], centre: Number, level: float) -> Number:
    """How far from the centre h stays within 2**level of its value there."""
    value, size = h(centre), 1
    while size > max(k.middle(centre) - k.context.prec, -2_000):
        steps = (k.exact(1, size), k.exact(-1, size), k.exact(3, size - 3))
        excess = max(k.middle(h(centre + step) - value) for step in steps) - level
        if excess <= 0:
            break
        size -= max(1, int(min(excess, 100)) // 4)
    return k.exact(1, size)
