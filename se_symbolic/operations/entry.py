"""What every public function does on the way in and out."""

import traceback
from collections.abc import Callable
from functools import wraps

from se_symbolic.errors import ComputationError, Error
from se_symbolic.threads import Arguments, Outcome, exclusive


def operation(function: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """It takes its turn among threads, and a formula that SymPy cannot build is our error."""

    @wraps(function)
    def guarded(*args: Arguments.args, **named: Arguments.kwargs) -> Outcome:
        try:
            return function(*args, **named)
        except (TypeError, ValueError, KeyError) as error:
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            if isinstance(error, Error) or not frame.f_globals["__name__"].startswith("sympy."):
                raise
            raise ComputationError(
                f"SymPy cannot build one of the formulas: {' '.join(str(error).split())[:120]}. "
                "Look for a comparison of complex values, or a condition inside a condition."
            ) from error

    return exclusive(guarded)
