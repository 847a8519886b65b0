"""A mean exists only if the integrand's size has one, whatever an inner average cancels."""

import mpmath as mp
import pytest

import se_symbolic as se
from se_symbolic.calculus.integrability import is_plainly_integrable
from se_symbolic.expressions.facts import Facts

CORRELATED, SYMBOLIC = "[[1, 1/2], [1/2, 1]]", "[[1, r], [r, 1]]"
SCALED = "[[s**2, 0], [0, t**2]]"


@pytest.mark.parametrize(
    ("mean", "variance"),
    [
        *[
            (mean, 1)
            for mean in (
                "y/x",
                "y/(x - 1)**2",
                "sin(y)/abs(x)",
                "y*cos(x)/tanh(x)",
                "y/(x**2 - 1)",
                "y*tan(x)",
                "y/(x - y)",
                "(y**2 - 1)/x**2",
                "y/x + tanh(x)**2",
                "y*Piecewise((1/x, x > 0), (0, True))",
                "sin(x*y)/x**2",
                "y*sqrt(x)",
                "y*exp(x**4)",
                "y/Phi(x)",
                "y*phi(x)/(Phi(x)*Phi(-x)**2)",
                "y/(1 + erf(x))",
                "y/(1 - tanh(x**2))",
                "y*atanh(tanh(exp(x**2)))",
                "cos(x*y)*exp(x**2)",
                "y**2*sinh(x**4) - cosh(x**4)",
                "diff(1/x, x)",
            )
        ],
        ("y/x", CORRELATED),
        ("y/(x + sin(x))", CORRELATED),
        ("y/(x + sin(x))", SYMBOLIC),
        ("sign(y)/x", SYMBOLIC),
        ("y/(abs(x) + x**2)", SYMBOLIC),
        ("y/(exp(x) - 2)", SCALED),
        ("y/tanh(exp(-x**4))", SCALED),
        ("y*E(1/(x**2 + W2**2), W2)", SCALED),
    ],
)
def test_an_inner_mean_hides_no_divergence(mean, variance):
    with pytest.raises(se.ComputationError, match="diverges"):
        se.expect(mean, over="y,x", variance=variance)


@pytest.mark.parametrize(
    "mean", ["y/(abs(x) - 1)", "y*exp(abs(x)**4)", "im(x)/re(x)", "1j/im(x)", "re(1/(x + 1)**2)"]
)
def test_a_phase_hides_no_divergence(mean):
    with pytest.raises(se.Error, match="diverges|cannot be shown"):
        se.expect(mean, over="y,x", field="complex")


@pytest.mark.parametrize(
    "mean",
    [
        "y*sin(x)/x",
        "y*(coth(x) - 1/x)",
        "y/(x**2 + x + 1)",
        "y/(2 + sin(x))",
        "y/(2 + erf(x))",
        "y/(1 - tanh(x))",
        "y*log(1 + erf(x))",
        "y*log(abs(x))",
        "y/sqrt(abs(x))",
        "y*garrote(x, 1)",
        "y*phi(x)/Phi(x)",
        "y*phi(x)/(Phi(x)*Phi(-x))",
        "y*phi(x - 1)/(phi(x - 1) + phi(x + 1))",
        "y*E(tanh(x + W2), W2)",
        "sin(x*y)/x",
        "x*y/(x**2 + y**2)",
        "x/(x**2 + y**2)",
        "y*root(u**3 + u - x, u)",
    ],
)
def test_an_odd_integrand_whose_form_shows_a_mean_has_the_mean_0(mean):
    assert se.expect(mean, over="y,x", variance=SCALED).expr == 0


@pytest.mark.parametrize("mean", ["y/x", "x*log(abs(x))"])
def test_a_pole_that_is_mild_in_the_plane_leaves_a_mean(mean):
    assert se.expect(mean, over="y,x", field="complex").expr == 0


def test_a_pole_of_order_2_at_a_point_of_the_plane_is_not_mild():
    x, y = se.x, se.y
    assert not is_plainly_integrable(x * y / (x**2 + y**2) ** 2, [x, y], Facts())
    assert not is_plainly_integrable(x / (x**2 - y**2), [x, y], Facts())


def test_quadrature_shows_a_mean_only_at_the_values_given():
    found = se.expect("y/(a + sin(x))", over="y,x", parameters={"a": 2})
    assert found.value == 0 and [str(c) for c in found.conditions] == ["Eq(a, 2)"]


def test_a_symbolic_power_has_a_mean_only_above_minus_1():
    (condition,) = se.expect("y*abs(x)**a*tanh(x + 1)", over="y,x").conditions
    (a,) = condition.free_symbols
    assert condition.subs(a, -0.9) and not condition.subs(a, -1)


def test_a_divisor_that_is_0_only_on_its_own_jump_is_no_pole():
    assert se.expect("diff(x/(Phi(sign(y)) - 1/2)**2, x)", over="y,x").value == pytest.approx(
        float(1 / (mp.ncdf(1) - 0.5) ** 2), rel=1e-14
    )


@pytest.mark.parametrize(
    ("mean", "law"),
    [
        ("Y/x", "rademacher"),
        ("x/Y", "uniform(-1, 1)"),
        ("x*exp(Y**2)", "laplace(1)"),
        ("x*Y**3", "student_t(3)"),
        ("(Y - 1)/x", "poisson(1)"),
    ],
)
def test_no_law_hides_a_divergence(mean, law):
    with pytest.raises(se.Error, match="diverges|infinite"):
        se.expect(mean, equations=f"Y ~ {law}")


SIGNS, SCALE_MIXTURE = "X ~ rademacher", "Y ~ gaussian(0, S**2)"


@pytest.mark.parametrize(
    ("mean", "laws"),
    [
        ("Y", ["S ~ student_t(1)", SCALE_MIXTURE]),
        ("Y**3", ["S ~ student_t(3)", SCALE_MIXTURE]),
        ("Y*root(u**3 + u - S, u)**2", ["S ~ student_t(1)", SCALE_MIXTURE]),
        ("Y*E(tanh(W + S)**2, W)", ["S ~ student_t(1)", SCALE_MIXTURE]),
        ("Y", ["S ~ student_t(1)", "Y ~ gaussian(tanh(S + 1), S**2)"]),
        ("Y", ["Y ~ laplace(1/abs(W))"]),
        ("Y*W2", ["Y ~ laplace(1/abs(W))"]),
        ("Y", ["Y ~ discrete([(1/W, 1/2), (-1/W, 1/2)])"]),
        ("(Y - sigmoid(W))/W**2", ["Y ~ bernoulli(sigmoid(W))"]),
        ("diff(Y**2, Y)", ["S ~ student_t(1)", SCALE_MIXTURE]),
        ("Y*diff(W + tanh(W), W)", ["Y ~ laplace(1/abs(W))"]),
        ("Y*root(u + tanh(u) - exp(S**2), u)", ["S ~ laplace(1)", SCALE_MIXTURE]),
        ("Y*E(exp(S*W2)*(2 + tanh(W2)), W2)", ["S ~ laplace(1)", SCALE_MIXTURE]),
        ("Y*S", ["S ~ student_t(1)", "Y ~ gaussian(tanh(S + 1)/(1 + S**2), 1)"]),
        ("X/(X**2 + W)", [SIGNS]),
        ("X/(X**2 + W) + tanh(W)**2", [SIGNS]),
        ("X/(X**2 + S)", ["S ~ uniform(-2, 2)", SIGNS]),
        ("X*exp(abs(X)*W**2)", [SIGNS]),
        ("X/(X**2 + W**2 - 2)", ["X ~ discrete([(1, 1/4), (-1, 1/4), (2, 1/2)])"]),
    ],
)
def test_neither_a_dependent_law_nor_a_sum_over_atoms_hides_a_divergence(mean, laws):
    with pytest.raises(se.Error, match="diverges"):
        se.expect(mean, equations=laws)


@pytest.mark.parametrize(
    ("mean", "laws"),
    [
        ("Y", ["S ~ laplace(b)", SCALE_MIXTURE]),
        ("Y", ["S ~ student_t(3/2)", SCALE_MIXTURE]),
        ("Y*root(u**3 + u - S, u)**2", ["S ~ laplace(b)", SCALE_MIXTURE]),
        ("tanh(Y)", ["S ~ student_t(1)", SCALE_MIXTURE]),
        ("Y", ["S ~ exponential(b)", "Y ~ gaussian(0, S)"]),
        ("Y", ["Y ~ laplace(1 + b**2*W**2)"]),
        ("(Y - exp(b*W))*W", ["Y ~ poisson(exp(b*W))"]),
        ("(Y - sigmoid(b*W))*W", ["Y ~ bernoulli(sigmoid(b*W))"]),
        ("Y*phi(W)/Phi(W)", ["Y ~ laplace(1 + b**2*W**2)"]),
        ("X*log(abs(X**2 + W))", [SIGNS]),
        ("X*exp(abs(X)*W**2/4)", [SIGNS]),
        ("W*sinh(X)", ["X ~ uniform(-b, b)"]),
        ("W*exp(-X**2)", ["X ~ laplace(b)"]),
    ],
)
def test_terms_that_have_means_may_cancel_at_any_parameters(mean, laws):
    assert se.expect(mean, equations=laws).expr == 0


@pytest.mark.parametrize(
    ("mean", "law"),
    [
        ("X*soft(R, tau)", "student_t(3)"),
        ("X*garrote(R, 1)", "laplace(1)"),
        ("W*R/(1 + R**2)", "student_t(1)"),
        ("diff(prox(log(1 + exp(u)), u, R), R)", "poisson(2)"),
        ("X*E(tanh(R + W2), W2)", "laplace(1)"),
    ],
)
def test_the_form_of_a_denoiser_shows_its_means(mean, law):
    found = se.expect(mean, equations=[f"X ~ {law}", "R = X + tau*W"], assume="tau > 0")
    assert "not shown" not in str(found)


def test_a_mean_that_is_taken_for_granted_says_so():
    """It has none: only the mean of the numerator given R is 0 at the pole."""
    lines = ["X ~ gaussian(0, 1)", "R = X + sqrt(v)*W"]
    model = se.custom([*lines, "v_next = E((X - log(2)/(1 + v))/(exp(R) - 2))"], start={"v": 1})
    assert "finite means (not shown)" in str(se.derive(model))
    assert "it is not shown that every mean exists" in se.evolve(model, steps=1).doubts


@pytest.mark.parametrize("start", [1, 2])
def test_a_state_may_not_leave_the_range_in_which_a_mean_exists(start):
    """There the integrand has a double pole, and a simple one."""
    model = se.custom("v_next = 1 + E(W2*tanh(W + 1)*abs(W)**(v - 3))", start={"v": start})
    with pytest.raises(se.ComputationError, match="need v > 2"):
        se.evolve(model, steps=1)


def test_a_logarithm_that_still_rises_is_not_said_to_diverge():
    """x**-0.9999 times any power of log(x) is integrable at 0."""
    with pytest.raises(se.ComputationError, match="converges too slowly"):
        se.expect("log(abs(x))*tanh(x + 1)/abs(x)**0.9999")


def test_a_singular_covariance_cancels_a_pole():
    assert se.expect("y/x", over="y,x", variance="[[4, 2], [2, 1]]").value == 2


def test_a_divisor_with_no_known_zeros_is_left_to_the_quadrature():
    found = se.expect("y/(exp(x) - x)", over="y,x", variance=SYMBOLIC, parameters={"r": "1/2"})
    right = mp.quad(lambda x: x / 2 * mp.npdf(x) / (mp.exp(x) - x), [-12, 0, 12])
    assert abs(found.value - right) < 1e-13
