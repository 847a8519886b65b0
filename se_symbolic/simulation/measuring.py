"""How a real iteration measures its own vectors."""

from typing import Protocol

import numpy as np

Measured = dict[str, float]
Measurement = tuple[Measured, dict[str, np.ndarray]]  # the columns of one step, and its vectors


class Matrix(Protocol):
    def __call__(self, vector: np.ndarray) -> np.ndarray: ...

    def T(self, vector: np.ndarray) -> np.ndarray: ...


def inner(a: np.ndarray, b: np.ndarray | None = None) -> float:
    return float(a @ (a if b is None else b)) / len(a)


def regress(output: np.ndarray, *inputs: np.ndarray) -> list[float]:
    """Least-squares slopes. By Stein's lemma they are divergences, jumps included."""
    sizes = np.array([np.sqrt(inner(vector)) or 1.0 for vector in inputs])
    gram = np.array([[inner(a, b) for b in inputs] for a in inputs]) / np.outer(sizes, sizes)
    moments = np.array([inner(a, output) for a in inputs]) / sizes
    if not (np.isfinite(gram).all() and np.isfinite(moments).all()):
        return [np.nan] * len(inputs)
    return list(np.linalg.lstsq(gram, moments, rcond=None)[0] / sizes)
