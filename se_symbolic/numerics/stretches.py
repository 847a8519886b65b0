"""The sum of a smooth term over a long stretch of counts, from the polynomial through a few.

Only whole counts are used, so the term need have no meaning between them.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np
from flint import arb, ctx, fmpq, fmpq_poly

from se_symbolic.expressions.balls import Ball, Size, error, precision, size, widened

_MOST_NODES = 96  # past them halving the stretch gains more
_CONFIRMING = 4  # terms in a row that the polynomial must foresee
_AMPLIFIED = 4  # bits by which interpolation at these nodes may raise the terms' own errors


def interpolated(
    term: Callable[[int], Sequence[Ball]], first: int, length: int, limits: list[Size], bits: int
) -> tuple[list[Ball], list[Size]] | None:
    """The sums, each to its limit or to 2**-bits of itself, and bounds on the sums of the sizes.
    None if the polynomials do not settle."""
    nodes, spread = _nodes(length), length.bit_length()
    rows, differences, foreseen = list[Sequence[Ball]](), list[list[Ball]](), 0
    for node in nodes:
        rows.append(term(first + node))
        with precision(ctx.prec + 4 * len(nodes)):
            misses, divided = zip(*_next(rows[-1], node, nodes, differences), strict=True)
        differences.append(list(divided))
        columns = list(zip(*rows, strict=True))
        sizes = [max(map(size, column)) + spread for column in columns]
        noises = [max(map(error, column)) + spread + _AMPLIFIED for column in columns]
        allowed = list(map(max, limits, [top - bits - 4 for top in sizes], noises))
        is_near = all(size(miss) + spread <= a for miss, a in zip(misses, allowed, strict=True))
        if (foreseen := foreseen + 1 if is_near else 0) == _CONFIRMING:
            with precision(ctx.prec + 4 * len(nodes)):
                sums = [arb(_sum_of_basis(length, i)) for i in range(len(rows))]
                totals = [sum(map(arb.__mul__, sums, d)) for d in zip(*differences, strict=True)]
            return list(map(widened, totals, allowed)), sizes
    return None


def _next(
    values: Sequence[Ball], node: int, nodes: Sequence[int], differences: list[list[Ball]]
) -> Iterator[tuple[Ball, Ball]]:
    """For each value, how far Newton's polynomial so far misses it, and its next coefficient."""
    for i, value in enumerate(values):
        miss, basis = value.mid(), arb(1)
        for earlier, row in zip(nodes, differences, strict=False):
            miss, basis = miss - row[i] * basis, basis * (node - earlier)
        yield miss.mid(), (miss / basis).mid()


@lru_cache(maxsize=2_000)
def _nodes(length: int) -> list[int]:
    """Leja's: each is where the product of the distances from those before it is largest."""
    places = (1 - np.cos(np.linspace(0, np.pi, 8 * _MOST_NODES))) / 2
    counts = sorted({(length - 1) * round(place * 2**52) >> 52 for place in places})
    shares, logs = np.array([count / length for count in counts]), np.zeros(len(counts))

    def chosen() -> Iterator[int]:
        while True:
            yield counts[best := int(np.argmax(logs))]
            with np.errstate(divide="ignore"):
                logs[:] += np.log(np.abs(shares - shares[best]))

    return list(islice(chosen(), min(_MOST_NODES, length // 2)))


@lru_cache(maxsize=20_000)
def _sum_of_basis(length: int, degree: int) -> fmpq:
    """Of Newton's basis polynomial of that degree, over the counts below the length."""
    basis = fmpq_poly(1)
    for node in _nodes(length)[:degree]:
        basis *= fmpq_poly([-node, 1])
    return sum((c * _sum_of_power(length, n) for n, c in enumerate(basis.coeffs())), fmpq(0))


@lru_cache(maxsize=20_000)
def _sum_of_power(length: int, n: int) -> fmpq:
    bernoulli = fmpq_poly.bernoulli_poly(n + 1)
    return (bernoulli(length) - bernoulli(0)) / (n + 1)
