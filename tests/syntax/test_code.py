"""Formulas as they stand in code. NumPy, SciPy or a library's stated definition gives the value."""

import math

import numpy as np
import pytest
import scipy
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_digits, fuzzed, gaussian_mean
from scipy import special, stats
from scipy.stats import norm

import se_symbolic as se
from se_symbolic.expressions.libraries import ALIASES, Refused
from se_symbolic.expressions.symbols import symbol, x, y
from se_symbolic.syntax.reader import Reader

# Halves and 0 are where conventions differ.
POINTS = np.array([-3.25, -2.5, -1.5, -0.5, -0.25, 0, 0.125, 0.5, 1, 1.5, 2.5, 6.75])
LAM = 0.75
PYTHON = {"np": np, "scipy": scipy, "special": special, "stats": stats, "norm": norm, "lam": LAM}


def read(typed, variables=(x,)):
    return Reader().expression(typed, "f", variables)


def assert_means(typed, python):
    """`python` is text of this file, which Python itself evaluates on the points."""
    expected = eval(python, {**PYTHON, "x": POINTS}) + np.zeros_like(POINTS)
    formula = read(typed).subs(symbol("lam"), sp.Rational(LAM))
    found = [float(formula.subs(x, sp.Rational(point)).evalf(20)) for point in POINTS]
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14)


NUMPY = [
    "np.multiply(np.sign(x), np.maximum(np.absolute(x) - lam, 0))",
    "np.clip(x, 0, None) + 2*np.clip(x, None, lam) + 4*np.clip(x, -np.inf, np.inf)",
    "np.clip(x, a_min=-1, a_max=float('inf')) + np.minimum(x, np.inf)",
    "x.clip(min=0) + x.round().clip(-1, 2)",
    "np.heaviside(x, 0) + 2*np.heaviside(x - 1, 1) + 4*np.heaviside(x - 0.5, 0.25)",
    "np.where((x > -1) & ~(x > 1) | (x == 2.5), x, -lam)",
    "np.where((x > 0)*(x < 2), 1, 2)",
    "(np.abs(x) > lam).astype(float) + (x > 0).astype(np.float64) + x.astype(int)",
    "np.logical_xor(x > 0, np.logical_not(x > 1))*2./3",
    "np.sinc(x)",
    "np.round(x) + np.rint(3*x) + np.round(x, 1) + np.trunc(x)",
    "np.mod(x, 2) + 3*np.fmod(x, 2) + 9*np.remainder(x, -2)",
    "np.abs(x)*(x % 2) + x // 2",
    "np.square(x) - np.power(2., x) + np.cbrt(x) + np.hypot(x, lam) + np.copysign(lam, x)",
    "np.logaddexp(x, -x) + np.log1p(np.exp2(x)) + np.expm1(x) + np.log10(1 + x**2)",
    "np.ones_like(x) + np.zeros_like(x, dtype=float) + np.full_like(x, lam) + np.array(lam)",
    "special.erfcx(x) + special.log_ndtr(x) + scipy.special.ndtr(x) + special.expit(x)",
    "special.gammainc(lam, 1 + x**2) + special.gamma(4 + x) + special.gammaln(4 + x)",
    "norm.pdf(x, 1, 2) + stats.norm.cdf(x, scale=lam) + scipy.stats.norm.sf(x, loc=1)",
    "norm.logpdf(x, scale=2, loc=1) + norm.logcdf(x, 1) + 2*norm.logsf(x, 0, 3)",
]


@pytest.mark.parametrize("typed", NUMPY)
def test_numpy_text_means_what_numpy_computes(typed):
    assert_means(typed, typed)


@pytest.mark.parametrize(
    "python",
    [
        "np.sinc(x) + np.round(x) + np.heaviside(x, 1)",
        "np.clip(x, -np.inf, 1) + x.clip(min=0) + x % 2 + special.erfcx(x)",
        "((x > 0) + (x > 1))*x",
    ],
)
def test_a_traced_function_has_the_same_names(python):
    assert_means(eval(f"lambda x: {python}", dict(PYTHON)), python)


SOFT = "np.sign(x)*np.maximum(abs(x) - lam, 0)"
GELU = "x*norm.cdf(x)"
GELU_TANH = "x/2*(1 + np.tanh(np.sqrt(2/np.pi)*(x + 0.044715*x**3)))"


@pytest.mark.parametrize(
    ("typed", "python"),
    [
        ("max(0, abs(x)-lam) .* sign(x);  % shrink, don't scale", SOFT),
        ("@(r, lam) wthresh(r, 's', lam)", SOFT),
        ("bsxfun(@times, sign(x), ...\n max(bsxfun(@minus, abs(x), lam), 0))", SOFT),
        ("1./(1 + 2.^x) + 1.*x.^2./3 - x.^2", "1/(1 + 2**x) + x**2/3 - x**2"),
        ("2.^-x.*3", "3*2**-x"),
        ("2.^x.^3/100", "(2**x)**3/100"),
        ("~(x > 0).*x + ~x + 2*(x ~= 1)", "(x <= 0)*x + (x == 0) + 2*(x != 1)"),
        ("x.*(~x > 0.5)", "0"),
        ("x.*(x > 1 | x < -1 & x > -2)", "x*((x > 1) | (x < -1) & (x > -2))"),
        ("x*(x > 2 || x < -1 || x == 0.5)", "x*((x > 2) | (x < -1) | (x == 0.5))"),
        ("(x > 2) || (x < -1) || (x == 0.5)", "(x > 2) | (x < -1) | (x == 0.5)"),
        ("(x > 0) + (x > 1).*double(x > 0)", "1*(x > 0) + 1*(x > 1)"),
        ("@(x) round(x) + sinc(x)", "np.sign(x)*np.floor(abs(x) + 0.5) + np.sinc(x)"),
        ("mod(x, 2) + 3*rem(x, 2) + 9*fix(x)", "x % 2 + 3*np.fmod(x, 2) + 9*np.trunc(x)"),
        ("normpdf(x, 1, 2) + qfunc(x)", "norm.pdf(x, 1, 2) + norm.sf(x)"),
        ("normcdf(x, 1, 2, 'upper') + normcdf(x)", "norm.sf(x, 1, 2) + norm.cdf(x)"),
        ("heaviside(x) + min(x, Inf)", "np.heaviside(x, 0.5) + x"),
        ("x.sign() * (x.abs() - lam).clamp(min=0)", SOFT),
        ("return torch.sign(x) * torch.max(x.abs() - lam, torch.zeros_like(x))  # soft", SOFT),
        ("tf.sign(x) * tf.nn.relu(tf.math.abs(x) - lam, name='shrunk')", SOFT),
        ("lambda r, lam: F.softshrink(r, lambd=lam)", SOFT),
        ("lambda u, k=0.75: jnp.sign(u)*jnp.clip(jnp.abs(u) - k, min=0)", SOFT),
        ("F.hardshrink(x) + F.hardtanh(x)", "x*(abs(x) > 0.5) + np.clip(x, -1, 1)"),
        ("-x.pow(2) + (x > 0).float() + (x > 1).to(x.dtype)", "-x**2 + (x > 0) + (x > 1)"),
        ("x.where(x > 0, lam)", "np.where(x > 0, x, lam)"),
        ("tf.cast(x > 0, tf.float32) + tf.to_float(x > 1)", "1*(x > 0) + 1*(x > 1)"),
        ("F.leaky_relu(x) + jax.nn.leaky_relu(x)", "2*np.maximum(x, x/100)"),
        ("tf.nn.leaky_relu(x)", "np.maximum(x, x/5)"),
        ("tf.nn.leaky_relu(x, alpha=lam) + leaky_relu(x, lam)", "2*np.maximum(x, lam*x)"),
        ("F.gelu(x) + tf.nn.gelu(x) + jax.nn.gelu(x, approximate=False)", f"3*{GELU}"),
        ("F.gelu(x, approximate='tanh') + jax.nn.gelu(x)", f"2*{GELU_TANH}"),
        ("F.softplus(x, beta=2)", "np.log1p(np.exp(2*x))/2"),
        ("F.softplus(x, 2, 1)", "np.where(2*x > 1, x, np.log1p(np.exp(2*x))/2)"),
        ("F.hardsigmoid(x) + jax.nn.hard_sigmoid(x)", "np.clip(x + 3, 0, 6)/3"),
        ("F.elu(x, alpha=2, inplace=True)", "np.where(x > 0, x, 2*np.expm1(x))"),
        ("F.silu(x) + F.logsigmoid(x)", "x*special.expit(x) + special.log_expit(x)"),
        ("S(1)/2*x + Rational(1, 3) + sp.S.Half + sp.root(8, 3)", "x/2 + 1/3 + 1/2 + 2"),
        ("sp.sinc(x)", "np.sinc(x/np.pi)"),
    ],
)
def test_code_means_what_its_language_defines(typed, python):
    assert_means(typed, python)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        *[
            (typed, "not entrywise")
            for typed in (
                *("np.max(x, 0)", "np.amax(x, axis=0)", "torch.max(x, 0)", "torch.min(x, dim=-1)"),
                *("x.max(0)", "x/max(abs(x))", "max(x, [], 1)", "x - mean(x)", "x/norm(x, 2)"),
                *("tf.reduce_mean(x, 0)", "x.sum()", "np.diff(x, a)", "np.where(x > 0)"),
                *("x'*x", "x.'", "(x + 1)'", "theta[0]*x", "a @ x", "torch.equal(x, a)"),
            )
        ],
        *[
            (typed, "differs between")
            for typed in ("sinc(x)", "round(x)", "gelu(x)", "leaky_relu(x)", "~x", "gammainc(x, a)")
        ],
        ("tf.keras.activations.hard_sigmoid(x)", "releases"),
        ("x/np.linalg.norm(x)", "np.linalg.norm is not a known entrywise"),
        ("torch.nn.Softplus(2)(x)", "torch.nn.Softplus is not"),
        ("x.T", r"\.T is not"),
        ("2^x^2", "Ambiguous"),
        ("2.^-x.^2", "Ambiguous"),
        ("x.*(0 < x < 1)", "MATLAB reads"),
        ("np.where(x > 0 & (x < 1), x, 0)", "brackets"),
        ("np.where((x < 1) | x > 0, x, 0)", "brackets"),
        ("x > 1 | (x < 0) | (x > 3)", "brackets"),
        ("(np.abs(x) > 1) + (x > 0)", "on arrays"),
        ("(x > 0) ^ (x > 1)", "xor"),
        ("x % 2", "comment"),
        ("np.exp(1j*x)", "imaginary"),
        ("square(x).*x", "square wave"),
        ("np.maximum(x, 0, x)", r"Write np.maximum\(a, b\)"),
        ("np.tanh(x, where=x > 0)", "keyword where"),
        ("np.sin(np.inf)*x", "finite"),
        ("norm.ppf(x)", "root"),
        ("S(x + 1)", r"S\*\("),
        ("lambda a, x: a*x", "out of its place"),
        ("@(r) r + x", "not an argument"),
        ("a = 1; a*x", "formula alone"),
        ("np.power(9, 9**9)*x", "too large"),
        ("np.round(" * 30 + "x" + ")" * 30, "limit"),
        ("x" + ".sin()" * 1000, "limit"),
        ("np.abs(x)" + " % a" * 100, "limit"),
        ("x\u2062y", "U.2062 INVISIBLE TIMES"),
    ],
    ids=lambda value: value[:30],
)
def test_refusal_names_its_cause(typed, words):
    with pytest.raises(se.InputError, match=words):
        read(typed)


def test_arguments_are_the_variables_in_order():
    assert read("@(obs, est) obs - 2*est", (y, x)) == y - 2 * x
    with pytest.raises(se.InputError, match="would be the step"):
        se.recursion("@(x, t) sign(x).*max(abs(x) - t, 0)", "abs(x)")
    with pytest.raises(se.InputError, match=r"NAME\(x\) ="):
        se.expect("x", equations="eta = lambda u: u")


def test_an_alias_takes_no_name_from_a_parameter_or_a_function():
    names = "lambda S F K norm mean power round None float sum np".split()  # noqa: SIM905
    assert read("*".join(names)) == sp.Mul(*sp.symbols(names, real=True))
    assert se.expect("square(x)", equations="square(u) = u**4").expr == 3
    assert se.expect("np.square(x)", equations="square(u) = u**4").expr == 1
    assert se.expect("self.a*x**2", parameters={"self.a": 2}).value == 2


@pytest.mark.parametrize(
    ("typed", "function", "breaks"),
    [
        ("np.sinc(x)", lambda u: np.sinc(float(u)), ()),
        (
            "erfcx(x).*normpdf(x).^2",
            lambda u: special.erfcx(float(u)) * norm.pdf(float(u)) ** 2,
            (),
        ),
        ("np.round(x)**2", lambda u: round(float(u)) ** 2, np.arange(-8.5, 9)),
    ],
)
def test_the_mean_of_code(typed, function, breaks):
    expected = gaussian_mean(lambda u: function(u) if abs(u) < 20 else 0, breaks=breaks)
    assert_digits(se.expect(typed).value, expected, 12)


def test_every_alias_has_a_formula_that_reads():
    for table in ALIASES.values():
        for head, meaning in table.items():
            if "(" in head and not isinstance(meaning, Refused):
                words = {name.partition("=")[0] for name in head.partition("(")[2][:-1].split(", ")}
                conditions = {"condition", "mask", "approximate"}
                if "And" in meaning or {"and", "or", "not"} & set(meaning.split()):
                    conditions = words
                names = {w: x > math.pi if w in conditions else x + len(w) for w in words}
                assert Reader(names).value(meaning, head).free_symbols <= {x}


WORDS = [*"x012(),,'~|&^%;:@[]-", ".*", ".^", "~=", "||", "//", "None", "inf", "lambda", "min="]
WORDS += ["np.clip(", "torch.max(", ".abs()", ".astype(", "float", "'s'", "wthresh(", "S(", "> 0"]


@fuzzed
@given(st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join))
def test_any_code_gives_an_expression_or_our_error(typed):
    try:
        assert isinstance(read(typed + ")" * (typed.count("(") - typed.count(")"))), sp.Expr)
    except se.InputError as error:
        assert str(error).startswith("f")


def test_a_problem_pasted_from_a_web_page(tmp_path):
    path = tmp_path / "pasted.toml"
    pasted = "```toml\n\u200bf\u00a0=\u202f“a*x”\ng ＝ ‘ｘ**2’\n[parameters]\na = −3\n```"
    path.write_text(pasted, "utf-8")
    assert se.evolve(se.load(path), steps=0)["div_f"] == [-3]


@pytest.mark.parametrize(
    ("line", "words"),
    [("f = «x»", "U.00AB LEFT-POINTING"), ("λ = 1", "LAMDA"), ("delta = 0,5", "point")],
)
def test_a_character_that_breaks_a_problem_is_named(tmp_path, line, words):
    path = tmp_path / "pasted.toml"
    path.write_text(line + "\n", "utf-8")
    with pytest.raises(se.InputError, match=words):
        se.load(path)
