from decimal import Decimal
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from oracles import fuzzed

import se_symbolic as se
from se_symbolic.syntax.reader import Reader
from se_symbolic.syntax.text import text

x, a, tau = sp.symbols("x a tau", real=True)
R = sp.Rational


def read(given):
    return Reader().expression(given, "f")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("-x^2", -(x**2)),
        ("2^-x", 2**-x),
        ("2**3**2*x", 512 * x),
        ("x² − 0.1·τ", x**2 - tau / 10),
        ("x⁻¹", 1 / x),
        ("2x*(x + 1)", 2 * x * (x + 1)),
        ("(x + 1)(x - 1)", (x + 1) * (x - 1)),
        ("||x| - 2*|x - 1||", sp.Abs(sp.Abs(x) - 2 * sp.Abs(x - 1))),
        ("numpy.maximum(x, 1e-3)", sp.Max(x, R(1, 1000))),
        ("Tanh(x) + LN(a)", sp.tanh(x) + sp.log(a)),
        ("Φ(x) - φ(x) + Q(x)", se.Phi(x) - se.phi(x) + se.Phi(-x)),
        ("x*(0 < x <= a)", x * sp.Piecewise((1, (x > 0) & (x <= a)), (0, True))),
        (
            "Piecewise((x, x < 0 or x > a), (1, True))",
            sp.Piecewise((x, (x < 0) | (x > a)), (1, True)),
        ),
        ("Piecewise((x, |x| < 1), (a, |x| > 1))", sp.Piecewise((x, abs(x) < 1), (a, True))),
        (
            "Piecewise((x, floor(x) <= a), (a, floor(x) >= a))",
            sp.Piecewise((x, sp.floor(x) <= a), (a, True)),
        ),
        ("Piecewise((x, x < 0), (a, x >= 0))", sp.Piecewise((x, x < 0), (a, True))),
        (
            "2*(1 + x if x < 0 else a if x < 1 else 2x)",
            2 * sp.Piecewise((1 + x, x < 0), (a, x < 1), (2 * x, True)),
        ),
        ("e*N*S*I*gamma", sp.Mul(*sp.symbols("e N S I gamma", real=True))),
        (0.1 * (sp.Symbol("x") + 0.2), x / 10 + R(1, 50)),
        (sp.Symbol("x") * (1 / 3), x / 3),
        (Fraction(2, 7), R(2, 7)),
        (Decimal("0.30000000000000004"), R(3, 10)),
        (Decimal("1e-400"), R(1, 10**400)),
    ],
)
def test_spelling(typed, meant):
    assert read(typed) == meant


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("1/2x", "Ambiguous"),
        ("x^2a", "Ambiguous"),
        ("a(x + 1)", r"a\*\("),
        ("tanh x", r"tanh\(x\)"),
        ("soft(x)", "number of arguments"),
        ("x if x > 0", "else is missing"),
        ("x if a else 0", "a condition"),
        ("f = x", "formula alone"),
        ("x/0", "finite"),
        ("sqrt(-1)*x", "real"),
        ("Piecewise((x, x > 1))", "undefined"),
        ("Piecewise((1, floor(x) > 0), (2, floor(x) < 0))", "undefined"),
        ("Piecewise((1, abs(x) > x), (2, abs(x) < x))", "undefined"),
        ("exp(exp(exp(100)))", "too large"),
        ("((9*x)**900)**900", "too large"),
        ("1e999999999", "limit"),
        ("x+" * 20_000 + "x", "limit"),
        ("-" * 100 + "x", "nests"),
        (r"\tanh(x)", "LaTeX"),
        (object(), "SymPy expression"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "function",
)
def test_refusal(typed, words):
    with pytest.raises(se.InputError, match=words):
        read(typed)


def test_a_float_that_is_no_short_number_is_taken_as_printed_and_noted():
    reader = Reader()
    assert reader.expression(2**0.5, "f") == R("1.4142135623730951")
    assert "as printed" in reader.notes[0]


def test_values_cannot_build_a_tower():
    with pytest.raises(se.InputError, match="too large"):
        se.expect("a**a**a**a*x", parameters={"a": 9})


@pytest.mark.parametrize(
    "typed",
    [
        "min(x, a, 1) + max(abs(x), a)*exp(1)",
        "Piecewise((x, And(x > 0, a < 1)), (1, Or(x < -1, Eq(a, 2))), (0, True))",
        "Gamma(a)*hyp1f1(a, 1/2, x) + owens_t(x, a) - Phi2(x, a, 1/3)*uppergamma(a, x)",
        "Heaviside(x, 0)*hard(x, a)**(-3/2)*(x > a)",
    ],
)
def test_printed_text_reads_back(typed):
    assert read(text(read(typed))) == read(typed)


WORDS = [
    *[
        "x",
        "a",
        "0",
        "1",
        "2",
        "0.5",
        "9",
        "1e9",
        "(",
        ")",
        "(",
        ")",
        "[",
        "]",
        ",",
        "|",
        "+",
        "-",
        "*",
        "/",
        "**",
        "^",
        "<",
        ">=",
        "==",
        "=",
        "&",
        "²",
        "and",
        "or",
        "not",
        "if",
        "else",
        "True",
        "pi",
    ]
]
WORDS += [f"{name}(" for name in [*se.FUNCTIONS, "Piecewise", "And", "where"]]


@fuzzed
@given(st.one_of(st.lists(st.sampled_from(WORDS), max_size=10).map(" ".join), st.text(max_size=12)))
def test_any_text_gives_an_expression_or_our_error(typed):
    try:
        assert isinstance(read(typed + ")" * (typed.count("(") - typed.count(")"))), sp.Expr)
    except se.InputError as error:
        assert str(error).startswith("f")
