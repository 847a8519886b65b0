"""Steps with a square root, which may hide a kink, a bound or the lack of a Jacobian."""

import mpmath as mp
import pytest
from oracles import assert_digits

import se_symbolic as se


def _at_zero(lines, start, **parameters):
    found = se.fixed_points(se.custom(lines, start=start, parameters=parameters), digits=10)
    return min(found.fixed_points, key=lambda point: sum(abs(point[name]) for name in start))


def test_a_kink_under_a_root_has_the_slope_of_its_sides():
    """Near 0 the step is g*|s|."""
    line = "s_next = g*sqrt(E(erf(sqrt(pi)*s*W/2)**2))"
    assert_digits(_at_zero(line, {"s": 1}, g=0.8).multiplier, mp.mpf("0.8"), 10)


def test_thresholds_beside_a_kink_under_a_root():
    """The other point has x**2 = 1 - 1/a**2, and the slope 2 - a**2."""
    model = se.custom("x_next = a*sqrt(x**2 - x**4)", start={"x": 0.5})
    found = se.threshold(model, vary="a", between=(0.5, 1.8), digits=10)
    assert [each.kind for each in (found, *found.others)] == ["stability", "flip"]
    assert_digits(found.value, mp.mpf(1), 10)
    assert_digits(found.others[0].value, mp.sqrt(3), 10)


def test_a_point_at_0_that_is_measured_from_a_bound_has_no_digits():
    point = _at_zero("x_next = x*sqrt(x + 0.3)", {"x": 0.1})
    assert point["x"] == 0
    assert_digits(point.multiplier, mp.sqrt(mp.mpf("0.3")), 10)


def test_a_running_mean_of_squares_is_bounded_by_0():
    """RMSProp on x**2/2. At 0 the eigenvalues are 1 - 0.01/0.1 for x, and b for v."""
    lines = ["v_next = b*v + (1 - b)*x**2", "x_next = x - 0.01*x/(sqrt(v) + 0.1)"]
    point = _at_zero(lines, {"x": 1, "v": 1}, b=0.95)
    assert (point["x"], point["v"]) == (0, 0)
    assert_digits(point.multiplier, mp.mpf("0.95"), 10)


def test_the_sign_of_one_case_is_no_condition_of_the_whole():
    lines = ["X ~ rademacher", "s_next = sqrt(E((soft(X + s*W, a*s) - X)**2))"]
    assert "This holds for s != 0." in str(se.derive(se.custom(lines, start={"s": 1})))


@pytest.mark.parametrize(("a", "b"), [("-2", "5"), ("-0.5", "2.65"), ("0.5", "1.25")])
def test_the_multiplier_where_mean_and_deviation_vanish_together(a, b):
    """The step scales with the state, so it keeps a ray r = m/sqrt(q)."""
    lines = [f"m_next = {a}*E(relu(m + sqrt(q)*W))", f"q_next = {b}*E(relu(m + sqrt(q)*W)**2)"]

    def factor(r):
        return mp.mpf(b) * ((1 + r * r) * mp.ncdf(r) + r * mp.npdf(r))

    ray = mp.findroot(
        lambda r: mp.mpf(a) * (r * mp.ncdf(r) + mp.npdf(r)) - r * mp.sqrt(factor(r)), 0
    )
    point = _at_zero(lines, {"m": 0, "q": 1})
    assert_digits(point.multiplier, factor(ray), 10)
    assert point.stable == (factor(ray) < 1)


def test_the_multiplier_where_two_variances_vanish_together():
    lines = ["a_next = a*b/(a + b) + 0.3*a", "b_next = 0.2*a + 0.1*b"]
    model = se.custom(lines, start={"a": 1, "b": 3}, assume=["a > 0", "b > 0"])
    ratio = mp.findroot(lambda r: r * (r / (1 + r) + mp.mpf("0.3")) - (2 + r) / 10, 0.4)
    assert_digits(se.fixed_points(model).reached.multiplier, (2 + ratio) / ratio / 10, 20)


@pytest.mark.parametrize(("root", "ratio"), [("sqrt(q)", "m/sqrt(q)"), ("q", "m**2/q")])
def test_a_ratio_of_vanishing_variables_has_no_limit(root, ratio):
    lines = [f"m_next = 0.8*m/sqrt(1 + {root})", "q_next = 0.3*q + m**2"]
    model = se.custom([*lines, f"c = {ratio}", "z = 1 + m + q"], start={"m": 0.1, "q": 1})
    found = se.fixed_points(model, digits=6)
    assert (found.reached["c"], found.reached.unknown) == (None, ("c",))
    assert_digits(found.reached["z"], mp.mpf(1), 6)
    assert "unknown" in str(found)


def test_a_root_in_a_condition_does_not_move_the_state():
    model = se.custom("x_next = a*cos(x)", start={"x": 0.5})
    found = se.solve(model, vary="a=0.7", so_that="sqrt(1 - x**2) = 0.8", digits=12)
    assert_digits(found["a"], mp.mpf("0.6") / mp.cos(mp.mpf("0.6")), 12)


@pytest.mark.parametrize("assume", [[], ["th >= 0"]])
def test_the_best_threshold_of_a_lasso_that_carries_it_as_a_variable(assume):
    lines = ["X ~ bernoulli_gaussian(0.1)", "tau = sqrt(2*v)", "snr = th/tau"]
    lines += ["mse = E((soft(X + tau*W, th) - X)**2)", "v_next = mse", "th_next = a*sqrt(2*mse)"]
    model = se.custom(lines, start={"v": 0.1, "th": 0.5}, assume=assume)
    best = se.tune(model, vary="a", between=(0.8, 2), minimize="multiplier", digits=8)

    def risk(a):
        return (1 + a * a) / 10 + ((1 + a * a) * mp.ncdf(-a) - a * mp.npdf(a)) * 18 / 10

    assert_digits(best.value, mp.findroot(lambda a: mp.diff(risk, a), 1.1), 8)
