"""That an independent factor with the mean 0 hides no factor without a mean, under any laws."""

from collections.abc import Callable, Sequence
from math import inf

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.integrability import has_a_value, is_plainly_integrable, keeps_its_sign
from se_symbolic.calculus.terms import expanded, is_tame
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.expectation import NORMAL, POINT, Binding, is_closed
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import degree_of_growth
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.laws.named import distribution
from se_symbolic.laws.protocol import Distribution

Group = frozenset[sp.Symbol]


def check_factors(
    h: sp.Expr,
    total: sp.Expr,
    bindings: Sequence[Binding],
    law: Gaussian,
    mean: Callable[[sp.Expr], sp.Expr],
    facts: Facts,
) -> None:
    """`total` is what `mean` gave for h. The Gaussian rules have judged the normal variables."""
    others = {name: own for name, own in bindings if own.name not in (POINT, NORMAL.name)}
    if not h.has(*others) or keeps_its_sign(h, facts):
        return
    variables = [*law.variables, *dict(bindings)]
    for term in expanded(h, variables):
        factors = _independent_factors(term, bindings, law)
        if len(factors) < 2:
            continue
        for group, factor in factors.items():
            laws = [distribution(own) for name, own in others.items() if name in group]
            if _is_plain(factor, variables, laws, facts):
                continue
            if not is_closed(total) and tidy(mean(term / factor), facts) != 0:
                continue  # it stays in an integral
            if not has_a_value(mean(factor), facts):
                raise ComputationError(
                    f"The mean of {h} diverges, or cannot be shown to exist, as that of {factor} "
                    "does. Check the function, or give each parameter a value."
                )


def _is_plain(
    factor: sp.Expr, variables: Sequence[sp.Symbol], laws: Sequence[Distribution], facts: Facts
) -> bool:
    """Whether its form shows a mean, under normals and these laws."""
    if not laws:
        return is_plainly_integrable(factor, variables, facts)
    if not is_tame(factor, variables, facts):
        return False
    degree = degree_of_growth(factor, variables)
    return all(
        not own.has_rest or degree == 0 or degree < inf and not own.finite_power for own in laws
    )


def _independent_factors(
    term: sp.Expr, bindings: Sequence[Binding], law: Gaussian
) -> dict[Group, sp.Expr]:
    """Each with the variables that it depends on, directly or through their laws."""
    sources = dict.fromkeys(law.variables, frozenset(law.variables))
    for name, own in bindings:
        sources[name] = frozenset({name}).union(*[sources.get(s, ()) for s in own.free_symbols])
    factors: dict[Group, sp.Expr] = {}
    for part in sp.Mul.make_args(term):
        group = Group().union(*[sources.get(name, ()) for name in part.free_symbols])
        for other in [other for other in factors if other & group]:
            group, part = group | other, part * factors.pop(other)
        factors[group] = part
    return factors
