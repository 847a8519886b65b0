"""Means and roots that stand inside a compiled formula, as calls from it."""

from functools import lru_cache
from typing import Any

import sympy as sp

from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.implicit import Root
from se_symbolic.numerics import float_quadrature
from se_symbolic.numerics.arithmetic import Arithmetic, BallKey, Number
from se_symbolic.numerics.calls import inputs_of, value_at
from se_symbolic.numerics.doubts import kept
from se_symbolic.numerics.integrals import integrals
from se_symbolic.numerics.precision import GUARD, Accuracy
from se_symbolic.numerics.roots import RootFinder


@value_at.register
def _(node: Expect, k: Any, *args: Any) -> Any:
    values = dict(zip(inputs_of((node,)), args, strict=True))
    if not isinstance(k, Arithmetic):
        return float_quadrature.integrate(k, (node,), values)[0]
    if not all(arg.is_finite() for arg in args):
        return k.nan
    return integrals(k, (node,), values, Accuracy(k.context.prec - GUARD))[0]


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
