"""Where a formula may be infinite, and whether it is integrable there."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import inf

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.expressions.algebra import affine, coefficients, factor, factors
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Defined
from se_symbolic.expressions.growth import is_regular, linear_forms, varying_parts
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.expressions.pieces import rough_nodes
from se_symbolic.expressions.products import NOT_REAL
from se_symbolic.expressions.ranges import signs
from se_symbolic.expressions.records import Growth, record
from se_symbolic.expressions.switches import If, is_smooth, with_ifs, without_ifs

Symbols = Sequence[sp.Symbol]
Orders = tuple[float, float]  # its size lies between these two powers of the distance from a line
_UNKNOWN: Orders = (-inf, inf)
_BOUNDED: Orders = (0, inf)
_LOGARITHM = 2**-10  # it grows more slowly than any power, such as this
_BARELY_MILD = -1 + _LOGARITHM / 2  # stands for an order that is only known to exceed -1
_MOST_DERIVATIVES = 6  # that are taken to find the order of a zero


def has_only_mild_poles(expr: sp.Expr, variables: Symbols, facts: Facts) -> bool:
    """Whether it is plainly real, and integrable over each bounded set."""
    expr = _written_out(expr, variables)
    if not all(_is_real(node, variables, facts) for node in varying_parts(expr, variables)):
        return False
    lines = poles(expr, variables, facts)
    if not all(affine(line, variables) for line in lines):
        return len(set(lines)) == 1 and _is_mild_at_a_point(expr, lines[0], variables, facts)
    # Where lines cross, poles that are mild on each may not be.
    directions = [line - line.xreplace(dict.fromkeys(variables, sp.S.Zero)) for line in lines]
    crossing = any(factor(other / directions[0]).has(*variables) for other in directions)
    return not crossing and all(_is_mild(expr, line, variables, facts) for line in lines)


def has_pole_on_a_line(expr: sp.Expr, variables: Symbols, facts: Facts) -> bool:
    """Whether it may not be integrable where one of its linear parts, or a variable, is 0."""
    expr = _written_out(expr, variables)
    zeros = poles(expr, variables, facts)
    lines = linear_forms(sp.Tuple(*zeros, expr, *variables), variables) if zeros else []
    return any(
        any(_Near(line, variables, facts).vanishes(u) for u in zeros)
        and not _is_mild(expr, line, variables, facts)
        for line in lines
    )


def poles(expr: sp.Expr, variables: Symbols, facts: Facts) -> list[sp.Expr]:
    """Formulas, as plain as can be, of which one is 0 wherever it is infinite."""
    found = divisors(_written_out(expr, variables), variables)
    return [u for divisor in found for u in _zeros(divisor, variables, facts)]


def divisors(expr: sp.Expr, variables: Symbols) -> Iterator[sp.Expr]:
    """The parts at whose zeros it may be infinite."""
    for node in varying_parts(expr, variables):
        is_divisor = node.func is sp.log or node.is_Pow and not node.exp.is_positive
        if is_divisor and node.args[0].has(*variables):
            yield node.args[0]


def _written_out(expr: sp.Expr, variables: Symbols) -> sp.Expr:
    """With no pole hidden in the name of a function, such as `tan` or `garrote`."""

    def hides(node: sp.Basic) -> bool:
        is_written = record(node).written or isinstance(node, Defined)
        return bool(is_written) and not record(node).growth and node.has(*variables)

    def written(node: sp.Expr) -> sp.Expr:
        formula = record(node).written
        return formula(*node.args) if formula else _written_out(node.unfold(), variables)

    return expr.replace(hides, written)


def _is_real(node: sp.Expr, variables: Symbols, facts: Facts) -> bool:
    """Given that its arguments are, and away from the zeros of its divisor."""
    if node.is_Pow or node.func is sp.log:
        return node.is_Pow and node.exp.is_Integer or -1 not in _signs(node.args[0], facts)
    if isinstance(node, sp.Function) and not isinstance(node, sp.Piecewise | AppliedUndef):
        stand_ins = [sp.Dummy(real=True) for _ in node.args]
        return is_regular(node.func(*stand_ins), stand_ins, facts)
    return not isinstance(node, Binder)


def _signs(expr: sp.Expr, facts: Facts) -> frozenset[int]:
    if 0 not in (found := facts.possible(expr)):
        return found
    for wave in expr.atoms(sp.sin, sp.cos):
        facts = facts.given(1 - wave, frozenset({0, 1})).given(1 + wave, frozenset({0, 1}))
    return signs(expr, facts)


def _zeros(expr: sp.Expr, variables: Symbols, facts: Facts) -> Iterator[sp.Expr]:
    """Parts, as plain as can be, of which one is 0 wherever it is."""
    if not expr.has(*variables) or 0 not in facts.possible(expr):
        return
    for base, power in factors(expr)[1]:
        if power < 0 or not base.has(*variables):
            continue
        if base.is_Pow or base.func is sp.Abs or record(base).is_odd_and_rising:
            yield from _zeros(base.args[0], variables, facts)
        elif affine(base, variables) or not _never_vanishes(base, variables, facts):
            yield base


def _never_vanishes(expr: sp.Expr, variables: Symbols, facts: Facts) -> bool:
    if 0 not in _signs(expr, facts):
        return True
    present = [variable for variable in variables if expr.has(variable)]
    match coefficients(expr, present[0], 2) if len(present) == 1 else None:
        case [c, b, a]:
            return facts.sign_if_known(b**2 - 4 * a * c) == -1
    return False


def _is_mild(expr: sp.Expr, line: sp.Expr, variables: Symbols, facts: Facts) -> bool:
    return _Near(line, variables, facts).orders(with_ifs(expr, tuple(variables)))[0] > -1


def _is_mild_at_a_point(expr: sp.Expr, zero: sp.Expr, variables: Symbols, facts: Facts) -> bool:
    """Where `zero` is a sum of k squares, as x**2 + y**2 is, a pole of an order below k is mild."""
    distance, directions = sp.Dummy(real=True), []
    for variable in variables:  # complete each square, and follow a general ray from the point
        match coefficients(zero, variable, 2) if zero.has(variable) else []:
            case []:
                continue
            case [c, b, a] if not a.has(*variables) and facts.possible(a) == {1}:
                directions.append(sp.Dummy(real=True))
                expr = expr.xreplace({variable: distance * directions[-1] - b / (2 * a)})
                zero = sp.expand(c - b**2 / (4 * a))
            case _:
                return False
    if zero != 0:
        return False
    near = _Near(distance, [distance, *directions, *variables], facts)
    return near.orders(with_ifs(expr, tuple(near.variables)))[0] > -len(directions)


@lru_cache(maxsize=1_000)
def _limit(expr: sp.Expr, variable: sp.Symbol, point: sp.Expr, side: int) -> sp.Expr:
    step = sp.Dummy(positive=True)
    return without_ifs(expr).xreplace({variable: point + side * step}).xreplace({step: sp.S.Zero})


class _Near:
    """Formulas near a general point of the line on which a linear form is 0."""

    def __init__(self, line: sp.Expr, variables: Symbols, facts: Facts) -> None:
        self.variables, self.facts = variables, facts
        slopes, _ = affine(line, variables) or ((), 0)
        self.variable, slope = next(p for p in zip(variables, slopes, strict=True) if p[1] != 0)
        self.point = factor(self.variable - line / slope)

    def value(self, expr: sp.Expr) -> sp.Expr:
        there = expr.xreplace({self.variable: self.point})
        return sp.nan if there.has(*NOT_REAL) else tidy(there, self.facts)

    def vanishes(self, expr: sp.Expr) -> bool:
        """On one side at least, or has no value. What a jump is on the line does not count."""
        if is_smooth(expr):
            return self.value(expr) in (0, sp.nan)
        sides = (_limit(expr, self.variable, self.point, side) for side in (1, -1))
        return any(self.value(side) in (0, sp.nan) for side in sides)

    def orders(self, expr: sp.Expr) -> Orders:
        if not expr.has(self.variable):
            return (inf, inf) if expr == 0 else (0, 0)
        if expr.is_Mul:
            lows, highs = zip(*map(self.orders, expr.args), strict=True)
            return (-inf if -inf in lows else sum(lows)), sum(highs)
        if expr.is_Pow and not expr.exp.has(self.variable):
            return self._of_power(self.orders(expr.base), expr.exp)
        if expr.func is If:
            lows, highs = zip(*map(self.orders, self._branches(expr)), strict=True)
            return min(lows), max(highs)
        inner = [self.orders(arg) for arg in expr.args if isinstance(arg, sp.Expr)]
        least = min((low for low, _ in inner), default=0)
        if expr.func is sp.log and inner[0] != (0, 0):
            return _UNKNOWN if inf in map(abs, inner[0]) else (-_LOGARITHM, inf)
        if least >= 0:
            return self._of_bounded(expr)
        if expr.is_Add:  # over one divisor its poles may cancel
            whole = factor(expr)
            return (least, inf) if whole.as_coeff_Mul()[1].is_Add else self.orders(whole)
        if expr.func is sp.floor or record(expr).growth is Growth.LINEAR:
            return least, inf
        falls = expr.func is sp.exp and 1 not in self.facts.possible(expr.exp)
        return _BOUNDED if falls or record(expr).growth is Growth.BOUNDED else _UNKNOWN

    def _of_power(self, base: Orders, power: sp.Expr) -> Orders:
        if power.is_number:
            low, high = sorted(order * float(power) for order in base)
            return low, high
        low, high = base
        if base == (0, 0):
            return base
        if low >= 0 and -1 not in self.facts.possible(power):
            return _BOUNDED
        if low < 0 or high == inf:
            return _UNKNOWN
        margin = sp.Rational(high) * power + 1
        if self.facts.sign_if_known(margin) is None and not margin.has(*self.variables):
            self.facts.require_positive(margin)
        return (_BARELY_MILD, inf) if self.facts.possible(margin) == {1} else _UNKNOWN

    def _branches(self, switch: sp.Expr) -> list[sp.Expr]:
        """Those that it may take on either side of the line."""
        guard, yes, no = switch.args
        sides = {self._is_positive(form) for form in self._smooth_forms(guard)}
        return [yes] if sides == {True} else [no] if sides == {False} else [yes, no]

    def _smooth_forms(self, expr: sp.Expr) -> list[sp.Expr]:
        switch = next((node for node in rough_nodes(expr) if node.func is If), None)
        if switch is None:
            return [expr]
        options = [expr.xreplace({switch: branch}) for branch in self._branches(switch)]
        return [form for option in options for form in self._smooth_forms(option)]

    def _is_positive(self, guard: sp.Expr) -> bool | None:
        there = self.value(guard) if is_smooth(guard) else sp.nan
        if there in (0, sp.nan) or there.has(*self.variables):
            return None
        if 1 not in self.facts.possible(there):
            return False
        return {1: True, -1: False, 0: None, None: None}[self.facts.sign_if_known(there)]

    def _of_bounded(self, expr: sp.Expr) -> Orders:
        """By Taylor's theorem, where that plainly holds."""
        if not is_smooth(expr):
            return _BOUNDED if self.vanishes(expr) else (0, 0)
        for order in range(_MOST_DERIVATIVES):
            if (there := self.value(expr)) is sp.nan:
                return max(order - 1, 0), inf
            if there != 0:
                return order, order
            if expr.has(Binder):
                return _BOUNDED
            expr = expr.diff(self.variable)
        return _MOST_DERIVATIVES - 1, inf
