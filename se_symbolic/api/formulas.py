"""The public functions that give formulas."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from se_symbolic.api.models import changed
from se_symbolic.claims import checking
from se_symbolic.claims.checking import Check
from se_symbolic.errors import InputError
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.symbols import NORMALS, x, y, z
from se_symbolic.models.derivation import Derivation, derivation
from se_symbolic.models.gaussian_problem import read_gaussian_problem
from se_symbolic.models.model import Model
from se_symbolic.numerics import expectations
from se_symbolic.numerics.doubts import using
from se_symbolic.numerics.expectations import Expectation, Stein
from se_symbolic.numerics.functions import formula_function, model_functions
from se_symbolic.numerics.precision import digits_asked
from se_symbolic.numerics.sympy_hooks import standalone as standalone_formula
from se_symbolic.output.expectations import expectation_latex
from se_symbolic.output.files import File, check_files, write_files
from se_symbolic.output.problem_files import problem_file
from se_symbolic.output.recursions import compact_block, derivation_latex
from se_symbolic.output.typeset import ARTICLE, block_latex, document
from se_symbolic.output.widths import points
from se_symbolic.simulation.matrices import rotations
from se_symbolic.simulation.setup import make_setup
from se_symbolic.simulation.transform import transform
from se_symbolic.syntax.reader import Reader, read_field
from se_symbolic.syntax.tex import Tex
from se_symbolic.systems.notation import notation_of
from se_symbolic.systems.parameters import require_values
from se_symbolic.systems.system import System
from se_symbolic.threads import exclusive


@exclusive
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


@exclusive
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
    if isinstance(what, Expectation | Stein):
        body = expectation_latex(what, room)
    else:
        is_derived = isinstance(what, Derivation)
        model = _shown(changed(what.model if is_derived else what, changes), with_potential)
        explain = explain or is_derived and what.is_explained
        if every_line or explain:
            body = derivation_latex(derivation(model, explain), room)
        else:
            body = block_latex(compact_block(model), room)
    return document(body, room) if standalone else body


@exclusive
def expect(
    expr: Any,
    *,
    over: Any = "x",
    mean: Any = 0,
    variance: Any = 1,
    field: str = "real",
    parameters: Any = None,
    assume: Any = None,
    equations: Any = None,
    notation: Any = None,
    digits: int = 20,
    engine: str = "arb",
    explain: bool = False,
    claim: Any = None,
    latex: bool = False,
) -> Expectation:
    """A Gaussian expectation: a formula, and its value if every parameter has one.

    `claim` is a hand calculation of it to check; `latex` says that it is in LaTeX.

    >>> se.expect("soft(x, a)**2", assume="a > 0").expr
    -2*a*phi(a) + 2*(a**2 + 1)*Phi(-a)
    """
    problem = read_gaussian_problem(
        expr, over, mean, variance, parameters, assume, equations, notation, field
    )
    with using(engine):
        result = expectations.expectation(
            problem, digits_asked(digits), explain, may_diverge=claim is not None
        )
    if claim is None:
        return result
    return replace(result, claims=checking.check_expectation(problem, claim, latex))


@exclusive
def stein(
    expr: Any,
    *,
    over: Any = "x",
    mean: Any = 0,
    variance: Any = 1,
    field: str = "real",
    parameters: Any = None,
    assume: Any = None,
    equations: Any = None,
    notation: Any = None,
    digits: int = 20,
    engine: str = "arb",
    explain: bool = False,
    simulate: bool = False,
    n: int | None = None,
    trials: int = 20,
    seed: int = 0,
    matrix: Any = None,
    plot: File = None,
) -> Stein:
    """The slopes and the residual of U^T g(U a) = slope*a + sqrt(residual)*w, for Haar U.

    `variance` is |a|^2/n. `simulate` measures both on real matrices.

    >>> se.stein("sign(x)", variance=4).residual.expr
    1 - 2/pi
    """
    problem = read_gaussian_problem(
        expr, over, mean, variance, parameters, assume, equations, notation, field
    )
    check_files(plot)
    names = rotations(problem.field)
    setup = make_setup(names, 1, 1, n, trials, seed, matrix, problem.field) if simulate else None
    with using(engine):
        result = expectations.stein(problem, digits_asked(digits), explain)
    if setup:
        require_values(problem.parameters - problem.values.keys())
        numeric, values = (
            problem.evaluated(),
            [part.value for part in (*result.slopes, result.residual)],
        )
        if numeric.bindings:
            raise InputError("Only a function of the variables in over can be simulated.")
        if None in values:
            raise InputError("An undefined function cannot be simulated. Give its formula.")
        result = replace(
            result,
            simulation=transform(
                standalone_formula(numeric.integrand),
                numeric.law,
                values,
                setup,
                result.residual.digits,
            ),
        )
    write_files(result, plot)
    return result


@exclusive
def check(model: Model, claims: Any, *, latex: bool = False, **changes: Any) -> Check:
    """Judge a hand calculation: proved, agrees, differs or undecided, for each claim.

    `claims` is a mapping from names to formulas, text such as "tau2 = ...", the `Path` of a file,
    or a list of those. A .tex or .md file is read as a whole document.

    >>> model = se.recursion(f="tanh(x)", g="x**3")
    >>> se.check(model, {"tau2": "6*sigma**6"}).verdict
    'proved'
    """
    return checking.check_model(changed(model, changes), claims, latex)


@exclusive
def lambdify(what: Any, args: Sequence[Any] | None = None, **changes: Any) -> Any:
    """NumPy functions, right to about 12 digits even where float64 alone would cancel.

    A model gives `f_hat`, `f_hat_prime`, `f`, and the same for g. A formula, or a result of
    `expect`, gives one function of `args`: by default its symbols, in alphabetical order. With
    `field="complex"` its x, y and z are complex.

    >>> functions = se.lambdify(se.recursion(f="soft(x, tau)", g="abs(x)"))
    >>> functions.f_hat([0.5, 3.0], tau=1.0)
    array([0., 2.])
    """
    if isinstance(what, Model):
        return model_functions(changed(what, changes))
    field = read_field(changes.get("field"))
    reader = Reader({v.name: v for v in field(x, y, z)} if field is Field.COMPLEX else {}, field)
    expr, conditions = (
        (what.derived.expr, what.derived.conditions)
        if isinstance(what, Expectation)
        else (what, ())
    )
    expr = reader.expression(expr, "The formula", may_be_complex=True)
    names = (
        sorted(expr.free_symbols, key=str)
        if args is None
        else [reader.value(str(a), "args") for a in args]
    )
    for name in expr.free_symbols - set(names):
        raise InputError(f"args lacks {name}.")
    return formula_function(standalone_formula(expr), names, [*conditions, *reader.assumed])
