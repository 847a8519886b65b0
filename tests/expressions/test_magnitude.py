import mpmath as mp
import pytest

from se_symbolic.numerics.arithmetic import arithmetic


@pytest.mark.parametrize("size", [0, 9, 11, 14, 40, 300])
@pytest.mark.parametrize("bits", [40, 200])
def test_the_alternating_series_are_enclosed(bits, size):
    """By partial fractions, each is a difference of polygamma functions."""
    k = arithmetic()

    def alternating(order, x):
        return (mp.psi(order, x / 4 + 0.5) - mp.psi(order, x / 4)) / 4 ** (order + 1)

    for order, name in enumerate(("later_terms", "later_slopes")):
        with mp.workprec(2 * bits + 6 * size):
            x = mp.ldexp(1, size) + 3
            poles = (alternating(order, x - 2) - alternating(order, x + 2)) / 16
            expected = (-1) ** order * (poles + alternating(order + 1, x) / 4)
        with k.precision(bits):
            found = k.functions[name](k.exact(1, size))
            wide = k.functions[name](k.exact(1, size).union(k.exact(7, size - 3)))
        assert wide.contains(k.from_mpf(expected))
        assert found.contains(k.from_mpf(expected))
        assert found.rel_accuracy_bits() > bits - 12
