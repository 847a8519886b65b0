"""Channels, against likelihoods that are integrated by brute force."""

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import brentq
from scipy.special import expit, ndtr
from scipy.stats import laplace, norm, poisson

import se_symbolic as se
from se_symbolic.errors import InputError
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import overlap, sigma, var_z, x, y, z
from se_symbolic.laws.channels import score
from se_symbolic.numerics.vectorised import VALUE, Vectorised, quick_function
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


def survival(log_y, z):
    return np.exp(log_y + z - np.exp(log_y + z))


def leaky(y, z):
    return norm.pdf(y, np.maximum(z, z / 4), 0.5)


LIKELIHOODS = [
    ("bernoulli(sigmoid(z))", None, logistic, BITS),
    ("bernoulli(Phi(z))", None, lambda y, z: ndtr((2 * y - 1) * z), BITS),
    ("sign(z + N)", "laplace(1/2)", lambda y, z: laplace.cdf((2 * y - 1) * z, 0, 0.5), BITS),
    ("poisson(z**2)", None, lambda y, z: poisson.pmf(y, z**2), COUNTS),
    ("mixture([(1/4, 0), (3/4, poisson(z**2))])", None, inflated, COUNTS),
    ("exponential(exp(z))", None, survival, rule(-40, 16, 56)),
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


def test_a_channel_that_rises_on_both_sides_of_a_pole_has_two_inputs_for_each_output():
    inputs = np.array(
        [brentq(lambda u: u - 1 / np.tanh(u) - 0.3, *ends) for ends in ((-9, -1e-9), (1e-9, 9))]
    )
    weights = norm.pdf(inputs, 0.5, VARIANCE**0.5) / (1 + np.sinh(inputs) ** -2)
    g = score(z - 1 / sp.tanh(z), Facts()).g.subs({y: sp.Rational(3, 10), x: sp.S.Half})
    assert in_floats(g) == pytest.approx(weights @ (inputs - 0.5) / weights.sum() / VARIANCE)


def test_logistic_regression_has_the_gain_of_its_likelihood():
    gain = se.evolve(model("bernoulli(sigmoid(z))"), steps=0)["gain"][0]
    assert float(gain) == pytest.approx(information(logistic, BITS), rel=1e-12)


def test_a_sum_over_counts_reads_back_from_a_problem_file(tmp_path):
    path = tmp_path / "custom.toml"
    path.write_text(problem_file(model("poisson(z**2/9)")))
    expected = information(lambda y, z: poisson.pmf(y, z**2 / 9), COUNTS)
    gain = se.evolve(se.load(path), steps=0, digits=5)["gain"][0]
    assert float(gain) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("share", "expected"),
    [
        # For a standard z, y is negative binomial, and the score is m*(2*y - 2)/3.
        (sp.Rational(1, 10**34), 4e-34 / 3),
        # It dips within the spread of m = 0. The value is from a Gauss rule graded there.
        (1 - sp.Rational(1, 10**12), 3.999994986731449),
    ],
    ids=["no overlap", "perfect overlap"],
)
def test_an_even_channel_has_its_information_near_the_edges(share, expected):
    found = score(model("poisson(z**2)").settings["channel"], Facts()).information
    state = {overlap: float(share), sigma: float(share) ** 0.5, var_z: float(1 - share)}
    (value,) = Vectorised({VALUE: found})(state, [VALUE], 1e-9)
    assert value == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_bounded_g_has_its_moments_under_cauchy_noise():
    start = {"overlap": "0.3", "sigma2": "0.25"}
    keys = {"prior": "gaussian", "delta": 2, "start": start, "equations": ["N ~ student_t(1)"]}
    found = se.evolve(
        se.gamp("x", "clip(y - p, -1, 1)", channel="z + N", **keys), steps=0, digits=8
    )
    w, dw = rule(-8, 8, 16)
    low, high = (end - 0.65**0.5 * w for end in (-1, 1))  # of N, where g is not clipped
    inside = np.arctan(high) - np.arctan(low)
    square = 2 + (0.65 * w**2 - 1) * inside + 0.65**0.5 * w * np.log((1 + high**2) / (1 + low**2))
    expected = (1 + (square - inside) / np.pi) @ (dw * norm.pdf(w)) / 2
    assert float(found["tau2"][0]) == pytest.approx(expected, rel=1e-8)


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
        ("z + laplace(1)", "declare N ~ laplace"),
        ("sin(z)", "where it falls"),
        ("z + tan(z)", "its poles"),
        ("z + atan(1/(1 - z))", "cannot be"),
        ("uniform(z, z + 1)", "moves with z"),
    ],
)
def test_a_channel_without_a_score_is_refused_with_the_cause(channel, cause):
    with pytest.raises(InputError, match=cause):
        model(channel)
