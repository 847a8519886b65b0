"""One problem at each of several values of its parameters or keys."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise, product
from math import prod
from typing import Any

import numpy as np

from se_symbolic import limits
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.complex import Field
from se_symbolic.models.model import Model
from se_symbolic.models.problems import KEYS, family_of, make_model, merged, with_changes
from se_symbolic.syntax.tokens import spelled_name
from se_symbolic.systems.parameters import as_table

Choice = dict[str, Any]
_FORM = "Write NAME=A,B,C, such as delta=0.3,0.4."
_RANGE = re.compile(r"[^:,]+:[^:,]+:[^,]+")
_OF_A_SIMULATION = ("n", "matrix")


def choices(given: Any) -> list[Choice]:
    """Every combination, from "NAME=A,B,C", a list of those, or a mapping of names to lists."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = given if isinstance(given, list | tuple) else [] if given is None else [given]
        pairs = [str(text).partition("=")[::2] for text in texts]
    table = {spelled_name(str(name).strip()): _values(name, values) for name, values in pairs}
    if len(table) < len(pairs):
        raise InputError(f"for: a name is given twice. {_FORM}")
    limits.whole_number("The number of curves", prod(map(len, table.values())), 1, limits.CURVES)
    return [dict(zip(table, values, strict=True)) for values in product(*table.values())]


def _values(name: object, given: Any) -> Sequence[Any]:
    if isinstance(given, str):
        if _RANGE.fullmatch(given):
            raise InputError(f"for: list the values. {_FORM} A range is for vary.")
        depths = accumulate((sign in "([{") - (sign in ")]}") for sign in given)
        commas = [i for i, depth in enumerate(depths) if given[i] == "," and not depth]
        given = [given[a + 1 : b].strip() for a, b in pairwise([-1, *commas, len(given)])]
        given = list(filter(None, given))
    elif isinstance(given, np.ndarray):
        given = given.tolist()
    if not isinstance(given, list | tuple | range) or not given:
        raise InputError(f"for: {name!s:.40} needs a list of values. {_FORM}")
    return given


def variant(keys: Mapping[str, Any], choice: Choice) -> tuple[Model, Choice]:
    """The model with these values, and those of them that are for its simulation.

    It takes only the parameters that it uses, since the others may be another variant's.
    """
    rest = dict(choice)
    keys = merged(keys, {"model": rest.pop("model", None)})
    own = {*family_of(keys).defaults, *(["field"] if _is_field(choice.get("field")) else [])}
    keys = merged(keys, {n: rest.pop(n) for n in choice if n.replace("-", "_") in own})
    given = as_table(keys.pop("parameters", {}), "parameters")
    symbols = as_table(keys.pop("notation", {}), "notation")
    model = make_model(keys)
    parameters = {symbol.name for symbol in model.parameters}
    state = {quantity.name for quantity in model.system()[0].state}
    for name in rest.keys() - {*parameters, *state, *_OF_A_SIMULATION}:
        known = {*parameters, *state, *model.settings}
        raise InputError(
            f"for: {name} is no parameter, key or start here. {suggestion(name, known)}"
        )
    values = {name: value for name, value in given.items() if name in parameters}
    values |= {name: rest.pop(name) for name in parameters & rest.keys()}
    start = {name: rest.pop(name) for name in state & rest.keys()}
    symbols = {name: tex for name, tex in symbols.items() if name not in given.keys() - parameters}
    changes = {"parameters": values, "start": start, "notation": symbols}
    return with_changes(model, {table: found for table, found in changes.items() if found}), rest


def _is_field(value: object) -> bool:
    """A parameter may be called field too."""
    return str(value).strip().lower() in [field.value for field in Field]


def check_all_used(given: Iterable[Mapping[str, Any]], models: Sequence[Model]) -> None:
    """Of the keys that the models were made from, each value must serve one of them."""
    used = {symbol.name for model in models for symbol in model.parameters}
    for keys in given:
        for name in as_table(keys.get("parameters", {}), "parameters").keys() - used:
            hint = suggestion(name, used - set(KEYS))
            raise InputError(f"{name} is given a value, but nothing uses it. {hint}")
