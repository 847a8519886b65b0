"""E tanh(s W + 1/2)**2 in float64 for 2000 values of s, beside a loop of scipy.integrate.quad."""

import math

import numpy as np
from scipy.integrate import quad
from timing import fresh

import se_symbolic as se

SPREADS = np.geomspace(0.01, 100, 2000)


def by_hand():
    def mean(s):
        def integrand(w):
            return math.tanh(s * w + 0.5) ** 2 * math.exp(-w * w / 2)

        points = [w for x in (-20, 0, 20) if abs(w := (x - 0.5) / s) < 12]
        return quad(integrand, -12, 12, points=points, epsabs=0, epsrel=1e-12)[0]

    return np.array([mean(s) for s in SPREADS]) / math.sqrt(2 * math.pi)


def ours():
    return se.lambdify(se.expect("tanh(x)**2", mean=0.5, variance="s**2"))(SPREADS)


def main():
    (slow, expected, _), (took, found, _) = fresh(by_hand), fresh(ours)
    np.testing.assert_allclose(found, expected, rtol=1e-11)
    print(f"scipy {slow:.2f} s, se-symbolic {took:.2f} s ({slow / took:.1f} times)")
