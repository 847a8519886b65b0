"""The Bayes-optimal g of a channel: the derivative of log P(y | p) in the mean of Z given p."""

from dataclasses import dataclass
from functools import cmp_to_key
from itertools import pairwise

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import affine, factor
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts, Undecided
from se_symbolic.expressions.functions import Phi, phi
from se_symbolic.expressions.growth import varying_parts
from se_symbolic.expressions.magnitude import MagnitudeInformation
from se_symbolic.expressions.pieces import Piece, ordered_pieces
from se_symbolic.expressions.symbols import W2, W, overlap, sigma, var_z, w, x, y, z

_MEAN = sp.Dummy("m", real=True)  # E[Z | p]


@dataclass(frozen=True)
class Score:
    g: sp.Expr  # in y and x
    information: sp.Expr  # E g**2


def score(channel: sp.Expr, facts: Facts) -> Score:
    try:
        found = _score(channel, facts)
    except Undecided as question:
        raise InputError(
            f'g = "mmse" needs the sign of {question.expr}. Give it with assume, or give values.'
        ) from None
    if found is None:
        raise InputError(
            'g = "mmse" is derived for z plus noise, sign, finite quantisers, abs(z) and z**2, '
            f"but not for the channel {channel}. Give an explicit g in y and x."
        )
    g, information = found
    return Score(g.xreplace({_MEAN: overlap / sigma**2 * x}), information)


def _score(channel: sp.Expr, facts: Facts) -> tuple[sp.Expr, sp.Expr] | None:
    if line := affine(channel, (z, w)):
        (a, b), c = line
        variance = a**2 * var_z + b**2
        return a * (y - c - a * _MEAN) / variance, a**2 / variance
    added = sp.Add(*[term for term in sp.Add.make_args(channel) if not term.has(z) and term.has(w)])
    output_noise = factor(added / w)
    inner = channel - added
    # Noise that adds to z only widens it: the channel is then a function of z + s*w.
    lines = [
        line[0]
        for part in varying_parts(inner, (w,))
        if (line := affine(part, (z, w))) and part.has(z)
    ]
    s = factor(lines[0][1] / lines[0][0]) if lines else sp.S.Zero
    plain = inner.xreplace({w: sp.S.Zero})
    if output_noise.has(w) or sp.expand(plain.xreplace({z: z + s * w})) != sp.expand(inner):
        return None
    variance, found = var_z + s**2, ordered_pieces(plain, z, facts)
    if len(found) > 1 and not any(piece.expr.has(z) for piece in found):
        return _quantiser(found, sp.sqrt(variance), output_noise, facts)
    for power, shape in ((1, sp.Abs(z)), (2, z**2)):
        ratios = {piece.expr for piece in ordered_pieces(plain / shape, z, facts)}
        if output_noise == 0 and len(ratios) == 1 and not (scale := ratios.pop()).has(z):
            return _magnitude((y / scale) ** sp.Rational(1, power), variance)
    return None


def _averaged(expr: sp.Expr) -> sp.Expr:
    """Over E[Z | p], and the noise on y."""
    return Expect.settled(expr.xreplace({_MEAN: overlap / sigma * W}), W, W2)


def _magnitude(size: sp.Expr, variance: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    excess = size * sp.tanh(size * _MEAN / variance) - _MEAN
    return excess / variance, MagnitudeInformation(overlap / sigma / sp.sqrt(variance)) / variance


def _quantiser(
    found: list[Piece], spread: sp.Expr, noise: sp.Expr, facts: Facts
) -> tuple[sp.Expr, sp.Expr]:
    chances: dict[sp.Expr, sp.Expr] = {}
    for piece in found:
        low, high = (
            None if e is None else (e - _MEAN) / spread
            for e in (piece.cell[0].low, piece.cell[0].high)
        )
        chance = Phi(high) if low is None else Phi(-low) if high is None else Phi(high) - Phi(low)
        chances[piece.expr] = chances.get(piece.expr, 0) + chance
    if noise != 0:
        likelihood = sp.Add(*[p * phi((y - level) / noise) for level, p in chances.items()])
        slope = sp.Add(*[p.diff(_MEAN) * phi((y - level) / noise) for level, p in chances.items()])
        g = slope / likelihood
        square = sp.Add(
            *[p * g.xreplace({y: level + noise * W2}) ** 2 for level, p in chances.items()]
        )
        return g, _averaged(square)
    information = sp.Add(
        *[sp.expand_mul(spread * p.diff(_MEAN), deep=False) ** 2 / p for p in chances.values()]
    )
    if [piece.expr for piece in found] == [-1, 1]:
        u = (_MEAN - found[1].cell[0].low) / spread
        information = _averaged(phi(u) ** 2 / (Phi(u) * Phi(-u))) / spread**2
        return y * phi(u) / (spread * Phi(y * u)), information
    levels = sorted(chances, key=cmp_to_key(lambda a, b: facts.sign(sp.Add(a, sp.Mul(-1, b)))))
    sides = [y < (a + b) / 2 for a, b in pairwise(levels)] + [True]
    scores = [chances[level].diff(_MEAN) / chances[level] for level in levels]
    return sp.Piecewise(*zip(scores, sides, strict=True)), _averaged(information) / spread**2
