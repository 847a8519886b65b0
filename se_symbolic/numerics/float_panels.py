"""The first panels of the float64 quadrature, for many states at once."""

from collections.abc import Mapping

import numpy as np
import sympy as sp

from se_symbolic.numerics.break_points import BreakFinder
from se_symbolic.numerics.features import FeatureKind
from se_symbolic.numerics.floats import FLOATS

REACH = 37.0  # past it the Gaussian underflows
_HALF_LINE = np.array([0, 2, 4, 6, 8, 10, REACH])
_LINE = np.concatenate([-_HALF_LINE[:0:-1], _HALF_LINE])
_COARSEST = 5  # log2 of the longest cell that is halved. A panel across its end may be two cells
_ROOM = 1.6  # a panel is at most this many times as long as its distance from a bend, or its width
_NEIGHBOURS = np.array([[-1], [0], [1]]) / _ROOM
_RELATIVE, _FINEST = 1e-13, 1e-60  # the shortest panels
_BENT = 1.5  # tanh and its like have bent once their argument has moved this far


def break_points(
    finder: BreakFinder, inputs: Mapping[sp.Expr, np.ndarray], count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `BreakFinder.solved`: the breaks, and the centres and widths of the bends. Each has a
    column for each state, and is not finite where that state has no such point."""
    table = np.empty((3 * len(finder.kinds), count))
    for i, coefficient in enumerate(finder.coefficients(FLOATS, inputs)):
        table[i] = coefficient
    c, b, a = table[::3], table[1::3], table[2::3]
    is_bend, is_break = (
        np.array([own is kind for own in finder.kinds], bool)
        for kind in (FeatureKind.BEND, FeatureKind.BREAK)
    )
    square = b * b - 4 * a * c
    steepness = np.where(a == 0, np.abs(b), np.sqrt(square))
    q = -(b + np.copysign(steepness, b)) / 2
    roots, vertex = np.array([q / a, c / q]), -b / (2 * a)
    around = np.sqrt(np.where(is_bend[:, None], _BENT / np.abs(a), -square / (2 * a) / (2 * a)))
    width = (_BENT / steepness)[is_bend]
    return (
        roots[:, ~is_bend].reshape(-1, count),
        np.concatenate([*roots[:, is_bend], vertex[~is_break]]),
        np.concatenate([width, width, around[~is_break]]),
    )


def panels(
    breaks: np.ndarray, centres: np.ndarray, widths: np.ndarray, is_half: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their owners and ends, in order. They are cut at the breaks, and graded toward the bends."""
    base, count = _HALF_LINE if is_half else _LINE, centres.shape[1]
    outside = np.maximum(base[0] - centres, centres - REACH)
    shortest = np.maximum(
        _ROOM * np.maximum(widths, outside), _RELATIVE * np.abs(centres) + _FINEST
    )
    bend, cuts = _graded(centres.ravel(), shortest.ravel())
    fixed = np.concatenate([base.repeat(count), breaks.ravel()])
    edges = np.concatenate([fixed, *cuts])
    owner = np.concatenate([np.arange(len(fixed)), bend, bend, bend]) % count
    is_inside = (base[0] <= edges) & (edges <= REACH)
    edges, owner = edges[is_inside], owner[is_inside]
    order = np.lexsort((edges, owner))
    edges, owner = edges[order], owner[order]
    is_panel = edges[1:] > edges[:-1]
    return owner[1:][is_panel], edges[:-1][is_panel], edges[1:][is_panel]


def _graded(centres: np.ndarray, shortest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middles of the binary cells that are too long for their distance from a bend, three for
    each length, and whose bend it is. Bends that lie together so share their cuts."""
    levels = np.fmax(_COARSEST - np.floor(np.log2(shortest)), 0).astype(int)
    bend = np.arange(len(levels)).repeat(levels)
    length = np.ldexp(1.0, _COARSEST - np.arange(len(bend)) + (levels.cumsum() - levels)[bend])
    return bend, (np.floor(centres[bend] / length + _NEIGHBOURS) + 0.5) * length
