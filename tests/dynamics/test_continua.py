"""Orbits that end on a continuum of fixed points, where Newton's method would give other digits."""

import pytest

import se_symbolic as se

FACTORING = ["a_next = a - eta*(a*b - 1)*b", "b_next = b - eta*(a*b - 1)*a"], {"a": 0.01, "b": 0.02}


def _found(lines, start):
    return se.fixed_points(se.custom(lines, start=start), digits=8)


@pytest.mark.parametrize(
    ("lines", "start"),
    [
        (["x_next = (x + y)/2", "y_next = sqrt(x*y)"], {"x": 1, "y": 2}),  # the diagonal
        (["x_next = (2*x + y)/3", "y_next = (x + 2*y)/3"], {"x": 1, "y": 0}),
        (["s_next = s - 0.3*s*i", "i_next = 0.9*i + 0.3*s*i"], {"s": 0.99, "i": 0.01}),
        (["x_next = x + relu(1 - x - y)/2", "y_next = y + relu(1 - x - y)/4"], {"x": 0, "y": 0}),
        (["x_next = x + relu(1 - x)/2"], {"x": 0}),  # it nears 1, and every x past that is fixed
        (["x_next = x - soft(x, 1)/2"], {"x": 3}),
        (["a_next = a + (b - a)/5", "b_next = b + (a - b)/5"], {"a": 1, "b": 3}),
        (["x_next = min(x + 1, max(x, 3))"], {"x": -5}),
    ],
)
def test_an_orbit_that_ends_on_a_continuum_has_no_digits(lines, start):
    found = _found(lines, start)
    assert (found.outcome, found.reached, found.continuum) == ("continuum", None, True)


def test_rounding_on_a_continuum_is_no_cycle():
    """On a*b = 1 the other eigenvalue is 1 - eta*(a**2 + b**2), which is above -1 here."""
    model = se.custom(FACTORING[0], start=FACTORING[1])
    rows = se.sweep(model, vary={"eta": [0.01, 0.5117, 0.511733, 0.5118, 0.9]}).rows
    assert {row["outcome"] for row in rows} == {"continuum"}
    with pytest.raises(se.ComputationError, match="continuum"):
        se.threshold(model, vary="eta", between=(0.1, 1.3))


@pytest.mark.parametrize(
    ("lines", "start", "limit"),
    [
        (["x_next = x - x**5", "y_next = y/2 + 1"], {"x": 0, "y": 0}, (0, 2)),
        (
            ["x_next = x - (x - 1)/10**12", "y_next = y - (y - 1)/10**12"],
            {"x": 1.1, "y": 1.1},
            (1, 1),
        ),
    ],
)
def test_a_slope_near_1_makes_no_continuum(lines, start, limit):
    reached = _found(lines, start).reached
    assert (round(reached["x"], 8), round(reached["y"], 8)) == limit
