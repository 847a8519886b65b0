"""Whatever a user gives for a formula, as an exact SymPy expression in our own symbols."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from numbers import Complex, Integral, Number, Real
from typing import Any

import mpmath
import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import Binder, atoms, nodes
from se_symbolic.expressions.building import build, check_size, substitute
from se_symbolic.expressions.complex import FROM_SYMPY, Field, is_complex
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.implicit import Diff, Slope
from se_symbolic.expressions.numbers import exact_binary, exact_decimal, meant_number
from se_symbolic.expressions.symbols import RANDOM, STANDARD, ordered, private, symbol, t
from se_symbolic.syntax.conditions import as_number, completed, is_condition
from se_symbolic.syntax.parser import Calls, parse
from se_symbolic.syntax.tokens import spelled_name

# What a symbol's assumptions say of its value. SymPy has simplified by them before we see it.
_ASSUMPTIONS: dict[str, Callable[[sp.Expr], sp.Basic]] = {
    "positive": lambda u: u > 0,
    "negative": lambda u: u < 0,
    "nonnegative": lambda u: u >= 0,
    "nonpositive": lambda u: u <= 0,
    "nonzero": lambda u: sp.Ne(u, 0),
    "even": lambda u: sp.Eq(u, 2 * sp.floor(u / 2)),
    "odd": lambda u: sp.Eq(u, 2 * sp.floor(u / 2) + 1),
    "integer": lambda u: sp.Eq(u, sp.floor(u)),
}
_UNITS = dict.fromkeys("Iij", sp.I)
_WHOLE_STEP = sp.Symbol("t", integer=True, nonnegative=True)


def read_field(given: Any) -> Field:
    try:
        return Field(given.strip().lower() if isinstance(given, str) else given or Field.REAL)
    except ValueError:
        raise InputError(f"field must be real or complex, not {given!s:.40}.") from None


class Reader:
    """Reads the formulas of one problem, and keeps what their symbols and floats implied."""

    def __init__(
        self, names: Mapping[str, sp.Expr] | None = None, field: Field = Field.REAL
    ) -> None:
        self.field = field
        self.names = dict(names or {})  # reserved names and their meanings
        self.calls: dict[str, Callable[..., Any]] = {}  # functions that the problem defines
        self.originals: dict[sp.Symbol, sp.Symbol] = {}  # our symbol -> the user's
        self.open_to_assumptions: set[str] = set()  # names whose range the user may narrow
        self.assumed: list[sp.Basic] = []
        self.notes: list[str] = []

    @contextmanager
    def shadowing(self, variables: Sequence[sp.Symbol]) -> Iterator[None]:
        """While a function's own variables hide whatever else has their names."""
        outer, self.names = self.names, self.names | {v.name: v for v in variables}
        try:
            yield
        finally:
            self.names = outer

    def value(
        self,
        given: Any,
        label: str,
        calls: Calls | None = None,
        variables: Sequence[sp.Symbol] = (),
    ) -> Any:
        """An expression, a condition, or nested lists of them."""
        try:
            return self._value(given, calls, variables)
        except InputError as error:
            raise InputError(f"{label}: {error}") from None

    def expression(
        self,
        given: Any,
        label: str,
        variables: Sequence[sp.Symbol] = (),
        calls: Calls | None = None,
        may_be_complex: bool = False,
    ) -> sp.Expr:
        """One expression. An `sp.Lambda` or a Python function is applied to the variables."""
        if callable(given) and not isinstance(given, sp.Basic):
            from se_symbolic.syntax.tracing import traced  # slow to import

            given = traced(given, variables, label)
        if isinstance(given, sp.Lambda):
            if len(given.variables) not in (1, len(variables)) or not variables:
                raise InputError(f"{label} must be a function of {tuple(variables)}.")
            for own, variable in zip(given.variables, variables, strict=False):
                _check_assumptions(own, variable, f"{label}: ")
            given = given(*variables[: len(given.variables)])
        value = self.value(given, label, calls, variables)
        if isinstance(value, list):
            raise InputError(
                f"{label} must be one expression. A decimal is written with a point, not a comma."
            )
        value = as_number(value)
        undefined = {sp.zoo, sp.nan, *([sp.I] if self.field is Field.REAL else [])}
        if value.has(sp.oo, -sp.oo) or undefined & set(nodes(value)):
            raise InputError(f"{label} is not a finite real expression: it reads as {value}.")
        if is_complex(value) and not may_be_complex:
            raise InputError(f"{label} must be real, and {value} is complex.")
        return _with_complete_cases(value)

    def number(self, given: Any, label: str) -> sp.Expr:
        value = self.expression(given, label)
        if not value.is_number or not value.evalf().is_real:
            raise InputError(f"{label} must be a real number, not {value}.")
        return value

    def conditions(self, given: Any) -> list[sp.Basic]:
        items = list(given) if isinstance(given, list | tuple | set) else [given]
        conditions = [self.value(item, "assume") for item in items]
        for item, condition in zip(items, conditions, strict=True):
            if not is_condition(condition):
                raise InputError(f"assume: {item} is not a condition such as 0 < a.")
            if condition == sp.false:
                raise InputError(f"assume: {item} can never hold.")
        return [part for c in conditions if c != sp.true for part in ordered(sp.And.make_args(c))]

    def _value(self, given: Any, calls: Calls | None, variables: Sequence[sp.Symbol] = ()) -> Any:
        if isinstance(given, str):
            names = self.names if self.field is Field.REAL else _UNITS | self.names
            value = parse(given, names, {**self.calls, **(calls or {})}, variables)
            if isinstance(value, sp.Basic):
                check_size(value)
            return value
        if hasattr(given, "tolist") and not isinstance(given, Number):  # a matrix or an array
            return self._value(given.tolist(), calls)
        if isinstance(given, list | tuple):
            return [self._value(item, calls) for item in given]
        if isinstance(given, sp.Basic) and not isinstance(given, sp.Float | sp.Tuple | sp.Set):
            check_size(given)
            return _real_functions(self._in_our_symbols(given))
        return self._number(given)

    def _in_our_symbols(self, given: sp.Basic) -> sp.Basic:
        given = given.replace(sp.Subs, _as_slope)
        means = {node: self._mean(node) for node in given.atoms(Expect) if node.is_as_stated}
        stand_ins = {node: sp.Dummy(real=True) for node in means}
        rest = given.xreplace(stand_ins)
        changes = {old: self._symbol(old) for old in rest.free_symbols - set(stand_ins.values())}
        changes |= {old: self._number(old) for old in atoms(rest, sp.Float)}
        found = substitute(rest, changes).xreplace(
            {stand_ins[n]: mean for n, mean in means.items()}
        )
        found = found.replace(lambda n: n.func in FROM_SYMPY, lambda n: build(n.func, *n.args))
        return found.replace(sp.Derivative, _as_diff)

    def _mean(self, node: Expect) -> sp.Expr:
        """Its variables are matched by name too."""
        return Expect(self._in_our_symbols(node.integrand), *map(self._symbol, node.named()))

    def _symbol(self, given: sp.Symbol) -> sp.Expr:
        is_normal = given in STANDARD and self.field is Field.REAL
        if given in RANDOM and (is_normal or self.names.get(given.name, given) == given):
            return given
        name = spelled_name(given.name.removeprefix("\\"))
        if not re.fullmatch(r"[A-Za-z][\w{}]*", name, re.ASCII):
            raise InputError(f"Name the symbol {given.name!r} with letters, digits and _.")
        ours = self.names.get(name, symbol(name))
        if ours.is_Symbol:
            self.originals.setdefault(ours, given)
        if name in self.names and name not in self.open_to_assumptions:
            _check_assumptions(given, _WHOLE_STEP if ours == t else ours)
            return ours
        kinds: dict[str, bool] = {}
        for kind, condition in _ASSUMPTIONS.items():
            if given.assumptions0.get(kind) and not sp.Dummy(real=True, **kinds).assumptions0.get(
                kind
            ):
                kinds[kind] = True
                self.assumed.append(condition(ours))
        _check_assumptions(given, sp.Dummy(real=True, **kinds))
        return ours

    def _number(self, given: Any) -> sp.Expr:
        if isinstance(given, Integral | Fraction) and not isinstance(given, bool):
            return sp.Rational(given)
        has_two_parts = isinstance(given, Complex) and not isinstance(given, Real)
        if has_two_parts and self.field is Field.COMPLEX:
            return self._number(given.real) + sp.I * self._number(given.imag)
        if isinstance(given, mpmath.mpf):
            return exact_binary(given)
        if isinstance(given, sp.Float) and given._prec > 53:
            return exact_decimal(str(given))
        if isinstance(given, Real) and hasattr(given, "dtype") and not isinstance(given, float):
            given = Decimal(str(given))  # the shortest decimal that gives it
        if isinstance(given, Decimal) and given.is_finite():
            if len(given.as_tuple().digits) not in (16, 17):  # else it may be a float, printed
                return exact_decimal(str(given))
        elif isinstance(given, bool) or not isinstance(given, Real | sp.Float | Decimal):
            raise InputError(
                f"Give a number, a string or a SymPy expression, not a {type(given).__name__}."
            )
        number, recognised = meant_number(float(given))
        if not recognised:
            printed = str(given) if isinstance(given, Decimal) else repr(float(given))
            self.notes.append(f"The float {printed} is taken exactly as printed.")
            return exact_decimal(printed)
        return number


def _check_assumptions(given: sp.Symbol, ours: sp.Expr, label: str = "") -> None:
    broken = {
        kind: holds
        for kind, holds in given.assumptions0.items()
        if getattr(ours, f"is_{kind}") != holds
    }
    if broken:
        kind = min(
            broken,
            key=lambda kind: (not broken[kind], kind not in (*_ASSUMPTIONS, "real"), len(kind)),
        )
        remedy = f'Use sp.Symbol("{given.name}").' if is_complex(ours) else "Make it only real."
        raise InputError(
            f"{label}The symbol {given.name} has the assumption {kind}={broken[kind]}, which "
            f"does not hold for it here, and SymPy may have simplified by it. {remedy}"
        )


def _as_diff(h: sp.Expr, *orders: sp.Tuple) -> sp.Expr:
    for name, order in orders:
        for _ in range(limits.whole_number("The order of a derivative", order, 0, limits.NESTED)):
            h = Diff(h, name)
    return h


def _as_slope(h: sp.Expr, names: sp.Tuple, points: sp.Tuple) -> sp.Expr:
    """SymPy holds g'(2*x) as a derivative and a substitution."""
    if not isinstance(h, sp.Derivative) or len(names) > 1 or set(h.variables) != set(names):
        return sp.Subs(h, names, points)
    u, found = private("u'"), h.expr
    order = limits.whole_number("The order of a derivative", h.derivative_count, 1, limits.NESTED)
    for point in [*[u] * (order - 1), *points]:
        found = Slope(found.xreplace({names[0]: u}), u, point)
    return found


def _with_complete_cases(expr: sp.Basic) -> sp.Basic:
    if all(cases.args[-1].cond == sp.true for cases in atoms(expr, sp.Piecewise)):
        return expr
    inner = expr.xreplace({node: node.map(_with_complete_cases) for node in expr.atoms(Binder)})
    return inner.replace(sp.Piecewise, completed)


def _real_functions(expr: sp.Basic) -> sp.Basic:
    """Refuse SymPy nodes that are not functions of real numbers."""
    if found := atoms(expr, sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.DiracDelta, sp.Subs):
        name = min(type(node).__name__ for node in found)
        raise InputError(f"{name} is not supported. Write the function out.")
    for call in atoms(expr, AppliedUndef):
        if not re.fullmatch(r"[A-Za-z]\w*'*", call.name, re.ASCII):
            raise InputError(f"Name the function {call.name!r} with letters, digits and _.")
    return expr
