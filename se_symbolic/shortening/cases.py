"""Each case of a formula is rewritten and verified under its own condition."""

from collections.abc import Iterator, Sequence

import sympy as sp

from se_symbolic.expressions.constants import ALLOWED
from se_symbolic.expressions.facts import Facts
from se_symbolic.shortening.identities import variants
from se_symbolic.shortening.means import with_short_means
from se_symbolic.shortening.rewriting import Rewriter
from se_symbolic.shortening.search import Effort
from se_symbolic.shortening.substituting import Equation
from se_symbolic.shortening.trees import children, cost, mapped, with_children
from se_symbolic.shortening.verifying import is_equal

_WORK = 10_000  # terms; under a second


class Cases:
    def __init__(self, facts: Facts) -> None:
        facts = facts.copy()
        facts.values = {}  # what a value decides would be a new condition
        self.effort = Effort(_WORK)
        self.plain = Rewriter(facts, self.effort)
        self._rewriters = {sp.true: self.plain}

    def _under(self, condition: sp.Basic) -> Rewriter:
        if condition not in self._rewriters:
            facts = self.plain.facts.copy()
            facts.assume(condition)
            self._rewriters[condition] = Rewriter(facts, self.effort)
        return self._rewriters[condition]

    def _decided(self, expr: sp.Expr) -> sp.Expr:
        """Without the cases that follow one which the facts settle."""
        if expr.is_Piecewise and (first := expr.args[0]).cond.is_Relational:
            signs = self.plain.signs(first.cond.lhs - first.cond.rhs)
            if signs <= ALLOWED[first.cond.rel_op]:
                return self._decided(first.expr)
        return mapped(expr, self._decided) if expr.has(sp.Piecewise) else expr

    def prepared(self, expr: sp.Expr) -> sp.Expr:
        return with_short_means(self._decided(expr), self.plain)

    def _each(
        self, expr: sp.Expr, earlier: Sequence[Equation]
    ) -> Iterator[tuple[Rewriter, tuple[Equation, ...]]]:
        """For each case, its rewriter, and the earlier equations as they are in that case."""
        conditions = _conditions(expr)
        for i, condition in enumerate(conditions):
            known = [
                Equation(
                    name, _values(formula)[i] if _conditions(formula) == conditions else formula
                )
                for name, formula in earlier
            ]
            yield self._under(condition), tuple(known)

    def shortest(self, expr: sp.Expr, earlier: Sequence[Equation], thorough: bool) -> sp.Expr:
        found = []
        for value, (rewriter, known) in zip(_values(expr), self._each(expr, earlier), strict=True):
            forms = [
                rewriter.shortest(form, known, thorough)
                for form in variants(value, [f for _, f in known])
            ]
            found.append(min(forms, key=cost))
        return with_children(expr, tuple(found)) if expr.is_Piecewise else found[0]

    def follows(self, new: sp.Expr, old: sp.Expr, earlier: Sequence[Equation]) -> bool:
        if new == old:
            return True
        if _conditions(new) != _conditions(old):
            return is_equal(new, old, self.plain.facts, earlier)
        cases = zip(_values(new), _values(old), self._each(old, earlier), strict=True)
        return all(is_equal(a, b, r.facts, known) for a, b, (r, known) in cases)


def _conditions(expr: sp.Expr) -> list[sp.Basic]:
    return [condition for _, condition in expr.args] if expr.is_Piecewise else [sp.true]


def _values(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    return children(expr) if expr.is_Piecewise else (expr,)
