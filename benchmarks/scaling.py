"""Start-up, and how time and memory grow."""

import subprocess
import sys
import time

from timing import fresh

import se_symbolic as se

TANH = {"f": "5*tanh(x)", "g": "1.5*abs(x)"}


def evolve(steps):
    se.evolve(se.recursion(**TANH), steps=steps, digits=30)


def simulate(n, matrix):
    assert se.simulate(se.recursion(**TANH), n=n, matrix=matrix, trials=4).verdict == "agrees"


def main():
    for args in (["--help"], ["evolve", "--f", "hard(x, tau)", "--g", "sign(x - 0.3)"]):
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "se_symbolic", *args], check=True, capture_output=True
        )
        print(f"se-symbolic {args[0]}: {time.perf_counter() - began:.2f} s")
    for label, job, size, more in (
        ("steps", evolve, 200, ()),
        ("dct, n", simulate, 10**5, ("dct",)),
        ("haar, n", simulate, 10**5, ("haar",)),
    ):
        (short, _, small), (long, _, large) = (fresh(job, k * size, *more) for k in (1, 10))
        print(
            f"{label} = {size}, and ten times that: {short:.1f} s, {long / short:.1f} times; ",
            end="",
        )
        print(f"{small:.0f} MB, {large:.0f} MB", flush=True)
