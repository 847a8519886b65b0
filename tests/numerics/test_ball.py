"""Our own ball arithmetic must enclose what mpmath gives at a far higher precision."""

import operator
import random

import mpmath as mp
import pytest

from se_symbolic.numerics.arithmetic import Plain
from se_symbolic.numerics.ball import Ball

UNARY = {
    name: getattr(mp, name)
    for name in [
        "exp",
        "log",
        "log1p",
        "sqrt",
        "sin",
        "cos",
        "tanh",
        "sinh",
        "atan",
        "asin",
        "erf",
        "floor",
    ]
}
UNARY |= {"Phi": mp.ncdf, "softplus": lambda u: mp.log1p(mp.exp(u))}
k = Plain()


def drawn(rng):
    """A ball, and a point of it."""
    m, e = (
        rng.getrandbits(rng.choice([3, 80])) * rng.choice([1, -1]),
        rng.choice([-300, -90, -82, -79, -75, -68, -2]),
    )
    ball = Ball(
        m, rng.choice([0, 1, 3, 2**20, 2**70]) * (e < -2), e if abs(m) < 8 or e < -2 else -78
    )
    return ball, mp.ldexp(ball.m + rng.choice([-1, 0, 1]) * ball.r, ball.e)


def assert_encloses(ball, value):
    if ball.is_finite():
        assert abs(k.to_mpf(ball) - value) <= k.to_mpf(ball.rad()) + abs(value) / 2**500


@pytest.mark.parametrize("name", [*UNARY, "add", "sub", "mul", "truediv"])
def test_enclosure(name):
    rng, sharp = random.Random(0), 0
    with k.precision(80), mp.workprec(600):
        for _ in range(400):
            (a, x), (b, y) = drawn(rng), drawn(rng)
            found = k.functions[name](a) if name in UNARY else getattr(operator, name)(a, b)
            if found.is_finite():
                assert_encloses(
                    found, UNARY[name](x) if name in UNARY else getattr(operator, name)(x, y)
                )
                sharp += found.is_zero() or k.error(found) < k.middle(found) - 60
    assert sharp > 40
