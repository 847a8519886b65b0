"""Laws of an eigenvalue of A^T A for an m by n matrix, with delta = m/n. The share min(delta, 1)
of them is positive, and the rest are 0."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy as sp

from se_symbolic.calculus.steps import Context
from se_symbolic.errors import ComputationError, InputError
from se_symbolic.expressions.algebra import coefficients, factor, factors, is_rational, separated
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.expectation import DECLARED, Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.products import over, sqrt, times
from se_symbolic.expressions.products import power as raised
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.symbols import U, private, unused
from se_symbolic.laws.protocol import Distribution

if TYPE_CHECKING:
    import numpy as np

_RANK = private("rank", positive=True)  # min(delta, 1), decided only if it does not cancel
_EIG = private("eigenvalue", positive=True)
_GRID = 100_000  # angles at which the Marchenko-Pastur law is tabulated, for its quantiles


@dataclass(frozen=True)
class Spectrum(Distribution):
    delta: sp.Expr

    def mean(self, h: sp.Expr, variable: sp.Symbol, context: Context) -> sp.Expr:
        """E h(variable)."""
        facts, at_zero = context.facts, substitute(h, {variable: sp.S.Zero})
        total = self.positive_part(replaced(h, {variable: _EIG}), variable, facts)
        if not at_zero.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
            total += (1 - _RANK) * at_zero
        elif self.rank(facts) != 1:
            raise ComputationError(f"E({h}) is not defined: some eigenvalues are 0.")
        if total.has(_RANK) and not total.has(Expect) and not factor(total).has(_RANK):
            return replaced(total, {_RANK: sp.S.One})
        return replaced(total, {_RANK: self.rank(facts)}) if total.has(_RANK) else total

    def supports(self) -> list[tuple[sp.Expr | None, sp.Expr | None]]:
        return [(sp.S.Zero, None)]

    def rank(self, facts: Facts) -> sp.Expr:
        return self.delta if facts.positive(1 - self.delta) else sp.S.One

    def positive_part(self, h: sp.Expr, variable: sp.Symbol, facts: Facts) -> sp.Expr:
        """What the positive eigenvalues add. A rational h is split into powers and resolvents."""
        if h == 0:
            return h
        total, left = sp.S.Zero, sp.S.Zero
        for term in _partial_fractions(h):
            scale, part = separated(factor(term), [_EIG])
            base, power = part.as_base_exp() if part != 1 else (_EIG, sp.S.Zero)
            line = coefficients(base, _EIG, 1) if power.is_Integer else None
            sign = line and facts.sign(line[0] / line[1])
            if line and sign == 0 and facts.sign_if_known(scale) == 0:
                continue  # as the pole of lmmse does when there is no noise
            if line and sign == 0:
                total += scale * line[1] ** power * self.moment(int(power), facts)
            elif line and sign == 1 and power < 0:
                s = sp.Dummy(positive=True)
                value = self.resolvent(s)
                for order in range(1, -power):  # SymPy's higher derivative tidies, which is slow
                    value = derivative(value, s) / order
                total -= scale * (-line[1]) ** power * replaced(value, {s: line[0] / line[1]})
            else:
                left += term
        if left == 0:
            return total
        u, shown = unused(U, left.free_symbols), left.xreplace({_EIG: variable})
        if left.xreplace({_EIG: 0}) != 0:
            shown *= sp.Piecewise((1, variable > 0), (0, True))
        value, weight = self.on_unit_interval(u)
        integrand = (
            weight * left.xreplace({_EIG: value}) * sp.Heaviside(u, 0) * sp.Heaviside(1 - u, 0)
        )
        shown = Expect.of(shown, [(variable, DECLARED)], partial=left.has(*facts.bound))
        return total + Expect.integral(integrand, shown, u)

    def moment(self, k: int, facts: Facts) -> sp.Expr:
        raise NotImplementedError

    def resolvent(self, s: sp.Expr) -> sp.Expr:
        """The positive part of E 1/(eig + s)."""
        raise NotImplementedError

    def on_unit_interval(self, u: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        """The positive eigenvalues as a function of u, and their density in u."""
        raise NotImplementedError

    def values(self, levels: np.ndarray) -> np.ndarray:
        import numpy as np  # slow to import

        rank = min(float(self.delta), 1)
        return np.where(levels < rank, self.quantiles(np.minimum(levels / rank, 1), rank), 0)

    def quantiles(self, levels: np.ndarray, rank: float) -> np.ndarray:
        """Of the positive eigenvalues."""
        raise NotImplementedError


def _partial_fractions(h: sp.Expr) -> Sequence[sp.Expr]:
    """Its terms. SymPy is slow, so it gets only what has more than poles at rational points."""
    if is_rational(h):
        if (found := coefficients(h := factor(h), _EIG)) is not None:
            return [times(c, _EIG**k) for k, c in enumerate(found) if c != 0]
        for base, n in factors(h)[1]:
            if n < 0 and base.has(_EIG) and (line := coefficients(base, _EIG, 1)):
                pole, regular = over(-line[0], line[1]), factor(over(h, raised(base, n)))
                term = times(factor(replaced(regular, {_EIG: pole})), raised(base, n))
                return [term, *_partial_fractions(h - term)]
    return sp.Add.make_args(sp.apart(h, _EIG) if h.is_rational_function(_EIG) else h)


class MarchenkoPastur(Spectrum):
    def moment(self, k: int, facts: Facts) -> sp.Expr:
        delta = self.delta
        if k >= 0:
            narayana = [
                sp.binomial(k, r) * sp.binomial(k - 1, r) / (r + 1) / delta**r for r in range(k)
            ]
            return sp.Add(*narayana) if k else _RANK
        if facts.vanishes((delta - 1) ** 2):
            raise InputError(
                f"The spectral mean E[eig**{k}] is infinite for spectrum iid at delta = 1. "
                "Choose another delta, or the filter lmmse."
            )
        if facts.positive(1 - delta):  # A A^T has the same eigenvalues that are not 0
            return delta ** (1 - k) * MarchenkoPastur(1 / delta).moment(k, facts)
        return (self.moment(-k - 1, facts) if k < -1 else 1) * (1 - 1 / delta) ** (2 * k + 1)

    def resolvent(self, s: sp.Expr) -> sp.Expr:
        shifted = self.delta * (1 + s) - 1
        return (sqrt(raised(shifted, 2) + 4 * self.delta * s) - shifted) / (2 * s) - (1 - _RANK) / s

    def on_unit_interval(self, u: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        edge = 1 / sp.sqrt(self.delta)
        value = (1 - edge) ** 2 + 4 * edge * sp.sin(sp.pi * u / 2) ** 2
        return value, 2 * sp.sin(sp.pi * u) ** 2 / value

    def quantiles(self, levels: np.ndarray, rank: float) -> np.ndarray:
        import numpy as np  # slow to import

        angles, edge = np.pi * (np.arange(_GRID) + 0.5) / _GRID, float(self.delta) ** -0.5
        values = (1 - edge) ** 2 + 4 * edge * np.sin(angles / 2) ** 2
        masses = np.sin(angles) ** 2 / values
        return np.interp(levels, (np.cumsum(masses) - masses / 2) / masses.sum(), values)


@dataclass(frozen=True)
class LogUniform(Spectrum):
    kappa: sp.Expr

    @property
    def lowest(self) -> sp.Expr:
        return 2 * sp.log(self.kappa) / (_RANK * (self.kappa**2 - 1))

    def moment(self, k: int, facts: Facts) -> sp.Expr:
        growth = (self.kappa ** (2 * k) - 1) / (2 * k * sp.log(self.kappa)) if k else 1
        return _RANK * self.lowest**k * growth

    def resolvent(self, s: sp.Expr) -> sp.Expr:
        ratio = (self.kappa**2 * self.lowest + s) / (self.lowest + s)
        return _RANK * (1 - sp.log(ratio) / (2 * sp.log(self.kappa))) / s

    def on_unit_interval(self, u: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        return self.lowest * sp.exp(2 * u * sp.log(self.kappa)), _RANK

    def quantiles(self, levels: np.ndarray, rank: float) -> np.ndarray:
        return float(self.lowest.xreplace({_RANK: rank})) * float(self.kappa) ** (2 * levels)


class Orthogonal(Spectrum):
    def positive_part(self, h: sp.Expr, variable: sp.Symbol, facts: Facts) -> sp.Expr:
        return self.rank(facts) * h.xreplace({_EIG: 1 / self.rank(facts)})

    def quantiles(self, levels: np.ndarray, rank: float) -> np.ndarray:
        import numpy as np  # slow to import

        return np.full_like(levels, 1 / rank)


def iid(*, delta: sp.Expr) -> Spectrum:
    return MarchenkoPastur(delta)


def orthogonal(*, delta: sp.Expr) -> Spectrum:
    return Orthogonal(delta)


def geometric(kappa: sp.Expr, *, delta: sp.Expr) -> Spectrum:
    if kappa == 1:
        return Orthogonal(delta)
    needs = (kappa >= 1, "geometric(kappa) needs kappa >= 1.")
    return LogUniform(delta, kappa, requirements=(needs,), generic=(kappa > 1,))


SPECTRA = {maker.__name__: maker for maker in (iid, orthogonal, geometric)}
