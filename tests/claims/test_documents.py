"""Whole documents. For this model tau2 = 9*sigma2, div_g = 0 and div_f = 2*Q(lam/tau)."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import fuzzed

import se_symbolic as se
from se_symbolic.claims.entries import Claim
from se_symbolic.claims.reading import ClaimReader
from se_symbolic.claims.vocabulary import model_vocabulary
from se_symbolic.syntax.documents import read_document

MODEL = se.recursion("soft(x, lam)", "3*abs(x)", assume="lam > 0")
AMP = se.amp("soft(x, tau)", prior="rademacher", delta=2, noise=0.1)
VOCABULARY = model_vocabulary(MODEL)


def outline(source, markdown=False):
    """A claim as its equation, and any other entry as its kind."""
    reader = ClaimReader(VOCABULARY)
    reader.document(read_document(source, markdown=markdown), strict=False)
    return [
        f"{e.left} = {e.right}{'?' if e.doubt else ''}"
        if isinstance(e, Claim)
        else type(e).__name__
        for e in reader.entries
    ]


def verdicts(source, model=MODEL):
    return [claim.verdict for claim in se.check(model, source, latex=True).claims]


def spelled(source):
    return source.replace("ONE", r"\tau_t^2 = 1").replace("TWO", r"\tau_t^2 = 2")


@pytest.mark.parametrize(
    "source",
    [
        r"$$ONE$$",
        r"$a$$b$ costs \$5: \[ONE\] $TWO$ \(TWO\)",
        *[
            rf"\begin{{{name}}}{columns} ONE \end{{{name}}}"
            for name, columns in [
                *[(n, "") for n in ("equation*", "flalign", "multline", "displaymath", "dmath")],
                ("alignat*", "{2}"),
                ("IEEEeqnarray", "{rCl}"),
                ("empheq", r"[box=\fbox]{align}"),
            ]
        ],
        r"\[\boxed{ONE} \tag{a}\label{x=1}\]",
        r"\[\textcolor{red}{ONE}\]",
        r"\[\tau_t^2 \vcentcolon= \mkern-2mu \mleft(\nicefrac{2}{2}\mright) \quad (t \ge 0)\]",
        r"\[\tau_t^2 = \underbrace{\frac{1}{2}}_\text{noise} + \overbrace{1/2}^{a + b}\]",
        "\\[ONE\uff0c\\]",
        r"\[\text{Thus }\tau_t^2 \stackrel{\text{(i)}}{=} 1 \quad \text{(by parts)}\]",
        r"\[\tau_t^2 \equiv 1, \qquad t = 0, 1, \dots\]",
        "% \\[TWO\\]\n50\\% \\[ONE\\] \\\\% \\[TWO\\]",
        r"\iffalse \[TWO\] \ifx ab \else \fi \iff \else \[ONE\] \fi",
        r"\iftrue \[ONE\] \else \[TWO\] \fi \if0 \[TWO\] \fi",
        r"\newif\ifold \ifold \[TWO\] \fi \oldtrue \ifold \[ONE\] \fi",
        r"\ifdefined\a \else \[ONE\] \fi",
        r"\newif\ifold {\oldtrue} \ifold \[TWO\] \fi \unless\ifold \[ONE\] \else \[TWO\] \fi",
        r"\newif\ifnew \ifdefined\a \newtrue \else \newfalse \fi \ifnew \[ONE\] \fi",
        r"\ifdefined\a \endinput \fi \iftoggle{a}{\end{document}}{} \[ONE\] \endinput \[TWO\]",
        r"\def\a{2} {\def\a{3} \global\def\a{1}} \[\tau_t^2 = \a\]",
        r"\ifthenelse{\a}{\def\one{1}}{} \def\c{2} \def\c{\one} \[\tau_t^2 = \c\]",
        r"\begin{verbatim} \[TWO\] % \end{verbatim} \verb|$$| \url{a%b} \[ONE\]",
        r"\excludecomment{old}\begin{old}\[TWO\]\end{old}\begin{comment}$$\end{comment}\[ONE\]",
        r"\documentclass{a}\begin{document}\[ONE\]\end{document}\[TWO\]",
        r"\newcommand{\hide}[1]{} \newcommand\unused{\[TWO\]} \hide{\[TWO\]} \[ONE\]",
        r"\def\be{\begin{equation}}\def\ee{\end{equation}} \be ONE \ee",
        r"\def\be#1\ee{\begin{align}#1\end{align}} \be ONE \ee",
        r"\newenvironment{eq}{\[}{\]} \begin{eq} ONE \end{eq}",
        r"\newcommand{\s}[2][t]{#2_{#1}^2} \[\s\tau = 1\]",
        r"\newcommand{\s}[2][0]{#2_{#1}^2} \[\s[t]{\tau} = 1\]",
        r"\let\old\tau \renewcommand{\tau}{\old_t} \[\tau^2 = 1\]",
        r"\def\a{1}\providecommand{\a}{2}{\def\a{2}} \[\tau_t^2 = \a\]",
        r"\providecommand{\tau}{\sigma} \providecommand{\one}{1} \[\tau_t^2 = \one\]",
        r"\let\b\relax \providecommand{\b}{1} \[\tau_t^2 = \b\]",
        r"\DeclarePairedDelimiter\abs{\lvert}{\rvert} \[\tau_t^2 = \abs*{-1}\abs[\big]{1}\]",
        r"\DeclareMathOperator*{\sg}{sign} \[\tau_t^2 = \sg(3)\]",
    ],
)
def test_only_the_live_display_is_read(source):
    assert outline(spelled(source)) == ["tau**2 = 1"]


@pytest.mark.parametrize(
    "source",
    [
        "It costs $5, or 50% of $10: $$ONE$$ `$$TWO$$` $TWO$",
        "```python\n$$TWO$$\n```\n<!--\n$$TWO$$\n-->\n~~~math\nONE\n~~~",
        r"$$\tau\_t^2 = 1$$",
        "````\n```math\nTWO\n```\n````\n> $$\n> ONE\n> $$",
        "$$\\newcommand{\\one}{1}$$ Use \\iffalse.\n\\begin{align}\\tau_t^2 &= \\one\\end{align}",
    ],
)
def test_markdown(source):
    assert outline(spelled(source), markdown=True) == ["tau**2 = 1"]


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        *[
            (f"ONE {between} TWO", ["tau**2 = 1", "tau**2 = 2"])
            for between in (",", r"\qquad", r"\text{ and }", "&", r"\\", r";\quad\text{where}\ ")
        ],
        (r"\left\{\begin{array}{l} ONE \\ TWO \end{array}\right.", ["tau**2 = 1", "tau**2 = 2"]),
        (r"\begin{cases} ONE, \\ TWO. \end{cases}", ["tau**2 = 1", "tau**2 = 2"]),
        (r"ONE \quad\text{(a)} \\ &= 2 \\ &\quad + 3", ["tau**2 = 1", "tau**2 = 5"]),
        (r"\tau_t^2 = 2 \Big( 1 \\ & + 3 \Big) \times \\ 2", ["tau**2 = 16"]),
        (r"\tau_t^2 &= 1 & \sigma_t^2 &= 2", ["tau**2 = 1", "sigma**2 = 2"]),
        (r"\tau_t^2 &= 1 & \sigma_t^2 &= 2 \\ &= 3 & &= 4", ["Unread"] * 6),
        (r"ONE \;\;\; TWO \;\; \lambda", ["tau**2 = 1", "tau**2 = 2*lam"]),
        (r"\left.\begin{aligned} ONE \\ TWO \end{aligned}\right\}", ["tau**2 = 1", "tau**2 = 2"]),
        (r"\text{For this we get } ONE \text{ as well as } TWO", ["tau**2 = 1", "tau**2 = 2"]),
        (r"ONE \\ \text{(a)} \\ + 2 \\ \text{(b)} &= 4", ["tau**2 = 3", "tau**2 = 4"]),
        (r"W \sim N(0, 1) \\ \tau_t^2 = \mathbb{E}[W_2]", ["Definition", "tau**2 = E(W2)"]),
        (
            r"\tau_t^2 = \mathbb{E}[Z^2], \quad Z \sim N(0, 1) \text{ independent of } W",
            ["tau**2 = E(W**2)", "Definition", "Skipped"],
        ),
        (r"\tau_t^2 = F(2), \\ F(s) \equiv s^3", ["tau**2 = 8", "Definition"]),
        (r"\langle u, v \rangle = 2, \quad ONE", ["Skipped", "tau**2 = 1"]),
        (r"ONE \quad (t \ge 0) \\ = 2", ["tau**2 = 1", "tau**2 = 2"]),
        (r"\lim_n \mathbb{E}[L_n] = ONE", ["Unread", "tau**2 = 1"]),
        (r"ONE \\ -y &= 3", ["tau**2 = 1", "Skipped"]),
        (r"0 < ONE \approx 2", ["tau**2 = 1", "Skipped"]),
        (r"y = Ax, \quad ONE \text{ with } W \sim N(0,1)", ["Skipped", "tau**2 = 1", "Definition"]),
        (r"\tau_t^2 = u \text{ where $u = 2s$, $s := 3$}", ["tau**2 = 6", *["Definition"] * 2]),
        (r"ONE \text{ when } \sigma_t = 1/3", ["tau**2 = 1?", "Skipped"]),
        (r"ONE, \quad \lambda = 1", ["tau**2 = 1?", "Skipped"]),
        (r"ONE \quad (\lambda \to 0)", ["tau**2 = 1?", "Skipped"]),
        (r"\sigma_t = 1 \implies ONE", ["sigma = 1?", "tau**2 = 1?"]),
        (r"\mathbb{E}\|\mathbf{x}\|^2 = n", ["Skipped"]),
        (r"\tau_t^2 = {1 \over 2} {\rm erf}(0) + (t)_+ + \bar\Phi(0)", ["tau**2 = relu(t) + 1/2"]),
        *[
            (row, ["Unread"])
            for row in (
                r"ONE,5",
                r"(a) ONE",
                r"\sigma_{20} = 1",
                r"ONE \qquad (2)",
                r"ONE \text{ thousand}",
                r"ONE \\ (2 + \lambda)",
                r"ONE + \\ + 2",
                r"\tau_t^2 = \mathbb{E}[W]^2",
                r"\tau_t^2 = \mathbb{E}_W[W W_2]",
                r"\tau_t^2 = 2{1 + \lambda}",
                r"\tau_t^2 = 1/{2\lambda}",
                r"\tau_t^2 = \lambda(\sigma_t^2)",
                r"\tau_t^2 = \int z^2",
                r"\tau_{k+1}^2 = 1",
                r"\hat f(x) = \int x",
                r"2\int Dz\, h(z) = 3",
                r"1 - \frac{1}{n}\mathbb{E}[W] = 3",
                r"\tau_t^2 = 2\underbrace{1 + \lambda}_{a}",
                r"\tau_t^2 = \langle \lambda \rangle",
                r"\tau_t^2 = \langle W, W \rangle",
                r"\tau_t^2 = \mathbb{E}[\langle W \rangle^2]",
                r"\tau_t^2 = \sum_{k=1}^{n} k",
                r"\tau_t^2 = \sum_{k=1} k",
                r"\tau_t^2 = \sum_{k=1}^{1000} k",
                r"\tau_t^2 = \sum_{t=1}^{2} \sigma_t",
                r"\tau_t^2 = \int Dz \frac{d}{dz} z \tanh(z)",
                r"\tau_t^2 = \frac{\partial}{\partial \lambda}(\lambda\tau_t)",
                r"\tau_t^2 = \int dP_0(x)\, x",
            )
        ],
    ],
)
def test_rows(rows, wanted):
    assert outline(spelled(rf"\begin{{align}} {rows} \end{{align}}")) == wanted


@pytest.mark.parametrize(
    ("source", "last"),
    [
        (r"$u := 1$. \[\tau_t^2 = u\] where $u := 2$. Then $u := 3$.", "tau**2 = 2"),
        (r"$u := 1$. \[\tau_t^2 = u\] Now $u := 2$.", "tau**2 = 1"),
        (r"$u := 1$, $u := \int x$. \[\tau_t^2 = u\]", "Unread"),
        (r"$u = 1$ \[\tau_t^2 = u\]", "Unread"),
        (r"\[u := 1 \text{ if } \lambda > 1\] \[\tau_t^2 = u\]", "Unread"),
        (r"$W \sim U(0, 1)$ \[\tau_t^2 = \mathbb{E}[W]\]", "Unread"),
        (r"$W \sim N(0, 2)$ \[\tau_t^2 = \mathbb{E}[W R]\]", "Unread"),
        (
            r"$m(s) := \mathbb{E}[|s - W|]$ \[\tau_t^2 = \mathbb{E}[m(W)]\]",
            "tau**2 = E(E(Abs(W - W2), W2))",
        ),
        (r"$\phi(x) := x^2$ \[\tau_t^2 = \phi(3)\]", "tau**2 = 9"),
        (r"\ifx ab \def\u{1} \else \def\u{2} \fi \[\tau_t^2 = \u\]", "Unread"),
        (r"\def\u{1} \ifthenelse{\a}{\def\u{2}}{} \[\tau_t^2 = \u\]", "Unread"),
        (r"\def\a{1} \edef\u{\a} \def\a{2} \[\tau_t^2 = \u\]", "Unread"),
        (r"\[y\] \beq \tau_t^2 = 1 \eeq", "Unread"),
        (r"\[\tau_t^2 = 1\] with \ensuremath{\tau = 2}", "tau**2 = 1"),
        (r"\[\tau_t^2 = 1\] and so on, \[+ 2\]", "tau**2 = 3"),
        (r"\[\tau_t^2 = 1\] \[- 3\]", "tau**2 = -2"),
        (r"\[\tau_t^2 = 1\] Next we minimise \[- 3\]", "tau**2 = -2?"),
    ],
)
def test_a_name_has_the_meaning_that_the_author_gave_it(source, last):
    assert [entry for entry in outline(source) if entry != "Definition"][-1] == last


@pytest.mark.parametrize(
    ("source", "value"),
    [
        (r"\sum_{s = \pm 1} (s + 2)^2 + 1", "11"),
        (r"\sum_{k=0}^3 \lambda^k", "lam**3 + lam**2 + lam + 1"),
        (r"\sum_{a \in \{1, 2\}} \sum_{b \in \{\pm 1\}} a b^2", "6"),
        (r"\langle W^4 \rangle^2", "E(W**4)**2"),
        (r"\left\langle z^2 \right\rangle_{z \sim N(0, 4)}", "E(4*W**2)"),
        (r"\underset{W}{\mathbb{E}}[W^2]", "E(W**2)"),
        (r"\int_\mathbf{R} Dz\, z^2", "E(W**2)"),
        (r"\int \mathcal{N}(h \mid 1, 4)\, h\, dh", "E(2*W + 1)"),
        (r"\mathbb{E}[Z] \] where \[ Z \overset{\text{iid}}{\sim} \mathbb{N}(0, 9)", "E(3*W)"),
    ],
)
def test_sums_averages_and_densities(source, value):
    assert outline(rf"\[\tau_t^2 = {source}\]")[0] == f"tau**2 = {value}"


@pytest.mark.parametrize(
    "source",
    [
        r"\ifx\sigma\undefined \def\sigma{1} \fi \[\tau_t^2 = \sigma\]",
        r"\ifdefined\long \def\one{2} \fi \providecommand{\one}{1} \[\tau_t^2 = \one\]",
    ],
)
def test_a_macro_that_may_have_been_defined_is_not_read(source):
    assert outline(source) == ["Unread"]


def test_a_style_file_lends_its_plain_macros(tmp_path):
    (tmp_path / "short.sty").write_text(
        r"""\ProvidesPackage{short} \newcommand{\sq}[1]{#1_t^2} \def\small{\@size\small}
        \providecommand{\sigma}{\tau}
        \if@final \def\nine{9} \else \def\nine{8} \fi \DeclareOption{a}{\def\sq{}}"""
    )
    (path := tmp_path / "paper.tex").write_text(
        r"""\documentclass{article} \usepackage[final]{amsmath, short} \begin{document} \small
        \[\sq\tau = 9\sq\sigma\] \[\sq\tau = \nine\sq\sigma\] \end{document}"""
    )
    assert [claim.verdict for claim in se.check(MODEL, path).claims] == ["proved", "undecided"]


def test_means_of_declared_variables():
    source = r"""Let $Z, G \sim \mathcal{N}(0, 1)$ and $S \sim N(1, 4)$.
    \[ \mathbb{E}[(Z - G - W)^2] = 3, \quad \mathbb{E}[S^2] = 5, \quad \mathbb{E}[ZW] = 1 \]
    \[ \mathbb{P}(|\tau_t Z| > \lambda) = \mathrm{div}_f \]"""
    assert verdicts(source) == ["proved", "proved", "differs", "proved"]


@pytest.mark.parametrize(
    "left", [r"\hat f(x)", r"\operatorname{soft}(x; \lambda)"], ids=["given", "named"]
)
def test_a_definition_of_a_known_function_is_compared(left):
    cases = r"x - \lambda & x \ge \lambda \\ 0 & |x| < \lambda \\ x SIGN \lambda & \text{else}"
    source = rf"\[ {left} = \begin{{cases}} {cases} \end{{cases}} \]"
    right = se.check(MODEL, source.replace("SIGN", "+"), latex=True)
    assert (len(right.claims), len(right.definitions)) == (0, 1)
    assert verdicts(source.replace("SIGN", "-")) == ["differs"]


@pytest.mark.parametrize("name", [r"\lambda", r"\sigma_t", "t"])
def test_a_condition_serves_its_own_row_only(name):
    source = rf"\[\tau_t^2 = 9\sigma_t^2 \min({name}, 1) CONDITION\]"
    both = source.replace("CONDITION", rf"\quad\text{{for }} {name} > 1") + source
    first, second = verdicts(both.replace("CONDITION", ""))
    assert first in ("proved", "agrees")
    assert second == "differs"


@pytest.mark.parametrize(
    ("model", "source", "verdict"),
    [
        (MODEL, r"\tau^2 = 9\sigma^2", "proved"),
        (MODEL, r"\tau^2 = 3\sigma^2", "differs"),
        (MODEL, r"\[\tau^2 = 3\sigma^2\]", "differs"),
        (MODEL, r"\[\mathrm{div}_g = 1\]", "differs"),
        (AMP, r"\tau^2 = \mathrm{noise} + \mathrm{mse}/\delta", "holds at fixed points"),
        (AMP, r"\mathrm{mse} = \delta(\tau^2 - \mathrm{noise})", "holds at fixed points"),
        (AMP, r"v = \mathrm{mse}", "holds at fixed points"),
        (AMP, r"v_t = \mathrm{mse}_t", "differs"),
    ],
    ids=range(8),
)
def test_an_equation_with_no_index_is_judged_at_the_fixed_points(model, source, verdict):
    assert verdicts(source, model) == [verdict]


def test_the_report(command, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "one.tex").write_text("\n\\[\\mathrm{div}_g = 1\\]")
    lines = [r"\[y = Ax\]", r"\[u := 3\sigma_t\] % u", r"\[\tau_t^2 = u^2", r"= b\]"]
    (tmp_path / "paper.tex").write_text("\r\n".join([*lines, r"\input{parts/one}"]), newline="")
    arguments = ("check", "--f", "x", "--g", "3*abs(x)", "--claims", tmp_path / "paper.tex")
    found = command(*arguments, "--json").json()
    assert [(c["line"], c["file"], c["verdict"]) for c in found["claims"]] == [
        (3, None, "proved"),
        (4, None, "undecided"),
        (2, "parts/one.tex", "differs"),
    ]
    assert "b is not a quantity" in found["claims"][1]["diagnosis"]
    assert found["definitions"] == [{"line": 2, "file": None, "read_as": "u := 3*sigma"}]
    assert [(entry["line"], entry["text"]) for entry in found["skipped"]] == [(1, "y = Ax")]
    result = command(*arguments)
    assert result.status == 1
    assert "line 2 of parts/one.tex" in result.out
    assert "line 1: y = Ax" in result.out


@pytest.mark.parametrize(
    ("name", "source", "status"),
    [
        ("a.tex", "\\tau^2 = 9\\sigma^2\n$\\mathrm{div}_g = 0$ % bare lines", 0),
        ("a.tex", r"\[y = Ax\]", 3),
        ("a.md", r"$$\tau_t^2 = b$$", 3),
        ("a.md", "No formula.", 3),
    ],
)
def test_exit_status(command, tmp_path, name, source, status):
    (tmp_path / name).write_text(source)
    result = command("check", "--f", "x", "--g", "3*abs(x)", "--claims", tmp_path / name)
    assert result.status == status


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (r"\input{../other}", "outside"),
        (r"\input{absent}", "no file absent"),
        (r"\input{paper}" + "x" * 10_000, "limit"),
        (r"\def\a{\a " + "x" * 10_000 + r"}\a", "limit"),
        ("\n\\iffalse \\[a\\]", r"line 2: The \\fi"),
        (r"\begin{verbatim} \[a\]", "never closed"),
        ("$$" + "y = 1," * 3_000 + "$$", "limit"),
        (r"$a \[b\]", "lacks its"),
        (r"\begin{align} a \end{equation}", "lacks its"),
    ],
    ids=range(9),
)
def test_a_document_that_would_hide_a_display_is_refused(tmp_path, source, words):
    (tmp_path / "other.tex").write_text(r"\[a\]")
    (tmp_path / "folder").mkdir()
    (path := tmp_path / "folder" / "paper.tex").write_text(source)
    with pytest.raises(se.InputError, match=words):
        se.check(MODEL, path)


def test_the_square_of_a_mean_reads_back():
    square = se.check(MODEL, "tau2 = E(abs(W))**2 + 1/E(W**2)**2").claims[0].read_as
    source = rf"\tau^2 = {se.latex(square)}"
    assert se.check(MODEL, source, latex=True).claims[0].read_as == square


PARTS = r"""\tau_t^2 \mathbb{E} u W x 1 = = := =: \sim < + - , . & \\ \quad { } ( ) ^ _ $ N(0,1)
    \text{where} \text{for} \text{a} \begin{cases} \end{cases} \hat f \def \a #1 \let \fi \{"""


@fuzzed
@given(st.lists(st.sampled_from(PARTS.split()), max_size=9).map(" ".join))
def test_any_display_is_accounted_for_or_refused(rows):
    try:
        found = outline(rf"\[ \tau_t^2 = 1 \] \[ y {rows} \]")
    except se.InputError as error:
        assert str(error)
    else:
        assert len(found) > 1


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        (r"\frac{1}{\tau_t^2} = \frac{1}{9\sigma_t^2}", "proved"),
        (r"\tau_t^2 - 3\sigma_t^2 = 0", "differs"),
        (r"0 = \tau_t^2 - 3\sigma_t^2", "differs"),
        (r"\operatorname{Var}(2W + 1) = 4", "proved"),
        (r"1/\tau^2 = 1/(3\sigma^2)", "differs"),
        (r"\lambda/\tau_t = 2", "undecided"),
        (r"\gamma_t := 1/\tau_t^2 \] \[ \gamma_t = 1/\sigma_t^2", "undecided"),
        (r"\frac{1}{\tau_{t+1}^2} = 1", "differs"),
        (r"(\tau_t^2, \mathrm{div}_g) = (3\sigma_t^2, 0)", "undecided"),
    ],
)
def test_any_equation_in_the_quantities_is_a_claim(formula, verdict):
    assert verdicts(rf"\[{formula}\]") == [verdict]


@pytest.mark.parametrize("formula", [r"R/\tau_t = W", r"\lambda = 2\tau_t", r"\|r\|^2/\tau_t = n"])
def test_other_equations_that_name_a_quantity_are_skipped(formula):
    assert outline(rf"\[{formula}\]") == ["Skipped"]


def test_a_square_may_be_the_name_of_a_variance():
    assert verdicts(r"\[v_t^2 = 2\tau_t^2 - 1/5\]", AMP) == ["undecided"]


def test_a_paper_may_be_longer_than_a_problem_file(tmp_path):
    path = tmp_path / "paper.tex"
    path.write_text("% a remark\n" * 25_000 + r"\[\tau_t^2 = 9\sigma_t^2\]")
    assert se.check(MODEL, path).verdict == "proved"
    path.write_text("% a remark\n" * 100_000)
    with pytest.raises(se.InputError, match="1,000,000"):
        se.check(MODEL, path)
