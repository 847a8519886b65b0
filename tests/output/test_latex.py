"""LaTeX for a paper: it compiles, fits, defines its symbols, and means what it should."""

import random
import re
import shutil
import subprocess
import tomllib

import pytest
import sympy as sp
from oracles import DATA

import se_symbolic as se
from se_symbolic.claims.reading import ClaimReader
from se_symbolic.claims.vocabulary import model_vocabulary
from se_symbolic.models.quantities import GLOSSARY
from se_symbolic.output.display import ShownLine
from se_symbolic.output.problem_files import problem_file
from se_symbolic.output.typeset import display, document
from se_symbolic.syntax.notation import Use, notation, read_letter
from se_symbolic.syntax.tex import Tex
from se_symbolic.syntax.tex_sizes import width

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
SCAD = (
    "Piecewise((soft(x, lam), abs(x) < 2*lam),"
    " (((a - 1)*x - sign(x)*a*lam)/(a - 2), abs(x) < a*lam), (x, True))"
)
LASSO = se.amp("soft(x, alpha*tau)", prior="bernoulli_gaussian(eps)", noise=0.1, assume="alpha > 0")
PERCEPTRON = se.gamp("mmse", "mmse", prior="rademacher", channel="sign(z)")
PAM = se.oamp("mmse", prior="pam(4)", noise=0.1)


def compiled(tmp_path, source):
    (tmp_path / "all.tex").write_text(source)
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-1500:]
    return done.stdout


def live(tex):
    return re.sub(r"%.*", "", tex)


@needs_tex
def test_it_compiles_and_its_displays_fit_a_column(tmp_path):
    odd = sp.Symbol("my_long_name_2")
    results = [
        *[se.load(path) for path in sorted(DATA.glob("problems/*.toml"))[::2]],
        se.derive(se.recursion("hard(x, a)", odd * se.x**2 + sp.floor(se.x)), explain=True),
        se.derive(se.recursion(sp.Function("f")(se.x), sp.Function("my_g")(se.x))),
        se.gamp("mmse", "mmse", channel="sign(z + w/2)", prior="uniform(-1, 1)"),
        se.expect("abs(x)**a + sin(x)**2 + (x > 1)/x", mean="m", assume="a > 0", explain=True),
        se.stein("tanh(y)*hard(x, 1)", over="y,x", variance="[[1, r], [r, 1]]", explain=True),
    ]
    body = "\n\n".join(se.latex(result, width="column") for result in results)
    log = compiled(tmp_path, document(body, 246))
    assert not re.findall(r"Overfull \\hbox .* detected at line \d+", log)


@needs_tex
def test_the_explanation_of_scad_takes_about_a_page(tmp_path):
    model = se.recursion(SCAD, "abs(x)", assume=["a > 2", "lam > 0"])
    steps = se.latex(model, explain=True, width="page").partition("For a standard normal")[2]
    assert r"\mathbf{1}\{2 \lambda < R < a \lambda\}" in steps
    assert "(1 page" in compiled(tmp_path, document(steps, 469)).replace("\n", "")


def test_the_fields_symbols_are_used_and_no_programs_name():
    for model, symbols in ((LASSO, [r"\sigma_w^2", r"\varepsilon"]), (PERCEPTRON, ["m_t", "q_t"])):
        tex = live(se.latex(model, every_line=True))
        assert all(symbol in tex for symbol in symbols)
        assert not re.search(r"\\math(rm|it)|_gaussian|rademacher", tex)


def test_laws_are_stated():
    assert (
        r"$X \sim (1 - \varepsilon) \, \delta_{0} + \varepsilon \, \mathcal{N}(0, 1)$"
        in se.latex(LASSO)
    )
    words = " ".join(se.latex(PAM).split())
    assert r"uniform on $\{\pm 1, \pm 3\}/\sqrt{5}$" in words
    assert r"$\lambda$ has the Marchenko--Pastur law" in words


def test_a_default_steps_aside():
    model = se.oamp("soft(x, lam*sigma_w)", prior="rademacher", noise=0.1, assume="lam > 0")
    letters = {name: letter.tex() for name, letter in model.notation.letters.items()}
    assert (letters["lam"], letters["sigma_w"]) == (r"\lambda", r"\sigma_w")
    assert len(set(letters.values())) == len(letters)


@pytest.mark.parametrize(("model", "count"), [(PERCEPTRON, 1), (PAM, 2), (LASSO, 2)], ids=range(3))
def test_the_recursion_has_the_fewest_equations(model, count):
    equations = se.latex(model).partition(r"\end{align}")[0]
    assert equations.count("&=") == count
    assert se.latex(model, every_line=True).partition(r"\end{align}")[0].count("&=") > count


def test_the_least_error_is_named_and_defined_once():
    tex = se.latex(PAM)
    assert r"\operatorname{mmse}(1/\tau_t^2)" in tex
    assert tex.count(r"\operatorname{mmse}(s) &:=") == 1
    assert "Bayes' rule" in se.latex(PAM, explain=True)


def test_brackets_grow_only_round_what_is_tall():
    a, b = sp.symbols("a b")
    assert se.latex((a + b) ** 2 * se.Phi(a / b)) == r"(a + b)^2 \, \Phi(a/b)"
    assert se.latex((a + 1 / b) ** 2) == r"\left(a + \frac{1}{b}\right)^2"


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        (se.recursion("hard(x, 1)", "relu(x)"), {"explain": True}),
        (se.gamp("mmse", "mmse", prior="gaussian", channel="z + w/2"), {}),
        (se.load(DATA / "problems" / "scheduled.toml"), {"every_line": True}),
        (se.load(DATA / "problems" / "oamp_hard.toml"), {"width": "150pt"}),
        (
            se.recursion("x*Phi(x - 1)", "hard(x, k)", parameters={"k": 0.5}, notation={"Q": "H"}),
            {},
        ),
        (se.custom("c = root(u**3 + u - q, u, -oo, oo)\nq_next = c*Phi(T)", start={"q": 1}), {}),
    ],
    ids=range(6),
)
def test_it_reads_back(model, keys):
    found = se.check(model, se.latex(model, standalone=True, **keys), latex=True)
    assert found.verdict in ("proved", "agrees")
    assert any(claim.name.endswith("_next") for claim in found.claims)


def test_a_bracket_before_a_broken_one_keeps_its_own():
    a, b = NAMES[:2]
    formula = (1 - a) * sp.Add(*[se.Phi(k * b) for k in range(1, 9)])
    assert r"(1 - a) \, \bigl[" in display([ShownLine((a, formula))], Tex(MODEL.notation), 246, ".")


def test_a_slip_planted_in_it_is_found():
    tex = se.latex(LASSO).replace(r"\sigma_w^2 + ", r"2 \sigma_w^2 + ")
    assert se.check(LASSO, tex, latex=True).first_wrong.name == "tau2"


def test_a_document_may_take_a_default_letter():
    source = r"\[ V = \delta n \] \[ \mu := 2 \] \[ q_{t+1} = \mu m_{t+1} \]"
    found = se.check(PERCEPTRON, source, latex=True)
    assert [str(claim.read_as) for claim in found.claims] == ["2*overlap_next"]
    assert len(found.skipped) == 1


def words(what, **keys):
    return " ".join(live(se.latex(what, **keys)).split())


@pytest.mark.parametrize(
    "what",
    [
        se.expect("x*y", over="x,y", variance="[[1, r], [r, 1]]", equations="U ~ rademacher"),
        se.expect("N*x", equations="N ~ gaussian(x, 2)"),
        se.custom("R = 2*W\nY ~ bernoulli(sigmoid(R))\nq_next = E(Y*tanh(q*W))", start={"q": 1}),
    ],
    ids=range(3),
)
def test_dependent_variables_are_not_called_independent(what):
    assert "independent" not in words(what)
    assert "no other dependence" in words(what)


def test_what_only_a_law_or_a_sentence_uses_is_defined():
    model = se.custom("R = 2*W\nY ~ bernoulli(sigmoid(R))\nq_next = E(tanh(q*Y))", start={"q": 1})
    assert all(part in words(model) for part in ("$R := 2 W$", "{sigmoid}(x) :=", r"$W \sim"))
    assert r"{soft}(x, \theta) :=" in words(se.recursion("x + soft(x, 1)", "abs(x)"))
    noiseless = words(se.oamp("mmse", prior="rademacher"))
    assert r"$\sigma_w^2$ the noise variance" in noiseless
    assert r"\min(\delta, 1)" in noiseless


def test_the_setting_and_the_start_are_stated():
    tex = words(se.recursion("x**2", "x**3", c_f="k", divergence_free=False, start={"sigma2": 2}))
    assert all(part in tex for part in ("scale is $k$", "No divergence", r"$\sigma_0^2 = 2$"))
    assert "The start" not in words(PERCEPTRON, start={"overlap": 0.1, "sigma2": 0.2})


def test_a_step_keeps_its_value_at_zero_where_that_has_mass():
    """Half of the observations are 0, where Heaviside is 1/2 and an indicator is not."""
    model = se.gamp("x", "Heaviside(y)", prior="rademacher", channel="relu(z)", delta=2)
    assert r"\mathbf{1}" not in se.latex(model, every_line=True)
    assert r"\geq" in se.latex(sp.Heaviside(se.x, 1))


def test_no_symbol_stands_for_two_things():
    tex = words(se.custom("x_next = e*x + exp(1) + hard(x, 1) + tau_2", start={"x": 1}))
    assert all(part in tex for part in (r"\exp(1)", r"{hard}(\xi, \theta) := \xi", r"\tau_2"))
    assert "Heaviside" not in tex
    assert r"\delta_{0}" not in words(se.amp("x", prior="bernoulli(delta0)"))
    assert "s_t" not in words(se.amp("relu(x)", prior="gaussian(1, s1)"))
    model = se.gamp("x", "y", prior="gaussian", channel="z + m*w", notation={"X": "z"})
    assert all(part in words(model) for part in (r"\tilde{m}_{t+1}", r"measurement $\tilde{z}$"))


def test_a_users_lines_are_printed_as_stated_with_their_last_columns():
    lines = "X ~ rademacher\nm_next = E(X*tanh(b*(m*X + sqrt(m)*W)))\nerror = Phi(-m)"
    tex = words(se.custom(lines, start={"m": 1}))
    assert r"\mathbb{E}[X \tanh(" in tex
    assert r"\mathit{error}_t &= \Phi(-m_t)" in tex
    assert r"\neq" not in tex


def test_long_cases_are_equations_of_their_own_and_read_back():
    model = se.recursion("soft(x, a)", "x**3")
    tex = se.latex(model, width="column")
    assert tex.count(r"\sigma_{t+1}^2 &=") == 2
    assert se.check(model, tex, latex=True).verdict == "proved"


def test_a_long_call_or_condition_is_broken():
    total = sp.Add(*sp.symbols("a:z", real=True))
    for formula in (abs(total), se.relu(total), sp.Piecewise((1, total > 0), (0, True))):
        rows = display([ShownLine((NAMES[0], formula))], Tex(MODEL.notation), 246, ".").splitlines()
        assert max(map(width, rows[1:-1])) < 246


def test_completing_the_square_moves_the_variable():
    """E[x exp(-x); x > 0] = exp(1/2) E[(x - 1); x > 1], by the substitution x -> x - 1."""
    tex = words(se.expect("x*exp(-x)*(x > 0)", explain=True))
    assert r"e^{1/2} \, \mathbb{E}[(x - 1) \, \mathbf{1}\{x > 1\}]" in tex


def test_a_density_and_a_spectrum_are_explained():
    tex = words(se.oamp("sign(x)", prior="uniform(-1, 1)", noise=0.1, c_f=1), explain=True)
    assert "Stieltjes transform" in tex
    assert r"\mathbb{E}_{W}[\hat{f}'(R)] &= \frac{2 \varphi(X/\tau_t)}{\tau_t}" in tex
    assert "components of the prior" not in tex


def test_a_table_and_a_problem_file_keep_the_notation():
    symbols = {"f": r"\eta", "v": "E", "t": "k", "tau": "s"}
    model = se.amp("x/2", prior="gaussian", delta=2, steps=1, notation=symbols)
    assert "k & E & s^2 & d_f" in se.evolve(model)._repr_latex_()
    table = tomllib.loads(problem_file(model))["notation"]
    assert table == {"f_hat": r"\eta", "v": "E", "t": "k", "tau2": "s^2"}


def test_a_missing_value_does_not_suggest_its_own_name():
    with pytest.raises(se.InputError, match=r"--delta VALUE\.$"):
        se.evolve(se.amp("x", prior="gaussian"))


NAMES = sp.symbols("a b lam s2 e", positive=True)
CALLS = (
    se.Phi,
    se.phi,
    sp.tanh,
    sp.sqrt,
    sp.log,
    se.relu,
    lambda u: sp.exp(-u),
    lambda u: abs(u - 1),
)


def positive_formula(rng, depth):
    if not depth:
        return rng.choice(
            [*NAMES, sp.Rational(rng.randint(1, 12), rng.randint(1, 5)), sp.sqrt(5), sp.pi]
        )
    a, b = (positive_formula(rng, rng.randint(max(depth - 2, 0), depth - 1)) for _ in range(2))
    power = rng.choice([2, -1, -2, sp.S.Half, -sp.S.Half, sp.Rational(3, 2)])
    return rng.choice(
        [
            a + b,
            a + b,
            a * b,
            a / b,
            a**power * b,
            (a - b) ** 2 + 1,
            (1 - a) ** 2 * (a + b) + b,
            rng.choice(CALLS)(a + 1),
        ]
    )


FORMULAS = [
    positive_formula(rng := random.Random(seed), 5) - positive_formula(rng, 4) for seed in range(60)
]
MODEL = se.custom("y_next = y + a + b + lam + s2 + e", start={"y": 1}, notation={"b": r"\beta^2"})


@pytest.mark.parametrize("room", [130, 246])
def test_a_formula_is_the_same_after_printing_breaking_and_reading(room):
    for formula in FORMULAS:
        reader = ClaimReader(model_vocabulary(MODEL))
        reader.read(
            display([ShownLine((sp.Symbol("y"), formula))], Tex(MODEL.notation), room, "."), True
        )
        (claim,) = reader.claims
        values = dict(zip(map(str, NAMES), ("7/10", "13/10", "2/5", "11/10", "9/10"), strict=True))
        read, meant = (
            e.xreplace({s: sp.Rational(values[s.name]) for s in e.free_symbols}).evalf(25)
            for e in (claim.right, formula)
        )
        assert abs(read - meant) <= 1e-20 * abs(meant), formula


@needs_tex
def test_widths_are_those_of_tex(tmp_path):
    texts = [text for f in FORMULAS if 100 < width(text := Tex(MODEL.notation)(f)) < 600]
    lines = [
        rf"\settowidth{{\dimen0}}{{$\displaystyle {t}$}}\typeout{{W\the\dimen0}}" for t in texts
    ]
    found = re.findall(r"^W([\d.]+)pt", compiled(tmp_path, document("\n".join(lines))), re.M)
    ratios = [float(true) / width(text) for true, text in zip(found, texts, strict=True)]
    assert len(ratios) > 20
    assert 0.8 < min(ratios) < max(ratios) < 1.03


def test_a_font_switch_in_a_symbol_ends_with_it():
    model = se.custom(["v_next = v/2"], start={"v": 1}, notation={"v": r"\cal{V}"})
    assert r"\mathcal{V}_{t+1}" in str(se.latex(model))


@pytest.mark.parametrize("state", ["v", "a_1", "q_a"])
def test_a_parameter_that_looks_like_the_state_at_a_step_reads_back(state):
    model = se.custom([f"{state}_next = {state}*{state}_t + 1"], start={state: 1})
    assert se.check(model, str(se.latex(model)), latex=True).verdict == "proved"


@pytest.mark.parametrize(
    ("law", "said"),
    [
        ("spectrum(orthogonal, 1/4)", "is $4$ with probability $1/4$"),
        ("discrete([(a + b, 1/2), (-a - b, 1/2)])", r"\{\pm (a + b)\}"),
        ("discrete([(2/sqrt(5), 1/2), (4/sqrt(5), 1/2)])", r"(2/\sqrt{5}) \, \{1, 2\}"),
        ("laplace(x)", r"e^{-|\xi|/x}"),
    ],
)
def test_a_law_reads_as_it_is_meant(law, said):
    assert said in words(se.custom(f"X ~ {law}\nv_next = v*E(X**2)", start={"v": 1}))


def test_the_least_error_is_not_a_users_mmse():
    error = "E((posterior_mean(X, X + sqrt(v)*W) - X)**2)"
    lines = ["X ~ rademacher", "mmse(u) = 1/(1 + u)", f"v_next = mmse(v) + {error}"]
    assert r"\operatorname{mmse}_2(1/v_t)" in words(se.custom(lines, start={"v": 1}))


def test_our_own_symbols_are_the_letters_that_the_grammar_reads():
    for wish in {wish for entry in GLOSSARY.values() for wish in entry.symbols}:
        assert notation([Use("name", (wish,))], {}).letters["name"] == read_letter(wish, "name")


def test_conditions_that_mix_and_with_or_have_brackets():
    typeset = se.latex(se.expect("sign(x - a)*sign(x - b)*sign(x - c)"))
    outside = re.sub(r"\(.*?\)", "", typeset)
    conditions = re.findall(r"mathbf\{1\}(.*?)\\\}", outside)
    assert conditions and not any("{ and }" in c and "{ or }" in c for c in conditions)


def test_equal_moments_have_one_name():
    assert se.latex(se.oamp("mmse", prior="rademacher", linear="pinv")).count(r"\min") == 1
