"""Results as SymPy expressions, and Python values on the way in."""

import pickle

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from oracles import assert_digits, gaussian_mean
from scipy import special

import se_symbolic as se

a, x = sp.Symbol("a", positive=True), se.x
OPEN = {
    "smooth": (sp.tanh(a * x) ** 2, lambda w, a: mp.tanh(a * w) ** 2, lambda a: []),
    "jump": (
        sp.tanh(se.hard(x, a)) ** 2,
        lambda w, a: mp.tanh(w) ** 2 * (abs(w) > a),
        lambda a: [-a, a],
    ),
    "stairs": (
        sp.floor(x / a) ** 2,
        lambda w, a: mp.floor(w / a) ** 2,
        lambda a: [k * a for k in range(-9, 10)],
    ),
    "hidden jump": (
        sp.atan(1 / (x - a)),
        lambda w, a: mp.atan(1 / (w - a)) if w != a else 0,
        lambda a: [a],
    ),
    "cusp": (
        sp.atan(sp.sqrt(abs(x - a))),
        lambda w, a: mp.atan(mp.sqrt(abs(w - a))),
        lambda a: [a],
    ),
}


@pytest.mark.parametrize("name", OPEN)
def test_the_derivative_of_an_open_mean(name):
    expr, h, breaks = OPEN[name]
    with mp.workdps(20):
        step = mp.mpf(10) ** -6
        above, below = (
            gaussian_mean(lambda w, at=at: h(w, at), breaks=breaks(at))
            for at in (1 + step, 1 - step)
        )
    found = se.expect(expr).expr.diff(a).subs(a, 1).evalf(12)
    assert_digits(found, (above - below) / (2 * step), 10)


def test_sympy_evaluates_an_open_mean():
    node = pickle.loads(pickle.dumps(se.expect(sp.tanh(a * x) ** 2).expr))
    expected = gaussian_mean(lambda w: mp.tanh(w / 2) ** 2)
    assert_digits(node.subs(a, 0.5).evalf(30), expected, 30)
    assert_digits(sp.lambdify(a, node, "mpmath")(0.5), expected, 40)
    assert sp.lambdify(a, node)(np.array([0.5]))[0] == pytest.approx(float(expected), rel=1e-12)
    assert sp.limit(node / a**2, a, 0) == 1


def test_a_series_whose_terms_have_no_means_is_refused():
    with pytest.raises((sp.PoleError, NotImplementedError)):
        se.E(a**2 / (a**2 + se.W**2)).series(a, 0, 3)


def test_substitution_captures_nothing():
    inner = se.E(sp.cos(a * se.W)).subs(a, se.W)
    assert_digits(se.E(inner).evalf(15), 1 / mp.sqrt(2), 15)


def test_generated_code_keeps_the_tails():
    assert sp.lambdify(a, se.Q(a))(30.0) == pytest.approx(float(mp.ncdf(-30)), rel=1e-12)
    assert sp.lambdify(a, 2 / se.sigmoid(a) + se.soft(a, 1), "math")(2.0) == pytest.approx(
        3 + 2 * np.exp(-2)
    )


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (np.tanh, "tanh(x)"),
        (lambda u: np.where(np.abs(u) > 0.1, u, 0), "hard(x, 0.1)*x/x"),
        (
            lambda u: np.clip(u, None, 0.3) * special.expit(0.1 * (u + 0.2)),
            "min(x, 0.3)*sigmoid(x/10 + 0.02)",
        ),
        (lambda u: ((u > 1) & (u < 2)).astype(float), "1 < x < 2"),
    ],
)
def test_a_python_function_is_traced(function, text):
    assert_digits(se.stein(function).residual.value, se.stein(text).residual.value, 20)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda u: u if u > 0 else 0, "Python test"),
        (lambda u: u - np.mean(u), "mean"),
        (lambda u: u / u.std(), "std"),
        (lambda u: u[u > 0], "Indexing"),
    ],
)
def test_what_cannot_be_traced_is_named(function, words):
    with pytest.raises(se.InputError, match=words):
        se.expect(function)


@pytest.mark.parametrize(
    "call",
    [
        lambda: se.expect(sp.Lambda(a, 2 * sp.Abs(a))),
        lambda: se.expect(sp.Abs(a), over=[a]),
        lambda: se.recursion(sp.Abs(sp.Symbol("x", negative=True)), "x"),
        lambda: se.expect(sp.Symbol("k", even=True) * x, parameters={"k": 3}),
        lambda: se.expect(sp.Symbol("k", prime=True) * x),
        lambda: se.lambdify(sp.Abs(a))(-1.0),
    ],
)
def test_a_broken_assumption_is_refused(call):
    with pytest.raises(se.InputError):
        call()


def test_the_limit_of_mills_ratio():
    assert sp.limit(a * se.Phi(-a) / se.phi(a), a, sp.oo) == 1
