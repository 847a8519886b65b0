"""What each iteration averages over its entries, with the matrix replaced by the predicted laws.

Each half step returns its summands, by the name of the quantity that is their mean.
"""

from collections.abc import Callable

import numpy as np

from se_symbolic.simulation.experiment import Experiment
from se_symbolic.simulation.measuring import Measured
from se_symbolic.simulation.scatter import Draws, Summand

Summands = dict[str, np.ndarray]


class Surrogate:
    """The draws of one half step, and the user's functions at one predicted row."""

    def __init__(self, experiment: Experiment, row: Measured) -> None:
        self.experiment, self.row, self.draws = experiment, row, Draws()
        self.entries = experiment.setup.m

    def __getitem__(self, name: str) -> float:
        return self.row[name] if name in self.row else float(self.value(name))

    def value(self, name: str, *vectors: np.ndarray) -> np.ndarray:
        return self.experiment.value(name, self.row, *vectors)

    def normal(self, variance: float) -> np.ndarray:
        return np.sqrt(variance) * self.draws.normal(self.experiment.setup.field)

    def signal(self) -> np.ndarray:
        """A half step that sees the signal has its n entries, and any other has m."""
        self.entries = self.experiment.setup.n
        return self.experiment.signal_at(self.draws.levels(self.entries))


def _square(values: np.ndarray) -> np.ndarray:
    return np.abs(values) ** 2


def _recursion_g(at: Surrogate) -> Summands:
    p = at.normal(at["sigma2"])
    return {"tau2": _square(at["c_g"] * (at.value("g", p) - at["removed"] * at["div_g"] * p))}


def _recursion_f(at: Surrogate) -> Summands:
    r = at.normal(at["tau2"])
    return {
        "sigma2_next": _square(at["c_f"] * (at.value("f", r) - at["removed"] * at["div_f"] * r))
    }


def _denoised(at: Surrogate, gain: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    signal = at.signal()
    r = gain * signal + at.normal(at["tau2"])
    return signal, r, at.value("f", r)


def _measured(at: Surrogate) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    p = at.normal(at["sigma2"])
    clean = at["overlap"] / (at["sigma2"] or 1) * p + at.normal(at["var_z"])
    return clean, p, at.value("g", at.experiment.observations(clean, at.draws.normal), p)


def _amp_f(at: Surrogate) -> Summands:
    signal, _, f = _denoised(at, 1)
    return {"mse": _square(f - signal), "v_next": _square(f - signal)}


def _oamp_f(at: Surrogate) -> Summands:
    signal, r, f = _denoised(at, 1)
    return {
        "mse": _square(f - signal),
        "v_next": _square(at["c_f"] * (f - at["div_f"] * r) - signal),
    }


def _gamp_g(at: Surrogate) -> Summands:
    *_, g = _measured(at)
    return {"tau2": _square(g) / at["delta"]}


def _gamp_f(at: Surrogate) -> Summands:
    signal, _, f = _denoised(at, at["gain"])
    return {
        "mse": _square(f - signal),
        "overlap_next": (signal.conj() * f).real,
        "sigma2_next": _square(f),
    }


def _observed_g(at: Surrogate) -> Summands:
    clean, p, g = _measured(at)
    return {"tau2": _square(at["c_g"] * (g - at["div_g"] * p) - at["gain"] * clean) / at["delta"]}


def _observed_f(at: Surrogate) -> Summands:
    signal, r, f = _denoised(at, at["gain"])
    onsager = at["div_f"] / at["delta"]
    free = at["c_f"] * (f - onsager * r)
    outside = (at["c_f"] * onsager) ** 2 * (at["delta"] - 1) * at["tau2"]  # of the range of A
    return {
        "mse": _square(f - signal),
        "overlap_next": (signal.conj() * free).real,
        "sigma2_next": _square(free) + outside,
    }


_HALF_STEPS: dict[str, tuple[Callable[[Surrogate], Summands], ...]] = {
    "recursion": (_recursion_g, _recursion_f),
    "amp": (_amp_f,),
    "oamp": (_oamp_f,),
    "gamp": (_gamp_g, _gamp_f),
    "observed": (_observed_g, _observed_f),
    "spiked": (_gamp_f,),
}


def summands(
    kind: str, experiment: Experiment, rows: list[Measured]
) -> dict[tuple[int, str], tuple[Summand, int]]:
    """By row and column: the summand of that average, and the number of its entries."""
    found = {}
    for t, row in enumerate(rows):
        experiment.t = t
        for half_step in _HALF_STEPS[kind]:
            at = Surrogate(experiment, row)
            with np.errstate(all="ignore"):
                for name, values in half_step(at).items():
                    cell = (t + 1 if name.endswith("_next") else t), name.removesuffix("_next")
                    found[cell] = at.draws.summand(values), at.entries
    return found
