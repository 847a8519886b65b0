"""Parameter values at which the point of least potential changes branch."""

from collections.abc import Iterator
from contextlib import suppress

import mpmath

from se_symbolic.dynamics.arcs import Arc
from se_symbolic.dynamics.bifurcations import Equation
from se_symbolic.dynamics.branch import Branch, finer
from se_symbolic.dynamics.continuation import Station
from se_symbolic.dynamics.newton import Newton
from se_symbolic.dynamics.potentials import least, potential_at
from se_symbolic.dynamics.search import with_all_points
from se_symbolic.dynamics.step_map import ROUGH, Attractor, Parameters, Vector
from se_symbolic.dynamics.survey import Sample, Survey
from se_symbolic.dynamics.thresholds import Event, Explanation
from se_symbolic.errors import ComputationError
from se_symbolic.numerics.precision import Accuracy


class OptimalSurvey(Survey):
    """Its samples hold the point of least potential, in place of the one that is reached."""

    subject = "the point of least potential"

    @property
    def has_own_start(self) -> bool:
        return False

    def is_seeded_beside(self, sample: Sample) -> bool:
        return False  # no start decides which point is optimal

    def attractors(self, parameters: Parameters, count: int) -> list[Attractor]:
        found = with_all_points(self.map, parameters, count)
        optimal = least(self.map, [(a.point, points) for a, points in found], parameters)
        return [
            Attractor("failed", reason=str(best))
            if isinstance(best, ComputationError)
            else Attractor("fixed point", best)
            if best
            else reached
            for (reached, _), best in zip(found, optimal, strict=True)
        ]


class Crossings(Explanation):
    def events(self, before: Station, after: Station) -> Iterator[Event]:
        """Another point has a lower potential before a branch comes to its fold."""
        if before.tangent[-1] * after.tangent[-1] >= 0:
            yield from super().events(before, after)

    def leap(self, a: Sample, b: Sample, arcs: list[Arc], is_last: bool) -> Event | None:
        """Once both branches span the gap, their potentials meet within it."""
        if is_last or all(arc.arrives for arc in arcs):
            with suppress(ComputationError):
                equation = self.crossing(a, b)
                slack = 1e-8 * self.scale(b.value)
                if a.value - slack <= (value := float(equation(ROUGH))) <= b.value + slack:
                    return Event("crossing", value, equation)
        if is_last:
            raise ComputationError(
                f"The point of least potential changes between {self.name} = {a.value:.7g} and "
                f"{b.value:.7g}, but no two potentials were found to meet there. Try a sweep."
            )
        return None

    def crossing(self, a: Sample, b: Sample) -> Equation:
        points = [sample.attractor.point for sample in (a, b)]
        if None in points:
            raise ComputationError("There is no fixed point on one side.")
        branches = [Branch(self.map, point) for point in points if point]
        middle = (a.value + b.value) / 2
        newton = Newton([middle], [self.scale(middle)])

        def equation(accuracy: Accuracy) -> mpmath.mpf:
            def residual(unknowns: Vector) -> Vector:
                parameters, exact = {self.name: unknowns[0]}, finer(accuracy, 4)
                first, second = (potential_at(branch, parameters, exact) for branch in branches)
                return [first.value - second.value]

            return newton.solve(residual, [accuracy.bits - 10])[0]

        return equation
