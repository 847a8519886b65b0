"""Derive the recursion of a denoiser with symbolic parameters, typeset it, and verify it."""

from pathlib import Path

import sympy as sp

import se_symbolic as se

x = sp.Symbol("x")
a, b = sp.symbols("a b", positive=True)
firm = sp.Piecewise((0, abs(x) < a), (b * (x - a * sp.sign(x)) / (b - a), abs(x) < b), (x, True))
model = se.recursion(f=4 * firm, g=2 * sp.Abs(x), assume=[a < b], steps=5)

derivation = se.derive(model)
print(derivation, end="\n\n")
Path("firm_threshold.tex").write_text(se.latex(model, standalone=True, explain=True))

values = {a: 1, b: 2}
run = se.evolve(model, parameters=values, digits=30)
simulation = se.simulate(model, parameters=values, n=20_000)
print(run, simulation, sep="\n\n")
