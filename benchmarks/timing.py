import gc
import multiprocessing
import resource
import time

import scipy.fft  # noqa: F401  (so that no child is timed on an import)
import scipy.optimize  # noqa: F401
import scipy.special  # noqa: F401

import se_symbolic.api
import se_symbolic.cli.commands  # noqa: F401


def _child(function, args, clock):
    gc.freeze()
    began = clock()
    result = function(*args)
    return (
        clock() - began,
        result,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    )


def fresh(function, *args, seconds=None, clock=time.perf_counter, setup=int):
    """Seconds, result and peak MB of a call in a new process, where every cache is cold. A forked
    one would pay for copying each page that it touches. `setup` is not timed."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(setup)
        return pool.apply_async(_child, (function, args, clock)).get(seconds)
