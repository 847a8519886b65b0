"""The public names. Each command is a function, with its flags as keyword arguments."""

from se_symbolic.errors import ComputationError, Error, InputError
from se_symbolic.expressions.bivariate import Phi2, owens_t
from se_symbolic.expressions.expectation import Expect as E
from se_symbolic.expressions.functions import (
    Phi,
    Q,
    clip,
    hard,
    phi,
    relu,
    sigmoid,
    soft,
    softplus,
)
from se_symbolic.expressions.implicit import PosteriorMean as posterior_mean
from se_symbolic.expressions.implicit import Prox as prox
from se_symbolic.expressions.implicit import Root as root
from se_symbolic.expressions.symbols import (
    W2,
    W3,
    W,
    X,
    delta,
    div_f,
    div_g,
    eig,
    gain,
    mse,
    noise,
    overlap,
    p,
    rho,
    sigma,
    sigma2,
    t,
    tau,
    tau2,
    v,
    w,
    x,
    y,
    z,
)
from se_symbolic.expressions.vocabulary import FUNCTIONS
from se_symbolic.models.model import Model
from se_symbolic.operations.claims import check
from se_symbolic.operations.dynamics import solve, threshold, tune
from se_symbolic.operations.figures import plot
from se_symbolic.operations.fixed_points import fixed_points
from se_symbolic.operations.formulas import derive, latex
from se_symbolic.operations.functions import lambdify
from se_symbolic.operations.means import expect, stein
from se_symbolic.operations.models import amp, custom, gamp, load, oamp, observed, recursion, spiked
from se_symbolic.operations.simulations import run, simulate
from se_symbolic.operations.sweeps import sweep
from se_symbolic.operations.trajectories import evolve

# fmt: off
__all__ = [
    "recursion", "observed", "amp", "oamp", "gamp", "spiked", "custom", "load", "Model",
    "derive", "latex", "evolve", "simulate", "run", "expect", "stein", "check", "lambdify",
    "fixed_points", "threshold", "tune", "solve", "sweep", "plot",
    "Error", "InputError", "ComputationError",
    "FUNCTIONS", "soft", "hard", "clip", "relu", "sigmoid", "softplus",
    "Phi", "phi", "Q", "Phi2", "owens_t", "E", "root", "prox", "posterior_mean",
    "x", "y", "z", "w", "p", "t", "W", "W2", "W3", "X", "eig",
    "sigma", "sigma2", "tau", "tau2", "v", "overlap", "gain", "div_f", "div_g", "mse",
    "rho", "delta", "noise",
]
# fmt: on
