"""Whether an integral converges at a pole or a cusp, and how near to it quadrature must go."""

from collections.abc import Sequence
from functools import partial
from math import inf
from typing import NamedTuple

from se_symbolic.numerics.arithmetic import Arithmetic, Number, Size
from se_symbolic.numerics.failures import Divergent, OutOfReach, Undefined
from se_symbolic.numerics.mesh import LEVEL_BITS, SAMPLE_BITS, Mesh, falls

_DEEPEST = 40  # halvings of the distance, for each bit that is wanted
_SHALLOWEST = 24  # halvings, before which no part counts as negligible
_SHARP_BITS = 8  # that a value must keep, and by which a negligible part is below its tolerance
_SURE_BITS = 400  # past which more precision is not expected to change the picture


class Approach(NamedTuple):
    nearest: int  # log2 of the distance
    left: list[Size]  # bounds of the integrals over what lies nearer


def approach(mesh: Mesh, place: int, side: int, tolerances: Sequence[Size]) -> Approach:
    """Follow distance times value inward, until it is negligible or rounding errors swamp it."""
    k, centre = mesh.k, mesh.breaks[place][0]
    rooms = [abs(edge - place) for edge in mesh.edges if edge != place]
    rooms += [max(abs(bend - place), width) for bend, width in mesh.bends]
    scale = min([mesh.one, *rooms]).bit_length() - mesh.point - 2

    def moments(depth: int, bits: int) -> Sequence[Number]:
        offset = k.exact(side, scale - depth)
        return mesh.f(centre + offset, offset, bits)

    trail: list[tuple[int, list[Size]]] = []
    depth = 2
    while depth < _DEEPEST * mesh.bits:
        values = moments(depth, SAMPLE_BITS)
        masses = [k.size(value) + mesh.weight(place) for value in values]
        if (
            inf in masses
            or trail
            and any(map(partial(_is_swamped, k), values, masses, trail[-1][1]))
        ):
            break
        trail.append((depth, masses))
        enough = [e - _SHARP_BITS for e in map(min, tolerances, trail[0][1])]
        if depth >= _SHALLOWEST and all(
            m == -inf or m < e for m, e in zip(masses, enough, strict=True)
        ):
            break
        depth += max(4, depth // 3)
    if len(trail) < 3:
        why = "is not a real number" if inf in masses else "cannot be evaluated"
        raise Undefined(f"{why} near a singular point")
    (middle, before), (depth, masses) = trail[len(trail) // 2], trail[-1]
    level = [i for i, mass in enumerate(masses) if -inf < before[i] < mass + 2]
    if not level:
        return Approach(scale - depth, [mass + (depth - middle).bit_length() for mass in masses])
    if depth - middle < 16:
        raise Undefined("cannot be evaluated near a singular point")
    is_precise = k.context.prec > _SURE_BITS
    probes = [moments(depth // 2 - n * (depth // 12), LEVEL_BITS + _SHARP_BITS) for n in (2, 1, 0)]
    if all(falls(*[probe[i] for probe in probes]) for i in level):
        if is_precise or depth > _SURE_BITS:
            raise OutOfReach("Near a singular point the integral converges too slowly, if at all.")
        raise Undefined("cannot be evaluated near a singular point")
    # More precision may show that a divisor only comes near 0.
    failure = Divergent if centre.rad().is_zero() or is_precise else Undefined
    raise failure("diverges at a singular point, or converges only nearer than any probe")


def _is_swamped(k: Arithmetic, value: Number, mass: Size, last: Size) -> bool:
    """Whether rounding errors keep it from falling."""
    return k.error(value) > k.middle(value) - _SHARP_BITS and mass > last - 4
