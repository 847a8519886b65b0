"""The ways in which a mean or a root may have no value."""

from se_symbolic.errors import ComputationError


class Divergent(ComputationError):
    """The mean is infinite, so a finite claim about it is wrong."""


class NoRoot(ComputationError):
    """There is none, or there are several."""


class Undefined(ComputationError):
    """The integrand is not a finite real number at some point, or this precision cannot tell."""


class OutOfReach(ComputationError):
    """More work would be needed than any useful answer justifies."""
