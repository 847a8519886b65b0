"""The public function that gives NumPy functions."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.symbols import NORMALS, x, y, z
from se_symbolic.models.model import Model
from se_symbolic.numerics.expectations import Expectation
from se_symbolic.numerics.functions import formula_function, model_functions
from se_symbolic.operations.entry import operation
from se_symbolic.operations.models import changed
from se_symbolic.syntax.reader import Reader, read_field


@operation
def lambdify(what: Any, args: Sequence[Any] | None = None, **changes: Any) -> Any:
    """NumPy functions, right to about 12 digits even where float64 alone would cancel.

    A model gives `f_hat`, `f_hat_prime`, `f`, and the same for g. A formula, or a result of
    `expect`, gives one function of `args`: by default its symbols and those of its conditions, in
    alphabetical order. With `field="complex"` its x, y and z are complex.

    >>> functions = se.lambdify(se.recursion(f="soft(x, tau)", g="abs(x)"))
    >>> functions.f_hat([0.5, 3.0], tau=1.0)
    array([0., 2.])
    """
    if isinstance(what, Model):
        return model_functions(changed(what, changes))
    field = read_field(changes.get("field"))
    known = field(x, y, z) if field is Field.COMPLEX else NORMALS
    reader = Reader({name.name: name for name in known}, field)
    expr = what.derived.expr if isinstance(what, Expectation) else what
    expr = reader.expression(expr, "The formula", may_be_complex=True)
    if idle := [mean for mean in atoms(expr, Expect) if not mean.variables]:
        raise InputError(f"Nothing is random in {idle[0]}. Write it in W, or use expect.")
    names = None if args is None else [reader.value(str(a), "args") for a in args]
    used = expr.free_symbols if names is None else {*names, *expr.free_symbols}
    conditions = _conditions(what, used) if isinstance(what, Expectation) else []
    needed = sp.Tuple(expr, *conditions).free_symbols
    names = sorted(needed, key=str) if names is None else names
    if missing := needed - set(names):
        why = "" if missing & expr.free_symbols else ", on which the formula's conditions depend"
        raise InputError(f"args lacks {min(missing & expr.free_symbols or missing, key=str)}{why}.")
    return formula_function(expr, names, [*conditions, *reader.assumed])


def _conditions(result: Expectation, used: set[sp.Symbol]) -> list[sp.Basic]:
    """With the given values of the other symbols, and without assumptions on those alone."""
    problem = result.problem
    given = {name: value for name, value in problem.values.items() if name not in used}
    return [
        substitute(condition, given)
        for condition in result.derived.conditions
        if condition not in problem.assumed or condition.free_symbols & used
    ]
