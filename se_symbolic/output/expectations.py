"""The results of `expect` and `stein`."""

from dataclasses import replace
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.steps import Mean
from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.complex import Field, is_complex
from se_symbolic.expressions.symbols import NORMALS, symbol, unused
from se_symbolic.models.explanation import Case, explained
from se_symbolic.models.gaussian_problem import GaussianProblem
from se_symbolic.numerics.expectations import Expectation, Stein
from se_symbolic.output.abbreviations import Abbreviations
from se_symbolic.output.display import ShownLine, as_text_lines, conditions_text
from se_symbolic.output.explanations import (
    Paragraph,
    Sections,
    in_steps,
    lemma,
    steps_json,
    steps_latex,
    steps_text,
)
from se_symbolic.output.glossary import ARGUMENTS, named_functions, sentences, with_helpers
from se_symbolic.output.laws import listed
from se_symbolic.output.layout import notes, paragraphs, wrapped
from se_symbolic.output.numbers import in_json, in_tex, shown
from se_symbolic.output.statements import statements
from se_symbolic.output.typeset import Block, block_latex, for_notebook
from se_symbolic.results import Look, as_figure, as_json, as_latex, as_text
from se_symbolic.shortening.formulas import shortened
from se_symbolic.syntax.notation import Use
from se_symbolic.syntax.tex import Tex
from se_symbolic.syntax.text import text
from se_symbolic.systems.system import Function, Quantity, Variable

Parts = dict[sp.Expr, Expectation]  # by their left sides
_SLOPES, _RESIDUALS = (r"\alpha", r"\beta", r"\kappa"), ("r^2", r"\varsigma^2")


def _parts(result: Expectation | Stein) -> Parts:
    if isinstance(result, Expectation):
        parts = {Mean.kept(result.problem.expr): result}
    else:
        problem = result.residual.problem
        variables, taken = problem.law.variables, _names(problem)
        names = [f"slope_{v.name}" if variables[1:] else "slope" for v in variables]
        lefts = [unused(symbol(name), taken) for name in (*names, "residual")]
        parts = dict(zip(lefts, (*result.slopes, result.residual), strict=True))
    for part in parts.values():
        _check_names(part)
    return parts


def _names(problem: GaussianProblem) -> list[sp.Symbol]:
    """Of all that the user has named."""
    calls = atoms(problem.expr, AppliedUndef)
    named = (*problem.parameters, *problem.expr.free_symbols, *problem.law.variables)
    return [symbol(part.name) for part in (*named, *problem.lines, *calls)]


def _check_names(part: Expectation) -> None:
    clashing = {s.name for s in part.problem.parameters} & {normal.name for normal in NORMALS}
    if clashing and not part.closed:
        raise InputError(
            f"{min(clashing)} is reserved for the standard normal inside E(...). Rename the "
            "parameter."
        )


def _lines(parts: Parts) -> list[list[ShownLine]]:
    *_, last = parts.values()
    taken = [name.name for name in _names(last.problem)]
    lefts = {sp.Dummy(real=True) if not left.is_Symbol else left: left for left in parts}
    found = shortened(
        [(s, parts[left].derived.expr) for s, left in lefts.items()], last.facts, taken
    )
    names, lines = Abbreviations([*taken, *found.helpers]), list[list[ShownLine]]([[]])
    for side, formula in found.lines.items():
        definitions, expr = names.shorten(formula)
        if side in lefts:
            lines[-1] += [*definitions, ShownLine((lefts[side], expr), name=text(lefts[side]))]
            lines.append([])
        else:
            lines[-1] += [*definitions, ShownLine((side, expr), ":=")]
    return lines[:-1]


def _declared(parts: Parts) -> list[Variable]:
    """The random variables that the equations add."""
    problem = next(iter(parts.values())).problem
    return [line for line in problem.lines if isinstance(line, Variable)]


def _conditions(parts: Parts) -> list[sp.Basic]:
    return list(dict.fromkeys(c for part in parts.values() for c in part.derived.conditions))


def _heading(result: Expectation | Stein, parts: Parts) -> str:
    problem = next(iter(parts.values())).problem
    laws = [_law_text(problem.law), *[s for v in _declared(parts) for s in statements(v)]]
    values = ", ".join(f"{name} = {text(value)}" for name, value in problem.values.items())
    opening = "For"
    if isinstance(result, Stein):
        opening = f"Stein decomposition of {text(problem.expr)}, for"
    ending = f", with the value at {values}" if values else ""
    return wrapped(f"{opening} {'; '.join(laws)}{ending}", "", "  ")


@as_text.register
def _(result: Expectation | Stein) -> str:
    parts = _parts(result)
    problem, body = next(iter(parts.values())).problem, []
    for lines, part in zip(_lines(parts), parts.values(), strict=True):
        body.append(as_text_lines(lines))
        if part.estimate and not part.derived.expr.is_Integer:
            body.append(f"      = {shown(part.estimate, part.digits)}")
    kind = "standard" if problem.field is Field.REAL else "standard circular"
    is_open = not all(part.closed for part in parts.values())
    open_note = [f"In E(...), W and W2 are independent {kind} normals."] if is_open else []
    more = result.simulation if isinstance(result, Stein) else result.claims
    return paragraphs(
        "\n".join([_heading(result, parts), *body]),
        conditions_text(_conditions(parts)),
        notes([*open_note, *problem.notes]),
        steps_text(*_explanation(parts), {}),
        more and as_text(more),
    )


def _law_text(law: Gaussian) -> str:
    whole = (law.variables, law.means, law.covariance)
    single = (law.variables[0], law.means[0], law.covariance[0][0])
    name = "CN" if is_complex(law.variables[0]) else "N"
    return "{1} ~ {0}({2}, {3})".format(name, *map(text, whole if law.variables[1:] else single))


def _cases(part: Expectation) -> list[Case]:
    if part.problem.field is Field.COMPLEX:  # its steps are in variables that have no name here
        return []
    return explained(part.derived, part.problem.scope.functions, part.problem.facts())


def _explanation(parts: Parts) -> tuple[list[Paragraph], Sections]:
    cases = {left: _cases(part) for left, part in parts.items()}
    sections = {left: steps for left, own in cases.items() if (steps := in_steps(own))}
    return lemma([case for own in cases.values() for case in own]), sections


def _block(result: Expectation | Stein) -> Block:
    parts = _parts(result)
    problem, names = next(iter(parts.values())).problem, [left for left in parts if left.is_Symbol]
    variables = problem.law.variables
    uses = [
        Use(
            name.name,
            tuple(rf"{letter}_{{{i}}}" if variables[1:] else letter for letter in _SLOPES),
        )
        for i, name in enumerate(names[:-1], start=1)
    ]
    uses += [Use(name.name, _RESIDUALS) for name in names[-1:]]
    tex = Tex(problem.notation.with_helpers([*uses, *ARGUMENTS]))
    equations, definitions = [], [_own_line(line) for line in problem.lines if _is_formula(line)]
    for (*helpers, line), part in zip(_lines(parts), parts.values(), strict=True):
        is_rounded = part.estimate and not part.derived.expr.is_Rational
        value = in_tex(shown(part.estimate, part.digits)) if part.estimate and is_rounded else None
        equations += [*helpers, replace(line, value=value)]
    equations, helpers, tex = with_helpers(equations, tex)
    definitions += helpers
    given = [ShownLine((problem.expr, *[variable.law for variable in _declared(parts)]))]
    definitions += named_functions([*given, *equations, *definitions], tex)
    said = sentences([*given, *equations, *definitions], _declared(parts), {}, tex, problem.law)
    if names:
        linear = sp.Add(
            *[
                name * (v - m)
                for name, v, m in zip(names, variables, problem.law.means, strict=False)
            ]
        )
        slopes = listed([f"${tex(name)}$" for name in names[:-1]])
        function, removed, plural = (
            tex.flat(problem.expr),
            tex.flat(linear),
            "s" if variables[1:] else "",
        )
        said.append(
            f"The function ${function}$ has the mean slope{plural} {slopes}, and "
            f"${tex(names[-1])}$ is its mean square once ${removed}$ is removed."
        )
    conditions = _conditions(parts)
    if assumed := [f"${tex.flat(c)}$" for c in problem.assumed]:
        said.append(f"We assume {listed(assumed)}.")
    values = [f"${tex(name)} = {tex.flat(value)}$" for name, value in problem.values.items()]
    if values and any(line.value for line in equations):
        said.append(f"The numerical value is for {listed(values)}.")
    return Block(
        equations, definitions, [c for c in conditions if c not in problem.assumed], said, tex
    )


def _is_formula(line: Function | Quantity | Variable) -> bool:
    return not isinstance(line, Variable) or line.formula is not None


def _own_line(line: Function | Quantity | Variable) -> ShownLine:
    if isinstance(line, Function):
        return ShownLine((line(*line.variables), line.given), ":=")
    return ShownLine((line.symbol, line.formula), ":=")


@as_latex.register
def _(result: Expectation | Stein) -> str:
    return for_notebook(_block(result))


def expectation_latex(result: Expectation | Stein, room: float) -> str:
    block = _block(result)
    return paragraphs(
        block_latex(block, room), steps_latex(*_explanation(_parts(result)), block.tex, room)
    )


@as_json.register
def _(result: Expectation) -> dict[str, Any]:
    _check_names(result)
    return {
        "expr": text(result.shown),
        "closed": result.closed,
        "conditions": list(map(text, result.derived.conditions)),
        **in_json({"value": result.estimate}, result.digits),
        **steps_json([*lemma(cases := _cases(result)), *in_steps(cases)]),
        **(as_json(result.claims) if result.claims else {}),
        "notes": [*result.problem.notes, *(result.claims.notes if result.claims else ())],
    }


@as_json.register
def _(result: Stein) -> dict[str, Any]:
    simulated = as_json(result.simulation) if result.simulation else {}
    return {
        "slopes": list(map(as_json, result.slopes)),
        "residual": as_json(result.residual),
        **simulated,
    }


@as_figure.register
def _(result: Stein, look: Look) -> Any:
    from se_symbolic.output.plots.diagnostics import residual

    return residual(result, look)
