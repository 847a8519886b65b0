"""Independent tasks, here or on an executor."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from se_symbolic import limits
from se_symbolic.errors import ComputationError, InputError
from se_symbolic.results import Progress
from se_symbolic.threads import exclusive, waiting_for

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_MOST_ON_WINDOWS = 61  # processes that one pool can wait for


@contextmanager
def workers(jobs: object, executor: Executor | None) -> Iterator[Executor | None]:
    """The caller's executor, or local processes."""
    count = limits.whole_number("jobs", jobs, 1, limits.JOBS)
    if executor or count == 1:
        yield executor
        return
    if sys.platform == "win32":
        count = min(count, _MOST_ON_WINDOWS)
    # Workers die of Ctrl-C at once and without a traceback; the caller reports it.
    pool = ProcessPoolExecutor(
        count, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        _start(pool, count)
        yield pool
    except BrokenProcessPool:
        raise ComputationError(
            "A worker process ended abruptly, perhaps for lack of memory. Use fewer jobs."
        ) from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _start(pool: Executor, count: int) -> None:
    """With empty tasks, so that a failure to start is told from a failure at work."""
    try:
        list(pool.map(int, range(count)))
    except BrokenProcessPool:
        raise InputError(
            "The worker processes could not start. Each imports your script, so save it as a file "
            'and put its work under `if __name__ == "__main__":`, or leave out jobs.'
        ) from None


def results_of(
    task: Callable[[Item], Outcome],
    items: Sequence[Item],
    executor: Executor | None,
    progress: Progress | None,
) -> Iterator[Outcome]:
    """In the order of the items, whoever finishes first."""
    outcomes = _submitted(task, items, executor) if executor else map(task, items)
    for done, outcome in enumerate(outcomes, start=1):
        if progress:
            progress(done, len(items))
        yield outcome


def _submitted(
    task: Callable[[Item], Outcome], items: Sequence[Item], executor: Executor
) -> Iterator[Outcome]:
    """The tasks may run in threads of this process, which need their turns while we wait."""
    outcomes = iter(waiting_for(executor.map, partial(_run, task), items))
    for _ in items:
        yield waiting_for(next, outcomes)


@exclusive
def _run(task: Callable[[Item], Outcome], item: Item) -> Outcome:
    return task(item)
