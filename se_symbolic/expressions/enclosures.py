"""An interval that holds a constant. SymPy's `evalf` gives log(Phi(200)) as an exact 0."""

from functools import cache, reduce
from itertools import product
from operator import add, mul
from typing import Any

import mpmath
import sympy as sp
from flint import arb, ctx
from mpmath.libmp import NoConvergence

from se_symbolic.errors import ComputationError
from se_symbolic.expressions import balls
from se_symbolic.expressions.balls import NAN, Ball, from_mpf, to_mpf
from se_symbolic.expressions.functions import Defined
from se_symbolic.expressions.records import record

_GUARD = 20  # bits; mpmath's functions err by a few units in the last place


class NotReal(ComputationError):
    pass


def _not_real(node: sp.Expr) -> NotReal:
    return NotReal(f"{node} is not a real number. Check the parameters.")


def enclosure(number: sp.Expr, bits: int) -> tuple[mpmath.mpf, mpmath.mpf]:
    """Its ends, which are infinite if these bits tell nothing. The number has no switches."""

    @cache
    def visit(node: sp.Expr) -> Ball:
        return _applied(node, visit)

    with balls.precision(bits):
        found = visit(number)
        if not found.is_finite():
            return -mpmath.inf, mpmath.inf
        return to_mpf(found.lower()), to_mpf(found.upper())


def _applied(node: sp.Expr, visit: Any) -> Ball:
    if node.is_Rational:
        return arb(int(node.p)) / int(node.q)
    if node.is_NumberSymbol or node.is_Float:
        return _around([node._to_mpmath(ctx.prec + _GUARD)])
    if node in (sp.I, sp.nan, sp.zoo):
        raise _not_real(node)
    known = record(node)
    if known.written or isinstance(node, Defined) and not known.arb:
        return visit(known.written(*node.args) if known.written else node.unfold())
    args = [visit(arg) for arg in node.args if isinstance(arg, sp.Expr)]
    if not args or not all(arg.is_finite() for arg in args):
        return NAN
    if node.is_Add or node.is_Mul:
        return reduce(add if node.is_Add else mul, args)
    if node.is_Pow and node.exp.is_Integer:
        return balls.raised(args[0], int(node.exp))
    if (node.is_Pow or node.func is sp.log) and args[0] < 0:
        raise _not_real(node)
    if node.is_Pow:
        return balls.power(*args)
    found = known.arb(*args) if known.arb else NAN
    return found if found.is_finite() else _at_corners(node, args)


def _at_corners(node: sp.Expr, args: list[Ball]) -> Ball:
    """The other functions are monotone, or so flat at a turn that rounding covers it."""
    function = isinstance(node, sp.Function) and getattr(mpmath, node.func.__name__, None)
    if not function or any(balls.error(arg) > -ctx.prec // 2 for arg in args):
        return NAN
    corners = product(*[{to_mpf(arg.lower()), to_mpf(arg.upper())} for arg in args])
    try:
        with mpmath.workprec(ctx.prec + _GUARD):
            values = [function(*corner) for corner in corners]
    except (ArithmeticError, ValueError, TypeError, NoConvergence):
        return NAN
    if all(value.imag for value in values):
        raise _not_real(node)
    if any(value.imag or not mpmath.isfinite(value) for value in values):
        return NAN
    return NAN if record(node).steepness else _around([value.real for value in values])


def _around(values: list[mpmath.mpf]) -> Ball:
    return from_mpf(min(values)).union(from_mpf(max(values))) * balls.widened(arb(1), 2 - ctx.prec)
