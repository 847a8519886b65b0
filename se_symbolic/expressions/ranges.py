"""The signs that a formula may take, given also the ranges of the functions in it."""

import sympy as sp

from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import POSITIVE, Facts, Signs
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.expressions.records import record


def signs(expr: sp.Expr, facts: Facts) -> Signs:
    """It asks no question and records no condition."""
    facts = facts.copy()
    facts.values = {}
    for call in sorted(expr.atoms(sp.Function, Binder), key=sp.count_ops):
        if record(call).range[1] == 1:
            facts = facts.given(1 - call, POSITIVE).given(1 + call, POSITIVE)
        elif isinstance(call, sp.sinh):
            above = sp.cosh(call.args[0])
            facts = facts.given(above - call, POSITIVE).given(above + call, POSITIVE)
        elif isinstance(call, Expect) and not {-1, 1} <= (inner := signs(call.integrand, facts)):
            facts = facts.given(call, inner)
    if expr.is_Piecewise:
        return frozenset().union(*[signs(value, facts) for value, _ in expr.args])
    found = facts.possible(expr)
    if {-1, 1} <= found and expr.is_Add:
        parts = frozenset().union(*[signs(term, facts) for term in expr.args])
        found &= parts if not {-1, 1} <= parts else found
    return facts.possible(tidy(expr, facts)) & found if {-1, 1} <= found else found
