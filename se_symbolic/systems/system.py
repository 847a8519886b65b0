"""A recursion as plain data: an ordered list of lines, in which no name carries meaning.

A user's equations and a built-in model make the same record. The rest are passes over it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from math import inf
from typing import Any, Self, TypeVar

import sympy as sp

from se_symbolic.expressions.complex import Field, variable_for
from se_symbolic.expressions.expectation import POINT, Law
from se_symbolic.expressions.implicit import Slope
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.symbols import private, typed, unused
from se_symbolic.laws.protocol import Requirement

Change = Callable[[sp.Basic], sp.Basic]
EPSILON, COORDINATE = private("epsilon", positive=True), private("s", positive=True)


class Role(Enum):
    STATE = auto()  # its formula is its start
    CARRIED = auto()  # handed on beside the state to keep digits; `computed_as` is in the state
    COLUMN = auto()
    HELPER = auto()  # derived and printed, but not tabulated
    NEXT = auto()  # the next value of a variable of the state
    HIDDEN = auto()  # only keeps the numbers accurate


class Domain(Enum):
    REAL = auto()
    NONNEGATIVE = auto()
    VARIANCE = auto()  # not negative, and the rows end where it vanishes


@dataclass(frozen=True)
class Quantity:
    """A number of each row."""

    symbol: sp.Symbol
    role: Role = Role.COLUMN
    formula: sp.Expr = sp.nan
    domain: Domain = Domain.REAL
    root: sp.Symbol | None = None  # formulas write it as root**2
    next: sp.Symbol | None = None  # of a variable of the state
    meaning: sp.Expr | None = None  # the mean that it equals, where its formula does not say
    computed_as: sp.Expr | None = None  # an equal formula that keeps more digits
    rank: float = inf  # among the columns, which otherwise stand in the order of their lines
    headline: bool = False  # whether plots draw it and simulations judge it
    is_error: bool = False  # a mean squared error, which decibels suit

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def written(self) -> sp.Expr:
        """As formulas write it."""
        return self.symbol if self.root is None else self.root**2

    def equal_to(self, formula: sp.Expr, **more: Any) -> Self:
        return replace(self, formula=sp.S(formula), **more)

    @property
    def parts(self) -> tuple[sp.Basic, ...]:
        return () if self.formula is sp.nan and self.next else (self.formula,)

    def map(self, change: Change) -> Self:
        return _mapped(self, change, "symbol", "formula", "root", "next", "meaning", "computed_as")


@dataclass(frozen=True)
class Variable:
    """A random variable, or a name for a formula in others."""

    symbol: sp.Symbol
    law: Law

    @staticmethod
    def named(symbol: sp.Symbol, formula: sp.Expr) -> "Variable":
        return Variable(symbol, Law(POINT, formula))

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def formula(self) -> sp.Expr | None:
        return self.law.arguments[0] if self.law.name == POINT else None

    @property
    def parts(self) -> tuple[sp.Basic, ...]:
        return (self.law,)

    def map(self, change: Change) -> Self:
        return _mapped(self, change, "symbol", "law")


class Definition(sp.Lambda):
    """SymPy's own would turn u -> u into a function that has lost the name u."""

    def __new__(cls, variables: Any, body: sp.Expr) -> Self:
        return sp.Expr.__new__(cls, sp.Tuple(*sp.flatten([variables])), sp.S(body))


@dataclass(frozen=True)
class Function:
    """A named function. `used` is the name of the version that a model's iteration applies."""

    name: str
    definition: sp.Lambda
    used: str | None = None
    factor: sp.Expr | None = None  # of the divergence-free version, if the iteration has one
    divergence: sp.Expr = sp.S.Zero
    stable: sp.Lambda | None = None  # the same function, where another form computes better

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return tuple(self.definition.variables)

    @property
    def given(self) -> sp.Expr:
        return self.definition.expr

    @property
    def input(self) -> sp.Symbol:
        """The variable in which its derivative is shown: the estimate, or else the first."""
        return self.variables[-1 if self.used else 0]

    @property
    def parts(self) -> tuple[sp.Basic, ...]:
        return (self.definition,)

    def prime(self, at: sp.Expr) -> sp.Expr:
        return Slope(self(u := variable_for(private("u"), at)), u, at)

    def __call__(self, *args: sp.Expr) -> sp.Expr:
        return sp.Function(self.name)(*args)

    def applied(self, hat: sp.Expr) -> sp.Expr:
        """What the iteration applies, in terms of a form of the given function."""
        if self.factor is None:
            return hat
        return self.factor * (hat - self.divergence * self.input)

    def map(self, change: Change) -> Self:
        def inside(function: sp.Lambda | None) -> sp.Lambda | None:
            if function is None:
                return None
            # Its variables hide whatever else has their names, and capture nothing.
            hidden = {name: typed(sp.Dummy(real=True), name) for name in function.variables}
            body = change(function.expr.xreplace(hidden))
            names = [
                unused(name, body.free_symbols - set(hidden.values()))
                if name in body.free_symbols
                else name
                for name in hidden
            ]
            return Definition(
                tuple(names), body.xreplace(dict(zip(hidden.values(), names, strict=True)))
            )

        changed = _mapped(self, change, "factor", "divergence")
        return replace(changed, definition=inside(self.definition), stable=inside(self.stable))


Line = Quantity | Variable | Function
Record = TypeVar("Record", bound=Line)


def _mapped(record: Record, change: Change, *fields: str) -> Record:
    present = {name: value for name in fields if (value := getattr(record, name)) is not None}
    return replace(record, **{name: change(value) for name, value in present.items()})


@dataclass(frozen=True)
class Chart:
    """Where fixed points are sought. A coordinate is signed, or positive with an edge at 0."""

    coordinates: tuple[sp.Symbol, ...]
    state: Mapping[sp.Symbol, sp.Expr]  # in the coordinates
    position: tuple[sp.Expr, ...]  # the coordinates, in the state
    scale: sp.Expr = sp.S.One
    decades: int = 30  # how far to each side of the scale it is searched
    signed: frozenset[int] = frozenset()
    bounded: frozenset[int] = frozenset()  # those for which infinity is an edge too
    is_joint: bool = False  # an overlap, and the variance given the signal
    line: str | None = None  # its name, if it is only a line that the first step lands on

    def map(self, change: Change) -> Self:
        state = {change(name): change(value) for name, value in self.state.items()}
        position = tuple(map(change, self.position))
        return replace(self, state=state, position=position, scale=change(self.scale))


@dataclass(frozen=True)
class System:
    lines: tuple[Line, ...]
    domain: tuple[Requirement, ...] = ()  # of the quantities. Formulas are derived for its inside
    requirements: tuple[Requirement, ...] = ()  # of the parameters
    generic: tuple[sp.Basic, ...] = ()  # of the parameters: elsewhere it must be made anew
    chart: Chart | None = None
    inward: Mapping[sp.Symbol, sp.Expr] | None = None  # the state, EPSILON off its domain's edge
    conventions: tuple[str, ...] = ()
    field: Field = Field.REAL  # in which its results are shown

    def then(self, *lines: Line, **more: Any) -> "System":
        return replace(self, lines=(*self.lines, *lines), **more)

    @cached_property
    def quantities(self) -> dict[sp.Symbol, Quantity]:
        return {line.symbol: line for line in self.lines if isinstance(line, Quantity)}

    @property
    def variables(self) -> list[Variable]:
        return [line for line in self.lines if isinstance(line, Variable)]

    @property
    def functions(self) -> list[Function]:
        return [line for line in self.lines if isinstance(line, Function)]

    def having(self, *roles: Role) -> list[Quantity]:
        return [quantity for quantity in self.quantities.values() if quantity.role in roles]

    @property
    def state(self) -> list[Quantity]:
        return self.having(Role.STATE)

    @property
    def equations(self) -> list[Quantity]:
        return self.having(Role.COLUMN, Role.HELPER, Role.NEXT, Role.HIDDEN)

    @property
    def columns(self) -> list[Quantity]:
        return self.state + sorted(self.having(Role.COLUMN), key=lambda q: q.rank)

    @property
    def column_names(self) -> list[str]:
        return [quantity.name for quantity in self.columns]

    @property
    def start(self) -> dict[sp.Symbol, sp.Expr]:
        return {q.symbol: q.formula for q in self.having(Role.STATE, Role.CARRIED)}

    @property
    def names(self) -> dict[str, sp.Expr]:
        """What other formulas may call its quantities and its random variables."""
        shown = self.having(Role.STATE, Role.COLUMN, Role.HELPER, Role.NEXT)
        return (
            {variable.name: variable.symbol for variable in self.variables}
            | {quantity.root.name: quantity.root for quantity in shown if quantity.root}
            | {quantity.name: quantity.written for quantity in shown}
        )

    @property
    def roots(self) -> dict[sp.Symbol, sp.Expr]:
        """sqrt(tau2) for tau."""
        return {q.root: sp.sqrt(s) for s, q in self.quantities.items() if q.root}

    def without_roots(self, expr: sp.Basic) -> sp.Basic:
        return replaced(expr, self.roots)

    def with_roots(self, expr: sp.Basic) -> sp.Basic:
        return expr.xreplace({s: q.written for s, q in self.quantities.items() if q.root})

    def map(self, change: Change) -> "System":
        return replace(
            self,
            lines=tuple(line.map(change) for line in self.lines),
            domain=tuple((change(c), why) for c, why in self.domain),
            requirements=tuple((change(c), why) for c, why in self.requirements),
            chart=self.chart and self.chart.map(change),
            inward=self.inward and {change(k): change(v) for k, v in self.inward.items()},
        )
