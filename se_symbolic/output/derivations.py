"""Models and their derivations."""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.description import Jump, Shape
from se_symbolic.expressions.expectation import Expect, is_closed
from se_symbolic.expressions.grouping import length
from se_symbolic.expressions.symbols import STANDARD, X
from se_symbolic.models.derivation import Derivation
from se_symbolic.models.keys import KEYS_WITH_VALUES
from se_symbolic.models.model import Model
from se_symbolic.output.abbreviations import Abbreviations
from se_symbolic.output.display import ShownLine, as_text_lines, conditions_text
from se_symbolic.output.explanations import steps_json, steps_text
from se_symbolic.output.glossary import printed
from se_symbolic.output.layout import notes, paragraphs, wrapped
from se_symbolic.output.model_steps import of_derivation
from se_symbolic.output.statements import statements
from se_symbolic.results import as_json, as_text
from se_symbolic.syntax.text import text
from se_symbolic.systems.system import Function, System, Variable

_LONGEST_DERIVATIVE = 50  # past it a derivative helps no reader; JSON still has it
_LONGEST_SPELLED_OUT = 30  # of an integrand that stands beside the mean that it spells out


@as_text.register
def _(model: Model) -> str:
    given = {
        key: model.values.get(value, value) if key in KEYS_WITH_VALUES else value
        for key, value in model.settings.items()
    }
    keys = [
        f"{key} = {text(value) if isinstance(value, sp.Basic) else value}"
        for key, value in given.items()
    ]
    values = [
        f"{name} = {text(value)}" for name, value in model.values.items() if name.name not in given
    ]
    keys += [f"field = {model.field.value}"] if model.field is Field.COMPLEX else []
    own = [statement for line in model.lines for statement in statements(line)]
    return wrapped(f"{model.family.name}: " + "; ".join(keys + own + values), "", "  ")


def function_lines(function: Function, found: Derivation, in_tex: bool) -> Iterator[ShownLine]:
    hat, x = function(*function.variables), function.input
    is_first = x == function.variables[0]
    prime = (
        sp.Function(f"{function.name}'")(*function.variables) if is_first else sp.Derivative(hat, x)
    )
    # Where two break points coincide, either neighbouring case serves.
    moving = [quantity.root or name for name, quantity in found.system.quantities.items()]
    cases = [
        (when, shape)
        for when, shape in found.functions[function]
        if not any(tie.has(*moving) for tie in when.atoms(sp.Eq))
    ]
    heading = _heading(function, found)
    if len(cases) > 1 or not heading.is_Piecewise:
        yield ShownLine((hat, heading))
    for when, shape in cases:
        if shape.unlocated and heading != function.given:
            continue
        if function.given.is_Piecewise or shape.pieces.is_Piecewise and len(shape.pieces.args) > 2:
            yield ShownLine((hat, shape.pieces), when=when)
        if length(shape.derivative) <= _LONGEST_DERIVATIVE and not function.given.has(Binder):
            yield from _derivative_lines(prime, x, shape, when, in_tex)
    if function.factor is not None:
        number = found.results.get(str(function.divergence))
        free = (
            hat - (number.expr if number and number.expr.is_Rational else function.divergence) * x
        )
        used = free if function.factor == 1 else sp.Mul(function.factor, free, evaluate=False)
        yield ShownLine((sp.Function(function.used)(*function.variables), used))


def _heading(function: Function, found: Derivation) -> sp.Expr:
    """A proximal map as it was stated, if its solution has cases within cases."""
    (stated,) = [f.given for f in found.system.functions if f.name == function.name]
    inner = [value for node in function.given.atoms(sp.Piecewise) for value, _ in node.args]
    is_nested = any(value.has(sp.Piecewise) for value in inner)
    return stated if is_nested and stated.has(Binder) else function.given


def _derivative_lines(
    prime: sp.Expr, x: sp.Symbol, shape: Shape, when: sp.Basic, in_tex: bool
) -> Iterator[ShownLine]:
    jumps = sp.Add(
        *[j.height * sp.DiracDelta(j.along - j.place, evaluate=False) for j in shape.jumps]
    )
    jumps += sp.Symbol("jumps") if shape.unlocated else 0
    if shape.derivative.is_Piecewise and jumps != 0 and not in_tex:
        yield ShownLine((prime, shape.derivative), when=when)
        yield ShownLine((prime, jumps), "+=", when)
    else:
        yield ShownLine((prime, shape.derivative + jumps), when=when)


def _law_line(variable: Variable) -> ShownLine:
    if variable.formula is None:
        return ShownLine((variable.symbol, variable.law), "~")
    return ShownLine((variable.symbol, variable.formula), ":=")


def _lines(found: Derivation) -> tuple[list[ShownLine], list[ShownLine], list[ShownLine]]:
    """The functions, the random variables, and the recursion."""
    system = found.system
    functions = [line for f in found.functions for line in function_lines(f, found, in_tex=False)]
    laws = [_law_line(variable) for variable in system.variables]
    names = Abbreviations([*[name.name for name in found.model.parameters], *system.names])
    equations = []
    quantities = {quantity.name: quantity for quantity in system.equations}
    for name, result in found.results.items():
        if name in found.helpers:
            definitions, expr = names.shorten(result.expr)
            equations += [*definitions, ShownLine((found.helpers[name], expr), ":=")]
            continue
        quantity, expr = quantities[name], result.expr
        sides = [] if quantity.meaning is None else [quantity.meaning]
        # An integral over X that only spells out its meaning says nothing more.
        inside = expr.shown.integrand if isinstance(expr, Expect) else sp.S.Zero
        if not (sides and inside.has(X) and length(inside) > _LONGEST_SPELLED_OUT):
            definitions, expr = names.shorten(expr)
            equations += definitions
            sides.append(expr)
        equations.append(ShownLine((quantity.written, *sides), name=quantity.name))
    # The potential's own variables are of no interest once its integrals are over normals.
    helping = {v.symbol for v in System(found.model.lines).variables if v.symbol.is_Dummy}
    unseen = helping and helping - sp.Tuple(*printed(equations)).atoms(sp.Symbol)
    return functions, [line for line in laws if line.sides[0] not in unseen], equations


def remarks(found: Derivation) -> list[str]:
    said = list(found.system.conventions)
    for function, cases in found.functions.items():
        places = dict.fromkeys(_place(e) for _, shape in cases for e in shape.unlocated)
        if places and _heading(function, found) == function.given:
            counted = f"div_{function.used}" if function.used else "a mean of its derivative"
            said.append(
                f"{function.used or function.name} may jump where {', or '.join(places)}. "
                f"Each jump counts in {counted}."
            )
    return [*said, *found.model.notes]


def _place(unlocated: sp.Expr) -> str:
    return (
        f"{text(unlocated.args[0])} is whole"
        if unlocated.func is sp.floor
        else f"{text(unlocated)} = 0"
    )


@as_text.register
def _(found: Derivation) -> str:
    functions, laws, equations = _lines(found)
    shown = printed(functions + laws + equations)
    normals = ", ".join(normal.name for normal in STANDARD if normal in shown)
    kind = "standard normal" if found.model.field is Field.REAL else "standard circular normal"
    given = [f"{normals} {kind}"] if normals else []
    for line in laws:
        given.append(f"{text(line.sides[0])} {line.relation.lstrip(':')} {text(line.sides[1])}")
    title = "State evolution" if found.system.state else "Equations"
    title += f", with {'; '.join(given)}" if given else ""
    return paragraphs(
        "Functions\n" + as_text_lines(functions) if functions else None,
        wrapped(title, "", "  ") + "\n" + as_text_lines(equations),
        conditions_text(found.conditions),
        steps_text(*of_derivation(found), {q.written: q.name for q in found.system.equations}),
        notes(remarks(found)),
    )


def _jump_json(jump: Jump, x: sp.Symbol) -> dict[str, str]:
    """In a Wirtinger derivative the weight of a delta is not the height of its jump."""
    if jump.along == x:
        return {"at": text(jump.place), "height": text(jump.height)}
    return {"of": text(jump.along), "at": text(jump.place), "weight": text(jump.height)}


@as_json.register
def _(found: Derivation) -> dict[str, Any]:
    functions = {
        function.used or function.name: {
            "expr": text(function.given),
            "used": text(function.applied(function.given)),
            "cases": [
                {
                    "when": text(when),
                    "pieces": text(shape.pieces),
                    "derivative": text(shape.derivative),
                    "jumps": [_jump_json(jump, function.input) for jump in shape.jumps],
                    "unlocated": list(map(_place, shape.unlocated)),
                }
                for when, shape in cases
            ],
        }
        for function, cases in found.functions.items()
    }
    common, sections = of_derivation(found)
    written = found.system.names
    equations = [
        {
            "name": name,
            "expr": text(result.expr),
            "closed": is_closed(result.expr),
            **steps_json(sections.get(written.get(name), ())),
        }
        for name, result in found.results.items()
    ]
    return {
        "model": found.model.family.name,
        "field": found.model.field.value,
        "functions": functions,
        "equations": equations,
        **steps_json(common),
        "conditions": list(map(text, found.conditions)),
        "notes": remarks(found),
    }
