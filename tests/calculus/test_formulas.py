import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from oracles import assert_digits, function_of, gaussian_mean, value_of

import se_symbolic as se
from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import Defined, Integrated
from se_symbolic.expressions.vocabulary import FUNCTIONS

a, b, m, r, s = sp.symbols("a b m r s", real=True)
CORRELATED = {"over": "y,x", "variance": "[[1, r], [r, 1]]"}


def test_the_soft_thresholds_risk_is_the_textbooks():
    found = se.expect("soft(x, a)**2", assume="a > 0")
    assert sp.expand(found.expr - (2 * (1 + a**2) * se.Phi(-a) - 2 * a * se.phi(a))) == 0
    assert len(found.to_json()["expr"]) < 40


@pytest.mark.parametrize(
    ("mean", "values", "expected"),
    [
        ("Heaviside(x**n)", {"n": 3}, 0.5),
        ("Heaviside(x**n - 1)", {"n": 2}, 2 * mp.ncdf(-1)),
        ("abs(a**n*x)", {"a": -2, "n": 3}, 8 * mp.sqrt(2 / mp.pi)),
    ],
)
def test_a_formula_holds_where_a_symbolic_exponent_is_whole(mean, values, expected):
    formula = se.expect(mean, parameters=values).expr
    there = formula.subs({name: values[name.name] for name in formula.free_symbols})
    assert float(there) == pytest.approx(float(expected), rel=1e-12)


def test_the_score_is_a_row_of_the_inverse_covariance():
    variables, means = sp.symbols("x y z", real=True), sp.Tuple(m, 0, 1)
    covariance = sp.Matrix([[s**2, r, 0], [r, 2, a], [0, a, 3]])
    law = Gaussian(variables, tuple(means), tuple(map(tuple, covariance.tolist())))
    scores = covariance.LUsolve(sp.Matrix(variables) - sp.Matrix(means))
    for variable, expected in zip(variables, scores, strict=True):
        assert sp.cancel(law.score(variable) - expected) == 0


def test_results_are_in_the_users_symbols_and_use_their_assumptions():
    x, lam = sp.Symbol("x"), sp.Symbol("lambda", positive=True)
    found = se.expect(se.relu(x - lam))
    assert found.expr == se.phi(lam) - lam * se.Phi(-lam)


def test_values_decide_a_case_and_say_so():
    found = se.expect("max(abs(x), a)", parameters={"a": -1})
    assert found.expr == sp.sqrt(2 / sp.pi)
    assert [str(c) for c in found.conditions] == ["a < 0"]


@pytest.mark.parametrize("at", [(1, 2), (2, 1), (1, 1), (-1, 1), (0, 0), (-2, -1)])
def test_without_values_every_order_has_its_case(at):
    text = "(hard(x, a) + soft(x, b))**2*(a*x > 1/2)"
    formula = se.expect(text).to_json()["expr"]
    h = function_of("(hard(x, a) + soft(x, b))**2*Heaviside(a*x - 1/2)", "x", "a", "b")
    with mp.workdps(20):
        expected = gaussian_mean(lambda x: h(x, *at), breaks=[-2, -1, -0.5, -0.25, 0.25, 0.5, 1, 2])
    assert_digits(value_of(formula, a=at[0], b=at[1]), expected, 15)


@pytest.mark.parametrize(
    ("text", "law", "values", "expected"),
    [
        ("relu(x)", {"mean": "m", "variance": "s**2"}, {"m": 0.4, "s": 0}, "0.4"),
        ("abs(x)*abs(y)", CORRELATED, {"r": 1}, "1"),
        ("sign(x)*sign(y)", CORRELATED, {"r": -1}, "-1"),
        ("Heaviside(x + 1)*Heaviside(y + 1)", CORRELATED, {"r": -1}, "0.6826894921370858971705"),
        ("max(x, y, z)", {"over": "x,y,z"}, {}, "0.8462843753216344304221"),
        ("max(x, a*x)**2", {}, {"a": 1}, "1"),
    ],
)
def test_degenerate_values(text, law, values, expected):
    found = se.expect(text, **law, parameters=values)
    assert found.closed
    assert_digits(found.value, expected, 20)
    assert_digits(
        value_of(found.to_json()["expr"], **{k: str(v) for k, v in values.items()}), expected, 20
    )


def test_the_garrote_closes():
    found = se.expect("((x - 1/x)*(abs(x) > 1))**2")
    assert found.closed
    assert_digits(found.value, 2 * mp.quad(lambda x: (x - 1 / x) ** 2 * mp.npdf(x), [1, 4, 16]), 20)


@pytest.mark.parametrize("f", ["tanh(x)", "x + sigmoid(x)", "x - 2*tanh(x) + 1", "x + atan(x)"])
def test_the_recursion_names_few_integrals(f):
    equations = se.derive(se.recursion(f, "abs(x)")).equations
    assert len(sp.Tuple(*equations.values()).atoms(se.E)) == (2 if "atan" in f else 1)


def test_mirror_images_are_one_integral():
    slope = se.derive(se.recursion("tanh(soft(x, 1))", "abs(x)"))["div_f"]
    assert len(slope.atoms(Expect)) == 1


def test_undefined_functions_give_the_general_recursion():
    f, g = sp.Function("f"), sp.Function("g")
    equations = se.derive(se.recursion(f(se.x), g(se.x))).equations
    assert equations["div_f"] == se.E(sp.Function("f'")(se.tau * se.W))
    assert equations["tau2"] == se.E(g(se.sigma * se.W) ** 2) - se.div_g**2 * se.sigma2
    with pytest.raises(se.InputError, match="undefined"):
        se.evolve(se.recursion(f(se.x), g(se.x)))


def test_sympy_cannot_move_a_bound_variable_out():
    node = se.E(sp.Piecewise((sp.tanh(s * se.W), se.W > 1), (0, True)))
    assert sp.piecewise_fold(sp.simplify(2 * node)) == 2 * node
    assert node.subs(s, 2) == node.xreplace({s: 2}) == se.E(node.integrand.subs(s, 2))


def test_any_sympy_function_with_a_derivative_and_a_value():
    found = se.stein(sp.besselj(1, se.x))
    with mp.workdps(25):
        assert_digits(
            found.slope.value,
            mp.quad(lambda x: 2 * x * mp.besselj(1, x) * mp.npdf(x), [0, 3, 6, 13]),
            20,
        )


@pytest.mark.parametrize(
    "name", [n for n, f in FUNCTIONS.items() if isinstance(f, type) and issubclass(f, Defined)]
)
def test_each_named_function_has_the_slope_of_its_definition(name):
    if issubclass(FUNCTIONS[name], Integrated):
        pytest.skip("closed forms use it; it is no denoiser")
    args = ", ".join(["x", "1/2", "2"][: min(FUNCTIONS[name].nargs)])
    h = function_of(f"{name}({args})", "x")
    with mp.workdps(25):
        expected = gaussian_mean(lambda x: (x - 1) * h(x), 1, breaks=[-0.5, 0, 0.5, 2])
    assert_digits(se.stein(f"{name}({args})", mean=1).slope.value, expected, 20)


def test_lambdify_keeps_the_tails_and_the_conditions():
    risk = se.lambdify(se.expect("soft(x, a)**2", assume="a > 0"))
    levels = [0.5, 5, 20, 36]
    expected = [float(2 * (1 + k * k) * mp.ncdf(-k) - 2 * k * mp.npdf(k)) for k in levels]
    np.testing.assert_allclose(risk(levels), expected, rtol=2e-12)
    with pytest.raises(se.InputError, match="holds only"):
        risk(-1)


def test_lambdify_survives_overflow_times_underflow():
    elu = se.lambdify(se.expect("exp(x)*(x < 0)", variance="s**2", assume="s > 0"))
    assert elu(s=100) == pytest.approx(float(mp.exp(5000) * mp.ncdf(-100)), rel=1e-12)


def test_every_explained_step_is_an_equality():
    """The steps under the law that was given, by quadrature."""
    steps = se.expect("x**2*relu(x - 1)*Phi(x)", mean=0.5, explain=True).derived.cases[0][1]
    assert {"split at the break points", "Stein's lemma"} <= {step.rule for step in steps}

    def integrated(inside):
        h = function_of(str(inside), "x")
        return sp.Float(gaussian_mean(h, 0.5, breaks=[1]))

    with mp.workdps(17):
        for step in steps:
            sides = [
                side.replace(
                    lambda e: type(e).__name__ == "Mean", lambda e: integrated(e.integrand)
                )
                for side in step.sides
            ]
            values = [float(value_of(str(side))) for side in sides]
            assert values == pytest.approx([values[0]] * len(values), rel=1e-12)


def test_many_break_points_that_change_order_still_close():
    f = "soft(x, tau) + hard(x, 1) + soft(x, 2*tau) + hard(x, 3) + sign(x - 2) + relu(x - tau/2)"
    model = se.recursion(f, "abs(x)", start={"sigma2": 4}, steps=1)
    assert all(equation["closed"] for equation in se.derive(model).to_json()["equations"])
    h, breaks = function_of(f.replace("tau", "2"), "x"), range(-4, 5)
    with mp.workdps(25):
        square, cross = (
            gaussian_mean(u, 0, 2, breaks) for u in (lambda x: h(x) ** 2, lambda x: x * h(x))
        )
    assert_digits(se.evolve(model)["sigma2"][1], square - cross**2 / 4, 20)


def test_the_links_of_a_chain_keep_one_order():
    found = se.expect("a*b*c*d*x**2", assume="0 < a < b < c < d")
    assert found.to_json()["conditions"] == ["0 < a", "a < b", "b < c", "c < d"]


@pytest.mark.parametrize(
    ("mean", "law", "values", "elsewhere", "true"),
    [
        ("b*sign(x)**2", {"variance": "v"}, {"v": 0, "b": 0}, {"v": 0, "b": 1}, 0),
        ("1 + sign(x)**2/10**12", {"variance": "v"}, {"v": 0}, {"v": 0}, 1),
        ("sign(x)**2", {"mean": "m", "variance": "v"}, {"v": 0, "m": 1}, {"v": 0, "m": 0}, 0),
        ("sign(x - y)**2 + sign(x)*sign(y)", CORRELATED, {"r": -1}, {"r": 1}, 1),
    ],
)
def test_a_mean_may_jump_where_its_law_degenerates(mean, law, values, elsewhere, true):
    found = se.expect(mean, **law, parameters=values)
    at = {s: elsewhere[s.name] for s in sp.Tuple(found.expr, *found.conditions).free_symbols}
    assert found.expr.subs(at) == true or not all(c.subs(at) for c in found.conditions)


def test_a_formula_that_holds_at_full_correlation_stays_general():
    found = se.expect("sign(x)*sign(y)", **CORRELATED, parameters={"r": 1})
    assert (str(found.expr), str(found.conditions)) == ("2*asin(r)/pi", "(r**2 <= 1,)")


def test_a_clip_is_odd_only_with_its_bounds_in_order():
    """min(max(x, 2), -2) is -2, whatever x is."""
    assert se.expect("clip(x, 2, -2)").expr == -2
    assert se.expect("x**2*clip(x, -a, a)", assume="a < 0").expr.name == "a"
    assert se.expect("tanh(x)**2*clip(x, -a, a)", assume="a > 0").expr == 0
