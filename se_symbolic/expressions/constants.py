"""Signs of constants. A sign comes from an enclosure, and a zero only from algebra."""

from functools import lru_cache

import mpmath
import sympy as sp
from sympy.polys.polyerrors import BasePolynomialError

from se_symbolic import limits
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.algebra import factor
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.enclosures import NotReal, enclosure
from se_symbolic.expressions.functions import Defined, Integrated, Phi
from se_symbolic.expressions.switches import STAIRS, SWITCHES, If, as_floor, as_if

_FIRST_BITS = 128  # tell nearly every sign; SymPy's own evaluation goes further than that
_MORE_BITS = (512, 2_048, 4 * limits.NUMBER_DIGITS)  # the last holds any number that can be typed
_MOST_ROOTS = 8  # each may double the degree of a minimal polynomial
_IN_FEWER_FUNCTIONS = {
    sp.erf: lambda u: 1 - 2 * Phi(-sp.sqrt(2) * u),
    sp.erfc: lambda u: 2 * Phi(-sp.sqrt(2) * u),
    sp.acos: lambda u: sp.pi / 2 - sp.asin(u),
    sp.atan: lambda u: sp.asin(u / sp.sqrt(1 + u**2)),
    sp.tanh: lambda u: 1 - 2 / (sp.exp(2 * u) + 1),
    sp.sinh: lambda u: (sp.exp(u) - sp.exp(-u)) / 2,
    sp.cosh: lambda u: (sp.exp(u) + sp.exp(-u)) / 2,
    sp.sech: lambda u: 2 / (sp.exp(u) + sp.exp(-u)),
    sp.asinh: lambda u: sp.log(u + sp.sqrt(1 + u**2)),
    sp.atanh: lambda u: (sp.log(1 + u) - sp.log(1 - u)) / 2,
}
ALLOWED = {">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}}


class UnknownSign(ComputationError):
    def __init__(self, number: sp.Expr) -> None:
        super().__init__(
            f"The sign of {number} takes an integral. Give the number as a decimal."
            if takes_integral(number)
            else f"{number} cannot be told from 0, and is not proved to be 0. Write it another way."
        )


def takes_integral(expr: sp.Basic) -> bool:
    """Such a number has no enclosure here. It is left to the numerics."""
    return expr.has(Binder, Integrated)


def in_fewer_functions(node: sp.Basic, args: list[sp.Basic]) -> sp.Basic:
    """The node's function of `args`, in exp, log, asin and Phi where it can be."""
    return _IN_FEWER_FUNCTIONS.get(node.func, node.func)(*args)


@lru_cache(maxsize=10_000)
def sign_of(number: sp.Expr) -> int:
    """Raises `UnknownSign` if neither digits nor algebra tell."""
    if number.is_Rational or number in (sp.oo, -sp.oo):
        return 0 if number.is_zero else 1 if number.is_extended_positive else -1
    number = _without_switches(number)
    if sign := _enclosed_sign(number, _FIRST_BITS):
        return sign
    plain = _cancelled(number)
    if plain == 0:
        return 0
    for bits in (_FIRST_BITS, *_MORE_BITS):
        if sign := _enclosed_sign(plain, bits):
            return sign
    if _is_algebraic_zero(plain) or sp.expand(sp.numer(plain).rewrite(sp.exp)) == 0:
        return 0
    raise UnknownSign(number)


def decided(node: sp.Basic) -> sp.Basic:
    """The value of a comparison, a switch or a staircase of constants."""
    if node.is_Relational:
        return sp.S(sign_of(node.lhs - node.rhs) in ALLOWED[node.rel_op])
    return _without_switches(node)


def steadied(number: sp.Expr) -> sp.Expr:
    """The constant in a form that SymPy does not misjudge: Phi(-200) for 1 - Phi(200)."""
    try:
        if number.is_Atom or _has_plain_sign(number):
            return number
        if _has_plain_sign(plain := _cancelled(_without_switches(number))):
            return plain
        sign = sign_of(number)
    except NotReal:
        return number  # for the caller to refuse
    except UnknownSign:
        if number.is_positive is None and number.is_negative is None:
            return number  # its sign may never be needed
        raise
    if number.is_positive is (sign <= 0) or number.is_negative is (sign >= 0):
        raise ComputationError(f"{number} is too near 0 in this form. Write it another way.")
    return number if sign else sp.S.Zero


def _has_plain_sign(number: sp.Expr) -> bool:
    return number.is_Rational or bool(_enclosed_sign(_without_switches(number), _FIRST_BITS))


def _enclosed_sign(number: sp.Expr, bits: int) -> int:
    low, high = enclosure(number, bits)
    return 1 if low > 0 else -1 if high < 0 else 0


@lru_cache(maxsize=10_000)
def _without_switches(node: sp.Expr) -> sp.Expr:
    if isinstance(node, SWITCHES) and node.func is not If:
        return _without_switches(as_if(node))
    if node.func is If:
        guard, yes, no = node.args
        return _without_switches(yes if sign_of(guard) > 0 else no)
    if node.func is sp.floor:
        return _whole_part(_without_switches(node.args[0]))
    if node.func is sp.ceiling:
        return -_whole_part(-_without_switches(node.args[0]))
    if isinstance(node, STAIRS):
        return _without_switches(as_floor(node))
    if isinstance(node, Defined) and node.unfold().has(*SWITCHES):
        return _without_switches(node.unfold())
    args = tuple(map(_without_switches, node.args))
    return node if args == node.args else node.func(*args)


def _whole_part(number: sp.Expr) -> sp.Integer:
    for bits in (_FIRST_BITS, *_MORE_BITS):
        low, high = enclosure(number, bits)
        if high - low < 1:
            guess = sp.Integer(int(mpmath.floor(high, prec=0)))
            return guess if sign_of(number - guess) >= 0 else guess - 1
    raise ComputationError(f"The whole part of {number} is out of reach.")


@lru_cache(maxsize=1_000)
def _cancelled(number: sp.Expr) -> sp.Expr:
    """Over one denominator, with each Phi as a tail, so that what cancels does so exactly."""

    def plain(node: sp.Expr) -> sp.Expr:
        if isinstance(node, Defined):
            return plain(node.unfold())
        args = [plain(arg) if node.is_Add or node.is_Mul else _cancelled(arg) for arg in node.args]
        if node.func in _IN_FEWER_FUNCTIONS:
            return plain(in_fewer_functions(node, args))
        if node.func is Phi and _enclosed_sign(args[0], _FIRST_BITS) > 0:
            return 1 - Phi(_cancelled(-args[0]))
        if node.func is sp.log:
            return _logarithm(args[0])
        return node.func(*args) if args else node

    return factor(sp.expand(sp.numer(whole := factor(plain(number)))) / sp.denom(whole))


def _logarithm(number: sp.Expr) -> sp.Expr:
    """As a sum, over the small primes of its rational factor."""
    rational, rest = number.as_coeff_Mul()
    if not rational.is_positive:
        return sp.log(number)
    primes = sp.factorrat(rational, limit=1_000)
    top, bottom = rest.as_numer_denom()
    others = sp.expand_log(sp.log(top / bottom))
    return sp.Add(*[n * sp.log(p) for p, n in primes.items()], others)


def _is_algebraic_zero(number: sp.Expr) -> bool:
    """Whether one of its factors is, as with nested roots."""
    unknown = sp.Dummy()
    for part in sp.Mul.make_args(sp.numer(number)):
        if len(part.atoms(sp.Pow)) <= _MOST_ROOTS and not _enclosed_sign(part, _FIRST_BITS):
            try:
                if sp.minimal_polynomial(part, unknown) == unknown:
                    return True
            except (BasePolynomialError, NotImplementedError):
                continue
    return False
