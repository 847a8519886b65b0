"""The public functions that take Gaussian means."""

from dataclasses import replace
from typing import Any

import se_symbolic.output.expectations  # noqa: F401  (how its results print)
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.expectation import Expect
from se_symbolic.models.gaussian_problem import read_gaussian_problem
from se_symbolic.numerics import expectations
from se_symbolic.numerics.doubts import using
from se_symbolic.numerics.expectations import Expectation, Stein
from se_symbolic.numerics.precision import digits_asked
from se_symbolic.operations.entry import operation
from se_symbolic.output.files import File, check_files, write_files
from se_symbolic.systems.showing import hides_a_law, over_all


@operation
def expect(
    expr: Any,
    *,
    over: Any = "x",
    mean: Any = 0,
    variance: Any = 1,
    field: str = "real",
    parameters: Any = None,
    assume: Any = None,
    equations: Any = None,
    notation: Any = None,
    digits: int = 20,
    engine: str = "arb",
    explain: bool = False,
    claim: Any = None,
    latex: bool = False,
) -> Expectation:
    """A Gaussian expectation: a formula, and its value if every parameter has one.

    `claim` is a hand calculation of it to check; `latex` says that it is in LaTeX.

    >>> se.expect("soft(x, a)**2", assume="a > 0").expr
    -2*a*phi(a) + 2*(a**2 + 1)*Phi(-a)
    """
    problem = read_gaussian_problem(
        expr, over, mean, variance, parameters, assume, equations, notation, field
    )
    with using(engine):
        result = expectations.expectation(
            problem, digits_asked(digits), explain, may_diverge=claim is not None
        )
    if _hides_a_law(result):
        stated = Expect.of(problem.integrand, (*problem.own_bindings, *problem.bindings))
        result = replace(result, derived=result.derived._replace(expr=over_all(stated)))
    if claim is None:
        return result
    from se_symbolic.operations import claims  # slow to import

    return claims.with_claims(result, problem, claim, latex)


@operation
def stein(
    expr: Any,
    *,
    over: Any = "x",
    mean: Any = 0,
    variance: Any = 1,
    field: str = "real",
    parameters: Any = None,
    assume: Any = None,
    equations: Any = None,
    notation: Any = None,
    digits: int = 20,
    engine: str = "arb",
    explain: bool = False,
    simulate: bool = False,
    n: int | None = None,
    trials: int = 20,
    seed: int = 0,
    matrix: Any = None,
    plot: File = None,
) -> Stein:
    """The slopes and the residual of U^T g(U a) = slope*a + sqrt(residual)*w, for Haar U.

    `variance` is |a|^2/n. `simulate` measures both on real matrices.

    >>> se.stein("sign(x)", variance=4).residual.expr
    1 - 2/pi
    """
    problem = read_gaussian_problem(
        expr, over, mean, variance, parameters, assume, equations, notation, field
    )
    check_files(plot)
    if simulate:
        from se_symbolic.operations import simulations  # slow to import

        setup = simulations.rotation_setup(problem.field, n, trials, seed, matrix)
    with using(engine):
        result = expectations.stein(problem, digits_asked(digits), explain)
    if any(map(_hides_a_law, (*result.slopes, result.residual))):
        raise ComputationError(
            "stein cannot state a mean that stays open over a law that depends on another random "
            "variable. Take the means with expect."
        )
    if simulate:
        result = simulations.with_transform(result, problem, setup)
    write_files(result, plot)
    return result


def _hides_a_law(result: Expectation) -> bool:
    return hides_a_law(result.derived.expr, result.problem.scope, result.problem.law.variables)
