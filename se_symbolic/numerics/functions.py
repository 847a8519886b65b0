"""`lambdify`: formulas, and a model's f and g, as NumPy functions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import sympy as sp

from se_symbolic import limits
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.symbols import t
from se_symbolic.models.derivation import forms_of
from se_symbolic.models.model import Model
from se_symbolic.numerics.accurate import accurate_function, real_array
from se_symbolic.numerics.complex_arrays import in_either_field
from se_symbolic.numerics.formulas import Known
from se_symbolic.numerics.precision import Accuracy
from se_symbolic.numerics.step import Step
from se_symbolic.numerics.sympy_hooks import is_met, standalone_function
from se_symbolic.numerics.trajectory import rows_of
from se_symbolic.systems.derivation import derived_functions
from se_symbolic.systems.system import Quantity
from se_symbolic.threads import exclusive


def formula_function(
    expr: sp.Expr, names: Sequence[sp.Symbol], conditions: Sequence[sp.Basic] = ()
) -> Callable[..., np.ndarray]:
    """Of the names, in order or by keyword. It refuses values outside the conditions."""
    formula = standalone_function(expr)

    @exclusive
    def function(*args: Any, **named: Any) -> np.ndarray:
        given = dict(zip([name.name for name in names], args, strict=False)) | named
        if len(given) != len(args) + len(named) or given.keys() != {name.name for name in names}:
            raise InputError(f"Give the arguments ({', '.join(name.name for name in names)}).")
        inputs = {name: given[name.name] for name in names}
        _check(conditions, inputs)
        return formula(inputs)[()]

    return function


def _check(conditions: Sequence[sp.Basic], inputs: Mapping[sp.Symbol, Any]) -> None:
    for condition in conditions:
        if not is_met(condition, inputs).all():
            raise InputError(
                f"The formula holds only where {condition}. Derive it for these values."
            )


class Functions(SimpleNamespace):
    """Each function of a model by its name (`f_hat`), its derivative between jumps (`f_hat_prime`),
    and the version that the iteration uses (`f`). Each takes arrays. Keywords such as `tau=` or
    `div_f=` give quantities of the row; the others are the predicted ones of step `t=` (default 0).
    """

    g_hat = g_hat_prime = g = None  # in a model that has no g


def model_functions(model: Model) -> Functions:
    step, found = Step(model), {}
    system, facts = step.model.system()
    facts = facts.copy()
    functions = derived_functions(system, facts)
    conditions = [system.without_roots(condition) for condition in facts.conditions]
    for function in functions:
        computed = replace(function, definition=function.stable or function.definition)
        for name, form in forms_of(computed).items():
            found[name] = partial(_call, step, form, computed.variables, conditions)
    return Functions(**found)


@exclusive
def _call(
    step: Step,
    form: Callable[[], sp.Expr],
    variables: Sequence[sp.Symbol],
    conditions: Sequence[sp.Basic],
    /,
    *arrays: Any,
    **named: Any,
) -> np.ndarray:
    if len(arrays) != len(variables):
        raise InputError(f"Give the arrays ({', '.join(v.name for v in variables)}).")
    expr, quantities = step.system.without_roots(form()), step.system.quantities
    row: dict[sp.Symbol, Any] = {t: np.zeros(())} | _given_row(quantities, named)
    missing = sp.Tuple(expr, *conditions).free_symbols - {*variables, *row}
    if random := sorted(name.name for name in missing - {*quantities, *step.formulas}):
        raise InputError(f"The function uses {random[0]}, which is random. It has no single value.")
    if missing:
        row |= _predicted(step, row, missing)
    _check(conditions, row)
    return in_either_field(accurate_function, expr)(
        {**row, **dict(zip(variables, arrays, strict=True))}
    )[()]


def _given_row(
    quantities: Mapping[sp.Symbol, Quantity], named: Mapping[str, Any]
) -> dict[sp.Symbol, Any]:
    """A root, such as tau, gives its square."""
    symbols = {name.name: name for name in (t, *quantities)}
    squares = {q.root.name: name for name, q in quantities.items() if q.root}
    row = {}
    for name, given in named.items():
        if name not in symbols | squares:
            raise InputError(f"{name} is not a quantity of the row. {suggestion(name, symbols)}")
        value = real_array(name, given)
        if name not in squares:
            row[symbols[name]] = value
        elif squares[name].name in named:
            raise InputError(f"Give {name} or {squares[name].name}, not both.")
        elif (value < 0).any():
            raise InputError(f"{name} must not be negative.")
        else:
            row[squares[name]] = value**2
    return row


def _predicted(
    step: Step, row: Mapping[sp.Symbol, Any], wanted: set[sp.Symbol]
) -> dict[sp.Symbol, float]:
    if any(value.ndim for value in row.values()):
        names = ", ".join(sorted(name.name for name in wanted))
        raise InputError(f"To predict {names}, each keyword must be a single number.")
    given = {name: float(value) for name, value in row.items()}
    if not (given[t].is_integer() and 0 <= given[t] <= limits.STEPS):
        raise InputError(f"t must be a whole number from 0 to {limits.STEPS}.")
    k, accuracy = step.k, Accuracy(64)
    *_, (last, _) = rows_of(step, int(given[t]), accuracy)

    def inputs() -> Known:
        state = {q.symbol: last[q.symbol] for q in step.system.state}
        known = state | {name: k.from_float(value) for name, value in given.items()}
        return known | step.carried(known)

    def amend(name: sp.Symbol, known: Known) -> bool:
        if name in given:
            known[name] = k.from_float(given[name])
        return True

    known = step.evaluator.settled(inputs, wanted, accuracy, amend)
    return {name: k.to_float(known[name]) for name in wanted}
