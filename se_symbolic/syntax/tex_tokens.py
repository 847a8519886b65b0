"""LaTeX to tokens, without what only affects its looks, and a display split into its equations."""

import re

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.syntax.tokens import Token, spelled_name

_TOKEN = re.compile(
    r"""(?P<skip>\s+ | (?<!\\)%[^\n]* | [$~] | \\[,;:!\ ()] | \\\[ | \\\] | \\(?:left|right)\s*\.
            | \\(?:label|tag\*?|hspace\*?|phantom)\s*\{[^{}]*\}
            | \\(?:displaystyle|textstyle|nonumber|notag|limits|allowdisplaybreaks)(?![A-Za-z]))
      | \\(?P<edge>(?:begin|end)\s*\{[a-z]+\*?\})
      | (?P<row>\\\\(?:\[[\d.\s]+[a-z]{2}\])?)
      | \\(?P<sized>left|right|[bB]igg?[lr]?)(?![A-Za-z])\s*(?P<bar>\||\\[lr]?vert(?![A-Za-z]))?
      | \\(?:operatorname\*?|math(?:rm|it|sf)|text(?:rm|it)?)\s*
            \{(?P<word>(?:\\_|[A-Za-z0-9\s,])*)\}
      | \\(?:mathbb|mathbf|mathds|mathbbm)\s*(?:\{\s*(?P<bold>[E1])\s*\}|(?P<bare>[E1]))
      | (?P<command>\\[A-Za-z]+|\\[{}])
      | (?P<number>[0-9]+(?:\.[0-9]+)?|\.[0-9]+)
      | (?P<other>:=|.)""",
    re.VERBOSE | re.DOTALL,
)
_SAME = {
    **dict.fromkeys((r"\cdot", r"\times", "·", "×", r"\ast"), "*"),
    **dict.fromkeys((r"\dfrac", r"\tfrac"), r"\frac"),
    **{r"\le": "<=", r"\leq": "<=", r"\ge": ">=", r"\geq": ">=", r"\ne": "!=", r"\neq": "!="},
    **{r"\lt": "<", r"\gt": ">", r"\lvert": "(|", r"\rvert": "|)", r"\vert": "|", "−": "-"},
    **{
        r"\varphi": r"\phi",
        r"\varepsilon": r"\epsilon",
        r"\vartheta": r"\theta",
        r"\varrho": r"\rho",
    },
    **{r"\coloneqq": ":=", r"\triangleq": ":=", r"\widehat": r"\hat", r"\qquad": r"\quad"},
    **{r"\wedge": "and", r"\land": "and", r"\vee": "or", r"\lor": "or"},
}
_DISPLAY = re.compile(
    r"\\begin\{(align|alignat|equation|gather|multline|eqnarray)(\*?)\}.*?\\end\{\1\2\}", re.DOTALL
)


def tokenize(source: str) -> list[Token]:
    """Kinds: number, letter, word (upright text), edge (of an environment), row and symbol."""
    if len(source) > 10 * limits.CHARACTERS:
        raise InputError(f"The LaTeX is longer than the limit of {10 * limits.CHARACTERS:,}.")
    displays = [
        match.span()
        for match in _DISPLAY.finditer(re.sub(r"(?<!\\)%[^\n]*", lambda m: " " * len(m[0]), source))
    ]
    tokens = []
    for start, end in displays or [(0, len(source))]:
        for match in _TOKEN.finditer(source, start, end):
            if found := _token(match):
                tokens.append(Token(*found, *match.span()))
        tokens.append(Token("row", "", end, end))
    return tokens


def _token(match: re.Match[str]) -> tuple[str, str] | None:
    if match["sized"]:
        side = (
            "(|"
            if match["sized"].endswith(("left", "l"))
            else "|)"
            if match["sized"].endswith(("right", "r"))
            else "|"
        )
        return ("symbol", side) if match["bar"] else None
    if match["word"] is not None:
        word = match["word"].replace("\\_", "_").strip(" ,\n")
        return ("word", word) if word else None
    if bold := match["bold"] or match["bare"]:
        return "symbol", rf"\mathbb{bold}"
    kind, text = str(match.lastgroup), match[0]
    if kind in ("command", "other"):
        if text.isalpha():
            return ("letter", text) if text.isascii() else ("symbol", f"\\{spelled_name(text)}")
        return "symbol", _SAME.get(text, text)
    return None if kind == "skip" or text == "\ufeff" else (kind, re.sub(r"\s", "", text))


def statements(tokens: list[Token]) -> list[list[Token]]:
    """The tokens of each equation. A row that opens with an operator continues the last."""
    rows: list[list[Token]] = [[]]
    environments: list[str] = []
    for token in tokens:
        in_cases = environments[-1:] == ["cases"]
        if token.kind == "edge":
            name = token.text.partition("{")[2].strip("d*}")
            environments = (
                environments[:-1] if token.text.startswith(r"\end") else [*environments, name]
            )
            if name == "cases":
                rows[-1].append(token)
        elif token.kind == "row" and "cases" not in environments:
            rows.append([])
        elif token.text == r"\quad":
            if rows[-1] and rows[-1][-1].text in (",", ";") and "cases" not in environments:
                rows.append([])  # two equations side by side
        elif in_cases or not (token.kind == "row" or token.text == "&"):
            rows[-1].append(token)
    joined: list[list[Token]] = []
    for row in filter(None, rows):
        if joined and (
            row[0].text in ("+", "-", "*", "=") or joined[-1][-1].text in ("+", "-", "*", "=")
        ):
            if row[0].text == joined[-1][-1].text:
                raise InputError(
                    f"The sign {row[0].text} both ends a row and opens the next. Keep one."
                )
            joined[-1] = _unpunctuated(joined[-1]) + row
        else:
            joined.append(row)
    return [row for row in map(_unpunctuated, joined) if row]


def _unpunctuated(row: list[Token]) -> list[Token]:
    return row[:-1] if row[-1].text in (".", ",", ";") else row
