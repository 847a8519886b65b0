"""How a real iteration measures its own vectors."""

from functools import lru_cache
from typing import Protocol

import numpy as np

from se_symbolic.expressions.complex import Field

Measured = dict[str, float]
Measurement = tuple[Measured, dict[str, np.ndarray]]  # the columns of one step, and its vectors


class Matrix(Protocol):
    def __call__(self, vector: np.ndarray) -> np.ndarray: ...

    def T(self, vector: np.ndarray) -> np.ndarray:
        """Its adjoint."""
        ...


def inner(a: np.ndarray, b: np.ndarray | None = None) -> float:
    """The mean of Re(conj(a)*b)."""
    return float(np.vdot(a, a if b is None else b).real) / len(a)


def normal(rng: np.random.Generator, shape: int | tuple[int, int], field: Field) -> np.ndarray:
    """Independent standard entries, which are circular if they are complex."""
    if field is Field.REAL:
        return rng.standard_normal(shape)
    pairs = rng.standard_normal((*np.atleast_1d(shape), 2))
    pairs /= np.sqrt(2)
    return pairs.view(complex)[..., 0]


@lru_cache(maxsize=2)
def normal_quantiles(count: int, field: Field) -> np.ndarray:
    """Entries that stand for that law. Complex ones lie on a spiral at the golden angle."""
    from scipy.special import ndtri  # slow to import

    levels = (np.arange(count) + 0.5) / count
    if field is Field.REAL:
        return ndtri(levels)
    return np.sqrt(-np.log(levels)) * np.exp(1j * np.pi * (1 + np.sqrt(5)) * np.arange(count))


def regress(output: np.ndarray, *inputs: np.ndarray) -> list[float]:
    """Least-squares slopes. By Stein's lemma they are divergences, jumps included."""
    sizes = np.array([np.sqrt(inner(vector)) or 1.0 for vector in inputs])
    gram = np.array([[inner(a, b) for b in inputs] for a in inputs]) / np.outer(sizes, sizes)
    moments = np.array([inner(a, output) for a in inputs]) / sizes
    if not (np.isfinite(gram).all() and np.isfinite(moments).all()):
        return [np.nan] * len(inputs)
    return list(np.linalg.lstsq(gram, moments, rcond=None)[0] / sizes)
