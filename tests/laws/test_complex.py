"""Complex signals, against Gauss rules in polar coordinates and against real twins."""

import tomllib

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special

import se_symbolic as se

C = {"field": "complex"}


def mean(h, centre=0.0, variance=1.0, radii=()):
    """E h(S) for a circular normal S, where h may break at those moduli."""
    nodes, weights = np.polynomial.legendre.leggauss(60)
    edges = np.array([0, *radii, abs(centre) + 7 * variance**0.5 + max((0, *radii))])
    half = np.diff(edges)[:, None] / 2
    r, weight = (edges[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()
    s = r[:, None] * np.exp(2j * np.pi * (np.arange(256) + 0.5) / 256)
    density = 2 * r[:, None] / variance * np.exp(-(np.abs(s - centre) ** 2) / variance)
    return weight @ (density * h(s)).mean(axis=1)


def soft(s, level):
    return s / abs(s) * np.maximum(abs(s) - level, 0)


@pytest.mark.parametrize(
    ("text", "h", "centre", "is_single"),
    [
        ("abs(x)", abs, 0.5 + 1j, True),
        ("abs(x)**3*re(x)", lambda s: abs(s) ** 3 * s.real, 0.5 - 1j, True),
        ("im(sign(x))", lambda s: s.imag / abs(s), 0.5 + 1j, True),
        ("re(sign(x)**2)", lambda s: (s / abs(s)) ** 2, -1.5, True),
        ("abs(soft(x, 1) - 2j)**2", lambda s: abs(soft(s, 1) - 2j) ** 2, 1j, True),
        ("conj(x)*garrote(x, 1)", lambda s: (abs(s) ** 2 - 1) * (abs(s) > 1), 0, True),
        ("abs(x**2 + conj(x))**2", lambda s: abs(s**2 + s.conj()) ** 2, 1 + 1j, True),
        ("re(exp(1j*x))", lambda s: np.exp(1j * s), 0.3, True),
        ("tanh(re(x))*im(x)", lambda s: np.tanh(s.real) * s.imag, 1 + 2j, True),
        ("1/(1 + x*conj(x))", lambda s: 1 / (1 + abs(s) ** 2), 0.5, True),
        ("tanh(re(x)*im(x))", lambda s: np.tanh(s.real * s.imag), 0.5 + 0.5j, False),
    ],
)
def test_a_mean_over_one_variable(text, h, centre, is_single):
    found = se.expect(text, mean=complex(centre), variance=0.5, digits=9, **C)
    assert float(found.value) == pytest.approx(mean(h, centre, 0.5, [1]).real, rel=1e-9)
    assert (found.accuracy == "certified") == is_single


def test_a_printed_mean_reads_back():
    found = se.expect("abs(soft(x, 1) - 1)**2*tanh(abs(x))", mean=1, digits=12, **C)
    again = se.expect("x*conj(x)*" + f"({found.to_json()['expr']})", digits=12, **C)
    truth = mean(lambda s: abs(soft(s, 1) - 1) ** 2 * np.tanh(abs(s)), 1, 1, [1])
    assert float(again.value) == pytest.approx(truth, rel=1e-11)


def test_the_soft_threshold_has_its_textbook_formula():
    found, a = se.stein("soft(x, a)", assume="a > 0", **C).slope, sp.Symbol("a", real=True)
    assert found.closed
    truth = np.exp(-0.49) - np.sqrt(np.pi) * 0.35 * special.erfc(0.7)
    assert float(found.expr.subs(a, 0.7)) == pytest.approx(truth, rel=1e-13)


def test_two_moduli_and_the_angle_between_them():
    """E|x||y| and E cos of the angle are hypergeometric in the correlation."""
    law = {"over": "y,x", "variance": "[[1, 0.6], [0.6, 1]]", "digits": 12, **C}
    sizes, angle = (se.expect(h, **law).value for h in ("abs(x)*abs(y)", "sign(x)*conj(sign(y))"))
    assert float(sizes) == pytest.approx(np.pi / 4 * special.hyp2f1(-0.5, -0.5, 1, 0.36), rel=1e-12)
    assert float(angle) == pytest.approx(
        0.15 * np.pi * special.hyp2f1(0.5, 0.5, 2, 0.36), rel=1e-12
    )


def test_jumps_across_circles_and_lines():
    derived = se.derive(se.recursion("hard(x, 2)", "sign(re(x)) + 3j*sign(im(x))", **C)).to_json()
    jumps = {name: f["cases"][0]["jumps"] for name, f in derived["functions"].items()}
    assert jumps["f"] == [{"at": "2", "weight": "1", "of": "abs(x)"}]
    assert {(j["of"], j["weight"]) for j in jumps["g"]} == {("re(x)", "1"), ("im(x)", "3")}


def test_a_function_and_its_wirtinger_derivative_on_arrays():
    functions = se.lambdify(se.recursion("soft(x, 1)*tanh(re(x))", "x", **C))
    f, at, step = lambda s: soft(s, 1) * np.tanh(s.real), np.array([1 + 2j, -3 + 0.5j]), 1e-6
    slope = (f(at + step) - f(at - step) - 1j * (f(at + 1j * step) - f(at - 1j * step))) / 4 / step
    np.testing.assert_allclose(functions.f_hat([*at, 0]), [*f(at), 0], rtol=1e-12)
    np.testing.assert_allclose(functions.f_hat_prime(at), slope, rtol=1e-8)


def test_a_circular_threshold_of_a_constellation():
    row = se.evolve(se.amp("hard(x, 0.9)", prior="psk(5)", delta=2, steps=0, **C), digits=10).rows[
        0
    ]
    hard = lambda s: s * (abs(s) > 0.9)  # noqa: E731
    truth = [
        mean(h, 1, 0.5, [0.9])
        for h in (lambda s: abs(hard(s) - 1) ** 2, lambda s: 2 * (s - 1).conj() * hard(s))
    ]
    assert [float(row["mse"]), float(row["div_f"])] == pytest.approx(np.real(truth), rel=1e-9)


@pytest.mark.parametrize("last", ["1", "-1j"], ids=["no symmetry", "a half turn"])
def test_the_posterior_mean_of_points_that_are_no_grid(last):
    points, weights = np.array([0, 1j, complex(last)]), np.array([0.5, 0.25, 0.25])

    def estimate(s):
        likely = weights * np.exp(-2 * np.abs(s[..., None] - points) ** 2)
        return likely @ points / likely.sum(axis=-1)

    truth = weights @ [mean(lambda s, a=a: abs(estimate(s) - a) ** 2, a, 0.5) for a in points]
    model = se.amp("mmse", prior=f"discrete([(0, 0.5), (1j, 0.25), ({last}, 0.25)])", delta=1, **C)
    assert float(se.evolve(model, steps=0, digits=6)["mse"][0]) == pytest.approx(truth, rel=1e-6)


ONE_BIT = "sign(re(z + w/3)) + 1j*sign(im(z + w/3))"


@pytest.mark.parametrize(
    ("ours", "twin", "times"),
    [
        ({"model": "amp", "prior": "qam(16)", "noise": 0.1}, {"prior": "pam(4)"}, 2),
        (
            {"model": "gamp", "prior": "qam(4)", "g": "mmse", "channel": ONE_BIT},
            {"prior": "rademacher", "channel": "sign(z + w/3)"},
            2,
        ),
        (  # a real signal in complex noise is seen twice as often, in half the noise
            {"model": "amp", "prior": "rademacher", "noise": 1},
            {"delta": 2, "noise": 0.5},
            1,
        ),
    ],
)
def test_a_separable_model_has_the_points_of_its_real_twin(ours, twin, times):
    keys = {"f": "mmse", "delta": 1, **ours}
    first, second = (
        se.fixed_points(se.load(None, **each), digits=8).reached for each in (keys | C, keys | twin)
    )
    assert first["mse"] == pytest.approx(second["mse"], rel=1e-7)
    assert first["potential"] == pytest.approx(times * second["potential"], rel=1e-7)


def test_the_information_and_the_entropy_of_a_modulus():
    def averaged(h, s=0.8):
        def integrand(u, a):
            rice = 2 * u * np.exp(-((u - a) ** 2)) * special.i0e(2 * u * a)
            return 2 * a / s**2 * np.exp(-((a / s) ** 2)) * rice * h(u, a, 2 * u * a)

        return integrate.dblquad(integrand, 0, 6, 0, 12, epsabs=1e-11)[0]

    truth = [
        averaged(lambda u, a, t: (u * special.i1e(t) / special.i0e(t) - a) ** 2),
        averaged(lambda u, a, t: (u - a) ** 2 - np.log(special.i0e(t))) - 1,
    ]
    found = [
        se.expect(f"x**2*modulus_{name}(0.8)", digits=10) for name in ("information", "entropy")
    ]
    assert [float(each.value) for each in found] == pytest.approx(truth, rel=1e-9)


@pytest.mark.parametrize("order", range(4))
def test_a_proved_integral_of_a_bessel_function(order):
    with mpmath.workdps(30):
        truth = mpmath.quad(
            lambda x: (
                2 * mpmath.npdf(x) * mpmath.exp(-50 * x * x) * mpmath.besseli(order, 50 * x * x)
            ),
            [0, 0.1, 0.3, 1, 3, 6, 12],
        )
        found = se.expect(f"exp(-50*x**2)*besseli({order}, 50*x**2)")
        assert found.accuracy == "certified" and abs(found.value / truth - 1) < 1e-20


def test_an_error_rate():
    model = se.amp("mmse", prior="qam(4)", delta=2, steps=0, **C)
    line = "ser = E((sign(re(R)) + 1j*sign(im(R)))/sqrt(2) != X)"
    rate = se.evolve(model, equations=line, digits=12)["ser"][0]
    assert float(rate) == pytest.approx(1 - special.ndtr(np.sqrt(2)) ** 2, rel=1e-12)


def test_it_prints_as_equations_and_as_latex_that_read_back():
    model = se.amp("soft(x, 1.2*tau)", prior="bernoulli_gaussian(0.1, 10)", delta=0.5, **C)
    custom = se.load(None, **tomllib.loads(se.derive(model, as_custom=True)))
    rows = [se.evolve(each, steps=2, digits=12)["v"][2] for each in (model, custom)]
    assert rows[0] == pytest.approx(rows[1], rel=1e-12)
    assert se.check(model, se.latex(model), latex=True).verdict == "proved"


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (r"d_{g,t} = (1 + 1/\sigma_t^2) e^{-1/\sigma_t^2}", "proved"),
        (r"d_{g,t} = (1 + 2/\sigma_t^2) e^{-1/\sigma_t^2}", "differs"),  # the whole jump
        (r"d_{g,t} = \mathbb{E}[P^* \hat g(P)]/\sigma_t^2", "proved"),
        (r"d_{g,t} = \Re(\mathbb{E}[\bar W \hat g(\sigma_t W)])/\sigma_t", "proved"),
        (r"d_{g,t} = \mathbb{E}[W \hat g(\sigma_t W)]/\sigma_t", "differs"),
        (
            r"d_{g,t} = E_{Z \sim \mathcal{CN}(0, 1)}[\overline{Z} \hat g(\sigma_t Z)]/\sigma_t",
            "proved",
        ),
    ],
)
def test_a_claim(claim, verdict):
    assert se.check(se.recursion("x", "hard(x, 1)", **C), claim, latex=True).verdict == verdict


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: se.amp("mmse", prior="qam(16)"), "complex, and the model real"),
        (lambda: se.amp("x", prior="discrete([(1j, 1)])"), "imaginary"),
        (lambda: se.amp("mmse", prior="qam(8)", **C), "square"),
        (lambda: se.amp("tanh(x)", prior="qam(4)", **C), "tanh takes only real"),
        (lambda: se.amp("x*(x > 0)", prior="qam(4)", **C), "comparison takes only real"),
        (lambda: se.amp("x", prior="gaussian(0, 1j)", **C), "only a mean"),
        (lambda: se.amp("x", prior="gaussian", noise="1j", **C), "must be real"),
        (lambda: se.amp(sp.Abs(se.x) ** 2, prior="gaussian", **C), "real=True"),
        (lambda: se.gamp("x", "y", channel="1j*z", prior="gaussian", **C), "gain is not real"),
        (lambda: se.gamp("x", "y", channel="bernoulli(re(z))", prior="gaussian", **C), "every z"),
        (lambda: se.gamp("x", "mmse", channel="sign(z)", prior="gaussian", **C), "explicit g"),
        (lambda: se.expect("x", mean=1j, **C), "not real"),
        (lambda: se.spiked("x", prior="gaussian", **C), "no complex form"),
    ],
)
def test_a_refusal(make, cause):
    with pytest.raises(se.InputError, match=cause):
        se.derive(make())


def test_names_that_were_parameters_still_are():
    model = se.amp("re*x + im*conj*snr*i*j*field", prior="gaussian")
    assert {"re", "im", "conj", "snr", "i", "j", "field"} <= set(map(str, model.parameters))


def test_sympy_and_numpy_give_the_same_function():
    x = sp.Symbol("x")
    forms = x / (1 + sp.Abs(x) ** 2), lambda u: u / (1 + (u * u.conj()).real)
    truth = mean(lambda s: abs(s) ** 2 / (1 + abs(s) ** 2))
    assert [float(se.stein(f, **C).slope.value) for f in forms] == pytest.approx([truth] * 2)


def test_a_real_normal_in_a_claim_is_not_the_circular_one():
    claims = r"\[ \int Dz \, z^2 = 1 \] \[ E[W^2] = 1 \] \[ E[|W|^2] = 1 + i \]"
    found = se.check(se.recursion("x", "x", **C), claims, latex=True).claims
    assert [claim.verdict for claim in found] == ["proved", "differs", "undecided"]
    assert "re(W)" in str(found[0].left)


def test_a_constant_on_circles_is_shown_without_its_weight():
    steps = repr(se.derive(se.recursion("x", "sign(x)", **C), explain=True))
    assert "E(abs(g_hat(P))**2) = 1\n" in steps


def test_the_largest_part():
    found = se.expect("max(abs(re(x)), abs(im(x)))", digits=6, **C)
    assert float(found.value) == pytest.approx(np.sqrt(2 / np.pi), rel=1e-6)


def test_a_mean_that_only_cancellation_would_give_is_refused():
    assert se.expect("re(exp(x**2))", variance=0.5, **C).value == pytest.approx(1, rel=1e-15)
    with pytest.raises(se.ComputationError, match="outgrows"):
        se.expect("re(exp(x**2))", variance=4, **C)
    for mean, field in (("y*exp(x**2)", "real"), ("re(y)*exp(2*abs(x)**2)", "complex")):
        with pytest.raises(se.ComputationError, match="outgrows"):
            se.expect(mean, over="x,y", field=field)


def test_a_slope_with_no_variance_and_a_slope_in_a_parameter():
    assert se.stein("soft(x, 1)", variance=0, **C).slope.value == 0
    lines = ["d = E(diff(abs(hard(s*W, 1))**2, s))", "Y ~ psk(7)", "m = E(abs(sign(Y - conj(Y))))"]
    (row,) = se.evolve(se.custom(lines, parameters={"s": 1}, **C)).rows
    assert [float(row["d"]), float(row["m"])] == pytest.approx([6 / np.e, 6 / 7], rel=1e-14)


def test_a_spike_is_found_from_no_estimate_at_all():
    model = se.spiked("mmse", prior="bernoulli(0.3)", snr=2, start={"overlap": 0, "sigma2": 0})
    run = se.evolve(model, steps=2, digits=8)
    assert run.status == "ok" and float(run["overlap"][1]) == pytest.approx(0.3**2)


def test_a_derived_function_is_a_sympy_expression_in_a_plain_symbol():
    x, at = sp.Symbol("x"), 1 + 2j
    given = se.derive(se.recursion("garrote(x, 1) + 1j*im(x) + soft(x, 1)", "x", **C))["f_hat"]
    truth = at - 1 / at.conjugate() + 2j + soft(at, 1)
    assert complex(given.subs(x, 1 + 2 * sp.I).evalf()) == pytest.approx(truth)
    assert se.lambdify(given, **C)(at) == pytest.approx(truth)


def test_a_wirtinger_derivative_beside_other_factors():
    lines = ["a = E(abs(W)**2*hard'(W, 1))", "b = E(abs(soft'(W, 1))**2)"]
    (row,) = se.evolve(se.custom(lines, **C), digits=12).rows
    squared = mean(lambda s: (abs(s) > 1) * (1 - 0.5 / abs(s)) ** 2, radii=[1])
    assert [float(row["a"]), float(row["b"])] == pytest.approx([3 / np.e, squared], rel=1e-11)


@pytest.mark.parametrize("field", ["real", "complex"])
def test_a_slope_on_a_break_that_is_no_kink(field):
    lines = ["h(u) = tanh(abs(u))*sign(u)", "X ~ bernoulli(0.5)", "a = E(h'(X))", "b = soft'(0, 0)"]
    (row,) = se.evolve(se.custom(lines, field=field)).rows
    assert [float(row["a"]), row["b"]] == pytest.approx([(1 + np.cosh(1) ** -2) / 2, 1], rel=1e-14)
    assert se.stein("tanh(abs(x))*sign(x)", variance=0, field=field).slope.value == 1


def test_a_truncated_flow():
    """Given Z, the mean of P is overlap*Z, and |Z|**2 is exponential."""
    start = {"overlap": 0.4, "sigma2": 0.5}
    model = se.gamp("x", "(y - 1)*p*(y < 2)", channel="abs(z)**2", prior="gaussian", delta=3, **C)
    (row,) = se.evolve(model, start=start, steps=0, digits=12).rows
    moment = integrate.quad(lambda y: y * (y - 1) * np.exp(-y), 0, 2)[0]
    slopes = [-2 * np.exp(-2), 0.4 * (moment + 2 * np.exp(-2))]
    assert [float(row["div_g"]), float(row["gain"])] == pytest.approx(slopes, rel=1e-11)
