"""The Bayes-optimal g of a channel with a complex input: of each part, or of the modulus."""

from collections.abc import Iterator, Mapping

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import affine
from se_symbolic.expressions.cartesian import parts, real_form
from se_symbolic.expressions.complex import Conj, Field, Im, Modulus, Phase, Re, is_complex, square
from se_symbolic.expressions.expectation import COMPLEX, NORMAL
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.modulus import ModulusEntropy, ModulusInformation
from se_symbolic.expressions.products import sqrt
from se_symbolic.expressions.rebuilding import besseli
from se_symbolic.expressions.symbols import overlap, private, sigma, var_z, w, x, y, z
from se_symbolic.laws.channel_form import Channel
from se_symbolic.laws.channels import Score, score
from se_symbolic.laws.protocol import Requirement

_X, _Y, _Z, _W = Field.COMPLEX(x, y, z, w)
_MEAN = overlap / sigma**2 * _X  # of Z, given its estimate
_SIZE = private("size", positive=True)


def channel_requirements(
    channel: Channel, values: Mapping[sp.Symbol, sp.Expr]
) -> Iterator[Requirement]:
    """A law that takes one part of z, or its modulus, is judged as one in a real z."""
    used = [node for node in channel.output.atoms(Modulus, Re, Im) if node.args == (_Z,)]
    if channel.is_law and len(used) == 1:
        real = channel.output.xreplace({used[0]: abs(z) if used[0].func is Modulus else z})
        channel = channel if real.has(_Z) else Channel(real)
    for condition, why in channel.requirements(values):
        if condition.has(_Z):
            raise InputError(f"channel {why} It cannot be shown that {condition} for every z.")
        yield condition, why


def complex_score(given: sp.Basic, facts: Facts) -> Score:
    channel = _with_one_noise(Channel.of(given))
    found = _of_a_line(channel) or _of_the_modulus(channel) or _of_each_part(channel, facts)
    if found is None:
        raise InputError(
            f'g = "mmse" is not derived for the complex channel {channel}. It must be linear, or '
            "act on the two parts of z separately, or be a power of abs(z + a*w). "
            "Give an explicit g in y and x."
        )
    return found


def _with_one_noise(channel: Channel) -> Channel:
    """A lone circular normal is w, whatever its name, and u*conj(u) is the square of a modulus."""
    output, noises = channel.output, channel.noises
    laws = [law.arguments[0] for _, law in noises if law.name == COMPLEX]
    if len(noises) == len(laws) == 1 and laws[0].name == NORMAL.name and not output.has(_W):
        mean, variance = laws[0].arguments
        output, noises = output.xreplace({noises[0][0]: mean + sp.sqrt(variance) * _W}), []
    moduli = {node: square(node.args[0]) / node.args[0] for node in output.atoms(Conj)}
    return Channel(
        output if is_complex(output.xreplace(moduli)) else output.xreplace(moduli), noises
    )


def _of_a_line(channel: Channel) -> Score | None:
    line = None if channel.is_law or channel.noises else affine(channel.output, (_Z, _W))
    if line is None:
        return None
    (a, b), c = line
    power, noise = (real_form(square(e)) for e in (a, b))
    variance, is_exact = power * var_z + noise, a != 0 and noise == 0
    return Score(
        power / a * (_Y - c - a * _MEAN) / variance if a != 0 else sp.S.Zero,
        power / variance,
        lambda: sp.log(var_z if is_exact else variance / noise),
        is_exact,
    )


def _of_the_modulus(channel: Channel) -> Score | None:
    moduli = channel.output.atoms(Modulus)
    if channel.is_law or channel.noises or len(moduli) != 1:
        return None
    (node,) = moduli
    line, plain = affine(node.args[0], (_Z, _W)), channel.output.xreplace({node: _SIZE})
    level, rest = plain.as_independent(_SIZE, as_Add=True)
    scale, power = rest.as_coeff_exponent(_SIZE)
    if not line or line[1] != 0 or line[0][0] == 0 or plain.has(_Z, _W) or is_complex(plain):
        return None
    if scale.has(_SIZE) or not (power.is_Rational and power != 0):
        return None
    (a, b), _ = line
    size = ((Re(_Y) - level) / scale) ** (1 / power) / sp.sqrt(real_form(square(a)))
    before = real_form(square(b / a))
    variance, is_exact = var_z + before, before == 0
    t = 2 * size * overlap / sigma**2 * Modulus(_X) / variance  # the ratio is odd in it

    def given(spread: sp.Expr, power: sp.Expr) -> sp.Expr:
        return sp.log(spread) + ModulusEntropy(sqrt(power / spread))

    def entropy() -> sp.Expr:
        known = overlap**2 / sigma**2
        return given(variance, known) - (0 if is_exact else given(before, known + var_z))

    return Score(
        (size * Phase(_X) * besseli(1, t) / besseli(0, t) - _MEAN) / variance,
        ModulusInformation(overlap / sigma / sp.sqrt(variance)) / variance,
        entropy,
        is_exact,
    )


def _of_each_part(channel: Channel, facts: Facts) -> Score | None:
    """Times sqrt(2), each part of Z has the variances that the real formulas speak of."""
    others = [private(f"imaginary part of {name}") for name in (z, w)]
    split = {
        whole: (real + sp.I * other) / sp.sqrt(2)
        for whole, real, other in zip((_Z, _W), (z, w), others, strict=True)
    }
    output, noises = channel.output.xreplace(split), dict(channel.noises)
    if any(map(is_complex, noises)) or channel.is_law and is_complex(real_form(output)):
        return None
    first, second = (real_form(output), sp.S.Zero) if channel.is_law else parts(output)
    if first.has(*others) or second.has(z, w, *first.free_symbols & noises.keys()):
        return None
    sides = [first, second.xreplace(dict(zip(others, (z, w), strict=True)))]
    scores = {
        side: score(Channel(side, [n for n in channel.noises if side.has(n[0])]), facts)
        for side in sides
        if side.has(z)
    }
    own = [
        (scores[side], unit, part)
        for side, unit, part in zip(sides, (1, sp.I), (Re, Im), strict=True)
        if side in scores
    ]
    g = [unit * s.g.xreplace({y: part(_Y), x: sp.sqrt(2) * part(_X)}) for s, unit, part in own]
    return Score(
        sp.Add(*g) / sp.sqrt(2),
        sp.Add(*[s.information for s, *_ in own]) / 2,
        lambda: sp.Add(*[s.entropy for s, *_ in own]),
        any(s.is_exact for s in scores.values()),
    )
