"""Jointly Gaussian variables with a symbolic mean and covariance."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.algebra import affine, dot, factor
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import phi
from se_symbolic.expressions.normal_form import root
from se_symbolic.expressions.products import over, power, times
from se_symbolic.expressions.symbols import private

Vector = tuple[sp.Expr, ...]
Matrix = Sequence[Vector]  # SymPy's own asks of each entry whether it is 0, which is slow
_kept = lru_cache(maxsize=5_000)  # each case and each line asks the same of the same few laws


class Gaussian(NamedTuple):
    variables: tuple[sp.Symbol, ...]
    means: Vector
    covariance: tuple[Vector, ...]

    @staticmethod
    def of(variable: sp.Symbol, mean: sp.Expr = 0, variance: sp.Expr = 1) -> "Gaussian":
        return Gaussian((variable,), (sp.S(mean),), ((sp.S(variance),),))

    @_kept
    def beside(self, variable: sp.Symbol, mean: sp.Expr = 0, variance: sp.Expr = 1) -> "Gaussian":
        """With one more variable: a linear form of the others, plus independent noise."""
        mean = sp.S(mean)
        shared = self.covariances(mean)
        rows = [(*row, entry) for row, entry in zip(self.covariance, shared, strict=True)]
        rows.append((*shared, factor(self.variance(mean) + variance)))
        return Gaussian((*self.variables, variable), (*self.means, self.mean(mean)), tuple(rows))

    @property
    def symbols(self) -> set[sp.Symbol]:
        return sp.Tuple(self.variables, self.means, self.covariance).free_symbols

    def marginal(self, variables: Sequence[sp.Symbol]) -> "Gaussian":
        kept = [i for i, variable in enumerate(self.variables) if variable in variables]
        return Gaussian(
            tuple(self.variables[i] for i in kept),
            tuple(self.means[i] for i in kept),
            tuple(tuple(self.covariance[i][j] for j in kept) for i in kept),
        )

    def slopes(self, form: sp.Expr) -> Vector:
        line = affine(form, self.variables)
        assert line is not None, f"{form} is not linear"
        return line[0]

    @_kept
    def mean(self, form: sp.Expr) -> sp.Expr:
        """Of a linear form; of any other expression, its value at the mean."""
        if line := affine(form, self.variables):
            return factor(line[1] + dot(line[0], self.means))
        return factor(form.xreplace(dict(zip(self.variables, self.means, strict=True))))

    @_kept
    def covariances(self, form: sp.Expr) -> Vector:
        """Of a linear form with each variable."""
        slopes = self.slopes(form)
        return tuple(factor(dot(row, slopes)) for row in self.covariance)

    @_kept
    def between(self, first: sp.Expr, second: sp.Expr) -> sp.Expr:
        return factor(dot(self.covariances(first), self.slopes(second)))

    def variance(self, form: sp.Expr) -> sp.Expr:
        return self.between(form, form)

    def in_turn(self) -> Iterator[tuple[sp.Symbol, sp.Expr, sp.Expr]]:
        """Each variable, with its mean and variance given those before it."""
        law, excess = self, sp.Dummy(real=True)
        for at, variable in enumerate(self.variables):
            mean, variance = law.means[at], law.covariance[at][at]
            yield variable, factor(mean), variance
            if variance != 0:
                law = law.given(variable, excess)
                means = tuple(m.xreplace({excess: variable - mean}) for m in law.means)
                law = Gaussian(law.variables, means, law.covariance)

    def density(self, form: sp.Expr, facts: Facts) -> sp.Expr:
        """Of a linear form, at 0."""
        scale = power(root(self.variance(form), facts), -1)
        return times(phi(dot([self.mean(form)], [scale])), scale)

    @_kept
    def given(self, form: sp.Expr, excess: sp.Expr | None = None) -> "Gaussian":
        """The law given that the form is 0, or that it is `excess` above its mean."""
        shared, variance = self.covariances(form), self.variance(form)
        excess = -self.mean(form) if excess is None else excess
        slopes = _over(shared, variance)
        means = [m + dot([slope], [excess]) for m, slope in zip(self.means, slopes, strict=True)]
        rows = [
            tuple(factor(entry - dot([a], [b])) for entry, b in zip(row, slopes, strict=True))
            for row, a in zip(self.covariance, shared, strict=True)
        ]
        return Gaussian(self.variables, tuple(map(factor, means)), tuple(rows))

    def free_part(self, facts: Facts) -> tuple["Gaussian", dict[sp.Symbol, sp.Expr]]:
        """A law that is not singular, and the other variables in terms of its own."""
        stand_ins = {name: private(f"value {i}") for i, name in enumerate(self.variables[:-1])}
        law, free, fixed = self, [], {}
        for variable in self.variables:
            if facts.vanishes(law.variance(variable)):
                fixed[variable] = law.mean(variable).xreplace({b: a for a, b in stand_ins.items()})
            else:
                free.append(variable)
                if variable != self.variables[-1]:
                    law = law.given(variable - stand_ins[variable])
        return self.marginal(free), fixed

    def score(self, variable: sp.Symbol) -> sp.Expr:
        """Minus the derivative of the log-density in it. The law must not be singular."""
        sums, adjugate = _invariants(self.covariance)
        centred = [x - m for x, m in zip(self.variables, self.means, strict=True)]
        return dot(_over(adjugate[self.variables.index(variable)], sums[-1]), centred)

    def tilted(self, exponent: sp.Expr, facts: Facts) -> tuple[sp.Expr, "Gaussian"] | None:
        """E[exp(exponent)] for a quadratic exponent, and the law reweighted by it.

        None where the weight outgrows the density.
        """
        gradient = [derivative(exponent, variable) for variable in self.variables]
        stretch = _less(sp.S.One, _times(self.covariance, [self.slopes(g) for g in gradient]))
        # Its eigenvalues are real, so they are positive when these sums of their products are.
        sums, adjugate = _invariants(stretch)
        if not all(facts.positive(total) for total in sums[::-1]):
            return None
        narrowed = tuple(_over(row, sums[-1]) for row in _times(adjugate, self.covariance))
        pull = [self.mean(g) for g in gradient]
        shift = [dot(row, pull) for row in narrowed]
        height = sp.exp(factor(self.mean(exponent) + dot(pull, shift) / 2))
        means = tuple(factor(m + s) for m, s in zip(self.means, shift, strict=True))
        return over(height, root(sums[-1], facts)), Gaussian(self.variables, means, narrowed)


NO_VARIABLES = Gaussian((), (), ())
LEVEL = sp.Dummy(real=True)  # that a form is given to have. A fresh one would miss every cache


def _times(left: Matrix, right: Matrix) -> Matrix:
    return [tuple(dot(row, column) for column in zip(*right, strict=True)) for row in left]


def _less(number: sp.Expr, matrix: Matrix) -> Matrix:
    """number*identity - matrix."""
    return [
        tuple(number - entry if i == j else -entry for j, entry in enumerate(row))
        for i, row in enumerate(matrix)
    ]


def _over(row: Vector, divisor: sp.Expr) -> Vector:
    return tuple(factor(dot([entry], [power(divisor, -1)])) for entry in row)


def _invariants(matrix: Matrix) -> tuple[list[sp.Expr], Matrix]:
    """The sums of products of k eigenvalues, from 1 to the determinant, and the adjugate.

    By Faddeev and LeVerrier.
    """
    size = len(matrix)
    sums = [sp.S.One]
    product: Matrix = [(sp.S.Zero,) * size] * size
    for k in range(1, size + 1):
        adjugate = _less(sums[-1], product)
        product = _times(matrix, adjugate)
        sums.append(factor(sp.Add(*[product[i][i] for i in range(size)]) / k))
    return sums, adjugate
