"""Formulas as text in the expression language, which reads them back."""

from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter

from se_symbolic.expressions.expectation import LATE, Expect, Late


class Ordering:
    """For printers: a sum starts with a positive term, and has its bound variables last."""

    def _as_ordered_terms(self, expr: sp.Expr, order: Any = None) -> list[sp.Expr]:
        return ordered_terms(expr)


def ordered_terms(expr: sp.Expr) -> list[sp.Expr]:
    terms = sorted(expr.as_ordered_terms(), key=lambda term: term.has(Late, sp.Function, Expect))
    first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
    return [first, *[term for term in terms if term is not first]]


class _Printer(Ordering, StrPrinter):
    def call(self, name: str, args: Any) -> str:
        return f"{name}({', '.join(map(self._print, args))})"

    def _print_Dummy(self, symbol: sp.Dummy) -> str:
        return symbol.name

    def _print_Exp1(self, _: sp.Expr) -> str:
        return "exp(1)"

    def _print_Function(self, expr: sp.Expr) -> str:
        names = {sp.Abs: "abs", sp.gamma: "Gamma"}
        return self.call(names.get(expr.func, expr.func.__name__), expr.args)

    def _print_LatticeOp(self, expr: sp.Expr) -> str:
        return self.call(
            expr.func.__name__.lower(), sorted(expr.args, key=sp.default_sort_key)[::-1]
        )

    def _print_And(self, expr: sp.Basic) -> str:
        return self.call(expr.func.__name__, expr.args)

    _print_Or = _print_Not = _print_And

    def _print_Derivative(self, expr: sp.Derivative) -> str:
        return f"d/d{self._print(expr.variables[0])} ({self._print(expr.expr)})"


def text(expr: sp.Basic) -> str:
    return _Printer().doprint(sp.S(expr).xreplace(LATE))
