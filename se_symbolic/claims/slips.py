"""The usual slips. One is named only if committing or undoing it makes the two sides agree."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations, islice

import mpmath
import sympy as sp

from se_symbolic import limits
from se_symbolic.claims.comparing import Comparison, Evaluation
from se_symbolic.claims.coverage import coverage
from se_symbolic.claims.degenerate import at_degenerate
from se_symbolic.claims.entries import Claim
from se_symbolic.claims.points import PointKind
from se_symbolic.claims.proving import reduced, remainders, unfolded
from se_symbolic.claims.reference import Reference
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.cases import by_cases
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Phi
from se_symbolic.expressions.grouping import length
from se_symbolic.expressions.normal_form import polished
from se_symbolic.expressions.symbols import delta

Change = Callable[[sp.Expr], sp.Expr | None]  # of one node; None leaves it to its parts
Show = Callable[[sp.Basic], str]
_DIGITS = 12  # at the probes, which turn most guesses away cheaply
_PROBES = 3  # of each kind
# A slip is only a hint, so its search is cut short:
_MOST_MENDINGS = 80
_MOST_PLACES = 6  # at which one change is made alone
_MOST_SUMS = 4  # whose terms are varied
_LONGEST_SHOWN = 40  # parts of a difference


def diagnosis(
    reference: Reference, claim: Claim, trials: Sequence[Evaluation], digits: int, show: Show
) -> str | None:
    """The trials were made to `digits`. `show` writes a formula as the claim is written."""
    claim = replace(claim, left=reference.resolved(claim.left))
    right = reference.resolved(claim.right)
    wrong = [trial for trial in trials if not trial.matches]
    if wrong[0].point.kind is PointKind.DEGENERATE:
        elsewhere = trials[0].point.kind is not PointKind.DEGENERATE
        return (
            "This point is degenerate. The claim matches at the ordinary ones."
            if elsewhere
            else None
        )
    if any(trial.true is None for trial in wrong):
        return None
    agree = partial(_agree, reference, claim, trials, digits)
    shared, gap = min(map(_shared_digits, wrong)), wrong[0].gap
    constant = len({t.true and mpmath.nstr(t.true.value, digits - 2) for t in trials}) == 1
    if shared > 2 and gap and constant and not right.free_symbols:
        rounded = right.is_Rational and abs(gap.value) <= sp.S.Half / 10 ** _decimals(right)
        return f"The number is right to {shared} digits only{', as a rounding' if rounded else ''}."
    difference = _difference(reference, claim, right)
    shown = (
        f" The true value less the claim is {show(difference)}." if difference is not None else ""
    )
    if shared > _DIGITS - 2:
        return f"At the points tested, the two agree to {shared} digits or more.{shown}"
    with suppress(ComputationError):
        if reference.equations(jumps=False) != reference.equations(jumps=True) and agree(
            claim.left, right, jumps=False
        ):
            return f"A jump term is dropped: each jump adds its height times the density.{shown}"
    if (factor := _constant_ratio(trials)) and agree(claim.left, factor * right):
        return (
            "The sign is wrong."
            if factor == -1
            else f"A constant factor is missing: multiply the claim by {show(factor)}."
        )
    formula = reference.equations(jumps=True).get(claim.name, claim.left)
    for divergence in formula.free_symbols & {f.divergence for f in reference.system.functions}:
        if agree(formula.xreplace({divergence: 0}), right):
            return f"The divergence {show(divergence)} is not removed.{shown}"
    for message, mended in islice(_mendings(right, show), _MOST_MENDINGS):
        if mended != right and agree(claim.left, mended):
            return message
    return _part_of_domain(reference, claim.left - right, trials, show) or shown.strip() or None


def _agree(
    reference: Reference,
    claim: Claim,
    trials: Sequence[Evaluation],
    digits: int,
    truth: sp.Expr,
    other: sp.Expr,
    jumps: bool = True,
) -> bool:
    """Whether two formulas match at a few probes, and then wherever the claim was tried."""
    probes = _probes(trials)
    if other.has(sp.nan, sp.zoo):
        return False
    comparison = Comparison(reference, truth, other, jumps)
    if not set(comparison.variables) <= probes[0].point.values.keys():
        return False
    if not all((found := comparison.at(p.point, _DIGITS)) and found.matches for p in probes):
        return False
    # The mended claim has breaks of its own.
    own = coverage(reference, comparison, 1)
    points = [trial.point for trial in trials] + own.regular
    everywhere = (comparison.at(point, digits) for point in points)
    if own.unexplored or not all(found.matches for found in everywhere if found):
        return False
    mended = replace(claim, left=truth, right=other)
    breaks = own.degenerate if jumps else []  # what is derived anew has its jumps
    on_breaks = (at_degenerate(comparison, mended, point, digits) for point in breaks)
    return all(found.matches for found in on_breaks if found)


def _probes(trials: Sequence[Evaluation]) -> list[Evaluation]:
    """The points where the two are farthest apart tell slips from one another best."""
    wrong = [trial for trial in trials if not trial.matches]
    near = [trial for trial in wrong if trial.point.kind is not PointKind.EXTREME]
    return sorted(near or wrong, key=_shared_digits)[:_PROBES] + _generic(trials)[:_PROBES]


def _generic(trials: Sequence[Evaluation]) -> list[Evaluation]:
    return [trial for trial in trials if trial.point.kind is PointKind.MODERATE]


def _decimals(number: sp.Rational) -> int:
    return next((n for n in range(limits.DIGITS) if (number * 10**n).is_Integer), limits.DIGITS)


def _shared_digits(trial: Evaluation) -> int:
    if not (trial.true and trial.gap and trial.true.value):
        return 0
    return max(0, int(-mpmath.log10(abs(trial.gap.value / trial.true.value))))


def _constant_ratio(trials: Sequence[Evaluation]) -> sp.Expr | None:
    """If its square is a simple fraction times a power of pi."""
    pairs = [(t.true.value, t.claimed.value) for t in trials if t.true and t.claimed]
    if len(pairs) < len(trials) or not all(true and claimed for true, claimed in pairs):
        return None
    with mpmath.workdps(18):
        ratios = [true / claimed for true, claimed in pairs]
        if any(abs(ratio / ratios[0] - 1) > 1e-15 for ratio in ratios):
            return None
        for power in (0, 1, -1, 2, -2):
            square = ratios[0] ** 2 / mpmath.pi**power
            simple = (
                sp.Rational(str(square)).limit_denominator(100)
                if 1e-4 < square < 1e4
                else sp.S.Zero
            )
            if abs(square - simple) < 1e-14 * square:
                return int(mpmath.sign(ratios[0])) * sp.sqrt(simple * sp.pi**power)
    return None


def _each(expr: sp.Expr, change: Change) -> Iterator[sp.Expr]:
    """The expression with the change made everywhere, and then at each single place."""

    def everywhere(node: sp.Expr) -> sp.Expr:
        if (changed := change(node)) is not None:
            return changed
        return node.func(*map(everywhere, node.args)) if node.args else node

    def once(node: sp.Expr) -> Iterator[sp.Expr]:
        if (changed := change(node)) is not None:
            yield changed
            return
        for i, arg in enumerate(node.args):
            yield from (node.func(*node.args[:i], new, *node.args[i + 1 :]) for new in once(arg))

    yield from dict.fromkeys([everywhere(expr), *islice(once(expr), _MOST_PLACES)])


def _halved_power(name: sp.Symbol, node: sp.Expr) -> sp.Expr | None:
    return name ** (node.exp / 2) if node in (name**2, name**-2) else None


def _doubled_power(name: sp.Symbol, node: sp.Expr) -> sp.Expr | None:
    if node in (name, 1 / name):
        return node**2
    return node if node.is_Pow and node.base == name else None


_CHANGES: dict[str, Change] = {
    "delta is upside down: it is m/n, and here 1/delta belongs in its place.": lambda n: (
        1 / n if n == delta else None
    ),
    "erf lacks its sqrt(2): Phi(u) = (1 + erf(u/sqrt(2)))/2.": lambda n: (
        n.func(n.args[0] / sp.sqrt(2)) if n.func in (sp.erf, sp.erfc) else None
    ),
    "Phi and Q are mixed up: Q(u) = Phi(-u).": lambda n: Phi(-n.args[0]) if n.func is Phi else None,
}


def _mendings(right: sp.Expr, show: Show) -> Iterator[tuple[str, sp.Expr]]:
    """Messages, each with the claim as it would be without that slip."""
    changes = dict(_CHANGES)
    for s in sorted(right.free_symbols, key=str):
        changes[f"{show(s**2)} stands where {show(s)} belongs."] = partial(_halved_power, s)
        changes[f"{show(s)} stands where {show(s**2)} belongs."] = partial(_doubled_power, s)
    for message, change in changes.items():
        yield from ((message, mended) for mended in _each(right, change))
    for total in [node for node in sp.preorder_traversal(right) if node.is_Add][:_MOST_SUMS]:
        for term in total.args:
            for scale, what in (
                (-1, "has the wrong sign"),
                (0, "should not be there"),
                (2, "lacks a factor 2"),
                (sp.S.Half, "has a factor 2 too many"),
            ):
                yield (
                    f"The term {show(term)} {what}.",
                    right.xreplace({total: total + (scale - 1) * term}),
                )


def _difference(reference: Reference, claim: Claim, right: sp.Expr) -> sp.Expr | None:
    """The true formula less the claim, if that is short."""

    def shortest(form: sp.Expr, facts: Facts) -> sp.Expr:
        return polished(reduced(form, facts), facts)

    forms = []
    for form in unfolded(claim.left - right, reference.substitutions())[1:4]:
        with suppress(ComputationError, ZeroDivisionError):
            if not form.has(claim.left):
                forms.append(by_cases(partial(shortest, form), reference.facts.copy()))
    return min((form for form in forms if length(form) < _LONGEST_SHOWN), key=length, default=None)


def _part_of_domain(
    reference: Reference, difference: sp.Expr, trials: Sequence[Evaluation], show: Show
) -> str | None:
    """A simple condition under which the claim is proved. A match may be a near miss."""
    generic = _generic(trials)
    if sum(trial.matches for trial in generic) < 2 or all(trial.matches for trial in generic):
        return None
    names = list(generic[0].point.values)
    gaps = [(a, sp.Integer(n)) for n in (0, 1) for a in names] + list(combinations(names, 2))
    simple = [relation(a, b, evaluate=False) for a, b in gaps for relation in (sp.Gt, sp.Lt)]
    for parts in [*combinations(simple, 1), *combinations(simple, 2)]:
        if all(all(bool(c.xreplace(t.point.values)) for c in parts) == t.matches for t in generic):
            facts = reference.facts.copy()
            for condition in parts:
                facts.assume(condition)
            if 0 in remainders(difference, reference.substitutions(), facts):
                return f"It could be proved only where {' and '.join(map(show, parts))}."
    return None
