"""Branches that cross and exchange their stability, and starts that lie beside them."""

import mpmath as mp
import pytest
from oracles import assert_digits

import se_symbolic as se

ERF_CORRELATION = "c_next = (sb + 2/pi*asin(2*c/3))/(sb + 2/pi*asin(2/3))"
ERF_NETWORK = ["q_next = sb + 4/pi*asin(2*q/(1 + 2*q))", "k_next = sb + 4/pi*asin(2*k/(1 + 2*q))"]


def _only_threshold(lines, start, name, between, kind="stability"):
    found = se.threshold(se.custom(lines, start=start), vary=name, between=between, digits=15)
    assert (found.kind, found.others) == (kind, ())
    return found.value


@pytest.mark.parametrize("between", [(0.01, 0.5), (0.05, 0.2), (0, 0.5)])
def test_a_shallow_crossing_is_not_taken_for_one_branch(between):
    value = _only_threshold(ERF_CORRELATION, {"c": 0.5}, "sb", between)
    with mp.workdps(30):  # where the slope at c = 1 is 1
        assert_digits(value, (4 / mp.sqrt(5) - 2 * mp.asin(mp.mpf(2) / 3)) / mp.pi, 15)


@pytest.mark.parametrize("between", [(0.01, 1), (0.3, 0.35), (0.2, 0.5)])
def test_a_crossing_in_two_variables(between):
    value = _only_threshold(ERF_NETWORK, {"q": 1, "k": 0.5}, "sb", between)
    with mp.workdps(30):  # the slope in k at k = q is 8/(pi*sqrt(1 + 4*q))
        q = ((8 / mp.pi) ** 2 - 1) / 4
        assert_digits(value, q - 4 / mp.pi * mp.asin(2 * q / (1 + 2 * q)), 15)


def test_a_pitchfork_that_breaks_an_exchange_of_two_variables():
    lines = [
        "x_next = 1 + (x + y)/5 + tanh(a*(x - y))/2",
        "y_next = 1 + (x + y)/5 - tanh(a*(x - y))/2",
    ]
    assert_digits(_only_threshold(lines, {"x": 1, "y": 0}, "a", (0.6, 1.7)), 1, 15)


@pytest.mark.parametrize("offspring", ["1 - p + p*u**2", "exp(-2*p*(1 - u))", "(1 - p + p*u)**2"])
def test_a_branching_process_survives_past_one_child_on_average(offspring):
    assert_digits(_only_threshold(f"u_next = {offspring}", {"u": 0}, "p", (0.2, 0.9)), 0.5, 15)


@pytest.mark.parametrize("gain", ["1.14", "1.8"])
def test_a_fold_whose_jump_is_small_beside_the_state(gain):
    line = f"x_next = a + 30 + tanh({gain}*30*(x - 30))/30"
    value = _only_threshold(line, {"x": 26}, "a", (-1.8, 2.4), "fold")
    with mp.workdps(30):
        u = mp.acosh(mp.sqrt(gain))
        assert_digits(value, (mp.tanh(u) - u / mp.mpf(gain)) / 30, 15)


@pytest.mark.parametrize(
    ("lines", "start", "between", "expected"),
    [
        (
            [
                "u = x - 1 + 0.58*(a - 2.68)",
                "x_next = x - u + (1 + 0.43*(a - 2.68))*u/(1 + 9.88*u)",
            ],
            {"x": 4},
            (2.23, 2.74),
            "2.68",
        ),
        (
            [
                "u = x - 10",
                "x_next = 10 + (1 + 0.33*(a - 1.82))*u/(1 + 5.45*u) + 0.2*(y - 1 - a)*u",
                "y_next = 1 + a + 0.3*(y - 1 - a)",
            ],
            {"x": 13, "y": 2.5},
            (1.74, 1.88),
            "1.82",
        ),
    ],
)
def test_branches_that_part_by_less_than_a_search_resolves(lines, start, between, expected):
    """The slope at u = 0 is the factor in front."""
    with mp.workdps(30):
        assert_digits(_only_threshold(lines, start, "a", between), mp.mpf(expected), 15)


@pytest.mark.parametrize(
    ("formula", "start", "expected"),
    [
        ("x + 0.3*(a*x - x**3)", 0.5, [(0, "stability")]),
        ("x + 0.3*((a - 0.0001)*x - x**3)", 0.5, [(0.0001, "stability")]),
        ("x + 0.1*(a - x**2)", 1, [(0, "fold")]),
        ("x - 0.3*(x - a)*(x + a)", 1.5, [(0, "stability")]),
        ("x - 0.3*(x - a)*(x - a**2)", 1.5, [(0, "stability"), (1, "stability")]),
        ("x*exp(a*(1 - x))", 0.5, [(0, "stability")]),
    ],
)
def test_normal_forms_with_their_threshold_at_or_beside_0(formula, start, expected):
    model = se.custom(f"x_next = {formula}", start={"x": start})
    found = se.threshold(model, vary="a", between=(-0.7, 1.15), digits=10)
    assert [(round(float(t.value), 10), t.kind) for t in (found, *found.others)] == expected


@pytest.mark.parametrize("start", ["0.01", "0.0001"])
def test_a_small_start_leaves_0_before_that_loses_its_stability(start):
    """The three-state Potts model, whose transition is of first order."""
    line = "m_next = (exp(b*m) - 1)/(exp(b*m) + 2)"
    value = _only_threshold(line, {"m": start}, "b", (1, 4), "basin")
    with mp.workdps(40):  # where the start is itself a fixed point
        m = mp.mpf(start)
        assert_digits(value, mp.log((1 + 2 * m) / (1 - m)) / m, 15)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["u_next = 1 - exp(-c*v)", "v_next = 1 - exp(-2*u)"], 0.25),
        (["u_next = E(tanh(c*v + sqrt(c*v)*W))", "v_next = c*u/(2 + c*u)"], 2),
    ],
)
def test_two_blocks_that_feed_each_other_do_not_flip(lines, expected):
    """The product of their slopes at 0 is 1."""
    value = _only_threshold(lines, {"u": 0.1, "v": 0.1}, "c", (0.2, 3))
    with mp.workdps(30):
        assert_digits(value, mp.sqrt(expected), 15)


def test_a_start_that_is_a_fixed_point_at_one_value_makes_one_threshold():
    assert _only_threshold("m_next = tanh(2*m + h)", {"m": 0}, "h", (-1, 1), "basin") == 0


def test_the_default_overlap_stands_for_a_vanishing_one_and_a_given_one_for_itself():
    prior = "discrete([(2, 0.2), (-1/2, 0.8)])"
    seeded, given = (
        se.threshold(
            se.spiked("mmse", prior=prior, **start), vary="snr", between=(0.5, 1.5), digits=8
        )
        for start in ({}, {"start": {"overlap": 0.01, "sigma2": 0.01}})
    )
    assert_digits(seeded.value, 1, 8)  # 1/rho**2
    assert "slightly before" in seeded.notes[0] and given.kind == "basin"

    def overlap(s):
        def estimate(x, w):
            odds = mp.exp(2.5 * (s * x + mp.sqrt(s) * w) - 1.875 * s) / 4
            return (2 * odds - 0.5) / (odds + 1)

        return mp.quad(
            lambda w: 0.4 * (estimate(2, w) - estimate(-0.5, w)) * mp.npdf(w), [-12, 0, 12]
        )

    assert_digits(given.value, mp.findroot(lambda snr: overlap(snr / 100) - 0.01, 1), 8)
