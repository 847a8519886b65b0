"""Two formulas side by side at a point, in balls."""

from dataclasses import dataclass
from math import ceil, log2

import numpy as np
import sympy as sp

from se_symbolic.claims.points import Sample
from se_symbolic.claims.reference import Reference
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.switches import If, with_ifs
from se_symbolic.models.system import slot
from se_symbolic.numerics.evaluator import Evaluator, Inputs
from se_symbolic.numerics.mesh import Divergent, Undefined
from se_symbolic.numerics.precision import Accuracy, Estimate, estimate, is_signed, lacking
from se_symbolic.numerics.program import program
from se_symbolic.numerics.vectorised import Vectorised

_TRUTH, _CLAIM = sp.Dummy("the true value"), sp.Dummy("the claim")


@dataclass(frozen=True)
class Evaluation:
    """`claimed` is None where the claim has no real value."""

    point: Sample
    matches: bool
    true: Estimate
    claimed: Estimate | None


class Comparison:
    def __init__(
        self, reference: Reference, truth: sp.Expr, claim: sp.Expr, jumps: bool = True
    ) -> None:
        sides = {_TRUTH: reference.in_slots(truth), _CLAIM: reference.in_slots(claim)}
        needed, formulas = sides[_TRUTH].free_symbols | sides[_CLAIM].free_symbols, {}
        for name, formula in reversed(reference.equations(jumps).items()):
            if slot(name) in needed:
                formulas[slot(name)] = reference.in_slots(formula)
                needed |= formulas[slot(name)].free_symbols
        self.formulas = dict(reversed(formulas.items())) | sides
        self.variables = [variable for variable in reference.variables if variable in needed]
        self.evaluator = Evaluator(self.formulas)
        self.evaluator.most_extra = min(
            self.evaluator.most_extra, 2_000 if not self.dimensions else 300
        )

    @property
    def dimensions(self) -> int:
        return self.evaluator.formulas.dimensions

    def guards(self, of_claim: bool = False) -> list[sp.Expr]:
        """The expressions whose signs choose between formulas."""
        chosen = [self.formulas[_CLAIM]] if of_claim else self.formulas.values()
        forms = [with_ifs(expr, tuple(expr.free_symbols)) for expr in chosen]
        return sorted(
            {node.args[0] for form in forms for node in form.atoms(If)}, key=sp.default_sort_key
        )

    def signs(self, guards: list[sp.Expr], points: list[Sample]) -> np.ndarray:
        """Of each guard at each point, roughly."""
        if not guards:
            return np.zeros((0, len(points)))
        names = {sp.Dummy(): guard for guard in guards}
        table = {
            v: np.array([point.values[v] for point in points], float) for v in points[0].values
        }
        wanted = sp.Tuple(*guards).free_symbols - table.keys()
        formulas = (self.formulas if wanted else {}) | names
        return np.nan_to_num(
            np.sign(
                Vectorised(formulas).plain(
                    {sp.Dummy(): np.zeros(len(points)), **table}, list(names)
                )
            )
        )

    def at(self, point: Sample, digits: int) -> Evaluation | None:
        """None where the truth is undefined, or the digits are out of reach."""
        bits = ceil(digits * log2(10)) + 2
        first = self._once(point, Accuracy(bits + 8), bits)
        # A mismatch must survive more bits and other nodes.
        return (
            first
            if first is None or first.matches
            else self._once(point, Accuracy(bits + 24, 1), bits)
        )

    def _once(self, point: Sample, accuracy: Accuracy, bits: int) -> Evaluation | None:
        k, exact = self.evaluator.k, program(tuple(point.values.values()))

        def inputs() -> dict[sp.Expr, object]:
            return dict(zip(point.values, exact(k, {}), strict=True))

        try:
            known = self.evaluator.settled(inputs, [_TRUTH, _CLAIM], accuracy)
        except (Undefined, Divergent):
            return (
                self._undefined(point, inputs, accuracy)
                if point.kind == "moderate" or not point.values
                else None
            )
        except ComputationError:
            return None
        true, claimed = known[_TRUTH], known[_CLAIM]
        with k.precision(2 * accuracy.bits):
            gap = true - claimed
            apart = is_signed(gap) and k.middle(gap) > max(k.error(gap) + 2, k.size(true) - bits)
        sharp = [lacking(k, x, bits) <= 0 for x in (true, claimed)]
        if not apart and not all(sharp) and not (true.is_zero() or claimed.is_zero()):
            return None
        return Evaluation(point, not apart, estimate(k, true), estimate(k, claimed))

    def _undefined(self, point: Sample, inputs: Inputs, accuracy: Accuracy) -> Evaluation | None:
        try:
            true = self.evaluator.settled(inputs, [_TRUTH], accuracy)[_TRUTH]
        except ComputationError:
            return None
        return Evaluation(point, False, estimate(self.evaluator.k, true), None)
