import random

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from oracles import fuzzed

import se_symbolic as se
from se_symbolic.claims.reading import ClaimReader
from se_symbolic.claims.vocabulary import model_vocabulary

HARD = se.recursion("hard(x, lam)", "clip(x, -a, a)", assume=["lam > 0", "a > 0"])
SIGN = se.amp("sign(x)", prior="rademacher", delta=2, noise=0.1)
VOCABULARY = model_vocabulary(HARD)
RIGHT = [
    (HARD, "div_g", "erf(a/(sqrt(2)*sigma))"),
    (HARD, "tau2", "sigma2*div_g - 2*a*sigma*phi(a/sigma) + 2*a**2*Q(a/sigma) - sigma2*div_g**2"),
    (HARD, "div_f", "2*Q(lam/tau) + 2*lam/tau*phi(lam/tau)"),
    (SIGN, "mse", "2*erfc(1/sqrt(2*(noise + v/delta)))"),
]


def claims(source, latex=True):
    reader = ClaimReader(VOCABULARY)
    reader.read(source, latex)
    return [(claim.name, claim.right) for claim in reader.claims]


@pytest.mark.parametrize(
    ("tex", "text"),
    [
        (r"\frac12 a\sigma^2_t", "a*sigma2/2"),
        (r"-a^2 \sqrt[3]{\lambda}\,\tau_t", "-a**2*lam**(1/3)*tau"),
        (r"\tanh^2(a)\Phi\!\left(-a\right)^{2}", "tanh(a)**2*Phi(-a)**2"),
        (r"2\left|a - \lvert\lambda\rvert\right| e^{-a/2}", "2*abs(a - abs(lam))*exp(-a/2)"),
        (r"(\mathbb{E}\bigl[W \hat f(R)\bigr])^2", "E(W*hard(tau*W, lam))**2"),
        (
            r"\operatorname{div}_t(g) \cdot \mathrm{div}_{f,t}^{2} + \ln 2",
            "div_g*div_f**2 + log(2)",
        ),
        (
            r"\begin{cases} a, & \text{if } 0 < a \le 1 \\ 1 & \text{otherwise} \end{cases}",
            "where(0 < a <= 1, a, 1)",
        ),
    ],
)
def test_latex_is_read(tex, text):
    assert claims(rf"$\sigma_{{t+1}}^2 = {tex}$.".replace("$.", ".$")) == claims(
        f"sigma2_next = {text}", False
    )


@pytest.mark.parametrize(
    "tex",
    [
        r"1/2a",
        r"a^23",
        r"\Phi^{-1}(a)",
        r"\sin a \lambda",
        r"2\frac{1}{2}",
        r"\sigma_0 + \sigma_t",
        r"\sigma_* + \sigma_t",
        "1,5",
        r"\input{a}",
        r"\mathbb{E}[W]^2",
        r"\mathbb{E}(W - a)_+",
        r"\mathbb{E}[|W| - a]_{+}^2",
        r"6/\mathbb{E} W^4/2",
        r"\phi^{(2)}(a)",
        r"\hat f^{(1)}(a)",
        r"\lambda^{(t)}",
        r"\mathbb{E}[W^0]",
        "W",
        "b",
        "2 3",
    ],
)
def test_doubtful_latex_is_refused(tex):
    with pytest.raises(se.InputError):
        claims(rf"\tau^2 = {tex}")


@pytest.mark.parametrize("line", ["div_f = u := 3", "pi := 3", "τ := 3", "u**2 := 3", "-div_f = 1"])
def test_a_line_is_neither_dropped_nor_joined_on_a_guess(line):
    with pytest.raises(se.InputError):
        claims(f"div_g = 0\n{line}", latex=False)


def test_a_greek_letter_names_a_part():
    assert claims("θ := 3\ndiv_g = θ", latex=False) == [("div_g", 3)]


def test_a_pasted_document():
    source = r"""Some prose with $x = 1$.
    \begin{align} % a comment = 3
      \tau_t^2 &= a \label{eq:a}\\[2pt] &= 2a \nonumber \\ &\quad + 1, \qquad \mathrm{div}_f = 0.
    \end{align}"""
    assert [(name, str(right)) for name, right in claims(source)] == [
        ("tau2", "a"),
        ("tau2", "2*a + 1"),
        ("div_f", "0"),
    ]


TEX = [
    r"a",
    r"1",
    r"2",
    r"0",
    r"9",
    r"{",
    r"}",
    r"{",
    r"}",
    r"(",
    r")",
    r"[",
    r"]",
    r"|",
    r"^",
    r"_",
    r"+",
    r"-",
    r"/",
    r",",
    r"=",
    r":=",
    r"&",
    r"\\",
    r"t",
    r"e",
    r"E",
    r"W",
    r"\frac",
    r"\sqrt",
    r"\left",
    r"\right",
    r"\tau",
    r"\Phi",
    r"\tanh",
    r"\hat",
    r"f",
    r"\mathbb{E}",
    r"\mathbf{1}",
    r"\{",
    r"\}",
    r"<",
    r"\begin{cases}",
    r"\end{cases}",
    r"\text{for}",
    r"\mathrm{div}",
    r"\max",
    r"\quad",
]


@fuzzed
@given(
    st.sampled_from(["", r"\tau^2 = "]), st.lists(st.sampled_from(TEX), max_size=9).map(" ".join)
)
def test_any_latex_gives_claims_or_our_error(start, source):
    try:
        assert all(isinstance(right, sp.Expr) for _, right in claims(start + source))
    except se.InputError as error:
        assert str(error)


@pytest.mark.parametrize(("model", "name", "right"), RIGHT, ids=[name for _, name, _ in RIGHT])
def test_right_claims_are_proved(model, name, right):
    assert se.check(model, {name: right}).verdict == "proved"


@pytest.mark.parametrize("seed", range(12))
def test_a_mutated_claim_differs(seed):
    rng = random.Random(seed)
    model, name, right = RIGHT[seed % len(RIGHT)]
    expr = se.check(model, {name: right}).claims[0].read_as
    node = rng.choice([n for n in sp.preorder_traversal(expr) if n.free_symbols])
    mutant = rng.choice(
        [2 * node, node + 1, node**3, node * (1 + sp.Rational(1, 10**12)), sp.Min(node, 1) / 2]
    )
    assert se.check(model, {name: expr.xreplace({node: mutant})}).verdict == "differs"


@pytest.mark.parametrize(
    ("model", "claim", "words"),
    [
        (HARD, "div_f = 2*Q(lam/tau)", "jump term"),
        (HARD, "div_f = Q(lam/tau) + lam/tau*phi(lam/tau)", "multiply the claim by 2"),
        (HARD, "div_g = 2*Q(a/sigma) - 1", "sign is wrong"),
        (HARD, "div_g = erf(a/sigma)", "sqrt(2)"),
        (HARD, "div_g = 1 - 2*Q(a/sigma2)", "sigma**2 stands where sigma belongs"),
        (HARD, "sigma2_next = tau2*div_f", "div_f is not removed"),
        (HARD, "div_f = 2*Q(lam/tau) - 2*lam/tau*phi(lam/tau)", "wrong sign"),
        (SIGN, "tau2 = noise + v*delta", "upside down"),
        (SIGN, "tau2 = v/delta", "less the claim is 1/10"),
        (se.recursion("soft(x, b)", "abs(x)"), "div_f = 2*Q(b/tau)", "only where b > 0"),
        (se.recursion("x", "sign(x)"), "tau2 = 0.3633802276", "10 digits only, as a rounding"),
    ],
    ids=range(11),
)
def test_the_slip_is_named(model, claim, words):
    assert words in se.check(model, claim).first_wrong.diagnosis


@pytest.mark.parametrize(
    "right",
    [
        "min(sigma2, 1e12)",
        "sigma2 + (abs(sigma - 7.3) < 1e-9)",
        "sigma2*(1 + (t > 5))",
        "sqrt(sigma2 - 1)**2 + 1 + 0*t + log(sigma2 - 1)",
    ],
)
def test_a_claim_that_is_wrong_in_a_corner_does_not_pass(right):
    assert se.check(se.recursion("x", "abs(x)"), {"tau2": right}).verdict in (
        "differs",
        "undecided",
    )


def test_a_counterexample_has_both_values(command):
    found = command(
        "check", "--f", "x", "--g", "x**3", "--claim", "tau2 = 6*sigma2", "--json"
    ).json()
    assert found["claims"][0]["counterexample"] == {
        "at": {"sigma2": "2"},
        "true": "48.00000000",
        "claimed": "12.00000000",
    }


def test_claims_from_a_file(command, tmp_path):
    path = tmp_path / "claims.txt"
    path.write_bytes(
        "\ufeff# mine\r\ndiv_g = 3*sigma2\r\ntau2 = 15*sigma**6\r\n  - 8*sigma**6\r\n".encode()
    )
    result = command("check", "--f", "x", "--g", "x**3", "--claims", path)
    assert result.status == 1
    assert "first wrong line is claim 2" in result.out
