"""The proof itself: each bound against values that were found another way."""

import math
import random
from collections import Counter
from itertools import pairwise, product

import mpmath as mp
import pytest
import sympy as sp
from flint import acb, arb, ctx
from oracles import assert_digits, gaussian_mean
from random_integrals import outcome

import se_symbolic as se
from se_symbolic.expressions.magnitude import LaterSlopes, LaterTerms
from se_symbolic.numerics import evaluator
from se_symbolic.numerics.arithmetic import arithmetic
from se_symbolic.numerics.precision import Accuracy
from se_symbolic.numerics.program import Program
from se_symbolic.numerics.proof import boxes, envelopes, pieces, quadrature
from se_symbolic.numerics.symmetry import is_even

x = sp.Symbol("x", real=True)
SAMPLE = range(80)


def test_enclosures_hold_the_value():
    found = Counter(outcome(seed)[1] for seed in SAMPLE)
    assert not found["misses"] and found["holds"] > 0.9 * len(SAMPLE)


def _without_cuts(monkeypatch):
    monkeypatch.setitem(boxes.BOXES.functions, "sqrt", lambda u: u.sqrt())
    monkeypatch.setitem(boxes.BOXES.functions, "log", lambda u: u.log())


def _smaller_panels(monkeypatch):
    over = pieces.Branch.over
    monkeypatch.setattr(pieces.Branch, "over", lambda *a: [size - 12 for size in over(*a)])


@pytest.mark.parametrize(
    "weaken",
    [lambda patch: patch.setattr(quadrature, "_RULE_FACTOR", -24), _without_cuts, _smaller_panels],
)
def test_a_weaker_bound_is_caught(weaken, monkeypatch):
    import random_integrals as cases

    weaken(monkeypatch)
    fresh = {n: pieces.Piece(piece.outputs) for n, piece in cases.PIECES.items()}
    monkeypatch.setattr(cases, "PIECES", fresh)
    assert any(outcome(seed)[1] == "misses" for seed in SAMPLE)


SMOOTH = [
    *(
        sp.exp,
        sp.log,
        sp.sin,
        sp.cos,
        sp.sinh,
        sp.tanh,
        sp.atan,
        sp.asinh,
        sp.asin,
        sp.erf,
        sp.sqrt,
    ),
    *(se.Phi, se.phi, se.sigmoid, se.softplus, sp.cosh, lambda u: 1 / u, lambda u: u**2),
    *(
        lambda u: u ** sp.Rational(2, 3),
        lambda u: sp.log(1 + u),
        lambda u: se.Phi(u + 1) - se.Phi(u),
    ),
]
ROUGH = [sp.Abs, sp.sign, sp.floor, lambda u: sp.Max(u, 1, evaluate=False)]


def _formula(rng, functions, depth):
    if not depth:
        slope = sp.Rational(rng.randint(-30, 30) or 1, rng.choice([1, 10, 1000]))
        return slope * x + rng.choice([0, 0, 1, -2, sp.Rational(1, 3)])
    a, b = (_formula(rng, functions, rng.randrange(depth)) for _ in range(2))
    return rng.choice([rng.choice(functions)(a)] * 4 + [a + b, a - b, a * b, a / b])


def _cases(functions, count):
    for seed in range(count):
        rng = random.Random(seed)
        expr = _formula(rng, functions, 3)
        if expr.has(x) and not expr.has(sp.zoo, sp.nan, sp.I, sp.re, sp.im):
            program = Program([expr], x)
            yield rng, expr, program, program.constants(arithmetic(), {})


def _in_mpmath(expr):
    return sp.lambdify(x, expr, [{"Phi": mp.ncdf}, "mpmath"])


def test_a_box_holds_the_analytic_continuation():
    """If it is finite, the mean over a circle in it is the value at the centre, and bounded."""
    checked = 0
    for rng, expr, program, constants in _cases(SMOOTH, 500):
        centre, radius = rng.uniform(-6, 6), 2 ** rng.uniform(-8, 1)
        box = acb(arb(centre, radius), arb(0, radius))
        size = boxes.size(program.at(boxes.BOXES, list(map(acb, constants)))(box)[0])
        if (
            abs(size) < 60
            and not expr.has(se.softplus, sp.log, sp.Pow)
            or abs(size) < 60
            and _is_real_power(expr)
        ):
            f, checked = _in_mpmath(expr), checked + 1
            with mp.workdps(20):
                values = [f(centre + radius * mp.expjpi(k / 4)) for k in range(8)]
                assert max(map(abs, values)) <= 2.0**size, (expr, centre, radius)
    assert checked > 150


def test_a_box_is_narrow_where_the_squares_in_an_exponent_cancel():
    piece = pieces.Piece(Program([sp.exp(x**2 / 2 - (x - 1) ** 2 / 2)], x).outputs)
    with ctx.workprec(64):
        (found,) = pieces.Branch(piece, {}).on_box(acb(arb(20, 1), arb(0, 1)))
    assert 20.5 / math.log(2) <= boxes.size(found) <= 20.5 / math.log(2) + 2  # it is exp(x - 1/2)


def _is_real_power(expr):
    """Elsewhere mpmath's principal branch need not be the continuation."""
    roots = [p.base for p in expr.atoms(sp.Pow) if not p.exp.is_Integer]
    roots += [call.args[0] for call in expr.atoms(sp.log)]
    return not expr.has(se.softplus) and all(base.is_polynomial(x) for base in roots)


@pytest.mark.parametrize("degree", [1, -1])
def test_an_envelope_holds_all_along(degree):
    checked = 0
    for rng, expr, program, constants in _cases(SMOOTH + ROUGH, 700):
        edge = arb(rng.choice([1, -1]) * 2 ** (degree * rng.uniform(-1, 6)))
        lifted = list(map(envelopes.constant, constants))
        (bound,) = program.at(envelopes.ENVELOPES, lifted)(envelopes.constant(edge, degree))
        for s in (1, 1.01, 1.5, 3, 20, 1e4):
            with ctx.workprec(200):
                (value,) = program.bind(arithmetic(), {})(edge * arb(s) ** degree)
                basis = (1, math.log(s), s - 1, s * s - 1)
                low, high = (
                    f and sum(map(float.__mul__, map(float, f), map(float, basis)))
                    for f in (bound.low, bound.high)
                )
                size, checked = abs(value).log(), checked + bool(bound.high)
                assert not value * bound.sign < 0, (expr, edge, s)
                assert low is None or not (value.is_zero() or size < low - 1e-9), (expr, edge, s)
                assert high is None or not size > high + 1e-9, (expr, edge, s)
    assert checked > 2000


@pytest.mark.parametrize(
    ("text", "by_hand", "breaks"),
    [
        ("tanh(1/(x - 1))", lambda x: mp.tanh(1 / (x - 1)) if x != 1 else 0, [1]),
        ("x*atan(1/(x - 1))", lambda x: x * mp.atan(1 / (x - 1)) if x != 1 else 0, [1]),
        ("sqrt(abs(x - 1))*tanh(x)", lambda x: mp.sqrt(abs(x - 1)) * mp.tanh(x), [1]),
        ("log(abs(x))*cos(x)", lambda x: mp.log(abs(x)) * mp.cos(x) if x else 0, [0]),
        (
            "phi(x)**2/(Phi(x)*Phi(-x))",
            lambda x: mp.npdf(x) ** 2 / mp.ncdf(x) / mp.ncdf(-x) if abs(x) < 50 else 0,
            [],
        ),
    ],
)
def test_end_points_are_certified(text, by_hand, breaks):
    found = se.expect(text, digits=20)
    assert found.accuracy == "certified"
    assert_digits(found.value, gaussian_mean(by_hand, breaks=breaks), 20)


@pytest.mark.parametrize("digits", [15, 60])
def test_the_mpmath_engine_is_a_second_opinion(digits):
    found = se.expect("abs(x - 1)*tanh(x)", variance=4, digits=digits, engine="mpmath")
    assert found.accuracy == "estimated" and "mpmath.quad" in repr(found)
    with mp.workdps(digits + 10):
        assert_digits(
            found.value, gaussian_mean(lambda x: abs(x - 1) * mp.tanh(x), 0, 2, [1]), digits
        )
    assert se.expect("abs(x - 1)*tanh(x)", variance=4, digits=digits).accuracy == "certified"


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (lambda: se.expect(sp.besselj(0, x) ** 2, digits=8), "mpmath.quad"),
        (lambda: se.expect("tanh(x*y)**2", over="x,y", digits=5), "two integrals"),
        (lambda: se.expect("root(u - tanh(2*u), u, 0.1, 3)"), "scan"),
    ],
)
def test_a_heuristic_is_never_certified(result, reason):
    for _ in range(2):  # the second time from the caches
        found = result()
        assert found.accuracy == "estimated" and reason in " ".join(found.doubts)


def test_a_thousand_steps_lose_almost_nothing():
    run = se.evolve(se.recursion(f="5*tanh(x)", g="1.5*abs(x)"), steps=1000, digits=30)
    assert run.accuracy == "certified"

    def step(sigma2):
        sd = 1.5 * mp.sqrt(sigma2)
        cross = gaussian_mean(lambda x: x * mp.tanh(x), 0, sd, [0]) / sd
        return 25 * (gaussian_mean(lambda x: mp.tanh(x) ** 2, 0, sd, [0]) - cross**2)

    assert_digits(run["sigma2"][-1], step(run["sigma2"][-1]), 30)


def test_a_long_run_across_jumps_of_the_state():
    model = se.custom("a_next = where(a < 1, 2*a + 1/7, a/3)", start={"a": "1/5"}, steps=3000)
    a = sp.Rational(1, 5)
    for _ in range(3000):
        a = 2 * a + sp.Rational(1, 7) if a < 1 else a / 3
    run = se.evolve(model)
    assert run.accuracy == "certified"
    assert_digits(run["a"][-1], mp.mpf(a.p) / a.q, 20)


def _Phi_between(low, high):
    return mp.ncdf(high) - mp.ncdf(low) if low + high < 0 else mp.ncdf(-low) - mp.ncdf(-high)


def _laplace_score(x):
    left, right = mp.exp(-x) * mp.ncdf(x - 1), mp.exp(x) * mp.ncdf(-x - 1)
    return (left - right) / (left + right)


@pytest.mark.parametrize(
    ("text", "by_hand", "sd", "breaks"),
    [
        ("sqrt(abs(x - 1))*sigmoid(x)", lambda x: abs(x - 1) ** 0.5 / (1 + mp.exp(-x)), 1.5, [1]),
        ("sqrt(relu(x**2 - 4))", lambda x: mp.sqrt(max(x * x - 4, 0)), 1.5, [-2, 2]),
        ("log(1 - Phi(x))", lambda x: mp.log(mp.ncdf(-x)), 1.5, []),
        ("log(1 + erf(x))", lambda x: mp.log(mp.erfc(-x)), 1.5, []),
        ("log((1 + tanh(x + 1))/2)", lambda x: -mp.log1p(mp.exp(-2 * x - 2)), 1.5, []),
        ("sqrt(1 - tanh(x)**2)", mp.sech, 1.5, []),
        (
            "(x*exp(x**2/4)/(exp(x**2/4) + 9))**2",
            lambda x: (x / (1 + 9 * mp.exp(-x * x / 4))) ** 2,
            100,
            [-20, -8, -3, 0, 3, 8, 20],
        ),
        (
            "(phi(x) - phi(x + 1/2))**2/(Phi(x + 1/2) - Phi(x))",
            lambda x: (mp.npdf(x) - mp.npdf(x + 0.5)) ** 2 / _Phi_between(x, x + 0.5),
            1.5,
            [],
        ),
    ],
)
def test_ordinary_integrands_are_certified(text, by_hand, sd, breaks):
    found = se.expect(text, variance=sd**2, digits=20)
    assert found.accuracy == "certified"
    with mp.workdps(30):
        assert_digits(found.value, gaussian_mean(by_hand, 0, sd, breaks), 20)


def test_the_posterior_mean_of_a_laplace_prior_is_certified():
    run = se.evolve(se.amp("mmse", prior="laplace(1)", delta=2), steps=0, digits=12)
    assert run.accuracy == "certified"

    def information(r):
        density = mp.exp(0.5) * (mp.exp(-r) * mp.ncdf(r - 1) + mp.exp(r) * mp.ncdf(-r - 1)) / 2
        return density * _laplace_score(r) ** 2

    with mp.workdps(18):  # at tau = 1, by Brown's identity
        assert_digits(run["mse"][0], 1 - 2 * mp.quad(information, [0, 2, 5, 12, 50]), 12)


def _holds(box, value):
    with ctx.workprec(200):
        return boxes._plain(box).overlaps(value)


def test_boxes_of_normal_probabilities_hold_their_values():
    rng = random.Random(0)

    def Phi(u):
        return (-u / arb(2).sqrt()).erfc() / 2

    for _ in range(1500):
        centre, radius = rng.uniform(-6, 6) * rng.choice([0.3, 1, 2]), 2 ** rng.uniform(-12, 0.5)
        width = acb(2 ** rng.uniform(-6, 3) * rng.choice([1, -1]))
        low = acb(arb(centre, radius), arb(0, radius))
        tail, between = boxes.BOXES.Phi(low), boxes.BOXES.between(low, low + width, width)
        for dx, dy in ((1, 1), (-1, 1), (1, 0), (-1, 0), (0, 1)):
            with ctx.workprec(400):
                z = acb(centre) + acb(dx, dy) * radius
                assert _holds(tail, Phi(z)), (centre, radius)
                assert _holds(between, Phi(z + width) - Phi(z)), (centre, radius, width)


def test_a_tail_that_is_not_real_has_no_bound():
    s = envelopes.constant(arb(8), 1)
    root = envelopes.ENVELOPES.functions["sqrt"](envelopes.constant(arb(100)) - s)
    assert envelopes.ENVELOPES.functions["tanh"](s - root).high is None


def test_a_removable_singularity_at_many_digits():
    found = se.expect("x/(exp(x) - 1)", digits=70)
    with mp.workdps(80):
        assert_digits(found.value, gaussian_mean(lambda x: x / mp.expm1(x), breaks=[0]), 70)


@pytest.mark.parametrize(
    "column", ["E(tanh(W*where(a >= 3/10, 1, 2))**2)", "where(a > 3/10, 1, 2)"]
)
def test_a_state_on_a_jump_is_not_given_the_wrong_side(column, monkeypatch):
    monkeypatch.setattr(evaluator, "MOST_EXTRA", (200, 200, 128))  # to give up sooner
    model = se.custom(f"a_next = a + 1/10\nb = {column}", start={"a": 0})
    with pytest.raises(se.ComputationError, match="digits of b in row 3"):
        se.evolve(model, steps=3, digits=5)


def test_a_small_column_that_cancels_keeps_its_digits():
    lines = "q_next = q/10**70\nd = q*(1 - E(cos(sqrt(q)*tanh(W))))"
    run = se.evolve(se.custom(lines, start={"q": 1}), steps=1, digits=10)
    assert run.accuracy == "certified"
    assert_digits(run["d"][1], gaussian_mean(lambda x: mp.tanh(x) ** 2) / 2 / 10**140, 10)


def test_an_integrand_that_loses_hundreds_of_bits():
    with mp.workdps(230):
        expected = mp.exp(2 - 2 * mp.mpf(10) ** 200)
        assert_digits(se.expect("sigmoid(x)**2", mean="-1e200").value / expected, 1, 20)


def test_quadratic_exponents_cancel_within_a_box():
    rng, finite = random.Random(0), 0
    for _ in range(150):
        a, b, c = (sp.Rational(rng.randint(1, 40), 8) for _ in range(3))
        terms = [
            sp.exp(a * x) * se.Phi(-x / b - a * b),
            sp.exp(-((x - c) ** 2) / b**2 / 2),
            se.phi(x / b + a),
            se.Phi(x / b + c) - se.Phi(x / b - a),
        ]
        top, *below = rng.sample(terms, 3)
        expr = top / sum(below)
        centre, radius = rng.uniform(-30, 30), 2 ** rng.uniform(-4, 1)
        branch = pieces.Branch(pieces.Piece(Program([expr], x).outputs), {})
        (box,) = branch.on_box(acb(arb(centre, radius), arb(0, radius)))
        if boxes.size(box) < math.inf:
            finite += 1
            for step in (-radius, 0, radius):
                with ctx.workprec(200):
                    assert _holds(box, acb(branch.at(arb(centre) + step)[0])), (expr, centre)
    assert finite > 100


def test_a_laplace_prior_under_much_noise_needs_few_nodes(monkeypatch):
    monkeypatch.setattr(quadrature, "_MOST_NODES", 2_000)
    run = se.evolve(se.amp("mmse", prior="laplace(1)", delta=1, noise=400), steps=0, digits=8)
    assert run.accuracy == "certified"
    assert 0.999 < run["mse"][0] / (2 * 402 / mp.mpf(404)) < 1  # the best linear estimate's


def test_what_is_called_even_is_even():
    even = 0
    for rng, expr, _, _ in _cases(SMOOTH + ROUGH, 250):
        mirror, outer = expr.xreplace({x: -x}), rng.choice(SMOOTH)
        for made in (expr, expr * mirror, expr + 2 * mirror, outer(expr - mirror)):
            program = Program([made], x)
            if made.has(x) and is_even(program.outputs):
                at, even = program.bind(arithmetic(), {}), even + 1
                for point in (arb(0.3), arb(1.7)):
                    (left,), (right,) = at(-point), at(point)
                    assert left.overlaps(right), made
    assert even > 100


def test_a_quantiser_is_even_only_with_symmetric_edges():
    def information(*edges):
        ends = [(edge - 3 * x) / sp.sqrt(2) for edge in edges]
        inner = [(se.phi(b) - se.phi(a)) ** 2 / (se.Phi(b) - se.Phi(a)) for a, b in pairwise(ends)]
        outer = [se.phi(u) ** 2 / se.Phi(u) for u in (ends[0], -ends[-1])]
        return Program([sp.Add(*inner, *outer)], x).outputs

    assert is_even(information(0)) and is_even(information(-2, -1, 0, 1, 2))
    assert not is_even(information(1)) and not is_even(information(-2, 0, 1))


def test_the_tail_of_a_ratio_of_exponentials_is_bounded_term_by_term():
    rng = random.Random(0)
    for _ in range(15):
        odds = [sp.exp(rng.randint(-9, 9) * x + rng.randint(-20, 20)) for _ in range(3)]
        top = sum(rng.choice([-3, 2, x, x**2]) * term for term in rng.sample(odds, 2))
        expr = top / (1 + sum(rng.choice([1, 5, sp.S(1) / 9, x**2]) * term for term in odds))
        branch = pieces.Branch(pieces.Piece(Program([expr], x).outputs), {})
        (bound,), f = branch.beyond(arb(2), arb(1)), sp.lambdify(x, abs(expr), "mpmath")
        tail = mp.quad(lambda w, f=f: f(w) * mp.exp(-w * w / 2), [2, 3, 5, 12], maxdegree=3)
        assert tail < mp.mpf(2) ** bound and (bound < 12 or not expr.has(sp.exp)), expr


def test_shared_bounds_hold_for_every_input_that_shares_them():
    a = sp.Symbol("a", real=True)
    piece = pieces.Piece(Program([sp.exp(a * x)], x).outputs)
    for value in (3, 3 + 2**-20, 3 - 2**-17, 3.01):
        with ctx.workprec(120):
            (found,) = quadrature.Quadrature(piece, {a: arb(value)}, 100, True).total((1, -1))
            exact = (arb(value) ** 2 / 2).exp() * (2 * arb.pi()).sqrt()
        assert found.overlaps(exact) and found.rel_accuracy_bits() > 90


@pytest.mark.parametrize(
    "column, expected",
    [("log(m)", mp.log), ("m*exp(2000)", lambda m: m * mp.exp(2000)), ("1 + m", lambda m: 1 + m)],
)
def test_a_tiny_mean_has_its_digits_wherever_they_show(column, expected):
    system = se.custom("m = E(sigmoid(200*(W - 60)))")
    m = sp.Symbol("m", real=True)
    formulas = {m: se.derive(system)["m"], x: sp.sympify(column, {"m": m})}
    known = evaluator.Evaluator(formulas).settled(dict, [x], Accuracy(50))
    with mp.workdps(30):
        near = mp.linspace(59.5, 61, 31)
        scaled = mp.quad(lambda w: mp.npdf(w) * mp.exp(1800) / (1 + mp.exp(12000 - 200 * w)), near)
        assert_digits(arithmetic().to_mpf(known[x]), expected(scaled / mp.exp(1800)), 12)


@pytest.mark.parametrize("series", [LaterTerms, LaterSlopes])
def test_the_series_of_a_modulus_is_bounded_off_the_real_line(series):
    for size, angle in product((0.2, 3, 40), (0, 1.5, 2.9)):
        b = size * mp.expj(angle)
        terms = [(-1) ** k * mp.fdiv(*series.term(b + 2 * k + 3)) for k in range(400)]
        box = boxes.BOXES.functions[series.name](acb(complex(b)))
        assert abs(mp.fsum(terms) - terms[-1] / 2) < float(box.real.rad()) < math.inf


def test_a_column_that_needs_a_cancelled_one_gets_its_digits_or_is_refused():
    """1 - E tanh(s**2 + s*W) is exp(-s**2/2) times E sech(s*W)."""
    lines = "m = 1 - E(tanh({0}**2 + {0}*W))\nc = {1}(m)"
    expected = mp.log(mp.quad(lambda u: mp.sech(u) * mp.npdf(u, 0, 28), [-60, -5, 0, 5, 60])) - 392
    assert_digits(se.evolve(se.custom(lines.format(28, "log")), digits=8)["c"][0], expected, 8)
    with pytest.raises(se.ComputationError, match="No digit of c"):
        se.evolve(se.custom(lines.format(55, "sign")), digits=8)
