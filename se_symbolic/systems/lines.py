"""Reading a user's equations, one statement to a line."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.expressions.complex import Field, is_complex, variable_for
from se_symbolic.expressions.expectation import Law
from se_symbolic.expressions.implicit import Diff
from se_symbolic.expressions.symbols import NORMALS, symbol, t
from se_symbolic.laws.named import LAWS, read_law, with_its_law
from se_symbolic.syntax.conditions import as_number
from se_symbolic.syntax.parser import is_reserved
from se_symbolic.syntax.reader import Reader
from se_symbolic.syntax.tokens import spelled_name
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Definition, Function, Line, Quantity, Role, Variable

_NEXT, _OPERATORS = "_next", ("+", "-", "*", "/")
_HEAD = re.compile(r"\s*([^\W\d]\w*)\s*(?:\(([^()]*)\))?\s*(~|∼|:?=(?!=))(.*)", re.DOTALL)
_FORMS = (
    "Write NAME = FORMULA, NAME(ARGUMENTS) = FORMULA, NAME ~ LAW, or NAME_next = FORMULA for the "
    "state at the next step."
)


class Statement(NamedTuple):
    place: str  # for messages
    name: str
    arguments: tuple[str, ...] | None
    is_law: bool
    right: Any  # text or an expression


def reserved(field: Field) -> dict[str, sp.Symbol]:
    return {name.name: name for name in (t, *field(*NORMALS))}


def read_lines(
    given: Any, reader: Reader, before: tuple[Line, ...] = (), done: Collection[str] = ()
) -> tuple[Line, ...]:
    """The lines, which may use those before them and `reader.names`. Both gain what they define.

    Each `NAME_next` makes NAME a variable of the state, whose start is still to be given.
    `done` names those that are among the lines before already.
    """
    statements = [s for s in statements_of(given) if s.name not in done]
    scope, state = Scope.of(before), _state(statements, reader)
    later = {statement.name: statement for statement in reversed(statements)}
    reader.calls |= {
        line.name: partial(_call, line) for line in before if isinstance(line, Function)
    }
    reader.names |= {quantity.name: quantity.symbol for quantity in state}
    reader.open_to_assumptions |= {s.name for s in statements if not s.is_law} | {
        q.name for q in state
    }
    lines: list[Line] = [*state]
    for statement in statements:
        try:
            _check_name(statement, reader)
            line = _line(statement, reader, scope, later)
            if any(symbol(statement.name) == quantity.next for quantity in state):
                line = _as_next(line)
            scope.add(line)
        except InputError as error:
            raise InputError(f"equations, {statement.place}: {error}") from None
        if isinstance(line, Function):
            reader.calls[line.name] = partial(_call, line)
        else:
            reader.names[line.name] = line.symbol
        lines.append(line)
        later.pop(line.name)
    return tuple(lines)


def statements_of(given: Any) -> Iterator[Statement]:
    items = given if isinstance(given, list | tuple) else [given]
    numbered: list[tuple[int, Any]] = []
    start = 1
    for item in items:
        if isinstance(item, str):
            numbered += _joined(item, start)
        else:
            numbered.append((start, item))
        start += max(1, len(item.splitlines())) if isinstance(item, str) else 1
    limits.whole_number("The number of equations", len(numbered), 0, limits.LINES)
    for number, item in numbered:
        yield (
            _from_text(item, f"line {number}")
            if isinstance(item, str)
            else _from_sympy(item, f"line {number}")
        )


def _joined(text: str, start: int) -> list[tuple[int, str]]:
    """A statement goes on while a bracket is open, or across an operator."""
    found: list[tuple[int, str]] = []
    for number, raw in enumerate(text.replace("\ufeff", "").splitlines(), start):
        line, last = raw.partition("#")[0].strip(), found[-1][1] if found else ""
        is_open = sum(map(last.count, "([")) > sum(map(last.count, ")]"))
        goes_on = is_open or last.endswith((*_OPERATORS, "=", "\\")) or line.startswith(_OPERATORS)
        if line and found and goes_on and (is_open and "=" not in line or not _HEAD.match(line)):
            found[-1] = (found[-1][0], last.removesuffix("\\") + " " + line)
        elif line:
            found.append((number, line))
    return found


def _from_text(text: str, place: str) -> Statement:
    match = _HEAD.fullmatch(text.rstrip(";, "))
    if match is None or match[2] is not None and "=" not in match[3]:
        raise InputError(f"equations, {place}: cannot read {text[:60]!r}. {_FORMS}")
    name, arguments, relation, right = match.groups()
    names = (
        None
        if arguments is None
        else tuple(spelled_name(a.strip() or "?") for a in re.split("[,;]", arguments))
    )
    return Statement(place, spelled_name(name), names, "=" not in relation, right.strip())


def _from_sympy(equation: Any, place: str) -> Statement:
    left = equation.lhs if isinstance(equation, sp.Eq) else None
    if isinstance(left, sp.Symbol):
        return Statement(place, spelled_name(left.name), None, False, equation.rhs)
    if isinstance(left, AppliedUndef) and all(arg.is_Symbol for arg in left.args):
        names = tuple(spelled_name(arg.name) for arg in left.args)
        return Statement(place, left.name, names, False, equation.rhs)
    raise InputError(
        f"equations, {place}: give text, or an sp.Eq with a symbol or a function on its left."
    )


def _state(statements: list[Statement], reader: Reader) -> list[Quantity]:
    found = {s.name: s for s in statements if s.name.endswith(_NEXT) and s.name not in reader.names}
    limits.whole_number("The number of variables of the state", len(found), 0, limits.STATE)
    state = []
    for following, statement in found.items():
        name = following.removesuffix(_NEXT)
        if not name or name in reader.names or name.endswith(_NEXT) or is_reserved(name):
            raise InputError(
                f"equations, {statement.place}: {name or following} cannot be part of the state, "
                "as that name has another meaning. Rename it."
            )
        state.append(Quantity(symbol(name), Role.STATE, next=symbol(following), headline=True))
    return state


def _check_name(statement: Statement, reader: Reader) -> None:
    for name in (statement.name, *(statement.arguments or ())):
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            raise InputError(f"{name!r} is not a name. {_FORMS}")
    name = statement.name
    if name in reserved(reader.field) or is_reserved(name, called=statement.arguments is not None):
        raise InputError(f"{name} is reserved. Choose another name.")
    if name in reader.names or name in reader.calls:
        raise InputError(
            f"{name} is defined already. A name has one line, and a variable of the state has "
            f"only its {name}_next."
        )
    if len(set(statement.arguments or ())) < len(statement.arguments or ()):
        raise InputError(f"The arguments of {name} must all differ.")


def _line(
    statement: Statement, reader: Reader, scope: Scope, later: Mapping[str, Statement]
) -> Line:
    name, arguments = (
        statement.name,
        tuple(reader.field(symbol(a)) for a in statement.arguments or ()),
    )
    early = {other: partial(_too_early, found) for other, found in later.items() if found.arguments}
    with reader.shadowing(arguments):
        if statement.is_law:
            right = read_law(statement.right, name, LAWS, reader, early)
        else:
            right = reader.expression(statement.right, name, calls=early, may_be_complex=True)
    used = right.free_symbols - set(arguments)
    for other in sorted({*[s.name for s in used], *[f.name for f in right.atoms(AppliedUndef)]}):
        if other in later and other not in reader.names:
            _too_early(later[other])
        if other in reader.calls and symbol(other) in used:
            raise InputError(f"{other} is a function. Write {other}(...).")
    known = {*arguments, *scope.symbols, *sp.Tuple(*reader.names.values()).free_symbols}
    for h, by in (node.args for node in right.atoms(Diff)):
        if by.is_Symbol and by not in known | h.free_symbols:
            raise InputError(f"diff is taken in {by}, which nothing so far defines or uses.")
    if isinstance(right, Law):
        return Variable(with_its_law(symbol(name), right), right)
    if arguments:
        return Function(name, Definition(arguments, right))
    if scope.random(scope.written_out(right)):
        return Variable.named(variable_for(symbol(name), right), right)
    return Quantity(symbol(name), Role.COLUMN, right)


def _too_early(statement: Statement, *args: Any) -> Callable[..., Any]:
    raise InputError(f"{statement.name} is used before {statement.place} defines it.")


def _call(function: Function, *args: sp.Expr) -> sp.Expr:
    if len(args) != len(function.variables):
        raise InputError(f"Write {function.name}({', '.join(map(str, function.variables))}).")
    args = tuple(map(as_number, args))
    if is_complex(function.given) and not any(map(is_complex, args)):  # its call must say so
        return sp.Function(function.name, complex=True)(*args)
    return function(*args)


def _as_next(line: Line) -> Quantity:
    if not isinstance(line, Quantity):
        what = "a function" if isinstance(line, Function) else "random"
        raise InputError(
            f"{line.name} is {what}, and the state must be numbers. Take a mean: E(...)."
        )
    return replace(line, role=Role.NEXT)
