"""A law from the formula of its density: cut into slabs, checked and normalised."""

from collections.abc import Iterator
from itertools import pairwise

import sympy as sp

from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import coefficients, factor
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.expectation import ARGUMENT as X
from se_symbolic.expressions.facts import Facts, Undecided
from se_symbolic.expressions.functions import Defined
from se_symbolic.expressions.growth import linear_forms
from se_symbolic.expressions.pieces import ordered_pieces
from se_symbolic.expressions.ranges import signs
from se_symbolic.expressions.switches import without_ifs
from se_symbolic.laws.continuous import Continuous, total_mass
from se_symbolic.laws.protocol import Requirement, still_open
from se_symbolic.laws.slabs import (
    Elementary,
    End,
    Slab,
    as_bell,
    bell_slab,
    exponential_form,
    exponential_slab,
)

FAR = sp.Dummy(positive=True)
_INFINITE = "The density cannot be normalised: its integral is infinite"
_EMPTY = "density(h, low, high) needs low < high."


def from_density(h: sp.Expr, low: End, high: End) -> Continuous:
    """With parameters it gets requirements, and is checked in full once they have values."""
    if h.has(Binder):
        raise InputError("A density must be a formula without means, roots or proximal maps.")
    ordered = sp.true if low is None or high is None else low < high
    if ordered == sp.false:
        raise InputError(_EMPTY)
    facts, needs, slabs = Facts([ordered]), [(ordered, _EMPTY)], []
    found = list(_pieces(h, low, high, facts))
    for piece, start, end in found:
        needs += _not_negative(piece, start, end)
        slabs.append(
            _elementary(piece, start, end, facts, needs) or _other(piece, start, end, needs)
        )
    if not slabs:
        raise InputError("The density cannot be normalised: it is 0 everywhere.")
    requirements = still_open(needs)
    rates = [slab.shape.diff(X) / slab.shape for slab in slabs if isinstance(slab, Elementary)]
    mass = total_mass(slabs)
    return Continuous(
        tuple(slab.weighted(1 / mass) for slab in slabs),
        requirements=requirements,
        is_verified=all(_is_verified(*piece, facts) for piece in found),
        generic=tuple(sp.Ne(rate, 0) for rate in rates if rate.free_symbols and not rate.has(X)),
    )


def _pieces(h: sp.Expr, low: End, high: End, facts: Facts) -> Iterator[tuple[sp.Expr, End, End]]:
    """Cut at its kinks and its singular points. It stays whole if parameters may reorder those."""
    ends = [(end, sign) for end, sign in ((low, 1), (high, -1)) if end is not None]
    marked = h + sp.Add(*[sp.Dummy() * sp.Heaviside(X - point) for point in _singular_points(h)])
    marks = dict.fromkeys(marked.free_symbols - h.free_symbols - {X}, sp.S.Zero)
    for end, sign in ends:
        marked = sp.Piecewise((marked, sign * (X - end) > 0), (0, True), evaluate=False)
    try:
        found = ordered_pieces(marked, X, facts.copy())
    except Undecided:
        yield h, low, high
        return
    for piece in found:
        if (formula := without_ifs(piece.expr).xreplace(marks)) != 0:
            yield formula, piece.cell[0].low, piece.cell[0].high


def _fragile(h: sp.Expr) -> list[sp.Expr]:
    """What stands under a root, a logarithm or a fraction bar."""
    bases = [p.base for p in h.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0)]
    return [e for e in (*bases, *[call.args[0] for call in h.atoms(sp.log)]) if e.has(X)]


def _singular_points(h: sp.Expr) -> set[sp.Expr]:
    return {zero for e in _fragile(h) for zero in _zeros(e) if not zero.has(sp.CRootOf)}


def _zeros(expr: sp.Expr) -> list[sp.Expr]:
    """The real ones of a polynomial, if it is linear or has rational coefficients."""
    terms = coefficients(expr, X) or []
    if len(terms) == 2:
        return [factor(-terms[0] / terms[1])]
    return sp.real_roots(expr, X) if terms[1:] and all(c.is_Rational for c in terms) else []


def _places(h: sp.Expr) -> tuple[sp.Expr, ...]:
    """Where its mass may gather."""
    forms = [form for form in linear_forms(h, [X]) if form.has(X)]
    return tuple(dict.fromkeys(zero for form in forms for zero in _zeros(form)))


def _is_numeric(*parts: End) -> bool:
    return all(part is None or part.free_symbols <= {X} for part in parts)


def _is_verified(h: sp.Expr, low: End, high: End, facts: Facts) -> bool:
    """Whether `_not_negative` settles it for any values of the parameters, or it is evident."""
    is_bounded_line = coefficients(h, X, 1) is not None and None not in (low, high)
    return (
        _is_numeric(h, low, high)
        or is_bounded_line
        or -1 not in signs(h, facts.within(X, low, high))
    )


def _not_negative(h: sp.Expr, low: End, high: End) -> list[Requirement]:
    """Exactly for its polynomial factors, and on a fine grid for the rest."""
    import numpy as np  # slow to import

    from se_symbolic.laws.tabulating import grid, on_arrays

    if not _is_numeric(h, low, high):
        ends = [end for end in (low, high) if end is not None and h.is_polynomial(X)]
        return [
            (h.xreplace({X: end}) >= 0, f"The density is negative at x = {end}.") for end in ends
        ]
    zeros = sorted({zero.evalf(40) for part in sp.Mul.make_args(h) for zero in _zeros(part)})
    between = [(a + b) / 2 for a, b in pairwise(zeros)]
    between = [p for p in between if (low is None or p > low) and (high is None or p < high)]
    points = grid(low, high, (*_places(h), *zeros))
    suspect = points[~(on_arrays(h)(points) >= 0)]
    suspect = suspect[np.argsort(abs(np.log(abs(suspect) + 1e-300)))]  # the plainest first
    for point in (*between, *suspect[:: len(suspect) // 20 + 1]):
        value = h.xreplace({X: sp.Float(point, 60)}).evalf(30)
        if value.is_extended_negative or value.is_finite and not value.is_real:
            fault = "negative" if value.is_extended_negative else "not real"
            raise InputError(f"The density is {fault} at x = {float(point):.6g}. Check its range.")
    return []


def _elementary(
    h: sp.Expr, low: End, high: End, facts: Facts, needs: list[Requirement]
) -> Slab | None:
    """If it is a polynomial times the exponential of one of degree 2 at most."""
    if (form := exponential_form(h)) is None:
        return None
    height, (level, rate, bend) = form
    is_open = low is None or high is None
    if bend == 0:
        if is_open:
            falls = sp.And(rate > 0 if low is None else True, rate < 0 if high is None else True)
            needs.append((sp.false if low is high else falls, f"{_INFINITE}."))
        scale = (1 if low is None else -1) / rate if rate != 0 else sp.S.One
        return exponential_slab(height * sp.exp(level), rate, low, high, scale)
    if not (is_open or facts.possible(bend) == {-1}):
        return None
    needs += still_open([(bend < 0, f"{_INFINITE}.")])
    height, centre, spread = as_bell(*form, facts)
    return bell_slab(height, centre, spread, low, high)


def _other(h: sp.Expr, low: End, high: End, needs: list[Requirement]) -> Slab:
    decays, is_heavy, is_singular = [sp.oo], False, False
    for end, side in ((low, -1), (high, 1)):
        if end is None:
            there = h.xreplace({X: side * FAR})
            steady = there.xreplace(dict.fromkeys(there.atoms(sp.sin, sp.cos), sp.S.Half))
            if steady != there and falling(steady, FAR) == 0:
                raise InputError(
                    "The density oscillates in a heavy tail, which cannot be integrated. "
                    "Give it a finite range."
                )
            decays.append(decay := falling(there, sp.log(FAR)))
            is_heavy |= decay != sp.oo or falling(there, FAR) in (0, None)
            if decay is not None:
                needs.append((decay > 1, f"{_INFINITE}, or converges too slowly, in a tail."))
        elif any(factor(part.xreplace({X: end})) == 0 for part in _fragile(h)):
            is_singular = True
            order = falling(h.xreplace({X: end - side / FAR}), sp.log(FAR))
            if order is not None:
                needs.append((order > -1, f"{_INFINITE}, or converges too slowly, at x = {end}."))
    still_open(needs)  # an infinite mass cannot be located
    decay = sp.Min(*[decay for decay in decays if decay is not None])
    return Slab(sp.S.One, h, low, high, *_located(h, low, high), decay, is_heavy, is_singular)


def falling(h: sp.Expr, gauge: sp.Expr) -> sp.Expr | None:
    """The limit of -log(h)/gauge far out. None if it is not known, or may be set by a sign."""
    h = h.replace(lambda node: isinstance(node, Defined), lambda node: node.unfold())
    if h.has(sp.sin, sp.cos, sp.tan, sp.floor, sp.Piecewise):
        return None
    positive = {name: sp.Dummy(positive=True) for name in h.free_symbols - {FAR}}
    powers = [part.as_base_exp() for part in sp.Mul.make_args(h.xreplace(positive))]
    try:
        found = sp.limit(-sp.Add(*[p * sp.log(abs(b)) for b, p in powers]) / gauge, FAR, sp.oo)
    except (NotImplementedError, ValueError, TypeError, sp.PoleError):
        return None
    is_plain = found == sp.oo or found.is_real or found == -sp.oo and not positive
    if not is_plain or found.has(sp.Limit, sp.AccumBounds):
        return None
    return found.xreplace({dummy: name for name, dummy in positive.items()})


def _located(h: sp.Expr, low: End, high: End) -> tuple[sp.Expr, sp.Expr]:
    """A centre and a scale. They only guide the quadrature."""
    import numpy as np  # slow to import

    from se_symbolic.laws.tabulating import tabulated

    if _is_numeric(h, low, high):
        points, shares = tabulated(h, low, high, _places(h))
        first, median, last = np.interp([0.1, 0.5, 0.9], shares, points)
        if last > first:
            scale = sp.Rational(f"{(last - first) / 2:.0e}")
            return round(median / float(scale) * 8) * scale / 8, scale
    if low is not None and high is not None:
        return (low + high) / 2, (high - low) / 2
    return next(c for c in (low, high, *_places(h), sp.S.Zero) if c is not None), sp.S.One
