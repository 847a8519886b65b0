"""Random matrices, as what they do to a vector."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from se_symbolic.simulation.measuring import Matrix

Reflection = tuple[np.ndarray, float]


def _reflection(vector: np.ndarray) -> Reflection:
    """A unit normal and a sign: sign * (I - 2 u u^T) takes the vector to the first axis."""
    normal, sign = vector.copy(), -1.0 if vector[0] > 0 else 1.0
    normal[0] -= sign * (np.linalg.norm(vector) or 1.0)
    return normal / np.linalg.norm(normal), sign


def _reflect(vector: np.ndarray, index: int, reflection: Reflection) -> None:
    normal, sign = reflection
    tail = vector[index:]
    tail -= 2 * (normal @ tail) * normal
    tail *= sign


class Haar:
    """Exactly Haar, and drawn only as far as the vectors that it meets reveal it.

    After k products it is B_1 ... B_k diag(I, V) A_k ... A_1 for Householder reflections A and
    B, with V Haar and still unseen. The next product reflects the part that V would act on to one
    axis, and draws where V sends that axis.
    """

    def __init__(self, n: int, rng: np.random.Generator) -> None:
        self.n, self.rng = n, rng
        self.right: list[Reflection] = []
        self.left: list[Reflection] = []

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        return self._apply(vector, self.right, self.left)

    def T(self, vector: np.ndarray) -> np.ndarray:
        return self._apply(vector, self.left, self.right)

    def _apply(
        self, vector: np.ndarray, first: list[Reflection], last: list[Reflection]
    ) -> np.ndarray:
        vector, seen = vector.astype(float), len(first)
        for index, reflection in enumerate(first):
            _reflect(vector, index, reflection)
        if seen < self.n:
            first.append(_reflection(vector[seen:]))
            last.append(_reflection(self.rng.standard_normal(self.n - seen)))
            _reflect(vector, seen, first[-1])
        for index in reversed(range(len(last))):
            _reflect(vector, index, last[index])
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
    return Operator(array.__matmul__, array.T.__matmul__)


def dense(n: int, rng: np.random.Generator) -> Matrix:
    q, r = np.linalg.qr(rng.standard_normal((n, n)))
    return explicit(q * np.sign(np.diag(r)))  # without these signs Q is not Haar


def dct(n: int, rng: np.random.Generator) -> Matrix:
    """P1 F P2, with random signs on the diagonals of P1 and P2."""
    from scipy import fft  # slow to import

    left, right = rng.choice([-1.0, 1.0], size=(2, n))
    return Operator(
        lambda vector: left * fft.dct(right * vector, norm="ortho"),
        lambda vector: right * fft.idct(left * vector, norm="ortho"),
    )


ROTATIONS: dict[str, Callable[[int, np.random.Generator], Matrix]] = {
    "haar": Haar,
    "dense": dense,
    "dct": dct,
}


def first_columns(rotation: Matrix, m: int, n: int, rng: np.random.Generator) -> Matrix:
    """sqrt(m/n) times n columns. Chosen at random, they suit a fast transform too."""
    chosen, scale = rng.permutation(m)[:n], np.sqrt(m / n)

    def forward(vector: np.ndarray) -> np.ndarray:
        padded = np.zeros(m)
        padded[chosen] = vector
        return scale * rotation(padded)

    return Operator(forward, lambda vector: scale * rotation.T(vector)[chosen])
