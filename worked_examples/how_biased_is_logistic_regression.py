"""With one feature for ten samples, maximum likelihood inflates every coefficient by 17 %.

These are the Sur-Candes equations, whose published solution is 1.1678, 3.3466 and 0.9605.
"""

import se_symbolic as se

logistic = se.custom(
    """
    A = sqrt(gamma2)*W
    S = sigmoid(prox(lam*softplus(u), u, sqrt(kappa)*sigma*W2 - alpha*A))
    spread = E(2*sigmoid(A)*(lam*S)**2)
    tilt = E(sigmoid(A)*A*lam*S)
    response = E(2*sigmoid(A)/(1 + lam*S*(1 - S)))
    """,
    assume=["sigma > 0", "lam > 0"],
    parameters={"kappa": 0.1, "gamma2": 5},
)
solution = se.solve(
    logistic,
    vary={"alpha": 1.1, "sigma": 3, "lam": 1},
    so_that=["kappa**2*sigma**2 = spread", "tilt = 0", "response = 1 - kappa"],
    digits=6,
)
print(solution)
assert [round(float(value), 4) for value in solution.values.values()] == [1.1678, 3.3466, 0.9605]
