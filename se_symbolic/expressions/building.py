"""Building expressions within the limits. SymPy evaluates eagerly, so size is checked first."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache

import sympy as sp

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import Binder, Template
from se_symbolic.expressions.complex import complex_call
from se_symbolic.expressions.constants import decided, steadied, takes_integral
from se_symbolic.expressions.products import NOT_REAL
from se_symbolic.expressions.rebuilding import applied
from se_symbolic.expressions.switches import STAIRS

_BITS = limits.NUMBER_DIGITS * 10 // 3
_EXPLOSIVE = (sp.exp, sp.sinh, sp.cosh, sp.sech, sp.gamma)
_COMPARISONS = (sp.Lt, sp.Le, sp.Gt, sp.Ge, sp.Eq, sp.Ne)
_DECISIONS = (*_COMPARISONS, *STAIRS, sp.sign, sp.Abs, sp.Heaviside, sp.Max, sp.Min)


def _bits(expr: sp.Expr) -> int:
    numbers = expr.atoms(sp.Rational)
    return max((max(abs(n.p), n.q).bit_length() - 1 for n in numbers), default=0)


def _size(number: sp.Expr) -> float:
    value = number.evalf(5)
    return abs(float(value)) if value.is_Float else 0.0


def _too_large(what: str) -> InputError:
    return InputError(
        f"{what} is too large: the limits are {limits.EXPONENT:,} for an exponent and "
        f"{limits.NUMBER_DIGITS:,} digits for a number. Rescale the problem."
    )


def build(function: Callable[..., sp.Expr], *args: sp.Expr) -> sp.Expr:
    """function(*args), unless that is a number or a power too large to hold.

    What depends on the sign of a constant is decided here: SymPy has floor(Phi(200)) = 1.
    """
    if not args:
        raise InputError("A function needs an argument.")
    if (found := complex_call(function, *args)) is not None:
        return found
    if function is sp.Pow and args[1].is_number:
        base, power = args[0], _size(args[1])
        inner = [_size(part.exp) for part in base.atoms(sp.Pow) if part.exp.is_Number]
        if power * _bits(base) > _BITS:
            raise _too_large("A power")
        if not base.is_Rational and power * max([1, *inner]) > limits.EXPONENT:
            raise _too_large("An exponent")
    if function in _EXPLOSIVE and args[0].is_number and _size(args[0]) > 2 * limits.NUMBER_DIGITS:
        raise _too_large(f"The argument of {function.__name__}")
    if function is sp.exp:  # exp(n*log(a)) becomes a**n
        for term in sp.Add.make_args(args[0]):
            count, rest = term.as_coeff_Mul()
            if isinstance(rest, sp.log):
                build(sp.Pow, rest.args[0], count)
    if function in _DECISIONS and all(map(_is_constant, args)):
        return decided(function(*args, evaluate=False))
    result = applied(function, *args)
    if function is sp.Mul and _bits(result.as_coeff_Mul()[0]) > 2 * _BITS:
        raise _too_large("A product")
    return steadied(result) if _is_constant(result) else result


def _is_constant(expr: sp.Basic) -> bool:
    """Whether it is a finite number that takes no integral."""
    return expr.is_number and not (takes_integral(expr) or expr.has(*NOT_REAL))


def substitute(expr: sp.Basic, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Basic:
    """The expression with values for its symbols."""

    @cache
    def visit(node: sp.Basic) -> sp.Basic:
        if isinstance(node, Binder):
            touched = [old for old in values if old in node.free_symbols or not old.is_Symbol]
            if shadowed := set(node.variables) & values.keys() - node.free_symbols:
                return substitute(node, {k: v for k, v in values.items() if k not in shadowed})
            return node.map(visit, sp.Tuple(*touched, *map(values.get, touched)).free_symbols)
        if not node.args:
            return values.get(node, node)
        if isinstance(node, sp.Piecewise):  # a branch that is not taken may be undefined
            conditions = [(piece, visit(condition)) for piece, condition in node.args]
            return sp.Piecewise(*[(visit(piece), c) for piece, c in conditions if c != sp.false])
        if node.is_Mul and any(part.is_Piecewise and visit(part) == 0 for part in node.args):
            return sp.S.Zero  # where an indicator is 0, the rest need not be defined
        args = tuple(map(visit, node.args))
        undecided = node.func in _DECISIONS and not node.free_symbols
        return build(node.func, *args) if undecided or args != node.args else node

    try:
        return visit(expr)
    except (TypeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{expr} is not a real number at these parameter values.") from error


def check_size(expr: sp.Basic) -> None:
    """Refuse a tree that is too large or too deep."""
    level, count = [expr], 0
    for _ in range(2 * limits.NESTING):
        count += len(level)
        if count > limits.NODES:
            raise InputError(f"The expression is past the limit of {limits.NODES:,} parts.")
        level = [
            arg
            for node in level
            for arg in (node.parts if isinstance(node, Template) else node.args)
        ]
    if level:
        raise InputError(f"The expression nests deeper than the limit of {limits.NESTING}.")


def check_written_out(expr: sp.Basic) -> sp.Basic:
    """Refuse a formula that doubles with each line, before anything has to walk through it."""
    if _parts(expr) > limits.WRITTEN_OUT:
        raise InputError(f"Written out, it is past the limit of {limits.WRITTEN_OUT:,} parts.")
    return expr


@lru_cache(maxsize=50_000)
def _parts(expr: sp.Basic) -> int:
    return 1 + sum(map(_parts, expr.parts if isinstance(expr, Template) else expr.args))
