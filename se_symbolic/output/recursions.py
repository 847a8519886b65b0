"""A model in LaTeX: as a paper states it, or with every line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.expressions.binders import Binder, atoms
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.implicit import Diff
from se_symbolic.expressions.symbols import X, w, x, y, z
from se_symbolic.laws.channel_form import Channel
from se_symbolic.models.compact import compact
from se_symbolic.models.derivation import Derivation
from se_symbolic.models.least_errors import SNR, with_least_errors
from se_symbolic.models.model import Model
from se_symbolic.models.potential import INFORMATION, POTENTIAL
from se_symbolic.models.quantities import GLOSSARY
from se_symbolic.output.derivations import function_lines, remarks
from se_symbolic.output.display import ShownLine
from se_symbolic.output.explanations import steps_latex
from se_symbolic.output.glossary import (
    ARGUMENTS,
    named_functions,
    needs_definition,
    printed,
    sentences,
    with_helpers,
)
from se_symbolic.output.laws import listed, stated
from se_symbolic.output.layout import paragraphs
from se_symbolic.output.model_steps import bayes_rule, of_derivation
from se_symbolic.output.typeset import ARTICLE, Block, block_latex, for_notebook, inline
from se_symbolic.results import as_latex
from se_symbolic.syntax.notation import Use
from se_symbolic.syntax.tex import Tex
from se_symbolic.syntax.tex_sizes import width
from se_symbolic.systems.derivation import Derived
from se_symbolic.systems.notation import moving
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Function, Quantity, System, Variable

_ROLES = {"f": "denoiser", "g": "output function"}
_LONGEST_POSTERIOR = 1.5  # times the width of Bayes' rule
_BEST = {"f": "the posterior mean", "g": "Bayes-optimal"}
_NAIVE = "No divergence is removed, so this predicts the iteration only if both vanish."
_WORDS = {
    ("linear", "lmmse"): "the linear step is the LMMSE filter",
    ("linear", "mf"): "the linear step is the matched filter",
    ("linear", "pinv"): "the linear step is the pseudo-inverse",
    ("c_f", "optimal"): "the estimate is scaled to have the least error",
}


def compact_block(model: Model) -> Block:
    found, system = compact(model), model.system()[0]
    lines = [
        ShownLine((left, formula), ":=" if left in found.helpers else "=")
        for left, formula in found.equations.items()
    ]
    tex = _tex(model, found.functions)
    named = [*lines, *_named_variables(found.variables, lines)]
    definitions: list[ShownLine] = []
    in_text: dict[str, ShownLine] = {}
    for function in reversed(found.functions):
        line = _definition(function, tex)
        calls = {
            node.name for node in printed([*named, *definitions]) if isinstance(node, AppliedUndef)
        }
        if function.used and inline(line, tex, ARTICLE):
            in_text[function.name] = replace(line, relation="=")
        elif function.used or function.name in calls:
            definitions.insert(0, line)
    block = _block(model, lines, definitions, found.variables, found.conditions, tex, in_text)
    said = [*block.sentences]
    for quantity, other in found.equal.items():
        where, meaning = system.chart and system.chart.line, GLOSSARY[quantity.name].meaning
        said.append(f"This holds on {where}, where {meaning} is ${tex(other)}$.")
    said += _start(system, found.equal, tex)
    return replace(block, sentences=said, comments=(*system.conventions, *model.notes))


def _start(system: System, equal: Mapping[Quantity, sp.Expr], tex: Tex) -> list[str]:
    """Nothing, if it is off the line that the equations are for, or a parameter is called v_0."""
    start = {q.written: q.formula for q in system.state}
    letters = tex.notation.letters
    firsts = {letters[q.name].tex("0"): q.formula for q in system.state if q not in equal}
    is_off = any(q.formula != start[other] for q, other in equal.items())
    if is_off or not firsts or any(letter.tex() in firsts for letter in letters.values()):
        return []
    values = [f"${first} = {tex.flat(value)}$" for first, value in firsts.items()]
    return [f"The start is {listed(values)}."]


def _definition(function: Function, tex: Tex) -> ShownLine:
    body = function.given
    if needs_definition(body) and body.name not in tex.notation.letters:
        body = body.unfold()
    return ShownLine((function(*function.variables), body), ":=")


def every_line_block(found: Derivation) -> Block:
    model, system = found.model, found.system
    errors = with_least_errors(system, found.facts)
    named = {
        q.name: Derived(q.formula, ())
        for q in errors.system.equations
        if q != system.quantities[q.symbol] and not q.formula.has(Binder)
    }
    short = replace(found, derived={**found.derived, **named}) if named else found
    quantities, own = {q.name: q for q in system.equations}, {line.name for line in model.lines}
    lines = [
        ShownLine((short.helpers[name], result.expr), ":=")
        if name in short.helpers
        else _with_its_mean(quantities[name], result.expr, name in own)
        for name, result in short.results.items()
    ]
    tex = _tex(model, errors.functions)
    definitions = [line for f in found.functions for line in _function_lines(f, found, tex)]
    definitions += [_definition(function, tex) for function in errors.functions]
    block = _block(model, lines, definitions, system.variables, found.conditions, tex, {})
    said = [*block.sentences, *_start(system, {}, block.tex)]
    return replace(block, sentences=said, comments=remarks(found))


def _function_lines(function: Function, found: Derivation, tex: Tex) -> list[ShownLine]:
    first, *rest = function_lines(function, found, in_tex=True)
    if found.model.settings.get(function.used or "") != "mmse":
        has_pieces = rest and rest[0].sides[0] == first.sides[0] and rest[0].when == sp.true
        return rest if has_pieces else [first, *rest]
    scope = Scope.of(found.system.lines)
    for q in found.system.equations if function.stable else ():
        rule = bayes_rule(function, q, scope)
        if rule and width(tex(function.given)) > _LONGEST_POSTERIOR * width(tex(rule)):
            first = ShownLine((first.sides[0], rule))
    return [first, *(rest[-1:] if function.factor is not None else ())]  # it needs no derivative


def _with_its_mean(q: Quantity, derived: sp.Expr, is_users: bool) -> ShownLine:
    """What it is by definition, and then as it is derived."""
    stated = q.formula if q.meaning is None else q.meaning
    if not is_users:
        stated = stated.xreplace({node: _with_partials(node) for node in stated.atoms(Expect)})
    if not stated.has(Expect) or atoms(stated, Diff) and not is_users:
        return ShownLine((q.written, derived))
    spells_out = any(node.shown.integrand.has(X) for node in derived.atoms(Expect))
    is_same = spells_out or derived.has(Expect) and str(stated) == str(derived)
    return ShownLine((q.written, stated) if is_same else (q.written, stated, derived))


def _with_partials(node: Expect) -> sp.Expr:
    """A model's derivative in an argument of its function."""
    slopes = {d: sp.Derivative(*d.args) for d in atoms(node, Diff) if d.args[1] in d.args[0].args}
    return Expect(node.integrand.xreplace(slopes)) if slopes else node


def derivation_latex(found: Derivation, room: float) -> str:
    block = every_line_block(found)
    return paragraphs(block_latex(block, room), steps_latex(*of_derivation(found), block.tex, room))


def _named_variables(variables: Sequence[Variable], lines: list[ShownLine]) -> list[ShownLine]:
    """Those that are printed, and those that they need."""
    shown, found = printed(lines), list[ShownLine]()
    for variable in reversed(variables):
        if variable.formula is not None and variable.symbol in shown:
            found.insert(0, ShownLine((variable.symbol, variable.formula), ":="))
        if variable.symbol in shown:
            shown |= variable.law.free_symbols
    return found


def _tex(model: Model, functions: Sequence[Function]) -> Tex:
    known = {use.name for use in model.notation.uses}
    own = [
        Use(f.name, (rf"\operatorname{{mmse}}{f.name.removeprefix('mmse')}",))
        for f in functions
        if f.name not in known
    ]
    own += [Use(f.used, moves=True) for f in model.system()[0].functions if f.used]
    own += [Use(SNR.name, ("s", r"\gamma", "r")) for f in functions if SNR in f.variables][:1]
    if model.settings:  # the arguments of its functions, where the user gave their letters away
        keys = {letter.key for letter in model.notation.letters.values()} - known
        own += [Use(name.name) for name in (x, y, z, w) if name.name in keys]
    return Tex(model.notation.with_helpers([*own, *ARGUMENTS]))


def _block(
    model: Model,
    lines: list[ShownLine],
    definitions: list[ShownLine],
    variables: Sequence[Variable],
    conditions: Sequence[sp.Basic],
    tex: Tex,
    in_text: Mapping[str, ShownLine],
) -> Block:
    """`in_text` are the model's functions that a sentence defines."""
    system = model.system()[0]
    equations, helpers, tex = with_helpers(lines, tex, moving(system))
    definitions = [*helpers, *definitions]
    keys = [model.settings.get(key) for key in ("channel", "linear", "c_f", "c_g")]
    noises = Channel.of(model.settings.get("channel", sp.S.Zero)).noises
    known = [variable.name for variable in variables]
    variables = [*variables, *[Variable(n, law) for n, law in noises if n.name not in known]]
    in_words = (
        *[variable.law for variable in variables if variable.formula is None],
        *[key for key in keys if isinstance(key, sp.Basic)],
        *conditions,
    )
    others = [*equations, *in_text.values(), ShownLine(in_words)]
    definitions = [*_named_variables(variables, others + definitions), *definitions]
    definitions = [*definitions, *named_functions(others + definitions, tex)]
    definitions = list(dict.fromkeys(definitions))
    own = {line.name for line in model.lines} - {POTENTIAL.name, INFORMATION.name}
    names = system.names | {s.name: s for s in model.parameters}
    meanings = {
        names[name]: entry.meaning
        for name, entry in GLOSSARY.items()
        if name in names and name not in own and model.settings and entry.meaning
    }
    said = sentences(others + definitions, variables, meanings, tex)
    said += _setting(model, definitions, in_text, tex)
    # What only leaves out the edge of a parameter's range needs no row of its own.
    stated = {
        *model.assumed,
        *[sp.Gt(*c.args, evaluate=False) for c, _ in system.requirements if isinstance(c, sp.Ge)],
    }
    if assumed := [f"${tex.flat(c)}$" for c in conditions if c in stated]:
        said.append(f"We assume {listed(assumed)}.")
    needed = [condition for condition in conditions if condition not in stated]
    return Block(equations, definitions, needed, said, tex)


def _setting(
    model: Model, definitions: Sequence[ShownLine], in_text: Mapping[str, ShownLine], tex: Tex
) -> list[str]:
    calls = {getattr(line.sides[0], "name", None): line.sides[0] for line in definitions}
    clauses = []
    for function in model.system()[0].functions:
        if not (key := function.used):
            continue
        role, name, scale = f"the {_ROLES[key]}", function.name, model.settings.get(f"c_{key}", 1)
        symbol = f" ${tex.head(calls[name])}$" if name in calls else ""
        if model.settings[key] == "mmse":
            clauses.append(f"{role}{symbol} is {_BEST[key]}")
        elif name in in_text:
            clauses.append(f"{role} is {inline(in_text[name], tex, ARTICLE)}")
        else:
            clauses.append(f"{role} is{symbol}")
        if scale not in (1, "optimal"):
            clauses.append(f"its scale is ${tex.flat(scale)}$")
    words = listed([*clauses, *_clauses(model, tex)])
    found = [f"{words[0].upper()}{words[1:]}."] if words else []
    return found if model.settings.get("divergence_free", True) else [*found, _NAIVE]


def _clauses(model: Model, tex: Tex) -> Iterator[str]:
    if "channel" in model.settings:
        channel, said = Channel.of(model.settings["channel"]), f"a measurement ${tex(z)}$"
        if channel.is_law:
            yield f"given {said}, its observation {stated(tex(y), channel.output, tex)}"
        else:
            kind = "standard" if model.field is Field.REAL else "standard circular"
            noise = f" for a {kind} normal ${tex(w)}$" if channel.output.has(model.field(w)) else ""
            yield f"{said} is observed as ${tex(y)} = {tex.flat(channel.output)}${noise}"
    yield from (text for (key, word), text in _WORDS.items() if model.settings.get(key) == word)
    if isinstance(linear := model.settings.get("linear"), sp.Expr):
        yield f"the linear filter is ${tex.flat(linear)}$"


@as_latex.register
def _(found: Derivation) -> str:
    return for_notebook(every_line_block(found))
