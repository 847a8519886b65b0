"""Bounds of an integrand on panels, shared by inputs that lie close together.

Bounds are half the cost of an integral and need few digits. The turns of Newton's method, and the
late steps of a run, differ only in later digits, so one bound over a ball of inputs serves all.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache
from math import inf

from flint import arb

from se_symbolic.expressions.balls import Ball, Size, error, precision, size
from se_symbolic.numerics.program import Values
from se_symbolic.numerics.proof.panels import Panel
from se_symbolic.numerics.proof.pieces import Branch, Piece

_LEAST_BITS, _MOST_BITS = 8, 40  # of the ball of inputs
_WORKING = 64
Plan = dict[tuple[Piece, Panel], int]


class Bounds:
    """Of one branch, over round balls that hold its inputs."""

    def __init__(self, branch: Branch) -> None:
        self.branch, self._found = branch, dict[Hashable, list[Size]]()

    def __call__(self, bound: Callable[..., list[Size]], *args: Hashable) -> list[Size]:
        if (key := (bound, *args)) not in self._found:
            with precision(_WORKING):
                self._found[key] = bound(self.branch, *args)
        return self._found[key]


def shared_bounds(branch: Branch) -> Bounds | None:
    """None unless the inputs are sharp and its constants moderate: a large one may multiply the
    width of the ball into an exponent."""
    spread = max([abs(s) for s in map(size, branch.constants)], default=0)
    if (bits := _LEAST_BITS + 2 * spread) > _MOST_BITS:
        return None
    balls = [(name, _round(x, int(bits))) for name, x in branch.values.items()]
    return _bounds(branch.piece, tuple(balls)) if all(ball for _, ball in balls) else None


def _round(x: Ball, bits: int) -> tuple[int, int, int] | None:
    """A middle and a radius, in units of a power of 2."""
    if x.is_zero():
        return 0, 0, 0
    if not error(x) < (unit := size(x) - bits) - 1 < inf:
        return None
    return round(float(x.mid() * arb((1, -unit)))), 1, int(unit)


@lru_cache(maxsize=64)
def _bounds(piece: Piece, balls: tuple[tuple[Hashable, tuple[int, int, int]], ...]) -> Bounds:
    with precision(_WORKING):
        values = {
            name: arb((middle, unit), (radius, unit)) for name, (middle, radius, unit) in balls
        }
        return Bounds(Branch(piece, values))


def plan_for(piece: Piece, values: Values, bits: int) -> Plan:
    """What was done with each panel where inputs and accuracy had about these sizes. It
    only spares the search: every bound is taken anew."""
    sharp = min([bits, *[x.rel_accuracy_bits() for x in values.values()]])
    return _plan(piece, tuple(map(size, values.values())), sharp.bit_length())


@lru_cache(maxsize=256)
def _plan(piece: Piece, sizes: tuple[Size, ...], accuracy: int) -> Plan:
    return {}
