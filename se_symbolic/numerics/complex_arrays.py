"""Formulas over complex arrays, as pairs of real ones."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.cartesian import parts
from se_symbolic.expressions.complex import Modulus, Phase, is_complex, mentions_complex
from se_symbolic.expressions.functions import Defined
from se_symbolic.expressions.symbols import private

Function = Callable[[Mapping[sp.Expr, Any]], np.ndarray]


def in_either_field(compiled: Callable[[sp.Expr], Function], expr: sp.Expr) -> Function:
    """`compiled` makes a function of real arrays."""

    def function(inputs: Mapping[sp.Expr, Any]) -> np.ndarray:
        if not mentions_complex(sp.Tuple(expr, *inputs)):
            return compiled(expr)(inputs)
        real = {name: value for name, value in inputs.items() if not is_complex(name)}
        names = {name: np.iscomplexobj(inputs[name]) for name in inputs.keys() - real.keys()}
        for name, is_whole in names.items():
            first, second = _parts_of(name)
            real[first] = np.real(inputs[name])
            if is_whole:
                real[second] = np.imag(inputs[name])
        a, b = _split(expr, frozenset(names.items()))
        return compiled(a)(real) if b == 0 else compiled(a)(real) + 1j * compiled(b)(real)

    return function


def _parts_of(name: sp.Symbol) -> tuple[sp.Symbol, sp.Symbol]:
    return private(f"real part of {name.name}"), private(f"imaginary part of {name.name}")


@lru_cache(maxsize=200)
def _split(expr: sp.Expr, names: frozenset[tuple[sp.Symbol, bool]]) -> tuple[sp.Expr, sp.Expr]:
    """An array that is real may go into functions that take only real values."""
    values = {n: _parts_of(n)[0] + (sp.I * _parts_of(n)[1] if whole else 0) for n, whole in names}
    # A single point matters here, and the phase of 0 is 0.
    plain = expr.replace(lambda node: isinstance(node, Defined) and node.odd, Defined.unfold)
    guarded = plain.replace(
        Phase, lambda u: sp.Piecewise((u / Modulus(u), Modulus(u) > 0), (0, True))
    )
    return parts(substitute(guarded, values))
