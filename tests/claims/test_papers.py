"""What papers write: their own symbols, steps, integrals and equations for fixed points.

Each expected verdict is from a calculation by hand. For LINEAR the posterior mean is linear, so
mse = tau2/(1 + tau2) and tau2 = noise + v/delta.
"""

import pytest

import se_symbolic as se

LINEAR = se.amp("mmse", prior="gaussian", delta=2, noise=0.5, notation={"noise": r"\sigma^2"})
SOFT = se.amp(
    "soft(x, alpha*tau)",
    prior="rademacher",
    delta=2,
    noise=0.1,
    parameters={"alpha": 1},
    assume="alpha > 0",
    notation={"noise": r"\sigma^2", "f": r"\eta", "W": "Z", "X": "X_0"},
)
RIGHT = ("proved", "agrees")


def claims(source, model, **keys):
    return se.check(
        model, source if r"\[" in source else rf"\[{source}\]", latex=True, **keys
    ).claims


def is_right(source, model):
    (claim,) = claims(source, model)
    assert claim.verdict != "undecided", claim.diagnosis
    return claim.verdict in RIGHT


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (r"\tau_{t+1}^2 = \sigma^2 + \frac{\tau_t^2}{\delta(1 + \tau_t^2)}", "tau2_next"),
        (r"(\tau^{(t)})^2 = \sigma^2 + \frac{1}{\delta(1 + (\tau^{t-1})^{-2})}", "tau2_next"),
        (r"\tau^2(t+1) = \sigma^2 + v(t+1)/\delta", "tau2_next"),
        (r"v_{t+2} = \frac{\tau_{t+1}^2}{1 + \tau_{t+1}^2}", "v_next_next"),
        (r"v^{t} = \mathrm{mse}^{t-1}", "v_next"),
        (r"v^{[t]} = \mathrm{mse}^{[t-1]}", "v_next"),
        (r"\tau^{*2} = \sigma^2 + v^*/\delta", "tau2"),
        (r"\tau_0^2 = \sigma^2 + 1/\delta", "tau2"),
        (r"v^{(1)} = 1/2", "v"),
        (r"v_2 = 3/7", "v"),
        (r"\[s_{t+1} := 1/\tau_t^2\] \[v_t = 1/(1 + s_t)\]", "v_next"),
        (r"\[F(\tau^2) := \sigma^2 + \frac{1}{\delta}\mathbb{E}[(\hat f(X + \tau W) - X)^2]\]"
         r"\[\tau_{t+2}^2 = F(F(\tau_t^2))\]", "tau2_next_next"),
    ],
)  # fmt: skip
def test_a_claim_may_name_any_step(source, name):
    (claim,) = claims(source, LINEAR)
    assert (claim.name, claim.verdict in RIGHT) == (name, True)


@pytest.mark.parametrize(
    "source",
    [r"\tau_{t+1}^2 = \sigma^2 + v_t/\delta", r"v_t = \mathrm{mse}_t", "v_1 = 1", "v_2 = 1/2"],
)
def test_a_wrong_step_differs(source):
    assert not is_right(source, LINEAR)


@pytest.mark.parametrize(
    ("source", "right"),
    [
        (r"\mathrm{mse}_{t+1} = \mathbb{E}[(\eta_{t+1}(X_0 + \tau_{t+1} Z) - X_0)^2]", True),
        (r"\mathrm{mse}_{t+1} = \mathbb{E}[(\eta(X_0 + \tau_{t+1} Z) - X_0)^2]", True),
        (r"\mathrm{mse}_{t+1} = \mathbb{E}[(\eta_t(X_0 + \tau_{t+1} Z) - X_0)^2]", False),
        (r"\mathrm{div}_{f,t} = \mathbb{E}\,\eta^{\prime}_t(X_0 + \tau_t Z)", True),
        (r"\mathrm{div}_{f,t} = \mathbb{E}_{X_0} \int Dz\, \partial_1 \eta(X_0 + \tau_t z)", True),
    ],
)
def test_a_function_has_a_step_too(source, right):
    assert is_right(source, SOFT) == right


def test_the_step_itself_moves_with_the_equation():
    model = se.custom("a_next = a + t", start={"a": 0}, notation={"t": r"\ell"})
    assert is_right(r"a^\ell = a^{\ell-1} + \ell - 1", model)
    assert not is_right(r"a^\ell = a^{\ell-1} + \ell", model)
    assert is_right("a_4 = 6", model)


@pytest.mark.parametrize(
    ("integral", "value"),
    [
        (r"\int Dz\, z^4", "3"),
        (r"\int_{-\infty}^{+\infty} \mathcal{D}z \, (a + z)^2 + 1", "a**2 + 2"),
        (r"\int_a^\infty Dz", "Q(a)"),
        (r"\int_a^0 z \, Dz", "phi(a) - phi(0)"),
        (r"\int \frac{dz}{\sqrt{2\pi}} e^{-z^2/2} |z|", "sqrt(2/pi)"),
        (r"\int_{\mathbb{R}} e^{-2u^2 + au}\,\mathrm{d}u", "sqrt(pi/2)*exp(a**2/8)"),
        (r"\int [\phi(u - a) + \phi(u + a)] u^2 du", "2 + 2*a**2"),
        (r"\int_0^a u + 1 \, du", "a**2/2 + a"),
        (r"\int_{-\infty}^{\infty} \frac{du}{1 + u^2}", "pi"),
        (r"\int \frac{du}{\cosh^2 u}", "2"),
        (r"\int_{-\infty}^a e^{u} du", "exp(a)"),
        (r"\int Dz_1 Dz_2 \, (z_1 + a z_2)^2", "1 + a**2"),
        (r"\int Dz \int Dz' \, (z - z')^2", "2"),
        (r"\int_0^1 \int_0^u s \, ds \, du", "1/6"),
        (r"\int Dz\, z \frac{d}{dz}(z + 1)^2", "2"),
        (r"\int_0^1 \frac{d}{du} u^3 \, du", "1"),
        (r"\int Dz \left(\int Du\, (z + u)^2\right)^2", "6"),
        (r"\mathbb{E}_W\left[\left(\mathbb{E}_{W_2}[W + W_2]\right)^2\right]", "1"),
        (r"\mathbb{E} x^2 + \mathbb{E}|x|^2", "8"),
        (r"\Pr(x \in [0, \infty)) + \mathbb{E}[1_{\{W > 0\}} \mathbb{I}(x < 0)]", "3/4"),
        (r"\tanh^{-1}(1/3) + \cosh^{-2}(0) + [a]^+ - (-a)_+", "log(2)/2 + 1 + a"),
    ],
)
def test_integrals_and_means(integral, value):
    found = se.expect(f"{value} + x", variance=4, claim=f"I = {integral}", latex=True)
    assert found.verdict in RIGHT


def test_an_integral_whose_terms_diverge_is_not_called_wrong():
    claim = r"\int_0^\infty (1 - \tanh(z))\, dz"  # log 2
    assert se.expect("log(2) + x", claim=claim, latex=True).verdict != "differs"


def test_a_wrong_integral_differs():
    claim = r"\int_0^\infty e^{-z^2/2} z\, dz"
    assert se.expect("relu(x)", claim=claim, latex=True).verdict == "differs"


@pytest.mark.parametrize(
    "integral",
    [
        r"\int z^2",
        r"\int_0 Dz",
        r"\int_0^1 Dz Du\, z u",
        r"\int \sqrt{dz}",
        r"\int Dz\, z + z^2",
        r"\int a\, d\mu(a)",
        r"\int dz\, \delta(z - 1) z",
        r"\int Dz\, \mathbb{E} W z",
    ],
)
def test_a_doubtful_integral_is_refused(integral):
    with pytest.raises(se.InputError):
        se.expect("a*delta*x", claim=integral, latex=True)


def test_a_posterior_mean_is_read():
    source = r"""$Z \sim N(0, 1)$
    \[ m(s) := \mathbb{E}\left[(X - \mathbb{E}[X \mid \sqrt{s} X + Z])^2\right] \]
    \[ \hat f(y) = \mathbb{E}[X | X + \tau_t Z = y] \]
    \[ v_{t+1} = m(1/\tau_t^2) \]"""
    assert is_right(source, LINEAR)
    assert not is_right(source.replace(r"m(1/\tau_t^2)", r"m(\tau_t^2)"), LINEAR)


LOGISTIC = se.custom(
    "q_next = a*q/(1 + q)", start={"q": 1}, parameters={"a": 3}, assume=["q >= 0", "a > 1"]
)


@pytest.mark.parametrize(
    ("source", "model", "verdict"),
    [
        (r"q^\star = \frac{a q^\star}{1 + q^\star}", LOGISTIC, "holds at fixed points"),
        (r"q_\infty = a - 1", LOGISTIC, "undecided"),  # but not at 0
        (r"At the fixed point \[q_{t+1} = q_t\]", LOGISTIC, "holds at fixed points"),
        (r"\log(q) = \log(a - 1)", LOGISTIC, "undecided"),  # it has no value at 0
        (r"q = a", LOGISTIC, "differs"),
        (r"q = 0", LOGISTIC, "differs"),
        (r"q = \frac{(2a - 3) q}{1 + q}", LOGISTIC, "differs"),  # right only for a = 3
        (r"q_t = \frac{a q_t}{1 + q_t}", LOGISTIC, "differs"),
        (r"0 = v - \frac{\tau^2}{1 + \tau^2}", LINEAR, "holds at fixed points"),
        (r"v - \mathrm{mse} = 0", LINEAR, "holds at fixed points"),
        (r"v = \mathrm{mse} + 10^{-12}", LINEAR, "differs"),
    ],
)
def test_fixed_points(source, model, verdict):
    assert [claim.verdict for claim in claims(source, model)] == [verdict]


BERNOULLI = se.custom(
    "X ~ bernoulli(1/4)\nv_next = E((X + v*W)**2)", start={"v": 1}
)  # v_next = 1/4 + v**2


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        (r"\int dP_0(x) \int Dz\, (x + v_t z)^2", "proved"),
        (r"\int Dz \int dx\, P_X(x) (x + v_t z)^2", "proved"),
        (r"\int \mathbb{E}_W[(x + v_t W)^2]\, p_X(dx)", "proved"),
        (r"v_t^2 + \frac43 \int dP_0(x) \left(x - \int dP_0(y)\, y\right)^2", "proved"),
        (r"v_t^2 + 4 \int dP_0(x) \left(\int dP_0(y)\, x y\right)^2 \cdot 4", "proved"),
        (r"\int dP_0(x) \int Dz\, (x + v_t z)^4", "differs"),
        (r"\int dP_0(x)\, \mathbb{E}[x X]", "undecided"),
        (r"\int_0^1 dP_0(x)\, x", "undecided"),
        (r"\int dx\, P_0(x)^2", "undecided"),
        (r"\int dx\, P_Y(x) x", "undecided"),
    ],
)
def test_a_law_may_be_a_measure(source, verdict):
    assert [claim.verdict for claim in claims(f"v_{{t+1}} = {source}", BERNOULLI)] == [verdict]


def test_the_law_of_the_signal_is_no_claim():
    assert not claims(r"P_0(x) = \frac34 \delta(x) + \frac14 \delta(x - 1)", BERNOULLI)


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        (r"\tanh^2 \beta (m_t + 1)", "proved"),
        (r"1 - \cosh^{-2} \beta H(m_t) \] where \[ H(u) = u + 1", "agrees"),
        (r"\tanh^2 \beta m_t", "undecided"),
        (r"\tanh^2 \beta (m_t + 1) m_t", "undecided"),
    ],
)
def test_beta_times_a_field_needs_no_brackets(source, verdict):
    model = se.custom("m_next = tanh(beta*(m + 1))**2", start={"m": 1})
    (claim,) = claims(rf"\[ m_{{t+1}} = {source} \]", model)
    assert claim.verdict == verdict or {claim.verdict, verdict} == set(RIGHT)


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        (r"If $\sigma = 0$, then \[\tau_t^2 = v_t/\delta\]", "undecided"),
        (r"\[\tau_t^2 = \sigma^2 + v_t\] where $\delta = 1$.", "undecided"),
        (r"If $\sigma = 0$, then \[\tau_t^2 = \delta v_t\]", "differs"),
        (r"For $\delta > 1$, \[\tau_t^2 = \sigma^2 + v_t/\max(\delta, 1)\]", "undecided"),
        (r"For $\delta > 1$, \[\tau_t^2 = \sigma^2 + \delta v_t\]", "differs"),
        (r"As $\delta \to \infty$, \[\tau_t^2 = \sigma^2\]", "undecided"),
        (r"Later $\delta \to 0$. As $n \to \infty$, \[\tau_t^2 = \sigma^2\]", "differs"),
        (r"At $t = 0$, \[v_t = 1\]", "undecided"),
        (r"For $t = 0, 1, \dots$, \[v_t = 1\]", "differs"),
        (r"If $\sigma = 0$, then \[y = Ax\] In general \[\tau_t^2 = v_t/\delta\]", "differs"),
    ],
)
def test_the_prose_may_name_a_special_case(source, verdict):
    assert [claim.verdict for claim in claims(source, LINEAR)] == [verdict]


def test_a_slope_of_one_may_be_a_condition():
    model = se.custom("chi = w/2\nq_next = chi*q + 1", start={"q": 1}, parameters={"w": 1})
    found = claims(r"\[\chi = 1\] \[\chi = w\] \[\chi_t = 1\]", model)
    assert [claim.verdict for claim in found] == ["undecided", "differs", "differs"]


def test_the_advice_for_an_unknown_symbol():
    first, second = claims(r"$b = 2$ \[v_1 = 1/b\] \[v_1 = \frac{1}{N}\]", LINEAR)
    assert "line 1 defines it, write :=" in first.diagnosis
    assert "= 'N' under [notation]" in second.diagnosis


def test_a_document_may_keep_to_the_bayes_line():
    model = se.gamp(
        "mmse", "y - x", channel="z", prior="gaussian", delta=2, notation={"overlap": "m"}
    )
    source = r"\tau_t^2 = (1 - m_t)/\delta"  # in general 1 - 2*overlap + sigma2
    (claim,) = claims(source, model)
    assert claim.verdict in RIGHT
    assert "Bayes line" in claim.diagnosis
    assert se.check(model, source, latex=True).verdict == "differs"
    assert not is_right(source.replace("1 -", "1 +"), model)


@pytest.mark.parametrize(
    ("symbol", "typed"),
    [
        (r"\hat q", r"\widehat{q}_t"),
        (r"\mathcal{E}_1", r"{\cal E}_{1,t}"),
        (r"\gamma_1", r"\gamma_{1t}"),
        (r"\gamma_1", r"\gamma_1^{t}"),
        ("s^2", "s_t^2"),
        ("s_t^2", "s^2_t"),
        ("MSE", r"\mathsf{MSE}_t"),
        ("\tau_e^2", r"\tau_{e,t}^2"),
        ("ε²", r"\varepsilon_t^2"),
    ],
)
def test_a_symbol_is_read_and_written(symbol, typed):
    model = se.custom("v_next = v/2", start={"v": 1}, notation={"v": symbol})
    (claim,) = claims(f"{typed} = 7", model)
    assert (claim.name, str(claim.left), claim.verdict) == ("v", "v", "differs")
    assert se.check(model, se.latex(model), latex=True).verdict == "proved"


@pytest.mark.parametrize("other", [r"\tilde q_t", "q_t", r"\hat{\mathbf q}_t", "v_t"])
def test_another_accent_makes_another_symbol(other):
    model = se.custom("v_next = v/2", start={"v": 1}, notation={"v": r"\hat q"})
    assert not claims(f"{other} = 7", model)


@pytest.mark.parametrize(
    ("notation", "words"),
    [
        ({"Z": "W"}, "on the left"),
        ({"v": "a + b"}, "one symbol"),
        ({"v": r"\input{a}"}, "no letter"),
        ({"v": "s^3"}, "one symbol"),
        ({"v": "s", "mse": "s^2"}, "both be written"),
        ({"delta": r"\alpha"}, "alpha another symbol"),
        ({"t": "k_1"}, "one letter"),
    ],
)
def test_a_notation_that_is_not_one_is_refused(notation, words):
    with pytest.raises(se.InputError, match=words):
        se.derive(SOFT, notation=notation)


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (r"\tau_t^2 = \sigma_z^2 + v_t/\delta", r"noise = '\sigma_z^2'"),
        (r"v_{t+1} = \mathbb{E}[(\eta(R) - X)^2]", r"f = '\eta'"),
        (r"v_{t+1} = \mathbb{E}[(\hat f(X + \tau_t G) - X)^2]", "W = 'G'"),
        (r"v_{k+1} = \mathrm{mse}_k", "t = 'k'"),
    ],
)
def test_the_line_that_is_suggested_settles_the_symbol(source, line):
    model = se.amp("mmse", prior="gaussian", delta=2, noise=0.5)
    (claim,) = claims(source, model)
    assert claim.verdict == "undecided"
    assert f"{line} under [notation]" in claim.diagnosis
    name, symbol = line.split(" = ")
    assert claims(source, model, notation={name: symbol.strip("'")})[0].verdict in RIGHT


def test_the_report_is_in_the_authors_notation():
    source = "\n" + r"\[ e_t^2 = \frac{\tau_t^2}{1 + \tau_t^2} - \sigma^2 \]"
    report = " ".join(repr(se.check(LINEAR, source, latex=True, notation={"mse": "e^2"})).split())
    assert r"line 2 e_t^2 = \frac{\tau_t^2}{1 + \tau_t^2} - \sigma^2" in report
    assert r"\sigma^2 = 1" in report
    assert r"The term -\sigma^2 should not be there" in report


def test_markdown_may_double_its_backslashes(tmp_path):
    (path := tmp_path / "post.md").write_text(r"With \\(u := 2\\), \\[ v_1 = 1/u \\]")
    assert se.check(LINEAR, path).verdict in RIGHT


def test_a_definition_after_where_may_use_the_one_before_it():
    source = r"\[ v_{t+1} = u_t \] where $s_t := 2 v_t$ and $u_t := s_t/4$."
    assert is_right(source, se.custom(["v_next = v/2"], start={"v": 1}))


def test_a_mean_within_a_mean_keeps_its_value(tmp_path):
    """The Bayes-optimal recursion of the binary perceptron."""
    (tmp_path / "paper.tex").write_text(
        r"\begin{equation} m_{t+1} = \mathbb{E}[\tanh(s_t + \sqrt{s_t} W)] \end{equation}"
        r"where $k_t := \sqrt{m_t/(1 - m_t)}$ and $s_t := \frac{2 \delta}{1 - m_t}"
        r"\mathbb{E}[\varphi(k_t W)^2/\Phi(k_t W)]$."
    )
    model = se.gamp("mmse", "mmse", prior="rademacher", channel="sign(z)")
    assert se.check(model, tmp_path / "paper.tex").verdict == "agrees"
