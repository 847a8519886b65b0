"""Linear forms of independent standard circular normals: their covariances, and Stein's lemma."""

from collections.abc import Iterator, Sequence

import sympy as sp

from se_symbolic.expressions.algebra import affine, dot, factor, monomials
from se_symbolic.expressions.binders import Template
from se_symbolic.expressions.cartesian import parts
from se_symbolic.expressions.complex import (
    Conj,
    Im,
    Modulus,
    Re,
    conj,
    is_complex,
)
from se_symbolic.expressions.implicit import Slope
from se_symbolic.expressions.symbols import ordered

Vector = tuple[sp.Expr, ...]


class NotRadial(Exception):
    """The mean is not one over moduli, so it is taken over real and imaginary parts."""


def simplified(c: sp.Expr) -> sp.Expr:
    """Twice, since the square of a root is a new sum."""
    if c.is_Mul or not is_complex(c):
        return sp.Mul(*map(simplified, c.args)) if is_complex(c) else factor(factor(c))
    return factor(parts(c)[0]) + sp.I * factor(parts(c)[1]) if c.is_Add else c


def between(a: Vector, b: Vector) -> sp.Expr:
    """The covariance of two linear forms of standard normals, from their slopes."""
    return simplified(dot(a, map(conj, b)))


def innovation(slopes: Vector, earlier: Sequence[Vector]) -> tuple[Vector, list[sp.Expr]]:
    """What is orthogonal to the earlier ones, and the share of each that was removed."""
    shares = [simplified(between(slopes, e) / between(e, e)) for e in earlier]
    removed = [dot(shares, column) for column in zip(*earlier, strict=True)] or [0] * len(slopes)
    return tuple(simplified(a - b) for a, b in zip(slopes, removed, strict=True)), shares


def linear_part(expr: sp.Basic, normals: Sequence[sp.Symbol]) -> tuple[sp.Expr, list[sp.Basic]]:
    """The sum of its terms of the first degree if that varies, or 0, and its other parts."""
    terms = sp.Add.make_args(expr) if isinstance(expr, sp.Expr) else ()
    line = sp.Add(*[term for term in terms if affine(term, normals)])
    if line.has(*normals):
        return line, [term for term in terms if not affine(term, normals)]
    return sp.S.Zero, list(expr.parts if isinstance(expr, Template) else expr.args)


def inner_forms(expr: sp.Basic, normals: Sequence[sp.Symbol], is_inside: bool) -> Iterator[sp.Expr]:
    """The largest linear forms, among those inside a function that is no polynomial."""
    if not isinstance(expr, Template) and not expr.has(*normals):
        return
    line, rest = linear_part(expr, normals)
    if line != 0 and is_inside:
        yield line
    if is_even_power(expr):
        rest = list(expr.base.args)
    is_whole_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    is_plain = isinstance(expr, sp.Add | sp.Mul | Conj | Re | Im | sp.Tuple | sp.Piecewise)
    for part in rest:
        yield from inner_forms(part, normals, is_inside or not (is_plain or is_whole_power))


def is_even_power(expr: sp.Basic) -> bool:
    return expr.is_Pow and isinstance(expr.base, Modulus) and expr.exp.is_even and expr.exp > 0


def by_stein(h: sp.Expr, normals: Sequence[sp.Symbol], laws: sp.Tuple) -> sp.Expr:
    """A Wirtinger derivative is the function times a score, so its jumps need no search."""
    slopes = ordered([n for n in h.atoms(Slope) if is_complex(n.variables[0]) and n.has(*normals)])
    names = {node: sp.Dummy(real=True) for node in slopes}
    terms = monomials(h.xreplace(names), names.values(), 1) if slopes else {(): h}
    if terms is None:
        raise NotRadial
    total = sp.S.Zero
    for powers, weight in terms.items():
        if 1 in powers:
            node = slopes[powers.index(1)].avoiding(normals)
            (u,), (function,), (at,) = node.variables, node.parts, node.outside
            held = set(inner_forms(sp.Tuple(weight, function, laws), [*normals, u], True))
            if not sp.Tuple(*held).free_symbols <= {u, *h.free_symbols, *laws.free_symbols}:
                raise NotRadial  # a form in the variable of an inner mean
            weight *= _score(at, ordered(held), normals) * function.xreplace({u: at})
        total += weight
    return total


def _score(at: sp.Expr, held: Sequence[sp.Expr], normals: Sequence[sp.Symbol]) -> sp.Expr:
    """Of the point, given the forms that stay fixed as it moves."""
    basis = list[Vector]()
    for form in (*held, at):
        if (line := affine(form, normals)) is None:
            raise NotRadial
        own = innovation(line[0], basis)[0]
        basis += [own] if any(slope != 0 for slope in own) else []
    if all(slope == 0 for slope in own):
        raise NotRadial
    return conj(dot(own, normals)) / between(own, own)


def slopes_of(form: sp.Expr, normals: Sequence[sp.Symbol]) -> Vector:
    return (affine(form, normals) or ((), 0))[0]
