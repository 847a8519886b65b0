"""The symbols that the models reserve, and the bound variables of `E(...)`."""

import sympy as sp


def symbol(name: str) -> sp.Symbol:
    """A user's symbol. All are real, and matched by name."""
    return sp.Symbol(name, real=True)


x, y, z, w, p, t = map(symbol, "xyzwpt")
gain, overlap, div_f, div_g, mse = map(symbol, ("gain", "overlap", "div_f", "div_g", "mse"))
c_f, c_g, noise = map(symbol, ("c_f", "c_g", "noise"))
sigma, tau, v, rho, delta, var_z = sp.symbols("sigma tau v rho delta var_z", positive=True)
sigma2, tau2 = sigma**2, tau**2


def _bound(name: str, index: int, **assumptions: bool) -> sp.Dummy:
    # A fixed index makes it the same symbol in every process.
    return sp.Dummy(name, dummy_index=index, real=True, **assumptions)


W, W2, W3 = NORMALS = (_bound("W", 1), _bound("W2", 2), _bound("W3", 3))
X = _bound("X", 4)
eig = _bound("eig", 5, positive=True)
U = _bound("U", 6)  # integrated against length, scaled so that the mass lies within about 40 of 0
f_hat, g_hat = sp.Function("f_hat"), sp.Function("g_hat")  # the given functions, in print
BOUND = frozenset({*NORMALS, X, eig, U})
