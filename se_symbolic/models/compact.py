"""The recursion as a paper states it: the next state in the fewest equations."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.expressions.binders import Binder, atoms
from se_symbolic.expressions.expectation import is_closed
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.models.least_errors import with_least_errors
from se_symbolic.models.model import Model
from se_symbolic.models.quantities import GLOSSARY
from se_symbolic.shortening.formulas import shortened
from se_symbolic.shortening.trees import size
from se_symbolic.systems.derivation import Derived, derived_functions
from se_symbolic.systems.showing import shown_equations
from se_symbolic.systems.system import Definition, Function, Line, Quantity, Role, System, Variable

_EQUATION = 8  # what one more equation costs a reader, in symbols and operations
_ALIAS = 5  # a product that is no larger is no equation of its own
_LONGEST_PUT_IN = 16  # a larger formula would bury the one that it goes into
Formulas = dict[Line, sp.Basic]


@dataclass(frozen=True)
class Compact:
    equations: Mapping[sp.Expr, sp.Expr]  # by their left sides, in order
    helpers: Collection[sp.Symbol]  # the left sides that only name what is repeated
    functions: tuple[Function, ...]  # that they rest on
    variables: tuple[Variable, ...]
    equal: Mapping[Quantity, sp.Expr]  # variables of the state, on the line that it keeps to
    conditions: tuple[sp.Basic, ...]


def compact(model: Model) -> Compact:
    system, facts = model.system()
    errors = with_least_errors(system, facts)
    results = shown_equations(errors.system, facts)
    equal = _equal_on_its_line(system)
    wanted = [q for q in system.having(Role.NEXT) if q.symbol not in {p.next for p in equal}]
    own = [q for q in system.equations if _is_users(q, model)]
    # Of a user's whole recursion, a column that another line uses is only a step on the way.
    used = sp.Tuple(*[part for line in system.lines for part in line.parts]).free_symbols
    is_recursion = wanted and not model.settings
    wanted += [q for q in own if q not in wanted and not (is_recursion and q.symbol in used)]
    formulas = _formulas(model, results)
    for q, other in equal.items():
        formulas = _put_in(formulas, q, other.written)
        facts.assume(other.written > 0)
    kept = [q for q in system.equations if q.root or q in own]
    behind = [q for q in _needed(formulas, wanted, system) if isinstance(q, Quantity)]
    as_stated = [q for q in behind if q in own and formulas[q] == q.formula]
    decided = [c for q in behind if q not in as_stated for c in results[q.symbol].conditions]
    formulas = _substituted(formulas, wanted, kept)
    needed = _needed(formulas, wanted, system)
    conditions = tuple(dict.fromkeys([*model.assumed, *facts.conditions, *decided]))
    for condition in conditions:
        facts.assume(condition)
    # A closed column that is not needed may still shorten one that is.
    offered = {
        q: formula
        for q, formula in formulas.items()
        if isinstance(q, Quantity)
        and (q in needed or _may_serve(q, results[q.symbol], conditions, model))
    }
    others = sp.Tuple(*[formula for line, formula in needed.items() if line not in offered])
    found = shortened(
        [(q.written, formula) for q, formula in offered.items()],
        facts,
        taken=[
            *[p.name for p in model.parameters],
            *system.names,
            *[s.name for s in others.atoms(sp.Symbol)],
        ],
        spare=[
            q.written for q in offered if q not in (*wanted, *kept) and not others.has(q.symbol)
        ],
        verbatim=[q.written for q in offered if q in own and offered[q] == q.formula],
    )
    functions = [
        replace(f, definition=Definition(f.variables, body))
        for f, body in needed.items()
        if isinstance(f, Function)
    ]
    return Compact(
        found.lines,
        [
            *found.helpers.values(),
            *[
                q.symbol
                for q in offered
                if q.meaning is not None and q.role is Role.HELPER and not GLOSSARY[q.name].meaning
            ],
        ],
        (*errors.functions, *functions),
        tuple(replace(v, law=law) for v, law in needed.items() if isinstance(v, Variable)),
        {q: p.written for q, p in equal.items()},
        conditions,
    )


def _is_users(line: Line, model: Model) -> bool:
    return any(line.name == own.name for own in model.lines)


def _formulas(model: Model, results: Mapping[sp.Symbol, Derived]) -> Formulas:
    """Of every line but the state, and the functions that are Bayes-optimal."""
    system, facts = model.system()
    bodies = {f.name: f.given for f in derived_functions(system, facts)}
    formulas: Formulas = {}
    for line in system.lines:
        if isinstance(line, Variable):
            formulas[line] = line.law
        elif isinstance(line, Function):
            if model.settings.get(line.used or "") != "mmse":
                formulas[line] = bodies[line.name]
        elif line.role in (Role.COLUMN, Role.HELPER, Role.NEXT):
            # A mean of the user's that stays open is best known by their own functions.
            derived = results[line.symbol].expr
            formulas[line] = (
                line.formula if _is_users(line, model) and not is_closed(derived) else derived
            )
    return formulas


def _may_serve(
    q: Quantity, result: Derived, conditions: Collection[sp.Basic], model: Model
) -> bool:
    is_ours = q.role is Role.COLUMN and not q.root and not _is_users(q, model)
    return is_ours and is_closed(result.expr) and set(result.conditions) <= set(conditions)


def _equal_on_its_line(system: System) -> dict[Quantity, Quantity]:
    chart = system.chart
    if not (chart and chart.line):
        return {}
    first: dict[sp.Expr, Quantity] = {}
    equal = {q: first.setdefault(chart.state[q.symbol], q) for q in system.state}
    return {q: other for q, other in equal.items() if q != other}


def _needed(formulas: Formulas, wanted: list[Quantity], system: System) -> Formulas:
    """The wanted lines, those that their formulas use, and the functions that are behind them."""
    needed: set[Line] = {*wanted, *[v for v in system.variables if v.formula is None]}
    needed |= {function for function in system.functions if function.used}
    names: set[str] = set()
    for line in reversed(system.lines):
        own = next((other for other in formulas if other.name == line.name), None)
        root = line.root.name if isinstance(line, Quantity) and line.root else line.name
        if own and (own in needed or not names.isdisjoint({line.name, root})):
            needed.add(own)
            names |= {node.name for node in atoms(formulas[own], sp.Symbol)}
            names |= {call.name for part in line.parts for call in atoms(part, AppliedUndef)}
    return {line: formula for line, formula in formulas.items() if line in needed}


def _substituted(formulas: Formulas, wanted: list[Quantity], kept: list[Quantity]) -> Formulas:
    """Plain algebra goes into the later lines, if that makes the whole shorter. A quantity that
    is `kept` has a meaning that a reader looks for, and goes only if it is another's name."""

    def total(lines: Formulas) -> int:
        return sum(size(f) + _EQUATION for f in lines.values() if isinstance(f, sp.Expr))

    quantities = [line for line in formulas if isinstance(line, Quantity)]
    for q in reversed(quantities):
        first = next(other for other in quantities if formulas[other] == formulas[q])
        formula = formulas[q] if first == q or formulas[q].is_Atom else first.written
        is_plain = not formula.has(sp.Function, Binder) and size(formula) <= _LONGEST_PUT_IN
        is_short = is_plain and not formula.has(sp.Add) and size(formula) <= _ALIAS
        is_alias = is_short or q.written in [formulas[other] for other in wanted]
        if q not in wanted and (
            is_alias or q not in kept and (is_plain or isinstance(formula, AppliedUndef))
        ):
            without = _put_in(formulas, q, formula)
            is_defined = not sp.Tuple(*without.values()).has(sp.nan, sp.zoo)
            if is_defined and (is_short or total(without) <= total(formulas)):
                formulas = without
    return formulas


def _put_in(formulas: Formulas, q: Quantity, formula: sp.Expr) -> Formulas:
    value = {q.root or q.symbol: sp.sqrt(formula) if q.root else formula}
    return {line: replaced(own, value) for line, own in formulas.items() if line != q}
