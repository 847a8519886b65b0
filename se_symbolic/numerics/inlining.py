"""Derived formulas as they are computed: with values put in, and nothing that is only shown."""

from collections.abc import Mapping

import sympy as sp

from se_symbolic.expressions.binders import Binder, outermost
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.products import sqrt
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.vocabulary import INFORMATIONS

Values = Mapping[sp.Symbol, sp.Expr]
_SMALL = 20  # nodes; a larger formula could double with each line


def computable(expr: sp.Expr, values: Values) -> sp.Expr:
    """An information is unfolded last, when its argument is at its shortest."""
    means = {}
    for node in outermost(expr, Expect, *INFORMATIONS):
        if isinstance(node, Expect):
            means[node] = replaced(node.sealed(), values)
        else:
            means[node] = computable(node.definition(computable(node.args[0], values)), {})
    return replaced(expr, {**values, **means})


def with_products_inlined(formulas: Values, roots: Values) -> dict[sp.Symbol, sp.Expr]:
    """So that their factors cancel, as most do on the Bayes line. A mean is then left with fewer
    inputs, each of which costs an integral in the Jacobian and widens an enclosure."""
    products, found = dict(roots), {}
    for name, expr in formulas.items():
        found[name] = expr = computable(expr, roots if expr.is_Piecewise else products)
        is_product = not expr.is_Add and not expr.has(sp.Function, Binder)
        if is_product and expr != 0 and sum(1 for _ in sp.preorder_traversal(expr)) < _SMALL:
            products[name] = expr
            products |= {root: sqrt(expr) for root in roots if roots[root].base == name}
    return found
