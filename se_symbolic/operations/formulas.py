"""The public functions that give formulas."""

from typing import Any

import sympy as sp

import se_symbolic.output.derivations  # noqa: F401  (how its results print)
from se_symbolic.errors import InputError
from se_symbolic.expressions.symbols import NORMALS
from se_symbolic.models.derivation import Derivation, derivation
from se_symbolic.models.model import Model
from se_symbolic.operations.entry import operation
from se_symbolic.operations.models import changed
from se_symbolic.output.problem_files import problem_file
from se_symbolic.output.recursions import compact_block, derivation_latex
from se_symbolic.output.typeset import ARTICLE, block_latex, document
from se_symbolic.output.widths import points
from se_symbolic.syntax.tex import Tex
from se_symbolic.systems.notation import notation_of
from se_symbolic.systems.system import System


@operation
def derive(
    model: Model,
    *,
    explain: bool = False,
    as_custom: bool = False,
    with_potential: bool = False,
    **changes: Any,
) -> Any:
    """The derivatives, jumps, divergence-free versions and recursion, closed where they can be.

    `explain` adds the derivation, and `with_potential` the potential. `as_custom` gives instead the
    text of a problem file with the model's equations, to copy and change. Here and in every
    function of a model, keys such as `parameters=` and `start=` change it for this call.

    >>> se.derive(se.recursion(f="tanh(x)", g="sign(x)"))["div_g"]
    sqrt(2)/(sqrt(pi)*sigma)
    """
    model = _shown(changed(model, changes), with_potential)
    return problem_file(model) if as_custom else derivation(model, explain)


def _shown(model: Model, with_potential: bool) -> Model:
    """A noise of 0 stays a symbol in formulas, and then the potential has one."""
    if with_potential and model.potential and model.potential.is_infinite:
        raise InputError("The potential is infinite, as observations are exact. Add some noise.")
    return model.with_potential() if with_potential else model


@operation
def latex(
    what: Any,
    *,
    every_line: bool = False,
    width: Any = None,
    standalone: bool = False,
    explain: bool = False,
    with_potential: bool = False,
    **changes: Any,
) -> str:
    r"""LaTeX for a model, or for a result of `derive`, `expect` or `stein`.

    A recursion is stated in the fewest equations, or with `every_line`. Lines break at `width`:
    "column", "page" or a length such as "8.6cm". `standalone` gives a whole document. A SymPy
    expression is typeset inline.

    >>> print(se.latex(2 * se.Phi(-1 / se.tau)))
    2 \Phi(-1/\tau)
    """
    room = ARTICLE if width is None else points(width)
    if isinstance(what, sp.Basic):
        names = sorted(what.free_symbols - set(NORMALS), key=str)
        body = Tex(notation_of(System(()), names, changes.get("notation")))(what)
        return document(rf"\[{body}\]", room) if standalone else body
    if not isinstance(what, Model):
        from se_symbolic.numerics.expectations import Expectation, Stein  # slow to import
        from se_symbolic.output.expectations import expectation_latex

        if isinstance(what, Expectation | Stein):
            body = expectation_latex(what, room)
            return document(body, room) if standalone else body
    is_derived = isinstance(what, Derivation)
    model = _shown(changed(what.model if is_derived else what, changes), with_potential)
    explain = explain or is_derived and what.is_explained
    if every_line or explain:
        body = derivation_latex(derivation(model, explain), room)
    else:
        body = block_latex(compact_block(model), room)
    return document(body, room) if standalone else body
