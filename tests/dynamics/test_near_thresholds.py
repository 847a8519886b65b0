"""Points and boundaries that a scan or a grid is too coarse to see."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from oracles import assert_digits

import se_symbolic as se
from se_symbolic.dynamics.diagrams import boundary_curve

SPARSE = se.amp("mmse", prior="bernoulli_gaussian(0.2)", delta=0.33, noise="1/10000")
BINARY = se.amp("mmse", prior="rademacher")


def test_stability_does_not_depend_on_the_digits_asked():
    model = se.custom("v_next = (1 - 1e-20)*v/(1 + v)", start={"v": 1}, assume="v >= 0")
    assert se.fixed_points(model, digits=4).reached.stable


def test_an_edge_lies_below_the_constants_inside_a_mean():
    lines = "share = E(tanh(v/(v + (1 + W**2)/10**100)))\nv_next = v/2"
    assert se.fixed_points(se.custom(lines, start={"v": 1}, assume="v >= 0")).reached["share"] == 0


def test_a_coarse_grid_has_no_boundary_within_one_branch():
    """AMP needs delta = 0.165 at this density. With less noise its error falls in proportion."""
    model = se.amp("mmse", prior="bernoulli_gaussian(r)", delta=0.1)
    assert se.sweep(model, vary={"r": [0.075, 0.225]}).boundary == []
    assert se.sweep(SPARSE, delta=1, vary={"noise": [1e-9, 1e-2]}).boundary == []
    assert len(se.sweep(SPARSE, vary={"delta": [0.3, 0.6]}).boundary) == 1


@pytest.mark.parametrize("excess", [9, 25])
def test_a_stable_point_beyond_the_scan_is_found_or_refused(excess):
    """It lies at the fourth power of the excess."""
    line = f"v_next = v*(1 + 1e-{excess})/(1 + v**0.25)"
    model = se.custom(line, start={"v": 0.1}, assume="v >= 0")
    if excess < 18:
        assert_digits(se.fixed_points(model, digits=6).reached["v"], f"1e-{4 * excess}", 6)
    else:
        with pytest.raises(se.ComputationError, match="too near an edge"):
            se.fixed_points(model, digits=6)


def test_a_step_with_no_value_beside_its_edge_is_refused():
    """A square orthogonal matrix and no noise leave tau2 = 0 at every state."""
    with pytest.raises(se.ComputationError):
        se.fixed_points(se.oamp("mmse", prior="rademacher", delta=1, spectrum="orthogonal"))


@pytest.mark.parametrize(
    ("model", "keys", "count"),
    [
        (BINARY, {"delta": 2, "vary": {"noise": [0, 0.005, 0.01, 0.1, 1]}}, 0),
        (BINARY, {"delta": 0.6, "vary": {"noise": [0, 1]}}, 1),
        (se.amp("mmse", prior="gaussian", noise=1e-6), {"vary": "delta=0.5:2:4"}, 0),
        (se.spiked("mmse", prior="rademacher"), {"vary": {"snr": [0.5, 2, 20, 200]}}, 1),
    ],
)
def test_a_branch_that_plunges_has_no_boundary(model, keys, count):
    """A binary MMSE is never steeper than 0.68 in the variance, so only a smaller delta has a fold.
    A Gaussian signal's fixed point is the one positive root of a quadratic."""
    assert len(se.sweep(model, **keys).boundary) == count


@pytest.mark.parametrize("excess", ["1e-7", "0", "-1e-7", "1e-12"])
def test_a_point_that_splits_from_zero(excess):
    a = 1 + sp.Rational(excess)
    model = se.custom("q_next = a*q*(1 - q)", start={"q": 0.3}, parameters={"a": a})
    found = se.fixed_points(model, digits=8)
    expected = sorted({0, float(1 - 1 / a)})
    assert [float(point["q"]) for point in found.fixed_points] == pytest.approx(
        expected, rel=1e-7, abs=0
    )
    assert found.reached is found.fixed_points[-1]


@pytest.mark.parametrize("a", ["2", "2 + 1e-14"])
def test_points_too_near_a_fold_to_tell_are_refused(a):
    model = se.custom("q_next = a*q**2/(1 + q**2)", start={"q": 2}, parameters={"a": a})
    with pytest.raises(se.ComputationError, match="all but meet"):
        se.fixed_points(model)


def test_a_diagram_places_a_jump_that_follows_a_plunge():
    """At a fixed point delta = mmse/(tau2 - noise), which is greatest at the fold."""
    w, weights = np.polynomial.hermite_e.hermegauss(120)
    snr = np.linspace(0.8, 3, 500)[:, None]
    mmse = (1 - np.tanh(snr + np.sqrt(snr) * w)) @ weights / weights.sum()
    fold = round(float((mmse / (1 / snr[:, 0] - 0.1)).max()), 5)
    grid = {"noise": [0.01, 0.2], "delta": [fold - 1e-4, fold + 1e-4]}
    (segment,) = boundary_curve(se.sweep(BINARY, vary=grid, digits=3))
    assert segment[:, 0] == pytest.approx([0.1, 0.1], abs=1e-3)


def _mixture_error(rows, noise):
    """E Var(X | R) for rows of weight, mean and variance, by one integral over R."""

    def density_times_variance(r):
        masses = [w * mp.npdf(r, m, mp.sqrt(s + noise)) for w, m, s in rows]
        means = [m + s * (r - m) / (s + noise) for _, m, s in rows]
        centre = mp.fdot(masses, means) / sum(masses)
        within = [s * noise / (s + noise) for _, _, s in rows]
        return sum(
            p * ((e - centre) ** 2 + u) for p, e, u in zip(masses, means, within, strict=True)
        )

    spots = sorted(m + k * mp.sqrt(s + noise) for _, m, s in rows for k in (-9, -3, 0, 3, 9))
    return mp.quad(density_times_variance, spots)


def test_points_at_the_scale_of_two_close_atoms_are_found():
    """Far below the other gaps, only the pair counts: a binary signal in units of 1e-7."""
    prior = "discrete([(0, 0.45), (1e-7, 0.45), (1, 0.1)])"
    found = se.fixed_points(se.gamp("mmse", "mmse", channel="z", prior=prior, delta=0.3), digits=8)
    assert [point.stable for point in found.fixed_points] == [True, False, True]
    for point in found.fixed_points[:2]:
        v = point["mse"] * 10**14
        assert_digits(v, _mixture_error([(0.45, 0, 0), (0.45, 1, 0)], v / 0.3), 7)


@pytest.mark.parametrize(
    "rows", [[(0.6, 0, 50), (0.2, 20, 0), (0.2, 1, 0)], [(0.9, 0, 1e-10), (0.1, 0, 1)]]
)
def test_a_mixture_of_wide_and_narrow_parts(rows):
    model = se.amp("mmse", prior=f"gaussian_mixture({rows})", delta=1, start={"v": 0.5})
    assert_digits(se.evolve(model, steps=0)["mse"][0], _mixture_error(rows, 0.5), 10)


@pytest.mark.parametrize("start", ["1e-4", "-1e-8"])
def test_a_small_start_leaves_just_before_a_subcritical_pitchfork(start):
    model = se.custom("x_next = tanh(a*x + x**3)", start={"x": start})
    found, x = se.threshold(model, vary="a", between=(0.5, 2), digits=20), mp.mpf(start)
    assert found.kind == "basin"
    assert_digits(found.value, mp.atanh(x) / x - x**2, 20)


@pytest.mark.parametrize(
    ("way", "kind", "value"), [(1, "basin", "-1.9999998"), (-1, "stability", "2")]
)
def test_a_start_beside_an_upper_bound(way, kind, value):
    """The inner point is -a/(2*way). It is unstable for way = 1, and so passes the start."""
    line, bounds = f"x_next = x + x*(1 - x)*(a + 2*{way}*x)/4", ["x >= 0", "x <= 1"]
    model = se.custom(line, assume=bounds, start={"x": "0.9999999"})
    found = se.threshold(model, vary="a", between=(-1.2 * way, -2.5 * way), digits=12)
    assert found.kind == kind
    assert_digits(found.value, mp.mpf(value), 12)


def test_a_start_beside_a_symmetry_of_two_variables_has_a_note():
    lines = ["x_next = tanh(a*x + x**3)", "y_next = y/2 + x**2 + 1"]
    model = se.custom(lines, start={"x": 1e-5, "y": 1})
    assert "1e-6" in se.threshold(model, vary="a", between=(0.5, 2), digits=6).notes[0]
