"""Proof by reduction to zero, and what is left where that fails."""

from contextlib import suppress

import sympy as sp

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.cases import branches, joined
from se_symbolic.expressions.constants import in_fewer_functions
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Defined, Integrated, phi
from se_symbolic.expressions.grouping import length
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.switches import If, as_if

_LONGEST = 2_500  # parts of a difference with its quantities written out
_LONGEST_OVER_ONE_BAR = 400  # and of one that is brought over one denominator
_MOST_CASES = 200
_MOST_STEPS = 12  # of Gamma's recurrence; each is a factor to multiply out


def reduced(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The normal form, once every switch has taken the side that the facts give it."""

    def plain(node: sp.Basic) -> sp.Basic:
        node = as_if(node)
        if node.func is If:
            guard, yes, no = node.args
            return plain(yes if facts.positive(plain(guard)) else no)
        if isinstance(node, Defined) and not isinstance(node, phi | Integrated):
            return plain(node.unfold())
        if node.func is sp.gamma:  # Gamma(u + 1) = u*Gamma(u)
            return _stepped_down(sp.expand(plain(node.args[0])))
        return in_fewer_functions(node, list(map(plain, node.args))) if node.args else node

    return tidy(plain(expr), facts)


def _stepped_down(u: sp.Expr) -> sp.Expr:
    """Gamma(u), with the constant term of its argument brought below 1."""
    constant = u.as_coeff_Add()[0]
    steps = int(constant) if 0 < constant < _MOST_STEPS and not u.is_number else 0
    return sp.Mul(*[u - k for k in range(1, steps + 1)], sp.gamma(u - steps))


def _remainder(expr: sp.Expr, facts: Facts) -> sp.Expr:
    def in_one_case(known: Facts) -> sp.Expr:
        form = reduced(expr, known)
        return sp.S.Zero if _vanishes(form, known) else form

    with suppress(ComputationError, ZeroDivisionError):
        return joined(branches(in_one_case, facts.copy(), _MOST_CASES))
    return expr


def _vanishes(expr: sp.Expr, facts: Facts) -> bool:
    """Over one denominator, where sums stand under a fraction bar."""
    if expr == 0 or not any(p.base.is_Add and p.exp.is_negative for p in expr.atoms(sp.Pow)):
        return expr == 0
    return length(expr) < _LONGEST_OVER_ONE_BAR and tidy(sp.numer(sp.together(expr)), facts) == 0


def unfolded(expr: sp.Expr, equations: dict[sp.Symbol, sp.Expr]) -> list[sp.Expr]:
    """The expression, and then with its quantities replaced by their formulas, latest first."""
    forms = [expr]
    for old, new in reversed(equations.items()):
        if old in forms[-1].free_symbols:
            if length(forms[-1]) + length(new) * forms[-1].count(old) > _LONGEST:
                break
            forms.append(replaced(forms[-1], {old: new}))
    return forms


def remainders(
    difference: sp.Expr, equations: dict[sp.Symbol, sp.Expr], facts: Facts
) -> list[sp.Expr]:
    """Forms of the difference, with ever more cancelled. The last is 0 if that is proved."""
    found = []
    for form in unfolded(difference, equations):
        found.append(_remainder(form, facts))
        if found[-1] == 0:
            break
    return found
