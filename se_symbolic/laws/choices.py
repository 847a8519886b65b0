"""A law chosen by name, such as `pam(4)`, held as data until its parameters have values."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic import limits
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.algebra import factor
from se_symbolic.syntax.reader import Reader

Requirement = tuple[sp.Basic, str]  # a condition, and what to say if it fails


@dataclass(frozen=True)
class Choice:
    maker: Callable[..., Any]
    args: tuple[Any, ...]  # expressions, or tuples of tuples of them

    def make(self) -> Any:
        return self.maker(*self.args)

    def map(self, change: Callable[[sp.Expr], sp.Expr]) -> "Choice":
        return Choice(self.maker, _mapped(self.args, change))

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return {name for leaf in _leaves(self.args) for name in leaf.free_symbols}

    def __str__(self) -> str:
        args = ", ".join(str(list(arg) if isinstance(arg, tuple) else arg) for arg in self.args)
        return self.maker.__name__ + (f"({args})" if args else "")


def _mapped(value: Any, change: Callable[[sp.Expr], sp.Expr]) -> Any:
    if isinstance(value, list | tuple):
        return tuple(_mapped(item, change) for item in value)
    return change(value)


def _leaves(value: Any) -> Iterator[sp.Expr]:
    if isinstance(value, tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def read_choice(
    text: Any, label: str, makers: Mapping[str, Callable[..., Any]], reader: Reader
) -> Choice:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{label} must be a name in quotes. {suggestion('', makers)}")
    head, bracket, rest = text.strip().partition("(")
    name = "_".join(head.lower().replace("-", " ").split())
    if name not in makers:
        raise InputError(f"{label}: {head.strip()!r} is not known. {suggestion(name, makers)}")
    signature = inspect.signature(makers[name])

    def call(*args: Any, **named: Any) -> Choice:
        try:
            bound = signature.bind(*args, **named)
        except TypeError:
            bound = None
        tables = [p.annotation is Table for p in signature.parameters.values()]
        if bound is None or any(
            isinstance(a, list) != t for a, t in zip(bound.args, tables, strict=False)
        ):
            raise InputError(f"Write {name}({', '.join(signature.parameters)}).")
        bound.apply_defaults()
        return Choice(makers[name], _mapped(bound.args, lambda arg: reader.expression(arg, name)))

    choice = reader.value(f"{name}({rest if bracket else ')'}", label, {name: call})
    if not isinstance(choice, Choice):
        raise InputError(f"{label} must be one law, such as {name}(...).")
    return choice


Table = tuple[tuple[sp.Expr, ...], ...]


def weighted_rows(table: Table, columns: tuple[str, ...]) -> tuple[Table, list[Requirement]]:
    """The rows whose weight is not 0, and what the weights must satisfy."""
    shaped = all(isinstance(row, tuple) and len(row) == len(columns) for row in table)
    if not (table and shaped and all(isinstance(cell, sp.Expr) for row in table for cell in row)):
        raise InputError(f"Write the rows as [({', '.join(columns)}), ...].")
    if len(table) > limits.COMPONENTS:
        raise InputError(f"There are more rows than the limit of {limits.COMPONENTS}.")
    weights = [row[columns.index("weight")] for row in table]
    total = factor(sp.Add(*weights))
    requirements = [(sp.Eq(total, 1), f"The weights must sum to 1, not {total}.")]
    requirements += [(weight >= 0, "A weight must not be negative.") for weight in weights]
    return tuple(
        row for row, weight in zip(table, weights, strict=True) if weight != 0
    ), requirements


def shares(weights: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each level in (0, 1), whose share of that interval it lies in, and how far along."""
    ends = np.cumsum(weights)
    chosen = np.searchsorted(ends[:-1], levels)
    return chosen, np.clip(1 - (ends[chosen] - levels) / weights[chosen], 1e-16, 1 - 1e-16)
