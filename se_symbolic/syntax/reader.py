"""Whatever a user gives for a formula, as an exact SymPy expression in our own symbols."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.errors import InputError
from se_symbolic.expressions.building import check_size, substitute
from se_symbolic.expressions.numbers import exact_decimal, meant_number
from se_symbolic.expressions.symbols import BOUND, symbol
from se_symbolic.syntax.parser import Calls, as_number, is_condition, parse
from se_symbolic.syntax.tokens import spelled_name

_ASSUMPTIONS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}


class Reader:
    """Reads the formulas of one problem, and keeps what their symbols and floats implied."""

    def __init__(self, names: Mapping[str, sp.Expr] | None = None) -> None:
        self.names = dict(names or {})  # reserved names and their meanings
        self.originals: dict[sp.Symbol, sp.Symbol] = {}  # our symbol -> the user's
        self.assumed: list[sp.Basic] = []
        self.notes: list[str] = []

    def value(self, given: Any, label: str, calls: Calls | None = None) -> Any:
        """An expression, a condition, or nested lists of them."""
        try:
            return self._value(given, calls)
        except InputError as error:
            raise InputError(f"{label}: {error}") from None

    def expression(
        self,
        given: Any,
        label: str,
        variables: Sequence[sp.Symbol] = (),
        calls: Calls | None = None,
    ) -> sp.Expr:
        """One real expression. An `sp.Lambda` is applied to the variables."""
        if isinstance(given, sp.Lambda):
            if len(given.variables) not in (1, len(variables)) or not variables:
                raise InputError(f"{label} must be a function of {tuple(variables)}.")
            given = given(*variables[: len(given.variables)])
        value = self.value(given, label, calls)
        if isinstance(value, list):
            raise InputError(
                f"{label} must be one expression. A decimal is written with a point, not a comma."
            )
        value = as_number(value)
        if value.has(sp.I, sp.zoo, sp.nan, sp.oo, -sp.oo):
            raise InputError(f"{label} is not a finite real expression: it reads as {value}.")
        if any(cases.args[-1].cond != sp.true for cases in value.atoms(sp.Piecewise)):
            value = value.replace(sp.Piecewise, _completed)
        return value

    def number(self, given: Any, label: str) -> sp.Expr:
        value = self.expression(given, label)
        if not value.is_number or not value.evalf().is_real:
            raise InputError(f"{label} must be a real number, not {value}.")
        return value

    def conditions(self, given: Any) -> list[sp.Basic]:
        items = list(given) if isinstance(given, list | tuple | set) else [given]
        conditions = [self.value(item, "assume") for item in items]
        for item, condition in zip(items, conditions, strict=True):
            if not is_condition(condition):
                raise InputError(f"assume: {item} is not a condition such as 0 < a.")
            if condition == sp.false:
                raise InputError(f"assume: {item} can never hold.")
        return [part for c in conditions if c != sp.true for part in sp.And.make_args(c)]

    def _value(self, given: Any, calls: Calls | None) -> Any:
        if isinstance(given, str):
            value = parse(given, self.names, calls)
            if isinstance(value, sp.Basic):
                check_size(value)
            return value
        if isinstance(given, sp.MatrixBase | np.ndarray):
            return self._value(given.tolist(), calls)
        if isinstance(given, list | tuple):
            return [self._value(item, calls) for item in given]
        if isinstance(given, sp.Basic) and not isinstance(given, sp.Float | sp.Tuple | sp.Set):
            check_size(given)
            changes = {old: self._symbol(old) for old in given.free_symbols - BOUND}
            changes |= {old: self._number(old) for old in given.atoms(sp.Float)}
            return _real_functions(substitute(given, changes))
        return self._number(given)

    def _symbol(self, given: sp.Symbol) -> sp.Expr:
        name = spelled_name(given.name.removeprefix("\\"))
        if not re.fullmatch(r"[A-Za-z][\w{}]*", name, re.ASCII):
            raise InputError(f"Name the symbol {given.name!r} with letters, digits and _.")
        ours = self.names.get(name, symbol(name))
        if ours.is_Symbol:
            self.originals.setdefault(ours, given)
        kind = next((kind for kind in _ASSUMPTIONS if given.assumptions0.get(kind)), None)
        if kind and name not in self.names:
            self.assumed.append(_ASSUMPTIONS[kind](ours, 0))
        return ours

    def _number(self, given: Any) -> sp.Expr:
        if isinstance(given, Integral | Fraction) and not isinstance(given, bool):
            return sp.Rational(given)
        if isinstance(given, mpmath.mpf):
            given = sp.Float(given, precision=max(53, given._mpf_[3]))
        if isinstance(given, sp.Float) and given._prec > 53:
            return exact_decimal(str(given))
        if isinstance(given, Decimal) and given.is_finite():
            if len(given.as_tuple().digits) not in (16, 17):  # else it is a float, printed
                return exact_decimal(str(given))
        elif isinstance(given, bool) or not isinstance(given, Real | sp.Float | Decimal):
            raise InputError(
                f"Give a number, a string or a SymPy expression, not a {type(given).__name__}."
            )
        number, recognised = meant_number(float(given))
        if not recognised:
            self.notes.append(f"The float {float(given)!r} is taken exactly as printed.")
        return number


def _completed(*pairs: sp.Tuple) -> sp.Expr:
    """Cases without a last `True` must cover the line, up to single points."""
    closed = [c.replace(sp.Lt, sp.Le).replace(sp.Gt, sp.Ge) for _, c in pairs]
    if pairs[-1][1] == sp.true or sp.simplify_logic(_either(closed)) == sp.true:
        return sp.Piecewise(*pairs[:-1], (pairs[-1][0], True))
    raise InputError("Piecewise leaves some values undefined. End it with (value, True).")


def _either(conditions: list[sp.Basic]) -> sp.Basic:
    """Their union, with `a >= b` weakened to `not a <= b` so that logic alone can decide it."""
    flags: dict[sp.Expr, sp.Symbol] = {}

    def flag(relation: sp.Basic) -> sp.Basic:
        gap = sp.expand(relation.gts - relation.lts)
        return ~flags[-gap] if -gap in flags else flags.setdefault(gap, sp.Dummy())

    union = sp.Or(*conditions)
    return union.xreplace({relation: flag(relation) for relation in union.atoms(sp.Le, sp.Ge)})


def _real_functions(expr: sp.Basic) -> sp.Basic:
    """Refuse SymPy nodes that are not functions of real numbers."""
    for node in expr.atoms(sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.DiracDelta, sp.Derivative):
        raise InputError(f"{type(node).__name__} is not supported. Write the function out.")
    for call in expr.atoms(AppliedUndef):
        if not re.fullmatch(r"[A-Za-z]\w*", call.name, re.ASCII):
            raise InputError(f"Name the function {call.name!r} with letters, digits and _.")
    return expr
