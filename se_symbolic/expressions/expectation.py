"""`E(...)`: a mean, which owns its variables and their laws."""

from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy.core.symbol import Str
from sympy.functions.elementary.hyperbolic import HyperbolicFunction
from sympy.logic.boolalg import Boolean

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import separated
from se_symbolic.expressions.binders import Binder, NoDerivative, Template
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.products import times
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.switches import is_smooth
from se_symbolic.expressions.symbols import (
    NORMALS,
    RANDOM,
    STANDARD,
    U,
    X,
    complex_twin,
    eig,
    private,
    symbols_of,
    unused_normals,
)
from se_symbolic.expressions.under_the_sign import derivative_terms, taylor_terms

ARGUMENT = private("x")  # of a density, whose law owns it


class Law(sp.Basic):
    """A law as data: a name, and arguments that are expressions or tables of them."""

    def __new__(cls, name: str | Str, *arguments: Any) -> "Law":
        return super().__new__(cls, Str(str(name)), *map(_as_tuples, arguments))

    @property
    def name(self) -> str:
        return self.args[0].name

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.args[1:]

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return super().free_symbols - {ARGUMENT}

    def _sympystr(self, printer: Any) -> str:
        if self.name == COMPLEX:
            return printer._print(self.arguments[0])

        def written(argument: sp.Basic, brackets: str = "[{}]") -> str:
            if not isinstance(argument, sp.Tuple):
                return printer._print(argument)
            return brackets.format(", ".join(written(item, "({})") for item in argument))

        return self.name + (
            f"({', '.join(map(written, self.arguments))})" if self.arguments else ""
        )


def _as_tuples(value: Any) -> sp.Basic:
    return sp.Tuple(*map(_as_tuples, value)) if isinstance(value, list | tuple) else sp.S(value)


NORMAL = Law("gaussian", 0, 1)
LENGTH = Law("length")  # no law, but the measure of a plain integral over the whole line
COUNTS = Law("counts")  # nor is this: a plain sum over 0, 1, 2 and so on
DECLARED = Law("declared")  # whichever the equations around it declare
COMPLEX = "complex"  # the name of the law that its one argument means in the complex field
CIRCULAR = Law(COMPLEX, NORMAL)
POINT = "point"  # the name of the law of a formula in other variables, such as R = X + tau*W
Binding = tuple[sp.Symbol, Law]
_BOUND_BY_DEFAULT = (X, complex_twin(X), eig, *STANDARD)


class Expect(Binder):
    """E(h) is the mean over every random variable in h, and E(h, W2) over those named only.

    A law may depend on the variables before its own. In a result every variable is a standard
    normal, or is integrated against length; `shown` is then the same mean as people write it.
    """

    @classmethod
    def stated(cls, integrand: Any, *variables: sp.Symbol) -> sp.Expr:
        integrand = sp.S(integrand)
        if not isinstance(integrand, sp.Expr):
            integrand = sp.Piecewise((1, integrand), (0, True))
        if not all(isinstance(variable, sp.Symbol) for variable in variables):
            raise InputError("E takes one expression, and then the names of random variables.")
        if not (free := integrand.free_symbols):
            return integrand
        bound = variables or [v for v in _BOUND_BY_DEFAULT if v in free]
        laws = sp.Tuple(*[NORMAL if variable in NORMALS else DECLARED for variable in bound])
        return cls.binding(tuple(bound), (integrand, laws, bool(variables), sp.false))

    @classmethod
    def of(
        cls,
        integrand: sp.Expr,
        bindings: Iterable[Binding],
        shown: Any = False,
        partial: bool = False,
    ) -> sp.Expr:
        """Over the variables that it needs."""
        needed, kept = set(symbols_of(integrand)), list[Binding]()
        for variable, law in reversed(list(bindings)):
            if variable in needed:
                kept.insert(0, (variable, law))
                needed = needed - {variable} | law.free_symbols
        if not kept:
            return integrand
        variables, laws = zip(*kept, strict=True)
        return cls.binding(
            variables, (integrand, sp.Tuple(*laws), partial or bool(needed & RANDOM), shown)
        )

    @classmethod
    def gaussian(cls, integrand: sp.Expr, *variables: sp.Symbol) -> sp.Expr:
        """Over standard normals. They take the first free names, so that equal means meet."""
        present = [variable for variable in variables if variable in symbols_of(integrand)]
        normals = unused_normals(symbols_of(integrand) - set(present))
        names = dict(zip(present, normals, strict=False))
        return cls.of(replaced(integrand, names), [(normal, NORMAL) for normal in names.values()])

    @classmethod
    def settled(cls, integrand: sp.Expr, *variables: sp.Symbol) -> sp.Expr:
        """As `gaussian`, in a form that keeps its digits: the rules leave it as it is."""
        node = cls.gaussian(integrand, *variables)
        if symbols_of(integrand).isdisjoint(variables):
            return node
        return cls.of(node.integrand, node.bindings, node)

    @classmethod
    def integral(cls, integrand: sp.Expr, shown: Any = False, variable: sp.Symbol = U) -> sp.Expr:
        return cls.of(integrand, [(variable, LENGTH)], shown)

    def changed(self, variables: tuple[sp.Symbol, ...], parts: tuple, *outside: sp.Expr) -> sp.Expr:
        integrand, laws, partial, shown = parts
        was_random = self.is_standard and set(self.variables) <= symbols_of(self.integrand)
        if was_random and symbols_of(integrand).isdisjoint(variables):
            return integrand
        partial = bool(partial or (symbols_of(integrand) - set(variables)) & RANDOM and variables)
        return self.binding(variables, (integrand, laws, partial, shown))

    @property
    def integrand(self) -> sp.Expr:
        return self.parts[0]

    @property
    def bindings(self) -> tuple[Binding, ...]:
        return tuple(zip(self.variables, self.parts[1], strict=True))

    @property
    def is_partial(self) -> bool:
        """Whether it leaves out some random variable, so that it must name its own."""
        return bool(self.parts[2])

    @property
    def is_standard(self) -> bool:
        return bool(self.variables) and set(self.parts[1]) <= {NORMAL, LENGTH, COUNTS}

    @property
    def is_settled(self) -> bool:
        return self.parts[3] is not sp.false or bool({LENGTH, COUNTS} & set(self.parts[1]))

    @property
    def is_as_stated(self) -> bool:
        """Whether the lines around it have still to say what is random in it."""
        return not self.is_settled and set(self.parts[1]) <= {NORMAL, DECLARED}

    @property
    def shown(self) -> "Expect":
        shown = self.parts[3]
        return self if shown is sp.false else shown.parts[0] if shown.is_Atom else shown

    def sealed(self) -> "Expect":
        """With its shown form out of the reach of substitutions, and so only good for messages."""
        if not isinstance(self.parts[3], Expect):
            return self
        return self.binding(self.variables, (*self.parts[:3], Template((), (self.parts[3],))))

    def derivative(self, variable: sp.Symbol, facts: Facts | None = None) -> sp.Expr:
        """Under the sign, plus a term for each jump that moves."""
        if not self.is_standard:
            raise NoDerivative(f"{self} has no derivative until its laws are known.")
        normals = {name: law == NORMAL for name, law in self.bindings}
        if COUNTS in self.parts[1] and not is_smooth(self.integrand):
            raise NoDerivative(f"{self} has breaks, and no derivative that we can find.")
        return derivative_terms(self.integrand, normals, variable, facts or Facts(), self._of)

    def _of(self, integrand: sp.Expr) -> sp.Expr:
        scale, varying = separated(integrand, self.variables)
        return times(scale, Expect.of(varying, self.bindings))

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: Any, cdir: int = 0) -> sp.Expr:
        if x not in self.free_symbols:
            return self
        terms = None
        if self.is_standard and set(self.parts[1]) == {NORMAL}:
            terms = taylor_terms(self.integrand, self.variables, x, n, self._of)
        return super()._eval_nseries(x, n, logx, cdir) if terms is None else terms

    def _eval_is_positive(self) -> bool | None:
        return self._is_plainly_real() and self.integrand.is_positive or None

    def _eval_is_nonnegative(self) -> bool | None:
        return self._is_plainly_real() and self.integrand.is_nonnegative or None

    def _is_plainly_real(self) -> bool:
        """Of a tanh whose argument may be complex, SymPy can take minutes to find no sign."""
        return all(call.args[0].is_real for call in self.integrand.atoms(HyperbolicFunction))

    def named(self) -> list[sp.Symbol]:
        """The variables that print after the integrand."""
        return [name for name, law in self.bindings if self.is_partial and law.name != POINT]

    def _sympystr(self, printer: Any) -> str:
        if self.shown.parts[1] == (LENGTH,):
            return printer._print(self._as_integral())
        parts = (self.shown.integrand, *self.shown.named())
        return f"E({', '.join(map(printer._print, parts))})"

    def _as_integral(self) -> sp.Integral:
        """For one that stands for no mean, such as the mass of a density."""
        return sp.Integral(self.integrand, (*self.variables, -sp.oo, sp.oo))

    def head(self, printer: Any) -> str:
        names = ", ".join(map(printer._print, self.shown.named()))
        return rf"\mathbb{{E}}_{{{names}}}" if names else r"\mathbb{E}"

    def _latex(self, printer: Any) -> str:
        if self.shown.parts[1] == (LENGTH,):
            return rf"\left[{printer._print(self._as_integral())}\right]"
        inside = printer._print(self.shown.integrand)
        return rf"{self.head(printer)}\left[{inside}\right]"


class FiniteMeans(Boolean, sp.Atom):
    """The condition of a formula with a mean whose existence is taken for granted."""

    doubt = "it is not shown that every mean exists"

    def _sympystr(self, printer: Any) -> str:
        return "finite means (not shown)"

    def _latex(self, printer: Any) -> str:
        return rf"\text{{{self._sympystr(printer)}}}"


FINITE_MEANS = FiniteMeans()


def is_closed(expr: sp.Expr) -> bool:
    return not expr.has(Binder)
