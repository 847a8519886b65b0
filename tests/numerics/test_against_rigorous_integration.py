"""Random analytic functions at extreme scales, against python-flint's rigorous integrator."""

import random

import pytest
from oracles import assert_digits

import se_symbolic as se

flint = pytest.importorskip("flint")

SHAPES = {
    "tanh({0})**2": lambda u: u.tanh() ** 2,
    "sigmoid({0})": lambda u: ((u / 2).tanh() + 1) / 2,
    "1/(1 + ({0})**2)": lambda u: 1 / (1 + u * u),
    "({0})*tanh({0})": lambda u: u * u.tanh(),
    "({0})**2/(2 + ({0})**4)": lambda u: u**2 / (2 + u**4),
    "(2 + tanh({0}))/(1 + ({0})**2/9)": lambda u: (2 + u.tanh()) / (1 + u * u / 9),
}


@pytest.mark.parametrize("seed", range(24))
def test_random_scales(seed):
    rng = random.Random(seed)
    text, shape = rng.choice(list(SHAPES.items()))
    sd, slope = (
        f"{rng.randint(1, 9)}e{rng.randint(-15, 15)}",
        f"{rng.randint(1, 9)}e{rng.randint(-3, 3)}",
    )
    mean = rng.choice([f"{rng.randint(1, 9)}e{rng.randint(-30, 30)}", f"{rng.randint(-6, 6)}*{sd}"])
    found = se.expect(text.format(f"{slope}*x"), mean=mean, variance=f"({sd})**2", digits=25)

    with flint.ctx.workprec(420):
        s, k = flint.arb(sd), flint.arb(slope)
        m = flint.arb(mean.partition("*")[0]) * (s if "*" in mean else 1)
        # Past 26 deviations the weight is below 1e-146.
        integral = flint.acb.integral(
            lambda w, analytic: shape(k * (m + s * w)) * (-w * w / 2).exp(),
            -26,
            26,
            rel_tol=flint.arb(2) ** -100,
            abs_tol=flint.arb(2) ** -380,
        )
        expected = integral.real / (2 * flint.arb.pi()).sqrt()
        assert expected.rel_accuracy_bits() > 88
        assert_digits(found.value, expected.str(30, radius=False, more=True), 25)
