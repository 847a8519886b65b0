"""Folds between values that look alike, and fixed points beside kinks and jumps."""

import mpmath as mp
import numpy as np
import pytest
from oracles import assert_digits
from scipy.optimize import minimize_scalar

import se_symbolic as se


def _map(formula, start):
    return se.custom(f"x_next = {formula}", start={"x": start})


@pytest.mark.parametrize("noise", [0.14, 0.148])
def test_the_first_of_two_folds_near_a_cusp(noise):
    """At a fixed point delta = mmse(tau2)/(tau2 - noise), so the fold is a maximum of that."""
    w, weights = np.polynomial.hermite_e.hermegauss(200)

    def delta(tau2):
        mmse = 1 - weights @ np.tanh(1 / tau2 + w / np.sqrt(tau2)) / np.sqrt(2 * np.pi)
        return mmse / (tau2 - noise)

    fold = -minimize_scalar(lambda tau2: -delta(tau2), bounds=(0.34, 0.7)).fun
    model = se.amp("mmse", prior="rademacher", noise=noise)
    found = se.threshold(model, vary="delta", between=(0.4, 0.9), digits=7)
    assert_digits(found.value, fold, 7)


@pytest.mark.parametrize("scale", [1, 10, 30])
def test_a_fold_whose_jump_is_small_beside_the_state(scale):
    model = _map(f"a + 5 + tanh(1.1*{scale}*(x - 5))/{scale}", 1)
    slope = mp.mpf(11) / 10
    u = mp.acosh(mp.sqrt(slope))
    found = se.threshold(model, vary="a", between=(-1, 1.1), digits=12)
    assert_digits(found.value, (mp.tanh(u) - u / slope) / scale, 12)


@pytest.mark.parametrize(
    ("formula", "start", "points", "reached"),
    [
        ("x/2 + 1 + where(x > 2.001, 0.01, 0)", 0, [(2, 0.5), (2.02, 0.5)], 2),
        ("x + abs(x - 2)/2 - 1e-9", 1, [(2 - 2e-9, 0.5), (2 + 2e-9, 1.5)], 2 - 2e-9),
        ("3*relu(x)/(1 + 2*x**2)", 2, [(0, 3), (1, 1 / 3)], 1),
        ("1 + where(x > 1, 2, 1/8)*(1 - x)", 1.1, [(1, 0.5)], 1),  # the sides take turns
        ("min(x, 0)/10 - 2*relu(x)", 1, [(0, 0.1)], 0),  # one side leads to the other
    ],
)
def test_points_at_and_beside_a_break(formula, start, points, reached):
    found = se.fixed_points(_map(formula, start), digits=12)
    listed = [(float(point["x"]), float(point.multiplier)) for point in found.fixed_points]
    assert np.allclose(listed, points, rtol=1e-12, atol=0)
    assert float(found.reached["x"]) == pytest.approx(reached, rel=1e-12)


@pytest.mark.parametrize(
    "formula", ["x + (x - 1)**2/4", "x + abs(x - 1/3)/4", "x/2 + where(x < 2, 1, 0.9)"]
)
def test_a_point_that_the_last_digit_decides_is_refused(formula):
    with pytest.raises(se.ComputationError, match="cannot tell if they exist"):
        se.fixed_points(_map(formula, 0))


def test_a_cleared_stretch_is_not_rounded_past_a_point():
    said = se.fixed_points(_map("x + abs(x - 2)/2 - 1e-9", 1)).searched.partition("missing")[2]
    assert " 2," not in said and "from 2 " not in said


def test_an_orbit_just_past_a_flip_creeps():
    assert "slowly" in str(se.fixed_points(_map("3.0001*x*(1 - x)", 0.2)))


def test_a_point_on_a_kink_in_the_plane_is_listed_once():
    lines = ["x_next = tanh(2*x - y/2)", "y_next = y/2 + abs(x)/4"]
    found = se.fixed_points(se.custom(lines, start={"x": -0.01, "y": -1}), digits=8)
    (origin,) = [point for point in found.fixed_points if not point["x"]]
    assert_digits(origin.multiplier, (5 + mp.sqrt(11)) / 4, 8)
