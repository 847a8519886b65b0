"""The error of a posterior mean, under the name mmse(snr)."""

from dataclasses import dataclass, replace
from itertools import chain, count

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.circular_form import shown_in
from se_symbolic.expressions.complex import square
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import PosteriorMean
from se_symbolic.expressions.symbols import W, private
from se_symbolic.laws.protocol import Observation
from se_symbolic.shortening.formulas import shortest
from se_symbolic.shortening.trees import size
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Definition, Function, Quantity, System

SNR = private("signal-to-noise ratio", positive=True)
_LONGEST_MMSE = 30  # past it the definition of the least error says more than its integral
_NAMED = (sp.Symbol, AppliedUndef)


@dataclass(frozen=True)
class LeastErrors:
    system: System
    functions: tuple[Function, ...]


def with_least_errors(system: System, facts: Facts) -> LeastErrors:
    """With mmse(snr) for the error of each posterior mean, and the definitions of those."""
    scope, functions = Scope.of(system.lines), dict[sp.Symbol, Function]()
    used = atoms(sp.Tuple(*[part for line in system.lines for part in line.parts]), *_NAMED)
    taken = {part.name for part in (*system.lines, *used)}
    names = chain(["mmse"], (f"mmse_{i}" for i in count(2)))

    def named(node: Expect) -> sp.Expr:
        if node.is_partial or not (error := scope.posterior_error(node.integrand)):
            return node
        signal, prior, seen = error
        if signal not in functions:
            body = shown_in(system.field, prior.mmse(Observation(sp.sqrt(SNR), sp.S.One), signal))
            if (
                size(body) > 2 * _LONGEST_MMSE
                or size(body := shortest(body, facts)) > _LONGEST_MMSE
            ):
                estimate = PosteriorMean(signal, sp.sqrt(SNR) * signal + system.field(W))
                body = Expect(square(signal - estimate))
            name = next(name for name in names if name not in taken)
            functions[signal] = Function(name, Definition(SNR, body))
        return functions[signal](seen.gain**2 / seen.spread**2)

    lines = [
        line.equal_to(line.formula.xreplace({n: named(n) for n in line.formula.atoms(Expect)}))
        if isinstance(line, Quantity)
        else line
        for line in system.lines
    ]
    return LeastErrors(replace(system, lines=tuple(lines)), tuple(functions.values()))
