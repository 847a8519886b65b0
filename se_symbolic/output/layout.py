"""Paragraphs and tables for a terminal of 80 columns, and tables in LaTeX."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from se_symbolic.output.numbers import in_tex
from se_symbolic.syntax.notation import Notation, plain_letter

WIDTH = 80
_MOST_ROWS = 200  # of a table in LaTeX, past which a notebook shows text
Table = Sequence[Mapping[str, str]]


def wrapped(text: str, indent: str = "", more: str = "") -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + more,
        break_long_words=False,
        break_on_hyphens=False,
    )


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def notes(lines: Iterable[str]) -> str:
    return "\n".join(map(wrapped, lines))


def table(rows: Table, keys: int = 1) -> str:
    """Digits are never cut: columns that do not fit go to further blocks, under the key columns."""
    if not rows:
        return ""
    widths = {name: max(len(name), *[len(row[name]) for row in rows]) for name in rows[0]}
    names = list(widths)
    blocks = [names[:keys]]
    for name in names[keys:]:
        if len(blocks[-1]) > keys and sum(widths[n] + 2 for n in blocks[-1]) + widths[name] > WIDTH:
            blocks.append(names[:keys])
        blocks[-1].append(name)
    lines = [{name: name for name in names}, *rows]
    return paragraphs(
        *[
            "\n".join("  ".join(row[n].ljust(widths[n]) for n in block).rstrip() for row in lines)
            for block in blocks
        ]
    )


def tex_table(rows: Table, notation: Notation) -> str | None:
    if not 0 < len(rows) <= _MOST_ROWS:
        return None
    head = " & ".join((notation.letters.get(name) or plain_letter(name)).tex() for name in rows[0])
    body = [
        " & ".join(rf"\text{{{c}}}" if c[:1].isalpha() else in_tex(c) for c in row.values())
        for row in rows
    ]
    return (
        rf"$$\begin{{array}}{{{'l' * len(rows[0])}}} {head} \\ \hline "
        + r" \\ ".join(body)
        + r" \end{array}$$"
    )
