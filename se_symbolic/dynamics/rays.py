"""The direction in which an orbit meets the state 0, where the step there has no Jacobian."""

import mpmath

from se_symbolic.dynamics.newton import Newton
from se_symbolic.dynamics.step_map import ROUGH, Parameters, StepMap, Vector
from se_symbolic.errors import ComputationError
from se_symbolic.numerics.precision import Accuracy

_FIRST = 2.0**-8  # a ray beside that of no overlap, as the overlap over the deviation
_LEAP = 1e6  # a growth of the variance which shows that the step does not scale with the state
_TURNS, _STILL = 300, 1e-3  # steps toward a ray, and the relative turn at which Newton takes over
_STEADY = 1e-6  # the relative change of a factor from step to step


def ray_from_zero(
    step_map: StepMap, variance: mpmath.mpf, parameters: Parameters, accuracy: Accuracy
) -> Vector:
    """A point of it, for an orbit that starts with a vanishing overlap."""
    unit = mpmath.sqrt(variance)

    def turned(ray: mpmath.mpf, accuracy: Accuracy) -> mpmath.mpf:
        overlap, after = step_map.image([ray * unit, variance], parameters, accuracy)
        return abs(overlap) / mpmath.sqrt(after) if after > 0 else mpmath.mpf(0)

    if step_map.image([_FIRST * unit, variance], parameters, ROUGH)[1] > _LEAP * variance:
        return _from_the_bayes_line(step_map, variance, parameters, accuracy)
    before, ray = mpmath.mpf(_FIRST), turned(mpmath.mpf(_FIRST), ROUGH)
    if ray <= before:
        return [mpmath.mpf(0), variance]
    for _ in range(_TURNS):
        before, ray = ray, turned(ray, ROUGH)
        if abs(ray - before) < _STILL * ray:
            break
    (ray,) = Newton([ray], [ray]).solve(
        lambda x: [turned(x[0], accuracy) / x[0] - 1], [accuracy.bits - 8]
    )
    return [ray * unit, variance]


def _from_the_bayes_line(
    step_map: StepMap, variance: mpmath.mpf, parameters: Parameters, accuracy: Accuracy
) -> Vector:
    """Where only the correlation counts, as for a posterior mean."""
    orbit = [[variance, variance]]
    for _ in range(3):
        orbit.append(step_map.image(orbit[-1], parameters, accuracy))
    a, b, c = (state[1] for state in orbit[1:])
    if not abs(a * c - b * b) < _STEADY * b * b:
        raise ComputationError("The step has no multiplier at the state 0. Use evolve.")
    return orbit[1]
