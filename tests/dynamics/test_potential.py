"""The replica-symmetric potential, the optimal point, and thresholds of information."""

import mpmath
import pytest
import sympy as sp
from oracles import assert_digits, gaussian_mean

import se_symbolic as se
from se_symbolic.dynamics.diagrams import limit_curve
from se_symbolic.dynamics.phases import phases

SPARSE = se.amp("mmse", prior="bernoulli_gaussian(0.2)", delta=0.33, noise="1/10000")
BEST = {"f": "mmse", "g": "mmse"}


@pytest.mark.parametrize(
    "model",
    [
        se.amp("mmse", prior="bernoulli(0.3)", delta=0.7, noise=0.1),
        se.oamp("mmse", prior="bernoulli_gaussian(0.3)", delta=0.6, noise=0.05),
        se.gamp(**BEST, prior="rademacher", channel="sign(z)", delta=1),
        se.observed(**BEST, c_f="optimal", prior="gaussian", channel="sign(z + w)", delta=2),
    ],
    ids=lambda model: model.family.name,
)
def test_it_is_stationary_at_the_fixed_points(model):
    point, state = se.fixed_points(model, digits=12).reached, model.system()[0].state

    def potential(shift):
        start = {q.name: point[state[0].name] * (1 + shift) for q in state}
        shown = se.load(None, **{**model.given, "start": start, "steps": 0}).with_potential()
        return se.evolve(shown, digits=13)["potential"][0]

    below, at, above = map(potential, (-1e-4, 0, 1e-4))
    assert abs(at - point["potential"]) < 1e-11
    assert abs(above - below) < 1e-2 * abs(above + below - 2 * at)


def test_it_is_the_mutual_information_of_a_gaussian_model():
    """With orthogonal rows that is delta/2 log(1 + 1/(delta*noise))."""
    model = se.oamp("mmse", prior="gaussian", spectrum="orthogonal", delta=0.5, noise=0.25)
    found = se.fixed_points(model, digits=12)
    assert abs(found.optimal["potential"] - mpmath.log(9) / 4) < 1e-11


def test_the_optimal_point_need_not_be_reached():
    found = se.fixed_points(SPARSE, digits=10).to_json()
    assert (found["optimal"]["potential"], found["reached"]["potential"]) == (
        "1.338036032",
        "1.378384912",
    )


def test_with_no_noise_it_is_infinite_and_a_stable_edge_is_optimal():
    found = se.fixed_points(SPARSE, noise=0, digits=6)
    assert (found.optimal["v"], found.optimal["potential"]) == (0, None)
    assert found.reached["v"] > 0
    threshold = se.threshold(
        SPARSE, noise=0, optimal=True, vary="delta", between=(0.15, 0.3), digits=6
    )
    assert abs(threshold.value - 0.2) < 1e-6


def test_the_threshold_of_the_binary_perceptron():
    model = se.gamp(**BEST, prior="rademacher", channel="sign(z)")
    found = se.threshold(model, optimal=True, vary="delta", between=(1, 1.6), digits=8)
    assert (found.kind, mpmath.nstr(found.value, 8)) == ("crossing", "1.244684")


def test_a_sweep_names_the_phases():
    """The two thresholds are 0.3166 and about 0.35."""
    assert se.sweep(SPARSE, vary="delta=0.3:0.38:3")["phase"] == ["impossible", "hard", "easy"]


def test_a_sweep_may_pass_through_no_noise():
    """Binary signals need any positive delta, and AMP needs 0.493."""
    model = se.amp("mmse", prior="rademacher")
    found = se.sweep(model, vary={"delta": [0.4, 0.6], "noise": [0, 0.3]})
    assert found["outcome"] == ["fixed point"] * 4
    assert found["phase"][::2] == ["hard", "easy"]
    assert [value is None for value in found["potential"]] == [True, False] * 2


def test_a_larger_error_beside_a_hard_point_is_not_easy():
    """With no noise a density above delta cannot be recovered."""
    model = se.amp("mmse", prior="bernoulli_gaussian(r)", delta=0.3)
    assert se.sweep(model, vary={"r": [0.2, 1]})["phase"] == ["hard", "impossible"]


def test_past_a_small_jump_it_is_not_impossible():
    """Near the critical point the error falls by less than a factor e where the hard phase ends."""
    axis, errors = [1, 2, 3, 4], {(1,): 0.25, (2,): 0.2, (3,): 0.1, (4,): 0.09}
    found = phases([axis], {(x,): x != 2 for x in axis}, errors, [])
    assert found == {(1,): "impossible", (2,): "hard"}


def test_a_potential_of_ones_own():
    """A double well, tilted by h: its two minima tie at h = 0."""
    lines = "U = (m**2 - 1)**2/4 - h*m\nm_next = m - (m**3 - m - h)/10"
    model = se.custom(lines, start={"m": 2}, potential="U", parameters={"h": -0.1})
    found = se.fixed_points(model, digits=8)
    assert found.optimal["m"] < 0 < found.reached["m"]
    assert found.optimal["potential"] == pytest.approx(found.optimal["U"])
    tie = se.threshold(model, optimal=True, vary="h", between=(-0.2, 0.3), digits=8)
    assert tie.kind == "crossing"
    assert abs(tie.value) < 1e-12
    # The upper well vanishes at h = -0.385, and below that the iteration finds the optimum.
    assert se.sweep(model, vary={"h": [-0.5, -0.1]})["phase"] in ([None, "hard"], ["easy", "hard"])


def test_a_model_that_is_not_bayes_optimal_has_none():
    model = se.amp("tanh(x)", prior="rademacher", delta=1, noise=0.1)
    assert "optimal" not in se.fixed_points(model, digits=4).to_json()
    with pytest.raises(se.InputError, match="Bayes-optimal"):
        se.threshold(model, optimal=True, vary="delta", between=(0.5, 2))


def test_its_formula_is_printed():
    assert r"\mathcal{F}_t &=" in se.latex(SPARSE, with_potential=True)
    assert se.derive(SPARSE, with_potential=True)["potential"].has(se.noise)


def test_a_diagram_bisects_the_information_theoretic_threshold():
    """With no noise it is delta = density."""
    model = se.amp("mmse", prior="bernoulli_gaussian(r)")
    found = se.sweep(model, vary={"r": [0.2, 0.3], "delta": [0.15, 0.33]}, digits=4)
    ((first, last),) = limit_curve(found)
    assert [*first, *last] == pytest.approx([0.2, 0.2, 0.3, 0.3], abs=2e-3)


@pytest.mark.parametrize("excess", ["5e-8", "1e-11"])
def test_just_past_its_threshold_perfect_recovery_is_optimal(excess):
    """An unstable point then lies nearer to the edge than the scan goes. The error is density*tau2
    plus that of the entries which drown in the noise."""
    delta = sp.Rational("0.15") + sp.Rational(excess)
    model = se.gamp(**BEST, prior="bernoulli_gaussian(0.15)", channel="z", delta=delta)
    found = se.fixed_points(model, digits=6)
    assert [point.stable for point in found.fixed_points] == [True, False, True]
    assert found.optimal["mse"] == 0
    tau2 = found.fixed_points[1]["mse"] / mpmath.mpf(delta)
    odds = mpmath.mpf(17) / 3 * mpmath.sqrt(1 + 1 / tau2)
    drowned = gaussian_mean(
        lambda w: w * w / (1 + odds * mpmath.exp(-w * w / (2 + 2 * tau2))), breaks=range(-9, 10)
    )
    assert_digits(0.85 * drowned, excess, 4)


def test_a_search_just_past_the_threshold_sees_it():
    model = se.gamp(**BEST, prior="bernoulli_gaussian(0.15)", channel="z")
    assert se.sweep(model, vary={"delta": [0.1499999, 0.15, 0.1500001]})["phase"] == [
        *["impossible"] * 2,
        "hard",
    ]


@pytest.mark.parametrize("family", [se.amp, se.oamp])
def test_a_discrete_signal_is_recovered_exactly_from_enough_clean_rows(family):
    found = se.fixed_points(family("mmse", prior="pam(4)", delta=0.9), digits=8)
    assert (found.reached["mse"], found.reached.multiplier) == (0, 0)
    assert found.reached.estimates["mse"].bound is None


def test_a_bayes_optimal_map_is_cleared_by_rising():
    found = se.fixed_points(se.amp("mmse", prior="bernoulli_gaussian(0.1)", delta=0.5, noise=0.01))
    assert "none is missing there" in found.searched


def test_an_informed_start_does_not_make_the_impossible_hard():
    """Without noise a binary signal is determined by any number of rows, but with this noise the
    channel's capacity, delta/2*log(1 + 1/(delta*noise)), is below its log(2) nats."""
    model = se.amp("mmse", prior="rademacher", noise=0.01, start={"v": 1e-9})
    found = se.sweep(model, vary={"delta": [0.2]}, digits=4)
    assert mpmath.log(1 + 1 / 0.002) / 10 < mpmath.log(2) and found["mse"][0] < 1e-9
    assert found["phase"] == ["impossible"]
