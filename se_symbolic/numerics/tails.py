"""Bounds on what a sum over counts has left, from the envelope of its term."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import inf
from typing import Any, ClassVar

import sympy as sp
from flint import arb

from se_symbolic.expressions.balls import Size
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.counting import PoissonMass
from se_symbolic.expressions.expectation import NORMAL, Expect
from se_symbolic.numerics.arithmetic import Number, arithmetic
from se_symbolic.numerics.calls import Special, inputs_of
from se_symbolic.numerics.program import Program, program
from se_symbolic.numerics.proof.envelopes import (
    ENVELOPES,
    ONE,
    UNKNOWN,
    ZERO,
    Envelope,
    bell,
    choose,
    constant,
    exponential,
    integral_size,
    logarithm,
    power,
)

Tail = Callable[[int], list[Size]]  # bounds the sums of the sizes of the terms after a count
_BULK = arb(16)  # deviations of an inner normal, past which its density outweighs any power
_WITHIN_ONE = Envelope(0, None, ONE.high)


def _either(u: Envelope, v: Envelope) -> Envelope:
    return choose(_WITHIN_ONE, u, v)


def _at_first(u: Envelope) -> Envelope:
    """Its value at s = 1."""
    low, high = (form and (form[0], 0.0, 0.0, 0.0) for form in (u.low, u.high))
    return u if u is ZERO or u is UNKNOWN else Envelope(u.sign, low, high)


def _poisson(count: Envelope, mean: Envelope) -> Envelope:
    """Chernoff's bound exp(c - mean)*(mean/c)**count holds for any c > 0, and is sharp at c."""
    if mean.sign <= 0:
        return UNKNOWN
    if not (count.sign > 0 and count.low and mean.high) or any(mean.high[1:]):
        return abs(_WITHIN_ONE)
    if mean is ZERO:
        return ZERO
    c, most = constant(arb(count.low[0]).exp().mid()), Envelope(1, mean.high, mean.high)
    bound = exponential(c - count * logarithm(c / most)) * exponential(-mean)
    return Envelope(1, None, bound.high if bound.high and bound.high[2] < 0 else ONE.high)


def _gamma(u: Envelope) -> Envelope:
    """For u > 2 it lies between (u/3)**(u - 1) and u**(u - 1)."""
    if (u - constant(arb(2))).sign <= 0:
        return UNKNOWN
    return power(_either(u / constant(arb(3)), u), u - ONE)


def _rising(u: Envelope, steps: Envelope) -> Envelope:
    """The slope of log Gamma at u lies between log(u - 1) and log(u)."""
    return power(_either(u - ONE - abs(steps), u + abs(steps)), steps)


def _bessel(order: Envelope, u: Envelope) -> Envelope:
    """I_n(u) <= exp(u)*(u/2)**n/n!."""
    if order.sign <= 0 or not order.low:
        return UNKNOWN
    return _poisson(order, u * constant(arb(0.5))) * exponential(u * constant(arb(1.5)))


_SPECIAL = {PoissonMass: _poisson, sp.gamma: _gamma, sp.rf: _rising, sp.besseli: _bessel}


def _special(function: Special, *args: Envelope) -> Envelope:
    rule = _SPECIAL.get(function.call.func)
    return rule(*args) if rule and UNKNOWN not in args else UNKNOWN  # type: ignore[operator]


def _inner_mean(node: Binder, *inputs: Envelope) -> Envelope:
    """Over a normal W: by its largest value for |W| < _BULK*s, and an integral beyond."""
    if not (isinstance(node, Expect) and node.parts[1] == sp.Tuple(NORMAL)):
        return UNKNOWN
    h, names = program((node.integrand,), node.variables[0]), inputs_of((node,))
    w = constant(_BULK, 1)
    (total,) = h.bind(_BOUNDS, dict(zip(names, inputs, strict=True)))(w * _WITHIN_ONE)
    # At W = _BULK*u with u > s, each input is somewhere between its values at 1 and at u.
    earlier = [_either(_at_first(u), u) for u in inputs]
    far = h.bind(_BOUNDS, dict(zip(names, earlier, strict=True)))
    size = max(integral_size(far(side)[0] * bell(w) * constant(_BULK)) for side in (w, -w))
    if size == inf:
        return UNKNOWN
    rest = ZERO if size == -inf else constant(arb((1, int(size) + 1)))
    return (abs(total) + rest) * _WITHIN_ONE


class _Bounds:
    """Envelopes, also of inner means and of what mass functions are made of."""

    functions: ClassVar[dict[str, Any]] = {
        **ENVELOPES.functions,
        "special": _special,
        "binder": _inner_mean,
        "rational": lambda *ratio: constant(arithmetic().rational(*ratio)),
        "pi": lambda: constant(arb.pi()),
    }


_BOUNDS = _Bounds()


def tail_of(terms: Program, constants: Sequence[Number]) -> Tail:
    """An envelope with a finite integral is below a falling power, so that bounds the sum too."""
    at = terms.at(_BOUNDS, list(map(constant, constants)))

    @lru_cache
    def tail(count: int) -> list[Size]:
        return [integral_size(u * constant(arb(count))) for u in at(constant(arb(count), 1))]

    return tail
