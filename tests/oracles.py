"""Expected values by other means than the package's."""

import os
from pathlib import Path

import mpmath as mp
import sympy as sp
from hypothesis import settings

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
_DRAWS = int(os.environ.get("FUZZ", 0))  # for a longer search, with fresh seeds
fuzzed = settings(max_examples=_DRAWS or 300, derandomize=not _DRAWS, deadline=None, database=None)


def owens_t(h, a):
    return mp.quad(lambda u: mp.exp(-h * h * (1 + u * u) / 2) / (1 + u * u), [0, a]) / (2 * mp.pi)


def bivariate(h, k, r):
    def density(angle):
        return mp.exp((2 * h * k * mp.sin(angle) - h * h - k * k) / (2 * mp.cos(angle) ** 2))

    return mp.ncdf(h) * mp.ncdf(k) + mp.quad(density, [0, mp.asin(r)]) / (2 * mp.pi)


FUNCTIONS = {
    "Phi": mp.ncdf,
    "phi": mp.npdf,
    "Phi2": bivariate,
    "owens_t": owens_t,
    "Gamma": mp.gamma,
    "poisson_mass": lambda k, mean: mp.exp(-mean) * mean**k * mp.rgamma(k + 1),
    "hyp1f1": mp.hyp1f1,
    "uppergamma": mp.gammainc,
    "relu": lambda u: max(u, 0),
    "soft": lambda u, a: mp.sign(u) * max(abs(u) - a, 0),
    "hard": lambda u, a: u if abs(u) > a else 0,
    "garrote": lambda u, a: u - a * a / u if abs(u) > abs(a) else 0,
    "clip": lambda u, low, high: min(max(u, low), high),
    "sigmoid": lambda u: 1 / (1 + mp.exp(-u)),
    "softplus": lambda u: mp.log1p(mp.exp(u)),
}


def function_of(text, *names):
    """A formula of the tests' own, or one that the package printed, through SymPy and mpmath."""
    symbols = {name: sp.Symbol(name, real=True) for name in names}
    known = {name: sp.Function(name) for name in FUNCTIONS}
    expr = sp.sympify(text, {**known, "min": sp.Min, "max": sp.Max, **symbols}, rational=True)
    return sp.lambdify(list(symbols.values()), expr, [FUNCTIONS, "mpmath"])


def value_of(text, **values):
    return function_of(text, *values)(*[mp.mpf(value) for value in values.values()])


def gaussian_mean(h, mean=0, sd=1, breaks=()):
    mean, sd = mp.mpf(mean), mp.mpf(sd)
    edges = sorted({-mp.inf, -8, -3, 0, 3, 8, mp.inf, *[(mp.mpf(b) - mean) / sd for b in breaks]})
    return mp.quad(lambda w: h(mean + sd * w) * mp.npdf(w), edges)


def assert_digits(found, expected, digits):
    """To one unit in the last place."""
    with mp.workdps(digits + 20):
        found, expected = mp.mpf(found), mp.mpf(expected)
        unit = mp.mpf(10) ** (mp.floor(mp.log10(abs(expected))) + 1 - digits) if expected else 0
        assert abs(found - expected) <= 1.01 * unit, f"{found} is not {expected}"
