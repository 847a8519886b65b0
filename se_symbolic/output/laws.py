"""Laws in LaTeX, as a paper states them."""

from functools import singledispatch

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.expressions.complex import is_complex
from se_symbolic.expressions.expectation import ARGUMENT, Law
from se_symbolic.expressions.symbols import private, symbol
from se_symbolic.laws.complex_priors import CircularMixture, Separable
from se_symbolic.laws.continuous import Continuous
from se_symbolic.laws.counted import Counted
from se_symbolic.laws.mixture import Component, Mixture
from se_symbolic.laws.named import distribution
from se_symbolic.laws.spectra import LogUniform, MarchenkoPastur, Orthogonal
from se_symbolic.syntax.tex import Tex

INPUT = private("input of a call")
_MOST_LISTED = 4  # of atoms that are evenly spaced, on a line or a circle
_WORDS = {
    "uniform": "is uniform on $[{}, {}]$",
    "exponential": "is exponential with rate ${}$",
    "half_normal": r"is the modulus of an $\mathcal{{N}}(0, {})$ variable",
    "poisson": "is Poisson with mean ${}$",
    "student_t": "has Student's $t$ law with ${}$ degrees of freedom",
}


def stated(name: str, law: Law, tex: Tex) -> str:
    """A clause, such as "$X$ is uniform on ...", for a variable that is written `name`."""
    found = distribution(law)
    return (
        _by_name(law, name, tex)
        if isinstance(found, Continuous | Counted)
        else _clause(found, name, tex)
    )


@singledispatch
def _clause(law: object, name: str, tex: Tex) -> str:
    raise NotImplementedError(f"{type(law).__name__} has no form in LaTeX")


@_clause.register
def _(law: Mixture | CircularMixture, name: str, tex: Tex) -> str:
    parts, is_circular = law.components, isinstance(law, CircularMixture)
    if (
        isinstance(law, CircularMixture)
        and law.orbits == {0: len(parts)}
        and len(parts) > _MOST_LISTED
        and parts[0][1:] == (1, 0)
    ):
        points = rf"\{{e^{{2 \pi \mathrm{{i}} k/{len(parts)}}}\}}_{{k=1}}^{{{len(parts)}}}"
        return f"${name}$ is uniform on ${points}$"
    if parts[1:] and {(part.weight, part.variance) for part in parts} == {(parts[0].weight, 0)}:
        return f"${name}$ is uniform on ${_atoms([part.mean for part in parts], tex)}$"
    return rf"${name} \sim {' + '.join(_component(part, is_circular, tex) for part in parts)}$"


def _component(part: Component, is_circular: bool, tex: Tex) -> str:
    weight = tex.flat(part.weight)
    weight = f"({weight})" if part.weight.is_Add else tex(part.weight) if "/" in weight else weight
    law = _normal(tex.flat(part.mean), tex.flat(part.variance), is_circular)
    if part.variance == 0 and not tex.notation.is_indexed(r"\delta"):
        law = rf"\delta_{{{tex.flat(part.mean)}}}"
    return law if part.weight == 1 else rf"{weight} \, {law}"


def _normal(mean: str, variance: str, is_circular: bool) -> str:
    return rf"\mathcal{{{'CN' if is_circular else 'N'}}}({mean}, {variance})"


def _atoms(values: list[sp.Expr], tex: Tex) -> str:
    """With a common root outside, and a sign for each pair."""
    unit = values[0].as_coeff_Mul()[1]
    if unit != 1 and all(value.is_number and (value / unit).is_Rational for value in values):
        unit *= sp.gcd([value / unit for value in values])
    else:
        unit = sp.S.One
    values, sign = [value / unit for value in values], ""
    if 0 not in values and {-value for value in values} == set(values):
        values, sign = [v for v in values if not v.could_extract_minus_sign()], r"\pm "
    listed = [sign + (f"({tex.flat(v)})" if sign and v.is_Add else tex.flat(v)) for v in values]
    if (
        len(values) > _MOST_LISTED
        and len({b - a for a, b in zip(values, values[1:], strict=False)}) == 1
    ):
        listed[2:-1] = [r"\dots"]
    atoms = r"\{" + (r", \allowbreak " if listed[_MOST_LISTED:] else ", ").join(listed) + r"\}"
    if unit == 1:
        return atoms
    scale = tex.flat(unit)
    if scale.startswith("1/"):
        return atoms + scale.removeprefix("1")
    return rf"({scale}) \, {atoms}" if "/" in scale or unit.is_Add else rf"{scale} \, {atoms}"


def argument(tex: Tex, beside: sp.Basic = sp.S.Zero) -> sp.Symbol:
    """The variable of a density or a definition: x, unless that has a meaning there."""
    is_taken = tex.notation.written("x")[1] or "x" in {s.name for s in beside.free_symbols}
    return INPUT if is_taken else symbol("x")


def _by_name(law: Law, name: str, tex: Tex) -> str:
    """By its name, which says more than its parts do."""
    x, given = argument(tex, law), law.arguments
    if law.name == "mixture":
        parts = [
            f"{_part(part, name, tex)} with probability ${tex.flat(weight)}$"
            for weight, part in given[0]
        ]
        return f"${name}$ has a mixed law ({'; '.join(parts)})"
    if law.name == "laplace":
        density = sp.exp(-sp.Abs(x) / given[0]) / (2 * given[0])
        return f"${name}$ has the Laplace density ${tex.flat(density)}$"
    if law.name == "density":
        low, high = (tex.flat(end) if isinstance(end, sp.Expr) else "" for end in given[1:])
        sides = [f"{low} < " if low else "", tex(x), f" < {high}" if high else ""]
        where = f" for ${''.join(sides)}$" if low or high else ""
        shape = tex.flat(given[0].xreplace({ARGUMENT: x}))
        return f"${name}$ has a density proportional to ${shape}${where}"
    if law.name == "mass_function":
        low, high = (tex.flat(end) if isinstance(end, sp.Expr) else "" for end in given[1:])
        where = rf" \geq {low}" if low else rf" \leq {high}" if high else ""
        shape = tex.flat(given[0].xreplace({ARGUMENT: x}))
        return (
            f"${name}$ is an integer ${tex(x)}{where}$ with probability proportional to ${shape}$"
        )
    return f"${name}$ {_WORDS[law.name].format(*map(tex.flat, given))}"


def _part(part: Law | sp.Expr, name: str, tex: Tex) -> str:
    return stated(name, part, tex) if isinstance(part, Law) else f"${name} = {tex.flat(part)}$"


@_clause.register
def _(law: MarchenkoPastur, name: str, tex: Tex) -> str:
    variance = tex.flat(1 / law.delta)
    return f"${name}$ has the Marchenko--Pastur law of mean $1$ and variance ${variance}$"


@_clause.register
def _(law: Orthogonal, name: str, tex: Tex) -> str:
    share = sp.Min(law.delta, 1)
    return f"${name}$ is ${tex.flat(1 / share)}$ with probability ${tex.flat(share)}$ and else $0$"


@_clause.register
def _(law: LogUniform, name: str, tex: Tex) -> str:
    share, ratio = tex.flat(sp.Min(law.delta, 1)), tex.flat(law.kappa**2)
    positive = f"log-uniform over a range of ratio ${ratio}$ with probability ${share}$"
    return f"${name}$, of mean $1$, is {positive} and else $0$"


@_clause.register
def _(law: Separable, name: str, tex: Tex) -> str:
    first, *second = law.laws
    if not second:
        return stated(name, first, tex)
    real, imaginary = (rf"\operatorname{{{part}}} {name}" for part in ("Re", "Im"))
    other = f"so is ${imaginary}$" if second == [first] else stated(imaginary, second[0], tex)
    return f"{stated(real, first, tex)} (and {other})"


def gaussian(law: Gaussian, tex: Tex) -> str:
    """A clause for jointly normal variables. A matrix would not fit in running text."""
    names, is_circular = list(map(tex, law.variables)), is_complex(law.variables[0])
    clauses = [
        rf"${name} \sim {_normal(tex.flat(mean), tex.flat(law.covariance[i][i]), is_circular)}$"
        for i, (name, mean) in enumerate(zip(names, law.means, strict=True))
    ]
    shared = [
        rf"$\operatorname{{Cov}}({names[j]}, {names[i]}) = {tex.flat(row[j])}$"
        for i, row in enumerate(law.covariance)
        for j in range(i)
        if row[j] != 0
    ]
    if shared:
        return f"{listed(clauses)} are jointly normal with {listed(shared)}"
    return listed(clauses) + (" are independent" if clauses[1:] else "")


def listed(items: list[str]) -> str:
    last = ", and " if items[2:] or any(" and " in item for item in items) else " and "
    return last.join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
