"""The exceptions that users see. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class Error(Exception):
    """The base of every exception that se-symbolic raises on purpose."""


class InputError(Error, ValueError):
    """The input is malformed, impossible or past a limit. Exit status 2."""


class ComputationError(Error, ArithmeticError):
    """The input is well formed, but the answer cannot be delivered. Exit status 3."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = {other.lower(): other for other in sorted(known)}
    swapped = [other for other in names if sorted(other) == sorted(name.lower())]
    nearest = swapped or get_close_matches(name.lower(), names, n=1)
    if nearest:
        return f"Did you mean {names[nearest[0]]}?"
    return f"Choose from: {', '.join(names.values())}." if names else "Remove it."
