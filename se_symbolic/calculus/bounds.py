"""Roots, proximal maps and inner means as plain formulas of at least their size."""

from collections.abc import Sequence
from math import inf

import sympy as sp

from se_symbolic.calculus.terms import is_tame
from se_symbolic.expressions.binders import Binder, NoDerivative
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.expectation import NORMAL, Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import degree_of_growth
from se_symbolic.expressions.implicit import Prox, Root
from se_symbolic.expressions.poles import divisors
from se_symbolic.expressions.products import NOT_REAL
from se_symbolic.expressions.ranges import signs

Symbols = Sequence[sp.Symbol]


def with_bounds(expr: sp.Expr, variables: Symbols, facts: Facts) -> tuple[sp.Expr, list[sp.Symbol]]:
    """Each becomes its bound times the sine of a new variable, which is all that is known of it:
    so it may be 0 anywhere. The variables come back with the new ones."""
    every = list(variables)
    while True:
        written = {}
        for node in expr.atoms(Binder):
            bound = _bound(node.avoiding(every), every, facts) if node.has(*every) else None
            if bound is not None and not bound.has(*NOT_REAL, sp.oo):
                every.append(sp.Dummy(real=True))
                written[node] = sp.Dummy(positive=True) * (1 + bound) * sp.sin(every[-1])
        bounded = expr.xreplace(written)
        # A divisor of unknown sign could not be cleared, and the attempt would take minutes.
        unknown = divisors(bounded, every[len(variables) :])
        if not written or not all(divisor.is_positive for divisor in unknown):
            return expr, every
        expr = bounded


def _bound(node: Binder, variables: Symbols, facts: Facts) -> sp.Expr | None:
    """But for a constant factor and a constant term."""
    if isinstance(node, Root):
        return _of_root(node, variables, facts)
    if isinstance(node, Prox):
        return _of_prox(node, facts)
    if not isinstance(node, Expect) or set(node.parts[1]) != {NORMAL}:
        return None
    h, every = with_bounds(node.integrand, [*variables, *node.variables], facts)
    degrees = {name: degree_of_growth(h, [name]) for name in every}
    if inf in degrees.values() or not is_tame(h, every, facts):
        return None
    return sp.Mul(*[(1 + sp.Abs(name)) ** sp.Rational(degrees[name]) for name in variables])


def _of_root(node: Root, variables: Symbols, facts: Facts) -> sp.Expr | None:
    """Where the slope keeps off 0, a point is no farther from the root than its residual shows."""
    (u,), (h, low, high) = node.variables, node.parts[:3]
    ends = [end for end in (low, high) if not end.has(sp.oo, -sp.oo)]
    if len(ends) == 2:
        return sp.Abs(low) + sp.Abs(high)
    if not node.direction:
        return None
    inside, start = facts.within(u, low, high), ends[0] if ends else sp.S.Zero
    try:
        least, rest = (node.direction * derivative(h, u)).as_independent(u, *variables, as_Add=True)
    except NoDerivative:
        return None
    if facts.possible(least) != {1} or -1 in signs(rest, inside):
        return None
    return sp.Abs(start) + sp.Abs(h.xreplace({u: start}))


def _of_prox(node: Prox, facts: Facts) -> sp.Expr | None:
    """The minimiser does no worse than 0. A linear term of the penalty only shifts the input."""
    u, (at,) = node.variables[0], node.outside
    terms = sp.Add.make_args(node.parts[0])
    shift = sp.Add(*[term / u for term in terms if not (term / u).has(u)])
    rest = sp.Add(*[term for term in terms if term.has(u) and (term / u).has(u)])
    if not rest.has(sp.oo) and -1 not in signs(rest, facts):
        return sp.Abs(at - shift) + sp.sqrt(sp.Abs(rest.xreplace({u: sp.S.Zero})))
    return None if node.parts[1] == sp.false else sp.Abs(node.unfold())
