"""Recover x from y = |A x|. g is divergence-free in the estimate but not in A x, and that Stein
term, the gain, is what carries the signal."""

import se_symbolic as se

model = se.observed(
    f="x",
    g="y*sign(x)",
    channel="abs(z)",
    prior="gaussian",
    delta=3,
    c_f="3/2",
    start={"overlap": 0.3, "sigma2": 1},
    steps=5,
)
run = se.run(model, n=4000, digits=8, plot="does_phase_retrieval_follow_its_prediction.png")
print(run)
