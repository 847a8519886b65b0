"""Verdicts on claims."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import mpmath
import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.claims.comparing import Comparison, Evaluation
from se_symbolic.claims.coverage import coverage
from se_symbolic.claims.degenerate import at_degenerate
from se_symbolic.claims.entries import Claim
from se_symbolic.claims.points import Sample
from se_symbolic.claims.proving import remainders
from se_symbolic.claims.reference import Reference
from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.constants import takes_integral
from se_symbolic.expressions.expectation import FINITE_MEANS, Expect
from se_symbolic.numerics.doubts import doubt
from se_symbolic.syntax.tex_source import Place
from se_symbolic.syntax.text import text
from se_symbolic.systems.derivation import derived_formula

_POINTS = (120, 40, 8)  # by numerical dimensions
_DIGITS = (30, 30, 20)
_CLOSER_DIGITS = 100  # at one point, where the difference keeps a single integral
_CLOSEST_DIGITS = 400  # there, to see a term as small as Q(40); more would take many seconds
_SEEN_DIGITS = 10  # of such a term
_PLAIN_GAP = 1e-4  # relative; a counterexample with such a gap is preferred
_FEWER_IF_PROVED = 4  # times fewer points, which then only guard against a faulty proof


class Verdict(StrEnum):
    """The worst first. Each equals its word, and shows as that."""

    DIFFERS = "differs"
    UNDECIDED = "undecided"
    AT_FIXED_POINTS = "holds at fixed points"
    AGREES = "agrees"
    PROVED = "proved"

    __repr__ = str.__repr__

    @property
    def is_right(self) -> bool:
        """For every state."""
        return self in (Verdict.AGREES, Verdict.PROVED)


@dataclass(frozen=True)
class Judgement:
    """`read_as` is the right side as it was understood. It matched at `points` points, to
    `digits`; `kept` are the given values used."""

    name: str
    left: sp.Expr
    read_as: sp.Expr
    verdict: Verdict
    points: int
    digits: int
    kept: Mapping[sp.Symbol, sp.Expr]
    counterexample: Evaluation | None = None
    diagnosis: str | None = None
    place: Place | None = None  # in a document
    text: str | None = None  # as it stands there. One that is not read has no `left` or `read_as`
    trials: tuple[Evaluation, ...] = ()  # of one that differs


def judged(reference: Reference, claim: Claim) -> Judgement:
    """The claim's sides are as they were written, so that a break can derive their means anew."""
    left, right = reference.resolved(claim.left), reference.resolved(claim.right)
    equations = reference.equations(jumps=True)
    finite = not right.has(sp.nan, sp.zoo)
    gaps = remainders(left - right, reference.substitutions(), reference.facts) if finite else []
    proved = 0 in gaps

    def judgement(verdict: Verdict, points: int = 0, digits: int = 0, **more: Any) -> Judgement:
        return Judgement(
            claim.name, claim.left, claim.right, verdict, points, digits, reference.kept, **more
        )

    if atoms(sp.Tuple(*equations.values()), AppliedUndef):
        return judgement(Verdict.PROVED if proved else Verdict.UNDECIDED)
    comparison = Comparison(reference, left, right, gaps=[] if proved else gaps)
    dimensions = comparison.dimensions
    count, digits = _POINTS[dimensions] // (_FEWER_IF_PROVED if proved else 1), _DIGITS[dimensions]
    points = coverage(_with_its_conditions(reference, claim), comparison, count)
    trials = _trials(comparison, claim, points.regular, digits)
    if not proved and dimensions == 1 and all(trial.matches for trial in trials):
        trials = _with_a_closer_look(comparison, trials, gaps)
    enough = 2 * len(trials) >= len(points.regular) > 0
    for point in points.degenerate:
        if not all(trial.matches for trial in trials):
            break
        if trial := at_degenerate(comparison, claim, point, digits):
            trials.append(trial)
    matched = sum(trial.matches and not trial.excused for trial in trials)
    if wrong := [trial for trial in trials if not trial.matches]:
        plain = next((trial for trial in wrong if _is_plain(trial)), wrong[0])
        return judgement(
            Verdict.DIFFERS, matched, digits, counterexample=plain, trials=tuple(trials)
        )
    if matched and proved:
        return judgement(Verdict.PROVED, matched, digits, diagnosis=_left_out(trials))
    if points.unexplored or not enough:
        why = (
            "One of the claim's cases was never met."
            if points.unexplored
            else "Too few points of the domain could be evaluated."
        )
        return judgement(Verdict.UNDECIDED, matched, digits, diagnosis=why)
    return judgement(Verdict.AGREES, matched, digits, diagnosis=_left_out(trials))


def _left_out(trials: list[Evaluation]) -> str | None:
    trial = next((trial for trial in trials if trial.excused), None)
    if trial is None or trial.true is None:
        return None
    at = ", ".join(f"{name} = {text(value)}" for name, value in trial.point.values.items())
    return (
        f"That leaves out degenerate points such as {at}. There neither the claim nor the "
        f"general formula has a value, and the true one is {mpmath.nstr(trial.true.value, 10)}."
    )


def _with_its_conditions(reference: Reference, claim: Claim) -> Reference:
    """The claim's own means take things for granted too, such as that a variance is not 0."""
    sides = reference.scope.written_out(
        substitute(sp.Tuple(claim.left, claim.right), reference.kept)
    )
    means = [mean for mean in sides.atoms(Expect) if mean.free_symbols]
    own = [c for mean in means for c in derived_formula(mean, reference.facts).conditions]
    if FINITE_MEANS in (*reference.conditions(), *own):
        doubt(FINITE_MEANS.doubt)
    return replace(reference, conditions=lambda: [*reference.conditions(), *own])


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


def _with_a_closer_look(
    comparison: Comparison, trials: list[Evaluation], gaps: list[sp.Expr]
) -> list[Evaluation]:
    if not trials:
        return trials
    first = trials[0]
    deepest = max(_depths(comparison.reference, gaps[-1:], first), default=0)
    for digits in sorted({_CLOSER_DIGITS, min(deepest + _SEEN_DIGITS, _CLOSEST_DIGITS)}):
        if digits >= _CLOSER_DIGITS and first.matches:
            first = comparison.at(first.point, digits) or first
    return [first, *trials[1:]]


def _depths(reference: Reference, gaps: list[sp.Expr], trial: Evaluation) -> Iterator[int]:
    """How many digits below the true value each closed term of the difference lies."""
    scale = abs(trial.true.value) if trial.true and trial.true.value else 1
    for term in [term for gap in gaps for term in sp.Add.make_args(gap)]:
        if not takes_integral(term):
            size = Comparison(reference, term, term).true(trial.point, _SEEN_DIGITS)
            if size and size.value:
                yield int(mpmath.log10(scale / abs(size.value)))


def _is_plain(trial: Evaluation) -> bool:
    """Whether the two values differ at a glance."""
    return not (trial.true and trial.gap) or abs(trial.gap.value) > _PLAIN_GAP * abs(
        trial.true.value
    )
