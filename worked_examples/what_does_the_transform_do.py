"""U^T g(U a) is a multiple of a plus Gaussian noise. The multiple is the divergence of g, jumps
included, so it vanishes once that is removed."""

import se_symbolic as se

general = se.stein("hard(x, lam)", variance="s**2", assume=["lam > 0", "s > 0"])
print(general, end="\n\n")

measured = se.stein("hard(x, 1)", variance=4, simulate=True, plot="what_does_the_transform_do.png")
print(measured, end="\n\n")

free = se.stein(se.hard(se.x, 1) - measured.slope.expr * se.x, variance=4, simulate=True)
print(free)
