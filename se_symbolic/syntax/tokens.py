"""Text to tokens, with the ordinary spellings of each brought to one."""

import re
import unicodedata
from typing import NamedTuple

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.expressions.libraries import LIBRARIES

_SPELLINGS = {
    **dict.fromkeys("−–‐‑", "-"),
    **dict.fromkeys("·⋅×∗∙", "*"),
    **dict.fromkeys("′’", "'"),
    **{"÷": "/", "≤": "<=", "≥": ">=", "≠": "!=", "&&": "&"},
    **{".*": "*", "./": "/", ".^": "^", ".**": "^", ".'": "'", "~=": "!="},
    **{"π": "pi", "Φ": "Phi", "φ": "phi", "ϕ": "phi", "√": "sqrt", "𝔼": "E", "Γ": "Gamma"},
}
_ROOTS = "|".join(sorted({prefix.partition(".")[0] for prefix in LIBRARIES} | {"se"}))
_OBJECT = re.compile(r"(?:self|obj)\.")  # whose fields are parameters
_TOKEN = re.compile(
    rf"""(?P<space>[\s\ufeff\u200b\u2060]+|(?:\.\.\.|\\)[ \t]*\r?\n|\.\.\.(?=\s)|\#.*)
      | (?P<number>(?:[0-9]+(?:_[0-9]{{3}})*(?:\.(?!\^)[0-9]*)?|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
      | (?P<power>[⁻⁺]?[⁰¹²³⁴-⁹]+)
      | (?P<word>(?<![\w)\]'.])'[\w.]+'|"[\w.]+"|(?<=\()@\w+)
      | (?:(?P<prefix>(?:{_ROOTS})(?:\.[A-Za-z]\w*)*)\.)?
        (?P<name>(?:{_OBJECT.pattern})?[A-Za-z][A-Za-z0-9_]*
          |[Α-Ωα-ωϕϑϵµ](?:_?[0-9₀-₉]+|_[A-Za-z0-9]+)?|[√𝔼])
      | (?P<operator>\.\*\*|\.[*/^']|\.(?=[A-Za-z])|\*\*|//|[<>=!~]=|&&
          |[-+*/%^()\[\],:;@<>&|=~'′’−–‐‑·⋅×∗∙÷≤≥≠])""",
    re.VERBOSE,
)
# In 2./3, which is Python too, the point is the 2's.
_MATLAB_MARKS = (".*", "./", ".^", ".**", "~=")
BRACE_DEPTH = {"{": 1, "}": -1}  # how each changes the depth of TeX's groups


class Token(NamedTuple):
    kind: str  # number, name, member (of a library, as in np.e), word (in quotes), operator or end
    text: str
    start: int
    end: int
    prefix: str = ""  # of a member: np


def located(text: str, place: int, message: str) -> InputError:
    """An error that points at a place in the text."""
    start = max(0, place - 50)
    excerpt = "".join(c if c.isprintable() else " " for c in text[start : place + 20])
    return InputError(f"{message}\n    {excerpt}\n    {' ' * (place - start)}^")


def spelled_name(name: str) -> str:
    """A name with its Greek letter spelled out: τ is tau. self.a is self_a."""
    if name in _SPELLINGS:
        return _SPELLINGS[name]
    name = unicodedata.normalize("NFKC", name)
    if _OBJECT.match(name):
        return name.replace(".", "_", 1)
    letter = unicodedata.name(name[0], "").split() if name else []
    if letter[:1] != ["GREEK"]:
        return name
    word = letter[-1].lower().replace("lamda", "lambda")
    return (word.title() if "CAPITAL" in letter else word) + name[1:]


def character_name(character: str) -> str:
    """For a message, where it may not show or may look like another."""
    if character.isascii() and character.isprintable():
        return repr(character)
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()


def tokenize(text: str) -> list[Token]:
    if len(text) > limits.CHARACTERS:
        raise InputError(f"The expression is longer than the limit of {limits.CHARACTERS:,}.")
    tokens: list[Token] = []
    place, has_comments = 0, False
    while place < len(text):
        match = _TOKEN.match(text, place)
        if match is None:
            hint = " LaTeX is read only in claims, with --latex." if text[place] == "\\" else ""
            name = character_name(text[place])
            raise located(text, place, f"{name} has no meaning in an expression.{hint}")
        kind = str(match.lastgroup)
        word, span, place = match[kind], match.span(), match.end()
        if word == "%" and has_comments:
            place = len(text) if "\n" not in text[place:] else text.index("\n", place)
        elif kind == "power":
            digits = unicodedata.normalize("NFKC", word).replace("−", "-")
            tokens += [Token("operator", "**", *span), Token("number", digits, *span)]
        elif kind == "name" and match["prefix"] not in (None, "se"):
            tokens.append(Token("member", spelled_name(word), *span, match["prefix"]))
        elif kind == "name":
            tokens.append(Token(kind, spelled_name(word), *span))
        elif kind == "word":
            tokens.append(Token(kind, repr(word.strip().strip("'\"")), *span))
        elif kind != "space":
            tokens.append(Token(kind, _SPELLINGS.get(word, word.replace("−", "-")), *span))
            has_comments = has_comments or word == ";" or marks_matlab(text, tokens[-1])
    return [*tokens, Token("end", "", place, place)]


def marks_matlab(text: str, token: Token) -> bool:
    """Whether only MATLAB has the token."""
    written = text[token.start : token.end]
    return written in _MATLAB_MARKS or written == "@" and not text[: token.start].strip()
