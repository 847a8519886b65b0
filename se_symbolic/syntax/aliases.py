"""Matching a call with the entries of the table of functions."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.libraries import ALIASES, Refused
from se_symbolic.expressions.vocabulary import CALLS, FUNCTIONS

# Letter case is free, except where it tells two things apart.
OWN = {**FUNCTIONS, **CALLS}
_ANY_CASE = {name.lower(): name for name in OWN if name not in ("Phi", "Q", "Gamma")}
_BOUNDING = ("clip", "max", "min", "where")  # which may be given inf, as a bound or a penalty
_WITHOUT_EFFECT = ("name", "inplace", "device")  # keywords that leave the value as it is
AXIS = "'axis'"


class Alias(NamedTuple):
    arguments: tuple[str, ...] | None  # as in the table; None takes any
    meaning: str | Refused

    def bind(self, args: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any] | None:
        """The value of each argument, a default as text; None if the call does not fit.

        A word in quotes is given as text too. None asks for the default.
        """
        if self.arguments is None:
            fits = not named and not any(arg is None or isinstance(arg, str) for arg in args)
            return {} if fits or isinstance(self.meaning, Refused) else None
        defaults = dict(argument.partition("=")[::2] for argument in self.arguments)
        given = dict(zip(defaults, args, strict=False))
        if len(given) < len(args) or not named.keys() <= defaults.keys() - given.keys():
            return None
        values = {}
        for name, default in defaults.items():
            value, word = given.get(name, named.get(name)), default or name
            if word.startswith("'"):
                fits = value == word
            elif name == "number":
                fits, values[name] = isinstance(value, sp.Rational), value
            elif value is None:
                fits, values[name] = bool(default), default
            else:
                fits, values[name] = not isinstance(value, str), value
            if not fits:
                return None
        return values

    def takes(self, word: str) -> bool:
        return any(argument.endswith(word) for argument in self.arguments or ())


@cache
def _by_name(library: str) -> dict[str, list[Alias]]:
    found: dict[str, list[Alias]] = {}
    for head, meaning in ALIASES.get(library, {}).items():
        names, bracket, rest = head.partition("(")
        arguments = tuple(rest.removesuffix(")").split(", ")) if bracket else None
        for name in names.split():
            found.setdefault(name, []).append(Alias(arguments, meaning))
    return found


def _listed(library: str, name: str) -> list[Alias]:
    return _by_name(library).get(name) or _by_name(library).get(name.lower(), [])


def own_function(name: str) -> list[Alias]:
    """The function of the language itself, if it has the name."""
    own = name if name in OWN else _ANY_CASE.get(name.lower())
    return [Alias(None, own)] if own else []


def aliases(library: str, name: str) -> list[Alias]:
    """What a call of the name may mean in the library, in the order to try."""
    return library and _listed(library, name) or _listed("", name) + own_function(name)


def known_names(library: str) -> list[str]:
    """Those to suggest for a name that is not known."""
    listed = _by_name("") | _by_name(library) if library else {}
    readable = [n for n, found in listed.items() if not isinstance(found[-1].meaning, Refused)]
    return [*OWN, *readable]


def choose(
    written: str, choices: list[Alias], args: Sequence[Any], named: Mapping[str, Any]
) -> tuple[str, dict[str, Any] | None]:
    """The formula that a call means and the values of its names, or else a function and None."""
    named = {key: value for key, value in named.items() if key not in _WITHOUT_EFFECT}
    for alias in choices:
        if (values := alias.bind(args, named)) is None:
            continue
        if isinstance(alias.meaning, Refused):
            raise InputError(f"{written} {alias.meaning.reason}.")
        is_infinite = any(arg in (sp.oo, -sp.oo) for arg in (*args, *named.values()))
        if is_infinite and not alias.meaning.startswith(_BOUNDING):
            raise InputError(f"{written} is given inf, which is not a finite number.")
        return alias.meaning, None if alias.arguments is None else values
    usages = [
        f"{written}({', '.join(alias.arguments)})"
        for alias in choices
        if alias.arguments and isinstance(alias.meaning, str)
    ]
    if not usages:
        what = f"the keyword {next(iter(named))}" if named else "None or a word in quotes"
        raise InputError(f"{written} is not read with {what}.")
    product = f" For a product write {written}*(...)." if written == "S" else ""
    raise InputError(
        f"{written} has the wrong kind or number of arguments. Write {' or '.join(usages)}."
        + product
    )
