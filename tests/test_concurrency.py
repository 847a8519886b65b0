import inspect
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import mpmath as mp
import pytest
import sympy as sp

import se_symbolic as se
from se_symbolic.numerics import tasks
from se_symbolic.numerics.arithmetic import arithmetic
from se_symbolic.threads import exclusive

SCRIPT = """
import multiprocessing
import se_symbolic as se
multiprocessing.set_start_method("spawn", force=True)
if {guard}:
    model = se.amp("a*x", prior="gaussian", delta=1, noise=1)
    try:
        print(float(se.sweep(model, vary={{"a": [0.5]}}, jobs=2)["mse"][0]))
    except se.InputError as error:
        print(error)
"""


@pytest.fixture
def eager_threads():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def test_threads_keep_their_digits_and_leave_the_precision(eager_threads):
    loss = se.lambdify(1 - sp.besselj(0, se.x))

    def work(k):
        result = se.expect(f"cos({k}*x)", digits=5 * k)
        return result.value, loss(10.0**-k), repr(result)

    before = mp.mp.prec, arithmetic().context.prec
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(work, range(1, 9)))
    assert (mp.mp.prec, arithmetic().context.prec) == before
    for k, (value, small, printed) in enumerate(found, start=1):
        assert abs(value / mp.exp(-mp.mpf(k * k) / 2) - 1) < 10.0 ** (-5 * k)
        assert abs(small / (1 - mp.besselj(0, mp.mpf(10) ** -k)) - 1) < 1e-12
        assert printed == work(k)[2]


def test_every_way_in_takes_turns():
    result, functions = se.expect("x**2"), se.lambdify(se.recursion("x", "x"))
    public = [getattr(se, name) for name in se.__all__]
    ways = [f for f in public if inspect.isfunction(f) and ".api." in f.__module__]
    ways += [se.lambdify("x"), functions.f.func, type(result).expr.fget, result.__repr__]
    ways += [result.to_json, result.to_csv, result.figure, result._repr_latex_]
    assert {way.__code__ for way in ways} == {exclusive(print).__code__}


def test_a_sweep_waits_for_threads_without_blocking_them():
    model, found = se.amp("a*x", prior="gaussian", delta=1, noise=1), []

    def work():
        pool = ThreadPoolExecutor(2)
        found.extend(se.sweep(model, vary={"a": [0.5]}, executor=pool)["mse"])

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(120)
    assert found == [pytest.approx(2 / 3)]  # v = 1/4 + (1 + v)/4


def spawned(tmp_path, guard):
    (tmp_path / "script.py").write_text(SCRIPT.format(guard=guard))
    command = [sys.executable, tmp_path / "script.py"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120).stdout


def test_spawned_workers(tmp_path):
    assert float(spawned(tmp_path, "__name__ == '__main__'")) == pytest.approx(2 / 3)


def test_a_script_without_a_guard_is_told_so(tmp_path):
    assert 'under `if __name__ == "__main__":`' in spawned(tmp_path, "True")


def test_a_worker_that_dies_is_reported():
    with pytest.raises(se.ComputationError, match="fewer jobs"), tasks.workers(2, None) as pool:
        list(tasks.results_of(os._exit, [1], pool, None))


def test_windows_gets_at_most_61_processes(monkeypatch):
    counts = []

    def pool(count, **_):
        counts.append(count)
        return ThreadPoolExecutor(1)

    monkeypatch.setattr(tasks, "ProcessPoolExecutor", pool)
    monkeypatch.setattr(sys, "platform", "win32")
    with tasks.workers(100, None):
        assert counts == [61]
