"""E f(y) f(x) for unit variances and correlation r: the arc-cosine, arcsine and GELU kernels."""

import se_symbolic as se

kernels = {
    name: se.expect(f"{f.format('y')} * {f.format('x')}", over="y,x", variance="[[1, r], [r, 1]]")
    for name, f in {"relu": "relu({})", "erf": "erf({})", "gelu": "{0}*Phi({0})"}.items()
}
for name, kernel in kernels.items():
    print(f"{name}: {kernel.expr}, which is {se.lambdify(kernel)(0.5):.12f} at r = 0.5")
