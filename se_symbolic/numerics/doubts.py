"""What a result rests on beside enclosures. With no doubt, its digits are certified.

Every heuristic calls `doubt`, so no caller has to know which of them a formula will reach.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any, TypeVar

from se_symbolic.errors import ComputationError, InputError

Function = TypeVar("Function", bound=Callable[..., Any])
ENGINES = ("arb", "mpmath")
PROOF_ONLY = "proof only"  # no engine for users: what is not soon enclosed is nan
ENGINE: ContextVar[str] = ContextVar("engine", default="arb")
_DOUBTS: ContextVar[dict[str, None] | None] = ContextVar("doubts", default=None)


def doubt(*reasons: str) -> None:
    if (found := _DOUBTS.get()) is not None:
        found.update(dict.fromkeys(reasons))


@contextmanager
def collecting() -> Iterator[dict[str, None]]:
    """The doubts raised within, which are also those of any computation around it."""
    found: dict[str, None] = {}
    token = _DOUBTS.set(found)
    try:
        yield found
    finally:
        _DOUBTS.reset(token)
        doubt(*found)


@contextmanager
def using(engine: object) -> Iterator[None]:
    if (name := str(engine).strip().lower()) not in ENGINES:
        raise InputError(f"The engine must be {' or '.join(ENGINES)}, not {engine!r}.")
    with running(name):
        yield


@contextmanager
def running(engine: str) -> Iterator[None]:
    token = ENGINE.set(engine)
    try:
        yield
    finally:
        ENGINE.reset(token)


def kept(function: Function) -> Function:
    """A cache that raises the doubts of a value again, or the failure to find one."""

    @lru_cache(maxsize=2_000)
    def once(engine: str, *args: Any) -> tuple[Any, tuple[str, ...]]:
        with collecting() as found:
            try:
                return function(*args), tuple(found)
            except ComputationError as failure:
                return failure.with_traceback(None), tuple(found)

    @wraps(function)
    def again(*args: Any) -> Any:
        value, reasons = once(ENGINE.get(), *args)
        doubt(*reasons)
        if isinstance(value, ComputationError):
            raise value.with_traceback(None)
        return value

    again.cache_clear = once.cache_clear  # type: ignore[attr-defined]
    return again  # type: ignore[return-value]
