import re

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from oracles import assert_digits
from scipy import integrate, stats
from sympy import stats as symbolic

import se_symbolic as se
from se_symbolic.expressions.expectation import is_closed
from se_symbolic.laws.named import distribution
from se_symbolic.laws.priors import PRIORS

# Atoms and their weights, and the density of the rest with its support.
REFERENCES = {
    "rademacher": ({-1: 0.5, 1: 0.5}, None),
    "bernoulli_rademacher(0.3)": ({-1: 0.15, 0: 0.7, 1: 0.15}, None),
    "bernoulli(0.3)": ({0: 0.7, 1: 0.3}, None),
    "pam(3)": ({-(1.5**0.5): 1 / 3, 0: 1 / 3, 1.5**0.5: 1 / 3}, None),
    "discrete([(0, 0.7), (2, 0.3)])": ({0: 0.7, 2: 0.3}, None),
    "gaussian(1, 2)": ({}, (stats.norm(1, 2**0.5).pdf, -15, 15)),
    "bernoulli_gaussian(0.2, variance=3)": (
        {0: 0.8},
        (lambda x: 0.2 * stats.norm.pdf(x, 0, 3**0.5), -18, 18),
    ),
    "gaussian_mixture([(0.4, -1, 0.25), (0.6, 2, 1)])": (
        {},
        (lambda x: 0.4 * stats.norm.pdf(x, -1, 0.5) + 0.6 * stats.norm.pdf(x, 2), -12, 14),
    ),
    "uniform(-1, 2)": ({}, (lambda x: np.full_like(x, 1 / 3), -1, 2)),
    "laplace(0.5)": ({}, (lambda x: np.exp(-2 * abs(x)), -18, 18)),
}
TESTED_ELSEWHERE = {"density", "mixture", "exponential", "half_normal", "student_t", "poisson"}
TESTED_ELSEWHERE |= {"mass_function"}


def panels(edges, order=24):
    nodes, weights = np.polynomial.legendre.leggauss(order)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel()


def test_every_prior_has_a_reference():
    assert {name.partition("(")[0] for name in REFERENCES} == PRIORS.keys() - TESTED_ELSEWHERE


@pytest.mark.parametrize("f", ["mmse", "hard(x, 1)", "tanh(x)"])
@pytest.mark.parametrize("prior", REFERENCES)
def test_a_denoising_step_against_a_grid(prior, f):
    """With a negative gain, so that every sign counts."""
    model = se.gamp(f, "-y", channel="z + w", prior=prior, delta=2, steps=1)
    first, second = se.evolve(model, digits=12).rows
    atoms, density = REFERENCES[prior]
    x, weights = np.array([[*atoms], [*atoms.values()]], float)
    if density:
        nodes, lengths = panels(np.arange(density[1], density[2] + 1.0))
        x, weights = np.append(x, nodes), np.append(weights, lengths * density[0](nodes))
    tau2 = (weights @ x**2 + 1) / 2
    r, lengths = panels(np.arange(-24.0, 25))
    joint = weights * stats.norm.pdf(r[:, None], -x, tau2**0.5) * lengths[:, None]
    given = {"hard(x, 1)": r * (abs(r) > 1), "tanh(x)": np.tanh(r)}
    h = given.get(f, joint @ x / np.maximum(joint.sum(1), 1e-300))[:, None]
    expected = [
        (joint * h * (r[:, None] + x)).sum() / tau2,
        (joint * (h - x) ** 2).sum(),
        (joint * h * x).sum(),
        (joint * h * h).sum(),
    ]
    found = [first["div_f"], first["mse"], second["overlap"], second["sigma2"]]
    assert list(map(float, found)) == pytest.approx(expected, rel=1e-9)
    estimate = se.lambdify(model).f_hat(r[400:700:50])
    np.testing.assert_allclose(estimate, h[400:700:50, 0], rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("prior", REFERENCES)
def test_samples_have_the_priors_power(prior):
    system, _ = se.amp("x", prior=prior).system()
    law = distribution(system.variables[0].law)
    assert np.mean(law.values((np.arange(10**5) + 0.5) / 10**5) ** 2) == pytest.approx(
        float(law.rho), rel=2e-3
    )


def test_posterior_means_stay_finite_at_any_signal_to_noise_ratio():
    def at(prior, x, tau):
        return se.lambdify(se.amp("mmse", prior=prior, delta=1)).f_hat(x, tau=tau)

    assert at("pam(4)", [-50, 0.2], 1e-9) == pytest.approx([-3 / 5**0.5, 1 / 5**0.5])
    assert at("uniform(-1, 2)", [0.3, 3], 1e-6) == pytest.approx([0.3, 2 - 1e-12], abs=1e-14)
    assert at("laplace(1)", [5], 1e4) == pytest.approx([5 * 2 / 1e8], rel=1e-6)


def test_sympy_random_variables_are_priors():
    coin = symbolic.FiniteRV("X", {-1: 0.5, 1: 0.5})
    for given, text in ((coin, "rademacher"), (symbolic.Normal("X", 1, 2), "gaussian(1, 4)")):
        assert (
            se.derive(se.amp("relu(x)", prior=given))["mse"]
            == se.derive(se.amp("relu(x)", prior=text))["mse"]
        )


@pytest.mark.parametrize(
    "linear", ["lmmse", "mf", "pinv", "eig/((eig + 1)*(2*eig + 3))", "1/(eig + 1)**2", "exp(-eig)"]
)
@pytest.mark.parametrize("spectrum", ["iid", "geometric(4)", "orthogonal"])
@pytest.mark.parametrize("delta", [0.5, 2])
def test_the_linear_step(delta, spectrum, linear):
    filters = {"lmmse": lambda e: 1 / (e + 0.1), "mf": lambda e: 1, "pinv": lambda e: 1 / e}
    filters["eig/((eig + 1)*(2*eig + 3))"] = lambda e: e / ((e + 1) * (2 * e + 3))
    h = filters.get(linear, (lambda e: np.exp(-e)) if "exp" in linear else lambda e: (e + 1) ** -2)
    rank, low, high = min(delta, 1), (1 - delta**-0.5) ** 2, (1 + delta**-0.5) ** 2
    least = np.log(16) / (15 * rank)
    mean = {
        "iid": lambda u: integrate.quad(
            lambda e: u(e) * delta / (2 * np.pi * e), low, high, weight="alg", wvar=(0.5, 0.5)
        )[0],
        "geometric(4)": lambda u: rank * integrate.quad(lambda k: u(least * 16**k), 0, 1)[0],
        "orthogonal": lambda u: rank * u(1 / rank),
    }[spectrum]
    first = mean(lambda e: e * h(e))
    expected = (
        mean(lambda e: (e * h(e)) ** 2) + 0.1 * mean(lambda e: e * h(e) ** 2)
    ) / first**2 - 1
    model = se.oamp(
        "sign(x)", prior="rademacher", delta=delta, noise=0.1, spectrum=spectrum, linear=linear
    )
    assert float(se.evolve(model, steps=0)["tau2"][0]) == pytest.approx(expected, rel=1e-8)
    closes = "exp" not in linear or spectrum == "orthogonal"
    assert all(is_closed(line.expr) for line in se.derive(model).derived.values()) == closes


@pytest.mark.parametrize(
    "channel",
    [
        "2*z + w/3",
        "sign(z - 1/4)",
        "clip(floor(z + w/2), -1, 1)",
        "abs(z)",
        "z**2",
        "abs(z + w/2)",
        "sign(z) + w/2",
    ],
)
def test_the_derived_g_is_the_posterior_score(channel):
    """At quasi-random points in (p, z, w), its Stein terms and mean square must be what the
    identities of a score give."""
    start = {"overlap": 0.4, "sigma2": 0.5}
    model = se.gamp("x", "mmse", channel=channel, prior="gaussian", delta=1, start=start, steps=0)
    row = se.evolve(model, digits=8).rows[0]
    normals = stats.norm.ppf(stats.qmc.Sobol(3, seed=0).random(2**17)).T
    p = 0.5**0.5 * normals[0]
    z = 0.8 * p + 0.68**0.5 * normals[1]
    y = se.lambdify(se.expect(channel, over="z,w").problem.expr, ["z", "w"])(z, normals[2])
    g = se.lambdify(model).g_hat(y, p)
    slopes = np.linalg.solve([[1, 0.4], [0.4, 0.5]], [np.mean(z * g), np.mean(p * g)])
    assert [*slopes, np.mean(g * g)] == pytest.approx(
        [float(row[k]) for k in ("gain", "div_g", "tau2")], rel=5e-3
    )


def test_the_magnitude_channels_one_integral_equals_the_two():
    m, v = "x*overlap/sigma2", "(rho - overlap**2/sigma2)"
    keys = {
        "channel": "abs(z)",
        "prior": "gaussian",
        "delta": 1,
        "start": {"overlap": 0.6, "sigma2": 0.5},
    }
    short, long = (
        se.evolve(se.gamp("x", g, **keys), steps=0).rows[0]
        for g in ("mmse", f"(y*tanh(y*{m}/{v}) - {m})/{v}")
    )
    for name in ("div_g", "gain", "tau2"):
        assert_digits(short[name], long[name], 20)


def test_mmse_keeps_its_digits_at_high_signal_to_noise_ratio():
    found = se.evolve(se.amp("mmse", prior="rademacher", delta=1, start={"v": 0.001}), steps=0)[
        "mse"
    ][0]
    # The same integral, tilted to where its mass is.
    tilted = mp.quad(lambda u: mp.exp(-u * u / 2000) / mp.cosh(u), [0, 2, 8, 30, 90])
    assert_digits(found, 2 * mp.npdf(mp.sqrt(1000)) / mp.sqrt(1000) * tilted, 20)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("discrete([(1, 1/4), (-1, 1/2), (1, 1/4), (7, 0)])", "rademacher"),
        ("gaussian_mixture([(0.1, 0, 2), (0.8, 0, 0), (0.1, 0, 2)])", "bernoulli_gaussian(0.2, 2)"),
        ("discrete([(-1, 1/2), (1, 1/4), (a, 1/4)])", "rademacher"),
        ("uniform(1, a)", "discrete([(1, 1)])"),
        ("bernoulli_gaussian(a)", "gaussian"),
    ],
)
def test_a_law_is_right_however_it_is_written(written, plain):
    values = {"a": 1} if re.search(r"\ba\b", written) else {}
    keys = {"delta": 2, "noise": 0.1, "start": {"v": 1}, "steps": 0}
    model = se.amp("mmse", prior=written, parameters=values, **keys)
    expected = se.evolve(se.amp("mmse", prior=plain, **keys))["mse"][0]
    assert_digits(se.evolve(model)["mse"][0], expected, 20)
    formula = se.derive(model)["mse"].subs({se.tau: sp.sqrt(sp.Rational(3, 5)), "a": 1})
    assert_digits(formula.subs(sp.Symbol("a", real=True), 1).evalf(25), expected, 20)


def test_a_sweep_passes_a_degenerate_value():
    keys = {"prior": "rademacher", "delta": 0.7, "noise": 0.1}
    found = se.sweep(se.oamp("mmse", spectrum="geometric(kappa)", **keys), vary="kappa=1:2:2")
    reached = se.fixed_points(se.oamp("mmse", spectrum="orthogonal", **keys)).reached
    assert_digits(found["mse"][0], reached["mse"], 6)
