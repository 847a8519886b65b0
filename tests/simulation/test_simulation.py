import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import se_symbolic as se
from se_symbolic.expressions.complex import Field
from se_symbolic.simulation.matrices import ROTATIONS, Haar, rotations

TANH = se.recursion("5*tanh(x)", "1.5*abs(x)", steps=3)
SPARSE = {"prior": "bernoulli_gaussian(0.1, 10)", "steps": 3}


@pytest.mark.parametrize(("name", "field"), [(n, f) for f in Field for n in rotations(f)])
def test_a_rotation_is_one_unitary_matrix(name, field):
    rotation = ROTATIONS[name](7, np.random.default_rng(0), field)
    first = rotation.T(np.arange(7.0))
    matrix = np.column_stack([rotation(column) for column in np.eye(7)])
    np.testing.assert_allclose(matrix.conj().T @ matrix, np.eye(7), atol=1e-13)
    np.testing.assert_allclose(matrix.conj().T @ np.arange(7.0), first, atol=1e-13)


@pytest.mark.parametrize("name", ["haar", "dense"])
def test_moments_of_a_haar_unitary(name):
    """In three dimensions the trace has the first moments of a circular normal."""
    rng = np.random.default_rng(1)
    drawn = [ROTATIONS[name](3, rng, Field.COMPLEX) for _ in range(1500)]
    traces = np.array([np.trace([rotation(column) for column in np.eye(3)]) for rotation in drawn])
    moments = [np.mean(h) for h in (traces, traces**2, abs(traces) ** 2)]
    assert moments == pytest.approx([0, 0, 1], abs=0.08)


@pytest.mark.parametrize("name", ["haar", "dense"])
def test_haar_moments(name):
    """The trace has mean 0 and variance 1, either sign of determinant is as likely, and in three
    dimensions an entry is uniform."""
    rng = np.random.default_rng(1)
    drawn = [ROTATIONS[name](3, rng, Field.REAL) for _ in range(3000)]
    matrices = np.array([[rotation(column) for column in np.eye(3)] for rotation in drawn])
    traces = np.trace(matrices, axis1=1, axis2=2)
    assert [traces.mean(), traces.var(), np.linalg.det(matrices).mean()] == pytest.approx(
        [0, 1, 0], abs=0.08
    )
    assert all(stats.kstest(matrices[:, i, i], "uniform", (-1, 2)).pvalue > 1e-3 for i in range(3))


def test_haar_stores_two_vectors_for_each_product():
    n, rng = 10**5, np.random.default_rng(0)
    tracemalloc.start()
    rotation = Haar(n, rng, Field.REAL)
    for _ in range(11):
        rotation.T(rotation(rng.standard_normal(n)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 55 * 8 * n


def test_the_seed_and_not_the_workers_decides():
    def rows(**more):
        return se.simulate(TANH, n=300, trials=4, **more).to_json()["rows"]

    with ThreadPoolExecutor(2) as threads:
        assert rows() == rows(jobs=2) == rows(executor=threads) != rows(seed=1)


@pytest.mark.parametrize(
    "model",
    [
        se.recursion("floor(x + 1/2)", "3*relu(x - 1/2)", c_f=2, steps=3),
        se.amp("hard(x, 2*tau)", prior="laplace(1)", delta=0.7, noise=0.1, start={"v": 3}, steps=3),
        se.oamp(
            "soft(x, tau)", **SPARSE, delta=0.6, noise=0.01, c_f="1/(1 - div_f)", start={"v": 0.5}
        ),
        se.oamp(
            "mmse",
            prior="uniform(0, 1)",
            spectrum="discrete([(0, 0.5), (2, 0.5)])",
            linear="mf",
            steps=3,
        ),
        se.observed(
            "mmse", "mmse", channel="sign(z + w/2)", **SPARSE, delta=2, c_f="optimal", c_g=2
        ),
        se.gamp(
            "mmse",
            "mmse",
            channel="abs(z)",
            prior="pam(4)",
            delta=0.8,
            start={"overlap": 0.3, "sigma2": 0.3},
            steps=2,
        ),
    ],
    ids=lambda model: model.family.name,
)
def test_each_model_agrees_with_its_iteration(model):
    found = se.simulate(model, n=2000)
    assert found.verdict == "agrees"
    assert max(max(row.values()) for row in found.distances) < 0.15
    for row in found.rows:
        assert row["div_f"].mean == pytest.approx(float(row["div_f"].predicted), rel=0.05, abs=0.02)


def test_a_matrix_that_is_not_random_differs(tmp_path):
    np.save(tmp_path / "identity.npy", np.eye(1000))
    assert se.simulate(TANH, matrix=tmp_path / "identity.npy").verdict == "differs"


def test_wide_scatter_is_inconclusive():
    assert (
        se.simulate(se.recursion("x**2", "x**2", steps=2), n=100, trials=5).verdict
        == "inconclusive"
    )


def test_overflow_is_counted():
    model = se.amp("x", prior="gaussian", delta=1, steps=4)
    found = se.simulate(
        model, matrix=1e60 * np.random.default_rng(0).standard_normal((50, 50)), trials=3
    )
    assert (found.failed_trials, found.verdict) == (3, "differs")
    assert "3 of 3 trials overflowed" in " ".join(repr(found).split())


def test_the_transform_in_two_variables():
    found = se.stein(
        "abs(y)*sign(x)", over="y,x", mean=[0.3, 0], variance=[[2, 0.6], [0.6, 0.5]], simulate=True
    )
    assert found.simulation.verdict == "agrees"
    assert found.simulation.distance < 0.05


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"n": 10**9}, "limit"),
        ({"n": 10**5, "matrix": "dense"}, "limit"),
        ({"trials": 1}, "trials"),
        ({"matrix": "dtc"}, "Did you mean dct"),
        ({"matrix": np.ones((9, 12))}, "9 by 12"),
        ({"matrix": "absent.npy"}, "Cannot read"),
    ],
)
def test_refusal(flags, words):
    with pytest.raises(se.InputError, match=words):
        se.simulate(TANH, **flags)


START = {"start": {"overlap": 0.4, "sigma2": 0.6}}
SPARSE_LASSO = {"f": "soft(x, 1.2*tau)", "prior": "bernoulli_gaussian(0.2, 5)", "delta": 0.6}
PHASE = {
    "f": "mmse",
    "g": "y*sign(x) - x",
    "channel": "abs(z + w/5)",
    "prior": "gaussian",
    "delta": 3,
}


@pytest.mark.parametrize(
    ("keys", "matrix"),
    [
        ({"f": "5*tanh(abs(x))*sign(x)", "g": "hard(x, 0.8)"}, "dft"),
        ({"model": "amp", **SPARSE_LASSO}, None),
        ({"model": "oamp", "f": "mmse", "prior": "qam(16)", "delta": 1, "noise": 0.1}, "haar"),
        ({"model": "observed", **PHASE, **START}, "dft"),
        (
            {
                "model": "spiked",
                "field": "real",
                "f": "tanh(2*x)",
                "prior": "pam(4)",
                "snr": 3,
                **START,
            },
            None,
        ),
    ],
)
def test_complex_and_spiked_iterations_agree(keys, matrix):
    model = se.load(None, **{"field": "complex", "steps": 2, **keys})
    assert se.simulate(model, n=500, trials=12, matrix=matrix).verdict == "agrees"


def test_a_rotation_of_ones_own_must_be_square():
    with pytest.raises(se.InputError, match="21 by 20"):
        se.simulate(se.recursion("tanh(x)", "abs(x)", steps=1), matrix=np.eye(21, 20))


def test_a_complex_matrix_of_ones_own():
    rng = np.random.default_rng(0)
    array = (rng.standard_normal((300, 500)) + 1j * rng.standard_normal((300, 500))) / np.sqrt(600)
    model = se.amp(**SPARSE_LASSO, steps=2, field="complex")
    assert se.simulate(model, matrix=array).verdict == "agrees"
    assert se.simulate(model, matrix=1.2 * array).verdict == "differs"
    with pytest.raises(se.InputError, match="matrix is complex"):
        se.simulate(model, matrix=array, field="real")
