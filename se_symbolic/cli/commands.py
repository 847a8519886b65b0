"""The commands. Each hands its flags to the public function of the same name."""

import gc
import json
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from se_symbolic.cli import options as o
from se_symbolic.cli.progress import shown_progress

INTERRUPTED = 130  # as a shell reports Ctrl-C
_STATUS = {"differs": 1, "undecided": 3}
_TANH = '--f "5*tanh(x)" --g "1.5*abs(x)"'
_SPARSE = '--model amp --f "soft(x, alpha*tau)" \\\n    --prior "bernoulli_gaussian(0.1)"'


class _Command(click.Command):
    """Click would make a help option, and look for repeated flags, in each run."""

    help_option = o.help_option("-h", "--help")

    def get_help_option(self, ctx: click.Context) -> click.Option:
        return self.help_option

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self.params, self.help_option]


class _Group(_Command, click.Group):
    pass


@click.group(cls=_Group, context_settings={"max_content_width": 80})
@click.version_option(package_name="se-symbolic", prog_name="se-symbolic")
def group() -> None:
    """Derive, evaluate, check and simulate the state evolution of AMP and OAMP.

    A model is given by a TOML problem file, by flags, or by both; flags win.
    """


class _FormulaCommand(_Command):
    """Its argument may begin with a minus sign, so it has no short flags but a lone -h."""

    ignore_unknown_options = True
    help_option = o.help_option("--help")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, ["--help"] if args == ["-h"] else args)


def command(example: str, *flags: o.Flags) -> Callable[[Callable[..., Any]], click.Command]:
    return group.command(
        example.split()[0],
        cls=_FormulaCommand if o.gaussian in flags else _Command,
        params=list(o.together(*flags)),
        epilog=f"\b\nExample:\n  se-symbolic {example}",
    )


def _module(name: str) -> Any:
    """A command loads only its own, where `se_symbolic.api` would load them all.

    The garbage collector would walk through all that is imported, and find nothing.
    """
    gc.disable()
    try:
        return import_module(f"se_symbolic.operations.{name}")
    finally:
        gc.freeze()
        gc.enable()


def _answer(
    function: Any, subject: Any, flags: dict[str, Any], slow: bool = False, **more: Any
) -> Any:
    """Call the function, and print its result."""
    given = {name: value for name, value in flags.items() if value is not None} | more
    in_json, in_csv = given.pop("json", False), given.get("csv") == "-"
    if in_csv:
        del given["csv"]
    with shown_progress() as progress:
        result = function(subject, **given, **({"progress": progress} if slow else {}))
        if in_json:
            fields = {"latex": result} if isinstance(result, str) else result.to_json()
            printed = json.dumps(fields, indent=2)
        else:
            printed = result.to_csv() if in_csv else str(result)
    click.echo(printed, nl=in_json or not in_csv)
    return result


def _typeset(function: Any, width: str | None) -> Any:
    return lambda *args, **named: _module("formulas").latex(function(*args, **named), width=width)


def _of_model(function: Any, flags: dict[str, Any], slow: bool = False, **more: Any) -> Any:
    from se_symbolic.models.problems import COMMON_KEYS, KEYS

    keys = {key: flags.pop(key) for key in KEYS + COMMON_KEYS}
    return _answer(
        function, _module("models").load(flags.pop("problem"), **keys), flags, slow, **more
    )


def _need_a_plot(flags: dict[str, Any]) -> None:
    """Someone who expects a table in decibels must not get one without them."""
    if flags["db"] and not flags["plot"]:
        raise click.UsageError("Here --db changes only the plot. Add --plot FILE.")


@command(f"run {_TANH} --matrix dct", o.problem, o.digits(), o.matrices, o.jobs, o.plot, o.look)
def run(**flags: Any) -> None:
    """Derive, evolve and simulate."""
    _of_model(_module("simulations").run, flags, slow=True)


@command(
    'derive --f "hard(x, lam)" --g "abs(x)" --assume "lam > 0"',
    o.problem,
    o.explain,
    o.with_potential,
    o.switch("--as-custom", "Print the model as a problem file of equations."),
)
def derive(**flags: Any) -> None:
    """Derivatives, jumps and the recursion, in closed form."""
    if flags["as_custom"]:
        flags["json"] = None  # a problem file has one form
    _of_model(_module("formulas").derive, flags)


@command(
    f"latex {_TANH} --standalone",
    o.problem,
    o.explain,
    o.with_potential,
    o.switch("--every-line", "Each quantity, and not the fewest equations."),
    o.line_width,
    o.switch("--standalone", "A whole document."),
)
def latex(**flags: Any) -> None:
    """The recursion as a paper states it."""
    _of_model(_module("formulas").latex, flags)


@command(
    f"evolve {_TANH} --digits 50",
    o.problem,
    o.digits(),
    o.engine,
    o.csv,
    o.plot,
    o.look,
)
def evolve(**flags: Any) -> None:
    """The trajectory, to any number of digits."""
    _of_model(_module("trajectories").evolve, flags, slow=True)


@command(
    f"simulate {_TANH} --n 2000", o.problem, o.digits(8), o.matrices, o.jobs, o.csv, o.plot, o.look
)
def simulate(**flags: Any) -> None:
    """The real iteration on matrices, beside the prediction."""
    _need_a_plot(flags)
    _of_model(_module("simulations").simulate, flags, slow=True)


@command(
    'expect "soft(x, a)**2" --variance "s**2" --assume "a > 0"',
    o.gaussian,
    o.many("--claim", "claim", "EXPR", "A hand calculation of it, to check."),
    o.switch("--latex", "The claim is in LaTeX; with no claim, print LaTeX."),
    o.line_width,
)
def expect(expr: str, width: str | None, **flags: Any) -> int:
    """A Gaussian expectation, in closed form where it has one."""
    function = _module("means").expect
    if flags["latex"] and not flags["claim"]:
        _answer(_typeset(function, width), expr, flags)
        return 0
    return _STATUS.get(_answer(function, expr, flags).verdict, 0)


@command(
    'stein "hard(x, 1)" --simulate',
    o.gaussian,
    o.switch("--latex", "Print LaTeX."),
    o.line_width,
    o.switch("--simulate", "Measure both on real matrices."),
    o.matrices,
    o.plot,
)
def stein(expr: str, latex: bool, width: str | None, **flags: Any) -> None:
    """The slopes and the residual of U^T g(U a)."""
    function = _module("means").stein
    _answer(_typeset(function, width) if latex else function, expr, flags)


@command(
    f'check {_TANH} \\\n    --claim "tau2 = 9*sigma**2/4"',
    o.problem,
    o.many("--claim", "claim", '"NAME = EXPR"', "A line of the calculation; repeats."),
    o.value("--claims", "FILE", "Lines of it, or a whole .tex or .md document."),
    o.switch("--latex", "The claims are in LaTeX."),
)
def check(claim: list[str] | None, claims: str | None, **flags: Any) -> int:
    """Check a hand calculation, and say where it went wrong."""
    files = [Path(claims)] if claims else []
    flags["latex"] = flags["latex"] or bool(claims and claims.lower().endswith(".tex"))
    return _STATUS.get(
        _of_model(_module("claims").check, flags, claims=files + (claim or [])).verdict, 0
    )


@command(f"fixed-points {_TANH}", o.problem, o.digits(), o.csv, o.plot, o.width)
def fixed_points(**flags: Any) -> None:
    """The fixed points, and the one that is reached."""
    _of_model(_module("fixed_points").fixed_points, flags, slow=True)


@command(
    f"threshold {_SPARSE} --set alpha=1.5 \\\n    --vary delta --between 0.25 0.6",
    o.problem,
    o.between,
    o.switch("--optimal", "Follow the point of least potential instead."),
    o.plot,
    o.look,
)
def threshold(**flags: Any) -> None:
    """Where the fixed point that is reached changes branch."""
    _need_a_plot(flags)
    _of_model(_module("dynamics").threshold, flags, slow=True)


@command(
    f"tune {_SPARSE} --delta 0.5 --noise 0.01 \\\n    --vary alpha --between 0.8 2 --minimize mse",
    o.problem,
    o.between,
    o.value("--minimize", "NAME", "A column, or multiplier.", required=True),
    o.csv,
)
def tune(**flags: Any) -> None:
    """The parameter that minimises a column at the fixed point."""
    _of_model(_module("dynamics").tune, flags, slow=True)


@command(
    f'solve {_SPARSE} --delta 0.5 --noise 0.01 \\\n    --vary alpha=1.5 --so-that "div_f = 0.15"',
    o.problem,
    o.option(
        "--vary", metavar="NAME=GUESS", multiple=True, required=True, help="An unknown; repeats."
    ),
    o.option(
        "--so-that",
        metavar='"LEFT = RIGHT"',
        multiple=True,
        required=True,
        help="One for each unknown.",
    ),
    o.digits(),
)
def solve(**flags: Any) -> None:
    """Parameters at which conditions hold at the fixed point."""
    _of_model(_module("dynamics").solve, flags)


@command(
    f"sweep {_SPARSE} --set alpha=1.5 --vary delta=0.2:0.6:9",
    o.problem,
    o.option(
        "--vary",
        metavar="NAME=LOW:HIGH:COUNT",
        multiple=True,
        required=True,
        help="Once or twice; add :log for a logarithmic grid.",
    ),
    o.digits(6),
    o.jobs,
    o.csv,
    o.plot,
    o.look,
)
def sweep(**flags: Any) -> int:
    """A curve or a phase diagram of the fixed point reached."""
    _need_a_plot(flags)
    return 0 if _of_model(_module("sweeps").sweep, flags, slow=True).status == "ok" else INTERRUPTED


@command(
    f"plot {_SPARSE} --set alpha=1.5 --noise 1e-4 \\\n"
    "    --for delta=0.3,0.4,0.5 --db --output mse.pdf",
    o.argument("problems", metavar="[PROBLEM]...", nargs=-1),
    o.model,
    o.many("--for", "for_each", "NAME=A,B,...", "A curve for each value; repeats."),
    o.many("--vary", "vary", "NAME=LOW:HIGH:COUNT", "Draw the fixed point against a parameter."),
    o.switch("--simulate", "Add the real iteration, as points with error bars."),
    o.matrices,
    o.jobs,
    o.many("--label", "labels", "TEXT", "The legend of a curve; repeats."),
    o.look,
    o.value("--ylim", "LOW HIGH", "The range of the values drawn.", nargs=2),
    o.value("--output", "FILE", "A .pdf, .svg, .eps, .png or .jpg file.", required=True),
)
def plot(problems: tuple[str, ...], **flags: Any) -> None:
    """Several values or models in one figure for a paper."""
    given = {name: value for name, value in flags.items() if value is not None}
    in_json = given.pop("json", False)
    with shown_progress() as progress:
        _module("figures").plot(problems or None, **given, progress=progress)
    output = given["output"]
    click.echo(json.dumps({"output": output}) if in_json else f"Wrote {output!a}.")
