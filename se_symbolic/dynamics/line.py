"""Where the trajectory of a map of one variable goes, for many parameters at once."""

import numpy as np

from se_symbolic.dynamics.brackets import MOST_ROOTS
from se_symbolic.dynamics.orbits import DIVERGING, NO_VALUE, ON_A_CONTINUUM, TAIL, unsettled
from se_symbolic.dynamics.scan import ACCURACY
from se_symbolic.dynamics.step_map import (
    HIGH,
    LOW,
    Attractor,
    Point,
)
from se_symbolic.dynamics.zeros import Zeros

_ITERATIONS = 600
TOUCHING = (
    "Two fixed points all but meet, or one lies at a jump, and float64 cannot tell if they exist. "
    "Use threshold or evolve."
)
_CROWDED = (
    f"There are more than {MOST_ROOTS} fixed points, as for a periodic map. Bound the state with "
    "assume, or use evolve."
)
_SWING = 1e-6  # the least growth in two steps that is not rounding


class LineSearch(Zeros):
    """The drift tells where a monotone orbit ends. Any other is iterated."""

    @np.errstate(all="ignore")
    def attractors(self) -> list[Attractor]:
        every = np.arange(self.count)
        u = self.straightened(every, self.map.first(self.parameters, self.count)[0])
        attractors = self._monotone(every, u)
        todo = np.array([k for k in every if attractors[k] is None], int)
        if todo.size:
            orbit = [u[todo]]
            for turn in range(_ITERATIONS):
                inside = (orbit[-1] > self.grid[todo, 0]) & (orbit[-1] < self.grid[todo, -1])
                orbit.append(orbit[-1].copy())
                orbit[-1][inside] = self.advanced(todo[inside], orbit[-1][inside])
                if (
                    turn > 2
                    and not (np.abs(orbit[-1] - orbit[-2])[np.isfinite(orbit[-1])] > 1e-4).any()
                ):
                    break
            tails = np.array(orbit[-TAIL:]).T
            for k, tail, attractor in zip(
                todo, tails, self._monotone(todo, tails[:, -1]), strict=True
            ):
                attractors[k] = attractor or self._oscillating(k, tail)
        return [attractor for attractor in attractors if attractor]

    def _monotone(self, owners: np.ndarray, starts: np.ndarray) -> list[Attractor | None]:
        """The attractor where the orbit cannot jump over the next fixed point in its way."""
        within = np.clip(np.nan_to_num(starts), self.grid[owners, 0], self.grid[owners, -1])
        first = self.drift(owners, within)
        return [self._straight(k, u, d) for k, u, d in zip(owners, starts, first, strict=True)]

    def _straight(self, k: int, u: float, drift: float) -> Attractor | None:
        grid, drifts, continua = self.grid[k], self.drifts[k], self.continua(k)
        if self.is_crowded[k]:
            return Attractor("failed", reason=_CROWDED)
        if continua and abs(drift) < 1e-11:
            return ON_A_CONTINUUM
        if np.isinf(u) and np.isnan(drift) and self.map.ends_in_a_point(0, side := int(np.sign(u))):
            # The first step lands on the edge, and the formulas are 0/0 from there on.
            return self._attractor(
                k, Point((float(self.coordinate(k, grid[min(0, -side)])),), (side,), 0.0)
            )
        if np.isnan(u) or np.isnan(drift):
            return Attractor("failed", reason=NO_VALUE)
        side = HIGH if drift > 0 else LOW
        if np.isinf(u) and (edge := self.edge(k, int(np.sign(u)))):
            return self._attractor(k, edge)
        for root in self.roots[k]:
            if abs(self.straightened(k, root.at[0]) - u) < 1e-7 and (
                abs(root.slope) < 1 or abs(drift) < 1e-14
            ):
                return self._attractor(k, root)
        ahead = [
            root
            for root in self.roots[k][::side]
            if side * (self.straightened(k, root.at[0]) - u) > 0
        ]
        end = self.straightened(k, ahead[0].at[0]) if ahead else side * np.inf
        still = [ends[::side][1] for ends in continua[::side]]  # where each one ends
        still = [place for place in still if side * (place - u) > 0 < side * (end - place)]
        end = still[0] if still else end
        if any(side * (place - u) > 0 < side * (end - place) for place in self.touches[k]):
            return Attractor("failed", reason=TOUCHING)
        on_the_way = (side * (grid - u) > 0) & (side * (end - grid) > 0)
        steps = np.append(drifts[on_the_way], drift)
        if np.isnan(steps).any():
            return Attractor("failed", reason=NO_VALUE)
        if (side * steps < 0).any():
            return None
        if ahead and any(side * (place - u) > 0 < side * (end - place) for place in self.jumps[k]):
            return None
        room = np.tanh(side * (end - np.append(grid[on_the_way], u)) / 2)
        is_short = (side * steps <= room + 1e-9).all()
        if still:
            return ON_A_CONTINUUM if is_short else None
        if ahead:
            return self._attractor(k, ahead[0]) if is_short and ahead[0].slope > -1e-6 else None
        edge = self.edge(k, side)
        return self._attractor(k, edge) if edge else None

    def _oscillating(self, k: int, tail: np.ndarray) -> Attractor:
        """Two steps must lead toward a stable point, all the way in from the orbit."""
        for root in self.roots[k]:
            centre = self.straightened(k, root.at[0])
            u = centre + (tail[-1] - centre) * 0.6 ** np.arange(12)
            if abs(root.slope) < 1 and np.isfinite(u).all():
                later = self.advanced(np.array(k), self.advanced(np.array(k), u))
                before, after = np.abs(u - centre), np.abs(later - centre)
                # Where two steps are the identity, as for 1/x, the orbit gets no nearer.
                is_nearer = before[0] < _SWING or after[0] < before[0] * (1 - ACCURACY)
                if is_nearer and (after < before + 1e-8).all():
                    return self._attractor(k, root)
        if np.isnan(tail).any():
            return Attractor("failed", reason="The trajectory leaves its domain.")
        if self._swings_outward(k, tail):
            return DIVERGING
        return unsettled(tail[:, None])

    def _swings_outward(self, k: int, tail: np.ndarray) -> bool:
        """Whether two steps lead further out, from the orbit and from everywhere beyond it."""
        u, grid = tail[-1] if self.is_signed else tail[-2:].max(), self.grid[k]
        side = LOW if u < (0 if self.is_signed else grid[0]) else HIGH
        if self.map.ends_in_a_point(0, side):
            return False
        beyond = np.append(grid[side * (grid - u) > 0], np.clip(u, grid[0], grid[-1]))
        owner = np.array(k)
        # The orbit is tried alone first, since in a cycle that spares the rest.
        return all(
            (side * (self.advanced(owner, self.advanced(owner, x)) - x) > _SWING).all()
            for x in (beyond[-1:], beyond)
        )

    def _attractor(self, k: int, point: Point) -> Attractor:
        (edge,), roots = point.edges, self.roots[k]
        outcome = "diverged" if edge and not self.map.ends_in_a_point(0, edge) else "fixed point"
        return Attractor(
            outcome, point, branch=(edge,) if edge else (0, roots.index(point), len(roots))
        )
