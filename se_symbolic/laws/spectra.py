"""Laws of an eigenvalue `eig` of A^T A. In every mean, zero eigenvalues add nothing."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from se_symbolic.calculus.steps import Context
from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import U, eig
from se_symbolic.laws.choices import Requirement, Table, shares, weighted_rows

_RANK = sp.Dummy("rank", positive=True)  # min(delta, 1), decided only if it does not cancel
_UNIT_INTERVAL = sp.Heaviside(U, 0) * sp.Heaviside(1 - U, 0)


class Spectrum:
    requirements: tuple[Requirement, ...] = ()

    def mean(self, h: sp.Expr, delta: sp.Expr, context: Context) -> sp.Expr:
        """E h(eig). A rational h is split into powers and resolvents."""
        total, left = sp.S.Zero, sp.S.Zero
        for term in sp.Add.make_args(sp.apart(h, eig) if h.is_rational_function(eig) else h):
            scale, part = sp.factor(term).as_independent(eig, as_Add=False)
            base, power = part.as_base_exp() if part != 1 else (eig, sp.S.Zero)
            line = coefficients(base, eig, 1) if power.is_Integer else None
            sign = line and context.facts.sign(line[0] / line[1])
            if line and sign == 0 and context.facts.sign_if_known(scale) == 0:
                continue  # as the pole of lmmse does when there is no noise
            if line and sign == 0:
                total += scale * line[1] ** power * self.moment(int(power), delta, context.facts)
            elif line and sign == 1 and power < 0:
                s = sp.Dummy(positive=True)
                value = self.resolvent(s, delta).diff(s, -power - 1) / sp.factorial(-power - 1)
                total -= scale * (-line[1]) ** power * value.xreplace({s: line[0] / line[1]})
            else:
                left += term
        if left != 0:
            total += Expect(self.density_form(left, delta), left)
        if total.has(_RANK) and factor(total.diff(_RANK)) == 0 and left == 0:
            return total.xreplace({_RANK: sp.S.One})
        return total.xreplace({_RANK: _rank(delta, context.facts)})

    def moment(self, k: int, delta: sp.Expr, facts: Facts) -> sp.Expr:
        raise NotImplementedError

    def resolvent(self, s: sp.Expr, delta: sp.Expr) -> sp.Expr:
        """E 1/(eig + s)."""
        raise NotImplementedError

    def density_form(self, h: sp.Expr, delta: sp.Expr) -> sp.Expr:
        """An integrand in U whose integral is E h(eig)."""
        raise NotImplementedError

    def eigenvalues(self, n: int, delta: float) -> np.ndarray:
        """n evenly spaced quantiles."""
        raise NotImplementedError


def _rank(delta: sp.Expr, facts: Facts) -> sp.Expr:
    return delta if facts.positive(1 - delta) else sp.S.One


def _padded(values: np.ndarray, n: int) -> np.ndarray:
    return np.concatenate([values, np.zeros(n - len(values))])


def _levels(n: int, delta: float) -> np.ndarray:
    count = max(1, round(n * min(delta, 1)))
    return (np.arange(count) + 0.5) / count


class MarchenkoPastur(Spectrum):
    def moment(self, k: int, delta: sp.Expr, facts: Facts) -> sp.Expr:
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
            return delta ** (1 - k) * self.moment(k, 1 / delta, facts)
        return (self.moment(-k - 1, delta, facts) if k < -1 else 1) * (1 - 1 / delta) ** (2 * k + 1)

    def resolvent(self, s: sp.Expr, delta: sp.Expr) -> sp.Expr:
        shifted = delta * (1 + s) - 1
        return (sp.sqrt(shifted**2 + 4 * delta * s) - shifted) / (2 * s) - (1 - _RANK) / s

    def density_form(self, h: sp.Expr, delta: sp.Expr) -> sp.Expr:
        edge = 1 / sp.sqrt(delta)
        value = (1 - edge) ** 2 + 4 * edge * sp.sin(sp.pi * U / 2) ** 2
        return 2 * sp.sin(sp.pi * U) ** 2 * h.xreplace({eig: value}) / value * _UNIT_INTERVAL

    def eigenvalues(self, n: int, delta: float) -> np.ndarray:
        angles = np.pi * (np.arange(100_000) + 0.5) / 100_000
        values = (1 - delta**-0.5) ** 2 + 4 * delta**-0.5 * np.sin(angles / 2) ** 2
        masses = np.sin(angles) ** 2 / values
        below = (np.cumsum(masses) - masses / 2) / masses.sum()
        return _padded(np.interp(_levels(n, delta), below, values), n)


@dataclass(frozen=True)
class LogUniform(Spectrum):
    kappa: sp.Expr

    @property
    def requirements(self) -> tuple[Requirement, ...]:  # type: ignore[override]
        return ((self.kappa > 1, "geometric(kappa) needs kappa >= 1."),)

    @property
    def lowest(self) -> sp.Expr:
        return 2 * sp.log(self.kappa) / (_RANK * (self.kappa**2 - 1))

    def moment(self, k: int, delta: sp.Expr, facts: Facts) -> sp.Expr:
        growth = (self.kappa ** (2 * k) - 1) / (2 * k * sp.log(self.kappa)) if k else 1
        return _RANK * self.lowest**k * growth

    def resolvent(self, s: sp.Expr, delta: sp.Expr) -> sp.Expr:
        ratio = (self.kappa**2 * self.lowest + s) / (self.lowest + s)
        return _RANK * (1 - sp.log(ratio) / (2 * sp.log(self.kappa))) / s

    def density_form(self, h: sp.Expr, delta: sp.Expr) -> sp.Expr:
        value = self.lowest * sp.exp(2 * U * sp.log(self.kappa))
        return _RANK * h.xreplace({eig: value}) * _UNIT_INTERVAL

    def eigenvalues(self, n: int, delta: float) -> np.ndarray:
        lowest = float(self.lowest.xreplace({_RANK: min(delta, 1)}))
        return _padded(lowest * float(self.kappa) ** (2 * _levels(n, delta)), n)


class Orthogonal(Spectrum):
    def mean(self, h: sp.Expr, delta: sp.Expr, context: Context) -> sp.Expr:
        rank = _rank(delta, context.facts)
        return rank * h.xreplace({eig: 1 / rank})

    def eigenvalues(self, n: int, delta: float) -> np.ndarray:
        return _padded(np.full_like(_levels(n, delta), 1 / min(delta, 1)), n)


@dataclass(frozen=True)
class Atoms(Spectrum):
    rows: Table
    requirements: tuple[Requirement, ...] = ()

    def mean(self, h: sp.Expr, delta: sp.Expr, context: Context) -> sp.Expr:
        return sp.Add(
            *[w * h.xreplace({eig: value}) for value, w in self.rows if context.facts.sign(value)]
        )

    def eigenvalues(self, n: int, delta: float) -> np.ndarray:
        values, weights = np.array(self.rows, dtype=float).T
        return values[shares(weights, _levels(n, 1))[0]]


def iid() -> Spectrum:
    return MarchenkoPastur()


def orthogonal() -> Spectrum:
    return Orthogonal()


def geometric(kappa: sp.Expr) -> Spectrum:
    return Orthogonal() if kappa == 1 else LogUniform(kappa)


def discrete(atoms: Table) -> Spectrum:
    rows, requirements = weighted_rows(atoms, ("value", "weight"))
    requirements += [(value >= 0, "An eigenvalue must not be negative.") for value, _ in rows]
    some = sp.Add(*[value for value, _ in rows]) > 0
    return Atoms(rows, (*requirements, (some, "Some eigenvalue must be positive.")))


SPECTRA = {maker.__name__: maker for maker in (iid, orthogonal, geometric, discrete)}
