"""Means of a smooth function of inner means, on one lattice that they all share.

The inner means are of functions F(a*w + b*v) over a normal v, where w is the outer normal variable.
F is computed once at each point of the lattice, and all the inner means are one product of
matrices. F may also depend on a third variable: a count, a point of the line, or a normal one.
A smooth integral over w and the line, with no inner mean, takes the same rule.

Steps and ranges are found in float64, where the error is estimated from the rules of twice and four
times the step, and from the outermost nodes. For more bits they are scaled as the rule converges
on an analytic function. Where float64 cancels, as an even channel's information does near no
overlap, they are found in balls.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from math import inf, sqrt
from operator import add, mul
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from se_symbolic.expressions.algebra import affine, factor, monomials
from se_symbolic.expressions.balls import error, precision, size, widened
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import COUNTS, LENGTH, NORMAL, Binding, Expect, Law
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import grows_slowly, linear_forms, with_forms
from se_symbolic.expressions.pieces import rough_nodes
from se_symbolic.expressions.switches import with_ifs
from se_symbolic.expressions.symbols import ordered
from se_symbolic.numerics.arithmetic import Number, arithmetic
from se_symbolic.numerics.arrays import InFloats, in_balls
from se_symbolic.numerics.features import features
from se_symbolic.numerics.floats import FLOATS, Floats
from se_symbolic.numerics.lattice import Axes, Axis, Lattice, TooLarge
from se_symbolic.numerics.program import Program, Values

_POINT, _THIRD, _INNER = (sp.Dummy(real=True) for _ in range(3))
_FLOAT_BITS, _SHARP_BITS, _ROUNDS = 47, 38, 40
_REACH, _STEPS = 9, (0.40625, 0.375)  # at which the rule has those bits for a normal law alone
_EXTRA_BITS = (0, 128, 384)  # that are tried in turn against cancellation
_STEEPNESS = 4  # bits by which a mean is taken to raise the relative error of its inputs
_NARROW = 0.5  # a width below which graded nodes are fewer than even ones
_LINE = 16  # how far along the line it first looks
_MOST_NODES = 2_000_000  # of the outer rule, which are all held at once
_BLOCK = 400_000  # entries of the table that are held at once
State = tuple[tuple[sp.Symbol, float], ...]


@dataclass(frozen=True)
class Plan:
    """Axes on which float64 converges, and for each integrand what it finds there."""

    axes: Axes
    totals: np.ndarray
    errors: np.ndarray
    sizes: np.ndarray
    is_sharp: bool  # where float64 cancels, it cannot vouch for the axes beyond its own noise


class SharedGrid:
    def __init__(
        self,
        outer: Sequence[sp.Expr],
        inner: Mapping[sp.Expr, list[tuple[int, int, sp.Expr]]],
        slopes: Sequence[sp.Expr],
        w: sp.Symbol,
        third: Law | None,
    ) -> None:
        """Each inner mean is a sum of terms w**i * E[v**j * F], and the slopes are a and b."""
        self.w, self.third = w, third
        every = sp.Tuple(*outer, *slopes, *[f for terms in inner.values() for *_, f in terms])
        self.fixed = {node: sp.Dummy(real=True) for node in ordered(every.atoms(Binder))}
        self.constants = Program(list(self.fixed))
        outer, slopes = ([e.xreplace(self.fixed) for e in each] for each in (outer, slopes))
        inner = {
            name: [(i, j, f.xreplace(self.fixed)) for i, j, f in terms]
            for name, terms in inner.items()
        }
        functions = list(dict.fromkeys(f for terms in inner.values() for *_, f in terms))
        self.inner = {
            name: [(i, j, functions.index(f)) for i, j, f in terms] for name, terms in inner.items()
        }
        self.products = sorted({term[1:] for terms in self.inner.values() for term in terms})
        self.slopes = Program([*slopes, *_double_zero(functions)])
        self.table, self.outer = Program(functions), Program(outer)
        bending = ((_POINT, functions),) if inner else ((w, outer), (_THIRD, outer))
        self.bends = {
            name: Program([f.expr for f in features(exprs, (name,))] or [sp.S.Zero])
            for name, exprs in bending
        }

    def _with_constants(self, k: Any, values: Values) -> Values:
        """Means and roots that no variable enters, such as the normaliser of a density."""
        found = self.constants(k, values) if self.fixed else ()
        return {**values, **dict(zip(self.fixed.values(), found, strict=True))}

    def first_axes(self, values: Values, variant: int) -> list[Axis]:
        """With steps that cannot pass over a place where a function bends."""
        step, (a, b, *focus) = _STEPS[variant], np.abs(self.slopes(FLOATS, values))
        if self.inner:
            width = min(self._widths(values, _POINT, _REACH * np.hypot(a, b)))
            widths, finest = [1, (width + b) / a, width / b], b / a if focus else 1
        else:
            across = self._widths(values, self.w, _REACH)
            at = {**values, self.w: np.zeros(()), _THIRD: np.linspace(-_LINE, _LINE, 9) / 2}
            stays = np.array([np.abs(bend).max() < 2 for bend in self.bends[self.w](FLOATS, at)])
            finest = across[stays].min(initial=1)  # of the bends that stay at w = 0
            others = across[~stays] if finest < _NARROW else across
            widths = [min(self._widths(values, _THIRD, _LINE)), others.min(initial=1), 1]
        third, w, v = (Axis(step * min(1, 2 * width), -_REACH, _REACH) for width in widths)
        thirds = {None: Axis(1, 0, 0), COUNTS: Axis(1, 0, 40), NORMAL: third}
        w = replace(w, finest=float(finest)) if 0 < finest < _NARROW else w
        return [thirds.get(self.third, Axis(third.step, -_LINE, _LINE)), w, v]

    def _widths(self, values: Values, name: sp.Symbol, reach: float) -> np.ndarray:
        """Of each bend, along one variable."""
        points, spacing = np.linspace(-reach, reach, 2001, retstep=True)
        at = {**values, self.w: np.zeros(()), _THIRD: np.zeros(()), name: points}
        steepest = []
        for bend in self.bends[name](FLOATS, at):
            here = np.broadcast_to(bend, points.shape)
            change = np.abs(np.diff(here))
            steepest.append(change[np.abs(here[1:]) < 1 + change].max(initial=0))
        return spacing / np.array(steepest)

    def in_floats(self, k: Floats, values: Values, variant: int = 0) -> np.ndarray | None:
        """The middles and the radii, at one state. None if the rule does not converge."""
        values = self._with_constants(k, values)
        state = tuple((name, float(k.parts(value)[0])) for name, value in values.items())
        if (plan := _planned(self, state, variant, 0)) is None:
            return None
        if k is FLOATS:
            return np.array([plan.totals, plan.errors])
        with np.errstate(all="ignore"):
            terms = self.terms(InFloats(k), values, plan.axes, variant)
        sizes = np.nan_to_num(np.abs(terms.middle), posinf=0)  # the plan found those negligible
        radii = np.where(np.isfinite(terms.radius), terms.radius, sizes).sum(axis=(1, 2, 3))
        return np.array([plan.totals, plan.errors + radii])

    def in_balls(self, values: Values, bits: int, variant: int) -> list[Number] | None:
        """Three dimensions that are too large for balls get the digits of float64."""
        values = self._with_constants(arithmetic(), values)
        state = tuple((name, float(value)) for name, value in values.items())
        for extra in _EXTRA_BITS:
            if (plan := _planned(self, state, variant, extra)) is None:
                return None
            if plan.is_sharp:
                break
        else:
            return None
        if not extra:
            return self._as_planned(plan, values, bits, variant)
        # The inputs' radii would not cancel as the terms do, so they are allowed for afterwards.
        lost = max([error(x) - size(x) for x in values.values() if x != 0], default=-inf)
        with precision(ctx.prec + extra):
            found = self._as_planned(plan, {n: x.mid() for n, x in values.items()}, bits, variant)
        return found and [widened(x, size(x) + lost + _STEEPNESS) for x in found]

    def _as_planned(
        self, plan: Plan, values: Values, bits: int, variant: int
    ) -> list[Number] | None:
        more, (third, *normal) = max(1.0, bits / _FLOAT_BITS), plan.axes
        step = third.step if self.third in (None, COUNTS) else third.step / more
        room = (more - 1) * np.maximum([-third.low, third.high], (third.high - third.low) / 8)
        axes = [
            Axis(step, 0 if self.third == COUNTS else third.low - room[0], third.high + room[1])
        ]
        wider = sqrt(more)
        axes += [Axis(a.step / more, a.low * wider, a.high * wider, a.finest) for a in normal]
        try:
            terms = self.terms(in_balls(), values, axes, variant)[:, :, 0]
        except TooLarge:
            return list(map(arb, plan.totals, plan.errors)) if self.third and self.inner else None
        is_lost = ~np.frompyfunc(arb.is_finite, 1, 1)(terms).astype(bool)
        terms[is_lost], found = arb(0), []
        for own, edge, mass in zip(terms, _next_to(is_lost), plan.sizes, strict=True):
            if (beside := sum(map(abs, own[edge]), arb(0))) > mass * 2.0**-_FLOAT_BITS:
                return None
            found.append(own.sum() + arb(0, 1) * (beside + arb(mass) * arb((1, -bits))))
        return None if is_lost.all(axis=(1, 2)).any() else found

    def terms(self, on: Any, values: Values, axes: Axes, variant: int, rules: Any = None) -> Any:
        """Of the sum, by integrand, third variable, rule in v, and w."""
        lattice = Lattice(on, self.slopes(on.k, values), self.third, axes, variant)
        rows, columns = len(on.middle(lattice.third)), len(lattice.w_index)
        table = len(on.middle(lattice.points)) if self.inner else 0
        if rows * (table + columns) > on.most or rows * columns > _MOST_NODES:
            raise TooLarge
        scales = rules(lattice.v_index) if rules else np.ones((len(lattice.v_index), 1))
        scales = scales if self.inner or not rules else scales[:, [0, -1]]
        kernels = {j: lattice.kernel(j, scales) for j in {j for j, _ in self.products}}
        blocks = list(self._blocks(on, values, lattice, kernels, scales))
        return on.arranged(lambda *parts: np.concatenate(parts, axis=1), *blocks)

    def _blocks(
        self, on: Any, values: Values, lattice: Lattice, kernels: dict, scales: np.ndarray
    ) -> Iterator[Any]:
        rows, width = len(on.middle(lattice.third)), len(on.middle(lattice.points))
        for part in np.array_split(np.arange(rows), min(rows, 1 + rows * width // _BLOCK)):
            shape = len(part), scales.shape[1], len(lattice.w_index)

            def laid(x: Any, change: Any) -> Any:
                return on.arranged(change, x)

            def rows_of(x: np.ndarray, part: np.ndarray = part) -> np.ndarray:
                return x[part]

            third = laid(lattice.third, rows_of)
            table = [
                lattice.table(f, len(part))
                for f in self.table(on.k, {**values, _POINT: lattice.points, _THIRD: third})
            ]
            means = {
                (j, f): lattice.means(table[f], kernels[j], len(part)) for j, f in self.products
            }
            known = {
                name: reduce(add, [reduce(mul, [lattice.w] * i, means[j, f]) for i, j, f in terms])
                for name, terms in self.inner.items()
            }
            known |= {self.w: lattice.w, _THIRD: laid(third, _upright)}
            if not self.inner:  # then rounding shows where the variables are rounded
                known = {name: x * on.numbers(scales[0][:, None]) for name, x in known.items()}
            weights = laid(laid(lattice.third_weights, rows_of), _upright) * lattice.w_weights
            found = [
                laid(h * weights, partial(np.broadcast_to, shape=shape))
                for h in self.outer(on.k, {**values, **known})
            ]
            yield on.arranged(lambda *parts: np.stack(parts), *found)


def _double_zero(functions: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Of the one line whose square they hold. A likelihood may vanish there, as that of
    poisson(z**2) does, and a ratio of its means then changes within the inner spread."""
    powers = [p for p in sp.Tuple(*functions).atoms(sp.Pow) if p.exp.is_even and p.exp > 0]
    lines = [affine(p.base, [_POINT]) for p in powers if p.has(_POINT) and not p.has(_THIRD)]
    zeros = {factor(-line[1] / line[0][0]) for line in lines if line}
    return list(zeros) if len(zeros) == 1 else []


def _upright(column: np.ndarray) -> np.ndarray:
    return column[:, :, None]


def _rough_terms(grid: SharedGrid, state: State, axes: Axes, variant: int, bits: int) -> np.ndarray:
    """By each rule, as floats. With bits they are computed in balls."""
    if not bits:
        values = {name: FLOATS.number(value) for name, value in state}
        return grid.terms(InFloats(FLOATS), values, axes, variant, _rules)
    with precision(bits):
        values = {name: arb(value) for name, value in state}
        terms = grid.terms(in_balls(), values, axes, variant, partial(_rules, rounding=0))
        terms[:, :, -1] += np.frompyfunc(arb.rad, 1, 1)(terms[:, :, -1])
        return in_balls().middle(terms)


@lru_cache(maxsize=2_000)
def _planned(grid: SharedGrid, state: State, variant: int, bits: int) -> Plan | None:
    with np.errstate(all="ignore"):
        axes = grid.first_axes({name: FLOATS.number(value) for name, value in state}, variant)
    if bits and (rough := _planned(grid, state, variant, 0)):
        axes = list(rough.axes)
    for _ in range(_ROUNDS):
        try:
            with np.errstate(all="ignore"):
                terms = _rough_terms(grid, state, axes, variant, bits)
                is_lost = ~np.isfinite(terms)
                terms[is_lost] = 0
                errors = _errors(terms, grid.third)
        except TooLarge:
            return None
        own = terms[:, :, 0]
        sizes, noise = (np.abs(x).sum(axis=(1, 2)) for x in (own, terms[:, :, -1] - own))
        allowed = sizes * 2.0**-_FLOAT_BITS + 2 * noise
        if not (sizes.any() and np.isfinite(errors).all()):
            return None
        if (errors <= allowed).all():
            # 0/0 far in a tail is harmless where all that is finite beside it is negligible.
            beside = (np.abs(own) * _next_to(is_lost[:, :, 0])).sum(axis=(1, 2))
            is_sharp = bool((noise <= sizes * 2.0**-_SHARP_BITS).all())
            if is_sharp:
                axes[0] = _trimmed(axes[0], np.abs(own).sum(axis=2), sizes)
            plan = Plan(
                axes, own.sum(axis=(1, 2)), errors.sum(axis=(0, 1)) + allowed, sizes, is_sharp
            )
            is_valued = not is_lost[:, :, 0].all(axis=(1, 2)).any()
            return plan if is_valued and (beside <= allowed).all() else None
        excess = np.divide(errors, allowed, np.zeros_like(errors), where=allowed > 0).max(axis=2)
        axes = [_refined(axis, excess[i], 1.15 if i else 1.6) for i, axis in enumerate(axes)]
    return None


def _trimmed(axis: Axis, parts: np.ndarray, sizes: np.ndarray) -> Axis:
    """Without the ends that add nothing."""
    places = axis.indices()[(parts > sizes[:, None] * 2.0 ** -(_FLOAT_BITS + 8)).any(axis=0)]
    return Axis(axis.step, min(places[0], 0) * axis.step, max(places[-1], 0) * axis.step)


def _refined(axis: Axis, excess: np.ndarray, growth: float) -> Axis:
    """A range that cuts the integrand off spoils the rule at any step, so it is mended first."""
    of_step, *of_ends = excess
    low, high = np.where(np.array(of_ends) > 1, growth, 1) * (axis.low, axis.high)
    return Axis(axis.step / (1.5 if of_step > max(1, *of_ends) else 1), low, high, axis.finest)


def _rules(index: np.ndarray, rounding: float = 2.0**-50) -> np.ndarray:
    """Factors of the weights in v: as they are, for twice and four times the step, without each
    end, and as rounding might leave them."""
    place, end = np.arange(len(index)), 1 + len(index) // 32
    rounded = 1 + rounding * np.cos(place**2)
    coarser = [n * (index % n == 0) for n in (1, 2, 4)]
    return np.stack([*coarser, place >= end, place < len(index) - end, rounded], axis=1)


def _errors(terms: np.ndarray, third: Law | None) -> np.ndarray:
    """By axis; then of the step, the lower end and the upper end; then by integrand."""
    own = terms[:, :, 0]
    found = np.zeros((3, 3, len(terms)))
    for i, other in ((0, 2), (1, 1)) if third else ((1, 1),):
        sums, sizes = own.sum(axis=other), np.abs(own).sum(axis=other)
        coarser = [np.abs(n * sums[:, ::n].sum(axis=1) - sums.sum(axis=1)) for n in (2, 4)]
        found[i] = _extrapolated(*coarser), _tail(sizes[:, ::-1]), _tail(sizes)
    if third == COUNTS:
        found[0, :2] = 0
    if terms.shape[2] > 2:
        changes = np.abs((terms[:, :, 1:5] - terms[:, :, :1]).sum(axis=(1, 3))).T
        found[2] = _extrapolated(*changes[:2]), *changes[2:]
    return found


def _extrapolated(twice: np.ndarray, four_times: np.ndarray) -> np.ndarray:
    return twice * np.fmin(twice / four_times, 1)


def _tail(sizes: np.ndarray) -> np.ndarray:
    """What lies past the last node, if the terms go on falling as they do there."""
    last, before = sizes[:, -2:].sum(axis=1), sizes[:, -4:-2].sum(axis=1)
    return last / (1 - np.fmin(last / before, 0.99))


def _next_to(marked: np.ndarray) -> np.ndarray:
    wider = np.pad(marked, ((0, 0), (1, 1), (1, 1)))
    return wider[:, 2:, 1:-1] | wider[:, :-2, 1:-1] | wider[:, 1:-1, 2:] | wider[:, 1:-1, :-2]


def shared_grid(integrands: Sequence[sp.Expr], bindings: Sequence[Binding]) -> SharedGrid | None:
    """If the integrands have that form."""
    variables = [variable for variable, _ in bindings]
    nodes = {node for e in integrands for node in e.atoms(Binder) if node.has(*variables)}
    is_plain = all(isinstance(n, Expect) and n.parts[1] == sp.Tuple(NORMAL) for n in nodes)
    is_direct = not nodes and [law for _, law in bindings] == [NORMAL, LENGTH]
    if not (nodes or is_direct) or not is_plain or len(bindings) > 2:
        return None
    names = {node: sp.Dummy(real=True) for node in sorted(nodes, key=sp.default_sort_key)}
    outer = [e.xreplace(names) for e in integrands]
    inner = {name: n.integrand.xreplace({n.variables[0]: _INNER}) for n, name in names.items()}
    varying = (*variables, _INNER, *names.values())
    for e in (*outer, *inner.values()):
        if any(node.has(*varying) for node in e.atoms(Binder)):
            return None
        if next(rough_nodes(with_ifs(e, varying)), None) is not None:
            return None
    if is_direct:
        outer = [e.xreplace({variables[1]: _THIRD}) for e in outer]
        return SharedGrid(outer, {}, [sp.S.One, sp.S.One], variables[0], LENGTH)
    # A ratio or a logarithm of means has no feature so narrow that the nodes could all miss it.
    calls = [call for call in sp.Tuple(*outer).atoms(sp.Function) if call.func is not sp.log]
    for w, law in bindings:
        others = {name: other for name, other in bindings if name != w}
        is_mild = not sp.Tuple(*calls).has(w, *names.values())
        if law == NORMAL and is_mild and (found := _in_one_form(inner, w, list(others))):
            renamed = dict.fromkeys(others, _THIRD)
            third = next(iter(others.values()), None)
            return SharedGrid([e.xreplace(renamed) for e in outer], *found, w, third)
    return None


def _in_one_form(
    inner: Mapping[sp.Expr, sp.Expr], w: sp.Symbol, others: list[sp.Symbol]
) -> tuple[dict, list[sp.Expr]] | None:
    """Each integrand as a polynomial in w and v, whose coefficients are functions of a*w + b*v."""
    pair = (w, _INNER)
    calls = sorted(sp.Tuple(*inner.values()).atoms(sp.Function), key=sp.default_sort_key)
    lines = [affine(form, pair) for form in linear_forms(sp.Tuple(*calls), pair)]
    slopes = next((line[0] for line in lines if line and 0 not in line[0]), None)
    if slopes is None or sp.Tuple(*slopes).has(*others):
        return None

    def through_the_point(form: sp.Expr) -> sp.Expr:
        (a, b), constant = affine(form, pair) or ((sp.S.Zero, sp.S.Zero), form)
        ratio = factor(b / slopes[1])
        return ratio * _POINT + constant if ratio != 0 and factor(a / slopes[0]) == ratio else form

    found = {}
    for name, integrand in inner.items():
        written = with_forms(integrand, pair, through_the_point)
        if (terms := monomials(written.xreplace(dict.fromkeys(others, _THIRD)), pair, 8)) is None:
            return None
        if not all(grows_slowly(f, (_POINT,), Facts()) for f in terms.values()):
            return None
        found[name] = [(i, j, f) for (i, j), f in terms.items()]
    return found, list(slopes)
