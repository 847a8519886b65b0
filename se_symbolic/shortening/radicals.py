"""Several square roots of a product under one sign. SymPy takes them apart, so this comes last."""

import sympy as sp

from se_symbolic.expressions.algebra import is_root
from se_symbolic.shortening.trees import children, size, with_children


def with_joined_roots(expr: sp.Expr) -> sp.Expr:
    """sqrt(2)/sqrt(pi) as sqrt(2/pi). It is real and the same wherever each root was real."""
    parts = tuple(map(with_joined_roots, children(expr)))
    if expr.is_Mul:
        lowered = _lowered(parts)
        return min(_product(lowered), _product(parts), _joined(lowered), _joined(parts), key=size)
    if parts == children(expr):
        return expr
    if expr.is_Pow or expr.is_Add:
        return expr.func(*parts, evaluate=False)
    return with_children(expr, parts)


def _product(parts: tuple[sp.Expr, ...]) -> sp.Expr:
    return sp.Mul(*parts, evaluate=False)


def _lowered(parts: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...]:
    """sqrt(5)/5 as 1/sqrt(5)."""
    number, *others = parts
    for root in others:
        is_whole = is_root(root) and root.exp.p == 1 and root.base.is_Integer
        if is_whole and number.is_Rational and number.q % root.base == 0:
            below = sp.Pow(root.base, -sp.S.Half, evaluate=False)
            found = [number * root.base, *[below if part == root else part for part in others]]
            return tuple(part for part in found if part != 1)
    return parts


def _joined(parts: tuple[sp.Expr, ...]) -> sp.Expr:
    roots = [part for part in parts if is_root(part) and abs(part.exp.p) == 1]
    if len(roots) < 2:
        return _product(parts)
    side = max(root.exp.p for root in roots)
    factors = [root.base ** (side * root.exp.p) for root in roots]
    factors = [part for factor in factors for part in sp.Mul.make_args(factor)]
    under = _product(tuple(sorted(factors, key=lambda factor: not factor.is_Rational)))
    joined = sp.Pow(under, sp.Rational(side, 2), evaluate=False)
    return _product((*[part for part in parts if part not in roots], joined))
