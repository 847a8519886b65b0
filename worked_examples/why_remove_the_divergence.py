"""State evolution holds for the divergence-free functions, and fails for the functions as given."""

import matplotlib.pyplot as plt
import sympy as sp

import se_symbolic as se

x = sp.Symbol("x")
f, g = 5 * sp.tanh(x), 1.5 * sp.Abs(x)

free = se.run(se.recursion(f, g), n=5000, matrix="dct")
naive = se.simulate(se.recursion(f, g, divergence_free=False), n=5000, matrix="dct")
print(free, naive, sep="\n\n")

figure, panels = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
for axes, title, found in zip(
    panels, ("divergence-free", "naive"), (free.simulation, naive), strict=True
):
    column = [row["sigma2"] for row in found.rows]
    axes.plot([float(s.predicted) for s in column], label="state evolution")
    axes.plot([s.mean for s in column], "o", markersize=4, label="real iteration")
    axes.set(title=f"{title}: {found.verdict}", xlabel="step $t$", ylabel=r"$\sigma_t^2$")
    axes.legend(frameon=False, loc="lower right")
figure.savefig("why_remove_the_divergence.png", dpi=130)
