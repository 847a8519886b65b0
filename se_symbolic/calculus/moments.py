"""E[monomial * 1{gates > 0}], by Stein's lemma down to probabilities."""

from collections.abc import Callable

import sympy as sp

from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.steps import Context, Mean
from se_symbolic.calculus.terms import Gates
from se_symbolic.expressions.algebra import Powers, dot, factor, lowered
from se_symbolic.expressions.bivariate import Phi2, owens_t
from se_symbolic.expressions.functions import Phi
from se_symbolic.expressions.normal_form import root, tidy
from se_symbolic.expressions.products import added, power, times
from se_symbolic.expressions.rebuilding import applied

PROBIT = "the normal of a Phi"  # its name, which an explanation leaves out
_PARTS_OF_PI = {sp.Rational(1, 4): 6, sp.S.Half: 4, sp.Rational(3, 4): 3}  # by the squared sine


class NoRule(Exception):
    """The expectation has no closed form here."""


class Moments:
    """The moments of one law on one intersection of half-spaces."""

    def __init__(
        self,
        law: Gaussian,
        gates: Gates,
        context: Context,
        shown: Callable[[], sp.Expr] | None = None,
    ) -> None:
        self.law, self.gates, self.context = law, gates, context
        self.shown = shown or (lambda: sp.Mul(*map(sp.Heaviside, gates)))  # only a step needs it
        self.known: dict[Powers, sp.Expr] = {}
        self.faces: dict[sp.Expr, Moments] = {}
        if len(gates) > 3 or len(gates) == 3 and any(law.mean(gate) != 0 for gate in gates):
            raise NoRule
        rest = law
        for gate in gates if len(gates) > 1 else ():
            if context.facts.vanishes(rest.variance(gate)):
                raise NoRule
            rest = rest.given(gate)

    def __call__(self, powers: Powers) -> sp.Expr:
        if powers not in self.known:
            self.known[powers] = self.by_parts(powers) if any(powers) else self.probability()
        return self.known[powers]

    def by_parts(self, powers: Powers) -> sp.Expr:
        """E[x h] = E[x] E[h] + sum of Cov(x, y) E[dh/dy], where each gate adds a jump to dh/dy."""
        law, first = self.law, next(i for i, n in enumerate(powers) if n)
        lower = lowered(powers, first)
        smooth = [(law.means[first], lower)] + [
            (covariance * lower[i], lowered(lower, i))
            for i, covariance in enumerate(law.covariance[first])
            if lower[i]
        ]
        smooth = [(weight, rest) for weight, rest in smooth if weight != 0]
        jumps = added(
            [
                times(weight, law.density(gate, self.context.facts), self.face(gate)(lower))
                for gate in self.gates
                if (weight := law.covariances(gate)[first]) != 0
            ]
        )
        value = added([*[times(weight, self(rest)) for weight, rest in smooth], jumps])
        self.note(
            "Stein's lemma",
            powers,
            value,
            lambda: (
                sp.Add(*[w * self.mean(rest) for w, rest in smooth])
                + tidy(jumps, self.context.facts)
            ),
        )
        return value

    def face(self, gate: sp.Expr) -> "Moments":
        if gate not in self.faces:
            others = tuple(other for other in self.gates if other != gate)
            self.faces[gate] = Moments(self.law.given(gate), others, self.context.quietly())
        return self.faces[gate]

    def probability(self) -> sp.Expr:
        law, gates, facts = self.law, self.gates, self.context.facts
        if not gates:
            return sp.S.One
        scales = {gate: power(root(law.variance(gate), facts), -1) for gate in gates}
        levels = [tidy(dot([law.mean(gate)], [scales[gate]]), facts) for gate in gates]
        correlations = [
            tidy(dot([law.between(a, b)], [times(scales[a], scales[b])]), facts)
            for i, a in enumerate(gates)
            for b in gates[:i]
        ]
        if len(gates) == 1:
            rule, value = "normal probability", Phi(levels[0])
        elif not any(level != 0 for level in levels):
            angles = sp.Add(*map(_arcsine, correlations))
            rule, value = "orthant probability", (1 + 2 * angles / sp.pi) / 2 ** len(gates)
        else:
            rule, value = "bivariate normal probability", self.bivariate(*levels, *correlations)
        self.note(rule, (0,) * len(law.variables), value)
        return value

    def bivariate(self, h: sp.Expr, k: sp.Expr, r: sp.Expr) -> sp.Expr:
        """Phi2, or Owen's T at equal levels."""
        if factor(h - k) == 0 and r != 0:
            return Phi(h) - 2 * owens_t(h, root(factor((1 - r) / (1 + r)), self.context.facts))
        return Phi2(*sorted((h, k), key=sp.default_sort_key), r)

    def mean(self, powers: Powers) -> sp.Expr:
        monomial = sp.Mul(*[x**k for x, k in zip(self.law.variables, powers, strict=True)])
        return Mean(monomial * self.shown())

    def note(
        self, rule: str, powers: Powers, value: sp.Expr, *between: Callable[[], sp.Expr]
    ) -> None:
        shown = self.law.marginal([x for x in self.law.variables if x.name != PROBIT])
        self.context.note(
            rule,
            shown,
            lambda: (
                self.mean(powers),
                *[side() for side in between],
                tidy(value, self.context.facts),
            ),
        )


def _arcsine(r: sp.Expr) -> sp.Expr:
    """To find even the commonest, SymPy first builds a table of nested roots."""
    if r.is_number and (parts := _PARTS_OF_PI.get(r**2)):
        return sp.sign(r) * sp.pi / parts
    return applied(sp.asin, r)
