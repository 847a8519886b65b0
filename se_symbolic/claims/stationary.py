"""Whether a claim with no step index, false for a general state, may be about the fixed points."""

from dataclasses import replace

import sympy as sp

from se_symbolic.claims.entries import MEAN, RELATION, Claim
from se_symbolic.claims.judging import judged
from se_symbolic.claims.reference import Reference, Vocabulary


def may_be_stationary(vocabulary: Vocabulary, reference: Reference, claim: Claim) -> bool:
    """In a document, any that involves the state may be. A line that is given as a claim may be
    if it has the form of a fixed-point equation, or of its solution."""
    quantities, equations = vocabulary.quantities, reference.equations(True)
    state = [name for name in quantities if name not in equations]

    def rests_on(expr: sp.Expr) -> set[str]:
        names, symbols = set(), expr.free_symbols
        for name in (*reversed(equations), *state):
            if quantities[name].free_symbols & symbols:
                names.add(name)
                symbols = symbols | equations.get(name, sp.S.Zero).free_symbols
        return names

    left, right = rests_on(reference.resolved(claim.left)), rests_on(claim.right)
    if (left | right).isdisjoint(state):
        return False
    if claim.place or left.isdisjoint(state) or right.isdisjoint(state):
        return True
    if claim.name not in (MEAN, RELATION) and (claim.name in right or claim.name in state):
        return True
    later = claim.right
    for name in reversed(equations):
        later = later.xreplace(_replacing(quantities[name], equations[name]))
    for name in state:
        later = later.xreplace(_replacing(quantities[name], quantities[f"{name}_next"]))
    return judged(reference, replace(claim, right=later)).verdict != "differs"


def _replacing(quantity: sp.Expr, value: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
    """A variance is written as the square of a symbol."""
    base, power = quantity.as_base_exp()
    return {base: value ** (1 / power)}
