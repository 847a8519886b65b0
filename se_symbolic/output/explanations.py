"""A derivation, rule by rule, as text or as LaTeX for an appendix."""

from collections.abc import Sequence

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.steps import RuleUse
from se_symbolic.output.display import Line, as_text_lines, in_words, tex_rows
from se_symbolic.output.layout import wrapped
from se_symbolic.syntax.tex import Tex
from se_symbolic.syntax.text import text

Cases = Sequence[tuple[sp.Basic, Sequence[RuleUse]]]


def _parameters(law: Gaussian) -> tuple[sp.Basic, ...]:
    if len(law.variables) == 1:
        return law.variables[0], law.means[0], law.covariance[0][0]
    return sp.Tuple(*law.variables), sp.Tuple(*law.means), sp.Tuple(*law.covariance)


def law_text(law: Gaussian) -> str:
    return "{} ~ N({}, {})".format(*map(text, _parameters(law)))


def law_tex(law: Gaussian, tex: Tex) -> str:
    variables, means, covariance = map(tex, _parameters(law))
    if law.variables[1:]:
        rows = r" \\ ".join(" & ".join(map(tex, row)) for row in law.covariance)
        covariance = rf"\begin{{pmatrix}} {rows} \end{{pmatrix}}"
    return rf"{variables} \sim \mathcal{{N}}\left({means}, {covariance}\right)"


def steps_text(title: str, cases: Cases) -> str:
    out = []
    for condition, steps in cases:
        out.append(
            wrapped(
                f"Deriving {title}"
                + ("" if condition == sp.true else f", when {in_words(condition)}")
            )
        )
        for number, step in enumerate(steps, start=1):
            under = f", for {law_text(step.law)}"
            out += [
                wrapped(f"{number}. {step.rule}{under}", "", "   "),
                as_text_lines([Line(step.sides)]),
            ]
    return "\n".join(out)


def steps_tex(title: str, cases: Cases, tex: Tex) -> str:
    out = []
    for condition, steps in cases:
        out.append(
            rf"\paragraph{{Deriving ${title}$.}}"
            + ("" if condition == sp.true else f" When ${tex(condition)}$:")
        )
        for step in steps:
            under = f", for ${law_tex(step.law, tex)}$"
            rows = " \\\\\n".join(f"  {row}" for row, _ in tex_rows([Line(step.sides)], tex))
            out.append(
                f"{step.rule[0].upper()}{step.rule[1:]}{under}:\n\\begin{{align*}}\n{rows}\n\\end{{align*}}"
            )
    return "\n".join(out)


def steps_json(cases: Cases) -> dict[str, list[dict[str, object]]]:
    steps: list[dict[str, object]] = [
        {"when": text(condition), "rule": step.rule, "sides": list(map(text, step.sides))}
        for condition, steps in cases
        for step in steps
    ]
    return {"steps": steps} if steps else {}
