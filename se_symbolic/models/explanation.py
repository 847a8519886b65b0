"""A derivation that a referee could follow, from the record of every rule that was used.

Moments of a normal variable on a half-line are one lemma, mirror images are one term, and a given
function keeps its name.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.means import mean
from se_symbolic.calculus.steps import Context, Mean, RuleUse
from se_symbolic.expressions.algebra import affine, dot, factor, monomials
from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.expectation import is_closed
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Defined, Phi, phi
from se_symbolic.expressions.grouping import length
from se_symbolic.expressions.products import times
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.systems.derivation import Derived, derived

_MOST_SPELLED_OUT = 2  # moments on half-lines; more are left to the lemma
_SHORTEST_NAMED = 5  # a shorter function says more than its name
_ELEMENTARY = ("normal probability", "Stein's lemma")


@dataclass(frozen=True)
class Case:
    """`degree` is the highest of the moments that are left to the lemma."""

    when: sp.Basic
    steps: tuple[RuleUse, ...]
    degree: int | None = None


def explained(result: Derived, functions: Mapping[str, sp.Lambda], facts: Facts) -> list[Case]:
    cases = []
    for when, steps in result.cases:
        degrees = {step: degree for step in steps if (degree := _degree(step)) is not None}
        left_out = degrees if len(degrees) > _MOST_SPELLED_OUT and len(steps) > len(degrees) else {}
        kept = [step for step in steps if step not in left_out and not _only_splits(step)]
        known = facts.copy()
        for condition in sp.And.make_args(when):
            if condition.is_Relational:
                known.assume(condition)
        finished = [_finished(step, kept, known) for step in kept]
        readable = [_readable(step, functions) for step in finished]
        shown = tuple(step for step in readable if step.sides[1:])
        cases.append(Case(when, shown, max(left_out.values(), default=None)))
    return cases


def half_line_moments(degree: int, w: sp.Symbol, u: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """E[w**k; w > u] for a standard normal w, each by parts from the last but one."""
    zero, one, above = sp.S.Zero, sp.S.One, _indicator(sp.Gt(w, u, evaluate=False))
    weights = [(zero, one), (one, zero)]  # of phi(u) and of Phi(-u)
    for k in range(degree + 1):
        if k > 1:
            density, tail = weights[k - 2]
            weights.append((u ** (k - 1) + (k - 1) * density, (k - 1) * tail))
        yield Mean(times(w**k, above)), dot(weights[k], (phi(u), Phi(-u)))


@lru_cache(maxsize=1_000)
def _indicator(*conditions: sp.Basic) -> sp.Expr:
    """SymPy would turn R < -a into a < -R."""
    return sp.Piecewise((1, sp.And(*conditions)), (0, True), evaluate=False)


def _degree(step: RuleUse) -> int | None:
    """Of a step that takes the mean of a monomial, on one half-line at most."""
    left = step.sides[0]
    if step.rule not in _ELEMENTARY or not isinstance(left, Mean):
        return None
    gates, rest = _gates(left.integrand)
    powers = None if rest.has(sp.Derivative) else monomials(rest, step.law.variables)
    return max(map(sum, powers)) if powers and len(gates) < 2 else None


def _gates(term: sp.Expr) -> tuple[list[sp.Expr], sp.Expr]:
    parts = sp.Mul.make_args(term)
    gates = [part.args[0] for part in parts if isinstance(part, sp.Heaviside)]
    return gates, times(*[part for part in parts if not isinstance(part, sp.Heaviside)])


def _only_splits(step: RuleUse) -> bool:
    """Whether it takes a sum term by term, which needs no saying."""
    if step.rule != "linearity" or not isinstance(left := step.sides[0], Mean):
        return False
    return len(sp.Add.make_args(left.integrand)) >= len(sp.Add.make_args(step.sides[-1]))


def _finished(step: RuleUse, steps: Sequence[RuleUse], facts: Facts) -> RuleUse:
    """With its value, if no other step takes the means that it ends on."""
    last, others = step.sides[-1], {other.sides[0] for other in steps if other is not step}
    means = last.atoms(Mean)
    if not means or not means.isdisjoint(others) or step.rule == "complete the square":
        return step

    def value(context: Context) -> sp.Expr:
        return last.xreplace({m: mean(m.integrand, step.law, context) for m in means})

    found = derived(value, facts).expr
    is_plain = is_closed(found) and not found.is_Piecewise
    return step._replace(sides=(*step.sides, found)) if is_plain else step


def _readable(step: RuleUse, functions: Mapping[str, sp.Lambda]) -> RuleUse:
    names: dict[sp.Expr, sp.Expr] = {}
    for name, function in functions.items():
        for v in step.law.variables if len(function.variables) == 1 else ():
            body, call = function(v), sp.Function(name)(v)
            names[sp.Derivative(body, v)] = sp.Function(f"{name}'")(v)
            if length(body) >= _SHORTEST_NAMED or body.has(Defined):
                names |= {body: call, body**2: call**2}

    def shown(node: Mean) -> sp.Expr:
        return Mean(_on_intervals(_folded(node.integrand.xreplace(names), step.law), step.law))

    sides = [_folded(side, step.law) for side in step.sides]
    sides = [side.xreplace({node: shown(node) for node in side.atoms(Mean)}) for side in sides]
    used = sp.Tuple(*sides).free_symbols
    return step._replace(sides=tuple(dict.fromkeys(sides)), law=step.law.marginal(list(used)))


def _folded(total: sp.Expr, law: Gaussian) -> sp.Expr:
    """Under a centred law, a term on an interval and its mirror image are twice the one."""
    if any(m != 0 for m in law.means) or not total.is_Add or not atoms(total, sp.Heaviside):
        return total
    mirror = partial(replaced, values={v: -v for v in law.variables})

    @cache
    def inside(term: sp.Expr) -> sp.Expr:
        return replaced(term, {node: node.integrand for node in term.atoms(Mean)})

    def on_the_right(term: sp.Expr) -> int:
        gates = _gates(inside(term))[0]
        ends = [_end(gate, law) for gate in gates]
        return sum(
            end[1].could_extract_minus_sign() or end[1] == 0 and not end[2] for end in ends if end
        )

    terms, found = sorted(total.args, key=lambda t: (on_the_right(t), sp.default_sort_key(t))), []
    while terms:
        term = terms.pop(0)
        gates, rest = _gates(mirror(inside(term)))
        for other in terms if gates else ():
            theirs, like = _gates(inside(other))
            if set(map(factor, gates)) == set(map(factor, theirs)) and factor(rest - like) == 0:
                terms.remove(other)
                term *= 2
                break
        found.append(term)
    return sp.Add(*found)


def _end(gate: sp.Expr, law: Gaussian) -> tuple[sp.Symbol, sp.Expr, bool] | None:
    """The variable that it bounds, the bound, and whether that is a lower one."""
    present = [v for v in law.variables if gate.has(v)]
    line = affine(gate, present) if len(present) == 1 else None
    if not (line and line[0][0].is_number):
        return None
    return present[0], factor(-line[1] / line[0][0]), bool(line[0][0] > 0)


def _on_intervals(total: sp.Expr, law: Gaussian) -> sp.Expr:
    """With one indicator for the steps of each term."""
    terms = []
    for term in sp.Add.make_args(total):
        gates, rest = _gates(term)
        ends = [_end(gate, law) for gate in gates]
        if not gates or None in ends:
            terms.append(term)
            continue
        sides = [
            (sp.Gt if is_low else sp.Lt)(v, end, evaluate=False)
            for v, end, is_low in filter(None, ends)
        ]
        terms.append(times(rest, _indicator(*sides)))
    return sp.Add(*terms)
