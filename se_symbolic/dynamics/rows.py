"""The row of a fixed point at high precision: its columns and its multiplier."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import mpmath
import sympy as sp

from se_symbolic.dynamics.branch import BESIDE, PLUNGE, TIE, Branch
from se_symbolic.dynamics.rays import askew
from se_symbolic.dynamics.step_map import ROUGH, Parameters, Vector
from se_symbolic.errors import ComputationError
from se_symbolic.numerics.precision import Accuracy, Estimate, estimate, limit_of

Estimates = Mapping[str, Estimate | None]
_NEAR = (50, 70)  # bits from a point, at which a column must tend to its value there
_UNSETTLED = 1e-3  # the share by which a column may change between two depths


def without_a_limit(branch: Branch, parameters: Parameters) -> list[sp.Symbol]:
    """The user's columns whose limit depends on the direction from which the point is met, as
    that of a ratio of two vanishing variables does."""
    names, size = branch.map.own_columns, branch.map.size
    if not names or size < 2 or len(branch.free) == size:
        return []
    if branch.point.on_edge:
        places = [branch.solved(parameters, ROUGH, d) for d in branch.map.depths(ROUGH.bits)]
        others = [askew(at, branch.point.edges) for at in places]
    else:
        places = 2 * [at := branch.solved(parameters, Accuracy(_NEAR[1] + 20))]
        others = [
            [x + mpmath.ldexp(i + 1, -d if x else -d // 2) for i, x in enumerate(at)] for d in _NEAR
        ]

    def value(name: sp.Symbol, at: Vector) -> mpmath.mpf:
        given = branch.map.inputs(at, parameters)
        return branch.map.values(branch.map.formulas, given, [name], ROUGH)[0]

    def has_a_limit(name: sp.Symbol) -> bool:
        """The gap between two directions closes, or the column grows along both."""
        with suppress(ComputationError):
            a, b, c, d = (value(name, at) for at in (*places, *others))
            is_infinite = abs(b) > 64 * abs(a) and abs(d) > 64 * abs(c)
            return is_infinite or abs(b - d) <= max(abs(a - c) / 8, TIE * abs(b))
        return False

    return [name for name in names if not has_a_limit(name)]


def row_of(branch: Branch, parameters: Parameters, accuracy: Accuracy) -> Estimates:
    """Its columns and multiplier. On an edge they are limits, and None where infinite. One
    with no limit that shows is left out."""
    left_out = without_a_limit(branch, parameters)
    names = [name for name in branch.map.columns if name not in left_out]
    if not branch.point.on_edge:
        return _row(branch, parameters, names, accuracy, 0)
    # The closer comes first, since the precision that it needs will do for the other.
    depths = branch.map.depths(accuracy.bits)[::-1]
    if branch.map.size > 1:
        close, far = (_row(branch, parameters, names, accuracy, depth) for depth in depths)
    else:
        plunges = bool(branch.plunges(parameters))
        close, far = (_beside_edge(branch, parameters, accuracy, d, plunges) for d in depths)
    limits = {name: limit_of(far[name], close[name]) for name in close}
    for name in branch.map.own_columns:  # as slow as a logarithm, it may tend to anything
        if (found := limits.get(name.name)) and found.error > _UNSETTLED * abs(found.value) > 0:
            del limits[name.name]
    return limits


def _row(
    branch: Branch, parameters: Parameters, names: list[sp.Symbol], accuracy: Accuracy, depth: int
) -> dict[str, Estimate]:
    at = branch.solved(parameters, accuracy, depth)
    is_zero = branch.point.on_edge and branch.map.is_origin(at)
    turns = is_zero and branch.has_no_jacobian(at, parameters)
    at = branch.on_ray(at, parameters, accuracy) if turns else at
    row = _columns(branch, at, parameters, names, accuracy)
    if not at:
        return row
    leading = (branch.factor if turns else branch.leading)(at, parameters, accuracy)
    lost = BESIDE if branch.map.may_break else 0
    return row | {"multiplier": _multiplier(leading, accuracy.bits - lost)}


def _columns(
    branch: Branch, at: Vector, parameters: Parameters, names: list[sp.Symbol], accuracy: Accuracy
) -> dict[str, Estimate]:
    """A user's column may vanish at the point, as a gradient does, or jump there, and show only
    the point's error. So where it may, each coordinate is also moved by that."""
    k, centre = branch.map.k, branch.map.precisely(at, parameters, names, accuracy)
    known = {name: centre[name] for name in names}
    ways = []
    if branch.map.columns_may_break:
        ways = [1, -1]
    elif branch.map.model.lines and any(k.size(x) < -accuracy.bits // 2 for x in known.values()):
        ways = [1]
    for (i, error), way in product(branch.errors(at, accuracy).items(), ways):
        moved = [*at[:i], at[i] + way * error, *at[i + 1 :]]
        other = branch.map.precisely(moved, parameters, names, accuracy)
        with k.precision(mpmath.mp.prec):
            known = {n: k.widened(known[n], k.middle(other[n] - centre[n])) for n in names}
    return {name.name: estimate(k, known[name]) for name in names}


def _beside_edge(
    branch: Branch, parameters: Parameters, accuracy: Accuracy, depth: int, plunges: bool
) -> dict[str, Estimate]:
    """With one variable, the step that gives the columns gives the multiplier too."""
    at, names, k = branch.coordinates([], parameters, depth), branch.map.columns, branch.map.k
    wanted = names if plunges else [*names, *branch.map.images]
    floor = -PLUNGE * abs(mpmath.mag(at[0]))
    known = branch.map.precisely(
        at, parameters, wanted, accuracy, floor if plunges else -mpmath.inf
    )
    radius = mpmath.mpf(0)
    if not plunges:
        radius = abs(branch.shrinking(at[0], estimate(k, known[wanted[-1]]).value))
    gone = [name for name in names if plunges and k.size(known[name]) < floor]
    row = {name.name: estimate(k, k.zero if name in gone else known[name]) for name in names}
    return row | {"multiplier": Estimate(radius, mpmath.ldexp(radius, -accuracy.bits))}


def _multiplier(leading: Any, bits: int) -> Estimate:
    radius, noise = abs(leading), mpmath.ldexp(1, 4 - bits)
    return Estimate(radius, noise) if radius > 16 * noise else Estimate(mpmath.mpf(0), 16 * noise)
