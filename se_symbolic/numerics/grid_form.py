"""Recognising the integrands that `shared_grid.py` takes.

They are smooth functions of inner means of F(a*w + b*v) over a normal v, where w is the outer
normal variable. F may also depend on a third variable: a count, a point of the line, or a normal
one. A smooth integral over w and the line, with no inner mean, is of the form too.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.algebra import affine, factor, monomials
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import LENGTH, NORMAL, Binding, Expect, Law
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import grows_slowly, linear_forms, with_forms
from se_symbolic.expressions.pieces import rough_nodes
from se_symbolic.expressions.switches import with_ifs

POINT, THIRD = sp.Dummy(real=True), sp.Dummy(real=True)  # a*w + b*v, and the third variable
_INNER = sp.Dummy(real=True)  # v
_HIGHEST_DEGREE = 8  # in w and v, of the polynomial beside F


class GridForm(NamedTuple):
    outer: Sequence[sp.Expr]  # the integrands, with a name for each inner mean
    inner: Mapping[sp.Expr, list[tuple[int, int, sp.Expr]]]  # i, j, F of each w**i * E[v**j * F]
    slopes: Sequence[sp.Expr]  # a and b
    w: sp.Symbol
    third: Law | None


def grid_form(integrands: Sequence[sp.Expr], bindings: Sequence[Binding]) -> GridForm | None:
    """None unless they are smooth, and of that form."""
    variables = [variable for variable, _ in bindings]
    nodes = {node for e in integrands for node in e.atoms(Binder) if node.has(*variables)}
    is_plain = all(isinstance(n, Expect) and n.parts[1] == sp.Tuple(NORMAL) for n in nodes)
    is_direct = not nodes and [law for _, law in bindings] == [NORMAL, LENGTH]
    if not (nodes or is_direct) or not is_plain or len(bindings) > 2:
        return None
    names = {node: sp.Dummy(real=True) for node in sorted(nodes, key=sp.default_sort_key)}
    outer = [e.xreplace(names) for e in integrands]
    inner = {name: n.integrand.xreplace({n.variables[0]: _INNER}) for n, name in names.items()}
    varying = (*variables, _INNER, *names.values())
    for e in (*outer, *inner.values()):
        if any(node.has(*varying) for node in e.atoms(Binder)):
            return None
        if next(rough_nodes(with_ifs(e, varying)), None) is not None:
            return None
    if is_direct:
        outer = [e.xreplace({variables[1]: THIRD}) for e in outer]
        return GridForm(outer, {}, [sp.S.One, sp.S.One], variables[0], LENGTH)
    # A ratio or a logarithm of means has no feature so narrow that the nodes could all miss it.
    calls = [call for call in sp.Tuple(*outer).atoms(sp.Function) if call.func is not sp.log]
    for w, law in bindings:
        others = {name: other for name, other in bindings if name != w}
        is_mild = not sp.Tuple(*calls).has(w, *names.values())
        if law == NORMAL and is_mild and (found := _in_one_form(inner, w, list(others))):
            renamed = dict.fromkeys(others, THIRD)
            third = next(iter(others.values()), None)
            return GridForm([e.xreplace(renamed) for e in outer], *found, w, third)
    return None


def _in_one_form(
    inner: Mapping[sp.Expr, sp.Expr], w: sp.Symbol, others: list[sp.Symbol]
) -> tuple[dict, list[sp.Expr]] | None:
    """Each integrand as a polynomial in w and v, whose coefficients are functions of a*w + b*v."""
    pair = (w, _INNER)
    calls = sorted(sp.Tuple(*inner.values()).atoms(sp.Function), key=sp.default_sort_key)
    lines = [affine(form, pair) for form in linear_forms(sp.Tuple(*calls), pair)]
    slopes = next((line[0] for line in lines if line and 0 not in line[0]), None)
    if slopes is None or sp.Tuple(*slopes).has(*others):
        return None

    def through_the_point(form: sp.Expr) -> sp.Expr:
        (a, b), constant = affine(form, pair) or ((sp.S.Zero, sp.S.Zero), form)
        ratio = factor(b / slopes[1])
        return ratio * POINT + constant if ratio != 0 and factor(a / slopes[0]) == ratio else form

    found = {}
    for name, integrand in inner.items():
        written = with_forms(integrand, pair, through_the_point)
        if (
            terms := monomials(
                written.xreplace(dict.fromkeys(others, THIRD)), pair, _HIGHEST_DEGREE
            )
        ) is None:
            return None
        if not all(grows_slowly(f, (POINT,), Facts()) for f in terms.values()):
            return None
        found[name] = [(i, j, f) for (i, j), f in terms.items()]
    return found, list(slopes)


def double_zero(functions: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Of the one line whose square they hold. A likelihood may vanish there, as that of
    poisson(z**2) does, and a ratio of its means then changes within the inner spread."""
    powers = [p for p in sp.Tuple(*functions).atoms(sp.Pow) if p.exp.is_even and p.exp > 0]
    lines = [affine(p.base, [POINT]) for p in powers if p.has(POINT) and not p.has(THIRD)]
    zeros = {factor(-line[1] / line[0][0]) for line in lines if line}
    return list(zeros) if len(zeros) == 1 else []
