"""A whole calculation or document: each claim judged as its author meant it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import sympy as sp

from se_symbolic.claims.entries import Claim, Definition, Skipped, Unread
from se_symbolic.claims.judging import Judgement, judged
from se_symbolic.claims.reading import ClaimReader
from se_symbolic.claims.reference import Reference, Vocabulary
from se_symbolic.claims.stationary import may_be_stationary
from se_symbolic.errors import Error, InputError
from se_symbolic.expressions.switches import If, with_ifs
from se_symbolic.numerics.doubts import collecting
from se_symbolic.results import Numerical

_STATIONARY = (
    "With no step index it may be an equation for the fixed points, and those cannot be judged. "
    "Write the index t if it is about every step."
)


@dataclass(frozen=True, repr=False)
class Check(Numerical):
    """`verdict` is the worst of the claims', and `first_wrong` the first one that differs."""

    claims: tuple[Judgement, ...]
    assumed: tuple[sp.Basic, ...]  # conditions that came with the claims
    notes: tuple[str, ...]
    definitions: tuple[Definition, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    numerical_doubts: tuple[str, ...] = ()
    accuracy_of = "Accuracy of the values compared"

    @property
    def verdict(self) -> str:
        verdicts = {claim.verdict for claim in self.claims} or {"undecided"}
        return next(v for v in ("differs", "undecided", "agrees", "proved") if v in verdicts)

    @property
    def first_wrong(self) -> Judgement | None:
        return next((claim for claim in self.claims if claim.verdict == "differs"), None)

    @property
    def doubts(self) -> tuple[str, ...] | None:
        is_numerical = any(claim.verdict in ("agrees", "differs") for claim in self.claims)
        return self.numerical_doubts if is_numerical else None


def check(
    vocabulary: Vocabulary,
    reference_for: Callable[[Collection[sp.Symbol], Collection[sp.Basic]], Reference],
    given: Any,
    latex: bool,
) -> Check:
    reader = ClaimReader(vocabulary)
    reader.read(given, latex)
    if not reader.claims and not reader.has_document:
        raise InputError(
            'There is no claim to check. Give one, such as --claim "tau2 = 9*sigma**2/4".'
        )
    references = cache(reference_for)

    def verdict(claim: Claim) -> Judgement:
        assumed = (*reader.assumed, *claim.assumed)
        named = (
            sp.Tuple(claim.right, claim.when, *claim.assumed).free_symbols
            & reader.meanings.parameters
        )
        references(frozenset(), ())  # a fault of the problem is not one of the claim
        try:
            return _as_meant(vocabulary, references(frozenset(named), assumed), claim)
        except Error as error:
            if claim.place is None:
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
            doubts |= raised if found.verdict in ("agrees", "differs") else {}
            if entry.arguments and found.verdict in ("proved", "agrees"):
                name = f"{entry.name}({', '.join(map(str, entry.arguments))})"
                definitions.append(Definition(entry.place, name, ":=", entry.right))
            else:
                claims.append(replace(found, place=entry.place))
    assumed = [*reader.assumed, *[c for claim in reader.claims for c in claim.assumed]]
    return Check(
        tuple(claims),
        tuple(dict.fromkeys(assumed)),
        tuple(dict.fromkeys(reader.notes)),
        tuple(definitions),
        tuple(skipped),
        tuple(doubts),
    )


def _undecided(name: str, left: sp.Expr, right: sp.Expr, reason: str) -> Judgement:
    return Judgement(name, left, right, "undecided", 0, 0, {}, diagnosis=reason)


def _as_meant(vocabulary: Vocabulary, reference: Reference, claim: Claim) -> Judgement:
    """A counterexample counts only if it is one to what the author meant."""
    if claim.arguments and reference.resolved(claim.left) == reference.resolved(claim.right):
        return Judgement(claim.name, claim.left, claim.right, "proved", 0, 0, reference.kept)
    reference = replace(
        reference,
        variables=(*reference.variables, *claim.arguments),
        domain=(*reference.domain, *claim.domain),
    )
    found = judged(reference, claim)
    if found.verdict == "differs" and (unclaimed := _unclaimed(claim)) != sp.false:
        elsewhere = sp.Piecewise((claim.left, unclaimed), (claim.right, True))
        found = replace(judged(reference, replace(claim, right=elsewhere)), diagnosis=None)
    found = replace(found, read_as=claim.right)
    if found.verdict != "differs":
        return found
    doubt = claim.doubt
    if not doubt and not claim.stepped and may_be_stationary(vocabulary, reference, claim):
        doubt = _STATIONARY
    if not doubt:
        return found
    why = f"It is not true in general. {doubt}"
    return replace(found, verdict="undecided", counterexample=None, diagnosis=why)


def _unclaimed(claim: Claim) -> sp.Basic:
    """Where it says nothing: outside its condition, and at the break points of a function."""
    forms = [with_ifs(side, claim.arguments) for side in (claim.left, claim.right)]
    breaks = [sp.Eq(node.args[0], 0) for form in forms for node in form.atoms(If)]
    return sp.Or(sp.to_nnf(~claim.when), *breaks)
