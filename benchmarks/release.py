"""Time commands beside an earlier release.

    python benchmarks/release.py CHECKOUT [WORD ...]

CHECKOUT holds that release's source. Only the jobs that contain every WORD are run. Each is timed
in CPU seconds, as the best of three: from the shell, and in a fresh process after the imports.
"""

import compileall
import contextlib
import io
import os
import resource
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

TANH = "--f '5*tanh(x)' --g '1.5*abs(x)'"
SPARSE = "--model amp --f mmse --prior 'bernoulli_gaussian(0.15)'"
LASSO = "--model amp --f 'soft(x, alpha*tau)' --prior 'bernoulli_gaussian(0.1)' --delta 0.5"
BAYES = "--model gamp --f mmse --g mmse"
JOBS = f"""
expect 'relu(x)**2*Phi(x)'
expect 'tanh(x + 0.3)**4' --digits 50
stein 'hard(x, lam)'
derive --f '3*hard(x, lam)' --g 'abs(x)'
derive {LASSO}
derive --model oamp --f 'garrote(x, lam)' --prior 'bernoulli_gaussian(eps)'
latex --f 'clip(x, -a, a)' --g 'relu(x)'
latex {LASSO}
latex --model oamp --f 'sign(x)' --prior 'bernoulli_gaussian(eps)'
latex {LASSO} --explain
evolve {LASSO} --set alpha=1.3 --noise 0.01 --steps 30
evolve {TANH} --steps 200 --digits 30
evolve --f '4*atan(x + 0.2)' --g 'softplus(x)' --steps 20 --digits 60
evolve {SPARSE} --delta 0.5 --noise 0.01 --steps 30
evolve --model oamp --f mmse --prior 'pam(8)' --delta 1 --noise 0.01 --steps 20
evolve --model amp --f mmse --prior 'laplace(1)' --delta 0.8 --noise 0.1 --steps 10
evolve {BAYES} --channel 'sign(z)' --prior rademacher --delta 1.2 --steps 20
evolve {BAYES} --channel 'abs(z)' --prior gaussian --delta 1.05 --steps 20
evolve --model observed --f 'tanh(x)' --g 'y*tanh(y*x)' --channel 'abs(z)' --prior rademacher --steps 2
simulate {TANH} --n 200000 --matrix dct
simulate {LASSO} --set alpha=1.3 --noise 0.01 --n 3000
fixed-points --f '4*atan(x)' --g 'relu(x)'
fixed-points {SPARSE} --delta 0.35 --noise 0.001
fixed-points {BAYES} --channel 'sign(z)' --prior rademacher --delta 1.3
fixed-points {BAYES} --channel 'abs(z)' --prior gaussian --delta 0.9
threshold {SPARSE} --vary delta --between 0.2 0.6
threshold --model amp --f mmse --prior 'pam(4)' --vary delta --between 0.4 1
threshold {BAYES} --channel 'abs(z)' --prior gaussian --vary delta --between 0.8 1.5
threshold {BAYES} --channel 'sign(z)' --prior rademacher --vary delta --between 1 2
tune {LASSO} --noise 0.01 --vary alpha --between 0.8 3 --minimize mse
sweep {SPARSE} --noise 0.01 --vary delta=0.1:1:200
sweep --model amp --f mmse --prior 'bernoulli_gaussian(eps)' --vary eps=0.02:0.98:30 --vary delta=0.02:1:30
""".strip().splitlines()  # noqa: E501
REPEATS, LONG = 3, 3.0  # a job that takes so many seconds runs once


def _call(job):
    from se_symbolic.cli.main import main

    with contextlib.redirect_stdout(io.StringIO()):
        assert main(shlex.split(job)) == 0, job


def in_python(job):
    from timing import fresh

    print(_least(lambda: fresh(_call, job, clock=time.process_time)[0]))


def _least(timed):
    first = timed()
    return min([first, *(timed() for _ in range(REPEATS - 1 if first < LONG else 0))])


def times(source, job):
    def run(*args):
        env = {**os.environ, "PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
        command = [sys.executable, *args]
        return subprocess.run(command, env=env, cwd=source, check=True, capture_output=True).stdout

    def from_the_shell():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run("-m", "se_symbolic", *shlex.split(job))
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    return _least(from_the_shell), float(run(__file__, "--in-python", job))


def main(checkout, *words):
    print("   from the shell        from Python\n  then   now  times    then   now  times")
    sources, gains = (Path(checkout).resolve(), Path(__file__).resolve().parent.parent), []
    for source in sources:  # as an install does, even where Python is told to keep no bytecode
        compileall.compile_dir(source / "se_symbolic", quiet=1)
    for job in [job for job in JOBS if all(word in job for word in words)]:
        pairs = list(zip(*[times(source, job) for source in sources], strict=True))
        gains.append([then / now for then, now in pairs])
        print(*[f"{then:6.2f}{now:6.2f}{then / now:7.1f} " for then, now in pairs], job, flush=True)
    means = map(statistics.geometric_mean, zip(*gains, strict=True))
    print(*[f"{mean:19.1f} " for mean in means], "geometric mean")


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    in_python(sys.argv[2]) if sys.argv[1] == "--in-python" else main(*sys.argv[1:])
