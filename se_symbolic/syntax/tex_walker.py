"""The live text of a LaTeX document: macros expanded, files input, and dead text left out."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.syntax.tex_macros import DEFINERS, Macro, package_macros, unreadable
from se_symbolic.syntax.tex_names import PREDEFINED
from se_symbolic.syntax.tex_source import PARAGRAPH, Lexeme, Source, lexemes, refusal, spelled
from se_symbolic.text_files import read_text

# No source can spell these.
_END_OF_FILE, _END_OF_BRANCHES = r"\end of file", r"\end of branches"
_NO_MEANING = (r"\relax", r"\undefined", r"\@undefined")
_BRANCHING = re.compile(r"\\(?:@?if|If)(?!f$)")  # the name of a condition, of TeX or of a package


class Switch(Enum):
    TRUE = auto()
    FALSE = auto()
    UNKNOWN = auto()  # it was set under a condition that only TeX could decide


class Walker:
    r"""Nothing is executed. `\begin{name}` and `\end{name}` come out as one lexeme each.

    Both branches of a condition that only TeX could decide are live.
    """

    def __init__(self, text: str, folder: Path | None) -> None:
        self.source, self.folder = Source(lexemes(text)), folder
        self.meanings: dict[str, Macro | Switch] = {
            r"\iftrue": Switch.TRUE,
            r"\iffalse": Switch.FALSE,
            r"\ifmmode": Switch.TRUE,
        }
        self.groups: list[dict[str, Macro | Switch | None]] = []  # what to restore after each
        self.conditions: list[bool] = []  # for each open one, whether it was decided
        self.braced_conditions = 0  # open ones of packages, such as \ifthenelse
        self.prefix = ""  # the command before this one, as \global and \unless act on the next
        self.unsure: set[str] = set()  # names that only such a condition has defined
        self.excluded: set[str] = set()
        self.added = 0
        self.in_preamble = self.is_whole = False
        self.notes: list[str] = []
        self.commands: dict[str, Callable[[], object]] = {
            **dict.fromkeys((r"\input", r"\include", r"\subfile"), self.input),
            r"\usepackage": self.packages,
            r"\let": self.let,
            r"\newif": lambda: self.define(self.source.word().text, Switch.FALSE),
            r"\excludecomment": lambda: self.excluded.add(spelled(self.source.argument())),
            r"\documentclass": self.preamble,
            r"\endinput": self.end_file,
            _END_OF_BRANCHES: self.end_branches,
            **dict.fromkeys((_END_OF_FILE, r"\global", r"\unless"), lambda: None),
        }

    def __iter__(self) -> Iterator[Lexeme]:
        while self.source.stack:
            part = self.source.pop()
            if part.text.startswith("\\"):
                self.source.place = part.place
                if part.text in (r"\begin", r"\end") and self.source.follows("{"):
                    name = spelled(self.source.argument())
                    part = part._replace(text=f"{part.text}{{{name}}}")
                is_obeyed = self.obeyed(part)
                self.prefix = part.text
                if is_obeyed:
                    continue
            self.group(part.text)
            if not self.in_preamble:
                yield part

    def obeyed(self, part: Lexeme) -> bool:
        text = part.text
        switch = r"\if" + text[1:].removesuffix("true").removesuffix("false")
        meaning = self.meanings.get(text)
        if isinstance(meaning, Macro) and not part.final:
            self.push(meaning.expansion(self.source))
        elif text in DEFINERS:
            for name, macro in DEFINERS[text](self.source).items():
                if text == r"\providecommand":
                    self.provide(name, macro)
                else:
                    self.define(name, macro, local=text not in (r"\gdef", r"\xdef"))
        elif text in self.commands:
            self.commands[text]()
        elif text == r"\begin{document}":
            self.in_preamble, self.is_whole = False, True
        elif text == r"\end{document}":
            self.end_file()
        elif text.startswith(r"\begin{") and text[7:-1] in self.excluded:
            self.source.until(r"\end", *text[6:])
        elif text.endswith(("true", "false")) and self.is_switch(switch):
            self.define(switch, Switch.TRUE if text.endswith("true") else Switch.FALSE)
        else:
            return self.branched(text)
        return True

    def push(self, parts: list[Lexeme]) -> None:
        self.added += len(parts) + 1
        if self.added > limits.EXPANSION:
            raise refusal(
                self.source.place,
                f"Macros and input files add more than the limit of {limits.EXPANSION:,} "
                "characters. Does one of them call itself?",
            )
        self.source.push(parts)

    def preamble(self) -> None:
        self.in_preamble = True

    def end_file(self) -> None:
        ends_a_branch = self.source.follows(r"\fi") or self.source.follows(r"\else")
        if self.braced_conditions or ends_a_branch and not all(self.conditions):
            return  # the rest is live in the other branch
        while self.source.stack and self.source.pop().text != _END_OF_FILE:
            pass

    def define(self, name: str, meaning: Macro | Switch, local: bool = True) -> None:
        old = self.meanings.get(name)
        if not self.braced_conditions and all(self.conditions):
            self.unsure.discard(name)
        elif old or name in PREDEFINED:
            meaning = self.either(name, old or Macro(lexemes(name)), meaning)
        else:
            self.unsure.add(name)
        # The braces round a branch are no group.
        if local and self.prefix != r"\global" and not self.braced_conditions:
            if self.groups:
                self.groups[-1].setdefault(name, old)
        else:
            for group in self.groups:
                group.pop(name, None)
        self.meanings[name] = meaning

    def provide(self, name: str, macro: Macro) -> None:
        if not self.is_defined(name):
            self.define(name, macro)
        elif name in self.unsure and name in self.meanings:
            self.define(name, self.either(name, self.meanings[name], macro))

    def is_defined(self, name: str) -> bool:
        meaning = self.meanings.get(name)
        if isinstance(meaning, Macro):
            return not (spelled(meaning.body) in _NO_MEANING and meaning.body[0].final)
        return bool(meaning) or name in PREDEFINED

    def either(self, name: str, old: Macro | Switch, new: Macro | Switch) -> Macro | Switch:
        """Where both may hold, a formula must not be read with one of them."""
        if isinstance(new, Switch):
            return new if old is new else Switch.UNKNOWN
        if isinstance(old, Macro) and spelled(old.body) == spelled(new.body):
            return new
        return unreadable(name, "DependsOnACondition", self.source.place)

    def group(self, text: str) -> None:
        """A definition ends with its group. In a preamble, braces hold arguments instead."""
        if self.in_preamble:
            return
        if text in ("{", r"\begingroup") or text.startswith(r"\begin{"):
            self.groups.append({})
        elif self.groups and (text in ("}", r"\endgroup") or text.startswith(r"\end{")):
            for name, old in self.groups.pop().items():
                if old:
                    self.meanings[name] = old
                else:
                    del self.meanings[name]

    def let(self) -> None:
        name = self.source.word().text
        self.source.take("=")
        meaning = self.source.word()
        self.define(name, self.meanings.get(meaning.text, Macro([meaning._replace(final=True)])))

    def is_switch(self, text: str) -> bool:
        return isinstance(self.meanings.get(text), Switch)

    def is_condition(self, text: str) -> bool:
        r"""Whether a \fi belongs to it. Those of packages take their branches in braces."""
        return self.is_switch(text) or (
            text.startswith(r"\if") and text != r"\iff" and not self.source.follows("{")
        )

    def branched(self, text: str) -> bool:
        if self.is_condition(text):
            holds = self.decided(text)
            if holds is not False or self.skip_branch() == r"\else":
                self.conditions.append(holds is not None)
            return holds is not None
        if _BRANCHING.match(text) and self.source.follows("{"):
            self.begin_branches()
        if text not in (r"\else", r"\fi") or not self.conditions:
            return False
        decided = self.conditions[-1]
        if text == r"\else" and decided:
            self.skip_branch()
        if text == r"\fi" or decided:
            self.conditions.pop()
        return decided

    def decided(self, text: str) -> bool | None:
        if text == r"\if" and self.source.take("0"):  # the usual way to comment text out
            return self.source.take("0")
        switch = self.meanings.get(text)
        if switch not in (Switch.TRUE, Switch.FALSE):
            return None
        return (switch is Switch.TRUE) != (self.prefix == r"\unless")

    def begin_branches(self) -> None:
        """Mark the end of the braces that follow."""
        place = self.source.place
        parts: list[Lexeme] = []
        while self.source.follows("{"):
            parts += [Lexeme("{", place), *self.source.argument(), Lexeme("}", place)]
        self.braced_conditions += 1
        self.push([*parts, Lexeme(_END_OF_BRANCHES, place)])

    def end_branches(self) -> None:
        self.braced_conditions -= 1

    def skip_branch(self) -> str:
        depth, text = 0, ""
        while True:
            last, text = text, self.source.pop(r"The \fi of this condition").text
            if not depth and text in (r"\else", r"\fi"):
                return text
            if text == r"\fi":
                depth -= 1
            elif last != r"\newif" and self.is_condition(text):
                depth += 1

    def packages(self) -> None:
        """Those in the document's own folder lend their macros."""
        self.source.option()
        for name in dict.fromkeys(spelled(self.source.argument()).replace(" ", "").split(",")):
            path = self.style_files.pop(f"{name.removeprefix('./')}.sty", None)
            try:
                if path:
                    text = read_text(path, limits.DOCUMENT_CHARACTERS)
                    self.meanings |= package_macros(text, path.name, self.is_defined)
            except InputError as error:
                self.notes.append(f"The macros of {name}.sty are left out. {error}")

    @cached_property
    def style_files(self) -> dict[str, Path]:
        """That have not been read yet, in the folder or one below it."""
        if self.folder is None:
            return {}
        paths = [*self.folder.glob("*.sty"), *self.folder.glob("*/*.sty")]
        return {
            path.relative_to(self.folder).as_posix(): path
            for path in paths
            if path.is_file() and path.resolve().is_relative_to(self.folder)
        }

    def input(self) -> None:
        place, parts = self.source.place, []
        if self.source.follows("{"):
            parts = self.source.argument()
        else:
            parts = [self.source.word()]
            while self.source.stack and self.source.stack[-1].text not in (" ", PARAGRAPH):
                parts.append(self.source.pop())
        name = spelled(parts)
        if self.folder is None:
            raise refusal(place, f"{name} can be input only by a document that is given as a file.")
        try:
            paths = [(self.folder / file).resolve() for file in (f"{name}.tex", name)]
            if not all(path.is_relative_to(self.folder) for path in paths):
                raise refusal(place, f"{name} lies outside the document's folder. Copy it there.")
            path = next((path for path in paths if path.is_file()), None)
        except (OSError, RuntimeError):  # a name too long, or a loop of links
            path = None
        if path:
            file = path.relative_to(self.folder).as_posix()
            text = read_text(path, limits.DOCUMENT_CHARACTERS)
            self.push([*lexemes(text, file), Lexeme(_END_OF_FILE, place)])
        elif self.in_preamble:  # it may be part of the TeX installation, and holds no display
            self.notes.append(f"The preamble inputs {name}, which is not in the document's folder.")
        else:
            raise refusal(place, f"There is no file {name} in the document's folder.")
