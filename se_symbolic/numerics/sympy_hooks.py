"""What SymPy's `evalf` and `lambdify` call for a mean, a root or a proximal map."""

import pickle
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from mpmath.libmp import prec_to_dps

from se_symbolic.errors import Error
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.complex import is_complex
from se_symbolic.expressions.expectation import FINITE_MEANS
from se_symbolic.expressions.facts import Facts
from se_symbolic.numerics.accurate import accurate_function
from se_symbolic.numerics.complex_arrays import in_either_field
from se_symbolic.numerics.evaluator import value_of
from se_symbolic.numerics.vectorised import Arrays
from se_symbolic.syntax.reader import Reader
from se_symbolic.systems.derivation import Derived, derived_formula
from se_symbolic.systems.scope import Scope
from se_symbolic.threads import exclusive


@lru_cache(maxsize=200)
def _derived(expr: sp.Expr) -> Derived:
    return derived_formula(Scope().written_out(expr), Facts())


def standalone(expr: sp.Expr) -> sp.Expr:
    """With its means taken, where no lines stand around it."""
    return _derived(expr).expr


def standalone_function(expr: sp.Expr) -> Callable[[Arrays], np.ndarray]:
    """Over arrays. Where the means' formula does not hold, as at a variance of 0, they are taken
    anew from the numbers."""
    found = _derived(expr)
    general = in_either_field(accurate_function, found.expr)

    def function(inputs: Arrays) -> np.ndarray:
        values = general(inputs)
        for condition in found.conditions:
            values, failing, *columns = np.broadcast_arrays(
                values, ~is_met(condition, inputs), *inputs.values()
            )
            values = values.copy()
            entries = zip(*[column[failing] for column in columns], strict=True)
            values[failing] = [_anew(expr, dict(zip(inputs, at, strict=True))) for at in entries]
        return values

    return function


def is_met(condition: sp.Basic, inputs: Arrays) -> np.ndarray:
    if condition == FINITE_MEANS:
        return np.array(True)
    flag = sp.Piecewise((1, condition), (0, True), evaluate=False)
    return accurate_function(flag)({name: inputs[name] for name in flag.free_symbols}) == 1


def _anew(expr: sp.Expr, point: Mapping[sp.Symbol, Any]) -> Any:
    try:
        real = {n: Reader().number(float(v), n.name) for n, v in point.items() if not is_complex(n)}
        exact = standalone(substitute(expr, real))
        return in_either_field(accurate_function, exact)(point)
    except (Error, ZeroDivisionError):
        return np.nan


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
    return standalone_function(node)(dict(zip(names, args, strict=True)))[()]


@exclusive
def binder_in_mpmath(code: bytes, *args: Any) -> mpmath.mpf:
    node, names = _loaded(code)
    values = {name: Reader().number(arg, name.name) for name, arg in zip(names, args, strict=True)}
    return +value_of(standalone(substitute(node, values)), mpmath.mp.dps + 2).value
