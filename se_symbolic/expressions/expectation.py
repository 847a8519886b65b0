"""`E(...)`: an expectation that has no closed form."""

from collections.abc import Callable, Mapping
from typing import Any

import sympy as sp

from se_symbolic.expressions.symbols import BOUND, NORMALS, U


class Late(sp.Symbol):
    """A bound variable in print. It sorts last, so that it is tau*W and not W*tau."""

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 2, 0, "~"


LATE = {bound: Late(bound.name, real=True) for bound in BOUND}


class Expect(sp.AtomicExpr):
    """The mean of `integrand` over the standard normals in it, integrated over `U` if it has one.

    `shown` is the same quantity as people write it, over `X` or `eig` in place of `U`. The node
    is an atom, so `simplify`, `cse` and `piecewise_fold` cannot move a bound variable out of it.
    """

    __slots__ = ("integrand", "shown")
    is_commutative = True
    is_real = True
    is_number = False
    integrand: sp.Expr
    shown: sp.Expr

    def __new__(cls, integrand: sp.Expr, shown: sp.Expr | None = None) -> sp.Expr:
        if not integrand.free_symbols & BOUND:
            return integrand
        node = super().__new__(cls)
        node.integrand, node.shown = integrand, integrand if shown is None else shown
        return node

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        """The variables of integration, outermost first."""
        present = self.integrand.free_symbols
        return tuple(variable for variable in (U, *NORMALS) if variable in present)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return (self.integrand.free_symbols | self.shown.free_symbols) - BOUND

    def map(self, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        return Expect(change(self.integrand), change(self.shown))

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 4, 20_000, cls.__name__  # last in a product, after the functions

    def __getnewargs__(self) -> tuple[sp.Expr, sp.Expr]:
        return self.integrand, self.shown

    def _hashable_content(self) -> tuple[sp.Expr, sp.Expr]:
        return self.integrand, self.shown

    def _eval_subs(self, old: sp.Expr, new: sp.Expr) -> sp.Expr:
        return self if old in BOUND else self.map(lambda part: part._subs(old, new))

    def xreplace(self, rule: Mapping[sp.Expr, sp.Expr], hack2: bool = False) -> sp.Expr:
        return self._xreplace(rule)[0]

    def _xreplace(self, rule: Mapping[sp.Expr, sp.Expr]) -> tuple[sp.Expr, bool]:
        if self in rule:
            return rule[self], True
        outside = (
            {k: v for k, v in rule.items() if k not in BOUND} if isinstance(rule, Mapping) else rule
        )
        changed = self.map(lambda part: part.xreplace(outside))
        return changed, changed != self

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        # Under the integral sign a derivative would lose the jumps.
        return sp.Derivative(self, variable) if variable in self.free_symbols else sp.S.Zero

    def _sympystr(self, printer: Any) -> str:
        return f"E({printer._print(self.shown.xreplace(LATE))})"

    def _latex(self, printer: Any) -> str:
        return rf"\mathbb{{E}}\left[{printer._print(self.shown.xreplace(LATE))}\right]"


def is_closed(expr: sp.Expr) -> bool:
    return not expr.atoms(Expect)
