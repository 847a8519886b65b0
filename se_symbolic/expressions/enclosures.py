"""An interval that holds a constant. SymPy's `evalf` gives log(Phi(200)) as an exact 0."""

from functools import cache, reduce
from itertools import product
from operator import add, mul
from typing import Any

import mpmath
import sympy as sp
from mpmath.ctx_iv import MPIntervalContext
from mpmath.libmp import NoConvergence

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.functions import Defined, Named

Interval = Any  # mpmath's
_GUARD = 20  # bits; mpmath's functions err by a few units in the last place
_WITH_INTERVALS = (sp.exp, sp.log, sp.sin, sp.cos, sp.tan)


class NotReal(ComputationError):
    pass


class _TooWide(Exception):
    pass


def enclosure(number: sp.Expr, bits: int) -> tuple[mpmath.mpf, mpmath.mpf]:
    """Its ends, which are infinite if these bits tell nothing. The number has no switches."""
    context = _context(bits)

    @cache
    def visit(node: sp.Expr) -> Interval:
        found = _applied(context, node, visit)
        if not isinstance(found, context.mpf) or not all(map(mpmath.isfinite, _ends(found))):
            raise _TooWide
        return found

    try:
        return _ends(visit(number))
    except _TooWide:
        return -mpmath.inf, mpmath.inf


@cache
def _context(bits: int) -> Any:
    context = MPIntervalContext()
    context.prec = bits
    return context


def _ends(interval: Interval) -> tuple[mpmath.mpf, mpmath.mpf]:
    low, high = interval._mpi_
    return mpmath.mp.make_mpf(low), mpmath.mp.make_mpf(high)


def _applied(context: Any, node: sp.Expr, visit: Any) -> Interval:
    if node.is_Rational:
        return context.mpf(node.p) / node.q
    if node.is_NumberSymbol or node.is_Float:
        return _around(context, [node._to_mpmath(context.prec + _GUARD)])
    if node in (sp.I, sp.nan, sp.zoo):
        raise NotReal(f"{node} is not a real number. Check the parameters.")
    if isinstance(node, Defined):
        return visit(node.unfold())
    if node.is_Pow and node.exp.is_Integer:
        return visit(node.base) ** int(node.exp)
    args = [visit(arg) for arg in node.args if isinstance(arg, sp.Expr)]
    if node.is_Add or node.is_Mul:
        return reduce(add if node.is_Add else mul, args)
    if node.is_Pow or node.func is sp.log:
        low, high = _ends(args[0])
        if high < 0:
            raise NotReal(f"{node} is not a real number. Check the parameters.")
        if low <= 0:
            raise _TooWide
    if node.is_Pow:
        return context.exp(args[1] * context.log(args[0]))
    if node.func in _WITH_INTERVALS:
        return getattr(context, node.func.__name__)(*args)
    return _at_corners(context, node, args)


def _at_corners(context: Any, node: sp.Expr, args: list[Interval]) -> Interval:
    """The other functions are monotone, or so flat at a turn that rounding covers it."""
    if isinstance(node, Named):
        function = node._eval_mpmath()[0]
    elif isinstance(node, sp.Function) and hasattr(mpmath, node.func.__name__):
        function = getattr(mpmath, node.func.__name__)
    else:
        raise _TooWide
    corners = list(product(*[set(_ends(arg)) for arg in args]))
    if any(high - low > mpmath.ldexp(1, -context.prec // 2) for low, high in map(_ends, args)):
        raise _TooWide
    try:
        with mpmath.workprec(context.prec + _GUARD):
            values = [function(*corner) for corner in corners]
    except (ArithmeticError, ValueError, TypeError, NoConvergence):
        raise _TooWide from None
    if all(value.imag for value in values):
        raise NotReal(f"{node} is not a real number. Check the parameters.")
    if any(value.imag for value in values):
        raise _TooWide
    return _around(context, [value.real for value in values])


def _around(context: Any, values: list[mpmath.mpf]) -> Interval:
    rounding = context.mpf([-1, 1]) * context.ldexp(context.one, 2 - context.prec)
    return context.mpf([min(values), max(values)]) * (1 + rounding)
