"""Infinitely many atoms, one at each whole number from some number on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import sympy as sp
from sympy.functions.combinatorial.numbers import stirling

from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.counting import PoissonMass, once
from se_symbolic.expressions.expectation import ARGUMENT as X
from se_symbolic.expressions.expectation import COUNTS, Expect
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.symbols import private, unused

if TYPE_CHECKING:
    import numpy as np

Value = Callable[[sp.Expr], Any]
_COUNT = private("K")


@dataclass(frozen=True, kw_only=True)
class Comb:
    """The atom at start + step*k has the mass weight*shape(k), for k = 0, 1, 2 and so on."""

    weight: sp.Expr = sp.S.One
    start: sp.Expr = sp.S.Zero
    step: int = 1  # or -1
    decay: sp.Expr = sp.oo  # its masses fall like k**-decay

    def shape(self, count: sp.Expr) -> sp.Expr:
        raise NotImplementedError

    def closed(self, h: sp.Expr, count: sp.Symbol) -> sp.Expr | None:
        """The sum of h times the shape, if it is known."""
        return None

    def counts(self, levels: np.ndarray, value: Value) -> np.ndarray:
        """The quantiles of the count. `value` gives that of a parameter, for each level."""
        import numpy as np  # slow to import

        from se_symbolic.laws.tabulating import counted_shares

        counts, shares = counted_shares(self.shape(X))
        return counts[np.searchsorted(shares, levels)]

    def quantiles(self, levels: np.ndarray, value: Value = float) -> np.ndarray:
        return float(self.start) + self.step * self.counts(levels, value)

    def weighted(self, weight: sp.Expr) -> Self:
        return replace(self, weight=weight * self.weight)

    @property
    def support(self) -> tuple[sp.Expr | None, sp.Expr | None]:
        return (self.start, None) if self.step > 0 else (None, self.start)

    def term(self, h: sp.Expr, variable: sp.Symbol, count: sp.Symbol) -> sp.Expr:
        return self.weight * self.shape(count) * replaced(h, {variable: self.at(count)})

    def at(self, count: Any) -> Any:
        return self.start + self.step * count

    def closed_sum(self, h: sp.Expr, variable: sp.Symbol) -> sp.Expr | None:
        count = sp.Dummy(real=True)
        found = self.closed(replaced(h, {variable: self.at(count)}), count)
        return None if found is None else self.weight * found


def summed(
    combs: tuple[Comb, ...], h: sp.Expr, variable: sp.Symbol, others: Any = 0, shown: Any = False
) -> sp.Expr:
    """Of h against the combs, plus the others, as one sum."""
    taken = sp.Tuple(h, others, *[comb.term(sp.S.One, variable, X) for comb in combs])
    count = unused(_COUNT, taken.free_symbols)
    terms = [comb.term(h, variable, count) for comb in combs]
    return Expect.of(sp.Add(*terms, others * once(count)), [(count, COUNTS)], shown)


@dataclass(frozen=True)
class Formulated(Comb):
    formula: sp.Expr  # in X

    def shape(self, count: sp.Expr) -> sp.Expr:
        return self.formula.xreplace({X: count})


class Katz(Comb):
    """A law in which (k + 1) times the ratio of successive masses is linear in k."""

    def factorial_moment(self, n: int) -> sp.Expr:
        raise NotImplementedError

    def generating(self, base: sp.Expr) -> sp.Expr | None:
        """E base**k, where that plainly converges."""
        raise NotImplementedError

    def closed(self, h: sp.Expr, count: sp.Symbol) -> sp.Expr | None:
        if (terms := coefficients(h, count)) is not None:
            return sp.Add(*[c * self._moment(n) for n, c in enumerate(terms)])
        scale, rest = h.as_independent(count, as_Add=False)
        line = coefficients(rest.exp, count, 1) if rest.is_Pow or rest.func is sp.exp else None
        if line and not rest.base.has(count):
            found = self.generating(rest.base ** line[1])
            return None if found is None else scale * rest.base ** line[0] * found
        return None

    @property
    def place(self) -> tuple[sp.Expr, sp.Expr]:
        """Its mean, and a width within some tens of which its mass lies."""
        mean, pairs = self.factorial_moment(1), self.factorial_moment(2)
        dispersion = factor(1 + pairs / mean - mean) if mean != 0 else 1
        return self.at(mean), sp.sqrt(mean * dispersion) + dispersion - 1

    def _moment(self, n: int) -> sp.Expr:
        return sp.Add(*[stirling(n, k) * self.factorial_moment(k) for k in range(n + 1)])


@dataclass(frozen=True)
class Poisson(Katz):
    rate: sp.Expr

    def shape(self, count: sp.Expr) -> sp.Expr:
        return PoissonMass(count, self.rate)

    def factorial_moment(self, n: int) -> sp.Expr:
        return self.rate**n

    def generating(self, base: sp.Expr) -> sp.Expr:
        return sp.exp(self.rate * (base - 1))

    def log_factorial(self, u: sp.Symbol) -> sp.Expr:
        """E log K! is the integral of this over u, by Malmsten's formula. No count enters it."""

        def rise(t: sp.Expr) -> sp.Expr:
            """1 - exp(-t), which keeps its digits near 0."""
            return 2 * sp.tanh(t / 2) / (1 + sp.tanh(t / 2))

        share = rise(sp.exp(u))
        return (self.rate - rise(self.rate * share) / share) * sp.exp(-sp.exp(u))

    def counts(self, levels: np.ndarray, value: Value) -> np.ndarray:
        from scipy.stats import poisson  # slow to import

        return poisson.ppf(levels, value(self.rate))


@dataclass(frozen=True)
class NegativeBinomial(Katz):
    """The failures before `size` successes, where each trial fails with the chance `ratio`."""

    size: sp.Expr
    ratio: sp.Expr

    def shape(self, count: sp.Expr) -> sp.Expr:
        ways = sp.rf(count + 1, self.size - 1) / sp.gamma(self.size)
        return ways * self.ratio**count * (1 - self.ratio) ** self.size

    def factorial_moment(self, n: int) -> sp.Expr:
        return sp.rf(self.size, n) * factor(self.ratio / (1 - self.ratio)) ** n

    def generating(self, base: sp.Expr) -> sp.Expr | None:
        is_sure = base.is_number and (abs(base) <= 1 or (abs(base) * self.ratio < 1) == sp.true)
        return ((1 - self.ratio) / (1 - self.ratio * base)) ** self.size if is_sure else None

    def counts(self, levels: np.ndarray, value: Value) -> np.ndarray:
        from scipy.stats import nbinom  # slow to import

        return nbinom.ppf(levels, value(self.size), value(1 - self.ratio))
