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


def test_a_parameter_called_slope_is_not_the_slope():
    """The mean of 3*a*x**2 + 1 is 3*a + 1."""
    assert "slope1 = 3*slope + 1" in repr(se.stein("slope*x**3 + x"))


def test_cases_with_one_result_keep_their_own_steps():
    steps = se.expect("(x > a)*(x < b) - (x > b)*(x < a)", explain=True).to_json()["steps"]
    between = [step for step in steps if step["sides"][0] == "E[(b > x)*(a < x)]"]
    assert {step["when"] for step in between if step["sides"][-1] != "0"} == {"b > a"}


@pytest.mark.parametrize(
    ("laws", "h"),
    [
        ("X ~ rademacher\nY ~ laplace(2 + X)", "(X + 3)*atan(Y**2)"),
        ("Y ~ poisson(exp(W))", "Phi(-W)*atan(Y**2)"),
    ],
)
def test_a_mean_is_shown_whole_where_one_law_depends_on_another(laws, h):
    """Its parts have other laws than the one that is declared."""
    found = se.derive(se.custom(f"{laws}\nv_next = E({h})", start={"v": 1}))
    assert f"v_next = E({h})\n" in f"{found}\n"


def test_so_it_is_where_the_law_depends_on_the_gaussian_variable():
    found = se.expect("atan(Y**2)*Phi(x)", equations="Y ~ poisson(exp(x))", mean="m")
    assert found.to_json()["expr"] == "E(Phi(x)*atan(Y**2))"
    with pytest.raises(se.ComputationError, match="depends on another"):
        se.stein("a*x*atan(Y**2)", equations=["X ~ rademacher", "Y ~ laplace(2 + X)"])


def test_the_jumps_of_one_case_carry_its_condition():
    shown = repr(se.derive(se.recursion(f="hard(soft(x, a), b)", g="abs(x)")))
    added = [" ".join(rest.split()) for rest in shown.split("f_hat'(x) += ")[1:]]
    assert added and all("(when " in rest.split("f_hat")[0] for rest in added)
