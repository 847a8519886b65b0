"""What SymPy's `evalf` and `lambdify` call for a mean, a root or a proximal map."""

import pickle
from functools import lru_cache
from typing import Any

import mpmath
import sympy as sp
from mpmath.libmp import prec_to_dps

from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.facts import Facts
from se_symbolic.numerics.accurate import accurate_function
from se_symbolic.numerics.evaluator import value_of
from se_symbolic.syntax.reader import Reader
from se_symbolic.systems.derivation import derived_formula
from se_symbolic.systems.scope import Scope
from se_symbolic.threads import exclusive


@lru_cache(maxsize=200)
def standalone(expr: sp.Expr) -> sp.Expr:
    """With its means taken, where no lines stand around it."""
    return derived_formula(Scope().written_out(expr), Facts()).expr


@exclusive
def evalf(node: Binder, bits: int) -> sp.Float:
    exact = Reader().expression(node, "evalf")
    return sp.Float(value_of(standalone(exact), prec_to_dps(bits) + 2).value, precision=bits)


@lru_cache(maxsize=200)
def _loaded(code: bytes) -> tuple[Binder, list[sp.Symbol]]:
    return pickle.loads(code)  # which `Binder` itself wrote into the generated function


@exclusive
def binder_in_floats(code: bytes, *args: Any) -> Any:
    node, names = _loaded(code)
    return accurate_function(standalone(node))(dict(zip(names, args, strict=True)))[()]


@exclusive
def binder_in_mpmath(code: bytes, *args: Any) -> mpmath.mpf:
    node, names = _loaded(code)
    values = {name: Reader().number(arg, name.name) for name, arg in zip(names, args, strict=True)}
    return +value_of(standalone(substitute(node, values)), mpmath.mp.dps + 2).value
