import runpy

import matplotlib
import mpmath as mp
import numpy as np
import pytest
from oracles import ROOT, assert_digits, function_of, gaussian_mean
from scipy import optimize, stats

import se_symbolic as se

matplotlib.use("agg")
FOLDER = ROOT / "worked_examples"


@pytest.fixture
def example(request, tmp_path, monkeypatch):
    """The variables of the script that the test is named after."""
    monkeypatch.chdir(tmp_path)
    return runpy.run_path(str(FOLDER / f"{request.node.name.removeprefix('test_')}.py"))


def test_each_script_has_a_test_and_a_line_in_the_index():
    for path in FOLDER.glob("*.py"):
        assert f"test_{path.stem}" in globals()
        assert path.name in (FOLDER / "README.md").read_text("utf-8")


def test_why_remove_the_divergence(example):
    assert_digits(example["free"].trajectory["sigma2"][10], "4.0280198343699883823304", 20)
    assert (example["free"].simulation.verdict, example["naive"].verdict) == ("agrees", "differs")
    last = example["naive"].rows[-1]["sigma2"]
    assert abs(last.mean / float(last.predicted) - 1) == pytest.approx(0.12, abs=0.03)


def test_what_does_the_transform_do(example):
    assert_digits(example["measured"].slope.value, 2 * mp.ncdf(-0.5) + mp.npdf(0.5), 20)
    assert example["free"].slope.value == 0
    assert example["free"].simulation.verdict == example["measured"].simulation.verdict == "agrees"


def test_what_is_the_recursion_of_the_firm_threshold(example):
    h = function_of("4*sign(x)*min(abs(x), max(0, 2*abs(x) - 2))", "x")
    square, cross = (
        gaussian_mean(u, 0, 2, [-2, -1, 1, 2]) for u in (lambda x: h(x) ** 2, lambda x: x * h(x))
    )
    assert_digits(example["run"]["sigma2"][1], square - cross**2 / 4, 30)
    assert example["derivation"]["sigma2_next"].free_symbols >= {example["a"], example["b"]}
    assert example["simulation"].verdict == "agrees"


def test_what_is_the_kernel_of_an_activation(example):
    angle = np.pi / 3
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    x, y = nodes[:, None], nodes[:, None] / 2 + np.sin(angle) * nodes
    expected = {
        "relu": (np.sin(angle) + (np.pi - angle) / 2) / (2 * np.pi),
        "erf": 2 / np.pi * np.arcsin(1 / 3),
        "gelu": weights @ (x * stats.norm.cdf(x) * y * stats.norm.cdf(y)) @ weights / (2 * np.pi),
    }
    found = {name: se.lambdify(kernel)(0.5) for name, kernel in example["kernels"].items()}
    assert found == pytest.approx(expected, rel=1e-11)


def test_does_phase_retrieval_follow_its_prediction(example):
    assert_digits(example["run"].trajectory["gain"][0], 2 * mp.asin("0.3") / mp.pi, 8)
    assert example["run"].simulation.verdict == "agrees"


def test_does_amp_survive_an_ill_conditioned_matrix(example):
    assert (example["amp"].verdict, example["oamp"].verdict) == ("differs", "agrees")
    assert example["amp"].rows[-1]["v"].mean > 100 * example["oamp"].rows[-1]["v"].mean


def test_is_my_paper_right(example):
    """The draft's only slip is the jump term that its last display lacks."""
    verdicts = [claim.verdict for claim in example["draft"].claims]
    assert verdicts.count("differs") == 1 and verdicts[-1] == "differs"
    assert set(verdicts[:-1]) == {"proved"}
    assert "jump term" in example["draft"].first_wrong.diagnosis


def test_where_is_the_edge_of_chaos(example):
    weights, q = example["edge"].values["sigma_w2"], example["edge"].reached["q"]
    assert_digits(weights * gaussian_mean(lambda x: mp.sech(x) ** 4, 0, mp.sqrt(q)), 1, 11)
    assert_digits(weights * gaussian_mean(lambda x: mp.tanh(x) ** 2, 0, mp.sqrt(q)) + 0.05, q, 11)


def test_how_biased_is_logistic_regression(example):
    for name, value in (("alpha", "1.1677817"), ("sigma", "3.3465643"), ("lam", "0.9604942")):
        assert_digits(example["solution"].values[name], value, 6)


def test_how_often_does_oamp_misread_qam(example):
    """Errors are counted, so they scatter as a binomial law does, and more as steps add theirs."""
    predicted = np.array(example["predicted"]["ser"], dtype=float)
    assert predicted[-1] < predicted[0] / 4
    assert np.all(abs(example["measured"] - predicted) < 6 * np.sqrt(predicted / example["N"]))


def test_where_is_the_donoho_tanner_curve(example):
    """The curve in its parametric form, through the threshold alpha."""
    for density, delta in example["curve"].items():
        alpha = float(example["best"][density].value)
        loss = stats.norm.pdf(alpha) - alpha * stats.norm.sf(alpha)
        assert delta == pytest.approx(2 * stats.norm.pdf(alpha) / (alpha + 2 * loss), rel=1e-7)
        assert density == pytest.approx(2 * loss / (alpha + 2 * loss), rel=1e-7)
    assert_digits(example["threshold"].value, "0.32879350545", 8)


def test_when_is_compressed_sensing_hard(example):
    assert_digits(example["easy"].value, "0.355410827957598", 10)
    assert_digits(example["possible"].value, "0.2", 10)
    diagram = example["diagram"]
    rows = zip(diagram["density"], diagram["delta"], diagram["phase"], strict=True)
    for density, delta, phase in rows:
        assert (phase == "impossible") == (delta < density)
    assert set(diagram["phase"]) == {"easy", "hard", "impossible"}


def test_how_many_measurements_does_phase_retrieval_need(example):
    def minus_delta(v):
        """At a fixed point the channel's and the matrix's posterior variances of z are equal."""
        grid = np.linspace(-9, 9, 1501)
        weights = stats.norm.pdf(grid) * (grid[1] - grid[0])
        m = np.sqrt(1 - v) * grid[:, None]
        z = m + np.sqrt(v) * grid
        posterior = weights @ (z * z * (1 - np.tanh(z * m / v) ** 2)) @ weights
        return -(1 / posterior - 1) / (1 / posterior - 1 / v)

    fold = -optimize.minimize_scalar(minus_delta, bounds=(0.1, 0.9), options={"xatol": 1e-6}).fun
    for name, expected in (("Gaussian", (0.5, 1.128471406672)), ("orthogonal", (1.5, fold))):
        assert [found.kind for found in example["thresholds"][name]] == ["stability", "fold"]
        assert [float(found.value) for found in example["thresholds"][name]] == pytest.approx(
            expected, rel=1e-9
        )


def test_the_notebook_shows_typeset_results():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(FOLDER / "typeset_results.ipynb", as_version=4)
    nbclient.NotebookClient(notebook).execute()
    shown = [
        cell.outputs[-1].data["text/latex"] for cell in notebook.cells if cell.cell_type == "code"
    ]
    assert len(shown) == 4
    assert r"\Phi" in shown[0]
