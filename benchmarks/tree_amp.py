"""Time se-symbolic beside Tree-AMP, and compare the answers.

    python benchmarks/tree_amp.py CHECKOUT [JOB ...]

CHECKOUT is a clone of github.com/sphinxteam/tramp. It needs networkx 1.11, pandas and daft 0.1.

Tree-AMP runs with its default tolerances, and gives the one point that its iteration reaches. Its
matrix has entries of variance 1/n, so its noise is ours times delta. We are timed in three ways:

    reached   that one point, as a sweep over one value gives it
    all       every fixed point, by fixed_points
    printed   those, and the proof that none is missing

Each time is CPU time in a fresh process without the imports. Ours include reading and deriving the
model.
"""

import fractions
import importlib
import math
import statistics
import sys
import time
from functools import partial

from timing import fresh

import se_symbolic as se

DIGITS = 8
WAYS = ("reached", "all", "printed")
LEAST_AGREEMENT = 2.5  # digits: fewer would mean that the two solve different problems
REPEATS, LONG = 5, 2.0  # the best of so many runs counts, unless one takes so many seconds
SPARSE = {"prior_type": "gauss_bernoulli", "output_type": "gaussian", "prior_rho": 0.2}


def load(checkout):
    fractions.gcd = math.gcd  # networkx 1.11 still imports it from there
    sys.path.append(checkout)
    for part in ("algos", "experiments", "models"):
        importlib.import_module(f"tramp.{part}")


def evolved(**problem):
    """It starts from a little knowledge of x, as ours does from a small overlap."""
    from tramp.algos import CustomInit, StateEvolution
    from tramp.models import glm_state_evolution

    evolution = StateEvolution(model := glm_state_evolution(**problem))
    evolution.iterate(initializer=CustomInit(a_init=[("x", "bwd", 0.1)]))
    return model, evolution


def their_error(**problem):
    return lambda: evolved(**problem)[1].get_variable_data(id="x")["v"]


def their_threshold():
    from tramp.experiments import find_critical_alpha
    from tramp.models import glm_state_evolution

    return find_critical_alpha(
        "x", 0, "perfect", 0.25, 0.6, glm_state_evolution, **SPARSE, output_var=1e-10
    )


def their_information():
    """That of the prior and of the matrix, less that of x. Those of z and the noise cancel."""
    model, evolution = evolved(**SPARSE, alpha=0.5, output_var=0.01)
    prior, matrix, _ = model.factors
    edges = evolution.get_edges_data(["a", "direction"])
    a = {(edge["x_id"], edge["direction"]): edge["a"] for edge in edges}
    rho = prior.second_moment()
    return (
        prior.compute_mutual_information(a["x", "bwd"])
        + matrix.compute_mutual_information(a["x", "fwd"], a["z", "bwd"], rho)
        - math.log((a["x", "fwd"] + a["x", "bwd"]) * rho) / 2
    )


def sparse():
    return se.amp("mmse", prior="bernoulli_gaussian(0.2)", noise=0.02)


def channel(**problem):
    return lambda: se.gamp("mmse", "mmse", **problem)


def at_a_point(model, delta, column="mse"):
    def answer(way):
        if way == "reached":
            return se.sweep(model(), vary={"delta": [delta]}, digits=DIGITS)[column][0]
        found = se.fixed_points(model(), delta=delta, digits=DIGITS)
        if way == "printed":
            repr(found)
        return found.reached[column]

    return answer


def our_threshold(way):
    model = se.amp("mmse", prior="bernoulli_gaussian(0.2)")
    return se.threshold(model, vary="delta", between=(0.25, 0.6), digits=DIGITS).value


JOBS = {
    "sparse": (their_error(**SPARSE, alpha=0.5, output_var=0.01), at_a_point(sparse, 0.5)),
    "sign": (
        their_error(prior_type="binary", output_type="sgn", alpha=1.2),
        at_a_point(channel(prior="rademacher", channel="sign(z)"), 1.2),
    ),
    "threshold": (their_threshold, our_threshold),
    "abs": (
        their_error(prior_type="gauss_bernoulli", prior_rho=0.6, output_type="abs", alpha=0.6),
        at_a_point(channel(prior="bernoulli_gaussian(0.6)", channel="abs(z)"), 0.6),
    ),
    "relu": (
        their_error(prior_type="gauss_bernoulli", prior_rho=0.5, output_type="relu", alpha=0.8),
        at_a_point(channel(prior="bernoulli_gaussian(0.5)", channel="relu(z)"), 0.8),
    ),
    "modulus": (
        their_error(prior_type="gaussian", output_type="modulus", alpha=1.5),
        at_a_point(channel(prior="gaussian", channel="abs(z)", field="complex"), 1.5),
    ),
    "information": (their_information, at_a_point(sparse, 0.5, "potential")),
}


def theirs(name):
    return float(JOBS[name][0]())


def ours(name, way):
    return float(JOBS[name][1](way))


def best(function, *args, setup=int):
    run = partial(fresh, function, *args, clock=time.process_time, setup=setup)
    took, answer, _ = run()
    for _ in range(REPEATS - 1 if took < LONG else 0):
        took = min(took, run()[0])
    return took, answer


def main(checkout, *names):
    print(f"{'':12} Tree-AMP  digits", *[f"{way:>9}  times" for way in WAYS], "  our answer")
    gains = []
    for name in names or JOBS:
        slow, expected = best(theirs, name, setup=partial(load, checkout))
        times, answers = zip(*[best(ours, name, way) for way in WAYS], strict=True)
        digits = -math.log10(max(abs(expected / answers[-1] - 1), 10.0**-DIGITS))
        gains.append([slow / took for took in times])
        cells = [f"{took:7.2f} s {slow / took:6.1f}" for took in times]
        print(f"{name:12} {slow:6.2f} s {digits:7.1f}", *cells, f"  {answers[-1]:.{DIGITS}g}")
        assert digits > LEAST_AGREEMENT, f"Tree-AMP gives {expected}"
        assert math.isclose(min(answers), max(answers), rel_tol=10.0**-DIGITS), answers
    means = map(statistics.geometric_mean, zip(*gains, strict=True))
    print(f"{'geometric mean':29}", *[f"{mean:16.1f}" for mean in means])


if __name__ == "__main__":
    if not sys.argv[1:] or not JOBS.keys() >= set(sys.argv[2:]):
        sys.exit(f"{__doc__}\nThe jobs are {', '.join(JOBS)}.")
    main(*sys.argv[1:])
