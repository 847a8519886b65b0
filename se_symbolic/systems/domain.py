"""Where the quantities and the parameters of a system may lie."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import is_root
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.building import check_written_out
from se_symbolic.expressions.constants import ALLOWED
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.expectation import POINT
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.ranges import signs
from se_symbolic.expressions.symbols import ordered, t
from se_symbolic.laws.named import check_verifiable, distribution, generic_at
from se_symbolic.laws.protocol import Requirement
from se_symbolic.syntax.text import text
from se_symbolic.systems.parameters import check_requirements, holds_at
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import EPSILON, Domain, Function, Line, Quantity, System, Variable


def with_needs(
    base: System, lines: Sequence[Line], assumed: Sequence[Requirement], facts: Facts
) -> System:
    """With a user's lines, and all that they assume or that their laws and roots require.

    `facts` gains what holds of the parameters.
    """
    lines = [_generic(line, facts.values) for line in lines]
    system, scope = base.then(*lines), Scope.of(base.lines if lines else ())
    found = [*assumed, *[need for line in lines for need in _needs(scope.add(line), scope)]]
    needs: dict[sp.Basic, str] = {}
    for condition, why in found:
        for part in ordered(sp.And.make_args(condition)) if condition != sp.true else ():
            needs.setdefault(part, why)
    random = {c: why for c, why in needs.items() if scope.random(c)}
    of_rows = {t, *system.quantities, *[q.root for q in system.quantities.values()]}
    for line in lines:
        if isinstance(line, Variable) and line.formula is None:
            check_verifiable(line.law, of_rows | scope.laws.keys())
    domain = {c: why for c, why in needs.items() if c not in random and c.free_symbols & of_rows}
    requirements = [(c, why) for c, why in needs.items() if c not in random and c not in domain]
    check_requirements([*base.requirements, *requirements], facts.values)
    generic = [inside(c) for c, _ in requirements]
    generic += [
        c for v in system.variables if v.formula is None for c in distribution(v.law).generic
    ]
    varying = {*of_rows, *scope.laws, *[variable.symbol for variable in system.variables]}
    generic = [c for c in generic if not c.free_symbols & varying]
    generic = [c for c in generic if c != sp.true and holds_at(c, facts.values)]
    for condition in [c for c, _ in (*base.requirements, *requirements)] + generic:
        facts.assume(condition)
    for condition, why in random.items():
        _check_surely(scope.through(condition, scope.laws), why, facts, domain, scope)
    system = replace(
        system,
        domain=(*base.domain, *[(system.without_roots(c), why) for c, why in domain.items()]),
        requirements=(*base.requirements, *requirements),
        generic=tuple(generic),
    )
    return _with_signs(system, lines)


def _generic(line: Line, values: Mapping[sp.Symbol, sp.Expr]) -> Line:
    if isinstance(line, Variable) and line.formula is None:
        return Variable(line.symbol, generic_at(line.law, values))
    return line


def _needs(line: Line, scope: Scope) -> Iterator[Requirement]:
    if isinstance(line, Variable) and line.formula is None:
        for condition, why in distribution(line.law).requirements:
            yield condition, f"{line.name} ~ {text(line.law)}: {why}"
    for part in () if isinstance(line, Function) else line.parts:
        for base in [node.base for node in always_computed(part) if is_root(node)]:
            if not (base.has(Binder) or scope.random(base)):
                yield base >= 0, f"{text(base)} stands under a root, so it must not be negative."


def always_computed(expr: sp.Basic) -> Iterator[sp.Expr]:
    """Its powers and calls, but for those in a case that may not be taken, or that a binder's own
    variable enters."""
    if isinstance(expr, Binder):
        within = [node for part in expr.parts for node in always_computed(part)]
        yield from (node for node in within if not node.has(*expr.variables))
    if expr.is_Pow or expr.is_Function:
        yield expr
    if not (expr.is_Piecewise or expr.is_Mul and any(part.is_Piecewise for part in expr.args)):
        for arg in expr.args:
            yield from always_computed(arg)


def _check_surely(
    condition: sp.Basic, why: str, facts: Facts, domain: Mapping, scope: Scope
) -> None:
    """What speaks of random variables cannot be tested at values, so it must be evident."""
    facts = facts.copy()
    for known in domain:
        facts.assume(known)
    for name in scope.random(condition):
        if scope.laws[name].name != POINT:
            facts = _within(name, distribution(scope.laws[name]).supports(), facts)
    if condition != sp.true and not (
        condition.is_Relational
        and signs(condition.lhs - condition.rhs, facts) <= ALLOWED[condition.rel_op]
    ):
        raise InputError(f"{why} It cannot be shown that {text(condition)} always holds.")


def _within(name: sp.Symbol, supports: Sequence[tuple], facts: Facts) -> Facts:
    """With each bound that holds in all of a variable's ranges."""
    for ends, side in zip(zip(*supports, strict=True), (1, -1), strict=True):
        for bound in (*ends, sp.S.Zero) if None not in ends else ():
            if all(-1 not in signs(side * (end - bound), facts) for end in ends):
                facts = facts.given(side * (name - bound), frozenset({0, 1}))
    return facts


def _with_signs(system: System, lines: Sequence[Line]) -> System:
    """A user's quantity that may not be negative gets a symbol that says so, as its root is then
    real to SymPy."""
    edges = {edge(condition) for condition, _ in system.domain}
    own = [line.symbol for line in lines if isinstance(line, Quantity) and line.symbol in edges]
    names = {name: sp.Symbol(name.name, nonnegative=True) for name in own}
    if not names:
        return system

    def renamed(expr: sp.Basic) -> sp.Basic:
        if expr.is_Relational:
            return expr.func(*[side.xreplace(names) for side in expr.args], evaluate=False)
        return expr.xreplace(names)

    marked = [
        replace(line, domain=Domain.NONNEGATIVE)
        if isinstance(line, Quantity) and line.symbol in names
        else line
        for line in system.lines
    ]
    return replace(system, lines=tuple(marked)).map(renamed)


def edge(condition: sp.Basic) -> sp.Expr | None:
    """What is positive inside a range and 0 at its end."""
    is_order = isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le)
    return condition.gts - condition.lts if is_order else None


def inside(condition: sp.Basic) -> sp.Basic:
    return condition if (gap := edge(condition)) is None else sp.Gt(gap, 0)


def assume_inside(system: System, facts: Facts) -> None:
    for condition, _ in system.domain:
        if (gap := edge(condition)) is None:
            facts.assume(system.with_roots(condition))
        else:
            facts.assume(sp.Gt(system.with_roots(gap), 0, evaluate=False))


def in_the_state(system: System, formulas: dict[sp.Symbol, sp.Expr]) -> list[Requirement]:
    """The domain, with each quantity that needs no integral replaced by its formula."""
    needed, plain = sp.Tuple(*[c for c, _ in system.domain]).free_symbols, {}
    for name, formula in reversed(formulas.items()):
        if name in needed and not formula.has(Binder):
            needed |= formula.free_symbols
            plain[name] = formula
    for name in reversed(list(plain)):
        plain[name] = check_written_out(plain[name].xreplace(plain))
    return [(c.xreplace(plain), why) for c, why in system.domain]


def inward(state: Sequence[sp.Symbol], edges: Sequence[sp.Expr]) -> dict[sp.Symbol, sp.Expr]:
    """The state, moved off each edge that it lies on or just past, along that edge's normal."""
    moved = {name: name for name in state}
    for gap in edges:
        normal = {name: derivative(gap, name) for name in state if gap.has(name)}
        length = sp.Add(*[rate**2 for rate in normal.values()])
        for name, rate in normal.items():
            step = (EPSILON + 2 * abs(gap)) * rate / length
            moved[name] += sp.Piecewise((step, gap < EPSILON), (0, True), evaluate=False)
    return moved
