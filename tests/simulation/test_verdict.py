import numpy as np
import pytest
from scipy import stats

import se_symbolic as se
from se_symbolic.simulation.experiment import Experiment
from se_symbolic.simulation.iterations import setup_for
from se_symbolic.simulation.scatter import Draws
from se_symbolic.simulation.surrogates import summands
from se_symbolic.simulation.verdict import MeasuredNumber, verdict

BPSK = {"f": "mmse", "prior": "rademacher", "delta": 1, "noise": 0.02, "steps": 4}
SPARSE = {"prior": "bernoulli_gaussian(0.2, 5)", "steps": 1}
SIGNS = {"channel": "sign(z + w/2)", "delta": 2, "start": {"overlap": 0.4, "sigma2": 0.5}, **SPARSE}


@pytest.mark.parametrize("edge", [0, 2, 5, 9])
def test_the_summand_of_a_tail_is_bernoulli(edge):
    draws, chance = Draws(), stats.norm.sf(edge)
    found = draws.summand(1.0 * (draws.normal() > edge))
    assert found.mean / chance == pytest.approx(1, rel=0.3)
    assert found.deviation / np.sqrt(chance * (1 - chance)) == pytest.approx(1, rel=0.2)


def test_a_stratified_signal_scatters_only_in_the_stratum_of_a_break():
    """Of ten strata one holds the break, at its middle: the variance is 1/4 over 10."""
    draws = Draws()
    found = draws.summand(1.0 * (draws.levels(10) > 0.75))
    assert (found.mean, found.deviation**2) == pytest.approx((0.25, 0.025), rel=0.15)


def test_a_mean_beyond_the_draws_has_no_finite_scatter():
    draws, chance = Draws(), stats.norm.sf(30)
    assert draws.summand(1.0 * (draws.normal() > 30)).scatter(10**6, chance, chance) == np.inf


@pytest.mark.parametrize(
    "model",
    [
        se.recursion("3*soft(x, tau/(t + 1))", "relu(x)", c_f=2, c_g=3, steps=1),
        se.amp("soft(x, tau)", **SPARSE, delta=0.5, noise=0.1),
        se.oamp("soft(x, tau)", **SPARSE, delta=0.5, noise=0.1, c_f="1/(1 - div_f)"),
        se.gamp("soft(x, tau)", "y - x", **SIGNS),
        se.observed("x + soft(x, tau)", "y - x", **SIGNS, c_f=3, c_g=2),
    ],
    ids=lambda model: model.family.name,
)
def test_summands_have_the_means_that_quadrature_gives(model):
    rows = [{k: float(v) for k, v in row.items() if k != "t"} for row in se.evolve(model).rows]
    if "overlap" in rows[0]:
        rows = [row | {"var_z": 1 - row["overlap"] ** 2 / row["sigma2"]} for row in rows]
    system, _ = model.evaluated().system()
    experiment = Experiment(
        model.evaluated(), setup_for(model, 1000, 2, 0, None), np.random.default_rng(0)
    )
    found = summands(model.family.name, experiment, rows)
    assert {(1, quantity.name) for quantity in system.state} < found.keys()
    for (t, name), (summand, _) in found.items():
        if t < len(rows):
            assert summand.mean == pytest.approx(rows[t][name], rel=0.12), (t, name)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("model", "size"),
    [
        (se.recursion("soft(x, 1)", "abs(x)"), {"matrix": "dct"}),
        (se.recursion("x/tau", "hard(x, 5)", steps=2), {"matrix": "dct"}),  # it measures 0/0
        (se.oamp(**BPSK), {"matrix": "dct"}),
        (se.amp(**BPSK | {"noise": 0.04}), {"n": 300}),
    ],
)
def test_rare_events_are_unresolved(model, size, seed):
    found = se.simulate(model, seed=seed, digits=4, **size)
    assert found.verdict == "inconclusive"
    assert f"too small to resolve {found.unresolved}" in " ".join(repr(found).split())
    assert found.to_json()["unresolved"] == found.unresolved


def test_a_larger_n_resolves_the_transform_of_a_tail():
    """2.3e-4 of the entries pass 3.5."""
    small, large = (
        se.stein("Heaviside(x - 3.5)", simulate=True, n=n, matrix="dct").simulation
        for n in (200, 50_000)
    )
    assert (small.verdict, small.unresolved) == ("inconclusive", "residual")
    assert (large.verdict, large.unresolved) == ("agrees", None)


def test_the_transform_of_a_tail_that_is_never_drawn():
    found = se.stein("soft(x, 6)", simulate=True, matrix="dct").simulation
    assert (found.statistics["residual"].mean, found.verdict) == (0, "inconclusive")


def test_zero_differs_from_a_mean_that_is_not_rare():
    common, rare = (MeasuredNumber("a", 1, [0] * 20, 1, scatter) for scatter in (0.1, 10))
    assert verdict([common, rare], 1000, 20) == ("differs", None)
    assert verdict([rare, common], 1000, 20) == ("inconclusive", "a")


@pytest.mark.parametrize("seed", range(3))
def test_the_naive_scheme_differs(seed):
    model = se.recursion("5*tanh(x)", "1.5*abs(x)", divergence_free=False)
    assert se.simulate(model, n=2000, matrix="dct", seed=seed, digits=4).verdict == "differs"


def test_a_wrong_matrix_differs_though_later_rows_are_rare():
    rotation = stats.ortho_group.rvs(300, random_state=0)
    singular = np.geomspace(1, 30, 300)
    matrix = singular[:, None] * rotation / np.sqrt(np.mean(singular**2))
    assert se.simulate(se.amp(**BPSK), matrix=matrix, digits=4).verdict == "differs"


def test_bias_that_adds_up_over_the_steps_does_not_differ():
    """As with f = g = abs: each half step loses the 1/n of its norm that lies along its input."""
    n, noise = 200, 0.05 * stats.norm.ppf((np.arange(500) + 0.5) / 500)
    drifting = [MeasuredNumber("a", 1, (1 - 1 / n) ** k + noise, 1) for k in range(60)]
    assert verdict(drifting, n, 500) == ("inconclusive", None)
    assert verdict(drifting[::-1], n, 500) == ("differs", None)


def test_starts_on_the_edge():
    model = se.observed("mmse", "y - x", **SIGNS)
    assert se.simulate(model, start={"overlap": 0, "sigma2": 0}, n=2000).verdict == "agrees"
    with pytest.raises(se.InputError, match="cannot be measured apart"):
        se.simulate(model, start={"overlap": 1, "sigma2": 1})


def test_a_prediction_below_the_noise_of_a_trial_is_unresolved():
    """A fitted factor of 0 leaves a square of order 1/n, which is chi-squared."""
    squares = stats.chi2.ppf((np.arange(100) + 0.5) / 100, 1) / 1000
    assert verdict([MeasuredNumber("a", 1e-5, squares, 1e-5)], 1000, 100) == ("inconclusive", "a")
    assert verdict([MeasuredNumber("a", 1e-5, squares + 0.1, 1e-5)], 1000, 100) == ("differs", None)
