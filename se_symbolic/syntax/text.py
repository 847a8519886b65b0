"""Formulas as text in the expression language, which reads them back."""

import re
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter

from se_symbolic.expressions.symbols import RANDOM
from se_symbolic.syntax.ordering import ordered_factors, ordered_terms, sort_key


class Ordering:
    """For both printers: the order of terms, and conditions in And and Or alone."""

    def _as_ordered_terms(self, expr: sp.Expr, order: Any = None) -> list[sp.Expr]:
        return ordered_terms(expr)

    def _print_ITE(self, expr: sp.Basic) -> str:
        return self._print(expr.to_nnf())  # type: ignore[attr-defined]


def varies(expr: sp.Basic) -> bool:
    """Whether it looks like a function of a variable. That decides only how it is set."""
    return any(s in RANDOM or s.name in ("x", "y", "z", "w") for s in expr.free_symbols)


def as_chain(condition: sp.Basic) -> list[Any] | None:
    """And(a <= x, x < b) as [a, "<=", x, "<", b]."""
    if (
        condition.func is sp.And
        and len(condition.args) == 2
        and all(isinstance(c, sp.Lt | sp.Le | sp.Gt | sp.Ge) for c in condition.args)
    ):
        for first, second in (condition.args, condition.args[::-1]):
            if first.gts == second.lts:
                low, high = (c.rel_op.replace(">", "<") for c in (first, second))
                return [first.lts, low, first.gts, high, second.gts]
    return None


def is_indicator(expr: sp.Basic) -> bool:
    return expr.is_Piecewise and [value for value, _ in expr.args] == [1, 0]


class _Printer(Ordering, StrPrinter):
    order = "none"  # products are printed as `_print_Mul` arranges them

    def _print(self, expr: Any, **settings: Any) -> str:
        """SymPy's search for the method takes longer than most methods."""
        if type(expr) is sp.Symbol:
            return expr.name
        if isinstance(expr, sp.Basic) and expr.args and not settings:
            return _compound(expr)
        return str(expr.p) if isinstance(expr, sp.Integer) else super()._print(expr, **settings)

    def _print_Mul(self, expr: sp.Expr) -> str:
        first, *others = ordered_factors(expr)
        if first.is_Rational and first.p < 0 and first != -1:  # SymPy would rebuild the product
            return "-" + super()._print_Mul(sp.Mul(-first, *others, evaluate=False))
        return super()._print_Mul(sp.Mul(first, *others, evaluate=False))

    def _print_Pow(self, expr: sp.Pow, rational: bool = False) -> str:
        """1/tau**2, and not tau**(-2)."""
        if expr.exp.is_Rational and expr.exp.p < -1:
            return f"1/{self._print(sp.Pow(expr.base, -expr.exp, evaluate=False))}"
        return super()._print_Pow(expr, rational)

    def call(self, name: str, args: Any) -> str:
        return f"{name}({', '.join(map(self._print, args))})"

    def _print_Dummy(self, symbol: sp.Dummy) -> str:
        return symbol.name

    def _print_ImaginaryUnit(self, _: sp.Expr) -> str:
        return "1j"

    def _print_Exp1(self, _: sp.Expr) -> str:
        return "exp(1)"

    def _print_Function(self, expr: sp.Expr) -> str:
        names = {sp.Abs: "abs", sp.gamma: "Gamma"}
        name = names.get(expr.func, expr.func.__name__)
        return self.call(re.sub(r"∂(\d+)", r"D[\1]", name), expr.args)

    def _print_LatticeOp(self, expr: sp.Expr) -> str:
        return self.call(expr.func.__name__.lower(), sorted(expr.args, key=sort_key)[::-1])

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        if is_indicator(expr) and varies(expr):
            return f"({self._print(expr.args[0].cond)})"
        return f"Piecewise({', '.join(self.call('', pair) for pair in expr.args)})"

    def _print_And(self, expr: sp.Basic) -> str:
        return self.call(expr.func.__name__, expr.args)

    _print_Or = _print_Not = _print_And

    def _print_Derivative(self, expr: sp.Derivative) -> str:
        return f"d/d{self._print(expr.variables[0])} ({self._print(expr.expr)})"


@lru_cache(maxsize=10_000)
def _compound(expr: sp.Basic) -> str:
    """Kept, as lines share their parts, and a layout prints each more than once."""
    return StrPrinter._print(_Printer(), expr)


def text(expr: sp.Basic) -> str:
    return _Printer().doprint(sp.S(expr))
