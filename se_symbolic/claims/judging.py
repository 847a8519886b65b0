"""Verdicts on claims."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.claims.comparing import Comparison, Evaluation
from se_symbolic.claims.coverage import coverage
from se_symbolic.claims.degenerate import at_degenerate
from se_symbolic.claims.entries import Claim
from se_symbolic.claims.points import Sample
from se_symbolic.claims.proving import remainders
from se_symbolic.claims.reference import Reference
from se_symbolic.claims.slips import diagnosis
from se_symbolic.expressions.binders import atoms
from se_symbolic.syntax.tex_source import Place

_POINTS = (120, 40, 8)  # by numerical dimensions
_DIGITS = (30, 30, 20)
_CLOSER_DIGITS = 100  # at one point, where the difference keeps a single integral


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
    finite = not right.has(sp.nan, sp.zoo)
    gaps = (
        remainders(claim.left - right, reference.substitutions(), reference.facts) if finite else []
    )
    proved = 0 in gaps

    def judgement(verdict: str, points: int = 0, digits: int = 0, **more: Any) -> Judgement:
        return Judgement(
            claim.name, claim.left, claim.right, verdict, points, digits, reference.kept, **more
        )

    if atoms(sp.Tuple(*equations.values()), AppliedUndef):
        return judgement("proved" if proved else "undecided")
    comparison = Comparison(reference, claim.left, right, gaps=[] if proved else gaps)
    dimensions = min(comparison.dimensions, 2)
    count, digits = _POINTS[dimensions] // (4 if proved else 1), _DIGITS[dimensions]
    points = coverage(reference, comparison, count)
    trials = _trials(comparison, claim, points.regular, digits)
    if not proved and dimensions == 1 and all(trial.matches for trial in trials):
        trials = _with_a_closer_look(comparison, trials)
    enough = 2 * len(trials) >= len(points.regular) > 0
    for point in points.degenerate:
        if not all(trial.matches for trial in trials):
            break
        if trial := at_degenerate(comparison, claim, point, digits):
            trials.append(trial)
    matched = sum(trial.matches for trial in trials)
    if wrong := [trial for trial in trials if not trial.matches]:
        plain = next((trial for trial in wrong if _is_plain(trial)), wrong[0])
        return judgement(
            "differs",
            matched,
            digits,
            counterexample=plain,
            diagnosis=diagnosis(reference, claim, right, trials, digits),
        )
    if matched and proved:
        return judgement("proved", matched, digits)
    if points.unexplored or not enough:
        why = (
            "One of the claim's cases was never met."
            if points.unexplored
            else "Too few points of the domain could be evaluated."
        )
        return judgement("undecided", matched, digits, diagnosis=why)
    return judgement("agrees", matched, digits)


def _trials(
    comparison: Comparison, claim: Claim, points: list[Sample], digits: int
) -> list[Evaluation]:
    trials: list[Evaluation] = []
    for point in points:
        failing = any(not trial.matches for trial in trials)
        if failing and comparison.dimensions > 1 and len(trials) > 2:
            break
        trial = comparison.at(point, digits)
        if trial and not trial.matches and point.near_break:
            trial = at_degenerate(comparison, claim, point, digits)
        if trial:
            trials.append(trial)
    return trials


def _with_a_closer_look(comparison: Comparison, trials: list[Evaluation]) -> list[Evaluation]:
    closer = trials and comparison.at(trials[0].point, _CLOSER_DIGITS)
    return [closer, *trials[1:]] if closer else trials


def _is_plain(trial: Evaluation) -> bool:
    """Whether the two values differ at a glance."""
    return not (trial.true and trial.gap) or abs(trial.gap.value) > 1e-4 * abs(trial.true.value)
