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

Row = dict[str, Number | None]  # None is infinite, or not computed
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
        self._start = Program(list(system.start.values()))
        self._inward = Program([system.inward[name] for name in system.start])
        constants = [abs(n) for e in self.formulas.values() for n in e.atoms(sp.Rational) if n]
        self.smallest = min(
            [0, *[int(n.p).bit_length() - int(n.q).bit_length() for n in constants]]
        )

    def start(self, parameters: Known) -> Known:
        return dict(zip(self.state, self._start(self.k, parameters), strict=True))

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

    def row(
        self, inputs: Inputs, names: Collection[str], accuracy: Accuracy, ranged: bool = False
    ) -> Row:
        """The named values. With `ranged`, nothing is computed past a variance out of range."""

        def goes_on(name: sp.Symbol, known: Known) -> bool:
            if name not in self.variances:
                return True
            return known[name] > 0 and not (ranged and self.status({name: known[name]}) != "ok")

        wanted = {*map(slot, names), *self.variances}
        with self.k.precision(accuracy.bits):
            state = inputs()
        failure = None
        if all(
            is_signed(state[name])
            for name in self.state
            if name in self.variances or name.name in self.system.carried
        ):
            try:
                known = self.evaluator.settled(inputs, wanted, accuracy, goes_on)
                if all(known[name] > 0 for name in self.variances & known.keys()):
                    return {name.name: known.get(name) for name in wanted}
            except Undefined as error:
                if all(is_signed(state[name]) for name in self.state) and not self.system.carried:
                    raise
                failure = error
        try:
            return self._limit(inputs, wanted, accuracy)
        except ComputationError as error:
            raise failure or error from None

    def _limit(self, inputs: Inputs, wanted: set[sp.Symbol], accuracy: Accuracy) -> Row:
        """From just inside the domain, with each variance that still vanishes made just positive."""
        floored: set[sp.Symbol] = set()

        def near(depth: int) -> Known:
            epsilon = self.k.exact(1, self.smallest - depth)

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
                for name in vanishing:
                    if known[name] < 0:
                        raise Undefined(
                            f"The variance {name} is negative here. Check the functions."
                        )
                if not vanishing:
                    return known
                floored.update(vanishing)

        far, close = near(2 * accuracy.bits + 16), near(2 * accuracy.bits + 80)
        row: Row = {}
        for name in wanted:
            limit = limit_of(estimate(self.k, far[name]), estimate(self.k, close[name]))
            with self.k.precision(2 * accuracy.bits):
                row[name.name] = limit and self.k.widened(
                    self.k.from_mpf(limit.value), mpmath.mag(limit.error) if limit.error else -inf
                )
        return row
