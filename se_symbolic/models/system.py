"""A model as data: a state, and an ordered list of named equations. The rest are passes over it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from se_symbolic.calculus.steps import Context
from se_symbolic.expressions import symbols
from se_symbolic.expressions.facts import Facts
from se_symbolic.laws.choices import Requirement
from se_symbolic.models.laboratory import Laboratory, Measurement

ROOTS = {"sigma2": symbols.sigma, "tau2": symbols.tau}
_POSITIVE = ("sigma2", "tau2", "v", "rho", "delta", "var_z")


def slot(name: str) -> sp.Symbol:
    """The symbol that holds a quantity's value."""
    return sp.Symbol(name, positive=True) if name in _POSITIVE else symbols.symbol(name)


def quantity(name: str) -> sp.Expr:
    """A quantity as formulas write it: `tau2` is tau**2."""
    return ROOTS[name] ** 2 if name in ROOTS else slot(name)


def in_slots(expr: sp.Expr) -> sp.Expr:
    return expr.xreplace({root: sp.sqrt(slot(name)) for name, root in ROOTS.items()})


@dataclass(frozen=True)
class Equation:
    name: str
    formula: sp.Expr | Callable[[Context], sp.Expr]  # a function if it takes expectations
    shown: bool = True  # False for what only keeps the numbers accurate
    meaning: sp.Expr | None = None  # of a name that is not a column
    computed_as: sp.Expr | None = None  # an equal formula that keeps more digits


@dataclass(frozen=True)
class Function:
    """f or g as given, and as the iteration uses it."""

    given: sp.Expr
    variables: tuple[sp.Symbol, ...] = (symbols.x,)
    factor: sp.Expr | None = None  # of the divergence-free version, if the iteration uses one
    divergence: sp.Expr = sp.S.Zero
    stable: sp.Expr | None = None  # the same as `given`, where another form computes better

    @property
    def computed(self) -> sp.Expr:
        return self.given if self.stable is None else self.stable

    def used(self, hat: sp.Expr) -> sp.Expr:
        """What the iteration applies, in terms of a form of the given function."""
        return hat if self.factor is None else self.factor * (hat - self.divergence * symbols.x)


@dataclass(frozen=True)
class Chart:
    """Coordinates in which fixed points are sought. The last is positive, and 0 is an edge.

    With one coordinate, either the state is one variable or the chart is a line that the first
    step lands on.
    """

    coordinates: tuple[sp.Symbol, ...]
    state: Mapping[str, sp.Expr]  # in the coordinates
    position: tuple[sp.Expr, ...]  # the coordinates, in the state
    scale: sp.Expr = sp.S.One
    decades: int = 30  # how far to each side of the scale it is searched
    bounded: bool = False  # whether infinity is an edge too
    title: str = ""


@dataclass(frozen=True)
class System:
    state: tuple[str, ...]  # each has an equation NAME_next
    start: Mapping[str, sp.Expr]
    equations: tuple[Equation, ...]
    columns: tuple[str, ...]
    functions: Mapping[str, Function]
    laws: Mapping[str, sp.Expr]  # the random variables, in W and X
    chart: Chart
    inward: Mapping[str, sp.Expr]  # the state, moved off the edge of its domain by EPSILON
    iterate: Callable[[Laboratory], Iterator[Measurement]]
    matrices: tuple[str, ...]  # that it can be simulated with; the first is the default
    vectors: Mapping[str, sp.Expr]  # the law that is predicted for each vector of a step
    conventions: tuple[str, ...]
    variances: tuple[str, ...]  # the rows end when one of these leaves 1e-300 ... 1e300
    domain: tuple[tuple[sp.Expr, str], ...]  # positive inside it and 0 on its edge; and a message
    carried: Mapping[str, sp.Expr] = field(default_factory=dict)  # beside the state, for accuracy
    requirements: tuple[Requirement, ...] = ()  # of the parameters
    constants: Mapping[str, Any] = field(default_factory=dict)  # prior, channel, c_f and so on


EPSILON = sp.Dummy("epsilon", dummy_index=7, positive=True)
COORDINATE = sp.Dummy("s", dummy_index=8, positive=True)


def scalar_state(name: str, scale: sp.Expr) -> dict[str, Any]:
    """The fields of a system whose state is one variance."""
    return {
        "state": (name,),
        "chart": Chart((COORDINATE,), {name: COORDINATE}, (slot(name),), scale),
        "inward": {name: slot(name) + EPSILON},
        "domain": ((slot(name), f"{name} is a variance, so it must not be negative."),),
        "variances": (name, "tau2"),
    }


@dataclass(frozen=True)
class Kind:
    """One of the models: what a problem may say, and the system that follows from it."""

    name: str
    defaults: Mapping[str, Any]  # every key; None where it must be given
    order: tuple[str, ...]  # keys and quantities; a key may use the quantities before it
    variables: Mapping[str, tuple[sp.Symbol, ...]]  # of each key that is a function
    state: tuple[str, ...]
    build: Callable[[Mapping[str, Any], Facts], System]
