"""A mean over complex variables, as means over real ones: of radii, or of the two parts."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial, reduce
from math import prod

import sympy as sp

from se_symbolic import limits
from se_symbolic.calculus.circular import NotRadial
from se_symbolic.calculus.integrability import is_plainly_integrable, keeps_its_sign
from se_symbolic.calculus.radial import radial_mean
from se_symbolic.calculus.steps import Context
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.algebra import separated
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.building import check_written_out, substitute
from se_symbolic.expressions.cartesian import check_ordered, parts, real_form, with_its_parts
from se_symbolic.expressions.cases import TooManyCases, branches
from se_symbolic.expressions.complex import Im, is_complex, mentions_complex
from se_symbolic.expressions.expectation import CIRCULAR, COMPLEX, NORMAL, POINT, Binding, Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import Slope
from se_symbolic.expressions.normal_form import polished
from se_symbolic.expressions.poles import has_pole_on_a_line
from se_symbolic.expressions.symbols import complex_twin, private, unused
from se_symbolic.laws.complex_priors import CircularMixture, Separable
from se_symbolic.laws.means import taken
from se_symbolic.laws.named import distribution

Products = dict[sp.Expr, sp.Expr]  # a function of the imaginary parts, and its factor
_MOST_PRODUCTS = 200


@lru_cache(maxsize=500)
def complex_mean(h: sp.Expr, bindings: tuple[Binding, ...]) -> sp.Expr:
    """E[h] as real means, with the factor 1j on an imaginary part that is not shown to be 0."""
    laws = [distribution(law) for _, law in bindings if law.name == COMPLEX]
    count = prod(len(law.components) for law in laws if isinstance(law, CircularMixture))
    limits.whole_number("The number of components in one mean", count, 1, limits.PRODUCTS)
    h, bindings = _without_names(h, bindings)
    declared = sp.Tuple(*[law for _, law in bindings])
    check_ordered(sp.Tuple(h, declared))
    if isinstance(h, Slope) and not (h.outside[0].has(*dict(bindings)) or is_complex(h.outside[0])):
        node = h.avoiding(declared.free_symbols)  # in a parameter, it is the slope of the mean
        mean = complex_mean(node.parts[0], bindings)
        return with_its_parts(Slope(mean, *node.variables, *node.outside))
    real, imaginary = parts(_over(h, bindings, (), {}))
    whole = sp.Tuple(h, *[law for _, law in bindings if law.name != COMPLEX])
    is_even = all(law.is_real_on_average for law in laws) and _mirrored(whole) == whole
    has_others = any(map(is_complex, whole.free_symbols - dict(bindings).keys()))
    is_odd = is_even and not has_others and not any(map(_has_pole, imaginary.atoms(Expect)))
    is_real = imaginary == 0 or is_odd or _vanishes(imaginary)
    return real if is_real else real + sp.I * imaginary


def _without_names(h: sp.Expr, bindings: Sequence[Binding]) -> tuple[sp.Expr, tuple[Binding, ...]]:
    """With its formula for each name such as R."""
    formulas, kept = dict[sp.Symbol, sp.Expr](), list[Binding]()
    for name, declared in bindings:
        law = substitute(declared, formulas)
        if law.name == POINT:
            formulas[name] = check_written_out(law.arguments[0])
        else:
            kept.append((name, law))
    return substitute(h, formulas), tuple(kept)


def _mirrored(expr: sp.Basic) -> sp.Basic:
    """The conjugate of its value at the conjugates of its variables."""
    if not mentions_complex(expr) or not expr.args:
        return -expr if expr is sp.I else expr
    if isinstance(expr, Binder):
        return expr.map(_mirrored)
    found = expr.func(*map(_mirrored, expr.args))
    return -found if isinstance(expr, Im) else found


def _has_pole(mean: Expect) -> bool:
    """Symmetry would hide it."""
    normals = [name for name, law in mean.bindings if law == NORMAL]
    return has_pole_on_a_line(mean.integrand, normals, Facts())


def _vanishes(means: sp.Expr) -> bool:
    def value(known: Facts) -> sp.Expr:
        return polished(taken(means, Context(known)), known)

    with suppress(TooManyCases, ComputationError):
        return all(found == 0 for _, found in branches(value, Facts()))
    return False


def _over(
    h: sp.Expr,
    bindings: Sequence[Binding],
    kept: tuple[Binding, ...],
    pairs: dict[sp.Symbol, sp.Symbol],
) -> sp.Expr:
    """`kept` are real variables and standard circular ones. `pairs` are those among them that are
    imaginary parts, each with its real part."""
    if not bindings:
        return _over_normals(h, kept, pairs)
    (variable, declared), *rest = bindings
    taken = sp.Tuple(h, *kept, *bindings).free_symbols - {variable}

    def at(value: sp.Expr, *more: Binding, weight: sp.Expr = sp.S.One) -> sp.Expr:
        later = [(name, substitute(law, {variable: value})) for name, law in rest]
        outside, inside = weight.as_independent(*dict(kept), as_Add=False)
        given = inside * substitute(h, {variable: value})
        return outside * _over(given, later, (*kept, *more), pairs)

    if declared.name != COMPLEX or declared == CIRCULAR:
        return _over(h, rest, (*kept, (variable, declared)), pairs)
    law, real = distribution(declared), unused(private(variable.name), taken - {*dict(kept)})
    if isinstance(law, Separable):
        if not law.laws[1:]:
            return at(real, (real, law.laws[0]))
        other = unused(private(f"{variable.name}_im"), taken)
        both = zip((real, other), law.laws, strict=True)
        pairs = {**pairs, other: real}
        return at(real + sp.I * other, *both)
    normal = complex_twin(unused(private(f"{variable.name}0"), taken))
    return sp.Add(
        *[
            at(c.mean + sp.sqrt(c.variance) * normal, (normal, CIRCULAR), weight=c.weight)
            for c in law.components
        ]
    )


def _over_normals(
    h: sp.Expr, bindings: Sequence[Binding], pairs: dict[sp.Symbol, sp.Symbol]
) -> sp.Expr:
    node = Expect.of(h, bindings)
    if node == h:
        return h
    normals = [name for name, law in node.bindings if law == CIRCULAR]
    earlier, later = list[Binding](), list[Binding]()
    for name, law in node.bindings:
        if name not in normals:
            (later if law.has(*normals, *dict(later)) else earlier).append((name, law))
    with suppress(NotRadial):
        integrand, radii = radial_mean(h, normals, later)
        return _in_parts(integrand, [*earlier, *radii], pairs)
    split, values, pairs = list[Binding](), {}, dict(pairs)
    for name in normals:
        a, b = (
            unused(private(f"{name.name}_{k}"), node.integrand.free_symbols) for k in ("re", "im")
        )
        split += [(a, NORMAL), (b, NORMAL)]
        values[name], pairs[b] = (a + sp.I * b) / sp.sqrt(2), a
    later = [(name, substitute(law, values)) for name, law in later]
    return _in_parts(substitute(h, values), [*earlier, *split, *later], pairs)


def _in_parts(
    h: sp.Expr, bindings: Sequence[Binding], pairs: dict[sp.Symbol, sp.Symbol]
) -> sp.Expr:
    real = [(name, real_form(law)) for name, law in bindings]
    first, second = (_factored(part, real, pairs) for part in parts(h))
    return first + sp.I * second


def _factored(
    h: sp.Expr, bindings: Sequence[Binding], pairs: dict[sp.Symbol, sp.Symbol]
) -> sp.Expr:
    """As products of a mean over the real parts and one over the imaginary parts, if it is so."""
    mean, second = partial(Expect.of, partial=True), set(pairs)
    for name, law in bindings:
        second |= {name} if law.has(*second) else set()
    first = dict(bindings).keys() - second
    is_apart = not any(law.has(*first) for name, law in bindings if name in second)
    products = _products(h, first, second) if is_apart else None
    if (
        products is None
        or not second
        or any(_may_hide(*pair, bindings) for pair in products.items())
    ):
        return mean(h, bindings)
    # Under the same names, equal means of the two parts meet.
    renamed = [(pairs.get(n, n), law.xreplace(pairs)) for n, law in bindings if n in second]
    return sp.Add(
        *[mean(a, bindings) * mean(b.xreplace(pairs), renamed) for b, a in products.items()]
    )


def _may_hide(a: sp.Expr, b: sp.Expr, bindings: Sequence[Binding]) -> bool:
    """Whether one may have the mean 0, and the other no mean."""
    variables, facts = list(dict(bindings)), Facts()
    return any(
        odd.has(*variables)
        and not keeps_its_sign(separated(odd, variables)[1], facts)
        and not is_plainly_integrable(other, variables, facts)
        for odd, other in ((a, b), (b, a))
    )


def _products(h: sp.Expr, first: set[sp.Symbol], second: set[sp.Symbol]) -> Products | None:
    if not h.has(*second) or not h.has(*first):
        return {h: sp.S.One} if h.has(*second) else {sp.S.One: h}
    if h.is_Piecewise and (plainer := _with_indicators(h)) != h:
        return _products(plainer, first, second)
    is_power = h.is_Pow and h.exp.is_Integer and h.exp > 0
    if not (h.is_Add or h.is_Mul or is_power):
        return None
    total: Products = {} if h.is_Add else {sp.S.One: sp.S.One}
    for arg in [h.base] * int(h.exp) if is_power else h.args:
        if (own := _products(arg, first, second)) is None or len(total) > _MOST_PRODUCTS:
            return None
        terms = [(b * d, a * c) for b, a in total.items() for d, c in own.items()]
        terms, total = [*total.items(), *own.items()] if h.is_Add else terms, {}
        for b, a in terms:
            total[b] = total.get(b, 0) + a
    return total


def _with_indicators(cases: sp.Piecewise) -> sp.Expr:
    """As a polynomial in the indicators of single comparisons."""

    def chance(condition: sp.Basic) -> sp.Expr:
        if isinstance(condition, sp.And):
            return sp.Mul(*map(chance, condition.args))
        if isinstance(condition, sp.Or):  # not as 1 less a product, which would cancel
            return reduce(lambda p, q: p + q - p * q, map(chance, condition.args))
        return sp.Piecewise((1, condition), (0, True))

    return reduce(
        lambda rest, case: rest + (case[0] - rest) * chance(case[1]), cases.args[::-1], sp.S.Zero
    )
