"""An author's macros: reading their definitions, and expanding a call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from se_symbolic.syntax.tex_source import Lexeme, Place, Source, lexemes, refusal, spelled
from se_symbolic.syntax.tokens import BRACE_DEPTH


@dataclass(frozen=True)
class Macro:
    body: Sequence[Lexeme]
    closers: Sequence[tuple[str, ...]] = ()  # of each argument; empty for an ordinary one
    default: Sequence[Lexeme] | None = None  # of a first argument in square brackets
    prefix: tuple[str, ...] = ()  # what may stand before the arguments

    def expansion(self, source: Source) -> list[Lexeme]:
        for text in self.prefix:
            source.take(text)
        arguments: list[Sequence[Lexeme]] = []
        if self.default is not None:
            given = source.option()
            arguments.append(self.default if given is None else given)
        for closer in self.closers[len(arguments) :]:
            arguments.append(source.until(*closer) if closer else source.argument())
        numbered = {f"#{number}": given for number, given in enumerate(arguments, start=1)}
        parts: list[Lexeme] = []
        for text, _, final in self.body:
            if text in numbered:
                parts += numbered[text]
            else:  # ##1 belongs to a definition inside this one
                parts.append(Lexeme(text.replace("##", "#"), source.place, final))
        return parts


Macros = dict[str, Macro]
_NOT_NAMES = (r"\csname", r"\expandafter")  # after \def they only make up a name


def unreadable(name: str, why: str, place: Place) -> Macro:
    """For a name whose meaning is not certain. The grammar refuses it, and so shows why."""
    return Macro([Lexeme(rf"{name}\{why}", place, final=True)])


def _with_arguments(source: Source) -> Macro:
    count = spelled(source.option() or []) or "0"
    if count not in set("0123456789"):
        raise refusal(source.place, f"A macro has 0 to 9 arguments, not {count:.20}.")
    default = source.option()
    return Macro(source.argument(), [()] * int(count), default)


def _name(source: Source) -> str:
    source.take("*")
    return spelled(source.argument())


def _command(source: Source) -> Macros:
    name = _name(source)
    return {name: _with_arguments(source)}


def _environment(source: Source) -> Macros:
    name = _name(source)
    opening = _with_arguments(source)
    return {rf"\begin{{{name}}}": opening, rf"\end{{{name}}}": Macro(source.argument())}


def _def(source: Source) -> Macros:
    name = source.word().text
    between: list[list[str]] = [[]]
    while (text := source.pop("The body of a definition").text) != "{":
        if text.startswith("#"):
            between.append([])
        elif text != " " or between[1:]:
            between[-1].append(text)
    prefix, *closers = map(tuple, between)
    return {name: Macro(source.until("}"), closers, prefix=prefix)}


def _edef(source: Source) -> Macros:
    """TeX expands its body at once, and a command there may mean something else by its use."""
    ((name, macro),) = _def(source).items()
    if any(part.text.startswith("\\") for part in macro.body):
        macro = replace(macro, body=unreadable(name, "IsExpandedEarly", source.place).body)
    return {name: macro}


def _operator(source: Source) -> Macros:
    name = _name(source)
    return {name: Macro([*lexemes(r"\operatorname{"), *source.argument(), *lexemes("}")])}


def _delimiters(source: Source) -> Macros:
    name, left, right = _name(source), source.argument(), source.argument()
    body = [*lexemes(r"\left"), *left, *lexemes(r" #2\right"), *right]
    return {name: Macro(body, [(), ()], default=[], prefix=("*",))}


def _document_command(source: Source) -> Macros:
    """Only with ordinary arguments. Any other stays an unknown command."""
    name, kinds, body = _name(source), spelled(source.argument()), source.argument()
    kinds = kinds.replace(" ", "")
    return {} if kinds.strip("m") else {name: Macro(body, [()] * len(kinds))}


DEFINERS: dict[str, Callable[[Source], Macros]] = {
    **dict.fromkeys((r"\newcommand", r"\renewcommand", r"\providecommand"), _command),
    **dict.fromkeys((r"\DeclareRobustCommand", r"\newrobustcmd"), _command),
    **dict.fromkeys((r"\newenvironment", r"\renewenvironment"), _environment),
    **dict.fromkeys((r"\def", r"\gdef"), _def),
    **dict.fromkeys((r"\edef", r"\xdef"), _edef),
    **dict.fromkeys((r"\NewDocumentCommand", r"\RenewDocumentCommand"), _document_command),
    r"\DeclareMathOperator": _operator,
    r"\DeclarePairedDelimiter": _delimiters,
}


def package_macros(text: str, file: str, is_defined: Callable[[str], bool]) -> Macros:
    """The plain abbreviations of a style file. What needs more of TeX stays an unknown command:
    a macro that uses an internal or itself, or that is defined in two ways."""
    source, depth = Source(lexemes(text, file)), 0
    found: dict[str, list[Macro]] = {}
    while source.stack:
        part = source.pop()
        depth += BRACE_DEPTH.get(part.text, 0)
        if part.text in DEFINERS and not depth:
            source.place = part.place
            for name, macro in DEFINERS[part.text](source).items():
                if part.text != r"\providecommand" or not is_defined(name):
                    found.setdefault(name, []).append(macro)
    return {
        name: first
        for name, (first, *others) in found.items()
        if name not in _NOT_NAMES
        and all(spelled(other.body) == spelled(first.body) for other in others)
        and not any("@" in part.text or part.text == name for part in first.body)
    }
