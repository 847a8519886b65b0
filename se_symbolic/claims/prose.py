"""Inline formulas. They neither claim nor define, but may say which case a display is about."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from se_symbolic.claims.entries import Claim
from se_symbolic.claims.meanings import Meanings
from se_symbolic.claims.sides import Sides
from se_symbolic.errors import InputError
from se_symbolic.expressions.symbols import ordered
from se_symbolic.syntax.tex_rows import INEQUALITIES

_LIMITS = ([r"\to"], [r"\rightarrow"], [r"\ll"], [r"\gg"])


class Prose:
    """Since the last display. A value lasts until the next one, and the rest for its sentence."""

    def __init__(self, meanings: Meanings) -> None:
        self.meanings = meanings
        self.values: dict[sp.Symbol, sp.Expr] = {}
        self.bounds: dict[int, list[sp.Basic]] = defaultdict(list)
        self.cases: dict[int, str] = {}  # that cannot be tried: a limit, or one step

    def note(self, inline: Sequence[Sides]) -> None:
        for formula in inline:
            sentence, relations = formula.passage.sentence, formula.relations
            if relations and INEQUALITIES.issuperset(relations):
                self.bounds[sentence] += self.bounded(formula)
            elif not (head := formula.head(formula.sides[0])):
                continue
            elif relations in _LIMITS and self.parameter(formula.readable(formula.sides[0])):
                self.cases[sentence] = formula.text
            elif set(relations) == {"="}:
                self.meanings.mentioned[head.name] = formula.place()
                if formula.is_about_the_step or self.meanings.is_fixed(head.name):
                    self.setting(formula)

    def parameter(self, side: sp.Expr | None) -> sp.Symbol | None:
        """Of which it is a power."""
        base, power = (side or sp.S.One).as_base_exp()
        return base if base in self.meanings.parameters and power.is_Rational else None

    def setting(self, formula: Sides) -> None:
        """Such as h = J_0 = 0."""
        *names, value = map(formula.readable, formula.sides)
        if value is None or not value.is_number:
            return
        if formula.is_about_the_step:
            self.cases[formula.passage.sentence] = formula.text
        for name in filter(None, names):
            root = value ** (1 / name.as_base_exp()[1])
            if (parameter := self.parameter(name)) and root.is_real:
                self.values[parameter] = root

    def bounded(self, formula: Sides) -> list[sp.Basic]:
        parser = formula.parser(formula.statement.tokens)
        with suppress(InputError):
            parts = ordered(sp.And.make_args(parser.condition()))
            parser.expect("")
            return [c for c in parts if set() < c.free_symbols <= self.meanings.parameters]
        return []

    def around(self, claim: Claim, display: Sides) -> Claim:
        sentence = display.passage.sentence
        values = [sp.Eq(name, value, evaluate=False) for name, value in self.values.items()]
        case = self.cases.get(sentence)
        doubt = claim.doubt or display.passage.doubt or case and f"It may be meant only for {case}."
        stepped = claim.stepped and not display.passage.at_rest
        return replace(claim, case=(*values, *self.bounds[sentence]), doubt=doubt, stepped=stepped)
