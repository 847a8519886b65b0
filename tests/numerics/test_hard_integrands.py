"""Features that nodes can miss. Each expected value is a closed form or a tailored quadrature."""

import mpmath as mp
import pytest
from oracles import assert_digits, gaussian_mean

import se_symbolic as se


def lorentzian(centre, width):
    """E 1/(width**2 + (W - centre)**2), from the Faddeeva function."""
    z = (centre + 1j * width) / mp.sqrt(2)
    return mp.sqrt(mp.pi / 2) / width * (mp.exp(-z * z) * mp.erfc(-1j * z)).real


def crossing():
    return mp.findroot(lambda x: x - 2 * mp.tanh(x), 2)


def stairs(h, edges):
    return mp.fsum(h(k) * (mp.ncdf(edges(k + 1)) - mp.ncdf(edges(k))) for k in range(-150, 150))


CASES = {
    "sin(x)/x": lambda: mp.sqrt(mp.pi / 2) * mp.erf(1 / mp.sqrt(2)),
    "(1 - cos(x))/x**2": lambda: mp.sqrt(mp.pi / 2) * mp.erf(1 / mp.sqrt(2)) + mp.exp(-0.5) - 1,
    "log(abs(x))": lambda: -(mp.euler + mp.log(2)) / 2,
    "1/(1e-20 + (x - 1/3)**2)": lambda: lorentzian(mp.mpf(1) / 3, mp.mpf("1e-10")),
    "1/cosh(1e15*(x - 20))": lambda: mp.pi * mp.npdf(20) / 10**15,
    "tanh(1000*x - 300)": lambda: gaussian_mean(
        lambda x: mp.tanh(1000 * x - 300), 0, 1, [0.27, 0.295, 0.3, 0.305, 0.33]
    ),
    "exp(-1e8*(tanh(x) - 1/2)**2)": lambda: mp.quad(
        lambda u: mp.exp(-(10**8) * (u - 0.5) ** 2) * mp.npdf(mp.atanh(u)) / (1 - u * u),
        mp.linspace(0.498, 0.502, 9),
    ),
    "sqrt(abs(x - 1/4))*tanh(x)": lambda: gaussian_mean(
        lambda x: mp.sqrt(abs(x - 0.25)) * mp.tanh(x), 0, 1, [0.25]
    ),
    "abs(x - 1)**(-1/2)/(1 + x**2)": lambda: mp.quad(
        lambda u: sum(2 * mp.npdf(x) / (1 + x * x) for x in (1 + u * u, 1 - u * u)), [0, 1, 2, 5]
    ),
    "cos(30*x)/(1 + x**2)": lambda: (
        mp.sqrt(mp.pi * mp.e / 8)
        * sum(mp.exp(30 * s) * mp.erfc((1 + 30 * s) / mp.sqrt(2)) for s in (1, -1))
    ),
    "exp(0.4999*x**2)*tanh(x)**2": lambda: (
        mp.sqrt(5000)
        - mp.quad(lambda x: 2 * mp.npdf(x / mp.sqrt(5000)) / mp.cosh(x) ** 2, [0, 2, 10, 60])
    ),
    "(x - 1)**2/(2 + (x - 1)**4)": lambda: gaussian_mean(lambda x: x**2 / (2 + x**4), -1),
    "atan(sqrt(x))*(x > 0)": lambda: mp.quad(
        lambda u: 2 * u * mp.atan(u) * mp.npdf(u * u), [0, 1, 2, 4]
    ),
    "Phi(1/(1 + abs(x)))": lambda: gaussian_mean(lambda x: mp.ncdf(1 / (1 + abs(x)))),
    "cos(exp(-abs(x)))": lambda: gaussian_mean(lambda x: mp.cos(mp.exp(-abs(x)))),
    "exp(1000*x)*tanh(x)": lambda: mp.exp(500_000),
    "1 - tanh(x + 100)": lambda: 2 * mp.exp(-198),
    "max(x, 2*tanh(x))": lambda: gaussian_mean(
        lambda x: max(x, 2 * mp.tanh(x)), 0, 1, [crossing(), -crossing()]
    ),
    "max(x + 0.3, tanh(x + 0.3))": lambda: gaussian_mean(
        lambda x: max(x, mp.tanh(x)), "0.3", 1, [0]
    ),
    "sign(sin(x + 0.3))": lambda: stairs(lambda k: (-1) ** k, lambda k: k * mp.pi - mp.mpf("0.3")),
    "floor(10*x)**2": lambda: stairs(lambda k: k * k, lambda k: mp.mpf(k) / 10),
    "(sin(x) > 1 - 1e-50)": lambda: (
        mp.sqrt(8) / 10**25 * mp.nsum(lambda k: mp.npdf((2 * k + 0.5) * mp.pi), [-9, 9])
    ),
    "(abs(x - 1) < 1e-50)*tanh(x)": lambda: 2 * mp.tanh(1) * mp.npdf(1) / 10**50,
    "(x**3 + x > 1e6)": lambda: mp.ncdf(-mp.findroot(lambda x: x**3 + x - 10**6, 100)),
    "tanh(x)**2 + 1e-12*abs(tanh(x) - 1/2)": lambda: gaussian_mean(
        lambda x: mp.tanh(x) ** 2 + abs(mp.tanh(x) - 0.5) / 10**12, 0, 1, [mp.atanh(0.5)]
    ),
}


@pytest.mark.parametrize("text", CASES)
def test_value(text):
    assert_digits(se.expect(text).value, CASES[text](), 20)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1/x", "diverges"),
        ("1/(x + 50)", "diverges"),
        ("tan(x)", "diverges"),
        ("x*exp(x**2)", "diverges"),
        ("exp(x**4/10**6)", "diverges"),
        ("1/(exp(x) - 2)", "diverges"),
        ("tanh(x + 1)/abs(x)", "diverges"),
        ("exp(x**2/2)/sqrt(1 + x**2)", "diverges"),
        ("exp(x**2/2)/(1 + x**2)**(3/5)", "too slowly"),
        ("log(x + 50)", "real"),
        ("x**(1/3)", "real"),
        ("floor(10**6*x)**2", "too many"),
    ],
)
def test_refusal(text, words):
    with pytest.raises(se.ComputationError, match=words):
        se.expect(text)


def test_a_pole_of_order_just_below_one_does_not_diverge():
    with pytest.raises(se.ComputationError, match="converges too slowly"):
        se.expect("tanh(x + 1)/abs(x)**0.9999", engine="mpmath", digits=4)


def test_zero_that_no_rule_sees_has_a_bound():
    found = se.expect("tanh(x + 1) + tanh(x - 1) + log(cosh(x)**2 - sinh(x)**2)").to_json()
    assert found["value"] == "0"
    assert mp.mpf(found["bounds"]["value"]) < 1e-100


@pytest.mark.parametrize(
    ("text", "variance", "expected"),
    [
        ("(x**2 + y**2 < 1)", 1, lambda: 1 - mp.exp(-0.5)),
        (
            "(x*y > 1)",
            1,
            lambda: mp.quad(lambda x: 2 * mp.npdf(x) * mp.ncdf(-1 / x), [0, 0.1, 0.3, 1, 4, 14]),
        ),
        (
            "tanh(x)*tanh(y)",
            "[[1, 1 - 1e-30], [1 - 1e-30, 1]]",
            lambda: gaussian_mean(lambda x: mp.tanh(x) ** 2),
        ),
    ],
)
def test_two_dimensions(text, variance, expected):
    assert_digits(se.expect(text, over="y,x", variance=variance, digits=12).value, expected(), 12)


def test_three_hundred_digits():
    found = se.expect("1/(1 + x**2)", digits=300).value
    with mp.workdps(320):
        assert_digits(found, mp.sqrt(mp.pi * mp.e / 2) * mp.erfc(1 / mp.sqrt(2)), 300)


def test_the_inverse_of_a_gaussian_tail_is_not_taken_apart():
    """It grows as fast as the density falls. The other two are sqrt(pi/2) and log 2."""
    with pytest.raises(se.ComputationError, match="diverges"):
        se.expect("x/phi(x)")
    with pytest.raises(se.ComputationError, match="No digit"):
        se.expect("exp(x**2/2)/(1 + x**2)")
    with pytest.raises(se.ComputationError, match="cancels"):
        se.expect("(1 - tanh(Phi(x)/Phi(-x)))/Phi(-x)**2", digits=12)
