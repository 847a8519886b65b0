"""Numbers from formulas: arithmetics, quadrature, the precision loop and trajectories."""
