"""What a model's real iteration is given, and how it measures its own vectors.

An iteration shares the user's functions with the prediction and none of its formulas.
"""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

Row = dict[str, float]
Measurement = tuple[Row, dict[str, np.ndarray]]  # the columns of one step, and its vectors


class Matrix(Protocol):
    def __call__(self, vector: np.ndarray) -> np.ndarray: ...

    def T(self, vector: np.ndarray) -> np.ndarray: ...


class Laboratory(Protocol):
    start: Mapping[str, float]

    def normal(self, like: np.ndarray | None = None) -> np.ndarray:
        """Standard normals: n of them, or as many as the vector has."""

    def signal(self) -> np.ndarray: ...

    def value(self, name: str, row: Row, *vectors: np.ndarray) -> np.ndarray:
        """A function or a constant of the system, at the measurements so far."""

    def is_optimal(self, name: str) -> bool:
        """Whether a factor is to be fitted on the vectors."""

    def rotation(self) -> Matrix:
        """n by n, orthogonal."""

    def columns(self) -> Matrix:
        """sqrt(delta) times the first n columns of an m by m orthogonal matrix."""

    def gaussian(self, per: str) -> Matrix:
        """m by n, with independent entries of variance 1/m (per "m") or 1/n (per "n")."""

    def spectral(self) -> tuple[np.ndarray, Matrix]:
        """The eigenvalues of A^T A, and the rotation into its eigenvectors."""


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
