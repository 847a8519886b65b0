from concurrent.futures import Executor

import mpmath as mp
import numpy as np
import pytest
from oracles import DATA, assert_digits, gaussian_mean

import se_symbolic as se

LOGISTIC = se.recursion("abs(x)*sqrt(r*abs(1 - tau2))", "abs(x)", start={"sigma2": 0.3})
SOFT = se.amp("soft(x, 1.5*tau)", prior="bernoulli_gaussian(0.1)")
# The same algorithm, in a model whose state is two variables.
SOFT_AS_GAMP = se.gamp(
    "soft(x, 1.5*tau)/gain", "y - x", channel="z", prior="bernoulli_gaussian(0.1)"
)


def soft_risk(alpha=1.5, density="0.1"):
    null = 2 * (1 + alpha**2) * mp.ncdf(-alpha) - 2 * alpha * mp.npdf(alpha)
    return mp.mpf(density) * (1 + alpha**2) + (1 - mp.mpf(density)) * null


def test_every_point_of_the_logistic_map():
    found = se.fixed_points(LOGISTIC, parameters={"r": 3.2}, digits=30)
    for point, expected in zip(
        found.fixed_points, [("0", "3.2"), ("0.6875", "1.2"), ("1.3125", "5.2")], strict=True
    ):
        assert_digits(point["sigma2"], expected[0], 30)
        assert_digits(point.multiplier, expected[1], 30)
    assert (found.reached, found.outcome, found.attractor.period) == (None, "cycle", 2)


@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        (
            se.recursion("abs(x)*sqrt(3.9*abs(1 - tau2))", "abs(x)", start={"sigma2": 0.3}),
            "irregular",
        ),
        (
            se.recursion("abs(x)*sqrt(2.999*abs(1 - tau2))", "abs(x)", start={"sigma2": 0.3}),
            "fixed point",
        ),
        (se.amp("x", prior="gaussian", delta=0.5, noise=0.1), "diverged"),
        (se.amp("x", prior="gaussian", delta=1), "continuum"),
        (se.gamp("x/gain", "y - x", channel="z + w", prior="gaussian", delta=0.5), "diverged"),
    ],
    ids=range(5),
)
def test_outcome(model, outcome):
    assert se.fixed_points(model, digits=6).outcome == outcome


def test_two_points_that_are_about_to_meet_are_both_found():
    """sigma2+ = sigma2 + (sigma2 - 2)**2 - 1e-10."""
    model = se.recursion("abs(x)/tau*sqrt(tau2 + (tau2 - 2)**2 - 1e-10)", "abs(x)")
    found = se.fixed_points(model).fixed_points
    assert [point.stable for point in found] == [True, False]
    assert_digits(found[0]["sigma2"], "1.99999", 20)


@pytest.mark.parametrize("model", [SOFT, SOFT_AS_GAMP], ids=["amp", "gamp"])
def test_the_multiplier_at_perfect_recovery(model):
    found = se.fixed_points(model, delta=0.5, digits=15).reached
    assert (found.on_edge, found["mse"]) == (True, 0)
    assert_digits(found.multiplier, 2 * soft_risk(), 15)


def test_a_point_of_two_variables():
    """Least squares: mse = noise/(delta - 1), and the error shrinks by 1/delta a step."""
    found = se.fixed_points(
        se.gamp("x/gain", "y - x", channel="z + w/2", prior="gaussian", delta=3)
    ).reached
    assert_digits(found["mse"], "0.125", 20)
    assert_digits(found.multiplier, mp.mpf(1) / 3, 20)


def test_the_point_reached_in_the_plane_is_the_trajectorys_limit():
    model = se.load(DATA / "problems" / "observed_noisy.toml")
    assert_digits(
        se.fixed_points(model).reached["overlap"], se.evolve(model, steps=20)["overlap"][-1], 20
    )


def test_a_model_with_the_step_in_it_is_refused():
    with pytest.raises(se.InputError, match="step t"):
        se.fixed_points(se.load(DATA / "problems" / "scheduled.toml"))


def test_thresholds_of_the_logistic_map():
    found = se.threshold(LOGISTIC, vary="r", between=(0.5, 3.3))
    assert [each.kind for each in (found, *found.others)] == ["stability", "flip"]
    assert_digits(found.value, 1, 20)
    assert_digits(found.others[0].value, 3, 20)


def test_an_unstable_point_crosses_the_start():
    model = se.recursion("a*tanh(x)", "2*abs(x)", start={"sigma2": 0.25})
    found = se.threshold(model, vary="a", between=(2.7, 8))
    square = gaussian_mean(lambda x: mp.tanh(x) ** 2)
    assert found.kind == "basin"
    assert_digits(found.value, mp.sqrt(0.25 / (square - (1 - square) ** 2)), 20)


def test_a_threshold_of_two_variables():
    found = se.threshold(SOFT_AS_GAMP, vary="delta", between=(0.3, 0.45), digits=10)
    assert found.kind == "stability"
    assert_digits(found.value, soft_risk(), 10)


def test_what_happens_on_a_branch_that_is_not_reached_does_not_count():
    model = se.amp("mmse", prior="bernoulli_gaussian(0.2)")
    with pytest.raises(se.ComputationError, match="no threshold"):
        se.threshold(model, vary="delta", between=(0.1, 0.3))


def test_tuning_to_many_digits_and_at_an_end():
    model = se.amp("soft(x, alpha*tau)", prior="bernoulli_gaussian(0.1)", delta=1)
    found = se.tune(model, vary="alpha", between=(0.5, 2), minimize="multiplier")
    assert_digits(found.value, mp.findroot(lambda alpha: mp.diff(soft_risk, alpha), 1.1), 20)
    end = se.tune(model, vary="alpha", between=(1.5, 2), minimize="multiplier")
    assert (found.at_end, end.at_end, end.value) == (False, True, 1.5)
    with pytest.raises(se.ComputationError, match="multiplier instead"):
        se.tune(model, vary="alpha", between=(0.8, 1.6), minimize="mse")


@pytest.mark.parametrize("digits", [8, 14])
def test_a_sweep_is_right_at_tiny_noise(digits):
    """A Gaussian prior's fixed point solves a quadratic."""
    model = se.amp("mmse", prior="gaussian", delta=2)
    found = se.sweep(model, vary={"noise": ["1e-60", "1e-35", "1e-14", "1e-6", 1]}, digits=digits)
    for noise, mse in zip(found["noise"], found["mse"], strict=True):
        n = mp.mpf(noise.p) / noise.q
        assert_digits(mse, 4 * n / (mp.sqrt((1 + 2 * n) ** 2 + 8 * n) + 1 + 2 * n), digits)


def test_a_sweep_takes_no_small_point_for_the_edge():
    for floor in (75, 1000):
        model = se.custom(f"v_next = p*v + exp(-{floor})", start={"v": 1}, assume="v >= 0")
        assert_digits(se.sweep(model, vary={"p": [0.5]})["v"][0], 2 * mp.exp(-floor), 6)


def test_a_quantiser_whose_bins_lie_far_apart():
    """Each threshold then adds its density, times the information in a sign, to the precision."""
    model = se.gamp("mmse", "mmse", channel="sign(z - 1) + sign(z) + sign(z + 1)", prior="gaussian")
    deltas = [15, 17, 20, 25]
    found = se.sweep(model, vary={"delta": deltas})
    sign = mp.quad(lambda u: mp.npdf(u) ** 2 / mp.ncdf(u) / mp.ncdf(-u), [-10, -3, 0, 3, 10])
    expected = [(delta * sign * (mp.npdf(0) + 2 * mp.npdf(1))) ** -2 for delta in deltas]
    assert found["mse"] == pytest.approx(expected, rel=5e-3)


def test_the_relu_channel_near_perfect_recovery():
    """Half of the observations are exact, and the signs of the rest are known by then."""
    model = se.gamp("mmse", "mmse", channel="relu(z)", prior="gaussian")
    found = se.sweep(model, vary={"delta": [2.5, 4]})
    assert found["mse"] == [0, 0]
    for delta, multiplier in zip(found["delta"], found["multiplier"], strict=True):
        assert_digits(multiplier, 2 / mp.mpf(float(delta)), 6)


@pytest.mark.parametrize(
    "model",
    [SOFT, se.amp("mmse", prior="laplace(1)"), se.amp("tanh(x/tau2)", prior="rademacher")],
    ids=range(3),
)
def test_float64_gives_the_digits_of_high_precision(model):
    quick, slow = (
        se.sweep(model, noise=1e-7, vary="delta=0.3:0.45:2", digits=digits) for digits in (7, 12)
    )
    for name in quick.columns:
        for found, expected in zip(quick[name], slow[name], strict=True):
            assert_digits(found, expected, 7)


def test_a_point_that_fails_is_marked_and_the_rest_are_kept():
    found = se.sweep(SOFT, vary="delta=-0.2:0.4:4")
    assert found["outcome"] == ["failed", "failed", "fixed point", "fixed point"]
    assert "positive" in found.to_json()["rows"][0]["reason"]
    assert [[float(place[0]) for place in pair] for pair in found.boundary] == [[0.2, 0.4]]


def test_an_interrupted_sweep_keeps_its_rows(tmp_path):
    class Interrupted(Executor):
        def map(self, task, items):
            yield task(items[0])
            raise KeyboardInterrupt

    found = se.sweep(
        SOFT, vary="delta=0.4:1:120", executor=Interrupted(), csv=tmp_path / "rows.csv"
    )
    assert (found.status, len(found.rows)) == ("interrupted", 50)
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 51


@pytest.mark.parametrize(
    ("search", "asked"),
    [
        (se.fixed_points, {"parameters": {"r": 2}}),
        (se.threshold, {"vary": "r", "between": (2.5, 3.3)}),
        (se.tune, {"vary": "r", "between": (1.5, 2.8), "minimize": "sigma2"}),
        (se.sweep, {"vary": "r=1.5:2.5:9"}),
    ],
    ids=lambda part: getattr(part, "__name__", ""),
)
def test_progress_rises_to_its_total(search, asked):
    calls = []
    search(LOGISTIC, **asked, digits=10, progress=lambda *call: calls.append(call))
    done, totals = zip(*calls, strict=True)
    assert len(done) > 2 and list(done) == sorted(done)
    assert set(totals) == {done[-1]}


def test_processes_and_dask_give_the_same_rows():
    distributed = pytest.importorskip("distributed")
    model = se.amp("mmse", prior="bernoulli_gaussian(k)", noise=0.01, steps=2)

    def rows(**workers):
        swept = se.sweep(model, vary=["k=0.1:0.5:6", "delta=0.2:1:10"], **workers)
        simulated = se.simulate(model, parameters={"k": 0.1}, delta=0.5, n=200, trials=3, **workers)
        return swept.to_csv(), np.round([row["v"].mean for row in simulated.rows], 12).tolist()

    cluster = distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        assert rows(executor=client.get_executor()) == rows(jobs=2) == rows()
