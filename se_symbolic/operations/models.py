"""Making models. Formulas may be SymPy expressions, `sp.Lambda`s, Python functions or text."""

from pathlib import Path
from typing import Any

from se_symbolic.errors import InputError
from se_symbolic.models.files import read_file
from se_symbolic.models.model import Model
from se_symbolic.models.problems import make_model, merged, with_changes
from se_symbolic.operations.entry import operation


@operation
def recursion(f: Any = None, g: Any = None, **keys: Any) -> Model:
    """z+ = f(U^T g(U z)) for a Haar matrix U.

    Keys: `c_f`, `c_g`, `divergence_free`, and as for every model `field`, `steps`, `start`,
    `parameters` and `assume`.

    >>> se.recursion(f="5*tanh(x)", g="1.5*abs(x)")
    recursion: f = 5*tanh(x); g = 3*abs(x)/2; c_f = 1; c_g = 1; divergence_free =
      True
    """
    return make_model({**keys, "model": "recursion", "f": f, "g": g})


@operation
def observed(f: Any = None, g: Any = None, **keys: Any) -> Model:
    """OAMP with observations y = channel(A x, w). Keys: `channel`, `prior`, `delta`, `c_f`, `c_g`.

    >>> model = se.observed("x", "y*sign(x)", channel="abs(z)", prior="gaussian", delta=3)
    >>> se.derive(model)["gain"]
    2*asin(overlap/(sqrt(rho)*sigma))/pi
    """
    return make_model({**keys, "model": "observed", "f": f, "g": g})


@operation
def amp(f: Any = None, **keys: Any) -> Model:
    """AMP for y = A x + noise with a Gaussian A. Keys: `prior`, `delta`, `noise`.

    >>> se.derive(se.amp("sign(x)", prior="rademacher", delta=2))["mse"]
    4*Phi(-1/tau)
    """
    return make_model({**keys, "model": "amp", "f": f})


@operation
def oamp(f: Any = None, **keys: Any) -> Model:
    """OAMP and VAMP. Keys: `prior`, `delta`, `noise`, `spectrum`, `linear`, `c_f`.

    >>> model = se.oamp("mmse", prior="rademacher", delta=0.5, spectrum="orthogonal")
    >>> se.derive(model)["c_f"]
    1/(1 - div_f)
    """
    return make_model({**keys, "model": "oamp", "f": f})


@operation
def gamp(f: Any = None, g: Any = None, **keys: Any) -> Model:
    """GAMP for y = channel(A x, w) with a Gaussian A. Keys: `channel`, `prior`, `delta`.

    >>> se.derive(se.gamp("tanh(x)", "y", channel="sign(z)", prior="rademacher"))["tau2"]
    1/delta
    """
    return make_model({**keys, "model": "gamp", "f": f, "g": g})


@operation
def spiked(f: Any = None, **keys: Any) -> Model:
    """AMP for the symmetric matrix Y = sqrt(snr/n) x x^T + G. Keys: `prior`, `snr`.

    >>> se.derive(se.spiked("sign(x)", prior="rademacher"))["overlap_next"]
    1 - 2*Phi(-gain/tau)
    """
    return make_model({**keys, "model": "spiked", "f": f})


@operation
def custom(equations: Any = None, **keys: Any) -> Model:
    """A recursion of your own: text with one statement to a line, or a list of lines and `sp.Eq`s.

    >>> model = se.custom("q_next = 2*E(relu(sqrt(q)*W)**2) + b", start={"q": 1})
    >>> se.derive(model)["q_next"]
    b + q
    """
    return make_model({**keys, "model": "custom", "equations": equations})


@operation
def load(path: str | Path | None, **keys: Any) -> Model:
    """The model of a problem file. Keys given here win over the file's.

    >>> se.load("worked_examples/tanh_abs.toml", steps=3).steps
    3
    """
    return make_model(merged({} if path is None else read_file(path), keys))


def changed(model: Model | str | Path, changes: dict[str, Any]) -> Model:
    """A model or a problem file, with the keys that any command may change."""
    if isinstance(model, str | Path):
        return load(model, **changes)
    if not isinstance(model, Model):
        raise InputError(
            f"A model is needed, such as se.recursion(f, g), not a {type(model).__name__}."
        )
    return with_changes(model, changes)
