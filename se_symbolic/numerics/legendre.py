"""Gauss-Legendre rules to any precision, in fixed point."""

from functools import lru_cache

from numpy.polynomial.legendre import leggauss


def _polynomials(x: int, order: int, point: int) -> list[int]:
    """P_0(x) to P_order(x)."""
    values = [1 << point, x]
    for k in range(1, order):
        values.append(((2 * k + 1) * (x * values[k] >> point) - k * values[k - 1]) // (k + 1))
    return values


def watched_degrees(order: int) -> tuple[int, int, int, int]:
    """The Legendre coefficients whose decay gives the error: the last two, and two before."""
    earlier = order - 1 - max(2, order // 4)
    return order - 1, order - 2, earlier, earlier - 1


@lru_cache(maxsize=200)
def rule(order: int, point: int) -> tuple[list[int], list[list[int]]]:
    """The nodes of an even order, and rows: the weights, then these times the watched P_k."""
    ladder = [point]
    while ladder[0] > 100:  # Halley's method triples the digits
        ladder.insert(0, ladder[0] // 3 + 20)
    degrees, nodes, columns = watched_degrees(order), [], []
    for guess in leggauss(order)[0][order // 2 :]:
        x, last = int(guess * 2**60), 60
        for bits in ladder:
            x, last = (x << bits) >> last, bits
            *_, before, value = _polynomials(x, order, bits)
            # P/P' from the recurrence, and P''/2P' from Legendre's equation.
            ratio = (value << bits) // (order * (before - (x * value >> bits)))
            step = ratio * ((1 << bits) - (x * x >> bits)) >> bits
            x -= (step << bits) // (
                (1 << bits) - (ratio * (x - order * (order + 1) * step // 2) >> bits)
            )
        values = _polynomials(x, order, point)
        weight = ((2 << 2 * point) - 2 * x * x << point) // (order * values[-2]) ** 2
        for sign in (1, -1):
            nodes.append(sign * x)
            columns.append([weight, *[sign**k * weight * values[k] >> point for k in degrees]])
    return nodes, [list(row) for row in zip(*columns, strict=True)]
