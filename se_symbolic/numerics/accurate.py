"""A formula over arrays, right to 12 digits at the numbers that the floats stand for.

Three stages, each for the entries that the one before cannot vouch for: float64 with error
bounds; balls; and exact numbers, which alone can tell that an entry lies on a jump.
"""

from collections.abc import Callable, Mapping
from functools import cache, cached_property, lru_cache

import numpy as np
import sympy as sp

from se_symbolic.errors import ComputationError, Error, InputError
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.numbers import meant_number
from se_symbolic.expressions.switches import If, with_ifs
from se_symbolic.numerics.evaluator import Evaluator
from se_symbolic.numerics.floats import SMALLEST_NORMAL
from se_symbolic.numerics.precision import Accuracy, is_signed, lacking
from se_symbolic.numerics.vectorised import VALUE, Arrays, Vectorised

Point = Mapping[sp.Symbol, sp.Rational]
_RELATIVE, _BITS = 1e-12, 44
_MEANT_ULPS = 4  # how far `meant_number` may move a float
_UNDERFLOW_BITS = 1022


class AccurateFunction:
    """Inputs broadcast. The result is nan where there is no value, or none can be established."""

    def __init__(self, expr: sp.Expr) -> None:
        self.expr, self.floats = expr, Vectorised({VALUE: expr})

    @cached_property
    def balls(self) -> Evaluator:
        return _evaluator(self.expr)

    def __call__(self, inputs: Arrays) -> np.ndarray:
        arrays = {name: real_array(name, given) for name, given in inputs.items()}
        radii = {name: _distance_to_meant(array) for name, array in arrays.items()}
        values, errors = self.floats.bounded(arrays, [VALUE], radii)
        good = np.isfinite(values) & (errors <= _RELATIVE * np.abs(values))
        underflowed = (values == 0) & (errors < SMALLEST_NORMAL)
        doubtful = ~(good | underflowed)
        names = [name for name in arrays if name in self.expr.free_symbols]
        columns = [np.broadcast_to(arrays[name], values.shape)[doubtful] for name in names]
        precise = cache(lambda *entry: self._precise(dict(zip(names, entry, strict=True))))
        entries = np.reshape(columns, (len(names), doubtful.sum())).T.tolist()
        values[doubtful] = [precise(*entry) for entry in entries]
        return values[0]

    def _precise(self, floats: Mapping[sp.Symbol, float]) -> float:
        if not np.isfinite(list(floats.values())).all():
            return np.nan
        point = {name: meant_number(value)[0] for name, value in floats.items()}
        value = _settled(self.balls, point)
        if not np.isnan(value):
            return value
        try:
            exact = _at(with_ifs(self.expr, tuple(point)), point)
        except Error:  # an exact number past the limits
            return np.nan
        return _value(exact)


@lru_cache(maxsize=200)
def accurate_function(expr: sp.Expr) -> Callable[[Arrays], np.ndarray]:
    return AccurateFunction(expr)


def real_array(name: sp.Expr | str, given: object) -> np.ndarray:
    try:
        if not np.iscomplexobj(np.asarray(given)):
            return np.asarray(given, float)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a real number or an array of them.")


def _distance_to_meant(array: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.where(np.isfinite(array) & (array != 0), _MEANT_ULPS * np.spacing(abs(array)), 0)


@lru_cache(maxsize=200)
def _evaluator(expr: sp.Expr) -> Evaluator:
    evaluator = Evaluator({VALUE: expr})
    evaluator.vital.add(VALUE)  # a zero at one point says nothing of the next
    return evaluator


def _value(exact: sp.Expr) -> float:
    return float(exact) if exact.is_Number else _settled(_evaluator(exact), {})


def _settled(evaluator: Evaluator, point: Point) -> float:
    """The value in balls, or nan if they do not settle it."""
    k = evaluator.k
    try:
        value = evaluator.settled(
            lambda: {name: k.rational(int(v.p), int(v.q)) for name, v in point.items()},
            [VALUE],
            Accuracy(_BITS),
        )[VALUE]
    except ComputationError:
        return np.nan
    # Not a ball that spans a jump, but one as narrow as floats or the evaluator can make it.
    is_zero = not is_signed(value) and k.size(value) < -min(_UNDERFLOW_BITS, evaluator.most_extra)
    return k.to_float(value) if is_zero or lacking(k, value, _BITS) <= 0 else np.nan


def _at(expr: sp.Expr, point: Point) -> sp.Expr:
    """With exact numbers put in, and only the branches that are taken. nan if it is not real."""

    @cache
    def at(node: sp.Expr) -> sp.Expr:
        if not node.args or isinstance(node, Binder):
            return substitute(node, point)
        if isinstance(node, If):
            guard, yes, no = node.args
            side = at(guard) if at(guard).is_Rational else _value(at(guard))
            if side > 0:
                return at(yes)
            # A guard without a sign does not matter where both branches agree.
            return at(no) if at(guard) == 0 or side < 0 or at(yes) == at(no) else sp.nan
        if node.is_Mul and any(isinstance(part, If) and at(part) == 0 for part in node.args):
            return sp.S.Zero  # where an indicator is 0, the rest need not be defined
        args = [at(arg) for arg in node.args]
        if sp.nan in args:
            return sp.nan
        holes = [sp.Dummy() for _ in args]
        value = substitute(node.func(*holes), dict(zip(holes, args, strict=True)))
        return sp.nan if value.has(sp.I, sp.zoo, sp.oo, -sp.oo) else value

    return at(expr)
