"""Where the recursion ends, and how that changes with a parameter.

Searches run in float64, and high precision only finishes.
"""
