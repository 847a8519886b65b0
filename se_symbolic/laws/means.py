"""Taking the means in a formula, over any laws, and solving its roots and proximal maps."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from math import prod

import sympy as sp

from se_symbolic import limits
from se_symbolic.calculus.gaussian import NO_VARIABLES, Gaussian
from se_symbolic.calculus.proximal import solved
from se_symbolic.calculus.slopes import (
    gaussian_mean,
    outermost_slopes,
    pointwise,
)
from se_symbolic.calculus.steps import Context
from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import affine, factor, monomials
from se_symbolic.expressions.binders import Binder, NoDerivative, atoms
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.cases import branches, joined
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.expectation import (
    ARGUMENT,
    DECLARED,
    NORMAL,
    POINT,
    Binding,
    Expect,
    Law,
)
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import linear_forms, with_forms
from se_symbolic.expressions.implicit import Prox, Root, Slope
from se_symbolic.expressions.normal_form import polished, root
from se_symbolic.expressions.ranges import signs
from se_symbolic.expressions.rebuilding import replaced
from se_symbolic.expressions.switches import is_smooth, may_be_flat
from se_symbolic.expressions.symbols import symbol, unused, unused_normals
from se_symbolic.expressions.vocabulary import INFORMATIONS
from se_symbolic.laws.existence import Existence, summed
from se_symbolic.laws.named import distribution
from se_symbolic.laws.plain import as_plain
from se_symbolic.laws.protocol import NOISE, Distribution, Observation


def taken(expr: sp.Expr, context: Context) -> sp.Expr:
    """The formula with its means closed, or reduced to integrals over standard normals."""
    return pointwise(_resolved(expr, context), context.facts)


def _resolved(expr: sp.Basic, context: Context) -> sp.Basic:
    """It leaves slopes, since their jumps belong to whichever mean encloses them."""
    if not expr.has(Binder, *INFORMATIONS):
        return expr
    if isinstance(expr, Expect):
        plain = expr if expr.is_settled else as_plain(expr)
        return mean_over(expr.integrand, expr.bindings, context) if plain is None else plain
    if isinstance(expr, Root):
        return _root(expr, context)
    if isinstance(expr, Slope):
        return _slope(expr, context)
    if isinstance(expr, Prox):
        (u, _), (at,) = expr.variables, expr.outside
        h = _inner(expr.parts[0], [u], context, complete=True)
        return solved(Prox(h, u, _resolved(at, context)), context.facts)
    rebuilt = expr.func(*[_resolved(arg, context) for arg in expr.args])
    return rebuilt.unfold() if isinstance(rebuilt, INFORMATIONS) else rebuilt


def _inner(
    expr: sp.Expr, variables: Collection[sp.Symbol], context: Context, complete: bool = False
) -> sp.Expr:
    """A function of variables that something around it binds, so with its own cases."""
    if not expr.has(Binder, *INFORMATIONS):
        return expr
    return _by_cases(partial(taken if complete else _resolved, expr), variables, context)


def _by_cases(formula: partial, variables: Collection[sp.Symbol], context: Context) -> sp.Expr:
    def compute(known: Facts) -> sp.Expr:
        return formula(replace(context, facts=known, steps=None))

    facts = context.facts.copy()
    facts.values = {name: value for name, value in facts.values.items() if name not in variables}
    facts.bound += tuple(variables)
    found = branches(compute, facts)
    context.facts.conditions += [c for c in facts.conditions if not c.has(*variables)]
    # A formula for one value of a variable adds nothing to a mean, and has no derivative.
    return joined(
        (case, value)
        for case, value in found
        if not any(c.has(*variables) and not may_be_flat(c, variables) for c in case.atoms(sp.Eq))
    )


def _slope(node: Slope, context: Context) -> sp.Expr:
    (u,), (h,), at = node.variables, node.parts, _resolved(node.outside[0], context)
    # Under the name of the point, if that is free to use, so that the facts speak of it.
    name = at if at.is_Symbol and at not in h.free_symbols - {u} else sp.Dummy(real=True)
    if atoms(h, Prox) and context.facts.values.get(name, 0) != 0:
        context.facts.sign(name)  # it holds nearby too, and the other sign may leave no minimum
    return Slope(_inner(replaced(h, {u: name}), [name], context), name, at)


def _root(node: Root, context: Context) -> sp.Expr:
    (u,), (h, low, high) = node.variables, node.parts[:3]
    if node.direction:
        return node
    low, high = taken(low, context), taken(high, context)
    inside = context.facts.within(u, low, high)
    h = _inner(h, [u], replace(context, facts=inside), complete=True)
    h = polished(h, inside) if node.parts[0].has(Binder) else h
    context.facts.conditions += inside.conditions
    if not h.has(u):
        raise InputError(f"The equation of {node} does not depend on {u}.")
    line = affine(h, [u])
    if line and (low, high) == (-sp.oo, sp.oo):
        return factor(-line[1] / line[0][0])
    return Root(h, u, low, high, _direction(h, u, inside))


def _direction(h: sp.Expr, u: sp.Symbol, facts: Facts) -> int:
    """1 or -1 if h has no break and its derivative keeps that sign."""
    try:
        found = signs(derivative(h, u, facts), facts) if _is_unbroken(h, u, facts) else {0}
    except NoDerivative:
        return 0
    return min(found) if len(found) == 1 else 0


def _is_unbroken(h: sp.Expr, u: sp.Symbol, facts: Facts) -> bool:
    """Whether it plainly has no jump and no pole in u."""
    poles = [p.base for p in h.atoms(sp.Pow) if p.base.has(u) and not p.exp.is_positive]
    return is_smooth(h) and not h.has(sp.tan, Prox) and all(0 not in signs(b, facts) for b in poles)


def mean_over(
    h: sp.Expr, bindings: Sequence[Binding], context: Context, law: Gaussian = NO_VARIABLES
) -> sp.Expr:
    """E[h] over the variables of a Gaussian law, and then over those of the bindings."""
    for variable, declared in bindings:
        if declared == DECLARED:
            raise InputError(f"{variable.name} has no law here. Declare it with ~.")
    laws = [distribution(declared) for _, declared in bindings if declared.name != POINT]
    count = prod(len(found.normals) + found.has_rest for found in laws)
    limits.whole_number("The number of components in one mean", count, 1, limits.PRODUCTS)

    def over(integrand: sp.Expr, context: Context) -> sp.Expr:
        return _over(*_with_named_input(integrand, tuple(bindings), law), context, law)

    quiet = replace(context, steps=None, exists=False)
    existence = Existence(bindings, law, partial(over, context=quiet), context.facts)
    hidden = existence.hidden_terms(h, lambda part: _inner(part, existence.variables, quiet))
    total = over(h, replace(context, exists=hidden is not None))
    if hidden:
        existence.check(h, hidden, total)
    return total


def _with_named_input(
    h: sp.Expr, bindings: tuple[Binding, ...], law: Gaussian
) -> tuple[sp.Expr, tuple[Binding, ...]]:
    """If its functions take one sum of variables, such as X + tau*W, that sum as a variable."""
    if any(declared.name == POINT for _, declared in bindings):
        return h, bindings
    variables = [*law.variables, *[variable for variable, _ in bindings]]
    curved = [call for call in h.atoms(sp.Function, Binder) if call.has(*variables)]
    forms = linear_forms(sp.Tuple(*curved), variables)
    slopes = {form: (affine(form, variables) or ((), 0))[0] for form in forms}
    first = sp.Add(*map(sp.Mul, slopes[forms[0]], variables)) if forms else sp.S.Zero
    if len(first.free_symbols & set(variables)) < 2:
        return h, bindings
    name, renamed = unused(symbol("R"), h.free_symbols | first.free_symbols), {}
    for form in forms:
        constant = form.xreplace(dict.fromkeys(variables, sp.S.Zero))
        ratio = factor((form - constant) / first)
        if ratio.has(*variables):
            return h, bindings
        renamed[form] = ratio * name + constant
    named = {call: with_forms(call, variables, renamed.__getitem__) for call in curved}
    return h.xreplace(named), (*bindings, (name, Law(POINT, first)))


def _over(h: sp.Expr, bindings: Sequence[Binding], context: Context, law: Gaussian) -> sp.Expr:
    if not bindings:
        return _gaussian(_inner(h, law.variables, context), law, context)
    (variable, declared), *rest = bindings
    if declared.name == POINT:
        return _given(h, variable, declared.arguments[0], sp.S.Zero, rest, context, law)
    found, parts = distribution(declared), []
    if found.has_rest and declared.has(*law.variables):  # its mean is then a function of those
        alone = partial(_over, h, bindings, law=NO_VARIABLES)
        return gaussian_mean(_by_cases(alone, law.variables, context), law, context)
    for weight, mean, variance in found.normals:
        outside, inside = weight.as_independent(*law.variables, as_Add=False)
        parts.append(outside * _given(inside * h, variable, mean, variance, rest, context, law))
    total = summed(parts, context.facts)
    if not found.has_rest:
        return total
    observed = None if law.variables else _observed(h, variable, found, rest, context)
    if observed is not None:
        return total + observed
    given = _by_cases(partial(_over, h, rest, law=law), [variable], context)
    return total + found.mean_with_jumps(given, variable, context)


def _gaussian(h: sp.Expr, law: Gaussian, context: Context) -> sp.Expr:
    """A slope at a point that is not random is taken at a symbol, whose cases can be told apart."""
    for node in outermost_slopes(h):
        (u,), (at,) = node.variables, node.outside
        if node.has(*law.variables) and not at.has(*law.variables) and at != u:
            point = sp.Dummy(real=True)
            moved = h.xreplace({node: Slope(node.parts[0].xreplace({u: point}), point, point)})
            known = replace(context, facts=context.facts.given(point, context.facts.possible(at)))
            found = _by_cases(partial(_gaussian, moved, law), [point], known)
            context.facts.conditions += known.facts.conditions
            return substitute(found, {point: at})
    return gaussian_mean(h, law, context)


def _given(
    h: sp.Expr,
    variable: sp.Symbol,
    mean: sp.Expr,
    variance: sp.Expr,
    rest: Sequence[Binding],
    context: Context,
    law: Gaussian,
) -> sp.Expr:
    """Where it is normal given the earlier variables, or with no variance a formula in them."""
    plain = affine(mean, law.variables) and not sp.Tuple(variance, mean).has(Binder)
    if plain and not variance.has(*law.variables) and (variance != 0 or mean.has(*law.variables)):
        return _over(h, rest, context, law.beside(variable, mean, variance))
    if variance != 0:
        taken_names = sp.Tuple(h, mean, variance, *[part for pair in rest for part in pair])
        normal = next(unused_normals(taken_names.free_symbols | law.symbols))
        mean, law = mean + sp.sqrt(variance) * normal, law.beside(normal)
    rest = [(name, substitute(declared, {variable: mean})) for name, declared in rest]
    return _over(substitute(h, {variable: mean}), rest, context, law)


def _observed(
    h: sp.Expr,
    signal: sp.Symbol,
    law: Distribution,
    rest: Sequence[Binding],
    context: Context,
) -> sp.Expr | None:
    """For h = polynomial(X) * function(R) with R = gain*X + Gaussian noise, or its slope in R."""
    if not rest or rest[-1][1].name != POINT or any(b != NORMAL for _, b in rest[:-1]):
        return None
    (r, formula), normals = rest[-1], [name for name, _ in rest[:-1]]
    line = affine(formula.arguments[0], [signal, *normals])
    if line is None or line[0][0] == 0 or not normals or h.has(*normals):
        return None
    (gain, *spreads), shift = line
    seen = Observation(gain, root(sp.Add(*[s**2 for s in spreads]), context.facts))
    h, stand_in = _inner(h, [signal, r], context), sp.Dummy(real=True)
    slopes = [node for node in outermost_slopes(h) if node.has(signal, r)]
    if any(node.outside != (r,) or node.has(signal) for node in slopes) or len(slopes) > 1:
        return None
    terms = monomials(h.xreplace(dict.fromkeys(slopes, stand_in)), [signal, stand_in], 2)
    if terms is None or any(k > 1 or k and c.has(r) for (_, k), c in terms.items()):
        return None
    total = sp.S.Zero
    for (degree, sloped), function in terms.items():
        weight = ARGUMENT**degree
        if sloped:  # Stein's lemma in the noise
            weight *= NOISE / seen.spread
            function *= slopes[0].parts[0].xreplace({slopes[0].variables[0]: r})
        shifted = sp.Lambda(r, function.xreplace({r: r + shift}))
        if (part := law.observed_mean(weight, shifted, seen, signal, context)) is None:
            return None
        total += part
    return total
