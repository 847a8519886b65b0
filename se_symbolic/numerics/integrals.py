"""Values of `Expect` nodes. Those that have functions in common share their nodes."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import inf

import sympy as sp

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.growth import grows_slowly, parity, varying_parts
from se_symbolic.expressions.symbols import U
from se_symbolic.numerics.arithmetic import Arithmetic, Number
from se_symbolic.numerics.break_points import BreakFinder, BreakPoints, OutOfReach
from se_symbolic.numerics.features import FeatureKind, features
from se_symbolic.numerics.mesh import Divergent, Integrand, Mesh, Panel, Undefined
from se_symbolic.numerics.program import Program, Values
from se_symbolic.numerics.quadrature import Quadrature

_WIDEST_SEARCH = 256


class Integral:
    """Several integrands over the same variables, the first of them outermost."""

    def __init__(self, integrands: Sequence[sp.Expr], variables: tuple[sp.Symbol, ...]) -> None:
        if len(variables) > 2:
            raise ComputationError(
                "An expectation needs three numerical dimensions, and the limit is two. "
                "Let the noise add to z or to y, or use a function with a closed form."
            )
        self.variable, self.count = variables[0], len(integrands)
        self.gaussian = self.variable != U
        self.half = any(
            all(parity(e, flipped) == 1 for e in integrands)
            for flipped in (variables[:1], variables)
        )
        self.slow = all(grows_slowly(e, variables, Facts()) for e in integrands)
        found = features(integrands, variables)
        self.always_real = all(feature.kind is not FeatureKind.BRANCH for feature in found)
        self.finder = BreakFinder(found, self.variable)
        self.inner = Integral(integrands, variables[1:]) if variables[1:] else None
        self.program = Program([] if self.inner else integrands, self.variable)

    def integrand(self, k: Arithmetic, values: Values, variant: int) -> Integrand:
        if inner := self.inner:
            return lambda w, weight, bits: [
                weight * v for v in inner(k, {**values, self.variable: w}, bits + 1, variant)
            ]
        return self.program.bind(k, values, weighted=True)

    def __call__(self, k: Arithmetic, values: Values, bits: int, variant: int) -> list[Number]:
        f, marks = self.integrand(k, values, variant), self.finder.solved(k, values)
        mesh = Mesh(k, f, marks, bits, self.gaussian, self.half)
        if self.finder.searched:
            mesh, panels, unseen = self.searched(mesh, marks, values)
        else:
            panels, unseen = mesh.panels(), -inf
        if not self.slow:
            _probe_tails(mesh, panels)
        scale = k.exact(1 + self.half)
        if self.gaussian:
            scale = scale / (k.pi() / k.half).sqrt()
        return [k.widened(s, unseen) * scale for s in Quadrature(mesh, panels, variant).total()]

    def searched(
        self, mesh: Mesh, solved: BreakPoints, values: Values
    ) -> tuple[Mesh, list[Panel], float]:
        """With the zeros that have no formula, out to where the weight makes them negligible."""
        k, reach = mesh.k, mesh.reach + 1 if self.gaussian else 64
        while True:
            marks = BreakPoints(list(solved.breaks), list(solved.bends))
            for search in self.finder.searched:
                mesh = Mesh(k, mesh.f, marks, mesh.bits, self.gaussian, self.half)
                mesh.reach, edge = reach, reach * mesh.one
                edges = {min(max(e, -edge), edge) for cut in mesh.first_cuts() for e in cut}
                edges |= {-mesh.one >> 4}  # so that a zero at 0 has a sign on each side
                points = self.finder.samples(k, values, [mesh.number(e) for e in sorted(edges)])
                search.add_to(marks, k, values, points)
            mesh = Mesh(k, mesh.f, marks, mesh.bits, self.gaussian, self.half)
            panels, edge = mesh.panels(), reach * mesh.one
            if not self.gaussian:
                return mesh, panels, -inf
            tops = [max(bounds) for bounds in zip(*[p.bounds for p in panels], strict=True)]
            largest = max(p.unweighted for p in panels if min(abs(p.low), abs(p.high)) <= edge)
            unseen = (0 if -inf in tops else largest) + mesh.weight(edge)
            if unseen < min(tops) - mesh.bits + 4 or 2 * reach > _WIDEST_SEARCH:
                return mesh, panels, unseen
            reach = reach * 3 // 2


def _probe_tails(mesh: Mesh, panels: Sequence[Panel]) -> None:
    """exp(x**4/10**6) seems to die away under the Gaussian, and then outgrows it."""
    tops = [max(bounds) for bounds in zip(*[panel.bounds for panel in panels], strict=True)]
    for edge in (panels[-1].high, panels[0].low):
        heavy = []
        for shift in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128) if edge else ():
            try:
                sizes = mesh.sizes(edge << shift)
            except Undefined:
                break
            weight = mesh.weight(edge << shift)
            heavy.append(
                any(s != -inf and s + weight > top for s, top in zip(sizes, tops, strict=True))
            )
        if any(heavy[-1:]):
            raise Divergent("diverges: it outgrows the Gaussian")
        if any(heavy):
            raise OutOfReach(
                "The integrand has its mass too far out in the Gaussian's tail to locate."
            )


@lru_cache(maxsize=500)
def integral_of(nodes: tuple[Expect, ...]) -> Integral:
    return Integral([node.integrand for node in nodes], nodes[0].variables)


def companions(node: Expect, others: Iterable[Expect]) -> tuple[Expect, ...]:
    """The node, and those of the others that call one of its functions."""
    calls = _calls(node)
    shared = [
        o for o in others if o != node and o.variables == node.variables and calls & _calls(o)
    ]
    return (node, *shared)


@lru_cache(maxsize=2_000)
def _calls(node: Expect) -> frozenset[sp.Expr]:
    return frozenset(p for p in varying_parts(node.integrand, node.variables) if p.is_Function)
