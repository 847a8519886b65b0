"""Steps beside a careful mpmath.quad script: split at the breaks, five guard digits."""

import mpmath as mp
from timing import ARITHMETICS, fresh

import se_symbolic as se

STEPS = 20
LINE = [-mp.inf, 0, mp.inf]


def mean(h, sd, edges=LINE):
    return mp.quad(lambda w: h(sd * w) * mp.npdf(w), edges)


def recursion(f, breaks=()):
    sigma2 = mp.mpf(1)
    for _ in range(STEPS):
        tau = 1.5 * mp.sqrt(sigma2)
        edges = sorted([*LINE, *[b / tau for b in breaks]])
        sigma2 = (
            mean(lambda x: f(x) ** 2, tau, edges)
            - (mean(lambda x: x * f(x), tau, edges) / tau) ** 2
        )
    return sigma2


def posterior():
    v, density = mp.mpf(1) / 5, mp.mpf(1) / 5
    for _ in range(STEPS):
        tau2 = mp.mpf(1) / 100 + 2 * v

        def cross(r, tau2=tau2):
            odds = 4 * mp.sqrt(1 + 1 / tau2) * mp.exp(-r * r / (2 * tau2 * (1 + tau2)))
            return (r / (1 + tau2)) ** 2 / (1 + odds)

        v = density * (1 - mean(cross, mp.sqrt(1 + tau2)))
    return v


def two_dimensions():
    def joint(h):
        def given(p):
            m, s = 3 * p / 10, mp.sqrt(91) / 10
            return mp.quad(lambda w: h(m + s * w, p) * mp.npdf(w), [-mp.inf, -m / s, mp.inf])

        return mean(given, 1)

    moments = [
        joint(lambda z, p, a=a: a(z, p) * z * mp.tanh(z * p))
        for a in (lambda z, p: z, lambda z, p: p)
    ]
    gain, div = mp.lu_solve(mp.matrix([[10, 3], [3, 10]]) / 10, moments)
    square = joint(lambda z, p: (z * mp.tanh(z * p)) ** 2)
    return (square - 2 * div * moments[1] + div**2 - gain**2) / 3


SCRIPTS = {
    "smooth": lambda: recursion(lambda x: 5 * mp.tanh(x)),
    "smooth, no symmetry": lambda: recursion(lambda x: 5 * mp.tanh(x + 0.5)),
    "piecewise": lambda: recursion(lambda x: 5 * mp.tanh(mp.sign(x) * max(abs(x) - 1, 0)), (-1, 1)),
    "posterior mean": posterior,
    "two dimensions": two_dimensions,
}
TALL = {
    "channel": "abs(z)",
    "prior": "gaussian",
    "delta": 3,
    "start": {"overlap": 0.3, "sigma2": 1},
}
MODELS = {
    "smooth": ("sigma2", {"f": "5*tanh(x)", "g": "1.5*abs(x)"}),
    "smooth, no symmetry": ("sigma2", {"f": "5*tanh(x + 0.5)", "g": "1.5*abs(x)"}),
    "piecewise": ("sigma2", {"f": "5*tanh(soft(x, 1))", "g": "1.5*abs(x)"}),
    "posterior mean": (
        "v",
        {
            "model": "amp",
            "f": "mmse",
            "prior": "bernoulli_gaussian(0.2)",
            "delta": 0.5,
            "noise": 0.01,
        },
    ),
    "two dimensions": (
        "tau2",
        {"model": "observed", "f": "x", "g": "y*tanh(y*x)", "steps": 0, **TALL},
    ),
}


def by_hand(name, digits):
    with mp.workdps(digits + 5):
        return SCRIPTS[name]()


def ours(name, digits):
    column, keys = MODELS[name]
    return se.evolve(se.load(None, **{"steps": STEPS, **keys}), digits=digits)[column][-1]


def main():
    for name in MODELS:
        for digits in (20,) if name == "two dimensions" else (15, 30, 100):
            slow, expected, _ = fresh(by_hand, name, digits)
            line = f"{name:20} {digits:3} digits: mpmath.quad {slow:6.1f} s"
            for arithmetic in ARITHMETICS:
                took, found, _ = fresh(ours, name, digits, arithmetic=arithmetic)
                assert abs(mp.fsub(found, expected, exact=True) / found) < mp.mpf(10) ** (
                    1 - digits
                )
                line += f", {arithmetic} {took:.2f} s ({slow / took:.0f} times)"
            print(line, flush=True)
