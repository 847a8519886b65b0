"""The symbol of each name in LaTeX. One table serves for writing and for reading."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from se_symbolic.errors import InputError
from se_symbolic.syntax.tex_symbols import Names, SymbolCursor
from se_symbolic.syntax.tex_tokens import ACCENTS, LETTERS, tokenize
from se_symbolic.syntax.tokens import spelled_name

_FONTS = ("mathrm", "mathit", "mathsf", "operatorname", "text", "textrm", "rm", "sf", "it")
_MARKS = ("star", "ast", "prime", "infty", "min", "max", "dagger", "perp")
# Outside braces it would change the font of the rest of the formula.
_OPEN_SWITCH = re.compile(r"(?<![{ ])\\(cal|bf|rm)(?![A-Za-z])")
_COMMANDS = {*LETTERS, *_FONTS, *_MARKS, *[accent[1:] for accent in ACCENTS]}
_UNESCAPED = str.maketrans(  # "\tau" in double quotes holds a tab
    {"\t": r"\t", "\b": r"\b", "\n": r"\n", "\r": r"\r", "\f": r"\f", "\a": r"\a", "\v": r"\v"}
)
_LONGEST = 80
_INDEXED = re.compile(r"(.+)\[(t(?:[-+]\d+)?|\d+)\]")


class Letter(NamedTuple):
    """One symbol. `key` is the name that the grammar reads it as. If it is a square, that names
    its root."""

    key: str
    stem: str
    label: str = ""
    mark: str = ""
    is_square: bool = False

    def root(self, step: str = "") -> str:
        below = ",".join(filter(None, [self.label, step]))
        return self.stem + script("_", below) + script("^", self.mark)

    def raised(self, exponent: str, step: str = "") -> str:
        root = self.root(step)
        return (f"{{{root}}}" if self.mark else root) + script("^", exponent)

    def tex(self, step: str = "") -> str:
        return self.raised("2", step) if self.is_square else self.root(step)


class Use(NamedTuple):
    """A name that needs a symbol. `wishes` are the field's, the best first."""

    name: str
    wishes: Sequence[str] = ()
    root: str | None = None  # the name of its root, if formulas write it as a square
    next: str | None = None
    moves: bool = False  # so that it takes the step
    is_users: bool = False


@dataclass(frozen=True)
class Notation:
    letters: Mapping[str, Letter] = field(default_factory=dict)
    uses: Sequence[Use] = ()
    given: frozenset[str] = frozenset()  # the names whose symbol the user chose

    @property
    def step(self) -> Letter:
        return self.letters.get("t", Letter("t", "t"))

    def with_helpers(self, uses: Sequence[Use]) -> "Notation":
        """With names that a formula introduces. They avoid all that the grammar could read."""
        letters = dict(self.letters)
        for use in uses:
            taken = {letter.key for letter in letters.values()}
            taken |= {name for other in self.uses for name in (other.name, other.root) if name}
            letters[use.name] = next(_free_letters(use, taken))
        return replace(self, letters=letters, uses=(*uses, *self.uses))

    def is_indexed(self, stem: str) -> bool:
        """Whether some name is written as this letter with a subscript."""
        moving = {use.name for use in self.uses if use.moves}
        return any(
            letter.stem == stem and (letter.label or name in moving)
            for name, letter in self.letters.items()
        )

    def written(self, name: str) -> tuple[Letter, str, int]:
        """For the name of a symbol in a formula: its letter, its step, and twice the power of the
        letter's root that it equals."""
        name, step = split_index(name)
        for use in self.uses:
            if name in (use.name, use.root, use.next):
                letter = self.letters[use.name]
                step = step or ("t" if use.moves else "")
                step = _later(step) if name == use.next else step
                halves = (4 if letter.is_square else 2) // (2 if name == use.root else 1)
                return letter, step.replace("t", self.step.stem), halves
        return self.letters.get(name) or plain_letter(name), step or "", 2


def script(sign: str, text: str) -> str:
    return text and sign + (text if len(text) == 1 else f"{{{text}}}")


def indexed(name: str, step: str) -> str:
    """The name of a symbol at another step, such as tau[t+1] or tau[0]."""
    return f"{name}[{step}]"


def split_index(name: str) -> tuple[str, str | None]:
    match = _INDEXED.fullmatch(name)
    return (match[1], match[2]) if match else (name, None)


def _later(step: str) -> str:
    return f"t{int(step[1:] or 0) + 1:+}" if step[0] == "t" else str(int(step) + 1)


def plain_letter(name: str) -> Letter:
    """A name as it is spelled. Whatever a user named a symbol stays text."""
    head, *rest = re.sub(r"[{}]", "", name).split("_")
    if not rest and (numbered := re.fullmatch(r"([A-Za-z]+)(\d+)", head)):
        head, *rest = numbered.groups()

    def word(letters: str, font: str) -> str:
        if letters in LETTERS and letters != "pi":
            return f"\\{letters}"
        plain = len(letters) <= 1 or letters.isdigit()
        return letters if plain else f"\\{font}{{" + letters.replace("_", r"\_") + "}"

    key, stem = "_".join([head, *rest]), word(head, "mathit")
    if rest[:1] in (["hat"], ["tilde"], ["bar"]):
        stem = f"\\{rest.pop(0)}{{{stem}}}"
    return Letter(key, stem, word("_".join(rest), "mathrm"))


def read_letter(given: object, name: str, step: str = "") -> Letter:
    """With `step`, an index that was typed with it is left out."""
    usage = rf"notation: {name} needs one symbol in LaTeX, such as '\sigma_w^2'"
    if not isinstance(given, str) or len(given) > _LONGEST:
        raise InputError(f"{usage}.")
    source = re.sub(r"[^\x00-\x7f]", _in_ascii, given.translate(_UNESCAPED)).strip(" $")
    source = re.sub(r"^[A-Za-z]{2,}", _as_word, source.replace("\\\\", "\\"))
    source = _OPEN_SWITCH.sub(r"\\math\1", source)
    if unknown := set(re.findall(r"\\([A-Za-z]+|.?)", source)) - _COMMANDS:
        command = min(unknown)
        raise InputError(f"{usage}. \\{command} is no letter, accent or font. Write a macro out.")
    try:
        if not re.fullmatch(r"[\w\\{}^*',+\-() ]+", source, re.ASCII):
            raise InputError(source)
        cursor = SymbolCursor(source, tokenize(source), Names(step=step or " "))
        written = cursor.symbol()
        cursor.expect("")
        is_square = cursor.is_square(written)
    except InputError:
        raise InputError(f"{usage}, not {source!r}.".replace("\\\\", "\\")) from None
    key = written.name.removesuffix(f"_{step}") if written.step else written.name
    stem, label, mark = (part.replace(r"\bm", r"\boldsymbol") for part in written.tex)
    return Letter(key, stem, label, mark, is_square)


def _in_ascii(match: re.Match[str]) -> str:
    if match[0].isalpha():
        return f"\\{spelled_name(match[0])} "
    digit = spelled_name(match[0])
    return {"²": "^2", "\xa0": " "}.get(match[0], f"_{digit}" if digit.isdigit() else match[0])


def _as_word(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match[0] in LETTERS else rf"\mathrm{{{match[0]}}}"


def notation(uses: Sequence[Use], given: Mapping[str, object]) -> Notation:
    """The user's symbols first, then the user's own names, and ours step aside."""
    letters: dict[str, Letter] = {}
    owners: dict[str, str] = {}

    def take(name: str, letter: Letter) -> None:
        if (other := owners.setdefault(letter.key, name)) != name:
            raise InputError(
                f"notation: {other} and {name} would both be written {letter.root()}. "
                f"Give {name} another symbol."
            )
        letters[name] = letter

    step = read_letter(given["t"], "t") if "t" in given else Letter("t", "t")
    if step.root() != step.stem or step.is_square:
        raise InputError("notation: t needs one letter, with no index or power.")
    if "t" in given or "t" not in {use.name for use in uses}:
        take("t", step)
    for name, value in given.items():
        use = next((use for use in uses if name in (use.name, use.root)), Use(name))
        if name != "t":
            letter = read_letter(value, name, step.key if use.moves else "")
            if name == use.root and letter.is_square:
                raise InputError(f"notation: give a square as the symbol of {use.name}.")
            if use.name in letters:
                raise InputError(f"notation: give {use.name} or {use.root}, not both.")
            take(use.name, letter._replace(is_square=True) if name == use.root else letter)

    def taken(use: Use) -> set[str]:
        """With the letters that a step would turn into another, as it turns a_1 into a_1_t."""
        index, moving = f"_{step.key}", {other.name for other in uses if other.moves}
        stepped = {key + index for key, owner in owners.items() if owner in moving}
        return {*owners, *stepped, *[key.removesuffix(index) for key in owners if use.moves]}

    chosen = frozenset(letters) - ({"t"} - given.keys())
    for use in sorted(uses, key=lambda use: (not use.is_users, bool(use.wishes), use.moves)):
        if use.name not in letters:
            own = plain_letter(use.name)
            if use.is_users and owners.get(own.key) in chosen and not use.wishes:
                take(use.name, own)
            take(use.name, next(_free_letters(use, taken(use))))
    return Notation(letters, uses, chosen)


def _own_letter(tex: str, name: str) -> Letter:
    """Most of ours are a name as it is spelled, and need not wait for the reader of LaTeX."""
    if curly := re.fullmatch(r"\\mathcal\{([A-Z])\}", tex):
        return Letter(f"{curly[1]}_cal", tex)
    root = tex.removesuffix("^2")
    spelled = re.sub(r"^\\(tilde|bar)\{(.*)\}$", r"\2_\1", root).lstrip("\\")
    letter = plain_letter(spelled)._replace(is_square=root != tex)
    return letter if letter.root() == root else read_letter(tex, name)


def _free_letters(use: Use, taken: Collection[str]) -> Iterator[Letter]:
    own = plain_letter(use.root or use.name)._replace(is_square=use.root is not None)
    wishes = [_own_letter(wish, use.name) for wish in use.wishes]
    plain = [*wishes, own] if use.is_users or not wishes else wishes  # no program's name
    yield from (letter for letter in plain if letter.key not in taken)
    first = plain[0]
    for accent in ("tilde", "bar", "check"):
        letter = _own_letter(first._replace(stem=f"\\{accent}{{{first.stem}}}").tex(), use.name)
        if letter.key not in taken:
            yield letter
    yield from (
        first._replace(key=key, label=first.label + str(number))
        for number in count(1)
        if (key := f"{first.key}{'' if first.label else '_'}{number}") not in taken
    )
