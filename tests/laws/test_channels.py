"""Channels, against likelihoods that are integrated by brute force."""

import numpy as np
import pytest
import sympy as sp
from scipy.special import expit, ndtr
from scipy.stats import laplace, norm, poisson

import se_symbolic as se
from se_symbolic.errors import ComputationError, InputError
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import overlap, sigma, var_z
from se_symbolic.laws.channels import score
from se_symbolic.numerics.vectorised import quick_function
from se_symbolic.output.problem_files import problem_file

START, VARIANCE = {"overlap": "0.3", "sigma2": "0.5"}, 0.82


def rule(low, high, panels):
    nodes, weights = np.polynomial.legendre.leggauss(12)
    half = (high - low) / panels / 2
    centres = low + half * (2 * np.arange(panels) + 1)
    return np.add.outer(centres, half * nodes).ravel(), np.tile(half * weights, panels)


BITS, COUNTS, LINE = (np.arange(2), np.ones(2)), (np.arange(200), np.ones(200)), rule(-16, 16, 64)


def information(likelihood, outputs, variance=VARIANCE):
    """E (d log P(y | m)/dm)**2."""
    (y, dy), (z, dz), (w, dw) = outputs, rule(-12, 12, 48), rule(-8, 8, 8)
    offset = z[:, None] - np.sqrt(1 - VARIANCE) * w
    kernel, table = norm.pdf(offset, 0, variance**0.5) * dz[:, None], likelihood(y[:, None], z)
    value, slope = table @ kernel, table @ (kernel * offset / variance)
    return dy @ (slope**2 / (value + 1e-300)) @ (dw * norm.pdf(w))


def model(channel, noise=None, g="mmse", **keys):
    keys |= {"equations": [f"N ~ {noise}"]} if noise else {}
    return se.gamp("mmse", g, channel=channel, prior="gaussian", delta=2, start=START, **keys)


def in_floats(expr, variance=VARIANCE):
    state = {overlap: 1 - variance, sigma: (1 - variance) ** 0.5, var_z: variance}
    return float(quick_function(sp.S(expr))(state))


def logistic(y, z):
    return expit((2 * y - 1) * z)


def inflated(y, z):
    return (y == 0) / 4 + 3 * poisson.pmf(y, z**2) / 4


def leaky(y, z):
    return norm.pdf(y, np.maximum(z, z / 4), 0.5)


LIKELIHOODS = [
    ("bernoulli(sigmoid(z))", None, logistic, BITS),
    ("bernoulli(Phi(z))", None, lambda y, z: ndtr((2 * y - 1) * z), BITS),
    ("sign(z + N)", "laplace(1/2)", lambda y, z: laplace.cdf((2 * y - 1) * z, 0, 0.5), BITS),
    ("poisson(z**2)", None, lambda y, z: poisson.pmf(y, z**2), COUNTS),
    ("mixture([(1/4, 0), (3/4, poisson(z**2))])", None, inflated, COUNTS),
    ("tanh(z) + w/3", None, lambda y, z: norm.pdf(y, np.tanh(z), 1 / 3), LINE),
    ("sign(z) + N", "laplace(1/2)", lambda y, z: laplace.pdf(y, np.sign(z), 0.5), LINE),
    ("max(z + N, (z + N)/4) + w/2", "gaussian(0, 1/4)", leaky, LINE, VARIANCE + 1 / 4),
]


@pytest.mark.parametrize("case", LIKELIHOODS, ids=lambda case: case[0])
def test_the_information_is_that_of_the_likelihood(case):
    found = score(model(*case[:2]).settings["channel"], Facts())
    assert in_floats(found.information) == pytest.approx(information(*case[2:]), rel=1e-10)


@pytest.mark.parametrize(
    ("channel", "noise", "is_exact"),
    [
        ("z", None, True),
        ("2*z + w/3", None, False),
        ("sign(z + w/2)", None, False),
        ("abs(z)", None, True),
        ("z**3", None, True),
        ("clip(z, -1, 2)", None, True),
        ("max(z, -z/2)", None, True),
        ("relu(z + w/2)", None, False),
        ("z + N", "laplace(1/2)", False),
        ("sign(z) + N", "uniform(-2, 2)", False),
        ("bernoulli(sigmoid(z))", None, False),
        ("poisson(z**2)", None, False),
    ],
)
def test_the_entropy_grows_by_half_the_information(channel, noise, is_exact):
    found, step = score(model(channel, noise).settings["channel"], Facts()), 1e-4
    low, high = (in_floats(found.entropy, VARIANCE + h) for h in (-step, step))
    assert (high - low) / step == pytest.approx(in_floats(found.information), rel=1e-6)
    assert found.is_exact == is_exact


def test_logistic_regression_has_the_gain_of_its_likelihood():
    gain = se.evolve(model("bernoulli(sigmoid(z))"), steps=0)["gain"][0]
    assert float(gain) == pytest.approx(information(logistic, BITS), rel=1e-12)


def test_a_sum_over_counts_reads_back_from_a_problem_file(tmp_path):
    path = tmp_path / "custom.toml"
    path.write_text(problem_file(model("poisson(z**2/9)")))
    expected = information(lambda y, z: poisson.pmf(y, z**2 / 9), COUNTS)
    gain = se.evolve(se.load(path), steps=0, digits=5)["gain"][0]
    assert float(gain) == pytest.approx(expected, rel=1e-5)


def test_a_grid_that_cancels_in_float64_gives_no_digits():
    start = {"overlap": "1e-34", "sigma2": "1e-34"}
    even = se.gamp("mmse", "mmse", channel="poisson(z**2)", prior="gaussian", delta=2, start=start)
    with pytest.raises(ComputationError, match="cancels too much"):
        se.evolve(even, steps=0, digits=5)


def test_the_gain_of_a_given_g_comes_through_the_law():
    """E y = exp(z), whose slope has the mean exp(1/2)."""
    gain = se.evolve(model("poisson(exp(z))", g="y - x"), steps=0)["gain"][0]
    assert float(gain) == pytest.approx(np.exp(0.5), rel=1e-14)


@pytest.mark.parametrize(
    ("channel", "noise", "g"),
    [
        ("mixture([(1/4, 0), (3/4, poisson(exp(z/2)))])", None, "y - 1"),
        ("clip(z + N, -0.3, 0.7)", "gaussian(0, 0.1)", "mmse"),
    ],
)
def test_a_simulation_draws_from_the_channel(channel, noise, g):
    assert se.simulate(model(channel, noise, g), steps=0, n=600, trials=6).verdict == "agrees"


@pytest.mark.parametrize(
    ("channel", "cause"),
    [
        ("bernoulli(z)", "cannot be shown that z [<>]= [01] for every z"),
        ("z*w", "not simply added"),
        ("sign(z + w) + w", "the same noise"),
        ("sin(z)", "where it falls"),
        ("uniform(z, z + 1)", "moves with z"),
    ],
)
def test_a_channel_without_a_score_is_refused_with_the_cause(channel, cause):
    with pytest.raises(InputError, match=cause):
        model(channel)
