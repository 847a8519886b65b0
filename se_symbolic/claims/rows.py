"""A reference with further rows, or with part of its state given."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import sympy as sp

from se_symbolic.claims.reference import Reference
from se_symbolic.claims.steps import Steps
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.symbols import t
from se_symbolic.systems.domain import inside
from se_symbolic.systems.system import Chart, Quantity, Role


def with_rows(reference: Reference, steps: Steps, last: int) -> Reference:
    """The quantities of the rows up to that one. Their states lie inside the domain too."""
    if not last:
        return reference
    system, facts = reference.system, reference.facts.copy(with_conditions=True)
    own = [s for q in system.quantities.values() for s in (q.symbol, q.root) if s]
    rows = [{s: steps.in_row(s, row) for s in (t, *own)} for row in range(1, last + 1)]
    later = [(q, row) for row in rows for q in system.equations if row[q.symbol] != q.symbol]
    for row in rows:
        for condition, _ in system.domain:
            facts.assume(system.with_roots(inside(condition)).xreplace(row))

    @cache
    def equations(jumps: bool) -> dict[str, sp.Expr]:
        first = reference.equations(jumps=jumps)
        return first | {
            row[q.symbol].name: first[q.name].xreplace(row) for q, row in later if q.name in first
        }

    found = equations(True)
    lines = [
        Quantity(row[q.symbol], Role.HELPER, found[row[q.symbol].name], root=row.get(q.root))
        for q, row in later
        if row[q.symbol].name in found
    ]
    return replace(
        reference,
        system=system.then(*lines),
        equations=equations,
        facts=facts,
        anew=lambda point: with_rows(reference.anew(point), steps, last),
    )


def from_the_start(reference: Reference) -> Reference:
    return _given(reference, {**reference.start(), t: sp.S.Zero})


def on_its_line(reference: Reference, chart: Chart) -> Reference:
    """Where variables of the state are equal that the chart gives the same formula."""
    first: dict[sp.Expr, sp.Symbol] = {}
    equal = {
        q.symbol: first.setdefault(chart.state[q.symbol], q.symbol) for q in reference.system.state
    }
    return _given(reference, {name: other for name, other in equal.items() if name != other})


def _given(reference: Reference, values: Mapping[sp.Symbol, sp.Expr]) -> Reference:
    """These variables become quantities with a formula."""
    system, facts = reference.system, reference.facts.copy(with_conditions=True)
    state = {q.name: q for q in system.state}
    formulas = {s.name: value for s, value in values.items() if s.name in state}
    values = {state[s.name].symbol if s.name in state else s: e for s, e in values.items()}
    for name, formula in formulas.items():
        if state[name].symbol.is_positive:
            facts.assume(formula > 0)

    @cache
    def equations(jumps: bool) -> dict[str, sp.Expr]:
        step = {t: values.get(t, t)}
        return formulas | {n: e.xreplace(step) for n, e in reference.equations(jumps=jumps).items()}

    lines = [
        line.equal_to(formulas[line.name], role=Role.HELPER, next=None)
        if isinstance(line, Quantity) and line.name in formulas
        else line
        for line in system.lines
    ]
    domain = (substitute(condition, values) for condition in reference.domain)
    return replace(
        reference,
        system=replace(system, lines=tuple(lines)),
        equations=equations,
        facts=facts,
        variables=tuple(v for v in reference.variables if v not in values),
        domain=tuple(condition for condition in domain if condition.free_symbols),
        anew=lambda point: _given(reference.anew(point), values),
    )
