"""Verdicts on claims."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.claims.comparing import Comparison, Evaluation
from se_symbolic.claims.entries import Claim
from se_symbolic.claims.points import Sample, samples, spread
from se_symbolic.claims.proving import proves
from se_symbolic.claims.reference import Reference
from se_symbolic.claims.slips import diagnosis
from se_symbolic.expressions.expectation import Expect
from se_symbolic.syntax.tex_source import Place

_POINTS = (120, 40, 8)  # by numerical dimensions
_DIGITS = (30, 30, 20)


@dataclass(frozen=True)
class Judgement:
    """`verdict` is proved, agrees, differs or undecided. `read_as` is the right side as it was
    understood. It matched at `points` points, to `digits`; `kept` are the given values used."""

    name: str
    left: sp.Expr
    read_as: sp.Expr
    verdict: str
    points: int
    digits: int
    kept: Mapping[sp.Symbol, sp.Expr]
    counterexample: Evaluation | None = None
    diagnosis: str | None = None
    place: Place | None = None  # in a document
    text: str | None = None  # of a claim that could not be read; it has no `left` or `read_as`


def judged(reference: Reference, claim: Claim) -> Judgement:
    right, equations = reference.resolved(claim.right), reference.equations(True)
    proved = not right.has(sp.nan, sp.zoo) and proves(
        claim.left - right, equations, reference.facts
    )

    def judgement(verdict: str, points: int = 0, digits: int = 0, **more: Any) -> Judgement:
        return Judgement(
            claim.name, claim.left, claim.right, verdict, points, digits, reference.kept, **more
        )

    integrands = [node.integrand for e in equations.values() for node in e.atoms(Expect)]
    if sp.Tuple(*equations.values(), *integrands).atoms(AppliedUndef):
        return judgement("proved" if proved else "undecided")
    comparison = Comparison(reference, claim.left, right)
    dimensions = min(comparison.dimensions, 2)
    count, digits = _POINTS[dimensions] // (4 if proved else 1), _DIGITS[dimensions]
    points, unexplored = _points(reference, comparison, count)
    trials: list[Evaluation] = []
    for point in points:
        failing = any(not trial.matches for trial in trials)
        if failing and dimensions == 2 and len(trials) > 2:
            break
        if trial := comparison.at(point, digits):
            trials.append(trial)
    matched = sum(trial.matches for trial in trials)
    if wrong := [trial for trial in trials if not trial.matches]:
        plain = next((trial for trial in wrong if _is_plain(trial)), wrong[0])
        return judgement(
            "differs",
            matched,
            digits,
            counterexample=plain,
            diagnosis=diagnosis(reference, claim, right, trials),
        )
    if matched and proved:
        return judgement("proved", matched, digits)
    if unexplored or not points or 2 * matched < len(points):
        why = (
            "One of the claim's cases was never met."
            if unexplored
            else "Too few points of the domain could be evaluated."
        )
        return judgement("undecided", matched, digits, diagnosis=why)
    return judgement("agrees", matched, digits)


def _is_plain(trial: Evaluation) -> bool:
    """Whether the two values differ at a glance."""
    return trial.claimed is None or abs(trial.claimed.value - trial.true.value) > 1e-4 * abs(
        trial.true.value
    )


def _points(reference: Reference, comparison: Comparison, count: int) -> tuple[list[Sample], bool]:
    """The points to try, and whether some case of the claim holds at none of them."""
    tied = {
        s
        for c in reference.domain
        if c.free_symbols & set(comparison.variables)
        for s in c.free_symbols
    }
    variables = [v for v in reference.variables if v in tied or v in comparison.variables]
    parts = [
        p
        for e in comparison.formulas.values()
        for p in (e, *[n.integrand for n in e.atoms(Expect)])
    ]
    pool = samples(
        variables, reference.domain, {n for part in parts for n in part.atoms(sp.Rational) if n}
    )
    pool = pool[:: 1 + len(pool) // (3_000, 1_000, 60)[min(comparison.dimensions, 2)]]
    if not pool:
        return [], False
    guards = comparison.guards()
    signs = comparison.signs(guards, pool)
    own = [
        row
        for guard, row in zip(guards, signs, strict=True)
        if guard in comparison.guards(of_claim=True)
        and len(reference.facts.possible(guard) - {0}) > 1
    ]
    return spread(pool, signs, count), any(
        not (row > 0).any() or not (row < 0).any() for row in own
    )
