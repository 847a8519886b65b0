"""OAMP detects 16-QAM through an ill-conditioned channel, and makes the predicted errors."""

import numpy as np

import se_symbolic as se

N, NOISE, STEPS = 50_000, 0.015, 4
detector = se.oamp(
    "mmse",
    field="complex",
    prior="qam(16)",
    spectrum="discrete([(1.9, 0.5), (0.1, 0.5)])",
    noise=NOISE,
    steps=STEPS,
    equations="""
    level(u) = (sign(u) + sign(u - 2/sqrt(10)) + sign(u + 2/sqrt(10)))/sqrt(10)
    ser = E(level(re(R)) + 1j*level(im(R)) != X)
    """,
)
predicted = se.evolve(detector, digits=8)

# The textbook error rate of 16-QAM in Gaussian noise.
in_one_part = 1.5 * se.Q(1 / (5 * predicted["tau2"][-1]) ** 0.5)
assert abs(predicted["ser"][-1] / (1 - (1 - in_one_part) ** 2) - 1) < 1e-7

# A receiver of our own, with the derived denoiser. The channel is diag(gains) times the DFT.
rng, functions = np.random.default_rng(0), se.lambdify(detector)
symbols = rng.choice([-3, -1, 1, 3], (N, 2)) @ [1, 1j] / np.sqrt(10)
gains = np.sqrt(rng.permutation(np.resize([1.9, 0.1], N)))
noise = rng.normal(0, np.sqrt(NOISE / 2), (N, 2)) @ [1, 1j]
received, estimate, measured = gains * np.fft.fft(symbols, norm="ortho") + noise, 0 * symbols, []
for t, v in enumerate(map(float, predicted["v"])):
    weights = gains / (gains**2 + NOISE / v)
    residual = received - gains * np.fft.fft(estimate, norm="ortho")
    r = estimate + np.fft.ifft(weights * residual, norm="ortho") / np.mean(weights * gains)
    decided = functions.level(r.real) + 1j * functions.level(r.imag)
    measured.append(np.mean(np.abs(decided - symbols) > 0.1))
    print(f"t = {t}: predicted {float(predicted['ser'][t]):.5f}, measured {measured[-1]:.5f}")
    estimate = functions.f(r, t=t)
