"""Finite sums in LaTeX, and derivatives that are written as a fraction."""

import sympy as sp

from se_symbolic import limits
from se_symbolic.expressions.building import check_size, substitute
from se_symbolic.expressions.implicit import Slope
from se_symbolic.expressions.symbols import private
from se_symbolic.syntax.tex_grammar import Grammar
from se_symbolic.syntax.tex_tokens import is_letter
from se_symbolic.syntax.tokens import Token

_LISTED = r"A sum must list its terms, as in \sum_{s = \pm 1} or \sum_{k=0}^{3}."
_DIFFERENTIALS = ("d", r"\partial")


def finite_sum(parser: Grammar, token: Token) -> sp.Expr:
    """It runs to the end of its term."""
    if not (parser.take("_") and parser.take("{") and is_letter(parser.next)):
        raise parser.error(_LISTED, token)
    name = parser.advance().text.lstrip("\\")
    values = _range(parser, token)
    if name == parser.names.step or any(name in known.split("_")[1:] for known in parser.names):
        raise parser.error(f"Ambiguous: {name} is also the index of a symbol.", token)
    outer, index = dict(parser.bound), sp.Dummy(name, real=True)
    parser.bound[name] = index
    with parser.nested():
        term = parser.product()
    parser.bound, total = outer, sp.S.Zero
    for value in values:
        total += parser.built(token, lambda at: substitute(term, {index: at}), value)
        check_size(total)
    return total


def _range(parser: Grammar, token: Token) -> list[sp.Expr]:
    if parser.take(r"\in") and parser.take(r"\{"):
        values = _listed(parser)
        parser.expect(r"\}")
    elif parser.last.text != r"\in" and parser.take("="):
        values = _listed(parser)
    else:
        raise parser.error(_LISTED, token)
    parser.expect("}")
    if parser.take("^"):
        if values[1:] or not values[0].is_Integer or parser.next.kind == "letter":
            raise parser.error(_LISTED, token)
        last = parser.argument()
        if not (last.is_Integer and 0 <= last - values[0] < limits.SUM_TERMS):
            raise parser.error(f"{_LISTED} It may have {limits.SUM_TERMS} of them.", token)
        return list(map(sp.Integer, range(values[0], last + 1)))
    if len(set(values)) != len(values) or len(values) == 1:  # k = 0 alone may be a lower limit
        raise parser.error(_LISTED, token)
    return values


def _listed(parser: Grammar) -> list[sp.Expr]:
    values: list[sp.Expr] = []
    while not values or parser.take(","):
        if parser.take(r"\pm"):
            values += [value := parser.product(), -value]
        else:
            values.append(parser.sum())
    return values


def is_derivative(parser: Grammar) -> bool:
    r"""Whether the \frac that comes next is d/dz."""
    above, brace, below = (parser.peek(ahead).text for ahead in (1, 2, 3))
    is_factor = above in parser.names or above in parser.bound
    return above == below and above in _DIFFERENTIALS and brace == "{" and not is_factor


def derivative(parser: Grammar, token: Token) -> sp.Expr:
    """Of one factor, in a variable that an integral or a definition binds."""
    parser.place += 3
    written = parser.symbol()
    variable = parser.bound.get(written.name, sp.S.Zero)
    if not variable.is_Symbol or written.power is not None:
        raise parser.error("Only a first derivative in a variable of integration is read.", token)
    parser.expect("}")
    with parser.nested():
        h = parser.power()
    if parser.next.text in ("*", "/") or parser.ordinary_factor_follows():
        raise parser.error("Ambiguous: put what this derivative is of in brackets.", token)
    u = private("u")
    return parser.built(token, lambda body: Slope(body, u, variable), h.xreplace({variable: u}))
