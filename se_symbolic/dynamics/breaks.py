"""Where a map of one variable kinks or jumps, for many parameters at once."""

import numpy as np

from se_symbolic.dynamics.scan import Scan

_PARTS, _ROUNDS = 32, 9  # a cell of the scan is cut so often, down to float64's own spacing


def breaks(scan: Scan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their owners, and a place just before and just after each. A guard is seen where it has
    opposite signs at the ends of a cell."""
    step_map, grid = scan.map, scan.grid
    if not step_map.guards:
        return np.zeros(0, int), np.zeros(0), np.zeros(0)

    def signs(owner: np.ndarray, u: np.ndarray) -> np.ndarray:
        return np.sign(step_map.guarded.plain(scan.inputs(owner, u), list(step_map.guards)))

    first = signs(np.arange(scan.count)[:, None], grid)
    guard, owner, cell = np.nonzero(first[..., :-1] * first[..., 1:] < 0)
    a, b, sign = grid[owner, cell], grid[owner, cell + 1], first[guard, owner, cell]
    every = np.arange(len(owner))
    for _ in range(_ROUNDS if owner.size else 0):
        u = np.linspace(a, b, _PARTS + 1, axis=1)
        own = signs(owner[:, None], u)[guard, every] * sign[:, None]
        # The places are off a 0 of the guard, at which either side's formula may hold.
        after = np.argmax(own < 0, axis=1)
        before = np.argmin(own > 0, axis=1) - 1
        a, b = u[every, before], u[every, after]
    return owner, a, b
