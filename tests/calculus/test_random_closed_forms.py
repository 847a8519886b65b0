"""Random functions of the families that must close, against quadrature."""

import json
import random

import mpmath as mp
import numpy as np
import pytest
from oracles import DATA, assert_digits, function_of, gaussian_mean, value_of
from scipy.special import ndtr

import se_symbolic as se

SEEDS, MEANS = range(18), DATA / "random_means.json"


def number(rng, low=-2, high=2):
    return rng.choice([k for k in range(int(10 * low), int(10 * high) + 1) if k]) / 10


def piecewise(rng):
    """Text in x and the parameter a = 0.7, and the break points."""
    b, c = number(rng), number(rng, 0.2, 2)
    return rng.choice(
        [
            (f"soft(x - ({b}), a)", [f"{b} - 0.7", f"{b} + 0.7"]),
            (f"hard({c}*x, a)", [f"0.7/{c}", f"-0.7/{c}"]),
            (f"clip(x, {b}, {b} + a)", [f"{b}", f"{b} + 0.7"]),
            (f"max(x, a*x + {b})", [f"{b}/0.3"]),
            (f"sign(x - ({b}))", [f"{b}"]),
            (f"abs(abs(x) - {c})", ["0", f"{c}", f"-{c}"]),
            (f"Heaviside(exp(a*x) - {c})", [f"log({c})/0.7"]),
            (f"Piecewise((1, x**2 < {c}), (x, True))", [f"sqrt({c})", f"-sqrt({c})"]),
            ("clip(floor(x/a), -1, 1)", ["0", "0.7"]),
        ]
    )


def exponential(rng):
    b, c = number(rng, -1, 1), number(rng, 0.1, 1)
    return rng.choice(
        [
            "1",
            f"exp({b}*x)",
            f"exp(-{c}*(x - ({b}))**2)",
            f"cosh({c}*x)",
            f"sinh(a*x + {b})",
            f"phi(x + {b})",
        ]
    )


def random_function(rng):
    polynomial = f"({number(rng)} + {number(rng)}*x + a*x**{rng.randint(2, 4)})"
    (first, breaks), (second, more) = piecewise(rng), piecewise(rng)
    probit = rng.choice([f"Phi({number(rng)}*x + {number(rng)})", f"erf(a*x + {number(rng)})"])
    return rng.choice(
        [
            (f"{polynomial}*{exponential(rng)}*{first}*({second} + 1)", breaks + more),
            (f"({first} + {exponential(rng)})**2 + a", breaks),
            (f"{polynomial}*{exponential(rng)}*sin({number(rng)}*x + a)*cos(x)", []),
            (f"{polynomial}*{exponential(rng)}*{probit}*Phi(x/2)", []),
            (f"{exponential(rng)}*{probit}*{first}*(x + a)", breaks),
            (f"{polynomial}*{exponential(rng)}*abs(x)**a*(2 + sign(x))", ["0"]),
        ]
    )


def problem(seed):
    rng = random.Random(seed)
    text, breaks = random_function(rng)
    return text, breaks, {"a": "0.7", "m": str(number(rng)), "s": str(number(rng, 0.3, 1.5))}


def by_quadrature(text, breaks, values):
    with mp.workdps(30):
        h, a = function_of(text, "x", "a"), mp.mpf(values["a"])
        mean = gaussian_mean(lambda x: h(x, a), values["m"], values["s"], map(value_of, breaks))
        return mp.nstr(mean, 22)


@pytest.mark.parametrize("seed", SEEDS)
def test_one_variable(seed):
    text, _, values = problem(seed)
    expected = json.loads(MEANS.read_text())[f"{text} at {values}"]
    found = se.expect(text, mean="m", variance="s**2", parameters=values)
    with mp.workdps(25):
        assert found.closed, text
        assert_digits(found.value, expected, 16)
        assert_digits(value_of(found.to_json()["expr"], **values), expected, 14)


FACTORS = {
    "sign({})": np.sign,
    "relu({})": lambda u: np.maximum(u, 0),
    "abs({})": np.abs,
    "Phi({})": ndtr,
    "exp({}/3)*Heaviside({})": lambda u: np.exp(u / 3) * (u > 0),
    "({})**2": np.square,
}


@pytest.mark.parametrize("seed", range(12))
def test_two_variables_and_their_slopes(seed):
    """In the coordinates u and v of the two cuts, a product rule integrates each quadrant."""
    rng = random.Random(seed)
    (first, f), (second, g) = rng.choices(list(FACTORS.items()), k=2)
    lines = np.array([[1, number(rng, -0.8, 0.8)], [number(rng, -0.8, 0.8), 1]])
    shifts, mean = (np.array([number(rng, -1, 1) * (seed % 3 > 0) for _ in "uv"]) for _ in range(2))
    r = number(rng, -0.5, 0.5)
    covariance = np.array([[1, r], [r, 2]])
    u, v = (f"({a}*y + {b}*x + {c})" for (a, b), c in zip(lines, shifts, strict=True))
    text = f"(1 + x)*{first.replace('{}', u)}*{second.replace('{}', v)}"
    law = {"over": "y,x", "mean": mean, "variance": covariance}

    nodes, weights = np.polynomial.legendre.leggauss(200)
    nodes, weights = np.append(10 * nodes - 10, 10 * nodes + 10), np.tile(10 * weights, 2)
    grid = np.array(np.meshgrid(nodes, nodes)).reshape(2, -1)
    z = np.linalg.solve(lines, grid - shifts[:, None])
    score = np.linalg.solve(covariance, z - mean[:, None])
    density = np.exp(-((z - mean[:, None]) * score).sum(0) / 2) / (2 * np.pi * np.sqrt(2 - r * r))
    mass = (1 + z[1]) * f(grid[0]) * g(grid[1]) * density * np.outer(weights, weights).ravel()
    mass /= abs(np.linalg.det(lines))

    found = se.expect(text, digits=12, **law)
    assert found.closed, text
    assert float(found.value) == pytest.approx(mass.sum(), rel=1e-9, abs=1e-12)
    if "Phi" not in text:
        slopes = se.stein(text, digits=12, **law).slopes
        assert [float(s.value) for s in slopes] == pytest.approx(score @ mass, rel=1e-9, abs=1e-12)


if __name__ == "__main__":
    means = {f"{t} at {v}": by_quadrature(t, b, v) for t, b, v in map(problem, SEEDS)}
    MEANS.write_text(json.dumps(means, indent=1) + "\n")
