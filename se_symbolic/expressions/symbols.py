"""The symbols that the models reserve, and the variables that `E(...)` binds by default."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import count

import sympy as sp
import sympy.assumptions.wrapper
import sympy.sets.setexpr
import sympy.tensor.tensor  # noqa: F401  (SymPy defers these to their first use, which forked workers would each pay for)


def symbol(name: str) -> sp.Symbol:
    """A user's symbol. All are real, and matched by name."""
    return sp.Symbol(name, real=True)


x, y, z, w, p, t = map(symbol, "xyzwpt")
gain, overlap, div_f, div_g, mse = map(symbol, ("gain", "overlap", "div_f", "div_g", "mse"))
c_f, c_g, noise = map(symbol, ("c_f", "c_g", "noise"))
sigma, tau, v, rho, delta, var_z, snr = sp.symbols("sigma tau v rho delta var_z snr", positive=True)
sigma2, tau2 = sigma**2, tau**2


class Private(sp.Dummy):
    """It prints as its name, and after other symbols, so that it is tau*W and not W*tau."""

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 2, 0, "~"

    def _sympystr(self, printer: object) -> str:
        return self.name


@lru_cache(maxsize=1_000)
def private(name: str, **assumptions: bool) -> sp.Dummy:
    """A symbol that no user's can equal. A fixed index makes it the same in every process."""
    return Private(name, dummy_index=0, real=True, **assumptions)


@lru_cache(maxsize=50_000)
def symbols_of(expr: sp.Basic) -> frozenset[sp.Symbol]:
    """Its `free_symbols`, for which SymPy walks the whole tree at each asking."""
    if isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Function):
        return frozenset().union(*map(symbols_of, expr.args))
    return frozenset(expr.free_symbols)


def is_complex_symbol(name: sp.Symbol) -> bool:
    return not name.is_real and bool(name.is_complex)


def complex_twin(name: sp.Symbol) -> sp.Symbol:
    """The symbol of the same name that takes complex values."""
    if name.is_Dummy:
        return type(name)(name.name, dummy_index=name.dummy_index, complex=True)
    return sp.Symbol(name.name, complex=True)


def typed(name: sp.Symbol, like: sp.Symbol) -> sp.Symbol:
    """A real symbol, or its twin if the other is complex."""
    return complex_twin(name) if is_complex_symbol(like) else name


_sort_key = lru_cache(maxsize=20_000, typed=True)(sp.default_sort_key)


def ordered(parts: Collection[sp.Basic]) -> list[sp.Basic]:
    """In SymPy's order, whose keys are dear."""
    return sorted(parts, key=_sort_key) if len(parts) > 1 else list(parts)


def _normal(index: int) -> sp.Dummy:
    return private("W" if index == 1 else f"W{index}")


def unused_normals(taken: Collection[sp.Symbol]) -> Iterator[sp.Dummy]:
    return (normal for normal in map(_normal, count(1)) if normal not in taken)


NORMALS = tuple(map(_normal, range(1, 10)))
CIRCULARS = tuple(map(complex_twin, NORMALS))  # with E|W|**2 = 1
STANDARD = (*NORMALS, *CIRCULARS)
W, W2, W3 = NORMALS[:3]
X, eig = private("X"), private("eig")
U = private("U")  # integrated against length, scaled so that the mass lies within about 40 of 0
RANDOM = frozenset({*STANDARD, X, complex_twin(X), eig})


def unused(like: sp.Symbol, taken: Collection[sp.Symbol]) -> sp.Symbol:
    """`like` or one of its kind, which neither is nor prints as one that is taken."""
    if like in NORMALS:
        return next(unused_normals(taken))
    names = {other.name for other in taken}
    if like.name not in names:
        return like
    name = next(name for i in count(1) if (name := f"{like.name}{i}") not in names)
    return typed(private(name) if like.is_Dummy else symbol(name), like)
