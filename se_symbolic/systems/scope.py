"""Writing out a formula: its functions applied, its means given their laws, and its derivatives
passed through the earlier lines."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import affine
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.building import check_written_out, substitute
from se_symbolic.expressions.cartesian import real_form, with_its_parts
from se_symbolic.expressions.complex import is_complex, mentions_complex, square, variable_for
from se_symbolic.expressions.expectation import (
    CIRCULAR,
    COMPLEX,
    NORMAL,
    POINT,
    Binding,
    Expect,
    Law,
)
from se_symbolic.expressions.implicit import Diff, PosteriorMean, Slope
from se_symbolic.expressions.rebuilding import applied, replaced
from se_symbolic.expressions.symbols import CIRCULARS, NORMALS, private, symbols_of, typed
from se_symbolic.laws.complex_means import complex_mean
from se_symbolic.laws.complex_priors import in_the_plane
from se_symbolic.laws.named import distribution
from se_symbolic.laws.priors import PRIORS, Prior
from se_symbolic.laws.protocol import Observation
from se_symbolic.systems.system import Function, Line, Role, Variable

_OBSERVED = private("observed")
_STANDARD = dict.fromkeys(NORMALS, NORMAL) | dict.fromkeys(CIRCULARS, CIRCULAR)


class Scope:
    """What the lines so far define."""

    def __init__(self) -> None:
        self.laws: dict[sp.Symbol, Law] = dict(_STANDARD)
        self.functions: dict[str, sp.Lambda] = {}
        self.formulas: dict[sp.Symbol, sp.Expr] = {}  # of the quantities, by their roots if any
        self.symbols: set[sp.Symbol] = set()  # all that writing out may bring into a formula

    @staticmethod
    def of(lines: Iterable[Line]) -> "Scope":
        """Many passes start from the same lines, and each may add its own."""
        scope, known = Scope(), _defining(tuple(lines))[0]
        scope.laws, scope.functions = known.laws.copy(), known.functions.copy()
        scope.formulas, scope.symbols = known.formulas.copy(), known.symbols.copy()
        return scope

    def add(self, line: Line) -> Line:
        """Define it. A quantity or a variable is returned written out."""
        if isinstance(line, Function):
            own = {v: typed(private(f"{v.name} of {line.name}"), v) for v in line.variables}
            body = self.written_out(replaced((line.stable or line.definition).expr, own))
            self.functions[line.name] = sp.Lambda(tuple(own.values()), body)
            self.symbols |= body.free_symbols
            return line
        if isinstance(line, Variable):
            self.laws[line.symbol] = law = self.written_out(line.law)
            self.symbols |= law.free_symbols | {line.symbol}
            return Variable(line.symbol, law)
        formula = self.written_out(line.formula)
        if is_complex(formula):
            raise InputError(
                f"{line.name} is not real, or cannot be shown to be. A divergence, a gain, an "
                "overlap and every other column must be real."
            )
        if line.role not in (Role.STATE, Role.CARRIED):
            self.formulas[line.root or line.symbol] = (
                sp.sqrt(formula, evaluate=False) if line.root else formula
            )
            self.symbols |= formula.free_symbols | {line.root or line.symbol}
        return line.equal_to(formula)

    def random(self, expr: sp.Basic) -> list[sp.Symbol]:
        """The random variables that it depends on, directly or through their laws, in order."""
        needed = set(expr.free_symbols)
        for name, law in reversed(self.laws.items()):
            needed |= symbols_of(law) if name in needed else set()
        return [name for name in self.laws if name in needed]

    def bindings(self, expr: sp.Basic) -> list[Binding]:
        """Those with laws of their own first, so that the noise is averaged given the signal."""
        names = self.random(expr)
        first = [n for n in names if n not in _STANDARD and not self.random(self.laws[n])]
        return [(name, self.laws[name]) for name in dict.fromkeys(first + names)]

    def written_out(self, expr: sp.Basic) -> sp.Basic:
        @cache
        def visit(node: sp.Basic) -> sp.Basic:
            if isinstance(node, Expect):
                return self._mean(node, visit) if node.is_as_stated else node
            if isinstance(node, Binder):
                return node.map(visit, self.symbols | self.laws.keys())
            args = tuple(map(visit, node.args))
            if isinstance(node, Diff):
                return self._derivative(*args)
            if isinstance(node, PosteriorMean):
                return self.posterior_mean(args[0], args[1], args[1])
            if isinstance(node, AppliedUndef) and node.name in self.functions:
                return check_written_out(self._call(node.name, *args))
            return node if args == node.args else applied(node.func, *args)

        found = check_written_out(visit(expr))
        if mentions_complex(found) and not any(map(is_complex, found.free_symbols)):
            found = with_its_parts(found)
        if _depth(found) > limits.NESTED:
            raise InputError(
                f"Means, roots and proximal maps nest deeper than the limit of {limits.NESTED}."
            )
        return found

    def posterior_mean(self, signal: sp.Expr, r: sp.Expr, at: sp.Expr) -> sp.Expr:
        """E[signal given r = at]."""
        prior, seen, constant = self._observation(signal, r)
        point = variable_for(_OBSERVED, r)
        return prior.posterior_mean(seen, point, signal)[1].xreplace({point: at - constant})

    def _call(self, name: str, *args: sp.Expr) -> sp.Expr:
        function = self.functions[name]
        return substitute(function.expr, dict(zip(function.variables, args, strict=True)))

    def _mean(self, node: Expect, visit: Callable[[sp.Basic], sp.Basic]) -> sp.Expr:
        if not node.is_partial and (error := self.posterior_error(node.integrand)):
            signal, prior, seen = error
            return prior.mmse(seen, signal)
        h = visit(node.integrand)
        if not node.is_partial:
            return _mean_over(h, self.bindings(h))
        named = set()
        for name in node.variables:
            if name not in self.laws and dict(node.bindings)[name] == NORMAL:
                return node  # written out already, under a name of its own
            if name not in self.laws:
                raise InputError(f"E cannot average over {name.name}: it is not random.")
            named |= self._sources(name)
        averaged: list[Binding] = []
        for name, law in self.bindings(h):
            if name in named or not law.free_symbols.isdisjoint(dict(averaged)):
                if name not in named and law.name != POINT:
                    raise InputError(
                        f"The law of {name.name} depends on what E averages. Name it there too."
                    )
                averaged.append((name, law))
        return _mean_over(h, averaged)

    def _sources(self, name: sp.Symbol) -> set[sp.Symbol]:
        """A variable itself, or those of the formula that a name stands for."""
        law = self.laws[name]
        inner = law.free_symbols & self.laws.keys()
        return set().union(*map(self._sources, inner)) if law.name == POINT else {name}

    def posterior_error(self, integrand: sp.Expr) -> tuple[sp.Symbol, Prior, Observation] | None:
        """Its parts, if it is (posterior_mean(X, R) - X)**2, whose mean has a form of its own."""
        for node in integrand.atoms(PosteriorMean):
            signal = node.args[0]
            if integrand in (square(node - signal), square(signal - node)):
                prior, seen, _ = self._observation(signal, self.written_out(node.args[1]))
                return signal, prior, seen
        return None

    def _observation(self, signal: sp.Expr, r: sp.Expr) -> tuple[Prior, Observation, sp.Expr]:
        """The prior, how it is seen, and the constant in R."""
        usage = "posterior_mean(X, R) needs R = gain*X + Gaussian noise"
        law = self.laws.get(signal)
        if law is None or law.name not in (*PRIORS, COMPLEX) or self.random(law):
            raise InputError(f"{usage}, and an X that ~ declares with a law of its own.")
        formula = self.through(r, self.laws.keys())
        others = [name for name in self.random(formula) if name != signal]
        line, laws = affine(formula, [signal, *others]), [self.laws[name] for name in others]
        if is_complex(formula):
            usage += ", with a real gain and circular noise"
            is_circular = all(other.name == COMPLEX for other in laws)
            law = in_the_plane(law)
            laws = [other.arguments[0] for other in laws] if is_circular else []
            line = line if line and not is_complex(line[0][0]) else None
        if not line or not laws or any(law.name != NORMAL.name or self.random(law) for law in laws):
            raise InputError(f"{usage}, and here R is {formula}.")
        (gain, *slopes), constant = line
        moments = [
            [s * law.arguments[0], real_form(square(s)) * law.arguments[1]]
            for s, law in zip(slopes, laws, strict=True)
        ]
        shift, variance = (sp.Add(*column) for column in zip(*moments, strict=True))
        return distribution(law), Observation(gain, sp.sqrt(variance)), constant + shift

    def through(self, expr: sp.Expr, sources: Iterable[sp.Symbol]) -> sp.Expr:
        """With the formulas of those random names that depend on the sources."""
        moving, formulas = set(sources), dict[sp.Symbol, sp.Expr]()
        for name in self.random(expr):
            law = self.laws[name]
            if law.name == POINT and not law.free_symbols.isdisjoint(moving):
                formulas[name] = check_written_out(replaced(law.arguments[0], formulas))
                moving.add(name)
        return replaced(expr, formulas)

    def _derivative(self, h: sp.Expr, name: sp.Expr) -> sp.Expr:
        """By the chain rule, through each earlier quantity and random name that depends on it."""
        if name.is_Pow and name.exp == 2 and name.base.is_Symbol:  # tau2 is written tau**2
            return self._derivative(h, name.base) / (2 * name.base)
        if not name.is_Symbol:
            raise InputError(f"Write diff(h, name): {name} is not a name.")
        rates = {name: sp.S.One}

        def total(expr: sp.Expr) -> sp.Expr:
            inside = self.through(expr, rates)
            terms = [rate * Slope(inside, s, s) for s, rate in rates.items() if inside.has(s)]
            return check_written_out(sp.Add(*terms))

        needed = self.free_through(h)
        for other, formula in self.formulas.items():
            if other in needed and other != name and (rate := total(formula)) != 0:
                rates[other] = rate
        for other in self.random(self.through(h, rates)):
            if self.laws[other].name != POINT and self.laws[other].has(*rates):
                raise InputError(
                    f"The law of {other.name} depends on {name.name}, so {other.name} has no "
                    "derivative in it. Write diff(E(...), name), or a formula in W."
                )
        return total(h)

    def free_through(self, expr: sp.Basic) -> set[sp.Symbol]:
        """Every symbol that it depends on, through the lines too."""
        definitions, found, todo = self.formulas | self.laws, set(), set(expr.free_symbols)
        while todo:
            found.add(name := todo.pop())
            todo |= definitions.get(name, name).free_symbols - found
        return found


def _mean_over(h: sp.Expr, bindings: Sequence[Binding]) -> sp.Expr:
    node = Expect.of(h, bindings, partial=True)
    return complex_mean(h, node.bindings) if node != h and mentions_complex(node) else node


@lru_cache(maxsize=10_000)
def _depth(expr: sp.Basic) -> int:
    if not isinstance(expr, Binder):
        return max(map(_depth, expr.args), default=0)
    inside = max(map(_depth, expr.parts[:2])) + (not isinstance(expr, Slope))
    return max([inside, *map(_depth, expr.outside)])


def written_lines(lines: Iterable[Line]) -> tuple[Line, ...]:
    """Each written out in those before it."""
    return _defining(tuple(lines))[1]


@lru_cache(maxsize=16)
def _defining(lines: tuple[Line, ...]) -> tuple[Scope, tuple[Line, ...]]:
    scope = Scope()
    return scope, tuple(map(scope.add, lines))
