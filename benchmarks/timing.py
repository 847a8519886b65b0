import gc
import multiprocessing
import os
import resource
import time
from importlib.util import find_spec

import scipy.fft  # noqa: F401  (so that no child is timed on an import)
import scipy.special  # noqa: F401

import se_symbolic.api  # noqa: F401

ARITHMETICS = ["plain", *["fast"] * bool(find_spec("flint"))]
if "fast" in ARITHMETICS:
    import flint  # noqa: F401


def _child(function, args, arithmetic):
    os.environ["SE_SYMBOLIC_PLAIN"] = "1" * (arithmetic == "plain")
    gc.freeze()
    began = time.perf_counter()
    result = function(*args)
    return (
        time.perf_counter() - began,
        result,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    )


def fresh(function, *args, arithmetic="fast", seconds=None):
    """Seconds, result and peak MB of a call in a forked process, where every cache is cold."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(_child, (function, args, arithmetic)).get(seconds)
