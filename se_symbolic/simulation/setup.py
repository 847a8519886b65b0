"""The size and the matrix of a simulation, checked before any work is done."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from se_symbolic import limits
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.complex import Field

_DEFAULT_N, _LEAST_N = 5000, 8


@dataclass(frozen=True)
class Setup:
    n: int
    m: int
    trials: int
    seed: int
    matrix: str  # a name, or "own"
    field: Field
    array: np.ndarray | None = None

    @cached_property
    def decomposition(self) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues of A^T A for the user's array, and its eigenvectors as rows."""
        assert self.array is not None
        _, singular, rows = np.linalg.svd(self.array, full_matrices=self.m < self.n)
        singular[singular < singular[0] * self.n * np.finfo(float).eps] = 0
        return np.pad(singular**2, (0, self.n - len(singular))), rows

    def generators(self) -> list[np.random.Generator]:
        return np.random.default_rng(self.seed).spawn(self.trials)


def make_setup(
    names: Sequence[str],
    delta: float | None,
    steps: int,
    n: Any,
    trials: Any,
    seed: Any,
    matrix: Any,
    field: Field,
) -> Setup:
    """`delta` is None where the shape is free."""
    trials = limits.whole_number("trials", trials, 2, limits.TRIALS)
    seed = limits.whole_number("seed", seed, 0, 2**64)
    matrix = names[0] if matrix is None else matrix
    name = matrix.strip().lower() if isinstance(matrix, str) else None
    if name is None or name.endswith(".npy"):
        array = _array(matrix, field)
        m, columns = array.shape
        if n is not None and n != columns:
            raise InputError(f"n is {n}, but the matrix has {columns} columns. Leave n out.")
        rounding = 0 if delta == 1 else 1  # a rotation or a symmetric matrix is exactly square
        if delta is not None and abs(m - delta * columns) > rounding:
            raise InputError(f"The matrix is {m} by {columns}, but the model has m/n = {delta:g}.")
        return Setup(columns, m, trials, seed, "own", field, array)
    if name not in names:
        raise InputError(
            f"This model has no matrix {name!r}. {suggestion(name, names)} Or give a .npy file."
        )
    n = limits.whole_number("n", _DEFAULT_N if n is None else n, _LEAST_N, limits.SIZE)
    m = limits.whole_number("m = delta*n", round(n * min(delta or 1, limits.SIZE)), 1, limits.SIZE)
    side = max(m, n)
    held = {"gaussian": m * n, "dense": 3 * side**2, "haar": 4 * side * min(steps + 2, side / 2)}
    held["symmetric"] = 2 * n * n
    if held.get(name, 0) * 2 * field.half > limits.MATRIX_ENTRIES:
        raise InputError(
            f"A {name} matrix of this size is past the limit of {limits.MATRIX_ENTRIES:,} stored "
            f"numbers. Lower n{f', or use the matrix {names[1]}' if names[1:] else ''}."
        )
    return Setup(n, m, trials, seed, name, field)


def _array(matrix: Any, field: Field) -> np.ndarray:
    try:
        array = np.load(matrix) if isinstance(matrix, str | Path) else np.asarray(matrix)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"Cannot read the matrix as a NumPy array: {error}") from None
    if array.dtype.kind == "c" and field is Field.REAL:
        raise InputError('The matrix is complex, and the model real. Give field = "complex".')
    if (
        array.ndim != 2
        or array.dtype.kind not in "cfiub"
        or array.shape[1] < _LEAST_N
        or not np.isfinite(array).all()
    ):
        raise InputError(
            f"The matrix must be a finite, two-dimensional array of {_LEAST_N} columns or more."
        )
    return array.astype(float if field is Field.REAL else complex, copy=False)
