"""A place in a list of tokens, for a parser that descends recursively."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.syntax.tokens import Token, located


class Cursor:
    """The last token is of the kind `end`, with no text, and is never passed."""

    def __init__(self, source: str, tokens: Sequence[Token]) -> None:
        self.source, self.tokens = source, list(tokens)
        if not tokens or tokens[-1].kind != "end":
            end = tokens[-1].end if tokens else 0
            self.tokens.append(Token("end", "", end, end))
        self.place = self.depth = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.place]

    @property
    def last(self) -> Token:
        """The token just passed; before the first one, the end."""
        return self.tokens[self.place - 1]

    def peek(self, ahead: int) -> Token:
        return self.tokens[min(self.place + ahead, len(self.tokens) - 1)]

    def advance(self) -> Token:
        token = self.next
        if token.kind != "end":
            self.place += 1
        return token

    def take(self, *texts: str) -> Token | None:
        return self.advance() if self.next.text in texts else None

    def expect(self, text: str) -> None:
        if not self.take(text):
            raise self.error(self.missing(text))

    def missing(self, text: str) -> str:
        """The message of `expect`, for a grammar to refine."""
        return f"Expected {text or 'the end'}, not {self.next.text or 'the end'}."

    def error(self, message: str, token: Token | None = None) -> InputError:
        return located(self.source, (token or self.next).start, message)

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self.depth >= limits.NESTING:
            raise self.error(f"The formula nests deeper than the limit of {limits.NESTING}.")
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1
