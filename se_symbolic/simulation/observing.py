"""Drawing the output of a channel."""

from collections.abc import Callable, Mapping

import numpy as np
import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.symbols import w, z
from se_symbolic.laws.channel_form import Channel
from se_symbolic.laws.combs import Katz
from se_symbolic.laws.named import distribution
from se_symbolic.laws.slabs import Exponential
from se_symbolic.numerics.sympy_hooks import standalone

Evaluate = Callable[[sp.Expr, Mapping[sp.Symbol, np.ndarray]], np.ndarray]
_EDGE = 1e-16  # levels of a law stay this far inside (0, 1)


def observations(
    channel: Channel, clean: np.ndarray, normal: Callable[[], np.ndarray], evaluate: Evaluate
) -> np.ndarray:
    """Every draw is a function of standard normals, so that a caller may weight those."""
    from scipy.special import ndtr  # slow to import

    def levels() -> np.ndarray:
        return np.clip(ndtr(normal()), _EDGE, 1 - _EDGE)

    def at(expr: sp.Expr) -> np.ndarray:
        return evaluate(standalone(expr), {z: clean})

    if not channel.is_law:
        noises = {w: normal()} | {
            n: distribution(law).values(levels()) for n, law in channel.noises
        }
        return evaluate(standalone(channel.output), {z: clean, **noises})
    law = distribution(channel.output)
    slabs, combs, normals = (getattr(law, kind, ()) for kind in ("slabs", "combs", "components"))
    is_plain = all(isinstance(s, Exponential) and s.height.free_symbols <= {z} for s in slabs)
    if not (is_plain and all(isinstance(comb, Katz) for comb in combs)):
        raise InputError(
            f"simulate cannot draw from {channel} for each z. Write the channel as a formula in z "
            "and a noise that equations declares."
        )
    weights = [at(part.weight) for part in normals] + [at(s.integral(sp.S.One)) for s in slabs]
    weights += [at(comb.weight) for comb in combs]
    chosen = (levels() > np.cumsum(weights, axis=0)[:-1]).sum(axis=0)
    within = normal() if slabs or any(part.variance != 0 for part in normals) else 0.0
    parts = [at(part.mean) + np.sqrt(at(part.variance)) * within for part in normals]
    for slab in slabs:
        ends = [
            side * np.inf if e is None else at(e) for e, side in ((slab.low, -1), (slab.high, 1))
        ]
        rate, share = at(slab.rate), np.clip(ndtr(within), _EDGE, 1 - _EDGE)
        if slab.rate == 0:
            parts.append(ends[0] + (ends[1] - ends[0]) * share)
        else:
            logs = np.log1p(-share) + rate * ends[0], np.log(share) + rate * ends[1]
            parts.append(np.logaddexp(*logs) / rate)
    parts += [comb.quantiles(levels(), at) for comb in combs]
    return np.take_along_axis(np.array(parts), chosen[None], axis=0)[0]
