"""A Python function of NumPy calls as a formula, by calling it on a stand-in for an array."""

import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import sympy as sp
from numpy.lib.mixins import NDArrayOperatorsMixin

from se_symbolic.errors import InputError
from se_symbolic.expressions.building import build
from se_symbolic.expressions.numbers import meant_number
from se_symbolic.expressions.symbols import symbol
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.syntax.parser import ALIASES, as_number, is_condition

_ARITHMETIC: dict[str, Callable[..., sp.Expr]] = {
    **{"add": operator.add, "subtract": operator.sub, "multiply": operator.mul},
    **{"divide": operator.truediv, "negative": operator.neg, "positive": operator.pos},
    **{"power": sp.Pow, "float_power": sp.Pow, "absolute": sp.Abs, "heaviside": sp.Heaviside},
    **{"greater": sp.Gt, "greater_equal": sp.Ge, "less": sp.Lt, "less_equal": sp.Le},
    **{"equal": sp.Eq, "not_equal": sp.Ne, "fmax": sp.Max, "fmin": sp.Min},
    **{"arcsinh": sp.asinh, "arctanh": sp.atanh, "ndtr": FUNCTIONS["Phi"]},
    "square": lambda u: u**2,
    "cbrt": lambda u: sp.sign(u) * abs(u) ** sp.Rational(1, 3),
    "copysign": lambda a, b: abs(a) * sp.Piecewise((-1, b < 0), (1, True)),
    "reciprocal": lambda u: 1 / u,
    "log1p": lambda u: sp.log(1 + u),
    "expm1": lambda u: sp.exp(u) - 1,
    "exp2": lambda u: 2**u,
    "log2": lambda u: sp.log(u, 2),
    "log10": lambda u: sp.log(u, 10),
    "logaddexp": lambda a, b: a + FUNCTIONS["softplus"](b - a),
    "hypot": lambda a, b: sp.sqrt(a**2 + b**2),
    "floor_divide": lambda a, b: sp.floor(a / b),
    "remainder": lambda a, b: a - b * sp.floor(a / b),
    "zeros_like": lambda u: sp.S.Zero,
    "ones_like": lambda u: sp.S.One,
}
_LOGIC: dict[str, Callable[..., sp.Basic]] = {
    **{"logical_and": sp.And, "bitwise_and": sp.And, "logical_or": sp.Or, "bitwise_or": sp.Or},
    **{"logical_not": sp.Not, "invert": sp.Not},
    "where": lambda test, yes, no: sp.Piecewise((as_number(yes), test), (as_number(no), True)),
}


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
        if function is np.clip:
            return self.clip(*args[1:], **named)
        if named:
            _refuse(f"{function.__name__} with keywords")
        return _call(function.__name__, *args)

    def clip(self, a_min: Any = None, a_max: Any = None, **named: Any) -> "Traced":
        low, high, found = named.get("min", a_min), named.get("max", a_max), self
        for name, bound in (("maximum", low), ("minimum", high)):
            if bound is not None and not (isinstance(bound, float) and np.isinf(bound)):
                found = _call(name, found, bound)
        return found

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


def _call(name: str, *args: Any) -> Traced:
    if any(np.ndim(arg) for arg in args if not isinstance(arg, Traced | sp.Basic)):
        _refuse(f"{name} of an array")
    exprs = [
        _exact(arg.item() if isinstance(arg, np.generic | np.ndarray) else arg) for arg in args
    ]
    logical = all(map(is_condition, exprs))
    if name in _LOGIC:
        return Traced(_LOGIC[name](*exprs))
    if name == "add" and logical:  # NumPy adds truth values as `or` does
        return Traced(sp.Or(*exprs))
    function = _ARITHMETIC.get(name) or FUNCTIONS.get(ALIASES.get(name, name))
    if function is None:
        _refuse(name)
    return Traced(build(function, *map(as_number, exprs)))


def _exact(value: Any) -> sp.Basic:
    """Before SymPy can multiply two floats, and round."""
    if isinstance(value, float):
        number, recognised = meant_number(value)
        return number if recognised else sp.Float(value)
    return sp.S(value)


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
