"""A mean over circular normal variables, as one over the moduli of a few linear forms.

Each form is r*u with |u| = 1. Where the integrand is a polynomial in u and 1/u, the mean over that
phase is a Bessel function, or for a centred form the constant term. Whatever else the normals enter
must be a polynomial, whose mean given the forms is Wick's sum.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

import sympy as sp

from se_symbolic.calculus import rice
from se_symbolic.calculus.circular import (
    NotRadial,
    Vector,
    between,
    by_stein,
    inner_forms,
    innovation,
    is_even_power,
    linear_part,
    simplified,
    slopes_of,
)
from se_symbolic.calculus.integrability import is_plainly_integrable
from se_symbolic.calculus.laurent import Terms, added, multiplied, scaled, tidied
from se_symbolic.calculus.terms import expanded
from se_symbolic.expressions.algebra import coefficients, dot, factor, lowered
from se_symbolic.expressions.bessel import ScaledI
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.cartesian import in_plainer_nodes, parts, real_form
from se_symbolic.expressions.complex import (
    Conj,
    Im,
    Modulus,
    Phase,
    Re,
    conj,
    is_complex,
    modulus,
    phase,
)
from se_symbolic.expressions.expectation import NORMAL, Binding, Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import grows_slowly, varying_parts
from se_symbolic.expressions.implicit import Slope
from se_symbolic.expressions.poles import divisors, has_pole_on_a_line
from se_symbolic.expressions.symbols import ordered, private, unused


def radial_mean(
    h: sp.Expr, normals: Sequence[sp.Symbol], later: Sequence[Binding]
) -> tuple[sp.Expr, list[Binding]]:
    """An integrand and real variables with the same mean. `later` are real variables whose laws
    depend on the normals, which are independent and standard."""
    laws = sp.Tuple(*[law for _, law in later])
    try:
        h = by_stein(h, normals, laws)
    except NotRadial:  # as in a square, or beside a function of the same point
        h = h.xreplace(
            {n: _along_the_radius(n) for n in h.atoms(Slope) if is_complex(n.variables[0])}
        )
    forms = list(inner_forms(sp.Tuple(h), normals, False)) + list(inner_forms(laws, normals, True))
    if sp.Tuple(*forms).has(*dict(later)):
        raise NotRadial
    polar = _Polar(normals, forms, sp.Tuple(h, laws).free_symbols)
    terms, radii = polar.given_the_forms(polar.terms(h)), dict[sp.Symbol, sp.Expr]()
    for at in reversed(range(len(polar.circles))):
        terms = polar.over_the_phase(terms, at, may_close=not later)
    bindings = list[Binding]()
    for at, circle in enumerate(polar.circles):
        distance, normal = polar.distance(at).xreplace(radii), private(circle.radius.name)
        radii[circle.radius] = r = distance + sp.sqrt(circle.variance) / sp.sqrt(2) * normal
        radii[circle.gate] = sp.Heaviside(r if distance != 0 else normal)
        bindings.append((normal, NORMAL))
    bindings += [(name, polar.real(law).xreplace(radii)) for name, law in later]
    total = sp.Add(*terms.values())
    return total.xreplace(radii) if later else _settled(
        total, radii, list(dict(bindings))
    ), bindings


def _settled(h: sp.Expr, radii: dict[sp.Symbol, sp.Expr], normals: list[sp.Symbol]) -> sp.Expr:
    """No rule closes a Bessel function of a radius, so those terms stay in one integral."""

    def is_open(term: sp.Expr) -> bool:
        return any(call.has(*radii) for call in term.atoms(ScaledI))

    if not is_open(h) or h.has(Binder):
        return h.xreplace(radii)
    found = sp.S.Zero
    for unit, part in zip((1, sp.I), parts(h), strict=True):
        groups = defaultdict[tuple[sp.Symbol, ...], sp.Expr](int)
        for term, scale in expanded(part, list(radii)).items():
            own = tuple(n for n in normals if is_open(term) and term.xreplace(radii).has(n))
            groups[own] += factor(scale) * term
        for own, terms in groups.items():
            scale, rest = sp.factor_terms(terms).as_independent(*radii, as_Add=False)
            found += unit * scale * Expect.settled(rest.xreplace(radii), *own)
    return found


def _along_the_radius(node: Slope) -> sp.Expr:
    """The Wirtinger derivative of u**k * F(r) is u**(k - 1) * (F'(r) + k*F(r)/r)/2."""
    (variable,), (function,), (at,) = node.variables, node.parts, node.outside
    shift = next(inner_forms(function, [variable], False), variable) - variable
    if not shift.has(variable):  # the circles may have another centre
        function, at = function.xreplace({variable: variable - shift}), at + shift
    polar, total = _Polar([variable], [variable], function.free_symbols), sp.S.Zero
    radius, r = polar.circles[0].radius, sp.Dummy(real=True)
    for (k, *_), c in polar.terms(function).items():
        slope = Slope(c.xreplace({radius: r}), r, Modulus(at))
        total += Phase(at) ** (k - 1) * (
            slope + k * c.xreplace({radius: Modulus(at)}) / Modulus(at)
        )
    return total / 2


class _Circle(NamedTuple):
    form: sp.Expr
    radius: sp.Symbol
    innovation: Vector
    shares: list[sp.Expr]  # of the earlier innovations in the form

    @property
    def gate(self) -> sp.Symbol:
        """It stands for the condition that a normal variable, as the radius, is positive."""
        return private(f"gate of {self.radius.name}")

    @property
    def variance(self) -> sp.Expr:
        return real_form(between(self.innovation, self.innovation))


class _Polar:
    """Its terms are by the powers of each phase, of each normal, and of each one's conjugate."""

    def __init__(
        self, normals: Sequence[sp.Symbol], forms: Sequence[sp.Expr], taken: set[sp.Symbol]
    ) -> None:
        self.normals, self.circles = normals, list[_Circle]()
        # Of which circle's form each form is a multiple, and by what.
        self.multiples: dict[sp.Expr, tuple[int, sp.Expr]] = {}
        for form in sorted(ordered(set(forms)), key=lambda f: len(f.free_symbols & {*normals})):
            self._add(form, taken)
        self.constant = (0,) * (len(self.circles) + 2 * len(normals))
        self.means, self.excesses = list[Terms](), list[Terms]()  # of each form, given the earlier
        for at, circle in enumerate(self.circles):
            level = {self.constant: circle.form.xreplace(dict.fromkeys(normals, sp.S.Zero))}
            mean = tidied(added(level, *map(scaled, self.excesses, circle.shares)))
            self.means.append(mean)
            self.excesses.append(added({self._unit(at): circle.radius}, scaled(mean, -1)))

    def _add(self, form: sp.Expr, taken: set[sp.Symbol]) -> None:
        slopes = slopes_of(form, self.normals)
        own, shares = innovation(slopes, [circle.innovation for circle in self.circles])
        if any(slope != 0 for slope in own):
            radius = unused(private("radius"), taken | {c.radius for c in self.circles})
            self.multiples[form] = len(self.circles), sp.S.One
            self.circles.append(_Circle(form, private(radius.name, positive=True), own, shares))
            return
        for at, circle in enumerate(self.circles):
            (ratio,) = innovation(slopes, [slopes_of(circle.form, self.normals)])[1]
            if all(factor(part) == 0 for part in parts(form - ratio * circle.form)):
                self.multiples[form] = at, ratio
                return
        raise NotRadial

    def _unit(self, at: int) -> tuple[int, ...]:
        return tuple(int(i == at) for i in range(len(self.constant)))

    def conjugate(self, terms: Terms) -> Terms:
        m, n = len(self.circles), len(self.normals)
        return {
            (*[-k for k in powers[:m]], *powers[m + n :], *powers[m : m + n]): conj(c)
            for powers, c in terms.items()
        }

    def terms(self, expr: sp.Expr) -> Terms:
        if not expr.has(*self.normals):
            return {self.constant: expr}
        if expr in self.multiples:
            at, ratio = self.multiples[expr]
            return {self._unit(at): ratio * self.circles[at].radius}
        if expr in self.normals:
            return {self._unit(len(self.circles) + self.normals.index(expr)): sp.S.One}
        if (plainer := in_plainer_nodes(expr)) != expr:
            return self.terms(plainer)
        if expr.is_Add:
            line, rest = linear_part(expr, self.normals)
            return added(*map(self.terms, [line, *rest] if line in self.multiples else expr.args))
        if expr.is_Mul:
            return reduce(multiplied, map(self.terms, expr.args))
        if expr.is_Pow and expr.exp.is_Integer:
            return self._power(expr)
        if expr.is_Piecewise:
            cases = [(self.terms(value), self.real(when)) for value, when in expr.args]
            every = {powers for terms, _ in cases for powers in terms}
            return {k: sp.Piecewise(*[(t.get(k, 0), c) for t, c in cases]) for k in sorted(every)}
        if isinstance(expr, Conj | Re | Im | Modulus | Phase):
            return self._of_one(expr.func, self.terms(expr.args[0]))
        return {self.constant: self._of_reals(expr)}

    def _power(self, expr: sp.Pow) -> Terms:
        if is_even_power(expr):
            inside = self.terms(expr.base.args[0])
            return reduce(multiplied, [inside, self.conjugate(inside)] * (int(expr.exp) // 2))
        base = self.terms(expr.base)
        if expr.exp > 0:
            return reduce(multiplied, [base] * int(expr.exp))
        powers, c = self._single(base)
        return {tuple(k * int(expr.exp) for k in powers): c**expr.exp}

    def _of_one(self, function: type, terms: Terms) -> Terms:
        if function is Conj:
            return self.conjugate(terms)
        if function in (Re, Im):
            half = scaled(terms, sp.S.Half if function is Re else -sp.I / 2)
            return added(half, self.conjugate(half))
        powers, c = self._single(terms)
        if function is Modulus:
            return {self.constant: sp.Mul(*map(modulus, sp.Mul.make_args(c)))}
        return {powers: sp.Mul(*map(phase, sp.Mul.make_args(c)))}

    def _single(self, terms: Terms) -> tuple[tuple[int, ...], sp.Expr]:
        """Its only term, which holds no normal but through the forms."""
        (powers, c), *others = terms.items() or [(self.constant, sp.S.Zero)]
        if others or any(powers[len(self.circles) :]):
            raise NotRadial
        return powers, c

    def real(self, expr: sp.Basic) -> sp.Basic:
        """A formula, a condition or a law that must not depend on any phase."""
        if not expr.has(*self.normals):
            return expr
        if not isinstance(expr, sp.Expr):
            return self._of_reals(expr)
        powers, c = self._single(self.terms(expr))
        if any(powers):
            raise NotRadial
        return c

    def _of_reals(self, node: sp.Basic) -> sp.Basic:
        if not isinstance(node, Binder):
            return node.func(*map(self.real, node.args))
        if sp.Tuple(*self.multiples).has(*node.variables):
            raise NotRadial
        return node.map(self.real, [circle.radius for circle in self.circles])

    def given_the_forms(self, terms: Terms) -> Terms:
        """With the normals averaged out."""
        m, n = len(self.circles), len(self.normals)
        rates = [[conj(e) / c.variance for e in c.innovation] for c in self.circles]
        means = [added(*map(scaled, self.excesses, [row[k] for row in rates])) for k in range(n)]
        means = [*map(tidied, means), *[self.conjugate(tidied(mean)) for mean in means]]

        def covariance(k: int, j: int) -> sp.Expr:
            known = dot([row[k] for row in rates], [c.innovation[j] for c in self.circles])
            return simplified(int(k == j) - known)

        @cache
        def moment(powers: tuple[int, ...]) -> Terms:
            if not any(powers):
                return {self.constant: sp.S.One}
            k = next(i for i, power in enumerate(powers) if power)
            rest = lowered(powers, k)
            paired = [
                scaled(moment(lowered(rest, n + j)), rest[n + j] * covariance(k, j))
                for j in range(n)
                if k < n and rest[n + j]
            ]
            return added(multiplied(means[k], moment(rest)), *paired)

        found = added(
            *[multiplied({k[:m] + self.constant[m:]: c}, moment(k[m:])) for k, c in terms.items()]
        )
        radii, left = [circle.radius for circle in self.circles], sp.Tuple(*found.values())
        loose = [m + k for k in range(2 * n) if covariance(k % n, k % n) != 0]  # given the forms
        if any(
            _may_be_hidden(c, radii, left) for k, c in terms.items() if any(k[j] for j in loose)
        ):
            raise NotRadial
        return found

    def distance(self, at: int) -> sp.Expr:
        return self._of_one(Modulus, self.means[at])[self.constant]

    def over_the_phase(self, terms: Terms, at: int, may_close: bool) -> Terms:
        """Of the last form that is left. A power of its radius may be averaged too."""
        circle, distance, found = self.circles[at], self.distance(at), list[Terms]()
        turn, r = self._of_one(Phase, self.means[at]), circle.radius
        for powers, c in terms.items():
            k, rest = powers[at], (*powers[:at], 0, *powers[at + 1 :])
            if k and distance == 0:
                if not _is_integrable(c, [r]):  # symmetry would hide that
                    raise NotRadial
                continue
            if k and _has_pole(c, [r]):  # the weight vanishes at 0 as r**k does
                raise NotRadial
            for term, scale in expanded(c, [r]).items() if distance != 0 else [(c, 1)]:
                power = coefficients(term, r) if may_close and distance != 0 else None
                closed = power and rice.moment(len(power) - 1, abs(k), distance, circle.variance)
                if closed:
                    own, unit = closed, self.means[at]
                elif weight := rice.weight(abs(k), r, distance, circle.variance):
                    own, unit = circle.gate * weight * term, turn
                else:
                    raise NotRadial
                turns = [unit if k > 0 else self.conjugate(unit)] * abs(k)
                found.append(reduce(multiplied, turns, {rest: scale * own}))
        return added(*found)


def _may_be_hidden(c: sp.Expr, radii: Sequence[sp.Symbol], left: sp.Basic) -> bool:
    """Whether a factor may have no mean, though what is left once a moment multiplies it has."""
    if not grows_slowly(c, radii, Facts()) or _has_pole(c, radii):
        return True
    wild = [
        part for part in varying_parts(c, radii) if part.is_Function or isinstance(part, Binder)
    ]
    stays = all(map(left.has, (*wild, *divisors(c, radii))))  # then the quadrature judges it
    return not (stays or _is_integrable(c, radii))


def _is_integrable(c: sp.Expr, radii: Sequence[sp.Symbol]) -> bool:
    return all(is_plainly_integrable(*pair, Facts()) for pair in _along_lines(c, radii))


def _has_pole(c: sp.Expr, radii: Sequence[sp.Symbol]) -> bool:
    return any(has_pole_on_a_line(*pair, Facts()) for pair in _along_lines(c, radii))


def _along_lines(c: sp.Expr, radii: Sequence[sp.Symbol]) -> list[tuple[sp.Expr, list[sp.Symbol]]]:
    """Its two parts times the area element, where each radius is the size of a real variable."""
    lines = [sp.Dummy(real=True) for _ in radii]
    sizes = dict(zip(radii, map(sp.Abs, lines), strict=True))
    return [((part * sp.Mul(*radii)).xreplace(sizes), lines) for part in parts(c)]
