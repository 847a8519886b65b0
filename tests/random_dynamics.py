"""Thresholds of random models and ranges, beside plain long iteration on a fine grid.

`python tests/random_dynamics.py 300` runs that many.
"""

import random
import sys
from collections import Counter

import numpy as np
from scipy.special import ndtr

import se_symbolic as se

W, WEIGHTS = np.polynomial.hermite_e.hermegauss(81)
WEIGHTS = WEIGHTS / WEIGHTS.sum()
GRID, STEPS = 160, 3000


def _mean(h, sd, shift=0.0):
    return h(np.asarray(shift)[..., None] + np.asarray(sd)[..., None] * W) @ WEIGHTS


def _null_risk(a):
    return 2 * (1 + a * a) * ndtr(-a) - 2 * a * np.exp(-a * a / 2) / np.sqrt(2 * np.pi)


def _ferromagnet(rng):
    field, start = rng.choice([0, -0.05, -0.2, 0.1]), rng.choice([0.05, 0.3, 0.9])
    model = se.custom(f"m_next = E(tanh(p*m + {field} + W/2))", start={"m": start})
    return model, [start], lambda p, m: [_mean(np.tanh, 0.5 + 0 * p, p * m + field)], (0.2, 6)


def _synchronisation(rng):
    side = rng.choice([0, 0, 0.02])
    lines = f"g = p*m**{(power := rng.choice([1, 2]))} + {side}\nm_next = E(tanh(g + sqrt(g)*W))"
    model = se.custom(lines, start={"m": (start := rng.choice([0.1, 0.6]))}, assume="0 <= m <= 1")

    def step(p, m):
        g = p * np.abs(m) ** power + side
        return [_mean(np.tanh, np.sqrt(g), g)]

    return model, [start], step, (0.2, 9)


def _ricker(rng):
    start, power = rng.choice([0.1, 0.5, 2]), rng.choice([1, 2])
    model = se.custom(f"v_next = p*v**{power}*exp(-v)", start={"v": start}, assume="v >= 0")
    return model, [start], lambda p, v: [p * v**power * np.exp(-v)], (0.3, 9)


def _soft_threshold(rng):
    gain, start = rng.choice([1.6, 2, 3]), rng.choice([0.5, 1, 4])
    model = se.recursion(f"{gain}*soft(x, p)", "1.5*abs(x)", start={"sigma2": start})

    def step(p, v):
        tau = 1.5 * np.sqrt(v) + 1e-150
        return [gain**2 * tau**2 * np.maximum(_null_risk(p / tau) - 4 * ndtr(-p / tau) ** 2, 0)]

    return model, [start], step, (0.05, 3)


def _sparse(rng):
    k, noise = rng.choice([0.1, 0.2, 0.4]), rng.choice([0, 1e-5, 1e-3])
    model = se.amp("mmse", prior=f"bernoulli_gaussian({k})", delta="p", noise=noise)

    def step(p, v):
        s = (noise + v / p + 1e-200)[:, None]
        r2 = s * np.linspace(0.05, 40, 400) ** 2  # where the two kinds of entry are confused
        odds = (1 - k) / k * np.sqrt(1 + 1 / s) * np.exp(-r2 / (2 * s * (1 + s)))
        density = np.exp(-r2 / (2 * (1 + s))) / np.sqrt(2 * np.pi * (1 + s)) * np.sqrt(s) * 0.2003
        return [
            k * (s[:, 0] / (1 + s[:, 0]) + (r2 / (1 + s) ** 2 * odds / (1 + odds) * density).sum(1))
        ]

    return model, [k], step, (0.1, 1)


def _delayed(rng):
    damping = rng.choice([0.3, 0.6, 1])
    lines = f"a_next = (1 - {damping})*a + {damping}*p*a*exp(-b)\nb_next = a"
    model = se.custom(lines, start={"a": 0.3, "b": 0.2}, assume=["a >= 0", "b >= 0"])
    return (
        model,
        [0.3, 0.2],
        lambda p, a, b: [(1 - damping) * a + damping * p * a * np.exp(-b), a],
        (0.3, 9),
    )


FAMILIES = (_ferromagnet, _synchronisation, _ricker, _soft_threshold, _sparse, _delayed)


def _limits(step, start, grid, steps):
    """The first variable's limit: nan if it has none, and which of them are still creeping."""
    state = np.array([np.full(len(grid), float(x)) for x in start])
    move, moving = np.zeros(len(grid)), np.arange(len(grid))
    with np.errstate(all="ignore"):
        for _ in range(steps):
            before = state[:, moving]
            state[:, moving] = after = np.array(step(grid[moving], *before))
            move[moving] = np.abs(after - before).max(axis=0)
            moving = moving[move[moving] > 1e-15 * np.abs(after[0])]  # the rest are at rest
            if not moving.size:
                break
    size = np.abs(state[0])
    settled = (move <= 1e-7 * size) | (size < 1e-12)
    return np.where(settled, np.where(size < 1e-12, 0, state[0]), np.nan)


def _changes(step, start, low, high, steps):
    """Stretches in which the limit appears, vanishes, leaves 0 or jumps."""
    grid = np.linspace(low, high, GRID)
    limits = _limits(step, start, grid, steps)
    kinds = np.where(np.isnan(limits), 2, limits == 0)
    found = [(grid[i], grid[i + 1]) for i in np.flatnonzero(np.diff(kinds))]
    jumps = np.nan_to_num(np.abs(np.diff(limits)))
    beside = np.pad(jumps, 1, mode="reflect")
    jumped = (jumps > 3 * np.maximum(beside[:-2], beside[2:])) & (jumps > 1e-6)
    return found + [(grid[i], grid[i + 1]) for i in np.flatnonzero(jumped)], limits, grid


def outcome(seed):
    rng = random.Random(seed)
    family = rng.choice(FAMILIES)
    model, start, step, whole = family(rng)
    low, high = sorted(round(rng.uniform(*whole), 3) for _ in range(2))
    low, high = rng.choice([low, whole[0]]), high + 0.3
    try:
        found = se.threshold(model, vary="p", between=(low, high), digits=6)
        values = [float(each.value) for each in (found, *found.others)]
    except se.ComputationError as error:
        if "no threshold" not in str(error):
            return family.__name__, "refused", (low, high, str(error))
        values = []
    changes, limits, grid = _changes(
        step, start, low, high, STEPS // (6 if family is _sparse else 1)
    )
    # Iteration is slow beside a threshold, and cannot place it more nearly than this.
    slack = 2 * (grid[1] - grid[0]) + 0.03 * grid

    def near(value, a, b):
        return a - np.interp(a, grid, slack) <= value <= b + np.interp(b, grid, slack)

    missed = [
        c
        for c in changes
        if not any(near(v, *c) for v in values) and not near(low, *c) and not near(high, *c)
    ]
    invented = [
        v for v in values if not any(near(v, *c) for c in changes) and not _is_kink(v, step, start)
    ]
    return (
        family.__name__,
        "wrong" if missed or invented else "right",
        (low, high, values, missed, invented),
    )


def _is_kink(value, step, start):
    """Whether a closer look shows a change at it that the grid was too coarse for."""
    return bool(_changes(step, start, 0.93 * value, 1.07 * value, STEPS)[0])


if __name__ == "__main__":
    counts = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        name, verdict, details = outcome(seed)
        counts[verdict] += 1
        if verdict != "right":
            print(seed, name, verdict, details, flush=True)
    print(dict(counts))
