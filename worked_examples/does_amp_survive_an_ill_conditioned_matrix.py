"""On one matrix of condition number 30, AMP leaves its state evolution and OAMP does not."""

import numpy as np

import se_symbolic as se

m, n, kappa = 1000, 2000, 30
rng = np.random.default_rng(0)
left, right = (np.linalg.qr(rng.standard_normal((size, m)))[0] for size in (m, n))
singular = np.geomspace(1, kappa, m)
A = left * (singular * np.sqrt(n / np.sum(singular**2))) @ right.T  # A^T A has mean eigenvalue 1

problem = {"prior": "bernoulli_gaussian(0.1, 10)", "delta": m / n, "noise": 0.01, "steps": 6}
amp = se.simulate(se.amp("mmse", **problem), matrix=A)
oamp = se.simulate(se.oamp("mmse", spectrum=f"geometric({kappa})", **problem), matrix=A)
print("AMP", amp, "\nOAMP", oamp, sep="\n")
