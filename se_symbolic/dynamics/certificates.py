"""Proofs about fixed points: that one lies in a ball, and that a stretch holds no other."""

from contextlib import suppress
from heapq import heapify, heappop, heappush
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import acb_mat, arb, arb_mat

from se_symbolic.dynamics.branch import Branch, Estimates, working_precision
from se_symbolic.dynamics.line import LineSearch
from se_symbolic.dynamics.step_map import StepMap
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import Phi
from se_symbolic.expressions.magnitude import LaterTerms
from se_symbolic.models.potential import POTENTIAL
from se_symbolic.numerics.arithmetic import Number
from se_symbolic.numerics.doubts import PROOF_ONLY, collecting, running
from se_symbolic.numerics.precision import (
    Accuracy,
    bits_for,
    certified,
    estimate,
    is_signed,
    lacking,
)

_SLACK = (32, 96)  # bits of the ball beyond those asked: a row loses some on a ball
_GROWTH = 2.4  # of a box over its neighbour
_MOST_BOXES = (1_000, 80, 0)  # by numerical dimensions
_COSTS = {Phi: 4, LaterTerms: 12}  # of a box, if a mean holds one; each exponential costs 1
_BOX = Accuracy(24, once=True)


def _on_balls(
    step_map: StepMap, balls: list[Number], accuracy: Accuracy
) -> tuple[list[Number], arb_mat]:
    """The image, and the Jacobian. It fails where the map may not be smooth."""
    partials = step_map.partials
    assert partials
    given = step_map.inputs(balls, {})
    known = step_map.slopes.evaluator.settled(given.copy, list(partials.formulas), accuracy)
    if not all(is_signed(known[guard]) for guard in partials.guards if guard.is_Symbol):
        raise ComputationError("The map may jump here.")
    rows = [partials.gradient(name, known) for name in step_map.images]
    return [known[name] for name in step_map.images], arb_mat(rows)


def enclosed_row(branch: Branch, digits: int, with_potential: bool = False) -> Estimates | None:
    """By Krawczyk's interval Newton step. None if that or the row is not sharp enough."""
    step_map, needed = branch.map, bits_for(digits)
    for slack in _SLACK if step_map.formulas.formulas.dimensions < 2 and step_map.partials else ():
        accuracy = Accuracy(needed + slack + 16)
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
    images, jacobian = _on_balls(step_map, balls, once)
    free = branch.free
    if not all(images[i].is_zero() for i in range(len(at)) if i not in free):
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
    known = step_map.formulas.evaluator.settled(
        step_map.inputs(balls, {}).copy, step_map.columns, once
    )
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
        found = step_map.potential.evaluator.settled(
            step_map.inputs(balls, {}).copy, [POTENTIAL], once
        )
        row[POTENTIAL.name] = found[POTENTIAL]
    return row | {"multiplier": radius}


def cleared(line: LineSearch) -> list[tuple[float, float]]:
    """Stretches of the scan that provably hold no point but those found, nearest to those first."""
    step_map, (low, high) = line.map, line.grid[0, [0, -1]]
    roots = [line.straightened(0, float(root.at[0])) for root in line.roots[0]]
    marks = roots or [(low + high) / 2]

    def entry(a: float, b: float) -> tuple[float, float, float]:
        return min(max(a - u, u - b, 0) for u in marks), a, b

    todo = [entry(*pair) for pair in pairwise(np.linspace(low, high, 24).tolist())]
    heapify(todo)
    done = []
    boxes = _MOST_BOXES[min(step_map.formulas.formulas.dimensions, 2)] if step_map.partials else 0
    means = sp.Tuple(*step_map.formulas.definitions.values()).atoms(Expect)
    costs = [cost for f, cost in _COSTS.items() if any(mean.integrand.has(f) for mean in means)]
    costs.append(sum(len(mean.integrand.atoms(sp.exp)) for mean in means) or 1)
    boxes //= max(costs)
    # A box that is far too wide is the dearest to refute, so each follows its neighbour's width.
    widths: dict[float, float] = {}
    while todo and boxes:
        _, a, b = heappop(todo)
        left, right = line.coordinate(0, np.array([a, b])).tolist()
        is_tried = b - a < _GROWTH * max(widths.get(a, 0), widths.get(b, 0)) or b - a < 1
        boxes -= is_tried
        if is_tried and _is_clear(step_map, left, right, sum(a <= u < b for u in roots)):
            done.append((a, b))
            widths[a] = widths[b] = b - a
        elif b - a > 1e-4:
            cut = a + 0.48 * (b - a)  # so that a point at a round number is not on a cut
            heappush(todo, entry(a, cut))
            heappush(todo, entry(cut, b))
    merged: list[tuple[float, float]] = []
    for a, b in sorted(done):
        merged[-1:] = (
            [(merged[-1][0], b)] if merged and merged[-1][1] == a else [*merged[-1:], (a, b)]
        )
    return merged


def _is_clear(step_map: StepMap, low: float, high: float, known: int) -> bool:
    """The step moves every point of the stretch, or is monotone with as many zeros as are known."""
    if known > 1:
        return False

    def motion(x: float) -> Number:
        (name,) = step_map.images
        return step_map.precisely([x], {}, [name], Accuracy(30))[name] - x

    with (
        suppress(ComputationError),
        running(PROOF_ONLY),
        collecting() as doubts,
        step_map.k.precision(64),
    ):
        box, centre = arb(low).union(arb(high)), (low + high) / 2
        (image,), jacobian = _on_balls(step_map, [box], _BOX)
        slope = jacobian[0, 0] - 1
        if not known and (
            is_signed(image - box) or is_signed(motion(centre) + slope * (box - centre))
        ):
            return not doubts
        if is_signed(slope):
            product = motion(low) * motion(high)
            return (product < 0 if known else product > 0) and not doubts
    return False
