"""Means of a smooth function of inner means, on one lattice that they all share.

For integrands of the form in `grid_form.py`, F is computed once at each point of the lattice, and
all the inner means are one product of matrices.

Steps and ranges are found in float64, by `grid_errors.py`. For more bits they are scaled
as the rule converges on an analytic function. Where float64 cancels, as an even channel's
information does near no overlap, they are found in balls.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial, reduce
from math import inf, sqrt
from operator import add, itemgetter, mul
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb, ctx

from se_symbolic.expressions.balls import error, precision, size, widened
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import COUNTS, NORMAL, Binding
from se_symbolic.expressions.symbols import ordered
from se_symbolic.numerics.arithmetic import Number, arithmetic
from se_symbolic.numerics.arrays import InFloats, in_balls
from se_symbolic.numerics.features import features
from se_symbolic.numerics.floats import FLOATS, Floats
from se_symbolic.numerics.grid_errors import (
    FLOAT_BITS,
    errors_by_axis,
    next_to,
    refined,
    trial_rules,
    trimmed,
)
from se_symbolic.numerics.grid_form import POINT, THIRD, GridForm, double_zero, grid_form
from se_symbolic.numerics.lattice import Axes, Axis, Lattice, TooLarge
from se_symbolic.numerics.program import Program, Values

_SHARP_BITS = 38  # that rounding must leave, or else the plan is made in balls
_ROUNDS = 40  # of refining the axes
_GROWTH = (1.6, 1.15, 1.15)  # of each range in a round; the third's tails may be long
_COUNTS = 40  # that it first sums
_REACH, _STEPS = 9, (0.40625, 0.375)  # at which the rule has FLOAT_BITS for a normal law alone
_EXTRA_BITS = (0, 128, 384)  # that are tried in turn against cancellation
_STEEPNESS = 4  # bits by which a mean is taken to raise the relative error of its inputs
_NARROW = 0.5  # a width below which graded nodes are fewer than even ones
_LINE = 16  # how far along the line it first looks
_MOST_NODES = 2_000_000  # of the outer rule, which are all held at once
_BLOCK = 400_000  # entries of the table that are held at once
State = tuple[tuple[sp.Symbol, float], ...]


class Plan(NamedTuple):
    """Axes on which float64 converges, and for each integrand what it finds there."""

    axes: Axes
    totals: np.ndarray
    errors: np.ndarray
    sizes: np.ndarray
    is_sharp: bool  # where float64 cancels, it cannot vouch for the axes beyond its own noise


class SharedGrid:
    def __init__(self, form: GridForm) -> None:
        self.w, self.third = form.w, form.third
        parts = [f for terms in form.inner.values() for *_, f in terms]
        binders = sp.Tuple(*form.outer, *form.slopes, *parts).atoms(Binder)
        self.fixed = {node: sp.Dummy(real=True) for node in ordered(binders)}
        self.constants = Program(list(self.fixed))
        outer, slopes, parts = (
            [e.xreplace(self.fixed) for e in each] for each in (form.outer, form.slopes, parts)
        )
        functions = list(dict.fromkeys(parts))
        self.inner = {
            name: [(i, j, functions.index(f.xreplace(self.fixed))) for i, j, f in terms]
            for name, terms in form.inner.items()
        }
        self.products = sorted({term[1:] for terms in self.inner.values() for term in terms})
        self.slopes = Program([*slopes, *double_zero(functions)])
        self.table, self.outer = Program(functions), Program(outer)
        bending = ((POINT, functions),) if self.inner else ((self.w, outer), (THIRD, outer))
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
            width = min(self._widths(values, POINT, _REACH * np.hypot(a, b)))
            widths, finest = [1, (width + b) / a, width / b], b / a if focus else 1
        else:
            across = self._widths(values, self.w, _REACH)
            at = {**values, self.w: np.zeros(()), THIRD: np.linspace(-_LINE, _LINE, 9) / 2}
            stays = np.array([np.abs(bend).max() < 2 for bend in self.bends[self.w](FLOATS, at)])
            finest = across[stays].min(initial=1)  # of the bends that stay at w = 0
            others = across[~stays] if finest < _NARROW else across
            widths = [min(self._widths(values, THIRD, _LINE)), others.min(initial=1), 1]
        third, w, v = (Axis(step * min(1, 2 * width), -_REACH, _REACH) for width in widths)
        thirds = {None: Axis(1, 0, 0), COUNTS: Axis(1, 0, _COUNTS), NORMAL: third}
        w = w._replace(finest=float(finest)) if 0 < finest < _NARROW else w
        return [thirds.get(self.third, Axis(third.step, -_LINE, _LINE)), w, v]

    def _widths(self, values: Values, name: sp.Symbol, reach: float) -> np.ndarray:
        """Of each bend, along one variable."""
        points, spacing = np.linspace(-reach, reach, 2001, retstep=True)
        at = {**values, self.w: np.zeros(()), THIRD: np.zeros(()), name: points}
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
        more, (third, *normal) = max(1.0, bits / FLOAT_BITS), plan.axes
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
        for own, edge, mass in zip(terms, next_to(is_lost), plan.sizes, strict=True):
            if (beside := sum(map(abs, own[edge]), arb(0))) > mass * 2.0**-FLOAT_BITS:
                return None
            found.append(own.sum() + arb(0, 1) * (beside + arb(mass) * arb((1, -bits))))
        return None if is_lost.all(axis=(1, 2)).any() else found

    def terms(self, on: Any, values: Values, axes: Axes, variant: int, rules: Any = None) -> Any:
        """Of the sum, by integrand, third variable, rule in v, and w."""
        lattice = Lattice(on, self.slopes(on.k, values), self.third, axes, variant)
        rows, columns = len(on.middle(lattice.third)), len(lattice.w_index)
        table = len(on.middle(lattice.points)) if self.inner else 0
        if rows * (table + columns) > on.most_entries or rows * columns > _MOST_NODES:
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
            third = on.arranged(itemgetter(part), lattice.third)
            third_weights = on.arranged(itemgetter(part), lattice.third_weights)
            table = [
                lattice.table(f, len(part))
                for f in self.table(on.k, {**values, POINT: lattice.points, THIRD: third})
            ]
            means = {
                (j, f): lattice.means(table[f], kernels[j], len(part)) for j, f in self.products
            }
            known = {
                name: reduce(add, [reduce(mul, [lattice.w] * i, means[j, f]) for i, j, f in terms])
                for name, terms in self.inner.items()
            }
            known |= {self.w: lattice.w, THIRD: on.arranged(_upright, third)}
            if not self.inner:  # then rounding shows where the variables are rounded
                known = {name: x * on.numbers(scales[0][:, None]) for name, x in known.items()}
            weights = on.arranged(_upright, third_weights) * lattice.w_weights
            found = [
                on.arranged(partial(np.broadcast_to, shape=shape), h * weights)
                for h in self.outer(on.k, {**values, **known})
            ]
            yield on.arranged(lambda *parts: np.stack(parts), *found)


def _upright(column: np.ndarray) -> np.ndarray:
    return column[:, :, None]


def _rough_terms(grid: SharedGrid, state: State, axes: Axes, variant: int, bits: int) -> np.ndarray:
    """By each rule, as floats. With bits they are computed in balls."""
    if not bits:
        values = {name: FLOATS.number(value) for name, value in state}
        return grid.terms(InFloats(FLOATS), values, axes, variant, trial_rules)
    with precision(bits):
        values = {name: arb(value) for name, value in state}
        terms = grid.terms(in_balls(), values, axes, variant, partial(trial_rules, rounding=0))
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
                errors = errors_by_axis(terms, grid.third)
        except TooLarge:
            return None
        own = terms[:, :, 0]
        sizes, noise = (np.abs(x).sum(axis=(1, 2)) for x in (own, terms[:, :, -1] - own))
        allowed = sizes * 2.0**-FLOAT_BITS + 2 * noise
        if not (sizes.any() and np.isfinite(errors).all()):
            return None
        if (errors <= allowed).all():
            # 0/0 far in a tail is harmless where all that is finite beside it is negligible.
            beside = (np.abs(own) * next_to(is_lost[:, :, 0])).sum(axis=(1, 2))
            is_sharp = bool((noise <= sizes * 2.0**-_SHARP_BITS).all())
            if is_sharp:
                axes[0] = trimmed(axes[0], np.abs(own).sum(axis=2), sizes)
            plan = Plan(
                axes, own.sum(axis=(1, 2)), errors.sum(axis=(0, 1)) + allowed, sizes, is_sharp
            )
            is_valued = not is_lost[:, :, 0].all(axis=(1, 2)).any()
            return plan if is_valued and (beside <= allowed).all() else None
        excess = np.divide(errors, allowed, np.zeros_like(errors), where=allowed > 0).max(axis=2)
        axes = list(map(refined, axes, excess, _GROWTH))
    return None


def shared_grid(integrands: Sequence[sp.Expr], bindings: Sequence[Binding]) -> SharedGrid | None:
    form = grid_form(integrands, bindings)
    return SharedGrid(form) if form else None
