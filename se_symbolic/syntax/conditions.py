"""Conditions and cases, and conditions as numbers."""

from collections import defaultdict
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from se_symbolic.errors import InputError
from se_symbolic.expressions.complex import Modulus
from se_symbolic.expressions.switches import is_smooth


def is_condition(value: object) -> bool:
    return isinstance(value, Boolean) and not isinstance(value, sp.Symbol)


def as_number(value: Any) -> sp.Expr:
    """A condition used as a factor is 0 or 1."""
    if is_condition(value):
        return sp.Piecewise((1, value), (0, True))
    if not isinstance(value, sp.Expr):
        raise TypeError("a list cannot stand for a number")
    return value


def as_condition(value: Any) -> Boolean:
    if not is_condition(value):
        raise TypeError("a condition such as x > 0 is needed here")
    return value


def piecewise(*pairs: Any) -> sp.Expr:
    if not pairs or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise TypeError("write Piecewise((value, condition), ..., (value, True))")
    return sp.Piecewise(*[(as_number(value), as_condition(c)) for value, c in pairs])


def completed(*pairs: sp.Tuple) -> sp.Expr:
    """Cases without a last `True` must cover the line, up to single points. The last case
    takes those."""
    conditions = [condition for _, condition in pairs]
    if conditions[-1] == sp.true or sp.simplify_logic(_either(conditions)) == sp.true:
        return sp.Piecewise(*pairs[:-1], (pairs[-1][0], True))
    raise InputError("Piecewise leaves some values undefined. End it with (value, True).")


def _either(conditions: list[sp.Basic]) -> sp.Basic:
    """Their union as a formula of logic, which ignores single points where two sides are equal."""
    is_positive: dict[sp.Expr, sp.Symbol] = defaultdict(sp.Dummy)

    def flag(relation: sp.Rel) -> sp.Basic:
        gap = sp.expand(relation.gts - relation.lts)
        if not _may_stay_at_zero(gap):
            return ~is_positive[-gap] if -gap in is_positive else is_positive[gap]
        if isinstance(relation, sp.Lt | sp.Gt):
            return is_positive[gap] & ~is_positive[-gap]
        return is_positive[gap] | ~is_positive[-gap]

    union = sp.Or(*conditions)
    return union.xreplace({r: flag(r) for r in union.atoms(sp.Lt, sp.Le, sp.Gt, sp.Ge)})


def _may_stay_at_zero(gap: sp.Expr) -> bool:
    """Over a whole interval, as floor(x) and abs(x) - x do, and abs(x) - a does not."""
    bars = gap.atoms(sp.Abs, Modulus)
    pieces = [gap.xreplace({bar: side * bar.args[0] for bar in bars}) for side in (1, -1)]
    return any(piece == 0 or not is_smooth(piece) for piece in pieces)


FORMS: dict[str, Any] = {
    "Piecewise": piecewise,
    "where": lambda condition, yes, no: piecewise([yes, condition], [no, sp.true]),
    "And": lambda *parts: sp.And(*map(as_condition, parts)),
    "Or": lambda *parts: sp.Or(*map(as_condition, parts)),
    "Not": lambda part: sp.Not(as_condition(part)),
    "Eq": lambda left, right: sp.Eq(as_number(left), as_number(right)),
    "Ne": lambda left, right: sp.Ne(as_number(left), as_number(right)),
}
