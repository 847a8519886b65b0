"""Formulas: the named functions, reading and printing, signs, pieces and normal forms."""
