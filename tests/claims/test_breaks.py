"""Claims that are wrong only on a break, or only far down."""

import pytest
import sympy as sp

import se_symbolic as se

LINEAR = se.recursion("a*x", "abs(x)")
MIXTURE = se.amp("soft(x, 1)", prior="gaussian_mixture([(1/2, 1, 0), (1/2, 0, s)])", delta=1)


def judged(expr, claim, **more):
    return se.expect(expr, claim=claim, **more).claims.claims[0]


def value_at(judgement, name):
    return {s.name: v for s, v in judgement.counterexample.point.values.items()}[name]


@pytest.mark.parametrize(
    ("model", "claim", "name", "value", "true"),
    [
        (MIXTURE, "E(X != 0) = 1", "s", 0, 0.5),
        (LINEAR, "E(sign(a*W + a*W2)**2) = 1", "a", 0, 0),
        (LINEAR, "E(sign((a - 7)*(W + W2))**2) = 1", "a", 7, 0),
    ],
)
def test_a_mean_on_the_left_is_derived_anew(model, claim, name, value, true):
    wrong = se.check(model, claim).first_wrong
    assert (value_at(wrong, name), wrong.counterexample.true.value) == (value, true)


@pytest.mark.parametrize(
    "claim", ["1 + (a == 0)/a", "where(a == 0, sin(a)/a + 1, 1)", "1 + (1 - sign(a)**2)*sin(a)/a"]
)
def test_a_limit_does_not_excuse_a_case_for_the_point_itself(claim):
    assert value_at(judged("x**2 + a*x", claim), "a") == 0


@pytest.mark.parametrize("claim", ["tan(a)*cos(a)/sin(a)", "where(a == 0, sin(a)/a, 1)"])
def test_a_right_limit_passes(claim):
    assert judged("x**2 + a*x", claim).verdict == "agrees"


def test_the_roots_of_a_wave_are_exact():
    root = value_at(judged("x**2 + a*x", "2 - sign(sin(a) - 1/2)**2"), "a")
    assert sp.sin(root) == sp.S.Half


def test_a_number_whose_square_no_float_holds():
    assert value_at(judged("x**2 + a*x", "1 + (exp(a) > 1e300)"), "a") > 690


def test_a_mended_claim_must_hold_on_its_own_breaks():
    assert "should not be there" in judged("(x > a)", "Q(a) + (floor(a) == 77)").diagnosis


@pytest.mark.parametrize(("extra", "verdict"), [("", "agrees"), (" + Q(30)", "differs")])
def test_a_tiny_term_beside_an_integral(extra, verdict):
    assert judged("tanh(x)**2", "1 - E(sech(W)**2)" + extra).verdict == verdict


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("2**(p/2 + 1)*Gamma(p/2 + 3/2)/(p + 1)/sqrt(pi)", "proved"),
        ("2**(-p/2)*Gamma(p + 1)/Gamma(p/2 + 1)", "agrees"),  # by the duplication formula
    ],
)
def test_other_forms_of_gamma(claim, verdict):
    assert judged("abs(x)**p", claim, assume="p > 0").verdict == verdict


@pytest.mark.parametrize("right", ["where(a == 0, sin(a), a)", "0 if a == 0 else a"])
def test_an_equality_in_a_condition_splits_no_claim(right):
    (claim,) = se.check(LINEAR, f"div_f = {right}").claims
    assert claim.verdict in ("proved", "agrees")


def test_a_point_where_the_general_formula_is_0_over_0_too_is_named():
    """At a = 0 the function is linear, and nothing is left of it to scale."""
    model = se.oamp("soft(x, a)", prior="rademacher", delta=0.5, noise=0.1, linear="mf")
    (claim,) = se.check(model, "c_f = E(X*(f_hat(R) - div_f*R))/E((f_hat(R) - div_f*R)**2)").claims
    assert claim.verdict in ("proved", "agrees")
    assert "a = 0" in claim.diagnosis
