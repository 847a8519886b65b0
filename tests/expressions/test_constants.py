import re

import pytest
import sympy as sp

import se_symbolic as se
from se_symbolic.expressions.constants import sign_of
from se_symbolic.expressions.functions import Phi, phi, sigmoid, softplus

TINY = [  # each is positive
    "1 - Phi(200)",
    "1 - tanh(2000)",
    "1 - sigmoid(3000)",
    "1 - erf(300)",
    "Phi(201) - Phi(200)",
    "exp(1e-500) - 1",
    "1 - cos(1e-300)",
    "sqrt(1 + 1e-900) - 1",
    "tanh(1 - Phi(200))",
]
ZEROS = [
    sp.log(4) - 2 * sp.log(2),
    sp.log(6) - sp.log(2) - sp.log(3),
    Phi(1) + Phi(-1) - 1,
    2 * Phi(1) - 1 - sp.erf(1 / sp.sqrt(2)),
    sp.sqrt(3 + 2 * sp.sqrt(2)) - 1 - sp.sqrt(2),
    sp.pi * (sp.sqrt(5 + 2 * sp.sqrt(6)) - sp.sqrt(2) - sp.sqrt(3)),
    sp.sin(1) ** 2 + sp.cos(1) ** 2 - 1,
    sp.cosh(2) ** 2 - sp.sinh(2) ** 2 - 1,
    sigmoid(2) + sigmoid(-2) - 1,
    softplus(2) - softplus(-2) - 2,
    sp.tanh(1) - 2 * sigmoid(2) + 1,
    phi(1) * sp.sqrt(2 * sp.pi * sp.E) - 1,
    sp.asin(sp.Rational(1, 3)) + sp.acos(sp.Rational(1, 3)) - sp.pi / 2,
]


@pytest.mark.parametrize("tiny", TINY)
def test_a_tiny_number_keeps_its_sign(tiny):
    assert se.expect("(x > 0)*(a*x > 0)", parameters={"a": tiny}).value == 0.5
    assert se.expect("(x > 0)*(a*x > 0)", parameters={"a": f"-({tiny})"}).value == 0
    assert se.expect("x**2", variance=f"sign({tiny})").value == 1


@pytest.mark.parametrize("zero", ZEROS, ids=str)
def test_a_zero_is_proved(zero):
    assert sign_of(zero) == 0
    assert se.expect("sign(a*x)**2", parameters={"a": str(zero)}).value == 0


@pytest.mark.parametrize(
    ("factor", "value"),
    [
        ("floor(a)", 0),
        ("ceiling(1 - a)", 1),
        ("ceiling(2 - a)", 2),
        ("floor(-a)", -1),
        ("(a < 1)", 1),
        ("(a >= 1)", 0),
        ("(a == 1)", 0),
        ("Heaviside(a - 1)", 0),
        ("(max(a, 1) > a)", 1),
        ("sign(relu(1 - a))", 1),
    ],
)
def test_a_number_just_below_one(factor, value):
    assert se.expect(f"x**2*{factor}", parameters={"a": "Phi(200)"}).value == value
    assert se.expect("x**2*" + re.sub(r"\ba\b", "Phi(200)", factor)).value == value


@pytest.mark.parametrize(
    "given",
    [
        {"assume": "a >= 1", "parameters": {"a": "Phi(200)"}},
        {"assume": "a > 0", "parameters": {"a": "log(4) - 2*log(2)"}},
        {"variance": "a - 1", "parameters": {"a": "Phi(200)"}},
    ],
)
def test_a_requirement_that_is_barely_broken_is_refused(given):
    with pytest.raises(se.InputError):
        se.expect("a*x**2", **given)


@pytest.mark.parametrize("number", ["log(Phi(200))", "exp(Q(200)) - 1", "acos(Phi(200))"])
def test_what_cannot_be_told_from_zero_is_refused(number):
    with pytest.raises(se.Error, match="0"):
        se.expect("sign(a*x)**2", parameters={"a": number})
