"""SymPy expressions compiled once, to run in any arithmetic.

The generated source holds only numbered temporaries and our own function names, never a
user's text.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, lru_cache, partial, singledispatch
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.pycode import MpmathPrinter
from sympy.utilities.lambdify import MPMATH_TRANSLATIONS

from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.functions import Defined, Named, Phi, sigmoid, softplus
from se_symbolic.expressions.magnitude import LaterTerms
from se_symbolic.expressions.switches import If, as_floor, as_if

Values = Mapping[sp.Expr, Any]  # of symbols, and of `Expect` nodes
_CALLS = {
    **{getattr(sp, name): name for name in ("exp", "log", "sin", "cos", "tanh", "sinh", "floor")},
    **{sp.atan: "atan", sp.asin: "asin", sp.erf: "erf", sp.Abs: "abs"},
    **{Phi: "Phi", softplus: "softplus", sigmoid: "sigmoid", If: "choose"},
}
_IN_OTHER_WORDS: dict[type, Callable[[sp.Expr], sp.Expr]] = {
    sp.cosh: lambda u: (sp.exp(u) + sp.exp(-u)) / 2,
    sp.sech: lambda u: 2 / (sp.exp(u) + sp.exp(-u)),
    sp.csch: lambda u: 1 / sp.sinh(u),
    sp.coth: lambda u: 1 / sp.tanh(u),
    sp.tan: lambda u: sp.sin(u) / sp.cos(u),
    sp.cot: lambda u: sp.cos(u) / sp.sin(u),
    sp.sec: lambda u: 1 / sp.cos(u),
    sp.csc: lambda u: 1 / sp.sin(u),
    sp.acos: lambda u: sp.pi / 2 - sp.asin(u),
    sp.atanh: lambda u: (sp.log(1 + u) - sp.log(1 - u)) / 2,
    sp.erfc: lambda u: 2 * Phi(-sp.sqrt(2) * u),
}
_IN_SCIPY = (sp.gamma, sp.asinh, sp.acosh, sp.besselj, sp.besseli, sp.besselk)


def in_primitives(node: sp.Expr) -> sp.Expr:
    """One node in terms of the functions that the arithmetics have, or else as it is."""
    if node.func in _CALLS:
        return node
    if node.func in _IN_OTHER_WORDS:
        return _IN_OTHER_WORDS[node.func](node.args[0])
    return node.unfold() if isinstance(node, Defined | Binder) else as_floor(as_if(node))


@singledispatch
def value_at(node: Binder, arithmetic: Any, *inputs: Any) -> Any:
    """Of a binder, at values of `inputs_of` it. Each kind registers its own in `nested.py`."""
    raise InputError(f"{node} has no value here.")


@lru_cache(maxsize=2_000)
def inputs_of(nodes: tuple[Binder, ...]) -> list[sp.Symbol]:
    return sorted(sp.Tuple(*nodes).free_symbols, key=sp.default_sort_key)


def _in_mpmath(name: str) -> bool:
    translated = hasattr(MpmathPrinter, f"_print_{name}")  # as uppergamma is
    return translated or hasattr(mpmath, MPMATH_TRANSLATIONS.get(name, name))


class Special:
    """A function that the arithmetics lack, from mpmath."""

    def __init__(self, call: sp.Expr) -> None:
        if isinstance(call, AppliedUndef):
            raise InputError(f"{call.name} is undefined, so it has no values. Give its formula.")
        self.args = [sp.Dummy() if not arg.is_Integer else arg for arg in call.args]
        self.variables = [arg if arg.is_Dummy else sp.Dummy() for arg in self.args]
        self.call = call.func(*self.args)
        if isinstance(call, Named):
            self.precise = call._eval_mpmath()[0]
        elif _in_mpmath(name := call.func.__name__):
            self.precise = sp.lambdify(self.variables, self.call, "mpmath")
        else:
            raise InputError(f"mpmath has no value for {name}. Use other functions.")

    @cached_property
    def vectorised(self) -> Callable[..., Any]:
        def real(*args: float) -> float:
            try:
                value = complex(self.precise(*args))
            except (ArithmeticError, ValueError):
                return np.nan
            return np.nan if value.imag else value.real

        if self.call.func in _IN_SCIPY:
            return sp.lambdify(self.variables, self.call, "scipy")
        return np.vectorize(real, otypes=[float])


class Program:
    """Expressions in one variable. What does not depend on it is computed once, in `bind`."""

    def __init__(
        self,
        outputs: Sequence[sp.Expr],
        variable: sp.Symbol | None = None,
        given: Collection[sp.Expr] = (),
    ) -> None:
        self.given = given  # binders whose values come with the inputs
        self.inputs: list[sp.Expr] = []
        self._constants: list[Any] = []
        self._lines: tuple[list[str], list[str]] = ([], [])  # before, and with, the variable
        self._names: dict[sp.Expr, tuple[str, bool]] = {variable: ("w", True)}
        self._factories: dict[Any, Callable[..., Any]] = {}
        self._results = [self._name(sp.S(output))[0] for output in outputs]

    def bind(self, arithmetic: Any, values: Values, weighted: bool = False) -> Callable[..., tuple]:
        """The outputs as a function of the variable; if `weighted`, as a mesh's `Integrand`."""
        if (arithmetic, weighted) not in self._factories:
            before, within = ([f"    {line}" for line in lines] for lines in self._lines)
            results = "".join(f"{result}{' * weight' * weighted}, " for result in self._results)
            inner = [
                f"def at(w{', weight, bits' * weighted}):",
                *within,
                f"    return ({results})",
                "return at",
            ]
            scope = dict(arithmetic.functions, arithmetic=arithmetic)
            exec("\n".join(["def bind(a, c):", *before, *[f"    {line}" for line in inner]]), scope)
            self._factories[arithmetic, weighted] = scope["bind"]
        return self._factories[arithmetic, weighted](
            [values[k] for k in self.inputs], self._constants
        )

    def __call__(self, arithmetic: Any, values: Values) -> tuple:
        return self.bind(arithmetic, values)(None)

    def _name(self, node: sp.Expr) -> tuple[str, bool]:
        if node not in self._names:
            self._names[node] = self._compiled(node)
        return self._names[node]

    def _line(self, template: str, *operands: tuple[str, bool]) -> tuple[str, bool]:
        varies = any(flag for _, flag in operands)
        name = f"t{sum(map(len, self._lines))}"
        self._lines[varies].append(f"{name} = {template.format(*[text for text, _ in operands])}")
        return name, varies

    def _constant(self, value: Any) -> str:
        self._constants.append(value)
        return f"c[{len(self._constants) - 1}]"

    def _compiled(self, node: sp.Expr) -> tuple[str, bool]:
        if node.is_Symbol or node in self.given:
            self.inputs.append(node)
            return self._line(f"a[{len(self.inputs) - 1}]")
        if node.is_Rational:
            return self._line(f"rational(*{self._constant((int(node.p), int(node.q)))})")
        if node.is_Atom:
            known = {sp.pi: "pi()", sp.E: "exp(rational(1))"}
            return self._line(known.get(node, "log(rational(-1))"))  # the rest are not real
        if node.is_Add:
            return self._sum(node)
        if node.is_Mul or node.is_Pow and node.exp.is_Rational and node.exp < 0:
            return self._product(node)
        if node.is_Pow:
            base, power = node.args
            if power.is_Rational and power.q <= 2:
                root = (
                    self._name(base) if power.q == 1 else self._line("sqrt({})", self._name(base))
                )
                return self._raised(root, int(power.p))
            return self._line("power({}, {})", self._name(base), self._name(power))
        if node.func is sp.log and node.args[0].as_coeff_Add()[0] == 1:
            rest = node.args[0] - 1
            call, arg = ("softplus", rest.args[0]) if rest.func is sp.exp else ("log1p", rest)
            return self._line(call + "({})", self._name(arg))
        if (plainer := in_primitives(node)) != node:
            return self._name(plainer)
        if isinstance(node, Binder):
            inputs = list(map(self._name, inputs_of((node,))))
            head = self._constant(partial(value_at, node))
            return self._line(f"{head}(arithmetic{', {}' * len(inputs)})", *inputs)
        if isinstance(node, LaterTerms):  # it sums itself, in any arithmetic
            return self._line(
                f"{self._constant(node.summed)}(rational, precision(), {{}})",
                self._name(node.args[0]),
            )
        slots = ", ".join("{}" for _ in node.args)
        head = (
            f"{_CALLS[node.func]}("
            if node.func in _CALLS
            else f"generic({self._constant(Special(node))}, "
        )
        return self._line(f"{head}{slots})", *map(self._name, node.args))

    def _sum(self, node: sp.Expr) -> tuple[str, bool]:
        """c*Phi(a) - c*Phi(b) is one term, which keeps its digits in both tails."""
        terms = []
        unpaired: dict[sp.Expr, sp.Expr] = {}
        for term in node.args:
            call = next((part for part in sp.Mul.make_args(term) if part.func is Phi), None)
            if call is None or term / call in unpaired:
                terms.append(self._name(term))
            elif (other := unpaired.pop(-term / call, None)) is None:
                unpaired[term / call] = call
            else:
                gap = self._line(
                    "between({}, {})", self._name(other.args[0]), self._name(call.args[0])
                )
                terms.append(self._line("{} * {}", self._name(term / call), gap))
        terms += [self._name(scale * call) for scale, call in unpaired.items()]
        return self._folded(terms, "{} + {}")

    def _product(self, node: sp.Expr) -> tuple[str, bool]:
        parts = sp.Mul.make_args(node)
        for part in parts:  # where an indicator is 0, the rest need not be defined
            if part.func is sp.Heaviside or part.is_Piecewise and part.args[-1].expr == 0:
                flag, rest = (
                    self._name(part),
                    self._name(sp.Mul(*[p for p in parts if p is not part])),
                )
                return self._line(
                    "choose(abs({0}), {0} * {1}, {2})", flag, rest, self._name(sp.S.Zero)
                )
        for part in parts:  # 1/(1 + exp(u)) is bounded even where exp(u) is out of reach
            if (
                part.is_Pow
                and part.exp.is_Integer
                and part.exp < 0
                and (part.base - 1).func is sp.exp
            ):
                bounded = sigmoid(-(part.base - 1).args[0]) ** -part.exp
                return self._name(sp.Mul(bounded, *[p for p in parts if p is not part]))
        below = [part for part in parts if part.is_Pow and part.exp.is_Rational and part.exp < 0]
        above = [self._name(part) for part in parts if part not in below]
        divisors = [self._name(part.base**-part.exp) for part in below]
        fixed = [name for name in above if not name[1]] or [self._name(sp.S.One)]
        value = self._folded(fixed, "{} * {}")
        for operator, operands, varying in (
            ("/", divisors, False),
            ("*", above, True),
            ("/", divisors, True),
        ):
            for operand in [name for name in operands if name[1] == varying]:
                trivial = operator == "*" and value == self._names.get(sp.S.One)
                value = operand if trivial else self._line(f"{{}} {operator} {{}}", value, operand)
        return value

    def _raised(self, base: tuple[str, bool], power: int) -> tuple[str, bool]:
        """By squaring: python-flint's ** gives nan for a ball whose middle is 0."""
        if power == 1:
            return base
        square = self._line("{0} * {0}", self._raised(base, power // 2))
        return self._line("{} * {}", square, base) if power % 2 else square

    def _folded(self, operands: list[tuple[str, bool]], template: str) -> tuple[str, bool]:
        value, *rest = sorted(operands, key=lambda operand: operand[1])
        for operand in rest:
            value = self._line(template, value, operand)
        return value


@lru_cache(maxsize=2_000)
def program(outputs: tuple[sp.Expr, ...], variable: sp.Symbol | None = None) -> Program:
    return Program(outputs, variable)
