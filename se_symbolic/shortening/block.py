"""Lines that are shortened together: each uses earlier ones, and helpers come and go."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import chain, count

import sympy as sp
from sympy.core.numbers import ComplexInfinity, NaN

from se_symbolic.expressions.binders import outermost
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.symbols import symbol, symbols_of
from se_symbolic.shortening.cases import Cases
from se_symbolic.shortening.identities import with_like_densities
from se_symbolic.shortening.means import as_shown
from se_symbolic.shortening.naming import MOST, SPACING, repeats, spacing, spread, with_name
from se_symbolic.shortening.ratios import atoms_of
from se_symbolic.shortening.substituting import Equation
from se_symbolic.shortening.trees import children, cost, put, size, visible

Lines = list[Equation]
_TRIED = 4  # of the repeats, for each helper
_MOST_EARLIER = 6  # equations that one line may draw on: the nearest that share a part with it
_LONGEST_EARLIER = 120
_LINE = 2  # what a line costs beside its formula: its name and its equals sign
_MOST_REGAINED = 32  # by a search, of the cost that writing out a spare line adds
_DEFINED_EVERYWHERE = (Phi, phi, sp.exp, sp.erf, sp.tanh, sp.atan, sp.Abs)


class Block:
    def __init__(
        self,
        lines: Lines,
        cases: Cases,
        taken: Collection[str],
        spare: Collection[sp.Expr],
        verbatim: Collection[sp.Expr],
    ) -> None:
        self.cases, self.verbatim = cases, set(verbatim)
        self.stated = [
            Equation(name, as_shown(f if name in verbatim else cases.prepared(f)))
            for name, f in lines
        ]
        self.spare = set(spare).difference(*[f.free_symbols for n, f in lines if n in verbatim])
        self.taken = {*taken, *[s.name for line in lines for e in line for s in symbols_of(e)]}
        self.helpers: set[sp.Symbol] = set()

    def shortened(self) -> Lines:
        lines = self._without_idle(self._without_aliases(self.stated))
        lines = self._without_spares(self._rewritten(lines, thorough=False))
        alike = self._changed(lines, lambda formula: with_like_densities(spread(formula)))
        starts = [lines, alike, self._with_spacing(lines)]
        lines = min(map(self._with_helpers, dict.fromkeys(map(tuple, starts))), key=_cost)
        lines = self._rewritten(lines, thorough=True)
        lines = self._without_spares(self._with_helpers(lines))
        return self._in_order(self._verified(lines))

    def _changed(self, lines: Lines, change: Callable[[sp.Expr], sp.Expr]) -> Lines:
        return [Equation(name, f if name in self.verbatim else change(f)) for name, f in lines]

    def _rewritten(self, lines: Lines, thorough: bool, only: Collection | None = None) -> Lines:
        done: Lines = []
        for name, formula in lines:
            is_due = name not in self.verbatim and (only is None or name in only)
            if is_due and not self.cases.effort.is_spent:
                earlier = [] if name in self.helpers else _related(formula, done)
                formula = self.cases.shortest(formula, earlier, thorough)
            done.append(Equation(name, formula))
        return done

    def _without_aliases(self, lines: Lines) -> Lines:
        """What equals a name or a whole number is written as that. A spare line gives way to a
        later one that only repeats it."""
        for name, _ in list(lines):
            formula = dict(lines).get(name)
            if formula is None or name in self.verbatim or not name.is_Symbol:
                continue
            if formula in self.spare and formula in dict(lines):
                renamed = [
                    Equation(*[put(side, {formula: name}) for side in line])
                    for line in lines
                    if line.name != name
                ]
                lines = lines if any(f.has(formula) for _, f in renamed) else renamed
            elif formula.is_Symbol or formula.is_Integer and formula > 0:
                lines = self._inlined(lines, name, formula)
        return lines

    def _inlined(self, lines: Lines, name: sp.Symbol, value: sp.Expr) -> Lines:
        """A formula that it would make 0/0 keeps the name."""

        def change(formula: sp.Expr) -> sp.Expr:
            new = put(formula, {name: value})
            return formula if outermost(new, NaN, ComplexInfinity) else new

        return self._changed(lines, change)

    def _without_spares(self, lines: Lines) -> Lines:
        for name in [name for name, _ in reversed(lines) if name in self.spare | self.helpers]:
            value, others = dict(lines)[name], [line for line in lines if line.name != name]
            users = {line.name for line in others if _uses(line.formula, name)}
            if users and (value.is_Piecewise or self._growth(others, name, value) > _MOST_REGAINED):
                continue
            trial = self._inlined(others, name, value)
            if any(_uses(f, name) for _, f in trial) or _means(trial) > _means(lines):
                continue
            if name in self.spare:
                trial = self._rewritten(trial, thorough=False, only=users)
            if _cost(trial) <= _cost(lines):
                lines = trial
        return lines

    def _growth(self, others: Lines, name: sp.Expr, value: sp.Expr) -> int:
        """From writing it out. A line that was stated without it may be written so again."""
        stated, growth = dict(self.stated), -cost(value) - _LINE
        for user, formula in others:
            if _uses(formula, name):
                more = list(visible(formula)).count(name) * (cost(value) - 1)
                if user in stated and name in stated and not _uses(stated[user], name):
                    more = min(more, cost(stated[user]) - cost(formula))
                growth += more
        return growth

    def _without_idle(self, lines: Lines) -> Lines:
        """A spare line that none needs cannot pay if it is as long as all that it could shorten."""
        kept: Lines = []
        for name, formula in reversed(lines):
            is_idle = name in self.spare and not any(_uses(later, name) for _, later in kept)
            if not is_idle or cost(formula) + _LINE < _cost(kept):
                kept.append(Equation(name, formula))
        return kept[::-1]

    def _with_spacing(self, lines: Lines) -> Lines:
        """3*sqrt(5)/5 as 3*d."""
        root = spacing([formula for name, formula in lines if name not in self.verbatim])
        if root is None:
            return lines
        name = self._new_name(SPACING, 1 / root)
        named = self._changed(lines, lambda formula: put(formula, {root: root**2 * name}))
        return self._rewritten(_defined(named, name, 1 / root), thorough=False)

    def _with_helpers(self, start: Sequence[Equation]) -> Lines:
        lines = list(start)
        while (named := self._with_a_helper(lines)) is not None:
            lines = named
        return lines

    def _with_a_helper(self, lines: Lines) -> Lines | None:
        letters = Counter(name.name[0] for name, _ in lines if name in self.helpers)
        found = repeats([formula for name, formula in lines if name not in self.verbatim])
        for letter, value, _ in [r for r in found if letters[r.letter] < MOST[r.letter]][:_TRIED]:
            name = self._new_name(letter, value)
            named = self._changed(lines, partial(with_name, value=value, name=name))
            first = next((formula for _, formula in named if _uses(formula, name)), None)
            if first is not None and self._may_precede(first, name, value):
                named = _defined(named, name, value)
                if _cost(named) <= _cost(lines):
                    return named
        return None

    def _new_name(self, letter: str, value: sp.Expr) -> sp.Symbol:
        """For now. No name in the language has a space."""
        is_positive = self.cases.plain.signs(value) == {1}
        name = sp.Symbol(f"{letter} {len(self.helpers)}", positive=is_positive or None, real=True)
        self.helpers.add(name)
        return name

    def _in_order(self, lines: Lines) -> Lines:
        """With the helpers named as they come: u, and then u_2, which LaTeX also writes for u2."""
        taken, names = set(self.taken), {}
        for helper in [name for name, _ in lines if name in self.helpers]:
            letter = helper.name[0]
            choices = chain([letter], (f"{letter}_{i}" for i in count(2)))
            name = next(c for c in choices if taken.isdisjoint({c, c.replace("_", "")}))
            names[helper] = sp.Symbol(name, positive=True) if helper.is_positive else symbol(name)
            taken.add(name)
        self.helpers = set(names.values())
        return [Equation(*[put(side, names) for side in line]) for line in lines]

    def _may_precede(self, formula: sp.Expr, name: sp.Symbol, value: sp.Expr) -> bool:
        """What stands in one case only may have no value in the others."""
        return name in _outside_cases(formula) or all(map(self._is_defined, visible(value)))

    def _is_defined(self, node: sp.Expr) -> bool:
        if node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            signs = self.cases.plain.signs(node.base)
            return signs == {1} or bool(node.exp.is_Integer) and 0 not in signs
        is_plain = node.is_Atom or node.is_Add or node.is_Mul or node.is_Pow
        return is_plain or node.func in _DEFINED_EVERYWHERE

    def _verified(self, lines: Lines) -> Lines:
        """A line that cannot be proved is shown as it was stated."""
        stated, kept = dict(self.stated), dict(lines)
        gone = [line for line in self.stated if line.name not in kept]
        # These may stand within calls, where no algebra reaches them.
        inner = [line for line in self.stated if line.name not in kept or size(line.formula) == 1]
        inner += [line for line in lines if line.name in self.helpers]
        known = [Equation(n, _written_out(f, inner)) for n, f in self.stated if n in kept]
        found, meant = [], dict(known)
        for name, formula in lines:
            is_changed = name in stated and formula != stated[name]
            if is_changed and not self.cases.follows(
                _written_out(formula, inner), meant[name], known
            ):
                formula = _written_out(stated[name], gone)
            found.append(Equation(name, formula))
        for name in [name for name, _ in reversed(found) if name in self.helpers]:
            if not any(_uses(formula, name) for _, formula in found):
                found = [line for line in found if line.name != name]
        return found


def _uses(formula: sp.Expr, name: sp.Expr) -> bool:
    return name in symbols_of(formula) if name.is_Symbol else formula.has(name)


def _written_out(formula: sp.Expr, definitions: Lines) -> sp.Expr:
    values = {name: value for name, value in definitions if name.is_Symbol}
    while values and (new := put(formula, values)) != formula:
        formula = new
    return formula


def _defined(lines: Lines, name: sp.Symbol, value: sp.Expr) -> Lines:
    """With its line just before its first use."""
    first = next(i for i, line in enumerate(lines) if _uses(line.formula, name))
    return [*lines[:first], Equation(name, value), *lines[first:]]


def _outside_cases(expr: sp.Expr) -> Iterator[sp.Expr]:
    yield expr
    for child in () if expr.is_Piecewise else children(expr):
        yield from _outside_cases(child)


def _related(formula: sp.Expr, earlier: Lines) -> Lines:
    parts = _parts(formula)
    if any(part.func is sp.exp for part in parts):  # which may be a product of their densities
        parts |= {atom for line in earlier for atom in _parts(line.formula) if atom.func is phi}
    near = [
        line
        for line in earlier
        if 1 < size(line.formula) <= _LONGEST_EARLIER
        and not parts.isdisjoint(atoms_of(line.name) | _parts(line.formula))
    ]
    return near[-_MOST_EARLIER:]


def _parts(formula: sp.Expr) -> frozenset[sp.Expr]:
    values = children(formula) if formula.is_Piecewise else [formula]
    return frozenset().union(*map(atoms_of, values))


def _cost(lines: Sequence[Equation]) -> int:
    return sum(cost(formula) + _LINE for _, formula in lines)


def _means(lines: Sequence[Equation]) -> int:
    open_ones = [formula for _, formula in lines if outermost(formula, Expect)]
    return sum(isinstance(node, Expect) for formula in open_ones for node in visible(formula))
