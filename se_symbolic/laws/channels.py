"""The Bayes-optimal g of a channel: the derivative of log P(y | p) in the mean of Z given p."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, cmp_to_key
from itertools import pairwise

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import affine
from se_symbolic.expressions.expectation import LENGTH, NORMAL, Expect, Law
from se_symbolic.expressions.facts import Facts, Undecided
from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.magnitude import MagnitudeInformation
from se_symbolic.expressions.normal_form import root
from se_symbolic.expressions.pieces import Piece, ordered_pieces
from se_symbolic.expressions.rebuilding import exp, log, replaced, tanh
from se_symbolic.expressions.symbols import W2, U, W, overlap, sigma, var_z, x, y, z
from se_symbolic.laws.channel_form import Chain, Channel, NoScore, chain_of
from se_symbolic.laws.combs import Poisson
from se_symbolic.laws.likelihood import MEAN, Likelihood, of_chain, of_law, of_noise
from se_symbolic.laws.scoring import Scoring, entropy_of_counts

_SIZE_OF_Z = sp.sqrt(overlap**2 / sigma**2 + var_z)


@dataclass(frozen=True)
class Score:
    g: sp.Expr  # in y and x
    information: sp.Expr  # E g**2
    make_entropy: Callable[[], sp.Expr]
    is_exact: bool = False  # some of y is a continuous function of z, with no noise

    @cached_property
    def entropy(self) -> sp.Expr:
        """H(Y | P) - H(Y | Z) in nats, built when first asked for. Where the channel is exact,
        less an infinite constant that does not depend on the state."""
        return self.make_entropy()


def score(given: sp.Basic, facts: Facts) -> Score:
    channel = Channel.of(given)
    try:
        if channel.is_law:
            found = _of_law(channel.output, facts)
        else:
            chain = chain_of(channel, facts)
            found = _closed(chain, facts) or _of_chain(chain, facts)
    except Undecided as question:
        raise InputError(
            f'g = "mmse" needs the sign of {question.expr}. Give it with assume, or give values.'
        ) from None
    except NoScore as cause:
        raise InputError(
            f'g = "mmse" is not derived for the channel {channel}: {cause}. '
            "Give an explicit g in y and x."
        ) from None
    return replace(found, g=replaced(found.g, {MEAN: overlap / sigma**2 * x}))


def _general(found: Likelihood, given_z: Callable[[], sp.Expr] | None, facts: Facts) -> Score:
    """`given_z` makes H(Y | Z). An exact channel has none, and it is the same at every state."""
    scoring = Scoring(found, facts)

    def entropy() -> sp.Expr:
        return scoring.entropy(overlap / sigma) - (given_z() if given_z else 0)

    return Score(scoring.g(), scoring.information(), entropy, is_exact=given_z is None)


def _of_law(law: Law, facts: Facts) -> Score:
    def given_z() -> sp.Expr:
        if law.name == "poisson":
            return entropy_of_counts(Poisson(*law.arguments), _SIZE_OF_Z)
        return Scoring(of_law(law, sp.S.Zero, facts), facts).entropy(_SIZE_OF_Z, is_given_z=True)

    return _general(of_law(law, var_z, facts), given_z, facts)


def _of_chain(chain: Chain, facts: Facts) -> Score:
    def given_z() -> sp.Expr:
        if chain.before.is_nil:
            known = of_noise(chain, facts)
        else:
            known = of_chain(chain, sp.S.Zero, _SIZE_OF_Z, facts)
        return Scoring(known, facts).entropy(_SIZE_OF_Z, is_given_z=True)

    found = of_chain(chain, var_z, _SIZE_OF_Z, facts)
    return _general(found, None if found.branches and chain.before.atoms else given_z, facts)


def _closed(chain: Chain, facts: Facts) -> Score | None:
    """Forms that are faster, and keep their digits near perfect recovery."""
    if chain.before.law or chain.after.law:
        return None
    plain, before, after = chain.function, chain.before.variance, chain.after.variance
    if line := affine(plain, (z,)):
        (a,), c = line
        noise = sp.expand(a**2 * before + after)
        is_exact, variance = a != 0 and noise == 0, a**2 * var_z + noise
        return Score(
            a * (y - c - a * MEAN) / variance,
            a**2 / variance,
            lambda: sp.log(var_z if is_exact else 1 + a**2 * var_z / noise) / 2,
            is_exact,
        )
    found = ordered_pieces(plain, z, facts)
    if len(found) > 1 and not any(piece.expr.has(z) for piece in found):
        noise = root(after, facts).replace(sp.Abs, lambda size: size)  # either sign will do
        g, information = _quantiser(found, sp.sqrt(var_z + before), noise, facts)
        return Score(g, information, lambda: _quantised_entropy(found, before, noise))
    for power, shape in ((1, sp.Abs(z)), (2, z**2)):
        ratios = {piece.expr for piece in ordered_pieces(plain / shape, z, facts)}
        if after == 0 and len(ratios) == 1 and not (scale := ratios.pop()).has(z):
            return _magnitude((y / scale) ** sp.Rational(1, power), before)
    return None


def _averaged(expr: sp.Expr, size: sp.Expr = overlap / sigma) -> sp.Expr:
    """Over E[Z | p], whose standard deviation is `size`, and the noise on y."""
    h = replaced(expr, {MEAN: size * W})
    if not (h.has(W) and h.has(W2)):
        return Expect.settled(h, W, W2)
    over_the_line = phi(U) * replaced(h, {W2: U})  # which takes one grid
    return Expect.of(over_the_line, [(W, NORMAL), (U, LENGTH)], Expect.gaussian(h, W, W2))


def _magnitude(size: sp.Expr, before: sp.Expr) -> Score:
    def given(variance: sp.Expr, spread: sp.Expr) -> sp.Expr:
        """The entropy of a normal variable, less that of its sign given its size."""
        product = MEAN * (MEAN + sp.sqrt(variance) * W2) / variance
        return sp.log(variance) / 2 - _averaged(log(1 + exp(-2 * product)), spread)

    def entropy() -> sp.Expr:
        return given(variance, overlap / sigma) - (0 if is_exact else given(before, _SIZE_OF_Z))

    variance, is_exact = var_z + before, before == 0
    excess = size * tanh(size * MEAN / variance) - MEAN
    information = MagnitudeInformation(overlap / sigma / sp.sqrt(variance)) / variance
    return Score(excess / variance, information, entropy, is_exact)


def _chances(found: list[Piece], spread: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    chances: dict[sp.Expr, sp.Expr] = {}
    for piece in found:
        low, high = (
            None if e is None else (e - MEAN) / spread
            for e in (piece.cell[0].low, piece.cell[0].high)
        )
        chance = Phi(high) if low is None else Phi(-low) if high is None else Phi(high) - Phi(low)
        chances[piece.expr] = chances.get(piece.expr, 0) + chance
    return chances


def _quantised_entropy(found: list[Piece], before: sp.Expr, noise: sp.Expr) -> sp.Expr:
    def given(spread: sp.Expr, size: sp.Expr) -> sp.Expr:
        """The entropy of y, less that of the noise on it."""
        chances = _chances(found, spread)

        def likelihood(level: sp.Expr) -> sp.Expr:
            if noise == 0:
                return chances[level]
            gaps = {(level - other) / noise: p for other, p in chances.items()}
            return sp.Add(*[p * sp.exp(-gap * (gap / 2 + W2)) for gap, p in gaps.items()])

        return -_averaged(sp.Add(*[p * sp.log(likelihood(v)) for v, p in chances.items()]), size)

    known = 0 if before == 0 else given(sp.sqrt(before), _SIZE_OF_Z)
    return given(sp.sqrt(var_z + before), overlap / sigma) - known


def _quantiser(
    found: list[Piece], spread: sp.Expr, noise: sp.Expr, facts: Facts
) -> tuple[sp.Expr, sp.Expr]:
    chances = _chances(found, spread)
    if noise != 0:
        likelihood = sp.Add(*[p * phi((y - level) / noise) for level, p in chances.items()])
        slope = sp.Add(*[p.diff(MEAN) * phi((y - level) / noise) for level, p in chances.items()])
        g = slope / likelihood
        square = sp.Add(
            *[p * g.xreplace({y: level + noise * W2}) ** 2 for level, p in chances.items()]
        )
        return g, _averaged(square)
    if [piece.expr for piece in found] == [-1, 1]:
        u = (MEAN - found[1].cell[0].low) / spread
        information = _averaged(phi(u) ** 2 / (Phi(u) * Phi(-u))) / spread**2
        return y * phi(u) / (spread * Phi(y * u)), information
    information = sp.Add(
        *[sp.expand_mul(spread * p.diff(MEAN), deep=False) ** 2 / p for p in chances.values()]
    )
    levels = sorted(chances, key=cmp_to_key(lambda a, b: facts.sign(sp.Add(a, sp.Mul(-1, b)))))
    sides = [y < (a + b) / 2 for a, b in pairwise(levels)] + [True]
    scores = [chances[level].diff(MEAN) / chances[level] for level in levels]
    return sp.Piecewise(*zip(scores, sides, strict=True)), _averaged(information) / spread**2
