"""A channel as data, and its parts: noise, a function of z, and noise again."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import affine, factor
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.constants import ALLOWED
from se_symbolic.expressions.expectation import NORMAL, Binding, Law
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import linear_forms, with_forms
from se_symbolic.expressions.pieces import ordered_pieces
from se_symbolic.expressions.ranges import signs
from se_symbolic.expressions.symbols import ordered, w, z
from se_symbolic.laws.named import check_verifiable, distribution, generic_at
from se_symbolic.laws.noise import Noise
from se_symbolic.laws.protocol import Requirement


class NoScore(Exception):
    """Why the Bayes-optimal g of a channel is not derived."""


class Channel(sp.Basic):
    """The law of y given z, or a formula in z, w and noises that have laws of their own."""

    def __new__(cls, output: sp.Expr | Law, noises: Iterable = ()) -> "Channel":
        return super().__new__(cls, output, sp.Tuple(*[sp.Tuple(*pair) for pair in noises]))

    @staticmethod
    def of(setting: sp.Basic) -> "Channel":
        return setting if isinstance(setting, Channel) else Channel(setting)

    @property
    def output(self) -> Any:
        return self.args[0]

    @property
    def noises(self) -> list[Binding]:
        return [(name, law) for name, law in self.args[1]]

    @property
    def is_law(self) -> bool:
        return isinstance(self.output, Law)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return sp.Tuple(*self.args).free_symbols - {name for name, _ in self.noises}

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.output)

    def requirements(self, values: Mapping[sp.Symbol, sp.Expr]) -> Iterator[Requirement]:
        """Of the parameters. What a law needs of z cannot be tested, so it must be evident."""
        for law in [self.output] if self.is_law else [law for _, law in self.noises]:
            check_verifiable(law, [z])
            for condition, why in distribution(generic_at(law, values)).requirements:
                for part in ordered(sp.And.make_args(condition)):
                    if not part.has(z):
                        yield part, f"{law}: {why}"
                    elif not _is_possible(substitute(part, values)):
                        raise InputError(
                            f"channel {law}: {why} It cannot be shown that {part} for every z."
                        )


def _is_possible(condition: sp.Basic) -> bool:
    """It is judged once all parameters have values."""
    if condition == sp.true or condition.free_symbols - {z}:
        return True
    if not condition.is_Relational:
        return False
    gap = condition.lhs - condition.rhs
    for piece in ordered_pieces(gap, z, Facts(), join=False):
        inside = Facts([side > 0 for side in piece.cell[0].sides])
        forms = piece.expr, factor(piece.expr)
        if not any(signs(form, inside) <= ALLOWED[condition.rel_op] for form in forms):
            return False
    return True


class Chain(NamedTuple):
    """y = function(z + before) + after."""

    before: Noise
    function: sp.Expr
    after: Noise


def chain_of(channel: Channel, facts: Facts) -> Chain:
    laws, formula = {w: NORMAL, **dict(channel.noises)}, channel.output
    for name, law in channel.noises:
        if law.name == NORMAL.name:  # its mean belongs to the function
            formula = formula.xreplace({name: name + law.arguments[0]})
    every = (z, *laws)

    def noise(slopes: Iterable[sp.Expr]) -> Noise:
        variance, others = sp.S.Zero, []
        for slope, (name, law) in zip(slopes, laws.items(), strict=True):
            if law.name == NORMAL.name:
                variance += slope**2 * law.arguments[1]
            elif slope.xreplace(facts.values) != 0:
                others.append(Noise(law=distribution(law), name=name, scale=slope))
        if others[1:]:
            raise NoScore("it adds two noises that are not normal. Declare their sum as one")
        is_nil = variance.xreplace(facts.values) == 0
        return (others[0] if others else Noise()).widened(sp.S.Zero if is_nil else variance)

    if line := affine(formula, every):
        (slope, *slopes), constant = line
        if slope == 0:
            return Chain(Noise(), constant, noise(slopes))
        return Chain(noise(s / slope for s in slopes), slope * z + constant, Noise())
    terms = sp.Add.make_args(sp.expand_mul(formula, deep=False))
    added = sp.Add(*[term for term in terms if not term.has(z) and term.has(*laws)])
    inner, outside = sp.Add(*terms) - added, affine(added, list(laws))
    ratios = set()
    for form in linear_forms(inner, every):
        (slope, *slopes), _ = affine(form, every) or ((sp.S.Zero,), form)
        ratios.add(None if slope == 0 else tuple(factor(s / slope) for s in slopes))
    inside = ratios.pop() if len(ratios) == 1 else None
    if outside is None or inside is None:
        raise NoScore(
            "its noise is not simply added to z or to y. Try a law, as gaussian(z, 1 + z**2)"
        )
    if any(a != 0 and b != 0 for a, b in zip(inside, outside[0], strict=True)):
        raise NoScore("the same noise is added to z and to y. Declare a second one in equations")
    quiet = dict.fromkeys(laws, sp.S.Zero)
    function = with_forms(inner, every, lambda form: form.xreplace(quiet)) + outside[1]
    return Chain(noise(inside), function, noise(outside[0]))
