import json
import pickle
import re
import tomllib

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from oracles import DATA, assert_digits, value_of

import se_symbolic as se


def close(got, right, digits):
    assert_digits(sp.N(got, digits + 10) if isinstance(got, sp.Basic) else got, right, digits)


_PRELUDE = {"pickle": pickle, "mp": mp, "np": np, "sp": sp, "se": se, "close": close}
PROBLEMS = sorted(DATA.glob("problems/*.toml"))


def cases(*suites):
    lines = [
        (s, line) for s in suites for line in (DATA / f"{s}.jsonl").read_text("utf-8").splitlines()
    ]
    return [pytest.param(case := json.loads(line), id=f"{s}-{case['name']}") for s, line in lines]


def assert_holds(want, got, digits):
    if isinstance(want, dict):
        for key in want:
            assert_holds(want[key], got[key], digits)
    elif isinstance(want, list):
        for wanted, found in zip(want, got, strict=True):
            assert_holds(wanted, found, digits)
    elif isinstance(want, str) and re.match(r"-?\d", want):
        assert isinstance(got, str)
        assert_digits(got, want, digits)
    else:
        assert got in (want.split("|") if isinstance(want, str) else [want])


@pytest.fixture
def run(command, tmp_path):
    def checked(case):
        if "python" in case:
            return exec(case["python"], dict(_PRELUDE))
        files = {"{}": tmp_path / "problem.toml", "{document}": tmp_path / "claims.tex"}
        files["{}"].write_bytes(case.get("problem", "").encode())
        files["{document}"].write_bytes(case.get("document", "").encode())
        result = command(*[files.get(arg, arg) for arg in case["args"]], "--json")
        if case.get("or_refused") and result.status in (2, 3):
            return result
        assert all(re.search(words, result.out) for words in case.get("has", []))
        assert not any(re.search(words, result.out + result.err) for words in case.get("lacks", []))
        allowed = case.get("exit", 0)
        assert result.status in (allowed if isinstance(allowed, list) else [allowed]), result.err
        unwrapped = " ".join(result.err.split())  # where a line breaks depends on tmp_path
        assert all(re.search(words, unwrapped, re.IGNORECASE) for words in case.get("mentions", []))
        if "want" in case:
            assert_holds(case["want"], result.json(), case.get("digits", 20))
        return result

    return checked


@pytest.mark.parametrize(
    "case", cases("spellings", "refusals", "claims", "stein", "faults", "symbolic", "custom")
)
def test_command(case, run):
    run(case)


@pytest.mark.parametrize("case", cases("landmarks", "dynamics", "ensembles"))
def test_landmark(case, run):
    run(case)


@pytest.mark.parametrize("case", cases("expectations"))
def test_expectation_and_its_printed_formula(case, run):
    got = run(case).json()
    if got["closed"]:
        with mp.workdps(30 if re.search("owens_t|Phi2", got["expr"]) else 300):
            assert_digits(value_of(got["expr"], **case["formula_at"]), case["want"]["value"], 18)


@pytest.mark.parametrize("case", cases("simulations"))
def test_simulation(case, run):
    rows = run(case).json()["rows"]
    for name, reference in case["measures"].items():
        for row, right in zip(rows[1:], reference[1:], strict=True):
            assert float(row[name]["predicted"]) == pytest.approx(right, rel=1e-6)
            assert abs(row[name]["mean"] - right) < 5 * row[name]["stderr"] + 0.05 * right


@pytest.mark.parametrize("path", PROBLEMS, ids=lambda path: path.stem)
def test_trajectory(path, run):
    reference = json.loads(path.with_suffix(".json").read_text())
    digits = reference["digits"]
    run(
        {
            "args": ["evolve", path, "--digits", digits],
            "want": {"rows": reference["rows"]},
            "digits": digits,
        }
    )


@pytest.mark.parametrize("name", json.loads((DATA / "derivations.json").read_text()))
def test_printed_equations_give_the_first_step(name, command):
    path = DATA / "problems" / f"{name}.toml"
    problem = tomllib.loads(path.read_text())
    first, second = json.loads(path.with_suffix(".json").read_text())["rows"][:2]
    state = "v" if "v" in first else "sigma2"
    given = {key: problem[key] for key in ("delta", "noise") if key in problem}
    values = {key: value_of(text) for key, text in (given | problem.get("parameters", {})).items()}
    values[state] = mp.mpf(first[state])
    for equation in command("derive", path, "--json").json()["equations"]:
        roots = {
            root: mp.sqrt(values[f"{root}2"]) for root in ("sigma", "tau") if f"{root}2" in values
        }
        values[equation["name"]] = value_of(equation["expr"], **values, **roots)
    for column in first.keys() - {"t"}:
        assert_digits(values[column], first[column], 25)
    assert_digits(values[f"{state}_next"], second[state], 25)


@pytest.mark.parametrize("path", PROBLEMS, ids=lambda path: path.stem)
def test_a_model_printed_as_equations_gives_its_rows(path, command, run):
    names = re.compile(r"\b(sigma2|tau2|rho|overlap|v|gain|mse|div_[fg])(?=(_next)?\b)")
    rows = json.loads(path.with_suffix(".json").read_text())["rows"]
    run(
        {
            "problem": names.sub(r"my\1", command("derive", path, "--as-custom").out),
            "args": ["evolve", "{}", "--digits", 10],
            "want": {"rows": [{names.sub(r"my\1", k): v for k, v in row.items()} for row in rows]},
            "digits": 10,
        }
    )
