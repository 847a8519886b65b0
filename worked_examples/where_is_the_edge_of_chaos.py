"""A deep tanh network is critical where its layers neither stretch nor shrink a gradient.

For a bias variance of 0.05 the published weight variance is 1.76.
"""

import se_symbolic as se

network = se.custom(
    """
    chi = sigma_w2*E(tanh'(sqrt(q)*W)**2)
    q_next = sigma_w2*E(tanh(sqrt(q)*W)**2) + sigma_b2
    """,
    start={"q": 1},
    parameters={"sigma_b2": 0.05},
    notation={"t": r"\ell"},
)
edge = se.solve(network, vary={"sigma_w2": 1.5}, so_that="chi = 1", digits=12)
print(se.latex(network), edge, sep="\n\n")
assert round(float(edge.values["sigma_w2"]), 2) == 1.76
