"""Independent tasks, here or on an executor."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import TypeVar

from se_symbolic import limits
from se_symbolic.results import Progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_PRECISION = Lock()


@contextmanager
def workers(jobs: object, executor: Executor | None) -> Iterator[Executor | None]:
    """The caller's executor, or local processes."""
    count = limits.whole_number("jobs", jobs, 1, limits.JOBS)
    if executor or count == 1:
        yield executor
        return
    # Workers die of Ctrl-C at once and without a traceback; the caller reports it.
    pool = ProcessPoolExecutor(
        count, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def results_of(
    task: Callable[[Item], Outcome],
    items: Sequence[Item],
    executor: Executor | None,
    progress: Progress | None,
) -> Iterator[Outcome]:
    """In the order of the items, whoever finishes first."""
    outcomes = executor.map(partial(_alone, task), items) if executor else map(task, items)
    for done, outcome in enumerate(outcomes, start=1):
        if progress:
            progress(done, len(items))
        yield outcome


def _alone(task: Callable[[Item], Outcome], item: Item) -> Outcome:
    """The working precision is global to a process, so its threads take turns."""
    with _PRECISION:
        return task(item)
