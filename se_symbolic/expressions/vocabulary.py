"""The functions of the expression language, by name."""

from collections.abc import Callable

import sympy as sp

from se_symbolic.expressions import functions as ours
from se_symbolic.expressions.bivariate import Phi2, owens_t
from se_symbolic.expressions.counting import PoissonMass
from se_symbolic.expressions.magnitude import MagnitudeInformation
from se_symbolic.expressions.modulus import ModulusEntropy, ModulusInformation

_SYMPY = ("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "sech")
_SYMPY_TOO = ("asinh", "atanh", "erf", "erfc", "sign", "floor", "ceiling", "Heaviside")
_OURS = (
    *(ours.Soft, ours.Hard, ours.Garrote, ours.Clip, ours.Relu, ours.Sigmoid, ours.Softplus),
    *(ours.Phi, ours.phi, ours.UpperGamma, ours.Kummer, Phi2, owens_t, MagnitudeInformation),
    PoissonMass,
)
FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    **{name: getattr(sp, name) for name in _SYMPY + _SYMPY_TOO},
    **{function.name: function for function in _OURS},
    "sqrt": lambda u: sp.sqrt(u),
    "abs": sp.Abs,
    "min": sp.Min,
    "max": sp.Max,
    "Gamma": sp.gamma,
    "Q": ours.Q,
}
INFORMATIONS = (MagnitudeInformation, ModulusInformation, ModulusEntropy)  # each is one integral
# Special only before a bracket, so a parameter may have one of these names.
CALLS: dict[str, Callable[..., sp.Expr]] = {
    **{"re": sp.re, "im": sp.im, "conj": sp.conjugate, "besseli": sp.besseli},
    **{function.name: function for function in (ModulusInformation, ModulusEntropy)},
}
