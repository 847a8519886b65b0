"""Formulas evaluated in balls, at whatever precision their digits turn out to need."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from math import inf

import sympy as sp

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.symbols import symbols_of
from se_symbolic.numerics.arithmetic import Number, arithmetic
from se_symbolic.numerics.failures import OutOfReach, Undefined
from se_symbolic.numerics.formulas import Formulas, Known
from se_symbolic.numerics.integrals import integrals
from se_symbolic.numerics.precision import (
    GUARD,
    MOST_EXTRA,
    SPARE,
    Accuracy,
    Estimate,
    agreed,
    estimate,
    is_signed,
    lacking,
    raised,
)

Inputs = Callable[[], Known]  # called anew at each precision
_TINY = -600  # log2; a mean below the square of this is first only bounded


class _Unsigned(Undefined):
    """What the formula needs has cancelled, so more bits may give it a value."""


class Evaluator:
    """`most_extra` limits the bits spent against cancellation, by numerical dimensions."""

    def __init__(
        self,
        formulas: Mapping[sp.Symbol, sp.Expr],
        vital: Collection[sp.Symbol] = (),
        most_extra: Sequence[int] = (),
    ) -> None:
        self.k, self.formulas, self.vital = arithmetic(), Formulas(formulas), set(vital)
        self.most_extra = (most_extra or MOST_EXTRA)[min(self.formulas.dimensions, 2)]
        self._uses = {name: symbols_of(formula) for name, formula in formulas.items()}
        self._extra = SPARE  # what the last evaluation needed is the best guess for the next
        # What a run has chased to the limit once, it does not chase again, unless it is `vital`.
        self._zeros: dict[Accuracy, set[sp.Symbol]] = defaultdict(set)

    def settled(
        self,
        inputs: Inputs,
        wanted: Collection[sp.Symbol],
        accuracy: Accuracy,
        amend: Callable[[sp.Symbol, Known], bool] = lambda name, known: True,
        floor: float = -inf,
    ) -> Known:
        """The wanted values to the accuracy, or as near as the limit on precision allows.

        `amend` sees each value, may change it, and returns whether to go on. A value that
        cannot be told from 0 is chased no further than 2**floor.
        """
        k, extra, best, before = self.k, self._extra, None, inf
        if accuracy.once:
            with k.precision(accuracy.bits + GUARD):
                return self._once(inputs(), wanted, accuracy, amend)
        while True:
            try:
                with k.precision(accuracy.bits + extra + GUARD):
                    finer = Accuracy(accuracy.bits + extra, accuracy.variant)
                    if extra < self.most_extra:
                        known = self._sparing(inputs, wanted, finer, amend, floor)
                    else:
                        known = self._once(inputs(), wanted, finer, amend)
            except OutOfReach:
                if best is None:
                    raise
                known, self.most_extra = best
                extra = self.most_extra
            except Undefined as error:
                magnitude = max(
                    (abs(k.size(x)) for x in inputs().values() if is_signed(x)), default=0
                )
                enough = inf if isinstance(error, _Unsigned) else 400 + 2 * magnitude
                if extra >= min(self.most_extra, enough):
                    raise
                extra = raised(extra, inf, self.most_extra)
                continue
            lacks = {
                name: lacking(k, known[name], accuracy.bits)
                for name in wanted
                if name in known and (is_signed(known[name]) or k.size(known[name]) >= floor)
            }
            unsigned = {name for name, lack in lacks.items() if lack == inf}
            lack = max(
                (n for name, n in lacks.items() if name not in unsigned & self._zeros[accuracy]),
                default=-inf,
            )
            if lack <= 0 or extra >= self.most_extra:
                self._zeros[accuracy] |= (
                    unsigned - self.vital if self.formulas.dimensions else set()
                )
                signed = max((n for n in lacks.values() if n != inf), default=-inf)
                self._extra = int(min(max(SPARE, extra + signed + 28), extra, 4 * accuracy.bits))
                return known
            needed = lack if lack < before else inf  # on a jump, more bits gain nothing
            best, before, extra = (known, extra), lack, raised(extra, needed, self.most_extra)

    def _sparing(
        self,
        inputs: Inputs,
        wanted: Collection[sp.Symbol],
        accuracy: Accuracy,
        amend: Callable[[sp.Symbol, Known], bool],
        floor: float,
    ) -> Known:
        """The digits of a tiny integral lie far out in the tail, where they are dear. So it is only
        bounded, unless that shows in a wanted value, or this is the last try."""
        k, known = self.k, inputs()
        tiny = min(_TINY, floor if floor > -inf else 0) - accuracy.bits

        def has_tiny_mean() -> bool:
            sizes = [k.size(x) for node, x in known.items() if isinstance(node, Expect)]
            return any(-inf < size < 2 * tiny + accuracy.bits + GUARD for size in sizes)

        def is_unharmed(x: Number | None) -> bool:
            """Its error, if it has any, is far larger than the bound could have made it."""
            if x is None or x.is_exact() or k.size(x) < floor:
                return x is not None
            return is_signed(x) and k.error(x) > tiny

        try:
            self._once(known, wanted, accuracy._replace(floor=2 * tiny), amend)
        except ComputationError:
            if not has_tiny_mean():
                raise
        else:
            values = [known.get(name) for name in wanted if name in self.formulas.branches]
            if not has_tiny_mean() or all(map(is_unharmed, values)):
                return known
        return self._once(inputs(), wanted, accuracy, amend)

    def _once(
        self,
        known: Known,
        wanted: Collection[sp.Symbol],
        accuracy: Accuracy,
        amend: Callable[[sp.Symbol, Known], bool],
    ) -> Known:
        integrate = partial(integrals, self.k, accuracy=accuracy)
        left = {name for name in wanted if name in self.formulas.branches}
        for name in self.formulas.evaluate(self.k, known, integrate) if left else ():
            if not known[name].is_finite():
                for other in self._uses[name] & self._uses.keys():
                    if not (is_signed(known[other]) or known[other].is_zero()):
                        raise _Unsigned(
                            f"{name.name} is not a finite real number where {other} is 0, and "
                            f"{other} cannot be told from 0."
                        )
                raise Undefined(
                    f"{name.name} is not a finite real number here. Check the functions."
                )
            left.discard(name)
            if not amend(name, known) or not left:
                break
        return known


def value_of(expr: sp.Expr, digits: int) -> Estimate:
    """A formula without symbols, to the digits."""
    name = sp.Symbol("the value")
    evaluator = Evaluator({name: expr})

    def run(accuracy: Accuracy) -> dict[str, Estimate | None]:
        return {name.name: estimate(evaluator.k, evaluator.settled(dict, [name], accuracy)[name])}

    result = agreed(run, digits, evaluator.most_extra)[name.name]
    assert result is not None
    return result
