"""Thresholds on round numbers and at ends, states that pass 0, and orbits that swing."""

import pickle

import mpmath as mp
import pytest
from oracles import assert_digits

import se_symbolic as se

MAGNET = se.custom("m_next = tanh(b*m)", start={"m": 0.5})
LOGISTIC = se.custom("x_next = r*x*(1-x)", start={"x": 0.3})


def test_the_phase_transition_of_soft_thresholding():
    model = se.amp("soft(x, 1.5*tau)", prior="bernoulli_gaussian(0.1)")
    found = se.threshold(model, vary="delta", between=(0.2, 0.6), digits=10)
    off_support = 2 * (3.25 * mp.ncdf(-1.5) - 1.5 * mp.npdf(1.5))
    assert_digits(found.value, 0.1 * 3.25 + 0.9 * off_support, 10)


def test_thresholds_on_round_numbers():
    found = se.threshold(MAGNET, vary="b", between=(-3, 3))
    assert [float(each.value) for each in (found, *found.others)] == [-1, 1]


@pytest.mark.parametrize("between", [(0, 1), (1, 2)])
def test_a_threshold_at_an_end_is_named(between):
    with pytest.raises(se.ComputationError, match="multiplier is 1 at the end b = 1,"):
        se.threshold(MAGNET, vary="b", between=between)


def test_a_state_that_passes_zero_has_no_threshold():
    model = se.custom("x_next = x/2 + tanh(20*(a - 1))", start={"x": 0.1})
    with pytest.raises(se.ComputationError, match="no threshold"):
        se.threshold(model, vary="a", between=(1, 3))


@pytest.mark.parametrize("momentum", [0, 0.5])
def test_the_largest_step_of_gradient_descent(momentum):
    lines = [f"x_next = x - eta*(x - 1) + {momentum}*(x - y)", "y_next = x"]
    model = se.custom(lines, start={"x": 0, "y": 0})
    assert_digits(se.threshold(model, vary="eta", between=(0, 4)).value, 2 + 2 * momentum, 20)


def test_a_basin_where_one_variable_repeats_another():
    model = se.custom(["x_next = tanh(2*y + h)", "y_next = (x + y)/2"], start={"x": 0.1, "y": 0.1})
    found = se.threshold(model, vary="h", between=(-1, 1), digits=12)
    assert_digits(found.value, mp.atanh(0.1) - 0.2, 12)


@pytest.mark.parametrize("factor", [1.01, 3])
def test_a_growing_swing_diverges(factor):
    model = se.custom(f"x_next = -{factor}*x", start={"x": 1})
    assert se.fixed_points(model).outcome == "diverged"


@pytest.mark.parametrize(("line", "limit"), [("0.995*x", 0), ("0.999*x + 1", 1000)])
def test_a_slow_orbit_reaches_its_point(line, limit):
    model = se.custom([f"x_next = {line}", "y_next = y/2 + x"], start={"x": 1, "y": 0})
    assert float(se.fixed_points(model).reached["x"]) == limit


@pytest.mark.parametrize("step", ["1/x", "3 - x"])
def test_a_step_that_undoes_itself_is_a_cycle(step):
    assert se.fixed_points(se.custom(f"x_next = {step}", start={"x": 2})).outcome == "cycle"


def test_one_tiny_variable_feeds_the_next():
    model = se.custom(["x_next = x/2 + 1e-40", "y_next = y/2 + x"], start={"x": 1, "y": 1})
    assert_digits(se.fixed_points(model).reached["y"], mp.mpf(4) / 10**40, 12)


def test_a_velocity_at_rest_is_zero():
    lines = ["x_next = cos(x)/2 + a", "y_next = y/2 + x - x_next"]
    found = se.solve(se.custom(lines, start={"x": 1, "y": 1}), vary="a=0.3", so_that="x = 1")
    assert_digits(found["a"], 1 - mp.cos(1) / 2, 12)
    assert found.reached["y"] == 0


@pytest.mark.parametrize("factor", [0.9999, 1.001])
def test_a_slow_spiral_is_no_cycle(factor):
    model = se.custom([f"x_next = -{factor}*y", "y_next = x"], start={"x": 1, "y": 0})
    assert se.fixed_points(model).outcome != "cycle"


@pytest.mark.parametrize("best", [0, 0.3])
def test_a_column_that_vanishes_at_the_optimum_is_zero(best):
    model = se.custom(f"x_next = x/2 + (a - {best})**2", start={"x": 1})
    found = se.tune(model, vary="a", between=(-1, 2), minimize="x")
    assert (float(found.value), found.reached["x"]) == (best, 0)


@pytest.mark.parametrize(
    ("model", "vary", "so_that", "expected"),
    [
        (LOGISTIC, "r=2.5", "multiplier = 1", 3),
        (se.custom("x_next = x/2 + r", start={"x": 1}), "r=0", "x = 4", 2),
        (LOGISTIC, "r=0.5", "x = 0.5", 2),
        (se.custom("x_next = x/2 + r", start={"x": 1}), "r=1", "x = 5000", 2500),
    ],
)
def test_solve_at_a_flip_and_from_poor_guesses(model, vary, so_that, expected):
    assert_digits(se.solve(model, vary=vary, so_that=so_that)["r"], expected, 20)


def test_a_fixed_point_beside_a_kink_and_a_jump_that_is_none():
    beside = se.custom("x_next = 1 + (x - 1)/2 - relu(x - 1.00001)/4", start={"x": 3})
    (point,) = se.fixed_points(beside, digits=12).fixed_points
    assert_digits(point["x"], 1, 12)
    assert_digits(point.multiplier, 0.5, 12)
    jump = se.custom("x_next = x/2 + 2*Heaviside(1 - x)", start={"x": 3})
    assert not se.fixed_points(jump, digits=12).fixed_points


def test_the_results_of_a_search_can_be_pickled():
    swept = pickle.loads(pickle.dumps(se.sweep(LOGISTIC, vary={"r": [0.5, 2, 3.2]})))
    assert list(map(float, swept["x"][:2])) == [0, 0.5] and swept.boundary[-1][0] == (2,)


def test_two_points_stay_apart_at_one_digit():
    lines = ["x_next = x - 5*(x - 1)*(x - 1.06)", "y_next = y/2 + 1"]
    found = se.fixed_points(se.custom(lines, start={"x": 1.2, "y": 0}), digits=1)
    assert [point.stable for point in found.fixed_points] == [False, True]


def test_a_branch_that_stays_on_a_kink():
    model = se.custom("x_next = max(0, r*x - x**2)", start={"x": 0.1})
    assert_digits(se.threshold(model, vary="r", between=(-1, 2.5), digits=10).value, mp.mpf(1), 10)


def test_a_point_where_kinks_meet_is_stable_only_if_that_is_shown():
    """On the ray y = 0.37*x the first map multiplies by 1.05."""
    unit = "relu(1.05*x - 20*abs(y - 0.37*x))"
    narrow = se.custom([f"x_next = {unit}", f"y_next = 0.37*{unit}"], start={"x": 1, "y": 0})
    with pytest.raises(se.ComputationError, match="Several kinks"):
        se.fixed_points(narrow)
    lines = ["x_next = relu(0.5*x - 0.3*y)", "y_next = relu(0.5*y - 0.4*x)"]
    assert se.fixed_points(se.custom(lines, start={"x": 1, "y": 1})).reached.stable
