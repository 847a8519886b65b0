"""One step of a model at high precision, degenerate states included."""

from collections.abc import Collection, Mapping
from math import inf

import mpmath
import sympy as sp

from se_symbolic.errors import ComputationError
from se_symbolic.models.derivation import derived_equations
from se_symbolic.models.model import Model
from se_symbolic.models.parameters import require_values
from se_symbolic.models.problems import reserved_names
from se_symbolic.models.system import EPSILON, in_slots, slot
from se_symbolic.numerics.arithmetic import Number
from se_symbolic.numerics.evaluator import Evaluator, Inputs
from se_symbolic.numerics.formulas import Known
from se_symbolic.numerics.mesh import Undefined
from se_symbolic.numerics.precision import Accuracy, estimate, is_signed, limit_of
from se_symbolic.numerics.program import Program, program

BallRow = dict[str, Number | None]  # None is infinite, or not computed
LARGEST = 10**300


class Step:
    """A model's equations, compiled. Parameters in `varied` stay inputs."""

    def __init__(self, model: Model, varied: Collection[sp.Symbol] = ()) -> None:
        self.model = model.freeing(varied).evaluated()
        self.system, facts = self.model.system()
        system, results = self.system, derived_equations(self.system, facts)
        self.formulas = {
            slot(e.name): in_slots(e.computed_as or results[e.name].expr) for e in system.equations
        }
        self.requirements = [*system.requirements] + [
            (c, f"The formulas need {c}.") for found in results.values() for c in found.conditions
        ]
        self.evaluator = Evaluator(self.formulas)
        self.k = self.evaluator.k
        used = self.evaluator.formulas.inputs.union(
            *[v.free_symbols for v in system.start.values()]
        )
        require_values(used & set(self.model.parameters) - set(varied), reserved_names(model.kind))
        self.state = [slot(name) for name in system.start]
        self.variances = {slot(name) for name in system.variances}
        self.sizes = {
            name for name in self.state if name in self.variances or name.name in system.carried
        }
        self.evaluator.vital = self.variances | {slot(f"{name.name}_next") for name in self.sizes}
        self._start = Program(list(system.start.values()))
        self._inward = Program([system.inward[name] for name in system.start])
        constants = [abs(n) for e in self.formulas.values() for n in e.atoms(sp.Rational) if n]
        self.smallest = min(
            [0, *[int(n.p).bit_length() - int(n.q).bit_length() for n in constants]]
        )

    def start(self, parameters: Known) -> Known:
        return parameters | dict(zip(self.state, self._start(self.k, parameters), strict=True))

    def carried(self, state: Known) -> Known:
        """What is carried beside the state, computed from it."""
        found = program(tuple(self.system.carried.values()))(self.k, state)
        return dict(zip(map(slot, self.system.carried), found, strict=True))

    def status(self, values: Mapping[sp.Symbol, Number]) -> str:
        """Whether a variance has left the range."""
        large = self.k.exact(LARGEST)
        for name in self.variances & values.keys():
            if values[name] - large > 0:
                return "diverged"
            if abs(values[name]) * large - self.k.one < 0:
                return "collapsed"
        return "ok"

    def row(self, inputs: Inputs, names: Collection[str], accuracy: Accuracy) -> BallRow:
        """The named values, as far as the first variance that is out of range."""

        def goes_on(name: sp.Symbol, known: Known) -> bool:
            return (
                name not in self.variances
                or known[name] > 0
                and self.status({name: known[name]}) == "ok"
            )

        wanted = {*map(slot, names), *self.variances}
        with self.k.precision(accuracy.bits):
            state = inputs()
        failure = None
        if all(is_signed(state[name]) for name in self.state if name in self.sizes):
            try:
                known = self.evaluator.settled(inputs, wanted, accuracy, goes_on)
            except Undefined as error:
                if not self.system.carried:
                    raise
                failure = error  # as at a gain of 0
            else:
                self.check_signs(known)
                if not any(known[name].is_zero() for name in self.variances & known.keys()):
                    return {name.name: known.get(name) for name in wanted}
        sizes = [self.k.middle(x) for x in state.values() if is_signed(x)]
        try:
            return self._limit(inputs, wanted, accuracy, int(min([0, *sizes])) + self.smallest)
        except ComputationError as error:
            raise failure or error from None

    def check_signs(self, known: Known) -> None:
        """A variance may pass for 0 only if it is surely out of range."""
        for name in self.evaluator.vital & known.keys():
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
        floored: set[sp.Symbol] = set()

        def near(depth: int) -> Known:
            epsilon = self.k.exact(1, scale - depth)

            def moved() -> Known:
                known = inputs()
                return known | dict(
                    zip(self.state, self._inward(self.k, {**known, EPSILON: epsilon}), strict=True)
                )

            def goes_on(name: sp.Symbol, known: Known) -> bool:
                if name in floored:
                    known[name] = epsilon
                return name not in self.variances or known[name] > 0

            while True:
                known = self.evaluator.settled(moved, wanted, accuracy, goes_on)
                vanishing = {name for name in self.variances & known.keys() if not known[name] > 0}
                self.check_signs({name: known[name] for name in vanishing})
                if not vanishing:
                    return known
                floored.update(vanishing)

        far, close = near(2 * accuracy.bits + 16), near(2 * accuracy.bits + 80)
        row: BallRow = {}
        for name in wanted:
            limit = limit_of(estimate(self.k, far[name]), estimate(self.k, close[name]))
            with self.k.precision(2 * accuracy.bits):
                row[name.name] = limit and self.k.widened(
                    self.k.from_mpf(limit.value), mpmath.mag(limit.error) if limit.error else -inf
                )
        return row
