"""Real phase retrieval of a Gaussian signal: where an overlap appears, and where it is perfect."""

import matplotlib.pyplot as plt

import se_symbolic as se

problem = {"f": "mmse", "g": "mmse", "channel": "abs(z)", "prior": "gaussian"}
models = {
    "Gaussian": (se.gamp(**problem), (0.2, 1.8)),
    "orthogonal": (se.observed(**problem, c_f="optimal"), (1.1, 1.8)),
}
thresholds = {}
figure, axes = plt.subplots(figsize=(5, 3.2), layout="constrained")
for name, (model, (low, high)) in models.items():
    weak = se.threshold(model, vary="delta", between=(low, high), digits=10)
    thresholds[name] = weak, *weak.others
    print(
        name, *[f"{found.kind} at {float(found.value):.9f}" for found in thresholds[name]], sep="; "
    )

    curve = se.sweep(model, vary={"delta": (low, high, 48)})
    (line,) = axes.plot(curve["delta"], curve["overlap"], ".", markersize=3, label=name)
    for found in thresholds[name]:
        axes.axvline(float(found.value), color=line.get_color(), linewidth=0.6)
axes.set(xlabel=r"$\delta = m/n$", ylabel="overlap reached")
axes.legend(frameon=False, loc="upper left")
figure.savefig("how_many_measurements_does_phase_retrieval_need.png", dpi=130)
