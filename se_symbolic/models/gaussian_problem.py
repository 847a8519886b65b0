"""One function of Gaussian variables, as `expect` and `stein` are given it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import sympy as sp

from se_symbolic import limits
from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.facts import Facts
from se_symbolic.laws.choices import Requirement
from se_symbolic.models.parameters import check_requirements, read_values
from se_symbolic.syntax.reader import Reader


@dataclass(frozen=True)
class GaussianProblem:
    expr: sp.Expr
    law: Gaussian
    values: Mapping[sp.Symbol, sp.Expr]
    assumed: tuple[sp.Basic, ...]
    originals: Mapping[sp.Symbol, sp.Symbol]
    notes: tuple[str, ...]

    @property
    def parameters(self) -> set[sp.Symbol]:
        parts = sp.Tuple(self.expr, self.law.means, self.law.covariance)
        return parts.free_symbols - set(self.law.variables)

    def minors(self) -> list[sp.Expr]:
        """The covariance's principal minors, none of which may be negative."""
        matrix, count = sp.Matrix(self.law.covariance), len(self.law.variables)
        subsets = [list(s) for size in range(count) for s in combinations(range(count), size + 1)]
        return [factor(matrix[s, s].det(method="berkowitz")) for s in subsets]

    def requirements(self) -> list[Requirement]:
        message = (
            "The variance must not be negative, and a covariance must be positive semidefinite."
        )
        assumed = [(c, f"The values break the assumption {c}.") for c in self.assumed]
        return [(minor >= 0, message) for minor in self.minors()] + assumed

    def facts(self) -> Facts:
        return Facts(self.assumed, self.values)

    def evaluated(self) -> "GaussianProblem":
        """With the values written into the formulas."""
        expr, means, rows = (
            substitute(sp.S(part), self.values)
            for part in (self.expr, self.law.means, self.law.covariance)
        )
        if sp.Tuple(expr, means, rows).has(sp.nan, sp.zoo, sp.I, sp.oo, -sp.oo):
            raise InputError(
                "The function or its law is not finite and real at these parameter values."
            )
        law = Gaussian(self.law.variables, tuple(means), tuple(map(tuple, rows)))
        assumed = tuple(substitute(c, self.values) for c in self.assumed)
        return replace(self, expr=expr, law=law, values={}, assumed=assumed)


def read_gaussian_problem(
    expr: Any, over: Any, mean: Any, variance: Any, parameters: Any, assume: Any
) -> GaussianProblem:
    reader = Reader()
    variables = reader.value(f"[{over.strip(' []()')}]" if isinstance(over, str) else over, "over")
    variables = variables if isinstance(variables, list) else [variables]
    if not all(isinstance(v, sp.Symbol) for v in variables) or not 0 < len(set(variables)) == len(
        variables
    ):
        raise InputError("over must list distinct variables, such as y,x.")
    limits.whole_number("The number of variables", len(variables), 1, limits.VARIABLES)
    reader.names, reader.assumed = {v.name: v for v in variables}, []
    function = reader.expression(expr, "expression", variables)
    law = Gaussian(tuple(variables), *_moments(reader, len(variables), mean, variance))
    if sp.Tuple(law.means, law.covariance).has(*variables):
        raise InputError("The mean and the variance must not use the variables.")
    if function.free_symbols and not function.has(*variables):
        raise InputError(
            f"{function} does not use {', '.join(map(str, variables))}. Name its variable in over."
        )
    problem = GaussianProblem(function, law, {}, (), reader.originals, ())
    assumed = tuple(dict.fromkeys(reader.conditions(assume or []) + reader.assumed))
    for name in {s for c in assumed for s in c.free_symbols} - problem.parameters:
        hint = suggestion(name.name, map(str, problem.parameters))
        raise InputError(f"assume: {name} is not a parameter of the problem. {hint}")
    values = read_values(parameters, problem.parameters, reader)
    problem = replace(
        problem, values=values, assumed=assumed, notes=tuple(dict.fromkeys(reader.notes))
    )
    check_requirements(problem.requirements(), values)
    return problem


def _moments(reader: Reader, count: int, mean: Any, variance: Any) -> tuple[tuple, tuple]:
    def vector(given: Any, label: str) -> tuple[sp.Expr, ...]:
        items = given if isinstance(given, list) else [given] * count
        if len(items) != count:
            raise InputError(f"{label} must have {count} entries, one for each variable of over.")
        return tuple(reader.expression(item, label) for item in items)

    means, given = reader.value(mean, "mean"), reader.value(variance, "variance")
    if isinstance(means, list):  # a column vector
        means = [item[0] if isinstance(item, list) and len(item) == 1 else item for item in means]
    if (
        isinstance(given, list)
        and len(given) == count
        and all(isinstance(row, list) for row in given)
    ):
        matrix = sp.Matrix([vector(row, "A row of the covariance") for row in given])
    else:
        matrix = sp.diag(*vector(given, "variance"))
    if any(factor(entry) != 0 for entry in matrix - matrix.T):
        raise InputError("The covariance must be symmetric.")
    return vector(means, "mean"), tuple(map(tuple, matrix.tolist()))
