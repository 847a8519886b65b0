"""Running a derivation once for each answer to the questions about signs that it asks."""

from collections.abc import Callable, Iterable
from itertools import count
from typing import TypeVar

import sympy as sp

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.facts import Facts, Signs, Undecided, relation

T = TypeVar("T")
Path = list[tuple[sp.Expr, Signs]]
_MOST_RUNS = 32  # of one derivation, counting those that end in a question


class TooManyCases(ComputationError):
    pass


def branches(
    compute: Callable[[Facts], T], facts: Facts, most: int = _MOST_RUNS
) -> list[tuple[sp.Basic, T]]:
    """Disjoint conditions that cover everything, each with its result."""
    runs = count()

    def explore(known: Facts) -> list[tuple[Path, T]]:
        if next(runs) > most:
            raise TooManyCases(
                "The formula splits into too many cases. Order the parameters with assume."
            )
        try:
            trial = known.copy()
            result = compute(trial)
            facts.conditions += [c for c in trial.conditions if c not in facts.conditions]
            return [([], result)]
        except Undecided as question:
            expr = question.expr
        sides = [known.possible(expr) & allowed for allowed in ({1}, {-1, 0})]
        results = [explore(known.given(expr, signs)) for signs in sides]
        if results[0] == results[1]:
            return results[0]
        return [
            (
                path
                if any(later in (expr, -expr) for later, _ in path)
                else [(expr, signs), *path],
                r,
            )
            for signs, side in zip(sides, results, strict=True)
            for path, r in side
        ]

    return [(sp.And(*[relation(*step) for step in path]), r) for path, r in explore(facts)]


def joined(cases: Iterable[tuple[sp.Basic, sp.Expr]]) -> sp.Expr:
    """Disjoint cases that cover everything, as one expression."""
    grouped: dict[sp.Expr, list[sp.Basic]] = {}
    for condition, value in cases:
        grouped.setdefault(value, []).append(condition)
    *first, last = grouped
    pairs = [(value, sp.Or(*grouped[value])) for value in first]
    return sp.Piecewise(*pairs, (last, True), evaluate=False) if pairs else last


def by_cases(compute: Callable[[Facts], sp.Expr], facts: Facts) -> sp.Expr:
    """One formula, a `Piecewise` if it depends on a sign that is not known."""
    return joined(branches(compute, facts))
