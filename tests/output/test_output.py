import csv
import shutil
import subprocess

import pytest
import sympy as sp
from oracles import DATA

import se_symbolic as se
from se_symbolic.output.display import document

PROBLEMS = sorted(DATA.glob("problems/*.toml"))
TANH = ("--f", "5*tanh(x)", "--g", "1.5*abs(x)")
FIRM = "Piecewise((0, abs(x) < a), (b*(x - a*sign(x))/(b - a), abs(x) < b), (x, True))"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_and_fits_the_page(tmp_path):
    odd = sp.Symbol("my_long_name_2")
    results = [
        *[se.derive(se.load(path)) for path in PROBLEMS],
        se.derive(
            se.recursion(FIRM, odd * se.x**2 + sp.floor(se.x), assume="0 < a < b"), explain=True
        ),
        se.derive(se.recursion(sp.Function("f")(se.x), sp.Function("my_g")(se.x))),
        se.derive(se.gamp("mmse", "mmse", channel="sign(z + w/2)", prior="uniform(-1, 1)")),
        se.expect(
            "abs(x)**a + sin(x)**2 + erf(x)**2*exp(x) + (x > 1)/x",
            mean="m",
            assume="a > 0",
            explain=True,
        ),
        se.stein("tanh(y)*hard(x, 1)", over="y,x", variance="[[1, r], [r, 1]]", explain=True),
    ]
    (tmp_path / "all.tex").write_text(document("\n\n".join(map(se.latex, results))))
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-1500:]
    assert "Overfull \\hbox" not in done.stdout


def test_latex_has_the_fields_notation():
    tex = se.latex(se.recursion("hard(x, lam)", "tanh(x)", assume="lam > 0"))
    for part in (
        r"\sigma_{t+1}^{2} &=",
        r"\tau_t^{2} &=",
        r"\Phi",
        r"\varphi",
        r"\mathbb{E}",
        r"\begin{cases}",
        r"\lambda > 0",
    ):
        assert part in tex


def test_a_symbols_name_cannot_be_a_command():
    with pytest.raises(se.InputError, match="Name the symbol"):
        se.recursion(sp.Symbol(r"a}\input{b") * se.x, "x")


def test_jumps_are_reported_with_their_heights():
    (case,) = se.derive(se.recursion("hard(x, 2) + relu(x)", "x")).to_json()["functions"]["f"][
        "cases"
    ]
    assert case["jumps"] == [{"at": "-2", "height": "2"}, {"at": "2", "height": "2"}]


@pytest.mark.parametrize("path", PROBLEMS, ids=lambda path: path.stem)
def test_text_fits_80_columns(path, command):
    assert max(map(len, command("derive", path, "--explain").out.splitlines())) <= 80


def test_a_wide_table_is_split_and_no_digit_is_cut(command):
    lines = command("evolve", *TANH, "--digits", 50, "--steps", 1).out.splitlines()
    assert max(map(len, lines)) <= 80
    assert any("1.6472395870333744789334727307257373214998198914507" in line for line in lines)


def test_csv_and_decibels(command):
    result = command("evolve", DATA / "problems" / "amp_soft.toml", "--db", "--csv")
    second = list(csv.DictReader(result.out.splitlines()))[1]
    assert (second["v"], second["v_db"]) == ("0.41105132181848927379", "-3.8610")


@pytest.mark.parametrize(
    "args",
    [
        ("evolve", *TANH),
        ("simulate", *TANH, "--n", 500),
        ("stein", "sign(x)", "--simulate", "--n", 500),
        ("fixed-points", DATA / "problems" / "amp_soft.toml"),
        ("fixed-points", DATA / "problems" / "observed_abs.toml", "--digits", 5),
        ("sweep", DATA / "problems" / "amp_soft.toml", "--vary", "noise=1e-4:1:5:log"),
        (
            "sweep",
            DATA / "problems" / "amp_soft.toml",
            "--vary",
            "delta=0.01:1:4",
            "--vary",
            "alpha=1:2:3",
        ),
    ],
    ids=range(7),
)
def test_a_plot_is_written_and_nothing_else(args, command, tmp_path):
    assert command(*args, "--plot", tmp_path / "plot.pdf").status == 0
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"%PDF"]


def test_a_bad_file_name_is_refused(command, tmp_path):
    assert command("evolve", *TANH, "--plot", tmp_path / "plot.txt").status == 2
    assert command("evolve", *TANH, "--csv", tmp_path / "absent" / "rows.csv").status == 2
