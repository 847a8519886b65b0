"""What every public function does on the way in and out."""

import traceback
from collections.abc import Callable
from functools import wraps

from se_symbolic.errors import InputError
from se_symbolic.threads import Arguments, Outcome, exclusive

# SymPy has no exceptions of its own for what it cannot express, so these go by who raises them.
# From anywhere else an exception is a fault of ours, and must not pass for a refusal.
_COMPLEX_ORDER = "Values that are not real have no order. Compare moduli, or real parts."
_INEXPRESSIBLE = {
    "Piecewise._eval_rewrite_as_ITE": "A condition stands inside a condition. Use And and Or.",
    "MinMaxBase._new_args_filter": _COMPLEX_ORDER,
    "_Inequality.__new__": _COMPLEX_ORDER,
}


def operation(function: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """It takes its turn among threads, and refuses a formula that SymPy cannot express."""

    @wraps(function)
    def guarded(*args: Arguments.args, **named: Arguments.kwargs) -> Outcome:
        try:
            return function(*args, **named)
        except (TypeError, ValueError) as error:
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            if reason := _INEXPRESSIBLE.get(frame.f_code.co_qualname):
                raise InputError(reason) from error
            raise

    return exclusive(guarded)
