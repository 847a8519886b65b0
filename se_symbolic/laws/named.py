"""Laws by name: reading one as data, and making its distribution."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import sympy as sp

from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import ARGUMENT, COMPLEX, Law
from se_symbolic.expressions.symbols import complex_twin, x
from se_symbolic.laws.complex_priors import (
    CONSTELLATIONS,
    complex_law,
    in_the_plane,
    needs_the_plane,
)
from se_symbolic.laws.from_sympy import from_sympy
from se_symbolic.laws.priors import OPEN_ENDS, PRIORS, Bound, Formula, Laws
from se_symbolic.laws.protocol import Table
from se_symbolic.laws.spectra import SPECTRA, Spectrum
from se_symbolic.syntax.reader import Reader

Makers = Mapping[str, Callable[..., Any]]


def spectrum(kind: Law, delta: sp.Expr) -> Spectrum:
    law = SPECTRA[kind.name](*kind.arguments, delta=delta)
    needs = (sp.Gt(delta, 0), "delta = m/n must be positive.")
    return replace(law, requirements=(needs, *law.requirements))


LAWS: Makers = {**PRIORS, "spectrum": spectrum}


@lru_cache(maxsize=500)
def distribution(law: Law) -> Any:
    return (complex_law if law.name == COMPLEX else LAWS[law.name])(*law.arguments)


def with_its_law(name: sp.Symbol, law: Law) -> sp.Symbol:
    """The symbol for a variable with that law, which may be complex."""
    return complex_twin(name) if law.name == COMPLEX else name


def generic_at(law: Law, values: Mapping[sp.Symbol, sp.Expr]) -> Law:
    """With the values written in at which its general formulas would fail."""
    if _has_density(law) and law.free_symbols & values.keys():
        distribution(substitute(law, values))  # which refuses what is no density at these values
    failing = [c for c in distribution(law).generic if substitute(c, values) == sp.false]
    special = sp.Tuple(*failing).free_symbols
    return substitute(law, {name: value for name, value in values.items() if name in special})


def check_verifiable(law: Law, varying: Collection[sp.Symbol]) -> None:
    """A density is tested at the values of parameters, but not at those of what varies in a run."""
    used = sorted(name.name for name in law.free_symbols if name in varying)
    if used and not distribution(law).is_verified:
        raise InputError(
            f"It cannot be shown that {law} is never negative as {used[0]} varies. "
            "Write the density with exp, abs or a square."
        )


def _has_density(law: Law) -> bool:
    return any(part.name in ("density", "mass_function") for part in law.atoms(Law))


def read_law(given: Any, label: str, makers: Makers, reader: Reader, calls: Any = None) -> Law:
    """From text, or from a `sympy.stats` variable. In the complex field a normal is circular."""
    is_complex = reader.field is Field.COMPLEX
    if isinstance(given, sp.Expr):
        law = from_sympy(given, partial(reader.expression, label=label), label, makers)
        if is_complex and needs_the_plane(law):
            raise InputError(f"{label}: a normal of sympy.stats is real. Write gaussian(0, 1).")
        return law
    law = _from_text(given, label, {**makers, **CONSTELLATIONS}, reader, calls)
    if is_complex:
        return in_the_plane(law) if needs_the_plane(law) else law
    for part in law.atoms(Law):
        if part.name in CONSTELLATIONS:
            raise InputError(
                f'{label}: {part} is complex, and the model real. Give field = "complex".'
            )
    return law


def _from_text(given: Any, label: str, makers: Makers, reader: Reader, calls: Any) -> Law:
    if not isinstance(given, str) or not given.strip():
        raise InputError(f"{label} must be a name in quotes. {suggestion('', makers)}")
    head, bracket, rest = given.strip().partition("(")
    name = "_".join(head.lower().replace("-", " ").split())
    if name in ("n", "normal") and "gaussian" in makers:  # whose second argument varies by author
        raise InputError(f"{label}: write gaussian(mean, variance).")
    if name not in makers and "*" in name and "mixture" in makers:
        raise InputError(f"{label}: write a sum of laws as mixture([(0.9, 0), (0.1, laplace(1))]).")
    if name not in makers:
        raise InputError(f"{label}: {head.strip()!r} is not known. {suggestion(name, makers)}")
    inner = {"spectrum": SPECTRA, "mixture": {**PRIORS, **CONSTELLATIONS}}.get(name, {})
    forms = {
        key: partial(_called, maker, reader) for key, maker in {**inner, name: makers[name]}.items()
    }
    written, outer = f"{name}({rest if bracket else ')'}", reader.names
    if re.search(r"\b(density|mass_function)\s*\(", written):
        reader.names = outer | {"x": x, "oo": sp.oo, "inf": sp.oo}
    try:
        law = reader.value(written, label, {**(calls or {}), **forms})
    finally:
        reader.names = outer
    if not isinstance(law, Law):
        raise InputError(f"{label} must be one law, such as {name}(...).")
    return law


def _called(maker: Callable[..., Any], reader: Reader, /, *args: Any, **named: Any) -> Law:
    name = maker.__name__
    own = [p for p in inspect.signature(maker).parameters.values() if p.kind != p.KEYWORD_ONLY]
    usage = InputError(f"Write {name}({', '.join(p.name for p in own)}).")
    try:
        bound = inspect.Signature(own).bind(*args, **named)
    except TypeError:
        raise usage from None
    bound.apply_defaults()

    def read(value: Any, kind: Any = None) -> Any:
        if kind is Law:
            if isinstance(value, sp.Symbol) and value.name.lower() in SPECTRA:
                return _called(SPECTRA[value.name.lower()], reader)
            if not isinstance(value, Law) or value.name not in SPECTRA:
                raise InputError(f"The spectrum is not known. {suggestion(str(value), SPECTRA)}")
            return value
        if kind is not None and isinstance(value, list) != (kind in (Table, Laws)):
            raise usage
        if kind is Laws:
            return [[*map(part, row)] if isinstance(row, list) else part(row) for row in value]
        if kind is Formula:
            return reader.expression(value, name).xreplace({x: ARGUMENT})
        if kind is Bound and value in OPEN_ENDS:
            return OPEN_ENDS[value]
        if isinstance(value, Law) or kind is Bound and value.has(x):
            raise usage
        if isinstance(value, list):
            return [*map(read, value)]
        return reader.expression(value, name, may_be_complex=True)

    def part(value: Any) -> Any:
        if isinstance(value, sp.Symbol) and value.name in ("gaussian", "rademacher"):
            return _called(PRIORS[value.name], reader)
        return value if isinstance(value, Law) else read(value)

    return Law(name, *map(read, bound.args, [p.annotation for p in own]))
