"""The proof that a fixed point lies in a ball, and its row there."""

from contextlib import suppress

from flint import acb_mat, arb_mat

from se_symbolic.dynamics.branch import Branch, working_precision
from se_symbolic.dynamics.rows import Estimates
from se_symbolic.dynamics.step_map import StepMap
from se_symbolic.errors import ComputationError
from se_symbolic.models.potential import POTENTIAL
from se_symbolic.numerics.arithmetic import Number
from se_symbolic.numerics.doubts import collecting
from se_symbolic.numerics.formulas import Known
from se_symbolic.numerics.precision import (
    Accuracy,
    bits_for,
    certified,
    estimate,
    is_signed,
    lacking,
)

_SLACK = (16, 96)  # bits of the ball beyond those asked: a row loses some on a ball


def on_balls(step_map: StepMap, balls: list[Number], accuracy: Accuracy) -> tuple[Known, arb_mat]:
    """The values of a step, and the Jacobian. It fails where the map may not be smooth."""
    partials = step_map.partials
    assert partials
    known, rows = step_map.on_box(balls, {}, accuracy)
    if not all(is_signed(known[guard]) for guard in partials.guards if guard.is_Symbol):
        raise ComputationError("The map may jump here.")
    return known, arb_mat(rows)


def enclosed_row(branch: Branch, digits: int, with_potential: bool = False) -> Estimates | None:
    """By Krawczyk's interval Newton step. None if that or the row is not sharp enough."""
    step_map, needed = branch.map, bits_for(digits)
    for slack in _SLACK if step_map.formulas.formulas.dimensions < 2 and step_map.partials else ():
        accuracy = Accuracy(needed + slack + 8)
        with suppress(ComputationError, ValueError, ZeroDivisionError), working_precision(accuracy):
            with collecting() as doubts, step_map.k.precision(accuracy.bits + 16):
                row = _row(branch, needed + slack, accuracy, with_potential)
            if doubts:
                return None
            if all(lacking(step_map.k, x, needed) <= 0 for x in row.values()):
                return certified({name: estimate(step_map.k, x) for name, x in row.items()})
    return None


def _row(branch: Branch, bits: int, accuracy: Accuracy, with_potential: bool) -> dict[str, Number]:
    step_map, k = branch.map, branch.map.k
    at, once = branch.solved({}, accuracy), Accuracy(accuracy.bits, once=True)
    centre = list(map(k.from_mpf, at))
    offsets = [
        k.widened(k.zero, k.size(x) - bits) for x in centre
    ]  # a coordinate that is 0 stays so
    balls = [x + offset for x, offset in zip(centre, offsets, strict=True)]
    image = step_map.precisely(at, {}, step_map.images, accuracy)
    known, jacobian = on_balls(step_map, balls, once)
    free = branch.free
    if not all(known[step_map.images[i]].is_zero() for i in range(len(at)) if i not in free):
        raise ComputationError("The step is not shown to keep the symmetry.")
    if free:
        identity = arb_mat([[int(i == j) for j in free] for i in free])
        slopes = arb_mat([[jacobian[i, j] for j in free] for i in free]) - identity
        inverse = slopes.mid().inv().mid()
        residual = arb_mat([[image[step_map.images[i]] - centre[i]] for i in free])
        moved = (identity - inverse * slopes) * arb_mat(
            [[offsets[i]] for i in free]
        ) - inverse * residual
        if not all(
            offsets[i].contains_interior(x) for i, x in zip(free, moved.entries(), strict=True)
        ):
            raise ComputationError("Newton's step does not map the ball into itself.")
    known = step_map.formulas.evaluator.settled(known.copy, step_map.columns, once)  # means and all
    sizes = (
        [abs(jacobian[0, 0])]
        if len(at) == 1
        else list(map(abs, acb_mat(jacobian).eig(multiple=True)))
    )
    radius = sizes[0]
    for size in sizes[1:]:
        radius = radius.max(size)
    row = {name.name: known[name] for name in step_map.columns}
    if with_potential:
        found = step_map.potential.evaluator.settled(known.copy, [POTENTIAL], once)
        row[POTENTIAL.name] = found[POTENTIAL]
    return row | {"multiplier": radius}
