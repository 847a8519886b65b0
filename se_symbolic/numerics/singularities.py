"""Whether an integral converges at a pole or a cusp, and how near to it quadrature must go."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from se_symbolic.numerics.arithmetic import Size
from se_symbolic.numerics.failures import Divergent, Undefined
from se_symbolic.numerics.mesh import SAMPLE_BITS, Mesh


@dataclass(frozen=True)
class Approach:
    nearest: int  # log2 of the distance
    left: list[Size]  # bounds of the integrals over what lies nearer


def approach(mesh: Mesh, place: int, side: int, tolerances: Sequence[Size]) -> Approach:
    """Follow distance times value inward, until it is negligible or rounding errors swamp it."""
    k = mesh.k
    rooms = [abs(edge - place) for edge in mesh.edges if edge != place]
    rooms += [max(abs(centre - place), width) for centre, width in mesh.bends]
    scale = min([mesh.one, *rooms]).bit_length() - mesh.point - 2
    trail: list[tuple[int, list[Size]]] = []
    depth = 2
    while depth < 40 * mesh.bits:
        values = mesh.f(mesh.breaks[place][0] + k.exact(side, scale - depth), k.one, SAMPLE_BITS)
        factor = scale - depth + mesh.weight(place)
        masses = [k.size(value) + factor for value in values]
        noisy = [k.error(value) > k.middle(value) - 8 for value in values]
        if (
            inf in masses
            or trail
            and any(
                n and m > last - 4 for n, m, last in zip(noisy, masses, trail[-1][1], strict=True)
            )
        ):
            break
        trail.append((depth, masses))
        enough = map(min, tolerances, trail[0][1])
        if depth >= 24 and all(m == -inf or m < e - 8 for m, e in zip(masses, enough, strict=True)):
            break
        depth += max(4, depth // 3)
    if len(trail) < 3:
        raise Undefined("is not a real number near a singular point")
    (middle, before), (depth, masses) = trail[len(trail) // 2], trail[-1]
    if any(-inf < b < m + 2 for m, b in zip(masses, before, strict=True)):
        if depth - middle < 16:
            raise Undefined("cannot be evaluated near a singular point")
        # More precision may show that a divisor only comes near 0.
        sure = mesh.breaks[place][0].rad().is_zero() or k.context.prec > 400
        raise (Divergent if sure else Undefined)(
            "diverges: it is not integrable at a singular point"
        )
    return Approach(scale - depth, [mass + (depth - middle).bit_length() for mass in masses])
