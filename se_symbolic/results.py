"""The base of all results. `output` registers how each is shown, so computing never prints."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from inspect import isfunction
from typing import Any, TypeVar

from se_symbolic.errors import InputError
from se_symbolic.threads import exclusive

Progress = Callable[[int, int], None]  # called with (done, total)
Item = TypeVar("Item")


def reporting(items: Sequence[Item], progress: Progress | None, more: int = 0) -> Iterator[Item]:
    """For a loop over them. `more` counts the parts of the work that follow it."""
    for done, item in enumerate(items):
        if progress:
            progress(done, len(items) + more)
        yield item
    if progress:
        progress(len(items), len(items) + more)


@dataclass(frozen=True)
class Look:
    """How a result is drawn, as the user gave it."""

    db: bool = False
    show: Any = None  # the names of columns
    width: Any = None
    ylim: Any = None


@singledispatch
def as_text(result: object) -> str:
    raise NotImplementedError(f"{type(result).__name__} has no text form")


@singledispatch
def as_json(result: object) -> dict[str, Any]:
    raise InputError(f"This {type(result).__name__} has no JSON form. Print it instead.")


@singledispatch
def as_csv(result: object) -> str:
    raise InputError(
        f"This {type(result).__name__} is not one table of rows, so it has no CSV. The results of "
        "evolve, simulate, fixed_points, tune and sweep have one; for the others use to_json()."
    )


@singledispatch
def as_latex(result: object) -> str | None:
    return None


@singledispatch
def as_figure(result: object, look: Look) -> Any:
    raise InputError(f"This {type(result).__name__} has no plot. Print it instead.")


class Result:
    """Prints as text, and typesets itself in a notebook.

    Subclasses are `@dataclass(frozen=True, repr=False)`.
    """

    look = Look()  # a field, where the command has flags for it

    def __init_subclass__(cls) -> None:
        """Building a SymPy expression may set mpmath's precision, so all access takes turns."""
        for name, member in list(vars(cls).items()):
            if isinstance(member, property) and member.fget:
                setattr(cls, name, member.getter(exclusive(member.fget)))
            elif isfunction(member):
                setattr(cls, name, exclusive(member))

    @exclusive
    def __repr__(self) -> str:
        """In ASCII, which every console can print, even where it quotes the user."""
        return as_text(self).encode("ascii", "backslashreplace").decode()

    @exclusive
    def _repr_latex_(self) -> str | None:
        return as_latex(self)

    @exclusive
    def figure(self, **look: Any) -> Any:
        """The Matplotlib figure that the command's `--plot` saves.

        The keywords `db`, `show`, `width` and `ylim` draw it otherwise.
        """
        return as_figure(self, replace(self.look, **look))

    @exclusive
    def to_csv(self) -> str:
        """What the command's `--csv` writes."""
        return as_csv(self)

    @exclusive
    def to_json(self) -> dict[str, Any]:
        """What the command's `--json` prints."""
        return as_json(self)


class Numerical(Result):
    """A result that may hold computed numbers. It says in text and JSON how they were got."""

    accuracy_of = "Accuracy"

    @property
    def doubts(self) -> tuple[str, ...] | None:
        """What its digits rest on beside enclosures. None if it has no numbers."""
        raise NotImplementedError

    @property
    def accuracy(self) -> str | None:
        """It is "certified" if every digit rests on an enclosure, and else "estimated"."""
        return None if self.doubts is None else "estimated" if self.doubts else "certified"

    def __repr__(self) -> str:
        if self.doubts is None:
            return super().__repr__()
        reasons = ", because " + "; and ".join(self.doubts) if self.doubts else ""
        line = f"{self.accuracy_of}: {self.accuracy}{reasons}."
        return f"{super().__repr__()}\n\n{textwrap.fill(line, 80, subsequent_indent='  ')}"

    def to_json(self) -> dict[str, Any]:
        found = {"accuracy": self.accuracy, "doubts": list(self.doubts or ())}
        return super().to_json() | (found if self.accuracy else {})
