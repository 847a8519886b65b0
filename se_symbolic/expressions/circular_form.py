"""Means over real normals as a complex problem shows them, where W is circular."""

from collections.abc import Callable
from functools import partial

import sympy as sp

from se_symbolic.expressions.bessel import ScaledI
from se_symbolic.expressions.binders import Binder, atoms, nodes
from se_symbolic.expressions.complex import Field, Im, Modulus, Re
from se_symbolic.expressions.expectation import CIRCULAR, Expect
from se_symbolic.expressions.symbols import NORMALS, complex_twin

_ROOT_2 = sp.sqrt(2)


def shown_in(field: Field, expr: sp.Basic) -> sp.Basic:
    """The same value, computed as before. Its text reads back in that field."""
    return expr if field is Field.REAL else _each_mean(_with_its_form, expr)


def _each_mean(change: Callable[[Expect], sp.Expr], expr: sp.Basic) -> sp.Basic:
    """The outermost means that show a real normal are changed, and Bessel functions named."""
    if isinstance(expr, Expect) and not set(expr.shown.variables).isdisjoint(NORMALS):
        return change(expr)
    is_shown = isinstance(expr, Expect) and expr.shown is not expr
    if is_shown or not any(isinstance(node, Expect | ScaledI) for node in nodes(expr)):
        return expr
    if isinstance(expr, Binder):
        return expr.map(partial(_each_mean, change))
    found = expr.func(*[_each_mean(change, arg) for arg in expr.args])
    return found.in_sympy() if isinstance(found, ScaledI) else found


def _with_its_form(node: Expect) -> sp.Expr:
    scale, shown = _circular(node).as_independent(Expect, as_Add=False)
    if shown == 1:  # the weight of a modulus was all that varied
        return scale
    return scale * Expect.of(node.integrand / scale, node.bindings, shown, node.is_partial)


def _circular(mean: Expect) -> sp.Expr:
    """A normal that is held above 0 is a modulus. Any other is a real or an imaginary part."""
    node = mean.shown
    h, normals = _each_mean(_circular, node.integrand), [v for v in node.variables if v in NORMALS]
    is_pair = len(normals) == 2 and not node.is_partial and not atoms(h, Expect)
    values = dict[sp.Symbol, sp.Expr]()
    for name in normals:
        gates = [sp.Heaviside(name), sp.Piecewise((1, name > 0), (0, True))]
        if gate := next((part for part in sp.Mul.make_args(h) if part in gates), None):
            h /= gate * name * sp.sqrt(2 * sp.pi)
            values[name] = _ROOT_2 * Modulus(complex_twin(name))
        elif is_pair and values and values[normals[0]].has(Re):
            values[name] = _ROOT_2 * Im(complex_twin(normals[0]))
        else:
            values[name] = _ROOT_2 * Re(complex_twin(name))
    factors = sp.Mul.make_args(h.xreplace(values))
    laws = [
        (complex_twin(name), CIRCULAR) if name in values else (name, law.xreplace(values))
        for name, law in node.bindings
    ]
    rest = sp.Mul(*[part for part in factors if not part.is_number])
    return sp.Mul(*[p for p in factors if p.is_number]) * Expect.of(
        rest, laws, partial=node.is_partial
    )
