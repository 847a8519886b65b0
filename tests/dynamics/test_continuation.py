"""Thresholds, optima and conditions whose values are known in closed form."""

import mpmath as mp
import pytest
import sympy as sp
from oracles import assert_digits, gaussian_mean
from random_dynamics import outcome

import se_symbolic as se

RICKER = se.custom("v_next = p*v*exp(-v)", start={"v": 0.5}, assume="v >= 0")
# The delayed Ricker map has a = b = log(p), and the eigenvalues solve z**2 - z + log(p) = 0.
DELAYED = se.custom(
    ["a_next = p*a*exp(-b)", "b_next = a"], start={"a": 0.3, "b": 0.2}, assume=["a >= 0", "b >= 0"]
)


@pytest.mark.parametrize("seed", range(12))
def test_thresholds_agree_with_long_iteration(seed):
    assert outcome(seed)[1] == "right"


@pytest.mark.parametrize("between", [(0.5, 8), (0, 12), (0.999999, 7.38906)])
def test_the_answer_does_not_depend_on_the_range(between):
    found = se.threshold(RICKER, vary="p", between=between)
    assert [each.kind for each in (found, *found.others)] == ["stability", "flip"]
    assert_digits(found.value, 1, 20)
    assert_digits(found.others[0].value, mp.exp(2), 20)


def test_a_corner_of_two_edges_and_a_complex_pair():
    found = se.threshold(DELAYED, vary="p", between=(0.5, 3.2), digits=15)
    assert [each.kind for each in (found, *found.others)] == ["stability", "oscillation"]
    assert_digits(found.value, 1, 15)
    assert_digits(found.others[0].value, mp.e, 15)


def test_a_pitchfork_on_the_whole_line():
    model = se.custom("m_next = E(tanh(p*m + W/2))", start={"m": 0.3})
    found = se.threshold(model, vary="p", between=(0.5, 3))
    assert (found.kind, found.others) == ("stability", ())
    assert_digits(found.value, 1 / gaussian_mean(lambda x: mp.sech(x / 2) ** 2), 20)


def test_a_jump_of_the_map_is_refused_with_its_place():
    model = se.custom("a_next = where(a < 1, a/2 + p, 5)", start={"a": 0})
    with pytest.raises(se.ComputationError, match=r"between p = 0\.(4999|5)"):
        se.threshold(model, vary="p", between=(0.1, 0.9))


def test_points_are_certified_and_none_is_missing():
    found = se.fixed_points(se.custom("a_next = a**2 - 1/2", start={"a": 0}), digits=40)
    assert found.accuracy == "certified" and "Enclosures show" in found.searched
    for point, sign in zip(found.fixed_points, (-1, 1), strict=True):
        assert_digits(point["a"], (1 + sign * mp.sqrt(3)) / 2, 40)
        assert_digits(point.multiplier, abs(1 + sign * mp.sqrt(3)), 40)
    point = se.fixed_points(DELAYED, parameters={"p": 2}).reached
    assert_digits(point.multiplier, mp.sqrt(mp.log(2)), 20)


def test_a_point_far_beyond_the_scan_is_not_the_edge():
    model = se.custom("v_next = v/2 + exp(-1000)", start={"v": 1}, assume="v >= 0")
    point = se.fixed_points(model).reached
    assert not point.on_edge
    assert_digits(point["v"], 2 * mp.exp(-1000), 20)


def test_a_narrow_minimum_beside_a_broad_one():
    lines = ["v_next = v/2 + p", "cost = (v - 8)**2/100 - exp(-log(50*v)**2)"]
    found = se.tune(
        se.custom(lines, start={"v": 1}, assume="v > 0"), vary="p", between=(0, 10), minimize="cost"
    )

    def slope(v):
        return (v - 8) / 50 + 2 * mp.log(50 * v) / v * mp.exp(-(mp.log(50 * v) ** 2))

    assert_digits(found.value, mp.findroot(slope, (0.019, 0.021), solver="anderson") / 2, 20)


def test_solve_with_the_multiplier_and_with_no_state():
    found = se.solve(RICKER, vary="p=5", so_that="multiplier = 1/2")
    assert_digits(found["p"], mp.exp(1.5), 20)
    a, b = sp.symbols("a b")
    plain = se.custom("tilt = E((a + b*W)**2) - 5")
    found = se.solve(plain, vary={a: 1.2, b: 1.7}, so_that=["tilt = 0", sp.Eq(b, 2 * a)])
    assert_digits(found["b"], 2, 20)
    assert found.reached["tilt"] == 0


@pytest.mark.parametrize(
    ("vary", "so_that", "error", "words"),
    [
        ("p", "v = 1", se.InputError, "NAME=GUESS"),
        ("p=2", ["v = 1", "v = 2"], se.InputError, "as many"),
        ("p=2", "v > 1", se.InputError, "equals sign"),
        ("p=2", "v = -1", se.ComputationError, "[Gg]uess"),
    ],
)
def test_solve_names_what_is_wrong(vary, so_that, error, words):
    with pytest.raises(error, match=words):
        se.solve(RICKER, vary=vary, so_that=so_that)


def test_the_bifurcation_diagram_has_both_kinds_of_branch():
    (axes,) = se.threshold(RICKER, vary="p", between=(0.5, 3), digits=5).figure().axes
    curves = [(line.get_linestyle(), *line.get_data()) for line in axes.lines[:-1]]
    assert {style for style, _, _ in curves} == {"-", "--"}
    assert all(
        v < 1e-9 or abs(v - mp.log(p)) < 1e-5
        for _, x, y in curves
        for p, v in zip(x, y, strict=True)
    )


def test_a_point_beyond_the_scan_is_no_divergence():
    with pytest.raises(se.ComputationError, match="does not diverge"):
        se.fixed_points(se.custom("a_next = a/2 + exp(100)", start={"a": 1}))
    found = se.fixed_points(se.custom("a_next = a/2 + 1e40", start={"a": 1}))
    assert_digits(found.reached["a"], "2e40", 20)
