"""The derived formulas that may be shown.

A mean over Y prints as E(h, Y), and a reader takes the law of Y from its declaration. If that law
depends on other random variables, the rules may have shifted, mirrored or fixed those, so such a
formula is shown as it was stated.
"""

from collections.abc import Collection

import sympy as sp

from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.expectation import POINT, Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import symbols_of
from se_symbolic.systems.derivation import Derived, derived_equations
from se_symbolic.systems.scope import Scope, written_lines
from se_symbolic.systems.system import Quantity, System


def shown_equations(
    system: System, facts: Facts, explain: bool = False
) -> dict[sp.Symbol, Derived]:
    results, scope = derived_equations(system, facts, explain), Scope.of(system.lines)
    for line in written_lines(system.lines):
        if not isinstance(line, Quantity) or line.symbol not in results:
            continue
        if hides_a_law(results[line.symbol].expr, scope):
            stated = results[line.symbol]._replace(expr=over_all(line.formula))
            results[line.symbol] = stated.shown_in(system.field)
    return results


def hides_a_law(expr: sp.Expr, scope: Scope, others: Collection[sp.Symbol] = ()) -> bool:
    """Whether it has a mean over one variable whose law depends on more, or on the `others`."""
    dependent = [
        (name,)
        for name, law in scope.laws.items()
        if law.name != POINT and (scope.random(law) or not symbols_of(law).isdisjoint(others))
    ]
    return bool(dependent) and any(n.shown.variables in dependent for n in atoms(expr, Expect))


def over_all(expr: sp.Expr) -> sp.Expr:
    """With its outermost means as E(h), which need not name their variables."""
    if isinstance(expr, Expect):
        return Expect.binding(expr.variables, (*expr.parts[:2], False, expr.parts[3]))
    return expr.func(*map(over_all, expr.args)) if expr.is_Add or expr.is_Mul else expr
