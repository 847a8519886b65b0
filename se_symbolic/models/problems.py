"""From keys, whether of a call, a problem file or flags, to a `Model`."""

import tomllib
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import sympy as sp

from se_symbolic import limits
from se_symbolic.errors import InputError, nearest, suggestion
from se_symbolic.expressions.symbols import BOUND, X, eig, p, t, x
from se_symbolic.laws.choices import read_choice
from se_symbolic.laws.priors import read_prior
from se_symbolic.laws.spectra import SPECTRA
from se_symbolic.models.amp import AMP
from se_symbolic.models.gamp import GAMP
from se_symbolic.models.model import Model
from se_symbolic.models.oamp import OAMP
from se_symbolic.models.observed import OBSERVED
from se_symbolic.models.parameters import as_table, read_values, reserved_message
from se_symbolic.models.recursion import RECURSION
from se_symbolic.models.system import Kind, quantity, slot
from se_symbolic.syntax.reader import Reader
from se_symbolic.text_files import read_text

KINDS = {kind.name: kind for kind in (RECURSION, OBSERVED, AMP, OAMP, GAMP)}
KEYS = tuple(dict.fromkeys(key for kind in KINDS.values() for key in kind.defaults))
COMMON_KEYS = ("model", "steps", "start", "parameters", "assume")
_RESERVED = (
    "t",
    "sigma2",
    "tau2",
    "gain",
    "overlap",
    "div_f",
    "div_g",
    "mse",
    "c_f",
    "c_g",
    "rho",
    "delta",
    "noise",
)
_WORDS = {"f": ("mmse",), "g": ("mmse",), "c_f": ("optimal",), "linear": ("lmmse", "mf", "pinv")}
_KEYS_WITH_VALUES = ("delta", "noise")


def reserved_names(kind: Kind) -> dict[str, sp.Expr]:
    names = {name: quantity(name) for name in (*_RESERVED, *kind.state)}
    names |= {name: sp.sqrt(quantity(f"{name}2")) for name in ("sigma", "tau")}
    names |= {v.name: v for variables in kind.variables.values() for v in variables}
    names |= {bound.name: bound for bound in BOUND if bound.name.startswith("W")}
    return (
        names
        | ({"X": X} if "prior" in kind.defaults else {})
        | ({"p": p} if "channel" in kind.defaults else {})
    )


def read_file(path: str | Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except (ValueError, RecursionError, ArithmeticError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Put formulas in quotes: f = "tanh(x)".'
        ) from None


def normal_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    normal = {key.strip().lower().replace("-", "_"): value for key, value in keys.items()}
    if len(normal) < len(keys):
        raise InputError("A key is given twice, in different spellings. Keep one.")
    return {key: value for key, value in normal.items() if value is not None}


def make_model(keys: Mapping[str, Any]) -> Model:
    keys = normal_keys(keys)
    kind = _kind(keys)
    reader = Reader(reserved_names(kind))
    settings = {
        key: _setting(kind, key, keys.get(key, default), reader)
        for key, default in kind.defaults.items()
    }
    values = {}
    for key in settings.keys() & _KEYS_WITH_VALUES:
        if settings[key].is_number:  # formulas keep the symbol
            values[slot(key)], settings[key] = settings[key], slot(key)
    named = {slot(key): settings[key] for key in _KEYS_WITH_VALUES if key in settings}
    settings = {
        key: s.xreplace(named) if isinstance(s, sp.Expr) else s for key, s in settings.items()
    }
    start = _start(kind, keys.get("start", {}), reader)
    used = {
        s
        for item in (*settings.values(), *start.values())
        for s in getattr(item, "free_symbols", ())
    }
    parameters = sorted((s for s in used if s.name not in reader.names or s in named), key=str)
    values |= read_values(keys.get("parameters"), parameters, reader)
    assumed = [c.xreplace(named) for c in reader.conditions(keys.get("assume", []))]
    for name in {s for c in assumed for s in c.free_symbols} - set(parameters):
        hint = suggestion(name.name, [s.name for s in parameters])
        raise InputError(f"assume: {name.name} is not a parameter of the problem. {hint}")
    model = Model(
        kind,
        settings,
        tuple(parameters),
        values,
        start,
        limits.whole_number("steps", keys.get("steps", 10), 0, limits.STEPS),
        keys,
        tuple(dict.fromkeys(assumed + reader.assumed)),
        reader.originals,
        (*dict.fromkeys(reader.notes), *["t is the step: 0, 1, 2 and so on."] * (t in used)),
    )
    names = {equation.name for equation in model.system()[0].equations} | {"gap"}
    for name in names & {s.name for s in parameters}:
        raise InputError(reserved_message(name))
    return model


def with_changes(model: Model, changes: Mapping[str, Any]) -> Model:
    """The model made anew, with some of its keys changed."""
    return make_model(merged(model.given, changes)) if changes else model


def merged(keys: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes win, entry by entry in `start` and `parameters`."""
    keys, changes = normal_keys(keys), normal_keys(changes)
    for table in {"start", "parameters"} & keys.keys() & changes.keys():
        changes[table] = as_table(keys[table], table) | as_table(changes[table], table)
    return keys | changes


def _kind(keys: Mapping[str, Any]) -> Kind:
    name = str(keys.get("model", "recursion")).strip().lower()
    if name not in KINDS:
        raise InputError(f"There is no model {name!r}. {suggestion(name, KINDS)}")
    for key in keys.keys() - {*COMMON_KEYS, *KINDS[name].defaults}:
        if key not in KEYS:
            raise InputError(
                f"{key} is not a key of a problem. {suggestion(key, KEYS + COMMON_KEYS)}"
            )
        owners = " or ".join(kind.name for kind in KINDS.values() if key in kind.defaults)
        raise InputError(f"The model {name} has no key {key}. Remove it, or choose {owners}.")
    return KINDS[name]


def _setting(kind: Kind, key: str, given: Any, reader: Reader) -> Any:
    word = given.strip().lower() if isinstance(given, str) else given
    if given is None:
        raise InputError(f"The model {kind.name} needs {key}. Give it as a key, or with --{key}.")
    if key == "divergence_free":
        if str(word).lower() not in ("true", "false"):
            raise InputError(f"divergence_free must be true or false, not {given}.")
        return str(word).lower() == "true"
    if isinstance(word, str) and word in _WORDS.get(key, ()):
        if "prior" not in kind.defaults:
            raise InputError(f'{key} = "{word}" needs a model with a prior. Give a formula.')
        return word
    if key == "prior":
        setting = read_prior(given, reader)
    elif key == "spectrum":
        setting = read_choice(given, key, SPECTRA, reader)
    else:
        setting = _formula(kind, key, given, reader)
    before = kind.order[: kind.order.index(key) + 1]
    allowed = {
        reader.names[name] for name in before if name in reader.names and name not in ("c_f", "c_g")
    }
    allowed |= {*kind.variables.get(key, ()), *[t] * (key in ("f", "g", "c_f", "c_g", "linear"))}
    for name in sorted(setting.free_symbols - allowed, key=str):
        if name.name in reader.names:
            usable = ", ".join(sorted(s.name for s in allowed if s.name != key))
            raise InputError(
                f"{key} cannot use {name.name}: the name is reserved, and has no value there. "
                f"It may use {usable + ' and ' if usable else ''}parameters with other names."
            )
    return setting


def _formula(kind: Kind, key: str, given: Any, reader: Reader) -> sp.Expr:
    variables = kind.variables.get(key, ())
    formula = reader.expression(given, key, variables)
    if len(variables) == 2 and x in variables:
        formula = formula.xreplace({p: x})
    if (
        formula.is_Symbol
        and len(formula.name) > 2
        and (hint := nearest(formula.name, _WORDS.get(key, ())))
    ):
        raise InputError(f"{key} = {formula.name} is not known. {hint}")
    if variables and eig not in variables and formula.free_symbols and not formula.has(*variables):
        names = " and ".join(v.name for v in variables)
        raise InputError(
            f"{key} = {formula} does not use {names}. Write it in {names}, or give an sp.Lambda."
        )
    return formula


def _start(kind: Kind, given: Any, reader: Reader) -> dict[str, sp.Expr]:
    start = {}
    for name, value in as_table(given, "start").items():
        if name.lower() not in kind.state:
            misplaced = name.lower() in KEYS + COMMON_KEYS
            hint = "In a file, put it above [start]." if misplaced else suggestion(name, kind.state)
            raise InputError(f"start: {name} is not part of the state of {kind.name}. {hint}")
        start[name.lower()] = expr = reader.expression(value, f"start {name}")
        for other in {s.name for s in expr.free_symbols} & reader.names.keys() - {"rho"}:
            raise InputError(f"start: {reserved_message(other)}")
    return start
