"""Orbits that turn slowly, and states whose domain has several stretches."""

import mpmath as mp
import pytest
from oracles import assert_digits

import se_symbolic as se


def _heavy_ball(**values):
    """Eigenvalues solve z**2 - (1 + b - eta)*z + b = 0, so a complex pair has size sqrt(b)."""
    lines = ["x_next = x - eta*x + b*(x - y)", "y_next = x"]
    return se.custom(lines, start={"x": 1, "y": 1}, parameters=values)


def test_a_slow_spiral_is_not_irregular():
    vary = {"eta": [0.0001, 0.001, 0.1], "b": [0.99, 0.996, 1.004]}
    for row in se.sweep(_heavy_ball(), vary=vary, digits=6).rows:
        if row["b"] < 1:
            assert (row["outcome"], row["x"]) == ("fixed point", 0)
        else:
            assert row["outcome"] in ("diverged", "undecided")


def test_a_flip_just_after_a_complex_pair_turns_real():
    found = se.threshold(_heavy_ball(b=0.99), vary="eta", between=(0.001, 5), digits=12)
    assert (found.kind, found.others) == ("flip", ())
    assert_digits(found.value, 2 * (1 + mp.mpf("0.99")), 12)


@pytest.mark.parametrize(
    ("lines", "start"),
    [
        (["x_next = 1 - 1.4*x**2 + y", "y_next = 0.3*x"], 0.1),  # Hénon's chaos
        (["x_next = 2.1*x*(1 - y)", "y_next = x"], 0.3),  # an invariant circle
    ],
)
def test_an_orbit_that_never_settles_is_irregular(lines, start):
    assert se.fixed_points(se.custom(lines, start={"x": start, "y": start})).outcome == "irregular"


def test_a_fixed_point_at_an_end_between_two_stretches():
    """E tanh(s + sqrt(s)*W) is s - s**2 + ..., so the step is D*q + (3 - D**2)*q**2 + ..."""
    lines = ["s = D*q + 3*q**2", "q_next = E(tanh(s + sqrt(s)*W))"]
    model = se.custom(lines, start={"q": 1e-6})
    reached = se.fixed_points(model, parameters={"D": 0.5}, digits=8).reached
    assert reached["q"] == 0
    assert_digits(reached["multiplier"], 0.5, 8)
    assert_digits(se.threshold(model, vary="D", between=(0.2, 2), digits=8).value, 0.999998, 8)


def test_an_orbit_that_passes_to_another_stretch():
    found = se.fixed_points(se.custom("x_next = -sqrt(x**2 - 1)/2 - 2", start={"x": 2}), digits=12)
    assert_digits(found.reached["x"], (-8 - mp.sqrt(13)) / 3, 12)


def test_a_basin_of_the_default_start_says_so():
    model = se.spiked("mmse", prior="discrete([(3, 0.1), (-1/3, 0.9)])")
    found = se.threshold(model, vary="snr", between=(0.9, 1.1), digits=4)
    assert found.kind == "basin"
    assert "default" in found.notes[0]
