"""One function of Gaussian variables, as `expect` and `stein` are given it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import sympy as sp

from se_symbolic import limits
from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.building import check_written_out, substitute
from se_symbolic.expressions.complex import Field, is_complex
from se_symbolic.expressions.expectation import POINT, Binding, Expect, Law
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.symbols import NORMALS, STANDARD
from se_symbolic.laws.complex_priors import in_the_plane
from se_symbolic.laws.named import distribution, generic_at
from se_symbolic.laws.protocol import Requirement
from se_symbolic.syntax.notation import Notation
from se_symbolic.syntax.reader import Reader, read_field
from se_symbolic.systems.domain import with_needs
from se_symbolic.systems.lines import read_lines
from se_symbolic.systems.notation import notation_of
from se_symbolic.systems.parameters import check_requirements, read_values
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Function, Line, System, Variable


@dataclass(frozen=True)
class GaussianProblem:
    expr: sp.Expr
    law: Gaussian
    values: Mapping[sp.Symbol, sp.Expr]
    assumed: tuple[sp.Basic, ...]
    originals: Mapping[sp.Symbol, sp.Symbol]
    notes: tuple[str, ...]
    lines: tuple[Line, ...] = ()  # laws and functions that the expression uses
    needs: tuple[Requirement, ...] = ()  # of those lines
    symbols: Any = None  # the key `notation`
    field: Field = Field.REAL

    @cached_property
    def notation(self) -> Notation:
        names = sorted({*self.law.variables, *self.parameters, *self.expr.free_symbols}, key=str)
        own = {line.name for line in self.lines} | {normal.name for normal in NORMALS}
        parameters = [name for name in names if name.name not in own or name in self.parameters]
        return notation_of(System(self.lines), parameters, self.symbols)

    @cached_property
    def scope(self) -> Scope:
        return Scope.of(self.lines)

    @cached_property
    def integrand(self) -> sp.Expr:
        """The expression, written out."""
        found = self.scope.written_out(self.expr)
        return found.xreplace(self.numbers)

    @cached_property
    def bindings(self) -> list[Binding]:
        """The random variables that it has besides those of the law."""
        found = self.scope.bindings(self.scope.written_out(self.expr))
        laws = [(name, law.xreplace(self.numbers)) for name, law in found]
        return [(n, law if law.name == POINT else generic_at(law, self.values)) for n, law in laws]

    @property
    def own_bindings(self) -> list[Binding]:
        """The variables of its law, each with its law given those before it."""
        laws = [(name, Law("gaussian", *moments)) for name, *moments in self.law.in_turn()]
        return [(name, in_the_plane(law) if is_complex(name) else law) for name, law in laws]

    @cached_property
    def numbers(self) -> dict[sp.Symbol, sp.Expr]:
        """There is no row to hold a number that a line names, so its formula stands for it."""
        formulas: dict[sp.Symbol, sp.Expr] = {}
        for name, formula in self.scope.formulas.items():
            formulas[name] = check_written_out(formula.xreplace(formulas))
        return formulas

    @property
    def parameters(self) -> set[sp.Symbol]:
        parts = sp.Tuple(
            Expect.of(self.integrand, self.bindings), self.law.means, self.law.covariance
        )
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
        of_the_law = [(minor >= 0, message) for minor in self.minors()]
        return [*of_the_law, *_required(self.assumed), *self.needs]

    def facts(self) -> Facts:
        generic = [
            c for _, law in self.bindings if law.name != POINT for c in distribution(law).generic
        ]
        known = [c for c, _ in self.needs] + [
            c for c in generic if c.free_symbols <= self.parameters
        ]
        return Facts([*self.assumed, *known], self.values)

    def evaluated(self) -> "GaussianProblem":
        """With the values written into the formulas."""
        # Written out first: diff(h, a) needs the name a.
        expr, means, rows = (
            substitute(sp.S(part), self.values)
            for part in (self.integrand, self.law.means, self.law.covariance)
        )
        lines = tuple(
            Variable(name, substitute(law, self.values))
            for name, law in self.bindings
            if name not in STANDARD
        )
        needs = tuple((substitute(c, self.values), why) for c, why in self.needs)
        if sp.Tuple(expr, means, rows).has(*self.field.non_numbers):
            raise InputError(
                "The function or its law is not finite and real at these parameter values."
            )
        law = Gaussian(self.law.variables, tuple(means), tuple(map(tuple, rows)))
        assumed = tuple(substitute(c, self.values) for c in self.assumed)
        return replace(
            self, expr=expr, law=law, values={}, assumed=assumed, lines=lines, needs=needs
        )


def read_gaussian_problem(
    expr: Any,
    over: Any,
    mean: Any,
    variance: Any,
    parameters: Any,
    assume: Any,
    equations: Any = None,
    notation: Any = None,
    field: Any = None,
) -> GaussianProblem:
    reader = Reader(field=read_field(field))
    variables = _variables(over, reader)
    reader.names, reader.assumed = {v.name: v for v in variables}, []
    lines = _lines(equations, reader) if equations else ()
    function = reader.expression(expr, "expression", variables, may_be_complex=True)
    if function.has(Expect) and not lines:  # a mean within it needs something to average over
        reader.names = _normals(reader) | reader.names
        function = reader.expression(expr, "expression", variables, may_be_complex=True)
    law = Gaussian(tuple(variables), *_moments(reader, len(variables), mean, variance))
    if sp.Tuple(law.means, law.covariance).has(
        *variables, *[line.symbol for line in lines if not isinstance(line, Function)]
    ):
        raise InputError(
            "The mean and the variance must not use the variables, nor names from equations."
        )
    if function.free_symbols and not (function.has(*variables) or lines):
        raise InputError(
            f"{function} does not use {', '.join(map(str, variables))}. Name its variable in over."
        )
    problem = GaussianProblem(
        function, law, {}, (), reader.originals, (), lines, symbols=notation, field=reader.field
    )
    assumed = tuple(dict.fromkeys(reader.conditions(assume or []) + reader.assumed))
    for name in {s for c in assumed for s in c.free_symbols} - problem.parameters:
        hint = suggestion(name.name, map(str, problem.parameters))
        raise InputError(f"assume: {name} is not a parameter of the problem. {hint}")
    values = read_values(parameters, problem.parameters, reader)
    problem = replace(
        problem, values=values, assumed=assumed, notes=tuple(dict.fromkeys(reader.notes))
    )
    if lines:
        system = with_needs(System(()), lines, _required(assumed), Facts(assumed, values))
        needs = [(c.xreplace(problem.numbers), why) for c, why in system.requirements]
        problem = replace(problem, needs=tuple(needs))
    check_requirements(problem.requirements(), values)
    if notation:
        _ = problem.notation  # which checks it
    return problem


def _required(assumed: tuple[sp.Basic, ...]) -> list[Requirement]:
    return [(c, f"The values break the assumption {c}.") for c in assumed]


def _variables(over: Any, reader: Reader) -> list[sp.Symbol]:
    given = reader.value(f"[{over.strip(' []()')}]" if isinstance(over, str) else over, "over")
    names = given if isinstance(given, list) else [given]
    if not (all(isinstance(v, sp.Symbol) for v in names) and 0 < len(set(names)) == len(names)):
        raise InputError("over must list distinct variables, such as y,x.")
    limits.whole_number("The number of variables", len(names), 1, limits.VARIABLES)
    return [reader.field(name) for name in names]


def _normals(reader: Reader) -> dict[str, sp.Symbol]:
    return {normal.name: normal for normal in reader.field(*NORMALS)}


def _lines(equations: Any, reader: Reader) -> tuple[Line, ...]:
    reader.names = _normals(reader) | reader.names
    lines = read_lines(equations, reader)
    if System(lines).state:
        raise InputError("equations: one expectation has no state, so no line for NAME_next.")
    return lines


def _moments(reader: Reader, count: int, mean: Any, variance: Any) -> tuple[tuple, tuple]:
    def vector(given: Any, label: str) -> tuple[sp.Expr, ...]:
        items = given if isinstance(given, list) else [given] * count
        if len(items) != count:
            raise InputError(f"{label} must have {count} entries, one for each variable of over.")
        return tuple(
            reader.expression(item, label, may_be_complex=label == "mean") for item in items
        )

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
