"""Claims that are wrong only in a corner, and right ones that are 0/0 in one."""

import mpmath
import pytest
import sympy as sp

import se_symbolic as se


def judged(function, claim, **given):
    return se.expect(function, claim=claim, **given).claims.claims[0]


def where(judgement):
    return {name.name: value for name, value in judgement.counterexample.point.values.items()}


@pytest.mark.parametrize(
    ("function", "claim", "assume", "point"),
    [
        ("sign(a*x)**2", "1", [], {"a": 0}),
        ("sign((a - 3.7)*x)**2", "1", [], {"a": sp.Rational(37, 10)}),
        ("sign((a**2 - 2)*x)**2", "1", "a > 0", {"a": sp.sqrt(2)}),
        ("sign((exp(a) - 3)*x)**2", "1", [], {"a": sp.log(3)}),
        ("sign(a*x + b)**2", "1", [], {"a": 0, "b": 0}),
        ("sign((1 - p)*x)**2", "1", "0 < p <= 1", {"p": 1}),
        ("tanh(a*x)**2 + (a*x > 0)", "E(tanh(a*W)**2) + 1/2", [], {"a": 0}),
        ("x*sign(a*x)", "sqrt(2/pi)*a/abs(a)", [], {"a": 0}),  # it has no limit
    ],
)
def test_wrong_at_a_degenerate_point(function, claim, assume, point):
    found = judged(function, claim, assume=assume)
    assert (found.verdict, where(found)) == ("differs", point)
    assert found.counterexample.true.value == 0


@pytest.mark.parametrize(
    ("function", "claim", "assume"),
    [
        ("sign(a*x)**2", "sign(a)**2", []),
        ("sign(a*x)**2", "1", "a > 0"),
        ("sign((1 - p)*x)**2", "(p < 1)", "0 < p <= 1"),
        ("abs(a*x) > lam", "2*Q(lam/abs(a))", "lam >= 0"),
        ("relu(a*x + m)", "m*Phi(m/abs(a)) + abs(a)*phi(m/a)", []),
        ("max(a*x, b*x)", "(a - b)**2/abs(a - b)/sqrt(2*pi)", []),
        ("tanh(a*x)**2", "1 - E(W*tanh(a*W))/a", []),
        ("exp(a*x**2)", "1/sqrt(1 - 2*a)", "a < 1/2"),
    ],
)
def test_right_there_or_in_the_limit(function, claim, assume):
    assert judged(function, claim, assume=assume).verdict in ("proved", "agrees")


@pytest.mark.parametrize(
    ("f", "g", "claim", "steps"),
    [
        ("soft(x, max(0.99**t, 0.1))", "abs(x)", "div_f = 2*Q(0.99**t/tau)", (230, 1e9)),
        ("soft(x, max(0.9999**t, 0.1))", "abs(x)", "div_f = 2*Q(0.9999**t/tau)", (23_025, 1e9)),
        ("soft(x, 1 + floor(t/3000))", "abs(x)", "div_f = 2*Q(1/tau)", (3_000, 1e9)),
        ("x*(1 + (t == 777))", "abs(x)", "div_f = 1", (777, 777)),
        ("x", "sign((t - 41)*x)", "tau2 = 1 - 2/pi", (41, 41)),
    ],
)
def test_wrong_at_some_steps(f, g, claim, steps):
    found = se.check(se.recursion(f, g), claim).first_wrong
    assert steps[0] <= where(found)["t"] <= steps[1]


def test_wrong_at_the_edge_of_a_model():
    model = se.amp("sign(a*x)", prior="rademacher", delta=2, noise=0.1, assume="a >= 0")
    found = se.check(model, "mse = 4*Q(1/tau)").first_wrong
    assert (where(found)["a"], found.counterexample.true.value) == (0, 1)


def test_a_mean_on_the_left_is_taken_at_the_degenerate_point():
    model = se.recursion("a*x", "abs(x)")
    line = r"\mathbb{E}[\operatorname{sign}(a W)^2] = 1"
    assert where(se.check(model, line, latex=True).first_wrong)["a"] == 0


def test_wrong_far_out_in_two_parameters():
    assert judged("a*b*x**2", "a*b + (a > 1e9)*(b < -1e10)").verdict == "differs"


def test_finite_where_the_mean_diverges(command):
    result = command("expect", "exp(a*x**2)", "--claim", "1/sqrt(abs(1 - 2*a))")
    assert result.status == 1
    assert "at a = 1 the true mean diverges" in result.out


@pytest.mark.parametrize(
    ("function", "right", "u"),
    [
        ("abs(x)", "sqrt(2/pi)", 15),
        ("abs(x)", "sqrt(2/pi)", 200),
        ("tanh(x)**2", "E(tanh(W)**2)", 40),
        ("tanh(x)**2", "1 - E(cosh(W)**-2)", 15),
    ],
)
def test_a_tiny_error_is_measured(function, right, u):
    found = judged(function, f"{right} + Q({u})")
    assert abs(found.counterexample.gap.value / mpmath.ncdf(-u) + 1) < 1e-9


def test_a_difference_too_small_to_see_is_printed(command):
    result = command("expect", "abs(x)", "--claim", "sqrt(2/pi) + 1e-50")
    assert "less the second is -1.0000e-50" in " ".join(result.out.split())


def test_a_near_miss_is_not_called_right():
    found = judged("abs(x)", "m*(2*Phi(m) - 1) + 2*phi(3*m)", mean="m")
    assert found.diagnosis == "The true value less the claim is 2*phi(m) - 2*phi(3*m)."


def test_a_slip_that_only_moves_the_error_is_not_named():
    found = judged("a*x**2", "a*(1 + (abs(a - 7.3) < 1e-12))")
    assert "should not be there" in found.diagnosis
