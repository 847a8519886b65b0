"""Steps with a square root and a state of no assumed sign."""

import mpmath as mp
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
