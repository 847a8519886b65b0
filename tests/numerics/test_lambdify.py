import mpmath as mp
import numpy as np
import pytest
import sympy as sp

import se_symbolic as se
from se_symbolic.numerics.vectorised import Vectorised

x = se.x


def close(found, wanted):
    return abs(float(found) - wanted) <= 1e-12 * abs(wanted) + mp.mpf(2) ** -1074


def test_a_branch_that_is_not_taken_may_be_undefined():
    mean = se.lambdify(se.expect("(x**2 > a)*(x > b)"))
    assert all(map(close, mean(a=[-1, 0.09, 4], b=0.5), map(mp.ncdf, [-0.5, -0.5, -2])))
    assert list(se.lambdify("(sqrt(a) > b)*(a > 0)")([-1, 0.09, 1], 0.3)) == [0, 0, 1]
    assert se.lambdify("(10*x > 3)*log(10*x - 3)")(0.3) == 0


@pytest.mark.parametrize(
    ("formula", "at", "wanted"),
    [
        ("floor(10*x)", [0.3, 0.7, 2.3, 0.1 + 0.7, -0.3, 0.29999999999], [3, 7, 23, 8, -3, 2]),
        ("ceiling(100*x)", [0.07, 0.55], [7, 55]),
        ("floor(3*x)", [1 / 3, 2 / 3], [1, 2]),
        ("hard(x, 0.1)", [0.1, -0.1, 0.2], [0, 0, 0.2]),
        ("sign(x**2 - 0.01)", [0.1], [0]),
        ("sign(sin(pi*x))", [1, 2, 0.5], [0, 0, 1]),
        ("sqrt(10*x - 3)", [0.3], [0]),
        ("floor(log(x)/log(10))", [1e-3, 999, 1e3], [-3, 2, 3]),
        ("1 - x", [0.9999999999], [1e-10]),
        ("Phi(x)", [-np.inf, np.inf], [0, 1]),
        ("1/(10*x - 3) + log(x)", [0.3, -1, np.nan], [np.nan] * 3),
    ],
)
def test_a_float_is_the_number_that_was_meant(formula, at, wanted):
    np.testing.assert_allclose(se.lambdify(formula)(at), wanted, rtol=1e-15)


def test_a_variance_near_underflow():
    at = ["36", "37.4", "37.7", "38", "38.3"]
    found = se.lambdify(se.expect("soft(x, a)**2", assume="a > 0"))(list(map(float, at)))
    wanted = [2 * (1 + a**2) * mp.ncdf(-a) - 2 * a * mp.npdf(a) for a in map(mp.mpf, at)]
    assert all(map(close, found, wanted))


@pytest.mark.parametrize(
    ("formula", "at", "wanted"),
    [
        (sp.besselk(0, x) * sp.exp(x), "700", lambda u: mp.besselk(0, u) * mp.exp(u)),
        (sp.besseli(100, x), "0.07", lambda u: mp.besseli(100, u)),
        (sp.besselj(0, x), "2.40482555769", lambda u: mp.besselj(0, u)),
        (sp.besselj(1, x), "1e15", lambda u: mp.besselj(1, u)),
        (sp.LambertW(x), "3", mp.lambertw),
        ("1e300*Phi(x)", "-38", lambda u: mp.ncdf(u) * 10**300),
        ("1e300*x**2", "1e-170", lambda u: u**2 * 10**300),
        ("1e300*2**x", "-1100", lambda u: 2**u * 10**300),
        ("x/2**1100", "1e300", lambda u: u / 2**1100),
        ("(exp(x)/1e306 > 500)", "710", lambda u: 0),
    ],
)
def test_what_float64_loses_is_handed_over(formula, at, wanted):
    with mp.workdps(3):
        found = se.lambdify(formula)(float(at))
    assert close(found, wanted(mp.mpf(at)))


@pytest.mark.parametrize(
    ("formula", "wanted", "low", "high"),
    [
        (se.Phi(x), mp.ncdf, -39, 5),
        (sp.gamma(x), mp.gamma, -150, 170),
        (sp.besselj(3, x), lambda u: mp.besselj(3, u), 0, 2000),
        (sp.besseli(60, x), lambda u: mp.besseli(60, u), 0, 700),
        (sp.besselk(sp.S(1) / 4, x), lambda u: mp.besselk(0.25, u), 100, 720),
    ],
)
def test_the_error_bounds_of_scipy_hold(formula, wanted, low, high):
    name, at = sp.Dummy(), np.random.default_rng(1).uniform(low, high, 100)
    (values,), (errors,) = Vectorised({name: formula}).bounded({x: at}, [name])
    for u, value, error in zip(at, values, errors, strict=True):
        assert abs(mp.mpf(value) - wanted(mp.mpf(u))) <= error


def test_a_zero_at_one_point_does_not_hide_a_small_value_at_the_next():
    mean = se.lambdify(se.expect("tanh(x + a)"))
    slope = mp.quad(lambda u: mp.npdf(u) / mp.cosh(u) ** 2, [-mp.inf, -4, 0, 4, mp.inf])
    assert mean(0) == 0
    assert close(mean(1e-40), slope / 10**40)


def test_no_condition_is_skipped():
    step = se.lambdify(se.expect("a*Heaviside((a - b)*x**2)", parameters={"a": 2, "b": 1}))
    assert step(3) == 3
    with pytest.raises(se.InputError, match="a > 1"):
        step(0.5)
    with pytest.raises(se.InputError, match="args lacks a"):
        se.lambdify(se.expect("c + y*abs(x)**a*tanh(x + 1)", over="y,x"), ["c"])
    with pytest.raises(se.InputError, match="Nothing is random"):
        se.lambdify("E(x**2)")
    f = "tanh(x) + x*E(W3*tanh(W2 + 1)*abs(W2)**(tau - 3/2), W2, W3)"
    with pytest.raises(se.InputError, match="holds only"):
        se.lambdify(se.recursion(f, "abs(x)")).f_hat(1.0, tau=0.25)


def test_a_mean_is_taken_anew_where_its_variance_is_0():
    a = sp.Symbol("a", real=True)
    mean = se.E(sp.sign(a * se.W + a * se.W2) ** 2)
    assert list(sp.lambdify(a, mean)(np.array([0.0, 2.0]))) == [0, 1]
    assert list(se.lambdify("E(sign(a*W + a*W2)**2)")([0, 2])) == [0, 1]


def test_conditions_are_judged_at_the_numbers_meant():
    with pytest.raises(se.InputError, match="holds only where"):
        se.lambdify(se.expect("soft(x, a)", mean=1, assume="a > 0.3"))(0.1 + 0.2)


@pytest.mark.parametrize("given", ["one", 1j, [[1], [1, 2]]])
def test_arguments_must_be_real(given):
    with pytest.raises(se.InputError, match="x must be a real number"):
        se.lambdify("x")(given)


@pytest.mark.parametrize("spread", [3, 30, 1000])
@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("Phi(x) + phi(x)**2/Phi(-x)", lambda u: mp.ncdf(u) + mp.npdf(u) ** 2 / mp.ncdf(-u)),
        ("exp(2*x)/(2 + exp(x))**2", lambda u: 1 / (2 * mp.exp(-u) + 1) ** 2),
    ],
    ids=["one term is 0/0", "all is inf/inf"],
)
def test_a_stretch_that_float64_loses_is_not_left_out(formula, wanted, spread):
    cuts = [-12 * spread, -30, -10, -3, 0, 3, 10, 30, 12 * spread]
    with mp.workdps(20):
        expected = mp.quad(lambda u: wanted(u) * mp.npdf(u, 0, spread), cuts)
    assert close(se.lambdify(se.expect(formula, variance="s**2"))(spread), expected)


@pytest.mark.parametrize(
    "keywords", [{"tau": -1}, {"tau": 1, "tau2": 4}, {"t": 1.5}, {"t": -1}, {"v": [1, 2]}], ids=str
)
def test_keywords_that_make_no_row_are_refused(keywords):
    functions = se.lambdify(se.amp("soft(x, tau)", prior="rademacher", delta=2, noise=0.1))
    with pytest.raises(se.InputError):
        functions.f_hat(3.0, **keywords)
