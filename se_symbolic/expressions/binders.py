"""Nodes that own variables, such as a mean or a root.

To SymPy a binder is a closed template applied to the symbols that are free in it. So `subs`,
`cse`, `simplify` and `piecewise_fold` see those symbols, and can neither reach a bound variable
nor capture one.
"""

import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from importlib import import_module
from typing import Any, Self

import sympy as sp

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.symbols import ordered, symbols_of, unused

Change = Callable[[sp.Basic], sp.Basic]
_NUMERICS = "se_symbolic.numerics.sympy_hooks"  # SymPy asks a node itself for its value


class NoDerivative(ComputationError):
    pass


class Template(sp.Atom):
    __slots__ = ("variables", "parts", "inputs", "_content")

    def __new__(cls, variables: tuple[sp.Symbol, ...], parts: tuple[sp.Basic, ...]) -> Self:
        node = super().__new__(cls)
        node.variables, node.parts = variables, parts
        free = set().union(*map(symbols_of, parts)) - set(variables)
        node.inputs = tuple(ordered(free))
        node._content = sp.Tuple(*variables), sp.Tuple(*parts)
        return node

    def __getnewargs__(self) -> tuple:
        return self.variables, self.parts

    def _hashable_content(self) -> tuple:
        return self._content

    def sort_key(self, order: Any = None) -> tuple:
        return self.class_key(), (1, (self._content[1].sort_key(),)), sp.S.One.sort_key(), 1

    def _sympyrepr(self, printer: Any) -> str:
        return f"Template({printer._print(self.variables)}, {printer._print(self.parts)})"


class Binder(sp.Expr):
    """Its args are the template, the template's free symbols, and what lies outside its scope."""

    is_commutative = True
    is_real = True
    is_number = False  # or SymPy would integrate whenever it wonders about a sign

    def __new__(cls, *args: Any) -> sp.Expr:
        if args and isinstance(args[0], Template):
            return _applied(cls, args[0], tuple(map(sp.S, args[1:])))  # type: ignore[arg-type]
        return cls.stated(*args)

    @classmethod
    def stated(cls, *args: Any) -> sp.Expr:
        """From the arguments that a user writes."""
        raise NotImplementedError

    @classmethod
    def binding(cls, variables: tuple[sp.Symbol, ...], parts: Iterable, *outside: sp.Expr) -> Self:
        template = Template(variables, tuple(map(sp.S, parts)))
        return sp.Expr.__new__(cls, template, *template.inputs, *outside)

    def changed(self, variables: tuple[sp.Symbol, ...], parts: tuple, *outside: sp.Expr) -> sp.Expr:
        """Itself after a substitution, which a subclass may simplify."""
        return self.binding(variables, parts, *outside)

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return self.args[0].variables

    @property
    def parts(self) -> tuple[sp.Basic, ...]:
        return self.args[0].parts

    @property
    def outside(self) -> tuple[sp.Expr, ...]:
        return self.args[1 + len(self.args[0].inputs) :]

    def avoiding(self, symbols: Collection[sp.Symbol]) -> Self:
        """The same node, with none of these among its variables."""
        taken, names = {*symbols, *self.variables, *self.args[0].inputs}, {}
        for variable in self.variables:
            if variable in symbols:
                names[variable] = unused(variable, taken)
                taken.add(names[variable])
        if not names:
            return self
        variables = tuple(names.get(variable, variable) for variable in self.variables)
        return self.binding(variables, [replaced(p, names) for p in self.parts], *self.outside)

    def map(self, change: Change, symbols: Collection[sp.Symbol] = ()) -> sp.Expr:
        """With each part changed. `symbols` are all that the change may replace or bring in."""
        node = self.avoiding(symbols)
        parts, outside = tuple(map(change, node.parts)), tuple(map(change, node.outside))
        same = (parts, outside) == (node.parts, node.outside)
        return self if same else node.changed(node.variables, parts, *outside)

    def unfold(self) -> sp.Expr:
        """In plainer nodes, if it has such a form."""
        return self

    def derivative(self, variable: sp.Symbol, facts: Any = None) -> sp.Expr:
        raise NoDerivative(f"No derivative of {self} in {variable} can be derived.")

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr | None:
        try:
            return self.derivative(variable)
        except NoDerivative:
            return None

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Expr | None:
        if old.is_Symbol or not old.free_symbols.isdisjoint(self.variables):
            return None  # SymPy then substitutes in the args
        return self.map(lambda part: part._subs(old, new), new.free_symbols)

    def _eval_rewrite(self, rule: Any, args: Any, **hints: Any) -> sp.Expr:
        if hints.get("limitvar") in self.free_symbols:  # `limit` then stays unevaluated
            raise sp.PoleError(f"No limit of {self} can be derived.")
        return self.map(lambda part: part.rewrite(rule, **hints))

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        return None if self.free_symbols else import_module(_NUMERICS).evalf(self, prec)

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: Any, cdir: int = 0) -> sp.Expr:
        raise sp.PoleError(f"No series of {self} in {x} can be derived.")

    def _eval_as_leading_term(self, x: sp.Symbol, logx: Any = None, cdir: int = 0) -> sp.Expr:
        for order in (1, 3, 8):
            if (found := self._eval_nseries(x, order, logx, cdir).removeO()) != 0:
                return found.as_leading_term(x)
        raise sp.PoleError(f"No leading term of {self} in {x} can be derived.")

    def _call(self, printer: Any, function: str) -> str:
        """`sp.lambdify` gets our own numerics, which know where an integrand breaks."""
        head = printer._module_format(f"{_NUMERICS}.{function}")
        names = sorted(self.free_symbols, key=sp.default_sort_key)
        return f"{head}({pickle.dumps((self, names))!r}, {', '.join(map(printer._print, names))})"

    def _pythoncode(self, printer: Any) -> str:
        return self._call(printer, "binder_in_floats")

    _numpycode = _pythoncode

    def _mpmathcode(self, printer: Any) -> str:
        return self._call(printer, "binder_in_mpmath")

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 4, 20_000, cls.__name__  # last in a product, after the functions


@lru_cache(maxsize=5_000)
def _applied(kind: Any, template: Template, args: tuple[sp.Expr, ...]) -> sp.Expr:
    values: Mapping = dict(zip(template.inputs, args, strict=False))
    node = sp.Expr.__new__(kind, template, *template.inputs, *args[len(values) :])
    values = {name: value for name, value in values.items() if name != value}
    if not values:
        return node
    node = node.avoiding(sp.Tuple(*values.values()).free_symbols)
    return node.changed(node.variables, [replaced(p, values) for p in node.parts], *node.outside)


def nodes(expr: sp.Basic) -> Iterator[sp.Basic]:
    """Each distinct subexpression, those inside binders too."""
    seen, todo = set(), [expr]
    while todo:
        node = todo.pop()
        if node not in seen:
            seen.add(node)
            todo += node.parts if isinstance(node, Template) else node.args
            yield node


@lru_cache(maxsize=50_000)
def outermost(expr: sp.Basic, *kinds: type) -> tuple[Any, ...]:
    """Its distinct nodes of these kinds, in the order of its arguments, but none within another."""
    if isinstance(expr, kinds):
        return (expr,)
    return tuple(dict.fromkeys(node for arg in expr.args for node in outermost(arg, *kinds)))


def atoms(expr: sp.Basic, *kinds: type) -> set[Any]:
    return {node for node in nodes(expr) if isinstance(node, kinds)}
