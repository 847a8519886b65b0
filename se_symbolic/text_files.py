"""Reading a user's text file."""

from pathlib import Path

from se_symbolic import limits
from se_symbolic.errors import InputError


def read_text(path: str | Path) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(limits.FILE_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > limits.FILE_CHARACTERS:
        raise InputError(
            f"{path} is longer than the limit of {limits.FILE_CHARACTERS:,} characters."
        )
    return text
