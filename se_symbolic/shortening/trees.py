"""A formula as it is printed: its visible parts, and its size."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import sympy as sp

from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.products import added, times
from se_symbolic.expressions.rebuilding import applied


@lru_cache(maxsize=50_000)
def size(expr: sp.Basic) -> int:
    """The names, numbers and operations in its text."""
    if isinstance(expr, Expect):
        return 1 + size(expr.shown.integrand)
    if isinstance(expr, Binder):
        return 2 + sum(map(size, (expr.parts[0], *expr.outside)))
    if expr.is_Add:
        signs = [_is_negative(term) for term in expr.args]
        return sum(map(size, expr.args)) - sum(signs) + len(signs) - 1 + all(signs)
    if expr.is_Mul or expr.is_Rational:
        return _product_size(expr)
    if expr.is_Pow and expr.exp.is_Rational and expr.exp.p < 0:
        return 2 + _power_size(expr.base, -expr.exp)
    if expr.is_Pow:
        return _power_size(*expr.args)
    return 1 + sum(map(size, expr.args))


@lru_cache(maxsize=50_000)
def cost(expr: sp.Expr) -> int:
    """Its size, and a charge for what is short but hard to read."""
    return size(expr) + _clutter(expr)


def bracket_charge(depth: int, is_double_fraction: bool) -> int:
    """For a bracket that holds others to this depth, and for a fraction in one that is divided."""
    return depth**2 + 2 * is_double_fraction


@lru_cache(maxsize=50_000)
def _clutter(expr: sp.Expr) -> int:
    inner = (expr.shown.integrand,) if isinstance(expr, Expect) else children(expr)
    charges = [
        bracket_charge(_depth(bracket), _is_fraction(expr) and any(map(_is_fraction, bracket.args)))
        for bracket in brackets(expr)
    ]
    if expr.is_Mul:  # the powers among its factors have been charged with it
        inner = tuple(part.base if part.is_Pow else part for part in inner)
    return sum(charges) + sum(map(_clutter, inner))


def brackets(term: sp.Expr) -> list[sp.Expr]:
    """The sums among its factors and divisors."""
    parts = sp.Mul.make_args(term) if term.is_Mul or term.is_Pow else ()
    bases = [part.base if part.is_Pow and part.exp.is_Integer else part for part in parts]
    return [base for base in bases if base.is_Add]


def _depth(bracket: sp.Expr) -> int:
    return max((1 + _depth(inner) for term in bracket.args for inner in brackets(term)), default=0)


def _is_fraction(term: sp.Expr) -> bool:
    return any(part.is_Pow and _is_negative(part.exp) for part in sp.Mul.make_args(term))


def _is_negative(term: sp.Expr) -> bool:
    first = term.args[0] if term.is_Mul else term
    return bool(first.is_Rational and first.p < 0)


def _power_size(base: sp.Expr, power: sp.Expr) -> int:
    return size(base) + (0 if power == 1 else 1 if power is sp.S.Half else 1 + size(power))


def _product_size(product: sp.Expr) -> int:
    above, below = [], []
    for part in sp.Mul.make_args(product):
        if part.is_Rational:
            above += [1] if abs(part.p) != 1 else []
            below += [1] if part.q != 1 else []
        elif part.is_Pow and _is_negative(part.exp):
            below.append(_power_size(part.base, -part.exp))
        else:
            above.append(size(part))
    sizes = (above or [1]) + below
    return sum(sizes) + len(sizes) - 1 + _is_negative(product)


@lru_cache(maxsize=50_000)
def children(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    """The formulas within it that may be rewritten. Conditions, roots and slopes stay closed."""
    if isinstance(expr, Expect):
        return (expr.integrand,) if expr.shown is expr else ()
    if expr.is_Piecewise:
        return tuple(value for value, _ in expr.args)
    is_open = expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Function
    return expr.args if is_open and all(isinstance(a, sp.Expr) for a in expr.args) else ()


def mapped(expr: sp.Expr, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """With each of its children changed."""
    old = children(expr)
    new = tuple(map(change, old))
    return expr if new == old else with_children(expr, new)


def put(expr: sp.Expr, values: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """With values for some of its open parts. A factor stays outside its bracket."""
    if expr in values:
        return values[expr]
    if open_parts(expr).isdisjoint(values):
        return expr
    return mapped(expr, lambda child: put(child, values))


def with_children(expr: sp.Expr, new: tuple[sp.Expr, ...]) -> sp.Expr:
    if isinstance(expr, Expect):
        return Expect.binding(expr.variables, (*new, *expr.parts[1:]))
    if expr.is_Piecewise:
        pairs = zip(new, [condition for _, condition in expr.args], strict=True)
        return sp.Piecewise(*pairs, evaluate=False)
    if expr.is_Mul and new[0].is_Rational:
        return scaled(new[0], times(*new[1:]))
    if expr.func in (sp.Max, sp.Min):
        return expr.func(*new, evaluate=False)
    return added(new) if expr.is_Add else applied(expr.func, *new)


def scaled(number: sp.Rational, expr: sp.Expr) -> sp.Expr:
    """Their product. SymPy would multiply a bracket out."""
    if expr.is_Add and abs(number) not in (0, 1):
        return sp.Mul(number, expr, evaluate=False)
    return times(number, expr)


def visible(expr: sp.Expr) -> Iterator[sp.Expr]:
    """Itself and its children, theirs, and so on, each as often as it is printed."""
    yield expr
    for child in children(expr):
        yield from visible(child)


@lru_cache(maxsize=20_000)
def open_parts(expr: sp.Expr) -> frozenset[sp.Expr]:
    """What `visible` gives, as a set."""
    return frozenset([expr]).union(*map(open_parts, children(expr)))


def evaluated(expr: sp.Expr) -> sp.Expr:
    """As SymPy would build it, so that it equals what a user types, and survives a pickle."""
    if isinstance(expr, Expect):
        return expr.map(_evaluated_part)
    new = tuple(map(evaluated, children(expr)))
    if expr.is_Mul or expr.is_Pow or expr.is_Add:
        return applied(expr.func, *new)
    return expr if new == children(expr) else with_children(expr, new)


def _evaluated_part(part: sp.Basic) -> sp.Basic:
    return evaluated(part) if isinstance(part, sp.Expr) else part
