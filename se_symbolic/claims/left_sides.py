"""What a left side looks like, which must be told even if it cannot be read."""

import re
from collections.abc import Collection, Iterator, Sequence

from se_symbolic.claims.entries import MEAN
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.syntax.tex_symbols import stem
from se_symbolic.syntax.tex_tokens import is_letter
from se_symbolic.syntax.tokens import BRACE_DEPTH, Token

_OPENERS = ("(", "[", "{", r"\{")
_CLOSERS = (")", "]", "}", r"\}")
_MEANS = (r"\mathbbE", r"\mathbbP", r"\E", r"\int")
_OF_VECTORS = re.compile(
    r"\\(?:mathbf|bm|bf|boldsymbol|vec|top|intercal|dagger|[lr]?Vert|otimes)\b|\\\||\b[tT]r\b|_(?:bold|vec)\b"
    r"|\^ (?:\{ )?T\b|_ (?:\{ )?[ij] (?![-+])"
)


def is_of_vectors(tokens: Sequence[Token]) -> bool:
    return bool(_OF_VECTORS.search(" ".join(token.text for token in tokens) + " "))


def looks_claimed(tokens: Sequence[Token], quantities: Collection[str]) -> str | None:
    """The name of the claim, if it is a mean of numbers, or a quantity with any index or power."""
    texts = [token.text for token in tokens]
    if texts[:3:2] == ["(", ")"] and texts[3:4] not in ([], ["^"], ["_"]):  # a label
        del texts[:3]
    while texts and texts[0] in _OPENERS:
        del texts[0]
    if not texts:
        return None
    if _opens_with_a_plain_mean(texts) or any(text in _MEANS for text in texts[:-1]):
        return None if is_of_vectors(tokens) else MEAN
    bare = _without_scripts(texts)
    stems = set(map(stem, quantities))
    if len(bare) == 2 and tokens[0].kind == "word":  # a word of prose, and then the quantity
        del bare[0]
    name = "".join(bare).removeprefix("\\")
    return name if name in stems or name in quantities else None


def _opens_with_a_plain_mean(texts: Sequence[str]) -> bool:
    """E or P in no special font, with a bracket that prints."""
    is_operator = texts[0] in ("E", "P", "Prob") and len(texts) > 1 and texts[1] in (*_OPENERS, "_")
    return is_operator and any(text in _OPENERS and text != "{" for text in texts)


def looks_related(
    tokens: Sequence[Token], quantities: Collection[str], parameters: Collection[str]
) -> bool:
    """Whether it names a quantity, and nothing but quantities and parameters, with any index."""
    if is_of_vectors(tokens):
        return False
    names = {token.text.removeprefix("\\") for token in _on_the_line(tokens) if is_letter(token)}
    others = names - set(map(stem, quantities))
    known = set(map(stem, parameters))
    return others != names and others <= {*known, *FUNCTIONS}


def _on_the_line(tokens: Sequence[Token]) -> Iterator[Token]:
    """All but subscripts and powers."""
    depth, last = 0, ""
    for token in tokens:
        if depth or last in ("_", "^"):
            depth += BRACE_DEPTH.get(token.text, 0)
        else:
            yield token
        last = token.text


def _without_scripts(texts: Sequence[str]) -> list[str]:
    """Nor with what stands in brackets."""
    kept: list[str] = []
    depth, last = 0, ""
    for text in texts:
        if text in _OPENERS:
            depth += 1
        elif text in _CLOSERS:
            depth = max(0, depth - 1)
        elif not depth and text not in ("_", "^", ":") and last not in ("_", "^"):
            kept.append(text)
        last = text
    return kept
