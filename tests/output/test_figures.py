"""What the figures draw. Expected values are those of linear AMP, in closed form."""

import io
import pickle
import subprocess
import sys
from math import exp, log10

import matplotlib
import numpy as np
import pytest
from matplotlib.legend import Legend

import se_symbolic as se
from se_symbolic.output.plots import labels
from se_symbolic.syntax.notation import read_letter
from se_symbolic.syntax.tex_tokens import ACCENTS

SYMBOLS = {"mse": r"\mathcal E", "v": "u", "noise": r"\sigma_w^2", "a": r"\theta", "t": "k"}
SYMBOLS["delta"] = r"\delta"
LINEAR = se.amp(
    "a*x", prior="gaussian", delta=1, noise=1, parameters={"a": 0.5}, steps=3, notation=SYMBOLS
)
FLAGS = ("--model", "amp", "--f", "a*x", "--prior", "gaussian", "--noise", 1, "--delta", 1)


def errors(a=0.5, delta=1, steps=3):
    found = [1]
    for _ in range(steps + 1):
        found.append((1 - a) ** 2 + a**2 * (1 + found[-1] / delta))
    return found[1:]


def at_rest(a, noise=1):
    return ((1 - a) ** 2 + a**2 * noise) / (1 - a**2)


def db(values):
    return pytest.approx([10 * log10(value) for value in values], abs=1e-4)


def heights(axes):
    return [list(line.get_ydata()) for line in axes.lines]


def legend(figure):
    return [text.get_text() for each in figure.findobj(Legend) for text in each.get_texts()]


def foot(axes):
    return axes.get_yticks()[0], axes.get_yticklabels()[0].get_text()


def test_a_trajectory_is_a_column_of_panels_in_the_notation():
    figure = se.evolve(LINEAR, db=True).figure()
    first, _, last = figure.axes
    assert (first.get_ylabel(), last.get_ylabel()) == ("$u_k$ (dB)", r"$\mathcal{E}_k$ (dB)")
    assert [axes.get_xlabel() for axes in figure.axes] == ["", "", "iteration $k$"]
    assert heights(last) == [db(errors())]
    assert figure.get_figwidth() == pytest.approx(246 / 72.27)
    assert first.get_subplotspec().get_geometry()[:2] == (3, 1)


def test_a_page_has_its_panels_side_by_side():
    figure = se.evolve(LINEAR, width="16cm").figure()
    assert figure.get_figwidth() == pytest.approx(16 / 2.54)
    assert figure.axes[0].get_subplotspec().get_geometry()[:2] == (1, 3)


def test_decibels_of_a_custom_model_are_of_what_is_never_negative():
    model = se.custom(["a_next = a/10", "b_next = -b"], start={"a": 1, "b": 1}, steps=2)
    run = se.evolve(model, db=True)
    assert [heights(axes) for axes in run.figure().axes] == [[db([1, 0.1, 0.01])], [[1, -1, 1]]]
    assert run.to_csv().splitlines()[0] == "t,a,b,a_db"
    assert run.to_json()["rows"][2]["a_db"] == "-20.0000"
    with pytest.raises(se.InputError, match="b is negative"):
        run.figure(show="b")


def test_zeros_and_plunges_stand_at_the_foot():
    model = se.custom("a_next = max(a - 1, 0)", start={"a": 2}, steps=3)
    (axes,) = se.plot(model, db=True).axes
    level, text = foot(axes)
    assert text == r"$-\infty$" and level < 0
    assert heights(axes) == [pytest.approx([10 * log10(2), 0, level, level])]

    model = se.custom("a_next = a**8", start={"a": 0.1}, steps=4)  # the last is 1e-4096
    (axes,) = se.plot(model, db=True).axes
    assert foot(axes) == (-100, r"${\leq}{-100}$")
    assert heights(axes) == [pytest.approx([-10, -80, -100, -100, -100])]
    assert heights(se.plot(model, db=True, ylim=(-50, 0)).axes[0])[0][-1] == pytest.approx(-40960)


def test_growth_is_no_plunge():
    (axes,) = se.plot(se.custom("a_next = a**4", start={"a": 10}, steps=3)).axes
    assert (axes.get_yscale(), heights(axes)) == ("log", [pytest.approx([10, 1e4, 1e16, 1e64])])


def test_a_curve_for_each_value():
    figure = se.plot(LINEAR, for_each=["a=0.25,1/3", "delta=1,2"], db=True)
    (axes,) = figure.axes
    assert heights(axes) == [db(errors(a, delta)) for a in (1 / 4, 1 / 3) for delta in (1, 2)]
    assert legend(figure)[1:3] == [
        r"$\theta = 0.25$, $\delta = 2$",
        r"$\theta = 1/3$, $\delta = 1$",
    ]
    assert len({line.get_marker() for line in axes.lines}) == 4
    assert [line.is_dashed() for line in axes.lines] == [False, True, True, True]


@pytest.mark.parametrize(
    ("each", "wanted"),
    [
        ("noise=1e-4,2e-5", [r"$\sigma_w^2 = 10^{-4}$", r"$\sigma_w^2 = 2 \times 10^{-5}$"]),
        ("v=1,2", ["$u_0 = 1$", "$u_0 = 2$"]),
        ("prior=rademacher,gaussian(0, 2)", ["Rademacher", "Gaussian($0$, $2$)"]),
    ],
)
def test_the_legend_names_what_differs(each, wanted):
    assert legend(se.plot(LINEAR, for_each=each)) == wanted


def test_a_value_may_serve_only_one_of_the_curves():
    figure = se.plot(LINEAR, for_each="f=a*x,0.25*x", db=True, notation={"f": "h"})
    assert heights(figure.axes[0]) == [db(errors(0.5)), db(errors(0.25))]
    assert legend(figure) == [r"$h (x) = \theta x$, $\theta = 0.5$", "$h (x) = 0.25 x$"]


def test_files_with_their_own_equations_go_by_their_names(tmp_path):
    for name, step in (("half", "q/2"), ("third", "q/3")):
        (tmp_path / f"{name}.toml").write_text(f'equations = "q_next = {step}"\nstart.q = 6')
    figure = se.plot(sorted(tmp_path.iterdir()), steps=1)
    assert (legend(figure), heights(figure.axes[0])) == (["half", "third"], [[6, 3], [6, 2]])


def test_measurements_stand_on_their_curve():
    measured = se.simulate(LINEAR, n=100, trials=3)
    figure = se.plot([se.evolve(LINEAR), measured], db=True)
    (axes,) = figure.axes
    ((points, _, (bars,)),) = axes.containers
    found = [row["mse"] for row in measured.rows]
    assert heights(axes)[0] == db(errors())
    assert list(points.get_ydata()) == db([s.mean for s in found])
    assert [list(bar[:, 1]) for bar in bars.get_segments()] == [
        db([s.mean - s.stderr, s.mean + s.stderr]) for s in found
    ]
    assert legend(figure) == ["state evolution", "simulation"]
    assert not figure.texts

    top, bottom = measured.figure().subfigs
    assert top.get_suptitle().endswith(measured.verdict)
    assert [axes.get_xlabel() for axes in bottom.axes] == ["error at $k = 3$"]


def test_measurements_stand_on_a_sweep():
    figure = se.plot(LINEAR, vary="a=0.1:0.3:3", simulate=True, n=400, trials=4)
    (axes,) = figure.axes
    wanted, points = [at_rest(a) for a in (0.1, 0.2, 0.3)], axes.containers[0][0]
    assert heights(axes)[0] == pytest.approx(wanted, rel=1e-5)
    assert list(points.get_xdata()) == [0.1, 0.2, 0.3]
    assert list(points.get_ydata()) == pytest.approx(wanted, rel=0.15)  # 4 standard errors
    assert (axes.get_xlabel(), legend(figure)[-1]) == (r"$\theta$", "simulation, $k = 3$")


def test_a_phase_diagram_in_decibels():
    figure = se.sweep(LINEAR, vary={"a": [0.2, 0.5], "noise": [1, 2]}, db=True).figure()
    axes, bar = figure.axes
    wanted = [at_rest(a, noise) for noise in (1, 2) for a in (0.2, 0.5)]
    assert list(axes.collections[0].get_array().ravel()) == db(wanted)
    assert (axes.get_ylabel(), bar.get_ylabel()) == (r"$\sigma_w^2$", r"$\mathcal{E}$ (dB)")


def test_a_branch_at_zero_has_no_finite_decibels():
    model = se.custom("v_next = p*v*exp(-v)", start={"v": 1}, assume="v >= 0")
    (axes,) = se.threshold(model, vary="p", between=(0.5, 9), digits=4, db=True).figure().axes
    level, text = foot(axes)
    curves = [line for line in axes.lines if line.get_linestyle() != ":"]
    assert text == r"$-\infty$"
    assert all(
        y == level or abs(10 ** (y / 10) - np.log(p)) < 2e-3
        for line in curves
        for p, y in line.get_xydata()
    )
    stable = [max(line.get_xdata()) for line in curves if not line.is_dashed()]
    assert sorted(stable) == pytest.approx([1, exp(2)], rel=2e-3)


def test_a_long_state_is_drawn_along_its_index():
    names = [f"q{i}" for i in range(1, 8)]
    lines = [f"{name}_next = {name}/{i}" for i, name in enumerate(names, start=1)]
    axes, _ = se.plot(se.custom(lines, start=dict.fromkeys(names, 1), steps=1)).axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("$i$", "$q_{i,t}$")
    assert axes.lines[1].get_xydata() == pytest.approx(np.array([[i, 1 / i] for i in range(1, 8)]))


@pytest.mark.parametrize("command", [*sorted(set(ACCENTS) - {r"\underline"}), r"\mathsf"])
def test_every_font_and_accent_of_a_notation_is_set(command):
    for typed in (f"{command}{{x}}", f"{{{command} x}}"):
        assert labels.math(read_letter(typed, "v").tex("t"))


def test_labels_stay_text():
    run = se.evolve(LINEAR)
    texts = [r"a_b <5% \x $", r"$\nothing{x}$", r"é $\bm x$"]
    figure = se.plot([run] * 3, labels=texts)
    assert legend(figure) == [r"a_b <5% \x \$", r"\$\nothing{x}\$", r"é $\boldsymbol{x}$"]
    figure.savefig(io.BytesIO(), format="svg")


def test_a_wide_legend_stays_on_the_figure_and_off_the_curves():
    figure = se.plot([se.evolve(LINEAR)] * 2, labels=["many words " * 12, "few"], width="6cm")
    figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1 and box.y0 >= figure.axes[0].bbox.y1


@pytest.mark.parametrize(
    ("kind", "font"), [("pdf", b"/FontFile2"), ("eps", b"/FontType 42"), ("svg", b"Cmr10")]
)
def test_files_are_the_same_whatever_the_date_and_the_settings(kind, font, tmp_path, monkeypatch):
    run, first, second = se.evolve(LINEAR), tmp_path / f"a.{kind}", tmp_path / f"b.{kind}"
    se.plot(run, first)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "savefig.bbox": "tight"}):
        before = dict(matplotlib.rcParams.copy().items())
        se.plot(run, second)
        assert dict(matplotlib.rcParams.copy().items()) == before
    assert first.read_bytes() == second.read_bytes()
    assert font.lower() in first.read_bytes().lower()


def test_a_figure_that_the_user_saves_is_the_same(tmp_path):
    run = se.evolve(LINEAR, plot=tmp_path / "a.png", db=True, show="v", width="2in")
    run.figure().savefig(tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_a_result_of_a_python_function_can_be_pickled():
    run = se.evolve(se.recursion(lambda x: x**3, "x**3"), steps=0)
    assert pickle.loads(pickle.dumps(run))["tau2"] == [6]


def test_the_command_is_silent_but_for_its_file(tmp_path):
    args = ["plot", *map(str, FLAGS), "--for", "a=0.2,0.5", "--output", "mse.pdf"]
    done = subprocess.run(
        [sys.executable, "-m", "se_symbolic", *args], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "Wrote 'mse.pdf'.\n", "")
    assert (tmp_path / "mse.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--for", "detla=1,2"), "Did you mean delta"),
        (("--for", "a=0:1:3"), "list the values"),
        (("--set", "b=1"), "nothing uses it"),
        (("--set", "delta=2"), "a key of its own"),
        (("--for", "a"), "needs a list"),
        (("--for", "a=" + "1," * 25), "limit of 24"),
        (("--for", "n=100,200"), "Add --simulate"),
        (("--show", "mes"), "Did you mean mse"),
        (("--width", "3"), "with its unit"),
        (("--ylim", 1, 1), "ylim must be"),
        (("--label", "A", "--label", "B"), "Give one for each"),
        (("--equation", "e = 2*v", "--show", "e", "--simulate", "--n", 50), "not every curve"),
    ],
)
def test_bad_flags_are_refused(flags, words, command, tmp_path):
    result = command("plot", *FLAGS, "--set", "a=0.5", *flags, "--output", tmp_path / "a.pdf")
    assert result.status == 2 and words in " ".join(result.err.split())
    assert not list(tmp_path.iterdir())


def test_what_cannot_share_a_figure_is_refused():
    run, swept = se.evolve(LINEAR), se.sweep(LINEAR, vary={"a": [0.5]})
    other = se.simulate(LINEAR, noise=2, n=20, trials=2)
    for subjects, keywords, words in [
        ([run, swept], {}, "different horizontal axes"),
        ([swept, other], {}, "no such sweep"),
        (
            [run, se.recursion("x**3", "x**3", steps=0, start={"sigma2": 1})],
            {"show": "v"},
            "no column v",
        ),
        ([run, 3], {}, "needs models"),
        ([], {}, "needs models"),
        (run, {"delta": 2}, "as they are"),
    ]:
        with pytest.raises(se.InputError, match=words):
            se.plot(subjects, **keywords)


def test_a_point_at_0_leaves_room_for_the_labels_of_logarithmic_axes():
    model = se.amp("mmse", prior="bernoulli_gaussian(0.2)", delta=0.3)
    figure = se.fixed_points(model, digits=4).figure()
    figure.savefig(io.BytesIO())
    assert all(axes.yaxis.label.get_window_extent().x0 >= 0 for axes in figure.axes)


def test_a_branch_with_a_velocity_at_rest_is_drawn():
    model = se.custom(["x_next = x - eta*m", "m_next = (m + x - 2)/2"], start={"m": 0, "x": 0})
    (axes,) = se.threshold(model, vary="eta", between=(0.1, 2), digits=4).figure().axes
    heights = [y for line in axes.lines if line.get_linestyle() != ":" for y in line.get_ydata()]
    assert np.nanmin(heights) == pytest.approx(2) == np.nanmax(heights)
