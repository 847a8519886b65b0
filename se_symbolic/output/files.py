"""Writing files, so that an interruption never leaves half of one."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from se_symbolic.errors import InputError
from se_symbolic.results import Result

PLOT_FORMATS = (".png", ".pdf", ".svg", ".eps", ".jpg")
File = str | Path | None


def check_files(plot: File = None, csv: File = None) -> None:
    """Before the work, so that a slip in a name costs no time."""
    if plot is not None and Path(plot).suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"plot: end the file's name with one of {', '.join(PLOT_FORMATS)}.")
    for path in (Path(name) for name in (plot, csv) if name is not None):
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: it must be a file in a folder that exists.")


def write_files(result: Result, plot: File = None, csv: File = None) -> None:
    if csv is not None:
        _write(Path(csv), lambda path: path.write_text(result.to_csv(), encoding="utf-8"))
    if plot is not None:
        _write(Path(plot), result.figure().savefig)


def _write(path: Path, write: Callable[[Path], object]) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".se-symbolic-") as folder:
            write(Path(folder, path.name))
            os.replace(Path(folder, path.name), path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
