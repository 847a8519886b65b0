"""Means and roots that stand inside a compiled formula, as calls from it."""

from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.implicit import Root
from se_symbolic.numerics import float_quadrature
from se_symbolic.numerics.arithmetic import Arithmetic, BallKey, Number
from se_symbolic.numerics.blurring import blurred
from se_symbolic.numerics.calls import inputs_of, value_at
from se_symbolic.numerics.doubts import kept
from se_symbolic.numerics.failures import Divergent, Undefined
from se_symbolic.numerics.integrals import integrals
from se_symbolic.numerics.precision import GUARD, Accuracy
from se_symbolic.numerics.program import Program
from se_symbolic.numerics.roots import RootFinder

_SHARP = 30  # bits of a ball that stands for one value


@value_at.register
def _(node: Expect, k: Any, *args: Any) -> Any:
    values = dict(zip(inputs_of((node,)), args, strict=True))
    if isinstance(k, Arithmetic) and not all(arg.is_finite() for arg in args):
        return k.nan
    if (found := blurred(node, k, values)) is not None:
        return found
    (flag,) = _flag(node)(k, values)
    if k.never(flag):
        return flag
    if isinstance(k, Arithmetic):
        try:
            return integrals(k, (node,), values, Accuracy(k.context.prec - GUARD))[0]
        except (Undefined, Divergent):  # over a wide ball, as a bound takes, that shows nothing
            if all(k.error(arg) < k.size(arg) - _SHARP or arg.is_exact() for arg in args):
                raise
            return k.nan
    middle, radius, *parts = np.broadcast_arrays(*[p for x in (flag, *args) for p in k.parts(x)])
    counts, found = (middle != 0) | (radius != 0), np.zeros((2, *middle.shape))
    if counts.all():
        return float_quadrature.integrate(k, (node,), values)[0]
    rows = [part[counts] for part in parts]
    chosen = dict(zip(values, map(k.number, rows[::2], rows[1::2]), strict=True))
    found[0][counts], found[1][counts] = k.parts(float_quadrature.integrate(k, (node,), chosen)[0])
    return k.number(*found)


@lru_cache(maxsize=500)
def _flag(node: Expect) -> Program:
    """The conditions that stand as factors in it. Where they are 0, it need not be taken."""
    factors = [f for f in sp.Mul.make_args(node.integrand) if not f.has(*node.variables)]
    return Program([sp.Mul(*[f for f in factors if f.is_Piecewise and not f.has(Binder)])])


@value_at.register
def _(node: Root, k: Any, *args: Any) -> Any:
    if not isinstance(k, Arithmetic):
        return _finder(node).in_floats(k, dict(zip(inputs_of((node,)), args, strict=True)))
    if not all(arg.is_finite() for arg in args):
        return k.nan
    return _root(k, node, tuple(map(BallKey, args)), k.context.prec)


@lru_cache(maxsize=500)
def _finder(node: Root) -> RootFinder:
    return RootFinder(node)


@kept
def _root(k: Arithmetic, node: Root, inputs: tuple[BallKey, ...], precision: int) -> Number:
    """Kept, because several integrands ask for the same one."""
    names: list[sp.Symbol] = inputs_of((node,))
    return _finder(node).in_balls(k, {n: key.ball for n, key in zip(names, inputs, strict=True)})
