"""The direction in which an orbit meets an edge, where the step there has no Jacobian."""

from itertools import pairwise

import mpmath

from se_symbolic.dynamics.newton import Newton
from se_symbolic.dynamics.step_map import LOW, ROUGH, Parameters, StepMap, Vector
from se_symbolic.errors import ComputationError
from se_symbolic.numerics.precision import Accuracy

_FIRST = 2.0**-8  # a ray beside that of no overlap, as the overlap over the deviation
_LEAP = 1e6  # a growth of the variance which shows that the step does not scale with the state
_TURNS, _STILL = 300, 1e-3  # steps toward a ray, and the relative turn at which Newton takes over
_STEADY = 1e-6  # the relative change of a factor from step to step
_PATIENCE = 60  # steps in which that change must halve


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


def askew(at: Vector, edges: tuple[int, ...], share: float = 1) -> Vector:
    """Beside a point near an edge, in another direction from that edge."""
    deviation = mpmath.sqrt(next(x**-edge for x, edge in zip(at, edges, strict=True) if edge))
    return [
        x * (1 + share * i) if edge else x + share * deviation / (i + 1)
        for i, (x, edge) in enumerate(zip(at, edges, strict=True))
    ]


def factor_beside(
    step_map: StepMap,
    at: Vector,
    edges: tuple[int, ...],
    parameters: Parameters,
    accuracy: Accuracy,
) -> mpmath.mpf:
    """By which an orbit beside a custom point nears its first lower edge in a step, once it has
    turned to its ray. How the other variables scale with that one is unknown, so it iterates."""
    lead, before = edges.index(LOW), mpmath.inf
    if not any(x for x, edge in zip(at, edges, strict=True) if not edge):
        at = [x**4 if edge == LOW else x for x, edge in zip(at, edges, strict=True)]  # room to grow
    orbit, factors = [askew(at, edges, _FIRST)], [mpmath.inf]
    while 0 < (here := orbit[-1])[lead] < mpmath.ldexp(1, -accuracy.bits // 2):
        inner = [mpmath.mag(x) for x, edge in zip(here, edges, strict=True) if x and not edge]
        bits = accuracy.bits + max([0, *[size - mpmath.mag(here[lead]) // 2 for size in inner]])
        with mpmath.workprec(bits + 32):
            orbit.append(step_map.image(here, parameters, Accuracy(bits + 8, accuracy.variant)))
        factors.append(factor := orbit[-1][lead] / here[lead])
        change = max(abs(factor - other) for other in factors[-3:]) / (factor + 1)
        if change < mpmath.ldexp(1, -accuracy.bits):
            moves = [mpmath.norm(mpmath.matrix(b) - mpmath.matrix(a)) for a, b in pairwise(orbit)]
            if factor < 1 - _STEADY and moves[-1] > moves[-2]:  # another variable leaves
                break
            return factor
        if len(orbit) % _PATIENCE == 0:
            if 2 * change > before:
                break
            before = change
    raise ComputationError("The step has no multiplier on the edge of its domain. Use evolve.")
