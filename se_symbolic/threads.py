"""The precisions of mpmath and python-flint are global to a process, so its threads take turns.

Every way into the package is `exclusive`: public functions, results, and tasks on an executor.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")
_LOCK = threading.RLock()

if hasattr(os, "register_at_fork"):  # a child must not inherit the middle of another's turn
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


class _Turn(threading.local):
    held = False

    def set(self, held: bool) -> None:
        if held and not self.held:
            _LOCK.acquire()
        if self.held and not held:
            _LOCK.release()
        self.held = held


_TURN = _Turn()


@contextmanager
def _holding(held: bool) -> Iterator[None]:
    before = _TURN.held
    try:
        _TURN.set(held)
        yield
    finally:
        _TURN.set(before)


def exclusive(function: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    @wraps(function)
    def in_turn(*args: Arguments.args, **named: Arguments.kwargs) -> Outcome:
        with _holding(True):
            return function(*args, **named)

    return in_turn


def waiting_for(function: Callable[..., Outcome], *args: object) -> Outcome:
    """Call it while other threads have their turns. The precision must be as the user left it."""
    with _holding(False):
        return function(*args)
