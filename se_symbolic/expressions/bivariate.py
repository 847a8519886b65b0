"""Probabilities of two normals. They have no fast routine at high precision, so each is an
integral."""

import sympy as sp

from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import Integrated, Phi, phi
from se_symbolic.expressions.symbols import U, W, unused


class OwensT(Integrated):
    """owens_t(h, a), Owen's T function."""

    name, tex, nargs = "owens_t", "T", 2

    @classmethod
    def eval(cls, h: sp.Expr, a: sp.Expr) -> sp.Expr | None:
        if h == 0 or a == 0:
            return sp.atan(a) / (2 * sp.pi)
        return cls(-h, a) if h.could_extract_minus_sign() else None

    @staticmethod
    def definition(*args: sp.Expr) -> sp.Expr:
        (h, a), u = args, unused(U, sp.Tuple(*args).free_symbols)
        spread, inside = 1 + (a * u) ** 2, sp.Heaviside(u, 0) * sp.Heaviside(1 - u, 0)
        integrand = inside * sp.exp(-(h**2) * spread / 2) / spread
        return a / (2 * sp.pi) * Expect.integral(integrand, variable=u)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        h, a = self.args
        if argindex == 1:
            return phi(h) * (sp.S.Half - Phi(a * h))
        return phi(h) * phi(a * h) / (1 + a**2)


class BivariateNormal(Integrated):
    """Phi2(h, k, r), the standard bivariate normal distribution function."""

    name, tex, nargs = "Phi2", r"\Phi_2", 3

    @classmethod
    def eval(cls, h: sp.Expr, k: sp.Expr, r: sp.Expr) -> sp.Expr | None:
        if r == 0:
            return Phi(h) * Phi(k)
        if r == 1:
            return Phi(sp.Min(h, k))
        return Phi(sp.Max(h, -k)) - Phi(-k) if r == -1 else None

    @staticmethod
    def definition(*args: sp.Expr) -> sp.Expr:
        # A positive integrand, so that far tails keep their digits.
        (h, k, r), w = args, unused(W, sp.Tuple(*args).free_symbols)
        return Expect.gaussian(sp.Heaviside(h - w, 0) * Phi((k - r * w) / sp.sqrt(1 - r**2)), w)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        h, k, r = self.args
        h, k = (k, h) if argindex == 2 else (h, k)
        spread = sp.sqrt(1 - r**2)
        level = (k - r * h) / spread
        return phi(h) * (phi(level) / spread if argindex == 3 else Phi(level))


Phi2, owens_t = BivariateNormal, OwensT
