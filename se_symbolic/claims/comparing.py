"""Two formulas side by side at a point, in balls."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import ceil, log2

import numpy as np
import sympy as sp

from se_symbolic import limits
from se_symbolic.claims.points import PointKind, Sample, columns
from se_symbolic.claims.reference import Reference
from se_symbolic.errors import ComputationError
from se_symbolic.expressions.constants import takes_integral
from se_symbolic.expressions.switches import If, with_ifs
from se_symbolic.numerics.doubts import doubt
from se_symbolic.numerics.evaluator import Evaluator
from se_symbolic.numerics.failures import Divergent, Undefined
from se_symbolic.numerics.formulas import Known
from se_symbolic.numerics.precision import Accuracy, Estimate, estimate, is_signed, lacking
from se_symbolic.numerics.program import program
from se_symbolic.numerics.vectorised import Vectorised

_TRUTH, _CLAIM = sp.Dummy("the true value"), sp.Dummy("the claim")
_GAP = sp.Dummy("the difference")
_GUARD_BITS, _RETRY_BITS = 8, 24  # past those compared: at first, and to confirm a mismatch
_EXTRA_BITS = (2_000, 300, 128)  # spent on cancellation before a point is left, by dimensions
_GAP_BITS = 40  # enough for the digits of it that are shown
_GAMMA_DIGITS = 300  # mpmath takes seconds to prepare Gamma for 1,000


@dataclass(frozen=True)
class Evaluation:
    """`true` is None where a mean diverges, and `claimed` where the claim has no real value.
    `gap` is the true value less the claim, where both have one and they differ. At an `excused`
    point neither the claim nor our general formula has a value, and that counts as a match."""

    point: Sample
    matches: bool
    true: Estimate | None
    claimed: Estimate | None
    gap: Estimate | None = None
    excused: bool = False


class Comparison:
    """`gaps` are forms of the truth less the claim. The last one without an integral is evaluated
    for itself, until it has a sign or the limit on digits is reached."""

    def __init__(
        self,
        reference: Reference,
        truth: sp.Expr,
        claim: sp.Expr,
        jumps: bool = True,
        gaps: Sequence[sp.Expr] = (),
    ) -> None:
        self.reference, self.jumps = reference, jumps
        self.formulas = self._formulas({_TRUTH: truth, _CLAIM: claim})
        self.truth, self.claim = self.formulas[_TRUTH], self.formulas[_CLAIM]
        needed = sp.Tuple(*self.formulas.values()).free_symbols
        self.variables = [variable for variable in reference.variables if variable in needed]
        self.evaluator = Evaluator(self.formulas, most_extra=_EXTRA_BITS)
        self._sides = {
            name: Evaluator(self._formulas({name: self.formulas[name]}), most_extra=_EXTRA_BITS)
            for name in (_TRUTH, _CLAIM)
        }
        forms = (self._formulas({_GAP: gap}) for gap in reversed(gaps))
        closed = next((f for f in forms if not takes_integral(sp.Tuple(*f.values()))), None)
        self._gap: Evaluator | None = None
        if closed:
            has_gamma = sp.Tuple(*closed.values()).has(sp.gamma)
            most = _bits(_GAMMA_DIGITS if has_gamma else limits.DIGITS)
            self._gap = Evaluator(closed, most_extra=(most, most, most))

    def _formulas(self, exprs: dict[sp.Symbol, sp.Expr]) -> dict[sp.Symbol, sp.Expr]:
        exprs = {name: self.reference.without_roots(expr) for name, expr in exprs.items()}
        return self.reference.needed_for(exprs.values(), self.jumps) | exprs

    @property
    def dimensions(self) -> int:
        """Of its integrals. Tables of effort end at 2."""
        return min(self.evaluator.formulas.dimensions, 2)

    def guards(self, of_claim: bool = False) -> list[sp.Expr]:
        """The expressions whose signs choose between formulas."""
        chosen = [self.formulas[_CLAIM]] if of_claim else self.formulas.values()
        forms = [with_ifs(expr, tuple(expr.free_symbols)) for expr in chosen]
        return sorted(
            {node.args[0] for form in forms for node in form.atoms(If)}, key=sp.default_sort_key
        )

    def signs(self, guards: list[sp.Expr], points: list[Sample]) -> np.ndarray:
        """Of each guard at each point, roughly."""
        if not guards or not points:
            return np.zeros((len(guards), len(points)))
        names = {sp.Dummy(): guard for guard in guards}
        table = columns([point.values for point in points], points[0].values)
        wanted = sp.Tuple(*guards).free_symbols - table.keys()
        formulas = (self.formulas if wanted else {}) | names
        table[sp.Dummy()] = np.zeros(len(points))  # gives the shape, if there is no variable
        return np.nan_to_num(np.sign(Vectorised(formulas).plain(table, list(names))))

    def at(self, point: Sample, digits: int) -> Evaluation | None:
        """None where the truth is undefined, or the digits are out of reach."""
        bits = _bits(digits)
        trial = self._once(point, Accuracy(bits + _GUARD_BITS), bits)
        if trial and not trial.matches:  # a mismatch must survive more bits and other nodes
            return self._once(point, Accuracy(bits + _RETRY_BITS, 1), bits)
        if trial and self._gap:
            with suppress(ComputationError):
                gap = _value(self._gap, _GAP, point, Accuracy(_GAP_BITS))
                if gap.value and gap.error < abs(gap.value) / 2**_GAP_BITS:
                    return replace(trial, matches=False, gap=gap)
        return trial

    def true(self, point: Sample, digits: int) -> Estimate | None:
        return self._alone(_TRUTH, point, digits)

    def claimed(self, point: Sample, digits: int) -> Estimate | None:
        return self._alone(_CLAIM, point, digits)

    def _alone(self, side: sp.Symbol, point: Sample, digits: int) -> Estimate | None:
        with suppress(ComputationError):
            return _value(self._sides[side], side, point, Accuracy(_bits(digits)))
        return None

    def _once(self, point: Sample, accuracy: Accuracy, bits: int) -> Evaluation | None:
        k = self.evaluator.k
        try:
            known = _settled(self.evaluator, [_TRUTH, _CLAIM], point, accuracy)
        except (Undefined, Divergent):
            return self._one_sided(point, accuracy) if point.kind is not PointKind.EXTREME else None
        except ComputationError:
            return None
        true, claimed = known[_TRUTH], known[_CLAIM]
        with k.precision(2 * accuracy.bits):
            gap = true - claimed
            apart = is_signed(gap) and k.middle(gap) > max(k.error(gap) + 2, k.size(true) - bits)
        sharp = [lacking(k, x, bits) <= 0 for x in (true, claimed)]
        if not apart and not all(sharp) and not (true.is_zero() or claimed.is_zero()):
            return None
        found = estimate(k, gap) if apart else None
        return Evaluation(point, not apart, estimate(k, true), estimate(k, claimed), found)

    def _one_sided(self, point: Sample, accuracy: Accuracy) -> Evaluation | None:
        """A mismatch, if just one side has a finite value."""
        values: dict[sp.Symbol, Estimate | None] = {}
        for name, evaluator in self._sides.items():
            try:
                values[name] = _value(evaluator, name, point, accuracy)
            except (Divergent, Undefined) as error:
                if name == _TRUTH and isinstance(error, Undefined):
                    return None
                if isinstance(error, Divergent):
                    doubt("that a mean diverges rests on probes")
                values[name] = None
            except ComputationError:
                return None
        true, claimed = values[_TRUTH], values[_CLAIM]
        return Evaluation(point, False, true, claimed) if bool(true) != bool(claimed) else None


def _bits(digits: int) -> int:
    return ceil(digits * log2(10)) + 2


def _settled(
    evaluator: Evaluator, wanted: list[sp.Symbol], point: Sample, accuracy: Accuracy
) -> Known:
    exact = program(tuple(point.values.values()))
    return evaluator.settled(
        lambda: dict(zip(point.values, exact(evaluator.k, {}), strict=True)), wanted, accuracy
    )


def _value(evaluator: Evaluator, name: sp.Symbol, point: Sample, accuracy: Accuracy) -> Estimate:
    return estimate(evaluator.k, _settled(evaluator, [name], point, accuracy)[name])
