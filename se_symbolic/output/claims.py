"""Verdicts on claims."""

from typing import Any

from se_symbolic.claims.judging import Check, Judgement
from se_symbolic.claims.reference import EXPECTATION
from se_symbolic.output.display import Line, as_text_lines, conditions_text
from se_symbolic.output.layout import notes, paragraphs, wrapped
from se_symbolic.output.numbers import decimal, exact
from se_symbolic.results import as_json, as_text
from se_symbolic.syntax.text import text


def _counterexample(claim: Judgement) -> dict[str, Any] | None:
    trial = claim.counterexample
    if trial is None:
        return None
    true, claimed = trial.true.value, trial.claimed and trial.claimed.value
    # As many digits as it takes to show the difference.
    digits = next(
        (
            d
            for d in (10, 15, 20)
            if claimed is None or decimal(true, d - 2) != decimal(claimed, d - 2)
        ),
        claim.digits,
    )
    return {
        "at": {
            name.name: text(value) if value.q <= 10 else exact(value, 30)
            for name, value in trial.point.values.items()
        },
        "true": decimal(true, digits),
        "claimed": None if claimed is None else decimal(claimed, digits),
    }


def _sentences(claim: Judgement) -> list[str]:
    tested = f"{claim.points} point{'s' * (claim.points != 1)} to {claim.digits} digits"
    found = _counterexample(claim)
    if found:
        at = ", ".join(f"{name} = {value}" for name, value in found["at"].items())
        claimed = f"gives {found['claimed']}" if found["claimed"] else "has no real value"
        true = f"the true value is {found['true']}"
        first = f"differs: {f'at {at} ' if at else ''}{true}, and the claim {claimed}."
    else:
        first = {
            "proved": "proved: the difference reduces to zero"
            + f", and it matches at {tested}" * bool(claim.points)
            + ".",
            "agrees": f"agrees: it matches at {tested}. That is not a proof.",
            "undecided": "undecided: it could be neither proved nor tested enough.",
        }[claim.verdict]
    kept = ", ".join(f"{name} = {text(value)}" for name, value in claim.kept.items())
    return [
        first,
        *filter(None, [claim.diagnosis, kept and f"The given values were kept: {kept}."]),
    ]


@as_text.register
def _(result: Check) -> str:
    blocks = []
    for number, claim in enumerate(result.claims, start=1):
        left = (
            "claim"
            if claim.name == EXPECTATION
            else claim.name
            if text(claim.left) in (claim.name, "tau**2", "sigma**2")
            else None
        )
        read = as_text_lines([Line((claim.left, claim.read_as), name=left)])
        blocks.append(
            "\n".join(
                [f"Claim {number}, read as", read, *[wrapped(s, "  ") for s in _sentences(claim)]]
            )
        )
    wrong = result.first_wrong
    first = (
        wrong
        and result.claims[1:]
        and f"The first wrong line is claim {result.claims.index(wrong) + 1}, for {wrong.name}."
    )
    return paragraphs(*blocks, conditions_text(result.assumed), first or None, notes(result.notes))


@as_json.register
def _(result: Check) -> dict[str, Any]:
    claims = [
        {
            "name": claim.name,
            "read_as": text(claim.read_as),
            "verdict": claim.verdict,
            "points": claim.points,
            "digits": claim.digits,
            "kept": {name.name: text(value) for name, value in claim.kept.items()},
            "counterexample": _counterexample(claim),
            "diagnosis": claim.diagnosis,
        }
        for claim in result.claims
    ]
    return {
        "claims": claims,
        "verdict": result.verdict,
        "first_wrong": result.first_wrong and result.claims.index(result.first_wrong) + 1,
        "assumed": list(map(text, result.assumed)),
        "notes": list(result.notes),
    }
