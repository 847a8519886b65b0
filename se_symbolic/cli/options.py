"""The flags that several commands share. Values stay text: the library reads and checks them."""

import re
from difflib import get_close_matches
from typing import Any

import click

Flags = tuple[click.Parameter, ...]  # each is made once, however many commands have it


def together(*groups: Flags) -> Flags:
    return tuple(flag for group in groups for flag in group)


def option(*names: str, **settings: Any) -> Flags:
    return (click.Option(names, **settings),)


def argument(name: str, **settings: Any) -> Flags:
    return (click.Argument([name], **settings),)


def _table(
    context: click.Context, flag: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str] | None:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"write NAME=VALUE, not {pair}")
    return dict(pair.split("=", 1) for pair in pairs) or None


def _formula(context: click.Context, parameter: click.Parameter, text: str) -> str:
    """A misspelt flag would read as a parameter, negated twice."""
    if text.startswith("--") and (flag := re.fullmatch(r"(--[A-Za-z][\w-]+)(=.*)?", text)):
        known = [name for each in context.command.get_params(context) for name in each.opts]
        raise click.NoSuchOption(flag[1], possibilities=get_close_matches(flag[1], known))
    return text


def assignments(flag: str, name: str, text: str) -> Flags:
    return option(flag, name, metavar="NAME=VALUE", multiple=True, callback=_table, help=text)


def many(flag: str, name: str, metavar: str, text: str) -> Flags:
    return option(
        flag,
        name,
        metavar=metavar,
        multiple=True,
        help=text,
        callback=lambda c, p, found: list(found) or None,
    )


def value(flag: str, metavar: str, text: str, **more: Any) -> Flags:
    return option(flag, metavar=metavar, help=text, **more)


def switch(flag: str, text: str) -> Flags:
    return option(flag, is_flag=True, default=None, help=text)


def help_option(*flags: str) -> Any:
    return click.help_option(*flags)(click.Command(None)).params[0]


def digits(default: int = 20) -> Flags:
    return value("--digits", "N", f"Significant digits, all right.  [default: {default}]")


engine = value("--engine", "NAME", "arb (default), or mpmath for a second opinion.")
field = value("--field", "NAME", "real (default), or complex.")
parameters = together(
    assignments("--set", "parameters", "The value of a parameter; repeats."),
    many("--assume", "assume", "CONDITION", 'Such as "0 < a < b"; repeats.'),
    many("--equation", "equations", "LINE", "A line of your own equations; repeats."),
    assignments("--notation", "notation", "A name's symbol in LaTeX, such as W=Z; repeats."),
    switch("--json", "Print JSON."),
)
model = together(
    value("--model", "NAME", "recursion (default), observed, amp, oamp, gamp, spiked or custom."),
    field,
    value("--f", "EXPR", "The function f, in x; or mmse."),
    value("--g", "EXPR", "The function g, in x; with a channel in y and x, or mmse."),
    value("--c-f", "EXPR", "The factor of the divergence-free f; or optimal."),
    value("--c-g", "EXPR", "The factor of the divergence-free g."),
    option(
        "--divergence-free/--no-divergence-free", default=None, help="Without it, the naive scheme."
    ),
    value("--prior", "LAW", 'Such as "bernoulli_gaussian(0.1)".'),
    value("--channel", "EXPR", "y, in z and noise such as the normal w; or a law in z."),
    value("--delta", "EXPR", "m/n."),
    value("--noise", "EXPR", "The variance of the noise."),
    value("--snr", "EXPR", "The signal-to-noise ratio of spiked."),
    value("--spectrum", "LAW", "iid, orthogonal, geometric(kappa) or discrete([...])."),
    value("--linear", "FILTER", "lmmse, mf, pinv, or an expression in eig."),
    value("--potential", "NAME", "The column that is your own equations' potential."),
    value("--steps", "N", "The last step.  [default: 10]"),
    assignments("--start", "start", "The first state; repeats."),
    parameters,
)
problem = together(argument("problem", required=False), model)
explain = switch("--explain", "Show how it is derived.")
with_potential = switch("--with-potential", "Add the potential of a Bayes-optimal model.")
line_width = value("--width", "LENGTH", "Of the LaTeX: column, page, or a length such as 8.6cm.")
gaussian = together(
    argument("expr", callback=_formula),
    value("--over", "NAMES", "The variables, such as y,x.  [default: x]"),
    value("--mean", "EXPR", "A mean, or a list of them.  [default: 0]"),
    value("--variance", "EXPR", "A variance, a list, or a covariance matrix.  [default: 1]"),
    field,
    parameters,
    digits(),
    engine,
    explain,
)
matrices = together(
    value("--n", "N", "The length of the vectors.  [default: 5000]"),
    value("--trials", "N", "Independent runs.  [default: 20]"),
    value("--seed", "N", "The same seed gives the same runs.  [default: 0]"),
    value("--matrix", "NAME", "haar, dct, dft or dense, where the model rotates; or a .npy file."),
)
plot = value("--plot", "FILE", "Draw it to a .png, .pdf or .svg file.")
width = value("--width", "LENGTH", "Of the figure: column, page, or such as 8.6cm.")
look = together(
    switch("--db", "Errors in decibels."),
    many("--show", "show", "NAMES", "The columns to draw, such as v,mse."),
    width,
)
csv = value(
    "--csv",
    "[FILE]",
    "Write the rows as CSV; with no file, print them.",
    is_flag=False,
    flag_value="-",
)
jobs = value("--jobs", "N", "Processes to use.  [default: 1]")
between = together(
    value("--vary", "NAME", "A parameter, delta or noise.", required=True),
    value("--between", "LOW HIGH", "Its range.", nargs=2, required=True),
    digits(),
)
