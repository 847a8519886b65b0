"""A display of equations, set as text or as LaTeX."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

from se_symbolic.output.layout import WIDTH, wrapped
from se_symbolic.syntax.tex import Tex, width_of
from se_symbolic.syntax.text import as_chain, text


@dataclass(frozen=True)
class Line:
    sides: tuple[sp.Expr, ...]  # all equal
    relation: str = "="
    when: sp.Basic = sp.true
    name: str | None = None  # of the left side in text, for an equation of the model


def as_text_lines(lines: Sequence[Line]) -> str:
    return "\n".join(_text_line(line) for line in lines)


def _text_line(line: Line) -> str:
    *front, last = line.sides
    head = (
        f" {line.relation} ".join([line.name or text(front[0]), *map(text, front[1:])])
        + f" {line.relation} "
    )
    when = "" if line.when == sp.true else f"  (when {in_words(line.when)})"
    if not last.is_Piecewise:
        if len(head + text(last)) + 2 <= WIDTH or len(front) == 1:
            return _formula(head + text(last) + when, "  ")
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


def tex_rows(lines: Sequence[Line], tex: Tex) -> Iterator[tuple[str, bool]]:
    """The rows of an alignment, and whether each is one to number."""
    for line in lines:
        left = tex(line.sides[0])
        room = max(45, 78 - max(width_of(left), 10))
        rows = [f"{left} &"]
        if width_of(left) > 24:  # a long left side gets a row of its own
            first, *rest = tex.lines(line.sides[0])
            rows, room = [f"& {first}", *[rf"&\qquad {row}" for row in rest], r"&\quad "], 68
        for i, side in enumerate(line.sides[1:]):
            first, *rest = tex.lines(side, room)
            if i and (rest or width_of(rows[-1] + first) > room):
                rows.append("&")
            rows[-1] += f"{' ' * bool(i)}{line.relation} {first}"
            rows += [rf"&\quad {row}" for row in rest]
        if line.when != sp.true:
            rows[-1] += rf" \quad \text{{when }} {tex(line.when)}"
        yield from ((row, bool(line.name) and i == len(rows) - 1) for i, row in enumerate(rows))


def conditions_row(conditions: Sequence[sp.Basic], tex: Tex) -> list[tuple[str, bool]]:
    return [
        (r"&\text{for } " + r",\ ".join(map(tex, conditions[i : i + 5])), False)
        for i in range(0, len(conditions), 5)
    ]


def align(rows: Sequence[tuple[str, bool]]) -> str:
    body = " \\\\\n".join(
        f"  {row}" + ("" if numbered else r" \nonumber") for row, numbered in rows
    )
    return f"\\begin{{align}}\n{body}\n\\end{{align}}"


def for_notebook(rows: Sequence[tuple[str, bool]]) -> str:
    return "$$\\begin{aligned}\n" + " \\\\\n".join(row for row, _ in rows) + "\n\\end{aligned}$$"


def document(body: str) -> str:
    return (
        "\\documentclass{article}\n\\usepackage{amsmath,amssymb}\n\\usepackage[margin=2.5cm]{geometry}\n"
        f"\\allowdisplaybreaks\n\\begin{{document}}\n{body}\n\\end{{document}}"
    )
