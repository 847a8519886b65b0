"""A claim at a degenerate point, such as a parameter of 0. The truth is derived anew there."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import mpmath
import sympy as sp

from se_symbolic.claims.comparing import Comparison, Evaluation
from se_symbolic.claims.entries import Claim
from se_symbolic.claims.points import Sample
from se_symbolic.claims.reference import Reference
from se_symbolic.errors import Error
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.symbols import t
from se_symbolic.numerics.formulas import inputs_to
from se_symbolic.numerics.precision import Estimate

_FAR, _CLOSE = sp.Rational(1, 10**8), sp.Rational(1, 10**24)  # distances that show a limit
_DIGITS = 20  # to which a limit is compared
_NOT_REAL = (sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I, sp.AccumBounds)


def at_degenerate(
    general: Comparison, claim: Claim, point: Sample, digits: int
) -> Evaluation | None:
    """None where the truth has no value. A claim that has none may still have the right limit."""
    try:
        there = general.reference.anew(point.values)
    except (Error, ZeroDivisionError):
        return None
    left, right = _resolved(there, claim.left), _resolved(there, claim.right)
    comparison = Comparison(there, left, right, gaps=[left - right])
    if not inputs_to(comparison.formulas) <= point.values.keys():
        return None  # the model lacks a quantity here
    trial = comparison.at(point, digits)
    if trial is None or trial.true is None or trial.claimed is not None:
        return trial
    if _tends_to(trial.true, _in_its_case(general, point), point):
        return replace(trial, matches=True)
    # Where our own formula is 0/0 too the truth may be a convention, as an optimal c_f of 0 is.
    excused = general.true(point, _DIGITS) is None
    return replace(trial, matches=excused, excused=excused)


def _in_its_case(general: Comparison, point: Sample) -> Comparison:
    """A claim may have a case for this very point, which no limit from beside it would see."""
    claimed = general.claim
    cases = {}
    for node in claimed.atoms(sp.Eq, sp.Ne, sp.sign, sp.Heaviside):
        with suppress(Error, ZeroDivisionError, TypeError, ValueError):
            if (value := substitute(node, point.values)).is_Atom and not value.has(*_NOT_REAL):
                cases[node] = value
    if not cases:
        return general
    return Comparison(general.reference, general.truth, claimed.xreplace(cases))


def _resolved(reference: Reference, side: sp.Expr) -> sp.Expr:
    with suppress(Error, ZeroDivisionError):
        if not (resolved := reference.resolved(side)).has(*_NOT_REAL):
            return resolved
    return sp.nan


def _tends_to(true: Estimate, general: Comparison, point: Sample) -> bool:
    """Whether the claim nears the true value along some path within the domain."""

    def distance(path: dict[sp.Symbol, tuple[int, int]], step: sp.Expr) -> mpmath.mpf | None:
        moved = {v: point.values[v] + side * step**power for v, (side, power) in path.items()}
        values = {**point.values, **moved}
        inequalities = [c for c in general.reference.domain if not isinstance(c, sp.Eq)]
        if any(substitute(c, values) == sp.false for c in inequalities):
            return None
        claimed = general.claimed(Sample(values, point.kind), _DIGITS + 5)
        return claimed and abs(mpmath.fsub(claimed.value, true.value, prec=30))

    for path in _paths([v for v in general.variables if v != t]):
        if (close := distance(path, _CLOSE)) is None:
            continue
        if close <= abs(true.value) / 10**_DIGITS + true.error:
            return True
        if (far := distance(path, _FAR)) is not None and close < far / 2:
            return True
    return False


def _paths(variables: list[sp.Symbol]) -> Iterator[dict[sp.Symbol, tuple[int, int]]]:
    """The side and the power of the step for each variable that moves: none, one, and then all
    with one of them slower than the rest."""
    yield {}
    for variable, side in product(variables, (1, -1)):
        yield {variable: (side, 1)}
    for variable, side, others in product(variables, (1, -1), (1, -1)):
        yield dict.fromkeys(variables, (others, 2)) | {variable: (side, 1)}
