"""Noiseless Bayes-optimal AMP stops at a poor fixed point until that meets an unstable one."""

import se_symbolic as se

model = se.amp("mmse", prior="bernoulli_gaussian(density)")

stuck = se.fixed_points(model, delta=0.3, parameters={"density": 0.2}, digits=8)
print(stuck, end="\n\n")

boundary = {
    density: se.threshold(
        model, parameters={"density": density}, vary="delta", between=(density, 1), digits=10
    ).value
    for density in (0.05, 0.2, 0.5, 0.8)
}
for density, delta in boundary.items():
    print(f"density {density}: delta {float(delta):.10f}")

diagram = se.sweep(model, vary=["density=0.025:0.875:12", "delta=0.05:1:14"])
figure = diagram.figure()
figure.axes[0].plot(
    boundary.keys(), [float(delta) for delta in boundary.values()], "ko", markersize=4
)
figure.savefig("where_does_bayes_optimal_sensing_fail.png")
