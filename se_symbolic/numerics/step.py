"""One step of a model at high precision, degenerate states included."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from math import inf

import mpmath
import sympy as sp
from flint import arb

from se_symbolic.errors import ComputationError
from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.expectation import FINITE_MEANS
from se_symbolic.expressions.symbols import t
from se_symbolic.laws.protocol import Requirement
from se_symbolic.models.keys import KEYS_WITH_VALUES, reserved_names
from se_symbolic.models.model import Model
from se_symbolic.numerics.arithmetic import Number, arithmetic
from se_symbolic.numerics.doubts import doubt
from se_symbolic.numerics.evaluator import Evaluator, Inputs
from se_symbolic.numerics.failures import Undefined
from se_symbolic.numerics.formulas import Known, inputs_to
from se_symbolic.numerics.inlining import computable
from se_symbolic.numerics.precision import Accuracy, estimate, is_signed, limit_of
from se_symbolic.numerics.program import Program, program
from se_symbolic.systems.derivation import DerivedLines, to_compute
from se_symbolic.systems.domain import edge, in_the_state, inward
from se_symbolic.systems.parameters import require_values
from se_symbolic.systems.system import EPSILON, Domain, Line, Role

BallRow = dict[sp.Symbol, Number | None]  # None is infinite, or not computed
LARGEST = 10**300
_LARGEST_BALL = arb(LARGEST)
_STATE_SLACK = 8  # bits by which a state that is handed on may be off, and so past an edge


class OutsideDomain(ComputationError):
    pass


class Step:
    """A model's equations, compiled. Parameters in `varied` stay inputs."""

    def __init__(self, model: Model, varied: Collection[sp.Symbol] = ()) -> None:
        self.model = model = model.freeing(varied).evaluated()
        self.system, self.facts = system, facts = model.system()
        self._lines = DerivedLines(system, facts, partial(to_compute, system))
        results = self._lines.results
        self.roots = system.roots
        # They still hold the roots, and what is only shown.
        self.derived = dict(model.values) | {
            q.symbol: q.computed_as or results[q.symbol].expr for q in system.equations
        }
        assumed = [*system.generic, *[c for found in results.values() for c in found.conditions]]
        self.doubts = [FINITE_MEANS.doubt] if FINITE_MEANS in assumed else []
        self.requirements = [
            *system.requirements,
            *[(c, f"The formulas need {c}.") for c in assumed if c != FINITE_MEANS],
        ]
        self.following = {q.symbol: q.next for q in system.having(Role.STATE, Role.CARRIED)}
        self.state = list(self.following)
        quantities = system.quantities
        self.variances = {s for s, q in quantities.items() if q.domain is Domain.VARIANCE}
        self.sizes = {s for s, q in quantities.items() if q.domain is not Domain.REAL}
        # With a way inward of its own, a model takes every edge as a limit, and checks its sizes.
        self.strict = self.variances if system.inward is None else self.sizes
        self._positive = self.variances | {self.following[s] for s in self.strict & set(self.state)}
        self.k = arithmetic()

        self.inputs = inputs_to(self.derived)
        used = self.inputs | sp.Tuple(*system.start.values()).free_symbols
        keys = KEYS_WITH_VALUES.keys() & model.settings.keys()
        names = [*reserved_names(model.family, model.field), *system.names]
        require_values(used & set(model.parameters) - {*varied, *model.values}, names, keys)

        # log2 of the least variance that a constant sets, as a deviation or as its reciprocal.
        constants = atoms(sp.Tuple(*self.derived.values()), sp.Rational) - {0}
        sizes = [abs(int(n.p).bit_length() - int(n.q).bit_length()) for n in constants]
        self.smallest = -2 * max(sizes, default=0)

    def derived_after(self, lines: Sequence[Line]) -> dict[sp.Symbol, sp.Expr]:
        """The formulas of further lines, in the form of `derived`."""
        found = self._lines.after(lines)
        return {name: found[name].expr for name in found if name not in self.derived}

    @cached_property
    def formulas(self) -> dict[sp.Symbol, sp.Expr]:
        return {name: computable(expr, self.roots) for name, expr in self.derived.items()}

    @cached_property
    def evaluator(self) -> Evaluator:
        handed_on = () if self.system.inward else self.following.values()
        return Evaluator(self.formulas, vital={*self._positive, *handed_on})

    @cached_property
    def domain(self) -> list[Requirement]:
        return in_the_state(self.system, self.formulas) + self._of_means

    @cached_property
    def _of_means(self) -> list[Requirement]:
        """Where the means exist, as E(abs(W)**v) does for v > -1. No limit is taken there."""
        moving = [t, *self.system.quantities, *self.roots]
        return [
            (self.system.without_roots(c), why)
            for c, why in self.requirements
            if (gap := edge(c)) is not None and c.has(*moving) and -1 in self.facts.possible(gap)
        ]

    @cached_property
    def _inward(self) -> Program:
        gaps = [edge(c) for c, _ in self.domain if c.free_symbols.isdisjoint(self.formulas)]
        moved = self.system.inward or inward(self.state, [gap for gap in gaps if gap is not None])
        return Program([moved[name] for name in self.state])

    def start(self, parameters: Known) -> Known:
        values = program(tuple(self.system.start.values()))(self.k, parameters)
        return parameters | dict(zip(self.state, values, strict=True))

    def carried(self, state: Known) -> Known:
        """What is carried beside the state, computed from it."""
        formulas = {q.symbol: q.computed_as for q in self.system.having(Role.CARRIED)}
        return dict(zip(formulas, program(tuple(formulas.values()))(self.k, state), strict=True))

    def status(self, values: Mapping[sp.Symbol, Number]) -> str:
        """Whether a variance, or a variable of the state, has left the range."""
        for name, value in values.items():
            is_size = name in self.sizes and self.system.quantities[name].role is not Role.CARRIED
            if (is_size or name in self.state) and abs(value) - _LARGEST_BALL > 0:
                return "diverged"
            is_tiny = is_size and abs(value) * _LARGEST_BALL - self.k.one < 0
            if is_tiny and (name in self.variances or value > 0):
                return "collapsed"
        return "ok"

    def row(self, inputs: Inputs, names: Collection[sp.Symbol], accuracy: Accuracy) -> BallRow:
        """The named values, as far as the first variance that is out of range."""

        def goes_on(name: sp.Symbol, known: Known) -> bool:
            self._check_domain(known, name)
            if name not in self.variances:
                return True
            return known[name] > 0 and self.status({name: known[name]}) == "ok"

        doubt(*self.doubts)
        wanted = {*names, *self.variances, *self._bounded}
        with self.k.precision(accuracy.bits):
            state = inputs()
            slack = self.k.widened(self.k.one, _STATE_SLACK - accuracy.bits)
            self._check_domain(state | {name: state[name] * slack for name in self.state})
        failure = None
        if all(is_signed(state[name]) for name in self.state if name in self.strict):
            try:
                known = self.evaluator.settled(inputs, wanted, accuracy, goes_on)
            except Undefined as error:
                if len(self.state) == 1 and self.variances:
                    raise
                failure = error  # as at a gain of 0
            else:
                self.check_signs(known)
                if not any(known[name].is_zero() for name in self.variances & known.keys()):
                    return {name: known.get(name) for name in wanted}
        sizes = [self.k.middle(x) for x in state.values() if is_signed(x)]
        try:
            return self._limit(inputs, wanted, accuracy, int(min([0, *sizes])) + self.smallest)
        except ComputationError as error:
            raise failure or error from None

    @cached_property
    def _bounded(self) -> set[sp.Symbol]:
        return sp.Tuple(*[c for c, _ in self.domain]).free_symbols & self.formulas.keys()

    @cached_property
    def _tests(self) -> dict[sp.Symbol | None, list[tuple[Program, bool, str]]]:
        """What is negative where each condition fails, and whether 0 fails too, under the last
        quantity that it needs."""
        tests: dict[sp.Symbol | None, list[tuple[Program, bool, str]]] = {}
        for condition, why in self.domain:
            last = next((name for name in reversed(self.formulas) if condition.has(name)), None)
            if (gap := edge(condition)) is None:
                gap = sp.Piecewise((0, condition), (-1, True), evaluate=False)
            is_strict = (condition, why) in self._of_means and condition.rel_op in ("<", ">")
            tests.setdefault(last, []).append((Program([gap]), is_strict, why))
        return tests

    def _check_domain(self, known: Known, last: sp.Symbol | None = None) -> None:
        for gap, is_strict, why in self._tests.get(last, ()):
            (room,) = gap(self.k, known)
            if room < 0 or is_strict and not room > 0:
                raise OutsideDomain(f"The recursion leaves its domain. {why}")

    def check_signs(self, known: Known) -> None:
        """A variance may pass for 0 only if it is surely out of range."""
        for name in self._positive & known.keys():
            if known[name] < 0:
                raise Undefined(f"The variance {name} is negative here. Check the functions.")
            if not known[name] > 0 and self.k.size(known[name]) > -LARGEST.bit_length():
                raise ComputationError(
                    f"{name} cancels to less than 1e{int(self.k.size(known[name]) * 0.30103)}, and "
                    "none of its digits could be established. Ask for fewer steps."
                )

    def _limit(
        self, inputs: Inputs, wanted: set[sp.Symbol], accuracy: Accuracy, scale: int
    ) -> BallRow:
        """From far nearer the edge than 2**scale, with no variance left at exactly 0."""
        if accuracy.once:
            raise Undefined("The state cannot be told from an edge of its domain.")
        doubt("a state on an edge of its domain is taken as a limit, from two points near it")
        floors = self.sizes - set(self.state)
        floored: set[sp.Symbol] = set()

        def near(depth: int) -> Known:
            epsilon = self.k.exact(1, scale - depth)

            def moved() -> Known:
                known = inputs()
                return known | dict(
                    zip(self.state, self._inward(self.k, {**known, EPSILON: epsilon}), strict=True)
                )

            def goes_on(name: sp.Symbol, known: Known) -> bool:
                self._check_domain(known, name)
                if name in floored:
                    known[name] = epsilon
                return name not in floors or known[name] > 0

            while True:
                known = self.evaluator.settled(moved, wanted, accuracy, goes_on)
                vanishing = {name for name in floors & known.keys() if not known[name] > 0}
                self.check_signs({name: known[name] for name in vanishing})
                if not vanishing:
                    return known
                floored.update(vanishing)

        far, close = near(2 * accuracy.bits + 16), near(2 * accuracy.bits + 80)
        row: BallRow = {}
        for name in wanted:
            limit = limit_of(estimate(self.k, far[name]), estimate(self.k, close[name]))
            with self.k.precision(2 * accuracy.bits):
                row[name] = limit and self.k.widened(
                    self.k.from_mpf(limit.value), mpmath.mag(limit.error) if limit.error else -inf
                )
        return row
