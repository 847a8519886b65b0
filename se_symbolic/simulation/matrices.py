"""Random matrices, as what they do to a vector."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from se_symbolic.expressions.complex import Field
from se_symbolic.simulation.measuring import Matrix, normal

Reflection = tuple[np.ndarray, complex]


def _reflection(vector: np.ndarray) -> Reflection:
    """A unit normal and a phase: (I - 2 u u^H)/phase takes the vector to the first axis."""
    axis, phase = vector.copy(), -vector[0] / abs(vector[0]) if vector[0] else 1.0
    axis[0] -= phase * (np.linalg.norm(vector) or 1.0)
    return axis / np.linalg.norm(axis), phase


def _reflect(tail: np.ndarray, axis: np.ndarray, phase: complex) -> None:
    tail -= 2 * np.vdot(axis, tail) * axis
    tail /= phase


class Haar:
    """Exactly Haar, and drawn only as far as the vectors that it meets reveal it.

    After k products it is B_1 ... B_k diag(I, V) A_k ... A_1 for Householder reflections A and
    B, with V Haar and still unseen. The next product reflects the part that V would act on to one
    axis, and draws where V sends that axis.
    """

    def __init__(self, n: int, rng: np.random.Generator, field: Field) -> None:
        self.n, self.rng, self.field = n, rng, field
        self.right: list[Reflection] = []
        self.left: list[Reflection] = []

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        return self._apply(vector, self.right, self.left)

    def T(self, vector: np.ndarray) -> np.ndarray:
        return self._apply(vector, self.left, self.right)

    def _apply(
        self, vector: np.ndarray, first: list[Reflection], last: list[Reflection]
    ) -> np.ndarray:
        vector, seen = vector.astype(float if self.field is Field.REAL else complex), len(first)
        for index, reflection in enumerate(first):
            _reflect(vector[index:], *reflection)
        if seen < self.n:
            first.append(_reflection(vector[seen:]))
            last.append(_reflection(normal(self.rng, self.n - seen, self.field)))
            _reflect(vector[seen:], *first[-1])
        for index, (axis, phase) in reversed(list(enumerate(last))):
            _reflect(vector[index:], axis, phase.conjugate())
        return vector


@dataclass(frozen=True)
class Operator:
    forward: Callable[[np.ndarray], np.ndarray]
    backward: Callable[[np.ndarray], np.ndarray]

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        return self.forward(vector)

    def T(self, vector: np.ndarray) -> np.ndarray:
        return self.backward(vector)


def explicit(array: np.ndarray) -> Matrix:
    return Operator(array.__matmul__, lambda vector: (vector.conj() @ array).conj())


def dense(n: int, rng: np.random.Generator, field: Field) -> Matrix:
    q, r = np.linalg.qr(normal(rng, (n, n), field))
    return explicit(q * (np.diag(r) / np.abs(np.diag(r))))  # without these phases Q is not Haar


def dct(n: int, rng: np.random.Generator, field: Field) -> Matrix:
    """P1 F P2, with random signs on the diagonals of P1 and P2."""
    from scipy import fft  # slow to import

    return _between(rng.choice([-1.0, 1.0], size=(2, n)), fft.dct, fft.idct)


def dft(n: int, rng: np.random.Generator, field: Field) -> Matrix:
    """P1 F P2, with random phases on the diagonals of P1 and P2."""
    return _between(np.exp(2j * np.pi * rng.random((2, n))), np.fft.fft, np.fft.ifft)


def _between(diagonals: np.ndarray, forward: Any, backward: Any) -> Matrix:
    left, right = diagonals
    return Operator(
        lambda vector: left * forward(right * vector, norm="ortho"),
        lambda vector: right.conj() * backward(left.conj() * vector, norm="ortho"),
    )


ROTATIONS: dict[str, Callable[[int, np.random.Generator, Field], Matrix]] = {
    "haar": Haar,
    "dense": dense,
    "dct": dct,
    "dft": dft,
}


def rotations(field: Field) -> tuple[str, ...]:
    """Their names in that field. The first is the default."""
    return "haar", "dct" if field is Field.REAL else "dft", "dense"


def first_columns(rotation: Matrix, m: int, n: int, rng: np.random.Generator) -> Matrix:
    """sqrt(m/n) times n columns. Chosen at random, they suit a fast transform too."""
    chosen, scale = rng.permutation(m)[:n], np.sqrt(m / n)

    def forward(vector: np.ndarray) -> np.ndarray:
        padded = np.zeros(m, vector.dtype)
        padded[chosen] = vector
        return scale * rotation(padded)

    return Operator(forward, lambda vector: scale * rotation.T(vector)[chosen])
