"""That an inner mean, or a sum over components, hides no divergence, under any laws."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import inf

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.integrability import has_a_value, is_plainly_integrable, keeps_its_sign
from se_symbolic.calculus.terms import expanded, is_tame, total
from se_symbolic.errors import ComputationError, InputError
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.expectation import NORMAL, POINT, Binding, Expect, is_closed
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import degree_of_growth
from se_symbolic.expressions.implicit import Slope
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.expressions.records import Growth, record
from se_symbolic.expressions.symbols import ordered
from se_symbolic.laws.named import distribution
from se_symbolic.laws.protocol import Distribution

Group = frozenset[sp.Symbol]
Mean = Callable[[sp.Expr], sp.Expr]


def check_existence(
    h: sp.Expr, found: sp.Expr, bindings: Sequence[Binding], law: Gaussian, mean: Mean, facts: Facts
) -> None:
    """`found` is what `mean` gave for h. The Gaussian rules have judged the normal variables."""
    others = [name for name, own in bindings if own.name not in (POINT, NORMAL.name)]
    if not others or keeps_its_sign(h, facts):
        return

    def known(part: sp.Expr) -> sp.Expr:
        return found if part == h else mean(part)

    if h.has(*others):
        _check_factors(h, found, bindings, law, mean, facts)
    hidden = _hidden_terms(h, bindings, law, known, facts)
    hidden += _vanishing_with_binders(h, bindings, law, known, facts)
    if all(_has_a_size(term, known, facts) for term in hidden):
        return
    if hidden == [h] or not _has_a_size(h, known, facts):
        raise ComputationError(
            f"The mean of {h} diverges, or cannot be shown to exist, as that of its size does. "
            "Check the function and the laws, or give each parameter a value."
        )


def summed(parts: Sequence[sp.Expr], facts: Facts) -> sp.Expr:
    """The means under each component, added. An integral that cancels must have a value."""
    found = sp.Add(*parts)
    every = sp.Tuple(*parts)
    for node in ordered(every.atoms(Expect) - found.atoms(Expect)) if len(parts) > 1 else ():
        if set(node.parts[1]) != {NORMAL} or not node.free_symbols <= every.free_symbols:
            continue
        is_plain = is_plainly_integrable(node.integrand, node.variables, facts)
        if not (is_plain or has_a_value(node, facts)):
            raise ComputationError(
                f"{node} diverges, or cannot be shown to exist, though it cancels between the "
                "components of a law. Check the function, or give each parameter a value."
            )
    return found


def _check_factors(
    h: sp.Expr, found: sp.Expr, bindings: Sequence[Binding], law: Gaussian, mean: Mean, facts: Facts
) -> None:
    """An independent factor with the mean 0 must not hide one that has no mean."""
    variables = [*law.variables, *dict(bindings)]
    for term in expanded(h, variables):
        factors = _independent_factors(term, bindings, law)
        if len(factors) < 2:
            continue
        for factor in factors.values():
            if _is_plain(factor, bindings, variables, facts):
                continue
            if not is_closed(found) and tidy(mean(term / factor), facts) != 0:
                continue  # it stays in an integral
            if not has_a_value(mean(factor), facts):
                raise ComputationError(
                    f"The mean of {h} diverges, or cannot be shown to exist, as that of {factor} "
                    "does. Check the function, or give each parameter a value."
                )


def _hidden_terms(
    h: sp.Expr, bindings: Sequence[Binding], law: Gaussian, mean: Mean, facts: Facts
) -> list[sp.Expr]:
    """Those whose form shows no mean, and which no quadrature of the result would judge."""
    variables = [*law.variables, *dict(bindings)]
    spread = _with_random_spread(bindings, variables)

    def closes(part: sp.Expr) -> bool:
        try:
            found = mean(part)
        except (ComputationError, InputError):  # another term may cancel its pole
            return True
        return is_closed(found) or is_closed(tidy(found, facts))

    def hides_its_spread(term: sp.Expr) -> bool:
        """What is left of its mean then says nothing of its size."""
        grows = 0 < degree_of_growth(term, spread) < inf
        return grows and is_tame(term, variables, facts) and not keeps_its_sign(term, facts)

    def is_left_to_its_law(term: sp.Expr) -> bool:
        """In one variable with one integral or sum, nothing is averaged out first."""
        sources = Group().union(*_independent_factors(term, bindings, law))
        laws = [own for name, own in bindings if name in sources and own.name != POINT]
        if len(laws) != 1 or not sources.isdisjoint(law.variables):
            return False
        own = distribution(laws[0])
        return own.has_rest and len(own.normals) < 2

    every = expanded(h, variables)
    terms = {t: c for t, c in every.items() if not t.has(Binder) and not is_left_to_its_law(t)}
    if not terms or len(every) == 1 and not h.has(*spread) and not closes(h):
        return []
    doubtful = {t: c for t, c in terms.items() if not _is_plain(t, bindings, variables, facts)}
    if not doubtful or _is_plain(h, bindings, variables, facts):
        return []
    if closes(h if doubtful == every else total(doubtful)):
        return list(doubtful)
    is_alone = len(doubtful) == 1
    return [term for term in doubtful if hides_its_spread(term) or not is_alone and closes(term)]


def _vanishing_with_binders(
    h: sp.Expr, bindings: Sequence[Binding], law: Gaussian, mean: Mean, facts: Facts
) -> list[sp.Expr]:
    """Terms with a root or an inner mean that a dependent law averages to 0. The form of such a
    factor says nothing, so it is trusted only if no tail is heavy and the others have a mean."""
    variables = [*law.variables, *dict(bindings)]
    spread = _with_random_spread(bindings, variables)
    if not (spread and h.has(Binder)):
        return []
    is_heavy = any(distribution(own).finite_power for _, own in bindings if own.name != POINT)

    def is_doubtful(term: sp.Expr) -> bool:
        others = sp.Mul(*[part for part in sp.Mul.make_args(term) if not part.has(Binder)])
        return is_heavy or not _is_plain(others, bindings, variables, facts)

    terms = [t for t in expanded(h, variables) if t.has(Binder) and t.has(*spread)]
    return [t for t in terms if not t.has(Slope) and is_doubtful(t) and tidy(mean(t), facts) == 0]


def _has_a_size(term: sp.Expr, mean: Mean, facts: Facts) -> bool:
    parts = sp.Mul.make_args(term)
    sizes = {part: part if keeps_its_sign(part, facts) else sp.Abs(part) for part in parts}
    # Without its waves and steps it may close, and then needs no values of the parameters.
    bound = sp.Mul(*[sizes[part] for part in parts if record(part).growth is not Growth.BOUNDED])
    size = sp.Mul(*sizes.values())
    with suppress(ComputationError, InputError):
        if bound != size and is_closed(found := mean(bound)) and has_a_value(found, facts):
            return True
    try:
        return has_a_value(mean(size), facts)
    except (ComputationError, InputError):
        return False


def _with_random_spread(
    bindings: Sequence[Binding], variables: Sequence[sp.Symbol]
) -> list[sp.Symbol]:
    """The variables whose law depends on others by more than a shift of a normal, and those that
    follow from them."""
    found: list[sp.Symbol] = []
    for name, own in bindings:
        if own.has(*found):
            found.append(name)
        elif own.name != POINT and own.has(*variables):
            given = distribution(own)
            is_shifted = given.is_gaussian and not given.normals[0].variance.has(*variables)
            if not is_shifted and (not given.has_rest or _power(given) is not None):
                found.append(name)
    return found


def _power(law: Distribution) -> sp.Expr | None:
    """Its second moment, if that is finite and closed."""
    if any(condition != sp.true for condition, _ in law.finite_power):
        return None
    rho = getattr(law, "rho", None)
    return rho if rho is not None and is_closed(rho) else None


def _has_moment(law: Distribution, degree: float, facts: Facts) -> bool:
    """Under a power tail, only as far as a finite second moment shows."""
    if degree == 0 or not law.finite_power:
        return degree < inf
    return degree <= 2 and all(
        need == sp.true or need.is_Relational and facts.possible(need.gts - need.lts) == {1}
        for need, _ in law.finite_power
    )


def _is_plain(
    h: sp.Expr, bindings: Sequence[Binding], variables: Sequence[sp.Symbol], facts: Facts
) -> bool:
    """Whether its form shows a mean. From the last variable back, each is replaced by its
    components, or bounded by its moments, until only normals are left."""
    if not bindings:
        return is_plainly_integrable(h, variables, facts)
    *earlier, (name, own) = bindings
    is_dependent = own.has(*variables)
    if name not in h.free_symbols or own.name == NORMAL.name and not is_dependent:
        return _is_plain(h, earlier, variables, facts)
    if own.name == POINT:
        return _is_plain(substitute(h, {name: own.arguments[0]}), earlier, variables, facts)
    law = distribution(own)
    beside, varying = h.as_independent(name, as_Add=False)
    tame = is_tame(varying, variables, facts) and is_plainly_integrable(beside, variables, facts)
    degree = degree_of_growth(varying, [name]) if tame else inf
    is_confined = tame and not is_dependent and all(None not in ends for ends in law.supports())
    if law.has_rest and not is_confined and not _has_moment(law, degree, facts):
        return False
    if tame and (degree == 0 or not is_dependent):
        return _is_plain(h, earlier, variables, facts)
    if law.has_rest:
        if (power := _power(law)) is None:
            return False
        bound = h * (1 + sp.Abs(power)) ** (sp.Rational(degree) / 2)
        return _is_plain(bound, earlier, variables, facts)
    normal = sp.Dummy(real=True)
    for weight, centre, variance in law.normals:
        given = substitute(h, {name: centre + sp.sqrt(sp.Abs(variance)) * normal})
        bounds = [given, weight * given] if weight.has(*variables) else [given]
        if not any(_is_plain(bound, earlier, [*variables, normal], facts) for bound in bounds):
            return False
    return True


def _independent_factors(
    term: sp.Expr, bindings: Sequence[Binding], law: Gaussian
) -> dict[Group, sp.Expr]:
    """Each with the variables that it depends on, directly or through their laws."""
    sources = dict.fromkeys(law.variables, frozenset(law.variables))
    for name, own in bindings:
        sources[name] = frozenset({name}).union(*[sources.get(s, ()) for s in own.free_symbols])
    factors: dict[Group, sp.Expr] = {}
    for part in sp.Mul.make_args(term):
        group = Group().union(*[sources.get(name, ()) for name in part.free_symbols])
        for other in [other for other in factors if other & group]:
            group, part = group | other, part * factors.pop(other)
        factors[group] = part
    return factors
