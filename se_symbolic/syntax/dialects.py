"""Which language a formula was written in, where its tokens show it."""

from enum import Enum

from se_symbolic.expressions.libraries import ARRAY_LIBRARIES, LIBRARIES
from se_symbolic.syntax.tokens import Token, marks_matlab

_ENDS_A_SIDE = (*"<>,&", "<=", ">=", "==", "!=", "and", "or", "if", "else", "")


class Dialect(Enum):
    PLAIN = "our own, or what all languages share"
    MATLAB = "MATLAB"
    PYTHON = "Python on arrays"


def dialect(text: str, tokens: list[Token]) -> Dialect:
    if any(marks_matlab(text, token) for token in tokens):
        return Dialect.MATLAB
    for token in tokens:
        if token.text in (".", ":") or LIBRARIES.get(token.prefix) in ARRAY_LIBRARIES:
            return Dialect.PYTHON  # a method, a lambda or a library
    return Dialect.PLAIN


def without_statement(tokens: list[Token]) -> list[Token]:
    """Less a leading `return` and a closing semicolon."""
    *body, end = tokens
    if body and body[-1].text == ";":
        body.pop()
    opens = body[1:] and (body[1].kind != "operator" or body[1].text in "(-~")
    if opens and body[0].text == "return":
        body.pop(0)
    return [*body, end]


def with_or_marked(tokens: list[Token]) -> list[Token]:
    """Each | or || that cannot belong to an absolute value becomes one token, ||."""
    marked: dict[int, Token | None] = {}
    sides: list[list[int]] = [[]]  # for each open bracket, the bars since its last comparison
    for place, token in enumerate(tokens):
        closes = token.text in (")", "]")
        if token.text == "|":
            sides[-1].append(place)
        elif token.text in ("(", "["):
            sides.append([])
        elif closes or token.text in _ENDS_A_SIDE:
            bars = sides.pop()
            if not closes or not sides:
                sides.append([])
            if _are_or(bars, tokens):
                marked |= {bar: tokens[bar]._replace(text="||") for bar in bars[::2]}
                marked |= dict.fromkeys(bars[1::2])
    return [kept for place, token in enumerate(tokens) if (kept := marked.get(place, token))]


def _are_or(bars: list[int], tokens: list[Token]) -> bool:
    if not bars or not bars[0]:
        return False
    before = tokens[bars[0] - 1]
    in_pairs = [bar + 1 for bar in bars[::2]] == bars[1::2]
    return (len(bars) == 1 or in_pairs) and (before.kind != "operator" or before.text == ")")
