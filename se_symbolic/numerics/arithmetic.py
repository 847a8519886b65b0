"""The two interchangeable ball arithmetics: our own, and python-flint's where it is installed."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from math import frexp, inf
from operator import methodcaller, mul
from typing import Any

import mpmath

from se_symbolic.numerics import ball, legendre

Number = Any  # a `Ball` or an `arb`
Size = float  # a log2: an exact int, or -inf for 0
_METHODS = ("exp", "log", "log1p", "sqrt", "sin", "cos", "tanh", "sinh", "atan", "erf", "floor")


class Arithmetic:
    """What compiled formulas and quadrature need of a ball type."""

    context: Any
    nan: Number

    def __init__(self) -> None:
        self.zero, self.one, self.half = self.exact(0), self.exact(1), self.exact(1, -1)
        self.functions: dict[str, Callable[..., Any]] = {
            **{name: methodcaller(name) for name in _METHODS},
            **{name: getattr(self, name) for name in ("rational", "pi", "choose", "power")},
            **{name: getattr(self, name) for name in ("Phi", "between", "asin", "generic")},
            "precision": lambda: self.context.prec,
            "sigmoid": self.sigmoid,
            "softplus": lambda u: u + (-u).exp().log1p() if u > 0 else u.exp().log1p(),
        }

    def exact(self, mantissa: int, exponent: int = 0) -> Number:
        raise NotImplementedError

    def around_zero(self, size: int) -> Number:
        """0 ± 2**size."""
        raise NotImplementedError

    def pi(self) -> Number:
        raise NotImplementedError

    def rule(self, order: int, point: int) -> tuple[list[Number], Any]:
        """As `legendre.rule`, with its rows ready for `project`."""
        raise NotImplementedError

    def project(self, matrix: Any, values: Sequence[Sequence[Number]]) -> list[Sequence[Number]]:
        """The matrix times each column of the values."""
        raise NotImplementedError

    @contextmanager
    def precision(self, bits: int) -> Iterator[None]:
        before, self.context.prec = self.context.prec, bits
        try:
            yield
        finally:
            self.context.prec = before

    def rational(self, top: int, bottom: int = 1) -> Number:
        return self.exact(top) if bottom == 1 else self.exact(top) / self.exact(bottom)

    def size(self, x: Number) -> Size:
        """An upper bound of log2 |x|, to within 2."""
        return max(_size(x.mid()), _size(x.rad())) + 1 if x.is_finite() else inf

    def error(self, x: Number) -> Size:
        return _size(x.rad()) if x.is_finite() else inf

    def middle(self, x: Number) -> Size:
        return _size(x.mid()) if x.is_finite() else inf

    def widened(self, x: Number, size: Size) -> Number:
        return x if size == -inf else self.nan if size == inf else x + self.around_zero(int(size))

    def fixed(self, x: Number, point: int) -> int:
        """The middle in units of 2**-point."""
        mantissa, exponent = map(int, x.mid().man_exp())
        shift = max(exponent + point, -mantissa.bit_length() - 1)
        return mantissa << shift if shift >= 0 else mantissa >> -shift

    def to_mpf(self, x: Number) -> mpmath.mpf:
        return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(*map(int, x.mid().man_exp())))

    def from_mpf(self, x: mpmath.mpf) -> Number:
        sign, mantissa, exponent, _ = x._mpf_
        return self.exact(int(-mantissa if sign else mantissa), exponent)

    def from_float(self, x: float) -> Number:
        top, bottom = float(x).as_integer_ratio()
        return self.exact(top, 1 - bottom.bit_length())

    def to_float(self, x: Number) -> float:
        """0 if it cannot be told from 0."""
        return float(self.to_mpf(x)) if x > 0 or x < 0 else 0.0

    def choose(self, guard: Number, yes: Number, no: Number) -> Number:
        if guard > 0:
            return yes
        if guard <= 0:
            return no
        return yes.union(no) if yes.is_finite() and no.is_finite() else self.nan

    def never(self, flag: Number) -> bool:
        return flag.is_zero()

    def power(self, base: Number, exponent: Number) -> Number:
        if self.size(exponent) < 16 and (exponent - exponent.floor()).is_zero():
            return base ** self.fixed(exponent, 0)
        return base if base.is_zero() and exponent > 0 else (exponent * base.log()).exp()

    def Phi(self, u: Number) -> Number:
        if not ((u > 0 or u < 0) and self.middle(u) > 9):
            return (-u * self.half.sqrt()).erfc() * self.half
        # Far out both libraries fail, and the asymptotic series ends at once.
        term = total = self.one
        for k in range(1, self.context.prec // 4, 2):
            term = -term * self.exact(k) / (u * u)
            total += term
            if self.size(term) < -self.context.prec:
                break
        density = (-u * u * self.half).exp() / (self.pi() / self.half).sqrt()
        tail = self.widened(total, self.size(term)) * density / abs(u)
        return self.one - tail if u > 0 else tail

    def between(self, low: Number, high: Number) -> Number:
        """Phi(high) - Phi(low), from whichever tail is nearer."""
        return (
            self.Phi(-low) - self.Phi(-high) if low + high > 0 else self.Phi(high) - self.Phi(low)
        )

    def sigmoid(self, u: Number) -> Number:
        return self.one / (self.one + (-u).exp()) if u > 0 else (e := u.exp()) / (self.one + e)

    def asin(self, u: Number) -> Number:
        return (u / (self.one + (self.one - u * u).sqrt())).atan() / self.half

    def generic(self, function: Any, *args: Number) -> Number:
        """Any function that mpmath has. Moving each argument by its radius gives the error."""
        if not all(arg.is_finite() for arg in args):
            return self.nan
        with mpmath.workprec(self.context.prec + 20):
            middles = [self.to_mpf(arg) for arg in args]
            moved = [
                [*middles[:i], middles[i] + self.to_mpf(arg.rad()), *middles[i + 1 :]]
                for i, arg in enumerate(args)
                if not arg.rad().is_zero()
            ]
            try:
                value, *others = (
                    mpmath.mpmathify(function.precise(*at)) for at in (middles, *moved)
                )
            except (ArithmeticError, ValueError, mpmath.libmp.NoConvergence):
                return self.nan
            if not all(v.imag == 0 and mpmath.isfinite(v) for v in (value, *others)):
                return self.nan
            error = 2 * sum(abs(v - value) for v in others) + abs(value) / 2**self.context.prec
            return self.widened(self.from_mpf(value.real), mpmath.mag(error) if error else -inf)


class BallKey:
    """A ball as a key."""

    def __init__(self, ball: Number) -> None:
        self.ball, self.key = ball, (ball.mid().man_exp(), ball.rad().man_exp())

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BallKey) and self.key == other.key


def _size(exact: Number) -> Size:
    mantissa, exponent = exact.man_exp()
    return mantissa.bit_length() + int(exponent) if mantissa else -inf


class Plain(Arithmetic):
    context, nan = ball.ctx, ball.NAN

    def exact(self, mantissa: int, exponent: int = 0) -> Number:
        return ball.Ball(mantissa, 0, exponent)

    def around_zero(self, size: int) -> Number:
        return ball.Ball(0, 1, size)

    def pi(self) -> Number:
        return ball.pi()

    def size(self, x: Number) -> Size:
        if x is ball.NAN:
            return inf
        return (abs(x.m) + x.r).bit_length() + x.e if x.m or x.r else -inf

    def rule(self, order: int, point: int) -> tuple[list[Number], Any]:
        nodes, rows = legendre.rule(order, point)
        return [self.exact(node, -point) for node in nodes], (rows, -point)

    def project(self, matrix: Any, values: Sequence[Sequence[Number]]) -> list[Sequence[Number]]:
        rows, exponent = matrix
        columns: list[Sequence[Number]] = []
        for column in zip(*values, strict=True):
            top = max(map(self.size, column))
            if abs(top) == inf:
                columns.append([self.zero if top < 0 else self.nan] * len(rows))
                continue
            unit = int(top) - self.context.prec - 8
            shifts = [x.e - unit if x.m or x.r else 0 for x in column]
            middles = [
                x.m << s if s >= 0 else x.m >> -s for x, s in zip(column, shifts, strict=True)
            ]
            radii = [
                (x.r << s if s >= 0 else x.r >> -s) + 3 for x, s in zip(column, shifts, strict=True)
            ]
            radius = sum(map(mul, rows[0], radii))  # the weights bound the other rows
            columns.append(
                [ball.Ball(sum(map(mul, row, middles)), radius, unit + exponent) for row in rows]
            )
        return columns


class Flint(Arithmetic):
    def __init__(self) -> None:
        import flint

        self.context, self.arb, self.arb_mat = flint.ctx, flint.arb, flint.arb_mat
        self.nan = flint.arb.nan()
        super().__init__()

    def exact(self, mantissa: int, exponent: int = 0) -> Number:
        return self.arb((mantissa, exponent))

    def around_zero(self, size: int) -> Number:
        return self.arb(0, (1, size))

    def pi(self) -> Number:
        return self.arb.pi()

    # Through a float where one will hold it, which is several times faster.
    def size(self, x: Number) -> Size:
        rough = float(x.abs_upper())
        return frexp(rough)[1] if 1e-300 < rough < 1e300 else super().size(x)

    def middle(self, x: Number) -> Size:
        rough = abs(float(x))
        return frexp(rough)[1] if 1e-300 < rough < 1e300 and x.is_finite() else super().middle(x)

    def error(self, x: Number) -> Size:
        rough = float(x.rad())
        return frexp(rough)[1] if 1e-300 < rough < 1e300 else super().error(x)

    def rule(self, order: int, point: int) -> tuple[list[Number], Any]:
        pairs = [self.arb.legendre_p_root(order, i, weight=True) for i in range(order // 2)]
        nodes, rows = [x.mid() for x, _ in pairs], [[weight.mid() for _, weight in pairs]]
        for k in legendre.watched_degrees(order):
            if k == order - 2:  # the recurrence, where P_order is 0
                half = [p * x * (2 * k + 3) / (k + 1) for p, x in zip(rows[-1], nodes, strict=True)]
            else:
                half = [weight * x.legendre_p(k) for x, weight in zip(nodes, rows[0], strict=True)]
            rows.append([entry.mid() for entry in half])
        signs = [(-1) ** k for k in (0, *legendre.watched_degrees(order))]
        rows = [
            row + [sign * entry for entry in row] for row, sign in zip(rows, signs, strict=True)
        ]
        return nodes + [-x for x in nodes], self.arb_mat(rows)

    def project(self, matrix: Any, values: Sequence[Sequence[Number]]) -> list[Sequence[Number]]:
        product = (matrix * self.arb_mat(values)).entries()
        return [product[i :: len(values[0])] for i in range(len(values[0]))]


def arithmetic() -> Arithmetic:
    """python-flint's if it is installed, unless SE_SYMBOLIC_PLAIN is set."""
    return _arithmetic(bool(os.environ.get("SE_SYMBOLIC_PLAIN")))


@cache
def _arithmetic(plain: bool) -> Arithmetic:
    return Plain() if plain or not find_spec("flint") else Flint()
