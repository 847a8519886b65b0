"""Reading off an integrand the expressions whose zeros a quadrature rule could miss."""

from collections.abc import Iterator, Sequence
from enum import Enum
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import sympy as sp

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.algebra import coefficients, factors, separated
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import COUNTS, Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.magnitude import LaterTerms
from se_symbolic.expressions.products import added, has_minus_sign
from se_symbolic.expressions.ranges import signs
from se_symbolic.expressions.rebuilding import applied
from se_symbolic.expressions.records import record
from se_symbolic.expressions.switches import If, as_if, depends, is_smooth
from se_symbolic.numerics.lowering import in_primitives

Variables = tuple[sp.Symbol, ...]
_MOST_BRANCHES = 2_000


class FeatureKind(Enum):
    BREAK = "a jump or a kink"
    POLE = "a divisor"
    BRANCH = "under a root or a logarithm"
    BEND = "the argument of a function that bends near 0, as tanh does"
    WAVE = "the phase of an oscillation"


class Feature(NamedTuple):
    kind: FeatureKind
    expr: sp.Expr


@lru_cache(maxsize=5_000)
def primitive_form(expr: sp.Expr, variables: Variables) -> sp.Expr:
    """In `If`, `floor` and the smooth functions that the arithmetics have."""
    if not expr.args or not depends(expr, variables):
        return expr
    if (plainer := _plainer(expr)) != expr:
        return primitive_form(plainer, variables)
    args = tuple(primitive_form(arg, variables) for arg in expr.args)
    return expr if args == expr.args else applied(expr.func, *args)


def _plainer(node: sp.Expr) -> sp.Expr:
    return as_if(node) if node.func is sp.Abs else in_primitives(node)


def features(integrands: Sequence[sp.Expr], variables: Variables) -> list[Feature]:
    """For the first variable, once the others are integrated out. Inner ones come first."""
    return _outer(_features(integrands, variables), variables, 1)


def _outer(found: list[Feature], variables: Variables, kept: int) -> list[Feature]:
    for inner in reversed(variables[kept:]):
        found = list(dict.fromkeys(_integrated_out(found, inner, variables)))
    return [feature for feature in found if depends(feature.expr, variables[:kept])]


def _features(integrands: Sequence[sp.Expr], variables: Variables) -> list[Feature]:
    found: dict[Feature, None] = {}
    seen: set[sp.Expr] = set()

    def visit(node: sp.Expr) -> None:
        if node in seen or not (node.args and depends(node, variables)):
            return
        seen.add(node)
        if (plainer := _plainer(node)) != node:
            visit(plainer)
            return
        for arg in node.args:
            visit(arg)
        own = _of_binder(node, variables) if isinstance(node, Binder) else _of_node(node)
        for kind, part in own:
            expr = primitive_form(part, variables)
            for branch in (expr,) if kind is FeatureKind.WAVE else _branches(expr, variables):
                found.update(dict.fromkeys(_simplest(kind, branch, variables)))

    for integrand in integrands:
        visit(integrand)
    return list(found)


def _of_binder(node: Binder, variables: Variables) -> Iterator[tuple[FeatureKind, sp.Expr]]:
    node = node.avoiding(variables)
    every, h = (*variables, *node.variables), node.parts[0]
    found = _features([h], every)
    if isinstance(node, Expect):
        yield from ((f.kind, f.expr) for f in _outer(found, every, len(variables)))
        return
    # A root passes a feature of its equation where the equation holds at that feature.
    (u,), ends = node.variables, [end for end in node.parts[1:3] if not end.is_infinite]
    found += [Feature(FeatureKind.BRANCH, u - end) for end in ends]
    for feature in found:
        line = coefficients(feature.expr, u, 1)
        if line is None or feature.kind is FeatureKind.WAVE:
            yield feature.kind, feature.expr.xreplace({u: node})
        else:
            at = h.xreplace({u: -line[0] / line[1]}) if line[1:] else line[0]
            yield feature.kind, primitive_form(at, variables)


def _of_node(node: sp.Expr) -> Iterator[tuple[FeatureKind, sp.Expr]]:
    u = node.args[0] if node.args else node
    if node.func is If:
        yield FeatureKind.BREAK, u
    elif node.func is sp.floor:
        yield FeatureKind.WAVE, sp.pi * u
        yield FeatureKind.BREAK, sp.sin(sp.pi * u, evaluate=False)
    elif record(node).is_periodic:
        yield FeatureKind.WAVE, u
    elif singular := record(node).singular:
        yield FeatureKind.BRANCH, singular(u)
    elif node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
        yield (FeatureKind.POLE if node.exp.is_Integer else FeatureKind.BRANCH), u
        yield FeatureKind.BEND, node.exp
    elif isinstance(node, sp.Function) and not isinstance(node, LaterTerms):
        for arg in node.args:
            yield FeatureKind.BEND, arg
            if not record(node).growth:  # special functions tend to be singular at 0
                yield FeatureKind.BRANCH, arg


@lru_cache(maxsize=5_000)
def _branches(expr: sp.Expr, variables: Variables) -> tuple[sp.Expr, ...]:
    """Every smooth formula that it takes somewhere. A zero too many does no harm."""
    if is_smooth(expr) or not depends(expr, variables):
        return (expr,)
    if expr.func is If:
        return tuple(dict.fromkeys(b for arg in expr.args[1:] for b in _branches(arg, variables)))
    found: dict[sp.Expr, None] = {}
    for count, args in enumerate(product(*[_branches(arg, variables) for arg in expr.args])):
        if count > _MOST_BRANCHES:
            raise ComputationError("The function nests too many kinks to locate. Simplify it.")
        found[expr.func(*args)] = None
    return tuple(found)


def _simplest(kind: FeatureKind, expr: sp.Expr, variables: Variables) -> Iterator[Feature]:
    """The zeros of a product are those of its factors; those of tanh(u) are those of u."""
    if not depends(expr, variables) or expr.has(sp.nan, sp.zoo):
        return
    if kind in (FeatureKind.BEND, FeatureKind.WAVE):
        yield Feature(kind, _unsigned(expr))
    elif expr.is_Mul:
        for part in expr.args:
            yield from _simplest(kind, part, variables)
    elif expr.is_Pow or record(expr).is_odd_and_rising:
        yield from _simplest(kind, expr.args[0], variables)
    elif record(expr).range[0] == 0 or expr.func is sp.floor or _is_positive_mean(expr, variables):
        return
    elif balances := _balances(kind, expr, variables):
        yield from balances
    elif len(coefficients(expr, variables[-1]) or ()) > 2 and (parts := _factors(expr)) != [expr]:
        yield from (Feature(kind, part) for part in parts)
    elif not (kind is FeatureKind.POLE and all(term.has(Phi) for term in sp.Add.make_args(expr))):
        yield Feature(kind, _unsigned(expr))


def _unsigned(expr: sp.Expr) -> sp.Expr:
    return -expr if has_minus_sign(expr) else expr


def _is_positive_mean(expr: sp.Expr, variables: Variables) -> bool:
    """Or the density of counts seen in noise, whose masses may have parameters."""
    if not isinstance(expr, Expect):
        return False
    blurred = expr.integrand.replace(phi, lambda _: sp.S.One)
    is_density = COUNTS in expr.parts[1] and not depends(blurred, variables)
    return is_density or signs(expr, Facts()) == {1}


def _factors(expr: sp.Expr) -> list[sp.Expr]:
    found = [base for base, power in factors(expr)[1]]
    return found if sum(power for _, power in factors(expr)[1]) > 1 else [expr]


def _balances(kind: FeatureKind, expr: sp.Expr, variables: Variables) -> list[Feature]:
    """A sum of positive exponentials has no zeros, and bends where two of its terms are equal."""
    logs = []
    for term in sp.Add.make_args(expr):
        scale, rest = separated(term, variables)
        parts = [part for part in sp.Mul.make_args(rest) if part != 1]
        if (
            kind is FeatureKind.BREAK
            or has_minus_sign(scale)
            or any(p.func is not sp.exp for p in parts)
        ):
            return []
        logs.append(added([sp.log(scale, evaluate=scale == 1), *[part.args[0] for part in parts]]))
    pairs = combinations(logs, 2) if len(logs) <= 8 else [(logs[0], other) for other in logs[1:]]
    return [Feature(FeatureKind.BEND, a if b == 0 else b if a == 0 else a - b) for a, b in pairs]


def _integrated_out(
    found: list[Feature], inner: sp.Symbol, variables: Variables
) -> Iterator[Feature]:
    """Where the inner integral changes fast or has a kink, as the outer variables move."""
    lines = []
    for feature in found:
        poly = coefficients(feature.expr, inner)
        if not depends(feature.expr, (inner,)):
            yield feature
        elif feature.kind is not FeatureKind.WAVE and not feature.expr.has(sp.sin, sp.floor):
            constant, *slopes = poly or [feature.expr.xreplace({inner: sp.S.Zero})]
            steady = [slope**2 for slope in slopes if not depends(slope, variables)]
            scale = sp.sqrt(sp.Add(int(feature.kind is FeatureKind.BEND or not steady), *steady))
            for part in (constant / scale, *slopes):
                yield from _simplest(FeatureKind.BEND, part, variables)
            if feature.kind is not FeatureKind.BEND and slopes:
                yield from _simplest(FeatureKind.BREAK, slopes[-1], variables)
                lines += [(constant, slopes[0])] if len(slopes) == 1 else []
                if len(slopes) == 2:
                    discriminant = slopes[0] ** 2 - 4 * slopes[1] * constant
                    yield from _simplest(FeatureKind.BRANCH, sp.expand(discriminant), variables)
    for (a, b), (c, d) in combinations(lines, 2):
        yield from _simplest(FeatureKind.BREAK, sp.expand(a * d - b * c), variables)
