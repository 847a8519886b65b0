"""An integral in LaTeX: its limits, the differentials that belong to it, and its integrand."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from se_symbolic.syntax.tex_grammar import Grammar
from se_symbolic.syntax.tex_tokens import DEPTH, is_letter
from se_symbolic.syntax.tokens import BRACE_DEPTH, Token

LAWS = ("P", "p")  # with a subscript, the density of a random variable
_WHOLE_LINE = (-sp.oo, sp.oo)
_NORMAL_MEASURES = ("D", "D_cal")


class Measure(NamedTuple):
    variable: sp.Symbol
    is_normal: bool  # Dz, and not dz
    low: sp.Expr
    high: sp.Expr

    @property
    def is_improper(self) -> bool:
        return not self.is_normal and sp.Tuple(self.low, self.high).has(sp.oo, -sp.oo)


def integral(parser: Grammar, token: Token) -> tuple[sp.Expr, list[Measure], sp.Expr]:
    """Its integrand, its measures, and the marks of outer differentials that were read with it.
    It runs to the end of the term, or on to its differential."""
    limits = _limits(parser)
    while limits == _WHOLE_LINE and parser.next.text == r"\int" and parser.peek(1).text != "_":
        parser.advance()
    places = _differentials(parser)
    if not places:
        raise parser.error("This integral has no differential, such as dz or Dz.", token)
    if places[1:] and limits != _WHOLE_LINE:
        raise parser.error("Ambiguous: give each variable an integral sign with limits.", token)
    outer = dict(parser.bound)
    measures = [Measure(*_bind(parser, place), *limits) for place in places]
    terms: list[sp.Expr] = []
    with parser.nested():
        while not terms or parser.place <= places[-1]:
            sign = parser.take("+", "-")
            if terms and not sign:
                raise parser.error(parser.missing("its differential"))
            terms.append(-parser.product() if sign and sign.text == "-" else parser.product())
    marks = [parser.differentials[place][0] for place in places]
    passed = {mark for mark, _ in parser.differentials.values()} & terms[-1].free_symbols
    integrand = sp.Add(*terms[:-1], terms[-1] / sp.Mul(*{*marks, *passed}))
    if integrand.has(*marks, *passed):
        raise parser.error("The differential must be a factor of the whole integrand.", token)
    parser.bound = outer
    return integrand, measures, sp.Mul(*passed.difference(marks))


def with_densities(tokens: Sequence[Token]) -> list[Token]:
    """dP_X(x) and P_X(dx) as P_X(x) dx."""
    found, at = [*tokens, Token("end", "", 0, 0)], 0
    while found[at].kind != "end":
        if found[at].text in LAWS and found[at + 1].text == "_":
            bracket = _after_scripts(found, at + 1)
            inside = [token.text for token in found[bracket : bracket + 4]]
            if found[at - 1].text == "d" and inside[:3:2] == ["(", ")"]:
                found[bracket + 3 : bracket + 3] = [found[at - 1], found[bracket + 1]]
                del found[at - 1]
            elif inside[:2] == ["(", "d"] and inside[3:] == [")"]:
                opener, d, variable, closer = found[bracket : bracket + 4]
                found[bracket : bracket + 4] = [opener, variable, closer, d, variable]
        at += 1
    return found[:at]


def _limits(parser: Grammar) -> tuple[sp.Expr, sp.Expr]:
    found: dict[str, sp.Expr] = {}
    while parser.next.text not in found and (script := parser.take("_", "^")):
        if script.text == "_" and parser.take("R_bb", "R_bold", r"\R"):
            return _WHOLE_LINE
        if parser.take(r"\infty"):
            found[script.text] = sp.oo
        elif parser.take("{"):
            found[script.text] = parser.range_end()
            parser.expect("}")
        else:
            found[script.text] = parser.argument()
    if len(found) == 1:
        raise parser.error("An integral has two limits, or none.")
    return (found["_"], found["^"]) if found else _WHOLE_LINE


def _bind(parser: Grammar, place: int) -> tuple[sp.Symbol, bool]:
    """Bind its variable, and mark its place."""
    after, parser.place = parser.place, place + 1
    written = parser.symbol()
    if written.power is not None or parser.next.text == "(" and parser.peek(2).text == ")":
        raise parser.error("Only dz and Dz can be read as a measure.", written.token)
    variable = sp.Dummy(written.name, real=True)
    parser.bound[(written.new or written).name] = variable
    parser.differentials[place], parser.place = (sp.Dummy(), parser.place), after
    return variable, parser.tokens[place].text in _NORMAL_MEASURES


def _differentials(parser: Grammar) -> list[int]:
    """The places of the first run of them that neither an inner integral nor an outer one needs."""
    tokens = parser.tokens

    def run(place: int) -> list[int]:
        found = []
        while place not in parser.differentials and _is_differential(parser, place):
            found.append(place)
            place = _after_scripts(tokens, place + 2)
        return found

    place, depth, waiting = parser.place, 0, 0
    while tokens[place].kind != "end" and depth >= 0:
        if tokens[place].text == r"\int":
            place = _after_scripts(tokens, place + 1)
            leading = run(place)
            place = leading[-1] + 2 if leading else place
            waiting += not leading
        elif not (found := run(place)):
            depth += DEPTH.get(tokens[place].text, 0)
            place += 1
        elif waiting:
            place, waiting = place + 2, waiting - 1
        else:
            return found
    return []


def _is_differential(parser: Grammar, place: int) -> bool:
    """An italic d that has a meaning, before a symbol that has one too, is a factor."""
    sign = parser.tokens[place]
    if sign.text not in ("d", *_NORMAL_MEASURES) or not is_letter(parser.tokens[place + 1]):
        return False
    if [token.text for token in parser.tokens[:place][-3:]] == [r"\frac", "d", "{"]:  # of d/dz
        return False
    names = [token.text.lstrip("\\") for token in parser.tokens[place : place + 2]]
    return sign.kind != "letter" or not all(n in parser.names or n in parser.bound for n in names)


def _after_scripts(tokens: Sequence[Token], place: int) -> int:
    while tokens[place].text in ("_", "^", "'"):
        depth, is_prime = 0, tokens[place].text == "'"
        place += 1
        while not is_prime and tokens[place].kind != "end":
            depth += BRACE_DEPTH.get(tokens[place].text, 0)
            place += 1
            if depth <= 0:
                break
    return place
