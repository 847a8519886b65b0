"""Three ways to take a step from a state that is known only as balls.

Handed on whole, a ball grows by 2 to 4 bits a step even where the map contracts. That is
cheapest for a short run. The mean-value form grows only as the true error does. Where there is no
proof to keep, an exact number is handed on, and two runs are compared.
"""

from collections.abc import Callable, Collection
from contextlib import suppress

import sympy as sp

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.symbols import t as step_symbol
from se_symbolic.numerics.arithmetic import Arithmetic, Number
from se_symbolic.numerics.evaluator import Evaluator, Inputs
from se_symbolic.numerics.formulas import Known
from se_symbolic.numerics.partials import Partials
from se_symbolic.numerics.precision import GUARD, SPARE, Accuracy, is_signed
from se_symbolic.numerics.step import BallRow, Step

# From the step's number, its state (None at the start), and the names that are wanted.
Carrier = Callable[[int, Known | None, Collection[sp.Symbol], Accuracy], BallRow]
_COARSE_BITS = 24  # of the box over which the Jacobian is first enclosed
_SLOPE_BITS = 10  # to which it must be known, or else it is enclosed over the state's own balls


class TooWide(Exception):
    """The step fails on these balls, and may not on narrower ones."""


def _inputs(step: Step, t: int, state: Known | None) -> Inputs:
    return lambda: {**(state or step.start({})), step_symbol: step.k.exact(t)}


def whole(step: Step) -> Carrier:
    def row(
        t: int, state: Known | None, names: Collection[sp.Symbol], accuracy: Accuracy
    ) -> BallRow:
        if not state:
            return step.row(_inputs(step, t, state), names, accuracy)
        # More precision cannot narrow what the state's own radius has widened. With the spare
        # bits of the first row, they share its nodes.
        once = accuracy._replace(bits=accuracy.bits + SPARE, once=True)
        try:
            return step.row(_inputs(step, t, state), names, once)
        except ComputationError:
            raise TooWide from None

    return row


def unproved(step: Step) -> Carrier:
    def row(
        t: int, state: Known | None, names: Collection[sp.Symbol], accuracy: Accuracy
    ) -> BallRow:
        way = -1 if accuracy.variant else 1
        exact = state and {name: _pushed_to_rim(step.k, x, way) for name, x in state.items()}
        return step.row(_inputs(step, t, exact), names, accuracy)

    return row


def _pushed_to_rim(k: Arithmetic, x: Number, way: int) -> Number:
    """The push keeps the error in the value, where two runs then differ by it.

    They push opposite ways, so that they also differ where the state lies on a jump.
    """
    if not is_signed(x):
        return k.zero
    with k.precision(int(max(0, k.middle(x) - max(k.error(x), k.middle(x) - 20_000))) + 16):
        return x if x.is_exact() else x.upper() if way > 0 else x.lower()


class MeanValue:
    """F(x) lies in F(centre) + J(balls)*(x - centre)."""

    def __init__(self, step: Step) -> None:
        self.step, self.k = step, step.k
        self.partials = Partials(step.formulas, step.state, step.facts)
        self.evaluator = Evaluator(self.partials.formulas)

    def __call__(
        self, t: int, state: Known | None, names: Collection[sp.Symbol], accuracy: Accuracy
    ) -> BallRow:
        if not state or all(x.is_exact() for x in state.values()):
            return self.step.row(_inputs(self.step, t, state), names, accuracy)
        k = self.k
        # Rounded, so that a state that has settled meets its integrals again.
        centre = {name: _rounded(k, x, accuracy.bits + 4) for name, x in state.items()}
        row = self.step.row(_inputs(self.step, t, centre), names, accuracy)
        with k.precision(accuracy.bits + 2 * GUARD):
            offsets = {name: x - centre[name] for name, x in state.items()}
            coarse = {n: _around(k, centre[n], x) for n, x in offsets.items()}
            fine = {n: centre[n].union(x) for n, x in state.items()}
            for box, bits in ((coarse, _COARSE_BITS + 4), (fine, accuracy.bits)):
                with suppress(ComputationError):
                    if moved := self._moved(row, t, box, offsets, bits, strict=box is coarse):
                        return moved
        return whole(self.step)(t, state, names, accuracy)

    def _moved(
        self, row: BallRow, t: int, box: Known, offsets: Known, bits: int, strict: bool
    ) -> BallRow | None:
        k, partials = self.k, self.partials
        inputs = _inputs(self.step, t, box)
        known = self.evaluator.settled(inputs, partials.names, Accuracy(bits, once=True))
        if not all(is_signed(known[g]) or known[g].is_zero() for g in partials.guards):
            return None
        moved = dict(row)
        for name, value in row.items():
            for entry, variable in zip(partials.gradient(name, known), offsets, strict=True):
                slope = k.one * entry
                if value is not None and not offsets[variable].is_zero():
                    vague = k.error(slope) + k.size(box[variable]) > k.size(value) - _SLOPE_BITS
                    if strict and vague and k.error(slope) > k.size(slope) - _SLOPE_BITS:
                        return None
                    moved[name] += slope * offsets[variable]
        return moved


def _rounded(k: Arithmetic, x: Number, bits: int) -> Number:
    if not is_signed(x) or x.is_exact():
        return x if x.is_exact() else k.zero
    with k.precision(bits):
        return (+x.mid()).mid()


def _around(k: Arithmetic, centre: Number, offset: Number) -> Number:
    """A round ball that holds centre + offset."""
    if offset.is_zero():
        return centre
    with k.precision(_COARSE_BITS):
        near = (+centre).mid()
    return k.widened(near, max(k.size(near) - _COARSE_BITS, k.size(offset)) + 2)
