"""A line on the terminal while a command works."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic

import click

from se_symbolic.results import Progress

_PATIENCE, _TICK = 1.5, 0.25  # seconds before it appears, and between updates
_WIDTH = 44


@contextmanager
def shown_progress() -> Iterator[Progress | None]:
    """It has its own clock, since one step of the work may be long, or may not be counted."""
    if not sys.stderr.isatty():
        yield None
        return
    began, finished, count = monotonic(), Event(), ""

    def report(done: int, total: int) -> None:
        nonlocal count
        count = f", {done:,} of {total:,} done"

    def write(line: str) -> None:
        click.echo(f"\r{line:{_WIDTH}}\r", err=True, nl=False)

    def tick() -> None:
        if not finished.wait(_PATIENCE):
            while not finished.is_set():
                write(f"Working for {monotonic() - began:.0f} s{count}")
                finished.wait(_TICK)
            write("")

    (clock := Thread(target=tick, daemon=True)).start()
    try:
        yield report
    finally:
        finished.set()
        clock.join()
