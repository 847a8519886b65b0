"""The derivative of a function of a complex variable, as people want to see it.

The function is one of that variable and of a few real coordinates, such as its modulus or its real
part. The chain rule runs through those, and so do its jumps.
"""

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.cartesian import in_plainer_nodes
from se_symbolic.expressions.cases import TooManyCases, branches
from se_symbolic.expressions.complex import Conj, Im, Modulus, Phase, Re, conj, is_complex
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.description import (
    MOST_SHOWN_CASES,
    Description,
    Jump,
    Shape,
    shape_of,
    unlocated,
)
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Defined


def wirtinger(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """d/dx between the jumps, with conj(x) held fixed."""
    if expr.is_Piecewise:
        return sp.Piecewise(*[(wirtinger(value, x), when) for value, when in expr.args])
    return _tidied(_slope(expr, x, is_conjugate=False), x)


def _in_coordinates(expr: sp.Expr) -> tuple[sp.Expr, dict[sp.Symbol, sp.Expr]]:
    """With a real symbol for each outermost part, modulus or conjugate; and their meanings."""
    names: dict[sp.Expr, sp.Symbol] = {}

    def visit(node: sp.Basic) -> sp.Basic:
        if isinstance(node, Binder) or not node.args:
            return node
        if isinstance(node, sp.Expr) and (plainer := in_plainer_nodes(node)) != node:
            return visit(plainer)
        if isinstance(node, Defined) and node.odd:  # as its derivative is, so that they cancel
            return visit(node.unfold())
        if isinstance(node, Phase):
            return visit(node.args[0]) / visit(Modulus(node.args[0]))
        if isinstance(node, Modulus | Re | Im | Conj):
            sign = {"positive": True} if isinstance(node, Modulus) else {"real": True}
            return names.setdefault(node, sp.Dummy(**sign))
        return node.func(*map(visit, node.args))

    return visit(expr), {name: node for node, name in names.items()}


def _slope(expr: sp.Expr, x: sp.Symbol, is_conjugate: bool) -> sp.Expr:
    plain, nodes = _in_coordinates(expr)
    own = sp.Dummy(real=True)
    plain = plain.xreplace({x: own})
    total = sp.S.Zero if is_conjugate else derivative(plain, own)
    for name, node in nodes.items():
        if node.has(x):
            total += derivative(plain, name) * _rate(node, x, is_conjugate)
    return total.xreplace({**nodes, own: x})


def _rate(node: sp.Expr, x: sp.Symbol, is_conjugate: bool) -> sp.Expr:
    (u,) = node.args
    direct, mirrored = _slope(u, x, is_conjugate), conj(_slope(u, x, not is_conjugate))
    return {
        Conj: mirrored,
        Re: (direct + mirrored) / 2,
        Im: sp.I * (mirrored - direct) / 2,
        Modulus: (conj(u) * direct + u * mirrored) / (2 * Modulus(u)),
    }[node.func]


def _tidied(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """With |x|**2 for x*conj(x), and one list of cases if all terms have the same."""
    if len({node.args[0].cond for node in expr.atoms(sp.Piecewise)}) == 1:
        expr = sp.piecewise_fold(expr)
    if expr.is_Piecewise:
        return sp.Piecewise(*[(_tidied(value, x), when) for value, when in expr.args])
    if not (expr.has(x) and expr.has(Conj(x))):
        return expr
    other = sp.expand_mul(expr.xreplace({Conj(x): Modulus(x) ** 2 / x}), deep=False)
    return min(expr, sp.expand_mul(other), key=sp.count_ops)


def complex_description(expr: sp.Expr, x: sp.Symbol, facts: Facts) -> Description:
    if expr.has(Binder) or not is_complex(x):
        return ((sp.true, Shape(expr, sp.Derivative(expr, x), ())),)
    plain, nodes = _in_coordinates(expr)
    rough = {name: node for name, node in nodes.items() if node.has(x) and unlocated([plain], name)}
    inner = [e for node in nodes.values() for e in _breaks(node.args[0], x)]
    whole = Shape(expr, wirtinger(expr, x), (), _breaks(expr, x))

    def shape(known: Facts) -> Shape:
        shapes = {name: shape_of(plain, name, known) for name in rough}
        jumps = [
            _jump(jump, name, nodes, x) for name, found in shapes.items() for jump in found.jumps
        ]
        left = [e.xreplace(nodes) for found in shapes.values() for e in found.unlocated]
        found = replace(whole, jumps=tuple(jumps), unlocated=tuple(left))
        if len(shapes) != 1 or left:
            return found
        (pieces,) = [own.pieces.xreplace(nodes) for own in shapes.values()]
        return replace(found, derivative=wirtinger(pieces, x))

    is_shared = any(
        guard.free_symbols & rough.keys() != {name}
        for name in rough
        for guard in unlocated([plain], name)
    )
    with suppress(TooManyCases):
        cases = [] if inner or is_shared else branches(shape, facts)
        if 0 < len(cases) <= MOST_SHOWN_CASES:
            return tuple(cases)
    return ((sp.true, whole),)


def _breaks(expr: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, ...]:
    """What is 0 where it may jump."""
    plain, nodes = _in_coordinates(expr)
    moving = {name: node for name, node in nodes.items() if node.has(x)}
    own = [guard.xreplace(nodes) for name in moving for guard in unlocated([plain], name)]
    return tuple(dict.fromkeys(own + [e for n in moving.values() for e in _breaks(n.args[0], x)]))


def _jump(jump: Jump, name: sp.Symbol, nodes: dict[sp.Symbol, sp.Expr], x: sp.Symbol) -> Jump:
    """Across a circle, the height of x*h(|x|) is half that of |x|*h(|x|)."""
    node = nodes[name]
    height = _tidied(jump.height.xreplace(nodes) * _rate(node, x, False), x)
    return Jump(node, jump.place.xreplace(nodes), height.xreplace({node: jump.place}))
