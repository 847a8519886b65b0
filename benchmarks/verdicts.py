"""How often a simulation says `differs` of a right model, and of a wrong one.

    python benchmarks/verdicts.py [FIRST LAST]

Each seed from FIRST to before LAST (0 and 60) draws one problem of each family, and runs it.
"""

import random
import sys
from collections import Counter, defaultdict
from functools import partial

import numpy as np

import se_symbolic as se

SMOOTH = ["bernoulli_gaussian(0.1, 10)", "bernoulli_gaussian(0.3, 3)", "gaussian", "laplace(1)"]
DISCRETE = ["rademacher", "pam(4)", "bernoulli_rademacher(0.1)"]
DENOISERS = ["mmse", "mmse", "soft(x, 1.4*tau)", "soft(x, tau)", "hard(x, 2*tau)"]


def recursion(pick):
    f = pick(["5*tanh(x)", "3*soft(x, tau/2)", "2*sign(x)", "3*hard(x, tau)", "relu(x) + 1"])
    g = pick(["1.5*abs(x)", "2*sign(x - 0.3)", "2*relu(x)", "3*cos(x)", "floor(x) + 1"])
    return se.recursion(f, g, start={"sigma2": pick([0.5, 1, 4])}, steps=pick([2, 4, 8]))


def linear(pick, priors=SMOOTH, noises=(0, 0.001, 0.01, 0.1), denoisers=DENOISERS):
    return {
        "f": pick(denoisers),
        "prior": pick(priors),
        "delta": pick([0.5, 0.7, 1]),
        "noise": pick(noises),
        "steps": pick([2, 4, 8]),
    }


def amp(pick):
    return se.amp(**linear(pick))


def oamp(pick):
    spectrum = pick(["iid", "geometric(10)", "geometric(100)"])
    return se.oamp(**linear(pick), spectrum=spectrum, linear=pick(["lmmse", "lmmse", "mf"]))


def channel(pick, priors=SMOOTH[:3], channels=("sign(z + w/2)", "z + w/3", "sign(z)")):
    return {
        "f": pick(["mmse", "mmse", "tanh(x)"]),
        "g": pick(["mmse", "mmse", "y - tanh(x)"]),
        "channel": pick(channels),
        "prior": pick(priors),
        "delta": pick([1.5, 2]),
        "start": {"overlap": 0.1, "sigma2": pick([0.2, 0.5])},
        "steps": pick([2, 3]),
    }


def gamp(pick):
    return se.gamp(**channel(pick))


def observed(pick):
    return se.observed(**channel(pick), c_f=pick([1, "optimal"]))


def rare_recursion(pick):
    f = pick(["soft(x, 1)", "hard(x, 2)", "relu(x - 1)", "x**2", "soft(x, 3*tau)", "x**3/tau**2"])
    g = pick(["abs(x)", "hard(x, 3)", "soft(x, 1)", "x**2", "sign(x)"])
    return se.recursion(f, g, start={"sigma2": pick([0.5, 1, 2])}, steps=pick([2, 4]))


def rare_linear(pick):
    priors = [*DISCRETE, "bernoulli_gaussian(0.002, 500)"]
    problem = linear(pick, priors, (0, 0.005, 0.02, 0.05, 0.1), ["mmse"])
    return pick([se.amp, se.oamp, se.oamp])(**problem)


def rare_channel(pick):
    problem = channel(pick, DISCRETE, ("sign(z)", "z + w/5", "z + w/2")) | {"f": "mmse"}
    return se.gamp(**problem) if pick([0, 1]) else se.observed(**problem, c_f="optimal")


def simulated(family, seed):
    pick = random.Random(f"{family.__name__} {seed}").choice
    model = family(pick)
    if model.family.name in ("amp", "gamp"):  # their matrices are dense
        size = {"n": pick([500, 1000])}
    else:
        size = {"n": pick([1000, 2000, 5000]), "matrix": pick(["dct", "dct", "haar"])}
    return se.simulate(model, **size, trials=pick([5, 20, 20, 20, 100]), seed=seed, digits=4)


def stein(seed):
    pick = random.Random(f"stein {seed}").choice
    g = pick(["soft(x, 1)", "hard(x, 2)", "tanh(x)", "x**3", "exp(x)", "sign(x - 1)", "abs(x)"])
    size = {"n": pick([500, 5000]), "matrix": pick(["dct", "haar"]), "seed": seed}
    return se.stein(g, variance=pick([0.04, 0.1, 0.3, 1, 4]), simulate=True, **size).simulation


def naive(seed):
    model = se.recursion("5*tanh(x)", "1.5*abs(x)", divergence_free=False)
    return se.simulate(model, n=2000, matrix="dct", seed=seed, digits=4)


def ill_conditioned(seed):
    """AMP on a matrix of condition number 10, with A^T A of mean eigenvalue 1."""
    m, n, rng = 250, 500, np.random.default_rng(seed)
    left, right = (np.linalg.qr(rng.standard_normal((size, m)))[0] for size in (m, n))
    singular = np.geomspace(1, 10, m)
    matrix = left * (singular * np.sqrt(n / np.sum(singular**2))) @ right.T
    problem = linear(random.Random(seed).choice, SMOOTH + DISCRETE) | {"delta": m / n}
    return se.simulate(se.amp(**problem), matrix=matrix, seed=seed, digits=4)


ORDINARY = (recursion, amp, oamp, gamp, observed)
RARE = (rare_recursion, rare_linear, rare_channel)
RUNS = {
    **{family.__name__: partial(simulated, family) for family in (*ORDINARY, *RARE)},
    **{run.__name__: run for run in (stein, naive, ill_conditioned)},
}


def main(first=0, last=60):
    counts = defaultdict(Counter)
    for seed in range(first, last):
        for name, run in RUNS.items():
            try:
                outcome = run(seed).verdict
            except (se.InputError, se.ComputationError):
                outcome = "refused"
            counts[name][outcome] += 1
            print(seed, name, outcome, file=sys.stderr)
    for name, count in counts.items():
        print(f"{name}: " + ", ".join(f"{count[outcome]} {outcome}" for outcome in sorted(count)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
