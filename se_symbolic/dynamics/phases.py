"""The easy, hard and impossible regions of a sweep."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any

Place = tuple[Any, ...]
_TIE = 1e-6  # relative; an uninformative branch has the same error everywhere


def phases(
    axes: Sequence[Sequence[Any]],
    is_optimal: Mapping[Place, bool],
    errors: Mapping[Place, Any],
    boundary: Collection[tuple[Place, Place]],
) -> dict[Place, str]:
    """It is hard where the point reached is not the optimal one. Elsewhere the nearest change along
    a line of the grid decides: it is easy on the better side of a change of branch, and impossible
    on the worse side of that or of a hard place. With no change in sight there is no phase."""
    cuts = {frozenset(pair) for pair in boundary}
    nearest = {place: (0, "hard") for place, is_best in is_optimal.items() if not is_best}

    def change(here: Place, there: Place) -> str | None:
        is_cut, is_beside_hard = frozenset((here, there)) in cuts, not is_optimal[there]
        if not (here in errors and there in errors):
            return "easy" if is_cut and is_beside_hard else None
        if is_cut:
            return "easy" if errors[here] < errors[there] else "impossible"
        # A smaller error may lie past a jump that is too small for the boundary.
        is_no_better = errors[here] >= (1 - _TIE) * errors[there]
        return "impossible" if is_beside_hard and is_no_better else None

    for i, way in product(range(len(axes)), (1, -1)):
        grids = [sorted(axis)[::way] for axis in axes]
        previous = dict(zip(grids[i][1:], grids[i], strict=False))
        behind: dict[Place, tuple[int, str]] = {}  # the distance to a change, and what it decides
        for here in filter(is_optimal.get, product(*grids)):
            there = (*here[:i], previous.get(here[i]), *here[i + 1 :])
            if there in is_optimal and (phase := change(here, there)):
                behind[here] = 0, phase
            elif there in behind and frozenset((here, there)) not in cuts:
                behind[here] = behind[there][0] + 1, behind[there][1]
        for place, found in behind.items():
            nearest[place] = min(found, nearest.get(place, found))
    return {place: phase for place, (_, phase) in nearest.items()}
