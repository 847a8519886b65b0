"""A block of LaTeX for a paper: equations, what they define, and sentences on their symbols."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from se_symbolic.output.display import ShownLine
from se_symbolic.output.laws import listed
from se_symbolic.output.layout import WIDTH
from se_symbolic.syntax.tex import Tex
from se_symbolic.syntax.tex_lines import exclusive, lines
from se_symbolic.syntax.tex_sizes import is_tall, width
from se_symbolic.syntax.text import is_indicator

ARTICLE = 345.0  # the width of the text in that class, in points
_NUMBER = 24.0  # of an equation, with the space before it
_SAFETY = 0.97  # as widths are estimates
_LONGEST_ENDING = 0.45  # of a row: the rest still holds a term
_IN_THE_TEXT = 0.45  # of the width: a shorter definition needs no display


@dataclass(frozen=True)
class Block:
    equations: Sequence[ShownLine]
    definitions: Sequence[ShownLine]
    conditions: Sequence[sp.Basic]  # that the equations need, and that the problem does not state
    sentences: Sequence[str]
    tex: Tex
    comments: Sequence[str] = ()


def block_latex(block: Block, room: float) -> str:
    tex = block.tex
    short = {
        line: text
        for line in block.definitions
        if line.relation == ":=" and (text := inline(line, tex, room))
    }
    long = [line for line in block.definitions if line not in short]
    parts = [
        textwrap.fill(c, WIDTH, initial_indent="% ", subsequent_indent="% ") for c in block.comments
    ]
    end = "," if block.definitions else "."
    parts.append(display(block.equations, tex, room, end, block.conditions, numbered=True))
    if long:
        parts += [prose(f"where {', '.join(short.values())} and" if short else "where")]
        shapes = sp.Tuple(*[line.sides for line in long if line.sides[-1].is_Piecewise])
        needed = [c for c in block.conditions if c.free_symbols <= shapes.free_symbols]
        parts += [display(long, tex, room, ".", needed)]
    opening = [f"where {listed(list(short.values()))}."] if short and not long else []
    return "\n".join(filter(None, [*parts, prose(" ".join([*opening, *block.sentences]))]))


def prose(text: str) -> str:
    """No formula is split between two lines of the source."""
    tied = re.sub(r"\$[^$]*\$", lambda formula: formula[0].replace(" ", "\0"), text)
    return textwrap.fill(tied, WIDTH, break_long_words=False, break_on_hyphens=False).replace(
        "\0", " "
    )


def inline(line: ShownLine, tex: Tex, room: float) -> str | None:
    text = f" {line.relation} ".join(map(tex.flat, line.sides))
    fits = width(text) <= _IN_THE_TEXT * max(room, ARTICLE) and not is_tall(text)
    return f"${text}$" if fits and line.when == sp.true else None


def display(
    equations: Sequence[ShownLine],
    tex: Tex,
    room: float,
    end: str,
    conditions: Sequence[sp.Basic] = (),
    numbered: bool = False,
) -> str:
    if len(equations) == 1 and conditions and not equations[0].sides[-1].is_Piecewise:  # one row
        equations, conditions = [replace(equations[0], when=sp.And(*conditions))], ()
    rows = list(_rows(equations, tex, room * _SAFETY, end, conditions, _NUMBER if numbered else 0))
    name = "align" if numbered else "align*"
    body = " \\\\\n".join(
        f"  {row}" + (r" \nonumber" if numbered and not is_last else "") for row, is_last in rows
    )
    return f"\\begin{{{name}}}\n{body}\n\\end{{{name}}}"


def _rows(
    equations: Sequence[ShownLine],
    tex: Tex,
    room: float,
    end: str,
    conditions: Sequence[sp.Basic],
    number: float = 0,
) -> Iterator[tuple[str, bool]]:
    """Each with whether an equation ends in it. A long left side stands right of the mark."""
    lefts = [tex(line.sides[0]) for line in equations]
    wholes = [width(" = ".join(map(tex, line.sides[1:]))) for line in equations]
    widest = max(room / 4, room - number - width("a:=,") - max(wholes))
    margin = max([w for left in lefts if (w := width(left)) <= widest], default=0)
    free = room - margin

    def fits(row: str, more: str, is_last: bool) -> bool:
        return width(f"a{row.partition('&')[2]} {more}") <= free - (number if is_last else 0)

    rest = free - width("a:=")
    equations = [case for line in equations for case in _by_cases(line, tex, rest)]
    for line in equations:
        left, ending = tex(line.sides[0]), _ending(line, tex, rest)
        rows = [f"{left} &"]
        if width(left) > margin:
            first, *others = lines(line.sides[0], tex, rest)
            rows = [f"&{first}", *[rf"&\quad {row}" for row in others]]
        for side in line.sides[1:]:
            is_last = side is line.sides[-1]
            first, *others = lines(side, tex, rest, number + width(ending) if is_last else 0)
            more = f"={first}{ending if is_last else ''}"
            if not rows[-1].endswith("&") and (others or not fits(rows[-1], more, is_last)):
                rows.append("&")
            rows[-1] += f"{'' if rows[-1].endswith('&') else ' '}{line.relation} {first}"
            rows += [rf"&\quad {row}" for row in others]
        after = [rf"\approx {line.value}"] if line.value else []
        rows[-1] += ending
        after += [] if ending or line.when == sp.true else _condition(line.when, tex, rest - number)
        for part in after:
            rows[-1:] = (
                [f"{rows[-1]} {part}"] if fits(rows[-1], part, True) else [rows[-1], f"&{part}"]
            )
        mark = "," if line is not equations[-1] or conditions else end
        cases = "\n  \\end{cases}"
        rows[-1] = rows[-1].removesuffix(cases) + mark + (cases if rows[-1].endswith(cases) else "")
        yield from ((row, i == len(rows) - 1) for i, row in enumerate(rows))
    groups: list[list[str]] = []
    for text in map(tex.flat, conditions):
        if not groups or width(r"\text{all for }" + r",\ ".join([*groups[-1], text])) > free:
            groups.append([])
        groups[-1].append(text)
    for group in groups:
        mark = end if group is groups[-1] else ","
        yield r"&\text{all for } " + r",\ ".join(group) + mark, False


def _condition(when: sp.Basic, tex: Tex, room: float) -> list[str]:
    opening, whole = r"\quad \text{for }", tex.flat(when)
    room -= width(opening)
    first, *others = [whole] if width(whole) <= room else lines(when, tex, room)
    return [f"{opening} {first}", *[rf"\qquad {row}" for row in others]]


def _ending(line: ShownLine, tex: Tex, room: float) -> str:
    """A short condition ends its equation's last row. On a row of its own it would be for all."""
    if line.when == sp.true or line.value:
        return ""
    first, *others = _condition(line.when, tex, room)
    return f" {first}" if not others and width(first) <= _LONGEST_ENDING * room else ""


def _by_cases(line: ShownLine, tex: Tex, room: float) -> list[ShownLine]:
    """An equation for each case, where they do not fit behind one brace."""
    left, *means, last = line.sides
    is_cases = last.is_Piecewise and not is_indicator(last) and line.relation == "="
    if not is_cases or line.value or width(tex(last)) <= room:
        return [line]
    cases = [
        ShownLine((left, *(() if at else means), value), when=sp.And(line.when, *conditions))
        for at, (value, conditions) in enumerate(exclusive(last))
    ]
    is_plain = all(_ending(case, tex, room) and not case.when.has(sp.Eq) for case in cases)
    return cases if is_plain else [line]


def for_notebook(block: Block) -> str:
    rows = _rows(
        [*block.equations, *block.definitions], block.tex, 1.5 * ARTICLE, "", block.conditions
    )
    body = " \\\\\n".join(row for row, _ in rows)
    return (
        f"$$\\begin{{aligned}}\n{body}\n\\end{{aligned}}$$\n\n{' '.join(block.sentences)}".strip()
    )


def document(body: str, room: float = ARTICLE) -> str:
    packages = "amsmath,amssymb" + (",mathrsfs" if r"\mathscr" in body else "")
    return (
        f"\\documentclass{{article}}\n\\usepackage{{{packages}}}\n"
        f"\\usepackage[paperwidth={room + 144:.0f}pt,margin=72pt]{{geometry}}\n"
        f"\\allowdisplaybreaks\n\\begin{{document}}\n{body}\n\\end{{document}}"
    )
