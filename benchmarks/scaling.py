"""Start-up, and how time and memory grow."""

import subprocess
import sys
import time

from timing import fresh

import se_symbolic as se

TANH = {"f": "5*tanh(x)", "g": "1.5*abs(x)"}
PAGE = r"""
The variance is propagated by the output function, and the denoiser is applied entry by entry.
\begin{align}
  \tau_t^2 &= \frac{9}{4} \sigma_t^2 + NUMBER - NUMBER \\
  y &= A x + w
\end{align}
"""


def evolve(steps):
    se.evolve(se.recursion(**TANH), steps=steps, digits=30)


def lines(count):
    own = [f"c{k} = E(relu(sqrt(q)*W + {k}/{count}))" for k in range(count)]
    se.evolve(se.custom([*own, "q_next = 1 + c0"], start={"q": 1}), steps=2)


def grid(count):
    model = se.amp("mmse", prior="bernoulli_gaussian(0.1)", noise=0.01)
    se.sweep(model, vary={"delta": (0.1, 1, count)})


def components(count):
    se.evolve(se.amp("soft(x, tau)", prior=f"pam({count})", delta=2, noise=0.1), steps=2)


def pages(count):
    text = "".join(PAGE.replace("NUMBER", str(k)) + "Some prose. " * 300 for k in range(count))
    assert se.check(se.recursion(**TANH), text, latex=True).verdict == "proved"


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
        ("lines", lines, 20, ()),
        ("grid points", grid, 100, ()),
        ("components", components, 6, ()),
        ("pages", pages, 5, ()),
        ("dct, n", simulate, 10**5, ("dct",)),
        ("haar, n", simulate, 10**5, ("haar",)),
    ):
        (short, _, small), (long, _, large) = (
            fresh(job, k * size, *more, clock=time.process_time) for k in (1, 10)
        )
        print(
            f"{label} = {size}, and ten times that: {short:.2f} s, {long / short:.1f} times; ",
            end="",
        )
        print(f"{small:.0f} MB, {large:.0f} MB", flush=True)
