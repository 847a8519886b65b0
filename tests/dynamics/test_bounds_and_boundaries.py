"""States that end on a bound, and the boundaries and outcomes of a sweep."""

import re

import mpmath as mp
import pytest
from oracles import assert_digits

import se_symbolic as se

RELU_CORRELATION = "(sqrt(1 - c**2) + c*(pi - acos(c)))/pi"


def test_a_fixed_point_at_the_scale_itself_is_no_touch():
    found = se.fixed_points(se.custom("u_next = 0.6 + 0.4*u**2", start={"u": 0}), digits=10)
    assert [float(point["u"]) for point in found.fixed_points] == [1, 1.5]


@pytest.mark.parametrize(
    ("formula", "points", "multiplier"),
    [
        (f"0.1 + 0.9*{RELU_CORRELATION}", [1], 0.9),
        ("0.1 + 1.8*E(relu(W)*relu(c*W + sqrt(1 - c**2)*W2))", [1], 0.9),
        ("2/pi*asin(c)", [-1, 0, 1], 2 / mp.pi),
    ],
)
def test_a_correlation_is_bounded_by_its_own_formula(formula, points, multiplier):
    found = se.fixed_points(se.custom(f"c_next = {formula}", start={"c": 0.2}), digits=10)
    assert [round(float(point["c"]), 9) for point in found.fixed_points] == points
    assert_digits(found.reached.multiplier, multiplier, 10)


def test_a_multiplier_of_1_is_shown_as_marginal():
    found = se.fixed_points(se.custom(f"c_next = {RELU_CORRELATION}", start={"c": 0}), digits=8)
    assert "marginal" in repr(found) and not found.reached.stable


def test_the_multiplier_on_a_bound_where_a_double_integral_cancels():
    line = "c_next = (sb + E(tanh(W)*tanh(c*W + sqrt(1 - c**2)*W2)))/(sb + E(tanh(W)**2))"
    (found,) = se.sweep(se.custom(line, start={"c": 0.5}), vary={"sb": [0.1]})["multiplier"]
    slope, size = (
        mp.quad(lambda w, h=h: h(w) * mp.npdf(w), [-mp.inf, 0, mp.inf])
        for h in (lambda w: mp.sech(w) ** 4, lambda w: mp.tanh(w) ** 2)
    )
    assert_digits(found, slope / (0.1 + size), 6)


def test_a_boundary_across_which_the_state_changes_its_sign():
    magnet = se.custom("m_next = tanh(b*(m + h))", start={"m": -1})

    def boundary(**values):
        swept = se.sweep(magnet, vary=values)
        return [[tuple(map(float, place)) for place in pair] for pair in swept.boundary]

    # The fold is at h = 0.266. Below b = 1 the state passes through 0 smoothly.
    assert boundary(b=[2], h=[-0.5, 0, 0.5, 1]) == [[(2, 0), (2, 0.5)]]
    assert boundary(b=[0.5], h=[-0.5, 0, 0.25]) == boundary(b=[0.5], h=[-0.5, 0.25]) == []
    assert boundary(b=[0.5, 1.5, 2], h=[0]) == [[(0.5, 0), (1.5, 0)]]


def test_a_bound_that_changes_sides_with_the_parameter_is_no_edge():
    model = se.custom("x_next = sqrt(1 + a*x)", start={"x": 0.3})
    swept = se.sweep(model, vary={"a": [-0.5, -0.25, 0.25, 0.5]}, digits=8)
    for a, x in zip(swept["a"], swept["x"], strict=True):
        assert_digits(x, (float(a) + mp.sqrt(float(a) ** 2 + 4)) / 2, 8)
    assert swept.boundary == []
    assert_digits(se.solve(model, vary="a=0.3", so_that="x = 0.9")["a"], -mp.mpf(19) / 90, 15)


@pytest.mark.parametrize("start", [0.001, 0.01])
def test_a_first_order_line_is_found_from_a_small_start_and_a_critical_point_is_none(start):
    def boundary(b):
        model = se.custom(f"m_next = tanh({b}*m + h)", start={"m": start})
        return se.sweep(model, vary={"h": [-0.3, -0.1, 0.125, 0.3]}).boundary

    assert [[float(h) for (h,) in pair] for pair in boundary(2)] == [[-0.1, 0.125]]
    assert boundary(1) == []


def test_an_orbit_that_converges_too_slowly_to_tell_is_not_called_irregular():
    logistic = se.custom("x_next = r*x*(1 - x)", start={"x": 0.3})
    assert se.sweep(logistic, vary={"r": [3, 3.9]})["outcome"] == ["undecided", "irregular"]


def test_a_periodic_map_is_refused_until_its_state_is_bounded():
    line = "x_next = x + 0.2 - sin(x)/2"
    with pytest.raises(se.ComputationError, match="more than 500 fixed points"):
        se.fixed_points(se.custom(line, start={"x": 0}))
    found = se.fixed_points(se.custom(line, start={"x": 0}, assume=["x > -4", "x < 4"]), digits=12)
    assert_digits(found.reached["x"], mp.asin(0.4), 12)


def test_a_slow_variable_that_leaves_is_not_hidden_by_a_fast_one():
    lines = ["m_next = (exp(b*m) - 1)/(exp(b*m) + 2)", "y_next = y/2 + m + 1"]
    model = se.custom(lines, start={"m": 0.001, "y": 0})
    # The start lies in the basin of m = 0 only for b < 2.9985.
    below, above = se.sweep(model, vary={"b": [2.9, 2.9995]})["m"]
    assert below == 0 and above != 0


def test_a_corner_of_the_domain_is_listed_once():
    lines = ["u_next = E(tanh(1.2*v + sqrt(1.2*v)*W))", "v_next = 0.6*u/(1 + 0.6*u)"]
    found = se.fixed_points(se.custom(lines, start={"u": 0.1, "v": 0.1}, assume="u >= 0"), digits=8)
    assert found.fixed_points == (found.reached,)
    assert_digits(found.reached.multiplier, mp.sqrt(0.72), 8)


@pytest.mark.parametrize(
    ("formula", "guess", "x", "inverse"),
    [
        ("1 - exp(-a*x)", 1.5, "0.1", lambda x: -mp.log(1 - x) / x),
        ("a*(1 - (1 - x)**5)**2", 0.5, "0.3", lambda x: x / (1 - (1 - x) ** 5) ** 2),
    ],
)
def test_solve_keeps_to_a_branch_that_ends_nearby(formula, guess, x, inverse):
    model = se.custom(f"x_next = {formula}", start={"x": 1})
    with mp.workdps(30):
        assert_digits(
            se.solve(model, vary={"a": guess}, so_that=f"x = {x}")["a"], inverse(mp.mpf(x)), 20
        )


def test_tune_where_the_state_itself_is_0_at_its_least():
    model = se.custom("x_next = x/2 + (a - 0.7)**2", start={"x": 1})
    assert_digits(se.tune(model, vary="a", between=(0, 1), minimize="x", digits=10).value, 0.7, 10)


def _amplitude_retrieval(**keys):
    """With the posterior mean typed by hand, so that both variables of the state are searched."""
    return se.gamp(
        "x/(gain + tau2/gain)", "y*sign(p) - p", channel="abs(z)", prior="gaussian", **keys
    )


@pytest.mark.parametrize("delta", [0.6, 2, 3])
def test_the_state_0_where_the_step_has_no_jacobian(delta):
    found = se.fixed_points(_amplitude_retrieval(delta=delta), digits=8)
    origin = found.fixed_points[0]
    assert origin["sigma2"] == 0 and (found.reached is origin) == (delta < 3)
    assert_digits(origin.multiplier, 4 * delta / mp.pi**2, 8)


def test_the_basin_of_the_state_0():
    found = se.threshold(_amplitude_retrieval(), vary="delta", between=(2, 4), digits=8)
    q = mp.mpf("0.01")  # the start, which is a fixed point where g**2/(g**2 + T/delta) = q
    g, root = 2 / mp.pi * mp.asin(mp.sqrt(q)), mp.sqrt(q)
    T = 1 + q - 4 / mp.pi * root * (mp.sqrt(1 - q) + root * mp.asin(root))
    assert found.kind == "basin"
    assert_digits(found.value, q * T / (1 - q) / g**2, 8)


def test_tune_brackets_the_threshold_at_which_its_least_value_lies():
    model = se.custom(["x_next = a + tanh(2*x)", "cost = a - x/2"], start={"x": -2})
    with pytest.raises(se.ComputationError, match="at a threshold") as refusal:
        se.tune(model, vary="a", between=(-0.1, 1), minimize="cost")
    low, high = re.search(r"a = (\S+) and (\S+)\. ", str(refusal.value)).groups()
    u = mp.acosh(mp.sqrt(2))
    assert float(low) < mp.tanh(u) - u / 2 < float(high)


def test_an_orbit_that_sinks_toward_0_while_its_ray_turns_may_rise_again():
    model = se.spiked("soft(x, tau)", prior="bernoulli_rademacher(0.1)")
    swept = se.sweep(model, vary={"snr": [170, 200]}, digits=8)
    assert swept["outcome"] == ["fixed point", "diverged"]

    def moments(a):  # of soft(a + W, 1)
        sides = [
            (u * mp.ncdf(u) + mp.npdf(u), (1 + u**2) * mp.ncdf(u) + u * mp.npdf(u))
            for u in (a - 1, -a - 1)
        ]
        return sides[0][0] - sides[1][0], sides[0][1] + sides[1][1]

    a = mp.mpf(1)  # gain/tau
    for _ in range(100):
        square = (moments(a)[1] + 9 * moments(0)[1]) / 10
        a = mp.sqrt(170 / square) * moments(a)[0] / 10
    assert_digits(swept["multiplier"][0], square, 8)


def test_the_columns_at_the_state_0_are_those_of_the_ray_that_reaches_it():
    found = se.fixed_points(se.spiked("relu(x)", prior="bernoulli(0.2)", snr=10), digits=10)
    a = mp.mpf(1)  # gain/tau
    for _ in range(100):
        square = 0.2 * ((1 + a**2) * mp.ncdf(a) + a * mp.npdf(a)) + 0.4
        a = mp.sqrt(10 / square) * 0.2 * (a * mp.ncdf(a) + mp.npdf(a))
    assert_digits(found.reached["div_f"], 0.4 + 0.2 * mp.ncdf(a), 10)
