"""Variables and columns that vanish at a fixed point, and orbits that turn round one."""

import mpmath as mp
import pytest
from oracles import assert_digits

import se_symbolic as se

HEAVY_BALL = ["x_next = x - eta*x + b*(x - y)", "y_next = x"], {"x": 1, "y": 1}
AVERAGED = ["m_next = (m + x - 2)/2", "x_next = x - eta*m"], {"m": 0, "x": 0}


def _model(lines, start, **parameters):
    return se.custom(lines, start=start, parameters=parameters)


@pytest.mark.parametrize("least", ["1", "1e9", "1e-9"])
def test_a_velocity_that_the_position_waits_for(least):
    """The Jacobian has complex eigenvalues, and the determinant 0.91."""
    lines = [f"m_next = 0.9*m + x - {least}", "x_next = x - 0.01*m"]
    reached = se.fixed_points(_model(lines, {"m": 0, "x": 0.5}), digits=12).reached
    assert reached["m"] == 0
    assert_digits(reached["x"], mp.mpf(least), 12)
    assert_digits(reached.multiplier, mp.sqrt(mp.mpf("0.91")), 12)


def test_a_gradient_is_0_at_the_minimum():
    reached = se.fixed_points(_model(["g = x**2 - 2", "x_next = x - g/10"], {"x": 0.5})).reached
    assert reached["g"] == 0
    assert_digits(reached["x"], mp.sqrt(2), 20)


def test_adam_rests_at_a_minimum_off_0():
    lines = ["m_next = 0.9*m + 0.1*(x - 1)", "v_next = 0.99*v + 0.01*(x - 1)**2"]
    lines += ["x_next = x - 0.01*m/(sqrt(v) + 0.1)"]
    reached = se.fixed_points(_model(lines, {"m": 0, "v": 0, "x": 0}), digits=10).reached
    assert (reached["m"], reached["v"]) == (0, 0)
    assert_digits(reached["x"], mp.mpf(1), 10)


def test_searches_along_a_branch_at_rest():
    """The eigenvalues solve z**2 - 3*z/2 + (1 + eta)/2 = 0, and meet at eta = 1/8."""
    model = _model(*AVERAGED)
    found = se.threshold(model, vary="eta", between=(0.1, 2), digits=10)
    assert found.kind == "oscillation"
    assert_digits(found.value, mp.mpf(1), 10)
    best = se.tune(model, vary="eta", between=(0.01, 0.9), minimize="multiplier", digits=10)
    assert_digits(best.value, mp.mpf(1) / 8, 10)
    assert_digits(best.reached.multiplier, mp.mpf(3) / 4, 10)


def test_the_best_momentum_lies_at_a_corner():
    model = _model(*HEAVY_BALL, eta=0.1)
    best = se.tune(model, vary="b", between=(0, 0.95), minimize="multiplier")
    rate = 1 - mp.sqrt(mp.mpf("0.1"))
    assert_digits(best.value, rate**2, 20)
    assert_digits(best.reached.multiplier, rate, 20)


def test_a_short_flat_stretch_is_no_corner():
    model = _model("x_next = x/2 + 1 + relu(abs(a - 0.3) - 0.001)", {"x": 1})
    with pytest.raises(se.ComputationError, match="no more digits"):
        se.tune(model, vary="a", between=(0.01, 1), minimize="x")


def test_an_orbit_that_keeps_its_area_reaches_no_point():
    rows = se.sweep(_model(*HEAVY_BALL, b=1), vary="eta=0.01:0.2:20").rows
    assert {row["outcome"] for row in rows} <= {"irregular", "undecided", "cycle"}


def test_a_growing_spiral_diverges():
    assert se.fixed_points(_model(*HEAVY_BALL, eta=0.1, b=1.1)).outcome == "diverged"


def test_adam_loses_its_stability_on_the_edge():
    """At v = 0 it is momentum with the step 0.1*eta/0.01, which flips at 2*(1 + 0.9)."""
    lines = ["n = 0.9*m + 0.1*(x - 1)", "w = 0.99*v + 0.01*(x - 1)**2", "m_next = n", "v_next = w"]
    lines += ["x_next = x - eta*n/(sqrt(w) + 0.01)"]
    start = {"m": 0, "v": 0, "x": 0}
    found = se.threshold(_model(lines, start), vary="eta", between=(0.3, 0.382), digits=10)
    assert_digits(found.value, mp.mpf("0.38"), 10)
    assert se.fixed_points(_model(lines, start, eta=0.382), digits=6).reached is None


def test_rounding_onto_an_unstable_point_does_not_reach_it():
    """At x = 1 and v = 0 the slope in x is 1 - 0.01/1e-4."""
    lines = ["v_next = 0.9*v + 0.1*(x - 1)**2", "x_next = x - 0.01*(x - 1)/sqrt(v + 1e-8)"]
    assert se.fixed_points(_model(lines, {"x": 0, "v": 1}), digits=6).reached is None


def test_the_sign_of_a_gradient_at_rest_has_no_digit():
    model = _model(["x_next = x - (x**2 - a)/10", "s = sign(x**2 - a)"], {"x": 1})
    assert set(se.sweep(model, vary="a=2:3:8")["s"]) <= {None, 0}
