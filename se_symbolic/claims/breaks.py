"""Where either side of a claim changes its formula, or may have none."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import count, pairwise
from math import floor

import numpy as np
import sympy as sp
from sympy.solvers.solveset import invert_real

from se_symbolic.claims.points import Values, columns
from se_symbolic.claims.reference import Reference
from se_symbolic.errors import Error
from se_symbolic.expressions.algebra import factors
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.constants import takes_integral
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.grouping import length
from se_symbolic.expressions.numbers import meant_number
from se_symbolic.expressions.switches import If, with_ifs
from se_symbolic.expressions.symbols import t
from se_symbolic.numerics.vectorised import Vectorised

_SCALES = np.geomspace(1e-15, 1e15, 361)  # a root with no formula is sought between these
_GRID = np.concatenate([-_SCALES[::-1], _SCALES])
_LARGEST = 10**300  # of a root, so that a float holds it
_MOST_ROOTS = 4  # of one break along one line; a wave has no end of them
_STAIRS = (-1, 0, 1, 2)  # the steps of a floor that are visited
_PERIODS = (-1, 0, 1)  # those of a wave
_FACTORABLE = 80  # a longer break is kept whole


def parts_of(formulas: Iterable[sp.Expr]) -> list[sp.Expr]:
    """The formulas, and the integrands in them."""
    return [p for e in formulas for p in (e, *[node.integrand for node in e.atoms(Expect)])]


def _critical(expr: sp.Expr) -> Iterator[sp.Expr]:
    """What it switches on, divides by, or takes a root or a logarithm of."""
    form = with_ifs(expr, tuple(expr.free_symbols))
    yield from (node.args[0] for node in form.atoms(If, sp.log, sp.gamma))
    yield from (p.base for p in form.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0))
    yield from (node.args[0] - n for node in form.atoms(sp.floor) for n in _STAIRS)


def _factors(expr: sp.Expr) -> list[sp.Expr]:
    """Unlike a square, a factor changes sign at its root."""
    with suppress(ZeroDivisionError):
        if length(expr) < _FACTORABLE and not expr.has(sp.nan, sp.zoo):
            return [base for base, _ in factors(expr)[1]]
    return [expr]


class Breaks:
    """Closed forms in the variables. Between their zeros, nothing changes formula."""

    def __init__(
        self, reference: Reference, formulas: Iterable[sp.Expr], variables: Sequence[sp.Symbol]
    ) -> None:
        conditions = sp.Tuple(*reference.domain, *reference.conditions()).atoms(sp.Rel)
        gaps = [reference.without_roots(c.lhs - c.rhs) for c in conditions]
        critical = {e for part in parts_of([*formulas, *gaps]) for e in _critical(part)}
        found = {base for e in {*variables, *gaps, *critical} for base in _factors(e)}
        self.exprs: dict[sp.Symbol, sp.Expr] = {}
        for expr in sorted(found, key=sp.default_sort_key):
            needed = reference.needed_for([expr])
            whole = sp.Tuple(expr, *needed.values())
            inputs = whole.free_symbols - needed.keys()
            usable = inputs and inputs <= set(variables) and not takes_integral(whole)
            if usable and len(reference.facts.possible(expr)) > 1:
                self.exprs[sp.Dummy()] = expr
        self._floats = Vectorised(reference.needed_for(self.exprs.values()) | self.exprs)

    def signs(self, points: Sequence[Values]) -> np.ndarray:
        """Of each break at each point: 0 where floats cannot tell it from 0."""
        if not points or not self.exprs:
            return np.zeros((len(self.exprs), len(points)))
        return self._signs(columns(points, points[0]))

    def _signs(self, table: Mapping[sp.Symbol, np.ndarray]) -> np.ndarray:
        radii = {variable: np.abs(np.spacing(column)) for variable, column in table.items()}
        values, errors = self._floats.bounded(table, list(self.exprs), radii)
        return np.where(np.abs(values) <= errors, 0, np.sign(values))

    def along(self, variable: sp.Symbol, base: Values) -> list[Values]:
        """The base, with the variable moved onto each break, and between and beyond them."""
        roots = sorted(self._roots(variable, base), key=_fraction)
        marks = [_fraction(root) for root in roots]
        if variable == t:
            steps = {step for m in marks for step in (floor(m), floor(m) + 1, 2 * floor(m) + 2)}
            return [{**base, t: sp.Integer(step)} for step in sorted(steps)]
        ends = [2 * marks[0] - 1, *marks, 2 * marks[-1] + 1]
        inside = [_short_number(low, high) for low, high in pairwise(ends) if low < high]
        return [{**base, variable: value} for value in (*inside, *roots)]

    def _roots(self, variable: sp.Symbol, base: Values) -> set[sp.Expr]:
        others = {v: value for v, value in base.items() if v != variable}
        roots, unsolved = {sp.S.Zero}, []
        for name, expr in self.exprs.items():
            solved = _solved(expr, variable, others) if expr.free_symbols <= base.keys() else None
            if solved is None:
                unsolved.append(name)
            roots.update(solved or ())
        # A narrow case, such as |a - 7| < 1e-9, lies around the root of another break.
        for _ in range(2):
            grid = np.union1d(_GRID, [float(root) for root in roots])
            roots.update(self._scanned(unsolved, variable, others, grid) if unsolved else ())
        return roots

    def _scanned(
        self, names: list[sp.Symbol], variable: sp.Symbol, others: Values, grid: np.ndarray
    ) -> Iterator[sp.Expr]:
        table = {v: np.array(value, float) for v, value in others.items()}
        rows = dict(zip(self.exprs, self._signs({**table, variable: grid}), strict=True))

        def height(value: float, name: sp.Symbol) -> float:
            return self._floats.plain({**table, variable: value}, [name])[0]

        from scipy.optimize import brentq  # slow to import

        for name in names:
            signs = rows[name]
            sure = np.flatnonzero(np.abs(signs) == 1)
            changes = [grid[[i, j]] for i, j in pairwise(sure) if signs[i] != signs[j]]
            brackets = [ends for ends in changes if ends.prod() > 0]  # 0 is tried in any case
            for low, high in sorted(brackets, key=_decades_from_one)[:_MOST_ROOTS]:
                with suppress(ValueError):  # no value somewhere between
                    yield _recognised(brentq(height, low, high, (name,), xtol=1e-300, disp=False))


def _solved(expr: sp.Expr, variable: sp.Symbol, others: Values) -> list[sp.Expr] | None:
    """The exact roots, if undoing one function after another finds them all."""
    if variable not in expr.free_symbols:
        return []
    with suppress(Error, TypeError, ValueError):
        left, roots = invert_real(substitute(expr, others), 0, variable)
        if left == variable and (listed := _listed(roots)) is not None:
            return [root for root in listed if root.is_real and abs(root) < _LARGEST]
    return None


def _listed(roots: sp.Set) -> list[sp.Expr] | None:
    """All of a finite set, and those of a wave in the periods about 0."""
    found: list[sp.Expr] = []
    for part in roots.args if isinstance(roots, sp.Union) else [roots]:
        if isinstance(part, sp.FiniteSet):
            found += part.args
        elif isinstance(part, sp.ImageSet) and part.base_sets == (sp.S.Integers,):
            found += map(part.lamda, _PERIODS)
        else:
            return None
    return found


def _decades_from_one(bracket: np.ndarray) -> float:
    return abs(np.log10(abs(bracket[0])))


def _recognised(root: float) -> sp.Expr:
    """The simple number, or square root of one, that the float stands for. A wrong guess does
    no harm, since any point is fair to test at."""
    number, simple = meant_number(root)
    square, simple_square = meant_number(root**2)
    return sp.sign(number) * sp.sqrt(square) if simple_square and not simple else number


def _fraction(number: sp.Expr) -> Fraction:
    near = number if number.is_Rational else sp.Rational(number.evalf(30))
    return Fraction(near.p, near.q)


def _short_number(low: Fraction, high: Fraction) -> sp.Rational:
    """One with few digits, in the middle half."""
    middle = (low + high) / 2
    rounded = (round(middle, digits) for digits in count(-len(str(floor(abs(middle))))))
    return sp.Rational(next(n for n in rounded if abs(n - middle) < (high - low) / 4))
