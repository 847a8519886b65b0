"""Twenty steps at 20 digits of a complex model, in those of its real counterpart."""

import time

from timing import fresh

import se_symbolic as se

LASSO = {"model": "amp", "f": "soft(x, 1.2*tau)", "prior": "bernoulli_gaussian(0.1, 10)"}
LASSO |= {"delta": 0.5, "noise": 0.01}
DETECTOR = {"model": "oamp", "f": "mmse", "delta": 1, "noise": 0.02}
JOBS = {
    "LASSO": (LASSO, LASSO),
    "64-QAM": ({**DETECTOR, "prior": "pam(8)"}, {**DETECTOR, "prior": "qam(64)"}),
}


def evolve(keys, field):
    se.evolve(se.load(None, **keys, field=field), steps=20)


def main():
    for name, pair in JOBS.items():
        real, other = (
            min(fresh(evolve, keys, field, clock=time.process_time)[0] for _ in range(3))
            for keys, field in zip(pair, ("real", "complex"), strict=True)
        )
        print(f"{name:8} {other:.2f} s, {other / real:.1f} times", flush=True)
