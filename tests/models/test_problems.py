import pickle

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from oracles import DATA, fuzzed

import se_symbolic as se

TANH = {"f": "tanh(x)", "g": "abs(x)"}
SPARSE = {"f": "soft(x, tau)", "prior": "bernoulli_gaussian(0.1)", "delta": 0.5}
CHANNEL = {"f": "x", "g": "y", "channel": "z", "prior": "gaussian"}


@pytest.mark.parametrize(
    ("model", "keys", "words"),
    [
        ("recursion", TANH | {"f": "tanh(y)"}, "does not use x"),
        ("recursion", TANH | {"g": "soft(x, tau)"}, "g cannot use tau"),
        ("recursion", TANH | {"f": "soft(x, tua)"}, "Did you mean tau"),
        ("recursion", TANH | {"f": "mmse"}, "prior"),
        ("amp", SPARSE | {"delta": "1/delta"}, "uses itself"),
        ("amp", SPARSE | {"noise": "noise**2"}, "uses itself"),
        ("recursion", TANH | {"f": "a*x", "parameters": {"aa": 1}}, "Did you mean a"),
        (
            "recursion",
            TANH | {"f": "a*x", "parameters": {"a": -1}, "assume": "a > 0"},
            "assumption",
        ),
        ("recursion", TANH | {"f": "x/a", "parameters": {"a": 0}}, "finite"),
        ("recursion", TANH | {"steps": 1.5}, "whole number"),
        ("recursion", TANH | {"steps": 10**9}, "limit"),
        ("recursion", TANH | {"start": {"v": 1}}, "sigma2"),
        ("recursion", TANH | {"start": {"steps": 1}}, "above"),
        ("recursion", {"f": "x"}, "needs g"),
        ("ampp", SPARSE, "Did you mean amp"),
        ("amp", SPARSE | {"delta": -1}, "delta"),
        ("amp", SPARSE | {"delta": None}, "--delta"),
        ("amp", SPARSE | {"noise": -0.1}, "variance"),
        ("amp", SPARSE | {"f": "mse"}, "mmse"),
        ("amp", SPARSE | {"prior": "bernoulli_gaussian(rho)"}, "reserved"),
        ("amp", SPARSE | {"prior": "bernoulli_gaussian(1.5)"}, "density"),
        ("amp", SPARSE | {"prior": "bernouli_gaussian(0.1)"}, "bernoulli_gaussian"),
        ("amp", SPARSE | {"prior": "uniform(1)"}, r"uniform\(low, high\)"),
        ("amp", SPARSE | {"prior": "discrete([(0, 1)])"}, "certainty"),
        ("amp", SPARSE | {"prior": "discrete([(1, 2), (0, -1)])"}, "negative"),
        ("amp", SPARSE | {"prior": "pam(10**6)"}, "limit"),
        ("oamp", SPARSE | {"linear": "pinv", "delta": 1}, "infinite"),
        ("oamp", SPARSE | {"linear": "lmse"}, "lmmse"),
        ("oamp", SPARSE | {"spectrum": "geometric(0.5)"}, "kappa"),
        ("observed", CHANNEL | {"delta": 0.5}, "delta >= 1"),
        ("observed", CHANNEL | {"g": "mmse", "channel": "sin(z)"}, "explicit g"),
    ],
)
def test_refusal(model, keys, words):
    with pytest.raises(se.InputError, match=words):
        se.evolve(se.load(None, model=model, **keys))


def test_keys_win_over_the_file_entry_by_entry():
    model = se.load(DATA / "problems" / "observed_abs.toml", start={"overlap": 0.25}, steps=0)
    (row,) = se.evolve(model).rows
    assert (row["overlap"], row["sigma2"]) == (0.25, 1)


def test_lambdas_and_p_name_the_variables():
    u, v = sp.symbols("u v")
    forms = (sp.Lambda((u, v), u * sp.sign(v)), "y*sign(p)")
    gains = [
        se.derive(se.observed(**CHANNEL | {"g": g, "channel": "abs(z)"}))["gain"] for g in forms
    ]
    assert gains == [2 * sp.asin(se.overlap / (sp.sqrt(se.rho) * se.sigma)) / sp.pi] * 2


def test_a_model_survives_pickling():
    model = pickle.loads(pickle.dumps(se.oamp(**SPARSE, spectrum="orthogonal")))
    assert se.evolve(model, steps=0)["tau2"][0] * 10 == pytest.approx(1)


KEYS = [
    "model",
    "f",
    "g",
    "c_f",
    "prior",
    "delta",
    "noise",
    "channel",
    "spectrum",
    "linear",
    "steps",
    "start",
    "parameters",
    "assume",
    "divergence_free",
    "a",
]
VALUES = [
    '"x"',
    '"amp"',
    '"oamp"',
    '"gamp"',
    '"mmse"',
    '"pam(4)"',
    '"discrete([1])"',
    '"a*z"',
    '"a > 0"',
    '""',
]
VALUES += [
    "1",
    "-1",
    "0.5",
    "nan",
    "1e999",
    "true",
    "[]",
    '["x"]',
    "{}",
    "{a = 1}",
    "{v = []}",
    "1979-05-27",
    "[[1]]",
]
STARTS = ["", 'f = "x"\ng = "x"\n', 'model = "oamp"\nf = "x"\nprior = "gaussian"\n']


@fuzzed
@given(
    st.sampled_from(STARTS),
    st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=3),
    st.sampled_from([b"", b"", b"", b"\xff", b"["]),
)
def test_any_file_gives_a_model_or_our_error(tmp_path_factory, start, keys, tail):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    lines = [line for line in start.splitlines() if line.split()[0] not in keys]
    path.write_bytes(
        "\n".join(lines + [f"{key} = {value}" for key, value in keys.items()]).encode() + tail
    )
    try:
        assert isinstance(se.load(path), se.Model)
    except se.InputError as error:
        assert len(str(error)) > 10


@pytest.mark.parametrize(
    ("keys", "column", "expected"),
    [
        ({"f": "noise*x", "prior": "gaussian"}, "div_f", 0.2),
        ({"f": "x", "prior": "gaussian(0, noise)"}, "v", 0.2),
        ({"f": "mmse(gaussian(0, noise))", "prior": "gaussian"}, "div_f", 0.2 / (0.2 + 0.7)),
    ],
)
def test_a_key_stands_for_its_formula_in_later_keys(keys, column, expected):
    model = se.amp(**keys, delta="2*a", noise="delta/10", parameters={"a": 1})
    assert float(se.evolve(model, steps=0)[column][0]) == pytest.approx(expected, rel=1e-14)
