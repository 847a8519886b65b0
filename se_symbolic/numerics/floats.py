"""The float64 arithmetics, over NumPy arrays: one bare, and one that carries its errors."""

from collections.abc import Callable
from typing import Any

import numpy as np

_ULP, _TINY = 2.0**-53, 1e-307


def _special(name: str) -> Callable[..., np.ndarray]:
    def function(u: np.ndarray) -> np.ndarray:
        from scipy import special  # slow to import

        return getattr(special, name)(u)

    return function


def _rational(top: int, bottom: int = 1) -> np.float64:
    too_large = abs(top).bit_length() - bottom.bit_length() > 1020
    return np.float64(np.inf * (1 if top > 0 else -1) if too_large else top / bottom)


def _bell(u: np.ndarray) -> np.ndarray:
    return np.exp(-u * u / 2)


# Each function, and a bound of its derivative from the argument and the value.
_UNARY: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "exp": (np.exp, lambda u, y: y),
    "log": (np.log, lambda u, y: 1 / u),
    "log1p": (np.log1p, lambda u, y: 1 / (1 + u)),
    "sqrt": (np.sqrt, lambda u, y: 1 / (y + _TINY)),
    "sin": (np.sin, lambda u, y: 1),
    "cos": (np.cos, lambda u, y: 1),
    "tanh": (np.tanh, lambda u, y: 1 - y * y),
    "sinh": (np.sinh, lambda u, y: 1 + np.abs(y)),
    "atan": (np.arctan, lambda u, y: 1 / (1 + u * u)),
    "asin": (np.arcsin, lambda u, y: 1 / np.sqrt(1 - u * u)),
    "erf": (_special("erf"), lambda u, y: 1.2 * np.exp(-u * u)),
    "Phi": (_special("ndtr"), lambda u, y: 0.4 * _bell(u)),
    "softplus": (lambda u: np.logaddexp(0.0, u), lambda u, y: np.minimum(y, 1)),
}


class Floats:
    """Bare. `parts` and `number` let quadrature treat both arithmetics alike."""

    def __init__(self) -> None:
        self.one, self.half = self.number(1.0), self.number(0.5)
        self.functions: dict[str, Callable[..., Any]] = {
            **{name: self.unary(*pair) for name, pair in _UNARY.items()},
            **{
                name: getattr(self, name)
                for name in ("choose", "between", "floor", "power", "generic")
            },
            "precision": lambda: 53,
            "pi": lambda: self.rounded(np.pi),
            "rational": lambda p, q=1: (self.rounded if q & q - 1 or abs(p) >> 53 else self.number)(
                _rational(p, q)
            ),
        }

    def number(self, middle: Any, radius: Any = 0.0) -> Any:
        return np.asarray(middle, float)

    def parts(self, x: Any) -> tuple[np.ndarray, Any]:
        return x, 0.0

    def rounded(self, middle: Any, radius: Any = 0.0) -> Any:
        return self.number(middle)

    def unary(self, function: Callable[..., Any], slope: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def never(self, flag: Any) -> bool:
        return not any(map(np.any, self.parts(flag)))

    def choose(self, guard: Any, yes: Any, no: Any) -> Any:
        return np.where(guard > 0, yes, np.where(guard <= 0, no, np.nan))

    def between(self, low: Any, high: Any) -> Any:
        """Phi(high) - Phi(low), from whichever tail is nearer."""
        side = self.number(np.where(self.parts(low + high)[0] > 0, -1.0, 1.0))
        return side * (self.functions["Phi"](side * high) - self.functions["Phi"](side * low))

    def floor(self, u: Any) -> Any:
        return self.elementwise(np.floor, u)

    def power(self, base: Any, exponent: Any) -> Any:
        return self.elementwise(np.power, base, exponent)

    def generic(self, function: Any, *args: Any) -> Any:
        return self.elementwise(function.vectorised, *args)

    def elementwise(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(*args)


class Rounded:
    """Arrays of middles and of first-order bounds on their errors."""

    __slots__ = ("middle", "radius")

    def __init__(self, middle: np.ndarray, radius: np.ndarray) -> None:
        self.middle, self.radius = middle, radius

    def __neg__(self) -> "Rounded":
        return Rounded(-self.middle, self.radius)

    def __abs__(self) -> "Rounded":
        return Rounded(np.abs(self.middle), self.radius)

    def __add__(self, other: "Rounded") -> "Rounded":
        return _rounded(self.middle + other.middle, self.radius + other.radius)

    def __sub__(self, other: "Rounded") -> "Rounded":
        return _rounded(self.middle - other.middle, self.radius + other.radius)

    def __mul__(self, other: "Rounded") -> "Rounded":
        radius = (np.abs(self.middle) + self.radius) * other.radius + np.abs(
            other.middle
        ) * self.radius
        return _rounded(self.middle * other.middle, radius)

    def __truediv__(self, other: "Rounded") -> "Rounded":
        middle, least = (
            self.middle / other.middle,
            np.maximum(np.abs(other.middle) - other.radius, 0),
        )
        return _rounded(middle, (self.radius + np.abs(middle) * other.radius) / least)


def _rounded(middle: np.ndarray, radius: Any) -> Rounded:
    return Rounded(middle, radius + _ULP * np.abs(middle))


class CarefulFloats(Floats):
    def number(self, middle: Any, radius: Any = 0.0) -> Any:
        return Rounded(np.asarray(middle, float), np.asarray(radius, float))

    def parts(self, x: Any) -> tuple[np.ndarray, Any]:
        return x.middle, x.radius

    def rounded(self, middle: Any, radius: Any = 0.0) -> Any:
        return _rounded(np.asarray(middle, float), radius)

    def unary(self, function: Callable[..., Any], slope: Callable[..., Any]) -> Callable[..., Any]:
        def careful(u: Rounded) -> Rounded:
            value = function(u.middle)
            radius = slope(u.middle, value) * u.radius + 4 * _ULP * np.abs(value) + _TINY
            # A slope says nothing of an argument that is itself lost.
            lost = 8 * u.radius > np.abs(u.middle) + 1
            return Rounded(value, np.where(lost, np.inf, radius) if lost.any() else radius)

        return careful

    def choose(self, guard: Any, yes: Any, no: Any) -> Any:
        middle, radius = (
            Floats.choose(self, guard.middle, *pair)
            for pair in zip(self.parts(yes), self.parts(no), strict=True)
        )
        doubt = np.where(np.abs(guard.middle) < guard.radius, np.abs(yes.middle - no.middle), 0)
        return Rounded(middle, radius + doubt)

    def elementwise(self, function: Callable[..., Any], *args: Any) -> Any:
        middles = [arg.middle for arg in args]
        value, radius = function(*middles), 0.0
        for i, arg in enumerate(args):
            for sign in (1, -1) if np.any(arg.radius) else ():
                moved = [*middles[:i], arg.middle + 2 * sign * arg.radius, *middles[i + 1 :]]
                radius += np.abs(function(*moved) - value)
        return _rounded(value, radius)


FLOATS, CAREFUL = Floats(), CarefulFloats()
