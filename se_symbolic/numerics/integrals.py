"""Values of `Expect` nodes. Those that have functions in common share their nodes."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from math import inf

import sympy as sp

from se_symbolic.errors import ComputationError, InputError
from se_symbolic.expressions.binders import Binder, atoms
from se_symbolic.expressions.expectation import COUNTS, NORMAL, Binding, Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import Integrated
from se_symbolic.expressions.growth import grows_slowly, parity, varying_parts
from se_symbolic.expressions.implicit import Prox
from se_symbolic.expressions.switches import depends
from se_symbolic.numerics.arithmetic import Arithmetic, BallKey, Number
from se_symbolic.numerics.break_points import BreakFinder, BreakPoints
from se_symbolic.numerics.calls import inputs_of
from se_symbolic.numerics.doubts import ENGINE, PROOF_ONLY, doubt, kept
from se_symbolic.numerics.failures import Divergent, NoRoot, OutOfReach, Undefined
from se_symbolic.numerics.features import Feature, FeatureKind, features
from se_symbolic.numerics.mesh import Integrand, Mesh, Panel, largest_bounds
from se_symbolic.numerics.precision import Accuracy
from se_symbolic.numerics.program import Program, Values
from se_symbolic.numerics.proof import quadrature as proof
from se_symbolic.numerics.proof.pieces import Piece, TooFar, Unproved
from se_symbolic.numerics.proof.scaling import scaling
from se_symbolic.numerics.proof.trapezoid import Trapezoid
from se_symbolic.numerics.quadrature import MpmathQuadrature, Quadrature
from se_symbolic.numerics.series import Series, Summation
from se_symbolic.numerics.shared_grid import shared_grid
from se_symbolic.numerics.symmetry import is_even
from se_symbolic.syntax.text import text

_WIDEST_SEARCH, _FEW_PANELS = 256, 200
_TOO_DEEP = (
    "An expectation needs three numerical dimensions, and the limit is two unless it is the "
    "information of a channel with no kink. Use a function with a closed form, or normal noise."
)
_TOO_FINE = (
    "An expectation needs three numerical dimensions, and its integrand is too narrow, reaches "
    "too far or cancels too much for one grid."
)
_DOUBLE = "the outer one of two integrals has an estimated error"


class Integral:
    """Several integrands over the same variables, the first of them outermost."""

    def __init__(self, integrands: Sequence[sp.Expr], bindings: Sequence[Binding]) -> None:
        variables = tuple(variable for variable, _ in bindings)
        total = len(variables) + max(dimensions(e, variables) for e in integrands)
        self.grid = shared_grid(integrands, bindings) if total > 1 else None
        self.is_double, self.is_sum = total >= 2, bindings[0][1] == COUNTS
        # An inner sum has few terms, so it does not count against the limit.
        sums = any(COUNTS in node.parts[1] for e in integrands for node in atoms(e, Expect))
        self.is_too_deep = total - sums > 2
        if self.is_too_deep and not self.grid:
            raise ComputationError(_TOO_DEEP)
        self.variable, self.count = variables[0], len(integrands)
        self.gaussian = bindings[0][1] == NORMAL
        self.integrands, self.variables = integrands, variables
        self.inner = Integral(integrands, bindings[1:]) if variables[1:] else None
        self.program = Program([] if self.inner else integrands, self.variable)
        self.calls = {node.op for node in self.program.nodes if node.varies} & {"binder", "special"}
        self.is_elementary = not (self.inner or self.calls)
        mirrored = tuple(variable for variable, law in bindings if law != COUNTS)
        self.half = not self.is_sum and (
            any(
                all(parity(e, flipped) == 1 for e in integrands)
                for flipped in (variables[:1], mirrored)
            )
            or self.is_elementary
            and is_even(self.program.outputs)
        )
        self.sides = (1,) if self.half else (1, -1)

    @cached_property
    def piece(self) -> Piece | None:
        return Piece(self.program.outputs) if self.is_elementary else None

    @cached_property
    def trapezoid(self) -> Trapezoid | None:
        is_smooth = self.gaussian and self.piece and not self.piece.switch
        found = scaling(self.program.outputs) if is_smooth else None
        return Trapezoid(found, self.sides) if found else None

    @cached_property
    def series(self) -> Series:
        return Series(self.integrands, self.variables)

    @cached_property
    def features(self) -> list[Feature]:
        return features(self.integrands, self.variables)

    @cached_property
    def finder(self) -> BreakFinder:
        return BreakFinder(self.features, self.variable)

    @cached_property
    def slow(self) -> bool:
        return all(grows_slowly(e, self.variables, Facts()) for e in self.integrands)

    @cached_property
    def holds_density(self) -> bool:
        """Whether a sum or a plain integral varies in it, which is too dear to probe far out."""
        inner = [node for e in self.integrands for node in e.atoms(Expect)]
        return any(set(n.parts[1]) != {NORMAL} and depends(n, self.variables) for n in inner)

    @cached_property
    def always_real(self) -> bool:
        return all(feature.kind is not FeatureKind.BRANCH for feature in self.features)

    def __call__(
        self, k: Arithmetic, values: Values, bits: int, variant: int, floor: float = -inf
    ) -> list[Number]:
        if ENGINE.get() == PROOF_ONLY and self.grid:
            return [k.nan] * self.count
        if self.grid and (self.is_too_deep or ENGINE.get() != "mpmath"):
            if totals := self.grid.in_balls(values, bits, variant):
                doubt("inner integrals share one grid, whose error is estimated")
                return totals
            if self.is_too_deep:
                raise OutOfReach(_TOO_FINE)
        if self.is_sum:
            term = self.integrand(k, values, variant)
            return Summation(self.series, k, values, term, bits).total()
        scale = k.exact(1 + self.half)
        if self.gaussian:
            scale = scale / (k.pi() / k.half).sqrt()
        return [total * scale for total in self._totals(k, values, bits, variant, floor)]

    def _totals(
        self, k: Arithmetic, values: Values, bits: int, variant: int, floor: float
    ) -> list[Number]:
        engine, is_far = ENGINE.get(), False
        if self.piece and engine != "mpmath":
            if self.trapezoid and (totals := self.trapezoid.total(values, bits)):
                return totals
            budget = [_FEW_PANELS] if engine == PROOF_ONLY else []
            try:
                panelled = proof.Quadrature(self.piece, values, bits, self.gaussian, *budget)
                return panelled.total(self.sides, floor)
            except Unproved as failure:
                is_far = isinstance(failure, TooFar)
        if engine == PROOF_ONLY:
            return [k.nan] * self.count
        rule: type[Quadrature] = MpmathQuadrature
        if engine == "mpmath":
            reason = "the integrals are by mpmath.quad"
        elif is_far:
            rule, reason = Quadrature, "an integral has its mass too far out in the tail to enclose"
        elif self.inner or "binder" in self.calls:  # where each node is dear
            rule = Quadrature
            reason = _DOUBLE if self.is_double else "an integrand holds a root or a proximal map"
        else:
            reason = "an integrand has no proved bound, so its integral is by mpmath.quad"
        marks = self.finder.solved(k, values)
        mesh = Mesh(k, self.integrand(k, values, variant), marks, bits, self.gaussian, self.half)
        if self.finder.searched:
            mesh, panels, unseen = self.searched(mesh, marks, values)
        else:
            panels, unseen = mesh.panels(), -inf
        if not (self.slow or self.holds_density):
            _probe_tails(mesh, panels)
        totals = [k.widened(total, unseen) for total in rule(mesh, panels, variant).total()]
        doubt(reason)
        return totals

    def integrand(self, k: Arithmetic, values: Values, variant: int) -> Integrand:
        if inner := self.inner:
            return lambda w, weight, bits: [
                weight * v for v in inner(k, {**values, self.variable: w}, bits + 1, variant)
            ]
        at = self.program.bind(k, values)
        return lambda w, weight, bits: [weight * value for value in at(w)]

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
            tops = largest_bounds(panels)
            largest = max(p.unweighted for p in panels if min(abs(p.low), abs(p.high)) <= edge)
            unseen = (0 if -inf in tops else largest) + mesh.weight(edge)
            if unseen < min(tops) - mesh.bits + 4 or 2 * reach > _WIDEST_SEARCH:
                return mesh, panels, unseen
            reach = reach * 3 // 2


def _probe_tails(mesh: Mesh, panels: Sequence[Panel]) -> None:
    """exp(x**4/10**6) seems to die away under the Gaussian, and then outgrows it."""
    tops = largest_bounds(panels)
    for edge in (panels[-1].high, panels[0].low):
        heavy, places = [], []
        for shift in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128) if edge else ():
            try:
                sizes = mesh.sizes(edge << shift)
            except (Undefined, NoRoot):
                break
            weight = mesh.weight(edge << shift)
            heavy.append(
                any(s != -inf and s + weight > top for s, top in zip(sizes, tops, strict=True))
            )
            places += [edge << shift] if heavy[-1] else []
        if any(heavy[-1:]):
            raise mesh.unbounded(places[::-1])
        if any(heavy):
            raise OutOfReach(
                "The integrand has its mass too far out in the Gaussian's tail to locate."
            )


@lru_cache(maxsize=500)
def integral_of(nodes: tuple[Expect, ...]) -> Integral:
    return Integral([node.integrand for node in nodes], _present(nodes[0]))


def _present(node: Expect) -> list[Binding]:
    if not node.is_standard:
        raise InputError(
            f"{text(node)} has no value here: the laws of its variables are not known."
        )
    return [binding for binding in node.bindings if node.integrand.has(binding[0])] or [
        node.bindings[0]
    ]


@lru_cache(maxsize=5_000)
def dimensions(expr: sp.Basic, variables: tuple[sp.Symbol, ...] | None = None) -> int:
    """Of the integrals in it, or of those that must be taken anew as the variables change."""
    if variables is not None and not depends(expr, variables):
        return 0
    if isinstance(expr, Expect):
        return len(expr.variables) + dimensions(expr.integrand, expr.variables)
    if isinstance(expr, Integrated | Prox):
        return dimensions(expr.unfold(), variables)
    inside = expr.parts if isinstance(expr, Binder) else expr.args
    return max(
        (dimensions(part, None if isinstance(expr, Binder) else variables) for part in inside),
        default=0,
    )


def integrals(
    k: Arithmetic, nodes: tuple[Expect, ...], values: Values, accuracy: Accuracy
) -> list[Number]:
    try:
        return _kept(k, nodes, tuple(BallKey(values[name]) for name in inputs_of(nodes)), accuracy)
    except (Divergent, Undefined) as error:
        written = textwrap.shorten(text(nodes[0]), 90, placeholder="...)")
        if str(error).endswith("."):  # an inner mean has named itself
            raise
        raise type(error)(f"{written} {error}. Check the function.") from None


@kept
def _kept(
    k: Arithmetic, nodes: tuple[Expect, ...], inputs: tuple[BallKey, ...], accuracy: Accuracy
) -> list[Number]:
    """A search over a parameter meets the same state again and again."""
    values = {name: held.ball for name, held in zip(inputs_of(nodes), inputs, strict=True)}
    return integral_of(nodes)(k, values, accuracy.bits, accuracy.variant, accuracy.floor)


def companions(node: Expect, others: Iterable[Expect]) -> tuple[Expect, ...]:
    """The node, and those of the others that call one of its functions or powers."""
    calls = _calls(node)
    shared = [
        o for o in others if o != node and _present(o) == _present(node) and calls & _calls(o)
    ]
    return (node, *shared)


@lru_cache(maxsize=2_000)
def _calls(node: Expect) -> frozenset[sp.Expr]:
    parts = list(varying_parts(node.integrand, node.variables))
    return frozenset(p for p in parts if p.is_Function or isinstance(p, Binder)) | {
        p.base for p in parts if p.is_Pow and p.base.is_Add
    }
