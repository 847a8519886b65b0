"""The law of a `sympy.stats` variable."""

from collections.abc import Callable, Collection

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.expectation import ARGUMENT, Law
from se_symbolic.expressions.symbols import symbol
from se_symbolic.laws.priors import OPEN_ENDS


def from_sympy(
    given: sp.Expr, exact: Callable[[sp.Expr], sp.Expr], label: str, makers: Collection[str]
) -> Law:
    from sympy import stats
    from sympy.stats.crv_types import NormalDistribution
    from sympy.stats.drv_types import PoissonDistribution

    space = stats.pspace(given) if stats.rv.is_random(given) else None
    if space is not None and space.is_Finite:
        atoms = stats.density(given)
        return Law(
            "discrete", [[*map(exact, row)] for row in getattr(atoms, "dict", atoms).items()]
        )
    law = getattr(space, "distribution", None)
    if given.is_symbol and isinstance(law, NormalDistribution):
        return Law("gaussian", exact(law.mean), exact(law.std) ** 2)
    if given.is_symbol and isinstance(law, PoissonDistribution) and "poisson" in makers:
        return Law("poisson", exact(law.lamda))
    if given.is_symbol and isinstance(law, stats.crv.SingleContinuousDistribution):
        point = symbol("argument_of_the_density")
        shape = law.pdf(point).as_independent(point, as_Add=False)[1]
        if isinstance(law.set, sp.Interval):
            ends = [OPEN_ENDS.get(end) or exact(end) for end in (law.set.start, law.set.end)]
            return Law("density", exact(shape).xreplace({point: ARGUMENT}), *ends)
    raise InputError(
        f"{label}: a sympy.stats variable must take finitely many values, or be one variable that "
        "is Poisson or has a density on an interval. Or name a law."
    )
