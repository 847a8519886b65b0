"""Laws on the whole numbers, against sums of SciPy's masses."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from scipy import stats as scipy
from sympy import stats

import se_symbolic as se
from se_symbolic.errors import ComputationError, InputError
from se_symbolic.expressions.counting import PoissonMass
from se_symbolic.expressions.expectation import COUNTS, Expect
from se_symbolic.laws.named import distribution
from se_symbolic.numerics.vectorised import VALUE, Vectorised

K, THIRD = np.arange(-60.0, 3_000), sp.Rational(1, 3)
INFLATED = "mixture([(1/4, 0), (3/4, poisson(2))])", (K == 0) / 4 + 3 * scipy.poisson.pmf(K, 2) / 4
LAWS = {
    "inflated": INFLATED,
    "geometric": (stats.Geometric("a", THIRD), scipy.geom.pmf(K, 1 / 3)),
    "mirrored": (2 - stats.Geometric("a", 2 * THIRD), scipy.geom.pmf(2 - K, 2 / 3)),
    "pascal": (stats.NegativeBinomial("a", 1 + THIRD, THIRD), scipy.nbinom.pmf(K, 4 / 3, 1 / 3)),
    "logarithmic": (stats.Logarithmic("a", THIRD), scipy.logser.pmf(K, 1 / 3)),
    "skellam": (stats.Skellam("a", 2, 3), scipy.skellam.pmf(K, 2, 3)),
    "yule": (stats.YuleSimon("a", 10 + THIRD), scipy.yulesimon.pmf(K, 31 / 3)),
    "finite": ("mass_function(x, 1, 4)", K * (K > 0) * (K < 5) / 10),
}


def mean(h, law):
    return se.expect(h, equations=[f"K ~ {law}"])


@pytest.mark.parametrize("name", LAWS)
def test_a_law_has_its_moments_and_its_quantiles(name):
    given, masses = LAWS[name]
    law = distribution(se.amp("x", prior=given).settings["prior"])
    assert float(law.rho.evalf()) == pytest.approx(masses @ K**2, rel=1e-13)
    drawn = law.values((np.arange(2_000) + 0.5) / 2_000)
    assert np.abs((drawn == K[50:80, None]).mean(axis=1) - masses[50:80]).max() < 2e-3


@pytest.mark.parametrize(
    ("h", "law", "expected"),
    [
        ("sqrt(K) + K**3", "poisson(30)", scipy.poisson.pmf(K, 30) @ (abs(K) ** 0.5 + K**3)),
        ("1/(K - 40 - 1e-9)**8", "poisson(2)", scipy.poisson.pmf(40, 2) * 1e72),
        ("1/(K + 1) + 1e300*(K == 150)", "poisson(2)", scipy.poisson.pmf(150, 2) * 1e300),
        ("1/Gamma(K + 1)", "poisson(3)", mp.besseli(0, mp.sqrt(12)) / mp.e**3),
        ("K**2", "mass_function(1/(x*3**x), 1)", scipy.logser.moment(2, 1 / 3)),
        ("abs(K)", "mixture([(1/2, laplace(3)), (1/2, poisson(2))])", 2.5),
        ("sigmoid(K + x)", "mass_function(exp(-abs(x)), -oo, oo)", 0.5),
    ],
)
def test_a_sum_with_an_envelope_is_certified(h, law, expected):
    found = mean(h, law)
    assert float(found.value) == pytest.approx(float(expected), rel=1e-12)
    assert found.accuracy == "certified"


@pytest.mark.parametrize(
    ("h", "law", "expected"),
    [
        ("Gamma(K + 1)", "poisson(1/2)", 2 / mp.sqrt(mp.e)),
        ("K > 10**6", "mass_function(x**-4, 1)", mp.zeta(4, 10**6 + 1) / mp.zeta(4)),
        ("1/K + 1e9*(K == 500)", "mass_function(x**-4, 1)", (mp.zeta(5) + 0.016) / mp.zeta(4)),
    ],
)
def test_a_sum_with_no_envelope_or_a_heavy_tail_is_estimated(h, law, expected):
    found = mean(h, law)
    assert float(found.value) == pytest.approx(float(expected), rel=1e-14)
    assert found.accuracy == "estimated"


@pytest.mark.parametrize(
    ("h", "law", "cause"),
    [
        ("exp(K**2/10**9)", "poisson(2)", "diverges"),
        ("Gamma(K + 1)**1.01", "poisson(1/2)", "diverges"),
        ("3**K", "mass_function(2**-x)", "diverges"),
        ("K**3", "mass_function(x**-4, 1)", "diverges"),
        ("Gamma(K + 1)/(K + 1)**1.001", "poisson(1)", "too far out"),
        ("1/(K - 400)", "poisson(2)", "not a finite real number"),
        ("K", "mass_function(1/x, 1)", "cannot be normalised"),
        ("K", "mass_function(2**x)", "cannot be normalised"),
        ("K", "mass_function((50 - x)/2**x)", "negative at x = 51"),
        ("K", "mass_function(x**-3)", "not a finite real number at x = 0"),
        ("K", "mass_function(x**-3, 1/2)", "whole numbers"),
    ],
)
def test_what_has_no_sum_is_refused(h, law, cause):
    with pytest.raises((ComputationError, InputError), match=cause):
        mean(h, law)


def test_float64_cuts_no_sum_before_a_far_term():
    k, a = sp.symbols("k a", real=True)
    term = PoissonMass(k, 2) * (1 + sp.Piecewise((10**290, k > a), (0, True)))
    places = np.array([10.5, 150.5, 400.5])
    (found,) = Vectorised({VALUE: Expect.of(term, [(k, COUNTS)])})({a: places}, [VALUE], 1e-9)
    assert found == pytest.approx(1 + 1e290 * scipy.poisson.sf(places, 2), rel=1e-9)


@pytest.mark.parametrize(
    ("law", "masses", "tau"),
    [(*INFLATED, 1.5), ("poisson(1/100)", scipy.poisson.pmf(K, 0.01), 0.15)],
    ids=["blurred", "sharp"],
)
def test_the_least_error_is_the_posterior_variance(law, masses, tau):
    (r, dr), k = np.linspace(-14, 42, 8_001, retstep=True), K[60:100]
    joint = masses[60:100] * scipy.norm.pdf(r[:, None], k, tau)
    estimate = joint @ k / (joint.sum(axis=1) + 1e-300)
    expected = dr * (joint * (k - estimate[:, None]) ** 2).sum()
    amp = se.amp("mmse", prior=law, delta=1, noise=tau**2 - 0.01, start={"v": 0.01})
    assert float(se.evolve(amp, steps=0, digits=5)["mse"][0]) == pytest.approx(expected, rel=1e-5)


def test_a_linear_function_of_a_sympy_variable_has_its_law():
    law = distribution(se.amp("x", prior=1 - 2 * stats.Exponential("a", 1)).settings["prior"])
    assert (law.rho, law.supports()) == (5, [(None, 1)])
