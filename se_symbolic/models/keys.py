"""Reading the keys of a built-in model."""

import re
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError, nearest
from se_symbolic.expressions import symbols as s
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import COMPLEX, Law
from se_symbolic.laws.complex_priors import in_the_plane
from se_symbolic.laws.named import Makers, read_law
from se_symbolic.laws.priors import PRIORS
from se_symbolic.laws.spectra import SPECTRA
from se_symbolic.models.channel_reading import is_law, law_channel, refuse_inner_laws
from se_symbolic.models.family import Family
from se_symbolic.syntax.reader import Reader

KEYS_WITH_VALUES = {"delta": s.delta, "noise": s.noise, "snr": s.snr}
_RESERVED = (s.t, s.gain, s.overlap, s.div_f, s.div_g, s.mse, s.c_f, s.c_g, s.rho, s.sigma, s.tau)
_WORDS = {"f": ("mmse",), "g": ("mmse",), "c_f": ("optimal",), "linear": ("lmmse", "mf", "pinv")}
_LAWS: dict[str, Makers] = {"prior": PRIORS, "spectrum": {**SPECTRA, **PRIORS}}
_MISMATCHED = re.compile(r"\s*mmse\s*\((.*)\)\s*", re.DOTALL | re.IGNORECASE)
_OF_VECTORS = ("f", "g", "channel")
_OF_A_STEP = ("f", "g", "c_f", "c_g", "linear")


def reserved_names(family: Family, field: Field) -> dict[str, sp.Expr]:
    if not family.defaults:
        return {}
    symbols = [
        *field(s.W, s.W2, s.W3),
        *[field(v) if v != s.eig else v for each in family.variables.values() for v in each],
    ]
    optional = {
        s.v: "v" in family.order,
        field(s.X): "prior" in family.order,
        field(s.p): "channel" in family.order,
        s.snr: "snr" in family.order,
    }
    symbols += [*_RESERVED, s.delta, s.noise, *[name for name, used in optional.items() if used]]
    squares = {"sigma2": s.sigma2, "tau2": s.tau2}
    return {symbol.name: symbol for symbol in symbols} | squares


def read_setting(family: Family, key: str, given: Any, reader: Reader) -> Any:
    word = given.strip().lower() if isinstance(given, str) else given
    if given is None:
        raise InputError(f"The model {family.name} needs {key}. Give it as a key, or with --{key}.")
    if key == "divergence_free":
        if str(word).lower() not in ("true", "false"):
            raise InputError(f"divergence_free must be true or false, not {given}.")
        return str(word).lower() == "true"
    if isinstance(word, str) and word in _WORDS.get(key, ()):
        if "prior" not in family.defaults:
            raise InputError(f'{key} = "{word}" needs a model with a prior. Give a formula.')
        return word
    if key in _LAWS:
        setting = read_law(given, key, _LAWS[key], reader)
        if key == "prior":
            setting = _as_prior(setting, reader)
        elif setting.name == COMPLEX:
            raise InputError("An eigenvalue must not be negative, or complex.")
    elif key == "f" and isinstance(given, str) and (assumed := _MISMATCHED.fullmatch(given)):
        setting = _mismatched(family, assumed[1], reader)
    elif key == "channel" and is_law(given):
        setting = law_channel(given, reader)
    else:
        if key == "channel":
            refuse_inner_laws(given, reader)
        setting = _formula(family, key, given, reader)
    _check_names(family, key, setting, reader)
    return setting


def _check_names(family: Family, key: str, setting: sp.Basic, reader: Reader) -> None:
    """Of the reserved names, a key may use those that have a value before it."""
    if (own := KEYS_WITH_VALUES.get(key)) in setting.free_symbols and setting != own:
        raise InputError(f"{key} = {setting} uses itself. Give the parameter another name.")
    before = set(family.order[: family.order.index(key) + 1]) - {"c_f", "c_g"}
    allowed = {reader.names[name] for name in before & reader.names.keys()}
    allowed |= {*_variables(family, key, reader), *([s.t] if key in _OF_A_STEP else [])}
    for name in sorted(setting.free_symbols - allowed, key=str):
        if name.name in reader.names:
            usable = ", ".join(sorted(other.name for other in allowed if other.name != key))
            raise InputError(
                f"{key} cannot use {name.name}: the name is reserved, and has no value there. "
                f"It may use {usable + ' and ' if usable else ''}parameters with other names."
            )


def _mismatched(family: Family, assumed: str, reader: Reader) -> Law:
    """The posterior mean under an assumed prior."""
    if "prior" not in family.defaults:
        raise InputError('f = "mmse(LAW)" needs a model with a prior. Give a formula.')
    law = _as_prior(read_law(assumed, "f", PRIORS, reader), reader)
    reserved = reader.names.keys() - KEYS_WITH_VALUES.keys()
    if used := {name.name for name in law.free_symbols} & reserved:
        raise InputError(f"f: the prior in mmse(LAW) is fixed, so it cannot use {min(used)}.")
    return Law("mmse", law)


def _as_prior(law: Law, reader: Reader) -> Law:
    """A real law too, since the signal is seen in complex noise."""
    return in_the_plane(law) if reader.field is Field.COMPLEX else law


def _variables(family: Family, key: str, reader: Reader) -> list[sp.Symbol]:
    return [reader.names[name.name] for name in family.variables.get(key, ())]


def _formula(family: Family, key: str, given: Any, reader: Reader) -> sp.Expr:
    variables, (x, p) = _variables(family, key, reader), reader.field(s.x, s.p)
    formula = reader.expression(given, key, variables, may_be_complex=key in _OF_VECTORS)
    if len(variables) == 2 and x in variables:
        formula = formula.xreplace({p: x})
    is_word = formula.is_Symbol and len(formula.name) > 2
    if is_word and (hint := nearest(formula.name, _WORDS.get(key, ()))):
        raise InputError(f"{key} = {formula.name} is not known. {hint}")
    if (
        variables
        and s.eig not in variables
        and formula.free_symbols
        and not formula.has(*variables)
    ):
        names = " and ".join(v.name for v in variables)
        raise InputError(
            f"{key} = {formula} does not use {names}. Write it in {names}, or give an sp.Lambda."
        )
    return formula
