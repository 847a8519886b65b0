"""The names of a system that need a symbol, and the table of those."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.symbols import NORMALS, t
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.syntax.notation import Notation, Use, notation, script
from se_symbolic.systems.parameters import as_table
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Role, System

_USUAL = {"lam": (r"\lambda",), "eps": (r"\varepsilon",)}
_SQUARES = re.compile(r"(sigma|tau)(?:_?([A-Za-z]))?2")  # sigma2 and sigma_w2
# What a printed function steps aside to, where its letter is taken.
_FUNCTIONS = {
    "phi": (r"\varphi", r"\phi"),
    "Phi": (r"\Phi", r"\Psi"),
    "owens_t": ("T", r"\mathcal{T}"),
}


def moving(system: System) -> set[sp.Symbol]:
    """The step and the quantities that change with it, as formulas write them."""
    scope = Scope.of(system.lines)
    found = {t, *[q.root or q.symbol for q in system.state]}
    for name, formula in scope.formulas.items():
        if not found.isdisjoint(
            scope.free_through(formula) if scope.random(formula) else formula.free_symbols
        ):
            found.add(name)
    return found | {q.next for q in system.state if q.next}


def notation_of(
    system: System,
    parameters: Iterable[sp.Symbol],
    given: Any,
    symbols: Mapping[str, tuple[str, ...]] | None = None,
    ours: Collection[str] = (),
) -> Notation:
    """`symbols` are the field's. The names that a model brings, `ours`, yield to the user's."""
    usual = {**_USUAL, **(symbols or {})}

    def wishes(name: str) -> tuple[str, ...]:
        square = _SQUARES.fullmatch(name)
        own = (rf"\{square[1]}{script('_', square[2] or '')}^2",) if square else ()
        # The user would not know a name of theirs by the field's second choice.
        return usual.get(name, own)[: None if name in ours else 1]

    changing = moving(system)
    uses = [
        Use(
            q.name,
            wishes(q.name),
            q.root and q.root.name,
            q.next and q.next.name,
            moves=(q.root or q.symbol) in changing,
            is_users=q.name not in ours,
        )
        for q in system.having(Role.STATE, Role.COLUMN, Role.HELPER)
    ]
    for name in (*[v.name for v in system.variables], *[p.name for p in parameters]):
        uses.append(Use(name, wishes(name), is_users=name not in ours))
    for function in system.functions:
        moves = not changing.isdisjoint(function.definition.free_symbols)
        name = function.name
        uses.append(Use(name, wishes(name), moves=moves, is_users=name not in ours))
    names = {use.name for use in uses}
    uses += [Use(normal.name) for normal in NORMALS if normal.name not in names]
    found = notation(uses, _table(given or {}, system, uses))
    taken = {letter.key for letter in found.letters.values()}
    displaced = [
        Use(name, letters)
        for name, letters in _FUNCTIONS.items()
        if letters[0].lstrip("\\") in taken and name not in found.letters
    ]
    return found.with_helpers(displaced)


def _table(given: Any, system: System, uses: list[Use]) -> dict[str, Any]:
    """By the names that the lines have: f is f_hat."""
    known = {"t", *FUNCTIONS, *[name for use in uses for name in (use.name, use.root) if name]}
    short = {f.used: f.name for f in system.functions if f.used and f.used not in known}
    table = {short.get(name, name): value for name, value in as_table(given, "notation").items()}
    if unknown := table.keys() - known:
        name = min(unknown)
        own = [*short, "t", *[use.name for use in uses if use.name not in short.values()]]
        shown = [other for other in own if other not in [normal.name for normal in NORMALS[1:]]]
        raise InputError(
            f"notation: {name} is no quantity, parameter, random variable or function here. "
            f"The name stands on the left, and its symbol on the right. {suggestion(name, shown)}"
        )
    return table
