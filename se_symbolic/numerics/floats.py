"""The float64 arithmetic, over NumPy arrays.

It carries no errors. `ROUGH` is the same but for a rounding error in every function and sum, so
the difference between the two shows where digits were lost.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special


def _between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    side = np.where(low + high > 0, -1.0, 1.0)
    return side * (special.ndtr(side * high) - special.ndtr(side * low))


class Floats:
    one, half = 1.0, 0.5

    def __init__(self, rough: bool) -> None:
        self.rough = rough
        plain = ("exp", "log", "log1p", "sqrt", "sin", "cos", "tanh", "sinh", "floor", "power")
        self.functions: dict[str, Callable[..., Any]] = {
            **{name: getattr(np, name) for name in plain},
            **{"atan": np.arctan, "asin": np.arcsin, "erf": special.erf, "Phi": special.ndtr},
            "softplus": lambda u: np.logaddexp(0.0, u),
            "between": _between,
            "choose": self.choose,
            "pi": lambda: np.float64(np.pi),
            "rational": _rational,
            "generic": lambda function, *args: function.vectorised(*args),
        }
        if rough:  # the smallest float stands for whatever underflowed
            self.functions["exp"] = lambda u: np.exp(u * (1 + 3e-16)) + 1e-307
            self.functions["Phi"] = lambda u: special.ndtr(u * (1 - 2e-16)) + 1e-307
            self.functions["between"] = lambda a, b: _between(a * (1 + 2e-16), b) + 1e-307
            self.functions["log"] = lambda u: np.log(u * (1 + 3e-16))

    @staticmethod
    def choose(guard: np.ndarray, yes: np.ndarray, no: np.ndarray) -> np.ndarray:
        return np.where(guard > 0, yes, np.where(guard <= 0, no, np.nan))

    @staticmethod
    def never(flag: np.ndarray) -> bool:
        return not np.any(flag)


def _rational(top: int, bottom: int = 1) -> np.float64:
    too_large = abs(top).bit_length() - bottom.bit_length() > 1020
    return np.float64(np.inf * (1 if top > 0 else -1) if too_large else top / bottom)


FLOATS, ROUGH = Floats(rough=False), Floats(rough=True)
