"""Noiseless AMP with the soft threshold recovers the signal when the multiplier at v = 0 is below
1. That multiplier is a risk over delta, so the least risk is the least delta."""

import matplotlib.pyplot as plt

import se_symbolic as se

AMPLE = 10  # a delta at which v = 0 is reached for every alpha
model = se.amp("soft(x, alpha*tau)", prior="bernoulli_gaussian(density)", delta=AMPLE)
best = {
    density: se.tune(
        model,
        parameters={"density": density},
        vary="alpha",
        between=(0.05, 3),
        minimize="multiplier",
        digits=8,
    )
    for density in (0.005, 0.03, 0.1, 0.2, 0.35, 0.55, 0.8)
}
curve = {density: AMPLE * float(found.reached.multiplier) for density, found in best.items()}
for density, delta in curve.items():
    print(f"density {density}: minimax alpha {float(best[density].value):.6f}, delta {delta:.6f}")

# The same point, found as a threshold in delta.
parameters = {"density": 0.1, "alpha": float(best[0.1].value)}
threshold = se.threshold(model, parameters=parameters, vary="delta", between=(0.2, 0.5), digits=8)
print(threshold)

figure, axes = plt.subplots(figsize=(4.2, 3.4), layout="constrained")
axes.plot(curve.values(), [density / delta for density, delta in curve.items()], "o-")
axes.set(xlabel=r"$\delta = m/n$", ylabel="non-zeros per measurement", xlim=(0, 1), ylim=(0, 1))
figure.savefig("where_is_the_donoho_tanner_curve.png", dpi=130)
