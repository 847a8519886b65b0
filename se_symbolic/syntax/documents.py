"""The mathematics of a LaTeX or Markdown document, in order, with the line of each character."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from se_symbolic.syntax.markdown import as_tex
from se_symbolic.syntax.tex_source import PARAGRAPH, Lexeme, Place, refusal
from se_symbolic.syntax.tex_tokens import GREEK
from se_symbolic.syntax.tex_walker import Walker
from se_symbolic.syntax.tokens import BRACE_DEPTH

_DISPLAY = re.compile(
    r"\\begin\{((?:equation|(?:fl)?align|x{0,2}alignat|gather|multline|(?:IEEE|sub)?eqnarray"
    r"|displaymath|dmath|dgroup|empheq|(?:sub)?numcases)\*?)\}"
)
_INLINE = {"$": "$", r"\(": r"\)", r"\begin{math}": r"\end{math}", r"\ensuremath": "}"}
_ONLY_IN_MATH = {f"\\{name}" for name in (*GREEK, "frac", "sqrt", "mathrm", "mathbb", "Phi")}
_CONTINUES = re.compile(r"(?:\\begin\{\w+\*?\}|\\q?quad|[\s&])*(?:[=+]|-[^=]*$|\\times|\\cdot\b)")
_SENTENCE = 500  # characters within which a "where" still speaks of the display
_AT_REST = re.compile(r"\b[Aa]t\s+(?:\w+\s+){0,2}(?:fixed[\s-]+point|convergence|stationarity)")
_WHERE = re.compile(r"[\s,]*(?:where|with|in which|[Hh]ere)\b(?![^.]*\.\s)")


@dataclass(frozen=True)
class Passage:
    """One formula. It `explains` the display before it if "where" leads from that to it.

    A `stray` one is an equation outside all known delimiters, so that its extent is not known.
    """

    text: str
    places: Sequence[Place]
    displayed: bool = True
    explains: bool = False
    stray: bool = False
    sentence: int = 0  # how many have ended before it
    follows_words: bool = False  # since the display before it
    doubt: str | None = None  # of its extent
    at_rest: bool = False  # whether its sentence speaks of fixed points only


@dataclass(frozen=True)
class Document:
    """It is `bare` if it is only formulas, with no display and no document environment."""

    passages: Sequence[Passage]
    notes: Sequence[str]
    bare: bool = False


def read_document(text: str, folder: Path | None = None, markdown: bool = False) -> Document:
    r"""`folder` is where `\input` may look."""
    text = text.replace("\ufeff", "").replace("\r\n", "\n")
    walker = Walker(as_tex(text) if markdown else text, folder and folder.resolve())
    live = list(walker)
    if walker.in_preamble:
        raise refusal(walker.source.place, r"\begin{document} is missing.")
    opens = (_display_closer(live, at) for at in range(len(live)))
    if markdown or walker.is_whole or any(opens):
        return Document(_joined(_passages(live)), walker.notes)
    return Document(_bare_lines(live), walker.notes, bare=True)


def _passage(parts: Sequence[Lexeme], displayed: bool = True, explains: bool = False) -> Passage:
    texts = [" " if part.text.isspace() else part.text for part in parts]
    for at, following in enumerate(texts[1:]):
        if texts[at][1:].isalpha() and following.isalpha():  # a macro put them side by side
            texts[at] += " "
    places = [part.place for part, text in zip(parts, texts, strict=True) for _ in text]
    return Passage("".join(texts), places, displayed, explains)


def _display_closer(live: Sequence[Lexeme], at: int) -> list[str]:
    """What ends the display that opens here, if one does."""
    text = live[at].text
    if text == "$":
        return ["$", "$"] if [part.text for part in live[at : at + 2]] == ["$", "$"] else []
    if match := _DISPLAY.fullmatch(text):
        return [rf"\end{{{match[1]}}}"]
    return [r"\]"] if text == r"\[" else []


def _passages(live: Sequence[Lexeme]) -> Iterator[Passage]:
    at = start = sentence = 0
    prose = "."  # the words since the last display
    while at < len(live):
        text, display = live[at].text, _display_closer(live, at)
        is_idle = text == r"\ensuremath" and [part.text for part in live[at + 1 : at + 2]] != ["{"]
        if not display and (text not in _INLINE or is_idle):
            prose = prose if len(prose) > _SENTENCE else prose + _as_prose(text)
            sentence += text == "."
            at += 1
            continue
        yield from _strays(live[start:at])
        closer = display or [_INLINE[text]]
        if text == r"\ensuremath":
            at += 1
        end = _end(live, at, closer, bool(display))
        explains = len(prose) <= _SENTENCE and bool(_WHERE.match(prose))
        # The arguments of an environment are read with it.
        parts = live[at : end + 1] if text.startswith(r"\begin") else live[at + len(closer) : end]
        yield replace(
            _passage(parts, bool(display), explains),
            sentence=sentence,
            follows_words=bool(re.search(r"\w\w", prose)),
            at_rest=bool(_AT_REST.search(prose.rpartition(". ")[2])),
        )
        at = start = end + len(closer)
        if display:
            prose = ""
    yield from _strays(live[start:])


def _strays(prose: Sequence[Lexeme]) -> Iterator[Passage]:
    """A package may define a way to open a display. What that holds must not pass unseen."""
    for _, parts in groupby(prose, lambda part: part.place):
        line = list(parts)
        texts = {part.text for part in line}
        if "=" in texts and texts & _ONLY_IN_MATH:
            yield replace(_passage(line), stray=True)


def _as_prose(text: str) -> str:
    return " " if text.startswith("\\") else text


def _end(live: Sequence[Lexeme], start: int, closer: list[str], displayed: bool) -> int:
    """An unclosed formula is refused, since it would swallow the displays after it."""
    depth = 0
    for at in range(start + len(closer), len(live)):
        text = live[at].text
        if depth <= 0 and [part.text for part in live[at : at + len(closer)]] == closer:
            return at
        if not displayed and (text == PARAGRAPH or text != "$" and _display_closer(live, at)):
            break
        depth += BRACE_DEPTH.get(text, 0)
    raise refusal(
        live[start].place,
        f"The formula that opens here lacks its {''.join(closer)}, or a closing brace.",
    )


def _joined(passages: Iterator[Passage]) -> list[Passage]:
    """A display that opens with an operator is a further row of the one before."""
    groups: list[list[Passage]] = []
    rows: list[Passage] = []  # of the last display
    for passage in passages:
        if not passage.displayed or passage.stray:
            groups.append([passage])
        elif rows and (sign := _CONTINUES.match(passage.text)):
            if passage.follows_words and "-" in sign[0]:
                doubt = f"The display on {passage.places[0]} may not belong to it."
                rows[0] = replace(rows[0], doubt=doubt)
            rows += [Passage(r"\\ ", [passage.places[0]] * 3), passage]
        else:
            groups.append(rows := [passage])
    return [
        replace(
            group[0],
            text="".join(row.text for row in group),
            places=[place for row in group for place in row.places],
        )
        for group in groups
    ]


def _bare_lines(live: Sequence[Lexeme]) -> list[Passage]:
    r"""Each line is a row, unless the rows are marked with \\ or stand in an environment."""
    if any(part.text == r"\\" or part.text.startswith(r"\begin{") for part in live):
        return [_passage(live)]
    parts: list[Lexeme] = []
    for part in live:
        if parts and part.place != parts[-1].place:
            parts.append(Lexeme(r"\newline", part.place))
        parts.append(part)
    return [_passage(parts)]
