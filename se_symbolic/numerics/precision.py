"""How digits are established.

Within one evaluation, balls carry the rounding and quadrature errors, and `settled` raises the
precision until they are small. If nothing raised a doubt, the balls are proofs. Otherwise `agreed`
repeats everything with more bits and other nodes, which shows errors that an estimate missed.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from math import ceil, inf, log2
from typing import NamedTuple, TypeVar

import mpmath

from se_symbolic import limits
from se_symbolic.errors import ComputationError
from se_symbolic.numerics.arithmetic import Arithmetic, Number
from se_symbolic.numerics.doubts import collecting

Key = TypeVar("Key", bound=Hashable)
GUARD = 16  # bits of arithmetic beyond those wanted
SPARE = 12  # bits beyond those wanted at which an evaluation is first tried
MOST_EXTRA = (12_000, 1_200, 128)  # bits spent against cancellation, by numerical dimensions


class Accuracy(NamedTuple):
    """What one run aims at. Runs of different variants share no quadrature node."""

    bits: int
    variant: int = 0
    once: bool = False  # the inputs are balls too wide for more precision to help
    floor: float = -inf  # an integral below 2**floor may come back as a bound


@dataclass(frozen=True)
class Estimate:
    """A computed number. If it cannot be told from zero, `value` is 0 and `error` its bound."""

    value: mpmath.mpf
    error: mpmath.mpf
    doubts: tuple[str, ...] = ("it was computed in float64",)  # none: `error` is proved

    @property
    def bound(self) -> mpmath.mpf | None:
        return self.error if self.error and not self.value else None


Results = Mapping[Key, Estimate | None]


def estimate(k: Arithmetic, x: Number) -> Estimate:
    if is_signed(x):
        return Estimate(k.to_mpf(x), k.to_mpf(x.rad()))
    return Estimate(mpmath.mpf(0), mpmath.mpf(0) if x.is_zero() else mpmath.ldexp(1, k.size(x)))


def limit_of(far: Estimate, close: Estimate) -> Estimate | None:
    """From values at two distances from an edge, many powers of ten apart. None if infinite."""
    if not close.value and close.error * 64 > far.error > 0:
        return close
    if not close.value or 64 * abs(close.value) < abs(far.value):
        return Estimate(mpmath.mpf(0), mpmath.mpf(0))
    if abs(close.value) > 64 * (abs(far.value) + far.error):
        return None
    return Estimate(close.value, close.error + abs(mpmath.fsub(close.value, far.value, prec=30)))


def is_signed(x: Number) -> bool:
    return x > 0 or x < 0


def lacking(k: Arithmetic, x: Number, bits: int) -> float:
    """How many bits of relative accuracy it is short of; inf if it has not even a sign."""
    if x.is_zero():
        return -inf
    return k.error(x) - k.middle(x) + bits if is_signed(x) else inf


def raised(extra: int, lack: float, most: int) -> int:
    """The next number of extra bits to try."""
    return min(most, max(2 * extra, extra + 64) if lack == inf else extra + int(lack) + 8)


def digits_asked(digits: object) -> int:
    return limits.whole_number("digits", digits, 1, limits.DIGITS)


def bits_for(digits: int) -> int:
    return ceil(digits * log2(10)) + 4


def doubts_of(estimates: Iterable[Estimate | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(why for found in estimates if found for why in found.doubts))


def certified(found: Results[Key], doubts: Iterable[str] = ()) -> Results[Key]:
    """Or, with doubts, not."""
    for key, each in found.items():
        if each and each.bound and each.bound > 1:  # a 0 with such a bound says nothing
            raise ComputationError(f"No digit of {_named(key)} could be established.")
    reasons = tuple(doubts)
    return {key: each and Estimate(each.value, each.error, reasons) for key, each in found.items()}


def agreed(
    run: Callable[[Accuracy], Results[Key]], digits: int, most_extra: int, unproved: str = ""
) -> Results[Key]:
    """The results of one run that proves the digits, or of the finer of two that agree to them.

    `unproved` says why a run is no proof even if it raises no doubt.
    """
    needed = bits_for(digits)
    with collecting() as doubts:
        first = run(coarse := Accuracy(needed + 4))
        is_sharp = all(_shared_bits(found, found) >= needed for found in first.values())
        is_proved = is_sharp and not doubts and not unproved
        found = first if is_proved else _confirmed(run, first, coarse, digits, most_extra)
    return certified(found, [*doubts] or [unproved] * bool(unproved))


def _named(key: Hashable) -> str:
    return " in row ".join(map(str, key[::-1])) if isinstance(key, tuple) else str(key)


def _confirmed(
    run: Callable[[Accuracy], Results[Key]],
    before: Results[Key],
    coarse: Accuracy,
    digits: int,
    most_extra: int,
) -> Results[Key]:
    needed, fine = bits_for(digits), Accuracy(coarse.bits + 12, 1)
    while True:
        after = run(fine)
        shared = {key: _shared_bits(before.get(key), after.get(key)) for key in (*before, *after)}
        worst = min(shared, key=lambda key: shared[key], default=None)
        if worst is None or shared[worst] >= needed:
            return {key: _sharper(before.get(key), found) for key, found in after.items()}
        if coarse.bits >= needed + most_extra:
            raise ComputationError(
                f"Only {max(0, int((shared[worst] - 4) / log2(10)))} of the {digits} digits of "
                f"{_named(worst)} could be established. Ask for fewer digits or steps."
            )
        garbage = shared[worst] < 4
        bits = 2 * fine.bits if garbage else coarse.bits + needed - int(shared[worst]) + 8
        bits = min(max(bits, fine.bits + 12), max(needed + most_extra, fine.bits + 12))
        before, coarse, fine = after, fine, Accuracy(bits, 1 - fine.variant)


def _sharper(coarse: Estimate | None, fine: Estimate | None) -> Estimate | None:
    """The first run chases a zero furthest, so its bound may be the better."""
    return coarse if coarse and fine and coarse.bound and coarse.bound < fine.error else fine


def _shared_bits(coarse: Estimate | None, fine: Estimate | None) -> float:
    if coarse is None or fine is None:
        return inf if coarse is fine else 0
    if not fine.value or not coarse.value:
        return 0 if fine.value or coarse.value else inf
    error = max(abs(mpmath.fsub(coarse.value, fine.value, prec=30)), fine.error)
    return max(0, mpmath.mag(fine.value) - mpmath.mag(error) - 1) if error else inf
