"""Newton's method on `mpf`s, for equations whose every evaluation is dear."""

from collections.abc import Callable, Sequence

import mpmath

from se_symbolic.errors import ComputationError

Vector = list[mpmath.mpf]


class NoSolution(ComputationError):
    pass


class Solver:
    """Keeps its solution and its Jacobian, so that a finer accuracy starts from the coarser."""

    def __init__(self, start: Sequence[float | mpmath.mpf], scales: Sequence[float]) -> None:
        self.x, self.scales = list(map(mpmath.mpf, start)), scales
        self.inverse: mpmath.matrix | None = None
        self.reach = 1.0  # twice the longest move, in scales

    def solve(self, residual: Callable[[Vector], Vector], bits: Sequence[int]) -> Vector:
        """Until each unknown moves by less than 2**-bits of its scale."""
        if not self.x:
            return []
        last = mpmath.inf
        for turn in range(24 + max(bits, default=0) // 8):
            values = mpmath.matrix(residual(self.x))
            if self.inverse is None:
                self.inverse = self._inverse(residual, values, max(bits) // 2)
            move = self.inverse * values
            if not all(map(mpmath.isfinite, move)):
                raise NoSolution("The equations have no value near their solution.")
            size = max(abs(m) / scale for m, scale in zip(move, self.scales, strict=True))
            self.x = [
                x - m / max(1, 2 * size / self.reach) for x, m in zip(self.x, move, strict=True)
            ]
            if all(
                abs(m) <= mpmath.ldexp(s, -b)
                for m, s, b in zip(move, self.scales, bits, strict=True)
            ):
                break
            if size > last / 30 or turn % 4 == 3:
                self.inverse = None
            last = size
        else:
            raise NoSolution(
                "Newton's method did not converge: the solution may be a multiple one."
            )
        return self.x

    def _inverse(
        self, residual: Callable[[Vector], Vector], values: mpmath.matrix, bits: int
    ) -> mpmath.matrix:
        jacobian = mpmath.matrix(len(self.x))
        for i, scale in enumerate(self.scales):
            h = mpmath.ldexp(scale, -bits)
            moved = [x + h * (i == j) for j, x in enumerate(self.x)]
            jacobian[:, i] = (mpmath.matrix(residual(moved)) - values) / h
        try:
            return mpmath.inverse(jacobian)
        except (ZeroDivisionError, TypeError):
            raise NoSolution("The equations are singular at their solution.") from None
