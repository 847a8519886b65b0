"""Values of the user's own symbols, and what they must satisfy."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError, nearest, suggestion
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.symbols import symbol
from se_symbolic.laws.protocol import Requirement
from se_symbolic.syntax.reader import Reader
from se_symbolic.syntax.tokens import spelled_name


def as_table(given: Any, label: str) -> dict[str, Any]:
    """A mapping whose keys are names or symbols, by name."""
    if not isinstance(given, Mapping):
        raise InputError(f"{label} must be a table of names and values.")
    return {spelled_name(str(key).strip().replace("**2", "2")): v for key, v in given.items()}


def read_values(
    given: Any, used: Collection[sp.Symbol], reader: Reader
) -> dict[sp.Symbol, sp.Expr]:
    values = {}
    for name, value in as_table(given or {}, "parameters").items():
        if name in reader.names:
            raise InputError(reserved_message(name))
        if symbol(name) not in used:
            hint = suggestion(name, [s.name for s in used if s.name not in reader.names])
            raise InputError(f"{name} is given a value, but nothing uses it. {hint}")
        values[symbol(name)] = reader.number(value, name)
    return values


def reserved_message(name: str) -> str:
    if name in ("delta", "noise", "snr"):
        return f"{name} is reserved: in a model that has it, it is a key of its own (--{name})."
    meaning = " for the step" if name == "t" else ""
    return f"{name} is reserved{meaning}, so it cannot be a parameter. Choose another name."


def require_values(
    missing: Iterable[sp.Symbol], known: Iterable[str] = (), keys: Collection[str] = ()
) -> None:
    """Numbers need a value for every parameter. `keys` are those that have a flag of their own."""
    if name := min((s.name for s in missing), default=None):
        hint = nearest(name, set(known) - {name}) if len(name) > 2 and name not in keys else ""
        how = f"--{name} VALUE" if name in keys else f"--set {name}=VALUE, or under parameters"
        raise InputError(f"{name} has no value. Give it with {how}. {hint}".strip())


def check_requirements(
    requirements: Iterable[Requirement], values: Mapping[sp.Symbol, sp.Expr]
) -> None:
    for condition, message in requirements:
        if not holds_at(condition, values):
            raise InputError(message)


def holds_at(condition: sp.Basic, values: Mapping[sp.Symbol, sp.Expr]) -> bool:
    """False only if the values break it."""
    return substitute(sp.S(condition), values).doit() != sp.false
