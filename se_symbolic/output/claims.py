"""Verdicts on claims."""

from collections.abc import Callable
from textwrap import indent, shorten
from typing import Any

import mpmath
import sympy as sp

from se_symbolic.claims.checking import Check
from se_symbolic.claims.entries import MEAN, RELATION, Definition
from se_symbolic.claims.judging import Judgement, Verdict
from se_symbolic.claims.vocabulary import EXPECTATION
from se_symbolic.output.display import ShownLine, as_text_lines, conditions_text
from se_symbolic.output.layout import notes, paragraphs, wrapped
from se_symbolic.output.numbers import decimal, exact
from se_symbolic.results import as_json, as_text
from se_symbolic.syntax.tex import Tex
from se_symbolic.syntax.tex_source import Place
from se_symbolic.syntax.text import text

_EXCERPT = 60  # characters of a skipped formula
_VARIANCES = ("tau**2", "sigma**2")  # shown by their names


def _counterexample(
    claim: Judgement, name: Callable[[sp.Symbol], str] = text
) -> dict[str, Any] | None:
    trial = claim.counterexample
    if trial is None:
        return None
    true, claimed = (side and side.value for side in (trial.true, trial.claimed))
    # As many digits as it takes to show the difference. If none do, it is given too.
    digits = next((d for d in (10, 15, 20) if _look_different(true, claimed, d - 2)), None)
    shown = digits or claim.digits
    found: dict[str, Any] = {
        "at": {
            name(symbol): exact(value, 30) if value.is_Rational and value.q > 10 else text(value)
            for symbol, value in trial.point.values.items()
        },
        "true": None if true is None else decimal(true, shown),
        "claimed": None if claimed is None else decimal(claimed, shown),
    }
    if not digits and trial.gap:
        found["difference"] = decimal(trial.gap.value, 5)
    return found


def _look_different(true: mpmath.mpf | None, claimed: mpmath.mpf | None, digits: int) -> bool:
    return true is None or claimed is None or decimal(true, digits) != decimal(claimed, digits)


def _sentences(claim: Judgement, tex: Tex) -> list[str]:
    """A document's claims are answered in its own notation."""

    def name(symbol: sp.Symbol) -> str:
        return tex.plain(symbol) if claim.place else symbol.name

    kind = "fixed point" if claim.verdict is Verdict.AT_FIXED_POINTS else "point"
    tested = f"{claim.points} {kind}{'' if claim.points == 1 else 's'} to {claim.digits} digits"
    found = _counterexample(claim, name)
    if found:
        at = ", ".join(f"{key} = {value}" for key, value in found["at"].items())
        claimed = f"gives {found['claimed']}" if found["claimed"] else "has no real value"
        true = (
            f"the true value is {found['true']}"
            if found["true"]
            else "the true mean diverges as far as it is probed"
        )
        first = f"differs: {f'at {at} ' if at else ''}{true}, and the claim {claimed}."
        if "difference" in found:
            first += f" The first less the second is {found['difference']}."
    else:
        first = {
            "proved": "proved: the difference reduces to zero"
            + (f", and it matches at {tested}" if claim.points else "")
            + ".",
            "agrees": f"agrees: it matches at {tested}. That is not a proof.",
            "holds at fixed points": f"holds at fixed points: it matches at {tested}, "
            "and not for a general state.",
            "undecided": "undecided: it was neither confirmed nor refuted.",
        }[claim.verdict]
    kept = ", ".join(f"{name(symbol)} = {text(value)}" for symbol, value in claim.kept.items())
    return [
        first,
        *filter(None, [claim.diagnosis, kept and f"The given values were kept: {kept}."]),
    ]


def _claim_text(number: int, claim: Judgement, tex: Tex) -> str:
    title = f"Claim {number}" + (f", {claim.place}" if claim.place else "")
    if claim.left is None:
        lines = [str(claim.text), f"undecided: it cannot be read. {claim.diagnosis}"]
        return "\n".join([title, *[wrapped(line, "  ") for line in lines]])
    left = None
    if claim.name == EXPECTATION:
        left = "claim"
    elif claim.name not in (MEAN, RELATION) and text(claim.left) in (claim.name, *_VARIANCES):
        left = claim.name
    read = as_text_lines([ShownLine((claim.left, claim.read_as), name=left)])
    lines = [f"{title}, read as", read]
    if claim.place and claim.text:
        lines = [title, wrapped(claim.text, "  ", "    "), "  read as", indent(read, "  ")]
    return "\n".join([*lines, *[wrapped(s, "  ") for s in _sentences(claim, tex)]])


def _defined(definition: Definition) -> str:
    return f"{definition.name} {definition.relation} {text(definition.value)}"


def _listed(title: str, items: list[tuple[Place | None, str]]) -> str | None:
    lines = [wrapped(f"{place}: {item}" if place else item, "  ", "  ") for place, item in items]
    return "\n".join([title, *lines]) if items else None


def _where(place: Place | None) -> dict[str, Any]:
    return {"line": place and place.line, "file": place and place.file}


@as_text.register
def _(result: Check) -> str:
    tex = Tex(result.notation)
    blocks = [
        _claim_text(number, claim, tex) for number, claim in enumerate(result.claims, start=1)
    ]
    wrong, first = result.first_wrong, None
    if wrong and result.claims[1:]:
        first = f"The first wrong line is claim {result.claims.index(wrong) + 1}, for {wrong.name}"
        first += f", on {wrong.place}." if wrong.place else "."
    skipped = [
        (entry.place, f"{shorten(entry.text, _EXCERPT, placeholder=' ...')} ({entry.reason})")
        for entry in result.skipped
    ]
    return paragraphs(
        *blocks or ["No claim was found, so nothing was checked."],
        _listed("Definitions", [(entry.place, _defined(entry)) for entry in result.definitions]),
        _listed("Skipped", skipped),
        conditions_text(result.assumed),
        first,
        notes(result.notes),
    )


@as_json.register
def _(result: Check) -> dict[str, Any]:
    claims = [
        {
            "name": claim.name,
            **_where(claim.place),
            "text": claim.text,
            "read_as": None if claim.left is None else text(claim.read_as),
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
        "definitions": [
            {**_where(entry.place), "read_as": _defined(entry)} for entry in result.definitions
        ],
        "skipped": [
            {**_where(entry.place), "text": entry.text, "reason": entry.reason}
            for entry in result.skipped
        ],
        "verdict": result.verdict,
        "first_wrong": result.first_wrong and result.claims.index(result.first_wrong) + 1,
        "assumed": list(map(text, result.assumed)),
        "notes": list(result.notes),
    }
