"""That an inner mean, or a sum over components, hides no divergence, under any laws."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import inf

import sympy as sp

from se_symbolic.calculus.bounds import with_bounds
from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.integrability import (
    degree_of_size,
    has_a_value,
    is_plainly_integrable,
    keeps_its_sign,
)
from se_symbolic.calculus.slopes import outermost_slopes, split
from se_symbolic.calculus.terms import Terms, expanded, is_tame, total
from se_symbolic.errors import ComputationError, InputError
from se_symbolic.expressions.algebra import affine, monomials
from se_symbolic.expressions.binders import Binder, outermost
from se_symbolic.expressions.building import substitute
from se_symbolic.expressions.expectation import (
    FINITE_MEANS,
    NORMAL,
    POINT,
    Binding,
    Expect,
    is_closed,
)
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import linear_forms
from se_symbolic.expressions.implicit import Slope
from se_symbolic.expressions.normal_form import tidy
from se_symbolic.expressions.poles import poles
from se_symbolic.expressions.records import Growth, record
from se_symbolic.expressions.symbols import ordered
from se_symbolic.laws.named import distribution
from se_symbolic.laws.protocol import Distribution

Group = frozenset[sp.Symbol]
Change = Callable[[sp.Expr], sp.Expr]
_U = sp.Dummy("u", real=True)
_STEP = sp.Heaviside(_U)


def summed(parts: Sequence[sp.Expr], facts: Facts) -> sp.Expr:
    """The means under each component, added. An integral that cancels must have a value."""
    found = sp.Add(*parts)
    open_ones = [part for part in parts if outermost(part, Binder)]
    counts = Counter(node for part in open_ones for node in part.atoms(Expect))
    for node in ordered([node for node, count in counts.items() if count > 1]):
        if set(node.parts[1]) != {NORMAL} or not node.free_symbols <= sp.Tuple(*parts).free_symbols:
            continue
        if is_plainly_integrable(node.integrand, node.variables, facts):
            continue
        if not (tidy(found, facts).has(node) or has_a_value(node, facts)):
            raise ComputationError(
                f"{node} diverges, or cannot be shown to exist, though it cancels between the "
                "components of a law. Check the function, or give each parameter a value."
            )
    return found


class Existence:
    """Of means over the variables of a Gaussian law and of the bindings, which `mean` takes.

    The Gaussian rules and `summed` judge atoms and normal components. A density or a sum over
    counts sees only what the other variables leave, so there the size must be shown to have a mean.
    """

    def __init__(
        self, bindings: Sequence[Binding], law: Gaussian, mean: Change, facts: Facts
    ) -> None:
        self.bindings, self.law, self.mean, self.facts = bindings, law, mean, facts
        self.variables = [*law.variables, *dict(bindings)]
        self.sources = dict.fromkeys(law.variables, Group(law.variables))
        for name, own in bindings:
            self.sources[name] = self._sources(own) | Group([] if own.name == POINT else [name])

    def hidden_terms(self, h: sp.Expr, solved: Change) -> list[sp.Expr] | None:
        """Those whose form shows no mean, unless their divergence would stay in the result. None
        leaves it to the rules. `solved` solves the roots and inner means of a formula."""
        laws = [distribution(own) for _, own in self.bindings if own.name != POINT]
        if not any(own.has_rest for own in laws) or self._is_alone(h):
            return None
        if self._keeps_its_sign(h) or self._is_plain(h := solved(h)):  # by Tonelli's theorem
            return []
        doubtful = self._doubtful(self._with_impulses(total(self._doubtful(h))))
        if self._keeps_its_sign(total(doubtful)):
            return []
        if all(map(self._is_alone, doubtful)):
            return None
        if len(doubtful) == 1:  # an independent factor of one sign cannot average to 0
            factors = self._independent_factors(*doubtful)
            if self._is_alone(sp.Mul(*[f for f in factors if not self._only_scales(f)])):
                return None
        return list(doubtful)

    def check(self, h: sp.Expr, hidden: list[sp.Expr], found: sp.Expr) -> None:
        """`found` is the mean of h. With parameters in it, no quadrature could judge a size."""
        is_open = found.free_symbols and not is_closed(found)
        if is_open and any(all(map(self._is_opaque, t)) for t in (hidden, sp.Add.make_args(h))):
            self.facts.conditions.append(FINITE_MEANS)
            return
        lacking = next((term for term in hidden if not self._has_a_size(term)), None)
        if lacking is not None and (lacking == h or h.has(Slope) or not self._has_a_size(h)):
            size = "its size" if lacking == h else f"the size of {lacking}"
            raise ComputationError(
                f"The mean of {h} diverges, or cannot be shown to exist, as that of {size} does. "
                "Check the function and the laws, or give each parameter a value."
            )

    def _doubtful(self, h: sp.Expr) -> Terms:
        wild = sp.Add(*[term for term in sp.Add.make_args(h) if not self._is_plain(term)])
        terms = expanded(wild, self.variables).items()
        return {term: c for term, c in terms if term == wild or not self._is_plain(term)}

    def _is_alone(self, h: sp.Expr) -> bool:
        """Whether one law or the Gaussian rules take it whole, with nothing averaged out first."""
        sources = self._sources(h)
        return len(sources) < 2 or sources <= set(self.law.variables)

    def _only_scales(self, h: sp.Expr) -> bool:
        return self._keeps_its_sign(h) and self._is_plain(h)

    def _keeps_its_sign(self, h: sp.Expr) -> bool:
        parts = [p for p in sp.Mul.make_args(h) if not (p.func is Slope and p.parts == (_STEP,))]
        return keeps_its_sign(sp.Mul(*parts), self.facts)

    def _is_opaque(self, term: sp.Expr) -> bool:
        """Whether only functions of noisy inputs, such as a posterior mean, are in doubt."""
        clear = [
            part
            for part in sp.Mul.make_args(term)
            if not any(map(self._is_blurred, linear_forms(part, self.variables)))
        ]
        return self._is_plain(sp.Mul(*clear))

    def _has_a_size(self, term: sp.Expr) -> bool:
        factors = self._independent_factors(term)
        return all(self._is_plain(f) or self._converges(f) for f in factors)

    def _converges(self, h: sp.Expr) -> bool:
        """Whether the mean of its size does, closed or by quadrature."""
        if h.has(Expect) and not self._is_opaque(h):  # minutes of quadrature, far out in a tail
            return False
        parts = [h] if self._is_alone(h) else sp.Mul.make_args(h)
        sizes = {p: p if self._is_alone(h) or self._keeps_its_sign(p) else abs(p) for p in parts}
        # Without its waves and steps it may close, and then needs no values of the parameters.
        bound = sp.Mul(*[sizes[p] for p in parts if record(p).growth is not Growth.BOUNDED])
        size = sp.Mul(*sizes.values())
        with suppress(ComputationError, InputError):
            found = self.mean(bound)
            is_general = is_closed(found) or not found.free_symbols
            if (bound == size or is_general) and has_a_value(found, self.facts):
                return True
        with suppress(ComputationError, InputError):
            return bound != size and has_a_value(self.mean(size), self.facts)
        return False

    def _with_impulses(self, h: sp.Expr) -> sp.Expr:
        """Each slope as its smooth part, plus the slope of a unit step for each jump."""
        written = {}
        for node in outermost_slopes(h):
            with suppress(ComputationError):
                smooth, jumps = split(node, self.variables, self.facts)
                impulses = [height * Slope(_STEP, _U, form) for form, height in jumps.items()]
                written[node] = sp.Add(smooth, *impulses)
        return h.xreplace(written)

    def _is_plain(self, h: sp.Expr) -> bool:
        """Whether its form shows a mean."""
        for node in sp.Mul.make_args(h):
            if isinstance(node, Slope) and self._is_blurred(*node.outside):
                # By Stein's lemma it counts as its function does. That of a step is a density.
                (u,), (f,), weight = node.variables, node.parts, h / node
                is_fixed = (f.free_symbols - {u}).isdisjoint(self.variables)
                if f == _STEP or is_fixed and monomials(weight, self.variables) is not None:
                    h = weight * (1 + sp.Abs(substitute(f, {u: node.outside[0]})))
        bound, variables = with_bounds(h, self.variables, self.facts)
        return self._has_plain_bound(bound, self.bindings, variables)

    def _is_blurred(self, form: sp.Expr) -> bool:
        """Whether it holds Gaussian noise of a fixed variance, so that its density is bounded."""
        for name, own in reversed(self.bindings):
            form = form.xreplace({name: own.arguments[0]}) if own.name == POINT else form
        normals = [n for n, own in self.bindings if own.name == NORMAL.name and self._is_alone(n)]
        for normal in (*self.law.variables, *normals):
            if (line := affine(form, [normal])) and normal not in self._sources(line[1]):
                (rate,) = line[0]
                if rate != 0 and not rate.has(*self.variables):
                    return True
        return False

    def _has_plain_bound(
        self, h: sp.Expr, bindings: Sequence[Binding], variables: Sequence[sp.Symbol]
    ) -> bool:
        """From the last variable back, each is replaced by its components, or bounded by its
        moments, until only normals are left."""
        facts = self.facts
        if not bindings:
            return is_plainly_integrable(h, variables, facts)
        *earlier, (name, own) = bindings
        is_dependent = own.has(*variables)
        if name not in h.free_symbols or own.name == NORMAL.name and not is_dependent:
            return self._has_plain_bound(h, earlier, variables)
        if own.name == POINT:
            given = substitute(h, {name: own.arguments[0]})
            return self._has_plain_bound(given, earlier, variables)
        law = distribution(own)
        beside, varying = h.as_independent(name, as_Add=False)
        mild = self._is_mild(varying, variables) and is_plainly_integrable(beside, variables, facts)
        degree = degree_of_size(varying, name, variables, facts) if mild else inf
        is_confined = mild and not is_dependent and all(None not in ends for ends in law.supports())
        if law.has_rest and not is_confined and not _has_moment(law, degree, facts):
            return False
        if mild and (degree == 0 or not is_dependent):
            return self._has_plain_bound(h, earlier, variables)
        if law.has_rest:
            # The second moment of a law with wild arguments says nothing of the higher ones.
            power, arguments = _power(law), sp.Tuple(*own.arguments)
            if power is None or degree > 2 and not is_tame(arguments, variables, facts):
                return False
            bound = h * (1 + sp.Abs(power)) ** (sp.Rational(degree) / 2)
            return self._has_plain_bound(bound, earlier, variables)
        normal = sp.Dummy(real=True)
        for weight, centre, variance in law.normals:
            given = substitute(h, {name: centre + sp.sqrt(sp.Abs(variance)) * normal})
            bounds = [given, weight * given] if weight.has(*variables) else [given]
            if not any(self._has_plain_bound(b, earlier, [*variables, normal]) for b in bounds):
                return False
        return True

    def _is_mild(self, h: sp.Expr, variables: Sequence[sp.Symbol]) -> bool:
        """Whether no atom and no peak of a density could meet a pole of it."""
        if is_tame(h, variables, self.facts):
            return True
        is_plain = is_plainly_integrable(h, variables, self.facts)
        return is_plain and all(map(self._is_blurred, poles(h, variables, self.facts)))

    def _sources(self, expr: sp.Basic) -> Group:
        """The variables that it depends on, directly or through their laws."""
        return Group().union(*[self.sources.get(name, ()) for name in expr.free_symbols])

    def _independent_factors(self, term: sp.Expr) -> list[sp.Expr]:
        factors: dict[Group, sp.Expr] = {}
        for part in sp.Mul.make_args(term):
            group = self._sources(part)
            for other in [other for other in factors if other & group or other == group]:
                group, part = group | other, part * factors.pop(other)
            factors[group] = part
        return list(factors.values())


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
