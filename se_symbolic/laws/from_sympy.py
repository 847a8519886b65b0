"""The law of a `sympy.stats` variable."""

from collections.abc import Callable, Collection

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import affine
from se_symbolic.expressions.expectation import ARGUMENT, Law
from se_symbolic.expressions.symbols import symbol
from se_symbolic.laws.priors import OPEN_ENDS

_GAMMAS = (sp.binomial, sp.beta, sp.factorial)  # which text writes with Gamma
_POINT = symbol("argument_of_the_law")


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
    line = law and affine(given.xreplace({space.value: _POINT}), [_POINT])  # type: ignore[union-attr]
    if law and line:
        (slope,), shift = line
        if isinstance(law, NormalDistribution):
            return Law("gaussian", exact(slope * law.mean + shift), exact(slope * law.std) ** 2)
        if given.is_symbol and isinstance(law, PoissonDistribution) and "poisson" in makers:
            return Law("poisson", exact(law.lamda))
        slope, shift = exact(slope), exact(shift)
        if slope.is_number and (name := _maker(law.set, slope, shift)):
            shape = law.pdf(_POINT).replace(
                lambda f: f.func in _GAMMAS, lambda f: f.rewrite(sp.gamma)
            )
            shape = shape.as_independent(_POINT, as_Add=False)[1]
            ends = [
                OPEN_ENDS.get(slope * end) or slope * exact(end) + shift
                for end in (law.set.inf, law.set.sup)[:: sp.sign(slope)]
            ]
            if not shape.has(sp.Sum):
                return Law(name, exact(shape).xreplace({_POINT: (ARGUMENT - shift) / slope}), *ends)
    raise InputError(
        f"{label}: a sympy.stats variable must take finitely many values, or be a*V + b for a "
        "number a and one variable V, with a formula for its density on an interval or for its "
        "masses on consecutive whole numbers. With masses, a must be 1 or -1, and b whole."
    )


def _maker(support: sp.Set, slope: sp.Expr, shift: sp.Expr) -> str | None:
    if isinstance(support, sp.Interval):
        return "density"
    is_range = isinstance(support, sp.Range) and support.step == 1
    is_consecutive = is_range or support in (sp.Naturals, sp.Naturals0, sp.Integers)
    return "mass_function" if is_consecutive and abs(slope) == 1 and shift.is_Integer else None
