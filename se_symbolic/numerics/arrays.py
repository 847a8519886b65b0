"""Arrays of floats and arrays of balls, under one interface, for rules that multiply matrices."""

from functools import cache
from typing import Any

import numpy as np
from flint import arb, arb_mat

from se_symbolic.numerics.arithmetic import arithmetic
from se_symbolic.numerics.calls import Special
from se_symbolic.numerics.floats import FLOATS


class InFloats:
    """Arrays in float64, with or without error bounds, as `k` has them."""

    most_entries = 30_000_000  # of a table

    def __init__(self, k: Any) -> None:
        self.k = k

    def numbers(self, array: Any) -> Any:
        return self.k.rounded(array)

    def middle(self, x: Any) -> np.ndarray:
        return np.asarray(self.k.parts(x)[0])

    def arranged(self, change: Any, *arrays: Any) -> Any:
        """A change that only moves entries, or adds them up."""
        middles, radii = zip(*[np.broadcast_arrays(*self.k.parts(x)) for x in arrays], strict=True)
        return self.k.number(change(*middles), 0.0 if self.k is FLOATS else change(*radii))

    def matrix(self, x: Any) -> Any:
        return x

    def product(self, left: Any, right: Any) -> Any:
        if self.k is FLOATS:
            return left @ right
        size, rounding = np.abs(left.middle), 16 * np.finfo(float).eps * np.abs(right.middle)
        radius = left.radius @ np.abs(right.middle) + size @ (right.radius + rounding)
        return self.k.number(left.middle @ right.middle, radius)


class InBalls(InFloats):
    """It is also the arithmetic, whose numbers are NumPy arrays of balls."""

    most_entries = 600_000

    def __init__(self) -> None:
        balls, self.k = arithmetic(), self

        def over_arrays(function: Any) -> Any:
            return lambda *args: np.frompyfunc(function, len(args), 1)(*args)

        def special(function: Special, *args: Any) -> Any:
            return over_arrays(lambda *at: balls.special(function, *at))(*args)

        self.functions = {name: over_arrays(f) for name, f in balls.functions.items()}
        self.functions |= {"special": special, "rational": balls.rational, "pi": balls.pi}

    def numbers(self, array: Any) -> Any:
        return np.frompyfunc(arb, 1, 1)(np.asarray(array, float))

    def middle(self, x: Any) -> np.ndarray:
        return np.asarray(x, object).astype(float)

    def arranged(self, change: Any, *arrays: Any) -> Any:
        return change(*[np.asarray(x, object) for x in arrays])

    def matrix(self, x: Any) -> Any:
        return arb_mat(*x.shape, x.ravel().tolist())

    def product(self, left: Any, right: Any) -> Any:
        found = left * right
        return np.array(found.entries(), object).reshape(found.nrows(), found.ncols())


in_balls = cache(InBalls)
