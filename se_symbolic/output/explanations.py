"""A derivation in steps, as text or as LaTeX for an appendix."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.expressions.expectation import Law
from se_symbolic.expressions.symbols import W, private
from se_symbolic.models.explanation import Case, half_line_moments
from se_symbolic.output.display import ShownLine, as_text_lines
from se_symbolic.output.layout import paragraphs, wrapped
from se_symbolic.output.typeset import display, prose
from se_symbolic.syntax.notation import Use
from se_symbolic.syntax.tex import Tex
from se_symbolic.syntax.text import text

Words = Sequence[str | sp.Basic | ShownLine]  # prose, with formulas in it
_LEVEL, _IN_TEX = private("u"), private("level of a half-line")
POLE = private("pole", positive=True)
_OPENINGS = {
    "linearity": "By linearity",
    "parity": "By parity",
    "parity and identities": "By parity and identities",
    "Stein's lemma": "By Stein's lemma",
    "derivative with its jumps": "Counting any jumps of the function",
    "split at the break points": "Splitting at the break points",
    "complete the square": "Completing the square",
    "characteristic function": "By the characteristic function",
    "regression": "Given one variable the others are normal, so",
    "conditioning": "Conditioning on one variable",
    "no closed form": "With no closed form",
}


@dataclass(frozen=True)
class Paragraph:
    rule: str
    words: Words
    line: ShownLine | None = None


Sections = Mapping[sp.Expr, Sequence[Paragraph]]  # by what they derive


def in_steps(cases: Sequence[Case], is_mixture: bool = False) -> list[Paragraph]:
    found = []
    if is_mixture and any(case.steps for case in cases):
        words = "It is a weighted sum over the components of the prior, each taken in turn."
        found.append(Paragraph("components", [words]))
    for case in cases:
        law = None
        for step in case.steps:
            opening = _OPENINGS.get(step.rule, f"As a {step.rule}".replace("a or", "an or"))
            under = [] if step.law == law or not step.law.variables else [", for ", *_law(step.law)]
            law = step.law
            found.append(
                Paragraph(step.rule, [opening, *under, ","], ShownLine(step.sides, when=case.when))
            )
    return found


def _law(law: Gaussian) -> Iterator[str | ShownLine]:
    """Each variable given those before it."""
    for at, (name, mean, variance) in enumerate(law.in_turn()):
        is_given = mean.has(*law.variables)
        yield from [" and, given it, " if is_given and variance != 0 else " and "] if at else []
        yield (
            ShownLine((name, mean), ":=")
            if variance == 0
            else ShownLine((name, Law("gaussian", mean, variance)), "~")
        )


def lemma(cases: Sequence[Case]) -> list[Paragraph]:
    degrees = [case.degree for case in cases if case.degree is not None]
    if not degrees:
        return []
    words: list[str | sp.Basic | ShownLine] = [
        "For a standard normal ",
        W,
        ", integration by parts gives ",
    ]
    for left, right in half_line_moments(max(degrees), W, _LEVEL):
        words += [ShownLine((left, right)), ", "]
    words.append(
        "and so the mean of a polynomial on an interval, once its variable is standardised and "
        "any other is regressed on it."
    )
    return [Paragraph("moments on a half-line", words)]


def _joined(words: Words, formula: Callable[[sp.Basic | ShownLine], str]) -> str:
    return "".join(word if isinstance(word, str) else formula(word) for word in words)


def _in_text(formula: sp.Basic | ShownLine) -> str:
    if not isinstance(formula, ShownLine):
        return text(formula)
    return f" {formula.relation} ".join(map(text, formula.sides)).replace("gaussian(", "N(")


def steps_text(
    common: Sequence[Paragraph], sections: Sections, names: Mapping[sp.Expr, str]
) -> str:
    def written(steps: Sequence[Paragraph]) -> Iterator[str]:
        for step in steps:
            yield wrapped(_joined(step.words, _in_text))
            yield from [as_text_lines([step.line])] if step.line else []

    titled = [
        "\n".join([f"Deriving {names.get(left) or text(left)}", *written(steps)])
        for left, steps in sections.items()
    ]
    return paragraphs("\n".join(written(common)), *titled)


def steps_latex(common: Sequence[Paragraph], sections: Sections, tex: Tex, room: float) -> str:
    tex = Tex(tex.notation.with_helpers([Use(_IN_TEX.name, ("u", "c")), Use(POLE.name, ("z",))]))

    def inline(formula: sp.Basic | ShownLine) -> str:
        if not isinstance(formula, ShownLine):
            return f"${tex.flat(formula)}$"
        relation = r"\sim" if formula.relation == "~" else formula.relation
        return (
            "$"
            + f" {relation} ".join(
                tex.flat(side.xreplace({_LEVEL: _IN_TEX})) for side in formula.sides
            )
            + "$"
        )

    def written(steps: Sequence[Paragraph]) -> Iterator[str]:
        for step in steps:
            yield prose(_joined(step.words, inline))
            yield from [display([step.line], tex, room, ".")] if step.line else []

    titled = [
        "\n".join([rf"\paragraph{{Deriving ${tex.flat(left)}$.}}", *written(steps)])
        for left, steps in sections.items()
    ]
    return paragraphs("\n".join(written(common)), *titled)


def steps_json(steps: Sequence[Paragraph]) -> dict[str, list[dict[str, object]]]:
    listed: list[dict[str, object]] = [
        {
            "when": text(step.line.when if step.line else sp.true),
            "rule": step.rule,
            "text": _joined(step.words, _in_text),
            "sides": list(map(text, step.line.sides if step.line else ())),
        }
        for step in steps
    ]
    return {"steps": listed} if listed else {}
