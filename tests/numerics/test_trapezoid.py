"""The trapezoid rule for a fixed function at a changing scale."""

from collections import Counter

import mpmath as mp
import pytest
import sympy as sp
from flint import arb, ctx
from oracles import assert_digits
from random_integrals import scaled_outcome

import se_symbolic as se
from se_symbolic.numerics.program import Program
from se_symbolic.numerics.proof import quadrature, rings, trapezoid
from se_symbolic.numerics.proof.scaling import scaling

w = sp.Symbol("w", real=True)
a, b = sp.symbols("a b", positive=True)
SAMPLE = range(60)


def test_enclosures_hold_the_value():
    found = Counter(scaled_outcome(seed)[1] for seed in SAMPLE)
    assert not found["misses"] and found["holds"] > 0.7 * len(SAMPLE)  # panels take the rest


def _blind_to_poles(patch):
    size = rings.boxes.size
    patch.setattr(rings.boxes, "size", lambda box: min(size(box), 8))


@pytest.mark.parametrize(
    "weaken",
    [
        lambda patch: patch.setattr(rings, "_EDGES", -20),
        lambda patch: patch.setattr(trapezoid, "_BEND", 0),
        _blind_to_poles,
    ],
)
def test_a_weaker_bound_is_caught(weaken, monkeypatch):
    weaken(monkeypatch)
    assert any(scaled_outcome(seed)[1] == "misses" for seed in range(300))


def _rule(integrand):
    found = scaling(Program([integrand], w).outputs)
    return found and trapezoid.Trapezoid(found, (1, -1))


def test_mass_beyond_the_nodes_is_not_dropped(monkeypatch):
    """E exp(-(W - 30)**2 + 300) is 1/sqrt(3), and no ring near 0 sees any of it."""
    integrand = 1 + sp.exp(300 - (w - 30) ** 2)
    with ctx.workprec(100):
        expected = (2 * arb.pi()).sqrt() * (1 + arb(3).rsqrt())
        totals = _rule(integrand).total({}, 40)
        assert totals is None or totals[0].overlaps(expected)
        monkeypatch.setattr(rings, "_tails", lambda *args: [-1000])
        assert not _rule(integrand).total({}, 40)[0].overlaps(expected)


@pytest.mark.parametrize(
    "integrand",
    [sp.tanh(a * w + b), sp.tanh(a * w + a), sp.tanh(a * w) * sp.tanh(w), sp.tanh(a * w) + w],
)
def test_a_function_that_changes_with_the_scale_has_no_table(integrand):
    assert _rule(integrand) is None


def test_a_scale_may_be_a_product():
    """The integral of W**2*exp(-(s*W)**2/2) is sqrt(2*pi)/(1 + s**2)**1.5; here s = 3/2."""
    rule = _rule(w**2 * sp.exp(-((a * w) ** 2) / (2 * (1 + b))))
    with ctx.workprec(100):
        (total,) = rule.total({a: arb(3), b: arb(3)}, 70)
        assert total.overlaps((2 * arb.pi()).sqrt() / arb(3.25) ** 1.5) and total.rad() < 1e-20


def test_a_pole_near_the_widest_strip_is_enclosed():
    with mp.workdps(35):
        edges = [-mp.inf, -4, -1, 0, 1, 4, mp.inf]
        expected = mp.quad(lambda x: mp.tanh(3 * x + 0.5) ** 2 * mp.exp(-x * x / 2), edges)
        with ctx.workprec(130):
            (total,) = _rule(sp.tanh(a * w + sp.S.Half) ** 2).total({a: arb(3)}, 90)
            assert total.overlaps(arb(str(expected), 1e-32)) and total.rad() < 1e-25


def test_a_scale_of_unknown_sign_is_left_to_panels():
    rule = _rule(sp.tanh(a * w + 1))
    assert rule.total({a: arb(-1)}, 30) is None and rule.total({a: arb(0, 1)}, 30) is None


@pytest.mark.parametrize(
    ("text", "f"),
    [
        ("5*tanh(x + 0.5)", lambda x: 5 * mp.tanh(x + 0.5)),
        ("5*x/sqrt(1 + x**2)", lambda x: 5 * x / mp.sqrt(1 + x * x)),
        ("3*softplus(x)", lambda x: 3 * mp.log1p(mp.exp(x))),
    ],
)
def test_a_run_needs_no_panels(text, f, monkeypatch):
    monkeypatch.setattr(quadrature, "Quadrature", None)
    run = se.evolve(se.recursion(f=text, g="1.5*abs(x)", steps=2), digits=20)

    def mean(h):
        return mp.quad(lambda x: h(x) * mp.npdf(x, 0, tau), [-mp.inf, -4, 0, 4, mp.inf])

    with mp.workdps(25):
        sigma2 = mp.mpf(1)
        for _ in range(2):
            tau = 1.5 * mp.sqrt(sigma2)
            sigma2 = mean(lambda x: f(x) ** 2) - (mean(lambda x: x * f(x)) / tau) ** 2
    assert run.accuracy == "certified"
    assert_digits(run["sigma2"][-1], sigma2, 20)
