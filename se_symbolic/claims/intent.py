"""One claim, judged as it is meant: at its steps, on the Bayes line or at the fixed points."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import mpmath
import sympy as sp

from se_symbolic.claims.entries import Claim
from se_symbolic.claims.judging import Judgement, Verdict, judged
from se_symbolic.claims.reference import Reference, model_reference
from se_symbolic.claims.rows import from_the_start, on_its_line, with_rows
from se_symbolic.claims.slips import diagnosis
from se_symbolic.claims.stationary import AtPoint, FixedPointCache, at_fixed_points, digits_of
from se_symbolic.claims.steps import Steps
from se_symbolic.claims.vocabulary import Vocabulary
from se_symbolic.errors import Error
from se_symbolic.expressions.switches import If, with_ifs
from se_symbolic.expressions.symbols import t
from se_symbolic.numerics.doubts import doubt
from se_symbolic.syntax.tex import Tex
from se_symbolic.syntax.tex_symbols import Counted, Step
from se_symbolic.syntax.text import text
from se_symbolic.systems.scope import Scope


class Judge:
    """A counterexample counts only if it is one to what the author meant."""

    def __init__(self, vocabulary: Vocabulary, points: FixedPointCache | None) -> None:
        self.steps, self.points = Steps(vocabulary.system), points
        self.vocabulary, self.tex = vocabulary, Tex(vocabulary.notation).plain

    def verdict(self, reference: Reference, claim: Claim) -> Judgement:
        show = self.tex if claim.place else text
        reference = replace(
            reference,
            variables=(*reference.variables, *claim.arguments),
            domain=(*reference.domain, *claim.domain),
        )
        reference, remark = with_rows(reference, self.steps, claim.last_row), None
        if claim.from_start:
            reference = from_the_start(reference)
            remark = "It is judged from the start, with t = 0."
        found = _in_its_domain(reference, claim)
        general, chart = reference, reference.system.chart
        if found.verdict is Verdict.DIFFERS and chart and chart.line and not claim.from_start:
            line = on_its_line(reference, chart)
            there, where = _in_its_domain(line, claim), f"{chart.line}, where every later row lies."
            if claim.place and there.verdict.is_right:
                return _remarked(there, f"It holds only on {where}")
            if claim.place and there.verdict is Verdict.DIFFERS:
                found, reference = there, line
            elif there.verdict.is_right:
                remark = f"It does hold on {where}"
        if found.verdict is Verdict.DIFFERS and self.may_be_stationary(general, claim):
            found = self.at_fixed_points(general, claim, found, show)
        if found.verdict is Verdict.DIFFERS and claim.doubt:
            found = _undecided(found, claim.doubt)
        if found.verdict is Verdict.DIFFERS and self.may_be_marginal(claim):
            found = _undecided(found, "It may be the condition for a transition.")
        if found.verdict is Verdict.DIFFERS and found.trials:
            slip = diagnosis(reference, claim, found.trials, found.digits, show)
            found = _remarked(found, slip)
        return _remarked(found, remark)

    def in_its_case(self, reference: Reference, claim: Claim, found: Judgement) -> Judgement:
        """For one that differs, though the prose before it restricts the parameters."""
        if self.points is None:
            return found
        given = self.points.model
        values = {c.lhs: c.rhs for c in claim.case if isinstance(c, sp.Eq)}
        bounds = [c for c in claim.case if not isinstance(c, sp.Eq) and c not in given.assumed]
        if not bounds and values.items() <= given.values.items():
            return found
        model = replace(given, values={**given.values, **values})
        named = sp.Tuple(*reference.variables, *bounds).free_symbols - values.keys()
        with suppress(Error):  # a case outside the model, of which nothing is known
            there = model_reference(model, named, (*claim.assumed, *bounds))
            judge = Judge(self.vocabulary, FixedPointCache(model))
            if judge.verdict(there, claim).verdict is Verdict.DIFFERS:
                return found
        case = ", ".join(map(self.tex, claim.case))
        return _undecided(found, f"It may be meant only for {case}, as the text before it has.")

    def may_be_marginal(self, claim: Claim) -> bool:
        """A document's chi = 1, where chi holds a parameter, says where stability is lost."""
        if not (claim.place and self.points and claim.right == 1) or claim.stepped:
            return False
        scope = Scope.of(self.vocabulary.system.lines)
        formula = scope.written_out(claim.left).xreplace(scope.formulas)
        return not claim.arguments and formula.has(*self.vocabulary.parameters - {t})

    def may_be_stationary(self, reference: Reference, claim: Claim) -> bool:
        state = [q.symbol for q in reference.system.state]
        if claim.stepped or claim.from_start or claim.arguments or not state:
            return False
        sides = [
            reference.without_roots(reference.resolved(side)) for side in (claim.left, claim.right)
        ]
        step = [q.next for q in reference.system.state]
        if sp.Tuple(*reference.needed_for(step).values()).has(t):  # it has no fixed points
            return False
        return sp.Tuple(*sides, *reference.needed_for(sides).values()).has(*state)

    def at_fixed_points(
        self, reference: Reference, claim: Claim, found: Judgement, show: Callable[[sp.Basic], str]
    ) -> Judgement:
        assert self.points is not None
        right = sp.Piecewise((claim.right, claim.when), (claim.left, True))
        sides = [reference.resolved(side) for side in (claim.left, right)]
        tried: list[AtPoint] = []
        failures: list[Error] = []
        for trials in at_fixed_points(self.points, reference, *sides):
            if isinstance(trials, Error):
                failures.append(trials)
                continue
            tried += trials
            inside = [each.trial for each in trials if not each.on_edge]
            if inside and all(trial and not trial.matches for trial in inside):
                why = "That is a fixed point, so it does not hold there either."
                return replace(found, counterexample=inside[0], diagnosis=why)
        doubt("the fixed points come from a search")
        if failures or all(each.on_edge for each in tried):
            return self.with_no_point(reference, claim, found, failures)
        for each in sorted(tried, key=lambda each: each.trial is None):
            if not (each.trial and each.trial.matches):
                at = ", ".join(
                    f"{show(s)} = {mpmath.nstr(mpmath.mpf(v.evalf()), 6)}"
                    for s, v in each.values.items()
                )
                if each.trial:
                    return _undecided(found, f"It holds at some fixed points, but not at {at}.")
                return _undecided(found, f"It could not be evaluated at the fixed point {at}.")
        points, digits = len(tried), digits_of(reference)
        return replace(
            found,
            verdict=Verdict.AT_FIXED_POINTS,
            counterexample=None,
            points=points,
            digits=digits,
        )

    def with_no_point(
        self, reference: Reference, claim: Claim, found: Judgement, failures: Sequence[Error]
    ) -> Judgement:
        if failures:
            return _undecided(found, f"The fixed points could not be found: {failures[0]}")
        following = Step(Counted.FROM_T, 1)
        for side, other in ((claim.left, claim.right), (claim.right, claim.left)):
            moved = replace(claim, left=self.steps.at(side, following), right=other)
            as_a_step = judged(with_rows(reference, self.steps, 1), self.steps.aligned(moved))
            if as_a_step.verdict.is_right:
                why = "It is an equation for fixed points, but none was found inside the domain."
                return _undecided(found, why)
        return _remarked(found, "No fixed point was found inside the domain.")


def _undecided(found: Judgement, why: str) -> Judgement:
    why = f"It is not true in general. {why}"
    return replace(found, verdict=Verdict.UNDECIDED, counterexample=None, diagnosis=why)


def _remarked(found: Judgement, remark: str | None) -> Judgement:
    return replace(found, diagnosis=" ".join(filter(None, [found.diagnosis, remark])) or None)


def _in_its_domain(reference: Reference, claim: Claim) -> Judgement:
    if claim.arguments and reference.resolved(claim.left) == reference.resolved(claim.right):
        return Judgement(claim.name, claim.left, claim.right, Verdict.PROVED, 0, 0, reference.kept)
    found = judged(reference, claim)
    if found.verdict is Verdict.DIFFERS and (unclaimed := _unclaimed(claim)) != sp.false:
        elsewhere = sp.Piecewise((claim.left, unclaimed), (claim.right, True))
        found = replace(judged(reference, replace(claim, right=elsewhere)), trials=())
    if claim.improper and (trial := found.counterexample) and not (trial.true and trial.claimed):
        # It is taken term by term, and terms that diverge may cancel.
        why = "A plain integral has no value that could be found. Does it lack a density?"
        found = replace(found, verdict=Verdict.UNDECIDED, counterexample=None, diagnosis=why)
    return replace(found, read_as=claim.right)


def _unclaimed(claim: Claim) -> sp.Basic:
    """Where it says nothing: outside its condition, and at the break points of a function."""
    forms = [with_ifs(side, claim.arguments) for side in (claim.left, claim.right)]
    breaks = [sp.Eq(node.args[0], 0) for form in forms for node in form.atoms(If)]
    return sp.Or(sp.to_nnf(~claim.when), *breaks)
