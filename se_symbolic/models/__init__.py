"""The five models as lists of equations, and the problems that choose among them."""
