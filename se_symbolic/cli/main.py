"""The entry point: errors become a few lines and an exit status."""

import gc
import textwrap
import traceback

import click

from se_symbolic.cli.commands import INTERRUPTED, group
from se_symbolic.errors import Error, InputError

_YOUNG_OBJECTS = 100_000  # between collections, as SymPy makes many objects and few cycles
_BAD_INPUT, _NO_ANSWER, _OUR_FAULT = 2, 3, 70


def main(args: list[str] | None = None) -> int:
    gc.set_threshold(_YOUNG_OBJECTS)
    try:
        # On Windows Click would expand a*x to the names of files.
        return (
            group.main(args, "se-symbolic", standalone_mode=False, windows_expand_args=False) or 0
        )
    except click.ClickException as error:
        error.show()
        return _BAD_INPUT
    except click.Abort:
        click.echo("Interrupted.", err=True)
        return INTERRUPTED
    except Error as error:
        return _report(str(error), _BAD_INPUT if isinstance(error, InputError) else _NO_ANSWER)
    except (RecursionError, MemoryError):
        return _report("The problem is too large to handle. Simplify it.", _NO_ANSWER)
    except Exception:  # Python would exit with 1, which says that a claim differs
        traceback.print_exc()
        return _report("This is a fault of se-symbolic. Please report it.", _OUR_FAULT)
    finally:
        gc.freeze()  # or the collector would walk through all of it at exit


def _report(message: str, status: int) -> int:
    first, *rest = f"Error: {message}".split("\n")
    click.echo(
        "\n".join(
            [textwrap.fill(first, 80, break_long_words=False, break_on_hyphens=False), *rest]
        ),
        err=True,
    )
    return status
