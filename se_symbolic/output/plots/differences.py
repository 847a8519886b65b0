"""What tells the curves of one figure apart, in their models' notation."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

import sympy as sp

from se_symbolic.expressions.expectation import Law
from se_symbolic.models.keys import KEYS_WITH_VALUES
from se_symbolic.models.model import Model
from se_symbolic.output.numbers import exact
from se_symbolic.output.plots.labels import math, number, related, symbol, words
from se_symbolic.syntax.tex import Tex
from se_symbolic.syntax.text import text

Traits = dict[tuple[str, str], Any]  # by their kind and their name
_KINDS = ("family", "lines", "key", "value", "start", "setup")
_SETUP = {"n": "$n = {}$", "trials": "{} trials", "seed": "seed {}"}
_ACRONYMS = ("amp", "oamp", "gamp", "mmse", "lmmse", "mf", "dct", "dft", "qam", "psk")
_WORDS = {"iid": "i.i.d.", "pinv": "pseudo-inverse", "dense": "dense Haar", "own": "given matrix"}
_SURNAMES = ("bernoulli", "gaussian", "rademacher", "laplace", "haar")
_LONGEST = 60  # characters of a formula that a legend can hold


def traits(model: Model) -> Traits:
    found: Traits = {("family", ""): model.family.name, ("key", "field"): model.field.value}
    found |= {
        ("key", key): value
        for key, value in model.settings.items()
        if value != KEYS_WITH_VALUES.get(key)
    }
    found |= {("value", name.name): model.values[name] for name in sorted(model.values, key=str)}
    found |= {("start", q.name): q.formula for q in model.system()[0].state}
    if model.lines:
        found["lines", ""] = model.lines
    return found


def differences(
    curves: Sequence[Traits], models: Sequence[Model], names: Sequence[str]
) -> list[str]:
    """A label for each curve. Where they differ in more than a legend can say, it is its name."""
    keys = _telling(curves, {name for model in models for name in model.start})
    pieces = [
        {key: _piece(*key, curve[key], model) for key in keys if key in curve}
        for curve, model in zip(curves, models, strict=True)
    ]
    unsaid = {key for each in pieces for key, piece in each.items() if piece is None}
    return [_label(each, unsaid, name) for each, name in zip(pieces, names, strict=True)]


def _telling(curves: Sequence[Traits], started: Collection[str]) -> list[tuple[str, str]]:
    """The traits that differ. Of the values, those that change least often come first."""
    every = list(dict.fromkeys(key for curve in curves for key in curve))
    keys = [
        key
        for key in every
        if len({curve[key] for curve in curves if key in curve}) > 1
        and (key[0] != "start" or key[1] in started)  # other starts follow the prior
    ]
    if any(kind == "key" for kind, _ in keys):  # a formula that is shown needs its own parameters
        own = [key for key in every if key[0] == "value" and key[1] not in KEYS_WITH_VALUES]
        keys += [key for key in own if key not in keys and not all(key in c for c in curves)]

    def order(key: tuple[str, str]) -> tuple[int, int]:
        changes = sum(a.get(key) != b.get(key) for a, b in pairwise(curves))
        return _KINDS.index(key[0]), changes if key[0] == "value" else 0

    return sorted(keys, key=order)


def _label(pieces: Mapping[Any, str | None], unsaid: set[Any], name: str) -> str:
    said = [piece for key, piece in pieces.items() if piece and key not in unsaid]
    return ", ".join([words(name), *said] if unsaid else said)


def _piece(kind: str, name: str, value: Any, model: Model) -> str | None:
    notation = model.notation
    if kind == "lines":
        return None
    if name == "divergence_free" and kind == "key":
        return "divergence-free" if value else "naive"
    if isinstance(value, str):
        return f"optimal {symbol(notation, name)}" if value == "optimal" else _word(value)
    if kind == "setup":
        return _SETUP[name].format(value)
    if (right := _formula(value, model)) is None or isinstance(value, Law):
        return right
    if kind == "start":
        return related(symbol(notation, name, "0"), "=", right)
    if kind == "key" and f"{name}_hat" in notation.letters:
        arguments = math(f"({', '.join(map(Tex(notation), model.family.variables[name]))})")
        return related(symbol(notation, f"{name}_hat") + (arguments or ""), "=", right)
    return related(symbol(notation, name), "=", right)


def _word(name: str) -> str:
    parts = [
        part.upper() if part in _ACRONYMS else part.title() if part in _SURNAMES else part
        for part in name.split("_")
    ]
    return _WORDS.get(name, "-".join(parts))


def _formula(value: sp.Basic, model: Model) -> str | None:
    if isinstance(value, Law):
        given = sp.Tuple(*value.arguments)
        given = given[0] if len(given) == 1 and isinstance(given[0], sp.Tuple) else given
        arguments = _formula(given, model) if given else ""
        return None if arguments is None else _word(value.name) + arguments
    if isinstance(value, sp.Tuple):
        parts = [_formula(part, model) for part in value]
        if None in parts or len(text(value)) > _LONGEST:
            return None
        return f"({', '.join(filter(None, parts))})"
    if value.is_number:
        return math(number(value))
    if len(text(value)) > _LONGEST:
        return None
    return math(Tex(model.notation)(_with_decimals(value)))


def _with_decimals(formula: sp.Basic) -> sp.Basic:
    """1.5 x, as it was typed, keeps to the height of a line where a fraction would not."""
    exponents = {power.exp for power in formula.atoms(sp.Pow)}
    fractions = {n for n in formula.atoms(sp.Rational) - exponents if not n.is_Integer}
    with sp.evaluate(False):
        return formula.xreplace({n: sp.Float(n) for n in fractions if sp.Rational(exact(n)) == n})
