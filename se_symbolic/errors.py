"""The exceptions that users see. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class Error(Exception):
    """The base of every exception that se-symbolic raises on purpose."""


class InputError(Error, ValueError):
    """The input is malformed, impossible or past a limit. Exit status 2."""


class ComputationError(Error, ArithmeticError):
    """The input is well formed, but the answer cannot be delivered. Exit status 3."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A question that offers the nearest known name; empty if none is near."""
    names = {other.lower(): other for other in sorted(known)}
    swapped = [other for other in names if sorted(other) == sorted(name.lower())]
    found = swapped or get_close_matches(name.lower(), names, n=1)
    return f"Did you mean {names[found[0]]}?" if found else ""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The nearest known name, or else all of them."""
    names = sorted(known)
    return nearest(name, names) or (f"Choose from: {', '.join(names)}." if names else "Remove it.")
