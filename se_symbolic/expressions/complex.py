"""Complex values. A symbol says whether it is complex, and a formula is so by its form.

SymPy's own `Abs`, `re` and `conjugate` multiply out their arguments, and trust nodes that claim to
be real. These do neither, and become the real functions when their argument is real.
"""

from collections.abc import Callable
from enum import Enum
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.expressions.binders import Binder, Template
from se_symbolic.expressions.symbols import complex_twin, is_complex_symbol


class Field(Enum):
    REAL = "real"
    COMPLEX = "complex"

    def __call__(self, *symbols: sp.Symbol) -> Any:
        """The symbol, or the symbols, for entries of vectors in this field."""
        typed = symbols if self is Field.REAL else tuple(map(complex_twin, symbols))
        return typed if typed[1:] else typed[0]

    @property
    def non_numbers(self) -> tuple[sp.Expr, ...]:
        """What a formula in this field must not hold."""
        return (sp.nan, sp.zoo, sp.oo, -sp.oo, *([sp.I] if self is Field.REAL else []))

    @property
    def half(self) -> sp.Expr:
        """Half the number of real coordinates, which stands before a logarithm in an entropy."""
        return sp.S.Half if self is Field.REAL else sp.S.One


class ComplexFunction(sp.Function):
    name: str
    nargs = 1
    in_sympy: Callable[..., sp.Expr]  # for real arguments, numbers, and code

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        if not is_complex(u):
            return cls.in_sympy(u)
        found = cls.in_sympy(u) if u.is_number else None
        return None if found is None or found.has(*FROM_SYMPY) else found

    def _sympystr(self, printer: Any) -> str:
        return f"{self.name}({printer._print(self.args[0])})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        plain = type(self).in_sympy(self.args[0], evaluate=False)
        return printer._print(sp.Pow(plain, sp.Symbol(exp), evaluate=False) if exp else plain)

    def _code(self, printer: Any) -> str:
        return printer._print(type(self).in_sympy(self.args[0], evaluate=False))

    _pythoncode = _numpycode = _mpmathcode = _code

    def _eval_rewrite(self, rule: Any, args: Any, **hints: Any) -> sp.Expr:
        return type(self).in_sympy(*args)


class Modulus(ComplexFunction):
    name, in_sympy, is_nonnegative = "abs", sp.Abs, True


class Phase(ComplexFunction):
    """x/|x|, and 0 at 0."""

    name, in_sympy = "sign", sp.sign

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return u / Modulus(u) if u.is_number and is_complex(u) else super().eval(u)

    def _code(self, printer: Any) -> str:
        """Libraries differ on the sign of a complex number."""
        u = self.args[0]
        return printer._print(sp.Piecewise((u / Modulus(u), Modulus(u) > 0), (0, True)))

    _pythoncode = _numpycode = _mpmathcode = _code


class Re(ComplexFunction):
    name, in_sympy, is_real = "re", sp.re, True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return super().eval(u) if is_complex(u) else u


class Im(ComplexFunction):
    name, in_sympy, is_real = "im", sp.im, True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return super().eval(u) if is_complex(u) else sp.S.Zero


class Conj(ComplexFunction):
    name, in_sympy = "conj", sp.conjugate

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        if not is_complex(u):
            return u
        if u.is_Mul:
            return sp.Mul(*map(cls, u.args))
        return u.args[0] if isinstance(u, cls) else super().eval(u)


FROM_SYMPY = {node.in_sympy: node for node in (Modulus, Phase, Re, Im, Conj)}


@lru_cache(maxsize=50_000)
def mentions_complex(expr: sp.Basic) -> bool:
    """Whether any part of it is complex, although it may be real itself."""
    if isinstance(expr, Template):  # the form in which a mean is shown does not count
        return any(map(mentions_complex, (*expr.variables, *expr.parts[:3])))
    if expr.is_Symbol:
        return is_complex_symbol(expr)
    return expr is sp.I or _is_complex_call(expr) or any(map(mentions_complex, expr.args))


@lru_cache(maxsize=50_000)
def is_complex(expr: sp.Basic) -> bool:
    """Whether its form lets it have an imaginary part."""
    if not mentions_complex(expr) or isinstance(expr, Modulus | Re | Im) or expr.is_Relational:
        return False
    if isinstance(expr, Binder):  # a Wirtinger derivative is complex, also of a real function
        return any(map(is_complex, (expr.parts[0], *expr.outside)))
    return not expr.args or _is_complex_call(expr) or any(map(is_complex, expr.args))


def _is_complex_call(expr: sp.Basic) -> bool:
    return isinstance(expr, AppliedUndef) and bool(expr.is_complex) and not expr.is_real


def variable_for(name: sp.Symbol, value: object) -> sp.Symbol:
    """The real symbol, or its twin if it is to stand for a complex value."""
    return complex_twin(name) if isinstance(value, sp.Basic) and is_complex(value) else name


def modulus(u: sp.Expr) -> sp.Expr:
    return Modulus(u) if is_complex(u) else sp.Abs(u)


def phase(u: sp.Expr) -> sp.Expr:
    return Phase(u) if is_complex(u) else sp.sign(u)


def conj(u: sp.Expr) -> sp.Expr:
    return Conj(u) if is_complex(u) else u


def square(u: sp.Expr) -> sp.Expr:
    """|u|**2."""
    return (Modulus(u) if is_complex(u) else u) ** 2


def inner(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """Re(conj(a)*b)."""
    return Re(product) if is_complex(product := conj(a) * b) else product


def complex_call(function: Callable[..., sp.Expr], *args: sp.Expr) -> sp.Basic | None:
    """function(*args), where SymPy's own node would not serve a complex argument."""
    if function in FROM_SYMPY:
        is_ours = is_complex(args[0]) or function not in (sp.Abs, sp.sign)
        return FROM_SYMPY[function](*args) if is_ours else None
    if function in (sp.Eq, sp.Ne) and any(map(is_complex, args)):
        return function(Modulus(args[0] - args[1]), 0)
    return None
