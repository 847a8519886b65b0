"""What a compiled formula calls beside elementary functions: binders and special functions."""

from collections.abc import Callable
from functools import cached_property, lru_cache, singledispatch
from typing import Any

import mpmath
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.pycode import MpmathPrinter
from sympy.utilities.lambdify import MPMATH_TRANSLATIONS

from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.functions import Named
from se_symbolic.expressions.records import record


@singledispatch
def value_at(node: Binder, arithmetic: Any, *inputs: Any) -> Any:
    """Of a binder, at values of `inputs_of` it. Each kind registers its own in `nested.py`."""
    raise InputError(f"{node} has no value here.")


@lru_cache(maxsize=2_000)
def inputs_of(nodes: tuple[Binder, ...]) -> list[sp.Symbol]:
    return sorted(sp.Tuple(*nodes).free_symbols, key=sp.default_sort_key)


def _in_mpmath(name: str) -> bool:
    translated = hasattr(MpmathPrinter, f"_print_{name}")  # as uppergamma is
    return translated or hasattr(mpmath, MPMATH_TRANSLATIONS.get(name, name))


class Special:
    """A function that is not elementary: from Arb and SciPy if its record says so, else mpmath."""

    def __init__(self, call: sp.Expr) -> None:
        if isinstance(call, AppliedUndef):
            raise InputError(f"{call.name} is undefined, so it has no values. Give its formula.")
        self.args = [sp.Dummy() if not arg.is_Integer else arg for arg in call.args]
        self.variables = [arg if arg.is_Dummy else sp.Dummy() for arg in self.args]
        self.call, self.record = call.func(*self.args), record(call)
        if isinstance(call, Named):
            self.precise = call._eval_mpmath()[0]
        elif _in_mpmath(name := call.func.__name__):
            self.precise = sp.lambdify(self.variables, self.call, "mpmath")
        else:
            raise InputError(f"mpmath has no value for {name}. Use other functions.")

    @cached_property
    def vectorised(self) -> Callable[..., Any]:
        import numpy as np  # slow to import

        def real(*args: float) -> float:
            try:
                value = complex(self.precise(*args))
            except (ArithmeticError, ValueError):
                return np.nan
            return np.nan if value.imag else value.real

        if floats := self.record.floats:
            return in_floats(floats)
        return np.vectorize(real, otypes=[float])


@lru_cache(maxsize=500)
def special(call: sp.Expr) -> Special:
    return Special(call)


def in_floats(name: Any) -> Callable[..., Any]:
    """NumPy's function of that name, or else SciPy's. A record may also hold its own."""
    import numpy as np  # slow to import

    if callable(name):
        return name

    def from_scipy(*args: Any) -> Any:
        from scipy import special  # slow to import

        return getattr(special, name)(*args)

    return getattr(np, name, from_scipy)
