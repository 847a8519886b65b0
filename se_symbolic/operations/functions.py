"""The public function that gives NumPy functions."""

from collections.abc import Sequence
from typing import Any

from se_symbolic.errors import InputError
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.symbols import x, y, z
from se_symbolic.models.model import Model
from se_symbolic.numerics.expectations import Expectation
from se_symbolic.numerics.functions import formula_function, model_functions
from se_symbolic.numerics.sympy_hooks import standalone as standalone_formula
from se_symbolic.operations.entry import operation
from se_symbolic.operations.models import changed
from se_symbolic.syntax.reader import Reader, read_field


@operation
def lambdify(what: Any, args: Sequence[Any] | None = None, **changes: Any) -> Any:
    """NumPy functions, right to about 12 digits even where float64 alone would cancel.

    A model gives `f_hat`, `f_hat_prime`, `f`, and the same for g. A formula, or a result of
    `expect`, gives one function of `args`: by default its symbols, in alphabetical order. With
    `field="complex"` its x, y and z are complex.

    >>> functions = se.lambdify(se.recursion(f="soft(x, tau)", g="abs(x)"))
    >>> functions.f_hat([0.5, 3.0], tau=1.0)
    array([0., 2.])
    """
    if isinstance(what, Model):
        return model_functions(changed(what, changes))
    field = read_field(changes.get("field"))
    reader = Reader({v.name: v for v in field(x, y, z)} if field is Field.COMPLEX else {}, field)
    expr, conditions = (
        (what.derived.expr, what.derived.conditions)
        if isinstance(what, Expectation)
        else (what, ())
    )
    expr = reader.expression(expr, "The formula", may_be_complex=True)
    names = (
        sorted(expr.free_symbols, key=str)
        if args is None
        else [reader.value(str(a), "args") for a in args]
    )
    if missing := expr.free_symbols - set(names):
        raise InputError(f"args lacks {min(missing, key=str)}.")
    return formula_function(standalone_formula(expr), names, [*conditions, *reader.assumed])
