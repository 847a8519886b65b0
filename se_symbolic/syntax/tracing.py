"""A Python function of NumPy calls as a formula, by calling it on a stand-in for an array."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import sympy as sp
from numpy.lib.mixins import NDArrayOperatorsMixin

from se_symbolic.errors import InputError
from se_symbolic.expressions.numbers import meant_number
from se_symbolic.expressions.symbols import symbol
from se_symbolic.syntax.aliases import aliases
from se_symbolic.syntax.conditions import as_number, is_condition
from se_symbolic.syntax.dialects import Dialect
from se_symbolic.syntax.parser import call


def _refuse(operation: str) -> NoReturn:
    raise InputError(f"{operation} cannot be traced. Use entrywise NumPy calls, such as np.where.")


class Traced(NDArrayOperatorsMixin):
    def __init__(self, expr: sp.Basic) -> None:
        self.expr = expr

    def _sympy_(self) -> sp.Basic:
        return self.expr

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **named: Any) -> "Traced":
        if method != "__call__" or named.keys() - {"out"}:
            _refuse(f"{ufunc.__name__}.{method}" if method != "__call__" else ufunc.__name__)
        result = _call(ufunc.__name__, *args)
        for target in named.get("out", ()):  # as `a += b` asks
            target.expr, result = result.expr, target
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, named: Any) -> "Traced":
        return _call(function.__name__, *args, **named)

    def clip(self, *args: Any, **named: Any) -> "Traced":
        return _call("clip", self, *args, **named)

    def conj(self) -> "Traced":
        return _call("conj", self)

    conjugate = conj
    real = property(lambda self: _call("real", self))
    imag = property(lambda self: _call("imag", self))

    def astype(self, kind: Any) -> "Traced":
        if not (is_condition(self.expr) or np.dtype(kind).kind == "f"):
            _refuse(f"astype({np.dtype(kind)})")
        return Traced(self.expr if np.dtype(kind).kind == "b" else as_number(self.expr))

    def __bool__(self) -> bool:
        _refuse("A Python test, as in if, and, or, max and min,")

    def __float__(self) -> float:
        _refuse("float, which the functions of math call,")

    def __array__(self, *args: Any, **named: Any) -> np.ndarray:
        _refuse("np.asarray, which some library functions call,")

    def __getitem__(self, index: Any) -> NoReturn:
        _refuse("Indexing")

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        _refuse("Assigning to entries")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith(("_", "is_")):  # what libraries probe for
            raise AttributeError(name)
        _refuse(f".{name}")


def _call(name: str, /, *args: Any, **named: Any) -> Traced:
    """The functions of scipy.special arrive here too, with no sign of their library."""
    choices = aliases("numpy", name)
    if not choices:
        _refuse(name)
    exprs = [_exact(name, arg) for arg in args]
    if name == "add" and all(map(is_condition, exprs)):  # NumPy adds truth values as `or` does
        return Traced(sp.Or(*exprs))
    named = {key: _exact(name, arg) for key, arg in named.items()}
    return Traced(call(name, choices, Dialect.PYTHON, *exprs, **named))


def _exact(function: str, value: Any) -> Any:
    """Before SymPy can multiply two floats, and round."""
    if isinstance(value, str) or not isinstance(value, Traced | sp.Basic) and np.ndim(value):
        _refuse(f"{function} of an array or of text")
    if isinstance(value, np.generic | np.ndarray):
        value = value.item()
    if isinstance(value, complex):
        return _exact(function, value.real) + sp.I * _exact(function, value.imag)
    if isinstance(value, float) and not np.isinf(value):
        number, recognised = meant_number(value)
        return number if recognised else sp.Float(value)
    return None if value is None else sp.S(value)


def traced(function: Callable[..., Any], variables: Sequence[sp.Symbol], label: str) -> Any:
    """It is called on the variables. Further arguments with no default are parameters."""
    try:
        names = [
            p.name
            for p in inspect.signature(function).parameters.values()
            if p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        ]
    except ValueError:  # a built-in with no signature
        names = []
    inputs = list(variables[: len(names) or 1]) or [sp.Symbol("x")]
    inputs += [symbol(name) for name in names[len(inputs) :]]
    try:
        result = function(*inputs) if isinstance(function, type) else function(*map(Traced, inputs))
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    except (TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{label}: the function cannot be traced: {error}") from error
    return result.expr if isinstance(result, Traced) else result
