"""`lambdify`: formulas, and a model's f and g, as NumPy functions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.symbols import t, x
from se_symbolic.models.model import Model
from se_symbolic.models.system import ROOTS, in_slots, slot
from se_symbolic.numerics.accurate import accurate_function
from se_symbolic.numerics.formulas import Known
from se_symbolic.numerics.precision import Accuracy
from se_symbolic.numerics.step import Step
from se_symbolic.numerics.trajectory import rows_of
from se_symbolic.threads import exclusive


def formula_function(
    expr: sp.Expr, names: Sequence[sp.Symbol], conditions: Sequence[sp.Basic] = ()
) -> Callable[..., np.ndarray]:
    """Of the names, in order or by keyword. It refuses values outside the conditions."""
    formula = accurate_function(expr)
    flags = {
        condition: accurate_function(sp.Piecewise((1, condition), (0, True), evaluate=False))
        for condition in conditions
        if condition.free_symbols <= set(names)
    }

    @exclusive
    def function(*args: Any, **named: Any) -> np.ndarray:
        given = dict(zip([name.name for name in names], args, strict=False)) | named
        if len(given) != len(args) + len(named) or given.keys() != {name.name for name in names}:
            raise InputError(f"Give the arguments ({', '.join(name.name for name in names)}).")
        inputs = {name: given[name.name] for name in names}
        for condition, flag in flags.items():
            if not np.all(flag(inputs) == 1):
                raise InputError(
                    f"The formula holds only where {condition}. Derive it for these values."
                )
        return formula(inputs)[()]

    return function


@dataclass(frozen=True)
class Functions:
    """f_hat and g_hat as given, their derivatives between jumps, and f and g as the iteration
    uses them. Each takes arrays: x, or y and x. Keywords such as `tau=` or `div_f=` give
    quantities of the row; the others are the predicted ones of step `t=` (default 0)."""

    f_hat: Callable[..., np.ndarray]
    f_hat_prime: Callable[..., np.ndarray]
    f: Callable[..., np.ndarray]
    g_hat: Callable[..., np.ndarray] | None = None
    g_hat_prime: Callable[..., np.ndarray] | None = None
    g: Callable[..., np.ndarray] | None = None


def model_functions(model: Model) -> Functions:
    step, found = Step(model), {}
    for name, function in step.system.functions.items():
        given, used = function.computed, function.used(function.computed)
        for key, expr in (
            (f"{name}_hat", given),
            (f"{name}_hat_prime", derivative(given, x)),
            (name, used),
        ):
            found[key] = partial(_call, step, in_slots(expr), function.variables)
    return Functions(**found)


@exclusive
def _call(
    step: Step, expr: sp.Expr, variables: Sequence[sp.Symbol], /, *arrays: Any, **named: float
) -> np.ndarray:
    if len(arrays) != len(variables):
        raise InputError(f"Give the arrays ({', '.join(v.name for v in variables)}).")
    roots = {root.name: name for name, root in ROOTS.items()}
    given = {
        slot(roots.get(name, name)): value**2 if name in roots else value
        for name, value in named.items()
    }
    known = [t, *step.state, *step.formulas]
    for name in given.keys() - set(known):
        raise InputError(
            f"{name} is not a quantity of the row. {suggestion(name.name, map(str, known))}"
        )
    row = {t: 0, **given}
    if missing := expr.free_symbols - {*variables, *row}:
        row |= _predicted(step, row, missing)
    return accurate_function(expr)({**row, **dict(zip(variables, arrays, strict=True))})[()]


def _predicted(
    step: Step, given: Mapping[sp.Symbol, float], wanted: set[sp.Symbol]
) -> dict[sp.Symbol, float]:
    k, accuracy = step.k, Accuracy(64)
    *_, (last, _) = rows_of(step, int(given[t]), accuracy)

    def inputs() -> Known:
        state = {slot(name): last[name] for name in step.system.state}
        known = state | {name: k.from_float(value) for name, value in given.items()}
        return known | step.carried(known)

    def amend(name: sp.Symbol, known: Known) -> bool:
        if name in given:
            known[name] = k.from_float(given[name])
        return True

    known = step.evaluator.settled(inputs, wanted, accuracy, amend)
    return {name: k.to_float(known[name]) for name in wanted}
