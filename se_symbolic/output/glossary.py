"""What a block says of its symbols, so that none is left undefined."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import sympy as sp

from se_symbolic.calculus.gaussian import NO_VARIABLES, Gaussian
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.complex import Phase, variable_for
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import Defined, Integrated, Relu, phi
from se_symbolic.expressions.symbols import CIRCULARS, STANDARD, private
from se_symbolic.output.abbreviations import Abbreviations
from se_symbolic.output.display import ShownLine
from se_symbolic.output.laws import INPUT, argument, gaussian, listed, stated
from se_symbolic.syntax.notation import Use
from se_symbolic.syntax.tex import Tex
from se_symbolic.systems.domain import edge
from se_symbolic.systems.system import Variable

_SPECIAL = {
    "Phi": "the standard normal distribution function",
    "phi": "the standard normal density",
    "owens_t": "Owen's function",
    "Phi2": "the distribution function of two standard normals with a given correlation",
    "gamma": "the gamma function",
    "uppergamma": "the upper incomplete gamma function",
    "poisson_mass": "the Poisson probability of a count at a mean",
    "hyp1f1": "Kummer's function",
}
_OPERATORS = {
    "Prox": r"$\operatorname{prox}$ the proximal map of the function below it",
    "Root": r"$\operatorname{root}$ the zero in the range below it",
    "DiracDelta": r"$\delta_{\mathrm{D}}$ Dirac's delta",
}
_HELPERS = ("u", "s", "h", "k", "a", "b", "c", "r", r"\omega", r"\zeta")
_POINT_MASS = re.compile(r"(?:\\,|\\sim) \\delta_\{((?:[^{}]|\{[^{}]*\})*)\}")
_THRESHOLD, _LOW, _HIGH = (private(f"{role} of a call") for role in ("threshold", "low", "high"))
ARGUMENTS = (
    Use(INPUT.name, (r"\xi",)),
    Use(_THRESHOLD.name, (r"\theta", r"\vartheta")),
    Use(_LOW.name, (r"\theta_1",)),
    Use(_HIGH.name, (r"\theta_2",)),
)


def printed(lines: Iterable[ShownLine]) -> set[sp.Basic]:
    """Every part of them that shows."""
    found, todo = set(), [part for line in lines for part in (*line.sides, line.when)]
    while todo:
        if (node := todo.pop()) not in found:
            found.add(node)
            if isinstance(node, Expect):
                todo.append(node.shown.integrand)
            else:
                todo += (node.parts[0], *node.outside) if isinstance(node, Binder) else node.args
    return found


def with_helpers(
    lines: Sequence[ShownLine], tex: Tex, moving: Collection[sp.Symbol] = ()
) -> tuple[list[ShownLine], list[ShownLine], Tex]:
    """The equations, the definitions among the lines or of what their integrands repeat, and a
    printer that has symbols for those. One takes the step if its formula changes with it."""
    taken = [use.name for use in tex.notation.uses] + [
        line.sides[0].name for line in lines if line.relation == ":="
    ]
    names, equations, helpers = Abbreviations(taken), list[ShownLine](), list[ShownLine]()
    for line in lines:
        more, last = names.shorten(line.sides[-1])
        helpers += more
        last = _as_extremum(last)
        (helpers if line.relation == ":=" else equations).append(
            replace(line, sides=(*line.sides[:-1], last))
        )
    moving, uses = set(moving), []
    for name, formula in (line.sides for line in helpers):
        own = name.name.partition("_")[0]
        wishes = (*([own] if own in _HELPERS else ()), *_HELPERS) if own != "V" else tuple("VUS")
        if moves := not moving.isdisjoint(formula.free_symbols):  # s_t must not pass for s_1
            wishes = tuple(wish for wish in wishes if not tex.notation.is_indexed(wish))
            moving.add(name)
        uses.append(Use(name.name, wishes, moves=moves))
    return equations, helpers, Tex(tex.notation.with_helpers(uses))


def _as_extremum(formula: sp.Expr) -> sp.Expr:
    """Two cases that choose between the sides of their condition."""
    if not formula.is_Piecewise or len(formula.args) != 2 or formula.args[1].cond != sp.true:
        return formula
    (first, when), (second, _) = formula.args
    if edge(when) is None or {first, second} != {when.lts, when.gts}:
        return formula
    return (sp.Min if first == when.lts else sp.Max)(first, second, evaluate=False)


def needs_definition(node: sp.Basic) -> bool:
    return isinstance(node, Defined) and not isinstance(node, phi | Integrated | Relu)


def named_functions(lines: Iterable[ShownLine], tex: Tex) -> Iterator[ShownLine]:
    """The definition of each function such as soft."""
    calls = [node for node in printed(lines) if needs_definition(node)]
    for function in sorted({node.func for node in calls}, key=str):
        (count,), inputs = function.nargs, [n.args[0] for n in calls if n.func is function]
        others = {1: (), 2: (_THRESHOLD,), 3: (_LOW, _HIGH)}[count]
        arguments = (variable_for(argument(tex), sp.Tuple(*inputs)), *others)
        yield ShownLine((function(*arguments), function.definition(*arguments)), ":=")


def sentences(
    lines: Sequence[ShownLine],
    variables: Sequence[Variable],
    meanings: Mapping[sp.Expr, str],
    tex: Tex,
    joint: Gaussian = NO_VARIABLES,
) -> list[str]:
    """On the laws, and on the symbols that are printed and have one of the `meanings`."""
    shown = printed(lines) | {v.symbol for v in variables if v.formula is None}
    laws = _laws(shown, variables, joint, tex)
    names = [
        f"${tex(symbol)}$ {meaning}"
        for symbol, meaning in meanings.items()
        if not shown.isdisjoint(symbol.free_symbols)
    ]
    if atom := _POINT_MASS.search(laws):
        names.append(rf"$\delta_{{{atom[1]}}}$ the point mass at ${atom[1]}$")
    names += _functions(shown, tex)
    found = [f"Here {laws}."] if laws else []
    if names:
        head, _, meaning = names[0].partition("$ ")
        found.append(
            f"{'Also,' if found else 'Here'} {listed([f'{head}$ is {meaning}', *names[1:]])}."
        )
    return found


def _laws(
    shown: Collection[sp.Basic], variables: Sequence[Variable], joint: Gaussian, tex: Tex
) -> str:
    declared = [v for v in variables if v.formula is None]
    normals = [tex(normal) for normal in STANDARD if normal in shown]
    kind = "N" if set(CIRCULARS).isdisjoint(shown) else "CN"
    clauses = [gaussian(joint, tex)] if joint.variables else []
    clauses += [stated(tex(v.symbol), v.law, tex) for v in declared]
    is_several = len(clauses) + len(normals) > 1
    if normals:
        clauses.append(rf"${', '.join(normals)} \sim \mathcal{{{kind}}}(0, 1)$")
    random = [*STANDARD, *joint.variables, *[v.symbol for v in variables]]
    is_free = not joint.variables[1:] and not any(v.law.has(*random) for v in declared)
    ending = ", independently" if is_free else ", with no other dependence"
    return listed(clauses) + (ending if is_several else "")


def _functions(shown: Collection[sp.Basic], tex: Tex) -> list[str]:
    calls = {getattr(n, "name", type(n).__name__): n for n in shown if n.args}
    texts = {name: text for name, text in _SPECIAL.items() if name in calls}
    if "Phi" in texts and "phi" in texts:
        texts["phi"] = "its density"
    found = [f"${tex.head(calls[name])}$ {text}" for name, text in texts.items()]
    if "Phi" in calls and "Q" in tex.notation.letters:
        found.append(f"${tex.notation.letters['Q'].root()}$ the standard normal upper tail")
    if "besseli" in calls:
        found.append("$I_n$ the modified Bessel function")
    if phases := [node for node in shown if isinstance(node, Phase)]:
        found.append(f"${tex.head(phases[0])}(u)$ the phase $u/|u|$")
    return found + [text for name, text in _OPERATORS.items() if name in calls]
