"""The real and the imaginary part of a formula."""

from collections.abc import Mapping
from functools import lru_cache, reduce

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic.errors import InputError
from se_symbolic.expressions.binders import Binder, atoms
from se_symbolic.expressions.complex import (
    FROM_SYMPY,
    ComplexFunction,
    Conj,
    Im,
    Modulus,
    Phase,
    Re,
    is_complex,
    mentions_complex,
    modulus,
)
from se_symbolic.expressions.functions import Defined, Garrote
from se_symbolic.expressions.implicit import Slope
from se_symbolic.expressions.symbols import private, unused

Parts = tuple[sp.Expr, sp.Expr]
ZERO, ONE = sp.S.Zero, sp.S.One
_BY_EXPONENTIALS = (sp.sin, sp.cos, sp.sinh, sp.cosh)


@lru_cache(maxsize=20_000)
def parts(expr: sp.Expr) -> Parts:
    """They hold a complex symbol only as its `Re` and its `Im`."""
    if not mentions_complex(expr):
        return expr, ZERO
    if not expr.args:
        return (ZERO, ONE) if expr is sp.I else (Re(expr), Im(expr))
    if (plainer := in_plainer_nodes(expr)) != expr:
        return parts(plainer)
    if expr.is_Add:
        real, imaginary = zip(*map(parts, expr.args), strict=True)
        return sp.Add(*real), sp.Add(*imaginary)
    if expr.is_Mul:
        return reduce(_times, map(parts, expr.args))
    if expr.is_Pow and expr.exp.is_Integer:
        return _power(parts(expr.base), int(expr.exp))
    if expr.is_Piecewise:
        cases = [(parts(value), real_form(when)) for value, when in expr.args]
        real, imaginary = (sp.Piecewise(*[(v[i], c) for v, c in cases]) for i in range(2))
        return real, imaginary
    if isinstance(expr, Slope):
        return _slope(expr)
    if isinstance(expr, (Re, Im, Conj, Modulus, Phase, sp.exp)):
        return _of_one(expr.func, *parts(expr.args[0]))
    return _of_reals(expr), ZERO


def with_its_parts(expr: sp.Basic) -> sp.Basic:
    """A formula as a + 1j*b. Anything else, such as a law, stays as it is."""
    if not isinstance(expr, sp.Expr):
        return expr
    real, imaginary = parts(expr)
    return real + sp.I * imaginary if sp.expand(imaginary) != 0 else real


def for_sympy(expr: sp.Basic, originals: Mapping[sp.Symbol, sp.Symbol]) -> sp.Basic:
    """In the user's symbols. A complex one of ours becomes plain, under SymPy's own functions."""
    plain = {name: sp.Symbol(name.name) for name in expr.free_symbols if is_complex(name)}

    def native(node: sp.Basic) -> sp.Basic:
        if not node.args or node.free_symbols.isdisjoint(plain):
            return node
        if isinstance(node, Binder):
            return node.map(native)
        if isinstance(node, Garrote):
            return native(node.unfold())
        function = node.in_sympy if isinstance(node, ComplexFunction) else node.func
        return function(*map(native, node.args))

    return (native(expr) if plain else expr).xreplace(plain | dict(originals))


def in_plainer_nodes(expr: sp.Expr) -> sp.Expr:
    """A call with a complex argument, in the nodes whose parts are known."""
    if not (isinstance(expr, sp.Function) and is_complex(u := expr.args[0])):
        return expr
    if isinstance(expr, Defined) and expr.odd:  # a threshold acts on the modulus
        return Phase(u) * expr.func(Modulus(u), *expr.args[1:])
    if isinstance(expr, _BY_EXPONENTIALS):
        return expr.rewrite(sp.exp, deep=False)
    return FROM_SYMPY[expr.func](u) if expr.func in FROM_SYMPY else expr


def _times(first: Parts, second: Parts) -> Parts:
    (a, b), (c, d) = first, second
    return (a * c, ZERO) if b == d == 0 else (a * c - b * d, a * d + b * c)


def _power(base: Parts, power: int) -> Parts:
    a, b = base
    if b == 0:
        return a**power, ZERO
    if power > 0:
        return reduce(_times, [base] * power)
    return _times(_power((a, -b), -power), ((a**2 + b**2) ** power, ZERO))


def _of_one(function: type, a: sp.Expr, b: sp.Expr) -> Parts:
    if function is sp.exp:
        return sp.exp(a) * sp.cos(b), sp.exp(a) * sp.sin(b)
    if function in (Re, Im, Conj):
        return {Re: (a, ZERO), Im: (b, ZERO), Conj: (a, -b)}[function]
    size = modulus(a + b) if 0 in (a, b) else sp.sqrt(a**2 + b**2)
    if function is Modulus:
        return size, ZERO
    if 0 in (a, b):
        return sp.sign(a), sp.sign(b)
    # A line is 0 with probability 0, and a threshold more often.
    is_line = not sp.Tuple(a, b).atoms(sp.Function) - sp.Tuple(a, b).atoms(Re, Im)
    scale = 1 / size if is_line else sp.Piecewise((1 / size, a**2 + b**2 > 0), (0, True))
    return a * scale, b * scale


def _slope(node: Slope) -> Parts:
    """In a complex variable it is Wirtinger's: half of d/da - i*d/db."""
    (u,), (h,), (at,) = node.variables, node.parts, node.outside

    def slope(part: sp.Expr, variable: sp.Symbol, point: sp.Expr) -> sp.Expr:
        return Slope(part, variable, point) if part.has(variable) else ZERO

    if not is_complex(u):
        real, imaginary = (slope(part, u, real_form(at)) for part in parts(h))
        return real, imaginary
    taken = h.free_symbols | at.free_symbols
    a, b = (unused(private(name), taken) for name in ("real part", "imaginary part"))
    there = parts(at)
    along = [slope(part, a, there[0]) for part in parts(h.xreplace({u: a + sp.I * there[1]}))]
    across = [slope(part, b, there[1]) for part in parts(h.xreplace({u: there[0] + sp.I * b}))]
    return (along[0] + across[1]) / 2, (along[1] - across[0]) / 2


def real_form(expr: sp.Basic, user: sp.Basic | None = None) -> sp.Basic:
    """A real formula, a condition or a law, with no complex part left. `user` is what needs it."""
    if not mentions_complex(expr):
        return expr
    if isinstance(expr, sp.Eq | sp.Ne) and isinstance(expr.lhs, Modulus) and expr.rhs == 0:
        sides = [expr.func(part, 0) for part in parts(expr.lhs.args[0])]
        return sp.And(*sides) if expr.func is sp.Eq else sp.Or(*sides)
    if not isinstance(expr, sp.Expr):
        return _of_reals(expr)
    real, imaginary = parts(expr)
    if imaginary != 0 and sp.expand(imaginary) != 0:
        raise _needs_real(expr if user is None else user)
    return real


def check_ordered(expr: sp.Basic) -> None:
    """Before values go in, at which SymPy would fail on a comparison with no word of why."""
    for node in atoms(expr, sp.Gt, sp.Ge, sp.Lt, sp.Le, sp.Max, sp.Min, sp.Heaviside):
        for side in filter(is_complex, node.args):
            real_form(side, node)


def _of_reals(node: sp.Basic) -> sp.Basic:
    if isinstance(node, Binder):
        return node.map(lambda part: real_form(part, node))
    if isinstance(node, AppliedUndef):
        raise InputError(f"{node.name} is undefined, so its parts are not known. Give its formula.")
    return node.func(*[real_form(arg, node) for arg in node.args])


def _needs_real(node: sp.Basic) -> InputError:
    name = getattr(node, "name", type(node).__name__)
    what = "A comparison" if node.is_Relational else "A root or a power" if node.is_Pow else name
    return InputError(
        f"{what} takes only real values, and here one is complex. Apply it to re(x) and im(x), "
        "or to abs(x) with the factor sign(x)."
    )
