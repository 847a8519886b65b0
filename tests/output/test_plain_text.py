import pytest
import sympy as sp

import se_symbolic as se
from se_symbolic.syntax.reader import Reader
from se_symbolic.syntax.text import text


def test_partial_derivatives_print_in_ascii():
    printed = repr(se.stein(sp.Function("g")(se.y, se.x), over="y,x"))
    assert printed.isascii()
    assert "D[2]g(" in printed


def test_a_result_that_quotes_the_user_prints_in_ascii():
    assert repr(se.check(se.recursion("x", "x**3"), "τ² = 6·σ⁶")).isascii()


@pytest.mark.parametrize(
    "formula",
    [
        "a*x**2 + x + 1 - b",
        "2*Phi(-1/tau) + 6*Phi(-1)",
        "-3*a*(a + 1)*(b - 1)*exp(x)/(2*sqrt(b)*c)",
    ],
)
def test_the_order_of_terms_and_factors_is_not_sympys(formula, monkeypatch):
    expr = Reader().expression(formula, "formula")
    monkeypatch.setattr(sp.Expr, "as_ordered_terms", None)
    monkeypatch.setattr(sp.Mul, "as_ordered_factors", None)
    assert text(expr) == formula
