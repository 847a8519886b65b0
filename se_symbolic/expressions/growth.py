"""What the shape of a formula shows about its symmetry, its singularities and its growth."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import permutations
from math import inf

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.expressions.algebra import affine, coefficients, factor
from se_symbolic.expressions.binders import Binder, atoms
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Defined, clip
from se_symbolic.expressions.rebuilding import applied, replaced
from se_symbolic.expressions.records import Growth, record
from se_symbolic.expressions.switches import STAIRS, SWITCHES, If, as_if, is_smooth
from se_symbolic.expressions.symbols import symbols_of

_SWITCH_PARITY = {sp.sign: -1, sp.Abs: 1}
Order = tuple[float, float]  # (d, e) stands for |x|**d * exp(c*|x|**e)


def _is_bounded(expr: sp.Basic) -> bool:
    return record(expr).growth is Growth.BOUNDED


def parity(expr: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts | None = None) -> int | None:
    """1 if negating all the variables keeps it, -1 if that negates it, None if it is not plain."""
    if facts:  # a bound that only they show to be nonnegative is written so that SymPy sees it
        for call in atoms(expr, clip):
            u, low, high = call.args
            if low == -high and -1 not in facts.possible(high):
                expr = replaced(expr, {call: clip(u, -abs(high), abs(high))})
    return _parity(expr, tuple(variables))


@lru_cache(maxsize=20_000)
def _parity(expr: sp.Expr, variables: tuple[sp.Symbol, ...]) -> int | None:
    if symbols_of(expr).isdisjoint(variables):
        return 1
    if expr.is_Symbol:
        return -1
    if isinstance(expr, sp.Piecewise):
        return _parity(as_if(expr), variables)
    kinds = [_parity(arg, variables) for arg in expr.args]
    if None in kinds:
        return None
    if expr.is_Mul:
        return (-1) ** kinds.count(-1)
    if -1 not in kinds:
        return 1
    if expr.is_Add:
        return None if 1 in kinds else -1
    if expr.func is If:
        branches = {kind for kind, arg in zip(kinds[1:], expr.args[1:], strict=True) if arg != 0}
        return -1 if kinds[0] == 1 and branches == {-1} else None
    if -1 in kinds[1:]:
        return None
    if expr.is_Pow:
        return (-1) ** int(expr.exp % 2) if expr.exp.is_Integer else None
    # With its bounds the wrong way round, a clip is constant.
    symmetric_clip = (
        expr.func is clip and expr.args[1] == -expr.args[2] and expr.args[2].is_nonnegative
    )
    if isinstance(expr, Defined) and expr.odd or symmetric_clip:
        return -1
    return _SWITCH_PARITY.get(expr.func, record(expr).parity)


def varying_parts(expr: sp.Basic, variables: Sequence[sp.Symbol]) -> Iterator[sp.Expr]:
    """Each distinct subexpression that depends on the variables."""
    seen, todo = set(), [expr]
    while todo:
        node = todo.pop()
        if node not in seen and not symbols_of(node).isdisjoint(variables):
            seen.add(node)
            todo += node.args
            if isinstance(node, sp.Expr):
                yield node


def linear_forms(expr: sp.Basic, variables: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """The largest linear parts: the expression depends on the variables only through them."""
    found: dict[sp.Expr, sp.Expr] = {}
    with_forms(expr, variables, lambda form: found.setdefault(form, form))
    return list(found)


def with_forms(
    expr: sp.Basic, variables: Sequence[sp.Symbol], change: Callable[[sp.Expr], sp.Expr]
) -> sp.Basic:
    """With each of its largest linear parts changed."""
    if symbols_of(expr).isdisjoint(variables):
        return expr
    if isinstance(expr, sp.Expr) and affine(expr, variables):
        return change(expr)
    parts = expr.args
    if expr.is_Add:
        linear = [term for term in parts if affine(term, variables)]
        parts = (sp.Add(*linear), *[term for term in parts if term not in linear])
    changed = tuple(with_forms(part, variables, change) for part in parts)
    return expr if changed == parts else applied(expr.func, *changed)


def is_regular(expr: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> bool:
    """Whether it is plainly real and finite everywhere. Undefined functions are taken to be."""
    for node in varying_parts(expr, variables):
        if node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            signs = facts.possible(node.base)
            fine = signs == {1} or (-1 not in signs and facts.possible(node.exp) == {1})
        elif node.func is sp.log:
            fine = facts.possible(node.args[0]) == {1}
        elif isinstance(node, Defined) and not record(node).growth:
            fine = is_regular(node.unfold(), variables, facts)
        elif isinstance(node, Binder):
            fine = False
        else:
            known = record(node).growth or isinstance(node, (*STAIRS, *SWITCHES, AppliedUndef))
            fine = bool(known) or not isinstance(node, sp.Function)
        if not fine:
            return False
    return True


def _largest(orders: Iterable[Order]) -> Order:
    degrees, rates = zip((0, 0), *orders, strict=True)
    return max(degrees), max(rates)


def _order(expr: sp.Basic, variables: Sequence[sp.Symbol]) -> Order:
    """How fast it grows at most. So does its inverse, but for what `_closeness` adds."""
    if symbols_of(expr).isdisjoint(variables):
        return 0, 0
    if expr.is_Symbol:
        return 1, 0
    if isinstance(expr, Defined) and not is_smooth(expr):
        return _order(expr.unfold(), variables)
    if isinstance(expr, Binder):
        return inf, inf
    if (written := record(expr).written) and not record(expr).growth:
        return _order(written(*expr.args), variables)
    orders = [_order(arg, variables) for arg in expr.args]
    degree, rate = _largest(orders)
    if expr.is_Mul:
        return sum(d for d, _ in orders), rate
    if expr.is_Pow:
        if not expr.exp.is_positive:
            degree, rate = _largest([(degree, rate), _closeness(expr.base, variables)])
        if expr.exp.is_Number:
            return degree * abs(float(expr.exp)), rate
        return inf, rate if symbols_of(expr.exp).isdisjoint(variables) else inf
    if expr.func is sp.log:
        if 0 < rate < inf and expr.args[0].is_positive:
            degree, rate = degree + rate, 0
        _, near = _closeness(expr.args[0], variables)
        return (max(degree, near), rate) if near < inf else (inf, inf)
    growth, power = record(expr).growth, max(record(expr).decays, 1)
    if growth is Growth.EXPONENTIAL or record(expr).decays:
        return (degree if growth is Growth.LINEAR else 0), (inf if rate else power * degree)
    return (0, 0) if _is_bounded(expr) else (degree, rate)


def _closeness(expr: sp.Expr, variables: Sequence[sp.Symbol]) -> Order:
    """How fast its inverse may grow through the bounded functions in it, as that of 1 + erf(x)."""
    found = record(expr)
    if symbols_of(expr).isdisjoint(variables) or found.range[0] == 0:
        return 0, 0
    if expr.is_Add and _keeps_off_zero(expr, variables):
        return 0, 0
    if expr.is_Mul or expr.is_Add and all(term.is_nonnegative for term in expr.args):
        return _largest(_closeness(part, variables) for part in expr.args)
    if expr.is_Pow or expr.func is sp.Abs or found.is_odd_and_rising:
        # It is small only where its argument is: 1/tanh(u) grows as 1/u does.
        return _largest([_order(expr.args[0], variables), _closeness(expr.args[0], variables)])
    orders = []
    for call in varying_parts(expr, variables):
        if _is_bounded(call):
            degree, rate = _largest(_order(arg, variables) for arg in call.args)
            power = record(call).settles or record(call).decays
            orders.append((0, inf if rate else power * degree) if power else (degree, rate))
    return _largest(orders)


def _keeps_off_zero(total: sp.Expr, variables: Sequence[sp.Symbol]) -> bool:
    """Whether its constant outweighs every term that may have the other sign."""
    margin, rest = total.as_independent(*variables)
    if margin.is_negative:
        margin, rest = -margin, -rest
    for term in sp.Add.make_args(rest):
        if not _is_plainly_nonnegative(term):
            scale, shape = term.as_independent(*variables, as_Add=False)
            call, power = shape.as_base_exp()
            bound = sp.S.One if record(call).is_periodic else record(call).range[1]
            if bound is None or not (power.is_Integer and power > 0):
                return False
            margin -= abs(scale) * bound**power
    return bool(margin.is_positive)


def _is_plainly_nonnegative(term: sp.Expr) -> bool:
    """SymPy doubts a square that holds the root of a variance."""
    return all(p.is_nonnegative or p.is_Pow and p.exp.is_even for p in sp.Mul.make_args(term))


def _outweighed(product: sp.Expr, variables: Sequence[sp.Symbol]) -> sp.Expr:
    """Without a power of u that a divisor such as 1 + u**2 bounds, as in a Cauchy score."""
    for divisor, part in permutations(sp.Mul.make_args(product), 2):
        (total, power), (base, degree) = divisor.as_base_exp(), part.as_base_exp()
        if total.is_Add and power.is_negative and degree.is_positive and base.has(*variables):
            constant, rest = total.as_independent(*variables)
            u, rise = rest.as_independent(*variables, as_Add=False)[1].as_base_exp()
            is_bell = constant.is_positive and _is_plainly_nonnegative(rest)
            is_steep = is_bell and rise.is_positive and (degree + rise * power).is_nonpositive
            if is_steep and not factor(base / u).has(*variables):
                return _outweighed(product / part * total ** (degree / rise), variables)
    return product


def degree_of_growth(expr: sp.Expr, variables: Sequence[sp.Symbol]) -> float:
    """A power of the variables that bounds it far out. Infinite if none plainly does."""
    is_step = expr.func in (sp.sign, sp.Heaviside)
    if symbols_of(expr).isdisjoint(variables) or _is_bounded(expr) or is_step:
        return 0
    if expr.func is sp.exp and expr.exp.is_nonpositive:
        return 0
    divides = expr.is_Pow and expr.exp.is_Number and expr.exp < 0 and expr.base.is_Add
    if divides and _keeps_off_zero(expr.base, list(expr.free_symbols)):
        return 0
    if expr.is_Mul:
        parts = sp.Mul.make_args(_outweighed(expr, variables))
        return sum(degree_of_growth(part, variables) for part in parts)
    if isinstance(expr, Defined) and not is_smooth(expr):
        return degree_of_growth(expr.unfold(), variables)
    if expr.is_Add or expr.func in (sp.Abs, sp.Max, sp.Min) or record(expr).growth is Growth.LINEAR:
        return max(degree_of_growth(part, variables) for part in expr.args)
    if expr.is_Piecewise:
        return max(degree_of_growth(value, variables) for value, _ in expr.args)
    if expr.is_Pow and expr.exp.is_Number and expr.exp > 0:
        return float(expr.exp) * degree_of_growth(expr.base, variables)
    degree, rate = _order(expr, variables)
    return inf if rate else degree


def grows_slowly(expr: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> bool:
    """Whether every Gaussian tail plainly outweighs it."""
    if symbols_of(expr).isdisjoint(variables) or _is_bounded(expr):
        return True
    if expr.is_Add or expr.is_Mul:
        return all(grows_slowly(arg, variables, facts) for arg in expr.args)
    if expr.is_Pow and expr.exp.is_positive and expr.exp.is_number:
        return grows_slowly(expr.base, variables, facts)
    if expr.is_Pow and expr.exp.is_negative and expr.base.is_Add:
        constant, rest = expr.base.as_independent(*variables)
        if constant.is_positive and rest.is_nonnegative:
            return True
    if expr.func is sp.exp and not affine(expr.args[0], variables):
        scale, shape = expr.args[0].as_independent(*variables, as_Add=False)
        poly = coefficients(expr.args[0], variables[0]) if len(variables) == 1 else None
        leading = scale if shape.is_nonnegative else poly[-1] if poly and len(poly) % 2 else None
        if leading is not None and facts.sign_if_known(leading) == -1:
            return True
    return _order(expr, variables)[1] < 2
