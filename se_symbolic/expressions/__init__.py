"""Formulas as objects: the named functions, signs, pieces and normal forms."""
