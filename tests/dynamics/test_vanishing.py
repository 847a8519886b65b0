"""Conditions and columns that vanish, or hold everywhere, at what `solve` and `tune` find."""

import mpmath as mp
import pytest
from oracles import assert_digits

import se_symbolic as se


def _model(*lines, **start):
    return se.custom(list(lines), start=start)


def test_a_condition_that_holds_over_a_stretch_has_no_one_solution():
    with pytest.raises(se.ComputationError, match="all around"):
        se.solve(_model("m_next = tanh(m/T)", m=0.5), vary="T=0.9", so_that="m = 0")


def test_a_condition_may_set_the_state_to_0():
    model = _model("m_next = tanh(m/2 + h - 0.2)", m=0.5)
    found = se.solve(model, vary="h=0.1", so_that="m = 0", digits=10)
    assert_digits(found["h"], mp.mpf("0.2"), 10)
    assert found.reached["m"] == 0


def test_a_condition_that_has_a_pole_at_the_multiplier_1():
    """An eigenvalue 5/6 solves z**2 - (0.9 + b)*z + b = 0."""
    model = _model("x_next = 0.9*x + b*(x - y)", "y_next = x", x=1, y=1)
    found = se.solve(model, vary="b=0.2", so_that="1/(1 - multiplier) = 6")
    assert_digits(found["b"], mp.mpf(1) / 3, 20)


def test_a_condition_may_hold_an_equality_in_a_mean():
    model = _model("X ~ bernoulli(p)", "x_next = x/2 + 1", x=0)
    found = se.solve(model, vary="p=0.5", so_that="x*E(X == 0) = 0.5", digits=10)
    assert_digits(found["p"], mp.mpf("0.75"), 10)


def test_the_logarithm_of_what_vanishes_at_the_optimum_is_unknown():
    lines = "m_next = tanh(m/2 + h)", "L = (m - 0.3)**2", "db = log(L)", "d = m - 0.3000001"
    best = se.tune(_model(*lines, m=0.5), vary="h", between=(-1, 2), minimize="L", digits=10)
    assert_digits(best.value, mp.atanh(mp.mpf("0.3")) - mp.mpf("0.15"), 10)
    assert (best.reached["L"], best.reached.unknown) == (0, ("db",))
    assert_digits(best.reached["d"], mp.mpf("-1e-7"), 10)


def test_the_logarithm_of_an_exact_recovery_loses_no_other_column():
    model = se.amp("soft(x, 1.2*tau)", prior="bernoulli_gaussian(0.1)", equations="db = log(mse)")
    (row,) = se.sweep(model, vary={"delta": [0.5]}).rows
    assert (row["outcome"], row["mse"], row["db"]) == ("fixed point", 0, None)


def test_a_dip_beside_a_kink():
    """x is max(1 - lam, 0)."""
    model = _model("x_next = soft(x/2 + 1/2, lam/2)", "L = (x - 0.1)**2 + 0.01/lam", x=0)
    best = se.tune(model, vary="lam", between=(0.01, 3), minimize="L", digits=10)
    exact = mp.findroot(lambda lam: 200 * lam**3 - 180 * lam**2 - 1, 0.9)
    assert_digits(best.value, exact, 10)


def test_the_best_step_lies_just_before_the_largest():
    model = _model("x_next = x - eta*x", "y_next = y - 100*eta*y", x=1, y=1)
    best = se.tune(model, vary="eta", between=(0, 0.02), minimize="multiplier", digits=10)
    assert_digits(best.value, mp.mpf(2) / 101, 10)


def test_a_column_that_jumps_at_the_solution_is_unknown():
    lines = "n = floor(3*x)", "hit = (x >= 1)", "pole = 1/(x - 1)", "half = floor(x + 0.5)"
    model = _model("x_next = x - (x - a)/10", *lines, "gap = abs(x - 1)", "y = exp(x)", x=0)
    reached = se.solve(model, vary="a=0.3", so_that="x = 1").reached
    assert (reached.unknown, reached["half"], reached["gap"]) == (("n", "hit", "pole"), 1, 0)
    assert_digits(reached["y"], mp.e, 20)
