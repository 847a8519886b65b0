"""One symbol in LaTeX: its letter, what its scripts say, and which known name it is."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.complex import Field, is_complex
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.syntax.cursor import Cursor
from se_symbolic.syntax.tex_tokens import ACCENTS, VARIANTS, is_letter
from se_symbolic.syntax.tokens import BRACE_DEPTH, Token

FIRST_DIGIT = "Ambiguous: TeX takes only the first digit. Put the number in braces."
_TWINS = {**VARIANTS, **{plain: variant for variant, plain in VARIANTS.items()}}
_STEM = re.compile(rf"[^_^]*(?:_(?:{'|'.join(set(ACCENTS.values()))})(?![^_^]))*")
_CONJUGATE = re.compile(r"_bar(?![a-z])|\^(?:\*|H|dagger)$")
Script = Sequence[Token]


class Counted(Enum):
    FROM_T = auto()  # t, t+1, t-1
    FROM_START = auto()  # 0, 1, 2
    NOT = auto()  # a star or infinity, which mean no index


class Step(NamedTuple):
    counted: Counted
    number: int = 0


NOW, NO_STEP = Step(Counted.FROM_T), Step(Counted.NOT)


class Written(NamedTuple):
    """`name` joins the letter and its labels, as in sigma_w, m_hat or x^0."""

    name: str
    token: Token  # of the letter
    tex: tuple[str, str, str]  # the letter, and the labels below and above it, as they were typed
    step: Step | None = None
    power: int | None = None  # the place of its exponent
    primes: int = 0  # of a function; those of another symbol are part of its name
    new: "Written | None" = None  # if it is known: how it reads where the text introduces it
    is_conjugate: bool = False  # of a complex variable, by a bar or a star


@dataclass
class Names:
    """The symbols that have a meaning. One that was defined with an index is kept as u_t."""

    values: dict[str, sp.Expr] = dataclasses.field(default_factory=dict)
    calls: dict[str, Callable[..., sp.Expr]] = dataclasses.field(default_factory=dict)
    # The values that may have a step as a subscript:
    timed: set[str] = dataclasses.field(default_factory=set)
    # Those that any form of a step may index:
    moving: set[str] = dataclasses.field(default_factory=set)
    # Why a name has no meaning any more:
    lost: dict[str, str] = dataclasses.field(default_factory=dict)
    # Functions whose input is not the first argument:
    of_two: set[str] = dataclasses.field(default_factory=set)
    step: str = "t"
    field: Field = Field.REAL

    def __iter__(self) -> Iterator[str]:
        return iter((*self.values, *self.calls, *self.lost))

    def __contains__(self, name: str) -> bool:
        return name in self.values or name in self.calls or name in self.lost

    def stepped(self, name: str) -> str:
        return f"{name}_{self.step}"


def stem(name: str) -> str:
    """The letter with its accents: m_hat of m_hat_1."""
    return _STEM.match(name)[0]  # type: ignore[index]


def _spelled(script: Script) -> str:
    return "".join(token.text.lstrip("\\") for token in script).replace(",", "_")


class SymbolCursor(Cursor):
    """`bound` are the arguments and the variables of integration, which hide any other meaning."""

    def __init__(self, source: str, tokens: Sequence[Token], names: Names) -> None:
        super().__init__(source, tokens)
        self.names, self.bound = names, dict[str, sp.Expr]()

    def symbol(self) -> Written:
        """Known or new."""
        token = self.advance()
        if not is_letter(token):
            raise self.error("A symbol is needed here.", token)
        letter = self.whole_word(token)
        return self.scripted(token._replace(end=self.last.end), letter)

    def whole_word(self, token: Token) -> str:
        """Letters side by side are a product, unless they spell a name and cannot be one."""
        if token.kind != "letter":
            return token.text.lstrip("\\")
        end = self.place
        while (
            self.tokens[end].kind == "letter" and self.tokens[end].start == self.tokens[end - 1].end
        ):
            end += 1
        word = "".join(t.text for t in self.tokens[self.place - 1 : end])
        if len(word) == 1 or word not in map(stem, (*self.names, *FUNCTIONS)):
            return token.text
        if all(letter in self.names.values or letter in self.bound for letter in word):
            raise self.error(
                rf"Ambiguous: {word} may be a product. Write \mathit{{{word}}}, or use \cdot.",
                token,
            )
        self.place = end
        return word

    def script(self) -> Script:
        """Its tokens, without braces."""
        if not self.take("{"):
            if self.next.kind == "number" and len(self.next.text) > 1:
                raise self.error(FIRST_DIGIT)
            return [self.advance()]
        tokens, depth = [], 1
        while depth := depth + BRACE_DEPTH.get(self.next.text, 0):
            if (token := self.advance()).kind == "end":
                raise self.error("A closing } is missing.")
            if token.text not in ("{", "}"):
                tokens.append(token)
        self.advance()
        return tokens

    def scripted(self, token: Token, letter: str) -> Written:
        """The first reading of its scripts that gives a known name, or else that of a new one."""
        below: Script = ()
        above: Script = ()
        power, primes = None, 0
        while True:
            is_positive_part = letter in self.bound and self.peek(1).text == "+"
            if not below and not is_positive_part and self.take("_"):
                below = self.script()
            elif not above and self.take("^"):
                power, above = self.place, self.script()
            elif self.take("'"):
                primes += 1
            else:
                break
        readings = list(self.readings(token, letter, below, above, power))
        new = next(r for r in readings if self.suits_a_new_symbol(r, below, above))
        name, mark = new.name + "_prime" * primes, new.tex[2] + r"\prime" * primes
        new = new._replace(
            name=self.names.stepped(name) if new.step else name, tex=(*new.tex[:2], mark)
        )
        for reading in readings:
            is_above = bool(above) and reading.power is None and not reading.tex[2]
            if found := self.known(reading, primes, is_above):
                return self.with_bracket(found._replace(new=new))
        bracket = [self.peek(ahead).text.removesuffix("_hat") for ahead in range(3)]
        if bracket[::2] == ["(", ")"] and f"{letter}_{bracket[1]}" in self.names.timed:
            self.place += 3  # div(f) is div_f
            return new._replace(name=f"{letter}_{bracket[1]}", new=new)
        return new

    def readings(
        self, token: Token, letter: str, below: Script, above: Script, power: int | None
    ) -> Iterator[Written]:
        """Each script may be a label or a step, and the upper one a power too."""
        upper: list[tuple[Script, Step | None, int | None]] = [(above, None, None)]
        if above:
            step = self.step(above)
            is_power = step and step.counted is Counted.FROM_START and step.number > 1
            if step and (not is_power or above[0].text == "("):
                upper.append(((), step, None))
            if power is not None and _spelled(above) == "*2":  # the square of a starred symbol
                upper.append(((), NO_STEP, power + 2))
            upper.append(((), None, power))
        for (mark, high, exponent), (label, low) in product(upper, self.subscripts(below)):
            if not (low and high):
                name = "_".join(filter(None, [letter, _spelled(label)]))
                name += f"^{_spelled(mark)}" if mark else ""
                tex = (self.typed([token]), self.typed(label), self.typed(mark))
                yield Written(name, token, tex, low or high, exponent)

    def subscripts(self, script: Script) -> Iterator[tuple[Script, Step | None]]:
        """As a label, or as a label and a step: f,t or t,f or 1t."""
        yield script, None
        commas = [-1, *[i for i, token in enumerate(script) if token.text == ","], len(script)]
        for start, end in zip(commas, commas[1:], strict=False):
            if step := self.step(script[start + 1 : end]):
                yield (script[end + 1 :] if start < 0 else [*script[:start], *script[end:]]), step
        for cut in range(1, len(script)):
            if (step := self.step(script[cut:])) and step.counted is Counted.FROM_T:
                yield script[:cut], step

    def step(self, script: Script) -> Step | None:
        text = _spelled(script)
        text = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
        if text in ("*", "infty"):
            return NO_STEP
        if re.fullmatch(r"\d{1,9}", text):
            return Step(Counted.FROM_START, int(text))
        if match := re.fullmatch(re.escape(self.names.step) + r"([-+]\d{1,9})?", text):
            return Step(Counted.FROM_T, int(match[1] or 0))
        return None

    def known(self, reading: Written, primes: int, is_above: bool) -> Written | None:
        names, step = self.names, reading.step
        if (plain := _CONJUGATE.sub("", reading.name)) != reading.name not in names:
            found = self.known(reading._replace(name=plain), primes, is_above)
            value = found and self.bound.get(found.name, names.values.get(found.name))
            if found and value is not None and is_complex(value):
                return found._replace(is_conjugate=True)
        for name in self.spellings(reading.name + "_prime" * primes):
            indexed = names.stepped(name)
            if (bound := {None: name, NOW: indexed}.get(step)) in self.bound:
                return reading._replace(name=str(bound), step=None)
            if name in names and not step:
                return reading._replace(name=name)
            if indexed in names.moving | names.calls.keys() | names.lost.keys():
                return reading._replace(name=indexed, step=step or NO_STEP)
            if step and self.may_have(name, step, is_above):
                return reading._replace(name=name)
        function = self.known(reading, 0, is_above) if primes else None
        is_function = function and function.name in names.calls and function.name not in self.bound
        return function._replace(primes=primes) if function and is_function else None

    def may_have(self, name: str, step: Step, is_above: bool) -> bool:
        """On a constant, an upper t is a power. On a function, an upper number may be an order."""
        is_numbered = step.counted is Counted.FROM_START
        if name in self.names.calls:
            return not (is_numbered and is_above)
        return name in (self.names.moving if is_above or is_numbered else self.names.timed)

    def spellings(self, name: str) -> Iterator[str]:
        """Other ways to write the same name: div of f_hat is div_f."""
        yield name
        letter, _, label = name.partition("_")
        if label.endswith("_hat"):
            yield name.removesuffix("_hat")
        if (twin := _TWINS.get(letter)) and "phi" not in letter:  # one of those is the density
            yield twin + name.removeprefix(letter)

    def with_bracket(self, found: Written) -> Written:
        """v(t+1) is a step."""
        if found.name not in self.names.moving or found.step or self.next.text != "(":
            return found
        end = next((ahead for ahead in range(5) if self.peek(ahead).text == ")"), 0)
        step = self.step(self.tokens[self.place + 1 : self.place + end])
        if not step:
            return found
        self.place += end + 1
        return found._replace(step=step)

    def suits_a_new_symbol(self, reading: Written, below: Script, above: Script) -> bool:
        """Its step is a whole script or follows a comma, and a star or a 0 above is a label."""
        steps = [s for _, s in self.subscripts(below) if s and s.counted is Counted.FROM_T]
        has_step = bool(steps) and (bool(self.step(below)) or "," in (t.text for t in below))
        upper = self.step(above)
        if upper and upper.counted is Counted.FROM_T and not has_step:
            return reading.step == upper
        is_mark = upper in (NO_STEP, Step(Counted.FROM_START)) or (
            len(above) == 1 and (above[0].kind == "word" or above[0].text in "+-")
        )
        is_power = bool(above) and not is_mark
        step = steps[0] if has_step else None
        return reading.step == step and (reading.power is not None) == is_power

    def is_square(self, written: Written) -> bool:
        """Refuse any other power, which a name cannot have."""
        if written.power is None:
            return False
        after, self.place = self.place, written.power
        exponent, self.place = _spelled(self.script()), after
        if exponent != "2":
            raise self.error("A symbol may have a square, and no other power.", written.token)
        return True

    def typed(self, tokens: Script) -> str:
        parts = [self.source[token.start : token.end] for token in tokens]
        parts = [re.sub(r"^\{\s*(\\?\w+)\s*\}$", r"\1", part) for part in parts]
        return "".join(re.sub(r"\\[A-Za-z]+$", r"\g<0> ", part) for part in parts).strip()
