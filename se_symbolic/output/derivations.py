"""Models and their derivations."""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from se_symbolic.expressions.description import Shape
from se_symbolic.expressions.expectation import Expect, is_closed
from se_symbolic.expressions.grouping import length
from se_symbolic.expressions.symbols import NORMALS, X, sigma, tau, x
from se_symbolic.models.derivation import Derivation
from se_symbolic.models.model import Model
from se_symbolic.models.system import Function, quantity, slot
from se_symbolic.output.abbreviations import Abbreviations
from se_symbolic.output.display import (
    Line,
    align,
    as_text_lines,
    conditions_row,
    conditions_text,
    for_notebook,
    tex_rows,
)
from se_symbolic.output.explanations import steps_json, steps_tex, steps_text
from se_symbolic.output.layout import notes, paragraphs, wrapped
from se_symbolic.results import as_json, as_latex, as_text
from se_symbolic.syntax.tex import Tex
from se_symbolic.syntax.text import text

_LONGEST_DERIVATIVE = 50  # past it a derivative helps no reader; JSON still has it


@as_text.register
def _(model: Model) -> str:
    given = {
        key: model.values.get(value, value) if key in ("delta", "noise") else value
        for key, value in model.settings.items()
    }
    keys = [
        f"{key} = {text(value) if isinstance(value, sp.Basic) else value}"
        for key, value in given.items()
    ]
    values = [
        f"{name} = {text(value)}" for name, value in model.values.items() if name.name not in given
    ]
    return wrapped(f"{model.kind.name}: " + "; ".join(keys + values), "", "  ")


def _function_lines(
    name: str, function: Function, found: Derivation, in_tex: bool
) -> Iterator[Line]:
    hat = sp.Function(f"{name}_hat")(*function.variables)
    prime = sp.Function(f"{name}_hat'")(x) if function.variables == (x,) else sp.Derivative(hat, x)
    # Where two break points coincide, either neighbouring case serves.
    cases = [
        (when, shape)
        for when, shape in found.functions[name]
        if not any(tie.has(sigma, tau) for tie in when.atoms(sp.Eq))
    ]
    if len(cases) > 1 or not function.given.is_Piecewise:
        yield Line((hat, function.given))
    for when, shape in cases:
        if shape.pieces.is_Piecewise and (
            len(shape.pieces.args) > 2 or function.given.is_Piecewise
        ):
            yield Line((hat, shape.pieces), when=when)
        elif function.given.is_Piecewise and len(cases) == 1:
            yield Line((hat, function.given))
        if length(shape.derivative) <= _LONGEST_DERIVATIVE:
            yield from _derivative_lines(prime, shape, when, in_tex)
    if function.factor is not None:
        number = found.results.get(str(function.divergence))
        free = (
            hat - (number.expr if number and number.expr.is_Rational else function.divergence) * x
        )
        used = free if function.factor == 1 else sp.Mul(function.factor, free, evaluate=False)
        yield Line((sp.Function(f"{name}_t" if in_tex else name)(*function.variables), used))


def _derivative_lines(prime: sp.Expr, shape: Shape, when: sp.Basic, in_tex: bool) -> Iterator[Line]:
    jumps = sp.Add(
        *[height * sp.DiracDelta(x - place, evaluate=False) for place, height in shape.jumps]
    )
    jumps += sp.Symbol("jumps") if shape.unlocated else 0
    if shape.derivative.is_Piecewise and jumps != 0 and not in_tex:
        yield Line((prime, shape.derivative), when=when)
        yield Line((prime, jumps), "+=")
    else:
        yield Line((prime, shape.derivative + jumps), when=when)


def _lines(found: Derivation, in_tex: bool) -> tuple[list[Line], list[Line], list[Line]]:
    """The functions, the random variables, and the recursion."""
    system = found.system
    functions = [
        line
        for name, f in system.functions.items()
        for line in _function_lines(name, f, found, in_tex)
    ]
    laws = [Line((slot(name), law), ":=") for name, law in system.laws.items()]
    names, equations = Abbreviations([name.name for name in found.model.parameters]), []
    for equation in system.equations:
        if equation.name in found.results:
            sides = [] if equation.meaning is None else [equation.meaning]
            expr = found.results[equation.name].expr
            # An integral over X that only spells out its meaning says nothing more.
            if not (
                sides and isinstance(expr, Expect) and expr.shown.has(X) and length(expr.shown) > 30
            ):
                definitions, expr = names.shorten(expr)
                equations += definitions
                sides.append(expr)
            equations.append(Line((quantity(equation.name), *sides), name=equation.name))
    return functions, laws, equations


def _normals(laws: list[Line], equations: list[Line]) -> list[sp.Symbol]:
    sides = sp.Tuple(*[side for line in laws + equations for side in line.sides])
    used = sides.free_symbols.union(*[node.shown.free_symbols for node in sides.atoms(Expect)])
    return [normal for normal in NORMALS if normal in used]


def _remarks(found: Derivation) -> list[str]:
    remarks = list(found.system.conventions)
    for name, cases in found.functions.items():
        if places := dict.fromkeys(_place(e) for _, shape in cases for e in shape.unlocated):
            remarks.append(
                f"{name} may jump where {', or '.join(places)}. Each jump counts in div_{name}."
            )
    return [*remarks, *found.model.notes]


def _place(unlocated: sp.Expr) -> str:
    return (
        f"{text(unlocated.args[0])} is whole"
        if unlocated.func is sp.floor
        else f"{text(unlocated)} = 0"
    )


@as_text.register
def _(found: Derivation) -> str:
    functions, laws, equations = _lines(found, in_tex=False)
    normals = ", ".join(normal.name for normal in _normals(laws, equations))
    prior = found.model.settings.get("prior")
    given = "; ".join(
        [
            f"{normals} standard normal",
            *[f"X ~ {prior}"] * bool(prior),
            *[f"{text(line.sides[0])} = {text(line.sides[1])}" for line in laws],
        ]
    )
    return paragraphs(
        "Functions\n" + as_text_lines(functions),
        wrapped(f"State evolution, with {given}", "", "  ") + "\n" + as_text_lines(equations),
        conditions_text(found.conditions),
        *[steps_text(name, result.cases) for name, result in found.results.items()],
        notes(_remarks(found)),
    )


def _tex(found: Derivation) -> Tex:
    return Tex([name.name for name in found.model.parameters if name.name != "noise"], indexed=True)


def _rows(found: Derivation) -> list[tuple[str, bool]]:
    functions, laws, equations = _lines(found, in_tex=True)
    tex = _tex(found)
    normals = ", ".join(map(tex, _normals(laws, equations)))
    standard = (rf"{normals} &\sim \mathcal{{N}}(0, 1)", False)
    return [
        *tex_rows(functions, tex),
        standard,
        *tex_rows(laws + equations, tex),
        *conditions_row(found.conditions, tex),
    ]


@as_latex.register
def _(found: Derivation) -> str:
    return for_notebook(_rows(found))


def derivation_latex(found: Derivation) -> str:
    tex = _tex(found)
    comments = "\n".join(wrapped(remark, "% ") for remark in _remarks(found))
    steps = [
        steps_tex(tex(quantity(name)), result.cases, tex) for name, result in found.results.items()
    ]
    return paragraphs(f"{comments}\n{align(_rows(found))}", *steps)


@as_json.register
def _(found: Derivation) -> dict[str, Any]:
    functions = {
        name: {
            "expr": text(function.given),
            "used": text(function.used(function.given)),
            "cases": [
                {
                    "when": text(when),
                    "pieces": text(shape.pieces),
                    "derivative": text(shape.derivative),
                    "jumps": [
                        {"at": text(place), "height": text(height)} for place, height in shape.jumps
                    ],
                    "unlocated": list(map(_place, shape.unlocated)),
                }
                for when, shape in found.functions[name]
            ],
        }
        for name, function in found.system.functions.items()
    }
    equations = [
        {
            "name": name,
            "expr": text(result.expr),
            "closed": is_closed(result.expr),
            **steps_json(result.cases),
        }
        for name, result in found.results.items()
    ]
    return {
        "model": found.model.kind.name,
        "functions": functions,
        "equations": equations,
        "conditions": list(map(text, found.conditions)),
        "notes": _remarks(found),
    }
