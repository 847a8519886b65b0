"""What several formulas repeat, and the formulas with a name for it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, reduce
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.algebra import affine, dot, factor, is_root
from se_symbolic.expressions.binders import outermost
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.products import has_minus_sign, negated, sqrt, times
from se_symbolic.expressions.symbols import RANDOM, symbols_of
from se_symbolic.shortening.trees import children, mapped, scaled, size, visible, with_children
from se_symbolic.syntax.ordering import by_degree, sort_key

ARGUMENT, ROOT, COEFFICIENT, OTHER, SPACING = "u", "s", "k", "h", "d"
# What a name must save to be worth its line. A reader would rather see a call than its name.
_LEAST_GAIN = {ARGUMENT: 3, ROOT: 4, COEFFICIENT: 4, OTHER: 4}
_LEAST_GAIN_OF_A_CALL, _LEAST_ROOTS = 12, 4
_SHORT = 3  # as a - 2 or tau**2, which are read faster than they are looked up
MOST = {ARGUMENT: 8, ROOT: 4, COEFFICIENT: 4, OTHER: 4}  # more names are no help to a reader


class Repeat(NamedTuple):
    letter: str
    value: sp.Expr
    gain: int


class _Use(NamedTuple):
    letter: str
    multiple: sp.Rational
    size: int


def repeats(formulas: Sequence[sp.Expr]) -> list[Repeat]:
    """Those that are worth a name, arguments and roots before the rest, and then best first."""
    uses: dict[sp.Expr, list[_Use]] = {}
    for formula in formulas:
        for value, use in _uses(formula, frozenset(RANDOM), is_argument=False):
            uses.setdefault(value, []).append(use)
    products = [value for value in uses if value.is_Mul]
    for value in [p for p in products if any(use.letter == ARGUMENT for use in uses[p])]:
        for product in products:  # as u is a factor of u*phi(u)
            if set(value.args) < set(product.args):
                uses[value] += [_Use(OTHER, sp.S.One, size(value))] * len(uses[product])
    found = [_repeat(value, tuple(places)) for value, places in uses.items() if len(places) > 1]
    worthy = [repeat for repeat in found if _is_worth_a_name(repeat)]
    if sum(repeat.letter == ARGUMENT for repeat in worthy) > MOST[ARGUMENT]:  # all or none
        worthy = [repeat for repeat in worthy if repeat.letter != ARGUMENT]
    return sorted(worthy, key=lambda r: (r.letter == OTHER, -r.gain, sort_key(r.value)))


def _is_worth_a_name(repeat: Repeat) -> bool:
    if repeat.value.as_base_exp()[0].is_Symbol:
        return False
    is_call = repeat.letter == OTHER and outermost(repeat.value, sp.Function)
    return repeat.gain >= (_LEAST_GAIN_OF_A_CALL if is_call else _LEAST_GAIN[repeat.letter])


@lru_cache(maxsize=20_000)
def _repeat(value: sp.Expr, uses: tuple[_Use, ...]) -> Repeat:
    """The unit is the one of which each use is a whole multiple, or else the plain value."""
    letter = min((use.letter for use in uses), key=(ROOT + COEFFICIENT + ARGUMENT + OTHER).index)
    options = []
    for unit in (reduce(sp.gcd, {abs(use.multiple) for use in uses}), sp.S.One):
        named = sum(_named_size(abs(use.multiple) / unit) for use in uses)
        gain = sum(use.size for use in uses) - named - size(scaled(unit, value))
        options.append(Repeat(letter, scaled(unit, value), gain))
    return max(options, key=lambda repeat: repeat.gain)


def _named_size(multiple: sp.Rational) -> int:
    return 1 + 2 * (multiple.p != 1) + 2 * (multiple.q != 1)


@lru_cache(maxsize=20_000)
def _direction(expr: sp.Expr) -> tuple[sp.Rational, sp.Expr]:
    """A number, and what it shares with its multiples."""
    number, rest = expr.as_coeff_Mul(rational=True)
    parts = list(sp.Mul.make_args(rest))
    for i, part in enumerate(parts):
        if part.is_Add and _looks_negative(part):
            number, parts[i] = -number, negated(part)
    return number, times(*parts)


@lru_cache(maxsize=20_000)
def _looks_negative(bracket: sp.Expr) -> bool:
    """True of just one of a sum and its negative. SymPy's own way to break a tie is slow."""
    excess = sum(1 if has_minus_sign(term) else -1 for term in bracket.args)
    return excess > 0 if excess else has_minus_sign(by_degree(bracket)[0])


def _fixed_part(expr: sp.Expr, bound: frozenset[sp.Symbol]) -> tuple[sp.Expr, sp.Expr]:
    """The factors of a product that hold no bound variable, and the others."""
    fixed = [part for part in expr.args if symbols_of(part).isdisjoint(bound)]
    return times(*fixed), times(*[part for part in expr.args if part not in fixed])


@lru_cache(maxsize=20_000)
def _uses(
    expr: sp.Expr, bound: frozenset[sp.Symbol], is_argument: bool
) -> tuple[tuple[sp.Expr, _Use], ...]:
    """Kept, as each new name leaves most parts as they were."""
    return tuple(_find_uses(expr, bound, is_argument))


def _find_uses(
    expr: sp.Expr, bound: frozenset[sp.Symbol], is_argument: bool
) -> Iterator[tuple[sp.Expr, _Use]]:
    if size(expr) < _SHORT:
        return
    if symbols_of(expr).isdisjoint(bound):
        if is_root(expr):
            root = sqrt(expr.base)
            if size(root) >= _SHORT:
                yield root, _Use(ROOT, sp.S.One, size(root))
        else:
            yield from _use(ARGUMENT if is_argument else OTHER, expr)
    elif expr.is_Mul and (fixed := _fixed_part(expr, bound)[0]).is_Mul:
        yield from _use(COEFFICIENT, fixed)
    core = expr.as_coeff_Mul(rational=True)[1]  # which has been counted with its multiple
    inner = bound | set(core.variables) if isinstance(core, Expect) else bound
    for child in children(expr if is_root(core) else core):
        yield from _uses(child, inner, core.is_Function and not core.is_Piecewise)


def _use(letter: str, expr: sp.Expr) -> Iterator[tuple[sp.Expr, _Use]]:
    number, value = _direction(expr)
    is_plain = value.is_Symbol or letter != ARGUMENT and size(value) <= _SHORT
    is_power = letter != ARGUMENT and value.is_Pow  # its base is counted
    if symbols_of(value) and not is_plain and not is_power and not is_root(value):
        letter = OTHER if outermost(value, sp.Function) else letter
        yield value, _Use(letter, number, size(scaled(abs(number), value)))


def with_name(formula: sp.Expr, value: sp.Expr, name: sp.Symbol) -> sp.Expr:
    """With the name for the value, its multiples, and the powers of a root, where it is shorter."""
    unit, direction = _direction(value)
    factors, symbols = set(sp.Mul.make_args(direction)), symbols_of(value)

    @cache
    def visit(expr: sp.Expr, bound: frozenset[sp.Symbol]) -> sp.Expr:
        if not symbols <= symbols_of(expr) or not symbols.isdisjoint(bound):
            return expr
        if is_root(expr) and is_root(value) and sqrt(expr.base) == value:
            return name**expr.exp.p
        inner = bound | set(expr.variables) if isinstance(expr, Expect) else bound
        number, rest = _direction(expr)
        if factors.issubset(parts := sp.Mul.make_args(rest)):
            others = [visit(part, inner) for part in parts if part not in factors]
            new = times(number / unit, name, *others)
        else:
            new = mapped(expr, lambda child: visit(child, inner))
        return min(expr, new, key=size) if expr.is_Mul else new

    return visit(formula, frozenset())


def spread(expr: sp.Expr, bound: tuple[sp.Symbol, ...] = ()) -> sp.Expr:
    """With each argument in a mean as a + b*W, so that a and b can be named."""
    if isinstance(expr, Expect):
        bound = (*bound, *expr.variables)
    if bound and expr.is_Function and len(expr.args) == 1 and (line := affine(expr.args[0], bound)):
        return with_children(expr, (factor(line[1]) + dot(map(factor, line[0]), bound),))
    return (
        mapped(expr, lambda child: spread(child, bound))
        if bound or outermost(expr, Expect)
        else expr
    )


def spacing(formulas: Sequence[sp.Expr]) -> sp.Expr | None:
    """The root of a whole number that they repeat most, as the levels of pam(4) do sqrt(5)."""
    nodes = [node for formula in formulas for node in visible(formula)]
    roots = Counter(node for node in nodes if is_root(node) and node.base.is_Integer)
    return next((root for root, n in roots.most_common(1) if n >= _LEAST_ROOTS), None)
