"""Without noise, a signal is determined once there are as many measurements as it has entries that
are not 0. AMP needs more, and between the two thresholds lies the hard phase.

At a density of 0.2 Tree-AMP publishes 0.356 for AMP, bisected to 0.001. It stands in its file
examples/glm/data/cs_critical_lines.csv.
"""

import se_symbolic as se

model = se.amp("mmse", prior="bernoulli_gaussian(density)")
search = {"parameters": {"density": 0.2}, "vary": "delta", "between": (0.1, 0.6), "digits": 10}
possible, easy = (se.threshold(model, optimal=optimal, **search) for optimal in (True, False))
print(possible, easy, sep="\n\n")
assert round(float(possible.value), 9) == 0.2 and abs(easy.value - 0.356) < 0.001

diagram = se.sweep(model, vary=["density=0.075:0.825:6", "delta=0.05:0.95:10"])
diagram.figure().savefig("when_is_compressed_sensing_hard.png")
