"""Any model as a problem file of a user's own equations."""

import json
from functools import partial

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.circular_form import shown_in
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import COUNTS, LENGTH, Expect
from se_symbolic.expressions.symbols import NORMALS, W3, ordered, symbol, unused
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.laws.plain import UNIT_POISSON, as_mean
from se_symbolic.models.model import Model
from se_symbolic.output.layout import wrapped
from se_symbolic.output.statements import statements
from se_symbolic.syntax.text import text
from se_symbolic.systems.system import Function, Line, Quantity, Variable


def problem_file(model: Model) -> str:
    if clashing := {s.name for s in model.parameters} & {normal.name for normal in NORMALS}:
        raise InputError(
            f"In equations {min(clashing)} is a standard normal. Rename the parameter."
        )
    system, _ = model.system()
    system = system.map(system.without_roots)
    calls = {
        call.name
        for line in system.lines
        for part in line.parts
        for call in atoms(part, AppliedUndef)
    }
    if calls - {function.name for function in system.functions}:
        raise InputError("An undefined function cannot stand in a problem file. Give its formula.")
    taken = {*model.parameters, *[symbol(line.name) for line in system.lines]}
    system = system.map(partial(shown_in, model.field))
    written = [
        each for line in system.lines for each in _as_means(line, unused(symbol("K"), taken))
    ]
    lines = [statement for line in written for statement in statements(line)]
    known = sp.Tuple(*[part for line in system.lines for part in line.parts]).free_symbols
    used = [name for name in model.parameters if name in known]
    assumed = [*model.assumed, *[c for c, _ in system.requirements]]
    own = dict.fromkeys(
        part
        for condition in assumed
        for part in ordered(sp.And.make_args(condition))
        if part.free_symbols and {s.name for s in part.free_symbols} <= {s.name for s in known}
    )
    conditions = [
        *map(text, own),
        *[f"{q.name} >= 0" for q in system.state if q.symbol.is_positive],
    ]
    tables = {
        "start": {q.name: f'"{text(q.formula)}"' for q in system.state},
        "parameters": {p.name: f'"{text(model.values[p])}"' for p in used if p in model.values},
        "notation": _chosen_symbols(model, [part.name for part in (*system.lines, *used)]),
    }
    return "\n".join(
        [
            *[wrapped(remark, "# ") for remark in system.conventions],
            'model = "custom"',
            *(['field = "complex"'] if model.field is Field.COMPLEX else []),
            'equations = """',
            *lines,
            '"""',
            f"assume = {json.dumps(conditions)}",
            f"steps = {model.steps}",
            *([f'potential = "{model.named_potential}"'] if model.named_potential else []),
            *[
                row
                for title, table in tables.items()
                if table
                for row in ("", f"[{title}]", *[f"{k} = {v}" for k, v in table.items()])
            ],
        ]
    )


def _chosen_symbols(model: Model, names: list[str]) -> dict[str, str]:
    """By the names that the lines have, such as f_hat for f."""
    known, notation = {"t", *FUNCTIONS, *[w.name for w in NORMALS], *names}, model.notation
    symbols = {n: s.tex() for n, s in notation.letters.items() if n in notation.given & known}
    return {name: json.dumps(tex) if "'" in tex else f"'{tex}'" for name, tex in symbols.items()}


def _as_means(line: Line, count: sp.Symbol) -> list[Line]:
    """Text has no sum or integral over a channel's output, so each is written as a mean."""
    if isinstance(line, Function) and line.used == "g":
        means = atoms(line.given, Expect)
        if any(LENGTH in mean.parts[1] and mean.shown == mean for mean in means):
            raise InputError(
                "A problem file cannot state this g: its noise has a density with no closed "
                "normaliser. Give an explicit g."
            )
    if not (isinstance(line, Quantity) and isinstance(node := line.formula, Expect)):
        return [line]
    if node.parts[1][-1:] == (COUNTS,):
        return [Variable(count, UNIT_POISSON), line.equal_to(Expect(as_mean(node, count)))]
    return [line.equal_to(Expect(as_mean(node, W3))) if node.parts[1][-1:] == (LENGTH,) else line]
