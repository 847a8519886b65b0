"""Values that are given implicitly: a root, a proximal map, a derivative at a point."""

from typing import Any

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import Binder, NoDerivative
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import private, symbol


def _bound(body: Any, variable: Any, usage: str) -> tuple[sp.Expr, sp.Symbol]:
    if not isinstance(variable, sp.Symbol) or not isinstance(body := sp.S(body), sp.Expr):
        raise InputError(f"Write {usage}, where h is an expression and u a name.")
    real = variable if variable.is_real else symbol(variable.name)
    return body.xreplace({variable: real}), real


class Root(Binder):
    """root(h, u, low, high) is the u in that range at which h is 0. None, or several, is an error.

    `direction` is 1 or -1 where h is known to rise or to fall, and else 0. If such a root is
    `clamped`, an end of the range stands for one that would lie beyond it.
    """

    @classmethod
    def stated(
        cls,
        h: Any,
        u: sp.Symbol,
        low: Any = -sp.oo,
        high: Any = sp.oo,
        direction: int = 0,
        clamped: bool = False,
    ) -> sp.Expr:
        h, variable = _bound(h, u, "root(h, u, low, high)")
        if sp.Tuple(low, high).has(u) or (sp.S(high) - low).is_extended_nonpositive:
            raise InputError(f"root needs low < high, and neither may use {u}.")
        return cls.binding((variable,), (h, low, high, direction, clamped))

    @property
    def direction(self) -> int:
        return int(self.parts[3])

    @property
    def is_clamped(self) -> bool:
        return bool(self.parts[4])

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return self.parts[1].is_extended_nonnegative or None

    def _eval_is_extended_nonpositive(self) -> bool | None:
        return self.parts[2].is_extended_nonpositive or None

    def derivative(self, variable: sp.Symbol, facts: Facts | None = None) -> sp.Expr:
        (u,), h = self.variables, self.parts[0]
        slope = -derivative(h, variable, facts) / derivative(h, u, facts)
        return slope.xreplace({u: self})

    def _sympystr(self, printer: Any) -> str:
        h, low, high = map(printer._print, self.parts[:3])
        return f"root({h}, {printer._print(self.variables[0])}, {low}, {high})"

    def _latex(self, printer: Any) -> str:
        h, low, high = map(printer._print, self.parts[:3])
        u = printer._print(self.variables[0])
        return rf"\operatorname*{{root}}_{{{low} < {u} < {high}}}\left[{h}\right]"


class Prox(Binder):
    """prox(h, u, x) is the u that minimises h + (u - x)**2/2, globally.

    Once it is solved, its second part is the map in `INPUT`: branches and roots between its jumps.
    """

    INPUT = private("input")

    @classmethod
    def stated(cls, h: Any, u: sp.Symbol, at: Any, solution: Any = False) -> sp.Expr:
        h, variable = _bound(h, u, "prox(h, u, x)")
        return cls.binding((variable, cls.INPUT), (h, solution), sp.S(at))

    def unfold(self) -> sp.Expr:
        if self.parts[1] == sp.false:
            raise NoDerivative(
                f"{self} cannot be solved: no formula says where its penalty is convex. "
                "Give the penalty numbers, or write the map out."
            )
        return self.parts[1].xreplace({self.variables[1]: self.outside[0]})

    def derivative(self, variable: sp.Symbol, facts: Facts | None = None) -> sp.Expr:
        return derivative(self.unfold(), variable, facts)

    def _sympystr(self, printer: Any) -> str:
        h, u, at = map(printer._print, (self.parts[0], self.variables[0], *self.outside))
        return f"prox({h}, {u}, {at})"

    def _latex(self, printer: Any) -> str:
        h, u, at = map(printer._print, (self.parts[0], self.variables[0], *self.outside))
        return rf"\operatorname{{prox}}_{{{u} \mapsto {h}}}\left({at}\right)"


class Slope(Binder):
    """The derivative of h in u, at a point. It is a distribution, so in a mean its jumps count."""

    @classmethod
    def stated(cls, h: sp.Expr, u: sp.Symbol, at: sp.Expr) -> sp.Expr:
        return cls.binding((u,), (h,), at)

    def primed(self) -> sp.Expr | None:
        """As a call such as eta'(R), where it is the slope of a function in its first argument."""
        (u,), (h,), (at,) = self.variables, self.parts, self.outside
        h = h.primed() if isinstance(h, Slope) else h
        if isinstance(h, sp.Function) and h.args[0] == u and not sp.Tuple(*h.args[1:]).has(u):
            return sp.Function(f"{getattr(h, 'name', h.func.__name__)}'")(at, *h.args[1:])
        return None

    def _printed(self, printer: Any) -> str:
        (u,), (h,), (at,) = self.variables, self.parts, self.outside
        if not at.is_Symbol or at in h.free_symbols - {u}:
            h, u, at = map(printer._print, (h, u, at))
            return (
                printer._print(self.primed()) if self.primed() else f"(d/d{u} ({h}) at {u} = {at})"
            )
        return printer._print(self.primed() or Diff(h.xreplace({u: at}), at))

    _sympystr = _latex = _printed


class Diff(sp.Function):
    """diff(h, name), as it is written. It becomes `Slope`s once the earlier lines are known."""

    nargs, is_real = 2, True

    def _sympystr(self, printer: Any) -> str:
        return "diff({}, {})".format(*map(printer._print, self.args))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        h, name = map(printer._print, self.args)
        call = rf"\partial_{{{name}}}\left[{h}\right]"
        return rf"\left({call}\right)^{{{exp}}}" if exp else call


class PosteriorMean(sp.Function):
    """posterior_mean(X, R) is E[X given R]. Its formula needs the laws of both."""

    nargs, is_real = 2, True

    def _sympystr(self, printer: Any) -> str:
        return "posterior_mean({}, {})".format(*map(printer._print, self.args))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        call = r"\mathbb{{E}}\left[{} \mid {}\right]".format(*map(printer._print, self.args))
        return rf"\left({call}\right)^{{{exp}}}" if exp else call
