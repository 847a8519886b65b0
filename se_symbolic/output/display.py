"""A display of equations, set as text or as LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from se_symbolic.output.layout import WIDTH, wrapped
from se_symbolic.syntax.text import as_chain, text


@dataclass(frozen=True)
class ShownLine:
    sides: tuple[sp.Expr, ...]  # all equal
    relation: str = "="
    when: sp.Basic = sp.true
    name: str | None = None  # of the left side in text, for an equation of the model
    value: str | None = None  # rounded, in LaTeX


def as_text_lines(lines: Sequence[ShownLine]) -> str:
    return "\n".join(_text_line(line) for line in lines)


def _text_line(line: ShownLine) -> str:
    *front, last = line.sides
    head = (
        f" {line.relation} ".join([line.name or text(front[0]), *map(text, front[1:])])
        + f" {line.relation} "
    )
    when = "" if line.when == sp.true else f"  (when {in_words(line.when)})"
    if not last.is_Piecewise:
        if len(whole := head + text(last)) + 2 <= WIDTH or len(front) == 1:
            return _formula(whole + when, "  ")
        rest = [_formula(f"= {text(side)}", "      ") for side in line.sides[1:]]
        return "\n".join([_formula(line.name or text(front[0]), "  "), *rest]) + when
    rows = [
        (text(value), "otherwise" if c == sp.true else f"if {in_words(c)}")
        for value, c in last.args
    ]
    width = max(len(value) for value, _ in rows)
    if width + max(len(c) for _, c in rows) + 8 <= WIDTH:
        body = [f"      {value.ljust(width)}  {condition}" for value, condition in rows]
    else:
        body = [
            wrapped(f"{c}:", "    ", "  ") + "\n" + _formula(value, "      ") for value, c in rows
        ]
    return "\n".join([f"  {head.rstrip()}{when}", *body])


def _formula(formula: str, indent: str) -> str:
    """Broken before a sign, and not after it."""
    tied = (
        formula.replace(" + ", " +\0")
        .replace(" - ", " -\0")
        .replace("= ", "=\0")
        .replace(", ", ",\0")
    )
    return wrapped(tied, indent, "    ").replace("\0", " ")


def in_words(condition: sp.Basic) -> str:
    if chain := as_chain(condition):
        return " ".join(part if isinstance(part, str) else text(part) for part in chain)
    if isinstance(condition, sp.And | sp.Or):
        parts = [
            f"({in_words(a)})" if isinstance(a, sp.And | sp.Or) else in_words(a)
            for a in condition.args
        ]
        return f" {condition.func.__name__.lower()} ".join(parts)
    if condition.is_Relational:
        return f"{text(condition.lhs)} {condition.rel_op} {text(condition.rhs)}"
    return text(condition)


def conditions_text(conditions: Sequence[sp.Basic]) -> str:
    return wrapped(f"This holds for {', '.join(map(in_words, conditions))}.") if conditions else ""
