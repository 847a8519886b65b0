import os
import shlex
import signal
import subprocess
import sys
from types import SimpleNamespace

import click
import pytest
import sympy as sp

from se_symbolic.cli import progress
from se_symbolic.cli.commands import group
from se_symbolic.cli.main import main

MAIN = "import sys; from se_symbolic.cli.main import main"


@pytest.mark.parametrize("name", group.commands)
def test_the_example_in_each_help_runs(name, command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    example = command(name, "--help").out.partition("Example:")[2].replace("\\\n", "")
    _, *args = shlex.split(example)
    result = command(*args)
    assert (args[0], result.status, result.err) == (name, 0, "")
    assert name == "latex" or max(map(len, result.out.splitlines())) <= 80


def test_version(command):
    assert command("--version").out.startswith("se-symbolic, version 0.")


def test_values_may_begin_with_a_minus_sign(command):
    assert command("expect", "-x**2", "--mean", "-1e0", "--json").json()["expr"] == "-2"


@pytest.mark.parametrize(
    ("formula", "mean"),
    [("-h*x**2", "-h"), ("-hard(x,0)**2", "-1"), ("-cosh(x)", "-exp(1/2)")],
)
def test_a_formula_is_never_short_flags(formula, mean, command):
    assert command("expect", formula, "--json").json()["expr"] == mean
    assert command("expect", "--json", formula).json()["expr"] == mean


def test_stein_reads_a_leading_minus(command):
    assert command("stein", "-h*x", "--json").json()["slopes"][0]["expr"] == "-h"


@pytest.mark.parametrize("args", [("-h",), ("expect", "-h"), ("evolve", "--f", "x", "-h")])
def test_short_help(args, command):
    assert command(*args).out.startswith("Usage:")


def test_a_misspelt_flag_is_not_a_formula(command):
    result = command("expect", "--jsn")
    assert (result.status, "--json" in result.err) == (2, True)


def test_windows_does_not_expand_a_product_to_files(monkeypatch, tmp_path, capsys):
    (tmp_path / "a.docx").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["se-symbolic", "expect", "a*x"])
    assert (main(), "E[a*x] = 0" in capsys.readouterr().out) == (0, True)


def test_a_misspelt_flag_gets_a_suggestion(command):
    result = command("evolve", "--digts", 3)
    assert result.status == 2
    assert "--digits" in result.err


@pytest.mark.parametrize(
    "job",
    [
        "derive --model amp --f 'soft(x, tau)' --prior 'bernoulli_gaussian(0.1)'",
        "latex --f 'tanh(x)' --g 'abs(x)'",
        "stein 'hard(x, lam)'",
    ],
)
def test_formulas_do_not_import_numpy(job):
    script = f"{MAIN}; print(main({shlex.split(job)}), 'numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.endswith("0 False\n")


def test_help_does_not_import_sympy():
    script = f"{MAIN}; main(['--help']); print('sympy' in sys.modules)"
    assert subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.endswith("False\n")


def test_a_command_loads_only_what_it_needs():
    """Each still finds the printers of its result."""
    script = f"""{MAIN}
def run(*args):
    assert main(list(args)) == 0
    print(*[f"se_symbolic.{{name}}" in sys.modules for name in FOLDERS], file=sys.stderr)
FOLDERS = "claims", "simulation", "dynamics"
run("evolve", "--f", "abs(x)", "--g", "x**3", "--steps", "1", "--csv", "-")
run("derive", "--f", "abs(x)", "--g", "x**3")
run("stein", "sign(x)", "--simulate", "--n", "100")
run("expect", "x**2", "--claim", "1")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.splitlines() == [
        *["False False False"] * 2,
        "False True False",
        "True True True",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_ctrl_c_ends_a_command_and_leaves_no_file(tmp_path):
    ctrl_c = "signal.signal(signal.SIGALRM, signal.default_int_handler); signal.alarm(1)"
    script = f"{MAIN}; import se_symbolic.api, signal; {ctrl_c}; sys.exit(main())"
    args = [
        "evolve",
        "--f",
        "5*tanh(x)",
        "--g",
        "2*abs(x)",
        "--steps",
        "9999",
        "--digits",
        "300",
        "--csv",
        "rows.csv",
    ]
    done = subprocess.run(
        [sys.executable, "-c", script, *args],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr.strip(), list(tmp_path.iterdir())) == (
        128 + signal.SIGINT,
        "Interrupted.",
        [],
    )


def test_slow_work_shows_its_progress_and_leaves_no_trace(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = ""
    with progress.shown_progress() as report:
        report(3, 2000)
        while "3 of 2,000 done" not in shown:
            shown += capsys.readouterr().err
    assert (shown + capsys.readouterr().err).split("\r")[-2].isspace()


def test_a_fault_of_ours_passes_for_no_refusal_and_no_verdict(command, monkeypatch):
    monkeypatch.setattr("se_symbolic.operations.formulas.derivation", lambda *_: sp.Rational("?"))
    result = command("derive", "--f", "x", "--g", "x**3")
    assert (result.status, "Traceback" in result.err) == (70, True)
