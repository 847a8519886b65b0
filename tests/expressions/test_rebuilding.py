"""The short cuts give the very expressions that SymPy gives."""

import random

import pytest
import sympy as sp

from se_symbolic.expressions.algebra import factor, factors
from se_symbolic.expressions.products import added, negated
from se_symbolic.expressions.rebuilding import applied, replaced

x, a = sp.symbols("x a", real=True)
tau = sp.Symbol("tau", positive=True)
PARTS = [x, a, tau, sp.sqrt(tau), 1 / tau, x**2, sp.pi, sp.exp(x), sp.log(tau), sp.asinh(x), sp.I]
FUNCTIONS = [sp.tanh, sp.erf, sp.atan, sp.sinh, sp.asinh, sp.exp, sp.log, sp.Heaviside]
FUNCTIONS += [sp.sin, sp.cos, sp.cosh, sp.asin, sp.sign]


def _arguments(count, parts):
    rng = random.Random(0)

    def term():
        number = sp.Rational(rng.randint(-3, 3), rng.randint(1, 2))
        return sp.Mul(number, *rng.sample(parts, rng.randint(0, 2)))

    return [sp.Add(*[term() for _ in range(rng.randint(1, 3))]) for _ in range(count)]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_call_is_as_sympy_builds_it(function):
    for u in _arguments(120, PARTS[:-1] if function is sp.Heaviside else PARTS):
        assert applied(function, u) == function(u), u


def test_a_bessel_function_is_as_sympy_builds_it():
    for i, u in enumerate(_arguments(120, PARTS)):
        assert applied(sp.besseli, sp.Integer(i % 3), u) == sp.besseli(i % 3, u), u


@pytest.mark.parametrize("power", sp.S("[2, 3, -1, -2, 0, 1/2, -1/2, 2/3]"))
def test_a_power_of_a_product_is_as_sympy_builds_it(power):
    sums = [x + 1, 1 / (a - 2), sp.sqrt(a + 1), tau + 1, 1 / (tau + 2), sp.sqrt(tau**2 + tau)]
    for u in _arguments(160, [*PARTS, *sums, abs(x), sp.sqrt(2)]):
        assert applied(sp.Pow, u, power) == u**power, u


def test_factors_are_those_of_sympy():
    sums = _arguments(60, [x, a, tau, x**2])
    for first, second, third in zip(sums, sums[1:], sums[2:], strict=False):
        if (polynomial := sp.expand(first * second**2 * third)) != 0:
            number, found = factors(polynomial)
            content, expected = sp.factor_list(polynomial, a, tau, x)
            assert (number, dict(found)) == (content, dict(expected)), polynomial


def test_replacing_finds_signs_and_special_values():
    expr = sp.tanh(x - a) * sp.exp(x * a) + sp.Heaviside(x) * sp.log(1 + x**2)
    for value in (-tau * x, a, tau, sp.S.Zero, sp.log(tau)):
        assert replaced(expr, {x: value}) == expr.xreplace({x: value})


def test_a_monomial_has_the_factors_of_its_unexpanded_twin():
    twin = ((x + 1) * tau - tau) * 3 * x / (2 * a**3)
    assert factors(twin) == factors(3 * x**2 * tau / (2 * a**3))
    assert factor(twin) == 3 * x**2 * tau / (2 * a**3)


def test_products_and_sums_are_as_sympy_builds_them():
    rng, root = random.Random(0), sp.sqrt(x + 1)
    pool = [*PARTS, *map(sp.S, (0, 1, -1, 2, "1/2", 0.5)), sp.E, sp.sqrt(2), 2**x, sp.oo, abs(x)]
    pool += [x + 1, root, 1 / root, 1 / (x + 1), (x + 1) ** a, 2 * a + 2, 1 + sp.sqrt(2)]
    pool += [sp.exp(-x), sp.exp(2 * x), sp.exp(x + a), sp.exp(2), tau * root, abs(x + 1)]
    pool += [sp.sqrt(6), sp.sqrt(x * a), x**a, -x, 2 * x * a, sp.sign(x), sp.zoo, sp.sqrt(sp.pi)]
    pool += [sp.Mul(2, x + 1, evaluate=False), sp.sqrt(x), sp.cbrt(2), (-1) ** a, x / 2.0]
    for _ in range(3_000):
        parts = rng.choices(pool, k=rng.randint(1, 5))
        assert applied(sp.Mul, *parts) == sp.Mul(*parts), parts
        assert added(parts) == sp.Add(*parts), parts


def test_a_sum_is_negated_as_sympy_does_it():
    for u in _arguments(160, PARTS):
        assert negated(u) == -u, u


def test_long_coefficients_are_factored():
    parts = {10**30 * x + 3 * a: 1, 7 * x - a: 2, 10**10 * x + 1: 1}
    number, found = factors(sp.expand(sp.Mul(-5, *[base**n for base, n in parts.items()])))
    assert (
        sp.expand(
            number * sp.Mul(*[b**n for b, n in found])
            + 5 * sp.Mul(*[b**n for b, n in parts.items()])
        )
        == 0
    )
    assert sorted(n for _, n in found) == [1, 1, 2]


def test_long_coefficients_are_factored_where_no_variable_is_linear():
    parts = {x**2 + 10**30 * a**2: 1, x**2 + 3 * 10**30 * a**2 + 1: 1}
    assert dict(factors(sp.expand(sp.Mul(*parts)))[1]) == parts
