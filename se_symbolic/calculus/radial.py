"""A mean over circular normal variables, as one over the moduli of a few linear forms.

Each form is r*u with |u| = 1. Where the integrand is a polynomial in u and 1/u, the mean over that
phase is a Bessel function, or for a centred form the constant term. Whatever else the normals enter
must be a polynomial, whose mean given the forms is Wick's sum.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce

import sympy as sp

from se_symbolic.calculus import rice
from se_symbolic.calculus.terms import expanded, is_tame
from se_symbolic.expressions.algebra import affine, coefficients, dot, factor, monomials
from se_symbolic.expressions.binders import Binder, Template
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
from se_symbolic.expressions.expectation import NORMAL, Binding
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import Slope
from se_symbolic.expressions.symbols import ordered, private, unused

Vector = tuple[sp.Expr, ...]
# By the powers of each phase, of each normal, and of each normal's conjugate.
Terms = dict[tuple[int, ...], sp.Expr]
_MOST_TERMS = 2_000


class NotRadial(Exception):
    pass


def radial_mean(
    h: sp.Expr, normals: Sequence[sp.Symbol], later: Sequence[Binding]
) -> tuple[sp.Expr, list[Binding]]:
    """An integrand and real variables with the same mean. `later` are real variables whose laws
    depend on the normals, which are independent and standard."""
    laws = sp.Tuple(*[law for _, law in later])
    h = _by_stein(h, normals, laws)
    forms = list(_forms(sp.Tuple(h), normals, False)) + list(_forms(laws, normals, True))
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
    return sp.Add(*terms.values()).xreplace(radii), bindings


def _simplified(c: sp.Expr) -> sp.Expr:
    if c.is_Mul or not is_complex(c):
        return sp.Mul(*map(_simplified, c.args)) if is_complex(c) else factor(c)
    return factor(parts(c)[0]) + sp.I * factor(parts(c)[1]) if c.is_Add else c


def _between(a: Vector, b: Vector) -> sp.Expr:
    """The covariance of two linear forms of standard normals, from their slopes."""
    return _simplified(dot(a, map(conj, b)))


def _innovation(slopes: Vector, earlier: Sequence[Vector]) -> tuple[Vector, list[sp.Expr]]:
    """What is orthogonal to the earlier ones, and the share of each that was removed."""
    shares = [_simplified(_between(slopes, e) / _between(e, e)) for e in earlier]
    removed = [dot(shares, column) for column in zip(*earlier, strict=True)] or [0] * len(slopes)
    return tuple(_simplified(a - b) for a, b in zip(slopes, removed, strict=True)), shares


def _linear_part(expr: sp.Basic, normals: Sequence[sp.Symbol]) -> tuple[sp.Expr, list[sp.Basic]]:
    """The sum of its terms of the first degree if that varies, or 0, and its other parts."""
    terms = sp.Add.make_args(expr) if isinstance(expr, sp.Expr) else ()
    line = sp.Add(*[term for term in terms if affine(term, normals)])
    if line.has(*normals):
        return line, [term for term in terms if not affine(term, normals)]
    return sp.S.Zero, list(expr.parts if isinstance(expr, Template) else expr.args)


def _forms(expr: sp.Basic, normals: Sequence[sp.Symbol], is_inside: bool) -> Iterator[sp.Expr]:
    """The largest linear forms, among those inside a function that is no polynomial."""
    if not isinstance(expr, Template) and not expr.has(*normals):
        return
    line, rest = _linear_part(expr, normals)
    if line != 0 and is_inside:
        yield line
    if _is_even_power(expr):
        rest = list(expr.base.args)
    is_whole_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    is_plain = isinstance(expr, sp.Add | sp.Mul | Conj | Re | Im | sp.Tuple | sp.Piecewise)
    for part in rest:
        yield from _forms(part, normals, is_inside or not (is_plain or is_whole_power))


def _is_even_power(expr: sp.Basic) -> bool:
    return expr.is_Pow and isinstance(expr.base, Modulus) and expr.exp.is_even and expr.exp > 0


def _by_stein(h: sp.Expr, normals: Sequence[sp.Symbol], laws: sp.Tuple) -> sp.Expr:
    """A Wirtinger derivative is the function times a score, so its jumps need no search."""
    slopes = ordered([n for n in h.atoms(Slope) if is_complex(n.variables[0]) and n.has(*normals)])
    names = {node: sp.Dummy(real=True) for node in slopes}
    terms = monomials(h.xreplace(names), names.values(), 1) if slopes else {(): h}
    if terms is None:
        raise NotRadial
    total = sp.S.Zero
    for powers, weight in terms.items():
        if 1 in powers:
            node = slopes[powers.index(1)].avoiding(normals)
            (u,), (function,), (at,) = node.variables, node.parts, node.outside
            held = _forms(sp.Tuple(weight, function, laws), normals, True)
            weight *= _score(at, ordered(set(held)), normals) * function.xreplace({u: at})
        total += weight
    return total


def _score(at: sp.Expr, held: Sequence[sp.Expr], normals: Sequence[sp.Symbol]) -> sp.Expr:
    """Of the point, given the forms that stay fixed as it moves."""
    basis = list[Vector]()
    for form in (*held, at):
        if (line := affine(form, normals)) is None:
            raise NotRadial
        own = _innovation(line[0], basis)[0]
        basis += [own] if any(slope != 0 for slope in own) else []
    if all(slope == 0 for slope in own):
        raise NotRadial
    return conj(dot(own, normals)) / _between(own, own)


@dataclass(frozen=True)
class _Circle:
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
        return real_form(_between(self.innovation, self.innovation))


class _Polar:
    def __init__(
        self, normals: Sequence[sp.Symbol], forms: Sequence[sp.Expr], taken: set[sp.Symbol]
    ) -> None:
        self.normals, self.circles = normals, list[_Circle]()
        self.multiples: dict[
            sp.Expr, tuple[int, sp.Expr]
        ] = {}  # of which circle's form, and by what
        for form in sorted(ordered(set(forms)), key=lambda f: len(f.free_symbols & {*normals})):
            self._add(form, taken)
        self.constant = (0,) * (len(self.circles) + 2 * len(normals))
        self.means, self.excesses = list[Terms](), list[Terms]()  # of each form, given the earlier
        for at, circle in enumerate(self.circles):
            level = {self.constant: circle.form.xreplace(dict.fromkeys(normals, sp.S.Zero))}
            mean = _tidied(_sum(level, *map(_scaled, self.excesses, circle.shares)))
            self.means.append(mean)
            self.excesses.append(_sum({self._unit(at): circle.radius}, _scaled(mean, -1)))

    def _add(self, form: sp.Expr, taken: set[sp.Symbol]) -> None:
        slopes = _slopes(form, self.normals)
        own, shares = _innovation(slopes, [circle.innovation for circle in self.circles])
        if any(slope != 0 for slope in own):
            radius = unused(private("radius"), taken | {c.radius for c in self.circles})
            self.multiples[form] = len(self.circles), sp.S.One
            self.circles.append(_Circle(form, private(radius.name, positive=True), own, shares))
            return
        for at, circle in enumerate(self.circles):
            (ratio,) = _innovation(slopes, [_slopes(circle.form, self.normals)])[1]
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
            line, rest = _linear_part(expr, self.normals)
            return _sum(*map(self.terms, [line, *rest] if line in self.multiples else expr.args))
        if expr.is_Mul:
            return reduce(_product, map(self.terms, expr.args))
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
        if _is_even_power(expr):
            inside = self.terms(expr.base.args[0])
            return reduce(_product, [inside, self.conjugate(inside)] * (int(expr.exp) // 2))
        base = self.terms(expr.base)
        if expr.exp > 0:
            return reduce(_product, [base] * int(expr.exp))
        powers, c = self._single(base)
        return {tuple(k * int(expr.exp) for k in powers): c**expr.exp}

    def _of_one(self, function: type, terms: Terms) -> Terms:
        if function is Conj:
            return self.conjugate(terms)
        if function in (Re, Im):
            half = _scaled(terms, sp.S.Half if function is Re else -sp.I / 2)
            return _sum(half, self.conjugate(half))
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
        means = [_sum(*map(_scaled, self.excesses, [row[k] for row in rates])) for k in range(n)]
        means = [*map(_tidied, means), *[self.conjugate(_tidied(mean)) for mean in means]]

        def covariance(k: int, j: int) -> sp.Expr:
            known = dot([row[k] for row in rates], [c.innovation[j] for c in self.circles])
            return _simplified(int(k == j) - known)

        @cache
        def moment(powers: tuple[int, ...]) -> Terms:
            if not any(powers):
                return {self.constant: sp.S.One}
            k = next(i for i, power in enumerate(powers) if power)
            rest = _lowered(powers, k)
            paired = [
                _scaled(moment(_lowered(rest, n + j)), rest[n + j] * covariance(k, j))
                for j in range(n)
                if k < n and rest[n + j]
            ]
            return _sum(_product(means[k], moment(rest)), *paired)

        return _sum(
            *[_product({k[:m] + self.constant[m:]: c}, moment(k[m:])) for k, c in terms.items()]
        )

    def distance(self, at: int) -> sp.Expr:
        return self._of_one(Modulus, self.means[at])[self.constant]

    def over_the_phase(self, terms: Terms, at: int, may_close: bool) -> Terms:
        """Of the last form that is left. A power of its radius may be averaged too."""
        circle, distance, found = self.circles[at], self.distance(at), list[Terms]()
        turn, r = self._of_one(Phase, self.means[at]), circle.radius
        for powers, c in terms.items():
            k, rest = powers[at], (*powers[:at], 0, *powers[at + 1 :])
            if k and distance == 0:
                if not _is_integrable(r * c, r):  # symmetry would hide that
                    raise NotRadial
                continue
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
                found.append(reduce(_product, turns, {rest: scale * own}))
        return _sum(*found)


def _is_integrable(c: sp.Expr, radius: sp.Symbol) -> bool:
    r = sp.Dummy(real=True)
    return all(is_tame(part.xreplace({radius: r}), [r], Facts()) for part in parts(c))


def _slopes(form: sp.Expr, normals: Sequence[sp.Symbol]) -> Vector:
    return (affine(form, normals) or ((), 0))[0]


def _lowered(powers: tuple[int, ...], at: int) -> tuple[int, ...]:
    return (*powers[:at], powers[at] - 1, *powers[at + 1 :])


def _sum(*summands: Mapping[tuple[int, ...], sp.Expr]) -> Terms:
    lists: dict[tuple[int, ...], list[sp.Expr]] = {}
    for terms in summands:
        for powers, c in terms.items():
            lists.setdefault(powers, []).append(c)
    if len(lists) > _MOST_TERMS:
        raise NotRadial
    return {powers: c for powers, each in lists.items() if (c := sp.Add(*each)) != 0}


def _product(first: Terms, second: Terms) -> Terms:
    return _sum(
        *[
            {tuple(map(sum, zip(k, j, strict=True))): a * b for j, b in second.items()}
            for k, a in first.items()
        ]
    )


def _scaled(terms: Terms, scale: sp.Expr | int) -> Terms:
    return {powers: scale * c for powers, c in terms.items()}


def _tidied(terms: Terms) -> Terms:
    return _sum({powers: _simplified(c) for powers, c in terms.items()})
