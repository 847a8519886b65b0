"""The proof that stretches of a scan hold no fixed point but those found."""

from collections.abc import Callable
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from heapq import heapify, heappop, heappush
from itertools import pairwise
from math import atanh

import numpy as np
import sympy as sp
from flint import arb

from se_symbolic.dynamics.certificates import on_balls
from se_symbolic.dynamics.line import LineSearch
from se_symbolic.dynamics.scan import FULL
from se_symbolic.dynamics.step_map import StepMap
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.growth import varying_parts
from se_symbolic.numerics.arithmetic import Number
from se_symbolic.numerics.doubts import PROOF_ONLY, collecting, running
from se_symbolic.numerics.precision import Accuracy, is_signed
from se_symbolic.numerics.vectorised import quick_function

Stretch = tuple[float, float]  # in the coordinate u of the scan
_MOST_BOXES = (1_000, 60, 0)  # by numerical dimensions
_SMALL = 9  # parts of an integrand; past that a box costs as their square
_POINT = 1 / 2  # the cost of the image of one point, in boxes
_GROWTH = 2.4  # of a box over its neighbour
_FINEST = 1e-4  # the width of the narrowest box
_WIDEST, _PER_MARGIN = 1.2, 3  # that of the first round a fixed point, at most and over |1 - slope|
_SURE, _SHORT = 0.96, 0.02  # the share of a step that the scan vouches for, and the closest cuts
_BOX, _MOTION = Accuracy(24, once=True), Accuracy(12)
_IMAGES = [Accuracy(bits, once=True, floor=-400) for bits in (10, 24)]


def searched(line: LineSearch) -> str:
    """In words."""
    step_map, whole = line.map, tuple(line.grid[0, [0, -1]].tolist())
    name, clear = step_map.system.state[0].symbol, cleared(line)
    state = quick_function(step_map.chart.state[name])

    def listed(*stretches: tuple[float, ...]) -> str:
        """An end inside the scan is rounded inward, since a point may lie just past it."""
        u = np.ravel(stretches)
        ends = sorted(zip(state(step_map.inputs([line.coordinate(0, u)], {})), u, strict=True))
        for digits in range(2, 16):
            contexts = [Context(digits, way) for way in (ROUND_CEILING, ROUND_FLOOR)]
            shown = [
                x if place in whole else contexts[i % 2].create_decimal_from_float(x)
                for i, (x, place) in enumerate(ends)
            ]
            texts = [f"{float(x):.{digits}g}" for x in shown]
            if all(float(a) < float(b) for a, b in pairwise(texts)):
                break
        pairs = zip(texts[::2], texts[1::2], strict=True)
        return ", and ".join(f"from {a} to {b}" for a, b in pairs)

    where = f" on {step_map.chart.line}," if step_map.chart.line else ""
    said = f"All{where} with {name.name} {listed(whole)}"
    if clear == [whole]:
        said += ". Enclosures show that none is missing there."
    elif widest := sorted(clear, key=lambda ends: ends[0] - ends[1])[:3]:
        said += f" that a scan finds. Enclosures show that none is missing {listed(*widest)}; "
        said += "the rest was not cleared."
    else:
        said += " that a scan finds. No stretch was cleared by enclosures."
    if clear != [whole] and np.isnan(line.drifts).any():
        said += " The step could not be evaluated on part of that range."
    if step_map.is_capped:
        said += " None lies higher, since a Bayes-optimal error is at most rho."
    return said


def cleared(line: LineSearch) -> list[Stretch]:
    """For a fixed amount of work. What is cheapest to prove comes first: the widest stretches of a
    rising map, and otherwise those nearest to a fixed point."""
    step_map, (low, high) = line.map, line.grid[0, [0, -1]].tolist()
    roots = [line.straightened(0, float(root.at[0])) for root in line.roots[0]]

    def entry(a: float, b: float) -> tuple[float, float, float]:
        distance = min(max(a - u, u - b, 0) for u in roots or [(low + high) / 2])
        return a - b if step_map.is_rising else distance, a, b

    firsts = (
        _leaps_apart(line, roots) if step_map.is_rising else np.linspace(low, high, 24).tolist()
    )
    heapify(todo := [entry(*pair) for pair in pairwise(firsts)])
    done, work = [], _budget(step_map)
    # A box that is far too wide is the dearest to refute, so each follows its neighbour's width.
    widths: dict[float, float] = {}
    while todo and work > 0:
        _, a, b = heappop(todo)
        ends, known = line.coordinate(0, np.array([a, b])).tolist(), sum(a <= u < b for u in roots)
        is_clear = False
        if step_map.is_rising and not known:
            if way := _way_across(line, a, b):
                work, is_clear = work - _POINT, _proved(_leaps, step_map, *ends[::way])
        elif step_map.is_rising:
            if known == 1 and b - a < _WIDEST:
                work, is_clear = work - 1, _proved(_has_no_other, step_map, *ends, known)
        elif known < 2 and b - a < max(1, _GROWTH * max(widths.get(a, 0), widths.get(b, 0))):
            work, is_clear = work - 1, _proved(_has_no_other, step_map, *ends, known)
        if is_clear:
            done.append((a, b))
            widths[a] = widths[b] = b - a
        elif b - a > _FINEST:
            work -= _POINT / 100  # so that it ends where nothing is worth trying
            cut = a + 0.48 * (b - a)  # so that a point at a round number is not on a cut
            heappush(todo, entry(a, cut))
            heappush(todo, entry(cut, b))
    merged: list[Stretch] = []
    for a, b in sorted(done):
        merged.append((merged.pop()[0] if merged and merged[-1][1] == a else a, b))
    return merged


def _budget(step_map: StepMap) -> float:
    means = sp.Tuple(*step_map.formulas.definitions.values()).atoms(Expect)
    parts = [len([*varying_parts(mean.integrand, mean.variables)]) for mean in means]
    boxes = _MOST_BOXES[min(step_map.formulas.formulas.dimensions, 2)] if step_map.partials else 0
    return boxes * (_SMALL / max([_SMALL, *parts])) ** 2


def _leaps_apart(line: LineSearch, roots: list[float]) -> list[float]:
    """Cuts between which the scan shows one step to lead across, and a box round each root."""
    low, high = line.grid[0, [0, -1]].tolist()
    widths = [min(_WIDEST, _PER_MARGIN * abs(1 - root.slope)) for root in line.roots[0]]
    boxes = [u + side * w for u, w in zip(roots, widths, strict=True) for side in (-0.45, 0.45)]
    ends = np.clip([low, *boxes, high], low, high)
    cuts = set(ends.tolist())
    for a, b in ends.reshape(-1, 2).tolist():
        u = a if _step(line, (a + b) / 2) > 0 else b
        way = 1 if u == a else -1
        while a <= u <= b:
            cuts.add(u)
            u += way * max(_SHORT, way * _step(line, u))
    return sorted(cuts)


def _step(line: LineSearch, u: float) -> float:
    """Less a margin for the interpolation."""
    drift = np.interp(u, line.grid[0], line.drifts[0])
    return _SURE * 2 * atanh(min(max(drift, -FULL), FULL)) if np.isfinite(drift) else 0.0


def _way_across(line: LineSearch, a: float, b: float) -> int:
    """1 if the scan shows that one step leads from a past b, -1 if from b past a, and else 0."""
    return 1 if a + _step(line, a) >= b else -1 if b + _step(line, b) <= a else 0


def _proved(test: Callable[..., bool], step_map: StepMap, *args: float) -> bool:
    with (
        suppress(ComputationError),
        running(PROOF_ONLY),
        collecting() as doubts,
        step_map.k.precision(64),
    ):
        return test(step_map, *args) and not doubts
    return False


def _motion(step_map: StepMap, x: Number, accuracy: Accuracy) -> Number:
    (name,), given = step_map.images, step_map.inputs([x], {})
    return step_map.formulas.evaluator.settled(given.copy, [name], accuracy)[name] - x


def _leaps(step_map: StepMap, start: float, end: float) -> bool:
    """A rising map that takes one end past the other does so with every point between. Upward
    the image's reciprocal shows it, for which a bound will do."""
    formulas = step_map.toward_high if end > start else step_map.formulas
    (name,), given = step_map.images, step_map.inputs([arb(start)], {})
    for accuracy in _IMAGES:
        value = formulas.evaluator.settled(given.copy, [name], accuracy)[name]
        if is_signed(excess := (value * end if end > start else value / end) - 1):
            return excess < 0
    return False


def _has_no_other(step_map: StepMap, low: float, high: float, known: int) -> bool:
    """The step moves every point of the stretch, or its motion is monotone, and so has no zero but
    a known one."""

    def motion(x: float) -> Number:
        return _motion(step_map, arb(x), _MOTION)

    box, centre = arb(low).union(arb(high)), (low + high) / 2
    if not known and is_signed(_motion(step_map, box, _BOX)):
        return True
    slope = on_balls(step_map, [box], _BOX)[1][0, 0] - 1
    if not known and is_signed(motion(centre) + slope * (box - centre)):
        return True
    return is_signed(slope) and bool(known or motion(low) * motion(high) > 0)
