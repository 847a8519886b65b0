"""Graphs as lists of instructions, to run in any arithmetic."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

import sympy as sp

from se_symbolic.expressions.binders import atoms
from se_symbolic.numerics.calls import value_at
from se_symbolic.numerics.graph import GAP, VARIABLE, Node, in_order
from se_symbolic.numerics.lowering import Lowering

Values = Mapping[Any, Any]  # of symbols, and of `Expect` nodes
Getter = Callable[[list], Sequence[Any]]  # picks some of the values so far
Instruction = tuple[Callable[..., Any], Getter]
_OPERATORS = {name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs")}
_OPERATORS["div"] = operator.truediv


class _Stage:
    """From the values of some nodes to those of others."""

    def __init__(self, given: Sequence[Node], computed: list[Node], wanted: Sequence[Node]) -> None:
        self.computed, self.places = computed, {n: i for i, n in enumerate([*given, *computed])}
        self.results = self._getter(wanted)
        self._instructions: dict[Any, list[Instruction]] = {}

    def _getter(self, nodes: Sequence[Node]) -> Getter:
        places = [self.places[n] for n in nodes]
        if len(places) > 1:
            return operator.itemgetter(*places)
        return operator.itemgetter(slice(places[0], places[0] + 1) if places else slice(0))

    def instructions(self, arithmetic: Any) -> list[Instruction]:
        if arithmetic not in self._instructions:
            self._instructions[arithmetic] = [self._of(n, arithmetic) for n in self.computed]
        return self._instructions[arithmetic]

    def _of(self, n: Node, arithmetic: Any) -> Instruction:
        functions = arithmetic.functions
        function: Callable[..., Any]
        if n.op == "square" and n.op not in functions:
            return operator.mul, self._getter(n.args * 2)
        if n.op == "number":
            function = partial(functions["rational"], n.data.numerator, n.data.denominator)
        elif n.op == "binder" and n.op not in functions:
            function = partial(value_at, n.data, arithmetic)
        elif n.op in ("binder", "special"):
            function = partial(functions[n.op], n.data)
        else:
            function = functions.get(n.op) or _OPERATORS[n.op]
        return function, self._getter(n.args)

    def run(self, instructions: list[Instruction], known: list) -> Sequence[Any]:
        for function, arguments in instructions:
            known.append(function(*arguments(known)))
        return self.results(known)


class Program:
    """Expressions in one variable. What does not depend on it is computed once, in `bind`."""

    def __init__(
        self,
        outputs: Sequence[sp.Expr | Node],
        variable: sp.Symbol | None = None,
        given: Collection[sp.Expr] = (),
    ) -> None:
        formulas = [e for e in outputs if variable and isinstance(e, sp.Expr)]
        lowered = Lowering(variable, given, atoms(sp.Tuple(*formulas), sp.exp) if formulas else ())
        self.outputs = tuple(e if isinstance(e, Node) else lowered(sp.S(e)) for e in outputs)
        self.nodes = in_order(self.outputs)
        varying = [n for n in self.nodes if n.varies and n.op != "variable"]
        used = [arg for n in varying for arg in n.args]
        fixed = [n for n in dict.fromkeys([*used, *self.outputs]) if not n.varies]
        inputs = [n for n in self.nodes if n.op == "input"]
        constants = [n for n in self.nodes if not n.varies and n.op != "input"]
        self._inputs = [n.data for n in inputs]
        self._before = _Stage(inputs, constants, fixed)
        self._after = _Stage([*fixed, VARIABLE, GAP], varying, self.outputs)

    def constants(self, arithmetic: Any, values: Values) -> Sequence[Any]:
        """All that the varying part needs."""
        inputs = [values[name] for name in self._inputs]
        return self._before.run(self._before.instructions(arithmetic), inputs)

    def at(self, arithmetic: Any, constants: Sequence[Any]) -> Callable[..., Sequence[Any]]:
        """The outputs as a function of the variable."""
        run, instructions = self._after.run, self._after.instructions(arithmetic)
        return lambda w, gap=None: run(instructions, [*constants, w, gap])

    def summed(self, arithmetic: Any, constants: Sequence[Any]) -> Callable[..., Sequence[Any]]:
        """Their sums, as a function of nodes and weights. Each instruction takes all the nodes."""
        instructions, columns = self._after.instructions(arithmetic), list(map(repeat, constants))

        def sums(nodes: Sequence[Any], weights: Sequence[Any]) -> list[Any]:
            known: list = [*columns, nodes, None]
            for function, arguments in instructions:
                known.append(list(map(function, *arguments(known))))
            outputs = self._after.results(known)
            return [sum(map(operator.mul, weights, each), arithmetic.zero) for each in outputs]

        return sums

    def bind(self, arithmetic: Any, values: Values) -> Callable[..., Sequence[Any]]:
        return self.at(arithmetic, self.constants(arithmetic, values))

    def __call__(self, arithmetic: Any, values: Values) -> Sequence[Any]:
        return self._after.results([*self.constants(arithmetic, values)])


@lru_cache(maxsize=2_000)
def program(outputs: tuple[sp.Expr, ...], variable: sp.Symbol | None = None) -> Program:
    return Program(outputs, variable)
