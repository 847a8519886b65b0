"""The source of a document as TeX sees it: commands and characters, each with its line."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from se_symbolic.errors import InputError
from se_symbolic.syntax.tokens import BRACE_DEPTH

_LEXEME = re.compile(
    r"""(?P<dead>%[^\n]*(?:\n[ \t]*(?=\S))?
            | \\begin\s*\{(?P<name>(?:[vVBL]|[BL]V)erbatim\*?|comment|lstlisting|minted
                                   |filecontents\*?)\}.*?(?:\\end\s*\{(?P=name)\}|(?P<open>\Z))
            | \\(?:url|href|path|lstinline)\{[^{}\n]*\}
            | \\(?:verb\*?|lstinline)(?P<mark>[^A-Za-z\s])[^\n]*?(?P=mark))
      | (?P<space>\s+) | \\[A-Za-z@]+ | \\. | \#+[1-9] | .""",
    re.VERBOSE | re.DOTALL,
)
PARAGRAPH = "\n"


class Place(NamedTuple):
    """`file` is None in the document itself, and else the name of a file that it inputs."""

    line: int
    file: str | None = None

    def __str__(self) -> str:
        return f"line {self.line}" + (f" of {self.file}" if self.file else "")


class Lexeme(NamedTuple):
    text: str
    place: Place
    final: bool = False  # a command that keeps LaTeX's own meaning, whatever is defined later


def refusal(place: Place, message: str) -> InputError:
    return InputError(f"{place}: {message}")


def lexemes(text: str, file: str | None = None) -> list[Lexeme]:
    """Without comments and verbatim text. White space is " ", or PARAGRAPH at an empty line."""
    found, place = [], Place(1, file)
    for match in _LEXEME.finditer(text):
        breaks = match[0].count("\n")
        if match["open"] is not None:
            raise refusal(place, f"The environment {match['name']} is never closed.")
        if match["space"]:
            found.append(Lexeme(PARAGRAPH if breaks > 1 else " ", place))
        elif not match["dead"]:
            found.append(Lexeme(match[0], place))
        if breaks:
            place = Place(place.line + breaks, file)
    return found


def spelled(parts: Iterable[Lexeme]) -> str:
    return "".join(part.text for part in parts).strip()


class Source:
    """What remains to be read. A macro's expansion is put back in front of it."""

    def __init__(self, parts: Sequence[Lexeme]) -> None:
        self.stack = list(reversed(parts))
        self.place = Place(1)

    def push(self, parts: Sequence[Lexeme]) -> None:
        self.stack += reversed(parts)

    def pop(self, wanted: str = "An argument") -> Lexeme:
        if not self.stack:
            raise refusal(self.place, f"{wanted} is missing.")
        return self.stack.pop()

    def follows(self, text: str) -> bool:
        """Whether it comes next, spaces aside."""
        return next((part.text for part in reversed(self.stack) if part.text != " "), "") == text

    def take(self, text: str) -> bool:
        if found := self.follows(text):
            self.word()
        return found

    def word(self) -> Lexeme:
        while (part := self.pop()).text == " ":
            pass
        return part

    def until(self, *closer: str) -> list[Lexeme]:
        """All before the closer, which counts only outside braces."""
        parts: list[Lexeme] = []
        depth = 0
        while depth or tuple(p.text for p in self.stack[: -len(closer) - 1 : -1]) != closer:
            parts.append(self.pop(f"A closing {''.join(closer)}"))
            depth += BRACE_DEPTH.get(parts[-1].text, 0)
        del self.stack[-len(closer) :]
        return parts

    def argument(self) -> list[Lexeme]:
        first = self.word()
        return self.until("}") if first.text == "{" else [first]

    def option(self) -> list[Lexeme] | None:
        return self.until("]") if self.take("[") else None
