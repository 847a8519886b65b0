"""The public function that judges a calculation."""

from dataclasses import replace
from typing import Any

import se_symbolic.output.claims  # noqa: F401  (how its results print)
from se_symbolic.claims import checking
from se_symbolic.claims.checking import Check
from se_symbolic.models.gaussian_problem import GaussianProblem
from se_symbolic.models.model import Model
from se_symbolic.numerics.expectations import Expectation
from se_symbolic.operations.entry import operation
from se_symbolic.operations.models import changed


@operation
def check(model: Model, claims: Any, *, latex: bool = False, **changes: Any) -> Check:
    """Judge a hand calculation: proved, agrees, differs or undecided, for each claim.

    `claims` is a mapping from names to formulas, text such as "tau2 = ...", the `Path` of a file,
    or a list of those. A .tex or .md file is read as a whole document.

    >>> model = se.recursion(f="tanh(x)", g="x**3")
    >>> se.check(model, {"tau2": "6*sigma**6"}).verdict
    'proved'
    """
    return checking.check_model(changed(model, changes), claims, latex)


def with_claims(
    result: Expectation, problem: GaussianProblem, claim: Any, latex: bool
) -> Expectation:
    return replace(result, claims=checking.check_expectation(problem, claim, latex))
