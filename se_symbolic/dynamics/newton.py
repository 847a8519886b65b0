"""Newton's method on `mpf`s, for equations whose every evaluation is dear."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import mpmath
from flint import arb_mat

from se_symbolic.dynamics.step_map import Vector
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.balls import from_mpf, precision, to_mpf

Residual = Callable[[Vector], Vector]
_NEAR, _MARGIN = 1e-3, 64  # after a move this short the rate is steady, to within this factor
_RETREATS = 8  # halvings of a move that leaves the domain


class NoSolution(ComputationError):
    pass


class Newton:
    """Keeps its solution and its Jacobian, so that a finer accuracy starts from the coarser."""

    def __init__(self, start: Sequence[Any], scales: Sequence[Any], turns: int = 30) -> None:
        self.x, self.scales, self.turns = list(map(mpmath.mpf, start)), scales, turns
        self.inverse: list[Vector] | None = None
        self.reach: Any = 1.0  # twice the longest first move, in scales

    def solve(
        self,
        residual: Residual,
        bits: Sequence[int],
        jacobian: Callable[[Vector], mpmath.matrix] | None = None,
        is_close: bool = False,
    ) -> Vector:
        """Until each unknown moves by less than 2**-bits of its scale, or the next move will, at
        the rate of the last two. That move is made too.

        Equations that themselves hold derivatives have their Jacobian from differences. From a
        start that `is_close`, each turn takes the Jacobian anew and must halve the move.
        """
        if not self.x:
            return []
        start, last, values = self.x, mpmath.inf, residual(self.x)
        for _ in range(self.turns + max(bits) // 8):
            is_fresh = self.inverse is None
            if self.inverse is None:
                slopes = (
                    jacobian(self.x)
                    if jacobian
                    else self._differences(residual, values, max(bits) // 2)
                )
                self.inverse = _inverse(slopes, self.scales)
            move = [mpmath.fdot(row, values) for row in self.inverse]
            if not all(map(mpmath.isfinite, move)):
                raise NoSolution("The equations have no value near their solution.")
            sizes = [abs(m) / scale for m, scale in zip(move, self.scales, strict=True)]
            is_small = all(s <= mpmath.ldexp(1, -b) for s, b in zip(sizes, bits, strict=True))
            foretold = _MARGIN * max(sizes) ** 2 / last if last < _NEAR else mpmath.inf
            if is_small or foretold <= mpmath.ldexp(1, -max(bits)):
                self.x = [x - m for x, m in zip(self.x, move, strict=True)]
                return self.x
            # A stale Jacobian must gain bits fast enough to end within a few more turns.
            gain = mpmath.mag(last) - mpmath.mag(max(sizes)) if last < mpmath.inf else max(bits)
            if not is_fresh and (gain < 4 or 4 * gain < max(bits) + mpmath.mag(max(sizes))):
                self.inverse, last = None, mpmath.inf
                continue
            if is_close and 2 * max(sizes) > last:
                break
            last, self.inverse = max(sizes), None if is_close else self.inverse
            # Moves grow with the way already gone, since a scale is only that of the start.
            gone = max(abs(x - y) / s for x, y, s in zip(self.x, start, self.scales, strict=True))
            excess = max(1, 2 * last / max(self.reach * (1 + gone), min(2 * gone, 1)))
            values = self._moved(residual, [m / excess for m in move])
        raise NoSolution("Newton's method did not converge: the solution may be a multiple one.")

    def prepare(self, rough: Residual, bits: int) -> None:
        """Take the Jacobian from a cheaper residual, which is good to so many bits."""
        with suppress(ComputationError):
            values = rough(self.x)
            slopes = [self._differences(rough, values, bits // 3, way) for way in (1, -1)]
            self.inverse = _inverse((slopes[0] + slopes[1]) / 2, self.scales)

    def _moved(self, residual: Residual, move: Vector) -> Vector:
        for retreat in range(_RETREATS):
            x = [x - mpmath.ldexp(m, -retreat) for x, m in zip(self.x, move, strict=True)]
            try:
                values, self.x = residual(x), x
            except ComputationError as error:
                failure = error
            else:
                return values
        raise NoSolution(str(failure))

    def _differences(
        self, residual: Residual, values: Vector, bits: int, way: int = 1
    ) -> mpmath.matrix:
        jacobian = mpmath.matrix(len(self.x))
        for i, scale in enumerate(self.scales):
            h = mpmath.ldexp(way * scale, -bits)
            moved = [x + h * (i == j) for j, x in enumerate(self.x)]
            jacobian[:, i] = (mpmath.matrix(residual(moved)) - mpmath.matrix(values)) / h
        return jacobian


def determinant(matrix: mpmath.matrix) -> mpmath.mpf:
    """mpmath's own fails on a column of zeros."""
    rows = [[from_mpf(mpmath.mpf(x)) for x in row] for row in matrix.tolist()]
    with precision(mpmath.mp.prec):
        return to_mpf(arb_mat(rows).det())


def _inverse(jacobian: mpmath.matrix, scales: Sequence[Any]) -> list[Vector]:
    """Balanced first, so that the pivots are the right ones."""
    rows = [[x * s for x, s in zip(row, scales, strict=True)] for row in jacobian.tolist()]
    sizes = [max(map(abs, row)) for row in rows]
    if not all(mpmath.isfinite(x) for row in rows for x in row):
        raise NoSolution("The equations have no value near their solution.")
    try:
        balanced = [
            [from_mpf(x / size) for x in row] for row, size in zip(rows, sizes, strict=True)
        ]
        with precision(mpmath.mp.prec):
            inverse = arb_mat(balanced).inv().tolist()
    except ZeroDivisionError:
        raise NoSolution("The equations are singular at their solution.") from None
    return [
        [to_mpf(x) * scale / size for x, size in zip(row, sizes, strict=True)]
        for row, scale in zip(inverse, scales, strict=True)
    ]
