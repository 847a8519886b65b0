"""The float64 quadrature: its panels, and the bounds of its errors."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

import se_symbolic as se
from se_symbolic.dynamics.step_map import StepMap
from se_symbolic.numerics.float_panels import REACH, panels
from se_symbolic.numerics.vectorised import VALUE, Vectorised

x = sp.Symbol("x", real=True)


@pytest.mark.parametrize("is_half", [False, True])
def test_panels_tile_the_line_and_shrink_toward_each_bend(is_half):
    rng, count = np.random.default_rng(0), 40
    centres = rng.normal(size=(3, count)) * 10.0 ** rng.integers(-3, 3, (3, count))
    widths, breaks = 10.0 ** rng.uniform(-9, 2, (3, count)), rng.normal(0, 20, (2, count))
    centres[0, ::5], widths[1, ::7], breaks[0, ::3] = np.nan, np.inf, np.nan
    with np.errstate(all="ignore"):
        owner, low, high = panels(breaks, centres, widths, is_half)
    for k in range(count):
        a, b, start = low[owner == k], high[owner == k], 0 if is_half else -REACH
        assert (a[0], b[-1]) == (start, REACH) and (a[1:] == b[:-1]).all()
        assert {c for c in breaks[:, k] if start < c < REACH} <= set(a)
        for centre, width in zip(centres[:, k], widths[:, k], strict=True):
            room = np.maximum(np.maximum(a - centre, centre - b), width)
            assert not (b - a > 1.6 * room * np.where((abs(a) < 32) == (abs(b) < 32), 1, 2)).any()


def test_a_rising_function_bounds_an_argument_that_has_few_digits():
    at = np.array([-1e6, -30.0, 3.0])
    for function, exact in ((sp.exp, mp.exp), (sp.tanh, mp.tanh), (sp.sin, mp.sin)):
        (values,), (errors,) = Vectorised({VALUE: function(x)}).bounded(
            {x: at}, [VALUE], {x: abs(at) / 3}
        )
        for u, value, error in zip(at, values, errors, strict=True):
            assert all(abs(exact(u * k / 30) - value) <= error for k in range(20, 41))
        assert (errors[0] < 1e-15) == (function is not sp.sin)


def test_the_error_of_a_mixture_keeps_its_digits_at_little_noise():
    """As the noise vanishes, the error tends to it times the mass of the continuous part."""
    prior = "gaussian_mixture([(0.7, 0, 0), (0.2, 1, 0.01), (0.1, -2, 1)])"
    step = StepMap(se.amp("mmse", prior=prior, delta=1))
    (value,), (error,) = step.formulas.bounded(step.inputs([1e-26], {}), step.images)
    assert abs(value / 0.3e-26 - 1) < 1e-10 and error < 1e-14 * value
