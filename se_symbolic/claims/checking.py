"""A whole calculation or document: each claim judged as its author meant it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import sympy as sp

from se_symbolic.claims.entries import Claim, Definition, Skipped, Unread
from se_symbolic.claims.intent import Judge
from se_symbolic.claims.judging import Judgement, Verdict
from se_symbolic.claims.reading import ClaimReader
from se_symbolic.claims.reference import NotReal, Reference, gaussian_reference, model_reference
from se_symbolic.claims.stationary import FixedPointCache
from se_symbolic.claims.vocabulary import Vocabulary, gaussian_vocabulary, model_vocabulary
from se_symbolic.errors import Error, InputError
from se_symbolic.models.gaussian_problem import GaussianProblem
from se_symbolic.models.model import Model
from se_symbolic.numerics.doubts import collecting
from se_symbolic.results import Numerical
from se_symbolic.syntax.notation import Notation

_NUMERICAL = (Verdict.DIFFERS, Verdict.AT_FIXED_POINTS, Verdict.AGREES)


@dataclass(frozen=True, repr=False)
class Check(Numerical):
    """`verdict` is the worst of the claims', and `first_wrong` the first one that differs."""

    claims: tuple[Judgement, ...]
    assumed: tuple[sp.Basic, ...]  # conditions that came with the claims
    notes: tuple[str, ...]
    notation: Notation
    definitions: tuple[Definition, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    numerical_doubts: tuple[str, ...] = ()
    accuracy_of = "Accuracy of the values compared"

    @property
    def verdict(self) -> Verdict:
        verdicts = {claim.verdict for claim in self.claims} or {Verdict.UNDECIDED}
        return next(v for v in Verdict if v in verdicts)

    @property
    def first_wrong(self) -> Judgement | None:
        return next((claim for claim in self.claims if claim.verdict is Verdict.DIFFERS), None)

    @property
    def doubts(self) -> tuple[str, ...] | None:
        is_numerical = any(claim.verdict in _NUMERICAL for claim in self.claims)
        return self.numerical_doubts if is_numerical else None


def check_model(model: Model, given: Any, latex: bool) -> Check:
    references = partial(model_reference, model)
    return _check(model_vocabulary(model), references, given, latex, FixedPointCache(model))


def check_expectation(problem: GaussianProblem, given: Any, latex: bool) -> Check:
    return _check(gaussian_vocabulary(problem), partial(gaussian_reference, problem), given, latex)


def _check(
    vocabulary: Vocabulary,
    reference_for: Callable[[Collection[sp.Symbol], Collection[sp.Basic]], Reference],
    given: Any,
    latex: bool,
    points: FixedPointCache | None = None,
) -> Check:
    reader = ClaimReader(vocabulary)
    reader.read(given, latex)
    if not reader.claims and not reader.has_document:
        raise InputError(
            'There is no claim to check. Give one, such as --claim "tau2 = 9*sigma**2/4".'
        )
    references, judge = cache(reference_for), Judge(vocabulary, points)

    def verdict(claim: Claim) -> Judgement:
        assumed = (*reader.assumed, *claim.assumed)
        named = (
            sp.Tuple(claim.right, claim.when, *claim.assumed).free_symbols & vocabulary.parameters
        )
        references(frozenset(), ())  # a fault of the problem is not one of the claim
        try:
            found = judge.verdict(references(frozenset(named), assumed), claim)
            if found.verdict is Verdict.DIFFERS and claim.case:
                return judge.in_its_case(references(frozenset(named), assumed), claim, found)
            return found
        except Error as error:
            if claim.place is None and not isinstance(error, NotReal):
                raise
            return _undecided(claim.name, claim.left, claim.right, str(error))

    claims, definitions, skipped = [], [], []
    doubts: dict[str, None] = {}
    for entry in reader.entries:
        if isinstance(entry, Definition):
            definitions.append(entry)
        elif isinstance(entry, Skipped):
            skipped.append(entry)
        elif isinstance(entry, Unread):
            found = _undecided(entry.name, None, None, entry.reason)
            claims.append(replace(found, place=entry.place, text=entry.text))
        else:
            with collecting() as raised:
                found = verdict(entry)
            doubts |= raised if found.verdict in _NUMERICAL else {}
            if entry.arguments and found.verdict.is_right:
                name = f"{entry.name}({', '.join(map(str, entry.arguments))})"
                definitions.append(Definition(entry.place, name, ":=", entry.right, entry.text))
            else:
                claims.append(replace(found, place=entry.place, text=entry.text))
    assumed = [*reader.assumed, *[c for claim in reader.claims for c in claim.assumed]]
    return Check(
        tuple(claims),
        tuple(dict.fromkeys(assumed)),
        tuple(dict.fromkeys(reader.notes)),
        vocabulary.notation,
        tuple(definitions),
        tuple(skipped),
        tuple(doubts),
    )


def _undecided(name: str, left: sp.Expr, right: sp.Expr, reason: str) -> Judgement:
    return Judgement(name, left, right, Verdict.UNDECIDED, 0, 0, {}, diagnosis=reason)
