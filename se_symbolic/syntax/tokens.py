"""Text to tokens, with the ordinary spellings of each brought to one."""

import re
import unicodedata
from dataclasses import dataclass

from se_symbolic import limits
from se_symbolic.errors import InputError

_SPELLINGS = {
    **dict.fromkeys("−–‐‑", "-"),
    **dict.fromkeys("·⋅×∗∙", "*"),
    **dict.fromkeys("′’", "'"),
    **{"^": "**", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!=", "&&": "&"},
    **{"π": "pi", "Φ": "Phi", "φ": "phi", "ϕ": "phi", "√": "sqrt", "𝔼": "E", "Γ": "Gamma"},
}
_TOKEN = re.compile(
    r"""(?P<space>[\s\ufeff\u200b]+)
      | (?P<number>(?:[0-9]+(?:_[0-9]{3})*\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
      | (?P<power>[⁻⁺]?[⁰¹²³⁴-⁹]+)
      | (?:(?P<module>np|numpy|sp|sym|sympy|math|mp|mpmath)\.|se\.)?
        (?P<name>[A-Za-z][A-Za-z0-9_]*|[Α-Ωα-ωϕϑϵµ](?:_?[0-9₀-₉]+|_[A-Za-z0-9]+)?|[√𝔼])
      | (?P<operator>\*\*|<=|>=|==|!=|&&|[-+*/^()\[\],<>&|=~'′’−–‐‑·⋅×∗∙÷≤≥≠])""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Token:
    kind: str  # number, name, member (of a library, as in np.e), operator or end
    text: str
    start: int
    end: int


def located(text: str, place: int, message: str) -> InputError:
    """An error that points at a place in the text."""
    start = max(0, place - 50)
    excerpt = "".join(c if c.isprintable() else " " for c in text[start : place + 20])
    return InputError(f"{message}\n    {excerpt}\n    {' ' * (place - start)}^")


def spelled_name(name: str) -> str:
    """A name with its Greek letter spelled out: τ is tau."""
    if name in _SPELLINGS:
        return _SPELLINGS[name]
    name = unicodedata.normalize("NFKC", name)
    letter = unicodedata.name(name[0], "").split() if name else []
    if letter[:1] != ["GREEK"]:
        return name
    word = letter[-1].lower().replace("lamda", "lambda")
    return (word.title() if "CAPITAL" in letter else word) + name[1:]


def tokenize(text: str) -> list[Token]:
    if len(text) > limits.CHARACTERS:
        raise InputError(f"The expression is longer than the limit of {limits.CHARACTERS:,}.")
    tokens: list[Token] = []
    place = 0
    while place < len(text):
        match = _TOKEN.match(text, place)
        if match is None:
            hint = " LaTeX is read only in claims, with --latex." if text[place] == "\\" else ""
            raise located(text, place, f"{text[place]!r} has no meaning in an expression.{hint}")
        kind = str(match.lastgroup)
        word, span = match[kind], match.span()
        if kind == "power":
            digits = unicodedata.normalize("NFKC", word).replace("−", "-")
            tokens += [Token("operator", "**", *span), Token("number", digits, *span)]
        elif kind == "name":
            tokens.append(Token("member" if match["module"] else kind, spelled_name(word), *span))
        elif kind != "space":
            tokens.append(Token(kind, _SPELLINGS.get(word, word.replace("−", "-")), *span))
        place = match.end()
    return [*tokens, Token("end", "", place, place)]
