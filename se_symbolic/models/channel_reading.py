"""Reading a channel that is a law, or that uses noise which `equations` declares."""

import re
from collections.abc import Mapping
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions import symbols as s
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.expectation import COMPLEX
from se_symbolic.expressions.symbols import private
from se_symbolic.laws.channel_form import Channel
from se_symbolic.laws.complex_priors import CONSTELLATIONS
from se_symbolic.laws.named import read_law, with_its_law
from se_symbolic.laws.priors import PRIORS
from se_symbolic.syntax.reader import Reader
from se_symbolic.systems.lines import statements_of

_CALL = re.compile(r"\s*(\w+)\s*\(")
_OWN = ("P", "Z", "Y", "R", "G")  # random variables of the models with a channel


def is_law(given: Any) -> bool:
    call = _CALL.match(given) if isinstance(given, str) else None
    return bool(call and call[1].lower() in (*PRIORS, *CONSTELLATIONS, "normal"))


def refuse_inner_laws(given: Any, reader: Reader) -> None:
    """z + laplace(1) is how people write noise of that law."""
    for name in _CALL.findall(given) if isinstance(given, str) else ():
        if name in PRIORS and name not in reader.calls:
            raise InputError(
                f"channel: {name} is a law, which cannot stand inside a formula. Name the noise, "
                f"as in z + N, and declare N ~ {name}(...) in equations."
            )


def law_channel(given: str, reader: Reader) -> sp.Basic:
    law, (z, w) = read_law(given, "channel", PRIORS, reader), reader.field(s.z, s.w)
    stated = law.arguments[0] if law.name == COMPLEX else law
    if law.has(w) or not law.has(z):
        raise InputError(f"channel = {law} is a law, whose arguments must use z, and not w.")
    mean, noise = stated.arguments if stated.name == "gaussian" else (None, sp.nan)
    if noise.is_nonnegative and (noise.is_number or law != stated):
        return mean + sp.sqrt(noise) * w  # which may have closed forms
    return Channel(law)


def with_noises(channel: sp.Basic, keys: Mapping[str, Any], reader: Reader) -> sp.Basic:
    """With the law of each name in it that the equations declare."""
    used, noises = {name.name: name for name in channel.free_symbols}, {}
    for statement in statements_of(keys.get("equations", [])):
        name = statement.name
        if name not in used or name in reader.names:
            continue
        if not statement.is_law or not isinstance(channel, sp.Expr) or name in _OWN:
            raise InputError(
                f"channel cannot use {name} of the equations. A formula may use noise that they "
                "declare under a name of its own, such as z + N with N ~ laplace(1)."
            )
        law = read_law(statement.right, name, PRIORS, reader)
        if name in noises or any(other.name in reader.names for other in law.free_symbols):
            raise InputError(f"The noise {name} needs one law, in numbers and parameters.")
        noises[name] = law
    if not noises:
        return channel
    own = {name: with_its_law(private(name), law) for name, law in noises.items()}
    formula = substitute(channel, {used[name]: own[name] for name in noises})
    return Channel(formula, [(own[name], law) for name, law in noises.items()])
